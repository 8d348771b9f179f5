package proofs

import (
	"github.com/assay-tv/assay/smt"
)

// drawingBudget is in steps of a diagram, of which about 30,000 fit in a millisecond.
const drawingBudget = 150_000

// solveAlone tries, once for each formula, the last steps that need no solver.
func (s *session) solveAlone(formula *smt.Term) (m *smt.Model, decided bool) {
	if _, tried := s.abstractions[formula]; tried || s.closed[formula] {
		return nil, s.closed[formula]
	}
	step, hasFloats := Diagram, len(floatOperations(formula)) > 0
	var abstract *smt.Term
	if !hasFloats {
		m, decided, abstract = s.drawAbstractionFirst(formula)
	}
	if !decided && !hasFloats && s.uses(Diagram) && s.uses(Simplification) {
		m, decided = s.solveByBytes(formula)
	}
	if !decided && s.uses(Simulation) {
		step, m = Simulation, s.simulate(formula, lastSimulationBudget)
		decided = m != nil
	}
	if !decided && s.uses(Enumeration) {
		budget := lastEnumerationBudget
		if s.Solver == nil {
			budget = loneEnumerationBudget
		} else if hasFloats {
			budget /= floatStepCost
		}
		step = Enumeration
		m, decided = s.enumerate(formula, budget)
	}
	if !decided {
		if s.abstractions[formula] = abstract; !hasFloats {
			s.setbacks++
		}
		return nil, false
	}
	s.reach(step)
	if s.closed[formula] = m == nil; step == Diagram {
		s.setbacks = 0
	}
	return m, true
}

// floatStepCost is about how much dearer a step of evaluation is with floating point.
const floatStepCost = 8

// drawAbstractionFirst also returns the abstraction if only the solver can tell whether it has a model.
func (s *session) drawAbstractionFirst(formula *smt.Term) (m *smt.Model, decided bool, open *smt.Term) {
	if open = s.abstraction(formula); open != nil {
		if m, decided = s.draw(open); decided && (m == nil || m.Holds(formula)) {
			return m, true, nil
		} else if decided {
			open = nil
		}
	}
	m, decided = s.draw(formula)
	return m, decided, open
}

// draw tries to decide a formula by its decision diagram. The formulas of one
// problem are alike, so each setback halves the budget.
func (s *session) draw(formula *smt.Term) (m *smt.Model, decided bool) {
	if !s.uses(Diagram) {
		return nil, false
	}
	s.b.Tick()
	return s.drawer.Decide(s.b, s.operands(formula, smt.OpAnd), drawingBudget>>min(s.setbacks, 4))
}
