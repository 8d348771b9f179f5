package callsite

import (
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
)

// MayReturnUndef reports whether the module defines the callee, and its body may give undef.
// What comes from outside the module is taken not to be undef.
func MayReturnUndef(call *llvm.Instr) bool {
	if !returnsOwnValue(call) {
		return false
	}
	seen := map[*llvm.Instr]bool{}
	var mayBeUndef func(v llvm.Value) bool
	mayBeUndef = func(v llvm.Value) bool {
		switch v := v.(type) {
		case *llvm.Const:
			return v.Kind == llvm.ConstUndef || slices.ContainsFunc(v.Args, mayBeUndef) || v.Expr != nil && mayBeUndef(v.Expr)
		case *llvm.Param:
			return !v.Attrs.Has(llvm.AttrNoUndef)
		case *llvm.Instr:
			if seen[v] || v.Op == llvm.OpFreeze || v.Op == llvm.OpAlloca || v.Metadata.Get("noundef") != nil {
				return false
			}
			seen[v] = true
			if v.Call != nil && Intrinsic(v) == "" {
				return returnsOwnValue(v)
			}
			return readsMemory(v) || slices.ContainsFunc(v.Args, mayBeUndef)
		}
		return false
	}
	for in := range call.Callee().Instrs() {
		if in.Op == llvm.OpRet && mayBeUndef(in) {
			return true
		}
	}
	return false
}

// returnsOwnValue reports whether a call runs a body in the module, and has a result without noundef.
func returnsOwnValue(call *llvm.Instr) bool {
	f := call.Callee()
	return f != nil && !f.IsDeclaration() && !call.Typ.IsVoid() && !ResultAttrs(call).Has(llvm.AttrNoUndef)
}

// readsMemory reports whether the result of an instruction, or of an intrinsic, may come from memory.
func readsMemory(in *llvm.Instr) bool {
	if in.Call != nil {
		return slices.ContainsFunc(in.Args, func(v llvm.Value) bool { return v.Type().Scalar().IsPointer() })
	}
	return in.Op == llvm.OpLoad || in.Op == llvm.OpAtomicRMW || in.Op == llvm.OpCmpXchg || in.Op == llvm.OpVAArg
}
