package rc

import (
	"slices"

	"github.com/assay-tv/assay/internal/lists"
	"github.com/assay-tv/assay/ir/sil"
)

// Swift lets an optimizer reorder deinits and end some lifetimes early. The passes
// here do neither: a program runs the same deinits in the same order after them.

// DiesUnseen reports whether no program can tell when a value of type t is destroyed.
// Such a value holds only the standard library's own storage, as a String or an [Int] does.
func DiesUnseen(f *sil.Function, t *sil.Type) bool {
	budget := 4 * maxParts
	var unseen func(t *sil.Type) bool
	unseen = func(t *sil.Type) bool {
		if t == nil || f.IsTrivial(t) {
			return true
		}
		budget--
		if budget < 0 {
			return false
		}
		l := f.Layout(t)
		switch l.Name {
		case "_StringObject":
			return true
		case "Array", "ContiguousArray", "ArraySlice", "_ContiguousArrayBuffer", "_ContiguousArrayStorage", "Dictionary", "Set":
			return len(t.Args) > 0 && lists.All(t.Args, unseen)
		}
		hasOnlyParts := l.Kind == sil.StructLayout || l.Kind == sil.TupleLayout || l.Kind == sil.EnumLayout || t.Kind == sil.BoxType
		return l.Kind == sil.UnownedLayout || l.Kind == sil.WeakLayout ||
			hasOnlyParts && !l.NoCopy && lists.All(l.Fields, func(part sil.Field) bool { return unseen(part.Type) })
	}
	return unseen(t.Object())
}

// MayRunDeinit reports whether in may destroy an object whose end a program can see.
func MayRunDeinit(m *sil.Module, f *sil.Function, in *sil.Instr) bool {
	switch in.Op {
	case sil.OpDeallocRef, sil.OpDeallocBox, sil.OpDeallocExistentialBox, sil.OpDeallocStackRef, sil.OpBeginDeallocRef:
		return false
	case sil.OpStrongRelease, sil.OpReleaseValue, sil.OpUnownedRelease, sil.OpDestroyValue, sil.OpDestroyAddr, sil.OpStore, sil.OpCopyAddr:
		if DiesUnseen(f, f.TypeOf(in.Args[0])) {
			return false
		}
	}
	return Effect(m, f, in)&sil.EffectDestroy != 0
}

// IsBarrier reports whether in is a deinit barrier: it may tell whether an object has died.
func IsBarrier(m *sil.Module, f *sil.Function, in *sil.Instr) bool {
	return Effect(m, f, in)&sil.EffectBarrier != 0
}

// MayCheckUniqueness reports whether in, or a function that it calls, may read a
// reference count. Effect lists give such a check as the effect "destroy".
func MayCheckUniqueness(m *sil.Module, f *sil.Function, in *sil.Instr) bool {
	switch in.Op {
	case sil.OpApply, sil.OpTryApply, sil.OpBeginApply, sil.OpEndApply, sil.OpAbortApply, sil.OpYield, sil.OpBuiltin, sil.OpUnknown:
		return Effect(m, f, in)&sil.EffectDestroy != 0
	}
	return ChecksUniqueness(in)
}

// IsLexical reports whether in starts a lifetime that swiftc must keep across deinit barriers.
func IsLexical(in *sil.Instr) bool { return in.Has("lexical") }

// IsLexicalArgument reports whether argument i of a function with ownership
// holds an object that swiftc must keep across the function's deinit barriers.
func IsLexicalArgument(f *sil.Function, i int) bool {
	v := f.Blocks[0].Args[i]
	t, attrs := f.TypeOf(v), f.Values[v].Attrs
	if t.IsAddress() || f.IsTrivial(t) || f.IsNoCopy(t) || attrs.Has("@_eagerMove") {
		return false
	}
	return attrs.Has("@_lexical") || !f.IsEagerMove(t)
}

// HasBarrier reports whether f has a deinit barrier.
func HasBarrier(m *sil.Module, f *sil.Function) bool {
	return slices.ContainsFunc(slices.Collect(f.Instrs), func(in *sil.Instr) bool { return IsBarrier(m, f, in) })
}
