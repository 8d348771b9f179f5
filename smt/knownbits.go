package smt

import "math/bits"

// knownBits holds the bits of a term that are the same in every model.
// Nothing is tracked above 64 bits of width.
type knownBits struct{ zeros, ones uint64 }

func knownBitsOf(n node) knownBits {
	if !n.sort.IsBV() || n.sort > 64 || n.x.sort > 64 {
		return knownBits{}
	}
	w, x := int(n.sort), n.x.known
	var y, k knownBits
	if n.y != nil {
		y = n.y.known
	}
	switch n.op {
	case OpNot:
		k = knownBits{x.ones, x.zeros}
	case OpAnd:
		k = knownBits{x.zeros | y.zeros, x.ones & y.ones}
	case OpOr:
		k = knownBits{x.zeros & y.zeros, x.ones | y.ones}
	case OpXor:
		k = knownBits{x.zeros&y.zeros | x.ones&y.ones, x.zeros&y.ones | x.ones&y.zeros}
	case OpIte:
		k = knownBits{y.zeros & n.z.known.zeros, y.ones & n.z.known.ones}
	case OpAdd:
		k = knownSum(x, y, 0)
	case OpSub:
		k = knownSum(x, knownBits{y.ones, y.zeros}, 1)
	case OpMul:
		k.zeros = mask(x.lowZeros() + y.lowZeros())
		if hi, lo := bits.Mul64(n.x.umax(), n.y.umax()); hi == 0 {
			k.zeros |= zerosAbove(lo)
		}
	case OpShl:
		k.zeros = mask(x.lowZeros())
	case OpLShr:
		k.zeros = zerosAbove(n.x.umax())
	case OpUDiv:
		if y.ones != 0 {
			k.zeros = zerosAbove(n.x.umax() / y.ones)
		}
	case OpURem:
		k.zeros = zerosAbove(n.x.umax())
		if y.ones != 0 {
			k.zeros |= zerosAbove(n.y.umax() - 1)
		}
	case OpConcat:
		k = knownBits{x.zeros<<n.y.sort | y.zeros, x.ones<<n.y.sort | y.ones}
	case OpExtract:
		k = knownBits{x.zeros >> n.aux, x.ones >> n.aux}
	case OpSExt:
		k = knownBits{uint64(signExtend(x.zeros, n.x.Width())), uint64(signExtend(x.ones, n.x.Width()))}
	}
	return knownBits{k.zeros & mask(w), k.ones & mask(w)}
}

// knownSum knows a bit where both operands are known and the carry into it is
// the same for the smallest and the largest operands.
func knownSum(x, y knownBits, carry uint64) knownBits {
	least, most := x.ones+y.ones+carry, ^x.zeros+^y.zeros+carry
	sure := (x.zeros | x.ones) & (y.zeros | y.ones) &^ (least ^ most)
	return knownBits{^least & sure, least & sure}
}

func (k knownBits) lowZeros() int { return bits.TrailingZeros64(^k.zeros) }

func zerosAbove(v uint64) uint64 { return ^mask(bits.Len64(v)) }

// umax is an upper bound on a term of at most 64 bits.
func (t *Term) umax() uint64 { return ^t.known.zeros & mask(t.Width()) }

// Bounds returns unsigned limits that t keeps in every model; ok is false
// unless t is a bit-vector of at most 64 bits.
func (t *Term) Bounds() (least, most uint64, ok bool) {
	return t.known.ones, t.umax(), t.sort.IsBV() && t.sort <= 64
}

// signedBounds is Bounds for the signed reading, with the sign bit flipped so
// that the results compare as unsigned numbers.
func (t *Term) signedBounds() (least, most uint64) {
	sign := uint64(1) << (t.Width() - 1)
	k := t.known
	return k.ones&^sign | k.zeros&sign, t.umax()&^sign | ^k.ones&sign
}
