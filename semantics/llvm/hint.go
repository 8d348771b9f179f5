package llvm

import (
	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/smt"
)

// hintIntrinsics are those that inform the optimiser or the debugger.
func hintIntrinsics() map[string]intrinsic {
	first := func(_ *run, _ *llvm.Instr, args []value) value { return args[0] }
	nothing := func(*run, *llvm.Instr, []value) value { return nil }
	return map[string]intrinsic{
		"assume": func(r *run, in *llvm.Instr, args []value) value {
			c := r.demand(args[0], "the assumed condition")[0]
			r.ubIf(r.b.IsZero(c.bits), "the assumed condition is false")
			r.pinAddress(in)
			return nil
		},
		"expect": first, "expect.with.probability": first, "ssa.copy": first, "arithmetic.fence": first,
		"donothing": nothing, "fake.use": nothing, "experimental.noalias.scope.decl": nothing,
		"dbg.value": nothing, "dbg.declare": nothing, "dbg.label": nothing, "dbg.assign": nothing, "dbg.addr": nothing,
		"vscale": func(r *run, in *llvm.Instr, _ []value) value {
			b, scale := r.b, r.vscaleTerm()
			bits := b.ZExt(scale, in.Typ.Bits)
			return value{{bits: bits, poison: b.Ne(b.ZExt(bits, scale.Width()), scale)}}
		},
		// The result may be true only where the optimiser can see that the argument is a constant.
		"is.constant": func(r *run, _ *llvm.Instr, _ []value) value {
			return value{r.defined(r.choose(r.b.BV(1, 0), r.b.BV(1, 1)))}
		},
		"experimental.widenable.condition": func(r *run, _ *llvm.Instr, _ []value) value {
			return value{r.defined(r.choose(r.b.BV(1, 1)))}
		},
	}
}

// vscaleTerm returns vscale, a power of two within the source's vscale_range.
func (p *pair) vscaleTerm() *smt.Term {
	b := p.b
	if p.vscale != 0 {
		return b.BV(64, uint64(p.vscale))
	}
	if p.symbolicScale == nil {
		least, most := vscaleRange(p.src.fn)
		p.symbolicScale = b.Shl(b.BV(64, 1), b.ZExt(b.Var("log2 vscale", smt.BV(5)), 64))
		p.assume = b.And(p.assume, b.Ule(b.BV(64, least), p.symbolicScale), b.Ule(p.symbolicScale, b.BV(64, most)))
	}
	return p.symbolicScale
}
