package proofs

import (
	"slices"
	"time"

	"github.com/assay-tv/assay/smt"
)

// find returns a model of a quantifier-free formula that the language accepts,
// or nil if there is none.
func (s *session) find(formula *smt.Term) (*smt.Model, error) {
	cases := s.cases(formula)
	if len(cases) > 2 && s.uses(Simulation) {
		// One run of the whole tries every case, so it can afford more runs.
		m := s.simulate(s.b.And(formula, s.lemmas), 4*s.simulationBudget())
		if m != nil && (s.sharpen == nil || s.sharpen(m) == nil) {
			s.reach(Simulation)
			return m, nil
		}
	}
	for lemma := s.lemmas; ; {
		for i, c := range cases {
			if !lemma.IsTrue() {
				cases[i] = s.b.And(c, lemma)
			}
		}
		m, err := s.satisfyAny(&cases)
		if m == nil || s.sharpen == nil {
			return m, err
		}
		if lemma = s.sharpen(m); lemma == nil {
			return m, nil
		}
		s.lemmas = s.b.And(s.lemmas, lemma)
	}
}

// satisfy is find without the language's further facts.
func (s *session) satisfy(formula *smt.Term) (*smt.Model, error) {
	cases := s.cases(formula)
	return s.satisfyAny(&cases)
}

func (s *session) cases(formula *smt.Term) []*smt.Term {
	if s.uses(Simplification) {
		return s.split(formula)
	}
	return []*smt.Term{formula}
}

// satisfyAny climbs the ladder, and drops the cases that turn out to have no model.
func (s *session) satisfyAny(cases *[]*smt.Term) (*smt.Model, error) {
	if err := s.ctx.Err(); err != nil {
		return nil, err
	}
	defer func() {
		*cases = slices.DeleteFunc(*cases, func(c *smt.Term) bool { return c.IsFalse() || s.closed[c] })
	}()
	for _, c := range *cases {
		if s.closed[c] {
			continue
		}
		m, decided := s.evaluate(c)
		if m != nil {
			return m, nil
		}
		s.closed[c] = decided
	}
	var open []*smt.Term
	for _, c := range *cases {
		if s.closed[c] {
			continue
		}
		parts := []*smt.Term{c}
		if s.uses(Simplification) {
			parts = s.splitProducts(s.probe(s.nameWords(s.subsume(c))), maxProductSplits)
		}
		open = append(open, parts...)
		defer func() {
			s.closed[c] = s.closed[c] || !slices.ContainsFunc(parts, func(p *smt.Term) bool { return !s.closed[p] })
		}()
	}
	return s.solveCases(open)
}

// evaluate tries the steps that need no solver.
func (s *session) evaluate(formula *smt.Term) (m *smt.Model, decided bool) {
	if formula.IsConst() {
		if formula.IsTrue() {
			m = &smt.Model{}
		}
		return m, true
	}
	if s.uses(Simulation) {
		if m := s.simulate(formula, s.simulationBudget()); m != nil {
			s.reach(Simulation)
			return m, true
		}
	}
	if s.uses(Enumeration) {
		if m, decided = s.enumerate(formula, enumerationBudget); decided {
			s.reach(Enumeration)
		}
	}
	return m, decided
}

// solveCases gives each case a short turn before any gets a long one, so that
// a hard proof does not hide an easy counterexample.
func (s *session) solveCases(cases []*smt.Term) (m *smt.Model, err error) {
	cases = s.distinct(cases)
	for i, c := range cases {
		if m, _ = s.solveAlone(c); m != nil {
			return m, nil
		}
		if i >= 2 && s.setbacks > 2 {
			break
		}
	}
	cases = slices.DeleteFunc(cases, func(c *smt.Term) bool { return s.closed[c] })
	if len(cases) > 2 && len(floatOperations(s.b.Or(cases...))) == 0 {
		// Cases share most of their terms, so if all are easy one query is cheaper.
		if s.within(0.15, togetherTime, func() { m, err = s.solve(s.b.Or(cases...)) }); err == nil {
			return m, nil
		}
	}
	var hard []*smt.Term
	for i, c := range cases {
		if i == len(cases)-1 && len(hard) == 0 {
			return s.solve(c)
		}
		s.within(0.5, forever, func() { m, err = s.solve(c) })
		if m != nil {
			return m, nil
		}
		if err != nil {
			hard = append(hard, c)
		}
	}
	for _, c := range hard {
		if m, err = s.solve(c); m != nil || err != nil {
			break
		}
	}
	return m, err
}

const togetherTime = 500 * time.Millisecond

// distinct drops the cases that are another under other names, as the lanes of a vector are.
func (s *session) distinct(cases []*smt.Term) []*smt.Term {
	if len(cases) < 2 {
		return cases
	}
	seen := map[string]bool{}
	return slices.DeleteFunc(cases, func(c *smt.Term) bool {
		text := smt.Print(c).Text
		repeated := seen[text] || s.empty[text]
		seen[text] = true
		return repeated
	})
}

// solve asks the solver, unless it has refuted the same formula under other names.
func (s *session) solve(formula *smt.Term) (m *smt.Model, err error) {
	m, decided := s.solveAlone(formula)
	if decided {
		return m, nil
	}
	if floats := floatOperations(formula); len(floats) > 0 {
		return s.solveFloats(formula, floats)
	}
	text := smt.Print(formula).Text
	if s.empty[text] {
		return nil, nil
	}
	if s.uses(Abstraction) && suitsLinear(formula) {
		m, decided = s.solveLinear(formula)
	}
	if abstract := s.abstractions[formula]; !decided && abstract != nil {
		s.within(0.3, 2*time.Second, func() { m, err = s.ask(abstract) })
		if decided = err == nil && (m == nil || m.Holds(formula)); decided {
			s.reach(Abstraction)
		}
	}
	if !decided {
		s.reach(Solving)
		m, err = s.ask(formula)
	}
	s.empty[text] = m == nil && err == nil
	s.closed[formula] = s.empty[text]
	return m, err
}

// ask is the one way to the solver.
func (s *session) ask(formula *smt.Term) (*smt.Model, error) {
	if s.Solver == nil {
		return nil, errNoSolver
	}
	return s.Solver.Solve(s.ctx, formula)
}
