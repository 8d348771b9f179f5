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
	if inst, _, _ := DecodeAccessOrPseudo(in, v.release); inst != nil {
		return o == inst.Passthru
	}
	_, scalar := scalarFormOf(in.Opcode)
	return !scalar && in.Opcode != "COPY"
}

func isAlwaysReserved(r mir.Reg) bool {
	return slices.Contains([]mir.Reg{"$x0", "$x2", "$x3", "$x4", "$fflags"}, r) || IsRoundingMode(r) || isUnobserved(r)
}

// IsRoundingMode reports whether r is frm or vxrm.
func IsRoundingMode(r mir.Reg) bool { return r == "$frm" || r == "$vxrm" }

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

// IsAnnotated reports whether in has a `pcsections`, which lists its address in a table, or an `mmra`, which weakens its ordering.
func IsAnnotated(in *mir.Instr) bool {
	return slices.ContainsFunc(in.Args, mir.Operand.AttachesMetadata)
}

// annotatedFootprint ties the annotations of the current instruction to its operands, so that they cannot pass to another of its kind.
func (m *Machine) annotatedFootprint() Footprint {
	f := m.opaqueFootprint()
	for _, o := range m.At.Args {
		if o.AttachesMetadata() {
			f.Name += ", " + o.Text
		}
	}
	return f
}
