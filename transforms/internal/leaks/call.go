package leaks

import (
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
)

// argumentAttrs returns what a call and its callee say about one argument.
func argumentAttrs(in *llvm.Instr, i int) llvm.Attrs {
	f := in.Callee()
	if f == nil || !f.Sig.Equal(in.Call.Sig) || i >= len(f.Params) {
		return in.Call.ArgAttrs[i]
	}
	attrs := slices.Concat(f.Params[i].Attrs, in.Call.ArgAttrs[i])
	if in.Traits().HasAny(llvm.Lifetime | llvm.Transfers) {
		// These have the attribute even where it is not written.
		attrs = append(attrs, llvm.Attr{Kind: llvm.AttrNoCapture})
	}
	return attrs
}

// IsVolatileCall reports whether a call is a volatile memory intrinsic.
func IsVolatileCall(in *llvm.Instr) bool {
	if !in.Traits().HasAny(llvm.Transfers) || len(in.Args) == 0 {
		return false
	}
	flag := in.Args[len(in.Args)-1]
	return flag.Type().Bits == 1 && !isConst(flag, llvm.ConstInt)
}

// Stated returns what attributes allow to be captured.
func Stated(attrs llvm.Attrs) llvm.Captures {
	c := llvm.Captures{Other: llvm.CaptureAll, Ret: llvm.CaptureAll}
	for _, a := range attrs {
		if a.Kind == llvm.AttrNoCapture || a.Kind == llvm.AttrCaptures {
			c.Other, c.Ret = c.Other&a.Captures.Other, c.Ret&a.Captures.Ret
		}
	}
	return c
}

func functionAttrs(in *llvm.Instr) llvm.Attrs {
	if f := in.Callee(); f != nil && f.Sig.Equal(in.Call.Sig) && len(in.Call.Bundles) == 0 {
		return slices.Concat(f.Attrs, in.Call.Attrs)
	}
	return in.Call.Attrs
}

// allowedBy returns the accesses that readnone, readonly and writeonly leave.
func allowedBy(attrs llvm.Attrs) llvm.ModRef {
	mode := llvm.ReadWrite
	if attrs.Has(llvm.AttrReadNone) || attrs.Has(llvm.AttrReadOnly) {
		mode &^= llvm.Write
	}
	if attrs.Has(llvm.AttrReadNone) || attrs.Has(llvm.AttrWriteOnly) {
		mode &^= llvm.Read
	}
	return mode
}

// Effects returns the accesses that a call may make to one class of memory.
func Effects(in *llvm.Instr, where llvm.MemoryLocation) llvm.ModRef {
	attrs := functionAttrs(in)
	mode := allowedBy(attrs)
	for _, a := range attrs {
		if a.Kind == llvm.AttrMemory {
			mode &= a.Memory[where]
		} else if a.Kind == llvm.AttrArgMemOnly && where != llvm.ArgMem {
			return llvm.NoAccess
		}
	}
	return mode
}

// ArgumentEffects returns the accesses that a call may make through one argument.
func ArgumentEffects(in *llvm.Instr, i int) llvm.ModRef {
	attrs := argumentAttrs(in, i)
	if attrs.Has(llvm.AttrByVal) {
		return llvm.Read
	}
	return Effects(in, llvm.ArgMem) & allowedBy(attrs)
}

// accesses reports whether a call may access any memory in the given way.
func accesses(in *llvm.Instr, mode llvm.ModRef) bool {
	for where := range (llvm.MemoryEffects{}) {
		if Effects(in, llvm.MemoryLocation(where))&mode != 0 {
			return true
		}
	}
	return false
}
