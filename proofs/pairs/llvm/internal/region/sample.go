package region

import (
	"math/bits"
	"slices"

	"github.com/assay-tv/assay/internal/lists"
	"github.com/assay-tv/assay/ir/llvm"
)

// Two expressions that compute the same thing in different ways, as after Reassociate, look nothing alike. So each is also
// evaluated once, on operands that depend on their looks alone. Nothing here is trusted: equal samples only suggest a lemma.

// sample returns the value of an expression, modulo the size of a word. An operator that it does not know is a hash of its operands.
func (c *scorer) sample(s *side, x *expr) uint64 {
	value, known := c.samples[x]
	if known {
		return value
	}
	if n := x.constant(llvm.ConstInt); n != nil {
		value = n.Int.Uint64()
	} else if x.isOpaque() {
		value = mix(mix(7, c.hash(s, x, deepDepth)), 7)
	} else {
		args := make([]uint64, len(x.args))
		for i, a := range x.args {
			args[i] = c.sample(s, a)
		}
		value = c.evaluate(x, args)
	}
	if x.typ.IsInt() && x.typ.Bits < 64 {
		value &= 1<<x.typ.Bits - 1
	}
	c.samples[x] = value
	return value
}

func (c *scorer) evaluate(x *expr, args []uint64) uint64 {
	switch x.op.Op {
	case llvm.OpAdd:
		return args[0] + args[1]
	case llvm.OpSub:
		return args[0] - args[1]
	case llvm.OpMul:
		return args[0] * args[1]
	case llvm.OpAnd:
		return args[0] & args[1]
	case llvm.OpOr:
		if x.op.Flags.Has(llvm.Disjoint) {
			return args[0] + args[1]
		}
		return args[0] | args[1]
	case llvm.OpXor:
		return args[0] ^ args[1]
	case llvm.OpShl:
		return args[0] << (args[1] % 64)
	case llvm.OpZExt, llvm.OpTrunc:
		return args[0]
	}
	value, _ := c.operatorOf(x)
	for _, a := range args {
		value = mix(value, a)
	}
	return bits.RotateLeft64(value, 32)
}

// seemAlike reports whether the operands of two applications of one operation seem to correspond.
func (c *scorer) seemAlike(x, y *expr) bool {
	if c.seemEqual(x, y) {
		return lists.All(y.args, func(b *expr) bool {
			return slices.ContainsFunc(x.args, func(a *expr) bool { return c.sample(c.sides[source], a) == c.sample(c.sides[target], b) })
		})
	}
	return c.likeness(x, y) >= shallowDepth
}

// seemEqual reports whether two expressions have one sample, which is wide and varied enough not to be chance.
func (c *scorer) seemEqual(x, y *expr) bool {
	value := c.sample(c.sides[source], x)
	return x.moves && value > 255 && value == c.sample(c.sides[target], y)
}
