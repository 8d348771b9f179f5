package smt

import (
	"math"
	"math/big"
)

type floatKind uint8

const (
	finite floatKind = iota
	infinite
	notANumber
)

// exact is a decoded float, or a result before rounding: ±mantissa × 2^exponent.
type exact struct {
	kind     floatKind
	negative bool
	mantissa *big.Int
	exponent int
}

func (x exact) isZero() bool { return x.kind == finite && x.mantissa.Sign() == 0 }

// leastExponent is the weight of the last bit of a subnormal.
func (f FloatFormat) leastExponent() int { return 1 - f.Bias() - f.FractionBits() }

func (f FloatFormat) encode(negative bool, field int, fraction *big.Int) Value {
	if negative {
		field += 1 << f.ExponentBits()
	}
	n := big.NewInt(int64(field))
	return own(f.sort(), n.Add(n.Lsh(n, uint(f.FractionBits())), fraction))
}

func (f FloatFormat) inf(negative bool) Value { return f.encode(negative, 2*f.Bias()+1, new(big.Int)) }

func (f FloatFormat) nan() Value {
	return f.encode(false, 2*f.Bias()+1, powerOfTwo(f.FractionBits()-1).big())
}

func (f FloatFormat) decode(v Value) exact {
	bits, frac := v.big(), f.FractionBits()
	head := int(new(big.Int).Rsh(bits, uint(frac)).Int64())
	field := head & (2*f.Bias() + 1)
	x := exact{negative: head != field, mantissa: new(big.Int).And(bits, allOnes(frac).big()), exponent: f.leastExponent()}
	switch {
	case field == 2*f.Bias()+1 && x.mantissa.Sign() == 0:
		x.kind = infinite
	case field == 2*f.Bias()+1:
		x.kind = notANumber
	case field > 0:
		x.mantissa.SetBit(x.mantissa, frac, 1)
		x.exponent += field - 1
	}
	return x
}

// roundAt returns the mantissa that x has when its last bit weighs 2^exponent.
func (x exact) roundAt(r Rounding, exponent int) *big.Int {
	drop := exponent - x.exponent
	if drop <= 0 || x.mantissa.Sign() == 0 {
		return new(big.Int).Lsh(x.mantissa, uint(max(-drop, 0)))
	}
	kept := new(big.Int).Rsh(x.mantissa, uint(drop))
	half, more := x.mantissa.Bit(drop-1) == 1, int(x.mantissa.TrailingZeroBits()) < drop-1
	if r == NearestEven && half && (more || kept.Bit(0) == 1) || r == NearestAway && half ||
		(half || more) && r.leavesZero(x.negative) {
		kept.Add(kept, big.NewInt(1))
	}
	return kept
}

// leavesZero reports whether r is the directed mode that makes numbers of this sign larger.
func (r Rounding) leavesZero(negative bool) bool {
	return r == TowardPositive && !negative || r == TowardNegative && negative
}

func (f FloatFormat) round(r Rounding, x exact) Value {
	switch {
	case x.kind == notANumber:
		return f.nan()
	case x.kind == infinite:
		return f.inf(x.negative)
	case x.isZero():
		return f.encode(x.negative, 0, x.mantissa)
	}
	frac := f.FractionBits()
	last := max(x.exponent+x.mantissa.BitLen()-1-frac, f.leastExponent())
	// The mantissa's leading bit, and a carry out of it, add to the exponent field.
	field, mantissa := last-f.leastExponent(), x.roundAt(r, last)
	switch {
	case field+max(mantissa.BitLen()-frac, 0) <= 2*f.Bias():
		return f.encode(x.negative, field, mantissa)
	case r <= NearestAway || r.leavesZero(x.negative):
		return f.inf(x.negative)
	}
	return f.encode(x.negative, 2*f.Bias(), allOnes(frac).big())
}

// FromFloat64 returns the encoding of the value of f nearest to v.
func (f FloatFormat) FromFloat64(v float64) Value {
	return f.round(NearestEven, Double.decode(Uint(math.Float64bits(v))))
}

// Number returns the value of an encoding, or nil for a NaN.
func (f FloatFormat) Number(v Value) *big.Float {
	x := f.decode(v)
	switch x.kind {
	case notANumber:
		return nil
	case infinite:
		return new(big.Float).SetInf(x.negative)
	}
	n := new(big.Float).SetPrec(uint(f.FractionBits() + 1)).SetInt(x.mantissa)
	n.SetMantExp(n, x.exponent)
	if x.negative {
		n.Neg(n)
	}
	return n
}

func (o operation) applyFloat(x, y, z Value) Value {
	m := unpackMode(o.aux)
	if o.op == OpFWithNaN {
		switch {
		case !m.Format.isNaN(x):
			return x
		case m.Format.isNaN(y):
			return y
		}
		return m.Format.nan()
	}
	if v, ok := applyNative(o.op, m, x.small, y.small, z.small); ok {
		return Uint(v)
	}
	return m.Format.round(m.Rounding, o.applyExact(m, x, y, z))
}

func (f FloatFormat) isNaN(v Value) bool {
	if w := f.Width(); w <= 64 {
		return v.small&mask(w-1) > mask(f.ExponentBits())<<f.FractionBits()
	}
	return f.decode(v).kind == notANumber
}

// applyNative is the fast path. Doubles have over twice the precision of
// singles, so for these operators rounding twice gives the same as rounding once.
func applyNative(op Op, m FloatMode, xBits, yBits, zBits uint64) (uint64, bool) {
	if m.Rounding != NearestEven || m.From != Single && m.From != Double || m.Format != Single && m.Format != Double {
		return 0, false
	}
	x, y := math.Float64frombits(xBits), math.Float64frombits(yBits)
	if m.From == Single {
		x, y = float64(math.Float32frombits(uint32(xBits))), float64(math.Float32frombits(uint32(yBits)))
	}
	switch {
	case op == OpFAdd:
		x += y
	case op == OpFMul:
		x *= y
	case op == OpFDiv:
		x /= y
	case op == OpFSqrt:
		x = math.Sqrt(x)
	case op == OpFRound:
		x = math.RoundToEven(x)
	case op == OpFMA && m.Format == Double:
		x = math.FMA(x, y, math.Float64frombits(zBits))
	case op != OpFConvert:
		return 0, false
	}
	switch {
	case math.IsNaN(x):
		return mask(m.Format.ExponentBits()+1) << (m.Format.FractionBits() - 1), true
	case m.Format == Single:
		return uint64(math.Float32bits(float32(x))), true
	}
	return math.Float64bits(x), true
}

// applyExact returns the result, or a number that rounds as the result does.
func (o operation) applyExact(m FloatMode, xBits, yBits, zBits Value) exact {
	if o.op == OpFFromInt {
		n := xBits.Signed(o.operand.Width())
		return exact{negative: n.Sign() < 0, mantissa: new(big.Int).Abs(n)}
	}
	f := m.From
	x := f.decode(xBits)
	// Quotients and roots get this many more bits, and a last one that says whether they are exact.
	guard := 2*f.FractionBits() + 4
	switch o.op {
	case OpFAdd:
		return x.add(f.decode(yBits), m.Rounding)
	case OpFMul:
		return x.mul(f.decode(yBits))
	case OpFMA:
		return x.mul(f.decode(yBits)).add(f.decode(zBits), m.Rounding)
	case OpFDiv:
		return x.div(f.decode(yBits), guard)
	case OpFSqrt:
		return x.sqrt(guard)
	case OpFRem:
		return x.rem(f.decode(yBits))
	case OpFScale:
		x.exponent += int(yBits.Signed(f.Width()).Int64())
	case OpFRound:
		if x.kind == finite && x.exponent < 0 {
			x.mantissa, x.exponent = x.roundAt(m.Rounding, 0), 0
		}
	}
	return x
}

func (x exact) add(y exact, r Rounding) exact {
	switch {
	case x.kind == infinite && y.kind == infinite && x.negative != y.negative:
		return exact{kind: notANumber}
	case y.kind > x.kind:
		return y
	case x.kind != finite:
		return x
	}
	sum := exact{negative: x.negative, exponent: min(x.exponent, y.exponent)}
	a, b := x.roundAt(r, sum.exponent), y.roundAt(r, sum.exponent)
	if x.negative == y.negative {
		sum.mantissa = a.Add(a, b)
		return sum
	}
	if sign := a.Sub(a, b).Sign(); sign == 0 {
		sum.negative = r == TowardNegative
	} else if sign < 0 {
		sum.negative = y.negative
	}
	sum.mantissa = a.Abs(a)
	return sum
}

func (x exact) mul(y exact) exact {
	p := exact{kind: max(x.kind, y.kind), negative: x.negative != y.negative, exponent: x.exponent + y.exponent}
	p.mantissa = new(big.Int).Mul(x.mantissa, y.mantissa)
	if p.kind == infinite && (x.isZero() || y.isZero()) {
		p.kind = notANumber
	}
	return p
}

func (x exact) div(y exact, guard int) exact {
	q := exact{negative: x.negative != y.negative, mantissa: new(big.Int)}
	switch {
	case x.kind == notANumber || y.kind == notANumber || x.kind == infinite && y.kind == infinite || x.isZero() && y.isZero():
		q.kind = notANumber
	case x.kind == infinite || y.isZero():
		q.kind = infinite
	case y.kind == finite:
		_, rest := q.mantissa.QuoRem(q.mantissa.Lsh(x.mantissa, uint(guard)), y.mantissa, new(big.Int))
		q.exponent = x.exponent - y.exponent - guard
		return q.sticky(rest.Sign() != 0)
	}
	return q
}

func (x exact) sqrt(guard int) exact {
	switch {
	case x.negative && !x.isZero():
		return exact{kind: notANumber}
	case x.kind != finite || x.isZero():
		return x
	}
	guard += (x.exponent - guard) & 1
	square := new(big.Int).Lsh(x.mantissa, uint(guard))
	root := exact{mantissa: new(big.Int).Sqrt(square), exponent: (x.exponent - guard) / 2}
	return root.sticky(new(big.Int).Mul(root.mantissa, root.mantissa).Cmp(square) != 0)
}

// sticky appends one bit to the mantissa.
func (x exact) sticky(set bool) exact {
	x.mantissa.SetBit(x.mantissa.Lsh(x.mantissa, 1), 0, uint(Truth(set).small))
	x.exponent--
	return x
}

func (x exact) rem(y exact) exact {
	switch {
	case x.kind != finite || y.kind == notANumber || y.isZero():
		return exact{kind: notANumber}
	case y.kind == infinite:
		return x
	}
	last := min(x.exponent, y.exponent)
	n := x.roundAt(TowardZero, last)
	return exact{negative: x.negative, mantissa: n.Rem(n, y.roundAt(TowardZero, last)), exponent: last}
}
