package mir

import (
	"slices"
	"strings"

	"github.com/assay-tv/assay/ir"
)

// IsBarrier reports whether control never passes on to the next instruction.
func (in *Instr) IsBarrier() bool {
	return in.Opcode == "PseudoBR" || in.Opcode == "PseudoRET" || in.Opcode == "PseudoJump" ||
		in.Opcode == "MRET" || in.Opcode == "SRET" ||
		in.IsIndirectBranch() || strings.HasPrefix(in.Opcode, "PseudoTAIL")
}

// IsIndirectBranch reports whether the instruction jumps to a block whose address is in a register.
func (in *Instr) IsIndirectBranch() bool { return strings.HasPrefix(in.Opcode, "PseudoBRIND") }

// registerMask returns the operand that lists what a call preserves, or "". A
// .mir file gives its name, and a dump the first of its registers.
func (in *Instr) registerMask() string {
	for _, o := range in.Args {
		if o.Kind == Symbol && (strings.HasPrefix(o.Text, "csr_") || strings.HasPrefix(o.Text, "CustomRegMask") || strings.HasPrefix(o.Text, "<regmask")) {
			return o.Text
		}
	}
	return ""
}

// IsCall reports whether the instruction runs other code, with or without a register mask.
func (in *Instr) IsCall() bool {
	switch in.Opcode {
	case "JAL", "JALR", "C_JAL", "C_JALR", "ECALL", "PATCHPOINT", "STATEPOINT", "FENTRY_CALL", "PseudoTLSDESCCall", "PseudoLA_TLSDESC":
		return true
	}
	return strings.HasPrefix(in.Opcode, "PseudoCALL") || in.registerMask() != ""
}

// Preserves reports whether a call is sure to keep the psABI's callee-saved integer registers, and its float registers.
func (in *Instr) Preserves() (integers, floats bool) {
	mask := in.registerMask()
	if strings.HasPrefix(mask, "csr_") {
		floats = strings.HasPrefix(mask, "csr_ilp32d_lp64d")
		return floats || strings.HasPrefix(mask, "csr_ilp32f_lp64f") || strings.HasPrefix(mask, "csr_ilp32_lp64"), floats
	}
	listed := strings.FieldsFunc(mask, func(r rune) bool { return strings.ContainsRune(" ,()<>", r) })
	integers, floats = true, true
	for n := range strings.FieldsSeq("8 9 18 19 20 21 22 23 24 25 26 27") {
		integers, floats = integers && slices.Contains(listed, "$x"+n), floats && slices.Contains(listed, "$f"+n+"_d")
	}
	return integers, floats
}

// Callee returns the name of the IR function that a PseudoCALL calls, and otherwise "".
func (in *Instr) Callee() string {
	if in.Opcode != "PseudoCALL" || len(in.Args) == 0 {
		return ""
	}
	_, name, _ := strings.Cut(in.Args[0].Text, "@")
	return strings.Trim(name, `"`)
}

// Targets returns the numbers of the blocks that the instruction may branch to.
func (in *Instr) Targets() []int {
	var out []int
	for _, a := range in.Args {
		if a.Kind == BlockRef && in.Opcode != "PHI" && in.Opcode != "G_PHI" {
			out = append(out, int(a.Imm))
		}
	}
	return out
}

// BlockIndex maps each block's number to its index in Blocks.
func (f *Function) BlockIndex() map[int]int {
	index := make(map[int]int, len(f.Blocks))
	for i, b := range f.Blocks {
		index[b.Number] = i
	}
	return index
}

// Graph returns the control-flow graph, over indexes in Blocks. Where a block
// lists no successors they are its branch targets and, unless it ends in a
// barrier, the next block.
func (f *Function) Graph() *ir.Graph {
	index := f.BlockIndex()
	succs := make([][]int, len(f.Blocks))
	for i, b := range f.Blocks {
		numbers := b.successors
		if !b.listed {
			falls := i+1 < len(f.Blocks)
			for _, in := range b.Instrs {
				numbers = append(numbers, in.Targets()...)
				falls = falls && !in.IsBarrier()
			}
			if falls {
				numbers = append(numbers, f.Blocks[i+1].Number)
			}
		}
		for _, n := range numbers {
			if to, ok := index[n]; ok && !slices.Contains(succs[i], to) {
				succs[i] = append(succs[i], to)
			}
		}
	}
	return ir.NewGraph(succs)
}
