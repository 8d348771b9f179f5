package mir

import (
	"strconv"
	"strings"

	"github.com/assay-tv/assay/internal/lists"
	"github.com/assay-tv/assay/ir/mir"
	"github.com/assay-tv/assay/rvv"
	"github.com/assay-tv/assay/semantics"
	"github.com/assay-tv/assay/semantics/lanes"
)

// flowLanes is how many lanes of a vector are compared to find where two runs part.
const flowLanes = 32

// flow describes the steps of a trace for semantics.MarkParting.
func (v *viewer) flow(m *rvv.Machine) (flow []semantics.FlowStep) {
	ran := lists.Filter(m.Trace, func(s rvv.Step) bool { return v.model.Holds(s.Reached) })
	registers := map[mir.Reg]semantics.Operand{}
	previous := -1 // the number of the block that control came from
	for i, s := range ran {
		in := s.At
		if i > 0 && in.Opcode == "PHI" && ran[i-1].At.Opcode != "PHI" {
			previous = m.Blocks[ran[i-1].Block].Number
		}
		out := semantics.FlowStep{Op: in.Opcode, Role: roleOf(in), Operands: flowOperands(in, previous, registers)}
		for _, result := range s.Results {
			out.Result = append(out.Result, v.flowValue(result)...)
		}
		if len(out.Operands) == 1 && (in.Opcode == "PHI" || in.Opcode == "COPY" && in.Args[0].Sub == "") {
			out.Copies, out.Result = true, out.Operands[0].Value
		}
		if targets := in.Targets(); len(targets) > 0 && !in.IsBarrier() && i+1 < len(ran) {
			out.Role, out.Edges = semantics.Branches, []string{describeBlock(m, m.IndexOf[targets[0]]), describeBlock(m, otherWay(m, s))}
			if ran[i+1].Block != m.IndexOf[targets[0]] {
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
func (v *viewer) flowValue(x lanes.Value) (elements semantics.Lanes) {
	defer rvv.Catch(new(error))
	add := func(d lanes.Datum) {
		text := v.show(d)
		if text == "undefined" {
			text = semantics.AnyLane
		}
		elements = append(elements, text)
	}
	if x.Vec == nil {
		add(x.Datum)
	} else if x.Vec.Width != 0 {
		for i := range min(v.number(v.LaneCount(x.Vec.Registers, x.Vec.Width)), flowLanes) {
			add(v.Lane(x.Vec, x.Vec.Width, v.Index(i)))
		}
	}
	return elements
}

// otherWay returns the index of the block that a conditional branch leads to when it is not taken.
func otherWay(m *rvv.Machine, branch rvv.Step) int {
	instrs := m.Blocks[branch.Block].Instrs
	if last := instrs[len(instrs)-1]; last != branch.At && len(last.Targets()) > 0 {
		return m.IndexOf[last.Targets()[0]]
	}
	return min(branch.Block+1, len(m.Blocks)-1)
}

// describeBlock lists the opcodes of the block with an index.
func describeBlock(m *rvv.Machine, index int) string {
	opcodes := lists.Map(m.Blocks[index].Instrs, func(in *mir.Instr) string { return in.Opcode })
	return strings.Join(opcodes, " ")
}
