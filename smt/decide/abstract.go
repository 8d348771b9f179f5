package decide

import (
	"slices"

	"github.com/assay-tv/assay/smt"
)

// Below this width a multiplier is too small to be worth hiding.
const minAbstractWidth = 7

func isCostly(t *smt.Term) bool {
	switch t.Op() {
	case smt.OpMul, smt.OpUMulOverflows, smt.OpSMulOverflows:
		return t.Args()[0].Width() >= minAbstractWidth && !t.Args()[1].IsConst()
	case smt.OpUDiv, smt.OpSDiv, smt.OpURem, smt.OpSRem:
		return t.Width() >= minAbstractWidth
	}
	return false
}

const maxProductSplits = 4

// splitProducts splits a formula into cases where a costly operation has an
// operand that is a constant in one of them.
func (s *Decider) splitProducts(formula *smt.Term, depth int) []*smt.Term {
	var cond *smt.Term
	smt.Walk(func(t *smt.Term) {
		for _, a := range t.Args() {
			if cond == nil && a.Op() == smt.OpIte && isCostly(t) && (a.Args()[1].IsConst() || a.Args()[2].IsConst()) {
				cond = a.Args()[0]
			}
		}
	}, formula)
	if formula.IsFalse() {
		return nil
	}
	if cond == nil || depth == 0 {
		return []*smt.Term{formula}
	}
	return append(s.splitProducts(s.propagate(s.b.And(formula, cond)), depth-1), s.splitProducts(s.propagate(s.b.And(formula, s.b.Not(cond))), depth-1)...)
}

// abstraction replaces each costly operation by a variable that obeys a few
// lemmas. If the result has no model, neither has the formula. It is nil if nothing is costly.
func (s *Decider) abstraction(formula *smt.Term) *smt.Term {
	b := s.b
	var costly []*smt.Term
	multiplied := map[*smt.Term]bool{}
	smt.Walk(func(t *smt.Term) {
		if isCostly(t) {
			costly = append(costly, t)
		}
		if op := t.Op(); op == smt.OpMul || op == smt.OpUMulOverflows || op == smt.OpSMulOverflows {
			multiplied[t.Args()[0]], multiplied[t.Args()[1]] = true, true
		}
	}, formula)
	if len(costly) == 0 || !s.Uses(Abstraction) {
		return nil
	}
	hide := b.Rewriter(func(t *smt.Term) *smt.Term {
		if isCostly(t) {
			return b.Var("opaque", t.Sort())
		}
		return nil
	})
	abstract := hide(formula)
	for i, t := range costly {
		abstract = b.And(abstract, lemmas(b, t.Op(), hide(t.Args()[0]), hide(t.Args()[1]), hide(t)), undoesProduct(b, t, hide))
		if multiplied[t] {
			abstract = b.And(abstract, undoesDivision(b, t, hide))
		}
		for _, u := range costly[max(i-maxCongruent, 0):i] {
			abstract = b.And(abstract, congruence(b, t, u, hide))
		}
	}
	return abstract
}

// undoesProduct says when dividing a product by one factor gives back the other.
func undoesProduct(b *smt.Builder, t *smt.Term, hide func(*smt.Term) *smt.Term) *smt.Term {
	product, divisor := t.Args()[0], t.Args()[1]
	at := slices.Index(product.Args(), divisor)
	if product.Op() != smt.OpMul || at < 0 {
		return b.True()
	}
	other := product.Args()[1-at]
	applies, overflows := b.NonZero(divisor), b.UMulOverflows(divisor, other)
	if t.Op() == smt.OpSDiv || t.Op() == smt.OpSRem {
		// The least number times -1 overflows, and so does the way back.
		applies, overflows = b.And(applies, b.Ne(divisor, b.AllOnes(t.Width()))), b.SMulOverflows(divisor, other)
	}
	switch t.Op() {
	case smt.OpUDiv, smt.OpSDiv:
		return hide(b.Implies(applies, b.Xor(overflows, b.Eq(t, other))))
	case smt.OpURem, smt.OpSRem:
		return hide(b.Implies(applies, b.Or(overflows, b.IsZero(t))))
	}
	return b.True()
}

// undoesDivision says of a quotient times its divisor that it does not overflow, and falls short of the dividend by a remainder.
func undoesDivision(b *smt.Builder, t *smt.Term, hide func(*smt.Term) *smt.Term) *smt.Term {
	if t.Op() != smt.OpUDiv && t.Op() != smt.OpSDiv {
		return b.True()
	}
	x, y := t.Args()[0], t.Args()[1]
	remainder, applies, overflows := smt.OpURem, b.NonZero(y), b.UMulOverflows(t, y)
	if t.Op() == smt.OpSDiv {
		fits := b.Or(b.Ne(y, b.AllOnes(t.Width())), b.Ne(x, b.MinSigned(t.Width())))
		remainder, applies, overflows = smt.OpSRem, b.And(applies, fits), b.SMulOverflows(t, y)
	}
	// The Builder may have the difference as a remainder, which is then hidden by itself.
	product := b.Mul(t, y)
	rest := b.Sub(hide(x), hide(product))
	return b.And(hide(b.Implies(applies, b.Not(overflows))), b.Eq(rest, hide(b.Sub(x, product))), lemmas(b, remainder, hide(x), hide(y), rest))
}

// maxCongruent bounds how many earlier operations each one is compared with.
const maxCongruent = 32

// congruence says that like operations on equal operands agree.
func congruence(b *smt.Builder, t, u *smt.Term, hide func(*smt.Term) *smt.Term) *smt.Term {
	if t.Op() != u.Op() || t.Args()[0].Sort() != u.Args()[0].Sort() {
		return b.True()
	}
	same := func(i, j int) *smt.Term { return b.Eq(hide(t.Args()[i]), hide(u.Args()[j])) }
	equal := b.And(same(0, 0), same(1, 1))
	if t.Op() == smt.OpMul || t.Sort() == smt.Bool {
		equal = b.Or(equal, b.And(same(0, 1), same(1, 0)))
	}
	return b.Implies(equal, b.Eq(hide(t), hide(u)))
}

// lemmas returns facts about r = op(x, y) that need no multiplier.
func lemmas(b *smt.Builder, op smt.Op, x, y, r *smt.Term) *smt.Term {
	s := x.Sort()
	is := func(t *smt.Term, v int64) *smt.Term { return b.Eq(t, b.Num(s, v)) }
	gives := func(cond, value *smt.Term) *smt.Term { return b.Implies(cond, b.Eq(r, value)) }
	abs := func(t *smt.Term) *smt.Term { return b.Ite(b.IsNegative(t), b.Neg(t), t) }
	zero, divides := b.Zero(s), b.NonZero(y)
	switch op {
	case smt.OpMul:
		return b.And(gives(b.Or(is(x, 0), is(y, 0)), zero), gives(is(x, 1), y), gives(is(y, 1), x),
			gives(is(x, -1), b.Neg(y)), gives(is(y, -1), b.Neg(x)), b.Eq(b.Bit(r, 0), b.And(b.Bit(x, 0), b.Bit(y, 0))),
			b.Eq(r, b.SExt(b.ZExt(r, min(x.SignedWidth()+y.SignedWidth(), r.Width())), r.Width())))
	case smt.OpUMulOverflows, smt.OpSMulOverflows:
		return gives(b.Or(is(x, 0), is(y, 0), is(x, 1), is(y, 1)), b.False())
	case smt.OpUDiv:
		return b.And(gives(is(y, 1), x), b.Implies(divides, b.And(b.Ule(r, x), b.Eq(is(r, 0), b.Ult(x, y)), gives(b.Eq(x, y), b.Num(s, 1)))))
	case smt.OpURem:
		return b.And(b.Ule(r, x), b.Implies(divides, b.Ult(r, y)), gives(b.Ult(x, y), x), gives(b.Eq(x, y), zero))
	case smt.OpSDiv:
		return b.And(gives(is(y, 1), x), gives(is(y, -1), b.Neg(x)),
			b.Implies(divides, b.And(b.Ule(abs(r), abs(x)), b.Eq(is(r, 0), b.Ult(abs(x), abs(y))))))
	}
	return b.And(b.Ule(abs(r), abs(x)), b.Implies(divides, b.Ult(abs(r), abs(y))), gives(b.Ult(abs(x), abs(y)), x),
		b.Or(is(r, 0), b.Eq(b.IsNegative(r), b.IsNegative(x))))
}
