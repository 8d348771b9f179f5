package mirmutants

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/assay-tv/assay/ir/mir"
	"github.com/assay-tv/assay/ir/mir/pseudo"
)

// roughChanges are those that need llc's verifier and a real caller as their judges. They
// touch calls, physical registers and control flow, or are likely to break a rule of Machine IR.
func roughChanges() []change {
	return []change{
		{"reuse", false, (*editor).reuse},
		{"bypass", false, (*editor).bypass},
		{"undefined", false, (*editor).undefine},
		{"move", false, (*editor).moveAnywhere},
		{"move", false, (*editor).swapWithNext},
		{"drop", false, (*editor).dropAny},
		{"repeat", false, (*editor).repeat},
		{"physical register", false, (*editor).physicalRegister},
		{"class", false, (*editor).class},
		{"immediate", false, (*editor).anyImmediate},
		{"implicit operand", false, (*editor).dropImplicit},
		{"register flag", false, (*editor).registerFlag},
		{"symbol", false, (*editor).symbol},
		{"branch", false, (*editor).retarget},
		{"memory operand", false, (*editor).memoryOperand},
		{"opcode", false, (*editor).floatOpcode},
	}
}

// chooseIf draws an instruction that fits, in place of the one that was chosen.
func (e *editor) chooseIf(fits func(*mir.Instr) bool) bool {
	seen := 0
	for _, b := range e.f.Blocks {
		for _, in := range b.Instrs {
			if !fits(in) {
				continue
			}
			seen++
			if e.IntN(seen) == 0 {
				e.block, e.in = b, in
			}
		}
	}
	return seen > 0
}

// chooseArg draws an instruction and one of its operands that fits, or returns nil.
func (e *editor) chooseArg(fits func(mir.Operand) bool) *mir.Operand {
	if !e.chooseIf(func(in *mir.Instr) bool { return slices.ContainsFunc(in.Args, fits) }) {
		return nil
	}
	for {
		if o := &e.in.Args[e.IntN(len(e.in.Args))]; fits(*o) {
			return o
		}
	}
}

func anyInstr(*mir.Instr) bool { return true }

func definesVirtual(in *mir.Instr) bool { return len(in.Defs) == 1 && in.Defs[0].Reg.IsVirtual() }

func readsVirtual(o mir.Operand) bool { return o.IsUse() && o.Reg.IsVirtual() }

func (e *editor) replaceUses(old, with mir.Reg) {
	for _, b := range e.f.Blocks {
		for _, in := range b.Instrs {
			for i := range in.Args {
				if in.Args[i].Reg == old {
					in.Args[i].Reg = with
				}
			}
		}
	}
}

// reuse takes the result of an earlier instruction with the same opcode, as a careless CSE would.
func (e *editor) reuse() bool {
	earlier := func(in *mir.Instr) (twins []mir.Reg) {
		for _, b := range e.f.Blocks {
			for _, other := range b.Instrs {
				if other == in {
					return twins
				}
				if other.Opcode == in.Opcode && definesVirtual(other) && e.f.Classes[other.Defs[0].Reg] == e.f.Classes[in.Defs[0].Reg] {
					twins = append(twins, other.Defs[0].Reg)
				}
			}
		}
		return twins
	}
	if !e.chooseIf(func(in *mir.Instr) bool { return definesVirtual(in) && len(earlier(in)) > 0 }) {
		return false
	}
	e.replaceUses(e.in.Defs[0].Reg, pick(e.Rand, earlier(e.in)))
	e.remove()
	return true
}

// bypass turns an instruction into a copy of one of its operands, as when an extension is thought to be redundant.
func (e *editor) bypass() bool {
	o := e.chooseArg(readsVirtual)
	if o == nil || !definesVirtual(e.in) || e.in.Opcode == "PHI" || !sameSize(e.f.Classes[o.Reg], e.f.Classes[e.in.Defs[0].Reg]) {
		return false
	}
	*e.in = *copyOf(o.Reg, e.in.Defs[0].Reg)
	return true
}

// undefine makes a result undefined, or gives an undefined one to a single use.
func (e *editor) undefine() bool {
	if e.IntN(2) == 0 {
		if !definesVirtual(e.in) {
			return false
		}
		*e.in = mir.Instr{Opcode: "IMPLICIT_DEF", Defs: []mir.Operand{mir.Use(e.in.Defs[0].Reg)}}
		return true
	}
	o := e.chooseArg(readsVirtual)
	if o == nil {
		return false
	}
	o.Reg = e.newRegister(e.f.Classes[o.Reg])
	entry := e.f.Blocks[0]
	entry.Instrs = slices.Insert(entry.Instrs, 0, &mir.Instr{Opcode: "IMPLICIT_DEF", Defs: []mir.Operand{mir.Use(o.Reg)}})
	return true
}

func (e *editor) newRegister(class mir.Class) mir.Reg {
	for n := len(e.f.Classes); ; n++ {
		if r := mir.Reg(fmt.Sprint("%", n)); e.f.Classes[r] == "" {
			e.f.Classes[r] = class
			return r
		}
	}
}

// moveAnywhere moves any instruction, even a copy to a physical register or a branch.
func (e *editor) moveAnywhere() bool {
	e.chooseIf(anyInstr)
	e.remove()
	to := pick(e.Rand, []*mir.Block{e.block, pick(e.Rand, e.f.Blocks)})
	to.Instrs = slices.Insert(to.Instrs, e.IntN(len(to.Instrs)+1), e.in)
	return true
}

func (e *editor) swapWithNext() bool {
	list := e.block.Instrs
	at := slices.Index(list, e.in)
	if at+1 == len(list) {
		return false
	}
	list[at], list[at+1] = list[at+1], list[at]
	return true
}

// dropAny takes out an instruction that has no virtual result: a store, a call, a branch, a return or a write of a CSR.
func (e *editor) dropAny() bool {
	if !e.chooseIf(func(in *mir.Instr) bool { return !definesVirtual(in) }) {
		return false
	}
	e.remove()
	return true
}

// repeat executes an instruction a second time, somewhere later. The copy's result is not used.
func (e *editor) repeat() bool {
	again := e.in.Clone()
	for i, d := range again.Defs {
		if d.Reg.IsVirtual() {
			again.Defs[i].Reg = e.newRegister(e.f.Classes[d.Reg])
		}
	}
	to := pick(e.Rand, e.f.Blocks[slices.Index(e.f.Blocks, e.block):])
	first := slices.Index(to.Instrs, e.in) + 1
	to.Instrs = slices.Insert(to.Instrs, first+e.IntN(max(len(to.Instrs)-first, 1)), again)
	return true
}

var registerNumber = regexp.MustCompile(`\d+`)

// physicalRegister names a neighbouring register, or any other of the same bank.
func (e *editor) physicalRegister() bool {
	numbered := func(o mir.Operand) bool { return physical.MatchString(string(o.Reg)) }
	var o *mir.Operand
	if e.IntN(2) == 0 {
		o = e.chooseArg(numbered)
	} else if e.chooseIf(func(in *mir.Instr) bool { return len(in.Defs) > 0 && numbered(in.Defs[0]) }) {
		o = &e.in.Defs[0]
	}
	if o == nil {
		return false
	}
	name := string(o.Reg)
	digits := registerNumber.FindString(name)
	o.Reg = mir.Reg(strings.Replace(name, digits, fmt.Sprint(pick(e.Rand, []int{0, 8, 9, 10, 11, 12, e.IntN(32)})), 1))
	return true
}

// class gives a virtual register a class that is easily mistaken for its own.
func (e *editor) class() bool {
	if len(e.f.Classes) == 0 {
		return false
	}
	r := pick(e.Rand, slices.Sorted(maps.Keys(e.f.Classes)))
	for _, family := range []string{
		"gpr gprnox0 gprc gprjalr fpr64", "fpr16 fpr32 fpr64", "vr vrnov0 vmv0", "vr vrm2 vrm2nov0", "vrm4 vrm4nov0 vrm2", "vrm8 vrm8nov0",
	} {
		if names := strings.Fields(family); slices.Contains(names, string(e.f.Classes[r])) {
			e.f.Classes[r] = mir.Class(pick(e.Rand, names))
			return true
		}
	}
	return false
}

// anyImmediate changes any immediate operand, perhaps to a value that its field cannot hold.
func (e *editor) anyImmediate() bool {
	o := e.chooseArg(func(o mir.Operand) bool { return o.Kind == mir.Immediate })
	if o == nil {
		return false
	}
	*o = mir.Imm(pick(e.Rand, []int64{o.Imm - 1, o.Imm + 1, o.Imm ^ 2, o.Imm + 32, o.Imm + 64, o.Imm + 4096, pseudo.DynamicRounding}))
	return true
}

func (e *editor) dropImplicit() bool {
	o := e.chooseArg(func(o mir.Operand) bool { return o.Flags&(mir.Implicit|mir.ImplicitDef) != 0 })
	if o == nil {
		return false
	}
	dropped := o.Reg
	e.in.Args = slices.DeleteFunc(e.in.Args, func(a mir.Operand) bool { return a.Reg == dropped && a.Flags&(mir.Implicit|mir.ImplicitDef) != 0 })
	return true
}

// registerFlag makes a claim about liveness that the register allocator will believe.
func (e *editor) registerFlag() bool {
	if len(e.in.Defs) > 0 && e.IntN(2) == 0 {
		e.in.Defs[0].Flags ^= pick(e.Rand, []mir.RegFlags{mir.Dead, mir.EarlyClobber})
		return true
	}
	o := e.chooseArg(func(o mir.Operand) bool { return o.IsUse() && o.Reg != mir.NoReg })
	if o != nil {
		o.Flags ^= pick(e.Rand, []mir.RegFlags{mir.Undef, mir.Killed})
	}
	return o != nil
}

// symbol names another global, stack object, constant or subregister of the function, or adds an offset.
func (e *editor) symbol() bool {
	isSymbol := func(o mir.Operand) bool { return o.Kind == mir.Symbol }
	other, o := e.chooseArg(isSymbol), e.chooseArg(isSymbol)
	if o == nil {
		return false
	}
	if strings.Contains(o.Text, "@") && e.IntN(2) == 0 {
		base, _, _ := strings.Cut(o.Text, " + ")
		o.Text = base + pick(e.Rand, []string{"", " + 4", " + 8", " + 4096"})
		return true
	}
	// The target flags stay, since they say which part of the address is meant.
	name := func(text string) int { return strings.IndexAny(text, "@%&") }
	from, to := name(other.Text), name(o.Text)
	if from < 0 || to < 0 || other.Text[from] != o.Text[to] {
		return false
	}
	o.Text = o.Text[:to] + other.Text[from:]
	return true
}

// retarget exchanges two of the blocks that a block's branches or a PHI name, or names another.
func (e *editor) retarget() bool {
	o := e.chooseArg(func(o mir.Operand) bool { return o.Kind == mir.BlockRef })
	if o == nil {
		return false
	}
	var others []*mir.Operand
	for _, in := range e.block.Instrs {
		for i, a := range in.Args {
			if a.Kind == mir.BlockRef && a.Imm != o.Imm && (in == e.in || in.Opcode != "PHI" && e.in.Opcode != "PHI") {
				others = append(others, &in.Args[i])
			}
		}
	}
	if len(others) == 0 || e.IntN(4) == 0 {
		o.Imm = int64(pick(e.Rand, e.f.Blocks).Number)
		return true
	}
	other := pick(e.Rand, others)
	o.Imm, other.Imm = other.Imm, o.Imm
	return true
}

// memoryOperand drops what an instruction says of its access, takes another's, or claims more.
func (e *editor) memoryOperand() bool {
	accesses := func(in *mir.Instr) bool { return in.Memory != "" }
	if !e.chooseIf(accesses) {
		return false
	}
	other := e.in.Memory
	e.chooseIf(accesses)
	e.in.Memory = pick(e.Rand, []string{"", other, strings.Replace(e.in.Memory, "load ", "dereferenceable invariant load ", 1)})
	return true
}

var floatFamilies = []string{
	"FADD_S FSUB_S FMUL_S FDIV_S", "FADD_D FSUB_D FMUL_D FDIV_D", "FSGNJ_S FSGNJN_S FSGNJX_S FMIN_S FMAX_S", "FSGNJ_D FSGNJN_D FSGNJX_D FMIN_D FMAX_D",
	"FEQ_S FLT_S FLE_S", "FEQ_D FLT_D FLE_D", "FMADD_S FMSUB_S FNMADD_S FNMSUB_S", "FMADD_D FMSUB_D FNMADD_D FNMSUB_D",
	"FCVT_W_S FCVT_WU_S FCVT_L_S FCVT_LU_S", "FCVT_W_D FCVT_WU_D FCVT_L_D FCVT_LU_D", "FCVT_D_W FCVT_D_WU FCVT_D_L FCVT_D_LU",
	"FCVT_S_W FCVT_S_WU FCVT_S_L FCVT_S_LU",
}

func (e *editor) floatOpcode() bool {
	names := strings.Fields(pick(e.Rand, floatFamilies))
	if !e.chooseIf(func(in *mir.Instr) bool { return slices.Contains(names, in.Opcode) }) {
		return false
	}
	e.in.Opcode = pick(e.Rand, names)
	return true
}
