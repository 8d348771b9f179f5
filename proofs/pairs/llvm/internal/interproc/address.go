package interproc

import (
	"errors"
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/proofs/goal"
)

// ShowsAddress reports whether it could show that a symbol of m was merged with another: an
// initialiser holds its address, or f, which may be nil, compares it or gives it away.
// A variable that can be written is never merged, so only a comparison of it counts.
func ShowsAddress(m *llvm.Module, f *llvm.Function, symbol llvm.Value) bool {
	g, isGlobal := symbol.(*llvm.Global)
	isWritable := isGlobal && g.Kind == llvm.GlobalVariable && !g.Constant
	if !isWritable && slices.ContainsFunc(m.Mentions(symbol).Globals, func(h *llvm.Global) bool { return mentions(h.Init, symbol) }) {
		return true
	}
	return f != nil && slices.ContainsFunc(pointerUses(f, symbol), func(u use) bool {
		isCallee := u.in.Call != nil && u.arg == len(u.in.Args)
		return u.kept && !isCallee && (!isWritable || u.in.Op == llvm.OpICmp)
	})
}

// mergedTarget returns a plan in which the linker has merged two constants that the target compares, and
// that only the target lets it merge. That is one of the target's behaviours, so the plan only refutes. It may be nil.
func (p Planner) mergedTarget(src, tgt *llvm.Function) goal.Goal {
	var compared []*llvm.Global
	for _, g := range globalsOf(tgt) {
		ours := src.Parent.Global(g.Name)
		if ours == nil || ours == g || ours.UnnamedAddr != llvm.AddrSignificant || !g.Constant ||
			g.Init == nil || g.ThreadLocal || g.IsInterposable() {
			continue
		}
		if !slices.ContainsFunc(pointerUses(tgt, g), func(u use) bool { return u.kept && u.in.Op != llvm.OpICmp }) {
			compared = append(compared, g)
		}
	}
	for _, g := range compared {
		for _, h := range compared {
			if g != h && g.UnnamedAddr == llvm.AddrUnnamed && g.Section == h.Section && g.Align <= h.Align && g.Typ.Equal(h.Typ) &&
				p.SameValue(g.Init, h.Init) && ShowsAddress(tgt.Parent, tgt, g) {
				merged := newBody(tgt)
				merged.replace(g, h)
				return goal.Unproved(p.Goal(src, merged.result()),
					errors.New("the target lets the linker merge "+g.Ref()+" with "+h.Ref()+", but compares its address"))
			}
		}
	}
	return nil
}
