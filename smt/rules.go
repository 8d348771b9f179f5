package smt

import "slices"

// rule rewrites a node, or returns nil. A constant operand of a commutative
// operator is always n.y.
type rule struct {
	name    string
	ops     []Op
	rewrite func(b *Builder, n node) *Term
}

// maxLeaves bounds the if-then-else trees of constants that operators move into.
const maxLeaves = 16

// rulesFor is filled once, in init, because the rules call back into the Builder.
var rulesFor [numOps][]rule

func allRules() []rule {
	return slices.Concat(choiceRules(), logicRules(), compareRules(), arithmeticRules(), sliceRules(), floatRules())
}

func init() {
	for _, r := range allRules() {
		for _, op := range r.ops {
			rulesFor[op] = append(rulesFor[op], r)
		}
	}
}

func on(ops ...Op) []Op { return ops }

// when returns t if cond holds.
func when(cond bool, t *Term) *Term {
	if cond {
		return t
	}
	return nil
}

// with returns the node's operator on other operands.
func (b *Builder) with(n node, x, y *Term) *Term {
	n.x, n.y = x, y
	return b.make(n)
}

func choiceRules() []rule {
	return []rule{
		{"ite-not", on(OpIte), func(b *Builder, n node) *Term {
			if n.x.op == OpNot {
				return b.Ite(n.x.args[0], n.z, n.y)
			}
			return nil
		}},
		{"ite-same-condition", on(OpIte), func(b *Builder, n node) *Term {
			if n.y.op == OpIte && n.y.args[0] == n.x {
				return b.Ite(n.x, n.y.args[1], n.z)
			}
			if n.z.op == OpIte && n.z.args[0] == n.x {
				return b.Ite(n.x, n.y, n.z.args[2])
			}
			return nil
		}},
		{"ite-of-equals", on(OpIte), func(b *Builder, n node) *Term {
			return when(n.x.op == OpEq && slices.Contains(n.x.args, n.y) && slices.Contains(n.x.args, n.z), n.z)
		}},
		{"ite-to-logic", on(OpIte), func(b *Builder, n node) *Term {
			switch {
			case n.y.IsTrue():
				return b.Or(n.x, n.z)
			case n.y.IsFalse():
				return b.And(b.Not(n.x), n.z)
			case n.z.IsTrue():
				return b.Implies(n.x, n.y)
			case n.z.IsFalse():
				return b.And(n.x, n.y)
			}
			return nil
		}},
		{"ite-one-bit", on(OpIte), func(b *Builder, n node) *Term {
			switch {
			case n.sort != 1:
				return nil
			case !n.y.IsConst() || !n.z.IsConst():
				return b.FromBool(b.Ite(n.x, b.Bit(n.y, 0), b.Bit(n.z, 0)))
			case n.y.isOne() && n.x.op == OpEq && n.x.args[1] == n.y:
				return n.x.args[0]
			}
			return nil
		}},
		{"into-constant-choice", on(OpNot, OpAnd, OpOr, OpXor, OpEq, OpUlt, OpSlt, OpAdd, OpSub, OpMul, OpUDiv, OpSDiv,
			OpURem, OpSRem, OpShl, OpLShr, OpAShr, OpUMulOverflows, OpSMulOverflows, OpConcat, OpExtract, OpSExt),
			func(b *Builder, n node) *Term {
				if x := n.x; x.leaves > 1 && (n.y == nil || n.y.IsConst()) {
					return b.Ite(x.args[0], b.with(n, x.args[1], n.y), b.with(n, x.args[2], n.y))
				}
				if y := n.y; y != nil && y.leaves > 1 && (n.x.IsConst() || n.op == OpEq && n.x.leaves > 1) {
					return b.Ite(y.args[0], b.with(n, n.x, y.args[1]), b.with(n, n.x, y.args[2]))
				}
				return nil
			}},
		{"divide-by-choice", on(OpMul, OpUDiv, OpSDiv, OpURem, OpSRem), func(b *Builder, n node) *Term {
			if n.op == OpMul && n.x.leaves == 2 {
				n.x, n.y = n.y, n.x
			}
			if y := n.y; y.leaves == 2 {
				return b.Ite(y.args[0], b.with(n, n.x, y.args[1]), b.with(n, n.x, y.args[2]))
			}
			return nil
		}},
	}
}

func logicRules() []rule {
	return []rule{
		{"not-not", on(OpNot), func(b *Builder, n node) *Term {
			if n.x.op == OpNot {
				return n.x.args[0]
			}
			return nil
		}},
		{"logic-constant", on(OpAnd, OpOr, OpXor), func(b *Builder, n node) *Term {
			zero, ones := n.y.isZero(), n.y.isAllOnes()
			switch {
			case n.op == OpAnd && zero, n.op == OpOr && ones:
				return n.y
			case n.op == OpXor && ones:
				return b.Not(n.x)
			}
			return when(zero || ones, n.x)
		}},
		{"logic-repeats-operand", on(OpAnd, OpOr), func(b *Builder, n node) *Term {
			return when(n.y.op == n.op && slices.Contains(n.y.args, n.x), n.y)
		}},
		{"logic-joins-constants", on(OpAnd, OpOr, OpXor), func(b *Builder, n node) *Term {
			if n.y.IsConst() && n.x.op == n.op && n.x.args[1].IsConst() {
				return b.with(n, n.x.args[0], b.with(n, n.x.args[1], n.y))
			}
			return nil
		}},
		{"mask-changes-nothing", on(OpAnd, OpOr), func(b *Builder, n node) *Term {
			if !n.sort.IsBV() || n.sort > 64 {
				return nil
			}
			if n.op == OpAnd {
				return when(n.x.umax()&^n.y.known.ones == 0, n.x)
			}
			return when(n.y.umax()&^n.x.known.ones == 0, n.x)
		}},
		{"one-bit-to-bool", on(OpNot, OpAnd, OpOr, OpXor, OpAdd, OpSub, OpMul), func(b *Builder, n node) *Term {
			if n.sort != 1 {
				return nil
			}
			x := b.Bit(n.x, 0)
			switch n.op {
			case OpNot:
				return b.FromBool(b.Not(x))
			case OpAnd, OpMul:
				return b.FromBool(b.And(x, b.Bit(n.y, 0)))
			case OpOr:
				return b.FromBool(b.Or(x, b.Bit(n.y, 0)))
			}
			return b.FromBool(b.Xor(x, b.Bit(n.y, 0)))
		}},
	}
}
