package rc

import (
	"strings"

	"github.com/assay-tv/assay/internal/lists"
	"github.com/assay-tv/assay/ir/sil"
)

// IsRetain reports whether in only adds a count to its operand.
func IsRetain(in *sil.Instr) bool {
	return in.Op == sil.OpStrongRetain || in.Op == sil.OpRetainValue || in.Op == sil.OpUnownedRetain || in.Op == sil.OpCopyValue
}

// IsRelease reports whether in only gives up a count of its operand.
func IsRelease(in *sil.Instr) bool {
	return (in.Op == sil.OpStrongRelease || in.Op == sil.OpReleaseValue || in.Op == sil.OpUnownedRelease ||
		in.Op == sil.OpDestroyValue) && !in.Has("dead_end")
}

// ChecksUniqueness reports whether in reads a reference count.
func ChecksUniqueness(in *sil.Instr) bool {
	return in.Op == sil.OpIsUnique || in.Op == sil.OpBeginCOWMutation || in.Op == sil.OpDestroyNotEscapedClosure
}

// Anything is the effect of code that cannot be seen.
const Anything = sil.EffectRead | sil.EffectWrite | sil.EffectCopy | sil.EffectDestroy | sil.EffectAllocate | sil.EffectBarrier

// Callee returns the function that a call names directly, or nil.
func Callee(m *sil.Module, f *sil.Function, call *sil.Instr) *sil.Function {
	return m.Function(CalleeName(f, call))
}

// CalleeName returns the name of that function, or "".
func CalleeName(f *sil.Function, call *sil.Instr) string {
	if def := f.Def(call.Args[0]); def != nil && def.Op == sil.OpFunctionRef {
		return def.Symbol
	}
	return ""
}

// Effect bounds what in may write and release, and says whether it is a deinit barrier.
// Its other bits are exact only for calls.
func Effect(m *sil.Module, f *sil.Function, in *sil.Instr) sil.Effect {
	const frees = sil.EffectDestroy | sil.EffectWrite
	switch in.Op {
	case sil.OpApply, sil.OpTryApply, sil.OpBeginApply:
		return calleeEffect(Callee(m, f, in))
	case sil.OpUnknown, sil.OpEndApply, sil.OpAbortApply, sil.OpYield, sil.OpHopToExecutor,
		sil.OpCheckedCastAddrBr, sil.OpUnconditionalCheckedCastAddr:
		return Anything
	case sil.OpBuiltin:
		if isPureBuiltin(f, in) {
			return 0
		}
		if in.Symbol == "willThrow" { // a hook for debuggers
			return sil.EffectBarrier
		}
		return Anything
	case sil.OpStrongRelease, sil.OpReleaseValue, sil.OpUnownedRelease, sil.OpDestroyValue, sil.OpUnmanagedReleaseValue,
		sil.OpAutoreleaseValue, sil.OpDeallocRef, sil.OpDeallocPartialRef, sil.OpDeallocBox, sil.OpBeginDeallocRef,
		sil.OpDeallocExistentialBox, sil.OpDeallocStackRef, sil.OpDestroyNotEscapedClosure:
		return frees
	case sil.OpDestroyAddr, sil.OpReleaseValueAddr, sil.OpAssign, sil.OpTupleAddrConstructor:
		return frees | accessBarrier(f, in)
	case sil.OpStore, sil.OpCopyAddr, sil.OpExplicitCopyAddr:
		if in.Has("assign") || in.Op != sil.OpStore && !in.Has("init") {
			return frees | accessBarrier(f, in)
		}
		return sil.EffectWrite | accessBarrier(f, in)
	case sil.OpLoad, sil.OpLoadBorrow, sil.OpSwitchEnumAddr, sil.OpSelectEnumAddr, sil.OpBeginAccess, sil.OpEndAccess:
		if in.Has("take") {
			return sil.EffectWrite | accessBarrier(f, in)
		}
		return accessBarrier(f, in)
	case sil.OpLoadWeak, sil.OpLoadUnowned, sil.OpStrongCopyUnownedValue, sil.OpCopyUnownedValue,
		sil.OpStrongRetainUnowned, sil.OpStrongCopyUnmanagedValue:
		return sil.EffectBarrier
	case sil.OpStoreWeak, sil.OpStoreUnowned, sil.OpStoreBorrow, sil.OpInjectEnumAddr, sil.OpUncheckedTakeEnumDataAddr,
		sil.OpInitExistentialAddr, sil.OpDeinitExistentialAddr, sil.OpIsUnique:
		return sil.EffectWrite | accessBarrier(f, in)
	}
	return 0
}

func calleeEffect(callee *sil.Function) sil.Effect {
	switch {
	case callee == nil:
		return Anything
	case callee.Effects.Known():
		if all := callee.Effects.All(); all&sil.EffectDestroy == 0 {
			return all
		}
		return Anything &^ (sil.EffectBarrier &^ callee.Effects.All())
	case callee.Attrs.Has("readnone"), callee.Attrs.Has("readonly"), callee.Attrs.Has("releasenone"):
		return Anything &^ sil.EffectDestroy
	}
	return Anything
}

// accessBarrier returns EffectBarrier if in touches a global or memory behind a pointer, which a deinit may touch too.
func accessBarrier(f *sil.Function, in *sil.Instr) sil.Effect {
	for _, v := range in.Args {
		if f.TypeOf(v).IsAddress() {
			if kind := PlaceOf(f, v).Kind; kind == GlobalPlace || kind == UnknownPlace {
				return sil.EffectBarrier
			}
		}
	}
	return 0
}

// isPureBuiltin reports whether a builtin only computes on numbers.
func isPureBuiltin(f *sil.Function, in *sil.Instr) bool {
	switch in.Symbol {
	case "sizeof", "strideof", "alignof", "ptrtoint_Word", "cmp_eq_RawPointer", "cmp_ne_RawPointer":
		return true
	}
	isNumber := func(t string) bool {
		return strings.HasPrefix(t, "Int") || strings.HasPrefix(t, "FPIEEE") || strings.HasPrefix(t, "Vec") || t == "Word"
	}
	return isNumber(in.Symbol[strings.LastIndexByte(in.Symbol, '_')+1:]) && len(in.Args) > 0 &&
		lists.All(in.Args, func(v sil.Value) bool { return isNumber(strings.TrimPrefix(f.TypeOf(v).String(), "Builtin.")) })
}

// IsInert reports whether in only rearranges its operands, so that they need not be alive.
func IsInert(in *sil.Instr) bool {
	switch in.Op {
	case sil.OpStruct, sil.OpTuple, sil.OpEnum, sil.OpStructExtract, sil.OpTupleExtract, sil.OpUncheckedEnumData,
		sil.OpDestructureStruct, sil.OpDestructureTuple, sil.OpUpcast, sil.OpUncheckedRefCast, sil.OpInitExistentialRef,
		sil.OpStructElementAddr, sil.OpTupleElementAddr, sil.OpRefElementAddr, sil.OpIndexAddr, sil.OpRefToUnowned,
		sil.OpRefToUnmanaged, sil.OpDebugValue, sil.OpBr, sil.OpCondBr, sil.OpSwitchEnum, sil.OpDeallocStack:
		return true
	}
	return len(in.Args) == 0
}
