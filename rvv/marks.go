package rvv

import (
	"slices"
	"strings"

	"github.com/assay-tv/assay/ir/mir"
)

// Marks on operands, instructions, blocks and the function change nothing that
// the function computes. But later passes, the assembler and other code rely on them.

// operandMarks checks the marks that only some operands may have.
func (v *verifier) operandMarks(in *mir.Instr) {
	for _, o := range slices.Concat(in.Defs, in.Args) {
		if o.Kind != mir.Register {
			continue
		}
		if o.Flags&mir.Internal != 0 && !in.Bundled {
			v.fault(false, o.Pos, "%s is marked internal outside a bundle", o.Reg)
		}
		if o.Flags&mir.Renamable != 0 && isAlwaysReserved(o.Reg) {
			v.fault(true, o.Pos, "%s is reserved, so it is not renamable", o.Reg)
		}
		if _, scalar := scalarFormOf(in.Opcode); strings.Contains(o.Text, "tied-def") && (scalar || in.Opcode == "COPY") {
			v.fault(false, o.Pos, "%s does not tie %s to a result", in.Opcode, o.Reg)
		}
	}
}

func isAlwaysReserved(r mir.Reg) bool {
	return slices.Contains([]mir.Reg{"$x0", "$x2", "$x3", "$x4", "$fflags"}, r) || isRoundingMode(r) || isUnobserved(r)
}

func isRoundingMode(r mir.Reg) bool { return r == "$frm" || r == "$vxrm" }

// relocation checks that a symbol's relocation patches the kind of immediate that it stands for.
func (v *verifier) relocation(in *mir.Instr, o mir.Operand) {
	upper := in.Opcode == "LUI" || in.Opcode == "AUIPC"
	if strings.Contains(o.Text, "-hi)") && !upper || strings.Contains(o.Text, "-lo)") && upper {
		v.fault(false, o.Pos, "%s has no room for %s", in.Opcode, o)
	}
}

// callFrames checks that each block states the size of the call frame that is open on entry to it.
func (v *verifier) callFrames() {
	graph := v.f.Graph()
	for _, i := range graph.Order() {
		size := v.f.Blocks[i].CallFrameSize()
		for _, in := range v.f.Blocks[i].Instrs {
			if in.Opcode == "ADJCALLSTACKUP" {
				size = 0
			} else if in.Opcode == "ADJCALLSTACKDOWN" && len(in.Args) > 0 {
				size = in.Args[0].Imm
			}
		}
		for _, to := range graph.Succs(i) {
			if b := v.f.Blocks[to]; b.CallFrameSize() != size {
				v.fault(false, b.Pos, "bb.%d needs `call-frame-size %d`", b.Number, size)
			}
		}
	}
}

// cutRounding refuses a target whose marks let later passes part a write of frm or vxrm from its readers.
func (p *planner) cutRounding() error {
	for _, mark := range []mir.RegFlags{mir.Undef, mir.Dead} {
		marked := func(s *side) int {
			return s.countIf(func(in *mir.Instr) bool {
				return !in.IsCall() && slices.ContainsFunc(in.Args, func(o mir.Operand) bool { return isRoundingMode(o.Reg) && o.Flags&mark != 0 })
			})
		}
		if marked(p.tgt) > marked(p.src) {
			return p.tgt.refuse("a new `undef` or `dead` mark on $frm or $vxrm")
		}
	}
	return nil
}

// changedLabel refuses a target that defines a label twice, or drops one from its
// instruction or moves it to another block or opcode. Other code or a table may name it.
func (p *planner) changedLabel() error {
	before, after := p.src.labelPlaces(), p.tgt.labelPlaces()
	for _, s := range []*side{p.src, p.tgt} {
		for in := range s.Instrs() {
			for _, label := range in.Args {
				switch was, now := before[label.Text], after[label.Text]; {
				case !isLabel(label):
				case len(now) == 0:
					return p.tgt.refuse("the loss of `%s`", label.Text)
				case len(now) > max(len(was), 1):
					return p.tgt.refuse("a second `%s`", label.Text)
				case len(was) > 0 && !slices.Equal(was, now):
					return p.tgt.refuse("the move of `%s` to another instruction", label.Text)
				}
			}
		}
	}
	return nil
}

// labelPlace is the index of the block, and the opcode, of an instruction that carries a label.
type labelPlace struct {
	block  int
	opcode string
}

// labelPlaces returns where each label is defined.
func (s *side) labelPlaces() map[string][]labelPlace {
	places := map[string][]labelPlace{}
	for i, b := range s.Blocks {
		for _, in := range b.Instrs {
			for _, o := range in.Args {
				if isLabel(o) {
					places[o.Text] = append(places[o.Text], labelPlace{i, in.Opcode})
				}
			}
		}
	}
	return places
}

// lostAddress refuses a target that lacks a block whose address code may hold, and a
// source with such a block that no edge reaches, since no encoding runs that block.
func (p *planner) lostAddress() error {
	lost := 0
	for i, b := range p.src.Blocks {
		if b.AddressTaken() == "" {
			continue
		}
		if lost++; !p.src.graph.Reachable(i) {
			return p.src.refuseAt(b.Pos, "a block that is entered only through its address")
		}
	}
	for _, b := range p.tgt.Blocks {
		if b.AddressTaken() != "" {
			lost--
		}
	}
	if lost > 0 {
		return p.tgt.refuse("the loss of a block whose address is taken")
	}
	return nil
}

// changedProperty refuses a target that forgets a call such as setjmp, or has its code thrown away.
// A header without one of these keys means false.
func (p *planner) changedProperty() error {
	for _, key := range []string{"exposesReturnsTwice", "failedISel"} {
		if strings.Contains(p.src.Header(key), "true") != strings.Contains(p.tgt.Header(key), "true") {
			return p.tgt.refuse("a change under `%s:`", key)
		}
	}
	return nil
}
