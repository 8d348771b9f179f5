package llvm

import (
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics/memory"
	"github.com/assay-tv/assay/smt"
)

// This file keeps verdicts from resting on reads of memory at another type
// than it was written, where the LangRef leaves the result open.

// AccessedType returns the type of a load or a store, or nil.
func (t Touch) AccessedType() *llvm.Type {
	switch {
	case t.Instr != nil && t.Instr.Op == llvm.OpLoad:
		return t.Instr.Typ
	case t.Instr != nil && t.Instr.Op == llvm.OpStore:
		return t.Instr.Args[0].Type()
	}
	return nil
}

// ReadsPointerBytes reports whether, in m, an integer load reads bytes that the run stored as a pointer.
func (r *Run) ReadsPointerBytes(m *smt.Model) bool {
	storesPointer := func(t Touch) bool {
		return t.Mode == llvm.Write && t.AccessedType() != nil && t.AccessedType().IsPointer()
	}
	return slices.ContainsFunc(r.Touches, func(load Touch) bool {
		t := load.AccessedType()
		return t != nil && load.Mode == llvm.Read && !t.Contains((*llvm.Type).IsPointer) && m.Holds(load.Cond) &&
			slices.ContainsFunc(r.Touches, func(store Touch) bool {
				return storesPointer(store) && m.Holds(r.B.And(store.Cond, r.Overlaps(store, load))) &&
					!m.Holds(r.World.Is(r.World.BlockOf(r.Mem.Load(load.Before, load.Access, 1, true).Prov), memory.Null))
			})
	})
}

// storedInteger reports whether the run has stored an integer plainly at a place, or to a slot that was then copied there.
func (r *Run) storedInteger(at memory.Access) *smt.Term {
	found, place := r.B.False(), r.ByteAt(at.Pointer)
	for i, t := range slices.Backward(r.Touches) {
		if t.Mode != llvm.Write || !r.Overlaps(t, place).IsTrue() {
			continue
		}
		if stored := t.AccessedType(); stored != nil && stored.IsInt() {
			found = r.B.Or(found, t.Cond)
		} else if from := r.Touches[max(i-1, 0)]; stored == nil && from.Instr == t.Instr && from.Mode == llvm.Read {
			place.Pointer = memory.Pointer{Prov: from.Prov, Addr: r.B.Add(from.Addr, r.B.Sub(place.Addr, t.Addr))}
		}
	}
	return found
}
