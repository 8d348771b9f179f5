package smt

import "math/bits"

func compareRules() []rule {
	return []rule{
		{"compare-self", on(OpEq, OpUlt, OpSlt), func(b *Builder, n node) *Term {
			return when(n.x == n.y, b.Bool(n.op == OpEq))
		}},
		{"eq-bool", on(OpEq), func(b *Builder, n node) *Term {
			if n.x.sort == Bool {
				return b.Not(b.Xor(n.x, n.y))
			}
			return nil
		}},
		{"eq-one-bit", on(OpEq), func(b *Builder, n node) *Term {
			if n.x.sort == 1 && !n.y.isOne() {
				return b.Eq(b.Bit(n.x, 0), b.Bit(n.y, 0))
			}
			return nil
		}},
		{"eq-bits-conflict", on(OpEq), func(b *Builder, n node) *Term {
			x, y := n.x.known, n.y.known
			return when(x.zeros&y.ones|x.ones&y.zeros != 0, b.False())
		}},
		{"eq-cancels", on(OpEq), eqCancels},
		{"eq-xor-constant", on(OpEq), func(b *Builder, n node) *Term {
			if x := n.x; x.op == OpXor && n.y.IsConst() && (n.y.isZero() || x.args[1].IsConst()) {
				return b.Eq(x.args[0], b.Xor(x.args[1], n.y))
			}
			return nil
		}},
		{"eq-choice", on(OpEq), func(b *Builder, n node) *Term {
			for _, p := range [2][2]*Term{{n.x, n.y}, {n.y, n.x}} {
				choice, other := p[0], p[1]
				if choice.op != OpIte {
					continue
				}
				c, x, y := choice.args[0], choice.args[1], choice.args[2]
				if other.op == OpIte && other.args[0] == c {
					return b.Ite(c, b.Eq(x, other.args[1]), b.Eq(y, other.args[2]))
				}
				if x == other || y == other || other.IsConst() && (x.IsConst() || y.IsConst()) {
					return b.Ite(c, b.Eq(x, other), b.Eq(y, other))
				}
			}
			return nil
		}},
		{"eq-concat", on(OpEq), func(b *Builder, n node) *Term {
			x, y := n.x, n.y
			if x.op != OpConcat || !y.IsConst() && (y.op != OpConcat || y.args[1].sort != x.args[1].sort) {
				return nil
			}
			low := x.args[1].Width()
			return b.And(b.Eq(x.args[0], b.Extract(y, y.Width()-1, low)), b.Eq(x.args[1], b.Extract(y, low-1, 0)))
		}},
		{"compare-sign-extended", on(OpEq, OpSlt, OpUlt), func(b *Builder, n node) *Term {
			if n.x.op == OpSExt && n.y.op == OpSExt {
				w := max(n.x.args[0].Width(), n.y.args[0].Width())
				return b.with(n, b.SExt(n.x.args[0], w), b.SExt(n.y.args[0], w))
			}
			return nil
		}},
		{"compare-zero-extended", on(OpUlt, OpSlt), func(b *Builder, n node) *Term {
			if w := max(n.x.unsignedWidth(), n.y.unsignedWidth()); w < n.x.Width() {
				return b.Ult(b.ZExt(n.x, w), b.ZExt(n.y, w))
			}
			return nil
		}},
		{"less-by-bounds", on(OpUlt, OpSlt), func(b *Builder, n node) *Term {
			xLeast, xMost, ok := n.x.Bounds()
			if !ok {
				return nil
			}
			yLeast, yMost, _ := n.y.Bounds()
			if n.op == OpSlt {
				xLeast, xMost = n.x.signedBounds()
				yLeast, yMost = n.y.signedBounds()
			}
			return when(xMost < yLeast || xLeast >= yMost, b.Bool(xMost < yLeast))
		}},
		{"less-by-difference", on(OpSlt), func(b *Builder, n node) *Term {
			if n.x.sort != Int {
				return nil
			}
			d, ok := Difference(n.x, n.y)
			return when(ok, b.Bool(d.big().Sign() < 0))
		}},
		{"less-constant-last", on(OpUlt, OpSlt), func(b *Builder, n node) *Term {
			switch {
			case !n.x.IsConst():
				return nil
			case n.op == OpUlt && n.x.isAllOnes(), n.op == OpSlt && n.x.sort != Int && n.x == b.MaxSigned(n.x.Width()):
				return b.False()
			}
			return b.Not(b.with(n, n.y, b.Add(n.x, b.Num(n.x.sort, 1))))
		}},
		{"less-at-the-ends", on(OpUlt), func(b *Builder, n node) *Term {
			switch {
			case n.y.isZero():
				return b.False()
			case n.y.isOne():
				return b.IsZero(n.x)
			case n.y.isAllOnes():
				return b.Ne(n.x, n.y)
			}
			return nil
		}},
		{"less-is-sign-bit", on(OpUlt, OpSlt), func(b *Builder, n node) *Term {
			switch w := n.x.Width(); {
			case n.x.sort == Int || !n.y.IsConst():
			case n.op == OpSlt && n.y.isZero():
				return b.Bit(n.x, w-1)
			case n.op == OpUlt && n.y == b.MinSigned(w):
				return b.Not(b.Bit(n.x, w-1))
			}
			return nil
		}},
	}
}

// unsignedWidth returns a width at which t is sure to fit.
func (t *Term) unsignedWidth() int {
	switch {
	case t.IsConst() && t.sort.IsBV():
		return max(t.value.big().BitLen(), 1)
	case t.sort.IsBV() && t.sort <= 64:
		return max(bits.Len64(t.umax()), 1)
	case t.op == OpConcat && t.args[0].isZero():
		return t.args[1].Width()
	}
	return t.Width()
}

// eqCancels drops what the two sides of an equation have in common.
func eqCancels(b *Builder, n node) *Term {
	if n.x.poly == nil && n.y.poly == nil {
		return nil
	}
	s := n.x.sort
	c, rest := combine(OpSub, s, polynomialOf(n.x), polynomialOf(n.y)).split()
	negated := combine(OpSub, s, nil, rest)
	var x, y *Term
	switch {
	case len(rest) == 0:
		return b.Bool(c.IsZero())
	case rest.atom() != nil:
		x, y = rest.atom(), b.Neg(b.Const(s, c))
	case negated.atom() != nil:
		x, y = negated.atom(), b.Const(s, c)
	case len(rest) == 2 && c.IsZero() && rest[:1].atom() != nil && negated[1:].atom() != nil:
		x, y = rest[:1].atom(), negated[1:].atom()
	case len(rest) == 2 && c.IsZero() && negated[:1].atom() != nil && rest[1:].atom() != nil:
		x, y = negated[:1].atom(), rest[1:].atom()
	default:
		return nil
	}
	return b.Eq(x, y)
}
