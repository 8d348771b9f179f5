package proofs

import "github.com/assay-tv/assay/smt"

// subsumingBudget bounds the terms that are rewritten for one formula.
const subsumingBudget = 20_000

// subsume turns on each switch whose "off" adds nothing. An input that may be
// undef is "if switch then any else value" at each use, and mostly all that the
// value can do, the variables any can do too. The result has a model exactly
// when formula does, and each of its models is one of formula.
func (s *session) subsume(formula *smt.Term) *smt.Term {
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
