package smt

import (
	"fmt"
	"math/big"
)

// FloatFormat is an IEEE 754 binary format. A floating-point term is the
// bit-vector of its encoding, so floats need no sort of their own.
type FloatFormat uint16

// The formats in common use. Extended has the values of the x87 format in 79
// bits, without the explicit integer bit.
const (
	Half     FloatFormat = 5<<7 | 10
	BFloat   FloatFormat = 8<<7 | 7
	Single   FloatFormat = 8<<7 | 23
	Double   FloatFormat = 11<<7 | 52
	Extended FloatFormat = 15<<7 | 63
	Quad     FloatFormat = 15<<7 | 112
)

// ExponentBits returns the width of the exponent field.
func (f FloatFormat) ExponentBits() int { return int(f >> 7) }

// FractionBits returns the width of the fraction field, one less than the precision.
func (f FloatFormat) FractionBits() int { return int(f & 127) }

// Width returns the number of bits in an encoding.
func (f FloatFormat) Width() int { return 1 + f.ExponentBits() + f.FractionBits() }

// Bias returns the exponent field of 1.0, which is also the largest exponent.
func (f FloatFormat) Bias() int { return 1<<(f.ExponentBits()-1) - 1 }

// Holds reports whether every value of g is a value of f.
func (f FloatFormat) Holds(g FloatFormat) bool {
	return f.ExponentBits() >= g.ExponentBits() && f.FractionBits() >= g.FractionBits()
}

func (f FloatFormat) sort() Sort { return BV(f.Width()) }

// Rounding is a rounding mode.
type Rounding uint8

// The rounding modes of IEEE 754.
const (
	NearestEven Rounding = iota
	NearestAway
	TowardZero
	TowardPositive
	TowardNegative
)

// Symmetric reports whether rounding commutes with negation.
func (r Rounding) Symmetric() bool { return r <= TowardZero }

// FloatMode is what a floating-point operator needs besides its operands.
type FloatMode struct {
	Format   FloatFormat // of the result
	From     FloatFormat // of the operands; zero if they are integers
	Rounding Rounding
}

func (m FloatMode) pack() int32 { return int32(m.Format) | int32(m.From)<<11 | int32(m.Rounding)<<22 }

func unpackMode(aux int32) FloatMode {
	return FloatMode{FloatFormat(aux & 2047), FloatFormat(aux >> 11 & 2047), Rounding(aux >> 22)}
}

// IsFloat reports whether op is a floating-point operator.
func (op Op) IsFloat() bool { return op >= OpFAdd && op <= OpFWithNaN }

// FloatMode returns the formats and rounding of a floating-point operator.
func (t *Term) FloatMode() FloatMode { return unpackMode(t.aux) }

func (b *Builder) float(op Op, m FloatMode, args ...*Term) *Term {
	for _, a := range args {
		if !a.sort.IsBV() || m.From != 0 && a.sort != m.From.sort() {
			panic(fmt.Sprintf("smt: %s of %v", ops[op].name, a.sort))
		}
	}
	var in [3]*Term
	copy(in[:], args)
	return b.make(node{op, m.Format.sort(), m.pack(), in[0], in[1], in[2]})
}

// FAdd returns x + y. As with all the arithmetic operators, a NaN result is [Builder.FNaN].
func (b *Builder) FAdd(f FloatFormat, r Rounding, x, y *Term) *Term {
	return b.float(OpFAdd, FloatMode{f, f, r}, x, y)
}

// FSub returns x - y.
func (b *Builder) FSub(f FloatFormat, r Rounding, x, y *Term) *Term {
	return b.FAdd(f, r, x, b.FNeg(y))
}

// FMul returns x * y.
func (b *Builder) FMul(f FloatFormat, r Rounding, x, y *Term) *Term {
	return b.float(OpFMul, FloatMode{f, f, r}, x, y)
}

// FDiv returns x / y.
func (b *Builder) FDiv(f FloatFormat, r Rounding, x, y *Term) *Term {
	return b.float(OpFDiv, FloatMode{f, f, r}, x, y)
}

// FMA returns x*y + z, rounded once.
func (b *Builder) FMA(f FloatFormat, r Rounding, x, y, z *Term) *Term {
	return b.float(OpFMA, FloatMode{f, f, r}, x, y, z)
}

// FSqrt returns the square root of x.
func (b *Builder) FSqrt(f FloatFormat, r Rounding, x *Term) *Term {
	return b.float(OpFSqrt, FloatMode{f, f, r}, x)
}

// FRem returns C's fmod(x, y), which is exact and has the sign of x.
func (b *Builder) FRem(f FloatFormat, x, y *Term) *Term {
	return b.float(OpFRem, FloatMode{f, f, NearestEven}, x, y)
}

// FRound rounds x to an integer in the same format.
func (b *Builder) FRound(f FloatFormat, r Rounding, x *Term) *Term {
	return b.float(OpFRound, FloatMode{f, f, r}, x)
}

// FScale returns x times 2 to the n, where n is a signed bit-vector.
func (b *Builder) FScale(f FloatFormat, r Rounding, x, n *Term) *Term {
	// Beyond this limit the result no longer depends on n. Cutting n there
	// lets it share the width of x, as operands do.
	limit := int64(2*f.Bias() + f.FractionBits() + 2)
	n = b.SExt(n, max(n.Width(), f.Width()))
	least, most := b.Num(n.sort, -limit), b.Num(n.sort, limit)
	n = b.Ite(b.Slt(n, least), least, b.Ite(b.Slt(most, n), most, n))
	return b.float(OpFScale, FloatMode{f, f, r}, x, b.SExt(n, f.Width()))
}

// FConvert returns x in another format.
func (b *Builder) FConvert(to, from FloatFormat, r Rounding, x *Term) *Term {
	if to.Holds(from) {
		r = NearestEven
	}
	return b.float(OpFConvert, FloatMode{to, from, r}, x)
}

// FFromInt converts a bit-vector, read as signed or unsigned.
func (b *Builder) FFromInt(f FloatFormat, r Rounding, x *Term, signed bool) *Term {
	if !signed {
		x = b.ZExt(x, x.Width()+1)
	}
	return b.float(OpFFromInt, FloatMode{Format: f, Rounding: r}, x)
}

// FToInt rounds x to an integer. If the integer does not fit, the result is the
// nearest value that does; for a NaN it is zero, and fits is false too.
func (b *Builder) FToInt(f FloatFormat, r Rounding, x *Term, width int, signed bool) (result, fits *Term) {
	x = b.numeric(f, x)
	if r != TowardZero {
		x = b.FRound(f, r, x)
	}
	least, most := b.BV(width, 0), b.AllOnes(width)
	if signed {
		least, most = b.MinSigned(width), b.MaxSigned(width)
	}
	if isExactInteger(f, x) && !b.plain {
		w := max(x.args[0].Width(), width) + 1
		n, lo, hi := b.SExt(x.args[0], w), b.ZExt(least, w), b.ZExt(most, w)
		if signed {
			lo = b.SExt(least, w)
		}
		return b.Ite(b.Slt(n, lo), least, b.Ite(b.Slt(hi, n), most, b.ZExt(n, width))), b.And(b.Sle(lo, n), b.Sle(n, hi))
	}
	// below reports whether |x| < limit + 1.
	below := func(limit *Term) *Term {
		bound := f.round(TowardPositive, exact{mantissa: new(big.Int).Add(limit.value.big(), big.NewInt(1))})
		return b.Ult(b.magnitude(x), b.magnitude(b.Const(x.sort, bound)))
	}
	negative := b.FSign(x)
	fits = b.Ite(negative, below(least), below(most))
	whole := b.wholePart(f, x, width)
	if signed {
		whole = b.Ite(negative, b.Neg(whole), whole)
	}
	return b.Ite(fits, whole, b.Ite(b.FIsNaN(f, x), b.BV(width, 0), b.Ite(negative, least, most))), fits
}

// wholePart returns the integer part of a finite |x| that fits in width bits.
func (b *Builder) wholePart(f FloatFormat, x *Term, width int) *Term {
	frac := f.FractionBits()
	w := max(frac+width, f.ExponentBits())
	field, one := b.exponent(f, x), b.BV(f.ExponentBits(), uint64(f.Bias()))
	significand := b.ZExt(b.Concat(b.BV(1, 1), b.fraction(f, x)), w)
	whole := b.Extract(b.Shl(significand, b.ZExt(b.Sub(field, one), w)), frac+width-1, frac)
	return b.Ite(b.Ult(field, one), b.BV(width, 0), whole)
}

// FWithNaN returns x unless it is a NaN. Then it returns nan, or [Builder.FNaN]
// if that is no NaN. This is how a language picks signs and payloads: the
// operators that ignore them see through it.
func (b *Builder) FWithNaN(f FloatFormat, x, nan *Term) *Term {
	return b.float(OpFWithNaN, FloatMode{f, f, NearestEven}, x, nan)
}

// FConst returns the value of f nearest to v.
func (b *Builder) FConst(f FloatFormat, v float64) *Term { return b.Const(f.sort(), f.FromFloat64(v)) }

// FNaN returns the canonical NaN: positive, quiet, and without payload.
func (b *Builder) FNaN(f FloatFormat) *Term { return b.Const(f.sort(), f.nan()) }

// FInf returns positive infinity.
func (b *Builder) FInf(f FloatFormat) *Term { return b.Const(f.sort(), f.inf(false)) }
