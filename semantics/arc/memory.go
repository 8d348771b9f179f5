package arc

import (
	"slices"
	"strings"

	"github.com/assay-tv/assay/ir/sil"
)

// cell is what is known of the memory at a root address. Stores are events,
// which both sides make alike, so one memory serves both.
type cell struct {
	root     *node
	content  operand // its type is nil until the whole cell is accessed
	private  bool    // a slot that no other code can reach; the frame holds its counts
	scopes   int     // open accesses to a cell outside the frame, which lend the frame its counts
	counted  []*node // leaves of content for which a cell outside the frame has a count
	taken    bool    // a side has moved out of it, so no deinitializer writes it
	returned bool    // the caller reads it after a return
	thrown   bool    // or after a throw
	lent     bool    // or after any exit
	lexical  [2]bool // a side marks its content as protected
	stale    [2]bool // a side has released something since it last read the cell, so a deinitializer may have written it
	exposed  bool    // the source has released something since the cell got its content
	vacant   bool    // the source has moved out of it
}

func (c *cell) inFrame() bool { return c.private || c.scopes > 0 }

// rootOf returns the cell that an address points into.
func rootOf(address *node) *node {
	for address.kind == kindPartAt || address.kind == kindPayloadAt || address.kind == kindDepends {
		address = address.args[0]
	}
	return address
}

// baseOf is like rootOf, but also looks through address arithmetic.
func baseOf(address *node) *node {
	for address = rootOf(address); address.kind == kindElement; {
		address = rootOf(address.args[0])
	}
	return address
}

// objectOf returns the object that an address points into, or nil.
func objectOf(address *node) *node {
	if base := baseOf(address); base.kind == kindInterior {
		return base.args[0].bare()
	}
	return nil
}

// behindPointer returns the address that was made a raw pointer to get this one, or else this one.
func behindPointer(address *node) *node {
	if base := baseOf(address); base.kind == kindPointee {
		if p := base.args[0].bare(); p.kind == kindPure && p.key == pointerTo {
			return behindPointer(p.args[0])
		}
	}
	return address
}

func mayOverlap(a, b *node) bool {
	isNamed := func(n *node) bool { return n.kind == kindGlobal || n.kind == kindInterior || n.kind == kindSlot }
	switch {
	case !isNamed(a) || !isNamed(b):
		return true
	case a.kind != b.kind || a.kind == kindSlot:
		return a == b
	case a.kind == kindInterior && (a.key == existentialContent || b.key == existentialContent || strings.HasPrefix(a.key, tailOf)):
		return true
	}
	return a.key == b.key
}

// The keys of the addresses of an existential's value and, before its types, of an object's tail.
const (
	existentialContent = "value"
	tailOf             = "tail of "
)

func (st *state) findCell(root *node) *cell {
	for i := range st.cells {
		if st.cells[i].root == root {
			return &st.cells[i]
		}
	}
	return nil
}

// cell returns the cell of an address. The pointer lasts until the next change to the list.
func (a actor) cell(address operand) *cell {
	root := rootOf(address.node)
	c := a.findCell(root)
	if c == nil {
		content := a.plain(kindContents, "", root, a.memory)
		if root.frozen {
			content = a.plain(kindContents, "", root)
		}
		a.cells = append(a.cells, cell{root: root, content: operand{node: content}})
		c = &a.cells[len(a.cells)-1]
	}
	if c.content.typ == nil && address.bare() == root {
		c.content = address.as(c.content.node, address.typ.Object())
	}
	return c
}

// peek returns what is at an address.
func (a actor) peek(address operand) operand {
	c := a.cell(address)
	content := c.content.node
	if a.view.root == c.root {
		content = a.view.content
	}
	return address.as(a.project(content, address.node), address.typ.Object())
}

func (g *graph) project(content, address *node) *node {
	switch address.kind {
	case kindDepends:
		return g.project(content, address.args[0])
	case kindPartAt:
		return g.part(g.project(content, address.args[0]), address.key)
	case kindPayloadAt:
		return g.payload(g.project(content, address.args[0]), address.key)
	}
	return content
}

// replace returns content with v at address.
func (g *graph) replace(content, address, v *node) *node {
	switch address.kind {
	case kindDepends:
	case kindPayloadAt:
		v = g.plain(kindCase, address.key, v)
	case kindPartAt:
		outer := g.project(content, address.args[0])
		if !slices.Contains(address.fields, address.key) {
			v = g.plain(kindPure, "with "+address.key, outer, v)
			break
		}
		parts := make([]*node, len(address.fields))
		for i, name := range address.fields {
			parts[i] = v
			if name != address.key {
				parts[i] = g.part(outer, name)
			}
		}
		v = g.record(address.fields, nil, parts)
	default:
		return v
	}
	return g.replace(content, address.args[0], v)
}

// useAddress needs alive the object that an address points into.
func (a actor) useAddress(address operand) {
	if object := objectOf(behindPointer(address.node)); object != nil {
		a.each(doUse, []*node{object})
	}
	a.checkContainer(address.node)
	a.useBases(address, map[*node]bool{})
}

// useContent also needs alive what the frame keeps at the address.
func (a actor) useContent(address operand) {
	a.useAddress(address)
	a.read(address)
	if c := a.findCell(rootOf(address.node)); c != nil && c.inFrame() {
		a.use(a.peek(address))
	}
}

// load reads an address.
func (a actor) load(address operand) operand {
	a.useAddress(address)
	a.read(address)
	v, c := a.peek(address), a.cell(address)
	if c.inFrame() || c.taken {
		return v
	}
	for _, leaf := range a.leaves(v) {
		if a.isStale(leaf) {
			a.doubtBecause("a deinitializer may overwrite a cell between two loads of it")
			continue
		}
		a.log(entry{action: doLoad, leaf: leaf, vague: c.root.vague})
		if !slices.Contains(c.counted, leaf) && !c.root.frozen {
			c.counted = append(slices.Clip(c.counted), leaf)
		}
	}
	return v
}

// isStale reports whether this side has loaded leaf since the last event, and released something after.
func (a actor) isStale(leaf *node) bool {
	released := false
	for _, e := range slices.Backward(a.trace[a.stretch:]) {
		if e.role == a.role && e.action == doLoad && e.leaf == leaf && released {
			return true
		}
		released = released || e.role == a.role && e.action == doRelease
	}
	return false
}

// take reads an address and leaves it uninitialized.
func (a actor) take(address operand) operand {
	v := a.load(address)
	// Moving a trivial value copies it, but destroying one ends it.
	if !v.scope.IsTrivial(v.typ) || a.top().instr().Op == sil.OpDestroyAddr {
		a.empty(address)
	}
	a.noteTaking(address)
	a.noteMove(address)
	c := a.cell(address)
	c.taken = true
	if a.role == source {
		c.vacant = true
		a.claim(c, v)
	}
	return v
}

// claim moves to the frame the counts that a cell has for v.
func (a actor) claim(c *cell, v operand) {
	if len(c.counted) == 0 {
		return
	}
	for _, leaf := range a.leaves(v) {
		if i := slices.Index(c.counted, leaf); i >= 0 {
			c.counted = slices.Delete(slices.Clone(c.counted), i, i+1)
			a.log(entry{action: doTake, leaf: leaf})
		}
	}
}

// store writes v. Unless the cell is known to be uninitialized, what it held passes to the frame.
func (a actor) store(address operand, v *node, initializes bool) {
	a.untagAround(address)
	old, c := a.peek(address), a.cell(address)
	c.content.node = a.replace(c.content.node, address.node, v)
	c.taken, c.vacant = false, false
	a.refill(c, address)
	a.checkOpenedContent(c.root)
	a.retag(address.node)
	a.defined[c.root] = true
	if !c.inFrame() {
		if initializes {
			c.counted = nil
		}
		a.claim(c, old)
		leaves := a.leaves(old.as(v, old.typ))
		a.each(doGive, leaves)
		if c.root.kind == kindInterior && c.root.key == existentialContent {
			for _, leaf := range leaves {
				a.wrappers[leaf] = append(a.wrappers[leaf], c.root.args[0])
			}
		}
		if !c.root.frozen {
			c.counted = append(slices.Clip(c.counted), leaves...)
		}
	}
	a.forgetAliases(c)
}

// forgetAliases drops what is known of a cell's memory under other addresses.
func (a actor) forgetAliases(c *cell) {
	if root := c.root; !c.private || a.bases[root] {
		a.forget(func(c *cell) bool { return c.root != root && mayOverlap(c.root, root) })
	}
}

// forget drops what is known of the cells outside the frame that may have been written.
func (a actor) forget(written func(*cell) bool) {
	a.memory = a.fresh(kindResult)
	a.cells = slices.DeleteFunc(a.cells, func(c cell) bool { return !c.inFrame() && written(&c) })
}

func anyCell(*cell) bool { return true }

// overwrite lets other code put an unknown value at an address.
func (a actor) overwrite(address operand) {
	v := a.fresh(kindResult)
	a.each(doTake, a.leaves(address.as(v, address.typ.Object())))
	a.store(address, v, true)
}

// surrender lets other code have the value at an address.
func (a actor) surrender(address operand) {
	a.noteMove(address)
	v, c := a.peek(address), a.cell(address)
	c.counted, c.vacant = nil, true
	if c.inFrame() {
		a.each(doGive, a.leaves(v))
	}
}

// escape makes a cell ordinary memory, because its address has gone where it cannot be followed.
func (a actor) escape(address operand) {
	if c := a.findCell(baseOf(address.node)); c != nil && c.inFrame() {
		c.private, c.lexical, c.scopes = false, [2]bool{}, 0
		if a.role == target {
			a.doubtBecause("only the target turns an address into a pointer or casts it, at " + a.top().site().String())
		}
		if c.root.kind == kindSlot && !a.lacksValue(c.content) && !a.isEmptied(c.root) {
			a.noteValue(c.content.as(c.root, c.content.typ))
		}
		a.fill(c.root)
		if c.root.kind == kindSlot {
			a.defined[c.root] = true
		}
		if !c.vacant {
			c.counted = a.leaves(c.content)
			a.each(doGive, c.counted)
		}
	}
}

// openAccess begins an exclusive access, during which no other code writes the cell.
func (a actor) openAccess(address operand) {
	c := a.cell(address)
	if c.private || c.taken && c.scopes == 0 || c.root.frozen || c.root != address.bare() {
		return
	}
	c.scopes++
	if c.scopes == 1 {
		c.counted = nil
		if c.vacant {
			c.content.node = a.fresh(kindResult)
		}
		a.each(doTake, a.leaves(c.content))
	}
}

func (a actor) closeAccess(address operand) {
	c := a.findCell(address.bare())
	if c == nil || c.scopes == 0 {
		return
	}
	c.scopes--
	if c.scopes == 0 {
		c.counted = a.leaves(c.content)
		a.each(doGive, c.counted)
	}
}

// interior returns the address of a field, of the tail or of a box's content.
func (a actor) interior(in *sil.Instr) *node {
	object := a.arg(0)
	l, key, frozen := object.layout(), "", in.Has("immutable")
	switch in.Op {
	case sil.OpRefElementAddr:
		key = string(in.Members[0])
		i := l.Field(in.Field())
		frozen = frozen || i >= 0 && l.Fields[i].Let
	case sil.OpRefTailAddr:
		key = tailOf + a.withPairedNames(a.resultType(in).Key()+" after "+object.typ.Key())
	case sil.OpProjectBox:
		key = "box " + in.Literal
		i := max(in.Index(), 0)
		frozen = a.boxed[object.bare()] || i < len(l.Fields) && l.Fields[i].Let
	case sil.OpProjectExistentialBox, sil.OpOpenExistentialBox:
		key, frozen = "error", true
	}
	typ := a.typeMark(a.resultType(in))
	return a.beneath(object.node, func(n *node) *node { return a.make(kindInterior, key, detail{frozen: frozen}, n, typ) })
}

// beneath applies f under the marks of dependence on n, so that they do not tell cells apart.
func (g *graph) beneath(n *node, f func(*node) *node) *node {
	if n.kind == kindDepends {
		return g.through(n, func(n *node) *node { return g.beneath(n, f) })
	}
	return f(n)
}

// typeMark returns an operand that tells apart the literals, or the cells, of different types.
func (w *walker) typeMark(t *sil.Type) *node {
	return w.plain(kindImmortal, w.withPairedNames(t.Key()))
}

// global returns the address of a global, seen as an address of type t.
func (w *walker) global(name string, t *sil.Type) *node {
	g := w.modules[source].Global(name)
	return w.make(kindGlobal, name, detail{frozen: g != nil && g.Attrs.Has("let"), vague: g == nil}, w.typeMark(t))
}
