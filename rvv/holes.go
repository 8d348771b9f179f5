package rvv

import "github.com/assay-tv/assay/smt"

// combine applies the two-operand operation with a scalar opcode's name, and
// leaves defined the bits of the result that no undefined bit can reach. Code
// relies on that when it moves a short mask to a scalar and clears the rest, or
// narrows lanes whose other half was never written.
func (b terms) combine(name string, op twoOperands, x, y datum) datum {
	d := b.derived(op(x.bits, y.bits), x, y)
	if d.undef.IsFalse() {
		return d
	}
	hx, hy, width := b.holesOf(x), b.holesOf(y), d.bits.Width()
	either := b.Or(hx, hy)
	// unless takes, for each operand, the bits that leave the result to the other one.
	unless := func(x, y *smt.Term) *smt.Term { return b.And(either, b.Or(hx, x), b.Or(hy, y)) }
	switch name {
	case "AND":
		d.holes = unless(x.bits, y.bits)
	case "ANDN":
		d.holes = unless(x.bits, b.Not(y.bits))
	case "OR":
		d.holes = unless(b.Not(x.bits), b.Not(y.bits))
	case "ORN":
		d.holes = unless(b.Not(x.bits), y.bits)
	case "SLL", "SRL", "SRA", "ROL", "ROR", "BEXT":
		d.holes = b.Ite(b.low(y, log2(width)).undef, b.AllOnes(width), op(hx, y.bits))
	case "XOR", "XNOR":
		if x.holes != nil || y.holes != nil {
			d.holes = either
		}
	case "ADD", "SUB", "RSUB", "MUL": // a carry only moves up
		if x.holes != nil || y.holes != nil {
			d.holes = b.Or(either, b.Neg(either))
		}
	}
	if d.holes != nil {
		d.undef = b.NonZero(d.holes)
	}
	return d
}

// widen extends d, and its undefined bits with it.
func (b terms) widen(d datum, width int, signed bool) datum {
	if !signed && d.holes == nil && !d.undef.IsFalse() {
		d.holes = b.holesOf(d)
	}
	return b.rearrange(d, func(t *smt.Term) *smt.Term { return b.extend(t, width, signed) })
}

// integerDatum is integerLane for inputs that may be undefined in part.
func (b terms) integerDatum(family string, width int, vxrm *smt.Term, in []datum) datum {
	switch name := family[1:]; {
	case name == "ZEXT" || name == "SEXT":
		return b.widen(in[0], width, name == "SEXT")
	case name == "NSRL" || name == "NSRA":
		return b.low(b.combine(name[1:], b.arithmetic(name[1:]), in[0], b.low(in[1], 2*width)), width)
	case b.arithmetic(name) != nil:
		return b.combine(name, b.arithmetic(name), in[0], in[1])
	}
	return b.derived(b.integerLane(family, width, vxrm, bitsOf(in)), in...)
}
