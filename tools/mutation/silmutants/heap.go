package silmutants

import (
	"maps"
	"slices"

	"github.com/assay-tv/assay/ir/sil"
)

// heap holds real counts. No two names are one object, and no two cells overlap.
type heap struct {
	counts  map[name]int // an object that is absent has owners enough
	net     map[name]int // the function's retains less its releases
	cells   map[name]cell
	fresh   map[name]bool   // allocated by the function
	lent    map[name]int    // cells that are being accessed, which no callee writes
	upsets  []map[name]bool // for each call that wrote memory, the cells that it spared
	settled map[name]bool   // conditions that a cond_fail has passed
}

type cell struct{ address, content *value }

func newHeap() heap {
	return heap{
		counts: map[name]int{}, net: map[name]int{}, cells: map[name]cell{},
		fresh: map[name]bool{}, lent: map[name]int{}, settled: map[name]bool{},
	}
}

// adopt gives each object in a new value one owner.
func (w *walk) adopt(v *value) *value {
	v.leaves(func(leaf *value) {
		if _, known := w.counts[leaf.name]; !known && leaf.shape == reference {
			w.counts[leaf.name] = 1
		}
	})
	return v
}

func (w *walk) isDead(object name) bool {
	count, known := w.counts[object]
	return known && count == 0
}

// use needs alive what a value refers to, captures or points into.
func (w *walk) use(v *value) {
	switch {
	case v.shape == address && v.root().owner != nil:
		w.use(v.root().owner)
	case v.shape == borrower:
		for _, p := range v.parts {
			w.use(p)
		}
	}
	v.leaves(func(leaf *value) {
		if w.isDead(leaf.name) {
			w.fail("touches a dead object")
		}
	})
}

func (w *walk) retain(v *value) {
	v.leaves(func(leaf *value) {
		w.use(leaf)
		if w.net[leaf.name]++; w.counts[leaf.name] > 0 {
			w.counts[leaf.name]++
		}
	})
}

func (w *walk) release(v *value) {
	v.leaves(func(leaf *value) {
		if leaf.deinit {
			w.record("deinit", leaf)
			return
		}
		w.use(leaf)
		w.net[leaf.name]--
		w.drop(leaf)
	})
}

// drop takes one owner from each object in a value. One that dies drops its fields.
func (w *walk) drop(v *value) {
	v.leaves(func(leaf *value) {
		if w.counts[leaf.name] == 0 {
			return
		}
		if w.counts[leaf.name]--; w.counts[leaf.name] == 0 {
			w.clear(func(a *value) bool { return a.owner != nil && a.owner.name == leaf.name && !w.fresh[leaf.name] })
		}
	})
}

// clear drops the contents of some cells.
func (w *walk) clear(chosen func(address *value) bool) {
	for _, n := range slices.Sorted(maps.Keys(w.cells)) {
		if c, ok := w.cells[n]; ok && chosen(c.address) {
			delete(w.cells, n)
			w.drop(c.content)
		}
	}
}

// upset is a callee that puts a new value in every cell that it can reach.
func (w *walk) upset() {
	spared := map[name]bool{}
	for n, scopes := range w.lent {
		spared[n] = scopes > 0
	}
	w.upsets = append(w.upsets, spared)
	w.clear(func(a *value) bool { return a.exposed && !spared[a.name] })
}

// interior returns the address of a cell in an object or, with no owner, of a global.
func interior(owner *value, label string, t *sil.Type, exposed bool) *value {
	a := &value{name: nameOf(label), shape: address, typ: t.Object(), owner: owner, exposed: exposed}
	if owner != nil {
		a.name = nameOf(label, owner.name)
	}
	return a
}

func project(parent *value, label string, t *sil.Type, payload bool) *value {
	return &value{name: nameOf(label, parent.name), shape: address, label: label, typ: t.Object(), parent: parent, payload: payload}
}

func (w *walk) read(a *value) *value {
	switch {
	case a.shape != address:
		panic(stuck{})
	case a.parent != nil:
		return w.part(w.read(a.parent), a.label, a.typ)
	}
	w.use(a)
	if _, ok := w.cells[a.name]; !ok {
		age := len(w.upsets)
		for age > 0 && (!a.exposed || w.upsets[age-1][a.name]) {
			age--
		}
		w.cells[a.name] = cell{a, w.adopt(w.invent(nameOf("content", a.name, name(age)), a.typ, 0))}
	}
	return w.cells[a.name].content
}

// write changes no count: the cell and the function swap what they own.
func (w *walk) write(a, v *value) {
	if w.read(a); a.parent == nil {
		w.cells[a.name] = cell{a, v}
		return
	}
	outer := w.read(a.parent)
	switch i := slices.Index(outer.fields, a.label); {
	case a.payload:
		v = w.enum(a.parent.typ, a.label, v)
	case i >= 0:
		v = w.aggregate(a.parent.typ, slices.Replace(slices.Clone(outer.parts), i, i+1, v))
	default:
		panic(stuck{})
	}
	w.write(a.parent, v)
}

// slot returns a cell of the frame.
func (w *walk) slot(n name, t *sil.Type, content name) *value {
	a := &value{name: n, shape: address, typ: t.Object()}
	w.cells[n] = cell{a, w.adopt(w.invent(content, a.typ, 0))}
	return a
}
