package llvm

import (
	mathbits "math/bits"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/smt"
)

// binaryOp is the meaning of a binary operator on one lane: its bits, and when its flags make it poison.
type binaryOp func(r *Run, flags llvm.Flags, x, y Lane) (bits, poison *smt.Term)

func integerInstructions() map[llvm.Op]instruction {
	table := map[llvm.Op]instruction{
		llvm.OpICmp:   compareIntegers,
		llvm.OpSelect: selectValue,
		llvm.OpFreeze: func(r *Run, in *llvm.Instr) Value { return r.freeze(r.Use(in.Args[0]), in.Typ) },
		llvm.OpTrunc:  resize, llvm.OpZExt: resize, llvm.OpSExt: resize,
	}
	for op, f := range map[llvm.Op]binaryOp{
		llvm.OpAdd: add, llvm.OpSub: sub, llvm.OpMul: mul,
		llvm.OpUDiv: divide((*smt.Builder).UDiv, false), llvm.OpURem: divide((*smt.Builder).URem, false),
		llvm.OpSDiv: divide((*smt.Builder).SDiv, true), llvm.OpSRem: divide((*smt.Builder).SRem, true),
		llvm.OpShl: shiftLeft, llvm.OpLShr: shiftRight((*smt.Builder).LShr), llvm.OpAShr: shiftRight((*smt.Builder).AShr),
		llvm.OpAnd: and, llvm.OpOr: or, llvm.OpXor: xor,
	} {
		table[op] = func(r *Run, in *llvm.Instr) Value {
			return Zip(r.Use(in.Args[0]), r.Use(in.Args[1]), func(x, y Lane) Lane { return r.binary(f, in.Flags, x, y) })
		}
	}
	return table
}

func (r *Run) binary(f binaryOp, flags llvm.Flags, x, y Lane) Lane {
	bits, poison := f(r, flags, x, y)
	return Lane{Bits: bits, Poison: r.B.Or(x.Poison, y.Poison, poison)}
}

// ifFlag builds a condition only if the flag is set.
func (r *Run) ifFlag(flags, flag llvm.Flags, cond func(x, y *smt.Term) *smt.Term, x, y Lane) *smt.Term {
	if flags.Has(flag) {
		return cond(x.Bits, y.Bits)
	}
	return r.B.False()
}

func add(r *Run, flags llvm.Flags, x, y Lane) (bits, poison *smt.Term) {
	b := r.B
	return b.Add(x.Bits, y.Bits), b.Or(r.ifFlag(flags, llvm.NUW, b.UAddOverflows, x, y), r.ifFlag(flags, llvm.NSW, b.SAddOverflows, x, y))
}

func sub(r *Run, flags llvm.Flags, x, y Lane) (bits, poison *smt.Term) {
	b := r.B
	return b.Sub(x.Bits, y.Bits), b.Or(r.ifFlag(flags, llvm.NUW, b.Ult, x, y), r.ifFlag(flags, llvm.NSW, b.SSubOverflows, x, y))
}

func mul(r *Run, flags llvm.Flags, x, y Lane) (bits, poison *smt.Term) {
	b := r.B
	return b.Mul(x.Bits, y.Bits), b.Or(r.ifFlag(flags, llvm.NUW, b.UMulOverflows, x, y), r.ifFlag(flags, llvm.NSW, b.SMulOverflows, x, y))
}

func and(r *Run, _ llvm.Flags, x, y Lane) (bits, poison *smt.Term) {
	return r.B.And(x.Bits, y.Bits), r.B.False()
}

func or(r *Run, flags llvm.Flags, x, y Lane) (bits, poison *smt.Term) {
	b := r.B
	return b.Or(x.Bits, y.Bits), r.ifFlag(flags, llvm.Disjoint, func(x, y *smt.Term) *smt.Term { return b.NonZero(b.And(x, y)) }, x, y)
}

func xor(r *Run, _ llvm.Flags, x, y Lane) (bits, poison *smt.Term) {
	return r.B.Xor(x.Bits, y.Bits), r.B.False()
}

type termOp func(b *smt.Builder, x, y *smt.Term) *smt.Term

func divide(op termOp, signed bool) binaryOp {
	return func(r *Run, flags llvm.Flags, x, y Lane) (bits, poison *smt.Term) {
		b, w := r.B, x.Bits.Width()
		r.UBIf(y.Poison, "the divisor is poison")
		r.UBIf(b.IsZero(y.Bits), "division by zero")
		r.observeUB(y)
		remainder := b.URem
		if signed {
			// Poison may stand for any value, the most negative included.
			r.UBIf(b.And(b.Or(x.Poison, b.Eq(x.Bits, b.MinSigned(w))), b.Eq(y.Bits, b.AllOnes(w))), "signed division overflows")
			r.observeUB(x)
			remainder = b.SRem
		}
		if n, ok := y.Bits.Uint64(); ok && signed && flags.Has(llvm.Exact) && n&(n-1) == 0 && n != 0 && b.IsNegative(y.Bits).IsFalse() {
			// Spelled as for ashr, so that a change between the two cancels.
			y.Bits = b.BV(w, uint64(mathbits.TrailingZeros64(n)))
			return shiftRight((*smt.Builder).AShr)(r, flags, x, y)
		}
		return op(b, x.Bits, y.Bits), r.ifFlag(flags, llvm.Exact, func(x, y *smt.Term) *smt.Term { return b.NonZero(remainder(x, y)) }, x, y)
	}
}

// observeUB notes that undefined behaviour turns on the choices in l.
func (r *Run) observeUB(l Lane) {
	if (Value{l}).HasUndef() {
		r.Observe(SinkKey{Demanded: r.Settled(l.Bits)}, l)
	}
}

// tooFar reports whether a shift amount is at least the width.
func (r *Run) tooFar(amount *smt.Term) *smt.Term {
	w := amount.Width()
	return r.B.Ult(r.B.BV(w, uint64(w-1)), amount)
}

// losesBits returns the test for whether shifting back fails to undo a shift.
func (r *Run) losesBits(shifted *smt.Term, back termOp) func(x, y *smt.Term) *smt.Term {
	return func(x, y *smt.Term) *smt.Term { return r.B.Ne(back(r.B, shifted, y), x) }
}

func shiftLeft(r *Run, flags llvm.Flags, x, y Lane) (bits, poison *smt.Term) {
	b := r.B
	bits = b.Shl(x.Bits, y.Bits)
	unsigned, signed := r.losesBits(bits, (*smt.Builder).LShr), r.losesBits(bits, (*smt.Builder).AShr)
	if k, ok := y.Bits.Uint64(); ok && k+1 < uint64(bits.Width()) {
		// Spelled as for mul, so that a change between the two cancels.
		factor := b.Shl(b.BV(bits.Width(), 1), y.Bits)
		unsigned = func(x, _ *smt.Term) *smt.Term { return b.UMulOverflows(x, factor) }
		signed = func(x, _ *smt.Term) *smt.Term { return b.SMulOverflows(x, factor) }
	}
	return bits, b.Or(r.tooFar(y.Bits), r.ifFlag(flags, llvm.NUW, unsigned, x, y), r.ifFlag(flags, llvm.NSW, signed, x, y))
}

func shiftRight(op termOp) binaryOp {
	return func(r *Run, flags llvm.Flags, x, y Lane) (bits, poison *smt.Term) {
		b := r.B
		inexact := func(x, y *smt.Term) *smt.Term { return b.NonZero(b.And(x, b.Not(b.Shl(b.AllOnes(x.Width()), y)))) }
		return op(b, x.Bits, y.Bits), b.Or(r.tooFar(y.Bits), r.ifFlag(flags, llvm.Exact, inexact, x, y))
	}
}

// resize is trunc, zext and sext.
func resize(r *Run, in *llvm.Instr) Value {
	b, w := r.B, r.Scalars(in.Typ.Scalar())[0].Bits
	return r.Use(in.Args[0]).Each(func(x Lane) Lane {
		out := Lane{Bits: b.ZExt(x.Bits, w), Poison: x.Poison}
		if in.Op == llvm.OpSExt {
			out.Bits = b.SExt(x.Bits, w)
		}
		if in.Flags.Has(llvm.NNeg) {
			out = r.PoisonIf(out, b.IsNegative(x.Bits))
		}
		if in.Flags.Has(llvm.NUW) {
			out = r.PoisonIf(out, b.NonZero(b.Extract(x.Bits, x.Bits.Width()-1, w)))
		}
		if in.Flags.Has(llvm.NSW) {
			out = r.PoisonIf(out, b.Ne(b.SExt(out.Bits, x.Bits.Width()), x.Bits))
		}
		return out
	})
}

func compareIntegers(r *Run, in *llvm.Instr) Value {
	b, t := r.B, in.Args[0].Type().Scalar()
	return Zip(r.Use(in.Args[0]), r.Use(in.Args[1]), func(x, y Lane) Lane {
		p, q := x.Bits, y.Bits
		if t.IsPointer() {
			p, q = r.comparedAddresses(x, y, t)
		}
		r.doubtLabels(x, y)
		out := Lane{Bits: b.FromBool(holds(b, in.Pred, p, q)), Poison: b.Or(x.Poison, y.Poison)}
		if in.Flags.Has(llvm.SameSign) {
			out = r.PoisonIf(out, b.Xor(b.IsNegative(p), b.IsNegative(q)))
		}
		return out
	})
}

func holds(b *smt.Builder, pred llvm.Pred, x, y *smt.Term) *smt.Term {
	switch pred {
	case llvm.IntEQ:
		return b.Eq(x, y)
	case llvm.IntNE:
		return b.Ne(x, y)
	case llvm.IntUGT:
		return b.Ult(y, x)
	case llvm.IntUGE:
		return b.Ule(y, x)
	case llvm.IntULT:
		return b.Ult(x, y)
	case llvm.IntULE:
		return b.Ule(x, y)
	case llvm.IntSGT:
		return b.Slt(y, x)
	case llvm.IntSGE:
		return b.Sle(y, x)
	case llvm.IntSLT:
		return b.Slt(x, y)
	}
	return b.Sle(x, y)
}

// selectValue takes poison from the condition and the chosen arm only.
func selectValue(r *Run, in *llvm.Instr) Value {
	args := r.operands(in)
	return r.fastMath(in, r.build(in.Typ, func(i int, _ *llvm.Type) Lane {
		c := args[0].at(i)
		return r.PoisonIf(r.Pick(r.B.Bit(c.Bits, 0), args[1][i], args[2][i]), c.Poison)
	}))
}
