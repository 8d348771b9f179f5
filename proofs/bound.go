package proofs

import (
	"github.com/assay-tv/assay/semantics"
	"github.com/assay-tv/assay/smt"
	"github.com/assay-tv/assay/smt/budget"
)

// This file says when a search that found no counterexample is "bounded". That takes a bound that
// was searched in full, and a run that ends within it.

// underBound returns the verdict on a problem whose obligations hold, unless no run passes its bound.
func (s *session) underBound(p *semantics.Problem) (r Result, applies bool) {
	bound, assume := p.Bound, s.orTrue(p.Assume)
	exceeded := s.b.And(assume, bound.Exceeded)
	var m *smt.Model
	var err error
	s.Within(budget.BoundReachable, func() { m, err = s.Find(exceeded) })
	if m == nil && err == nil {
		s.restOn("no run passes the bound", exceeded)
		return Result{}, false
	}
	r = Result{Verdict: Bounded, Reason: bound.Reason, Hint: bound.Hint, Where: bound.Where}
	if bound.Covered == nil {
		return r, true
	}
	switch m, err = s.Find(s.b.And(assume, bound.Covered)); {
	case err != nil:
		return failure(err), true
	case m == nil:
		r.Verdict, r.Reason, r.Cause = Unknown, "no run ends within the bound: "+bound.Reason, semantics.NothingCovered
	}
	return r, true
}

// standing is what the attempts at a claim have shown so far, while none has proved or refuted.
type standing struct {
	best     Result
	informed bool // best is about the pair, and not about an encoding that was only worth a try
	gap      bool // a search ran out of time, so a later bound would include runs that were not searched
}

// add takes the outcome of the next attempt.
func (so *standing) add(o outcome) {
	r := o.Result
	switch {
	case !o.telling:
		if !so.informed && r.Reason != "" {
			so.best = r
		}
	case r.metBound():
		if !so.gap && (r.Verdict == Bounded || so.best.Verdict != Bounded) {
			so.best = r
		}
	case so.best.Verdict != Bounded:
		so.best = r
	case r.Cause == semantics.OutOfTime || r.Cause == semantics.TooLarge:
		// The bound holds, but to raise it would not help.
		if so.best.Cause == semantics.Other {
			so.best.Reason += "; a deeper search gave up: " + r.Reason
			so.best.Hint, so.best.Cause = r.Hint, r.Cause
		}
	case r.Verdict == Unknown:
		// A deeper search has met something that may be a counterexample.
		so.best = r
	}
	so.informed = so.informed || o.telling
	so.gap = so.gap || o.telling && r.Cause == semantics.OutOfTime
}
