package proofs

import (
	"errors"

	"github.com/assay-tv/assay/internal/lists"
	"github.com/assay-tv/assay/semantics"
	"github.com/assay-tv/assay/smt"
	"github.com/assay-tv/assay/smt/budget"
)

var errGuessFailed = errors.New("the first guess failed")

// solveInGroups decides a segment. If one guess is not enough, obligations that share no source choice are
// decided apart, as the lanes of a vector are: together they would need a guess for every combination.
func (s *session) solveInGroups(segment *semantics.Segment) (*cegis, []*smt.Model, error) {
	whole := s.newCEGIS(segment, s.b.False())
	var groups [][]semantics.Obligation
	if segment.Legal == nil && len(whole.choices) > 1 {
		groups = independent(segment.Obligations, whole.index)
	}
	whole.oneGuess = len(groups) > 1
	models, err := whole.solve()
	whole.oneGuess = false
	if !errors.Is(err, errGuessFailed) {
		return whole, models, err
	}
	var undecided error
	for i, group := range groups {
		part := *segment
		part.Obligations = group
		s.Within(budget.OneOfGroups(len(groups)-i), func() { models, err = s.newCEGIS(&part, s.b.False()).solve() })
		if models != nil {
			return whole, models, nil
		}
		if err != nil {
			undecided = err
		}
	}
	return whole, nil, undecided
}

// independent groups obligations so that no two groups have a choice in common.
func independent(obligations []semantics.Obligation, choices map[*smt.Term]int) [][]semantics.Obligation {
	parent := make([]int, len(choices)+1) // a union-find forest; the last stands for "no choice"
	for i := range parent {
		parent[i] = i
	}
	root := func(i int) int {
		for ; parent[i] != i; i = parent[i] {
			parent[i] = parent[parent[i]]
		}
		return i
	}
	roots := lists.Map(obligations, func(o semantics.Obligation) *smt.Term { return o.Holds })
	set := map[*smt.Term]int{}
	smt.Walk(func(t *smt.Term) {
		mine, found := choices[t]
		for _, a := range t.Args() {
			if theirs, ok := set[a]; ok && found {
				parent[root(theirs)] = root(mine)
			} else if ok {
				mine, found = theirs, true
			}
		}
		if found {
			set[t] = mine
		}
	}, roots...)
	return lists.Group(obligations, func(o semantics.Obligation) int {
		if choice, ok := set[o.Holds]; ok {
			return root(choice)
		}
		return root(len(choices))
	})
}
