package llvm

import (
	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics/memory"
	"github.com/assay-tv/assay/smt"
)

// assumeBundles gives the operand bundles of llvm.assume their meaning.
func (r *Run) assumeBundles(in *llvm.Instr) {
	b := r.B
	for _, bundle := range in.Call.Bundles {
		operand := func(i int) Lane {
			const what = "an operand of the assumption"
			if bundle.Tag == "dereferenceable" {
				return r.useDefined(bundle.Args[i], what)[0] // the attribute implies noundef
			}
			canFail := true
			if bundle.Tag == "align" {
				c, literal := bundle.Args[1].(*llvm.Const)
				canFail = literal && c.Kind == llvm.ConstInt && c.Int.BitLen() > 1
			}
			return r.useLimited(bundle.Args[i], canFail, what)[0]
		}
		onPointer := func(least int) bool { return len(bundle.Args) >= least && bundle.Args[0].Type().IsPointer() }
		var holds *smt.Term
		switch tag := bundle.Tag; {
		case tag == "ignore" || tag == "cold":
			continue
		case tag == "noundef" && len(bundle.Args) == 1:
			r.useDefined(bundle.Args[0], "an operand of the assumption")
			continue
		case tag == "nonnull" && onPointer(1):
			holds = b.NonZero(r.address(operand(0), bundle.Args[0].Type()))
		case tag == "dereferenceable" && onPointer(2):
			holds = r.dereferenceable(operand(0), bundle.Args[0].Type(), r.byteCount(Value{operand(1)}))
		case tag == "align" && onPointer(2):
			addr := r.inspect(operand(0), bundle.Args[0].Type())
			if len(bundle.Args) > 2 {
				addr = b.Sub(addr, b.SExt(operand(2).Bits, addr.Width()))
			}
			// An alignment that is no power of two holds of null alone.
			wide := operand(1).Bits
			align := b.ZExt(wide, addr.Width())
			if wide.Width() > addr.Width() {
				r.UnmodelledIf(b.Ne(b.ZExt(align, wide.Width()), wide), "an assumed alignment does not fit in an address")
			}
			low := b.Sub(align, b.BV(addr.Width(), 1))
			holds = b.IsZero(b.Ite(b.IsZero(b.And(align, low)), b.And(addr, low), addr))
		case tag == "separate_storage" && onPointer(2):
			x, y := r.BlockOf(operand(0)), r.BlockOf(operand(1))
			wild := b.Or(r.World.Is(x, memory.Wild), r.World.Is(y, memory.Wild))
			merged := b.Or(b.And(r.IsMergeable(x), r.IsConstant(y)), b.And(r.IsConstant(x), r.IsMergeable(y)))
			unknown := b.Or(wild, merged, r.IsRestricted(x), r.IsRestricted(y))
			r.UnmodelledIf(b.And(unknown, b.Bool(r.OverApproximates)),
				"separate_storage is not modelled for noalias pointers, for those made from integers, or for constants that may be merged")
			holds = b.Or(b.Not(r.World.Same(x, y)), r.World.Is(x, memory.Null), wild)
		default:
			r.Unsupported("the assumption %q", tag)
		}
		r.UBIf(b.Not(holds), "the assumption "+bundle.Tag+" is false")
	}
}
