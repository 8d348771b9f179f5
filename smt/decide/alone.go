package decide

import (
	"github.com/assay-tv/assay/smt"
)

// diagramBudget is in steps of a diagram, of which about 30,000 fit in a millisecond.
const diagramBudget = 150_000

// solveAlone tries, once for each formula, the last steps that need no solver.
func (s *Decider) solveAlone(formula *smt.Term) (m *smt.Model, decided bool) {
	if _, tried := s.abstractions[formula]; tried || s.closed[formula] {
		return nil, s.closed[formula]
	}
	step, hasFloats := Diagram, len(floatOperations(formula)) > 0
	var abstract *smt.Term
	if !hasFloats {
		m, decided, abstract = s.byDiagramOfAbstraction(formula)
	}
	if !decided && !hasFloats && s.Uses(Diagram) && s.Uses(Simplification) {
		m, decided = s.solveByBytes(formula)
	}
	if !decided && s.Uses(Simulation) {
		step, m = Simulation, s.simulate(formula, lastSimulationBudget)
		decided = m != nil
	}
	if !decided && s.Uses(Enumeration) {
		budget := lastEnumerationBudget
		if s.solver == nil {
			budget = loneEnumerationBudget
		} else if hasFloats {
			budget /= floatStepCost
		}
		step = Enumeration
		m, decided = s.enumerate(formula, budget)
	}
	if !decided {
		s.abstractions[formula] = abstract
		if !hasFloats {
			s.bddFailures++
		}
		return nil, false
	}
	s.Reach(step)
	s.closed[formula] = m == nil
	if step == Diagram {
		s.bddFailures = 0
	}
	return m, true
}

// floatStepCost is about how much dearer a step of evaluation is with floating point.
const floatStepCost = 8

// byDiagramOfAbstraction also returns the abstraction if only the solver can tell whether it has a model.
func (s *Decider) byDiagramOfAbstraction(formula *smt.Term) (m *smt.Model, decided bool, open *smt.Term) {
	open = s.abstraction(formula)
	if open != nil {
		m, decided = s.byDiagram(open)
		if decided && (m == nil || m.Holds(formula)) {
			return m, true, nil
		} else if decided {
			open = nil
		}
	}
	m, decided = s.byDiagram(formula)
	return m, decided, open
}

// byDiagram tries to decide a formula by its decision diagram. The formulas of one
// problem are alike, so each failure halves the budget.
func (s *Decider) byDiagram(formula *smt.Term) (m *smt.Model, decided bool) {
	if !s.Uses(Diagram) {
		return nil, false
	}
	return s.diagrams.Decide(s.b, Operands(s.b, formula, smt.OpAnd), diagramBudget>>min(s.bddFailures, 4))
}
