package llvm

import (
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics"
	"github.com/assay-tv/assay/semantics/memory"
	"github.com/assay-tv/assay/smt"
)

// failedProbe is a comparison of memory, and the condition under which it fails.
type failedProbe struct {
	probe
	fails *smt.Term
}

// memoryTables describes the objects that the traces mention, and any byte that differs.
func (p *pair) memoryTables(m *smt.Model) []semantics.Table {
	var tables []semantics.Table
	if i := slices.IndexFunc(p.probes, func(f failedProbe) bool { return m.Holds(f.fails) }); i >= 0 {
		tables = append(tables, p.differenceTable(m, p.probes[i].probe))
	}
	if objects := p.src.ObjectTable(m); len(objects.Rows) > 0 {
		tables = append(tables, objects)
	}
	return tables
}

// differenceTable shows the value that holds the differing byte, at the type of
// the last store there, or else the byte alone. A byte that is poison on both sides is shown bit by bit.
func (p *pair) differenceTable(m *smt.Model, f probe) semantics.Table {
	byteAt := p.ByteAt(f.at)
	row := p.differenceRow(m, f, f.at, llvm.IntType(8))
	if row[2] == "poison" && row[3] == "poison" {
		row = p.differenceRow(m, f, f.at, &llvm.Type{Kind: llvm.TypeVector, Len: 8, Elem: llvm.IntType(1)})
	}
	for _, access := range slices.Concat(p.tgt.Touches, p.src.Touches) {
		if t := access.AccessedType(); t != nil && access.Mode == llvm.Write && m.Holds(p.B.And(access.Cond, p.Overlaps(access, byteAt))) {
			if whole := p.differenceRow(m, f, access.Pointer, t); whole[2] != whole[3] {
				row = whole
			}
		}
	}
	return semantics.Table{Kind: semantics.MemoryTable, Title: "memory that differs", Header: []string{"place", "type", "source", "target"},
		Rows: []semantics.Row{{Cells: row, Marked: true}}}
}

func (p *pair) differenceRow(m *smt.Model, f probe, at memory.Pointer, t *llvm.Type) []string {
	b := p.B
	fixed := func(t *smt.Term) *smt.Term { return b.Const(t.Sort(), m.Eval(t)) }
	held := func(r *run, st memory.State, addr *smt.Term) string {
		return r.ShowMemory(m, st, memory.Pointer{Prov: fixed(at.Prov), Addr: fixed(addr)}, t)
	}
	return []string{p.src.ShowPointer(m, at.Prov, at.Addr), t.String(),
		held(p.src, f.src, at.Addr), held(p.tgt, f.tgt, b.Add(at.Addr, b.Sub(f.theirs.Addr, f.at.Addr)))}
}
