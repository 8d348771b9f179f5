package interproc

import (
	"slices"

	"github.com/assay-tv/assay/internal/lists"
	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/ir/llvm/callsite"
)

// withEvident returns ours if theirs adds to it only what is evident, and else theirs.
func withEvident(ours, theirs llvm.Attrs, evident func(llvm.Attr) bool) (attrs llvm.Attrs, changed bool) {
	for _, a := range theirs {
		if !slices.ContainsFunc(ours, a.Equal) {
			changed = true
			if !evident(a) {
				return theirs, false
			}
		}
	}
	// What the target dropped comes back. That is harmless only where it makes the target less defined.
	for _, a := range ours {
		if a.Kind != llvm.AttrString && !theirs.Has(a.Kind) &&
			!slices.Contains([]llvm.AttrKind{llvm.AttrReadOnly, llvm.AttrWriteOnly}, a.Kind) {
			return theirs, false
		} else if _, kept := theirs.Lookup(a.Key); a.Kind == llvm.AttrString && !kept {
			return theirs, false
		}
	}
	if !changed {
		return theirs, false
	}
	return ours, true
}

// dischargeInferred takes from the target the new promises that follow from its instructions one by one.
func (w *rewriting) dischargeInferred() {
	src, tgt := w.src, w.tgt
	attrs, changed := withEvident(src.Attrs, tgt.Attrs, w.keeps)
	for i, p := range tgt.Params[:min(len(tgt.Params), len(src.Params))] {
		evident := func(a llvm.Attr) bool { return usesKeep(tgt.Function, p, a) }
		var differs bool
		if p.Attrs, differs = withEvident(src.Params[i].Attrs, p.Attrs, evident); !differs {
			// A promise about captures has a check of its own, so the others may go without it.
			rest, differs := withEvident(src.Params[i].Attrs.Without(llvm.AttrCaptures), p.Attrs.Without(llvm.AttrCaptures), evident)
			if differs && p.Attrs.Has(llvm.AttrCaptures) {
				p.Attrs, changed = append(rest, only(p.Attrs, llvm.AttrCaptures)...), true
			}
		}
		changed = changed || differs
	}
	var differs bool
	tgt.RetAttrs, differs = withEvident(src.RetAttrs, tgt.RetAttrs, func(a llvm.Attr) bool {
		return a.Kind == llvm.AttrNoUndef && len(only(src.RetAttrs, valueAttrs...)) == 0 && lists.All(results(tgt.Function), isDefinedParam)
	})
	tgt.Attrs, tgt.edited = attrs, tgt.edited || changed || differs
}

func isDefinedParam(v llvm.Value) bool {
	p, ok := v.(*llvm.Param)
	return ok && p.Attrs.Has(llvm.AttrNoUndef)
}

// keeps reports whether the target cannot break a promise of its own.
func (w *rewriting) keeps(a llvm.Attr) bool {
	f := w.tgt.Function
	// What rules out endless recursion may not rest on itself, so it has to be known in the source's module.
	known := func(in *llvm.Instr, kind llvm.AttrKind) bool {
		callee := in.Callee()
		if callee != nil && !callee.IsDeclaration() {
			callee = w.src.Parent.Func(callee.Name)
		}
		return callee != nil && callee.Attrs.Has(kind)
	}
	var breaks func(in *llvm.Instr) bool
	switch a.Kind {
	case llvm.AttrNoUnwind:
		breaks = func(in *llvm.Instr) bool {
			return in.Op == llvm.OpCall && !callsite.Has(in, a.Kind) ||
				slices.Contains([]llvm.Op{llvm.OpResume, llvm.OpCleanupRet, llvm.OpCatchSwitch}, in.Op) ||
				in.Op == llvm.OpLandingPad && !in.Flags.Has(llvm.Cleanup)
		}
	case llvm.AttrNoFree:
		breaks = func(in *llvm.Instr) bool {
			return in.Call != nil && !callsite.Has(in, a.Kind) && effectsOf(in) != limited(effectsOf(in), llvm.Read) ||
				in.Ordering != llvm.NotAtomic
		}
	case llvm.AttrNoSync:
		breaks = func(in *llvm.Instr) bool {
			return isOrdered(in) || in.Call != nil && !callsite.Has(in, a.Kind) && !in.IsSimpleTransfer()
		}
	case llvm.AttrNoRecurse:
		breaks = func(in *llvm.Instr) bool {
			// nocallback has no effect on a function that the module defines.
			staysOutside := known(in, llvm.AttrNoCallback) && in.Callee().IsDeclaration()
			return in.Call != nil && !staysOutside && (!known(in, a.Kind) || in.Callee().Name == f.Name)
		}
	case llvm.AttrWillReturn, llvm.AttrMustProgress:
		if len(f.Graph().Headers()) > 0 {
			return false
		}
		breaks = func(in *llvm.Instr) bool { return isOrdered(in) || in.Call != nil && !known(in, llvm.AttrWillReturn) }
	case llvm.AttrMemory:
		breaks = func(in *llvm.Instr) bool { return !staysWithin(in, a.Memory) }
	default:
		return false
	}
	return !f.HasInstr(func(in *llvm.Instr) bool { return breaks(in) || in.Call != nil && len(in.Call.Bundles) > 0 })
}

// redeclaresIntrinsic reports whether only the target's word says what an intrinsic that it calls does to memory.
// The encoder gives it its exact meaning, so nothing would check that word.
func (w *rewriting) redeclaresIntrinsic(in *llvm.Instr) bool {
	if callsite.Intrinsic(in) == "" {
		return false
	}
	if ours := w.src.Parent.Func(in.Callee().Name); ours != nil {
		return header(ours) != header(in.Callee())
	}
	isUnderstood := in.Traits().IsBasicTransfer() || isCheck(in) || in.Traits().HasAny(llvm.Lifetime)
	return !isUnderstood && slices.ContainsFunc(in.Args, func(v llvm.Value) bool { return v.Type().Scalar().IsPointer() })
}

func isOrdered(in *llvm.Instr) bool {
	return in.Flags.Has(llvm.Volatile) || in.Ordering != llvm.NotAtomic || isVolatileCall(in)
}

// isVolatileCall reports whether a call of an intrinsic may be volatile. The attributes of its declaration do not cover that case.
func isVolatileCall(in *llvm.Instr) bool {
	return callsite.IsVolatileIntrinsic(in) || in.Traits().IsNonAtomicTransfer() && (len(in.Args) != 4 || in.Args[3].Ref() != "false")
}

// takesPointers reports whether an argument of a function may hold a pointer.
func takesPointers(f *llvm.Function) bool {
	return f.Sig.Variadic || slices.ContainsFunc(f.Params, func(p *llvm.Param) bool { return holdsPointer(p) })
}

func holdsPointer(v llvm.Value) bool { return v.Type().Contains((*llvm.Type).IsPointer) }

func limited(effects llvm.MemoryEffects, mode llvm.ModRef) llvm.MemoryEffects {
	for i := range effects {
		effects[i] &= mode
	}
	return effects
}

// effectsOf returns what the memory attributes of a call and of its callee both allow. A bundle may outdate the latter.
func effectsOf(call *llvm.Instr) (effects llvm.MemoryEffects) {
	lists := []llvm.Attrs{call.Call.Attrs}
	if f := callsite.Callee(call); f != nil && len(call.Call.Bundles) == 0 {
		lists = append(lists, f.Attrs)
	}
	for i := range effects {
		effects[i] = llvm.ReadWrite
		for _, attrs := range lists {
			if a := attrs.Get(llvm.AttrMemory); a != nil {
				effects[i] &= a.Memory[i]
			}
		}
	}
	return effects
}

// staysWithin reports whether an instruction accesses only what a memory attribute allows.
func staysWithin(in *llvm.Instr, allowed llvm.MemoryEffects) bool {
	if isOrdered(in) || in.Op == llvm.OpVAArg {
		return false
	}
	if in.Call != nil {
		effects := effectsOf(in)
		for i, mode := range effects {
			if llvm.MemoryLocation(i) != llvm.ArgMem && mode&^allowed[i] != 0 {
				return false
			}
		}
		// What is other memory to the callee may be what an argument of its caller points to.
		if effects[llvm.OtherMem]&^allowed[llvm.ArgMem] != 0 && takesPointers(in.Parent.Parent) {
			return false
		}
		// Such a call hands on the variadic arguments of its caller, which are not among its operands.
		if in.Flags.Has(llvm.MustTail) && in.Parent.Parent.Sig.Variadic && effects[llvm.ArgMem]&^allowed[llvm.ArgMem] != 0 {
			return false
		}
	} else if in.Op != llvm.OpLoad && in.Op != llvm.OpStore {
		return true
	}
	for i, arg := range in.Args {
		if !holdsPointer(arg) || in.Op == llvm.OpStore && i == 0 {
			continue
		}
		u := use{in: in, arg: i, mode: llvm.ReadWrite}
		u.describe(in.Parent.Parent.Parent.Layout)
		if !mayAccess(arg, u.mode, allowed, map[llvm.Value]bool{}) {
			return false
		}
	}
	return true
}

func mayAccess(pointer llvm.Value, mode llvm.ModRef, allowed llvm.MemoryEffects, seen map[llvm.Value]bool) bool {
	if seen[pointer] || !holdsPointer(pointer) {
		return true
	}
	seen[pointer] = true
	switch v := pointer.(type) {
	case *llvm.Param:
		return mode&^allowed[llvm.ArgMem] == 0
	case *llvm.Global:
		return v.Constant && mode == llvm.Read || mode&^(allowed[llvm.OtherMem]&allowed[llvm.ErrnoMem]) == 0
	case *llvm.Const:
		if v.Expr != nil && v.Expr.Op == llvm.OpGetElementPtr {
			return mayAccess(v.Expr.Args[0], mode, allowed, seen)
		}
	case *llvm.Instr:
		if passesOn(v) {
			return lists.All(v.Args, func(arg llvm.Value) bool { return mayAccess(arg, mode, allowed, seen) })
		} else if v.Op == llvm.OpAlloca {
			return true
		}
	}
	return mode&^(allowed[llvm.OtherMem]&allowed[llvm.ErrnoMem]&allowed[llvm.ArgMem]) == 0
}

// usesKeep reports whether no use of a parameter can break an attribute.
func usesKeep(f *llvm.Function, p *llvm.Param, a llvm.Attr) bool {
	if a.Kind == llvm.AttrReturned {
		return isDefinedParam(p) && !p.Attrs.Has(llvm.AttrByVal) && lists.All(results(f), func(v llvm.Value) bool { return v == p })
	}
	forbidden, ok := map[llvm.AttrKind]llvm.ModRef{
		llvm.AttrReadNone: llvm.ReadWrite, llvm.AttrReadOnly: llvm.Write, llvm.AttrWriteOnly: llvm.Read, llvm.AttrNoCapture: llvm.NoAccess, llvm.AttrCaptures: llvm.NoAccess,
	}[a.Kind]
	return ok && p.Typ.IsPointer() && !slices.ContainsFunc(pointerUses(f, p), func(u use) bool {
		if forbidden == llvm.Write && u.in.Call != nil && u.arg == len(u.in.Args) {
			return false // to call through a pointer is not to write through it
		}
		if forbidden == llvm.NoAccess {
			return u.kept || u.in.Op == llvm.OpICmp
		}
		return u.mode&forbidden != 0 && u.in.Op != llvm.OpRet || u.kept && u.in.Op != llvm.OpICmp && u.in.Op != llvm.OpRet
	})
}
