package mir

import (
	"maps"
	"slices"
	"strings"

	"github.com/assay-tv/assay/internal/lists"
	"github.com/assay-tv/assay/ir/mir"
	"github.com/assay-tv/assay/rvv"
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

// movedMark refuses a target that defines a label twice, or drops one from its instruction or moves it to another block or
// opcode, since other code or a table may name it. It also refuses a change to what belongs to the prologue and the epilogue.
func (p *planner) movedMark() error {
	before, after := placesOf(p.src), placesOf(p.tgt)
	for _, mark := range slices.Concat(slices.Sorted(maps.Keys(before)), slices.Sorted(maps.Keys(after))) {
		switch was, now := before[mark], after[mark]; {
		case isFrameMark(mark) && !slices.Equal(was, now):
			return p.tgt.Refuse("a change to which instructions are marked `%s`", mark)
		case len(now) == 0:
			return p.tgt.Refuse("the loss of `%s`", mark)
		case len(now) > max(len(was), 1):
			return p.tgt.Refuse("a second `%s`", mark)
		case len(was) > 0 && !slices.Equal(was, now):
			return p.tgt.Refuse("the move of `%s` to another instruction", mark)
		}
	}
	return nil
}

func isFrameMark(mark string) bool { return mark == "frame-setup" || mark == "frame-destroy" }

// placedMarks returns the labels and the frame marks of an instruction.
func placedMarks(in *mir.Instr) []string {
	marks := lists.Filter(in.Flags, isFrameMark)
	for _, label := range lists.Filter(in.Args, rvv.IsLabel) {
		marks = append(marks, label.Text)
	}
	return marks
}

// instrPlace is the index of the block, and the opcode, of an instruction.
type instrPlace struct {
	block  int
	opcode string
}

// placesOf returns where each of those marks stands.
func placesOf(s *rvv.Code) map[string][]instrPlace {
	places := map[string][]instrPlace{}
	for i, b := range s.Blocks {
		for _, in := range b.Instrs {
			for _, mark := range placedMarks(in) {
				places[mark] = append(places[mark], instrPlace{i, in.Opcode})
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
