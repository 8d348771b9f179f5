package mir

import (
	"slices"
	"strconv"

	"github.com/assay-tv/assay/ir/mir"
	"github.com/assay-tv/assay/rvv"
)

// findKeptRegisters tells both sides which of the registers that they write are kept for the caller or reserved by the user.
func (p *planner) findKeptRegisters() {
	var kept, reserved []int
	s, t := p.src.Written(), p.tgt.Written()
	for unit := range s {
		switch {
		case !s[unit] && !t[unit]:
		case unit < rvv.FloatUnits && slices.Contains(p.signature.Features, "reserve-x"+strconv.Itoa(unit)):
			reserved = append(reserved, unit)
		case p.mayAddressFrame(unit):
			p.src.FramePointers = append(p.src.FramePointers, mir.Reg(rvv.UnitName(unit)))
			reserved = append(reserved, unit)
		case rvv.IsKept(p.signature, unit):
			kept = append(kept, unit)
		}
	}
	p.kept, p.src.Reserved, p.tgt.Reserved = kept, reserved, reserved
	p.tgt.FramePointers = p.src.FramePointers
}

// mayAddressFrame reports whether frame lowering may make a register the frame pointer or the base pointer.
func (p *planner) mayAddressFrame(unit int) bool {
	hasObjects := len(p.src.Stack)+len(p.src.FixedStack) > 0
	keepsChain := p.signature.FramePointer || settings(p.src, "frameInfo")["isFrameAddressTaken"] != ""
	return unit == rvv.FrameUnit && (hasObjects || keepsChain) || unit == rvv.BaseUnit && hasObjects
}

// newStateInHandler refuses an interrupt handler that newly writes control registers of
// the vector or floating-point unit. The interrupted code needs them, and no prologue saves them.
func (p *planner) newStateInHandler() error {
	if !p.signature.Interrupt {
		return nil
	}
	for _, register := range []string{"vxrm", "vxsat", "fflags", "vtype"} {
		if in := p.onlyInTarget(func(s *rvv.Code, in *mir.Instr) bool { return s.MayWrite(in, register) }); in != nil {
			return p.tgt.RefuseAt(in.Pos, "%s, which may change %s, in an interrupt handler", in.Opcode, register)
		}
	}
	return nil
}

// newlyClobbered refuses a write to a kept or reserved register that the source leaves alone.
// A call or a loop could hide it from the encodings.
func (p *planner) newlyClobbered() error {
	written := p.src.Written()
	for _, unit := range slices.Concat(p.kept, p.tgt.Reserved) {
		if !written[unit] {
			return p.tgt.Refuse("a new write to %s, which the function must keep for its caller,", rvv.UnitName(unit))
		}
	}
	return nil
}

// narrowedArgument refuses a float register that the target reads at a width that
// the source never uses, and that is narrower than one that it does. Its value may lack the NaN box.
func (p *planner) narrowedArgument() error {
	known, written := rvv.IncomingFloats(p.src.Blocks), p.src.Written()
	// A read in a later block may be of a value that the source has boxed itself.
	boxed := slices.DeleteFunc(slices.Clone(known), func(s mir.Operand) bool {
		unit, _, _ := rvv.Physical(s.Reg)
		return written[unit]
	})
	boxed = append(boxed, rvv.IncomingFloats(p.src.Blocks[:1])...)
	for _, t := range rvv.IncomingFloats(p.tgt.Blocks) {
		_, narrow, _ := rvv.Physical(t.Reg)
		isWider := func(s mir.Operand) bool {
			_, size, _ := rvv.Physical(s.Reg)
			return rvv.Overlap(s.Reg, t.Reg) && size.Bits > narrow.Bits
		}
		if !slices.ContainsFunc(boxed, func(s mir.Operand) bool { return s.Reg == t.Reg }) && slices.ContainsFunc(known, isWider) {
			return p.tgt.RefuseAt(t.Pos, "%s, which the source reads only as a wider float,", t.Reg)
		}
	}
	return nil
}
