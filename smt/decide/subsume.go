package decide

import "github.com/assay-tv/assay/smt"

// subsumingBudget bounds the terms that are rewritten for one formula.
const subsumingBudget = 20_000

// subsume removes case splits on whether an input is undef. Each use of such an input x is
// "if c then u else x", where u is a new variable. If every run with c false can be copied by one with c
// true, by picking x for u, then c may be assumed. So the result has a model exactly when formula does, and
// each of its models is one of formula.
func (s *Decider) subsume(formula *smt.Term) *smt.Term {
	b := s.b
	var switches []*smt.Term
	mimic := map[*smt.Term]map[*smt.Term]*smt.Term{} // for each switch, how "on" acts like "off"
	size := 0
	smt.Walk(func(t *smt.Term) {
		size++
		if args := t.Args(); t.Op() == smt.OpIte && args[0].Op() == smt.OpVar && args[1].Op() == smt.OpVar {
			if mimic[args[0]] == nil {
				switches, mimic[args[0]] = append(switches, args[0]), map[*smt.Term]*smt.Term{}
			}
			mimic[args[0]][args[1]] = args[2]
		}
	}, formula)
	turnedOn := b.True()
	for _, c := range switches[:min(len(switches), subsumingBudget/(3*size))] {
		on := b.Substitution(map[*smt.Term]*smt.Term{c: b.True()})(formula)
		off := b.Substitution(map[*smt.Term]*smt.Term{c: b.False()})(formula)
		if b.Implies(off, b.Substitution(mimic[c])(on)).IsTrue() {
			formula, turnedOn = on, b.And(turnedOn, c)
		}
	}
	if turnedOn.IsTrue() {
		return formula
	}
	return s.propagate(b.And(turnedOn, formula))
}
