package smt

import (
	"fmt"

	"github.com/assay-tv/assay/internal/lists"
)

// Bounds on the pairs of applications that a script compares itself, and on those that are looked at.
const (
	maxCongruences = 500
	maxPairs       = 20 * maxCongruences
)

// fewApplications reports whether a formula over bit-vectors can do without
// functions, by saying for each two applications that equal arguments give equal
// results. It then goes to a SAT solver, which is often faster by far.
func fewApplications(formula *Term) bool {
	pairs, congruences, seen := 0, 0, map[*Func][]*Term{}
	Walk(func(t *Term) {
		if t.sort == Int {
			pairs += maxPairs + 1
		} else if t.op == OpApply && pairs <= maxPairs {
			for _, earlier := range seen[t.fn] {
				pairs++
				if mayMeet(t, earlier) {
					congruences++
				}
			}
			seen[t.fn] = append(seen[t.fn], t)
		}
	}, formula)
	return pairs <= maxPairs && congruences <= maxCongruences
}

// mayMeet is false if two applications of one function never have equal arguments.
func mayMeet(t, u *Term) bool {
	for i, a := range t.args {
		if gap, fixed := Difference(a, u.args[i]); fixed && !gap.IsZero() {
			return false
		}
	}
	return true
}

// congruent declares an application as a constant that agrees with the earlier ones.
func (p *printer) congruent(t *Term) string {
	name := p.declareLeaf(t)
	for _, earlier := range lists.Filter(p.applied[t.fn], func(u *Term) bool { return mayMeet(t, u) }) {
		differs := ""
		for i, a := range t.args {
			if other := earlier.args[i]; a != other {
				differs += fmt.Sprintf("(distinct %s %s) ", p.names[a], p.names[other])
			}
		}
		fmt.Fprintf(&p.links, " (or %s(= %s %s))", differs, name, p.names[earlier])
	}
	p.applied[t.fn] = append(p.applied[t.fn], t)
	return name
}
