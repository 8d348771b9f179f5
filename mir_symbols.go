package assay

import (
	"slices"

	"github.com/assay-tv/assay/ir/mir"
	"github.com/assay-tv/assay/proofs/pairs/llvm/module"
	"github.com/assay-tv/assay/semantics"
)

// differences compares the embedded IR modules, and then adds what only the
// machine code shows: a function that has lost its code, and data that the IR
// bodies, which may be stubs, do not name.
func (u mirUnit) differences(target unit) []semantics.Difference {
	src, tgt := u.Module, target.(mirUnit).Module
	var found []semantics.Difference
	if src.IR != nil && tgt.IR != nil {
		found = module.Differences(src.IR, tgt.IR, nil)
	}
	add := func(d semantics.Difference) {
		if !slices.ContainsFunc(found, func(other semantics.Difference) bool { return other.Symbol == d.Symbol }) {
			found = append(found, d)
		}
	}
	named := tgt.NamedGlobals()
	for _, f := range src.Functions {
		kept := tgt.Function(f.Name)
		if len(f.Blocks) > 0 && (kept == nil || len(kept.Blocks) == 0) && (named[f.Name] || !isDropped(src, tgt, f.Name)) {
			add(semantics.Difference{Symbol: f.Name, Source: f.Pos,
				Reason: "the target has no machine code for this function", Wrong: true})
		}
	}
	if src.IR == nil || tgt.IR == nil {
		return found
	}
	for _, g := range src.IR.Globals {
		if h := tgt.IR.Global(g.Name); named[g.Name] && g.Init != nil && (h == nil || h.Init == nil || !module.SameInitialValue(g, h)) {
			add(semantics.Difference{Symbol: g.Name, Source: g.Pos,
				Reason: "the target's machine code names this variable, whose initial value has changed"})
		}
	}
	return found
}

// isDropped reports whether a function that other modules cannot count on has left the embedded IR too.
func isDropped(src, tgt *mir.Module, name string) bool {
	if src.IR == nil || src.IR.Func(name) == nil || tgt.IR != nil && tgt.IR.Func(name) != nil {
		return false
	}
	return src.IR.Func(name).Linkage.IsDiscardable()
}
