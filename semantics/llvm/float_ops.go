package llvm

import (
	"fmt"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics"
	"github.com/assay-tv/assay/smt"
)

type floatFunc = func(c *floatCall, x []*smt.Term) *smt.Term

// floatOps lists the operations by the name of their instruction or intrinsic.
func floatOps() map[string]*floatOp {
	ops := map[string]*floatOp{
		"fadd": arithmetic((*smt.Builder).FAdd), "fsub": arithmetic((*smt.Builder).FSub),
		"fmul": arithmetic((*smt.Builder).FMul), "fdiv": arithmetic((*smt.Builder).FDiv),
		"frem": rounded("ff", func(c *floatCall, x []*smt.Term) *smt.Term { return c.B.FRem(c.f, x[0], x[1]) }),
		"sqrt": rounded("f", func(c *floatCall, x []*smt.Term) *smt.Term { return c.B.FSqrt(c.f, c.rounding, x[0]) }),
		"fma":  rounded("fff", fused), "fmuladd": rounded("fff", fusedOrNot),
		"ldexp":   rounded("fi", func(c *floatCall, x []*smt.Term) *smt.Term { return c.B.FScale(c.f, c.rounding, x[0], x[1]) }),
		"fptrunc": rounded("f", convert), "fpext": {takes: "f", compute: convert},
		"sitofp": {takes: "i", rounds: true, compute: fromInteger(true)}, "uitofp": {takes: "i", rounds: true, compute: fromInteger(false)},
		"fptosi": {takes: "f", compute: toInteger(true)}, "fptoui": {takes: "f", compute: toInteger(false)},
		"fptosi.sat": {takes: "f", compute: saturate(true)}, "fptoui.sat": {takes: "f", compute: saturate(false)},
		"floor": toWhole(smt.TowardNegative), "ceil": toWhole(smt.TowardPositive), "trunc": toWhole(smt.TowardZero),
		"round": toWhole(smt.NearestAway), "roundeven": toWhole(smt.NearestEven),
		"rint": {takes: "f", rounds: true, compute: toWholeByMode, raises: always}, "nearbyint": {takes: "f",
			rounds: true, compute: toWholeByMode},
		"lrint": {takes: "f", rounds: true, compute: toLong(false)}, "llrint": {takes: "f", rounds: true, compute: toLong(false)},
		"lround": {takes: "f", compute: toLong(true)}, "llround": {takes: "f", compute: toLong(true)},
		"minimum": extreme((*smt.Builder).FMinimum), "maximum": extreme((*smt.Builder).FMaximum),
		"minimumnum": extreme((*smt.Builder).FMinimumNumber), "maximumnum": extreme((*smt.Builder).FMaximumNumber),
		"minnum": looseExtreme((*smt.Builder).FMinimumNumber, true), "maxnum": looseExtreme((*smt.Builder).FMaximumNumber, true),
		"fmin": looseExtreme((*smt.Builder).FMinimumNumber, false), "fmax": looseExtreme((*smt.Builder).FMaximumNumber, false),
		"canonicalize":   {takes: "f", compute: canonicalize},
		"frexp.fraction": {takes: "f", compute: frexpFraction}, "frexp.exponent": {takes: "f", compute: frexpExponent},
		"modf.fraction": {takes: "f", compute: fractionalPart, approximable: true},
	}
	ops["fdiv"].zeroSignMatters = 2
	for name, f := range mathFunctions() {
		ops[name] = &floatOp{takes: f.takes, compute: f.compute, approximable: true, zeroSignMatters: f.zeroSignMatters}
	}
	for name, op := range ops {
		op.name = name
	}
	return ops
}

func always(c *floatCall, _ []*smt.Term) *smt.Term { return c.B.True() }

// rounded is arithmetic that fast-math flags may rewrite.
func rounded(takes string, compute floatFunc) *floatOp {
	return &floatOp{takes: takes, compute: compute, rounds: true, approximable: true}
}

func arithmetic(op func(*smt.Builder, smt.FloatFormat, smt.Rounding, *smt.Term, *smt.Term) *smt.Term) *floatOp {
	return rounded("ff", func(c *floatCall, x []*smt.Term) *smt.Term { return op(c.B, c.f, c.rounding, x[0], x[1]) })
}

func fused(c *floatCall, x []*smt.Term) *smt.Term { return c.B.FMA(c.f, c.rounding, x[0], x[1], x[2]) }

func fusedOrNot(c *floatCall, x []*smt.Term) *smt.Term {
	b := c.B
	product := c.flush(c.f, c.flushResult(b.FMul(c.f, c.rounding, x[0], x[1])), true)
	return c.pickEither(c.f, b.True(), fused(c, x), b.FAdd(c.f, c.rounding, product, x[2]))
}

func convert(c *floatCall, x []*smt.Term) *smt.Term {
	return c.B.FConvert(c.f, c.from, c.rounding, x[0])
}

func fromInteger(signed bool) floatFunc {
	return func(c *floatCall, x []*smt.Term) *smt.Term {
		if c.in.Flags.Has(llvm.NNeg) {
			c.poison = c.B.Or(c.poison, c.B.IsNegative(x[0]))
		}
		return c.B.FFromInt(c.f, c.rounding, x[0], signed || c.in.Flags.Has(llvm.NNeg))
	}
}

func toInteger(signed bool) floatFunc {
	return func(c *floatCall, x []*smt.Term) *smt.Term {
		n, fits := c.B.FToInt(c.from, smt.TowardZero, x[0], c.result.Bits, signed)
		c.poison = c.B.Or(c.poison, c.B.Not(fits))
		return n
	}
}

func saturate(signed bool) floatFunc {
	return func(c *floatCall, x []*smt.Term) *smt.Term {
		n, _ := c.B.FToInt(c.from, smt.TowardZero, x[0], c.result.Bits, signed)
		return n
	}
}

// toLong gives an arbitrary integer where the right one does not fit.
func toLong(tiesAway bool) floatFunc {
	return func(c *floatCall, x []*smt.Term) *smt.Term {
		rounding := c.rounding
		if tiesAway {
			rounding = smt.NearestAway
		}
		n, fits := c.B.FToInt(c.from, rounding, x[0], c.result.Bits, true)
		return c.pickInteger(fits, n)
	}
}

func toWhole(rounding smt.Rounding) *floatOp {
	return &floatOp{takes: "f", compute: func(c *floatCall, x []*smt.Term) *smt.Term { return c.B.FRound(c.f, rounding, x[0]) }}
}

func toWholeByMode(c *floatCall, x []*smt.Term) *smt.Term { return c.B.FRound(c.f, c.rounding, x[0]) }

type extremeOp func(b *smt.Builder, f smt.FloatFormat, x, y *smt.Term) *smt.Term

func extreme(op extremeOp) *floatOp {
	return &floatOp{takes: "ff", compute: func(c *floatCall, x []*smt.Term) *smt.Term { return op(c.B, c.f, x[0], x[1]) }}
}

const zeroOrderReason = "LLVM releases differ on whether minnum and maxnum order -0 and +0"

// looseExtreme is minnum, maxnum, or C's fmin or fmax, for which either of two zeros may win.
// A signaling NaN gives a NaN, but outside constrained intrinsics it may also count as a quiet one.
func looseExtreme(op extremeOp, ordersZeros bool) *floatOp {
	return &floatOp{takes: "ff", compute: func(c *floatCall, x []*smt.Term) *smt.Term {
		b, f := c.B, c.f
		number := op(b, f, x[0], x[1])
		result, oppositeZeros := number, b.And(b.FIsZero(f, x[0]), b.FIsZero(f, x[1]), b.Xor(b.FSign(x[0]), b.FSign(x[1])))
		switch {
		case !ordersZeros:
			result = c.pickSign(f, oppositeZeros, number)
		case !c.in.Flags.Has(llvm.NSZ):
			c.licensedIf(semantics.SourceLicence, oppositeZeros, zeroOrderReason)
		}
		if c.in.Flags.Has(llvm.NNaN) {
			return result
		}
		signals := b.And(b.Or(b.FIsSignaling(f, x[0]), b.FIsSignaling(f, x[1])), b.Not(b.FIsNaN(f, number)))
		if c.env.quiets {
			return b.Ite(signals, b.FNaN(f), result)
		}
		result = c.pickEither(f, signals, b.FNaN(f), result)
		if c.OverApproximates {
			c.ApproximateIf(b.And(signals, b.FIsNaN(f, result)), "LLVM releases differ on what "+c.op.name+" does with a signaling NaN")
		}
		return result
	}}
}

func canonicalize(c *floatCall, x []*smt.Term) *smt.Term {
	c.env.quiets = true
	return c.Canonical(c.f, c.flush(c.f, x[0], false))
}

// normalized returns the fraction field and the exponent of a nonzero x, as if subnormals did not exist.
func (c *floatCall) normalized(x *smt.Term) (fraction, exponent *smt.Term) {
	b, f := c.B, c.from
	frac, w := f.FractionBits(), f.ExponentBits()+2
	x = c.Canonical(f, x)
	fraction, field := b.Extract(x, frac-1, 0), b.Extract(x, f.Width()-2, frac)
	zeros := b.LeadingZeros(fraction)
	subnormal := b.IsZero(field)
	return b.Ite(subnormal, b.Shl(fraction, b.Add(zeros, b.BV(frac, 1))), fraction),
		b.Sub(b.Ite(subnormal, b.Neg(b.ZExt(zeros, w)), b.ZExt(field, w)), b.BV(w, uint64(f.Bias())))
}

func frexpFraction(c *floatCall, x []*smt.Term) *smt.Term {
	b, f := c.B, c.f
	whole := c.Canonical(f, x[0])
	fraction, _ := c.normalized(whole)
	scaled := b.Concat(b.FromBool(b.FSign(whole)), b.BV(f.ExponentBits(), uint64(f.Bias()-1)), fraction)
	return b.Ite(b.And(b.FIsFinite(f, whole), b.Not(b.FIsZero(f, whole))), scaled, whole)
}

func frexpExponent(c *floatCall, x []*smt.Term) *smt.Term {
	b, f, w := c.B, c.from, c.result.Bits
	_, exponent := c.normalized(x[0])
	n := b.Ite(b.FIsZero(f, x[0]), b.BV(w, 0), b.Add(b.SExt(exponent, w), b.BV(w, 1)))
	return c.pickInteger(b.FIsFinite(f, x[0]), n)
}

func fractionalPart(c *floatCall, x []*smt.Term) *smt.Term {
	b, f := c.B, c.f
	size := b.FAbs(x[0])
	rest := b.Ite(b.FIsInf(f, size), b.FConst(f, 0), b.FSub(f, smt.NearestEven, size, b.FRound(f, smt.TowardZero, size)))
	return c.Canonical(f, b.FWithSign(rest, b.FSign(c.Canonical(f, x[0]))))
}

// comparison is fcmp. A signaling one raises an exception for a quiet NaN too.
func comparison(pred llvm.Pred, signaling bool) *floatOp {
	op := &floatOp{name: fmt.Sprint("fcmp", signaling), takes: "ff"}
	op.compute = func(c *floatCall, x []*smt.Term) *smt.Term {
		b, f := c.B, c.from
		// The predicates count up in binary: equal, greater, less, unordered.
		// One that holds for NaNs is the negation of one that does not.
		wanted, negated := pred-llvm.FloatFalse, pred >= llvm.FloatUNO
		if negated {
			wanted = 15 - wanted
		}
		holds := b.False()
		switch ordered := b.Not(b.FUnordered(f, x[0], x[1])); llvm.FloatFalse + wanted {
		case llvm.FloatOEQ:
			holds = b.FEq(f, x[0], x[1])
		case llvm.FloatOGT:
			holds = b.FLt(f, x[1], x[0])
		case llvm.FloatOGE:
			holds = b.FLe(f, x[1], x[0])
		case llvm.FloatOLT:
			holds = b.FLt(f, x[0], x[1])
		case llvm.FloatOLE:
			holds = b.FLe(f, x[0], x[1])
		case llvm.FloatONE:
			holds = b.And(ordered, b.Not(b.FEq(f, x[0], x[1])))
		case llvm.FloatORD:
			holds = ordered
		}
		return b.FromBool(b.Xor(holds, b.Bool(negated)))
	}
	op.raises = func(c *floatCall, x []*smt.Term) *smt.Term {
		if signaling {
			return c.B.FUnordered(c.from, x[0], x[1])
		}
		return c.B.Or(c.B.FIsSignaling(c.from, x[0]), c.B.FIsSignaling(c.from, x[1]))
	}
	return op
}
