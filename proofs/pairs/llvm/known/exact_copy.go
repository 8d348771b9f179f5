package known

import (
	"fmt"
	"math/big"
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
)

// copyExactly makes the target's loads and stores carry bytes as a memcpy does. The source stays as it is.
//
//	                              call void @llvm.memcpy(ptr %slot, ptr %from, i64 8)
//	%v = load i64, ptr %from      %v = load i64, ptr %from
//	store i64 %v, ptr %to         store i64 %v, ptr %to
//	                              call void @llvm.memcpy(ptr %to, ptr %slot, i64 8)
//
// The load and the store stay, so a wrong address, alignment, order or piece of metadata still shows.
func copyExactly(src, tgt *llvm.Function) (_, _ *llvm.Function, ok bool) {
	if copiedBytes(tgt) >= copiedBytes(src) || tgt.Parent.TypedPointers {
		return nil, nil, false
	}
	e, before, after := newCopyEditor(tgt), countMoves(src), countMoves(tgt)
	for _, block := range e.f.Blocks {
		for _, in := range block.Instrs {
			if m, ok := moveOf(in); ok && after[m] > before[m] {
				value := in.Args[0].(*llvm.Instr)
				e.addAfter(in, e.copy(in.Args[1], e.slotOf(value), value.Typ))
			} else if whole, offset := fieldOf(in); whole != nil {
				e.loadField(in, whole, offset)
			}
		}
	}
	e.insertAll()
	return src, e.f, len(e.slots) > 0
}

// move is a kind of store of a loaded value. Those that the source has as many of are the program's own, and are
// left as they are: the proof is much cheaper where the two sides agree.
type move struct {
	typ     string
	hasTBAA bool
}

func moveOf(in *llvm.Instr) (move, bool) {
	if in.Op != llvm.OpStore || !isPlain(in) || !carriesBytes(in.Args[0], map[llvm.Value]bool{}) {
		return move{}, false
	}
	return move{in.Args[0].Type().String(), in.Metadata.Get("tbaa") != nil}, true
}

func countMoves(f *llvm.Function) map[move]int {
	counts := map[move]int{}
	for in := range f.Instrs() {
		if m, ok := moveOf(in); ok {
			counts[m]++
		}
	}
	return counts
}

// copiedBytes adds up the constant lengths of a function's copies.
func copiedBytes(f *llvm.Function) (sum uint64) {
	for in := range f.Instrs() {
		if isCopy(in) {
			length, _ := smallConstant(in.Args[2])
			sum += length
		}
	}
	return sum
}

func smallConstant(v llvm.Value) (n uint64, ok bool) {
	if c, ok := v.(*llvm.Const); ok && c.Kind == llvm.ConstInt && c.Int.BitLen() <= 32 {
		return c.Int.Uint64(), true
	}
	return 0, false
}

// carriesBytes reports whether a value comes from a load that may stand for a copy, directly or through phis.
func carriesBytes(v llvm.Value, seen map[llvm.Value]bool) bool {
	in, ok := v.(*llvm.Instr)
	if !ok || in.Parent == nil || seen[v] {
		return false
	}
	seen[v] = true
	if in.Op == llvm.OpPhi {
		// Nothing can be put before an exception pad, or between an invoke and the edge on which its result arrives.
		isOddEdge := func(from *llvm.Block) bool {
			return from.Terminator().Op != llvm.OpBr && from.Terminator().Op != llvm.OpSwitch
		}
		return !slices.ContainsFunc(in.Blocks, isOddEdge) &&
			slices.ContainsFunc(in.Args, func(arg llvm.Value) bool { return carriesBytes(arg, seen) })
	}
	// These make the value poison, which a copy of the bytes would hide.
	limitsValue := func(a llvm.Attachment) bool {
		return slices.Contains([]string{"range", "nonnull", "align", "nofpclass"}, a.Kind)
	}
	return in.Op == llvm.OpLoad && isPlain(in) && !slices.ContainsFunc(in.Metadata, limitsValue) &&
		!in.Typ.IsAggregate() && !in.Typ.HasScalable() && in.Parent.Parent.Parent.Layout.SizeInBits(in.Typ.Scalar())%8 == 0
}

// copyEditor gathers the instructions to add to a function.
type copyEditor struct {
	f      *llvm.Function
	slots  map[*llvm.Instr]*llvm.Instr   // the alloca that holds the bytes of a value
	before map[*llvm.Instr][]*llvm.Instr // what goes in front of an instruction
	after  map[*llvm.Instr][]*llvm.Instr // what goes behind it, ahead of what goes in front of the next
	entry  []*llvm.Instr
}

func newCopyEditor(f *llvm.Function) *copyEditor {
	type additions = map[*llvm.Instr][]*llvm.Instr
	return &copyEditor{f: editable(f), slots: map[*llvm.Instr]*llvm.Instr{}, before: additions{}, after: additions{}}
}

func (e *copyEditor) addBefore(next, in *llvm.Instr) {
	in.Pos, e.before[next] = next.Pos, append(e.before[next], in)
}
func (e *copyEditor) addAfter(last, in *llvm.Instr) {
	in.Pos, e.after[last] = last.Pos, append(e.after[last], in)
}

func (e *copyEditor) newSlot(t *llvm.Type) *llvm.Instr {
	slot := &llvm.Instr{Op: llvm.OpAlloca, Typ: llvm.PointerType(0), ElemType: t, Align: 1, Pos: e.f.Pos}
	e.entry = append(e.entry, slot)
	return slot
}

// slotOf returns the slot for a value that carries bytes, and sees to it that the slot is filled where the value is defined.
func (e *copyEditor) slotOf(v *llvm.Instr) *llvm.Instr {
	if e.slots[v] != nil {
		return e.slots[v]
	}
	slot := e.newSlot(v.Typ)
	e.slots[v] = slot
	if v.Op == llvm.OpLoad {
		e.addBefore(v, e.copy(slot, v.Args[0], v.Typ))
		return slot
	}
	// The phis of a block take their values at once, so each edge fills a second slot.
	incoming := e.newSlot(v.Typ)
	phis := v.Parent.Phis()
	e.addAfter(phis[len(phis)-1], e.copy(slot, incoming, v.Typ))
	for i, arg := range v.Args {
		if end := v.Blocks[i].Terminator(); carriesBytes(arg, map[llvm.Value]bool{}) {
			e.addBefore(end, e.copy(incoming, e.slotOf(arg.(*llvm.Instr)), v.Typ))
		} else {
			e.addBefore(end, &llvm.Instr{Op: llvm.OpStore, Typ: llvm.BasicType(llvm.TypeVoid), Args: []llvm.Value{arg, incoming}, Align: 1})
		}
	}
	return slot
}

func integer(bits int, n uint64) llvm.Value {
	return llvm.IntConst(llvm.IntType(bits), new(big.Int).SetUint64(n))
}

// copy returns a memcpy of the bytes of one value.
func (e *copyEditor) copy(to, from llvm.Value, t *llvm.Type) *llvm.Instr {
	m, void := e.f.Parent, llvm.BasicType(llvm.TypeVoid)
	args := []llvm.Value{to, from, integer(64, m.Layout.StoreSize(t)), integer(1, 0)}
	name := fmt.Sprintf("llvm.memcpy.p%d.p%d.i64", to.Type().AddrSpace, from.Type().AddrSpace)
	callee := m.Func(name)
	if callee == nil {
		callee = &llvm.Function{Symbol: llvm.Symbol{Name: name, Typ: llvm.PointerType(0), Parent: m}, Implicit: true}
		callee.Sig = &llvm.Type{Kind: llvm.TypeFunc, Elem: void}
		for _, arg := range args {
			callee.Sig.Fields, callee.Params = append(callee.Sig.Fields, arg.Type()), append(callee.Params, &llvm.Param{Typ: arg.Type()})
		}
		callee.Renumber()
		m.Funcs = append(m.Funcs, callee)
	}
	call := &llvm.Call{Callee: callee, Sig: callee.Sig, ArgAttrs: make([]llvm.Attrs, len(args))}
	return &llvm.Instr{Op: llvm.OpCall, Typ: void, Args: args, Call: call}
}

func (e *copyEditor) insertAll() {
	for _, block := range e.f.Blocks {
		all := e.entry
		for _, in := range block.Instrs {
			all = append(append(append(all, e.before[in]...), in), e.after[in]...)
		}
		block.Instrs, e.entry = all, nil
	}
	e.f.Renumber()
}
