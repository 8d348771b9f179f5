package llvm

import (
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/proofs/pairs/llvm/internal/interproc"
	"github.com/assay-tv/assay/proofs/pairs/llvm/module"
	exec "github.com/assay-tv/assay/semantics/llvm"
)

// labelIsPinned reports whether a block can stand only for the block of its name on the other
// side, because a global that is spelled alike in both modules holds its address.
func (p *pair) labelIsPinned(block *llvm.Block) bool {
	return slices.ContainsFunc(block.Parent.Parent.Globals, func(g *llvm.Global) bool {
		if !exec.HoldsLabel(g.Init, block) {
			return false
		}
		ours, theirs := p.src.Fn.Parent.Global(g.Name), p.tgt.Fn.Parent.Global(g.Name)
		return ours != nil && theirs != nil && ours != theirs && ours.Init != nil && theirs.Init != nil && ours.Init.Ref() == theirs.Init.Ref()
	})
}

// compareGlobal checks that a symbol means the same on both sides, and returns the shape of its block.
func (p *pair) compareGlobal(v llvm.Value) exec.Shape {
	b, ours, theirs := p.B, p.src.Own(v), p.tgt.Own(v)
	if !sameGlobal(ours, theirs) {
		p.tgt.Unsupported("a change to the global %s", v.Ref())
	}
	lost := losesAddress(ours, theirs, p.wholeFunction(target))
	p.Unmodelled(b.Bool(lost), "the target says that the address of "+v.Ref()+" does not matter, but may look at it or give it away")

	// The source may lie wherever the target does, so it too gets an alignment that the target raised.
	sh := exec.ShapeOf(theirs)
	if sh.Open {
		p.Approximate(b.Bool(exec.ShapeOf(ours).Align != sh.Align), "the alignment of the external global "+v.Ref()+" changed")
		p.require("target assumes more alignment of "+v.Ref(), b.Bool(sh.Align <= exec.ShapeOf(ours).Align))
	}
	return sh
}

// sameGlobal reports whether code that cannot see a global would find it unchanged.
func sameGlobal(x, y llvm.Value) bool {
	g, isVariable := x.(*llvm.Global)
	h, alsoVariable := y.(*llvm.Global)
	if x == y || !isVariable && !alsoVariable {
		return x.Type().Equal(y.Type()) &&
			(exec.SymbolOf(x).Linkage == llvm.LinkExternWeak) == (exec.SymbolOf(y).Linkage == llvm.LinkExternWeak)
	}
	if !isVariable || !alsoVariable || !x.Type().Equal(y.Type()) {
		return false
	}
	s, t := exec.ShapeOf(g), exec.ShapeOf(h)
	return s.Size == t.Size && s.Open == t.Open && s.Align <= t.Align && g.Kind == h.Kind && g.Constant == h.Constant &&
		g.ThreadLocal == h.ThreadLocal && (g.Linkage == llvm.LinkExternWeak) == (h.Linkage == llvm.LinkExternWeak) &&
		exec.HasFixedContents(g) == exec.HasFixedContents(h) && (g.Init == nil || h.Init == nil || module.SameInitialValue(g, h))
}

// losesAddress reports whether the target newly calls a symbol's address insignificant, although a
// function, which may be nil, or an initialiser does more with it than to access or call it.
func losesAddress(ours, theirs llvm.Value, user *llvm.Function) bool {
	return exec.SymbolOf(theirs).UnnamedAddr > exec.SymbolOf(ours).UnnamedAddr &&
		interproc.ShowsAddress(exec.SymbolOf(theirs).Parent, user, theirs)
}
