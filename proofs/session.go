package proofs

import (
	"errors"
	"slices"

	"github.com/assay-tv/assay/semantics"
	"github.com/assay-tv/assay/smt"
	"github.com/assay-tv/assay/smt/decide"
)

// session is the work on one problem.
type session struct {
	*decide.Decider
	b             *smt.Builder
	hasSolver     bool
	keepsFormulas bool
	formulas      []Formula
}

func (s *session) orTrue(t *smt.Term) *smt.Term {
	if t == nil {
		return s.b.True()
	}
	return t
}

func byInduction(p *semantics.Problem) bool { return len(p.Loops) > 0 || p.Guesses != nil }

// begin starts on a problem, or on a revision of it.
func (s *session) begin(p *semantics.Problem) {
	s.Restart(decide.Hints{Lemma: p.Lemma, Typical: p.Typical})
	s.formulas = nil
}

func (s *session) decide(p *semantics.Problem) (Result, error) {
	s.begin(p)
	var invariants []Invariant
	if byInduction(p) {
		var err error
		if invariants, err = s.induct(p); err != nil {
			return Result{}, err
		}
	} else if r, found, err := s.refute(p); found || err != nil {
		return r, err
	}
	if p.Scope == semantics.RefutesOnly {
		return Result{}, nil
	}
	r := Result{Verdict: Proved, Invariants: invariants}
	if p.Bound != nil {
		if limited, applies := s.underBound(p); applies {
			r = limited
		}
	}
	if r.Verdict != Unknown {
		r.Step = s.Step()
	}
	return r, nil
}

// restOn notes that the verdict needs a formula to have no model.
func (s *session) restOn(name string, formula *smt.Term) {
	if s.keepsFormulas {
		s.formulas = append(s.formulas, Formula{name, s.b.And(formula, s.Lemmas())})
	}
}

// refute looks for a counterexample to a problem without loops.
func (s *session) refute(p *semantics.Problem) (r Result, found bool, err error) {
	c, models, err := s.solveInGroups(&p.Segment)
	if models == nil {
		return Result{}, false, err
	}
	if p.Scope == semantics.ProvesOnly {
		return Result{}, true, errors.New("could not show that this never happens: " + p.Obligations[c.firstFailure(models[0])].Failure)
	}
	if len(p.Approximations) > 0 {
		// The counterexample counts only if there is one that uses no approximation.
		blamed, used := p.Approximations[0], s.b.False()
		for _, a := range slices.Backward(p.Approximations) {
			used = s.b.Or(used, a.Used)
			if models[0].Holds(a.Used) {
				blamed = a
			}
		}
		c = s.newCEGIS(&p.Segment, used)
		if models, err = c.solve(); models == nil {
			if p.Scope == semantics.RefutesOnly && err == nil {
				return Result{}, true, nil
			}
			return Result{}, true, semantics.Reason{Cause: blamed.Cause, Text: blamed.Reason}
		}
	}
	r = Result{Verdict: Refuted, Step: s.Step()}
	witness, err := c.witness(c.shrink(models, p))
	if err != nil {
		return Result{}, true, err
	}
	if r.Counterexample, err = p.Explain(witness); err != nil {
		return Result{}, true, err
	}
	if r.Counterexample.Failure == "" {
		r.Counterexample.Failure = p.Obligations[witness.Failed].Failure
	}
	r.Reason = r.Counterexample.Failure
	return r, true, nil
}
