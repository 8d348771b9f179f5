// Package inline is the pass mandatory-inlining. It inlines calls of
// [transparent] functions, and of closures that are applied where they are made.
package inline

import (
	"cmp"
	"slices"
	"strings"

	"github.com/assay-tv/assay/ir"
	"github.com/assay-tv/assay/ir/sil"
	"github.com/assay-tv/assay/transforms/internal/eliminator"
	"github.com/assay-tv/assay/transforms/internal/raise"
	"github.com/assay-tv/assay/transforms/internal/rc"
	"github.com/assay-tv/assay/transforms/internal/siledit"
)

// maxInstrs stops the growth of a function, which nested transparent calls make exponential.
const maxInstrs = 20000

// Run inlines throughout m. The notes say which calls it left alone, and why.
func Run(m *sil.Module) (*sil.Module, []*ir.Diagnostic) {
	in := &inliner{module: m, recursive: recursiveFunctions(m)}
	out, notes := siledit.Each(m, func(f *sil.Function) (bool, *ir.Diagnostic) { return in.function(f), nil })
	return out, append(notes, in.notes...)
}

type inliner struct {
	module    *sil.Module
	recursive map[string]bool
	notes     []*ir.Diagnostic
}

// recursiveFunctions returns those that refer to themselves through functions that could be inlined.
func recursiveFunctions(m *sil.Module) map[string]bool {
	refs, recursive := make([][]int, len(m.Functions)), map[string]bool{}
	index := map[string]int{}
	for i, f := range m.Functions {
		index[f.Name] = i
	}
	for i, f := range m.Functions {
		uses := f.Uses()
		for in := range f.Instrs {
			j, ok := index[in.Symbol]
			if in.Op == sil.OpFunctionRef && ok && (m.Functions[j].Attrs.Has("transparent") || slices.ContainsFunc(uses[in.Results[0]], makesClosure)) {
				refs[i] = append(refs[i], j)
			}
		}
	}
	for _, cycle := range ir.Components(refs) {
		for _, i := range cycle {
			recursive[m.Functions[i].Name] = len(cycle) > 1 || slices.Contains(refs[i], i)
		}
	}
	return recursive
}

func makesClosure(u sil.Operand) bool {
	return u.Instr.Op == sil.OpPartialApply || u.Instr.Op == sil.OpThinToThickFunction
}

func (n *inliner) function(f *sil.Function) (changed bool) {
	refused := map[sil.Value]bool{} // by callee value
	for size := 0; ; {
		b, i, callee := n.nextCall(f, refused)
		if callee == nil {
			return changed
		}
		for _, block := range callee.Blocks {
			size += len(block.Instrs)
		}
		call, why := f.Blocks[b].Instrs[i], "its body does not fit the ownership at the call"
		body, note := matchForm(n.module, callee, f)
		switch {
		case n.recursive[callee.Name]:
			why = "it is recursive"
		case size > maxInstrs:
			why = "the caller would grow too large"
		case boundToItsFrame(callee) != "":
			why = boundToItsFrame(callee)
		case slices.ContainsFunc(naming(f, call).Subs, (*sil.Type).NeedsLowering):
			why = "a type argument is a function or a metatype"
		case note != nil:
			why = note.Msg
		case siledit.Try(f, func(f *sil.Function) bool { return inlineAt(n.module, f, f.Blocks[b].Instrs[i], body) }):
			changed = true
			continue
		}
		refused[call.Args[0]] = true
		n.notes = append(n.notes, f.Source.Errorf(call.Pos, "@%s is not inlined into @%s: %s", callee.Name, f.Name, why))
	}
}

// nextCall returns the place of the first call to inline, and its callee.
func (n *inliner) nextCall(f *sil.Function, refused map[sil.Value]bool) (block, index int, callee *sil.Function) {
	for _, b := range f.Graph().Order() {
		for i, in := range f.Blocks[b].Instrs {
			if !in.Op.IsCall() || in.Op == sil.OpPartialApply || refused[in.Args[0]] {
				continue
			}
			named := naming(f, in)
			callee := rc.Callee(n.module, f, named)
			if callee != nil && callee.HasBody() && (callee.Attrs.Has("transparent") || named != in && !callee.Attrs.Has("noinline")) {
				return b, i, callee
			}
		}
	}
	return 0, 0, nil
}

// naming returns the instruction that names a call's callee and its type arguments: the call, or what made the closure.
func naming(f *sil.Function, call *sil.Instr) *sil.Instr {
	return cmp.Or(closureOf(f, call.Args[0]), call)
}

// boundToItsFrame names what in a callee has a meaning only there, or returns "".
func boundToItsFrame(callee *sil.Function) (why string) {
	switch text := callee.String(); {
	case strings.Contains(text, "@dynamic_self"):
		return "it uses the dynamic type of its own self"
	case strings.Contains(text, "@pack_element"), strings.Contains(text, "Pack{"):
		return "it uses a parameter pack"
	}
	return ""
}

// matchForm returns callee with ownership if and only if caller has it.
func matchForm(m *sil.Module, callee, caller *sil.Function) (*sil.Function, *ir.Diagnostic) {
	if note := siledit.Invalid(callee); note != nil || callee.IsOSSA() == caller.IsOSSA() {
		return callee, note
	}
	var note *ir.Diagnostic
	callee = callee.Clone()
	if callee.IsOSSA() {
		_, note = eliminator.Lower(callee)
	} else {
		_, note = raise.Raise(m, callee)
	}
	return callee, note
}

func inlineAt(m *sil.Module, f *sil.Function, call *sil.Instr, callee *sil.Function) bool {
	siledit.SplitCriticalEdges(f)
	closure := closureOf(f, call.Args[0])
	if closure != nil && !callDirectly(f, call, closure) || len(call.Args)-1 != len(callee.Blocks[0].Args) {
		return false
	}
	ref := f.Def(call.Args[0])
	if !splice(m, f, call, callee) {
		return false
	}
	siledit.RemoveUnreachable(f)
	siledit.MergeBlocks(f)
	siledit.RemoveUnused(f, func(in *sil.Instr) bool { return in.Op == sil.OpFunctionRef && in.Symbol == ref.Symbol })
	return true
}
