package arc

import (
	"cmp"
	"maps"
	"slices"

	"github.com/assay-tv/assay/internal/lists"
	"github.com/assay-tv/assay/ir/sil"
)

// Loads and arithmetic are not matched, so the target could do one where it is
// undefined and nothing else would show. Two rules stop that. Outside the frame,
// the target may only venture what the source does by the next event. Inside it,
// the target may not read a slot that holds no value.

// venture is a load or a division that the target has made, and the source not yet.
type venture struct {
	what *node // the cell's root, or the quotient
	site
}

// attempt notes that this side does something that may be undefined.
func (a actor) attempt(what *node) {
	isIt := func(v venture) bool { return v.what == what }
	switch {
	case a.role == source:
		a.defined[what] = true
		if slices.ContainsFunc(a.ventures, isIt) {
			a.ventures = slices.DeleteFunc(slices.Clone(a.ventures), isIt)
		}
	case !a.defined[what]:
		a.ventures = append(slices.Clip(a.ventures), venture{what, a.top().site()})
	}
}

// closeVentures gives up on the path if the target has ventured more than the source.
func (st *state) closeVentures() {
	if len(st.ventures) > 0 {
		st.skipped = cmp.Or(st.skipped, "the target runs "+st.ventures[0].site.String()+" where the source does not, and it may be undefined there")
		st.ventures = nil
	}
	for _, r := range st.readings {
		for side, other := range [...]role{target, source} {
			if r.stale[side].in != nil && r.times[side] > r.times[other] {
				st.skipped = cmp.Or(st.skipped, "only one function runs "+r.stale[side].String()+r.danger)
			}
		}
	}
	st.readings = nil
}

// reading counts the loads of one cell outside the frame since the last event.
// The walk gives them all one value, although a deinitializer may write the cell
// in between. So a load after a release may not be added, or replaced by an earlier one.
type reading struct {
	root   *node
	danger string // what follows the instruction in the reason
	times  [2]int
	stale  [2]site // a side's load that follows a release, if it has one
}

func (a actor) noteReading(address operand) {
	c := a.cell(address)
	if c.inFrame() || c.root.frozen {
		return
	}
	r := a.countReading(c.root, " after a release, whose deinit may write or free that memory")
	if c.stale[a.role] {
		r.stale[a.role], c.stale[a.role] = a.top().site(), false
	}
}

// noteTaking holds both sides to the same moves out of memory that other code can
// reach. An address-only value is more than its bits, so those are of no use afterwards.
// With ownership, neither may the target move out of an immutable cell that the source only reads.
func (a actor) noteTaking(address operand) {
	if c := a.cell(address); !c.private && (a.ossa && c.root.frozen || a.isAddressOnly(address.as(nil, address.typ.Object()), 0)) {
		if r := a.countReading(c.root, " to move a value out of memory that other code can reach"); a.role == target {
			r.stale[target] = a.top().site()
		}
	}
}

// checkLoadable gives up on a target that loads a value which may be address-only, unless the source has a value of that type too.
func (a actor) checkLoadable(v operand) {
	if a.role == source || !a.isAddressOnly(v, 0) {
		return
	}
	src, key := a.functions[source], a.withPairedNames(v.typ.Key())
	for value := range src.Values {
		if t := src.TypeOf(sil.Value(value)); t != nil && a.withPairedNames(t.Key()) == key {
			return
		}
	}
	a.skipped = cmp.Or(a.skipped, "the target's "+a.top().site().String()+" reads a value that may be address-only")
}

func (a actor) countReading(root *node, danger string) *reading {
	a.readings = slices.Clone(a.readings)
	at := slices.IndexFunc(a.readings, func(r reading) bool { return r.root == root && r.danger == danger })
	if at < 0 {
		at, a.readings = len(a.readings), append(a.readings, reading{root: root, danger: danger})
	}
	a.readings[at].times[a.role]++
	return &a.readings[at]
}

// read checks that this side may read what is at an address.
func (a actor) read(address operand) {
	root := rootOf(address.node)
	a.assumeCases(address)
	a.checkTags(address)
	a.noteReading(address)
	if root.kind != kindSlot {
		a.attempt(root)
		a.needValue(address)
		a.keepDependence(root, address)
		return
	}
	if c := a.findCell(root); c == nil || !c.private {
		a.attempt(root) // it has escaped, or is deallocated
		a.needValue(address)
		return
	}
	if lent := a.lentMark(root); a.defined[lent] {
		a.attempt(a.plain(kindPure, "read while lent", lent))
	}
	v := a.peek(address)
	isCounted := func(leaf *node) bool { return !a.facts.isNull(leaf) }
	switch in := a.top().instr(); {
	case v.kind != kindUndef && v.scope.IsTrivial(v.typ) && a.isEmptied(address.node):
		a.attempt(a.plain(kindPure, "read after its end", root))
	case !a.lacksValue(v) && !(a.isEmptied(address.node) && (slices.ContainsFunc(a.leaves(v), isCounted) || v.scope.IsNoCopy(v.typ))):
	case a.role == source:
		a.misreads = true
	default:
		// A plain load does no harm until its result is counted.
		unsure := in.Op == sil.OpLoad && !a.top().IsOSSA() || v.scope.Triviality(v.typ) != sil.NonTrivial
		a.faults = append(a.faults, fault{at: len(a.trace), failure: failUninitialized, unsure: unsure, site: a.top().site()})
	}
}

// isEmptied reports whether this side has moved out of an address, of a part of it, or of what it is part of.
func (a actor) isEmptied(address *node) bool {
	return slices.ContainsFunc(a.emptied, func(e *node) bool { return overlaps(e, address) })
}

// checkContainer checks that an address in an existential is used only while its slot holds that existential.
func (a actor) checkContainer(address *node) {
	base := baseOf(address)
	if base.kind != kindInterior || base.key != existentialContent {
		return
	}
	slot := rootOf(base.args[1])
	switch {
	case slot.kind != kindSlot:
	case a.findCell(slot) == nil:
		a.attempt(slot)
	case !a.isEmptied(base.args[1]):
	case a.role == source:
		a.misreads = true
	default:
		a.faults = append(a.faults, fault{at: len(a.trace), failure: failUninitialized, site: a.top().site()})
	}
}

// assumeCases needs each enum around an address to have the case whose payload it points into.
func (a actor) assumeCases(address operand) {
	for n := address.bare(); n.kind == kindPartAt || n.kind == kindPayloadAt; n = n.args[0].bare() {
		if n.kind == kindPayloadAt {
			a.assumeCase(a.project(a.cell(address).content.node, n.args[0]), n.key)
		}
	}
}

// keepDependence holds a read by the target to what the source's last read of that cell depended on.
func (a actor) keepDependence(root *node, address operand) {
	at := slices.IndexFunc(a.dependents, func(o operand) bool { return rootOf(o.node) == root })
	if a.role == target {
		if at >= 0 && a.dependents[at].node != address.node {
			a.useBases(a.dependents[at], map[*node]bool{})
		}
		return
	}
	if at >= 0 {
		a.dependents = slices.Delete(slices.Clone(a.dependents), at, at+1)
	}
	if address.dependent {
		a.dependents = append(slices.Clip(a.dependents), address)
	}
}

// lacksValue reports whether a part of v that should hold a reference was never stored.
func (a actor) lacksValue(v operand) bool {
	if v.kind == kindRecord {
		l := v.layout()
		for i, name := range fieldNames(l) {
			if at := slices.Index(v.fields, name); at >= 0 && a.lacksValue(v.as(v.args[at], l.Fields[i].Type)) {
				return true
			}
		}
	}
	return v.kind == kindUndef && !v.scope.IsTrivial(v.typ)
}

// isWithin reports whether an address is outer, or points into it.
func isWithin(address, outer *node) bool {
	for ; address.bare() != outer.bare(); address = address.bare().args[0] {
		if k := address.bare().kind; k != kindPartAt && k != kindPayloadAt {
			return false
		}
	}
	return true
}

// overlaps reports whether one of two addresses is within the other.
func overlaps(a, b *node) bool { return isWithin(a, b) || isWithin(b, a) }

// empty notes that this side has moved the value out of an address. Without
// ownership a loadable value is only bits, which stay where they are, but a later
// pass may drop the stores to a trivial one that a destroy_addr has ended.
func (a actor) empty(address operand) {
	c := a.findCell(rootOf(address.node))
	endsBits := a.top().instr().Op == sil.OpDestroyAddr && address.scope.IsTrivial(address.typ.Object())
	if c != nil && c.private && (a.top().IsOSSA() || endsBits || a.isAddressOnly(address.as(nil, address.typ.Object()), 0)) {
		a.emptied = append(slices.Clip(a.emptied), address.node)
	}
}

func (w *walker) isAddressOnly(v operand, depth int) bool {
	w.b.Tick()
	l := v.layout()
	if l.Kind == sil.WeakLayout || l.Kind == sil.OpaqueLayout {
		return l.Generic || l.Kind == sil.WeakLayout
	}
	return l.Kind != sil.ReferenceLayout && depth < maxDepth && !v.scope.IsTrivial(v.typ) && slices.ContainsFunc(l.Fields, func(f sil.Field) bool {
		return f.Type != nil && w.isAddressOnly(v.as(nil, f.Type), depth+1)
	})
}

// fill notes that an address has a value again, on both sides.
func (st *state) fill(address *node) {
	for r := range st.sides {
		if s := &st.sides[r]; len(s.emptied) > 0 {
			s.emptied = slices.DeleteFunc(slices.Clone(s.emptied), func(e *node) bool { return overlaps(e, address) })
		}
	}
}

// excuses reports whether the source does the same wrong as a fault of the target.
func (st *state) excuses(f fault) bool {
	return (f.failure == failUninitialized || f.failure == failUntagged) && st.misreads
}

// mergeHazards keeps what is defined on every path, and what the target may have emptied on any.
func (m *merger) mergeHazards(st *state) {
	st.defined = map[*node]bool{}
	keep := func(merged *node, nodes []*node) {
		for i, p := range m.paths {
			if !p.defined[nodes[i]] {
				return
			}
		}
		st.defined[merged] = true
	}
	for n := range maps.Keys(m.paths[0].defined) {
		keep(n, m.across(func(*path) *node { return n }))
	}
	for _, root := range m.roots {
		keep(root.merged, root.nodes)
		for n := range m.paths[0].defined {
			if isValueMark(n) && n.args[0] == root.nodes[0] {
				markAt := func(root *node) *node { return m.plain(kindPure, n.key, root) }
				keep(markAt(root.merged), lists.Map(root.nodes, markAt))
			}
		}
	}
	st.enforced = m.paths[0].enforced
	for _, p := range m.paths {
		st.untagged = append(st.untagged, p.untagged...)
	}
	slices.SortFunc(st.untagged, func(a, b *node) int { return a.id - b.id })
	st.untagged = slices.Compact(st.untagged)
	for r := range st.sides {
		var emptied []*node
		for _, p := range m.paths {
			emptied = append(emptied, p.sides[r].emptied...)
		}
		slices.SortFunc(emptied, func(a, b *node) int { return a.id - b.id })
		st.sides[r].emptied = slices.DeleteFunc(slices.Compact(emptied), func(e *node) bool {
			return role(r) == source && slices.ContainsFunc(m.paths, func(p *path) bool { return !slices.Contains(p.sides[r].emptied, e) })
		})
	}
}
