package rvv

import (
	"slices"
	"strconv"
	"strings"

	"github.com/assay-tv/assay/ir/mir"
	"github.com/assay-tv/assay/ir/mir/pseudo"
)

// This file holds what the calling convention asks beyond the results and the registers of [isPreserved].

const returnAddressUnit = 1

// isKept reports whether a function must leave a register as it found it although a callee need not.
func isKept(signature mir.Signature, unit int) bool {
	switch n := unit % 32; {
	case unit == 0 || unit >= roundingUnit || isPreserved(unit):
		return false
	case unit == returnAddressUnit || signature.Interrupt:
		return true
	case signature.CallConv == "preserve_mostcc":
		return unit < floatUnits && n != 6 && n != 7 && n != 28
	case signature.CallConv == "riscv_vector_cc" || strings.HasPrefix(string(signature.CallConv), "riscv_vls_cc"):
		return unit >= vectorUnits && (1 <= n && n <= 7 || n >= 24)
	}
	return false
}

// findWritten returns the physical registers that an operand defines.
func (s *side) findWritten() (written [len(registerFile{})]bool) {
	for in := range s.Instrs() {
		markWritten(&written, in)
	}
	return written
}

func markWritten(written *[len(registerFile{})]bool, in *mir.Instr) {
	for _, d := range in.Writes() {
		if first, s, ok := physical(d.Reg); ok {
			for i := range max(s.registers, 1) {
				written[first+i] = true
			}
		}
	}
}

// findKeptRegisters tells both sides which of the registers that they write are kept for the caller or reserved by the user.
func (p *planner) findKeptRegisters() {
	var kept, reserved []int
	s, t := p.src.findWritten(), p.tgt.findWritten()
	for unit := range s {
		switch {
		case !s[unit] && !t[unit]:
		case unit < floatUnits && slices.Contains(p.signature.Features, "reserve-x"+strconv.Itoa(unit)):
			reserved = append(reserved, unit)
		case p.mayAddressFrame(unit):
			p.src.framePointers = append(p.src.framePointers, mir.Reg(unitName(unit)))
			reserved = append(reserved, unit)
		case isKept(p.signature, unit):
			kept = append(kept, unit)
		}
	}
	p.src.kept, p.src.reserved, p.tgt.kept, p.tgt.reserved = kept, reserved, kept, reserved
	p.tgt.framePointers = p.src.framePointers
}

// mayAddressFrame reports whether frame lowering may make a register the frame pointer or the base pointer.
func (p *planner) mayAddressFrame(unit int) bool {
	hasObjects := len(p.src.Stack)+len(p.src.FixedStack) > 0
	keepsChain := p.signature.FramePointer || p.src.settings("frameInfo")["isFrameAddressTaken"] != ""
	return unit == frameUnit && (hasObjects || keepsChain) || unit == baseUnit && hasObjects
}

// newStateInHandler refuses an interrupt handler that newly writes control registers of
// the vector or floating-point unit. The interrupted code needs them, and no prologue saves them.
func (p *planner) newStateInHandler() error {
	if !p.signature.Interrupt {
		return nil
	}
	for _, register := range []string{"vxrm", "vxsat", "fflags", "vtype"} {
		if in := p.onlyInTarget(func(s *side, in *mir.Instr) bool { return s.mayWrite(in, register) }); in != nil {
			return p.tgt.refuseAt(in.Pos, "%s, which may change %s, in an interrupt handler", in.Opcode, register)
		}
	}
	return nil
}

// mayWrite reports whether in, once llc has lowered it, may change a control register.
func (s *side) mayWrite(in *mir.Instr, register string) bool {
	inst, _, _ := decodeAccessOrPseudo(in, s.release)
	switch {
	case slices.ContainsFunc(in.Writes(), func(d mir.Operand) bool { return string(d.Reg) == "$"+register }):
		return true
	case register == "vtype":
		return slices.Contains(s.extensionsOf(in), "zve32x")
	case register == "vxrm":
		return inst != nil && inst.Is(pseudo.RoundsFixed)
	case register == "fflags":
		f, scalar := parseScalarFloat(in.Opcode)
		return scalar && f.raises() || inst != nil && inst.Is(pseudo.Raises)
	}
	return false
}

// newlyClobbered refuses a write to a kept or reserved register that the source leaves alone. A call or a loop could hide it from the encodings.
func (p *planner) newlyClobbered() error {
	written := p.src.findWritten()
	for _, unit := range slices.Concat(p.tgt.kept, p.tgt.reserved) {
		if !written[unit] {
			return p.tgt.refuse("a new write to %s, which the function must keep for its caller,", unitName(unit))
		}
	}
	return nil
}

// pointerSetBy returns sp, gp or tp if in sets it, and otherwise "". A signal handler may rely on all
// three at any time, and may overwrite what lies below sp. So no access may cross such an instruction.
// The same goes for a register through which stack objects may come to be addressed.
func (s *side) pointerSetBy(in *mir.Instr) mir.Reg {
	for _, d := range in.Defs {
		if d.Reg == "$x2" || d.Reg == "$x3" || d.Reg == "$x4" || slices.Contains(s.framePointers, d.Reg) {
			return d.Reg
		}
	}
	return ""
}

func (s *side) setsPointer(in *mir.Instr) bool { return s.pointerSetBy(in) != "" }

// narrowedArgument refuses a float register that the target reads at a width that
// the source never uses, and that is narrower than one that it does. Its value may lack the NaN box.
func (p *planner) narrowedArgument() error {
	known, written := incomingFloats(p.src.Blocks), p.src.findWritten()
	// A read in a later block may be of a value that the source has boxed itself.
	boxed := slices.DeleteFunc(slices.Clone(known), func(s mir.Operand) bool {
		unit, _, _ := physical(s.Reg)
		return written[unit]
	})
	boxed = append(boxed, incomingFloats(p.src.Blocks[:1])...)
	for _, t := range incomingFloats(p.tgt.Blocks) {
		_, narrow, _ := physical(t.Reg)
		isWider := func(s mir.Operand) bool {
			_, size, _ := physical(s.Reg)
			return overlap(s.Reg, t.Reg) && size.bits > narrow.bits
		}
		if !slices.ContainsFunc(boxed, func(s mir.Operand) bool { return s.Reg == t.Reg }) && slices.ContainsFunc(known, isWider) {
			return p.tgt.refuseAt(t.Pos, "%s, which the source reads only as a wider float,", t.Reg)
		}
	}
	return nil
}

// incomingFloats returns the operands that read a physical float register which their block has not written.
func incomingFloats(blocks []*mir.Block) (operands []mir.Operand) {
	for _, b := range blocks {
		var written [len(registerFile{})]bool
		for _, in := range b.Instrs {
			for _, o := range in.Args {
				if unit, _, ok := physical(o.Reg); ok && o.IsUse() && floatUnits <= unit && unit < vectorUnits && !written[unit] {
					operands = append(operands, o)
				}
			}
			markWritten(&written, in)
		}
	}
	return operands
}
