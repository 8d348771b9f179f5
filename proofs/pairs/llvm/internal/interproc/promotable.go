package interproc

import (
	"cmp"
	"slices"

	"github.com/assay-tv/assay/internal/lists"
	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/ir/llvm/callsite"
)

// This file says when the loads through a parameter may move to the callers: they must give the same value there, and must not trap.

// part is what a function loads at one offset from a parameter.
type part struct {
	offset, size int64
	typ          *llvm.Type
	align        uint64 // the greatest that a load states
	loads        []*llvm.Instr
	certain      *llvm.Instr // the first load that every call of the function is sure to run, or nil
}

// canChangeParams reports whether nothing but the body and the calls of f depends on which parameters it has.
func canChangeParams(f *llvm.Function, calls []*llvm.Instr) bool {
	isTied := func(attrs llvm.Attrs) bool {
		return len(only(attrs, llvm.AttrSpeculatable, llvm.AttrAllocSize, llvm.AttrAllocKind)) > 0
	}
	isMustTail := func(in *llvm.Instr) bool { return in.Flags.Has(llvm.MustTail) }
	return f.HasExactDefinition() && !f.Sig.Variadic && !isTied(f.Attrs) && !f.HasInstr(isMustTail) &&
		!slices.ContainsFunc(calls, func(call *llvm.Instr) bool {
			return isMustTail(call) || isTied(call.Call.Attrs) || call.Call.CallConv != f.CallConv
		})
}

// partsOf returns what a function loads through a parameter, in the order of the offsets, if the callers may load it instead.
func partsOf(param *llvm.Param, calls []*llvm.Instr) (parts []*part, ok bool) {
	f := param.Parent
	dl := f.Parent.Layout
	if !param.Typ.IsPointer() || !isOrdinaryPointer(param, calls) {
		return nil, false
	}
	isPrivate := param.Attrs.Has(llvm.AttrNoAlias) || param.Attrs.Has(llvm.AttrByVal)
	mayBeChanged := runAfter(slices.DeleteFunc(slices.Collect(f.Instrs()), func(in *llvm.Instr) bool { return isPrivate || !mayWriteOutside(in) }))
	certain := certainPrefix(f)
	for pointer := range basedOn(f, param) {
		if pointer.(*llvm.Instr).Op != llvm.OpGetElementPtr {
			return nil, false
		}
	}
	for _, u := range pointerUses(f, param) {
		load := u.in
		if load.Op != llvm.OpLoad || isOrdered(load) || !u.placed || u.size == 0 || load.Typ.IsAggregate() || mayBeChanged[load] {
			return nil, false
		}
		i := slices.IndexFunc(parts, func(p *part) bool { return p.offset == u.offset })
		if i < 0 {
			i, parts = len(parts), append(parts, &part{offset: u.offset, size: u.size, typ: load.Typ})
		}
		p := parts[i]
		if !p.typ.Equal(load.Typ) {
			return nil, false
		}
		p.loads, p.align = append(p.loads, load), max(p.align, dl.AccessAlign(load))
		if p.certain == nil && slices.Contains(certain, load) {
			p.certain = load
		}
	}
	slices.SortFunc(parts, func(x, y *part) int { return cmp.Compare(x.offset, y.offset) })
	return parts, lists.All(parts, func(p *part) bool {
		return lists.All(calls, func(call *llvm.Instr) bool { return p.canLoadAt(call, param.ID) && p.canBePassedTo(call) })
	})
}

// isOrdinaryPointer reports whether a parameter and its arguments have no attribute that gives them a role in the call, but for byval.
func isOrdinaryPointer(param *llvm.Param, calls []*llvm.Instr) bool {
	return lists.All(calls, func(call *llvm.Instr) bool {
		attrs := callsite.ArgumentAttrs(call, param.ID)
		return passesPlainly(call.Call.ArgAttrs[param.ID], param.Attrs) &&
			len(only(attrs, conventionAttrs...))+len(only(attrs, llvm.AttrReturned, llvm.AttrAllocPtr)) == 0
	})
}

// mayWriteOutside reports whether memory other than the function's own slots may change at an instruction, be it through another thread.
func mayWriteOutside(in *llvm.Instr) bool {
	if isOrdered(in) || in.Op == llvm.OpVAArg || isFunclet(in) {
		return true
	}
	if in.Op != llvm.OpStore && in.Call == nil {
		return false
	}
	if in.Call != nil {
		effects := effectsOf(in)
		effects[llvm.InaccessibleMem] = llvm.NoAccess
		if effects == limited(effects, llvm.Read) {
			return false
		}
	}
	roots, only := rootsOf(in)
	return !only || !lists.All(roots, func(v llvm.Value) bool {
		slot, ok := v.(*llvm.Instr)
		return ok && slot.Op == llvm.OpAlloca
	})
}

// certainPrefix lists the first instructions of f, which every call runs unless it is undefined.
func certainPrefix(f *llvm.Function) []*llvm.Instr {
	entry := f.Blocks[0].Instrs
	end := slices.IndexFunc(entry, func(in *llvm.Instr) bool {
		return isOrdered(in) || in.Call != nil && !(callsite.Has(in, llvm.AttrWillReturn) && callsite.Has(in, llvm.AttrNoUnwind))
	})
	if end < 0 {
		return entry
	}
	return entry[:end]
}

// canLoadAt reports whether a load of the part through an argument is defined wherever the call is.
func (p *part) canLoadAt(call *llvm.Instr, arg int) bool {
	caller := call.Parent.Parent
	dl := caller.Parent.Layout
	attrs := callsite.ArgumentAttrs(call, arg)
	// A load of a byval copy shows nothing about the alignment of the original.
	if p.certain != nil && dl.AccessAlign(p.certain) == p.align && !attrs.Has(llvm.AttrByVal) {
		return true
	}
	// A sanitizer would report a load that the program does not make.
	if len(only(caller.Attrs, llvm.AttrSanitizeThread, llvm.AttrSanitizeAddress, llvm.AttrSanitizeHWAddress, llvm.AttrSanitizeMemory)) > 0 {
		return false
	}
	if !mayRead(caller, call.Args[arg]) {
		return false
	}
	fits := func(offset int64, size, align uint64) bool {
		return offset >= 0 && uint64(offset+p.size) <= size && p.align <= align && uint64(offset)%p.align == 0
	}
	size, align := extentOf(dl, attrs)
	if fits(p.offset, size, align) {
		return true
	}
	slot, ok := call.Args[arg].(*llvm.Instr)
	return ok && slot.Op == llvm.OpAlloca && len(slot.Args) == 0 && !slot.ElemType.HasScalable() && isStatic(slot) &&
		fits(p.offset, dl.AllocSize(slot.ElemType), max(slot.Align, 1))
}

// mayRead reports whether the attributes of f and of its parameters let it read through a pointer.
func mayRead(f *llvm.Function, pointer llvm.Value) bool {
	if a := f.Attrs.Get(llvm.AttrMemory); a != nil && !mayAccess(pointer, llvm.Read, a.Memory, map[llvm.Value]bool{}) {
		return false
	}
	return !slices.ContainsFunc(f.Params, func(p *llvm.Param) bool {
		return len(only(p.Attrs, llvm.AttrReadNone, llvm.AttrWriteOnly)) > 0 && flowOf([]llvm.Value{p}, f.Users()).based[pointer]
	})
}

// extentOf returns how many bytes may be loaded through an argument with the given attributes, and its alignment.
func extentOf(dl *llvm.DataLayout, attrs llvm.Attrs) (size, align uint64) {
	align = 1
	for _, a := range attrs {
		switch {
		case a.Kind == llvm.AttrDereferenceable && !attrs.Has(llvm.AttrByVal):
			size = max(size, a.Int)
		case a.Kind == llvm.AttrByVal:
			size = dl.AllocSize(a.Type)
		case a.Kind == llvm.AttrAlign:
			align = max(align, a.Int)
		}
	}
	return size, align
}

// canBePassedTo reports whether the callee may still do the same through the part. What a pointer leads to becomes argument memory.
func (p *part) canBePassedTo(call *llvm.Instr) bool {
	allows := func(attrs llvm.Attrs) bool {
		a := attrs.Get(llvm.AttrMemory)
		return a == nil || (a.Memory[llvm.OtherMem]|a.Memory[llvm.ErrnoMem])&^a.Memory[llvm.ArgMem] == 0
	}
	return !p.typ.Scalar().IsPointer() || allows(call.Call.Attrs) && allows(call.Callee().Attrs)
}

// metadataIn returns what a load of the part in a caller may say, because a load that is sure to follow says it.
func (p *part) metadataIn(caller *llvm.Function) llvm.Attachments {
	if p.certain == nil {
		return nil
	}
	return lists.Filter(p.certain.Metadata, func(a llvm.Attachment) bool {
		switch a.Kind {
		case "tbaa", "noundef":
			return true
		case "range", "nonnull", "align", "nofpclass", "dereferenceable", "dereferenceable_or_null":
			// Without !noundef these would make the other loads of the part poison too.
			return p.certain.Metadata.Get("noundef") != nil
		case "alias.scope", "noalias":
			// A scope holds within one call. Among loads alone it rules nothing out.
			return !caller.HasInstr(func(in *llvm.Instr) bool {
				return in.Op != llvm.OpLoad && slices.ContainsFunc(slices.Concat(scopesIn(in, "alias.scope"), scopesIn(in, "noalias")),
					func(scope *llvm.Metadata) bool { return slices.Contains(a.Node.Elems, scope) })
			})
		}
		return false
	})
}
