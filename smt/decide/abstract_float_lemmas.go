package decide

import (
	"slices"

	"github.com/assay-tv/assay/smt"
)

// floatView is a float as the lemmas speak of it.
type floatView struct {
	bits, size               *smt.Term // size is the absolute value
	nan, inf, zero, negative *smt.Term
}

// floatCall is one operation, with its operands and result as the solver sees them.
type floatCall struct {
	*smt.Builder
	smt.FloatMode
	op   smt.Op
	args []floatView // of an integer, only bits is set
	r    floatView
}

func viewFloat(b *smt.Builder, f smt.FloatFormat, x *smt.Term) floatView {
	return floatView{x, b.FAbs(x), b.FIsNaN(f, x), b.FIsInf(f, x), b.FIsZero(f, x), b.FSign(x)}
}

// floatFacts returns lemmas on the operations, in terms of what hide makes of them.
func floatFacts(b *smt.Builder, floats []*smt.Term, hide func(*smt.Term) *smt.Term) *smt.Term {
	type kind struct {
		op   smt.Op
		mode smt.FloatMode
	}
	facts, earlier := b.True(), map[kind][]floatCall{}
	for _, t := range floats {
		if t.Op() == smt.OpFWithNaN {
			continue
		}
		m := t.FloatMode()
		c := floatCall{Builder: b, FloatMode: m, op: t.Op(), r: viewFloat(b, m.Format, hide(t))}
		for i, a := range t.Args() {
			if c.op == smt.OpFFromInt || c.op == smt.OpFScale && i == 1 {
				c.args = append(c.args, floatView{bits: hide(a)})
			} else {
				c.args = append(c.args, viewFloat(b, m.From, hide(a)))
			}
		}
		facts = b.And(facts, b.Implies(c.r.nan, b.Eq(c.r.bits, b.FNaN(m.Format))), c.lemmas())
		like := earlier[kind{c.op, m}]
		for _, d := range like[max(len(like)-maxCongruent, 0):] {
			facts = b.And(facts, c.congruence(d), c.monotony(d))
		}
		earlier[kind{c.op, m}] = append(like, c)
	}
	return facts
}

// congruence says that like operations agree on equal operands, and up to sign on opposite ones.
func (c floatCall) congruence(d floatCall) *smt.Term {
	orders := [][]floatView{d.args}
	if c.op == smt.OpFAdd || c.op == smt.OpFMul || c.op == smt.OpFMA {
		orders = append(orders, slices.Concat(d.args[1:2], d.args[:1], d.args[2:]))
	}
	same, mirrored := c.False(), c.False()
	for _, args := range orders {
		equal, sizes := c.True(), c.True()
		for i, x := range c.args {
			if y := args[i]; x.size == nil {
				w := max(x.bits.Width(), y.bits.Width())
				equal = c.And(equal, c.Eq(c.SExt(x.bits, w), c.SExt(y.bits, w)))
				sizes = c.And(sizes, c.Eq(c.SExt(x.bits, w), c.SExt(y.bits, w)))
			} else {
				equal, sizes = c.And(equal, c.Eq(x.bits, y.bits)), c.And(sizes, c.Eq(x.size, y.size))
			}
		}
		same, mirrored = c.Or(same, equal), c.Or(mirrored, sizes)
	}
	if c.op == smt.OpFAdd || c.op == smt.OpFMA {
		mirrored = c.And(mirrored, c.Eq(c.subtracts(), d.subtracts()))
	}
	if !c.Rounding.Symmetric() || c.op == smt.OpFSqrt {
		mirrored = c.False()
	}
	return c.And(c.Implies(same, c.Eq(c.r.bits, d.r.bits)), c.Implies(mirrored, c.Eq(c.r.size, d.r.size)))
}

// monotony says that an operation on one float keeps the order of sizes, and strictly if it loses nothing.
func (c floatCall) monotony(d floatCall) *smt.Term {
	if len(c.args) > 1 || c.From == 0 || !c.Rounding.Symmetric() {
		return c.True()
	}
	x, y := c.args[0].size, d.args[0].size
	kept := c.Ite(c.Ult(x, y), c.Ule(c.r.size, d.r.size), c.Ule(d.r.size, c.r.size))
	if c.op == smt.OpFConvert && c.Format.Holds(c.From) {
		kept = c.And(kept, c.Eq(c.Eq(x, y), c.Eq(c.r.size, d.r.size)))
	}
	return c.Or(c.r.nan, d.r.nan, kept)
}

// subtracts reports whether the two summands differ in sign.
func (c floatCall) subtracts() *smt.Term {
	differ := c.False()
	for _, x := range c.args {
		differ = c.Xor(differ, x.negative)
	}
	return differ
}

// number says when the result is a NaN, and that otherwise the facts hold.
func (c floatCall) number(nan *smt.Term, facts ...*smt.Term) *smt.Term {
	return c.And(c.Eq(c.r.nan, nan), c.Or(nan, c.And(facts...)))
}

func (c floatCall) lemmas() *smt.Term {
	x, r, one := c.args[0], c.r, c.FConst(c.Format, 1)
	switch c.op {
	case smt.OpFAdd:
		return c.sumLemmas(x, c.args[1])
	case smt.OpFMA:
		return c.fusedLemmas(x, c.args[1], c.args[2])
	case smt.OpFMul:
		y := c.args[1]
		return c.number(c.Or(x.nan, y.nan, c.And(x.inf, y.zero), c.And(x.zero, y.inf)),
			c.Eq(r.negative, c.subtracts()), c.scaled(x, y.size, one), c.scaled(y, x.size, one))
	case smt.OpFDiv:
		y := c.args[1]
		return c.number(c.Or(x.nan, y.nan, c.And(x.inf, y.inf), c.And(x.zero, y.zero)),
			c.Eq(r.negative, c.subtracts()), c.scaled(x, one, y.size), c.Implies(y.zero, r.inf), c.Implies(y.inf, r.zero),
			c.Implies(c.Ule(x.size, y.size), c.Ule(r.size, one)), c.Implies(c.Ule(y.size, x.size), c.Ule(one, r.size)))
	case smt.OpFRem:
		y := c.args[1]
		return c.number(c.Or(x.nan, y.nan, x.inf, y.zero), c.Eq(r.negative, x.negative), c.Ult(r.size, y.size),
			c.Implies(c.Ult(x.size, y.size), c.Eq(r.size, x.size)), c.Implies(c.Eq(x.size, y.size), r.zero))
	case smt.OpFSqrt:
		return c.number(c.Or(x.nan, c.And(x.negative, c.Not(x.zero))),
			c.Eq(r.negative, x.negative), c.Eq(r.zero, x.zero), c.Eq(r.inf, x.inf), c.scaled(x, one, x.size),
			c.Implies(c.Ule(x.size, one), c.Ule(r.size, one)), c.Implies(c.Ule(one, x.size), c.Ule(one, r.size)))
	case smt.OpFFromInt:
		return c.number(c.False(), c.Eq(r.negative, c.FSign(x.bits)), c.Eq(r.zero, c.IsZero(x.bits)),
			c.Or(r.zero, c.Ule(one, r.size)))
	}
	if c.op == smt.OpFConvert && c.Format.Holds(c.From) {
		return c.number(x.nan, c.Eq(r.negative, x.negative), c.Eq(x.zero, r.zero), c.Eq(x.inf, r.inf))
	}
	return c.number(x.nan, c.Eq(r.negative, x.negative), c.Implies(x.zero, r.zero), c.Implies(x.inf, r.inf))
}

// scaled bounds the size of a result that is x times up/down.
func (c floatCall) scaled(x floatView, up, down *smt.Term) *smt.Term {
	return c.And(c.Implies(x.zero, c.r.zero), c.Implies(x.inf, c.r.inf),
		c.Implies(c.Ule(up, down), c.Ule(c.r.size, x.size)), c.Implies(c.Ule(down, up), c.Ule(x.size, c.r.size)))
}

func (c floatCall) sumLemmas(x, y floatView) *smt.Term {
	r, differ, yLarger := c.r, c.subtracts(), c.Ult(x.size, y.size)
	larger, cancels := c.Ite(yLarger, y.size, x.size), c.And(differ, c.Eq(x.size, y.size))
	return c.number(c.Or(x.nan, y.nan, c.And(x.inf, y.inf, differ)),
		c.Eq(r.negative, c.Ite(cancels, c.Bool(c.Rounding == smt.TowardNegative), c.Ite(yLarger, y.negative, x.negative))),
		c.Eq(r.zero, c.Or(cancels, c.And(x.zero, y.zero))),
		c.Implies(c.Or(x.zero, y.zero, x.inf, y.inf), c.Eq(r.size, larger)),
		c.Ite(differ, c.Ule(r.size, larger), c.Ule(larger, r.size)))
}

func (c floatCall) fusedLemmas(x, y, z floatView) *smt.Term {
	r, differ := c.r, c.subtracts()
	inf, zero := c.Or(x.inf, y.inf), c.Or(x.zero, y.zero)
	return c.number(c.Or(x.nan, y.nan, z.nan, c.And(inf, c.Or(zero, c.And(z.inf, differ)))),
		c.Implies(c.Or(inf, z.inf), r.inf),
		c.Implies(c.Or(inf, c.And(z.zero, c.Not(zero))), c.Eq(r.negative, c.Xor(x.negative, y.negative))),
		c.Implies(c.Or(z.inf, c.Not(differ), c.And(zero, c.Not(z.zero))), c.Eq(r.negative, z.negative)),
		c.Implies(c.And(zero, z.zero, differ), c.Eq(r.negative, c.Bool(c.Rounding == smt.TowardNegative))),
		c.Implies(zero, c.Eq(r.size, z.size)), c.Or(differ, c.Ule(z.size, r.size)))
}
