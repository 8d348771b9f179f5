package interproc

import (
	"slices"

	"github.com/assay-tv/assay/internal/lists"
	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/ir/llvm/callsite"
)

// dischargeMarks deals with the passes that change nothing but marks on calls, where a new mark is evidently true.
func (w *rewriting) dischargeMarks() {
	if w.src.edited || w.src.NumValues != w.tgt.NumValues {
		return
	}
	ours, hidesFrame := slices.Collect(w.src.Instrs()), !showsFrame(w.tgt.Function)
	var frame *flow
	for i, in := range slices.Collect(w.tgt.Instrs()) {
		if in.Call == nil || i >= len(ours) || ours[i].Call == nil {
			continue
		}
		if in.Flags.Has(llvm.Tail) && !ours[i].Flags.Has(llvm.Tail) && hidesFrame {
			if frame == nil {
				frame = flowOf(slotsOf(w.tgt.Function), w.tgt.Users())
			}
			if !frame.mayReach(in) || ignoresProgramMemory(in) {
				in.Flags, w.tgt.edited = in.Flags&^llvm.Tail, true
			}
		}
		if list := in.Metadata.Get("callees"); list != nil && ours[i].Metadata.Get("callees") == nil {
			w.src.listCallees(ours[i], list)
		}
	}
}

// slotsOf lists the pointers into the frame of f, which a tail call may not access.
func slotsOf(f *llvm.Function) (slots []llvm.Value) {
	for _, p := range f.Params {
		if len(only(p.Attrs, llvm.AttrByVal, llvm.AttrInAlloca, llvm.AttrPreallocated)) > 0 {
			slots = append(slots, p)
		}
	}
	for in := range f.Instrs() {
		if in.Op == llvm.OpAlloca {
			slots = append(slots, in)
		}
	}
	return slots
}

// showsFrame reports whether there may be other ways into the frame of f than its slots.
func showsFrame(f *llvm.Function) bool {
	return f.Sig.Variadic || f.HasInstr(func(in *llvm.Instr) bool {
		name := callsite.Intrinsic(in)
		return name == "stacksave" || slices.Contains(frameIntrinsics, name) || in.Call != nil && callsite.Has(in, llvm.AttrReturnsTwice)
	})
}

// ignoresProgramMemory reports whether a call accesses nothing that a pointer can lead to.
func ignoresProgramMemory(call *llvm.Instr) bool {
	effects := effectsOf(call)
	effects[llvm.InaccessibleMem] = llvm.NoAccess
	return effects == llvm.MemoryEffects{} && lists.All(call.Args, func(v llvm.Value) bool { return !v.Type().IsPointer() })
}

// listCallees gives an indirect call of the source a list of callees, if the source's module passes it no other function.
func (b *body) listCallees(call *llvm.Instr, list *llvm.Metadata) {
	ours := &llvm.Metadata{ID: -1}
	for _, md := range list.Elems {
		if md == nil || md.Value == nil {
			return
		}
		f, ok := md.Value.(*llvm.Function)
		if !ok || b.Parent.Func(f.Name) == nil {
			return
		}
		ours.Elems = append(ours.Elems, &llvm.Metadata{Kind: llvm.MetadataValue, ID: -1, Value: b.Parent.Func(f.Name)})
	}
	seen := map[llvm.Value]bool{}
	var isListed func(v llvm.Value) bool
	isListed = func(v llvm.Value) bool {
		if seen[v] || leadsNowhere(v, b.Function) {
			return true
		}
		seen[v] = true
		switch v := v.(type) {
		case *llvm.Instr:
			return v.Op == llvm.OpPhi && lists.All(v.Args, isListed) || v.Op == llvm.OpSelect && lists.All(v.Args[1:], isListed)
		case *llvm.Param:
			f := v.Parent
			if f == b.Function {
				f = b.original
			}
			calls, _ := callsOf(f)
			return hasOnlyKnownCalls(f) && !v.Attrs.Has(llvm.AttrByVal) && lists.All(argumentsFor(v, calls), isListed)
		}
		return slices.ContainsFunc(ours.Elems, func(md *llvm.Metadata) bool { return md.Value == v })
	}
	if len(ours.Elems) > 0 && isListed(call.Call.Callee) {
		call.Metadata, b.edited = append(call.Metadata, llvm.Attachment{Kind: "callees", Node: ours}), true
	}
}
