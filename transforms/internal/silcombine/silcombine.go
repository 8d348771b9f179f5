// Package silcombine is the pass sil-combine: peepholes on reference counting.
package silcombine

import (
	"slices"

	"github.com/assay-tv/assay/ir"
	"github.com/assay-tv/assay/ir/sil"
	"github.com/assay-tv/assay/transforms/internal/ossa"
	"github.com/assay-tv/assay/transforms/internal/rc"
	"github.com/assay-tv/assay/transforms/internal/siledit"
)

// peephole rewrites the instructions that match accepts. Rewrite may still decline,
// and then its edits are discarded, as they are if the verifier objects.
type peephole struct {
	name    string
	match   func(f *sil.Function, in *sil.Instr) bool
	rewrite func(e *siledit.Editor, in *sil.Instr) bool
}

var peepholes = []peephole{
	{"trivial-value", countsNothing, bypass},
	{"copy-then-destroy", isDestroyedNext, cancelWithNext},
	{"projection-of-aggregate", projectsAggregate, foldProjection},
	{"count-of-known-case", countsKnownCase, countPayload},
	{"switch-on-known-case", switchesOnKnownCase, foldSwitch},
	{"dead-closure", isClosure, removeClosure},
}

// Run applies the peepholes to every function of m until none fires. The notes say which it left alone, and why.
func Run(m *sil.Module) (*sil.Module, []*ir.Diagnostic) {
	return siledit.Each(m, func(f *sil.Function) (bool, *ir.Diagnostic) { return combine(f, peepholes), nil })
}

func combine(f *sil.Function, table []peephole) (changed bool) {
	for ; ; changed = true {
		again := false
		for b := 0; b < len(f.Blocks); b++ {
			for i := 0; b < len(f.Blocks) && i < len(f.Blocks[b].Instrs); i++ {
				again = slices.ContainsFunc(table, func(p peephole) bool { return p.fire(f, b, i) }) || again
			}
		}
		if !again {
			return changed
		}
	}
}

func (p peephole) fire(f *sil.Function, b, i int) bool {
	return p.match(f, f.Blocks[b].Instrs[i]) && siledit.Try(f, func(f *sil.Function) bool {
		e := siledit.Edit(f)
		defer e.Commit()
		return p.rewrite(e, f.Blocks[b].Instrs[i])
	})
}

func isCount(in *sil.Instr) bool { return rc.IsRetain(in) || rc.IsRelease(in) }

// countsNothing matches a retain or release of a value that holds no reference.
func countsNothing(f *sil.Function, in *sil.Instr) bool {
	if !isCount(in) || f.IsNoCopy(f.TypeOf(in.Args[0])) {
		return false
	}
	t, def := f.TypeOf(in.Args[0]), f.Def(in.Args[0])
	return f.IsTrivial(t) && !f.Layout(t).NoEscape || def != nil && (def.Op == sil.OpThinToThickFunction ||
		def.Op == sil.OpEnum && (len(def.Args) == 0 || f.IsTrivial(f.TypeOf(def.Args[0]))))
}

func bypass(e *siledit.Editor, in *sil.Instr) bool {
	e.Bypass(in)
	return true
}

func next(in *sil.Instr) *sil.Instr {
	rest := in.Block.Instrs[slices.Index(in.Block.Instrs, in)+1:]
	return rest[slices.IndexFunc(rest, func(n *sil.Instr) bool { return n.Op != sil.OpDebugValue })]
}

// isDestroyedNext matches a retain or copy that the next instruction undoes, on the copy or on the original.
func isDestroyedNext(f *sil.Function, in *sil.Instr) bool {
	if !rc.IsRetain(in) || f.IsNoCopy(f.TypeOf(in.Args[0])) {
		return false
	}
	n := next(in)
	return rc.IsRelease(n) && (n.Args[0] == in.Args[0] || slices.Contains(in.Results, n.Args[0]))
}

func cancelWithNext(e *siledit.Editor, in *sil.Instr) bool {
	e.Remove(next(in))
	return bypass(e, in)
}

// projectsAggregate matches a projection of a struct, tuple or enum that was built here.
func projectsAggregate(f *sil.Function, in *sil.Instr) bool {
	if len(in.Args) == 0 || f.Def(in.Args[0]) == nil || f.IsNoCopy(f.TypeOf(in.Args[0])) {
		return false
	}
	switch def := f.Def(in.Args[0]); in.Op {
	case sil.OpStructExtract, sil.OpDestructureStruct:
		return def.Op == sil.OpStruct
	case sil.OpTupleExtract, sil.OpDestructureTuple:
		return def.Op == sil.OpTuple
	case sil.OpUncheckedEnumData:
		return def.Op == sil.OpEnum && def.Field() == in.Field()
	}
	return false
}

func foldProjection(e *siledit.Editor, in *sil.Instr) bool {
	whole := e.F.Def(in.Args[0])
	parts := whole.Args
	switch i := in.Index(); in.Op {
	case sil.OpStructExtract:
		i = e.F.Layout(e.F.TypeOf(in.Args[0])).Field(in.Field())
		fallthrough
	case sil.OpTupleExtract:
		if i < 0 || i >= len(parts) {
			return false
		}
		parts = parts[i : i+1]
	}
	if len(parts) != len(in.Results) {
		return false
	}
	for i, v := range in.Results {
		e.Replace(v, parts[i])
	}
	e.Remove(in)
	removeIfOnlyUsedBy(e, whole, in)
	return true
}

func removeIfOnlyUsedBy(e *siledit.Editor, def, user *sil.Instr) {
	if len(e.F.Uses()[def.Results[0]]) == 1 && slices.Contains(user.Args, def.Results[0]) {
		e.Remove(def)
	}
}

// countsKnownCase matches a retain or release of an enum that was built here with a payload.
func countsKnownCase(f *sil.Function, in *sil.Instr) bool {
	if !isCount(in) || in.Op == sil.OpCopyValue || f.IsNoCopy(f.TypeOf(in.Args[0])) {
		return false
	}
	def := f.Def(in.Args[0])
	return def != nil && def.Op == sil.OpEnum && len(def.Args) == 1
}

func countPayload(e *siledit.Editor, in *sil.Instr) bool {
	whole := e.F.Def(in.Args[0])
	switch payload := whole.Args[0]; {
	case in.Op == sil.OpDestroyValue:
		e.Swap(in, siledit.CopyForm.Destroy(e.F, payload)...)
	case rc.IsRetain(in):
		e.Swap(in, siledit.Retain(e.F, payload)...)
	default:
		e.Swap(in, siledit.Release(e.F, payload)...)
	}
	removeIfOnlyUsedBy(e, whole, in)
	return true
}

func switchesOnKnownCase(f *sil.Function, in *sil.Instr) bool {
	return in.Op == sil.OpSwitchEnum && f.Def(in.Args[0]) != nil && f.Def(in.Args[0]).Op == sil.OpEnum && !f.IsNoCopy(f.TypeOf(in.Args[0]))
}

func foldSwitch(e *siledit.Editor, in *sil.Instr) bool {
	whole := e.F.Def(in.Args[0])
	edge := slices.IndexFunc(in.Members, func(m sil.Member) bool { return m.Name() == whole.Field() })
	if edge < 0 {
		edge = len(in.Members)
	}
	if edge >= len(in.Targets) {
		return false
	}
	// A default gets the whole enum, unless it stands for a single case.
	to, passed := in.Targets[edge].Block, whole.Args
	if len(to.Args) == 1 && e.F.TypeOf(to.Args[0]).Equal(e.F.TypeOf(in.Args[0])) {
		passed = in.Args
	} else {
		removeIfOnlyUsedBy(e, whole, in)
	}
	if len(to.Args) > len(passed) {
		return false
	}
	e.Swap(in, siledit.Branch(to, passed[:len(to.Args)]...))
	e.Commit()
	siledit.RemoveUnreachable(e.F)
	siledit.MergeBlocks(e.F)
	return true
}

func isClosure(_ *sil.Function, in *sil.Instr) bool {
	return in.Op == sil.OpPartialApply || in.Op == sil.OpThinToThickFunction
}

func removeClosure(e *siledit.Editor, in *sil.Instr) bool { return ossa.RemoveDeadClosure(e.F, in) }
