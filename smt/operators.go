package smt

import "fmt"

// Bool returns the constant v.
func (b *Builder) Bool(v bool) *Term { return b.truth[Truth(v).small] }

// True returns the constant true.
func (b *Builder) True() *Term { return b.truth[1] }

// False returns the constant false.
func (b *Builder) False() *Term { return b.truth[0] }

// Num returns v in sort s, wrapped around if s has a width.
func (b *Builder) Num(s Sort, v int64) *Term { return b.Const(s, FromInt(s, v)) }

// BV returns the low bits of v as a bit-vector.
func (b *Builder) BV(width int, v uint64) *Term { return b.Const(BV(width), Uint(v&mask(width))) }

// Int returns the integer v.
func (b *Builder) Int(v int64) *Term { return b.Num(Int, v) }

// Zero returns 0, or false, in sort s.
func (b *Builder) Zero(s Sort) *Term { return b.Const(s, Value{}) }

// AllOnes returns the bit-vector -1.
func (b *Builder) AllOnes(width int) *Term { return b.Const(BV(width), allOnes(width)) }

// MinSigned returns the most negative bit-vector.
func (b *Builder) MinSigned(width int) *Term { return b.Const(BV(width), powerOfTwo(width-1)) }

// MaxSigned returns the most positive bit-vector.
func (b *Builder) MaxSigned(width int) *Term { return b.Const(BV(width), allOnes(width-1)) }

func (b *Builder) binary(op Op, result Sort, x, y *Term) *Term {
	if x.sort != y.sort || !x.sort.IsBV() && ops[op].intName == "" {
		panic(fmt.Sprintf("smt: %s of %v and %v", ops[op].name, x.sort, y.sort))
	}
	return b.make(node{op: op, sort: result, x: x, y: y})
}

// Not returns the logical or bitwise complement.
func (b *Builder) Not(x *Term) *Term { return b.make(node{op: OpNot, sort: x.sort, x: x}) }

// And returns the logical or bitwise conjunction; of nothing, true.
func (b *Builder) And(xs ...*Term) *Term { return b.fold(OpAnd, b.True(), xs) }

// Or returns the logical or bitwise disjunction; of nothing, false.
func (b *Builder) Or(xs ...*Term) *Term { return b.fold(OpOr, b.False(), xs) }

func (b *Builder) fold(op Op, neutral *Term, xs []*Term) *Term {
	result := neutral
	for _, x := range xs {
		switch {
		case result == neutral:
			result = x
		case x == neutral:
		case !b.plain && x.sort == Bool && result.sort == Bool && (x.IsConst() || result.IsConst()):
			// The rules say so too, but this is too common to look up.
			result = b.Bool(op == OpOr)
		default:
			result = b.binary(op, x.sort, result, x)
		}
	}
	return result
}

// Xor returns the logical or bitwise exclusive or.
func (b *Builder) Xor(x, y *Term) *Term { return b.binary(OpXor, x.sort, x, y) }

// Implies returns "if x then y".
func (b *Builder) Implies(x, y *Term) *Term { return b.Or(b.Not(x), y) }

// Ite returns x if c holds, else y.
func (b *Builder) Ite(c, x, y *Term) *Term {
	switch {
	case c.sort != Bool || x.sort != y.sort:
		panic(fmt.Sprintf("smt: ite of %v, %v and %v", c.sort, x.sort, y.sort))
	case c.IsTrue() || x == y:
		return x
	case c.IsFalse():
		return y
	}
	return b.make(node{op: OpIte, sort: x.sort, x: c, y: x, z: y})
}

// Eq returns x = y, for any sort.
func (b *Builder) Eq(x, y *Term) *Term { return b.binary(OpEq, Bool, x, y) }

// Ne returns x ≠ y, for any sort.
func (b *Builder) Ne(x, y *Term) *Term { return b.Not(b.Eq(x, y)) }

// IsZero returns x = 0.
func (b *Builder) IsZero(x *Term) *Term { return b.Eq(x, b.Zero(x.sort)) }

// NonZero returns x ≠ 0.
func (b *Builder) NonZero(x *Term) *Term { return b.Not(b.IsZero(x)) }

// IsNegative returns x < 0, signed.
func (b *Builder) IsNegative(x *Term) *Term { return b.Slt(x, b.Zero(x.sort)) }

// Ult returns x < y, unsigned.
func (b *Builder) Ult(x, y *Term) *Term { return b.binary(OpUlt, Bool, x, y) }

// Ule returns x ≤ y, unsigned.
func (b *Builder) Ule(x, y *Term) *Term { return b.Not(b.Ult(y, x)) }

// Slt returns x < y, for signed bit-vectors or Int.
func (b *Builder) Slt(x, y *Term) *Term { return b.binary(OpSlt, Bool, x, y) }

// Sle returns x ≤ y, for signed bit-vectors or Int.
func (b *Builder) Sle(x, y *Term) *Term { return b.Not(b.Slt(y, x)) }

// Add returns x + y.
func (b *Builder) Add(x, y *Term) *Term { return b.binary(OpAdd, x.sort, x, y) }

// Sub returns x - y.
func (b *Builder) Sub(x, y *Term) *Term { return b.binary(OpSub, x.sort, x, y) }

// Neg returns -x.
func (b *Builder) Neg(x *Term) *Term { return b.Sub(b.Zero(x.sort), x) }

// Mul returns x * y.
func (b *Builder) Mul(x, y *Term) *Term { return b.binary(OpMul, x.sort, x, y) }

// UDiv returns x / y, unsigned; all ones if y is 0.
func (b *Builder) UDiv(x, y *Term) *Term { return b.binary(OpUDiv, x.sort, x, y) }

// SDiv returns x / y, signed and rounded toward zero; if y is 0, 1 for a negative x and else -1.
func (b *Builder) SDiv(x, y *Term) *Term { return b.binary(OpSDiv, x.sort, x, y) }

// URem returns the remainder of UDiv; x if y is 0.
func (b *Builder) URem(x, y *Term) *Term { return b.binary(OpURem, x.sort, x, y) }

// SRem returns the remainder of SDiv; x if y is 0.
func (b *Builder) SRem(x, y *Term) *Term { return b.binary(OpSRem, x.sort, x, y) }

// Shl shifts left.
func (b *Builder) Shl(x, y *Term) *Term { return b.binary(OpShl, x.sort, x, y) }

// LShr shifts right, filling with zeros.
func (b *Builder) LShr(x, y *Term) *Term { return b.binary(OpLShr, x.sort, x, y) }

// AShr shifts right, filling with the sign.
func (b *Builder) AShr(x, y *Term) *Term { return b.binary(OpAShr, x.sort, x, y) }

// UMulOverflows reports whether the unsigned product does not fit.
func (b *Builder) UMulOverflows(x, y *Term) *Term { return b.binary(OpUMulOverflows, Bool, x, y) }

// SMulOverflows reports whether the signed product does not fit.
func (b *Builder) SMulOverflows(x, y *Term) *Term { return b.binary(OpSMulOverflows, Bool, x, y) }

// UAddOverflows reports whether the unsigned sum does not fit.
func (b *Builder) UAddOverflows(x, y *Term) *Term {
	x, y = Ordered(x, y)
	return b.Ult(b.Not(y), x)
}

// SAddOverflows reports whether the signed sum does not fit.
func (b *Builder) SAddOverflows(x, y *Term) *Term {
	if x.IsConst() {
		x, y = y, x
	}
	if w := x.Width(); y.IsConst() {
		return b.Ite(b.IsNegative(y), b.Slt(x, b.Sub(b.MinSigned(w), y)), b.Slt(b.Sub(b.MaxSigned(w), y), x))
	}
	sx, sy := b.IsNegative(x), b.IsNegative(y)
	return b.And(b.Eq(sx, sy), b.Xor(sx, b.IsNegative(b.Add(x, y))))
}

// SSubOverflows reports whether the signed difference does not fit.
func (b *Builder) SSubOverflows(x, y *Term) *Term {
	if w := x.Width(); y.IsConst() {
		return b.Ite(b.IsNegative(y), b.Slt(b.Add(b.MaxSigned(w), y), x), b.Slt(x, b.Add(b.MinSigned(w), y)))
	}
	sx, sy := b.IsNegative(x), b.IsNegative(y)
	return b.And(b.Xor(sx, sy), b.Xor(sx, b.IsNegative(b.Sub(x, y))))
}

// Concat joins bit-vectors, the most significant first.
func (b *Builder) Concat(parts ...*Term) *Term {
	result := parts[len(parts)-1]
	for i := len(parts) - 2; i >= 0; i-- {
		if !parts[i].sort.IsBV() || !result.sort.IsBV() {
			panic("smt: concat of what is no bit-vector")
		}
		result = b.make(node{op: OpConcat, sort: parts[i].sort + result.sort, x: parts[i], y: result})
	}
	return result
}

// Extract returns bits hi down to lo of x.
func (b *Builder) Extract(x *Term, hi, lo int) *Term {
	if lo < 0 || hi < lo || hi >= int(x.sort) {
		panic(fmt.Sprintf("smt: bits %d to %d of %v", hi, lo, x.sort))
	}
	if hi-lo+1 == x.Width() {
		return x
	}
	return b.make(node{op: OpExtract, sort: BV(hi - lo + 1), aux: int32(lo), x: x})
}

// Bit reports whether bit i of x is set.
func (b *Builder) Bit(x *Term, i int) *Term { return b.Eq(b.Extract(x, i, i), b.BV(1, 1)) }

// FromBool returns a one-bit vector that is 1 where c holds.
func (b *Builder) FromBool(c *Term) *Term { return b.Ite(c, b.BV(1, 1), b.BV(1, 0)) }

// ZExt returns x at the given width: extended with zeros, or truncated.
func (b *Builder) ZExt(x *Term, width int) *Term {
	if width <= x.Width() {
		return b.Extract(x, width-1, 0)
	}
	return b.Concat(b.BV(width-x.Width(), 0), x)
}

// SExt returns x at the given width: extended with its sign, or truncated.
func (b *Builder) SExt(x *Term, width int) *Term {
	if width <= x.Width() {
		return b.Extract(x, width-1, 0)
	}
	return b.make(node{op: OpSExt, sort: BV(width), x: x})
}
