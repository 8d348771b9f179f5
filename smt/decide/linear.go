package decide

import (
	"math/big"

	"github.com/assay-tv/assay/internal/lists"
	"github.com/assay-tv/assay/smt"
	"github.com/assay-tv/assay/smt/budget"
)

// Chains of sums and comparisons on wide numbers, as addresses bring, are slow
// as circuits and easy as linear integer arithmetic.
const (
	minLinearWidth = 24
	minComparisons = 3
	maxJoined      = 20
)

// suitsLinear reports whether a formula is mostly about the order of wide numbers.
// It must hold no integers, which the linearizer does not translate.
func suitsLinear(formula *smt.Term) bool {
	ordered, opaque, joined, hasInts := 0, 0, 0, false
	smt.Walk(func(t *smt.Term) {
		switch op := t.Op(); {
		case t.Sort() == smt.Int:
			hasInts = true
		case len(t.Args()) == 0:
		case t.Args()[0].Width() < minLinearWidth:
		case op == smt.OpUlt || op == smt.OpSlt:
			ordered++
		case op == smt.OpAnd || op == smt.OpOr || op == smt.OpXor || op == smt.OpShl || op == smt.OpLShr || op == smt.OpAShr:
			opaque++
		}
		if t.Op() == smt.OpConcat && t.Width() >= minLinearWidth && !t.Args()[0].IsConst() {
			joined++ // words put together from bytes make sums with huge factors
		}
	}, formula)
	return !hasInts && ordered >= minComparisons && opaque <= ordered && joined <= min(2*ordered, maxJoined)
}

// solveLinear reads bit-vectors as integers, and leaves what is not linear
// opaque. If that has no model, neither has the formula.
func (s *Decider) solveLinear(formula *smt.Term) (m *smt.Model, decided bool) {
	l := newLinearizer(s.b)
	linear := l.translate(formula)
	var err error
	s.Within(budget.LinearAbstraction, func() { m, err = s.ask(s.b.And(linear, l.facts)) })
	if err != nil {
		return nil, false
	}
	if m != nil {
		program := smt.Compile(formula)
		leaves, numbers := program.Leaves(), m
		m = program.Model(func(i int, _ []smt.Value) smt.Value {
			return smt.FromBig(leaves[i].Sort(), numbers.Eval(l.translate(leaves[i])).Big())
		})
		if !m.Holds(formula) {
			return nil, false
		}
	}
	s.Reach(Abstraction)
	return m, true
}

// linearizer gives each bit-vector the integer that is its unsigned value.
type linearizer struct {
	b         *smt.Builder
	translate func(*smt.Term) *smt.Term
	facts     *smt.Term // define the new variables
	funcs     map[*smt.Func]*smt.Func
	divisions map[division][2]*smt.Term
}

type division struct {
	number *smt.Term
	bits   int
}

func newLinearizer(b *smt.Builder) *linearizer {
	l := &linearizer{b: b, facts: b.True(), funcs: map[*smt.Func]*smt.Func{}, divisions: map[division][2]*smt.Term{}}
	done := map[*smt.Term]*smt.Term{}
	l.translate = func(t *smt.Term) *smt.Term {
		if done[t] == nil {
			done[t] = l.term(t)
		}
		return done[t]
	}
	return l
}

func (l *linearizer) number(n *big.Int) *smt.Term { return l.b.Const(smt.Int, smt.FromBig(smt.Int, n)) }

func (l *linearizer) power(bits int) *smt.Term {
	return l.number(new(big.Int).Lsh(big.NewInt(1), uint(bits)))
}

// below says that n lies from 0 up to a limit, and returns it.
func (l *linearizer) below(n, limit *smt.Term) *smt.Term {
	l.facts = l.b.And(l.facts, l.b.Sle(l.b.Int(0), n), l.b.Slt(n, limit))
	return n
}

// divide returns the quotient and remainder of n by a power of two.
func (l *linearizer) divide(n *smt.Term, bits int) (quotient, remainder *smt.Term) {
	b, key := l.b, division{n, bits}
	if _, ok := l.divisions[key]; !ok {
		q := b.Var("quotient", smt.Int)
		l.divisions[key] = [2]*smt.Term{q, l.below(b.Sub(n, b.Mul(q, l.power(bits))), l.power(bits))}
	}
	return l.divisions[key][0], l.divisions[key][1]
}

func (l *linearizer) signed(t *smt.Term) *smt.Term {
	b, n := l.b, l.translate(t)
	return b.Ite(b.Slt(n, l.power(t.Width()-1)), n, b.Sub(n, l.power(t.Width())))
}

func (l *linearizer) term(t *smt.Term) *smt.Term {
	b, args := l.b, t.Args()
	switch {
	case t.IsConst() && t.Sort().IsBV():
		return l.number(t.Value().Big())
	case t.Sort() == smt.Bool && len(args) == 0:
		return t
	case t.Op() == smt.OpApply:
		return l.application(t)
	case t.Op() == smt.OpIte:
		return b.Ite(l.translate(args[0]), l.translate(args[1]), l.translate(args[2]))
	case t.Op() == smt.OpEq:
		return b.Eq(l.translate(args[0]), l.translate(args[1]))
	case t.Op() == smt.OpUlt:
		return b.Slt(l.translate(args[0]), l.translate(args[1]))
	case t.Op() == smt.OpSlt:
		return b.Slt(l.signed(args[0]), l.signed(args[1]))
	case t.Sort() == smt.Bool && args[0].Sort() == smt.Bool:
		return b.Rebuild(t, lists.Map(args, l.translate))
	case t.Sort() == smt.Bool:
		return b.Var("opaque", smt.Bool)
	}
	if n := l.vector(t); n != nil {
		return n
	}
	limit := l.power(t.Width())
	if _, most, ok := t.Bounds(); ok {
		limit = b.Add(b.Const(smt.Int, smt.Uint(most)), b.Int(1))
	}
	return l.below(b.Var("opaque", smt.Int), limit)
}

func (l *linearizer) application(t *smt.Term) *smt.Term {
	b, args, sorts := l.b, make([]*smt.Term, len(t.Args())), make([]smt.Sort, len(t.Args()))
	for i, a := range t.Args() {
		args[i] = l.translate(a)
		sorts[i] = args[i].Sort()
	}
	if l.funcs[t.Func()] == nil {
		result := smt.Int
		if t.Sort() == smt.Bool {
			result = smt.Bool
		}
		l.funcs[t.Func()] = b.Func(t.Func().Name(), result, sorts...)
	}
	n := b.Apply(l.funcs[t.Func()], args...)
	if t.Sort() == smt.Bool {
		return n
	}
	return l.below(n, l.power(t.Width()))
}

// vector returns the value of a linear operator, or nil.
func (l *linearizer) vector(t *smt.Term) *smt.Term {
	b, args, w := l.b, t.Args(), t.Width()
	size := l.power(w)
	wrapped := func(n *smt.Term) *smt.Term { return b.Ite(b.IsNegative(n), b.Add(n, size), n) }
	switch t.Op() {
	case smt.OpAdd:
		return wrapped(b.Sub(b.Add(l.translate(args[0]), l.translate(args[1])), size))
	case smt.OpSub:
		return wrapped(b.Sub(l.translate(args[0]), l.translate(args[1])))
	case smt.OpNot:
		return b.Sub(b.Sub(size, b.Int(1)), l.translate(args[0]))
	case smt.OpSExt:
		return wrapped(l.signed(args[0]))
	case smt.OpConcat:
		return b.Add(b.Mul(l.translate(args[0]), l.power(args[1].Width())), l.translate(args[1]))
	case smt.OpMul:
		if args[1].IsConst() {
			_, product := l.divide(b.Mul(l.translate(args[0]), l.number(args[1].Value().Signed(w))), w)
			return product
		}
	case smt.OpAnd:
		if args[1].IsConst() {
			return l.masked(l.translate(args[0]), args[1].Value().Big(), w)
		}
	case smt.OpOr:
		// Where the bits in common are known, as for a disjoint or, the rest is a sum.
		// The Builder may know those bits as a mask of a term that holds t, and so is newer.
		if common := b.And(args...); common.IsConst() || common.Op() == smt.OpAnd && common.Args()[0].ID() < t.ID() {
			x, y, half := l.translate(args[0]), l.translate(args[1]), l.power(w-1)
			n := l.below(b.Sub(b.Add(x, y), l.translate(common)), size)
			l.facts = b.And(l.facts, b.Sle(x, n), b.Sle(y, n), b.Implies(b.And(b.Slt(x, half), b.Slt(y, half)), b.Slt(n, half)))
			return n
		}
	case smt.OpExtract:
		n, lo := l.translate(args[0]), t.LowBit()
		if lo == args[0].Width()-1 {
			return b.Ite(b.Slt(n, l.power(lo)), b.Int(0), b.Int(1))
		}
		if lo > 0 {
			n, _ = l.divide(n, lo)
		}
		if lo+w < args[0].Width() {
			_, n = l.divide(n, w)
		}
		return n
	}
	return nil
}

// maxMaskEdges bounds the places at which a mask may turn on or off, since each costs a division.
const maxMaskEdges = 4

// masked returns the bits of n that a mask of the given width keeps, or nil.
func (l *linearizer) masked(n *smt.Term, mask *big.Int, width int) *smt.Term {
	b := l.b
	var edges []int
	for i := 1; i < width; i++ {
		if mask.Bit(i) != mask.Bit(i-1) {
			edges = append(edges, i)
		}
	}
	if len(edges) > maxMaskEdges {
		return nil
	}
	kept := b.Ite(b.Bool(mask.Bit(width-1) == 1), n, b.Int(0))
	for _, edge := range edges {
		if _, low := l.divide(n, edge); mask.Bit(edge) == 0 {
			kept = b.Add(kept, low)
		} else {
			kept = b.Sub(kept, low)
		}
	}
	return kept
}
