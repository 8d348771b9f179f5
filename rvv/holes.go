package rvv

import (
	"github.com/assay-tv/assay/semantics/lanes"
	"github.com/assay-tv/assay/smt"
)

// combine applies the two-operand operation with a scalar opcode's name, and
// leaves defined the bits of the result that no undefined bit can reach. Code
// relies on that when it moves a short mask to a scalar and clears the rest, or
// narrows lanes whose other half was never written.
func (b terms) combine(name string, op twoOperands, x, y lanes.Datum) lanes.Datum {
	d := b.Derived(op(x.Bits, y.Bits), x, y)
	if d.Undef.IsFalse() {
		return d
	}
	hx, hy, width := b.HolesOf(x), b.HolesOf(y), d.Bits.Width()
	either := b.Or(hx, hy)
	// unless takes, for each operand, the bits that leave the result to the other one.
	unless := func(x, y *smt.Term) *smt.Term { return b.And(either, b.Or(hx, x), b.Or(hy, y)) }
	switch name {
	case "AND":
		d.Holes = unless(x.Bits, y.Bits)
	case "ANDN":
		d.Holes = unless(x.Bits, b.Not(y.Bits))
	case "OR":
		d.Holes = unless(b.Not(x.Bits), b.Not(y.Bits))
	case "ORN":
		d.Holes = unless(b.Not(x.Bits), y.Bits)
	case "SLL", "SRL", "SRA", "ROL", "ROR", "BEXT":
		d.Holes = b.Ite(b.Low(y, lanes.Log2(width)).Undef, b.AllOnes(width), op(hx, y.Bits))
	case "XOR", "XNOR":
		if x.Holes != nil || y.Holes != nil {
			d.Holes = either
		}
	case "ADD", "SUB", "RSUB", "MUL": // a carry only moves up
		if x.Holes != nil || y.Holes != nil {
			d.Holes = b.Or(either, b.Neg(either))
		}
	}
	if d.Holes != nil {
		d.Undef = b.NonZero(d.Holes)
	}
	return d
}

// widen extends d, and its undefined bits with it.
func (b terms) widen(d lanes.Datum, width int, signed bool) lanes.Datum {
	if !signed && d.Holes == nil && !d.Undef.IsFalse() {
		d.Holes = b.HolesOf(d)
	}
	return b.Rearrange(d, func(t *smt.Term) *smt.Term { return b.Extend(t, width, signed) })
}

// integerDatum is integerLane for inputs that may be undefined in part.
func (b terms) integerDatum(family string, width int, vxrm *smt.Term, in []lanes.Datum) lanes.Datum {
	switch name := family[1:]; {
	case name == "ZEXT" || name == "SEXT":
		return b.widen(in[0], width, name == "SEXT")
	case name == "NSRL" || name == "NSRA":
		return b.Low(b.combine(name[1:], b.arithmetic(name[1:]), in[0], b.Low(in[1], 2*width)), width)
	case b.arithmetic(name) != nil:
		return b.combine(name, b.arithmetic(name), in[0], in[1])
	}
	return b.Derived(b.integerLane(family, width, vxrm, bitsOf(in)), in...)
}
