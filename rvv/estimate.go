package rvv

import (
	"math"

	"github.com/assay-tv/assay/smt"
)

// vfrec7 and vfrsqrt7 look the first seven bits of their result up in a table.
// Each entry is the estimate with the least relative error over its interval.

// bestEstimate returns the fraction bits of the value in [1/2, 1) that is relatively nearest to all of [lo, hi].
func bestEstimate(lo, hi float64) uint64 {
	best, least := uint64(0), math.Inf(1)
	for n := range uint64(128) {
		estimate := float64(128+n) / 256
		if worst := max(math.Abs(1-estimate/lo), math.Abs(1-estimate/hi)); worst < least {
			best, least = n, worst
		}
	}
	return best
}

// lookUp returns entry(index) for a seven-bit index, as the top of a fraction of that many bits.
func (u *floatUnit) lookUp(index *smt.Term, fraction int, entry func(n int) uint64) *smt.Term {
	var table func(bit, n int) *smt.Term
	table = func(bit, n int) *smt.Term {
		if bit < 0 {
			return u.BV(7, entry(n))
		}
		return u.Ite(u.Bit(index, bit), table(bit-1, n|1<<bit), table(bit-1, n))
	}
	return u.Concat(table(6, 0), u.BV(fraction-7, 0))
}

// exponentBits is wide enough for any exponent, signed.
const exponentBits = 16

// normalize returns the biased exponent and the fraction that a finite, nonzero x would have if no number were subnormal.
func (u *floatUnit) normalize(x *smt.Term) (exponent, fraction *smt.Term) {
	f := format(x.Width())
	fraction, exponent = u.ZExt(x, f.FractionBits()), u.ZExt(u.Extract(x, f.Width()-2, f.FractionBits()), exponentBits)
	zeros, subnormal := u.LeadingZeros(fraction), u.IsZero(exponent)
	return u.Ite(subnormal, u.Neg(u.ZExt(zeros, exponentBits)), exponent), u.Ite(subnormal, u.Scale(u.Shl(fraction, zeros), 1), fraction)
}

func (u *floatUnit) reciprocalEstimate(x *smt.Term) *smt.Term {
	f := format(x.Width())
	if u.abstract {
		return u.Uninterpreted("REC7", f.Width(), x, u.rounding)
	}
	n, number := f.FractionBits(), func(v int) *smt.Term { return u.BV(exponentBits, uint64(v)) }
	exponent, fraction := u.normalize(x)
	fraction = u.lookUp(u.Extract(fraction, n-1, n-7), n, func(i int) uint64 {
		return bestEstimate(128/float64(129+i), 128/float64(128+i))
	})
	exponent = u.Sub(number(2*f.Bias()-1), exponent)
	result := u.Ite(u.Slt(number(0), exponent),
		u.ZExt(u.Concat(exponent, fraction), f.Width()),
		u.LShr(u.ZExt(u.Concat(u.BV(1, 1), fraction), f.Width()), u.ZExt(u.Sub(number(1), exponent), f.Width())))

	tooLarge := u.And(u.FIsSubnormal(f, x), u.Slt(number(2*f.Bias()), exponent))
	inward := u.Or(u.Eq(u.rounding, u.BV(3, towardZero)), u.Eq(u.rounding, u.Ite(u.FSign(x), u.BV(3, upward), u.BV(3, downward))))
	result = u.Ite(tooLarge, u.Sub(u.FInf(f), u.ZExt(u.FromBool(inward), f.Width())), result)
	result = u.Ite(u.FIsZero(f, x), u.FInf(f), u.Ite(u.FIsInf(f, x), u.BV(f.Width(), 0), result))
	u.raise(inexact, func() *smt.Term { return tooLarge })
	u.raise(overflow, func() *smt.Term { return tooLarge })
	u.raise(divideByZero, func() *smt.Term { return u.FIsZero(f, x) })
	u.raise(invalid, func() *smt.Term { return u.FIsSignaling(f, x) })
	return u.Ite(u.FIsNaN(f, x), u.FNaN(f), u.FWithSign(result, u.FSign(x)))
}

func (u *floatUnit) rootEstimate(x *smt.Term) *smt.Term {
	f := format(x.Width())
	if u.abstract {
		return u.Uninterpreted("RSQRT7", f.Width(), x)
	}
	n := f.FractionBits()
	exponent, fraction := u.normalize(x)
	fraction = u.lookUp(u.Concat(u.ZExt(exponent, 1), u.Extract(fraction, n-1, n-6)), n, func(i int) uint64 {
		step := 1 / float64(32*(1+i/64)) // an even exponent covers [2, 4), an odd one [1, 2)
		lo := float64(64+i%64) * step
		return bestEstimate(1/math.Sqrt(lo+step), 1/math.Sqrt(lo))
	})
	exponent = u.Scale(u.Sub(u.BV(exponentBits, uint64(3*f.Bias()-1)), exponent), -1)
	result := u.Ite(u.FIsInf(f, x), u.BV(f.Width(), 0), u.ZExt(u.Concat(exponent, fraction), f.Width()))

	negative := u.And(u.FSign(x), u.Not(u.FIsNaN(f, x)), u.Not(u.FIsZero(f, x)))
	u.raise(divideByZero, func() *smt.Term { return u.FIsZero(f, x) })
	u.raise(invalid, func() *smt.Term { return u.Or(negative, u.FIsSignaling(f, x)) })
	return u.Ite(u.Or(negative, u.FIsNaN(f, x)), u.FNaN(f), u.Ite(u.FIsZero(f, x), u.FWithSign(u.FInf(f), u.FSign(x)), result))
}
