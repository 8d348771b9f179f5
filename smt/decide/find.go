package decide

import (
	"slices"

	"github.com/assay-tv/assay/internal/lists"
	"github.com/assay-tv/assay/smt"
	"github.com/assay-tv/assay/smt/budget"
)

// Find returns a model of a quantifier-free formula that the language accepts,
// or nil if there is none.
func (s *Decider) Find(formula *smt.Term) (*smt.Model, error) {
	// To split a large formula costs more than many runs of it.
	if IsLarge(formula) {
		if m := s.simulateWhole(formula, lastSimulationBudget/2); m != nil {
			return m, nil
		}
	}
	cases := s.cases(formula)
	if len(cases) > 2 {
		// One run of the whole tries every case, so it can afford more runs.
		if m := s.simulateWhole(formula, 4*s.simulationBudget()); m != nil {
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
		if m == nil || s.Hints.Lemma == nil {
			return m, err
		}
		lemma = s.Hints.Lemma(m)
		if lemma == nil {
			return m, nil
		}
		s.lemmas = s.b.And(s.lemmas, lemma)
	}
}

// FindLikely is Find for a formula that is expected to have many models.
func (s *Decider) FindLikely(formula *smt.Term) (*smt.Model, error) {
	if m := s.simulateWhole(formula, fullSimulationBudget); m != nil {
		return m, nil
	}
	return s.Find(formula)
}

// largeFormula is a number of terms.
const largeFormula = 20_000

// IsLarge reports whether a formula is so large that each pass over it counts.
func IsLarge(formula *smt.Term) bool {
	size := 0
	if formula.ID() >= largeFormula {
		smt.Walk(func(*smt.Term) { size++ }, formula)
	}
	return size >= largeFormula
}

// simulateWhole returns a model that the language accepts, if random testing finds one.
func (s *Decider) simulateWhole(formula *smt.Term, steps int) *smt.Model {
	if !s.Uses(Simulation) || s.Err() != nil {
		return nil
	}
	m := s.simulate(s.b.And(formula, s.lemmas), steps)
	if m == nil || s.Hints.Lemma != nil && s.Hints.Lemma(m) != nil {
		return nil
	}
	s.Reach(Simulation)
	return m
}

// Satisfy is Find without the language's further facts.
func (s *Decider) Satisfy(formula *smt.Term) (*smt.Model, error) {
	cases := s.cases(formula)
	return s.satisfyAny(&cases)
}

func (s *Decider) cases(formula *smt.Term) []*smt.Term {
	if s.Uses(Simplification) {
		return s.split(formula)
	}
	return []*smt.Term{formula}
}

// satisfyAny climbs the ladder, and drops the cases that turn out to have no model.
func (s *Decider) satisfyAny(cases *[]*smt.Term) (*smt.Model, error) {
	if err := s.account.Err(); err != nil {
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
		if s.Uses(Simplification) {
			parts = s.splitProducts(s.probe(s.nameWords(s.subsume(c))), maxProductSplits)
		}
		open = append(open, parts...)
		defer func() {
			s.closed[c] = s.closed[c] || lists.All(parts, func(p *smt.Term) bool { return s.closed[p] })
		}()
	}
	return s.solveCases(open)
}

// evaluate tries the steps that need no solver.
func (s *Decider) evaluate(formula *smt.Term) (m *smt.Model, decided bool) {
	if formula.IsConst() {
		if formula.IsTrue() {
			m = &smt.Model{}
		}
		return m, true
	}
	if s.Uses(Simulation) {
		if m := s.simulate(formula, s.simulationBudget()); m != nil {
			s.Reach(Simulation)
			return m, true
		}
	}
	if s.Uses(Enumeration) {
		m, decided = s.enumerate(formula, enumerationBudget)
		if decided {
			s.Reach(Enumeration)
		}
	}
	return m, decided
}

// solveCases gives each case a short turn before any gets a long one, so that
// a hard proof does not hide an easy counterexample.
func (s *Decider) solveCases(cases []*smt.Term) (m *smt.Model, err error) {
	cases = s.distinct(cases)
	for i, c := range cases {
		m, _ = s.solveAlone(c)
		if m != nil {
			return m, nil
		}
		if i >= 2 && s.bddFailures > 2 {
			break
		}
	}
	cases = slices.DeleteFunc(cases, func(c *smt.Term) bool { return s.closed[c] })
	if len(cases) > 2 && len(floatOperations(s.b.Or(cases...))) == 0 {
		// Cases share most of their terms, so if all are easy one query is cheaper.
		s.Within(budget.AllCasesAtOnce, func() { m, err = s.solve(s.b.Or(cases...)) })
		if err == nil {
			return m, nil
		}
	}
	var hard []*smt.Term
	for i, c := range cases {
		if i == len(cases)-1 && len(hard) == 0 {
			return s.solve(c)
		}
		s.Within(budget.FirstTurnOfCase, func() { m, err = s.solve(c) })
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

const maxPrintedFloats = 8

// distinct drops the cases that are another under other names, as the lanes of a vector are.
func (s *Decider) distinct(cases []*smt.Term) []*smt.Term {
	if len(cases) < 2 {
		return cases
	}
	seen := map[string]bool{}
	return slices.DeleteFunc(cases, func(c *smt.Term) bool {
		// The text of a case with many floating-point operations holds a circuit for each, and costs more than it can save.
		if len(floatOperations(c)) > maxPrintedFloats {
			return false
		}
		text := smt.Print(c).Text
		repeated := seen[text] || s.empty[text]
		seen[text] = true
		return repeated
	})
}

// solve asks the solver, unless it has refuted the same formula under other names.
func (s *Decider) solve(formula *smt.Term) (m *smt.Model, err error) {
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
	if s.Uses(Abstraction) && suitsLinear(formula) {
		m, decided = s.solveLinear(formula)
	}
	if abstract := s.abstractions[formula]; !decided && abstract != nil {
		s.Within(budget.ProductAbstraction, func() { m, err = s.ask(abstract) })
		decided = err == nil && (m == nil || m.Holds(formula))
		if decided {
			s.Reach(Abstraction)
		}
	}
	if !decided {
		s.Reach(Solving)
		m, err = s.ask(formula)
	}
	s.empty[text] = m == nil && err == nil
	s.closed[formula] = s.empty[text]
	return m, err
}

// ask is the one way to the solver.
func (s *Decider) ask(formula *smt.Term) (*smt.Model, error) {
	if s.solver == nil {
		return nil, ErrNoSolver
	}
	return s.solver.Solve(s.account, formula)
}
