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

// doubtPadding covers a value that is no whole number of bytes, and another type at the same place.
func (p *pair) doubtPadding() {
	const reason = "where the bits of a value that is no whole number of bytes lie in memory is not specified"
	b, all := p.b, slices.Concat(p.src.touches, p.tgt.touches)
	for _, odd := range all {
		t := odd.accessedType()
		if t == nil || odd.mode != llvm.Write || t.IsAggregate() || p.src.layout.SizeInBits(t)%8 == 0 {
			continue
		}
		for _, other := range all {
			if u := other.accessedType(); u != nil && !u.Equal(t) {
				both := b.And(odd.cond, other.cond, p.overlaps(odd, other))
				if p.approximate(b.And(both, b.Bool(other.mode == llvm.Read)), reason); p.src.layout.BigEndian {
					p.unmodelled(both, reason)
				}
			}
		}
	}
}

// readsPointerBytes reports whether, in m, an integer load reads bytes that the run stored as a pointer.
func (r *run) readsPointerBytes(m *smt.Model) bool {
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
