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
		if strings.Contains(o.Text, "tied-def") && !v.mayTie(in, o) {
			v.fault(false, o.Pos, "%s does not tie %s to a result", in.Opcode, o.Reg)
		}
	}
	for _, d := range in.Defs {
		if d.Flags&(mir.Implicit|mir.ImplicitDef|mir.Killed) != 0 {
			v.fault(false, d.Pos, "the result %s cannot be implicit or killed", d.Reg)
		}
	}
	for _, o := range in.Args {
		if o.IsUse() && o.Flags&(mir.Dead|mir.EarlyClobber) != 0 {
			v.fault(false, o.Pos, "%s is read, so it cannot be dead or early-clobber", o.Reg)
		}
	}
}

// mayTie reports whether o is a passthru, or an operand of an opcode whose ties are not known.
func (v *verifier) mayTie(in *mir.Instr, o mir.Operand) bool {
	if inst, _, _ := decodeAccessOrPseudo(in, v.release); inst != nil {
		return o == inst.Passthru
	}
	_, scalar := scalarFormOf(in.Opcode)
	return !scalar && in.Opcode != "COPY"
}

func isAlwaysReserved(r mir.Reg) bool {
	return slices.Contains([]mir.Reg{"$x0", "$x2", "$x3", "$x4", "$fflags"}, r) || isRoundingMode(r) || isUnobserved(r)
}

func isRoundingMode(r mir.Reg) bool { return r == "$frm" || r == "$vxrm" }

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

// instrPlace is the index of the block, and the opcode, of an instruction.
type instrPlace struct {
	block  int
	opcode string
}

// labelPlaces returns where each label is defined.
func (s *side) labelPlaces() map[string][]instrPlace {
	places := map[string][]instrPlace{}
	for i, b := range s.Blocks {
		for _, in := range b.Instrs {
			for _, o := range in.Args {
				if isLabel(o) {
					places[o.Text] = append(places[o.Text], instrPlace{i, in.Opcode})
				}
			}
		}
	}
	return places
}

// isAnnotated reports whether in has a `pcsections`, which lists its address in a table, or an `mmra`, which weakens its ordering.
func isAnnotated(in *mir.Instr) bool {
	return slices.ContainsFunc(in.Args, mir.Operand.AttachesMetadata)
}

// annotatedFootprint ties the annotations of the current instruction to its operands, so that they cannot pass to another of its kind.
func (m *machine) annotatedFootprint() footprint {
	f := m.opaqueFootprint()
	for _, o := range m.at.Args {
		if o.AttachesMetadata() {
			f.name += ", " + o.Text
		}
	}
	return f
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

// changedFrameMarks refuses a change to which instructions belong to the prologue and the epilogue.
func (p *planner) changedFrameMarks() error {
	for _, flag := range []string{"frame-setup", "frame-destroy"} {
		if !slices.Equal(p.src.placesWith(flag), p.tgt.placesWith(flag)) {
			return p.tgt.refuse("a change to which instructions are marked `%s`", flag)
		}
	}
	return nil
}

// placesWith returns where the instructions with a flag are.
func (s *side) placesWith(flag string) (places []instrPlace) {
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
	if in := p.tgt.find(func(in *mir.Instr) bool { return always[name(in)] && !marked(in) }); in != nil {
		return p.tgt.refuseAt(in.Pos, "the loss of `early-clobber` on %s", in.Opcode)
	}
	return nil
}
