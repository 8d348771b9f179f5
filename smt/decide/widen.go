package decide

import (
	"slices"

	"github.com/assay-tv/assay/internal/lists"
	"github.com/assay-tv/assay/smt"
)

// widen moves extensions inside arithmetic that the formula says does not
// overflow, so that sext(i+1) and sext(i)+1 become one term. Each such fact is
// kept beside the result, which makes it equivalent.
func (s *Decider) widen(formula *smt.Term) *smt.Term {
	b := s.b
	facts, used := lists.Set(Operands(s.b, formula, smt.OpAnd)), b.True()
	never := func(cond *smt.Term) bool {
		ruledOut := cond.IsFalse() || lists.All(Operands(s.b, b.Not(cond), smt.OpAnd), func(f *smt.Term) bool { return facts[f] })
		if ruledOut {
			used = b.And(used, b.Not(cond))
		}
		return ruledOut
	}
	var rewrite func(*smt.Term) *smt.Term
	var extend func(t *smt.Term, width int, signed bool) *smt.Term
	extend = func(t *smt.Term, width int, signed bool) *smt.Term {
		b.Tick()
		if !signed && !t.IsConst() && facts[b.Not(b.IsNegative(t))] && never(b.IsNegative(t)) {
			signed = true
		}
		if op, overflows := arithmetic(b, t, signed); op != nil && never(overflows) {
			return op(extend(t.Args()[0], width, signed), extend(t.Args()[1], width, signed))
		}
		return b.Extend(rewrite(t), width, signed)
	}
	rewrite = b.Rewriter(func(t *smt.Term) *smt.Term {
		switch args := t.Args(); {
		case t.Op() == smt.OpSExt:
			return extend(args[0], t.Width(), true)
		case t.Op() == smt.OpConcat && args[0].IsConst() && args[0].Value().IsZero():
			return extend(args[1], t.Width(), false)
		case t.Op() == smt.OpOr && t.Sort().IsBV() && facts[b.IsZero(b.And(args...))] && never(b.NonZero(b.And(args...))):
			return b.Add(rewrite(args[0]), rewrite(args[1]))
		}
		return nil
	})
	if widened := rewrite(formula); widened != formula {
		return s.propagate(b.And(used, widened))
	}
	return formula
}

// arithmetic returns the operator of a sum, difference or constant multiple, and when it overflows.
func arithmetic(b *smt.Builder, t *smt.Term, signed bool) (op func(x, y *smt.Term) *smt.Term, overflows *smt.Term) {
	pick := func(ifSigned, ifUnsigned func(x, y *smt.Term) *smt.Term) *smt.Term {
		if signed {
			return ifSigned(t.Args()[0], t.Args()[1])
		}
		return ifUnsigned(t.Args()[0], t.Args()[1])
	}
	switch {
	case t.Op() == smt.OpAdd:
		return b.Add, pick(b.SAddOverflows, b.UAddOverflows)
	case t.Op() == smt.OpSub:
		return b.Sub, pick(b.SSubOverflows, b.Ult)
	case t.Op() == smt.OpMul && t.Args()[1].IsConst():
		return b.Mul, pick(b.SMulOverflows, b.UMulOverflows)
	}
	return nil, nil
}

// Limits on probing, which must stay cheaper than a solver query.
const (
	maxProbes     = 6
	maxProbedSize = 600
)

// probe tries both values of the conditions that choose between numbers. Where
// one leads to a contradiction it keeps the other. The result is equivalent.
func (s *Decider) probe(formula *smt.Term) *smt.Term {
	b := s.b
	if s.widen(formula).IsFalse() || s.byLimbs(formula).IsFalse() {
		return b.False()
	}
	var conds []*smt.Term
	size := 0
	smt.Walk(func(t *smt.Term) {
		size++
		if t.Op() == smt.OpIte && t.Sort().IsBV() && !slices.Contains(conds, t.Args()[0]) {
			conds = append(conds, t.Args()[0])
		}
	}, formula)
	if size > maxProbedSize {
		return formula
	}
	for _, c := range slices.Backward(conds[max(len(conds)-maxProbes, 0):]) {
		yes, no := s.propagate(b.And(formula, c)), s.propagate(b.And(formula, b.Not(c)))
		if yes.IsFalse() {
			formula = no
		} else if no.IsFalse() {
			formula = yes
		}
		if formula.IsConst() {
			break
		}
	}
	return formula
}
