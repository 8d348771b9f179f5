package arc

import (
	"slices"

	"github.com/assay-tv/assay/ir/sil"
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
	// If the checked reference lacks that count in the target, it is unique at another owner's expense.
	own := b.Add(b.Int(1), b.Ite(h.isAmong(i, h.w.pinned), b.Int(1), b.Int(0)))
	usedLater, renamed := b.And(b.Slt(h.held[target][i], own), b.Slt(h.held[target][i], h.held[source][i])), false
	for _, e := range h.st.trace[at:] {
		renamed = renamed || e.action == doRaise
		if j, ok := h.index[e.leaf]; ok && renamed && h.objects[j].isKnown && e.isUseBySource() {
			usedLater = b.Or(usedLater, h.same(i, j))
		}
	}
	h.require(at, i, failNowShared, b.Implies(isUnique(source), isUnique(target)))
	h.require(at, i, failNowUnique, b.Implies(b.And(isUnique(target), usedLater), isUnique(source)))
	h.assume(target, b.Eq(b.Bit(h.w.scalars.integer(answer, 1), 0), isUnique(target)))
}

// checkInspection compares the answers that a callee would get if it checked the uniqueness of any object.
func (h *heap) checkInspection(at int, e *entry) {
	if !slices.Contains(h.open, at) {
		return
	}
	b := h.b
	// A use after free tells more, so it is looked for first.
	mayUseAfterFree := slices.ContainsFunc(h.open, func(at int) bool { return at < len(h.st.trace) && h.st.trace[at].action <= doUse })
	for _, i := range h.known {
		if h.isStorage(i) {
			continue
		}
		// The callee can only check a reference that it may overwrite.
		isUnique := func(r role) *smt.Term {
			isOnly := b.And(h.alive(&h.counts, r, i), b.Eq(h.count(&h.counts, r, i), b.Int(1)))
			return b.And(b.Not(h.isImmortal(i)), isOnly, h.ownedOutside(r, i, 1), b.Not(h.hasOwner(r, i)))
		}
		leaf := h.objects[i].leaf
		isPinned := slices.Contains(h.w.pinned, leaf)
		isNeeded := isPinned || slices.ContainsFunc(h.st.trace[at:], func(e entry) bool { return e.leaf == leaf && e.isUseBySource() })
		staysShared := b.Implies(b.And(b.Or(b.Bool(isNeeded), h.spendsOthers(&h.counts, i)), isUnique(target)), isUnique(source))
		staysUnique := b.Or(b.Bool(e.mayLeak || isPinned), b.Implies(isUnique(source), b.Sle(h.count(&h.counts, target, i), b.Int(1))))
		if slices.Contains(e.leaves, leaf) && !e.vague && !mayUseAfterFree {
			h.require(at, i, failNowUnique, staysShared)
		}
		h.doubt(at, i, doubtUniqueness, staysShared)
		// An object that is shared in the target alone costs a copy, which a pass may have reason to accept.
		h.doubt(at, i, doubtLateDeinit, staysUnique)
	}
}

// checkBarrier compares which objects are alive at a barrier of the target, and at its match in the source.
func (h *heap) checkBarrier(at int, e *entry) {
	if !slices.Contains(h.open, at) {
		return
	}
	b, mark, then := h.b, &h.st.trace[e.mark], &h.history[e.mark]
	for _, i := range h.known {
		leaf := h.objects[i].leaf
		isFixed := h.w.noncopyable[leaf]
		if h.isStorage(i) {
			continue
		}
		inSource, inTarget := h.alive(then, source, i), h.alive(&h.counts, target, i)
		notEarly, notLate := b.Implies(inSource, inTarget), b.Implies(inTarget, inSource)
		if mark.barrier == noncopyableBarrier && !isFixed || mark.barrier == ordinaryBarrier && h.w.lifetimes == LexicalLifetimes {
			h.doubt(at, i, doubtDanglingCell, b.Or(notEarly, b.Not(h.spendsOthers(then, i)), b.Bool(!mark.in.Op.IsCall())))
		}
		if mark.barrier == noncopyableBarrier && !isFixed {
			continue
		}
		switch {
		case mark.barrier == finalBarrier && h.w.isHalfBuilt(h.st, leaf):
			h.require(at, i, failHalfBuilt, notEarly)
		case mark.barrier == finalBarrier:
			h.doubt(at, i, doubtExtraDeinit, notEarly)
		case mark.value != nil && !h.w.ossa && !isFixed:
			h.doubt(at, i, doubtHoistedRelease, notEarly)
		case isFixed, h.w.protectsAll(), slices.Contains(mark.leaves, leaf):
			h.require(at, i, failEarlyDeinit, notEarly)
		case h.w.lifetimes == UnsureLifetimes:
			h.doubt(at, i, doubtEarlyDeinit, notEarly)
		}
		if mark.mayLeak {
			continue
		}
		h.doubt(at, i, doubtLateDeinit, notLate)
		switch keepsMore := b.Slt(then.held[source][i], h.held[target][i]); {
		case mark.barrier == finalBarrier && h.isCountedInLoop(leaf):
			h.require(at, i, failLeak, b.Or(notLate, b.Not(keepsMore), h.isAmong(i, e.leaves)))
		case mark.barrier != finalBarrier && isFixed:
			h.require(at, i, failLateDeinit, b.Or(notLate, b.Not(keepsMore)))
		}
	}
}

// spendsOthers says that the target has given up more counts of object i than it had, and more than the source had by then.
func (h *heap) spendsOthers(then *counts, i int) *smt.Term {
	held := h.held[target][i]
	return h.b.And(h.b.Slt(held, h.b.Int(0)), h.b.Slt(held, then.held[source][i]))
}

// isCountedInLoop reports whether a side retains or releases a leaf inside a loop.
func (h *heap) isCountedInLoop(leaf *node) bool {
	return slices.ContainsFunc(h.st.trace, func(e entry) bool {
		return e.leaf == leaf && e.change() != 0 && h.w.bodyOf(e.f).depth(e.in.Block) > 0
	})
}

// isAmong says that one of some leaves is object i.
func (h *heap) isAmong(i int, leaves []*node) *smt.Term {
	among := h.b.False()
	for _, leaf := range leaves {
		if j, ok := h.index[leaf]; ok {
			among = h.b.Or(among, h.same(i, j))
		}
	}
	return among
}

// fault encodes a failure that the walk found.
func (h *heap) fault(f fault) {
	holds := h.b.False()
	switch f.failure {
	case failUninitialized, failUntagged:
		if h.st.excuses(f) {
			return
		} else if f.unsure {
			h.guess(h.b.True(), "the target reads memory that may hold no value at "+f.site.String())
		}
	case failCase:
		holds = h.w.scalars.holds(f.assumed)
		if !isPlain(f.assumed.on) {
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

// splitsUnknownLayout returns the type of a value of unknown layout that the sides
// count unlike as a whole, while the path also counts a part of it. That part may be all there is to count.
func (h *heap) splitsUnknownLayout() *sil.Type {
	changes := [2]tally{{}, {}}
	for _, e := range h.st.trace {
		if e.change() != 0 {
			changes[e.role].add(e.leaf, 1)
		}
	}
	for _, o := range h.objects {
		for _, owner := range h.w.owners(o.leaf) {
			if t := h.w.guessed[owner]; t != nil && changes[source][owner] != changes[target][owner] {
				return t
			}
		}
	}
	return nil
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
