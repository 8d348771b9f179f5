package smt

import "math/bits"

// The operations of this file are built from the primitive ones. Every language
// uses them, so that llvm.ctpop and RISC-V's cpop, for example, are the same term.

// Ordered returns the operands of a commutative operation in one order, with a constant last.
func Ordered(x, y *Term) (first, second *Term) {
	if x.IsConst() || !y.IsConst() && y.id < x.id {
		return y, x
	}
	return x, y
}

// Extend widens x with copies of its sign, or with zeros.
func (b *Builder) Extend(x *Term, width int, signed bool) *Term {
	if signed {
		return b.SExt(x, width)
	}
	return b.ZExt(x, width)
}

// UMin returns the lesser of x and y, unsigned.
func (b *Builder) UMin(x, y *Term) *Term {
	x, y = Ordered(x, y)
	return b.Ite(b.Ult(x, y), x, y)
}

// UMax returns the greater of x and y, unsigned.
func (b *Builder) UMax(x, y *Term) *Term {
	x, y = Ordered(x, y)
	return b.Ite(b.Ult(x, y), y, x)
}

// SMin returns the lesser of x and y, signed.
func (b *Builder) SMin(x, y *Term) *Term {
	x, y = Ordered(x, y)
	return b.Ite(b.Slt(x, y), x, y)
}

// SMax returns the greater of x and y, signed.
func (b *Builder) SMax(x, y *Term) *Term {
	x, y = Ordered(x, y)
	return b.Ite(b.Slt(x, y), y, x)
}

// UAddSat returns x + y, or all ones if the unsigned sum does not fit.
func (b *Builder) UAddSat(x, y *Term) *Term {
	return b.Ite(b.UAddOverflows(x, y), b.AllOnes(x.Width()), b.Add(x, y))
}

// USubSat returns x - y, or 0 if y is the greater, unsigned.
func (b *Builder) USubSat(x, y *Term) *Term {
	return b.Ite(b.Ult(x, y), b.Zero(x.sort), b.Sub(x, y))
}

// SAddSat returns the signed value nearest to x + y.
func (b *Builder) SAddSat(x, y *Term) *Term {
	x, y = Ordered(x, y)
	return b.Ite(b.SAddOverflows(x, y), b.SignedLimit(y), b.Add(x, y))
}

// SSubSat returns the signed value nearest to x - y.
func (b *Builder) SSubSat(x, y *Term) *Term {
	return b.Ite(b.SSubOverflows(x, y), b.SignedLimit(x), b.Sub(x, y))
}

// SignedLimit returns the most negative value if x is negative, and else the most positive.
func (b *Builder) SignedLimit(x *Term) *Term {
	return b.Ite(b.IsNegative(x), b.MinSigned(x.Width()), b.MaxSigned(x.Width()))
}

// TruncSat narrows x, which is read as signed, to the nearest signed or unsigned value of a smaller width.
func (b *Builder) TruncSat(x *Term, width int, signed bool) *Term {
	extend, least, most := b.ZExt, b.BV(width, 0), b.AllOnes(width)
	if signed {
		extend, least, most = b.SExt, b.MinSigned(width), b.MaxSigned(width)
	}
	narrow := b.ZExt(x, width)
	return b.Ite(b.Eq(x, extend(narrow, x.Width())), narrow, b.Ite(b.IsNegative(x), least, most))
}

// OnesCount returns the number of set bits in x, at the width of x. It adds
// them in a balanced tree whose sums are no wider than they need to be.
func (b *Builder) OnesCount(x *Term) *Term {
	var count func(hi, lo int) *Term
	count = func(hi, lo int) *Term {
		if hi == lo {
			return b.Extract(x, hi, lo)
		}
		mid, w := (hi+lo)/2, bits.Len(uint(hi-lo+1))
		return b.Add(b.ZExt(count(hi, mid+1), w), b.ZExt(count(mid, lo), w))
	}
	return b.ZExt(count(x.Width()-1, 0), x.Width())
}

// LeadingZeros returns the number of zeros above the highest set bit of x; for 0, the width.
func (b *Builder) LeadingZeros(x *Term) *Term {
	return b.zerosBefore(x, func(n int) int { return x.Width() - 1 - n })
}

// TrailingZeros returns the number of zeros below the lowest set bit of x; for 0, the width.
func (b *Builder) TrailingZeros(x *Term) *Term {
	return b.zerosBefore(x, func(n int) int { return n })
}

// zerosBefore returns the least n for which bit position(n) of x is set, or the width.
func (b *Builder) zerosBefore(x *Term, position func(n int) int) *Term {
	w := x.Width()
	count := b.BV(w, uint64(w))
	for n := w - 1; n >= 0; n-- {
		count = b.Ite(b.Bit(x, position(n)), b.BV(w, uint64(n)), count)
	}
	return count
}

// Split cuts x into parts of a width that divides its own, the least significant first.
func (b *Builder) Split(x *Term, width int) []*Term {
	parts := make([]*Term, x.Width()/width)
	for i := range parts {
		parts[i] = b.Extract(x, (i+1)*width-1, i*width)
	}
	return parts
}

// ReverseBits returns x with its bits in the opposite order.
func (b *Builder) ReverseBits(x *Term) *Term { return b.Concat(b.Split(x, 1)...) }

// ReverseBytes returns x, which has a whole number of bytes, with them in the opposite order.
func (b *Builder) ReverseBytes(x *Term) *Term { return b.Concat(b.Split(x, 8)...) }
