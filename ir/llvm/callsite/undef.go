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
	return call.Callee().HasInstr(func(in *llvm.Instr) bool { return in.Op == llvm.OpRet && mayBeUndef(in, seen) })
}

// RunsOwnBody reports whether the module defines the callee.
func RunsOwnBody(call *llvm.Instr) bool {
	return call.Call != nil && call.Callee() != nil && !call.Callee().IsDeclaration()
}

// MayStoreUndef reports whether a body that a call leads to may write undef outside its own stack slots.
func MayStoreUndef(call *llvm.Instr) bool {
	entered, seen := map[*llvm.Function]bool{}, map[*llvm.Instr]bool{}
	isShared := func(v llvm.Value) bool {
		slot, computed := v.(*llvm.Instr)
		return v.Type().Scalar().IsPointer() && (!computed || slot.Op != llvm.OpAlloca)
	}
	var stores func(in *llvm.Instr) bool
	stores = func(in *llvm.Instr) bool {
		switch name := Intrinsic(in); {
		case in.Op == llvm.OpStore:
			// An aggregate may have padding.
			return isShared(in.Args[1]) && (in.Args[0].Type().IsAggregate() || mayBeUndef(in.Args[0], seen))
		case in.Op == llvm.OpAtomicRMW || in.Op == llvm.OpCmpXchg || llvm.IntrinsicTraits(name) == llvm.Fills:
			return isShared(in.Args[0]) && slices.ContainsFunc(in.Args[1:], func(v llvm.Value) bool { return mayBeUndef(v, seen) })
		case name != "":
			return in.Typ.IsVoid() && slices.ContainsFunc(in.Args, isShared)
		case !RunsOwnBody(in) || entered[in.Callee()]:
			return false
		}
		entered[in.Callee()] = true
		return in.Callee().HasInstr(stores)
	}
	return RunsOwnBody(call) && stores(call)
}

// mayBeUndef looks at all that a value is computed from, but for the instructions that it has seen.
func mayBeUndef(v llvm.Value, seen map[*llvm.Instr]bool) bool {
	operand := func(v llvm.Value) bool { return mayBeUndef(v, seen) }
	switch v := v.(type) {
	case *llvm.Const:
		return v.Kind == llvm.ConstUndef || slices.ContainsFunc(v.Args, operand) || v.Expr != nil && operand(v.Expr)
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
		return readsMemory(v) || slices.ContainsFunc(v.Args, operand)
	}
	return false
}

// returnsOwnValue reports whether a call runs a body in the module, and has a result without noundef.
func returnsOwnValue(call *llvm.Instr) bool {
	return RunsOwnBody(call) && !call.Typ.IsVoid() && !ResultAttrs(call).Has(llvm.AttrNoUndef)
}

// readsMemory reports whether the result of an instruction, or of an intrinsic, may come from memory.
func readsMemory(in *llvm.Instr) bool {
	if in.Call != nil {
		return slices.ContainsFunc(in.Args, func(v llvm.Value) bool { return v.Type().Scalar().IsPointer() })
	}
	return in.Op == llvm.OpLoad || in.Op == llvm.OpAtomicRMW || in.Op == llvm.OpCmpXchg || in.Op == llvm.OpVAArg
}
