package rc

import (
	"slices"

	"github.com/assay-tv/assay/ir/sil"
)

// PlaceKind says what sort of storage an address points into.
type PlaceKind uint8

// The kinds of storage.
const (
	UnknownPlace  PlaceKind = iota
	StackPlace              // Base is the alloc_stack
	ArgumentPlace           // Base is the function's argument
	ObjectPlace             // Base is the object or box
	GlobalPlace             // Base is the global_addr
)

// Place is the storage behind an address.
type Place struct {
	Kind PlaceKind
	Base sil.Value
	Via  *sil.Instr // the ref_element_addr, ref_tail_addr or project_box of an ObjectPlace
}

// PlaceOf follows an address back through its projections.
func PlaceOf(f *sil.Function, address sil.Value) Place {
	for range len(f.Values) { // unreachable code can define an address by itself
		def := f.Def(address)
		if def == nil {
			if b := f.Values[address].Block; b != nil && b.Index == 0 {
				return Place{Kind: ArgumentPlace, Base: address}
			}
			break
		}
		switch {
		case def.Op == sil.OpAllocStack:
			return Place{Kind: StackPlace, Base: address}
		case def.Op == sil.OpGlobalAddr:
			return Place{Kind: GlobalPlace, Base: address}
		case def.Op == sil.OpRefElementAddr, def.Op == sil.OpRefTailAddr, def.Op == sil.OpProjectBox:
			return Place{Kind: ObjectPlace, Base: def.Args[0], Via: def}
		case def.Op == sil.OpStoreBorrow:
			address = def.Args[1]
		case IsAddressProjection(def):
			address = def.Args[0]
		default:
			return Place{Base: address}
		}
	}
	return Place{Base: address}
}

// IsAddressProjection reports whether in gives an address within the storage of its first operand.
func IsAddressProjection(in *sil.Instr) bool {
	switch in.Op {
	case sil.OpStructElementAddr, sil.OpTupleElementAddr, sil.OpBeginAccess, sil.OpIndexAddr, sil.OpUncheckedAddrCast,
		sil.OpInitEnumDataAddr, sil.OpUncheckedTakeEnumDataAddr, sil.OpInitExistentialAddr, sil.OpOpenExistentialAddr,
		sil.OpMarkUninitialized:
		return true
	}
	return false
}

// conventionOf returns how the function receives the argument v.
func conventionOf(f *sil.Function, v sil.Value) sil.Convention {
	return f.Type.Func.Arguments()[slices.Index(f.Blocks[0].Args, v)].Conv
}

// ArgumentConvention returns how a call passes its operand i, the callee being operand 0.
func ArgumentConvention(call *sil.Instr, i int) sil.Convention {
	ft := call.Types[0].Func
	if i == 0 {
		return ft.CalleeConvention()
	}
	args := ft.Arguments()
	return args[len(args)-len(call.Args)+i].Conv
}

// IsConstant reports whether no other function changes the place while its base lasts.
func (p Place) IsConstant(m *sil.Module, f *sil.Function) bool {
	switch p.Kind {
	case ArgumentPlace:
		return conventionOf(f, p.Base) == sil.ConvInGuaranteed
	case GlobalPlace:
		g := m.Global(f.Def(p.Base).Symbol)
		return g != nil && g.Attrs.Has("let")
	case ObjectPlace:
		l := f.Layout(f.TypeOf(p.Base))
		i := l.Field(p.Via.Field())
		return p.Via.Has("immutable") || p.Via.Op != sil.OpRefTailAddr && i >= 0 && l.Fields[i].Let ||
			p.Via.Op == sil.OpProjectBox && isPayload(f, p.Base)
	}
	return false
}

// isPayload reports whether a box is that of an indirect enum case, which is never written again.
func isPayload(f *sil.Function, box sil.Value) bool {
	for def := f.Def(box); def != nil; def = f.Def(box) {
		if def.Op != sil.OpBeginBorrow && def.Op != sil.OpCopyValue {
			return def.Op == sil.OpUncheckedEnumData
		}
		box = def.Args[0]
	}
	for _, b := range f.Blocks {
		term := b.Terminator()
		if term.Op == sil.OpSwitchEnum && slices.ContainsFunc(term.Targets, func(t sil.Target) bool { return t.Block == f.Values[box].Block }) {
			return slices.ContainsFunc(f.Layout(f.TypeOf(term.Args[0])).Fields, func(c sil.Field) bool { return c.Indirect })
		}
	}
	return false
}

// IsPrivate reports whether only instructions that are given the place's address can reach it.
func (p Place) IsPrivate(f *sil.Function) bool {
	if p.Kind != StackPlace && (p.Kind != ArgumentPlace || conventionOf(f, p.Base) == sil.ConvInoutAliasable) {
		return false
	}
	for in := range f.Instrs {
		switch in.Op {
		case sil.OpAddressToPointer, sil.OpPartialApply, sil.OpBeginApply, sil.OpBr, sil.OpMarkDependence, sil.OpUnknown, sil.OpBuiltin:
			if p.IsUsedBy(f, in) {
				return false
			}
		}
	}
	return true
}

// IsUsedBy reports whether some operand of in points into the place.
func (p Place) IsUsedBy(f *sil.Function, in *sil.Instr) bool {
	return slices.ContainsFunc(in.Args, func(v sil.Value) bool { return f.TypeOf(v).IsAddress() && PlaceOf(f, v).Base == p.Base })
}

// Writes reports whether in may change or empty the memory behind its address operand i.
func Writes(in *sil.Instr, i int) bool {
	switch in.Op {
	case sil.OpLoad, sil.OpLoadWeak, sil.OpLoadUnowned:
		return in.Has("take")
	case sil.OpCopyAddr, sil.OpExplicitCopyAddr:
		return i == 1 || in.Has("take")
	case sil.OpApply, sil.OpTryApply, sil.OpBeginApply:
		return ArgumentConvention(in, i) != sil.ConvInGuaranteed
	case sil.OpLoadBorrow, sil.OpStructElementAddr, sil.OpTupleElementAddr, sil.OpBeginAccess, sil.OpEndAccess, sil.OpDebugValue,
		sil.OpSwitchEnumAddr, sil.OpSelectEnumAddr, sil.OpFixLifetime, sil.OpWitnessMethod, sil.OpIndexAddr:
		return false
	case sil.OpOpenExistentialAddr:
		return !in.Has("immutable_access")
	}
	return true
}
