package known

import "github.com/assay-tv/assay/ir/llvm"

// loadFieldsAgain has the target load a field by itself where it takes it out of a wider load. The source stays as it is.
func loadFieldsAgain(src, tgt *llvm.Function) (_, _ *llvm.Function, ok bool) {
	// GVN uses a load that is there already. To widen one would be another bug.
	isForwarded := func(in *llvm.Instr) bool {
		whole, _ := fieldOf(in)
		return whole != nil && src.HasInstr(func(old *llvm.Instr) bool { return old.Op == llvm.OpLoad && old.Typ.Equal(whole.Typ) })
	}
	if count(tgt, isForwarded) <= count(src, isForwarded) || tgt.Parent.TypedPointers {
		return nil, nil, false
	}
	e := newCopyEditor(tgt)
	for in := range e.f.Instrs() {
		if whole, offset := fieldOf(in); isForwarded(in) {
			e.loadField(in, whole, offset)
		}
	}
	e.insertAll()
	return src, e.f, true
}

// fieldOf recognises "trunc (lshr %v, 32)", which takes some bytes out of a value that carries them. It
// returns that value and the offset of the bytes, or nil. A flag on either instruction is a claim that has to be checked.
func fieldOf(trunc *llvm.Instr) (whole *llvm.Instr, offset uint64) {
	if trunc.Op != llvm.OpTrunc || !trunc.Typ.IsInt() || trunc.Flags != 0 {
		return nil, 0
	}
	from, shift := trunc.Args[0], uint64(0)
	if in, ok := from.(*llvm.Instr); ok && in.Op == llvm.OpLShr && in.Flags == 0 {
		if amount, ok := smallConstant(in.Args[1]); ok {
			from, shift = in.Args[0], amount
		}
	}
	end, width := shift+uint64(trunc.Typ.Bits), uint64(from.Type().Bits)
	if in, ok := from.(*llvm.Instr); ok && in.Op == llvm.OpBitCast {
		from = in.Args[0]
	}
	if shift%8 != 0 || end%8 != 0 || end > width || !carriesBytes(from, map[llvm.Value]bool{}) {
		return nil, 0
	}
	if trunc.Parent.Parent.Parent.Layout.BigEndian {
		shift = width - end
	}
	return from.(*llvm.Instr), shift / 8
}

// loadField turns the trunc that takes a field into a load of that field's bytes.
func (e *copyEditor) loadField(trunc, whole *llvm.Instr, offset uint64) {
	slot := e.slotOf(whole)
	field := &llvm.Instr{Op: llvm.OpGetElementPtr, Typ: slot.Typ, ElemType: llvm.IntType(8), Args: []llvm.Value{slot, integer(64, offset)}}
	e.addBefore(trunc, field)
	trunc.Op, trunc.Args, trunc.Align = llvm.OpLoad, []llvm.Value{field}, 1
}
