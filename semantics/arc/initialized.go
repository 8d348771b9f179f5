package arc

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/assay-tv/assay/ir/sil"
)

// That memory can be read does not mean that it holds a value: an initializer sets
// a struct field by field, and a deinitializer empties it. So outside the private
// slots, state.defined also has a mark for each part that the source has shown to
// hold a value, and the target may read a part that is not trivial only if it has one.

// valueMark begins the key of such a mark. The path to the part follows, and the root is its operand.
const valueMark = "value at "

func isValueMark(n *node) bool { return n.kind == kindPure && strings.HasPrefix(n.key, valueMark) }

// countedParts lists the addresses of the smallest parts of a struct or tuple in memory that are not trivial.
func (w *walker) countedParts(address operand, depth int) (parts []*node) {
	v := address.as(nil, address.typ.Object())
	w.b.Tick()
	if v.scope.IsTrivial(v.typ) {
		return nil
	}
	l := v.layout()
	names := fieldNames(l)
	if len(names) == 0 || depth == maxDepth {
		return []*node{address.node}
	}
	for i, name := range names {
		part := w.make(kindPartAt, name, detail{fields: names}, address.node)
		parts = append(parts, w.countedParts(address.as(part, l.Fields[i].Type), depth+1)...)
	}
	return parts
}

// markOf returns the mark of a part. An enum has one mark for all of its payloads.
func (g *graph) markOf(part *node) *node {
	path := ""
	for part = part.bare(); part.kind == kindPartAt || part.kind == kindPayloadAt; part = part.args[0].bare() {
		path = part.key + "." + path
		if part.kind == kindPayloadAt {
			path = ""
		}
	}
	return g.plain(kindPure, valueMark+path, part)
}

// noteValue marks the parts at an address as holding values.
func (a actor) noteValue(address operand) {
	for _, part := range a.countedParts(address, 0) {
		a.defined[a.markOf(part)] = true
	}
}

// needValue checks a read of memory that other code can reach.
func (a actor) needValue(address operand) {
	parts, root := a.countedParts(address, 0), rootOf(address.node)
	for _, part := range parts {
		a.attempt(a.markOf(part))
	}
	for _, moved := range a.moved {
		// The bits of a loadable value stay, and the counts show whether they are still good. They do not under another address.
		other := rootOf(moved.node)
		isGone := other == root && overlaps(moved.node, address.node) && a.isAddressOnly(moved.as(nil, moved.typ.Object()), 0)
		if isGone || other != root && len(parts) > 0 && mayOverlap(root, other) && moved.typ.Equal(address.typ) {
			a.attempt(a.plain(kindPure, "read after a move", root, other))
		}
	}
}

// noteMove notes that this side has moved the value out of an address, unless that is in a private slot.
func (a actor) noteMove(address operand) {
	if !a.cell(address).private {
		a.moved = append(slices.Clip(a.moved), address)
	}
}

// unmarkMoved takes the marks from what the source has moved out of since the last event.
func (w *walker) unmarkMoved(st *state) {
	for _, address := range st.sides[source].moved {
		for _, part := range w.countedParts(address, 0) {
			delete(st.defined, w.markOf(part))
		}
	}
	st.sides[source].moved, st.sides[target].moved = nil, nil
}

// forgetPointees notes that other code has run, which may have freed what a raw pointer points to.
func (st *state) forgetPointees() {
	maps.DeleteFunc(st.defined, func(n *node, _ bool) bool {
		if isValueMark(n) {
			n = n.args[0]
		}
		if baseOf(n).kind != kindPointee {
			return false
		}
		c := st.findCell(n)
		return c == nil || !c.inFrame()
	})
}

// refill notes a store to an address in a cell. The other parts of a value that was moved out as a whole stay empty.
func (a actor) refill(c *cell, address operand) {
	for r := range a.sides {
		side := a.actor(a.state, role(r))
		side.moved = slices.DeleteFunc(slices.Clone(side.moved), func(o operand) bool { return isWithin(o.node, address.node) })
	}
	if !c.private {
		a.noteValue(address)
	}
	var left [2][]*node
	if c.private && address.bare() != c.root && c.content.typ != nil {
		for _, part := range a.countedParts(c.content.as(c.root, c.content.typ), 0) {
			for r := range left {
				if !overlaps(part, address.node) && a.project(c.content.node, part).kind != kindUndef && a.actor(a.state, role(r)).isEmptied(part) {
					left[r] = append(left[r], part)
				}
			}
		}
	}
	a.fill(address.node)
	for r, parts := range left {
		a.sides[r].emptied = append(slices.Clip(a.sides[r].emptied), parts...)
	}
}

// lentMark returns the mark of a slot that a coroutine has as @inout, and may have emptied until it ends.
func (g *graph) lentMark(root *node) *node { return g.plain(kindPure, "lent to a coroutine", root) }

// markLent sets or clears the marks of a coroutine's operands.
func (m meeting) markLent(c *callee, operands []operand, isLent bool) {
	for i, o := range operands {
		switch mark := m.lentMark(rootOf(o.node)); {
		case c.params[i] != sil.ConvInout:
		case isLent:
			m.defined[mark] = true
		default:
			delete(m.defined, mark)
		}
	}
}

// consume lets other code move the value out of an address.
func (m meeting) consume(address operand) {
	m.surrender(address)
	m.onBoth(func(a actor, _ *event) { a.empty(address) })
}

// scramble lets a callee leave any bits at an address.
func (a actor) scramble(address operand) {
	if c := a.cell(address); c.private {
		c.content.node = a.replace(c.content.node, address.node, a.undef)
		a.forgetAliases(c)
	}
}

// checkOpenedContent gives up on a store into an existential whose value has been read as immutable, and so has one node for good.
func (a actor) checkOpenedContent(root *node) {
	isContent := func(n *node) bool { return n.kind == kindInterior && n.key == existentialContent }
	root = baseOf(root)
	if !isContent(root) {
		return
	}
	for n := range a.defined {
		n = baseOf(n)
		if isContent(n) && n.frozen && n.args[0] == root.args[0] {
			a.skipped = cmp.Or(a.skipped, "an existential is changed in place at "+a.top().site().String()+" after it is read, which is not modelled")
		}
	}
}
