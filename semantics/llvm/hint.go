package llvm

import (
	"math"
	"slices"

	"github.com/assay-tv/assay/internal/lists"
	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/ir/llvm/callsite"
	"github.com/assay-tv/assay/semantics"
	"github.com/assay-tv/assay/smt"
)

// hintIntrinsics are those that inform the optimiser or the debugger.
func hintIntrinsics() map[string]intrinsic {
	first := func(_ *Run, _ *llvm.Instr, args []Value) Value { return args[0] }
	nothing := func(*Run, *llvm.Instr, []Value) Value { return nil }
	return map[string]intrinsic{
		"assume": func(r *Run, in *llvm.Instr, args []Value) Value {
			c := r.demand(args[0], "the assumed condition")[0]
			r.UBIf(r.B.IsZero(c.Bits), "the assumed condition is false")
			r.pinAddress(in)
			return nil
		},
		"expect": first, "expect.with.probability": first, "ssa.copy": first, "arithmetic.fence": arithmeticFence,
		"donothing": nothing, "stackprotectorcheck": nothing, "fake.use": nothing, "experimental.noalias.scope.decl": nothing,
		"dbg.value": nothing, "dbg.declare": nothing, "dbg.label": nothing, "dbg.assign": nothing, "dbg.addr": nothing,
		"vscale": func(r *Run, in *llvm.Instr, _ []Value) Value {
			b, scale := r.B, r.VScaleTerm()
			bits := b.ZExt(scale, in.Typ.Bits)
			return Value{{Bits: bits, Poison: b.Ne(b.ZExt(bits, scale.Width()), scale)}}
		},
		"is.constant": isConstant,
		"experimental.widenable.condition": func(r *Run, _ *llvm.Instr, _ []Value) Value {
			return Value{r.Defined(r.Choose(r.B.BV(1, 1)))}
		},
	}
}

// arithmeticFence gives its operand, but nothing may be rewritten across it, here or after inlining.
// So a proof must also hold if the fence changes the value in some unknown way.
func arithmeticFence(r *Run, in *llvm.Instr, args []Value) Value {
	if inner, ok := in.Args[0].(*llvm.Instr); ok && callsite.Intrinsic(inner) == "arithmetic.fence" {
		return args[0]
	}
	return args[0].Each(func(l Lane) Lane {
		change := r.Shared("change at a fence", l.Bits.Sort(), l.Bits)
		r.ApproximateIf(r.B.NonZero(change), "the two sides may not fence the same values with llvm.arithmetic.fence")
		l.Bits = r.B.Xor(l.Bits, change)
		return l
	})
}

// isConstant is true of a literal, and false of a global's address. Of anything else it may be false. It may be true
// of a value that is always the same, or that later inlining makes a constant of, which is the same unknown in every run.
func isConstant(r *Run, in *llvm.Instr, args []Value) Value {
	b, known := r.B, r.B.True()
	if r.slot(in.Args[0]) == nil && !args[0].HasUndef() && r.anyPoison(args[0]...).IsFalse() {
		manifest := lists.All(args[0], func(l Lane) bool { return l.Bits.IsConst() })
		r.licensedIf(semantics.SourceLicence, b.Bool(manifest && mayBeSubstituted(r.Fn)), inlinedConstantReason)
		return Value{r.Defined(b.FromBool(b.Bool(manifest)))}
	}
	for _, l := range args[0].Rewrite(r.Settled) {
		if !l.Bits.IsConst() {
			known = b.And(known, b.Or(l.Poison, r.Shared("is constant", smt.Bool, l.Bits)))
		}
	}
	if _, isParam := in.Args[0].(*llvm.Param); r.NotesLicences && (!isParam || len(r.Steps) > 1 || r.Fn.Linkage.IsLocal()) {
		r.ApproximateIf(b.Not(known), "the optimiser may be able to show that the argument of llvm.is.constant is a constant")
	}
	return Value{r.Defined(b.And(b.FromBool(known), r.Choose(b.BV(1, 0), b.BV(1, 1))))}
}

const inlinedConstantReason = "llvm.is.constant may have been folded before its argument became a constant"

// mayBeSubstituted reports whether package interproc may have put a literal into a call of llvm.is.constant,
// by inlining another function or by propagating the argument of an internal one.
func mayBeSubstituted(f *llvm.Function) bool {
	asks := func(in *llvm.Instr) bool { return callsite.Intrinsic(in) == "is.constant" }
	return slices.ContainsFunc(f.Parent.Funcs, func(g *llvm.Function) bool {
		return (g.Name != f.Name || f.Linkage.IsLocal()) && g.HasInstr(asks)
	})
}

// VScaleTerm returns vscale, which is positive. Under the reference's vscale_range it is a power of two in that range.
func (c *Context) VScaleTerm() *smt.Term {
	b := c.B
	if c.VScale != 0 {
		return b.BV(64, uint64(c.VScale))
	}
	if c.SymbolicScale == nil {
		least, most := VScaleRange(c.reference.Fn)
		if most == math.MaxUint32 {
			most = math.MaxUint64 // the function sets no limit
		}
		c.SymbolicScale = b.Var("vscale", smt.BV(64))
		if c.reference.Fn.Attrs.Has(llvm.AttrVScaleRange) {
			c.SymbolicScale = b.Shl(b.BV(64, 1), b.ZExt(b.Var("log2 vscale", smt.BV(6)), 64))
		}
		c.Assume = b.And(c.Assume, b.Ule(b.BV(64, least), c.SymbolicScale), b.Ule(c.SymbolicScale, b.BV(64, most)))
	}
	return c.SymbolicScale
}
