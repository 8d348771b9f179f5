package rvv

import (
	"fmt"
	"slices"
	"strings"

	"github.com/assay-tv/assay/ir"
	"github.com/assay-tv/assay/ir/mir"
	"github.com/assay-tv/assay/ir/mir/pseudo"
)

// Verify returns the ways in which f, a function of m, is ill formed: those of
// [mir.Module.Check], operands that do not fit their opcode, and wrong marks of
// liveness. It returns none if f is well formed in a release that could have written it.
func Verify(m *mir.Module, f *mir.Function) []*ir.Diagnostic {
	if _, ok := WellFormedIn(m, f); ok {
		return nil
	}
	return verify(m, f, m.Newest).faults()
}

// WellFormedIn returns the newest of m's releases in which f is well formed, if there is one.
func WellFormedIn(m *mir.Module, f *mir.Function) (mir.Release, bool) {
	for release := m.Newest; release >= m.Oldest; release-- {
		if len(verify(m, f, release).faults()) == 0 {
			return release, true
		}
	}
	return 0, false
}

// Rejected returns those of them that break SSA form or make llc -verify-machineinstrs
// reject f, if f has some in every release that could have written it.
func Rejected(m *mir.Module, f *mir.Function) []*ir.Diagnostic {
	newest := verify(m, f, m.Newest).rejected
	for release := m.Oldest; release < m.Newest && len(newest) > 0; release++ {
		if len(verify(m, f, release).rejected) == 0 {
			return nil
		}
	}
	return newest
}

// Faults returns the ways in which f is ill formed in one release. For those that
// [mir.Module.Check] does not find, it also gives a name for the rule that each breaks.
func Faults(m *mir.Module, f *mir.Function, release mir.Release) (faults []*ir.Diagnostic, rules map[*ir.Diagnostic]string) {
	v := verify(m, f, release)
	return v.faults(), v.rules
}

// verifier holds a function to the rules of one release.
type verifier struct {
	source  *ir.Source
	f       *mir.Function
	release mir.Release
	// The broken rules that llc's verifier checks, and those that llc relies on without a check.
	rejected, unchecked []*ir.Diagnostic
	// rules tells which rule a fault breaks, by the format of its message.
	rules map[*ir.Diagnostic]string
}

func verify(m *mir.Module, f *mir.Function, release mir.Release) *verifier {
	v := &verifier{source: m.Source, f: f, release: release, rejected: m.Check(f), rules: map[*ir.Diagnostic]string{}}
	if len(v.rejected) == 0 {
		v.liveness()
		v.callFrames()
	}
	v.properties()
	for in := range f.Instrs() {
		if !in.IsDebug() {
			v.instruction(in)
		}
	}
	return v
}

func (v *verifier) faults() []*ir.Diagnostic { return slices.Concat(v.rejected, v.unchecked) }

// fault notes a broken rule, which llc's verifier may check.
func (v *verifier) fault(checked bool, pos ir.Pos, format string, args ...any) {
	d := v.source.Errorf(pos, format, args...)
	v.rules[d] = format
	if checked {
		v.rejected = append(v.rejected, d)
	} else {
		v.unchecked = append(v.unchecked, d)
	}
}

// properties checks what the header says of the code.
func (v *verifier) properties() {
	if phi := firstPhi(v.f); phi != nil && strings.Contains(v.f.Header("noPhis"), "true") {
		v.fault(true, phi.Pos, "a function with `noPhis: true` has a PHI")
	}
	if len(v.f.Classes) > 0 && strings.Contains(v.f.Header("noVRegs"), "true") {
		v.fault(true, v.f.Pos, "a function with `noVRegs: true` has virtual registers")
	}
}

func firstPhi(f *mir.Function) *mir.Instr {
	return (&Code{Function: f}).Find(func(in *mir.Instr) bool { return in.Opcode == "PHI" })
}

func (v *verifier) instruction(in *mir.Instr) {
	v.operandMarks(in)
	v.pieces(in)
	for _, o := range slices.Concat(in.Defs, in.Args) {
		v.subregister(true, o)
		if o.Flags&mir.DebugUse != 0 {
			v.fault(true, o.Pos, "%s is no debug instruction, so %s is no debug-use", in.Opcode, o.Reg)
		}
	}
	if in.Opcode == "PseudoRET" && len(in.Defs)+len(slices.DeleteFunc(slices.Clone(in.Explicit()), IsLabel)) > 0 {
		v.fault(true, in.Pos, "PseudoRET takes only implicit operands")
	}
	inst, fields, err := DecodeAccessOrPseudo(in, v.release)
	if err != nil {
		v.fault(pseudo.IsSyntaxError(err), in.Pos, "%v", err)
	} else if inst != nil {
		v.vector(in, inst, fields)
	} else if form, ok := scalarFormOf(in.Opcode); ok {
		v.scalar(in, form)
	} else if in.Opcode == "COPY" && (len(in.Defs) != 1 || len(in.Explicit()) != 1) {
		v.fault(true, in.Pos, "COPY takes one operand and defines one")
	} else if isGeneric(in) || in.Opcode == "PseudoRET" {
		v.memoryOperand(in, false, false)
	} else if in.Opcode == "PseudoCALLIndirect" && len(in.Args) > 0 {
		v.register(in, in.Args[0], "gprjalr")
	} else if in.Opcode == "PseudoTAILIndirect" && len(in.Args) > 0 {
		v.register(in, in.Args[0], "gprtc")
	}
}

func (v *verifier) subregister(checked bool, o mir.Operand) {
	have, known := registersOf(v.f, o.Reg)
	if !known || !strings.HasPrefix(o.Sub, "sub_vrm") {
		return
	}
	first, registers, ok := parseSubRegister(o.Sub)
	if !ok || first+registers > have.Registers || registers == have.Registers || have.field > 0 && registers > have.field {
		v.fault(checked, o.Pos, "%s has no subregister %s", o.Reg, o.Sub)
	}
}

// IsLabel reports whether o is no operand, but puts a label before or after its instruction.
func IsLabel(o mir.Operand) bool {
	return strings.HasPrefix(o.Text, "pre-instr-symbol") || strings.HasPrefix(o.Text, "post-instr-symbol")
}

// isStackObject reports whether o names a stack object, whose address may stand for a register.
func isStackObject(o mir.Operand) bool {
	return o.Kind == mir.Symbol && (strings.HasPrefix(o.Text, "%stack.") || strings.HasPrefix(o.Text, "%fixed-stack."))
}

// register checks that an operand is a register of a class.
func (v *verifier) register(in *mir.Instr, o mir.Operand, class mir.Class) {
	want, _ := registersOfClass(class)
	have, known := registersOfOperand(v.f, o)
	switch {
	case class == "gpr" && isStackObject(o):
	case o.Kind != mir.Register:
		v.fault(true, o.Pos, "%s of %s must be a register", o, in.Opcode)
	case o.Reg == mir.NoReg:
		v.fault(false, o.Pos, "%s needs a register here, not $noreg", in.Opcode)
	case known && !want.Contains(have):
		v.fault(true, o.Pos, "%s of %s must be in the class %s", o, in.Opcode, class)
	}
}

func (v *verifier) scalar(in *mir.Instr, form scalarForm) {
	args := slices.DeleteFunc(slices.Clone(in.Explicit()), IsLabel)
	if len(in.Defs) != len(form.defs) || len(args) != len(form.args) {
		v.fault(true, in.Pos, "%s takes %d operands and defines %d, not %d and %d",
			in.Opcode, len(form.args), len(form.defs), len(args), len(in.Defs))
		return
	}
	rules := slices.Concat(form.defs, form.args)
	for i, o := range slices.Concat(in.Defs, args) {
		switch rule := rules[i]; {
		case rule.class == "gpr" && o.Kind != mir.Register && (form.loads || form.stores) && !isStackObject(o):
			v.fault(i == 0 && form.stores, o.Pos, "%s of %s must be a register", o, in.Opcode) // llc does not check an address
		case rule.class != "":
			v.register(in, o, rule.class)
		case rule.block:
			if o.Kind != mir.BlockRef {
				v.fault(o.Kind == mir.Register, o.Pos, "%s of %s must be a block", o, in.Opcode)
			}
		case o.Kind == mir.Symbol && rule.symbol:
			v.relocation(in, o)
		case o.Kind != mir.Immediate || o.Imm < rule.lo || o.Imm > rule.hi:
			v.fault(true, o.Pos, "%s of %s must be an immediate from %d to %d", o, in.Opcode, rule.lo, rule.hi)
		case rule.hi == pseudo.DynamicRounding && o.Imm == pseudo.DynamicRounding:
			v.implicit(false, in, "implicit $frm")
		case rule.hi == pseudo.DynamicRounding && o.Imm > greatestRounding:
			v.fault(true, o.Pos, "the rounding mode %s is reserved", o)
		}
	}
	if len(args) > 0 {
		v.fixedOperand(in, args[0])
	}
	v.stackObjects(in, scalarBase(in, form))
	for _, operand := range form.implicit {
		v.implicit(true, in, operand)
	}
	v.memoryOperand(in, form.loads, form.stores)
}

// implicit checks that an instruction has an operand such as "implicit-def $vl".
func (v *verifier) implicit(checked bool, in *mir.Instr, operand string) {
	flag, name, _ := strings.Cut(operand, " ")
	if !slices.ContainsFunc(in.Args, func(o mir.Operand) bool { return o.Reg == mir.Reg(name) && o.IsUse() == (flag == "implicit") }) {
		v.fault(checked, in.Pos, "%s needs the operand `%s`", in.Opcode, operand)
	}
}

func (v *verifier) memoryOperand(in *mir.Instr, loads, stores bool) {
	if facts := in.MemoryFacts(); facts.Loads && !loads || facts.Stores && !stores {
		v.fault(true, in.Pos, "the memory operand of %s names an access that it does not make", in.Opcode)
	}
}

// greatestAVL is the most that vsetivli has room for.
const greatestAVL = 31

// vector checks a pseudo, which is a segment access if it has fields.
func (v *verifier) vector(in *mir.Instr, inst *pseudo.Inst, fields int) {
	newest := v.release == mir.NewestRelease
	if inst.AVL.Kind == mir.Immediate && inst.AVL.Imm > greatestAVL {
		v.fault(true, inst.AVL.Pos, "the AVL of %s must be a register, -1 or at most %d, not %s", in.Opcode, greatestAVL, inst.AVL)
	} else if inst.AVL.Kind == mir.Register {
		v.register(in, inst.AVL, "gprnox0")
	}
	if inst.Mask.Kind != mir.Absent {
		v.register(in, inst.Mask, "vmv0")
	}
	v.vectorResult(in, inst, fields)
	v.stackObjects(in, vectorBase(inst))
	for i, t := range inst.Sources {
		if fields > 0 && i == 0 && inst.Kind == pseudo.Store {
			v.register(in, inst.Args[i], tupleOf(inst, fields, false))
		} else if t != pseudo.Immediate && (!inst.Tied || i > 0) {
			v.vectorOperand(in, inst, inst.Args[i], operandClass(inst, t, inst.SourceGroup(i), inst.Kind == pseudo.Merge && newest))
		}
	}
	if inst.Is(pseudo.RoundsFloat) && inst.Rounding == pseudo.DynamicRounding {
		v.implicit(newest, in, "implicit $frm")
	}
	if inst.Is(pseudo.Saturates) {
		v.implicit(true, in, "implicit-def $vxsat")
	}
	if newest && fields == 0 && !inst.IsSpelledAsNew(in) {
		v.fault(true, in.Pos, "LLVM %d has no %s with these operands", v.release, in.Opcode)
	}
	v.memoryOperand(in, inst.Kind == pseudo.Load, inst.Kind == pseudo.Store)
}

func (v *verifier) vectorResult(in *mir.Instr, inst *pseudo.Inst, fields int) {
	if len(in.Defs) == 0 {
		return
	}
	// A result may not overwrite its mask, unless it is a compare's.
	avoidsV0 := inst.Mask.Kind != mir.Absent && (inst.Result != pseudo.Mask || inst.Kind == pseudo.Scan)
	class := operandClass(inst, inst.Result, inst.ResultGroup(), avoidsV0)
	if fields > 0 {
		class = tupleOf(inst, fields, avoidsV0)
	}
	v.vectorOperand(in, inst, in.Defs[0], class)
	if passthru := inst.Passthru; passthru.Kind != mir.Absent && passthru.Reg != mir.NoReg {
		v.vectorOperand(in, inst, passthru, class)
		if !passthru.Reg.IsVirtual() && !in.Defs[0].Reg.IsVirtual() && passthru.Reg != in.Defs[0].Reg {
			v.fault(true, passthru.Pos, "the passthru of %s is tied to its result, so it must be %s", in.Opcode, in.Defs[0])
		}
		if passthru.Reg.IsVirtual() &&
			slices.ContainsFunc(in.Args, func(o mir.Operand) bool { return isRead(o) && Overlap(o.Reg, in.Defs[0].Reg) }) {
			v.fault(false, passthru.Pos, "llc will copy the passthru of %s to %s, which is also a source", in.Opcode, in.Defs[0].Reg)
		}
	}
	if inst.Is(pseudo.FaultOnlyFirst) {
		v.register(in, in.Defs[1], "gpr")
	}
}

func (v *verifier) vectorOperand(in *mir.Instr, inst *pseudo.Inst, o mir.Operand, class mir.Class) {
	have, _ := registersOf(v.f, o.Reg)
	// Older releases give a scalar move the class of the whole group.
	loose := (inst.Kind == pseudo.Insert || inst.Kind == pseudo.Extract) &&
		v.release < mir.NewestRelease && class == "vr" && have.Registers > 0
	if !loose {
		v.register(in, o, class)
	}
}

func operandClass(inst *pseudo.Inst, t pseudo.Type, group pseudo.LMUL, avoidsV0 bool) mir.Class {
	switch {
	case t == pseudo.Scalar:
		return mir.Class(fmt.Sprint("fpr", inst.SEW))
	case !t.InVectorRegister():
		return "gpr"
	case avoidsV0:
		return group.Class() + "nov0"
	}
	return group.Class()
}

// tupleOf returns the class of the registers that a segment access loads or stores.
func tupleOf(inst *pseudo.Inst, fields int, avoidsV0 bool) mir.Class {
	class := mir.Class(fmt.Sprint("vrn", fields, "m", inst.LMUL.Registers()))
	if avoidsV0 {
		return class + "nov0"
	}
	return class
}
