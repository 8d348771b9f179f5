package proofs

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/assay-tv/assay/semantics"
	"github.com/assay-tv/assay/smt"
)

// factKey names a candidate in every revision of a problem.
type factKey struct{ loop, text string }

// loopProof is the work on one revision of a problem whose loops are cut in place.
type loopProof struct {
	*session
	problem *semantics.Problem
	dropped map[factKey]bool
	// fix makes the source's early choices, once for all queries; guess makes the late ones too.
	fix, guess func(*smt.Term) *smt.Term
	late       []semantics.Choice
	opaque     func(*smt.Term) *smt.Term // puts variables in place of applications
	plainly    func(*smt.Term) *smt.Term // and in place of what is incidental too
}

// inductInPlace proves a problem with loops, or says why it could not.
func (s *session) inductInPlace(p *semantics.Problem) ([]Invariant, error) {
	dropped := map[factKey]bool{}
	for {
		s.sharpen, s.proof, s.lemmas = p.Sharpen, nil, s.b.True()
		lp := s.newLoopProof(p, dropped)
		if err := lp.weaken(); err != nil {
			return nil, err
		}
		revised, err := lp.arrive()
		if err != nil {
			return nil, err
		}
		if p = revised; p == nil {
			return lp.conclude()
		}
	}
}

func (s *session) newLoopProof(p *semantics.Problem, dropped map[factKey]bool) *loopProof {
	lp := &loopProof{session: s, problem: p, dropped: dropped}
	lp.opaque, lp.plainly = s.hiding(isApplication), s.hiding(incidentals(p.Incidental))
	guess := s.firstGuess(&p.Segment, p.Choices)
	var early []semantics.Choice
	var picks []*smt.Term
	for i, c := range p.Choices {
		if c.Late {
			lp.late = append(lp.late, c)
		} else {
			early, picks = append(early, c), append(picks, guess[i])
		}
	}
	lp.fix, lp.guess = s.instantiate(early, picks), s.instantiate(p.Choices, guess)
	return lp
}

// kept returns the indices of the candidates that have not failed.
func (lp *loopProof) kept(l *semantics.Loop) []int {
	var kept []int
	for i, f := range l.Candidates {
		if !lp.dropped[factKey{l.Name, f.Text}] {
			kept = append(kept, i)
		}
	}
	return kept
}

// given is what holds if the facts of some loops do.
func (lp *loopProof) given(known []*semantics.Loop) *smt.Term {
	b, given := lp.b, lp.orTrue(lp.problem.Assume)
	for _, l := range known {
		facts := b.True()
		for _, i := range lp.kept(l) {
			facts = b.And(facts, l.Candidates[i].Holds)
		}
		given = b.And(given, b.Implies(l.Active, facts))
	}
	return lp.guess(given)
}

// arrives says that a run arrives without an excuse.
func (lp *loopProof) arrives(a *semantics.Arrival) *smt.Term {
	return lp.b.And(lp.given(a.Known), lp.guess(lp.b.And(a.Taken, lp.b.Not(a.Excused))))
}

// breaks says that a run arrives with one of some candidates false.
func (lp *loopProof) breaks(a *semantics.Arrival, facts []int) *smt.Term {
	all := lp.b.True()
	for _, i := range facts {
		all = lp.b.And(all, lp.guess(a.Facts[i]))
	}
	if all.IsTrue() {
		return lp.b.False()
	}
	return lp.b.And(lp.arrives(a), lp.b.Not(all))
}

// weaken drops candidates until every arrival establishes those that are left.
func (lp *loopProof) weaken() error {
	settled := map[*semantics.Arrival]*smt.Term{} // what was given when it last did
	for again := true; again; {
		again = false
		for _, l := range lp.problem.Loops {
			for _, a := range [...]*semantics.Arrival{&l.Entry, &l.Back} {
				for len(lp.kept(l)) > 0 && settled[a] != lp.given(a.Known) {
					if lp.dropSome(l, a) {
						again = true
					} else {
						settled[a] = lp.given(a.Known)
					}
					if err := lp.ctx.Err(); err != nil {
						return err
					}
				}
			}
		}
	}
	return nil
}

// Limits on the search for a run that breaks some of the candidates, and one of them.
const (
	allFactsLimit = 1500 * time.Millisecond
	oneFactLimit  = 400 * time.Millisecond
)

// dropSome drops candidates that an arrival does not establish, or that are too hard to tell.
func (lp *loopProof) dropSome(l *semantics.Loop, a *semantics.Arrival) bool {
	kept := lp.kept(l)
	try := func(facts []int, limit time.Duration) (holds, told bool) {
		var m *smt.Model
		var err error
		// Facts seldom rest on what memory holds, and leaving that out makes the search quick.
		lp.within(0.3, limit, func() { m, err = lp.findWhole(lp.plainly(lp.nearby(lp.breaks(a, facts), a.Excused))) })
		for _, i := range kept {
			if m != nil && !m.Holds(lp.plainly(lp.guess(a.Facts[i]))) {
				lp.dropped[factKey{l.Name, l.Candidates[i].Text}] = true
			}
		}
		return m == nil && err == nil, err == nil
	}
	if holds, told := try(kept, allFactsLimit); told {
		return !holds
	}
	for _, i := range kept {
		if key := (factKey{l.Name, l.Candidates[i].Text}); !lp.dropped[key] {
			holds, _ := try([]int{i}, oneFactLimit)
			lp.dropped[key] = !holds
		}
	}
	return len(lp.kept(l)) < len(kept)
}

// findWhole is find in one query, for a formula whose cases are many and easy.
func (s *session) findWhole(formula *smt.Term) (*smt.Model, error) {
	if s.uses(Simplification) {
		formula = s.propagate(formula)
	}
	if m, decided := s.evaluate(formula); decided {
		return m, nil
	}
	if s.Solver == nil {
		return nil, errNoSolver
	}
	return s.solve(formula)
}

// discharge returns a model in which an obligation fails, and its index, or nil.
func (lp *loopProof) discharge(known []*semantics.Loop, excused *smt.Term, obligations []semantics.Obligation) (*smt.Model, int, error) {
	if len(obligations) == 0 {
		return nil, 0, nil
	}
	segment := &semantics.Segment{Assume: lp.given(known), Choices: lp.late, Late: lp.problem.Late, Undefined: lp.fix(excused)}
	for _, o := range obligations {
		segment.Obligations = append(segment.Obligations, semantics.Obligation{Failure: o.Failure, Holds: lp.fix(o.Holds)})
	}
	if lp.holdsRoughly(segment) {
		return nil, 0, nil
	}
	g, views, err := lp.playApart(segment)
	if views == nil {
		return nil, 0, err
	}
	return g.withFirstGuess(views[0]), g.firstFailure(views[0]), nil
}

// arrive proves the obligations of each arrival. If one fails, it may return a problem to go on with.
func (lp *loopProof) arrive() (*semantics.Problem, error) {
	var arrivals []*semantics.Arrival
	if lp.problem.Guesses != nil {
		arrivals = append(arrivals, lp.problem.Guesses)
	}
	for _, l := range lp.problem.Loops {
		arrivals = append(arrivals, &l.Entry, &l.Back)
	}
	for _, a := range arrivals {
		m, failed, err := lp.discharge(a.Known, a.Excused, a.Obligations)
		if err != nil {
			return nil, err
		}
		if m == nil {
			continue
		}
		if a.Revise != nil {
			if revised, err := a.Revise(failed, lp.withEarlyChoices(m)); revised != nil || err != nil {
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

func (lp *loopProof) withEarlyChoices(m *smt.Model) *smt.Model {
	full := m.Clone()
	for _, c := range lp.problem.Choices {
		if !c.Late {
			full.Set(c.Var, m.Eval(lp.fix(c.Var)))
		}
	}
	return full
}

// conclude proves the problem's own obligations, and that the loops end which must.
func (lp *loopProof) conclude() ([]Invariant, error) {
	p := lp.problem
	obligations := p.Obligations
	if p.Legal != nil {
		return nil, errors.New("a proof by induction cannot limit the source's choices")
	}
	m, failed, err := lp.discharge(p.Loops, p.Undefined, obligations)
	if err != nil {
		return nil, err
	}
	if m != nil {
		return nil, noInvariant(obligations[failed])
	}
	var invariants []Invariant
	for _, l := range p.Loops {
		invariant := Invariant{Cut: l.Name, Facts: slices.Clone(l.Shape)}
		for _, i := range lp.kept(l) {
			invariant.Facts = append(invariant.Facts, l.Candidates[i].Text)
		}
		if l.MustEnd {
			at := slices.IndexFunc(l.Decreases, func(f semantics.Fact) bool { return lp.decreases(l, f) })
			if at < 0 {
				return nil, errors.New("could not show that " + l.Name + " ends")
			}
			invariant.Facts = append(invariant.Facts, l.Decreases[at].Text)
		}
		if lp.OnUnsat != nil && len(lp.kept(l)) > 0 {
			lp.restOn("invariant of "+l.Name+" on entry", lp.breaks(&l.Entry, lp.kept(l)))
			lp.restOn("invariant of "+l.Name+" after a round", lp.breaks(&l.Back, lp.kept(l)))
		}
		invariants = append(invariants, invariant)
	}
	if len(p.Loops) > 0 {
		lp.reach(Induction)
	}
	return invariants, nil
}

func (lp *loopProof) decreases(l *semantics.Loop, f semantics.Fact) (holds bool) {
	stays := lp.b.And(lp.arrives(&l.Back), lp.b.Not(lp.guess(f.Holds)))
	lp.within(0.3, oneFactLimit, func() {
		m, err := lp.findWhole(stays)
		holds = m == nil && err == nil
	})
	if holds {
		lp.restOn(l.Name+" ends", stays)
	}
	return holds
}
