package arc

import (
	"slices"

	"github.com/assay-tv/assay/smt"
)

// checkUnique compares the two answers to a uniqueness check of object i, and goes on with the target's.
func (h *heap) checkUnique(i, at int, answer *node) {
	b := h.b
	isUnique := func(r role) *smt.Term {
		return b.And(b.Not(h.isImmortal(i)), b.Eq(h.count(&h.counts, r, i), b.Int(1)))
	}
	// The checked reference has a count of its own, besides the caller's.
	for _, leaf := range h.w.pinned {
		if j, ok := h.index[leaf]; ok {
			h.assume(source, b.Not(b.And(h.same(i, j), isUnique(source))))
		}
	}
	usedLater, renamed := b.False(), false
	for _, e := range h.st.trace[at:] {
		renamed = renamed || e.action == doRaise
		if j, ok := h.index[e.leaf]; ok && renamed && h.objects[j].isKnown && e.role == source && (e.action == doUse || e.action == doGive) {
			usedLater = b.Or(usedLater, h.same(i, j))
		}
	}
	h.require(at, i, failNowShared, b.Implies(isUnique(source), isUnique(target)))
	h.require(at, i, failNowUnique, b.Implies(b.And(isUnique(target), usedLater), isUnique(source)))
	h.assume(target, b.Eq(b.Bit(h.w.scalars.integer(answer, 1), 0), isUnique(target)))
}

// fault encodes a failure that the walk found.
func (h *heap) fault(f fault) {
	holds := h.b.False()
	switch f.failure {
	case failUninitialized:
		if h.st.excuses(f) {
			return
		} else if f.unsure {
			h.guess(h.b.True(), "the target reads a slot that holds no value at "+f.site.String())
		}
	case failCase:
		if holds = h.w.scalars.holds(f.assumed); !isPlain(f.assumed.on) {
			h.guess(h.b.Not(holds), "the target assumes a case at "+f.site.String()+", which may follow from what is not modelled")
		}
	case failValue:
		if differs := h.w.scalars.differs(f.src, f.tgt.node, h.st.facts, 0); differs != nil {
			holds = h.b.Not(differs)
		} else {
			h.guess(h.b.True(), "the functions differ in more than ownership: "+f.site.String()+" has other operands in the target")
		}
	}
	h.checks = append(h.checks, check{f.failure, h.b.Implies(h.so, holds), f.at, -1, f.site})
}

// mayRename reports whether one side counts more of one leaf and less of another,
// and one of those is a value whose origin is not fully followed.
func (st *state) mayRename() bool {
	surplus, loads := tally{}, [2]tally{{}, {}}
	for _, e := range st.trace {
		if e.action == doLoad {
			loads[e.role].add(e.leaf, 1)
		} else if e.change() != 0 && !st.facts.isNull(e.leaf) {
			surplus.add(e.leaf, e.change()*(2*int(e.role)-1))
		}
	}
	var more, less, unclear bool
	for leaf, n := range surplus {
		more, less = more || n > 0, less || n < 0
		isLoaded := loads[source][leaf] > 0 && loads[target][leaf] > 0
		unclear = unclear || !isLoaded && leaf.kind != kindStorage && !isPlain(leaf)
	}
	return more && less && unclear
}

// mayBeInfeasible reports whether the path rests on a branch that one side has and the other may have folded or rewritten.
func (h *heap) mayBeInfeasible() bool {
	s, t := h.st.sides[source].asked, h.st.sides[target].asked
	isLone := func(n *node) bool { return slices.Contains(s, n) != slices.Contains(t, n) }
	return slices.ContainsFunc(h.st.choices, func(c choice) bool {
		// A target that takes a destroy apart switches on an enum that the source does not.
		isSplit := c.bits == 0 && !slices.ContainsFunc(s, isLone)
		return isLone(c.on) && !isSplit && !h.w.scalars.isExact(c.on, map[*node]bool{})
	})
}
