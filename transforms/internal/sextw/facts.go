package sextw

import (
	"slices"
	"strings"

	"github.com/assay-tv/assay/ir/mir"
	"github.com/assay-tv/assay/transforms/internal/edit"
)

// Opcodes by what they do with the upper half of a register.
const (
	// wordBinary and wordImmediate read the low halves only, and extend their result.
	wordBinary    = "ADDW SUBW MULW DIVW DIVUW REMW REMUW SLLW SRLW SRAW ROLW RORW"
	wordImmediate = "ADDIW SLLIW SRLIW SRAIW RORIW"
	wordUnary     = "CLZW CTZW CPOPW SEXT_B SEXT_H ZEXT_H_RV64"
	// smallBinary, smallUnary and smallLoads give results that fit 32 bits.
	smallBinary = "SLT SLTU"
	smallUnary  = "CLZ CTZ CPOP"
	smallLoads  = "LW LH LHU LB LBU"
	// preserving opcodes give an extended result from extended operands.
	preserving = "AND OR XOR ANDN ORN XNOR MIN MAX MINU MAXU"
	// lowFromLow opcodes compute the low half from the low halves.
	lowFromLow  = "ADD SUB MUL AND OR XOR ANDN ORN XNOR SH1ADD SH2ADD SH3ADD"
	smallStores = "SW SH SB"
)

func among(opcode string, lists ...string) bool {
	return slices.ContainsFunc(lists, func(list string) bool { return strings.Contains(" "+list+" ", " "+opcode+" ") })
}

// trace sorts the producers of o into narrow and stuck. A cycle of PHIs is
// extended if all that enters it is.
func (m *match) trace(o mir.Operand, seen map[mir.Reg]bool) {
	if o.Reg == "$x0" || o.Kind == mir.BlockRef || o.Kind == mir.Immediate || seen[o.Reg] {
		return
	}
	def := m.Def(o)
	if def == nil {
		m.stuck = true
		return
	}
	seen[o.Reg] = true
	switch {
	case extends(def) || m.isExtendedArgument(def) || m.isExtendedResult(def):
	case among(def.Opcode, "PHI COPY ANDI ORI XORI SRAI", preserving):
		for _, a := range def.Explicit() {
			m.trace(a, seen)
		}
	case wordForm(def) != "":
		m.narrow = append(m.narrow, def)
	default:
		m.stuck = true
	}
}

// extends reports whether the result is sign-extended whatever the operands hold.
func extends(in *mir.Instr) bool {
	switch in.Opcode {
	case "LUI", "SLTI", "SLTIU", "FMV_X_W", "FCVT_W_S", "FCVT_WU_S", "FCVT_W_D", "FCVT_WU_D", "FEQ_S", "FLT_S", "FLE_S", "FEQ_D", "FLT_D", "FLE_D":
		return len(in.Args) > 0 && in.Args[0].Kind != mir.Symbol
	case "ADDI":
		return immediateIn(in, -2048, 2047) && in.Args[0].Reg == "$x0"
	case "ANDI":
		return immediateIn(in, 0, 2047)
	case "ORI":
		return immediateIn(in, -2048, -1)
	case "SRAI":
		return immediateIn(in, 32, 63)
	case "SRLI":
		return immediateIn(in, 33, 63)
	}
	return among(in.Opcode, wordBinary, wordImmediate, wordUnary, smallBinary, smallUnary, smallLoads)
}

// isExtendedArgument reports whether in reads an argument that the caller has extended.
func (m *match) isExtendedArgument(in *mir.Instr) bool {
	entry := m.Blocks[0].Instrs
	at := slices.Index(entry, in)
	if in.Opcode != "COPY" || len(in.Args) != 1 || at < 0 || len(m.Graph().Preds(0)) > 0 {
		return false
	}
	overwritten := slices.ContainsFunc(entry[:at], func(earlier *mir.Instr) bool {
		return edit.Clobbers(earlier) || slices.ContainsFunc(earlier.Writes(), func(d mir.Operand) bool { return !d.Reg.IsVirtual() })
	})
	return !overwritten && slices.ContainsFunc(m.Signature.Extended, func(e mir.Extension) bool { return covers(e, in.Args[0].Reg) })
}

// isExtendedResult reports whether in reads, straight after a call, a result that the callee has extended.
func (m *match) isExtendedResult(in *mir.Instr) bool {
	if in.Opcode != "COPY" || len(in.Args) != 1 {
		return false
	}
	for _, b := range m.Blocks {
		if at := slices.Index(b.Instrs, in); at >= 2 && b.Instrs[at-1].Opcode == "ADJCALLSTACKUP" {
			return covers(m.Signature.Callees[b.Instrs[at-2].Callee()], in.Args[0].Reg)
		}
	}
	return false
}

// covers reports whether e makes r a value that is sign-extended from 32 bits.
func covers(e mir.Extension, r mir.Reg) bool {
	return e.Reg != "" && e.Reg == r && (e.Bits < 32 || e.Bits == 32 && e.Signed)
}

// wordForm returns the opcode that gives the same low half and extends it, or "".
func wordForm(in *mir.Instr) string {
	switch {
	case among(in.Opcode, "ADD SUB MUL"), in.Opcode == "SLLI" && immediateIn(in, 0, 31),
		in.Opcode == "ADDI" && immediateIn(in, -2048, 2047) && in.Args[0].Kind == mir.Register:
		return in.Opcode + "W"
	case in.Opcode == "LWU":
		return "LW"
	}
	return ""
}

// readsLowHalf reports whether nothing depends on the upper half of r.
func (m *match) readsLowHalf(r mir.Reg, seen map[mir.Reg]bool) bool {
	if seen[r] {
		return true
	}
	seen[r] = true
	return r.IsVirtual() && !slices.ContainsFunc(m.Uses(r), func(u edit.Use) bool {
		switch {
		case ignoresUpperHalf(u):
			return false
		case among(u.Opcode, "PHI COPY ADDI ANDI ORI XORI SLLI", lowFromLow) && len(u.Defs) == 1:
			// A no-wrap flag speaks of all 64 bits.
			return len(u.Flags) > 0 || !m.readsLowHalf(u.Defs[0].Reg, seen)
		}
		return true
	})
}

func ignoresUpperHalf(u edit.Use) bool {
	switch u.Opcode {
	case "SLLI":
		return immediateIn(u.Instr, 32, 63) && len(u.Flags) == 0
	case "ANDI":
		return immediateIn(u.Instr, 0, 2047)
	case "SLL", "SRL", "SRA":
		return u.Index == 1
	case "ADD_UW":
		return u.Index == 0
	}
	return among(u.Opcode, wordBinary, wordImmediate, wordUnary, "FMV_W_X FCVT_S_W FCVT_S_WU FCVT_D_W FCVT_D_WU") ||
		among(u.Opcode, smallStores) && u.Index == 0
}
