package mir

import (
	"slices"
	"strings"

	"github.com/assay-tv/assay/rvv"

	"github.com/assay-tv/assay/ir/mir"
)

// Marks such as `early-clobber` and `frame-setup` change nothing that a function
// computes. But later passes rely on them, so the target may not lose or invent them.

// cutRounding refuses a target whose marks let later passes part a write of frm or vxrm from its readers.
func (p *planner) cutRounding() error {
	for _, mark := range []mir.RegFlags{mir.Undef, mir.Dead} {
		marked := func(s *rvv.Code) int {
			return s.Count(func(in *mir.Instr) bool {
				return !in.IsCall() &&
					slices.ContainsFunc(in.Args, func(o mir.Operand) bool { return rvv.IsRoundingMode(o.Reg) && o.Flags&mark != 0 })
			})
		}
		if marked(p.tgt) > marked(p.src) {
			return p.tgt.Refuse("a new `undef` or `dead` mark on $frm or $vxrm")
		}
	}
	return nil
}

// changedLabel refuses a target that defines a label twice, or drops one from its
// instruction or moves it to another block or opcode. Other code or a table may name it.
func (p *planner) changedLabel() error {
	before, after := labelPlaces(p.src), labelPlaces(p.tgt)
	for _, s := range []*rvv.Code{p.src, p.tgt} {
		for in := range s.Instrs() {
			for _, label := range in.Args {
				switch was, now := before[label.Text], after[label.Text]; {
				case !rvv.IsLabel(label):
				case len(now) == 0:
					return p.tgt.Refuse("the loss of `%s`", label.Text)
				case len(now) > max(len(was), 1):
					return p.tgt.Refuse("a second `%s`", label.Text)
				case len(was) > 0 && !slices.Equal(was, now):
					return p.tgt.Refuse("the move of `%s` to another instruction", label.Text)
				}
			}
		}
	}
	return nil
}

// instrPlace is the index of the block, and the opcode, of an instruction.
type instrPlace struct {
	block  int
	opcode string
}

// labelPlaces returns where each label is defined.
func labelPlaces(s *rvv.Code) map[string][]instrPlace {
	places := map[string][]instrPlace{}
	for i, b := range s.Blocks {
		for _, in := range b.Instrs {
			for _, o := range in.Args {
				if rvv.IsLabel(o) {
					places[o.Text] = append(places[o.Text], instrPlace{i, in.Opcode})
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
		lost++
		if !p.src.CFG.Reachable(i) {
			return p.src.RefuseAt(b.Pos, "a block that is entered only through its address")
		}
	}
	for _, b := range p.tgt.Blocks {
		if b.AddressTaken() != "" {
			lost--
		}
	}
	if lost > 0 {
		return p.tgt.Refuse("the loss of a block whose address is taken")
	}
	return nil
}

// changedFrameMarks refuses a change to which instructions belong to the prologue and the epilogue.
func (p *planner) changedFrameMarks() error {
	for _, flag := range []string{"frame-setup", "frame-destroy"} {
		if !slices.Equal(placesWith(p.src, flag), placesWith(p.tgt, flag)) {
			return p.tgt.Refuse("a change to which instructions are marked `%s`", flag)
		}
	}
	return nil
}

// placesWith returns where the instructions with a flag are.
func placesWith(s *rvv.Code, flag string) (places []instrPlace) {
	for i, b := range s.Blocks {
		for _, in := range b.Instrs {
			if in.HasFlag(flag) {
				places = append(places, instrPlace{i, in.Opcode})
			}
		}
	}
	return places
}

// lostEarlyClobber refuses a result without that mark if the source always has it on such an
// instruction. The register allocator could then give the result the register of an operand.
func (p *planner) lostEarlyClobber() error {
	name := func(in *mir.Instr) string { return strings.TrimSuffix(in.Opcode, "_MASK") }
	marked := func(in *mir.Instr) bool { return len(in.Defs) > 0 && in.Defs[0].Flags&mir.EarlyClobber != 0 }
	always := map[string]bool{}
	for in := range p.src.Instrs() {
		sofar, seen := always[name(in)]
		always[name(in)] = marked(in) && (sofar || !seen)
	}
	if in := p.tgt.Find(func(in *mir.Instr) bool { return always[name(in)] && !marked(in) }); in != nil {
		return p.tgt.RefuseAt(in.Pos, "the loss of `early-clobber` on %s", in.Opcode)
	}
	return nil
}

// hasPlace reports whether the checks above compare the block that in lies in.
func hasPlace(in *mir.Instr) bool {
	return slices.ContainsFunc(in.Args, rvv.IsLabel) || in.HasFlag("frame-setup") || in.HasFlag("frame-destroy")
}
