package rc

import (
	"maps"
	"slices"

	"github.com/assay-tv/assay/internal/lists"
	"github.com/assay-tv/assay/ir/sil"
)

// Transfers calls visit with each value to which in adds a count (+1) or from which
// it takes one (-1). It leaves out results, branch arguments, and what loads take.
func Transfers(f *sil.Function, in *sil.Instr, visit func(v sil.Value, delta int)) {
	switch in.Op {
	case sil.OpStrongRetain, sil.OpRetainValue, sil.OpUnownedRetain, sil.OpCopyValue, sil.OpExplicitCopyValue:
		visit(in.Args[0], +1)
	case sil.OpStrongRelease, sil.OpReleaseValue, sil.OpUnownedRelease, sil.OpDestroyValue, sil.OpStore, sil.OpAssign, sil.OpThrow,
		sil.OpAutoreleaseValue, sil.OpDeallocRef, sil.OpDeallocPartialRef, sil.OpDeallocBox, sil.OpDeallocExistentialBox,
		sil.OpDestroyNotEscapedClosure:
		visit(in.Args[0], -1)
	case sil.OpReturn:
		if slices.ContainsFunc(f.Type.Func.Results, func(r sil.Param) bool { return r.Conv == sil.ConvOwned }) {
			visit(in.Args[0], -1)
		}
	case sil.OpApply, sil.OpTryApply, sil.OpBeginApply, sil.OpPartialApply:
		for i, v := range in.Args {
			if in.Op == sil.OpPartialApply && !in.Has("on_stack") || in.Op != sil.OpPartialApply && ArgumentConvention(in, i) == sil.ConvOwned {
				visit(v, -1)
			}
		}
	case sil.OpYield:
		for i, y := range f.Type.Func.Yields {
			if y.Conv == sil.ConvOwned && i < len(in.Args) {
				visit(in.Args[i], -1)
			}
		}
	}
}

// Arrives returns the ownership with which a root value comes into being. For a
// plain load or a block argument, which do not say, it is NoOwnership.
func (l *Leaves) Arrives(v sil.Value) sil.Ownership {
	f := l.F
	def, b := f.Def(v), f.Values[v].Block
	if def == nil {
		if b.Index == 0 {
			return conventionOf(f, v).Ownership()
		}
		term, edge := l.SoleEntry(b)
		if term == nil || term.Op != sil.OpTryApply {
			return sil.NoOwnership
		}
		def = term
		if edge == 1 {
			return sil.Owned
		}
	}
	switch def.Op {
	case sil.OpApply, sil.OpTryApply:
		if slices.ContainsFunc(def.Types[0].Func.Results, func(r sil.Param) bool { return r.Conv.Ownership() == sil.Owned }) {
			return sil.Owned
		}
	case sil.OpBeginApply:
		if i := slices.Index(def.Results, v); i < len(def.Types[0].Func.Yields) {
			return def.Types[0].Func.Yields[i].Conv.Ownership()
		}
	case sil.OpLoad:
		if len(def.Attrs) == 0 {
			return sil.NoOwnership
		}
		return sil.Owned
	case sil.OpAllocRef, sil.OpAllocRefDynamic, sil.OpAllocBox, sil.OpAllocExistentialBox, sil.OpPartialApply, sil.OpLoadWeak,
		sil.OpLoadUnowned, sil.OpStrongCopyUnownedValue, sil.OpStrongCopyUnmanagedValue, sil.OpCopyUnownedValue, sil.OpCopyBlock:
		return sil.Owned
	}
	return sil.Unowned
}

// counts is a lower bound on the counts that a function holds. Missing leaves have none.
type counts map[Leaf]int

// floor is the count at which a leaf stays once it sinks there, so that loops settle.
const floor = -3

// Held knows, at each instruction of a function without ownership, which objects are certainly alive.
type Held struct {
	*Leaves
	module    *sil.Module
	before    map[*sil.Instr]counts
	pinned    []bool // by leaf: kept alive by the caller throughout
	dependent []bool // by value: using it also uses some other object
}

// FindHeld analyses f, a function of m.
func FindHeld(m *sil.Module, f *sil.Function) *Held {
	h := &Held{Leaves: FindLeaves(f), module: m, before: map[*sil.Instr]counts{}}
	h.findPins()
	h.findDependents()
	outs, loops, spans := make([]counts, len(f.Blocks)), len(h.Graph.Headers()) > 0, h.FindSpans()
	for again := true; again; {
		again = false
		for _, i := range h.Graph.Order() {
			c := h.onEntry(f.Blocks[i], outs)
			for _, in := range f.Blocks[i].Instrs {
				h.before[in] = c
				c = h.after(in, c)
				if len(c) > fewCounts {
					c = withoutSpent(c, spans, in)
				}
			}
			if outs[i] == nil || !maps.Equal(outs[i], c) {
				outs[i], again = c, loops
			}
		}
	}
	return h
}

// fewCounts is how many leaves are carried along without asking whether they still matter.
const fewCounts = 8

// withoutSpent leaves out the leaves that are neither held nor mentioned after in.
func withoutSpent(c counts, spans *Spans, in *sil.Instr) counts {
	spent := func(x Leaf, n int) bool { return n <= 0 && spans.Over(x, in) }
	for x, n := range c {
		if spent(x, n) {
			kept := counts{}
			for x, n := range c {
				if !spent(x, n) {
					kept[x] = n
				}
			}
			return kept
		}
	}
	return c
}

func (h *Held) findPins() {
	h.pinned = make([]bool, h.Count())
	for x, root := range h.roots {
		def := h.F.Def(root)
		if def == nil || def.Op != sil.OpLoad {
			h.pinned[x] = def == nil && h.Arrives(root) == sil.Guaranteed
			continue
		}
		p := PlaceOf(h.F, def.Args[0])
		h.pinned[x] = p.IsConstant(h.module, h.F) && !h.isWritten(p) &&
			(p.Kind != ObjectPlace || lists.All(h.Of(p.Base), func(y Leaf) bool { return h.pinned[y] }))
	}
}

// isWritten reports whether the function itself changes a constant place, as initializers and deinits do.
func (h *Held) isWritten(p Place) bool {
	for in := range h.F.Instrs {
		for i, v := range in.Args {
			if !h.F.TypeOf(v).IsAddress() || !Writes(in, i) {
				continue
			}
			if q := PlaceOf(h.F, v); q.Base == p.Base && p.Via == nil || q.Via != nil && p.Via != nil && q.Via.Field() == p.Via.Field() {
				return true
			}
		}
	}
	return false
}

func (h *Held) findDependents() {
	h.dependent = make([]bool, len(h.F.Values))
	for again := true; again; {
		again = false
		for in := range h.F.Instrs {
			if in.Op != sil.OpMarkDependence && in.Op != sil.OpConvertEscapeToNoescape && !in.Has("on_stack") &&
				(in.Op == sil.OpApply || !slices.ContainsFunc(in.Args, func(v sil.Value) bool { return h.dependent[v] })) {
				continue
			}
			results := slices.Clone(in.Results)
			for _, t := range in.Targets {
				results = append(results, t.Block.Args...)
			}
			for _, v := range results {
				h.dependent[v], again = true, again || !h.dependent[v]
			}
		}
	}
}

func (h *Held) onEntry(b *sil.Block, outs []counts) counts {
	c := counts{}
	var preds []*sil.Block
	for _, p := range h.Graph.Preds(b.Index) {
		if outs[p] != nil {
			preds = append(preds, h.F.Blocks[p])
			maps.Copy(c, outs[p])
		}
	}
	for x := range c {
		for _, p := range preds {
			if !h.Absent(x, p) {
				c[x] = min(c[x], outs[p.Index][x])
			}
		}
	}
	for _, v := range b.Args {
		h.arrive(v, c)
	}
	// Counts only fall from one round to the next, which ends the iteration.
	if old, ok := h.before[b.Instrs[0]]; ok {
		for x, n := range old {
			c[x] = min(c[x], n)
		}
		for x := range c {
			c[x] = min(c[x], old[x])
		}
	}
	maps.DeleteFunc(c, func(_ Leaf, n int) bool { return n == 0 })
	return c
}

// arrive sets the counts of a root that is being defined.
func (h *Held) arrive(v sil.Value, c counts) {
	for _, p := range h.parts[v] {
		if h.roots[p.leaf] != v {
			continue
		}
		delete(c, p.leaf)
		if h.Arrives(v) == sil.Owned {
			c[p.leaf] = 1
		}
	}
}

// during returns the counts once in has taken its operands.
func (h *Held) during(in *sil.Instr, c counts) counts {
	shared := true
	change := func(v sil.Value, delta int) {
		for _, p := range h.parts[v] {
			if shared {
				c, shared = maps.Clone(c), false
			}
			if delta < 0 && c[p.leaf] <= 0 && IsRelease(in) {
				h.forget(c, p.leaf)
			}
			if c[p.leaf] > floor {
				c[p.leaf] += delta
			}
		}
	}
	switch in.Op {
	case sil.OpBr, sil.OpCondBr:
		for i, v := range in.Args {
			if phi, ok := (sil.Operand{Instr: in, Index: i}).Phi(); ok && len(h.Graph.Preds(h.F.Values[phi].Block.Index)) > 1 {
				change(v, -1)
			}
		}
	case sil.OpUnknown, sil.OpBuiltin, sil.OpUnmanagedReleaseValue:
		for _, v := range in.Args {
			change(v, -1)
		}
	case sil.OpStore:
		change(in.Args[0], -1)
		if old, ok := Overwritten(in); ok {
			change(old, +1)
		}
	default:
		Transfers(h.F, in, change)
	}
	return c
}

// forget drops what is known of the leaves whose count a release of x, which is not held, may have used up.
func (h *Held) forget(c counts, x Leaf) {
	vague := func(x Leaf) bool { return h.Arrives(h.roots[x]) == sil.NoOwnership }
	maps.DeleteFunc(c, func(y Leaf, n int) bool { return n > 0 && (vague(y) || !vague(x)) })
}

// Overwritten returns the value that a plain store replaces, if the instruction before it loaded that.
func Overwritten(store *sil.Instr) (sil.Value, bool) {
	instrs := store.Block.Instrs
	for _, in := range slices.Backward(instrs[:slices.Index(instrs, store)]) {
		if in.Op == sil.OpLoad && in.Args[0] == store.Args[1] {
			return in.Results[0], true
		}
		if !IsInert(in) && !IsRetain(in) {
			break
		}
	}
	return 0, false
}

func (h *Held) after(in *sil.Instr, c counts) counts {
	c = h.during(in, c)
	for _, v := range in.Results {
		if parts := h.parts[v]; len(parts) > 0 && h.roots[parts[0].leaf] == v {
			c = maps.Clone(c)
			h.arrive(v, c)
		}
	}
	return c
}

// Survives reports whether the objects of key outlive in even if the function holds the counts of spare less.
func (h *Held) Survives(in *sil.Instr, key, spare Key) bool {
	return h.alive(h.during(in, h.before[in]), h.In(key, in.Block), spare)
}

// Owns reports whether the function holds a count of each leaf of key just before in.
func (h *Held) Owns(in *sil.Instr, key Key) bool {
	return !slices.ContainsFunc(h.In(key, in.Block), func(x Leaf) bool { return h.before[in][x] < 1 })
}

func (h *Held) alive(c counts, key, spare Key) bool {
	return !slices.ContainsFunc(key, func(x Leaf) bool {
		n := c[x]
		for _, y := range spare {
			if y == x {
				n--
			}
		}
		// A function that has handed on a count which it does not hold has spent the caller's.
		return n < 1 && (!h.pinned[x] || n < 0)
	})
}

// MayFree reports whether some object could die during in, if the function holds the counts of spare less.
func (h *Held) MayFree(in *sil.Instr, spare Key) bool {
	if IsRelease(in) && !h.F.IsNoCopy(h.F.TypeOf(in.Args[0])) {
		return !h.Survives(in, h.Of(in.Args[0]), spare)
	}
	return Effect(h.module, h.F, in)&sil.EffectDestroy != 0
}

// IsBarrier reports whether no deinit may move across in.
func (h *Held) IsBarrier(in *sil.Instr) bool { return IsBarrier(h.module, h.F, in) }

// MayCheckUniqueness reports whether in, or a function that it calls, may read a reference count.
func (h *Held) MayCheckUniqueness(in *sil.Instr) bool { return MayCheckUniqueness(h.module, h.F, in) }

// MayReorderDeinits reports whether a program could tell if the objects of key died during in, and not after it.
func (h *Held) MayReorderDeinits(in *sil.Instr, key Key) bool {
	return MayRunDeinit(h.module, h.F, in) && slices.ContainsFunc(key, func(x Leaf) bool { return !DiesUnseen(h.F, h.F.TypeOf(h.roots[x])) })
}

// OperandsLive reports whether every object that in needs is alive for all of
// it even if the function holds the counts of spare less, and they were the last.
func (h *Held) OperandsLive(in *sil.Instr, spare Key) bool {
	if IsInert(in) {
		return true
	}
	consumed := map[sil.Value]int{}
	Transfers(h.F, in, func(v sil.Value, delta int) { consumed[v] -= min(delta, 0) })
	before, during := h.before[in], h.during(in, h.before[in])
	if IsRetain(in) {
		during = before
	}
	for _, v := range in.Args {
		c, object := during, v
		if consumed[v] > 0 {
			c, consumed[v] = before, consumed[v]-1
		}
		if h.F.TypeOf(v).IsAddress() {
			p := PlaceOf(h.F, v)
			// A stack slot may borrow its content without a count.
			if p.Kind == UnknownPlace || p.Kind == StackPlace && in.Op != sil.OpLoad && in.Op != sil.OpStore {
				return false
			}
			object = p.Base
		}
		if h.dependent[v] || !h.alive(c, h.In(h.Of(object), in.Block), spare) {
			return false
		}
	}
	return true
}
