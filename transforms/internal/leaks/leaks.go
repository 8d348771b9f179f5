// Package leaks finds the instructions through which a pointer in LLVM IR may
// get out. It serves the passes, and shares nothing with the checker.
package leaks

import (
	"slices"

	"github.com/assay-tv/assay/internal/lists"
	"github.com/assay-tv/assay/ir/llvm"
)

// Walk is what following the uses of one pointer finds.
type Walk struct {
	// Based holds the values that may be based on the pointer, itself included.
	// It is true of those that are null only if the pointer is.
	Based map[llvm.Value]bool
	// Leaks says what each instruction may capture.
	Leaks map[*llvm.Instr]llvm.Captures

	fn     *llvm.Function
	coarse bool
	grew   bool
}

// Follow walks the uses of a pointer in f. If coarse is set, it trusts no
// attribute of a callee that allows some components but not all.
func Follow(f *llvm.Function, pointer llvm.Value, coarse bool) *Walk {
	w := &Walk{Based: map[llvm.Value]bool{pointer: true}, Leaks: map[*llvm.Instr]llvm.Captures{}, fn: f, coarse: coarse}
	w.grew = true
	for w.grew {
		w.grew = false
		for in := range f.Instrs() {
			for i, operand := range in.Args {
				if w.Holds(operand) {
					w.visit(in, i)
				}
			}
			if in.Call != nil && slices.ContainsFunc(in.Call.Bundles, func(b llvm.Bundle) bool { return slices.ContainsFunc(b.Args, w.Holds) }) &&
				(in.Callee() == nil || in.Callee().Intrinsic() != "assume") {
				w.leak(in, llvm.CaptureAll)
			}
		}
	}
	return w
}

// Holds reports whether a value may be based on the pointer.
func (w *Walk) Holds(v llvm.Value) bool {
	_, ok := w.Based[v]
	return ok
}

// Total joins all the leaks.
func (w *Walk) Total() (all llvm.Captures) {
	for _, c := range w.Leaks {
		all.Other, all.Ret = all.Other|c.Other, all.Ret|c.Ret
	}
	return all
}

func (w *Walk) derive(in *llvm.Instr, keepsNull bool) {
	if old, ok := w.Based[in]; !ok || old && !keepsNull {
		w.Based[in], w.grew = keepsNull, true
	}
}

func (w *Walk) leak(in *llvm.Instr, parts llvm.CaptureSet) {
	if parts != llvm.CaptureNone {
		w.Leaks[in] = llvm.Captures{Other: w.Leaks[in].Other | parts}
	}
}

// nullTest returns what it tells to know whether v is null.
func (w *Walk) nullTest(v llvm.Value) llvm.CaptureSet {
	if w.Based[v] {
		return llvm.CaptureAddressIsNull
	}
	return llvm.CaptureAddress
}

func isConst(v llvm.Value, kind llvm.ConstKind) bool {
	c, ok := v.(*llvm.Const)
	return ok && c.Kind == kind && (c.Int == nil || c.Int.Sign() == 0)
}

// visit deals with operand i of an instruction.
func (w *Walk) visit(in *llvm.Instr, i int) {
	v := in.Args[i]
	switch in.Op {
	case llvm.OpGetElementPtr:
		stays := lists.All(in.Args[1:], func(index llvm.Value) bool { return isConst(index, llvm.ConstInt) })
		neverNull := in.Flags.Has(llvm.InBounds) && in.Typ.Scalar().AddrSpace == 0 && !w.fn.Attrs.Has(llvm.AttrNullPointerIsValid)
		w.derive(in, w.Based[v] && (stays || neverNull))
	case llvm.OpBitCast, llvm.OpPhi, llvm.OpSelect:
		w.derive(in, w.Based[v])
	case llvm.OpAddrSpaceCast, llvm.OpFreeze:
		w.derive(in, false)
	case llvm.OpLoad, llvm.OpStore, llvm.OpAtomicRMW, llvm.OpCmpXchg:
		if isAddress := (in.Op == llvm.OpStore) == (i == 1) && i < 2; !isAddress {
			w.leak(in, llvm.CaptureAll)
		} else if in.Flags.Has(llvm.Volatile) {
			w.leak(in, llvm.CaptureAddress)
		}
	case llvm.OpICmp:
		if isConst(in.Args[1-i], llvm.ConstNull) && (in.Pred == llvm.IntEQ || in.Pred == llvm.IntNE) {
			w.leak(in, w.nullTest(v))
		} else {
			w.leak(in, llvm.CaptureAddress)
		}
	case llvm.OpPtrToAddr:
		w.leak(in, llvm.CaptureAddress)
	case llvm.OpRet:
		w.Leaks[in] = llvm.Captures{Ret: llvm.CaptureAll}
	case llvm.OpCall, llvm.OpInvoke:
		w.pass(in, i)
	default:
		w.leak(in, llvm.CaptureAll)
	}
}

// pass deals with argument i of a call.
func (w *Walk) pass(in *llvm.Instr, i int) {
	attrs := argumentAttrs(in, i)
	if attrs.Has(llvm.AttrByVal) {
		return
	}
	kept := Stated(attrs)
	if w.coarse && kept != (llvm.Captures{}) {
		kept = llvm.Captures{Other: llvm.CaptureAll, Ret: llvm.CaptureAll}
	}
	if IsVolatileCall(in) {
		kept.Other |= llvm.CaptureAddress
	}
	if in.Typ.IsPointer() && (kept.Ret&llvm.CaptureProvenance != 0 || attrs.Has(llvm.AttrReturned)) {
		w.derive(in, attrs.Has(llvm.AttrReturned) && w.Based[in.Args[i]])
	} else if !in.Typ.IsVoid() {
		kept.Other |= kept.Ret
	}
	if promised := functionAttrs(in); in.Typ.IsVoid() && !accesses(in, llvm.Write) && promised.Has(llvm.AttrNoUnwind) {
		kept.Other &= llvm.CaptureAddress
		if promised.Has(llvm.AttrWillReturn) {
			return
		}
	}
	if kept.Other&llvm.CaptureAddress == llvm.CaptureAddressIsNull {
		kept.Other |= w.nullTest(in.Args[i])
	}
	w.leak(in, kept.Other)
}
