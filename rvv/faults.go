package rvv

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/assay-tv/assay/ir/mir"
	"github.com/assay-tv/assay/ir/mir/pseudo"
)

// newFault refuses a target that later passes may misread or the core may not
// run, unless the source is as bad. No encoding sees these faults, and llc's verifier need not object to them.
func (p *planner) newFault(src, tgt *mir.Module) error {
	if in := p.onlyInTarget((*side).hidesRounding); in != nil {
		return p.tgt.refuseAt(in.Pos, "%s without an operand for the register that holds its rounding mode", in.Opcode)
	}
	if in, extension := p.missingExtension(); in != nil {
		return p.tgt.refuseAt(in.Pos, "%s in a function without the feature +%s", in.Opcode, extension)
	}
	if in := p.tgt.find(p.overlapsAnew); in != nil {
		return p.tgt.refuseAt(in.Pos, "%s with registers that overlap in a reserved way", in.Opcode)
	}
	if in := p.tgt.overwritesV0(); in != nil && p.src.overwritesV0() == nil {
		return p.tgt.refuseAt(in.Pos, "%s, whose mask llc will copy to $v0 while that holds another value,", in.Opcode)
	}
	if in := p.onlyInTarget((*side).ignoresExceptions); in != nil && p.signature.Declared && !p.signature.DefaultRounding {
		return p.tgt.refuseAt(in.Pos, "nofpexcept on %s, in a strictfp function whose source ignores no exception,", in.Opcode)
	}
	return cmp.Or(p.illFormed(src, tgt), p.newName(tgt), p.newlyClobbered(), p.newStateInHandler(), p.narrowedArgument(), p.changedHeader(),
		p.changedLabel(), p.lostAddress(), p.cutRounding(), p.changedFrameMarks(), p.lostEarlyClobber())
}

// onlyInTarget returns the target's first instruction that passes a test, if none of the source does.
func (p *planner) onlyInTarget(test func(*side, *mir.Instr) bool) *mir.Instr {
	in := p.tgt.find(func(in *mir.Instr) bool { return test(p.tgt, in) })
	if in == nil || p.src.find(func(in *mir.Instr) bool { return test(p.src, in) }) != nil {
		return nil
	}
	return in
}

// illFormed refuses a target that breaks a rule which the source keeps.
func (p *planner) illFormed(src, tgt *mir.Module) error {
	var excused []string
	release, ok := wellFormedIn(src, p.src.Function)
	if !ok {
		release, excused = src.Newest, slices.Collect(maps.Values(verify(src, p.src.Function, src.Newest).rules))
	}
	v := verify(tgt, p.tgt.Function, min(max(release, tgt.Oldest), tgt.Newest))
	for _, fault := range v.faults() {
		if !slices.Contains(excused, v.rules[fault]) {
			return p.tgt.refuseAt(fault.Pos, "ill-formed code (%s)", fault.Msg)
		}
	}
	return nil
}

// ignoresExceptions reports whether in may raise an exception that it tells later passes to ignore.
func (s *side) ignoresExceptions(in *mir.Instr) bool {
	if !in.HasFlag("nofpexcept") {
		return false
	}
	if inst, _ := pseudo.Decode(in, s.release); inst != nil {
		return inst.Is(pseudo.Raises)
	}
	f, ok := parseScalarFloat(in.Opcode)
	return !ok || f.raises()
}

// overlapsAnew reports whether in, of the target, has a reserved overlap that no such instruction of the source has.
func (p *planner) overlapsAnew(in *mir.Instr) bool {
	return p.tgt.hasReservedOverlap(in) && p.src.find(func(s *mir.Instr) bool { return s.Opcode == in.Opcode && p.src.hasReservedOverlap(s) }) == nil
}

// hasReservedOverlap reports whether the physical operands of a pseudo share
// registers in a way that the V specification reserves.
func (s *side) hasReservedOverlap(in *mir.Instr) bool {
	inst, fields, _ := decodeAccessOrPseudo(in, s.release)
	if inst != nil && readsAtTwoWidths(inst) {
		return true
	}
	if inst == nil || inst.Kind == pseudo.Reduce || len(in.Defs) == 0 {
		return false
	}
	result := in.Defs[0].Reg
	first, size, _ := physical(result)
	forbidsAny := fields > 0 || slices.Contains([]pseudo.Kind{pseudo.Gather, pseudo.SlideUp, pseudo.Slide1Up, pseudo.Compress, pseudo.Scan}, inst.Kind)
	for i, t := range inst.Sources {
		if !t.InVectorRegister() || !overlap(result, inst.Args[i].Reg) {
			continue
		}
		from, part, _ := physical(inst.Args[i].Reg)
		narrows, widens := inst.Width(inst.Result) < inst.Width(t), inst.Width(inst.Result) > inst.Width(t)
		if forbidsAny || narrows && from != first || widens && (inst.SourceGroup(i) < 0 || from+part.registers != first+size.registers) {
			return true
		}
	}
	return false
}

// readsAtTwoWidths reports whether a physical register supplies lanes of two widths, where those of a mask have one bit.
func readsAtTwoWidths(inst *pseudo.Inst) bool {
	operands, types := append(slices.Clone(inst.Args), inst.Mask), append(slices.Clone(inst.Sources), pseudo.Mask)
	if inst.Is(pseudo.Accumulates) {
		operands, types = append(operands, inst.Passthru), append(types, inst.Result)
	}
	for i, x := range types {
		for j, y := range types[:i] {
			if x.InVectorRegister() && inst.Width(x) != inst.Width(y) && overlap(operands[i].Reg, operands[j].Reg) {
				return true
			}
		}
	}
	return false
}

// newName refuses an opcode or an object that may not exist. Code that never runs, or whose result is unused, may hold one.
func (p *planner) newName(tgt *mir.Module) error {
	type use struct {
		opcode        string
		results, args int
	}
	uses, objects := map[use]bool{}, map[string]bool{}
	for in := range p.src.Instrs() {
		uses[use{in.Opcode, len(in.Defs), len(in.Args)}] = true
	}
	for _, text := range p.src.symbolOperands() {
		objects[symbolObject().FindString(p.src.symbolName(text))] = true
	}
	for in := range p.tgt.Instrs() {
		if in.IsDebug() {
			continue
		}
		if !uses[use{in.Opcode, len(in.Defs), len(in.Args)}] && p.tgt.isOpaque(in) {
			return p.tgt.refuseAt(in.Pos, notInStep, in.Opcode)
		}
		for _, o := range in.Args {
			if o.Kind != mir.Symbol {
				continue
			}
			if object := symbolObject().FindString(p.tgt.symbolName(o.Text)); !objects[object] && mayNotExist(tgt, object) {
				return p.tgt.refuseAt(o.Pos, "%s, which the source does not name,", o.Text)
			}
		}
	}
	return nil
}

// mayNotExist reports whether an object is an entry of one of the function's tables, or a global that the embedded IR lacks.
func mayNotExist(m *mir.Module, object string) bool {
	if name, global := strings.CutPrefix(object, "@"); global {
		name = strings.Trim(name, `"`)
		return m.IR != nil && m.IR.Func(name) == nil && m.IR.Global(name) == nil
	}
	return strings.HasPrefix(object, "%") && !strings.HasPrefix(object, "%subreg.")
}
