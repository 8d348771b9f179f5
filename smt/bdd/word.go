package bdd

import (
	"math/bits"
	"slices"

	"github.com/assay-tv/assay/internal/lists"
	"github.com/assay-tv/assay/smt"
)

// A word is a value as functions of the inputs, lowest bit first. A Bool has one bit.
type word []bit

func filled(width int, f bit) word { return slices.Repeat(word{f}, width) }

func constant(t *smt.Term) word {
	w, n := filled(t.Width(), zero), t.Value().Big()
	for i := range w {
		w[i] ^= bit(n.Bit(i))
	}
	return w
}

func (x word) sign() bit { return x[len(x)-1] }

func (x word) extended(width int, with bit) word { return slices.Concat(x, filled(width-len(x), with)) }

func (x word) not() word { return each(x, x, func(f, _ bit) bit { return f.not() }) }

// varying counts the bits that are not constant.
func (x word) varying() int {
	return lists.Count(x, func(f bit) bool { return f > zero })
}

func each(x, y word, op func(f, g bit) bit) word {
	out := make(word, len(x))
	for i := range out {
		out[i] = op(x[i], y[i])
	}
	return out
}

// apply returns the word of an operator on bit-vectors or Bool, given those of its operands.
func (g *graph) apply(t *smt.Term, x, y, z word) word {
	switch w := t.Width(); t.Op() {
	case smt.OpNot:
		return x.not()
	case smt.OpAnd:
		return each(x, y, g.and)
	case smt.OpOr:
		return each(x, y, g.or)
	case smt.OpXor:
		return each(x, y, g.xor)
	case smt.OpIte:
		return g.pick(x[0], y, z)
	case smt.OpEq:
		return word{g.equal(x, y)}
	case smt.OpUlt:
		return word{g.less(x, y)}
	case smt.OpSlt:
		return word{g.xor(g.less(x, y), g.xor(x.sign(), y.sign()))}
	case smt.OpAdd:
		return g.add(x, y, zero)
	case smt.OpSub:
		return g.add(x, y.not(), one)
	case smt.OpMul:
		return g.multiply(x, y)
	case smt.OpUDiv, smt.OpURem, smt.OpSDiv, smt.OpSRem:
		return g.division(t.Op(), x, y)
	case smt.OpShl:
		return g.shift(x, y, -1, zero)
	case smt.OpLShr:
		return g.shift(x, y, 1, zero)
	case smt.OpAShr:
		return g.shift(x, y, 1, x.sign())
	case smt.OpUMulOverflows:
		return word{g.productOverflows(x, y, false)}
	case smt.OpSMulOverflows:
		return word{g.productOverflows(x, y, true)}
	case smt.OpConcat:
		return slices.Concat(y, x)
	case smt.OpExtract:
		return x[t.LowBit():][:w]
	case smt.OpSExt:
		return x.extended(w, x.sign())
	}
	panic(exhausted{}) // no amount of work gives this operator a word
}

func (g *graph) pick(cond bit, yes, no word) word {
	return each(yes, no, func(y, n bit) bit { return g.choose(cond, y, n) })
}

func (g *graph) equal(x, y word) bit {
	same := one
	for i := 0; i < len(x) && same != zero; i++ {
		same = g.and(same, g.xor(x[i], y[i]).not())
	}
	return same
}

func (g *graph) less(x, y word) bit {
	below := zero
	for i := range x {
		below = g.choose(g.xor(x[i], y[i]), y[i], below)
	}
	return below
}

func (g *graph) add(x, y word, carry bit) word {
	g.spend(1 + len(x)/8)
	sum := make(word, len(x))
	for i := range x {
		odd := g.xor(x[i], y[i])
		sum[i] = g.xor(odd, carry)
		if i+1 < len(x) {
			carry = g.choose(odd, carry, x[i])
		}
	}
	return sum
}

// negateIf returns x or its negative.
func (g *graph) negateIf(cond bit, x word) word {
	return g.add(each(x, filled(len(x), cond), g.xor), filled(len(x), zero), cond)
}

func (g *graph) multiply(x, y word) word {
	if x.varying() < y.varying() {
		x, y = y, x
	}
	if y.varying() == 0 && y.sign() == one {
		// A small negative factor has many ones, and each would cost a sum.
		return g.negateIf(one, g.addMultiples(x, g.negateIf(one, y)))
	}
	return g.addMultiples(x, y)
}

func (g *graph) addMultiples(x, y word) word {
	product := filled(len(x), zero)
	for i, digit := range y {
		if digit != zero {
			copy(product[i:], g.pick(digit, g.add(product[i:], x[:len(x)-i], zero), product[i:]))
		}
	}
	return product
}

func (g *graph) productOverflows(x, y word, signed bool) bit {
	widen := func(v word) word {
		if signed {
			return v.extended(2*len(v), v.sign())
		}
		return v.extended(2*len(v), zero)
	}
	product := g.multiply(widen(x), widen(y))
	return g.equal(product, widen(product[:len(x)])).not()
}

func (g *graph) division(op smt.Op, x, y word) word {
	xNegative, yNegative := zero, zero
	if op == smt.OpSDiv || op == smt.OpSRem {
		xNegative, yNegative = x.sign(), y.sign()
	}
	quotient, rest := g.divide(g.negateIf(xNegative, x), g.negateIf(yNegative, y))
	if op == smt.OpUDiv || op == smt.OpSDiv {
		return g.negateIf(g.xor(xNegative, yNegative), quotient)
	}
	return g.negateIf(xNegative, rest)
}

// divide is long division. By zero it gives all ones and x, as SMT-LIB does.
func (g *graph) divide(x, y word) (quotient, rest word) {
	w := len(x)
	quotient, rest, y = make(word, w), filled(w, zero), y.extended(w+1, zero)
	for i, digit := range slices.Backward(x) {
		rest = append(word{digit}, rest...)
		quotient[i] = g.less(rest, y).not()
		rest = g.pick(quotient[i], g.add(rest, y.not(), one), rest)[:w]
	}
	return quotient, rest
}

// amountBits returns how many low bits of a shift's amount can leave something of the operand.
func amountBits(width int) int { return bits.Len(uint(width - 1)) }

// shift moves bits down if direction is 1, and up if it is -1.
func (g *graph) shift(x, amount word, direction int, fill bit) word {
	stages := amountBits(len(x))
	for k, set := range amount[:stages] {
		moved := filled(len(x), fill)
		for i := range moved {
			if from := i + direction<<k; from >= 0 && from < len(x) {
				moved[i] = x[from]
			}
		}
		x = g.pick(set, moved, x)
	}
	return g.pick(g.equal(amount[stages:], filled(len(x)-stages, zero)), x, filled(len(x), fill))
}
