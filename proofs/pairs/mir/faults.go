package mir

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/assay-tv/assay/ir/mir"
	"github.com/assay-tv/assay/rvv"
)

// newFault refuses a target that later passes may misread or the core may not
// run, unless the source is as bad. No encoding sees these faults, and llc's verifier need not object to them.
func (p *planner) newFault(src, tgt *mir.Module) error {
	if in := p.onlyInTarget((*rvv.Code).HidesRounding); in != nil {
		return p.tgt.RefuseAt(in.Pos, "%s without an operand for the register that holds its rounding mode", in.Opcode)
	}
	if in, extension := p.missingExtension(); in != nil {
		return p.tgt.RefuseAt(in.Pos, "%s in a function without the feature +%s", in.Opcode, extension)
	}
	if in := p.tgt.Find(p.overlapsAnew); in != nil {
		return p.tgt.RefuseAt(in.Pos, "%s with registers that overlap in a reserved way", in.Opcode)
	}
	if in := p.tgt.OverwritesV0(); in != nil && p.src.OverwritesV0() == nil {
		return p.tgt.RefuseAt(in.Pos, "%s, whose mask llc will copy to $v0 while that holds another value,", in.Opcode)
	}
	if in := p.onlyInTarget((*rvv.Code).IgnoresExceptions); in != nil && p.signature.Declared && !p.signature.DefaultRounding {
		return p.tgt.RefuseAt(in.Pos, "nofpexcept on %s, in a strictfp function whose source ignores no exception,", in.Opcode)
	}
	return cmp.Or(p.illFormed(src, tgt), p.newName(tgt), p.newlyClobbered(), p.newStateInHandler(), p.narrowedArgument(), p.changedHeader(),
		p.movedMark(), p.lostAddress(), p.cutRounding(), p.lostEarlyClobber())
}

// onlyInTarget returns the target's first instruction that passes a test, if none of the source does.
func (p *planner) onlyInTarget(test func(*rvv.Code, *mir.Instr) bool) *mir.Instr {
	in := p.tgt.Find(func(in *mir.Instr) bool { return test(p.tgt, in) })
	if in == nil || p.src.Find(func(in *mir.Instr) bool { return test(p.src, in) }) != nil {
		return nil
	}
	return in
}

// illFormed refuses a target that breaks a rule which the source keeps.
func (p *planner) illFormed(src, tgt *mir.Module) error {
	var excused []string
	release, ok := rvv.WellFormedIn(src, p.src.Function)
	if !ok {
		_, rules := rvv.Faults(src, p.src.Function, src.Newest)
		release, excused = src.Newest, slices.Collect(maps.Values(rules))
	}
	faults, rules := rvv.Faults(tgt, p.tgt.Function, min(max(release, tgt.Oldest), tgt.Newest))
	for _, fault := range faults {
		if !slices.Contains(excused, rules[fault]) {
			return p.tgt.RefuseAt(fault.Pos, "ill-formed code (%s)", fault.Msg)
		}
	}
	return nil
}

// overlapsAnew reports whether in, of the target, has a reserved overlap that no such instruction of the source has.
func (p *planner) overlapsAnew(in *mir.Instr) bool {
	return p.tgt.HasReservedOverlap(in) &&
		p.src.Find(func(s *mir.Instr) bool { return s.Opcode == in.Opcode && p.src.HasReservedOverlap(s) }) == nil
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
	for _, text := range p.src.Symbols() {
		objects[symbolObject().FindString(p.src.SymbolName(text))] = true
	}
	for in := range p.tgt.Instrs() {
		if in.IsDebug() {
			continue
		}
		if !uses[use{in.Opcode, len(in.Defs), len(in.Args)}] && p.tgt.IsOpaque(in) {
			return p.tgt.RefuseAt(in.Pos, rvv.NotInStep, in.Opcode)
		}
		for _, o := range in.Args {
			if o.Kind != mir.Symbol {
				continue
			}
			if object := symbolObject().FindString(p.tgt.SymbolName(o.Text)); !objects[object] && mayNotExist(tgt, object) {
				return p.tgt.RefuseAt(o.Pos, "%s, which the source does not name,", o.Text)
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

// symbolObject finds the global or constant in a symbol, without its relocation and offset.
var symbolObject = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[@%&](?:"[^"]*"|\S+)`) })
