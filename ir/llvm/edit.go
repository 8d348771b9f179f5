package llvm

import (
	"iter"
	"slices"
)

// Renumber repairs the IDs, indices and parents in f after its lists of blocks
// or instructions were edited. Unnamed values keep their Slot unless it is taken.
func (f *Function) Renumber() {
	taken := map[int]bool{}
	var clashes []*int
	keep := func(name string, slot *int) {
		if name == "" && taken[*slot] {
			clashes = append(clashes, slot)
		} else if name == "" {
			taken[*slot] = true
		}
	}
	for i, param := range f.Params {
		param.ID, param.Parent = i, f
		keep(param.Name, &param.Slot)
	}
	f.NumValues = len(f.Params)
	for i, b := range f.Blocks {
		b.Index, b.Parent = i, f
		keep(b.Name, &b.Slot)
		for _, in := range b.Instrs {
			in.ID, in.Parent = f.NumValues, b
			f.NumValues++
			if !in.Typ.IsVoid() {
				keep(in.Name, &in.Slot)
			}
		}
	}
	free := 0
	for _, slot := range clashes {
		for taken[free] {
			free++
		}
		*slot, taken[free] = free, true
	}
}

// debugOperands yields the values that in names for debuggers alone, wrapped in metadata.
func (in *Instr) debugOperands() iter.Seq[*Value] {
	var places []*Value
	var visit func(md *Metadata)
	visit = func(md *Metadata) {
		if md == nil || md.ID >= 0 {
			return
		}
		if md.Value != nil {
			places = append(places, &md.Value)
		}
		for _, field := range md.fields {
			visit(field.node)
		}
	}
	for operand := range in.Operands() {
		if md, ok := (*operand).(*Metadata); ok {
			visit(md)
		}
	}
	for _, r := range in.Debug {
		for _, md := range r.args {
			visit(md)
		}
	}
	return slices.Values(places)
}

// ReplaceUses makes the instructions and debug records of f use with wherever
// they used old. It does not look inside constants.
func (f *Function) ReplaceUses(old, with Value) {
	replace := func(places iter.Seq[*Value]) {
		for place := range places {
			if *place == old {
				*place = with
			}
		}
	}
	for in := range f.Instrs() {
		replace(in.Operands())
		replace(in.debugOperands())
	}
}

// Remove deletes the instructions for which dead is true, and renumbers f. Their
// debug records move to the next instruction, and their uses in debug
// information become poison. Replace their other uses first.
func (f *Function) Remove(dead func(*Instr) bool) {
	removed := map[Value]bool{}
	for _, b := range f.Blocks {
		var kept []*Instr
		var records []DebugRecord
		for _, in := range b.Instrs {
			records = append(records, in.Debug...)
			if dead(in) {
				removed[in] = true
				continue
			}
			in.Debug, records = records, nil
			kept = append(kept, in)
		}
		b.Instrs = kept
	}
	for in := range f.Instrs() {
		for place := range in.debugOperands() {
			if removed[*place] {
				*place = &Const{Kind: ConstPoison, Typ: (*place).Type()}
			}
		}
	}
	f.Renumber()
}
