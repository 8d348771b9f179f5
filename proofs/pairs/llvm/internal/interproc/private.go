package interproc

import (
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/ir/llvm/callsite"
)

// Private is an internal variable whose address goes nowhere, so that only code that names it can reach it.
type Private struct {
	Name   string
	direct map[*llvm.Instr]bool
	modes  map[string]llvm.ModRef // what each function does to it, callees aside
}

// Privates returns the variables that src names and that are private in the modules of both functions.
func Privates(src, tgt *llvm.Function) []*Private {
	var found []*Private
	for _, g := range globalsOf(src) {
		p := &Private{g.Name, map[*llvm.Instr]bool{}, map[string]llvm.ModRef{}}
		if !g.Constant && p.survey(src) && p.survey(tgt) {
			found = append(found, p)
		}
	}
	return found
}

func (p *Private) survey(f *llvm.Function) bool {
	g := f.Parent.Global(p.Name)
	if g == nil || g.Parent.Global(p.Name) != g {
		return false
	}
	uses, all := usesOfGlobal(g.Parent, g)
	if !all {
		return false
	}
	for _, u := range uses {
		// The callee gets the pointer, and its own check would not know that it may be this one.
		if u.in.Call != nil && callsite.Intrinsic(u.in) == "" {
			return false
		}
		p.modes[u.in.Parent.Parent.Name] |= u.mode
	}
	for _, h := range globalsOf(f) {
		if h.Name == p.Name {
			for _, u := range pointerUses(f, h) {
				p.direct[u.in], all = true, all && !u.kept
			}
		}
	}
	return all
}

// MayBeOperandOf reports whether an instruction of the two functions may be given a pointer to the variable.
func (p *Private) MayBeOperandOf(in *llvm.Instr) bool { return p.direct[in] }

// HiddenFrom reports whether a call of f cannot access the variable in the given way.
func (p *Private) HiddenFrom(f *llvm.Function, mode llvm.ModRef) bool {
	for work, i := []*llvm.Function{f}, 0; i < len(work); i++ {
		f := work[i]
		if f == nil || !f.HasExactDefinition() {
			if f == nil || !staysOutside(f, mode) {
				return false
			}
			continue
		}
		if p.modes[f.Name]&mode != 0 {
			return false
		}
		for in := range f.Instrs() {
			if max(in.Ordering, in.FailureOrdering) > llvm.Monotonic || in.Call != nil && len(in.Call.Bundles) > 0 {
				return false
			}
			if in.Call != nil && !slices.Contains(work, in.Callee()) {
				work = append(work, in.Callee())
			}
		}
	}
	return true
}

// staysOutside reports whether a function neither calls back into the module nor waits for a thread that does.
func staysOutside(f *llvm.Function, mode llvm.ModRef) bool {
	if a := f.Attrs.Get(llvm.AttrMemory); a != nil && a.Memory[llvm.OtherMem]&mode == 0 {
		return true
	}
	return f.Attrs.Has(llvm.AttrNoCallback) && f.Attrs.Has(llvm.AttrNoSync) && f.IsDeclaration() ||
		len(only(f.Attrs, llvm.AttrReadNone, llvm.AttrArgMemOnly, llvm.AttrInaccessibleMemOnly, llvm.AttrInaccessibleMemOrArgMemOnly)) > 0
}
