package arc

import (
	"cmp"
	"slices"

	"github.com/assay-tv/assay/internal/lists"
	"github.com/assay-tv/assay/ir/sil"
)

// A deinit barrier is an instruction that can tell whether an object has died:
// a call, a weak load, an access to a global or through a pointer. There the
// same objects should be alive on both sides. This file records barriers in the
// trace; cover.go and rules.go check them.

// Lifetimes says what to make of a target in which an object that is not
// lexical dies before a barrier that it outlives in the source.
type Lifetimes uint8

const (
	// UnsureLifetimes leaves such a pair undecided. Since Swift 6.3 one pass may
	// do that and the others may not, and a pair does not say which pass made it.
	UnsureLifetimes Lifetimes = iota
	// LexicalLifetimes accepts it.
	LexicalLifetimes
	// AllLifetimes refutes it.
	AllLifetimes
)

// barrierKind says which deaths a barrier can observe.
type barrierKind uint8

const (
	// ordinaryBarrier observes every death.
	ordinaryBarrier barrierKind = iota
	// noncopyableBarrier observes only the end of ~Copyable values, whose lifetimes the language fixes.
	noncopyableBarrier
	// finalBarrier stands where the function may stay for good: at an unreachable, or at
	// the head of a loop that it cannot leave. A deinit that has not run by then may never run.
	finalBarrier
)

// mark notes that the source does what a deinitializer could observe, and returns the place of that entry.
func (a actor) mark(kind barrierKind, address *node) int {
	a.log(entry{action: doMark, barrier: kind, value: address, leaves: a.protected(), mayLeak: a.mustTrap()})
	return len(a.trace) - 1
}

// holdAgainst notes that the target does what the source does at a mark.
func (a actor) holdAgainst(at int) {
	mark, e := a.trace[at], entry{action: doBarrier, mark: at}
	if mark.barrier == finalBarrier {
		e.leaves = a.leavesInReach((*body).liveBefore)
	}
	a.log(e)
	if mark.barrier == ordinaryBarrier && !mark.mayLeak {
		a.checkLexicalMarks(mark.leaves)
	}
}

// barrierOnBoth is a barrier that both sides stand at.
func barrierOnBoth(both [2]actor, kind barrierKind) {
	both[target].holdAgainst(both[source].mark(kind, nil))
}

// protected lists the leaves of this side's lexical values and slots.
func (a actor) protected() []*node {
	var leaves []*node
	for f := range a.frames {
		lexical := f.lexical
		if f.opener == nil {
			lexical = a.lexical[a.role]
		}
		for _, v := range lexical {
			if _, live := slices.BinarySearch(f.liveBefore(f.instr()), v); live && f.values[v] != nil {
				leaves = append(leaves, a.leaves(a.operandIn(f, v))...)
			}
		}
	}
	for _, c := range a.cells {
		if c.lexical[a.role] && !c.vacant {
			leaves = append(leaves, a.leaves(c.content)...)
		}
	}
	return leaves
}

// reachable lists the values that a kind of liveness picks on this side. The
// address of a cell in the frame stands for its content.
func (a actor) reachable(live func(*body, *sil.Instr) []sil.Value) (values []operand) {
	for f := range a.frames {
		for _, v := range live(f.body, f.instr()) {
			if f.values[v] == nil {
				continue
			}
			o := a.operandIn(f, v)
			if !o.typ.IsAddress() {
				values = append(values, o)
			} else if c := a.findCell(rootOf(o.node)); c != nil && c.inFrame() && !c.vacant && c.content.typ != nil {
				values = append(values, c.content)
			}
		}
	}
	return values
}

// leavesInReach lists the leaves of the reachable values, and those that the caller gets back in memory.
func (a actor) leavesInReach(live func(*body, *sil.Instr) []sil.Value) (leaves []*node) {
	for _, v := range a.reachable(live) {
		leaves = append(leaves, a.leaves(v)...)
	}
	for _, c := range a.cells {
		if (c.lent || c.returned || c.thrown) && !c.vacant {
			leaves = append(leaves, a.leaves(c.content)...)
		}
	}
	return leaves
}

// checkLexicalMarks gives up on a target with ownership that keeps an object
// alive across a barrier without saying that it must. Nothing but a [lexical]
// mark stops a later pass from hoisting a destroy up to the last use. The mark is
// owed for the source's lexical objects, and for all if the source has no ownership.
func (a actor) checkLexicalMarks(lexical []*node) {
	owesAll := !a.functions[source].IsOSSA()
	if !a.functions[target].IsOSSA() || a.lifetimes == AllLifetimes || len(lexical) == 0 && !owesAll {
		return
	}
	safe := slices.Concat(a.pinned, a.protected(), a.leavesInReach((*body).neededBefore))
	for _, v := range a.reachable((*body).liveBefore) {
		for _, leaf := range a.leaves(v) {
			isOwed := slices.Contains(lexical, leaf) || owesAll && leaf.kind != kindStorage && !v.scope.IsEagerMove(v.typ) && !v.scope.IsNoCopy(v.typ)
			if isOwed && !a.facts.isNull(leaf) && !a.isKeptBy(safe, leaf, 0) {
				a.skipped = cmp.Or(a.skipped, "the target has no [lexical] mark for an object that the source keeps across "+
					a.top().site().String()+", so a later pass may free it early")
			}
		}
	}
}

// isKeptBy reports whether a leaf is among some others, or is owned by one of them or by a global.
func (w *walker) isKeptBy(keepers []*node, leaf *node, depth int) bool {
	return slices.Contains(keepers, leaf) || depth < maxDepth && slices.ContainsFunc(w.owners(leaf), func(owner *node) bool {
		return owner == nil || w.isKeptBy(keepers, owner, depth+1)
	})
}

// noteNoncopyable records the leaves of a value that is being destroyed, if it may be ~Copyable or is a box of such a value.
func (a actor) noteNoncopyable(v operand) {
	holdsOne := func(t *sil.Type) bool { return v.scope.IsNoCopy(t) || a.mayBeNoncopyable(v.scope, t) }
	isBoxOfOne := v.typ.Kind == sil.BoxType && slices.ContainsFunc(v.layout().Fields, func(f sil.Field) bool { return holdsOne(f.Type) })
	if isBoxOfOne || holdsOne(v.typ) {
		for _, leaf := range a.leaves(v) {
			a.noncopyable[leaf] = true
		}
	}
}

// mayBeNoncopyable reports whether the files do not declare a type, and the source copies nothing that may hold it.
func (p *pair) mayBeNoncopyable(scope *sil.Function, t *sil.Type) bool {
	l := scope.Layout(t)
	return l.Kind == sil.OpaqueLayout && !l.Generic && t.Kind == sil.NamedType && !p.bodyOf(p.functions[source]).copiesUndeclared
}

// checkOrderOfEnds gives up on a target that has ended ~Copyable values in another order since the last event.
func (w *walker) checkOrderOfEnds(st *state) {
	if len(w.noncopyable) == 0 {
		return
	}
	var released [2][]*node // in the order of the last release of each
	for _, e := range st.trace[st.lastEvent:] {
		if e.action == doRelease && e.leaf.kind != kindStorage && !st.facts.isNull(e.leaf) {
			released[e.role] = append(slices.DeleteFunc(released[e.role], func(n *node) bool { return n == e.leaf }), e.leaf)
		}
	}
	isLone := func(leaf *node) bool {
		return slices.Contains(released[source], leaf) != slices.Contains(released[target], leaf)
	}
	var order [2][]*node
	for r := range order {
		order[r] = slices.DeleteFunc(slices.Clone(released[r]), func(leaf *node) bool { return !w.noncopyable[leaf] || isLone(leaf) })
	}
	if !slices.Equal(order[source], order[target]) {
		st.skipped = cmp.Or(st.skipped, "the target ends ~Copyable values in another order than the source")
	}
}

// noteEnforced counts the releases that the target makes inside a dynamic access, beyond its own retains and the source's releases there.
func (a actor) noteEnforced(do action, leaves []*node) {
	if a.enforced == 0 || do != doRelease && (do != doRetain || a.role == source) {
		return
	}
	n := -1
	if do == doRelease && a.role == target {
		n = 1
	}
	a.intruders = a.intruders.without(nil)
	for _, leaf := range leaves {
		a.intruders.add(leaf, n)
	}
}

// checkEnforced gives up on a target that has moved a release into a dynamic access. If the deinit touches that memory, it traps.
func (st *state) checkEnforced() {
	for leaf, n := range st.intruders {
		if n > 0 && leaf.kind != kindStorage && !st.facts.isNull(leaf) {
			st.skipped = cmp.Or(st.skipped, "the target moves a release into a dynamic access, with which the deinit may conflict")
		}
	}
	if st.enforced == 0 {
		st.intruders = nil
	}
}

// isHalfBuilt reports whether a path allocates an object, leaves a field that
// holds a reference unset, and hands the object to no code that could set it.
func (w *walker) isHalfBuilt(st *state, object *node) bool {
	v, ok := w.allocated[object]
	if !ok || slices.ContainsFunc(st.trace, func(e entry) bool { return e.leaf == object && e.action == doGive }) {
		return false
	}
	unset := lists.Count(v.layout().Fields, func(f sil.Field) bool { return v.scope.Triviality(f.Type) == sil.NonTrivial })
	for root := range st.defined {
		if root.kind != kindInterior || root.args[0] != object {
			continue
		}
		// The key of a field's address ends in its name. A box has one field, with no name.
		l := v.layout()
		if i := l.Field(sil.Member(root.key).Name()); i < 0 || v.scope.Triviality(l.Fields[i].Type) == sil.NonTrivial {
			unset--
		}
	}
	return unset > 0
}
