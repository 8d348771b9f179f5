package arc

import (
	"cmp"
	"maps"
	"math"
	"slices"
)

// cover shows that a path keeps the rules without asking which references
// alias. It may fail to, and the heap model then decides.
//
// It rests on one lemma. Take the target now, and the source at any point since
// the last call that released. If every object of which the target holds fewer
// counts is alive in the target, then so is all that is alive in the source,
// because every other object has at least the source's owners. The earliest such
// point is the horizon: whatever the source uses after it is alive in the target.
type cover struct {
	w     *walker
	st    *state
	trace []entry
	facts facts
	ledger
	now     int
	epoch   int   // the entry after the last call that released
	since   tally // the surplus of the target now over the source at the epoch
	horizon int
	lastUse map[*node]int // by the source, up to the next point at which it may stop
	counts  tally         // at least this many, until the target may next free something
	freed   []*node
	failure string // the first rule that it could not show
	open    []int  // the entries at which it could not show one
}

const never = math.MaxInt

// coverPath checks a path. If covered, all that is alive in the source at its start is alive in the target.
func (w *walker) coverPath(st *state, covered bool) *cover {
	c := &cover{w: w, st: st, trace: st.trace, facts: st.facts, ledger: st.start, horizon: never, lastUse: map[*node]int{}, counts: tally{}}
	c.surplus, c.held = c.surplus.without(st.facts), c.held.without(st.facts)
	c.since = maps.Clone(c.surplus)
	for _, leaf := range w.pinned {
		c.lastUse[leaf] = len(st.trace)
	}
	c.lookAhead(0)
	if covered {
		c.horizon = 0
	}
	c.failure = st.skipped
	for _, f := range st.faults {
		if !st.excuses(f) && (f.failure != failCase || st.facts.of(f.assumed.on).is != f.assumed.fact.is) {
			c.failure = f.failure
		}
	}
	for i := range st.trace {
		w.b.Tick()
		if e := &st.trace[i]; e.leaf == nil || !st.facts.isNull(e.leaf) {
			c.now = i
			c.apply(e)
		}
	}
	c.now = len(st.trace)
	return c
}

// lookAhead notes the source's uses from an entry on, as far as it is sure to get.
func (c *cover) lookAhead(from int) {
	for i := from; i < len(c.trace) && c.trace[i].action != doMayStop; i++ {
		if e := &c.trace[i]; e.role == source && e.action <= doUse {
			c.lastUse[e.leaf] = max(c.lastUse[e.leaf], i)
		}
	}
}

func (c *cover) require(ok bool, failure string) {
	if !ok {
		c.failure, c.open = cmp.Or(c.failure, failure), append(c.open, c.now)
	}
}

func (c *cover) apply(e *entry) {
	switch e.action {
	case doRetain, doRelease, doUse:
		if e.role == target {
			c.targetDoes(e)
		} else if n := e.change(); n != 0 {
			c.held.add(e.leaf, n)
			c.surplus.add(e.leaf, -n)
		}
	case doLoad:
		if e.role == target {
			c.atLeast(e.leaf, 1)
		}
	case doAllocate, doTake:
		c.held.add(e.leaf, 1)
		c.atLeast(e.leaf, 1)
	case doGive:
		if c.isAlive(e.leaf, 0) {
			c.atLeast(e.leaf, 1)
		}
		c.held.add(e.leaf, -1)
	case doAlive:
		c.atLeast(e.leaf, 1)
	case doSpare:
		c.atLeast(e.leaf, 2)
	case doCall:
		c.newEpoch()
	case doMayStop:
		c.lookAhead(c.now + 1)
	case doBarrier:
		c.require(c.freesNothingEarly(e.mark), failEarlyDeinit)
		c.require(c.trace[e.mark].mayLeak || c.freesNothingLate(e.mark), doubtLateDeinit)
	case doInspect:
		c.require(c.hidesNoCopy(), failNowUnique)
		c.require(e.mayLeak || c.addsNoCopy(e.lent), doubtLateDeinit)
	case doUnique:
		c.require(c.agreesOnUniqueness(e.leaf), failNowUnique)
	case doSettle:
		c.require(c.agreesOnCount(e.leaf, false), failCount)
	case doFree:
		c.require(c.agreesOnCount(e.leaf, true), failCount)
		c.freed = append(c.freed, e.leaf)
		if c.held[e.leaf] > 0 {
			delete(c.held, e.leaf)
		}
		c.newEpoch()
	case doBalance:
		for _, n := range c.surplus {
			c.require(n < 0, failLeak)
		}
		c.require(len(c.surplus) == 0 && !c.loose, failOverRelease)
	}
}

// change returns what an entry adds to its side's count.
func (e *entry) change() int {
	switch e.action {
	case doRetain:
		return 1
	case doRelease:
		return -1
	}
	return 0
}

func (c *cover) atLeast(leaf *node, n int) { c.counts[leaf] = max(c.counts[leaf], n) }

func (c *cover) targetDoes(e *entry) {
	leaf := e.leaf
	if !c.isAlive(leaf, 0) {
		c.findHorizon()
		c.require(c.isAlive(leaf, 0), failUseAfterFree)
	}
	c.atLeast(leaf, 1)
	n := e.change()
	if n == 0 {
		return
	}
	c.surplus.add(leaf, n)
	c.since.add(leaf, n)
	if n > 0 {
		c.counts[leaf]++
		return
	}
	survives := c.counts[leaf] > 1 || c.isRooted(leaf, target, 0)
	for other, count := range c.counts {
		switch {
		case !mayAlias(leaf, other):
		case survives:
			c.counts[other] = max(count-1, 1)
		case leaf.kind == kindStorage:
			delete(c.counts, other)
		}
	}
	if !survives && leaf.kind != kindStorage {
		clear(c.counts)
		c.horizon = never
		c.findHorizon()
	}
}

func (c *cover) newEpoch() {
	c.epoch, c.since, c.horizon = c.now+1, maps.Clone(c.surplus), never
	clear(c.counts)
	c.findHorizon()
}

// holds returns how many counts of an object a side's frame has at least, whatever aliases it.
func (c *cover) holds(leaf *node, r role) int {
	of := func(leaf *node) int { return c.held[leaf] + int(r)*c.surplus[leaf] }
	n := of(leaf) - c.debt
	for other := range c.held {
		if other != leaf && of(other) < 0 && mayAlias(leaf, other) {
			n += of(other)
		}
	}
	for other := range c.surplus {
		if other != leaf && c.held[other] == 0 && of(other) < 0 && mayAlias(leaf, other) {
			n += of(other)
		}
	}
	return n
}

// isRooted reports whether a side's frame keeps an object alive, itself or through owners.
func (c *cover) isRooted(leaf *node, r role, depth int) bool {
	n := c.holds(leaf, r)
	return n > 0 || n == 0 && depth < maxDepth && slices.ContainsFunc(c.w.owners(leaf), func(owner *node) bool {
		return owner == nil || c.isRooted(owner, r, depth+1)
	})
}

// isAlive reports whether an object is known to be alive in the target.
func (c *cover) isAlive(leaf *node, depth int) bool {
	if slices.Contains(c.freed, leaf) {
		return false
	}
	if at, ok := c.lastUse[leaf]; c.counts[leaf] > 0 || ok && at >= c.horizon && (leaf.kind != kindStorage || c.keepsStorage(at)) {
		return true
	}
	// What the source holds is alive in the source, and so the lemma covers it.
	if c.horizon <= c.now && leaf.kind != kindStorage && c.holds(leaf, source) > 0 {
		return true
	}
	n := c.holds(leaf, target)
	return n > 0 || n == 0 && depth < maxDepth && slices.ContainsFunc(c.w.owners(leaf), func(owner *node) bool {
		return owner == nil || c.isAlive(owner, depth+1)
	})
}

// keepsStorage extends the lemma to unowned counts, for a use by the source at entry at.
func (c *cover) keepsStorage(at int) bool {
	kept := false
	c.scan(func(point int, surplus tally) bool {
		kept = point >= c.horizon
		for leaf, n := range surplus {
			kept = kept && (n > 0 || leaf.kind != kindStorage || c.counts[leaf] > 0 || c.isRooted(leaf, target, 0))
		}
		return !kept && point < at
	}, at)
	return kept
}

// scan visits the points of the source up to limit to which the lemma applies,
// each with the surplus of the target now, until visit returns false.
func (c *cover) scan(visit func(point int, surplus tally) bool, limit int) {
	surplus := maps.Clone(c.since)
	if !visit(c.epoch, surplus) {
		return
	}
	for i := c.epoch; i < min(len(c.trace), limit); i++ {
		c.w.b.Tick()
		e := &c.trace[i]
		if i >= c.now && (e.action == doCall || e.action == doRaise || e.action == doFree || e.action == doMayStop) {
			return
		}
		if n := e.change(); n != 0 && e.role == source && !c.facts.isNull(e.leaf) {
			surplus.add(e.leaf, -n)
			if !visit(i+1, surplus) {
				return
			}
		}
	}
}

func (c *cover) findHorizon() {
	if c.horizon <= c.epoch {
		return
	}
	c.scan(func(point int, surplus tally) bool {
		if point >= c.horizon {
			return false
		}
		for leaf, n := range surplus {
			if n < 0 && leaf.kind != kindStorage && !c.isAlive(leaf, 0) {
				return true
			}
		}
		c.horizon = point
		return false
	}, never)
}

// covers reports whether all that is alive in the source at a point is alive in the target now.
func (c *cover) covers(point int) bool {
	if c.horizon > point {
		c.findHorizon()
	}
	return c.horizon <= point
}

// freesNothingEarly reports whether the objects that a barrier protects are alive in the target.
func (c *cover) freesNothingEarly(at int) bool {
	if c.covers(at) {
		return true
	}
	isLost := func(leaf *node) bool { return leaf.kind != kindStorage && !c.facts.isNull(leaf) && !c.isAlive(leaf, 0) }
	for leaf, n := range c.surplusOver(at) {
		if n < 0 && (c.w.noncopyable[leaf] || c.trace[at].in.Op.IsCall() && c.spendsOthers(leaf)) && isLost(leaf) {
			return false
		}
	}
	mark := &c.trace[at]
	return mark.barrier == noncopyableBarrier ||
		mark.barrier == ordinaryBarrier && c.w.ossa && c.w.lifetimes == LexicalLifetimes && !slices.ContainsFunc(mark.leaves, isLost)
}

// spendsOthers reports whether the target has given up a count of a leaf that belongs to other code, or to memory.
func (c *cover) spendsOthers(leaf *node) bool { return c.held[leaf]+c.surplus[leaf] < 0 }

// freesNothingLate applies the lemma the other way round: whatever the target
// holds more counts of is alive in the source at a barrier.
func (c *cover) freesNothingLate(at int) bool {
	for leaf, n := range c.surplusOver(at) {
		isObserved := leaf.kind != kindStorage && (c.trace[at].barrier != noncopyableBarrier || c.w.noncopyable[leaf])
		if n > 0 && isObserved && !c.isAliveInSource(leaf, at, 0) {
			return false
		}
	}
	return true
}

// surplusOver returns how many more counts the target holds now than the source did at an entry since the last event.
func (c *cover) surplusOver(at int) tally {
	surplus := maps.Clone(c.surplus)
	for _, e := range c.trace[at:c.now] {
		if n := e.change(); n != 0 && e.role == source && !c.facts.isNull(e.leaf) {
			surplus.add(e.leaf, n)
		}
	}
	return surplus
}

// isAliveInSource reports whether an object is known to be alive in the source at an entry since the last event.
// The source retains only what is alive, so an object that is alive now was so then.
func (c *cover) isAliveInSource(leaf *node, at, depth int) bool {
	return c.lastUse[leaf] > at || c.isRooted(leaf, source, 0) || depth < maxDepth && slices.ContainsFunc(c.w.owners(leaf), func(owner *node) bool {
		return owner == nil || c.isAliveInSource(owner, at, depth+1)
	})
}

// hidesNoCopy reports whether a callee cannot find an object unique in the target
// alone, while the caller or the source still has a use for another reference to it.
func (c *cover) hidesNoCopy() bool {
	for dropped, n := range c.surplus {
		if n > 0 || dropped.kind == kindStorage || c.isRooted(dropped, target, 0) {
			continue
		}
		if c.spendsOthers(dropped) || c.isNeeded(dropped) {
			return false
		}
		for leaf := range c.held {
			if mayAlias(leaf, dropped) && c.holds(leaf, source) > 0 && !c.isRooted(leaf, target, 0) && c.isNeeded(leaf) {
				return false
			}
		}
	}
	return true
}

// isNeeded reports whether the caller or the source will do more with a leaf than release it.
func (c *cover) isNeeded(leaf *node) bool {
	isUse := func(e entry) bool { return e.leaf == leaf && e.isUseBySource() }
	return slices.Contains(c.w.pinned, leaf) || slices.ContainsFunc(c.trace[c.now:], isUse) ||
		slices.Contains(c.w.actor(c.st, source).leavesInReach((*body).neededBefore), leaf)
}

// isUseBySource reports whether the source does more with the entry's leaf than count it.
func (e *entry) isUseBySource() bool {
	return e.role == source && (e.action == doUse || e.action == doGive)
}

// addsNoCopy reports whether a callee cannot find an object unique in the source alone.
func (c *cover) addsNoCopy(lent []*node) bool {
	surplus := maps.Clone(c.surplus)
	for _, leaf := range lent {
		surplus.add(leaf, -1)
	}
	for leaf, n := range surplus {
		if n > 0 && leaf.kind != kindStorage && !c.isRooted(leaf, source, 0) {
			return false
		}
	}
	return true
}

// agreesOnUniqueness reports whether a check of leaf has one answer on both sides:
// whatever they count differently has, on both, an owner besides the checked reference.
func (c *cover) agreesOnUniqueness(checked *node) bool {
	for leaf := range c.surplus {
		for _, r := range [...]role{source, target} {
			switch {
			case leaf.kind == kindStorage:
			case leaf == checked && c.holds(leaf, r) < 2, !c.isRooted(leaf, r, 0), c.holds(checked, r) < 1:
				return false
			}
		}
	}
	return !c.loose
}

// agreesOnCount reports whether both sides hold as many counts of leaf.
// If it is being freed, it is none of the objects that the source goes on to use.
func (c *cover) agreesOnCount(observed *node, freed bool) bool {
	for leaf := range c.surplus {
		if leaf == observed || mayAlias(leaf, observed) && !(freed && c.lastUse[leaf] > c.now) {
			return false
		}
	}
	return !c.loose
}
