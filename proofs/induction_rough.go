package proofs

import (
	"slices"
	"time"

	"github.com/assay-tv/assay/semantics"
	"github.com/assay-tv/assay/smt"
)

// Most of a large function is the same on both sides, and its meaning has no
// bearing on the proof. This file tries proofs that leave it out.

// roughLimit bounds each query that leaves something out.
const roughLimit = 1500 * time.Millisecond

// holdsRoughly reports whether the first guess meets a segment's obligations, even with much left out.
func (lp *loopProof) holdsRoughly(segment *semantics.Segment) bool {
	b := lp.b
	if lp.Solver == nil || !lp.uses(Abstraction) {
		return false
	}
	defined := b.Not(lp.guess(segment.Undefined))
	assumed, goal := setOf(lp.operands(defined, smt.OpAnd)), b.True()
	for _, o := range segment.Obligations {
		for _, part := range lp.operands(lp.guess(o.Holds), smt.OpAnd) {
			if !assumed[part] {
				goal = b.And(goal, part)
			}
		}
	}
	fails := b.And(segment.Assume, defined, b.Not(goal))
	logicOnly := lp.hiding(func(t *smt.Term) bool { return len(t.Args()) > 0 && t.Args()[len(t.Args())-1].Sort() != smt.Bool })
	holds := goal.IsTrue() || lp.isEmpty(logicOnly(fails))
	if !holds {
		near := lp.nearby(fails, segment.Undefined)
		holds = lp.isEmpty(lp.plainly(near)) || lp.isEmpty(lp.opaque(near))
	}
	if holds {
		lp.restOn("refinement", fails)
	}
	return holds
}

func (lp *loopProof) isEmpty(formula *smt.Term) (empty bool) {
	lp.within(0.3, roughLimit, func() {
		m, err := lp.findWhole(formula)
		empty = m == nil && err == nil
	})
	return empty
}

// hiding returns a rewriter that replaces some terms by variables, which can only add models.
func (s *session) hiding(hidden func(*smt.Term) bool) func(*smt.Term) *smt.Term {
	return s.b.Rewriter(func(t *smt.Term) *smt.Term {
		if hidden(t) {
			return s.b.Var("opaque", t.Sort())
		}
		return nil
	})
}

// nearby returns a formula that has a model if a conjunction does. Of the
// excuses that it denies, those go that apply a function in a way that its other parts do not.
func (lp *loopProof) nearby(formula, excuses *smt.Term) *smt.Term {
	b := lp.b
	denied := setOf(lp.operands(b.Not(lp.guess(excuses)), smt.OpAnd))
	facts := lp.operands(formula, smt.OpAnd)
	needed := map[*smt.Term]bool{}
	smt.Walk(func(t *smt.Term) { needed[t] = true }, slices.DeleteFunc(slices.Clone(facts), func(f *smt.Term) bool { return denied[f] })...)
	foreign := map[*smt.Term]bool{} // holds an application that is not needed
	smt.Walk(func(t *smt.Term) {
		if !needed[t] && (t.Op() == smt.OpApply || slices.ContainsFunc(t.Args(), func(a *smt.Term) bool { return foreign[a] })) {
			foreign[t] = true
		}
	}, facts...)
	return b.And(slices.DeleteFunc(facts, func(f *smt.Term) bool { return foreign[f] })...)
}

func isApplication(t *smt.Term) bool { return t.Op() == smt.OpApply }

// incidentals returns the test for applications, for overflows of products, and
// for the comparisons of numbers that are computed from what the language picks out.
func incidentals(picked func(*smt.Term) bool) func(*smt.Term) bool {
	memo := map[*smt.Term]bool{}
	var from func(t *smt.Term) bool
	from = func(t *smt.Term) bool {
		found, ok := memo[t]
		if !ok {
			found = t.Sort() != smt.Bool && (picked != nil && picked(t) || !isApplication(t) && slices.ContainsFunc(t.Args(), from))
			memo[t] = found
		}
		return found
	}
	return func(t *smt.Term) bool {
		return isApplication(t) || t.Op() == smt.OpSMulOverflows || t.Op() == smt.OpUMulOverflows || t.Sort() == smt.Bool && slices.ContainsFunc(t.Args(), from)
	}
}
