package llvm

import (
	"slices"

	"github.com/assay-tv/assay/internal/lists"
	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/smt"
)

// laneOp computes one lane of an intrinsic from that lane of each argument.
// Its poison, which may be nil, is on top of the arguments'.
type laneOp func(r *Run, in *llvm.Instr, x []*smt.Term) (bits, poison *smt.Term)

// lanewise is an intrinsic that works lane by lane and passes poison on.
// A scalar argument serves every lane.
func lanewise(f laneOp) intrinsic {
	return func(r *Run, in *llvm.Instr, args []Value) Value {
		return r.build(in.Typ, func(i int, _ *llvm.Type) Lane {
			x, out := make([]*smt.Term, len(args)), Lane{Poison: r.B.False()}
			for k, a := range args {
				x[k], out.Poison = a.at(i).Bits, r.B.Or(out.Poison, a.at(i).Poison)
			}
			bits, poison := f(r, in, x)
			out.Bits = bits
			if poison != nil {
				out = r.PoisonIf(out, poison)
			}
			return out
		})
	}
}

func total(op termOp) intrinsic {
	return lanewise(func(r *Run, _ *llvm.Instr, x []*smt.Term) (bits, poison *smt.Term) { return op(r.B, x[0], x[1]), nil })
}

func unary(op func(b *smt.Builder, x *smt.Term) *smt.Term) intrinsic {
	return lanewise(func(r *Run, _ *llvm.Instr, x []*smt.Term) (bits, poison *smt.Term) { return op(r.B, x[0]), nil })
}

func integerIntrinsics() map[string]intrinsic {
	return map[string]intrinsic{
		"smin": total((*smt.Builder).SMin), "smax": total((*smt.Builder).SMax),
		"umin": total((*smt.Builder).UMin), "umax": total((*smt.Builder).UMax),
		"abs": lanewise(func(r *Run, _ *llvm.Instr, x []*smt.Term) (bits, poison *smt.Term) {
			b := r.B
			return b.Ite(b.IsNegative(x[0]), b.Neg(x[0]), x[0]), b.And(b.Bit(x[1], 0), b.Eq(x[0], b.MinSigned(x[0].Width())))
		}),
		"uadd.sat": total((*smt.Builder).UAddSat), "usub.sat": total((*smt.Builder).USubSat),
		"sadd.sat": total((*smt.Builder).SAddSat), "ssub.sat": total((*smt.Builder).SSubSat),
		"ushl.sat": shiftSaturating(false), "sshl.sat": shiftSaturating(true),
		"uadd.with.overflow": withOverflow(add, llvm.NUW), "sadd.with.overflow": withOverflow(add, llvm.NSW),
		"usub.with.overflow": withOverflow(sub, llvm.NUW), "ssub.with.overflow": withOverflow(sub, llvm.NSW),
		"umul.with.overflow": withOverflow(mul, llvm.NUW), "smul.with.overflow": withOverflow(mul, llvm.NSW),
		"fshl": funnelShift(true), "fshr": funnelShift(false),
		"ctpop": unary((*smt.Builder).OnesCount),
		"ctlz":  countZeros((*smt.Builder).LeadingZeros), "cttz": countZeros((*smt.Builder).TrailingZeros),
		"bswap":      unary((*smt.Builder).ReverseBytes),
		"bitreverse": unary((*smt.Builder).ReverseBits),
		"ucmp":       threeWay((*smt.Builder).Ult), "scmp": threeWay((*smt.Builder).Slt),
		"clmul": total(carrylessProduct),
	}
}

func shiftSaturating(signed bool) intrinsic {
	return lanewise(func(r *Run, _ *llvm.Instr, x []*smt.Term) (bits, poison *smt.Term) {
		b := r.B
		back, limit := (*smt.Builder).LShr, b.AllOnes(x[0].Width())
		if signed {
			back, limit = (*smt.Builder).AShr, b.SignedLimit(x[0])
		}
		shifted := b.Shl(x[0], x[1])
		return b.Ite(r.losesBits(shifted, back)(x[0], x[1]), limit, shifted), r.tooFar(x[1])
	})
}

// withOverflow returns the results, then the bits that say where flag would have made them poison.
func withOverflow(op binaryOp, flag llvm.Flags) intrinsic {
	return func(r *Run, _ *llvm.Instr, args []Value) Value {
		n := len(args[0])
		out := make(Value, 2*n)
		for i, x := range args[0] {
			bits, overflows := op(r, flag, x, args[1][i])
			poison := r.B.Or(x.Poison, args[1][i].Poison)
			out[i], out[n+i] = Lane{Bits: bits, Poison: poison}, Lane{Bits: r.B.FromBool(overflows), Poison: poison}
		}
		return out
	}
}

func funnelShift(left bool) intrinsic {
	return lanewise(func(r *Run, _ *llvm.Instr, x []*smt.Term) (bits, poison *smt.Term) {
		b, w := r.B, x[0].Width()
		width := b.BV(w, uint64(w))
		by := b.URem(x[2], width)
		if w == 1 {
			by = b.BV(1, 0)
		}
		if left {
			return b.Or(b.Shl(x[0], by), b.LShr(x[1], b.Sub(width, by))), nil
		}
		return b.Or(b.Shl(x[0], b.Sub(width, by)), b.LShr(x[1], by)), nil
	})
}

func countZeros(zeros func(*smt.Builder, *smt.Term) *smt.Term) intrinsic {
	return lanewise(func(r *Run, _ *llvm.Instr, x []*smt.Term) (count, poison *smt.Term) {
		return zeros(r.B, x[0]), r.B.And(r.B.Bit(x[1], 0), r.B.IsZero(x[0]))
	})
}

func threeWay(less termOp) intrinsic {
	return lanewise(func(r *Run, in *llvm.Instr, x []*smt.Term) (bits, poison *smt.Term) {
		b, s := r.B, smt.BV(in.Typ.Scalar().Bits)
		return b.Ite(less(b, x[0], x[1]), b.Num(s, -1), b.Ite(b.Eq(x[0], x[1]), b.Num(s, 0), b.Num(s, 1))), nil
	})
}

func carrylessProduct(b *smt.Builder, x, y *smt.Term) *smt.Term {
	x, y = smt.Ordered(x, y)
	sum := b.Zero(x.Sort())
	for i := range x.Width() {
		sum = b.Xor(sum, b.Ite(b.Bit(y, i), b.Shl(x, b.BV(x.Width(), uint64(i))), b.Zero(x.Sort())))
	}
	return sum
}

// fixedPoint is one of the fixed-point multiplications and divisions.
type fixedPoint struct{ signed, divides, saturates bool }

func fixedPointIntrinsics() map[string]intrinsic {
	table := map[string]intrinsic{}
	for _, name := range []string{"umul", "smul", "udiv", "sdiv"} {
		f := fixedPoint{signed: name[0] == 's', divides: name[1] == 'd'}
		table[name+".fix"] = f.call
		f.saturates = true
		table[name+".fix.sat"] = f.call
	}
	return table
}

func (f fixedPoint) call(r *Run, in *llvm.Instr, args []Value) Value {
	scale := r.immediate(args[2])
	if scale > uint64(in.Typ.Scalar().Bits) {
		r.Unsupported("a fixed-point scale above the width")
	}
	if f.divides {
		for i, y := range args[1] {
			divide((*smt.Builder).UDiv, false)(r, 0, args[0][i], y)
		}
	}
	return Zip(args[0], args[1], func(x, y Lane) Lane { return f.lane(r, x, y, scale) })
}

// lane computes at twice the width. The LangRef leaves the direction of
// rounding open, and makes overflow without saturation undefined behaviour.
// LLVM speculates the multiplications all the same, so there overflow gives
// poison, and no verdict rests on the difference.
func (f fixedPoint) lane(r *Run, x, y Lane, scale uint64) Lane {
	b, w := r.B, x.Bits.Width()
	extend, less, lo, hi := b.ZExt, b.Ult, b.BV(w, 0), b.AllOnes(w)
	if f.signed {
		extend, less, lo, hi = b.SExt, b.Slt, b.MinSigned(w), b.MaxSigned(w)
	}
	wide := 2*w + 1
	p, q, by := extend(x.Bits, wide), extend(y.Bits, wide), b.BV(wide, scale)
	var floor, inexact *smt.Term
	if f.divides {
		p = b.Shl(p, by)
		inexact = b.NonZero(b.SRem(p, q))
		floor = b.Sub(b.SDiv(p, q), b.ZExt(b.FromBool(b.And(inexact, b.Xor(b.IsNegative(p), b.IsNegative(q)))), wide))
	} else {
		floor = b.AShr(b.Mul(p, q), by)
		inexact = b.Ne(b.Shl(floor, by), b.Mul(p, q))
	}
	result := b.Add(floor, b.ZExt(b.FromBool(b.And(inexact, r.Choose(b.False()))), wide))
	under, over := less(result, extend(lo, wide)), less(extend(hi, wide), result)
	out := Lane{Bits: b.ZExt(result, w), Poison: b.Or(x.Poison, y.Poison)}
	switch {
	case f.saturates:
		out.Bits = b.Ite(under, lo, b.Ite(over, hi, out.Bits))
	case f.divides:
		// Poison may stand for any dividend, and some dividend overflows if the divisor is -1 or lies between -1 and 1.
		one := b.Shl(b.BV(wide, 1), by)
		enlarges := b.And(b.Sle(b.Neg(one), q), b.Slt(q, one))
		r.UBIf(b.Ite(x.Poison, enlarges, b.Or(under, over)), "fixed-point division overflows")
		r.observeUB(x)
	default:
		out = r.PoisonIf(out, under, over)
	}
	return out
}

// JoinLanes packs lanes into one integer, as a bitcast does.
func (r *Run) JoinLanes(v Value) *smt.Term {
	parts := lists.Map(v, func(l Lane) *smt.Term { return l.Bits })
	if !r.Layout.BigEndian {
		slices.Reverse(parts)
	}
	return r.B.Concat(parts...)
}
