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
		strings.HasPrefix(in.Opcode, "PseudoBRIND") || strings.HasPrefix(in.Opcode, "PseudoTAIL")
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
