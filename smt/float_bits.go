package smt

// This file holds the floating-point operations that are plain bit-vector terms.

// FNeg flips the sign bit.
func (b *Builder) FNeg(x *Term) *Term { return b.Xor(x, b.MinSigned(x.Width())) }

// FAbs clears the sign bit.
func (b *Builder) FAbs(x *Term) *Term { return b.And(x, b.MaxSigned(x.Width())) }

// FSign reports whether the sign bit is set.
func (b *Builder) FSign(x *Term) *Term { return b.Bit(x, x.Width()-1) }

// FWithSign returns x with its sign bit set exactly where negative holds.
func (b *Builder) FWithSign(x, negative *Term) *Term {
	return b.Concat(b.FromBool(negative), b.magnitude(x))
}

func (b *Builder) magnitude(x *Term) *Term { return b.Extract(x, x.Width()-2, 0) }

func (b *Builder) exponent(f FloatFormat, x *Term) *Term {
	return b.Extract(x, f.Width()-2, f.FractionBits())
}

func (b *Builder) fraction(f FloatFormat, x *Term) *Term { return b.Extract(x, f.FractionBits()-1, 0) }

// FIsNaN reports whether x is a NaN.
func (b *Builder) FIsNaN(f FloatFormat, x *Term) *Term {
	return b.Ult(b.magnitude(b.FInf(f)), b.magnitude(b.numeric(f, x)))
}

// FIsSignaling reports whether x is a signaling NaN.
func (b *Builder) FIsSignaling(f FloatFormat, x *Term) *Term {
	return b.And(b.FIsNaN(f, x), b.Not(b.Bit(x, f.FractionBits()-1)))
}

// FIsInf reports whether x is an infinity.
func (b *Builder) FIsInf(f FloatFormat, x *Term) *Term {
	return b.Eq(b.magnitude(b.numeric(f, x)), b.magnitude(b.FInf(f)))
}

// FIsFinite reports whether x is neither an infinity nor a NaN.
func (b *Builder) FIsFinite(f FloatFormat, x *Term) *Term {
	return b.Not(b.Or(b.FIsNaN(f, x), b.FIsInf(f, x)))
}

// FIsZero reports whether x is a zero of either sign.
func (b *Builder) FIsZero(f FloatFormat, x *Term) *Term {
	return b.IsZero(b.magnitude(b.numeric(f, x)))
}

// FIsSubnormal reports whether x is subnormal, which zero is not.
func (b *Builder) FIsSubnormal(f FloatFormat, x *Term) *Term {
	return b.And(b.IsZero(b.exponent(f, b.numeric(f, x))), b.Not(b.FIsZero(f, x)))
}

// FIsNormal reports whether x is finite and neither zero nor subnormal.
func (b *Builder) FIsNormal(f FloatFormat, x *Term) *Term {
	return b.And(b.NonZero(b.exponent(f, b.numeric(f, x))), b.FIsFinite(f, x))
}

// FUnordered reports whether x or y is a NaN.
func (b *Builder) FUnordered(f FloatFormat, x, y *Term) *Term {
	return b.Or(b.FIsNaN(f, x), b.FIsNaN(f, y))
}

// FEq returns x == y: false for a NaN, and true for two zeros.
func (b *Builder) FEq(f FloatFormat, x, y *Term) *Term {
	x, y = b.numeric(f, x), b.numeric(f, y)
	return b.And(b.Not(b.FUnordered(f, x, y)), b.Or(b.Eq(x, y), b.And(b.FIsZero(f, x), b.FIsZero(f, y))))
}

// FLt returns x < y, which is false for a NaN.
func (b *Builder) FLt(f FloatFormat, x, y *Term) *Term {
	return b.And(b.Not(b.FUnordered(f, x, y)), b.Not(b.And(b.FIsZero(f, x), b.FIsZero(f, y))), b.before(f, x, y))
}

// FLe returns x <= y, which is false for a NaN.
func (b *Builder) FLe(f FloatFormat, x, y *Term) *Term {
	return b.And(b.Not(b.FUnordered(f, x, y)), b.Not(b.FLt(f, y, x)))
}

// before orders numbers, with -0 before +0.
func (b *Builder) before(f FloatFormat, x, y *Term) *Term {
	x, y = b.numeric(f, x), b.numeric(f, y)
	mx, my := b.magnitude(x), b.magnitude(y)
	return b.Ite(b.FSign(x), b.Or(b.Not(b.FSign(y)), b.Ult(my, mx)), b.And(b.Not(b.FSign(y)), b.Ult(mx, my)))
}

// FMinimum is IEEE 754's minimum: -0 is below +0, and a NaN operand gives [Builder.FNaN].
func (b *Builder) FMinimum(f FloatFormat, x, y *Term) *Term { return b.extreme(f, x, y, false, false) }

// FMaximum is the counterpart of [Builder.FMinimum].
func (b *Builder) FMaximum(f FloatFormat, x, y *Term) *Term { return b.extreme(f, x, y, true, false) }

// FMinimumNumber is like [Builder.FMinimum], but prefers a number to a NaN.
func (b *Builder) FMinimumNumber(f FloatFormat, x, y *Term) *Term {
	return b.extreme(f, x, y, false, true)
}

// FMaximumNumber is the counterpart of [Builder.FMinimumNumber].
func (b *Builder) FMaximumNumber(f FloatFormat, x, y *Term) *Term {
	return b.extreme(f, x, y, true, true)
}

func (b *Builder) extreme(f FloatFormat, x, y *Term, greatest, preferNumber bool) *Term {
	x, y = b.numeric(f, x), b.numeric(f, y)
	if y.id < x.id {
		x, y = y, x
	}
	first := b.Xor(b.before(f, x, y), b.Bool(greatest))
	xWins, yWins := b.FIsNaN(f, x), b.FIsNaN(f, y)
	if preferNumber {
		xWins, yWins = yWins, xWins
	}
	return b.canonical(f, b.Ite(b.Or(xWins, b.And(b.Not(yWins), first)), x, y))
}

func (b *Builder) canonical(f FloatFormat, x *Term) *Term { return b.FWithNaN(f, x, b.FNaN(f)) }

// numeric returns a term that equals x, except that where x is a NaN it may be
// another. It drops choices of payload, so that code that differs only in
// those shares its terms.
func (b *Builder) numeric(f FloatFormat, x *Term) *Term {
	switch {
	case b.plain:
		return x
	case x.op == OpFWithNaN && x.FloatMode().Format == f:
		return x.args[0]
	case x.op != OpIte && x.op != OpXor && x.op != OpAnd && x.op != OpOr:
		return x
	}
	key := nodeKey{args: [3]int32{x.id}, aux: int32(f), op: int32(numOps)}
	t, _ := b.results.get(key.hash(), key)
	if t != nil {
		return t
	}
	switch t = x; {
	case x.op == OpIte:
		t = b.Ite(x.args[0], b.numeric(f, x.args[1]), b.numeric(f, x.args[2]))
	case b.setsSignOnly(x):
		t = b.binary(x.op, x.sort, b.numeric(f, x.args[0]), x.args[1])
	}
	b.results.set(key.hash(), key, t)
	return t
}

// setsSignOnly recognises the negation, the absolute value and the negated absolute value of x.args[0].
func (b *Builder) setsSignOnly(x *Term) bool {
	if x.op == OpAnd {
		return x.args[1] == b.MaxSigned(x.Width())
	}
	return (x.op == OpXor || x.op == OpOr) && x.args[1] == b.MinSigned(x.Width())
}
