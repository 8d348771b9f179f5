package proofs

import (
	"github.com/assay-tv/assay/semantics"
	"github.com/assay-tv/assay/smt"
)

// This file says when a search that found no counterexample is "bounded". That takes a bound that
// was searched in full, and a run that ends within it.

// underBound returns the verdict on a problem whose obligations hold, unless no run passes its bound.
func (s *session) underBound(p *semantics.Problem) (r Result, applies bool) {
	bound, assume := p.Bound, s.orTrue(p.Assume)
	exceeded := s.b.And(assume, bound.Exceeded)
	var m *smt.Model
	var err error
	s.within(0.5, forever, func() { m, err = s.find(exceeded) })
	if m == nil && err == nil {
		s.restOn("no run passes the bound", exceeded)
		return Result{}, false
	}
	r = Result{Verdict: Bounded, Reason: bound.Reason, Hint: bound.Hint, Where: bound.Where}
	if bound.Covered == nil {
		return r, true
	}
	switch m, err = s.find(s.b.And(assume, bound.Covered)); {
	case err != nil:
		return failure(err), true
	case m == nil:
		r.Verdict, r.Reason, r.cause = Unknown, "no run ends within the bound: "+bound.Reason, nothingCovered
	}
	return r, true
}

// standing is what the stages of a plan have shown so far, while none has proved or refuted.
type standing struct {
	best     Result
	informed bool // best is about the pair, and not about an encoding that was only worth a try
	gap      bool // a search ran out of time, so a later bound would include runs that were not searched
}

// add takes the result of the next stage, and whether it says something about the pair.
func (so *standing) add(r Result, said bool) {
	switch {
	case !said:
		if !so.informed && r.Reason != "" {
			so.best = r
		}
	case r.metBound():
		if !so.gap && (r.Verdict == Bounded || so.best.Verdict != Bounded) {
			so.best = r
		}
	case so.best.Verdict != Bounded:
		so.best = r
	case r.cause == outOfTime || r.cause == tooLarge:
		// The bound holds, but to raise it would not help.
		if so.best.cause == otherCause {
			so.best.Reason += "; a deeper search gave up: " + r.Reason
			so.best.Hint, so.best.cause = r.Hint, r.cause
		}
	case r.Verdict == Unknown:
		// A deeper search has met something that may be a counterexample.
		so.best = r
	}
	so.informed = so.informed || said
	so.gap = so.gap || said && r.cause == outOfTime
}
