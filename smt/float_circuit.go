package smt

import "math/bits"

// Circuit returns a floating-point operation as plain bit-vector operations on
// the given operands, which stand for t's own.
func (b *Builder) Circuit(t *Term, args ...*Term) *Term {
	m := t.FloatMode()
	c := circuit{b, m, max(m.Format.ExponentBits(), m.From.ExponentBits(), bits.Len(uint(args[0].Width()))) + 3}
	switch f := m.Format; t.op {
	case OpFWithNaN:
		return b.Ite(b.FIsNaN(f, args[0]), c.canonical(args[1]), args[0])
	case OpFRound:
		return b.Ite(b.FIsNaN(f, args[0]), b.FNaN(f), c.roundToInteger(args[0]))
	}
	return c.pack(c.compute(t.op, args))
}

// circuit builds one operation.
type circuit struct {
	*Builder
	mode         FloatMode
	exponentBits int // enough for any exponent on the way
}

// unpacked is a number under construction. Of nan, inf and zero the first that
// holds counts. If none does, the top bit of significand weighs 2^exponent.
type unpacked struct {
	nan, inf, zero, negative *Term
	exponent, significand    *Term
}

func (c circuit) canonical(nan *Term) *Term {
	return c.Ite(c.FIsNaN(c.mode.Format, nan), nan, c.FNaN(c.mode.Format))
}

func (c circuit) num(n int) *Term { return c.Num(BV(c.exponentBits), int64(n)) }

// pad appends zeros to reach a width.
func (c circuit) pad(x *Term, width int) *Term {
	if x.Width() >= width {
		return x
	}
	return c.Concat(x, c.BV(width-x.Width(), 0))
}

func (c circuit) compute(op Op, args []*Term) unpacked {
	normal := func(i int) unpacked { return c.normalize(c.unpack(args[i]), args[i].Width()) }
	switch op {
	case OpFAdd:
		return c.add(c.unpack(args[0]), c.unpack(args[1]))
	case OpFMul:
		return c.mul(normal(0), normal(1))
	case OpFMA:
		return c.add(c.mul(normal(0), normal(1)), normal(2))
	case OpFDiv:
		return c.div(normal(0), normal(1))
	case OpFSqrt:
		return c.sqrt(normal(0))
	case OpFRem:
		return c.rem(normal(0), normal(1))
	case OpFScale:
		x := normal(0)
		x.exponent = c.Add(x.exponent, c.SExt(args[1], c.exponentBits))
		return x
	case OpFFromInt:
		n := args[0]
		negative := c.FSign(n)
		return c.normalize(unpacked{c.False(), c.False(), c.IsZero(n), negative, c.num(n.Width() - 1), c.Ite(negative, c.Neg(n), n)}, n.Width())
	}
	return normal(0)
}

func (c circuit) unpack(x *Term) unpacked {
	f := c.mode.From
	field := c.ZExt(c.exponent(f, x), c.exponentBits)
	normal := c.NonZero(c.exponent(f, x))
	return unpacked{
		nan: c.FIsNaN(f, x), inf: c.FIsInf(f, x), zero: c.FIsZero(f, x), negative: c.FSign(x),
		exponent:    c.Sub(c.Ite(normal, field, c.num(1)), c.num(f.Bias())),
		significand: c.Concat(c.FromBool(normal), c.fraction(f, x)),
	}
}

// normalize shifts out leading zeros, of which there are at most limit.
func (c circuit) normalize(x unpacked, limit int) unpacked {
	w, count := x.significand.Width(), c.BV(1, 0)
	for k := bits.Len(uint(min(limit, w-1))) - 1; k >= 0; k-- {
		empty := c.IsZero(c.Extract(x.significand, w-1, w-1<<k))
		x.significand = c.Ite(empty, c.pad(c.Extract(x.significand, w-1<<k-1, 0), w), x.significand)
		count = c.Concat(count, c.FromBool(empty))
	}
	x.exponent = c.Sub(x.exponent, c.ZExt(count, c.exponentBits))
	return x
}

// jam shifts right, and sets the last bit if a set bit is lost.
func (c circuit) jam(x, by *Term) *Term {
	w, lost := x.Width(), c.False()
	stages := bits.Len(uint(w - 1))
	by = c.ZExt(by, max(by.Width(), stages+1))
	for k := range stages {
		lost = c.Or(lost, c.And(c.Bit(by, k), c.NonZero(c.Extract(x, 1<<k-1, 0))))
		x = c.Ite(c.Bit(by, k), c.ZExt(c.Extract(x, w-1, 1<<k), w), x)
	}
	far := c.NonZero(c.Extract(by, by.Width()-1, stages))
	lost = c.Or(lost, c.Bit(x, 0), c.And(far, c.NonZero(x)))
	return c.Concat(c.Ite(far, c.BV(w-1, 0), c.Extract(x, w-1, 1)), c.FromBool(lost))
}

// roundsUp decides rounding from the last bit kept, the first dropped, and the rest.
func (c circuit) roundsUp(negative, odd, half, more *Term) *Term {
	switch c.mode.Rounding {
	case NearestEven:
		return c.And(half, c.Or(more, odd))
	case NearestAway:
		return half
	case TowardZero:
		return c.False()
	}
	return c.And(c.Or(half, more), c.Xor(negative, c.Bool(c.mode.Rounding == TowardPositive)))
}

// pack rounds and encodes a normalized number.
func (c circuit) pack(x unpacked) *Term {
	f := c.mode.Format
	frac, w := f.FractionBits(), f.Width()-1
	s := c.pad(x.significand, frac+3)
	cut := s.Width() - frac - 2
	s = c.Concat(c.Extract(s, s.Width()-1, cut), c.FromBool(c.NonZero(c.Extract(s, cut-1, 0))))
	field := c.Add(x.exponent, c.num(f.Bias()))
	subnormal := c.Slt(field, c.num(1))
	s = c.jam(s, c.Ite(subnormal, c.Sub(c.num(1), field), c.num(0)))
	size := c.Concat(c.ZExt(c.Ite(subnormal, c.num(0), field), f.ExponentBits()), c.Extract(s, frac+1, 2))
	size = c.Add(size, c.ZExt(c.FromBool(c.roundsUp(x.negative, c.Bit(s, 2), c.Bit(s, 1), c.Bit(s, 0))), w))
	inf, yes := c.magnitude(c.FInf(f)), c.True()
	overflow := c.Ite(c.roundsUp(x.negative, yes, yes, yes), inf, c.Sub(inf, c.BV(w, 1)))
	size = c.Ite(x.inf, inf, c.Ite(x.zero, c.BV(w, 0), c.Ite(c.Slt(c.num(2*f.Bias()), field), overflow, size)))
	return c.Ite(x.nan, c.FNaN(f), c.Concat(c.FromBool(x.negative), size))
}

// add needs its operands normalized, or both as they were unpacked.
func (c circuit) add(x, y unpacked) unpacked {
	w := x.significand.Width() + 3
	sx, sy := c.pad(x.significand, w), c.pad(y.significand, w)
	swap := c.And(c.Not(y.zero), c.Or(x.zero, c.Slt(x.exponent, y.exponent), c.And(c.Eq(x.exponent, y.exponent), c.Ult(sx, sy))))
	exponent, differ := c.Ite(swap, y.exponent, x.exponent), c.Xor(x.negative, y.negative)
	large := c.ZExt(c.Ite(swap, sy, sx), w+1)
	little := c.ZExt(c.jam(c.Ite(swap, sx, sy), c.Sub(exponent, c.Ite(swap, x.exponent, y.exponent))), w+1)
	sum := unpacked{
		nan: c.Or(x.nan, y.nan, c.And(x.inf, y.inf, differ)), inf: c.Or(x.inf, y.inf),
		exponent: c.Add(exponent, c.num(1)), significand: c.Ite(differ, c.Sub(large, little), c.Add(large, little)),
	}
	sum.zero = c.IsZero(sum.significand)
	sign := c.Ite(c.And(sum.zero, differ), c.Bool(c.mode.Rounding == TowardNegative), c.Ite(swap, y.negative, x.negative))
	sum.negative = c.Ite(x.inf, x.negative, c.Ite(y.inf, y.negative, sign))
	return c.normalize(sum, w)
}

func (c circuit) mul(x, y unpacked) unpacked {
	w := 2 * x.significand.Width()
	return c.normalize(unpacked{
		nan: c.Or(x.nan, y.nan, c.And(x.inf, y.zero), c.And(x.zero, y.inf)),
		inf: c.Or(x.inf, y.inf), zero: c.Or(x.zero, y.zero), negative: c.Xor(x.negative, y.negative),
		exponent:    c.Add(c.Add(x.exponent, y.exponent), c.num(1)),
		significand: c.Mul(c.ZExt(x.significand, w), c.ZExt(y.significand, w)),
	}, 1)
}

// div is long division, one bit at a time.
func (c circuit) div(x, y unpacked) unpacked {
	w := x.significand.Width()
	rest, divisor := c.ZExt(x.significand, w+1), c.ZExt(y.significand, w+1)
	var digits []*Term
	for range w + 2 {
		fits := c.Ule(divisor, rest)
		digits = append(digits, c.FromBool(fits))
		rest = c.pad(c.ZExt(c.Ite(fits, c.Sub(rest, divisor), rest), w), w+1)
	}
	return c.normalize(unpacked{
		nan: c.Or(x.nan, y.nan, c.And(x.inf, y.inf), c.And(x.zero, y.zero)),
		inf: c.Or(x.inf, y.zero), zero: c.Or(x.zero, y.inf), negative: c.Xor(x.negative, y.negative),
		exponent:    c.Sub(x.exponent, y.exponent),
		significand: c.Concat(append(digits, c.FromBool(c.NonZero(rest)))...),
	}, 1)
}

// sqrt finds one bit of the root for each two of the operand.
func (c circuit) sqrt(x unpacked) unpacked {
	w := x.significand.Width() + 1
	square := c.pad(c.Ite(c.Bit(x.exponent, 0), c.pad(x.significand, w), c.ZExt(x.significand, w)), 2*w)
	root, rest := c.BV(1, 0), c.BV(1, 0)
	for i := w - 1; i >= 0; i-- {
		trial := c.Concat(root, c.BV(2, 1))
		rest = c.ZExt(c.Concat(rest, c.Extract(square, 2*i+1, 2*i)), trial.Width())
		fits := c.Ule(trial, rest)
		root, rest = c.Concat(root, c.FromBool(fits)), c.Ite(fits, c.Sub(rest, trial), rest)
	}
	x.nan = c.Or(x.nan, c.And(x.negative, c.Not(x.zero)))
	x.exponent, x.significand = c.AShr(x.exponent, c.num(1)), c.Concat(c.ZExt(root, w), c.FromBool(c.NonZero(rest)))
	return x
}

// rem takes 2 to the difference of the exponents, modulo y, by repeated squaring.
func (c circuit) rem(x, y unpacked) unpacked {
	f, w := c.mode.Format, x.significand.Width()
	wide := func(t *Term) *Term { return c.ZExt(t, 2*w+1) }
	reduce := func(t *Term) *Term { return c.ZExt(c.URem(t, wide(y.significand)), w) }
	distance, power := c.Sub(x.exponent, y.exponent), c.BV(w, 1)
	for k := bits.Len(uint(f.Bias()-f.leastExponent())) - 1; k >= 0; k-- {
		square := c.Mul(wide(power), wide(power))
		power = reduce(c.Ite(c.Bit(distance, k), c.Add(square, square), square))
	}
	stays := c.Or(x.zero, y.inf, c.IsNegative(distance))
	rest := c.Ite(stays, x.significand, reduce(c.Mul(wide(power), wide(x.significand))))
	return c.normalize(unpacked{
		nan: c.Or(x.nan, y.nan, x.inf, y.zero), inf: c.False(), zero: c.IsZero(rest), negative: x.negative,
		exponent: c.Ite(stays, x.exponent, y.exponent), significand: rest,
	}, w)
}

// roundToInteger works on the encoding: a carry out of the fraction raises the exponent.
func (c circuit) roundToInteger(x *Term) *Term {
	f, size, negative := c.mode.Format, c.magnitude(x), c.FSign(x)
	w, one, half := size.Width(), c.magnitude(c.power(f, 0)), c.magnitude(c.power(f, -1))
	zero := c.BV(w, 0)
	isHalf := c.Ule(half, size)
	belowOne := c.Ite(c.roundsUp(negative, c.False(), isHalf, c.Ne(size, c.Ite(isHalf, half, zero))), one, zero)
	places := c.Sub(c.ZExt(c.exponent(f, x), w), c.BV(w, uint64(f.Bias())))
	dropped := c.LShr(c.ZExt(c.AllOnes(f.FractionBits()), w), places)
	unit, below := c.Add(dropped, c.BV(w, 1)), c.LShr(dropped, c.BV(w, 1))
	has := func(mask *Term) *Term { return c.NonZero(c.And(size, mask)) }
	up := c.roundsUp(negative, has(unit), has(c.Xor(dropped, below)), has(below))
	whole := c.Add(c.And(size, c.Not(dropped)), c.Ite(up, unit, zero))
	return c.Concat(c.FromBool(negative), c.Ite(c.Ult(size, one), belowOne, whole))
}
