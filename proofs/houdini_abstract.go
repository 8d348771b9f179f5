package proofs

import (
	"slices"

	"github.com/assay-tv/assay/internal/lists"
	"github.com/assay-tv/assay/semantics"
	"github.com/assay-tv/assay/smt"
	"github.com/assay-tv/assay/smt/budget"
	"github.com/assay-tv/assay/smt/decide"
)

// Most of a large function is the same on both sides, and its meaning has no
// bearing on the proof. This file tries proofs that leave it out.

// abstracts reports whether the problem lets queries leave things out.
func (h *houdini) abstracts() bool { return h.problem.Incidental != nil }

// holdsAbstractly reports whether the first guess meets a segment's obligations, even with much left out.
func (h *houdini) holdsAbstractly(segment *semantics.Segment) bool {
	b := h.b
	if !h.abstracts() || !h.hasSolver || !h.Uses(Abstraction) {
		return false
	}
	defined := b.Not(h.guess(segment.Undefined))
	assumed, goal := lists.Set(decide.Operands(h.b, defined, smt.OpAnd)), b.True()
	for _, o := range segment.Obligations {
		for _, part := range decide.Operands(h.b, h.guess(o.Holds), smt.OpAnd) {
			if !assumed[part] {
				goal = b.And(goal, part)
			}
		}
	}
	fails := b.And(segment.Assume, defined, b.Not(goal))
	logicOnly := h.hiding(func(t *smt.Term) bool { return len(t.Args()) > 0 && t.Args()[len(t.Args())-1].Sort() != smt.Bool })
	holds := goal.IsTrue() || h.isEmpty(logicOnly(fails))
	if !holds {
		near := h.dropUnrelated(fails, segment.Undefined)
		holds = h.isEmpty(h.withoutIncidentals(near)) || h.isEmpty(h.withoutApplications(near))
	}
	if holds {
		h.restOn("refinement", fails)
	}
	return holds
}

func (h *houdini) isEmpty(formula *smt.Term) (empty bool) {
	h.Within(budget.AbstractObligation, func() {
		m, err := h.FindWhole(formula)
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

// dropUnrelated removes from a conjunction the assumptions of no undefined behaviour that mention an
// application which the rest never uses. Where the rest is load(p) != 0, it keeps inBounds(p) and drops
// inBounds(q). Fewer assumptions can only add models, and so only lose a proof.
func (h *houdini) dropUnrelated(formula, excuses *smt.Term) *smt.Term {
	b := h.b
	denied := lists.Set(decide.Operands(h.b, b.Not(h.guess(excuses)), smt.OpAnd))
	facts := decide.Operands(h.b, formula, smt.OpAnd)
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

// incidentals returns the test for applications, for overflows of products, and
// for the comparisons of numbers that are computed from what the language picks out.
func incidentals(picked func(*smt.Term) bool) func(*smt.Term) bool {
	memo := map[*smt.Term]bool{}
	var from func(t *smt.Term) bool
	from = func(t *smt.Term) bool {
		found, ok := memo[t]
		if !ok {
			found = t.Sort() != smt.Bool && (picked(t) || !decide.IsApplication(t) && slices.ContainsFunc(t.Args(), from))
			memo[t] = found
		}
		return found
	}
	return func(t *smt.Term) bool {
		return decide.IsApplication(t) || t.Op() == smt.OpSMulOverflows || t.Op() == smt.OpUMulOverflows || t.Sort() == smt.Bool && slices.ContainsFunc(t.Args(), from)
	}
}
