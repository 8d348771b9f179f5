package llvm

import (
	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/smt"
)

// binaryOp is the meaning of a binary operator on one lane: its bits, and when its flags make it poison.
type binaryOp func(r *Run, flags llvm.Flags, x, y lane) (bits, poison *smt.Term)

func integerInstructions() map[llvm.Op]instruction {
	table := map[llvm.Op]instruction{
		llvm.OpICmp:   compareIntegers,
		llvm.OpSelect: selectValue,
		llvm.OpFreeze: func(r *Run, in *llvm.Instr) value { return r.freeze(r.use(in.Args[0]), in.Typ) },
		llvm.OpTrunc:  resize, llvm.OpZExt: resize, llvm.OpSExt: resize,
	}
	for op, f := range map[llvm.Op]binaryOp{
		llvm.OpAdd: add, llvm.OpSub: sub, llvm.OpMul: mul,
		llvm.OpUDiv: divide((*smt.Builder).UDiv, false), llvm.OpURem: divide((*smt.Builder).URem, false),
		llvm.OpSDiv: divide((*smt.Builder).SDiv, true), llvm.OpSRem: divide((*smt.Builder).SRem, true),
		llvm.OpShl: shiftLeft, llvm.OpLShr: shiftRight((*smt.Builder).LShr), llvm.OpAShr: shiftRight((*smt.Builder).AShr),
		llvm.OpAnd: and, llvm.OpOr: or, llvm.OpXor: xor,
	} {
		table[op] = func(r *Run, in *llvm.Instr) value {
			return zip(r.use(in.Args[0]), r.use(in.Args[1]), func(x, y lane) lane { return r.binary(f, in.Flags, x, y) })
		}
	}
	return table
}

func (r *Run) binary(f binaryOp, flags llvm.Flags, x, y lane) lane {
	bits, poison := f(r, flags, x, y)
	return lane{bits: bits, poison: r.b.Or(x.poison, y.poison, poison)}
}

// ifFlag builds a condition only if the flag is set.
func (r *Run) ifFlag(flags, flag llvm.Flags, cond func(x, y *smt.Term) *smt.Term, x, y lane) *smt.Term {
	if flags.Has(flag) {
		return cond(x.bits, y.bits)
	}
	return r.b.False()
}

func add(r *Run, flags llvm.Flags, x, y lane) (bits, poison *smt.Term) {
	b := r.b
	return b.Add(x.bits, y.bits), b.Or(r.ifFlag(flags, llvm.NUW, b.UAddOverflows, x, y), r.ifFlag(flags, llvm.NSW, b.SAddOverflows, x, y))
}

func sub(r *Run, flags llvm.Flags, x, y lane) (bits, poison *smt.Term) {
	b := r.b
	return b.Sub(x.bits, y.bits), b.Or(r.ifFlag(flags, llvm.NUW, b.Ult, x, y), r.ifFlag(flags, llvm.NSW, b.SSubOverflows, x, y))
}

func mul(r *Run, flags llvm.Flags, x, y lane) (bits, poison *smt.Term) {
	b := r.b
	return b.Mul(x.bits, y.bits), b.Or(r.ifFlag(flags, llvm.NUW, b.UMulOverflows, x, y), r.ifFlag(flags, llvm.NSW, b.SMulOverflows, x, y))
}

func and(r *Run, _ llvm.Flags, x, y lane) (bits, poison *smt.Term) {
	return r.b.And(x.bits, y.bits), r.b.False()
}

func or(r *Run, flags llvm.Flags, x, y lane) (bits, poison *smt.Term) {
	b := r.b
	return b.Or(x.bits, y.bits), r.ifFlag(flags, llvm.Disjoint, func(x, y *smt.Term) *smt.Term { return b.NonZero(b.And(x, y)) }, x, y)
}

func xor(r *Run, _ llvm.Flags, x, y lane) (bits, poison *smt.Term) {
	return r.b.Xor(x.bits, y.bits), r.b.False()
}

type termOp func(b *smt.Builder, x, y *smt.Term) *smt.Term

func divide(op termOp, signed bool) binaryOp {
	return func(r *Run, flags llvm.Flags, x, y lane) (bits, poison *smt.Term) {
		b, w := r.b, x.bits.Width()
		r.ubIf(y.poison, "the divisor is poison")
		r.ubIf(b.IsZero(y.bits), "division by zero")
		r.observeHazard(y)
		remainder := b.URem
		if signed {
			// Poison may stand for any value, the most negative included.
			r.ubIf(b.And(b.Or(x.poison, b.Eq(x.bits, b.MinSigned(w))), b.Eq(y.bits, b.AllOnes(w))), "signed division overflows")
			r.observeHazard(x)
			remainder = b.SRem
		}
		return op(b, x.bits, y.bits), r.ifFlag(flags, llvm.Exact, func(x, y *smt.Term) *smt.Term { return b.NonZero(remainder(x, y)) }, x, y)
	}
}

// observeHazard notes that undefined behaviour turns on the choices in l.
func (r *Run) observeHazard(l lane) {
	if (value{l}).hasUndef() {
		r.observe(sinkKey{demanded: r.settled(l.bits)}, l)
	}
}

// tooFar reports whether a shift amount is at least the width.
func (r *Run) tooFar(amount *smt.Term) *smt.Term {
	w := amount.Width()
	return r.b.Ult(r.b.BV(w, uint64(w-1)), amount)
}

// losesBits returns the test for whether shifting back fails to undo a shift.
func (r *Run) losesBits(shifted *smt.Term, back termOp) func(x, y *smt.Term) *smt.Term {
	return func(x, y *smt.Term) *smt.Term { return r.b.Ne(back(r.b, shifted, y), x) }
}

func shiftLeft(r *Run, flags llvm.Flags, x, y lane) (bits, poison *smt.Term) {
	b := r.b
	bits = b.Shl(x.bits, y.bits)
	unsigned, signed := r.losesBits(bits, (*smt.Builder).LShr), r.losesBits(bits, (*smt.Builder).AShr)
	if k, ok := y.bits.Uint64(); ok && k+1 < uint64(bits.Width()) {
		// Spelled as for mul, so that a change between the two cancels.
		factor := b.Shl(b.BV(bits.Width(), 1), y.bits)
		unsigned = func(x, _ *smt.Term) *smt.Term { return b.UMulOverflows(x, factor) }
		signed = func(x, _ *smt.Term) *smt.Term { return b.SMulOverflows(x, factor) }
	}
	return bits, b.Or(r.tooFar(y.bits), r.ifFlag(flags, llvm.NUW, unsigned, x, y), r.ifFlag(flags, llvm.NSW, signed, x, y))
}

func shiftRight(op termOp) binaryOp {
	return func(r *Run, flags llvm.Flags, x, y lane) (bits, poison *smt.Term) {
		b := r.b
		inexact := func(x, y *smt.Term) *smt.Term { return b.NonZero(b.And(x, b.Not(b.Shl(b.AllOnes(x.Width()), y)))) }
		return op(b, x.bits, y.bits), b.Or(r.tooFar(y.bits), r.ifFlag(flags, llvm.Exact, inexact, x, y))
	}
}

// resize is trunc, zext and sext.
func resize(r *Run, in *llvm.Instr) value {
	b, w := r.b, r.scalars(in.Typ.Scalar())[0].Bits
	return r.use(in.Args[0]).each(func(x lane) lane {
		out := lane{bits: b.ZExt(x.bits, w), poison: x.poison}
		if in.Op == llvm.OpSExt {
			out.bits = b.SExt(x.bits, w)
		}
		if in.Flags.Has(llvm.NNeg) {
			out = r.poisonIf(out, b.IsNegative(x.bits))
		}
		if in.Flags.Has(llvm.NUW) {
			out = r.poisonIf(out, b.NonZero(b.Extract(x.bits, x.bits.Width()-1, w)))
		}
		if in.Flags.Has(llvm.NSW) {
			out = r.poisonIf(out, b.Ne(b.SExt(out.bits, x.bits.Width()), x.bits))
		}
		return out
	})
}

func compareIntegers(r *Run, in *llvm.Instr) value {
	b, t := r.b, in.Args[0].Type().Scalar()
	return zip(r.use(in.Args[0]), r.use(in.Args[1]), func(x, y lane) lane {
		p, q := x.bits, y.bits
		if t.IsPointer() {
			p, q = r.comparedAddresses(x, y, t)
		}
		out := lane{bits: b.FromBool(holds(b, in.Pred, p, q)), poison: b.Or(x.poison, y.poison)}
		if in.Flags.Has(llvm.SameSign) {
			out = r.poisonIf(out, b.Xor(b.IsNegative(p), b.IsNegative(q)))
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
func selectValue(r *Run, in *llvm.Instr) value {
	args := r.operands(in)
	return r.fastMath(in, r.build(in.Typ, func(i int, _ *llvm.Type) lane {
		c := args[0].at(i)
		return r.poisonIf(r.pick(r.b.Bit(c.bits, 0), args[1][i], args[2][i]), c.poison)
	}))
}
