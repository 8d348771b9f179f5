package llvm

import (
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics"
	"github.com/assay-tv/assay/semantics/internal/callsite"
	"github.com/assay-tv/assay/smt"
)

// hintIntrinsics are those that inform the optimiser or the debugger.
func hintIntrinsics() map[string]intrinsic {
	first := func(_ *Run, _ *llvm.Instr, args []value) value { return args[0] }
	nothing := func(*Run, *llvm.Instr, []value) value { return nil }
	return map[string]intrinsic{
		"assume": func(r *Run, in *llvm.Instr, args []value) value {
			c := r.demand(args[0], "the assumed condition")[0]
			r.ubIf(r.b.IsZero(c.bits), "the assumed condition is false")
			r.pinAddress(in)
			return nil
		},
		"expect": first, "expect.with.probability": first, "ssa.copy": first, "arithmetic.fence": arithmeticFence,
		"donothing": nothing, "stackprotectorcheck": nothing, "fake.use": nothing, "experimental.noalias.scope.decl": nothing,
		"dbg.value": nothing, "dbg.declare": nothing, "dbg.label": nothing, "dbg.assign": nothing, "dbg.addr": nothing,
		"vscale": func(r *Run, in *llvm.Instr, _ []value) value {
			b, scale := r.b, r.vscaleTerm()
			bits := b.ZExt(scale, in.Typ.Bits)
			return value{{bits: bits, poison: b.Ne(b.ZExt(bits, scale.Width()), scale)}}
		},
		"is.constant": isConstant,
		"experimental.widenable.condition": func(r *Run, _ *llvm.Instr, _ []value) value {
			return value{r.defined(r.choose(r.b.BV(1, 1)))}
		},
	}
}

// arithmeticFence gives its operand, but nothing may be rewritten across it, here or after inlining.
// So a proof must also hold if the fence changes the value in some unknown way.
func arithmeticFence(r *Run, in *llvm.Instr, args []value) value {
	if inner, ok := in.Args[0].(*llvm.Instr); ok && callsite.Intrinsic(inner) == "arithmetic.fence" {
		return args[0]
	}
	return args[0].each(func(l lane) lane {
		change := r.shared("change at a fence", l.bits.Sort(), l.bits)
		r.approximateIf(r.b.NonZero(change), "the two sides may not fence the same values with llvm.arithmetic.fence")
		l.bits = r.b.Xor(l.bits, change)
		return l
	})
}

// isConstant is true of a literal, and false of a global's address. Of anything else it may be false. It may be true
// of a value that is always the same, or that later inlining makes a constant of, which is the same unknown on both sides.
func isConstant(r *Run, in *llvm.Instr, args []value) value {
	b, known := r.b, r.b.True()
	if r.slot(in.Args[0]) == nil && !args[0].hasUndef() && r.anyPoison(args[0]...).IsFalse() {
		manifest := !slices.ContainsFunc(args[0], func(l lane) bool { return !l.bits.IsConst() })
		r.licensedIf(semantics.SourceLicence, b.Bool(manifest && mayBeSubstituted(r.fn)), inlinedConstantReason)
		return value{r.defined(b.FromBool(b.Bool(manifest)))}
	}
	for _, l := range args[0].rewrite(r.settled) {
		if !l.bits.IsConst() {
			known = b.And(known, b.Or(l.poison, r.shared("is constant", smt.Bool, l.bits)))
		}
	}
	if _, isParam := in.Args[0].(*llvm.Param); r.notesLicences && (!isParam || len(r.steps) > 1 || r.fn.Linkage.IsLocal()) {
		r.approximateIf(b.Not(known), "the optimiser may be able to show that the argument of llvm.is.constant is a constant")
	}
	return value{r.defined(b.And(b.FromBool(known), r.choose(b.BV(1, 0), b.BV(1, 1))))}
}

const inlinedConstantReason = "llvm.is.constant may have been folded before its argument became a constant"

// mayBeSubstituted reports whether package interproc may have put a literal into a call of llvm.is.constant,
// by inlining another function or by propagating the argument of an internal one.
func mayBeSubstituted(f *llvm.Function) bool {
	for _, g := range f.Parent.Funcs {
		for in := range g.Instrs() {
			if callsite.Intrinsic(in) == "is.constant" && (g.Name != f.Name || f.Linkage.IsLocal()) {
				return true
			}
		}
	}
	return false
}

// vscaleTerm returns vscale, which is positive. Under the source's vscale_range it is a power of two in that range.
func (p *Context) vscaleTerm() *smt.Term {
	b := p.b
	if p.vscale != 0 {
		return b.BV(64, uint64(p.vscale))
	}
	if p.symbolicScale == nil {
		least, most := vscaleRange(p.reference.fn)
		p.symbolicScale = b.ZExt(b.Var("vscale", smt.BV(32)), 64)
		if p.reference.fn.Attrs.Has(llvm.AttrVScaleRange) {
			p.symbolicScale = b.Shl(b.BV(64, 1), b.ZExt(b.Var("log2 vscale", smt.BV(5)), 64))
		}
		p.assume = b.And(p.assume, b.Ule(b.BV(64, least), p.symbolicScale), b.Ule(p.symbolicScale, b.BV(64, most)))
	}
	return p.symbolicScale
}
