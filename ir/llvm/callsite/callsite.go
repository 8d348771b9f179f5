// Package callsite reads a call in LLVM IR together with the declaration of its callee.
package callsite

import (
	"slices"
	"strings"

	"github.com/assay-tv/assay/ir/llvm"
)

// Callee returns the function that a call names, if it is called at its own type.
func Callee(in *llvm.Instr) *llvm.Function {
	if f := in.Callee(); f != nil && f.Sig.Equal(in.Call.Sig) {
		return f
	}
	return nil
}

// Intrinsic names the intrinsic that an instruction calls, or is empty.
func Intrinsic(in *llvm.Instr) string {
	if f := in.Callee(); f != nil {
		return f.Intrinsic()
	}
	return ""
}

// IsVolatileIntrinsic reports whether a call is of a matrix load or store, or of
// llvm.experimental.memset.pattern, with the volatile flag set. Their declarations do not show that.
func IsVolatileIntrinsic(in *llvm.Instr) bool {
	var flag int
	switch Intrinsic(in) {
	case "matrix.column.major.load":
		flag = 2
	case "matrix.column.major.store", "experimental.memset.pattern":
		flag = 3
	default:
		return false
	}
	return flag < len(in.Args) && in.Args[flag].Ref() != "false"
}

// MayBeDeactivated reports whether the linker may replace a call by its first argument, whatever is known of the callee.
func MayBeDeactivated(in *llvm.Instr) bool {
	return slices.ContainsFunc(in.Call.Bundles, func(b llvm.Bundle) bool { return b.Tag == "deactivation-symbol" })
}

// Has reports whether a call, or the function that it names, has a function attribute.
func Has(in *llvm.Instr, kind llvm.AttrKind) bool {
	return in.Call.Attrs.Has(kind) || in.Callee() != nil && in.Callee().Attrs.Has(kind)
}

// ArgumentAttrs joins the attributes of an argument and of its parameter. The caller must not change them.
func ArgumentAttrs(in *llvm.Instr, i int) llvm.Attrs {
	if f := Callee(in); f != nil && i < len(f.Params) && len(f.Params[i].Attrs) > 0 {
		return slices.Concat(f.Params[i].Attrs, in.Call.ArgAttrs[i])
	}
	return in.Call.ArgAttrs[i]
}

// ResultAttrs is [ArgumentAttrs] for the result.
func ResultAttrs(in *llvm.Instr) llvm.Attrs {
	if f := Callee(in); f != nil {
		return slices.Concat(f.RetAttrs, in.Call.RetAttrs)
	}
	return in.Call.RetAttrs
}

// HasStack reports whether a callee could be handed something that lies in the frame of f, which a tail call may not access.
func HasStack(f *llvm.Function) bool {
	for in := range f.Instrs() {
		if in.Op == llvm.OpAlloca || slices.Contains([]string{"frameaddress", "stacksave", "addressofreturnaddress"}, Intrinsic(in)) {
			return true
		}
	}
	return f.Sig.Variadic || slices.ContainsFunc(f.Params, func(p *llvm.Param) bool {
		return p.Attrs.Has(llvm.AttrByVal) || p.Attrs.Has(llvm.AttrInAlloca) || p.Attrs.Has(llvm.AttrPreallocated)
	})
}

// ChangesCall reports whether an attribute of a call changes the state of the processor
// around it or the checks on it, or names a function that it may be sent to.
func ChangesCall(a llvm.Attr) bool {
	return a.Kind == llvm.AttrNoCFCheck || strings.HasPrefix(a.Key, "aarch64_") || strings.HasPrefix(a.Key, "cmse_") ||
		slices.Contains([]string{"no_caller_saved_registers", "trap-func-name", "modular-format", "alloc-variant-zeroed"}, a.Key)
}
