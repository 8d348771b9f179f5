package rvv

import (
	"slices"
	"strings"

	"github.com/assay-tv/assay/ir/mir"
	"github.com/assay-tv/assay/ir/mir/pseudo"
	"github.com/assay-tv/assay/semantics/lanes"
	"github.com/assay-tv/assay/smt"
)

// This file holds the control and status registers: frm, vxrm, fflags and vxsat.

// The numbers by which a CSR instruction names a register.
const (
	csrFFLAGS = 0x001
	csrFRM    = 0x002
	csrFCSR   = 0x003
	csrVSTART = 0x008
	csrVXSAT  = 0x009
	csrVXRM   = 0x00a
	csrVCSR   = 0x00f
	csrVL     = 0xc20
	csrVTYPE  = 0xc21
)

// accessesCSR reports whether in is a CSR instruction on one of some registers, or on one that it does not give by number.
func accessesCSR(in *mir.Instr, numbers ...int64) bool {
	return strings.HasPrefix(in.Opcode, "CSRR") &&
		(len(in.Args) == 0 || in.Args[0].Kind != mir.Immediate || slices.Contains(numbers, in.Args[0].Imm))
}

func isInlineAsm(in *mir.Instr) bool { return strings.HasPrefix(in.Opcode, "INLINEASM") }

// runsAssembly reports whether in is inline assembly that is more than a compiler barrier.
func runsAssembly(in *mir.Instr) bool {
	return isInlineAsm(in) && (len(in.Args) == 0 || !strings.HasPrefix(in.Args[0].Text, `&""`))
}

// Reads reports whether an operand of in uses r.
func Reads(in *mir.Instr, r mir.Reg) bool {
	return slices.ContainsFunc(in.Args, func(o mir.Operand) bool { return o.IsUse() && o.Reg == r })
}

func writesRounding(in *mir.Instr) bool {
	return in.Opcode == "WriteFRM" || in.Opcode == "WriteFRMImm" || in.Opcode == "SwapFRMImm"
}

// mayChangeModes reports whether in may change frm and vxrm without naming them.
func mayChangeModes(in *mir.Instr) bool {
	return in.IsCall() || isInlineAsm(in) || strings.HasPrefix(in.Opcode, "CSRR")
}

// CSRUse is what a function does with the control registers.
type CSRUse struct {
	// A vector instruction has no room for a rounding mode. Its pseudo names one,
	// until a pass inserts the writes of frm or vxrm. From then on the register counts.
	FRMInserted, VXRMInserted bool
	// WritesFRM is set if the function has llc's own writes of frm, and SpoilsFRM if frm may come to hold a reserved value.
	WritesFRM, SpoilsFRM bool
	// These are set if the function itself may read the sticky flags.
	ReadsFFLAGS, ReadsVXSAT bool
}

func (s *Code) findCSRUse() (use CSRUse) {
	for in := range s.Instrs() {
		if Reads(in, "$frm") {
			inst, _ := pseudo.Decode(in, s.Release)
			use.FRMInserted = use.FRMInserted || inst != nil && inst.Is(pseudo.RoundsFloat) && inst.Rounding != pseudo.DynamicRounding
		}
		use.VXRMInserted = use.VXRMInserted || in.Opcode == "WriteVXRMImm" || Reads(in, "$vxrm")
		use.WritesFRM = use.WritesFRM || writesRounding(in)
		use.SpoilsFRM = use.SpoilsFRM || writesRounding(in) || accessesCSR(in, csrFRM, csrFCSR) ||
			!in.IsCall() && slices.ContainsFunc(in.Args, func(o mir.Operand) bool { return o.Reg == "$frm" && !o.IsUse() })
		use.ReadsFFLAGS = use.ReadsFFLAGS || in.Opcode == "ReadFCSR" || in.Opcode == "ReadFFLAGS" ||
			runsAssembly(in) || accessesCSR(in, csrFFLAGS, csrFCSR)
		use.ReadsVXSAT = use.ReadsVXSAT || runsAssembly(in) || accessesCSR(in, csrVXSAT, csrVCSR)
	}
	return use
}

// HidesRounding reports whether in rounds as frm or vxrm says without an operand that keeps it behind the register's write.
func (s *Code) HidesRounding(in *mir.Instr) bool {
	if !s.CSRs.FRMInserted && !s.CSRs.VXRMInserted {
		return false
	}
	inst, _ := pseudo.Decode(in, s.Release)
	return inst != nil && (inst.Is(pseudo.RoundsFloat) && s.CSRs.FRMInserted && !Reads(in, "$frm") ||
		inst.Is(pseudo.RoundsFixed) && s.CSRs.VXRMInserted && !Reads(in, "$vxrm"))
}

// greatestRounding is the greatest value of frm that is not reserved.
const greatestRounding = 4

// validRounding turns any three bits into a value of frm that is not reserved.
func (b terms) validRounding(mode *smt.Term) *smt.Term {
	return b.ZExt(b.Ite(b.Ule(mode, b.BV(3, greatestRounding)), mode, b.BV(3, 0)), 64)
}

func (m *Machine) roundingMode() lanes.Datum { return m.readScalar(mir.Use("$frm"), 64) }

// requireValidRounding notes that the current instruction traps if frm holds a reserved value.
func (m *Machine) requireValidRounding() {
	if m.CSRs.SpoilsFRM {
		m.UB = m.Or(m.UB, m.And(m.Reached, m.Ult(m.BV(3, greatestRounding), m.ZExt(m.roundingMode().Bits, 3))))
	}
}

// roundingFor returns the three bits of the mode that an frm operand stands for.
func (m *Machine) roundingFor(operand int64) *smt.Term {
	if operand != pseudo.DynamicRounding {
		return m.BV(3, uint64(operand))
	}
	m.requireValidRounding()
	return m.ZExt(m.mustBeDefined(m.roundingMode()), 3)
}

// vectorRounding returns the bits of frm or of vxrm with which a pseudo rounds, or nil.
func (m *Machine) vectorRounding(inst *pseudo.Inst) *smt.Term {
	switch {
	case inst.Is(pseudo.RoundsFloat) && m.CSRs.FRMInserted:
		return m.roundingFor(pseudo.DynamicRounding)
	case inst.Is(pseudo.RoundsFloat):
		return m.roundingFor(inst.Rounding)
	case inst.Is(pseudo.RoundsFixed) && m.CSRs.VXRMInserted:
		return m.ZExt(m.readScalar(mir.Use("$vxrm"), 64).Bits, 2)
	case inst.Is(pseudo.RoundsFixed):
		return m.BV(2, uint64(inst.Rounding))
	case inst.Is(pseudo.Float):
		m.requireValidRounding()
	}
	return nil
}

// raises reports whether the current instruction's exceptions count, given whether its opcode has any.
// The hardware ignores nofpexcept, so that excuses nothing in a function that reads fflags.
func (m *Machine) raises(can bool) bool {
	return can && (!m.At.HasFlag("nofpexcept") || m.CSRs.ReadsFFLAGS)
}

// executeControl runs the opcodes that read or write control registers.
func (m *Machine) executeControl() bool {
	set := func(r mir.Reg, bits int, d lanes.Datum) {
		m.write(mir.Use(r), lanes.Value{Datum: m.Low(m.Low(d, bits), 64)})
	}
	switch m.At.Opcode {
	case "PseudoReadVLENB":
		m.operands(1, 0)
		m.define(m.ZExt(m.Scale(m.VLEN, -3), 64))
	case "PseudoVSETVLI", "PseudoVSETIVLI", "PseudoVSETVLIX0":
		m.setVL()
	case "ReadFRM":
		m.operands(1, 0)
		m.write(m.At.Defs[0], lanes.Value{Datum: m.roundingMode()})
	case "SwapFRMImm":
		mode := m.integers(1, 1)[0]
		m.write(m.At.Defs[0], lanes.Value{Datum: m.roundingMode()})
		set("$frm", 3, mode)
	case "WriteFRM", "WriteFRMImm":
		set("$frm", 3, m.integers(0, 1)[0])
	case "WriteVXRMImm":
		if mode := m.operands(0, 1)[0]; mode.Imm > 3 {
			m.Unsupported("a write of %s, which sets a reserved bit of vxrm,", mode)
		}
		set("$vxrm", 2, m.integers(0, 1)[0])
	default:
		return false
	}
	return true
}

// splitVType returns the logarithms of SEW and LMUL.
func splitVType(vtype int64) (sew, lmul int) { return 3 + int(vtype>>3&7), int(int8(vtype<<5) >> 5) }

// setVL only returns a vl: every pseudo carries its own configuration.
func (m *Machine) setVL() {
	args := m.operands(1, 2)
	vtype := args[1].Imm
	sew, lmul := splitVType(vtype)
	if args[1].Kind != mir.Immediate || vtype>>8 != 0 || sew > 6 || lmul < -3 || sew-lmul > 6 {
		m.Unsupported("vtype %s", args[1])
	}
	avl := args[0]
	if avl.Reg == "$x0" && m.At.Defs[0].Reg == "$x0" {
		m.Unsupported("a vsetvli that keeps vl, which is reserved after some values of vtype,")
	}
	if avl.Reg == "$x0" {
		avl = mir.Imm(pseudo.VLMax)
	}
	requested := m.readScalar(avl, 64)
	m.define(m.ZExt(m.VLFor(requested.Bits, sew-lmul), 64), requested)
}

// checkImplicit refuses an implicit operand that would give a known instruction another meaning.
func (m *Machine) checkImplicit() {
	for _, o := range m.At.Args[len(m.At.Explicit()):] {
		switch {
		case o.Kind == mir.Annotation:
		case o.Reg == "$frm" && (o.IsUse() || writesRounding(m.At)):
		case o.Reg == "$vxrm" && (o.IsUse() || m.At.Opcode == "WriteVXRMImm"):
		case !o.IsUse() && isUnobserved(o.Reg):
		default:
			m.Unsupported("implicit operand %s of %s", o, m.At.Opcode)
		}
	}
}

// isUnobserved reports whether r has no value in the model, so that an operand which reads it is unsupported.
func isUnobserved(r mir.Reg) bool { return r == "$vl" || r == "$vtype" || r == "$vxsat" }
