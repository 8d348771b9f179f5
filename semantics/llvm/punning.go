package llvm

import (
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics/internal/memory"
	"github.com/assay-tv/assay/smt"
)

// This file keeps verdicts from resting on reads of memory at another type
// than it was written, where the LangRef leaves the result open.

// accessedType returns the type of a load or a store, or nil.
func (t touch) accessedType() *llvm.Type {
	switch {
	case t.instr != nil && t.instr.Op == llvm.OpLoad:
		return t.instr.Typ
	case t.instr != nil && t.instr.Op == llvm.OpStore:
		return t.instr.Args[0].Type()
	}
	return nil
}

// readsPointerBytes reports whether, in m, an integer load reads bytes that the run stored as a pointer.
func (r *Run) readsPointerBytes(m *smt.Model) bool {
	storesPointer := func(t touch) bool {
		return t.mode == llvm.Write && t.accessedType() != nil && t.accessedType().IsPointer()
	}
	return slices.ContainsFunc(r.touches, func(load touch) bool {
		t := load.accessedType()
		return t != nil && load.mode == llvm.Read && !t.Contains((*llvm.Type).IsPointer) && m.Holds(load.cond) &&
			slices.ContainsFunc(r.touches, func(store touch) bool {
				return storesPointer(store) && m.Holds(r.b.And(store.cond, r.overlaps(store, load))) &&
					!m.Holds(r.world.Is(r.world.BlockOf(r.mem.Load(load.before, load.Access, 1, true).Prov), memory.Null))
			})
	})
}

// storedInteger reports whether the run has stored an integer plainly at a place, or to a slot that was then copied there.
func (r *Run) storedInteger(at memory.Access) *smt.Term {
	found, place := r.b.False(), r.byteAt(at.Pointer)
	for i, t := range slices.Backward(r.touches) {
		if t.mode != llvm.Write || !r.overlaps(t, place).IsTrue() {
			continue
		}
		if stored := t.accessedType(); stored != nil && stored.IsInt() {
			found = r.b.Or(found, t.cond)
		} else if from := r.touches[max(i-1, 0)]; stored == nil && from.instr == t.instr && from.mode == llvm.Read {
			place.Pointer = memory.Pointer{Prov: from.Prov, Addr: r.b.Add(from.Addr, r.b.Sub(place.Addr, t.Addr))}
		}
	}
	return found
}
