package llvm

import (
	"fmt"
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics"
	"github.com/assay-tv/assay/semantics/internal/memory"
	"github.com/assay-tv/assay/smt"
)

// failedProbe is a comparison of memory, and the condition under which it fails.
type failedProbe struct {
	probe
	fails *smt.Term
}

// object is a block as it is in one model.
type object struct {
	name        string
	start, size uint64
	exists      bool
}

// objectOf names the blocks that the function does not know obj1, obj2 and so on, as it meets them.
func (r *run) objectOf(m *smt.Model, id memory.ID) object {
	start, end := r.mem.Extent(r.world.Term(id))
	o := object{start: m.Eval(start).Uint64(), size: m.Eval(r.b.Sub(end, start)).Uint64()}
	o.exists = m.Holds(r.mem.Holds(memory.Pointer{Prov: r.world.Untagged(id), Addr: start}, r.world.Address(0), memory.Region{Bits: r.world.Width()}))
	if block := r.mem.Block(id); block != nil {
		o.name = block.Name
		return o
	}
	if !o.exists {
		return o
	}
	if !slices.Contains(r.shown, id) {
		r.shown = append(r.shown, id)
	}
	o.name = fmt.Sprint("obj", 1+slices.Index(r.shown, id))
	return o
}

// showPointer spells a pointer as an object and an offset, or as a bare address.
func (r *run) showPointer(m *smt.Model, prov, addr *smt.Term) string {
	id, at := memory.ID(m.Eval(r.world.BlockOf(prov)).Uint64()), m.Eval(addr).Uint64()
	o := r.objectOf(m, id)
	switch offset := smt.FromInt(addr.Sort(), int64(at-o.start)).Signed(addr.Width()); {
	case (o.name == "" || !o.exists) && at == 0:
		return "null"
	case o.name == "":
		return fmt.Sprintf("address %#x", at)
	case !o.exists:
		return fmt.Sprintf("address %#x, based on %s", at, o.name)
	case offset.Sign() == 0:
		return o.name
	default:
		return fmt.Sprintf("%s%+d", o.name, offset)
	}
}

// memoryTables describes the objects that the traces mention, and any byte that differs.
func (p *pair) memoryTables(m *smt.Model) []semantics.Table {
	var tables []semantics.Table
	if i := slices.IndexFunc(p.probes, func(f failedProbe) bool { return m.Holds(f.fails) }); i >= 0 {
		tables = append(tables, p.differenceTable(m, p.probes[i].probe))
	}
	objects := semantics.Table{Kind: semantics.MemoryTable, Title: "objects from outside", Header: []string{"object", "address", "bytes", "on entry"}}
	for _, id := range p.shown {
		o, term, state := p.src.objectOf(m, id), p.world.Term(id), "writable"
		if !m.Holds(p.src.mem.Alive(memory.State{}, term)) {
			state = "freed"
		} else if m.Holds(p.src.mem.ReadOnly(term)) {
			state = "constant"
		}
		objects.Rows = append(objects.Rows, semantics.Row{Cells: []string{o.name, fmt.Sprintf("%#x", o.start), fmt.Sprint(o.size), state}})
	}
	if len(objects.Rows) > 0 {
		tables = append(tables, objects)
	}
	return tables
}

// differenceTable shows the value that holds the differing byte, at the type of
// the last store there, or else the byte alone.
func (p *pair) differenceTable(m *smt.Model, f probe) semantics.Table {
	byteAt := p.byteAt(f.at)
	row := p.differenceRow(m, f, f.at, llvm.IntType(8))
	for _, access := range slices.Concat(p.tgt.touches, p.src.touches) {
		if t := access.accessedType(); t != nil && access.mode == llvm.Write && m.Holds(p.b.And(access.cond, p.overlaps(access, byteAt))) {
			if whole := p.differenceRow(m, f, access.Pointer, t); whole[2] != whole[3] {
				row = whole
			}
		}
	}
	return semantics.Table{Kind: semantics.MemoryTable, Title: "memory that differs", Header: []string{"place", "type", "source", "target"},
		Rows: []semantics.Row{{Cells: row, Marked: true}}}
}

func (p *pair) differenceRow(m *smt.Model, f probe, at memory.Pointer, t *llvm.Type) []string {
	b := p.b
	fixed := func(t *smt.Term) *smt.Term { return b.Const(t.Sort(), m.Eval(t)) }
	held := func(r *run, st memory.State, addr *smt.Term) string {
		r.memory = st
		v := r.load(memory.Access{Pointer: memory.Pointer{Prov: fixed(at.Prov), Addr: fixed(addr)}}, t)
		return r.showLanes(t, func(i int, t *llvm.Type) string {
			if m.Holds(v[i].poison) || !r.isUndefIn(m, v[i].bits) {
				return r.showLane(m, v[i], t)
			}
			return "undef"
		})
	}
	return []string{p.src.showPointer(m, at.Prov, at.Addr), t.String(),
		held(p.src, f.src, at.Addr), held(p.tgt, f.tgt, b.Add(at.Addr, b.Sub(f.theirs.Addr, f.at.Addr)))}
}

// isUndefIn reports whether a term has more than one value in m.
func (r *run) isUndefIn(m *smt.Model, t *smt.Term) bool {
	return t.Marked() && !r.b.Specializer(m, (*smt.Term).Marked)(t).IsConst()
}
