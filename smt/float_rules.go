package smt

import (
	"math/big"
	"slices"
)

func (n node) mode() FloatMode { return unpackMode(n.aux) }

// floatOperands counts the leading operands that are floats whose NaN bits do not matter.
func (n node) floatOperands() int {
	if n.op == OpFScale || n.op == OpFWithNaN {
		return 1
	}
	return len(n.args())
}

// powerOfTwo returns k if t is the constant 2 to the k.
func (f FloatFormat) powerOfTwo(t *Term) (k int, ok bool) {
	if !t.IsConst() {
		return 0, false
	}
	x := f.decode(t.value)
	top := x.mantissa.BitLen() - 1
	return x.exponent + top, x.kind == finite && !x.negative && top == int(x.mantissa.TrailingZeroBits())
}

// power returns the constant 2 to the k, or nil if f lacks it.
func (b *Builder) power(f FloatFormat, k int) *Term {
	if k < f.leastExponent() || k > f.Bias() {
		return nil
	}
	return b.Const(f.sort(), f.round(NearestEven, exact{mantissa: big.NewInt(1), exponent: k}))
}

// positive returns the operand of a negation, or a negative constant negated; else nil.
func (b *Builder) positive(x *Term) *Term {
	if x.op == OpXor && b.setsSignOnly(x) {
		return x.args[0]
	}
	if x.IsConst() && b.FSign(x).IsTrue() {
		return b.FNeg(x)
	}
	return nil
}

// isWhole reports whether x is plainly an integer, an infinity or a NaN.
func isWhole(f FloatFormat, x *Term) bool {
	return (x.op == OpFRound || x.op == OpFFromInt) && x.FloatMode().Format == f
}

// isExactInteger reports whether x converts an integer too narrow to need rounding.
func isExactInteger(f FloatFormat, x *Term) bool {
	return x.op == OpFFromInt && x.FloatMode().Format == f && x.args[0].Width()-1 <= min(f.FractionBits()+1, f.Bias())
}

// isExtended reports whether x is a constant, a value extended from the format
// that m converts back to, or a shallow choice among such.
func (b *Builder) isExtended(m FloatMode, x *Term, depth int) bool {
	switch {
	case x.op == OpIte:
		return depth > 0 && b.isExtended(m, x.args[1], depth-1) && b.isExtended(m, x.args[2], depth-1)
	case b.setsSignOnly(x):
		x = x.args[0]
	}
	return x.IsConst() || x.op == OpFConvert && x.FloatMode().Format == m.From && m.From.Holds(m.Format) && m.Format.Holds(x.FloatMode().From)
}

// demote does in a narrow format what was done in one so much wider that
// rounding twice is harmless (Figueroa, "When is double rounding innocuous?").
func (b *Builder) demote(n node) *Term {
	narrow, wide := n.mode().Format, n.mode().From
	if !slices.Contains(on(OpFAdd, OpFMul, OpFDiv, OpFSqrt, OpFRem), n.x.op) || !wide.Holds(narrow) ||
		n.mode().Rounding != NearestEven || n.x.FloatMode() != (FloatMode{wide, wide, NearestEven}) {
		return nil
	}
	if n.x.op != OpFRem && (wide.FractionBits() < 2*narrow.FractionBits()+3 || wide.leastExponent() > 2*narrow.leastExponent()-2) {
		return nil
	}
	args := slices.Clone(n.x.args)
	for i, a := range args {
		if !b.isExtended(n.mode(), a, 0) {
			return nil
		}
		args[i] = b.FConvert(narrow, wide, NearestEven, a)
		if a.IsConst() && b.FConvert(wide, narrow, NearestEven, args[i]) != a {
			return nil
		}
	}
	return b.float(n.x.op, FloatMode{narrow, narrow, NearestEven}, args...)
}

func floatRules() []rule {
	arithmetic := on(OpFAdd, OpFMul, OpFDiv, OpFMA, OpFSqrt, OpFRem, OpFRound, OpFScale, OpFConvert)
	return slices.Concat([]rule{
		{"float-ignores-payload", append(arithmetic, OpFWithNaN), func(b *Builder, n node) *Term {
			args := n.args()
			for i := range n.floatOperands() {
				args[i] = b.numeric(n.mode().From, args[i])
			}
			if slices.Equal(args, n.args()) {
				return nil
			}
			return b.float(n.op, n.mode(), args...)
		}},
		{"float-of-nan", arithmetic, func(b *Builder, n node) *Term {
			m := n.mode()
			isNaN := func(t *Term) bool { return t.IsConst() && m.From.isNaN(t.value) }
			return when(slices.ContainsFunc(n.args()[:n.floatOperands()], isNaN), b.FNaN(m.Format))
		}},
		{"float-keeps-its-nan", on(OpFWithNaN), func(b *Builder, n node) *Term {
			f := n.mode().Format
			computed := n.x.op.IsFloat() && n.x.FloatMode().Format == f
			return when(computed && (n.x.op == OpFFromInt || n.y == b.FNaN(f)) || n.x == n.y || b.FIsNaN(f, n.x).IsFalse(), n.x)
		}},
		{"float-sign-moves-out", on(OpFMul, OpFDiv, OpFRem, OpFRound, OpFScale, OpFConvert), func(b *Builder, n node) *Term {
			m := n.mode()
			if !m.Rounding.Symmetric() {
				return nil
			}
			if x := b.positive(n.x); x != nil {
				return b.canonical(m.Format, b.FNeg(b.with(n, x, n.y)))
			}
			if n.floatOperands() < 2 || b.positive(n.y) == nil {
				return nil
			}
			if n.op == OpFRem {
				return b.with(n, n.x, b.positive(n.y))
			}
			return b.canonical(m.Format, b.FNeg(b.with(n, n.x, b.positive(n.y))))
		}},
	}, floatArithmeticRules(), floatConversionRules())
}

func floatArithmeticRules() []rule {
	return []rule{
		{"float-add-zero", on(OpFAdd), func(b *Builder, n node) *Term {
			m := n.mode()
			f := m.Format
			if !n.y.IsConst() || b.FIsZero(f, n.y).IsFalse() {
				return nil
			}
			if b.FSign(n.y).IsTrue() != (m.Rounding == TowardNegative) {
				return b.canonical(f, n.x)
			}
			return b.canonical(f, b.Ite(b.FIsZero(f, n.x), n.y, n.x))
		}},
		{"float-add-itself", on(OpFAdd), func(b *Builder, n node) *Term {
			if m := n.mode(); n.x == n.y {
				return b.FMul(m.Format, m.Rounding, n.x, b.power(m.Format, 1))
			}
			return nil
		}},
		{"float-times-one", on(OpFMul, OpFDiv), func(b *Builder, n node) *Term {
			if f := n.mode().Format; n.y == b.power(f, 0) {
				return b.canonical(f, n.x)
			}
			return nil
		}},
		{"float-times-zero", on(OpFMul), func(b *Builder, n node) *Term {
			if f := n.mode().Format; n.y.isZero() {
				return b.Ite(b.FIsFinite(f, n.x), b.FWithSign(n.y, b.FSign(n.x)), b.FNaN(f))
			}
			return nil
		}},
		{"float-divide-by-power", on(OpFDiv), func(b *Builder, n node) *Term {
			m := n.mode()
			if k, ok := m.Format.powerOfTwo(n.y); ok && b.power(m.Format, -k) != nil {
				return b.FMul(m.Format, m.Rounding, n.x, b.power(m.Format, -k))
			}
			return nil
		}},
		{"float-scale-by-constant", on(OpFScale), func(b *Builder, n node) *Term {
			if m := n.mode(); n.y.IsConst() {
				if factor := b.power(m.Format, int(n.y.value.Signed(n.y.Width()).Int64())); factor != nil {
					return b.FMul(m.Format, m.Rounding, n.x, factor)
				}
			}
			return nil
		}},
		{"fma-orders-factors", on(OpFMA), func(b *Builder, n node) *Term {
			if x := b.positive(n.x); x != nil {
				return b.with(n, x, b.FNeg(n.y))
			}
			y := n.y
			if b.positive(y) != nil {
				y = b.positive(y)
			}
			if y.IsConst() || !n.x.IsConst() && n.x.id <= y.id {
				return nil
			}
			if y != n.y {
				return b.with(n, y, b.FNeg(n.x))
			}
			return b.with(n, y, n.x)
		}},
		{"fma-needs-one-step", on(OpFMA), func(b *Builder, n node) *Term {
			f, r := n.mode().Format, n.mode().Rounding
			switch {
			case n.y.IsConst() && (b.FAbs(n.y) == b.power(f, 0) || b.FAbs(n.y).isZero()):
				return b.FAdd(f, r, b.FMul(f, r, n.x, n.y), n.z)
			case r != TowardNegative && n.z == b.MinSigned(f.Width()):
				return b.FMul(f, r, n.x, n.y)
			}
			return nil
		}},
	}
}

func floatConversionRules() []rule {
	return []rule{
		{"round-whole-number", on(OpFRound), func(b *Builder, n node) *Term {
			f := n.mode().Format
			return when(isWhole(f, n.x) && f.Bias() >= f.FractionBits(), n.x)
		}},
		{"convert-to-same", on(OpFConvert), func(b *Builder, n node) *Term {
			if m := n.mode(); m.Format == m.From {
				return b.canonical(m.Format, n.x)
			}
			return nil
		}},
		{"convert-extended", on(OpFConvert), func(b *Builder, n node) *Term {
			if m, inner := n.mode(), n.x.FloatMode(); n.x.op == OpFConvert && inner.Format == m.From && m.From.Holds(inner.From) {
				return b.FConvert(m.Format, inner.From, m.Rounding, n.x.args[0])
			}
			return nil
		}},
		{"convert-into-choice", on(OpFConvert), func(b *Builder, n node) *Term {
			if x := n.x; x.op == OpIte && (b.isExtended(n.mode(), x, 4) || b.positive(x.args[1]) == x.args[2]) {
				return b.Ite(x.args[0], b.with(n, x.args[1], nil), b.with(n, x.args[2], nil))
			}
			return nil
		}},
		{"convert-promoted-operation", on(OpFConvert), (*Builder).demote},
		{"convert-exact-integer", on(OpFConvert), func(b *Builder, n node) *Term {
			if m := n.mode(); isExactInteger(m.From, n.x) {
				return b.FFromInt(m.Format, m.Rounding, n.x.args[0], true)
			}
			return nil
		}},
		{"add-exact-integers", on(OpFAdd), func(b *Builder, n node) *Term {
			m := n.mode()
			if m.Rounding == TowardNegative || !isExactInteger(m.Format, n.x) || !isExactInteger(m.Format, n.y) {
				return nil
			}
			w := max(n.x.args[0].Width(), n.y.args[0].Width()) + 1
			return b.FFromInt(m.Format, m.Rounding, b.Add(b.SExt(n.x.args[0], w), b.SExt(n.y.args[0], w)), true)
		}},
		{"integer-drops-extension", on(OpFFromInt), func(b *Builder, n node) *Term {
			if n.x.op == OpSExt {
				return b.with(n, n.x.args[0], nil)
			}
			if n.x.op == OpConcat && n.x.args[0].isZero() && n.x.args[0].Width() > 1 {
				return b.with(n, b.ZExt(n.x.args[1], n.x.args[1].Width()+1), nil)
			}
			return nil
		}},
		{"float-into-constant-choice", on(OpFAdd, OpFMul, OpFDiv, OpFSqrt, OpFRem, OpFRound, OpFConvert, OpFFromInt), func(b *Builder, n node) *Term {
			if x := n.x; x.leaves > 1 && (n.y == nil || n.y.IsConst()) {
				return b.Ite(x.args[0], b.with(n, x.args[1], n.y), b.with(n, x.args[2], n.y))
			}
			if y := n.y; y != nil && y.leaves > 1 && n.x.IsConst() {
				return b.Ite(y.args[0], b.with(n, n.x, y.args[1]), b.with(n, n.x, y.args[2]))
			}
			return nil
		}},
	}
}
