package arc

import (
	"slices"

	"github.com/assay-tv/assay/ir/sil"
)

// This file holds the flaws of screen that are about a scope and its marks. The walk
// follows the values alone, but a later pass relies on the scope.

// changesBorrowedMemory reports whether a call may change or consume memory while a load_borrow of it is in use.
func changesBorrowedMemory(b *body, in *sil.Instr) bool {
	if in.Op != sil.OpApply && in.Op != sil.OpTryApply && in.Op != sil.OpBeginApply {
		return false
	}
	for i, param := range in.Callee().Arguments() {
		if param.Conv != sil.ConvIn && param.Conv != sil.ConvInout || i+1 >= len(in.Args) {
			continue
		}
		given := b.projectedFrom(in.Args[i+1])
		if slices.ContainsFunc(b.neededBefore(in), func(v sil.Value) bool {
			borrow := b.Def(v)
			if borrow == nil || borrow.Op != sil.OpLoadBorrow {
				return false
			}
			borrowed := b.projectedFrom(borrow.Args[0])
			return slices.Contains(given, borrowed[0]) || slices.Contains(borrowed, given[0])
		}) {
			return true
		}
	}
	return false
}

// projectedFrom lists an address and those of the values that hold it, innermost first. Accesses are left out.
func (b *body) projectedFrom(address sil.Value) (chain []sil.Value) {
	for {
		def := b.Def(address)
		if def == nil || def.Op != sil.OpBeginAccess {
			chain = append(chain, address)
		}
		if def == nil || def.Op != sil.OpBeginAccess && def.Op != sil.OpStructElementAddr && def.Op != sil.OpTupleElementAddr {
			return chain
		}
		address = def.Args[0]
	}
}

// endsAccessEarly reports whether the address that an access gives is used after in ends it.
func endsAccessEarly(b *body, in *sil.Instr) bool {
	if in.Op != sil.OpEndAccess {
		return false
	}
	next := in.Block.Instrs[slices.Index(in.Block.Instrs, in)+1]
	return slices.Contains(b.neededBefore(next), in.Args[0])
}

// invalidatesPayload reports whether in injects the tag of an enum whose init_enum_data_addr is used afterwards.
func invalidatesPayload(b *body, in *sil.Instr) bool {
	return in.Op == sil.OpInjectEnumAddr && slices.ContainsFunc(b.neededBefore(in), func(v sil.Value) bool {
		payload := b.Def(v)
		return payload != nil && payload.Op == sil.OpInitEnumDataAddr && payload.Args[0] == in.Args[0]
	})
}

// dropsPointerEscape reports whether in lacks the [pointer_escape] that the like instruction of the source has.
func dropsPointerEscape(src, f *sil.Function, in *sil.Instr) bool {
	if in.Op != sil.OpMoveValue && in.Op != sil.OpBeginBorrow || in.Has("pointer_escape") {
		return false
	}
	for old := range src.Instrs {
		if old.Op == in.Op && old.Has("pointer_escape") && lineage(src, old) == lineage(f, in) {
			return true
		}
	}
	return false
}

// replacesDowncast reports whether in is an upcast between two types that the source converts with a cast that may go down.
func replacesDowncast(src, f *sil.Function, in *sil.Instr) bool {
	if in.Op != sil.OpUpcast {
		return false
	}
	for old := range src.Instrs {
		if (old.Op == sil.OpUncheckedRefCast || old.Op == sil.OpUnconditionalCheckedCast) &&
			src.TypeOf(old.Args[0]).Equal(f.TypeOf(in.Args[0])) && src.TypeOf(old.Results[0]).Equal(f.TypeOf(in.Results[0])) {
			return true
		}
	}
	return false
}

// dropsDependence reports whether in makes an address of a pointer that depends on no base, although the
// source does so only of pointers that depend on one. A later pass could then free the base before the access.
func dropsDependence(src, f *sil.Function, in *sil.Instr) bool {
	depends := func(f *sil.Function, in *sil.Instr) bool {
		def := f.Def(in.Args[0])
		return def != nil && def.Op == sil.OpMarkDependence && !f.IsTrivial(f.TypeOf(def.Args[1]).Object())
	}
	if in.Op != sil.OpPointerToAddress || depends(f, in) {
		return false
	}
	dropped := false
	for old := range src.Instrs {
		if old.Op == in.Op {
			dropped = depends(src, old)
			if !dropped {
				break
			}
		}
	}
	return dropped
}
