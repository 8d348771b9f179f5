package proofs

import (
	"errors"
	"fmt"
	"slices"

	"github.com/assay-tv/assay/semantics"
	"github.com/assay-tv/assay/smt"
	"github.com/assay-tv/assay/smt/budget"
	"github.com/assay-tv/assay/smt/decide"
)

// factKey names a candidate in every revision of a problem.
type factKey struct{ loop, text string }

// houdini is the work on one revision of a problem with loops. It starts from all the candidate invariants, and drops
// those that some arrival does not establish from the rest, until the rest is inductive. See Flanagan
// and Leino, "Houdini, an Annotation Assistant for ESC/Java" (2001).
type houdini struct {
	*session
	problem *semantics.Problem
	dropped map[factKey]bool
	// fix makes the source's early choices, once for all queries; guess makes the late ones too.
	fix, guess          func(*smt.Term) *smt.Term
	late                []semantics.Choice
	withoutApplications func(*smt.Term) *smt.Term // puts variables in place of applications
	withoutIncidentals  func(*smt.Term) *smt.Term // and in place of what is incidental too
}

// induct proves a problem with loops, or says why it could not.
func (s *session) induct(p *semantics.Problem) ([]Invariant, error) {
	dropped := map[factKey]bool{}
	for {
		s.Restart(decide.Hints{Lemma: p.Lemma, Typical: s.Hints.Typical})
		s.formulas = nil
		h := s.newHoudini(p, dropped)
		if err := h.weaken(); err != nil {
			return nil, err
		}
		revised, err := h.arrive()
		if err != nil {
			return nil, err
		}
		if revised == nil {
			return h.conclude()
		}
		p = revised
	}
}

func (s *session) newHoudini(p *semantics.Problem, dropped map[factKey]bool) *houdini {
	h := &houdini{session: s, problem: p, dropped: dropped}
	h.withoutApplications, h.withoutIncidentals = s.hiding(decide.IsApplication), s.hiding(incidentals(p.Incidental))
	guess := s.firstGuess(&p.Segment, p.Choices)
	var early []semantics.Choice
	var picks []*smt.Term
	for i, c := range p.Choices {
		if c.Late {
			h.late = append(h.late, c)
		} else {
			early, picks = append(early, c), append(picks, guess[i])
		}
	}
	h.fix, h.guess = s.instantiate(early, picks), s.instantiate(p.Choices, guess)
	return h
}

// kept returns the indices of the candidates that have not failed.
func (h *houdini) kept(l *semantics.Loop) []int {
	var kept []int
	for i, f := range l.Candidates {
		if !h.dropped[factKey{l.Name, f.Text}] {
			kept = append(kept, i)
		}
	}
	return kept
}

// given is what holds if the facts of some loops do.
func (h *houdini) given(known []*semantics.Loop) *smt.Term {
	b, given := h.b, h.orTrue(h.problem.Assume)
	for _, l := range known {
		facts := b.True()
		for _, i := range h.kept(l) {
			facts = b.And(facts, l.Candidates[i].Holds)
		}
		given = b.And(given, b.Implies(l.Active, facts))
	}
	return h.guess(given)
}

// arrives says that a run arrives without an excuse.
func (h *houdini) arrives(a *semantics.Arrival) *smt.Term {
	return h.b.And(h.given(a.Known), h.guess(h.b.And(a.Taken, h.b.Not(a.Excused))))
}

// breaks says that a run arrives with one of some candidates false.
func (h *houdini) breaks(a *semantics.Arrival, facts []int) *smt.Term {
	all := h.b.True()
	for _, i := range facts {
		all = h.b.And(all, h.guess(a.Facts[i]))
	}
	if all.IsTrue() {
		return h.b.False()
	}
	return h.b.And(h.arrives(a), h.b.Not(all))
}

// weaken drops candidates until every arrival establishes those that are left.
func (h *houdini) weaken() error {
	settled := map[*semantics.Arrival]*smt.Term{} // what was given when it last did
	for again := true; again; {
		again = false
		for _, l := range h.problem.Loops {
			for _, a := range slices.Concat(l.Entries, l.Backs) {
				for len(h.kept(l)) > 0 && settled[a] != h.given(a.Known) {
					if h.dropSome(l, a) {
						again = true
					} else {
						settled[a] = h.given(a.Known)
					}
					if err := h.Err(); err != nil {
						return err
					}
				}
			}
		}
	}
	return nil
}

// dropSome drops candidates that an arrival does not establish, or that are too hard to tell.
func (h *houdini) dropSome(l *semantics.Loop, a *semantics.Arrival) bool {
	kept := h.kept(l)
	all, one := budget.AllExactCandidates, budget.OneExactCandidate
	abstract, find := func(t *smt.Term) *smt.Term { return t }, h.Find
	if h.abstracts() {
		// Facts seldom rest on what memory holds, and leaving that out makes the search quick.
		all, one, abstract = budget.AllCandidates, budget.OneCandidate, h.withoutIncidentals
		find = func(t *smt.Term) (*smt.Model, error) { return h.FindWhole(abstract(h.dropUnrelated(t, a.Excused))) }
	}
	try := func(facts []int, allowed budget.Allowance) (holds, told bool) {
		var m *smt.Model
		var err error
		h.Within(allowed, func() { m, err = find(h.breaks(a, facts)) })
		for _, i := range kept {
			if m != nil && !m.Holds(abstract(h.guess(a.Facts[i]))) {
				h.dropped[factKey{l.Name, l.Candidates[i].Text}] = true
			}
		}
		return m == nil && err == nil, err == nil
	}
	if holds, told := try(kept, all); told {
		return !holds
	}
	for _, i := range kept {
		if key := (factKey{l.Name, l.Candidates[i].Text}); !h.dropped[key] {
			holds, _ := try([]int{i}, one)
			h.dropped[key] = !holds
		}
	}
	return len(h.kept(l)) < len(kept)
}

// discharge returns a model in which an obligation fails, and its index, or nil.
func (h *houdini) discharge(known []*semantics.Loop, excused *smt.Term, obligations []semantics.Obligation) (*smt.Model, int, error) {
	if len(obligations) == 0 {
		return nil, 0, nil
	}
	segment := &semantics.Segment{Assume: h.given(known), Choices: h.late, Late: h.problem.Late}
	if excused != nil {
		segment.Undefined = h.fix(excused)
	}
	for _, o := range obligations {
		segment.Obligations = append(segment.Obligations, semantics.Obligation{Failure: o.Failure, Holds: h.fix(o.Holds)})
	}
	if h.holdsAbstractly(segment) {
		return nil, 0, nil
	}
	g, models, err := h.solveInGroups(segment)
	if models == nil {
		return nil, 0, err
	}
	return g.withFirstGuess(models[0]), g.firstFailure(models[0]), nil
}

// arrive proves the obligations of each arrival. If one fails, it may return a problem to go on with.
func (h *houdini) arrive() (*semantics.Problem, error) {
	var arrivals []*semantics.Arrival
	if h.problem.Guesses != nil {
		arrivals = append(arrivals, h.problem.Guesses)
	}
	for _, l := range h.problem.Loops {
		arrivals = slices.Concat(arrivals, l.Entries, l.Backs)
	}
	for _, a := range arrivals {
		m, failed, err := h.discharge(a.Known, a.Excused, a.Obligations)
		if err != nil {
			return nil, err
		}
		if m == nil {
			continue
		}
		if a.Revise != nil {
			if revised, err := a.Revise(failed, h.withEarlyChoices(m)); revised != nil || err != nil {
				return revised, err
			}
		}
		return nil, noInvariant(a.Obligations[failed])
	}
	return nil, nil
}

func noInvariant(o semantics.Obligation) error {
	return fmt.Errorf("no loop invariant was found that rules this out: %s", o.Failure)
}

func (h *houdini) withEarlyChoices(m *smt.Model) *smt.Model {
	full := m.Clone()
	for _, c := range h.problem.Choices {
		if !c.Late {
			full.Set(c.Var, m.Eval(h.fix(c.Var)))
		}
	}
	return full
}

// conclude proves the problem's own obligations, and that the loops end which must.
func (h *houdini) conclude() ([]Invariant, error) {
	p := h.problem
	obligations := p.Obligations
	if p.Legal != nil {
		return nil, errors.New("a proof by induction cannot limit the source's choices")
	}
	m, failed, err := h.discharge(p.Loops, p.Undefined, obligations)
	if err != nil {
		return nil, err
	}
	if m != nil {
		return nil, noInvariant(obligations[failed])
	}
	var invariants []Invariant
	for _, l := range p.Loops {
		invariant := Invariant{Cut: l.Name, Facts: slices.Clone(l.Shape)}
		for _, i := range h.kept(l) {
			invariant.Facts = append(invariant.Facts, l.Candidates[i].Text)
		}
		if l.MustEnd {
			at := slices.IndexFunc(l.Decreases, func(f semantics.Fact) bool { return h.decreases(l, f) })
			if at < 0 {
				return nil, errors.New("could not show that " + l.Name + " ends")
			}
			invariant.Facts = append(invariant.Facts, l.Decreases[at].Text)
		}
		if h.keepsFormulas && len(h.kept(l)) > 0 {
			for _, a := range l.Entries {
				h.restOn("invariant of "+l.Name+" on entry", h.breaks(a, h.kept(l)))
			}
			for _, a := range l.Backs {
				h.restOn("invariant of "+l.Name+" after an iteration", h.breaks(a, h.kept(l)))
			}
		}
		invariants = append(invariants, invariant)
	}
	if len(p.Loops) > 0 {
		h.Reach(Induction)
	}
	return invariants, nil
}

// decreases reports whether a ranking function gets smaller on every way back.
func (h *houdini) decreases(l *semantics.Loop, f semantics.Fact) (holds bool) {
	comesBack := h.b.False()
	for _, a := range l.Backs {
		comesBack = h.b.Or(comesBack, h.arrives(a))
	}
	stays := h.b.And(comesBack, h.b.Not(h.guess(f.Holds)))
	h.Within(budget.RankingFunction, func() {
		m, err := h.FindWhole(stays)
		holds = m == nil && err == nil
	})
	if holds {
		h.restOn(l.Name+" ends", stays)
	}
	return holds
}
