package smt

import "math/big"

// Sums and products need few rules: their polynomials do the rest.
func arithmeticRules() []rule {
	return []rule{
		{"shift-by-constant", on(OpShl, OpLShr, OpAShr), func(b *Builder, n node) *Term {
			if !n.y.IsConst() {
				return nil
			}
			w, k := n.x.Width(), n.x.Width()
			if v, ok := n.y.Uint64(); ok && v < uint64(w) {
				k = int(v)
			}
			switch {
			case n.op == OpAShr:
				return b.SExt(b.Extract(n.x, w-1, min(k, w-1)), w)
			case k == w:
				return b.Zero(n.sort)
			case n.op == OpLShr:
				return b.ZExt(b.Extract(n.x, w-1, k), w)
			}
			return b.Mul(n.x, b.Const(n.sort, powerOfTwo(k)))
		}},
		{"shift-of-nothing", on(OpShl, OpLShr, OpAShr), func(b *Builder, n node) *Term {
			return when(n.x.isZero() || n.op == OpAShr && n.x.isAllOnes(), n.x)
		}},
		{"udiv-power-of-two", on(OpUDiv, OpURem), func(b *Builder, n node) *Term {
			k, ok := n.y.value.log2()
			switch {
			case !ok:
				return nil
			case n.op == OpUDiv:
				return b.LShr(n.x, b.Num(n.sort, int64(k)))
			}
			return b.And(n.x, b.Const(n.sort, allOnes(k)))
		}},
		{"sdiv-by-unit", on(OpSDiv, OpSRem), func(b *Builder, n node) *Term {
			switch {
			case !n.y.isOne() && !n.y.isAllOnes():
				return nil
			case n.op == OpSRem:
				return b.Zero(n.sort)
			}
			return b.Mul(n.x, n.y)
		}},
		{"sdiv-power-of-two", on(OpSDiv, OpSRem), func(b *Builder, n node) *Term {
			k, ok := n.y.value.log2()
			if !ok || k+1 >= n.x.Width() {
				return nil
			}
			// A shift rounds down, so a negative number is first moved up.
			low := b.Const(n.sort, allOnes(k))
			moved := b.Ite(b.IsNegative(n.x), b.Add(n.x, low), n.x)
			if n.op == OpSDiv {
				return b.AShr(moved, b.Num(n.sort, int64(k)))
			}
			rest := b.And(n.x, low)
			return b.Ite(b.And(b.IsNegative(n.x), b.NonZero(rest)), b.Or(n.x, b.Not(low)), rest)
		}},
		{"divide-self", on(OpUDiv, OpSDiv, OpURem, OpSRem), func(b *Builder, n node) *Term {
			switch {
			case n.x != n.y && !n.x.isZero():
				return nil
			case n.op == OpURem || n.op == OpSRem:
				return b.Zero(n.sort)
			case n.x == n.y:
				return b.Ite(b.IsZero(n.y), b.AllOnes(n.x.Width()), b.Num(n.sort, 1))
			}
			return b.Ite(b.IsZero(n.y), b.AllOnes(n.x.Width()), n.x)
		}},
		{"divide-zero-extended", on(OpUDiv, OpURem, OpSDiv, OpSRem), func(b *Builder, n node) *Term {
			full, w := n.x.Width(), max(n.x.unsignedWidth(), n.y.unsignedWidth())
			if w == full {
				return nil
			}
			x, y := b.ZExt(n.x, w), b.ZExt(n.y, w)
			if n.op == OpURem || n.op == OpSRem {
				return b.ZExt(b.URem(x, y), full)
			}
			return b.Ite(b.IsZero(y), b.AllOnes(full), b.ZExt(b.UDiv(x, y), full))
		}},
		{"overflow-by-constant", on(OpUMulOverflows, OpSMulOverflows), overflowByConstant},
		{"overflow-by-bounds", on(OpUMulOverflows, OpSMulOverflows), func(b *Builder, n node) *Term {
			if n.op == OpUMulOverflows {
				return when(n.x.unsignedWidth()+n.y.unsignedWidth() <= n.x.Width(), b.False())
			}
			return when(n.x.SignedWidth()+n.y.SignedWidth() <= n.x.Width(), b.False())
		}},
	}
}

// SignedWidth returns a width at which t, read as signed, is sure to fit.
func (t *Term) SignedWidth() int {
	if t.op == OpSExt {
		return t.args[0].Width()
	}
	return min(t.unsignedWidth()+1, t.Width())
}

// overflowByConstant turns the overflow of x*c into a range check on x.
func overflowByConstant(b *Builder, n node) *Term {
	if !n.y.IsConst() {
		return nil
	}
	w := n.x.Width()
	switch {
	case n.y.isZero():
		return b.False()
	case n.op == OpUMulOverflows:
		return b.Ult(b.UDiv(b.AllOnes(w), n.y), n.x)
	case n.y.isAllOnes():
		return b.Eq(n.x, b.MinSigned(w))
	}
	c := n.y.value.Signed(w)
	least := new(big.Int).Quo(b.MinSigned(w).value.Signed(w), c)
	most := new(big.Int).Quo(b.MaxSigned(w).value.big(), c)
	if c.Sign() < 0 {
		least, most = most, least
	}
	return b.Or(b.Slt(n.x, b.Const(n.x.sort, own(n.x.sort, least))), b.Slt(b.Const(n.x.sort, own(n.x.sort, most)), n.x))
}
