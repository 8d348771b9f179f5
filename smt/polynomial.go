package smt

import (
	"cmp"
	"slices"
)

// Arithmetic terms are hash-consed by their polynomial, so x*(y+z) and
// x*y+x*z are one term. The term keeps the shape it was first built in,
// because a solver finds an expanded form no easier.
const (
	maxDegree    = 6
	maxMonomials = 24
)

// monomial is a coefficient times a product of terms.
type monomial struct {
	factors [maxDegree]*Term // by descending ID, then nil
	coeff   Value
}

// polynomial is a sorted sum of monomials with nonzero coefficients.
type polynomial []monomial

func termID(t *Term) int32 {
	if t == nil {
		return 0
	}
	return t.id
}

func compareMonomials(a, b monomial) int {
	for i, f := range a.factors {
		if g := b.factors[i]; f != g {
			return cmp.Compare(termID(f), termID(g))
		}
	}
	return 0
}

func constantPolynomial(v Value) polynomial {
	if v.IsZero() {
		return polynomial{}
	}
	return polynomial{{coeff: v}}
}

func atomPolynomial(t *Term) polynomial {
	if t.IsConst() {
		return constantPolynomial(t.value)
	}
	return polynomial{{factors: [maxDegree]*Term{t}, coeff: Uint(1)}}
}

func polynomialOf(t *Term) polynomial {
	if t.poly != nil {
		return t.poly
	}
	return atomPolynomial(t)
}

// collect sorts monomials and adds up like ones, in place.
func collect(s Sort, p polynomial) polynomial {
	slices.SortFunc(p, compareMonomials)
	out := p[:0]
	for _, m := range p {
		if last := len(out) - 1; last >= 0 && out[last].factors == m.factors {
			out[last].coeff = arith(OpAdd, s, out[last].coeff, m.coeff)
		} else {
			out = append(out, m)
		}
	}
	return slices.DeleteFunc(out, func(m monomial) bool { return m.coeff.IsZero() })
}

// combine returns p + q or p - q.
func combine(op Op, s Sort, p, q polynomial) polynomial {
	sum := append(make(polynomial, 0, len(p)+len(q)), p...)
	for _, m := range q {
		m.coeff = arith(op, s, Value{}, m.coeff)
		sum = append(sum, m)
	}
	return collect(s, sum)
}

// multiply returns nil if the product is too large to track.
func multiply(s Sort, p, q polynomial) polynomial {
	if len(p)*len(q) > 4*maxMonomials {
		return nil
	}
	product := make(polynomial, 0, len(p)*len(q))
	for _, m := range p {
		for _, n := range q {
			var all [2 * maxDegree]*Term
			copy(all[:], m.factors[:])
			copy(all[maxDegree:], n.factors[:])
			slices.SortFunc(all[:], func(a, b *Term) int { return cmp.Compare(termID(b), termID(a)) })
			if all[maxDegree] != nil {
				return nil
			}
			product = append(product, monomial{[maxDegree]*Term(all[:]), arith(OpMul, s, m.coeff, n.coeff)})
		}
	}
	return collect(s, product)
}

func (p polynomial) hash(s Sort) uint64 {
	h := uint64(s)
	for _, m := range p {
		h = mix(mix(mix(h, m.coeff.hash()), uint64(termID(m.factors[0]))), uint64(termID(m.factors[1])))
	}
	return h
}

func (p polynomial) equal(q polynomial) bool {
	return slices.EqualFunc(p, q, func(a, b monomial) bool { return a.factors == b.factors && a.coeff.Equal(b.coeff) })
}

// split separates the constant from the rest.
func (p polynomial) split() (Value, polynomial) {
	if len(p) > 0 && p[0].factors[0] == nil {
		return p[0].coeff, p[1:]
	}
	return Value{}, p
}

// atom returns t if p is just t.
func (p polynomial) atom() *Term {
	if len(p) == 1 && p[0].factors[1] == nil && p[0].coeff == Uint(1) {
		return p[0].factors[0]
	}
	return nil
}

// findPolynomial returns the polynomial of an arithmetic node, and an existing
// or simpler term that has it, if there is one.
func (b *Builder) findPolynomial(n node) (polynomial, *Term) {
	var p polynomial
	switch {
	case n.op == OpAdd || n.op == OpSub:
		p = combine(n.op, n.sort, polynomialOf(n.x), polynomialOf(n.y))
	case n.op == OpMul:
		p = multiply(n.sort, polynomialOf(n.x), polynomialOf(n.y))
	case n.op == OpNot && n.sort.IsBV():
		p = combine(OpSub, n.sort, constantPolynomial(allOnes(int(n.sort))), polynomialOf(n.x))
	case n.op == OpURem || n.op == OpSRem:
		// x % y is x - x / y * y, even for a divisor of zero.
		quotient := b.binary(map[Op]Op{OpURem: OpUDiv, OpSRem: OpSDiv}[n.op], n.sort, n.x, n.y)
		if product := multiply(n.sort, polynomialOf(quotient), polynomialOf(n.y)); product != nil {
			p = combine(OpSub, n.sort, polynomialOf(n.x), product)
		}
	case n.op == OpShl && !n.x.isOne():
		p = multiply(n.sort, polynomialOf(n.x), atomPolynomial(b.Shl(b.Num(n.sort, 1), n.y)))
	}
	if p == nil || len(p) > maxMonomials {
		return nil, nil
	}
	if same := b.withPolynomial(n.sort, p); same != nil {
		return nil, same
	}
	// Keep "t + constant" in that shape, so that offsets from one base stay shallow.
	if c, rest := p.split(); !c.IsZero() && n.op != OpNot {
		base := b.withPolynomial(n.sort, rest)
		if base != nil && (n.op != OpAdd || n.x != base) && polynomialOf(base).equal(rest) {
			return nil, b.Add(base, b.Const(n.sort, c))
		}
	}
	return p, nil
}

func (b *Builder) withPolynomial(s Sort, p polynomial) *Term {
	if c, rest := p.split(); len(rest) == 0 {
		return b.Const(s, c)
	}
	if t := p.atom(); t != nil {
		return t
	}
	for _, t := range b.polys[p.hash(s)] {
		if t.sort == s && t.poly.equal(p) {
			return t
		}
	}
	return nil
}

// Difference returns x - y if the Builder can tell that it is the same in every model.
func Difference(x, y *Term) (Value, bool) {
	cx, px := polynomialOf(x).split()
	cy, py := polynomialOf(y).split()
	if !px.equal(py) {
		return Value{}, false
	}
	return arith(OpSub, x.sort, cx, cy), true
}
