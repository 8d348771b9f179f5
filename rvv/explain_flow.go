package rvv

import (
	"slices"
	"strconv"
	"strings"

	"github.com/assay-tv/assay/ir/mir"
	"github.com/assay-tv/assay/semantics"
)

// flowLanes is how many lanes of a vector are compared to find where two runs part.
const flowLanes = 32

// flow describes the steps of a trace for semantics.MarkParting.
func (v *viewer) flow(m *machine) (flow []semantics.FlowStep) {
	ran := slices.DeleteFunc(slices.Clone(m.trace), func(s step) bool { return !v.model.Holds(s.reached) })
	registers := map[mir.Reg]semantics.Operand{}
	previous := -1 // the number of the block that control came from
	for i, s := range ran {
		in := s.at
		if i > 0 && in.Opcode == "PHI" && ran[i-1].at.Opcode != "PHI" {
			previous = m.Blocks[ran[i-1].block].Number
		}
		out := semantics.FlowStep{Op: in.Opcode, Role: roleOf(in), Operands: flowOperands(in, previous, registers)}
		for _, result := range s.results {
			out.Result = append(out.Result, v.flowValue(result)...)
		}
		if len(out.Operands) == 1 && (in.Opcode == "PHI" || in.Opcode == "COPY" && in.Args[0].Sub == "") {
			out.Copies, out.Result = true, out.Operands[0].Value
		}
		if targets := in.Targets(); len(targets) > 0 && !in.IsBarrier() && i+1 < len(ran) {
			out.Role, out.Edges = semantics.Branches, []string{m.describeBlock(m.blocks[targets[0]]), m.describeBlock(m.otherWay(s))}
			if ran[i+1].block != m.blocks[targets[0]] {
				out.Taken = 1
			}
		}
		for _, written := range in.Writes() {
			registers[written.Reg] = semantics.Operand{Value: out.Result, From: i}
		}
		flow = append(flow, out)
	}
	return flow
}

func roleOf(in *mir.Instr) semantics.Role {
	switch {
	case in.IsCall():
		return semantics.Interacts
	case in.Opcode == "PseudoRET":
		return semantics.Returns
	case len(in.Writes()) == 0 && len(in.Targets()) == 0:
		return semantics.Writes
	}
	return semantics.Computes
}

// flowOperands returns what an instruction reads. A register that nothing has written stands for itself.
func flowOperands(in *mir.Instr, previous int, registers map[mir.Reg]semantics.Operand) (operands []semantics.Operand) {
	for i, a := range in.Args {
		isIncoming := i+1 < len(in.Args) && in.Args[i+1].Kind == mir.BlockRef && int(in.Args[i+1].Imm) == previous
		if a.Kind == mir.BlockRef || a.Kind == mir.Annotation || a.Kind == mir.Register && !a.IsUse() || in.Opcode == "PHI" && !isIncoming {
			continue
		}
		o, written := registers[a.Reg]
		if !written {
			o = semantics.Operand{Value: semantics.Lanes{string(a.Reg) + a.Text + strconv.FormatInt(a.Imm, 10)}, From: semantics.NoStep}
		}
		operands = append(operands, o)
	}
	return operands
}

// flowValue spells a scalar or the first lanes of a vector. Like showValue, it gives up on a result that needs a fixed VLEN.
func (v *viewer) flowValue(x value) (lanes semantics.Lanes) {
	defer catch(new(error))
	add := func(d datum) {
		text := v.show(d)
		if text == "undefined" {
			text = semantics.AnyLane
		}
		lanes = append(lanes, text)
	}
	if x.vec == nil {
		add(x.datum)
	} else if x.vec.width != 0 {
		for i := range min(v.number(v.lanes(x.vec.registers, x.vec.width)), flowLanes) {
			add(v.lane(x.vec, x.vec.width, v.index(i)))
		}
	}
	return lanes
}

// otherWay returns the index of the block that a conditional branch leads to when it is not taken.
func (m *machine) otherWay(branch step) int {
	instrs := m.Blocks[branch.block].Instrs
	if last := instrs[len(instrs)-1]; last != branch.at && len(last.Targets()) > 0 {
		return m.blocks[last.Targets()[0]]
	}
	return min(branch.block+1, len(m.Blocks)-1)
}

// describeBlock lists the opcodes of the block with an index.
func (m *machine) describeBlock(index int) string {
	var opcodes []string
	for _, in := range m.Blocks[index].Instrs {
		opcodes = append(opcodes, in.Opcode)
	}
	return strings.Join(opcodes, " ")
}
