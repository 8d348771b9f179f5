package rvv

import (
	"slices"
	"strings"

	"github.com/assay-tv/assay/ir/mir"
	"github.com/assay-tv/assay/ir/mir/pseudo"
)

// The encodings take any symbol for a number and any group of registers for its bits.
// llc can lower such operands only in certain places, although its verifier does not check that.

// relocation checks that a symbol has a relocation, which patches the kind of immediate that it stands for.
func (v *verifier) relocation(in *mir.Instr, o mir.Operand) {
	upper, relocated := in.Opcode == "LUI" || in.Opcode == "AUIPC", strings.HasPrefix(o.Text, "target-flags(")
	switch {
	case in.Opcode == "PseudoLLA" || in.Opcode == "PseudoMovAddr":
	case !relocated, in.Opcode == "PseudoMovImm", strings.Contains(o.Text, "-hi)") && !upper, strings.Contains(o.Text, "-lo)") && upper:
		v.fault(false, o.Pos, "%s has no room for %s", in.Opcode, o)
	}
}

// fixedOperand checks the opcodes whose first operand has only one form.
func (v *verifier) fixedOperand(in *mir.Instr, first mir.Operand) {
	if in.Opcode == "PseudoLLA" && first.Kind != mir.Symbol {
		v.fault(false, first.Pos, "%s of PseudoLLA must be a symbol", first)
	}
	if in.Opcode == "PseudoVSETVLIX0" && first.Reg != "$x0" {
		v.fault(false, first.Pos, "the AVL of PseudoVSETVLIX0 must be $x0")
	}
}

// stackObjects checks that only the base of an address is a stack object. Frame lowering
// puts the stack pointer in its place, and adds the object's offset to the next operand.
func (v *verifier) stackObjects(in *mir.Instr, base mir.Operand) {
	for _, o := range in.Args {
		if isStackObject(o) && o != base {
			v.fault(false, o.Pos, "%s is not the base of an address in %s", o, in.Opcode)
		}
	}
}

// scalarBase returns the base of the address that a scalar instruction computes, if it has one.
func scalarBase(in *mir.Instr, form scalarForm) mir.Operand {
	switch {
	case form.stores:
		return in.Args[1]
	case form.loads || in.Opcode == "ADDI":
		return in.Args[0]
	}
	return mir.Operand{}
}

// vectorBase is scalarBase for a pseudo.
func vectorBase(inst *pseudo.Inst) mir.Operand {
	switch inst.Kind {
	case pseudo.Store:
		return inst.Args[1]
	case pseudo.Load:
		return inst.Args[0]
	}
	return mir.Operand{}
}

// pieces checks that a generic instruction moves registers between places of one layout.
func (v *verifier) pieces(in *mir.Instr) {
	args := in.Explicit()
	if len(in.Defs) != 1 || len(args) == 0 {
		return
	}
	switch result := in.Defs[0]; in.Opcode {
	case "COPY", "PHI":
		for _, o := range args {
			v.sameLayout(in, result, o)
		}
	case "EXTRACT_SUBREG":
		v.sameLayout(in, v.piece(args[0], args[len(args)-1]), result)
	case "INSERT_SUBREG":
		v.sameLayout(in, result, args[0])
		args = args[1:]
		fallthrough
	case "REG_SEQUENCE":
		for pair := range slices.Chunk(args, 2) {
			v.sameLayout(in, v.piece(result, pair[len(pair)-1]), pair[0])
		}
	}
}

// piece returns the subregister that an operand such as %subreg.sub_vrm1_0 names, after checking that there is one.
func (v *verifier) piece(whole, index mir.Operand) mir.Operand {
	whole.Sub = strings.TrimPrefix(index.Text, "%subreg.")
	v.subregister(false, whole)
	return whole
}

func (v *verifier) sameLayout(in *mir.Instr, x, y mir.Operand) {
	first, xKnown := registersOfOperand(v.f, x)
	second, yKnown := registersOfOperand(v.f, y)
	if xKnown && yKnown && (first.Registers != second.Registers || first.field != second.field) {
		v.fault(false, y.Pos, "%s and %s of %s are different kinds of register", x, y, in.Opcode)
	}
}
