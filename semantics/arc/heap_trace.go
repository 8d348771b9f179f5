package arc

import (
	"slices"

	"github.com/assay-tv/assay/smt"
)

// This file applies the entries of a trace to the counts that heap.go models.

// run encodes the trace.
func (h *heap) run() {
	faults := h.st.faults
	for at := range len(h.st.trace) + 1 {
		for ; len(faults) > 0 && faults[0].at == at; faults = faults[1:] {
			h.fault(faults[0])
		}
		if at == len(h.st.trace) {
			break
		}
		e := &h.st.trace[at]
		if i, ok := h.index[e.leaf]; ok && !h.st.facts.isNull(e.leaf) {
			h.applyTo(i, at, e)
		} else if e.leaf == nil {
			h.apply(at, e)
		}
		h.history = append(h.history, h.counts)
	}
	if h.mayBeInfeasible() {
		h.guess(h.b.True(), "the functions differ in more than ownership: only one branches on a value that is not modelled")
	}
	if h.st.mayRename() {
		h.guess(h.b.True(), "the two functions may name one object differently, as when a load is replaced by the value stored")
	}
	if t := h.splitsUnknownLayout(); t != nil {
		h.guess(h.b.True(), "one function counts a whole "+t.String()+" and the other may count its parts, but the file does not give its layout")
	}
	if h.st.skipped != "" {
		// The sides are not known to agree even if every rule holds.
		h.doubt(len(h.st.trace), -1, h.st.skipped, h.b.False())
	}
	if h.st.doubt != "" {
		h.guess(h.b.True(), h.st.doubt)
	}
	holds := h.holds()
	for _, d := range h.doubts {
		h.guess(h.b.And(holds, h.b.Not(d.holds)), d.failure)
	}
	// A doubt says what the target does, so it is the better reason, and goes first.
	for _, used := range h.overdrawn {
		h.guess(used, "a counterexample needs an object of which the source gives up more counts than it is seen to own")
	}
	h.checks = append(h.checks, h.doubts...)
	if !h.holdsAtStops.IsTrue() {
		h.guess(h.b.Not(h.given), doubtLateExcuse)
	}
}

// holds says that the target keeps every rule.
func (h *heap) holds() *smt.Term {
	holds := h.b.True()
	for _, c := range h.checks {
		holds = h.b.And(holds, c.holds)
	}
	return holds
}

// applyTo encodes an entry that concerns object i.
func (h *heap) applyTo(i, at int, e *entry) {
	b := h.b
	if e.action == doAllocate {
		h.allocate(i)
	}
	h.mention(i)
	isAlive := func(r role) *smt.Term { return h.alive(&h.counts, r, i) }
	switch e.action {
	case doRetain, doRelease, doUse:
		if e.role == source {
			h.assume(source, isAlive(source))
		} else if e.action == doRelease {
			h.require(at, i, failOverRelease, isAlive(target))
		} else {
			h.require(at, i, failUseAfterFree, isAlive(target))
		}
		if n := e.change(); n != 0 {
			h.held[e.role] = h.plus(h.held[e.role], i, int64(n))
		}
		if e.action == doRelease && !h.isStorage(i) {
			h.settle(e.role)
		}
	case doLoad:
		h.assume(e.role, b.And(isAlive(e.role), h.ownedOutside(e.role, i, 1)))
		if e.vague {
			h.unsure = append(h.unsure, i)
		}
	case doTake:
		h.assumeOfBoth(func(r role) *smt.Term { return b.And(isAlive(r), h.ownedOutside(r, i, 1)) })
		h.transfer(i, 1)
	case doGive:
		h.transfer(i, -1)
	case doAlive:
		h.assumeOfBoth(isAlive)
	case doSpare:
		returned := b.Int(0)
		for _, leaf := range e.leaves {
			if j, ok := h.index[leaf]; ok {
				returned = b.Add(returned, b.Ite(h.same(i, j), b.Int(1), b.Int(0)))
			}
		}
		h.assumeOfBoth(func(r role) *smt.Term { return b.Or(h.isImmortal(i), b.Slt(returned, h.count(&h.counts, r, i))) })
	case doUnique:
		h.checkUnique(i, at, e.value)
	case doSettle, doFree:
		h.require(at, i, failCount, b.Or(h.isImmortal(i), b.Eq(h.held[source][i], h.held[target][i])))
		if e.action == doFree {
			h.bury(func(_ role, j int) *smt.Term { return h.same(i, j) })
			h.settle(source)
			h.settle(target)
		}
	}
}

func (h *heap) transfer(i int, n int64) {
	h.outside = h.plus(h.outside, i, -n)
	h.held = [2][]*smt.Term{h.plus(h.held[source], i, n), h.plus(h.held[target], i, n)}
}

func (h *heap) allocate(i int) {
	b := h.b
	h.given = b.And(h.given, b.Not(h.isImmortal(i)), b.Eq(h.outside[i], b.Int(1)))
	for _, j := range h.known {
		h.given = b.And(h.given, b.Not(h.same(i, j)))
	}
	h.transfer(i, 1)
}

// bury marks objects as dead for good, whatever later happens to their counts.
func (h *heap) bury(isDead func(r role, i int) *smt.Term) {
	for r := range h.gone {
		gone := slices.Clone(h.gone[r])
		for _, i := range h.known {
			gone[i] = h.b.Or(gone[i], isDead(role(r), i))
		}
		h.gone[r] = gone
	}
}

// apply encodes an entry that concerns all objects.
func (h *heap) apply(at int, e *entry) {
	b := h.b
	switch e.action {
	case doCall, doRaise:
		h.call(e)
	case doMark:
		for _, leaf := range e.leaves {
			if i, ok := h.index[leaf]; ok {
				h.mention(i)
			}
		}
	case doBarrier:
		h.checkBarrier(at, e)
	case doMayStop:
		h.assumePinned()
		holds := h.holds()
		for _, d := range h.doubts {
			holds = b.And(holds, d.holds)
		}
		h.holdsAtStops = b.And(h.holdsAtStops, b.Implies(h.given, holds))
		h.assume(source, h.w.scalars.goesOn(e))
	case doInspect:
		h.checkInspection(at, e)
	case doBalance:
		for _, c := range h.checks {
			if c.object >= 0 {
				h.overdrawn = append(h.overdrawn, b.And(b.Not(c.holds), b.Slt(h.held[source][c.object], b.Int(0))))
			}
		}
		h.assumePinned()
		for _, i := range h.known {
			s, t := h.held[source][i], h.held[target][i]
			h.require(at, i, failOverRelease, b.Or(h.isImmortal(i), b.Sle(s, t)))
			h.require(at, i, failLeak, b.Or(h.isImmortal(i), b.Sle(t, s)))
		}
	}
}

// assumePinned says that the source has not freed what its caller only lends it.
func (h *heap) assumePinned() {
	for _, i := range h.known {
		if slices.Contains(h.w.pinned, h.objects[i].leaf) {
			h.assume(source, h.alive(&h.counts, source, i))
		}
	}
}

// call lets a callee change the outside's counts.
func (h *heap) call(e *entry) {
	if h.w.heaps == quietHeaps {
		return
	}
	b, before := h.b, h.outside
	h.bury(func(r role, i int) *smt.Term { return b.Not(h.alive(&h.counts, r, i)) })
	if e.action == doRaise && h.w.heaps == plainHeaps {
		// Only what has yet to be met needs an owner.
		h.outside = h.unknownCounts("outside")
		for _, i := range h.known {
			h.outside[i] = before[i]
		}
		return
	}
	h.outside = h.unknownCounts("outside")
	lowers := b.False()
	for _, i := range h.known {
		lowers = b.Or(lowers, b.Slt(h.outside[i], before[i]))
		// A callee cannot reach what is dead in the target to retain it.
		h.assume(target, b.Implies(h.gone[target][i], b.Sle(h.outside[i], before[i])))
	}
	if e.action == doRaise {
		h.given = b.And(h.given, b.Not(lowers))
		return
	}
	if e.vague {
		h.guess(lowers, "a counterexample needs a release by "+e.site.String()+", of which the file says too little")
	}
	h.settle(source)
	h.settle(target)
}
