package arc

import (
	"maps"
	"slices"

	"github.com/assay-tv/assay/internal/lists"
)

// account is a leaf of a merged state, and the leaf that it is on each path, or nil where it is null.
type account struct {
	leaf *node
	on   []*node
}

// maxDebt stands for a debt without a bound.
const maxDebt = 1 << 20

// mergeLedgers writes the paths' counts in terms of the merged values.
func (m *merger) mergeLedgers(st *state) {
	accounts := m.accounts()
	var surpluses, helds []tally
	for _, p := range m.paths {
		surpluses, helds = append(surpluses, p.end.surplus), append(helds, p.end.held)
		st.start.loose = st.start.loose || p.end.loose
	}
	surplus, ok := solveAccounts(accounts, surpluses)
	if !ok {
		// No balance is owed on the way to a trap, so a lower bound will do.
		var short []int
		surplus, short = lowerAccounts(accounts, surpluses, nil)
		st.start.loose = true
		if !st.sides[source].mustTrap() || slices.Max(short) > 0 {
			m.problem = "the difference between the two sides' counts depends on the path"
		}
	}
	if m.joinsFirst {
		slices.Reverse(accounts)
	}
	held, short := lowerAccounts(accounts, helds, m.pinned)
	st.start.surplus, st.start.held = surplus, held
	for i, p := range m.paths {
		st.start.debt = min(max(st.start.debt, p.end.debt+short[i]), maxDebt)
	}
	if m.cut.changes > maxChanges/2 {
		// The source spends counts in a loop.
		maps.DeleteFunc(held, func(_ *node, n int) bool { return n < 0 })
		st.start.debt = maxDebt
	}
}

// accounts lists the leaves that the paths count, and then those of the joins.
func (m *merger) accounts() []account {
	var accounts []account
	add := func(leaf *node, on func(i int) *node) {
		a := account{leaf, make([]*node, len(m.paths))}
		for i, p := range m.paths {
			if n := on(i); !p.facts.isNull(n) {
				a.on[i] = n
			}
		}
		if !slices.ContainsFunc(accounts, func(b account) bool { return slices.Equal(a.on, b.on) }) {
			accounts = append(accounts, a)
		}
	}
	var counted []*node
	for _, p := range m.paths {
		counted = slices.AppendSeq(slices.AppendSeq(counted, maps.Keys(p.end.surplus)), maps.Keys(p.end.held))
	}
	slices.SortFunc(counted, func(a, b *node) int { return a.id - b.id })
	for _, leaf := range slices.Compact(counted) {
		add(leaf, func(int) *node { return leaf })
	}
	for _, v := range m.joined {
		for _, leaf := range m.leaves(v) {
			add(leaf, func(i int) *node { return m.on(i, leaf) })
		}
	}
	return accounts
}

func cloneTallies(tallies []tally) []tally {
	return lists.Map(tallies, func(t tally) tally { return t.without(nil) })
}

// post puts n counts in an account, and takes them from what is left on each path.
func (a account) post(n int, merged tally, left []tally) {
	merged.add(a.leaf, n)
	for i, leaf := range a.on {
		if leaf != nil {
			left[i].add(leaf, -n)
		}
	}
}

// solveAccounts finds counts for the accounts that come to exactly the given ones on every path.
func solveAccounts(accounts []account, tallies []tally) (merged tally, ok bool) {
	merged, left := tally{}, cloneTallies(tallies)
	isOpen := func(t tally) bool { return len(t) > 0 }
	for open := slices.Clone(accounts); len(open) > 0 && slices.ContainsFunc(left, isOpen); {
		at, n := len(open)-1, 0
	search:
		for k, a := range open {
			for i, leaf := range a.on {
				shares := func(b account) bool { return b.on[i] == leaf }
				if leaf != nil && !slices.ContainsFunc(open[:k], shares) && !slices.ContainsFunc(open[k+1:], shares) {
					at, n = k, left[i][leaf]
					break search
				}
			}
		}
		open[at].post(n, merged, left)
		open = slices.Delete(open, at, at+1)
	}
	return merged, !slices.ContainsFunc(left, isOpen)
}

// lowerAccounts finds counts for the accounts that come to no more than the
// given ones on any path, but for the short counts that no account can take.
// A pinned leaf keeps one count for itself.
func lowerAccounts(accounts []account, tallies []tally, pinned []*node) (merged tally, short []int) {
	merged, left := tally{}, cloneTallies(tallies)
	for _, a := range accounts {
		if slices.Contains(pinned, a.leaf) && !slices.ContainsFunc(left, func(t tally) bool { return t[a.leaf] < 1 }) {
			a.post(1, merged, left)
		}
	}
	for _, a := range accounts {
		var counts []int
		for i, leaf := range a.on {
			if leaf != nil {
				counts = append(counts, left[i][leaf])
			}
		}
		if len(counts) > 0 && (slices.Min(counts) > 0 || slices.Max(counts) < 0) {
			a.post(slices.Min(counts), merged, left)
		}
	}
	short = make([]int, len(left))
	for i, t := range left {
		for _, n := range t {
			short[i] -= min(n, 0)
		}
	}
	return merged, short
}
