package smt

import (
	"math/big"
	"math/bits"
)

// operation is all that evaluating one node needs besides its operands.
type operation struct {
	op      Op
	result  Sort
	operand Sort // of the first operand
	aux     int32
}

func (t *Term) operation() operation {
	return operation{op: t.op, result: t.sort, operand: t.args[0].sort, aux: t.aux}
}

// arith applies a binary operator whose operands and result have sort s.
func arith(op Op, s Sort, x, y Value) Value {
	return operation{op: op, result: s, operand: s}.apply(x, y, Value{})
}

func (o operation) apply(x, y, z Value) Value {
	switch {
	case o.op == OpIte:
		if x.small != 0 {
			return y
		}
		return z
	case o.op == OpEq:
		return Truth(x.Equal(y))
	case o.op.IsFloat():
		return o.applyFloat(x, y, z)
	case uint32(o.operand) <= 64 && o.result <= 64:
		return Uint(o.applySmall(x.small, y.small) & mask(o.result.Width()))
	}
	return own(o.result, o.applyWide(x, y))
}

func signExtend(x uint64, width int) int64 { return int64(x<<(64-width)) >> (64 - width) }

func magnitude(x int64) uint64 {
	if x < 0 {
		return -uint64(x)
	}
	return uint64(x)
}

// applySmall may leave garbage above the result's width.
func (o operation) applySmall(x, y uint64) uint64 {
	w := o.operand.Width()
	switch o.op {
	case OpNot:
		return ^x
	case OpAnd:
		return x & y
	case OpOr:
		return x | y
	case OpXor:
		return x ^ y
	case OpUlt:
		return Truth(x < y).small
	case OpSlt:
		return Truth(signExtend(x, w) < signExtend(y, w)).small
	case OpAdd:
		return x + y
	case OpSub:
		return x - y
	case OpMul:
		return x * y
	case OpUDiv:
		if y == 0 {
			return ^uint64(0)
		}
		return x / y
	case OpURem:
		if y == 0 {
			return x
		}
		return x % y
	case OpSDiv:
		if y == 0 {
			return uint64(^(signExtend(x, w) >> 63) | 1)
		}
		return uint64(signExtend(x, w) / signExtend(y, w))
	case OpSRem:
		if y == 0 {
			return x
		}
		return uint64(signExtend(x, w) % signExtend(y, w))
	case OpShl:
		return x << y
	case OpLShr:
		return x >> y
	case OpAShr:
		return uint64(signExtend(x, w) >> y)
	case OpUMulOverflows:
		hi, lo := bits.Mul64(x, y)
		return Truth(hi != 0 || lo > mask(w)).small
	case OpSMulOverflows:
		sx, sy := signExtend(x, w), signExtend(y, w)
		hi, lo := bits.Mul64(magnitude(sx), magnitude(sy))
		return Truth(hi != 0 || lo > mask(w-1)+Truth(sx < 0 != (sy < 0)).small).small
	case OpConcat:
		return x<<(o.result.Width()-w) | y
	case OpExtract:
		return x >> o.aux
	case OpSExt:
		return uint64(signExtend(x, w))
	}
	panic("smt: cannot evaluate " + ops[o.op].name)
}

// applyWide returns a new number, not yet wrapped to the result's width.
func (o operation) applyWide(xv, yv Value) *big.Int {
	w := o.operand.Width()
	x, y, r := xv.big(), yv.big(), new(big.Int)
	shift := uint(w)
	if yv.wide == nil && yv.small < uint64(w) {
		shift = uint(yv.small)
	}
	switch o.op {
	case OpSlt, OpSDiv, OpSRem, OpAShr, OpSMulOverflows, OpSExt:
		x, y = xv.Signed(w), yv.Signed(w)
	}
	switch o.op {
	case OpNot:
		return r.Not(x)
	case OpAnd:
		return r.And(x, y)
	case OpOr:
		return r.Or(x, y)
	case OpXor:
		return r.Xor(x, y)
	case OpUlt, OpSlt:
		return Truth(x.Cmp(y) < 0).big()
	case OpAdd:
		return r.Add(x, y)
	case OpSub:
		return r.Sub(x, y)
	case OpMul:
		return r.Mul(x, y)
	case OpUDiv, OpSDiv:
		if y.Sign() != 0 {
			return r.Quo(x, y)
		}
		if x.Sign() < 0 {
			return r.SetInt64(1)
		}
		return r.SetInt64(-1)
	case OpURem, OpSRem:
		if y.Sign() == 0 {
			return r.Set(x)
		}
		return r.Rem(x, y)
	case OpShl:
		return r.Lsh(x, shift)
	case OpLShr, OpAShr:
		return r.Rsh(x, shift)
	case OpUMulOverflows:
		return Truth(r.Mul(x, y).BitLen() > w).big()
	case OpSMulOverflows:
		if r.Mul(x, y).Sign() < 0 {
			r.Not(r)
		}
		return Truth(r.BitLen() >= w).big()
	case OpConcat:
		return r.Or(r.Lsh(x, uint(o.result.Width()-w)), y)
	case OpExtract:
		return r.Rsh(x, uint(o.aux))
	case OpSExt:
		return r.Set(x)
	}
	panic("smt: cannot evaluate " + ops[o.op].name)
}
