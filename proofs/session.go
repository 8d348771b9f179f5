package proofs

import (
	"errors"
	"slices"

	"github.com/assay-tv/assay/semantics"
	"github.com/assay-tv/assay/smt"
	"github.com/assay-tv/assay/smt/budget"
	"github.com/assay-tv/assay/smt/decide"
)

// session is the work on one problem.
type session struct {
	*decide.Decider
	b             *smt.Builder
	hasSolver     bool
	keepsFormulas bool
	provesOnly    bool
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
	s.formulas, s.provesOnly = nil, p.Scope == semantics.ProvesOnly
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
		approximate, used := models[0], s.b.False()
		for _, a := range slices.Backward(p.Approximations) {
			used = s.b.Or(used, a.Used)
		}
		c = s.newCEGIS(&p.Segment, used)
		// A second search of a large formula may well fail, so the first result is kept if it will do.
		if !decide.IsLarge(c.good) || !c.refutes(models) {
			models, err = c.solve()
		}
		if models == nil {
			if p.Scope == semantics.RefutesOnly && err == nil {
				return Result{}, true, nil
			}
			blamed := s.blame(p, approximate)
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

// blame picks the approximation to report when every counterexample uses one, as m does. A model may use some that it
// has no need of. So each in turn, from the last, is ruled out if a counterexample remains, and the first of those that
// are left is blamed. The answer then does not depend on which models the solver gives.
func (s *session) blame(p *semantics.Problem, m *smt.Model) semantics.Approximation {
	candidates := s.mergeByReason(p.Approximations)
	blamed, ruledOut := candidates[0], s.b.False()
	if len(candidates) == 1 {
		return blamed
	}
	s.Within(budget.Blame, func() {
		for _, a := range slices.Backward(candidates) {
			without := s.b.Or(ruledOut, a.Used)
			if m.Holds(a.Used) {
				models, _ := s.newCEGIS(&p.Segment, without).solve()
				if models == nil {
					blamed = a
					continue
				}
				m = models[0]
			}
			ruledOut = without
		}
	})
	return blamed
}

// mergeByReason makes one approximation of those that would be reported alike, in the place of the first.
func (s *session) mergeByReason(all []semantics.Approximation) (merged []semantics.Approximation) {
	index := map[semantics.Reason]int{}
	for _, a := range all {
		reason := semantics.Reason{Cause: a.Cause, Text: a.Reason}
		if i, ok := index[reason]; ok {
			merged[i].Used = s.b.Or(merged[i].Used, a.Used)
			continue
		}
		index[reason], merged = len(merged), append(merged, a)
	}
	return merged
}
