package rvv

import (
	"math/bits"
	"slices"
	"strings"

	"github.com/assay-tv/assay/ir/mir"
	"github.com/assay-tv/assay/ir/mir/pseudo"
)

// This file holds what the calling convention asks beyond the results and the registers of [IsPreserved].

const returnAddressUnit = 1

// IsKept reports whether a function must leave a register as it found it although a callee need not.
func IsKept(signature mir.Signature, unit int) bool {
	switch n := unit % 32; {
	case unit == 0 || unit >= RoundingUnit || IsPreserved(unit):
		return false
	case unit == returnAddressUnit || signature.Interrupt:
		return true
	case signature.CallConv == "preserve_mostcc":
		return unit < FloatUnits && n != 6 && n != 7 && n != 28
	case signature.CallConv == "riscv_vector_cc" || strings.HasPrefix(string(signature.CallConv), "riscv_vls_cc"):
		return unit >= VectorUnits && (1 <= n && n <= 7 || n >= 24)
	}
	return false
}

// UnitSet is a set of physical registers, by their units in a [RegisterFile].
type UnitSet [len(RegisterFile{})]bool

// Written returns the physical registers that an operand defines.
func (s *Code) Written() (written UnitSet) {
	for in := range s.Instrs() {
		markWritten(&written, in)
	}
	return written
}

// AddChangedBy adds the registers that in may change, whether or not an operand names them.
func (written *UnitSet) AddChangedBy(in *mir.Instr) {
	markWritten(written, in)
	call := in.IsCall()
	for unit := 1; call && unit < RoundingUnit; unit++ {
		written[unit] = written[unit] || !IsPreserved(unit)
	}
	written[RoundingUnit] = written[RoundingUnit] || mayChangeModes(in) || writesRounding(in)
	written[FixedRoundingUnit] = written[FixedRoundingUnit] || mayChangeModes(in) || in.Opcode == "WriteVXRMImm"
}

func markWritten(written *UnitSet, in *mir.Instr) {
	for _, d := range in.Writes() {
		if first, s, ok := Physical(d.Reg); ok {
			for i := range max(s.Registers, 1) {
				written[first+i] = true
			}
		}
	}
}

// MayWrite reports whether in, once llc has lowered it, may change a control register.
func (s *Code) MayWrite(in *mir.Instr, register string) bool {
	inst, _, _ := DecodeAccessOrPseudo(in, s.Release)
	switch {
	case slices.ContainsFunc(in.Writes(), func(d mir.Operand) bool { return string(d.Reg) == "$"+register }):
		return true
	case register == "vtype":
		return slices.Contains(s.ExtensionsOf(in), "zve32x")
	case register == "vxrm":
		return inst != nil && inst.Is(pseudo.RoundsFixed)
	case register == "fflags":
		f, scalar := parseScalarFloat(in.Opcode)
		return scalar && f.raises() || inst != nil && inst.Is(pseudo.Raises)
	}
	return false
}

// PointerSetBy returns sp, gp or tp if in sets it, and otherwise "". A signal handler may rely on all
// three at any time, and may overwrite what lies below sp. So no access may cross such an instruction.
// The same goes for a register through which stack objects may come to be addressed.
func (s *Code) PointerSetBy(in *mir.Instr) mir.Reg {
	for _, d := range in.Defs {
		if d.Reg == "$x2" || d.Reg == "$x3" || d.Reg == "$x4" || slices.Contains(s.FramePointers, d.Reg) {
			return d.Reg
		}
	}
	return ""
}

// IncomingFloats returns the operands that read a physical float register which their block has not written.
func IncomingFloats(blocks []*mir.Block) (operands []mir.Operand) {
	for _, b := range blocks {
		var written UnitSet
		for _, in := range b.Instrs {
			for _, o := range in.Args {
				if unit, _, ok := Physical(o.Reg); ok && o.IsUse() && FloatUnits <= unit && unit < VectorUnits && !written[unit] {
					operands = append(operands, o)
				}
			}
			markWritten(&written, in)
		}
	}
	return operands
}

// ReturnExtents returns how much of each returned register the caller may rely on.
// An entry is zero where the IR type does not say.
func (w *World) ReturnExtents(returned []mir.Reg) []mir.Returned {
	parts, n := w.Signature.Returns, len(returned)
	if len(parts) == n && (n == 1 || inOrder(parts, returned)) {
		return parts
	}
	pieces := make([]mir.Returned, n)
	if len(parts) != 1 || parts[0].Lanes == 0 || !inOrder(nil, returned) {
		return pieces
	}
	// A vector is split over several registers, which it fills in order.
	whole, left := parts[0], parts[0].Lanes
	for i, r := range returned {
		_, size, _ := Physical(r)
		pieces[i] = whole
		switch {
		case whole.Scalable && size.Registers > 0 && left > 0:
			pieces[i].Lanes = min(left, 64*size.Registers/whole.Bits)
		case !whole.Scalable && whole.Lanes%n == 0 && bits.OnesCount(uint(whole.Lanes)) == 1:
			pieces[i].Lanes = whole.Lanes / n
		default:
			return make([]mir.Returned, n)
		}
		left -= pieces[i].Lanes
	}
	if left > 0 {
		return make([]mir.Returned, n)
	}
	return pieces
}

// inOrder reports whether a return lists its registers in the order in which the calling
// convention hands them out to the parts of the type, if those are given. llc lists them so, but need not.
func inOrder(parts []mir.Returned, returned []mir.Reg) bool {
	type kind struct{ file, registers int }
	last := map[kind]int{}
	for i, r := range returned {
		unit, size, _ := Physical(r)
		if parts != nil && (size.Registers > 0 && parts[i].Lanes == 0 || unit/32 == FloatUnits/32 && parts[i].Bits != size.Bits) {
			return false
		}
		if unit == VectorUnits { // the first mask goes in v0 wherever it stands
			if parts != nil && parts[i].Bits != 1 {
				return false
			}
			continue
		}
		k := kind{unit / 32, size.Registers}
		if unit <= last[k] {
			return false
		}
		last[k] = unit
	}
	return true
}
