package escape

import (
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/ir/llvm/callsite"
)

// callAttrs joins the function attributes of a call and its callee. A bundle may outdate the latter.
func callAttrs(in *llvm.Instr) llvm.Attrs {
	if f := callsite.Callee(in); f != nil && len(in.Call.Bundles) == 0 {
		return slices.Concat(f.Attrs, in.Call.Attrs)
	}
	return in.Call.Attrs
}

// never reports whether a call's attributes rule out a kind of access to all memory.
func never(in *llvm.Instr, mode llvm.ModRef) bool {
	return slices.ContainsFunc(callAttrs(in), func(a llvm.Attr) bool {
		if a.Kind == llvm.AttrMemory {
			return !slices.ContainsFunc(a.Memory[:], func(m llvm.ModRef) bool { return m&mode != 0 })
		}
		return a.Kind == llvm.AttrReadNone || a.Kind == llvm.AttrReadOnly && mode == llvm.Write || a.Kind == llvm.AttrWriteOnly && mode == llvm.Read
	})
}

// mayRead reports whether a call may read memory. Of the transfers, only the basic llvm.memset is known not to.
func mayRead(in *llvm.Instr) bool {
	byval := func(attrs llvm.Attrs) bool { return attrs.Has(llvm.AttrByVal) }
	traits := in.Traits()
	neverReads := traits.HasAny(llvm.Lifetime) || traits == llvm.Fills || never(in, llvm.Read)
	return !neverReads || slices.ContainsFunc(in.Call.ArgAttrs, byval)
}

// call accounts for a call with the copy v among its operands. To call through a pointer captures nothing.
func (f *flow) call(in *llvm.Instr, v llvm.Value) {
	c := f.copies[v]
	for _, bundle := range in.Call.Bundles {
		if slices.Contains(bundle.Args, v) && callsite.Intrinsic(in) != "assume" {
			f.found.Other |= c.carries | llvm.CaptureAddress
		}
	}
	for i, arg := range in.Args {
		switch {
		case arg != v || in.Traits().HasAny(llvm.Lifetime):
		case in.Traits().IsNonAtomicTransfer():
			if flag, ok := in.Args[len(in.Args)-1].(*llvm.Const); !ok || flag.Kind != llvm.ConstInt || flag.Int.Sign() != 0 {
				f.found.Other |= llvm.CaptureAddress
			}
		case callsite.Intrinsic(in) == "ptrmask":
			f.inspect(llvm.CaptureAddress)
			f.reach(in, copyOf{c.carries, anywhere})
		default:
			f.argument(in, i, v)
		}
	}
}

func (f *flow) argument(in *llvm.Instr, i int, v llvm.Value) {
	c, attrs := f.copies[v], callsite.ArgumentAttrs(in, i)
	if attrs.Has(llvm.AttrByVal) {
		return
	}
	allowed := Allowed(attrs)
	if attrs.Has(llvm.AttrReturned) && in.Typ.Equal(v.Type()) {
		f.reach(in, c)
	} else if in.Typ.IsPointer() && v.Type().IsPointer() && allowed.Ret&llvm.CaptureProvenance != 0 {
		f.reach(in, copyOf{c.carries & (allowed.Ret | llvm.CaptureAddress), anywhere})
	} else if !in.Typ.IsVoid() {
		allowed.Other |= allowed.Ret
	}
	// With no result, no write and no exception, all that a callee can do is not to return.
	if promised := callAttrs(in); in.Typ.IsVoid() && never(in, llvm.Write) && promised.Has(llvm.AttrNoUnwind) {
		allowed.Other &^= llvm.CaptureProvenance
		if promised.Has(llvm.AttrWillReturn) {
			return
		}
	}
	f.found.Other |= allowed.Other & c.carries & llvm.CaptureProvenance
	if allowed.Other.Has(llvm.CaptureAddress) {
		f.inspect(llvm.CaptureAddress)
	} else if allowed.Other.Has(llvm.CaptureAddressIsNull) {
		f.testNull(v)
	}
}
