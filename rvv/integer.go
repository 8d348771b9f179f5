package rvv

import (
	"strings"

	"github.com/assay-tv/assay/semantics/lanes"
	"github.com/assay-tv/assay/smt"
)

// twoOperands is an operation on two bit-vectors of one width, for scalars and lanes alike.
type twoOperands func(x, y *smt.Term) *smt.Term

// arithmetic returns the operation with a scalar opcode's name, or nil.
func (b terms) arithmetic(name string) twoOperands {
	amount := func(y *smt.Term) *smt.Term { return b.And(y, b.BV(y.Width(), uint64(y.Width()-1))) }
	switch name {
	case "ADD":
		return b.Add
	case "SUB":
		return b.Sub
	case "RSUB":
		return func(x, y *smt.Term) *smt.Term { return b.Sub(y, x) }
	case "MUL":
		return b.Mul
	case "MULH", "MULHU", "MULHSU":
		return func(x, y *smt.Term) *smt.Term {
			w := x.Width()
			return b.Extract(b.Mul(b.Extend(x, 2*w, name != "MULHU"), b.Extend(y, 2*w, name == "MULH")), 2*w-1, w)
		}
	case "DIV":
		return func(x, y *smt.Term) *smt.Term { return b.Ite(b.IsZero(y), b.AllOnes(x.Width()), b.SDiv(x, y)) }
	case "DIVU":
		return b.UDiv
	case "REM":
		return b.SRem
	case "REMU":
		return b.URem
	case "SLL":
		return func(x, y *smt.Term) *smt.Term { return b.Shl(x, amount(y)) }
	case "SRL":
		return func(x, y *smt.Term) *smt.Term { return b.LShr(x, amount(y)) }
	case "SRA":
		return func(x, y *smt.Term) *smt.Term { return b.AShr(x, amount(y)) }
	case "ROL":
		return func(x, y *smt.Term) *smt.Term { return b.Or(b.Shl(x, amount(y)), b.LShr(x, amount(b.Neg(y)))) }
	case "ROR":
		return func(x, y *smt.Term) *smt.Term { return b.Or(b.LShr(x, amount(y)), b.Shl(x, amount(b.Neg(y)))) }
	case "MIN":
		return b.SMin
	case "MINU":
		return b.UMin
	case "MAX":
		return b.SMax
	case "MAXU":
		return b.UMax
	}
	return b.logic(name)
}

func (b terms) logic(name string) twoOperands {
	switch name {
	case "AND":
		return func(x, y *smt.Term) *smt.Term { return b.And(x, y) }
	case "OR":
		return func(x, y *smt.Term) *smt.Term { return b.Or(x, y) }
	case "XOR":
		return b.Xor
	case "ANDN":
		return func(x, y *smt.Term) *smt.Term { return b.And(x, b.Not(y)) }
	case "ORN":
		return func(x, y *smt.Term) *smt.Term { return b.Or(x, b.Not(y)) }
	case "XNOR":
		return func(x, y *smt.Term) *smt.Term { return b.Not(b.Xor(x, y)) }
	}
	return nil
}

// bitCount returns the one-operand operation with that name, or nil.
func (b terms) bitCount(name string, x *smt.Term) *smt.Term {
	w := x.Width()
	switch name {
	case "CLZ":
		return b.LeadingZeros(x)
	case "CTZ":
		return b.TrailingZeros(x)
	case "CPOP":
		return b.OnesCount(x)
	case "ORC_B":
		var bytes []*smt.Term
		for lo := w - 8; lo >= 0; lo -= 8 {
			bytes = append(bytes, b.SExt(b.FromBool(b.NonZero(b.Extract(x, lo+7, lo))), 8))
		}
		return b.Concat(bytes...)
	case "BREV":
		return b.ReverseBits(x)
	case "REV8":
		return b.ReverseBytes(x)
	case "BREV8":
		return b.ReverseBytes(b.ReverseBits(x))
	}
	return nil
}

// integerLane computes a lane of an integer or fixed-point family. Its inputs
// are the sources, then the passthru or carry if the family reads one.
func (b terms) integerLane(family string, width int, vxrm *smt.Term, in []*smt.Term) *smt.Term {
	name := family[1:]
	switch name {
	case "ZEXT", "SEXT":
		return b.Extend(in[0], width, name == "SEXT")
	case "CLZ", "CTZ", "CPOP", "BREV", "BREV8", "REV8":
		return b.bitCount(name, in[0])
	case "MACC", "NMSAC", "MADD", "NMSUB":
		return b.multiplyAdd(name, in[0], in[1], in[2], b.Mul)
	case "WMACC", "WMACCU", "WMACCSU", "WMACCUS":
		first, second := name == "WMACC" || name == "WMACCSU", name == "WMACC" || name == "WMACCUS"
		return b.multiplyAdd("MACC", b.Extend(in[0], width, first), b.Extend(in[1], width, second), in[2], b.Mul)
	case "WADD", "WADDU", "WSUB", "WSUBU", "WMUL", "WMULU", "WMULSU", "WSLL":
		signed := !strings.HasSuffix(name, "U") && name != "WSLL"
		return b.arithmetic(name[1:4])(b.Extend(in[0], width, signed || name == "WMULSU"), b.Extend(in[1], width, signed))
	case "NSRL", "NSRA":
		return b.ZExt(b.arithmetic(name[1:])(in[0], b.ZExt(in[1], 2*width)), width)
	case "ADC", "SBC", "MADC", "MSBC":
		return b.carry(name, in)
	case "MSEQ", "MSNE", "MSLT", "MSLTU", "MSLE", "MSLEU", "MSGT", "MSGTU":
		return b.FromBool(b.compare(name[2:], in[0], in[1]))
	case "SADD":
		return b.SAddSat(in[0], in[1])
	case "SADDU":
		return b.UAddSat(in[0], in[1])
	case "SSUB":
		return b.SSubSat(in[0], in[1])
	case "SSUBU":
		return b.USubSat(in[0], in[1])
	}
	if op := b.arithmetic(name); op != nil {
		return op(in[0], in[1])
	}
	return b.fixedPoint(name, width, vxrm, in[0], in[1])
}

func (b terms) multiplyAdd(name string, p, q, tied *smt.Term, times twoOperands) *smt.Term {
	if name == "MADD" || name == "NMSUB" {
		q, tied = tied, q
	}
	if name[0] == 'N' {
		return b.Sub(tied, times(p, q))
	}
	return b.Add(tied, times(p, q))
}

func (b terms) carry(name string, in []*smt.Term) *smt.Term {
	w, op := in[0].Width(), b.Add
	if strings.HasSuffix(name, "SBC") {
		op = b.Sub
	}
	sum := b.ZExt(in[0], w+1)
	for _, x := range in[1:] {
		sum = op(sum, b.ZExt(x, w+1))
	}
	if name[0] == 'M' {
		return b.Extract(sum, w, w)
	}
	return b.ZExt(sum, w)
}

func (b terms) compare(relation string, x, y *smt.Term) *smt.Term {
	less := b.Slt
	if strings.HasSuffix(relation, "U") {
		less = b.Ult
	}
	switch relation[:2] {
	case "EQ":
		return b.Eq(x, y)
	case "NE":
		return b.Ne(x, y)
	case "LT":
		return less(x, y)
	case "GT":
		return less(y, x)
	}
	return b.Not(less(y, x))
}

// fixedPoint works at a width at which nothing overflows, then rounds or saturates.
func (b terms) fixedPoint(name string, width int, vxrm, x, y *smt.Term) *smt.Term {
	signed, roomy := !strings.HasSuffix(name, "U") && name != "SSRL", x.Width()+2
	if name == "SMUL" {
		roomy = 2 * width
	}
	amount := b.ZExt(b.ZExt(y, lanes.Log2(x.Width())), roomy)
	x, y = b.Extend(x, roomy, signed), b.Extend(y, roomy, signed)
	switch strings.TrimSuffix(name, "U") {
	case "AADD", "ASUB":
		return b.ZExt(b.roundOff(b.arithmetic(name[1:4])(x, y), b.BV(roomy, 1), vxrm), width)
	case "SMUL":
		return b.TruncSat(b.roundOff(b.Mul(x, y), b.BV(roomy, uint64(width-1)), vxrm), width, true)
	case "NCLIP":
		return b.TruncSat(b.roundOff(x, amount, vxrm), width, signed)
	case "SSRL", "SSRA":
		return b.ZExt(b.roundOff(x, amount, vxrm), width)
	}
	panic("rvv: no semantics for V" + name)
}

// roundOff shifts a signed x right and rounds: to nearest up, to nearest even, down, or to odd.
func (b terms) roundOff(x, by, vxrm *smt.Term) *smt.Term {
	one := b.BV(x.Width(), 1)
	kept, unit := b.AShr(x, by), b.Shl(one, by)
	dropped, half := b.And(x, b.Sub(unit, one)), b.LShr(unit, one)
	nearestUp, nearestEven := b.Ule(half, dropped), b.Or(b.Ult(half, dropped), b.And(b.Eq(half, dropped), b.Bit(kept, 0)))
	up := b.Ite(b.Bit(vxrm, 1), b.And(b.Bit(vxrm, 0), b.Not(b.Bit(kept, 0))), b.Ite(b.Bit(vxrm, 0), nearestEven, nearestUp))
	return b.Add(kept, b.ZExt(b.FromBool(b.And(b.NonZero(dropped), up)), x.Width()))
}

// maskLogic computes a bit of vmand and its kin, where a defined input can decide alone.
func (b terms) maskLogic(family string, in []lanes.Datum) lanes.Datum {
	switch family {
	case "VMSET", "VMCLR":
		return b.Flag(b.Bool(family == "VMSET"))
	case "VMAND":
		return b.Both(in[0], in[1])
	case "VMANDN":
		return b.Both(in[0], b.Invert(in[1]))
	case "VMNOR":
		return b.Both(b.Invert(in[0]), b.Invert(in[1]))
	case "VMNAND":
		return b.Invert(b.Both(in[0], in[1]))
	case "VMORN":
		return b.Invert(b.Both(b.Invert(in[0]), in[1]))
	case "VMOR":
		return b.Invert(b.maskLogic("VMNOR", in))
	case "VMXOR":
		return b.Derived(b.Xor(in[0].Bits, in[1].Bits), in...)
	}
	return b.Invert(b.maskLogic("VMXOR", in))
}
