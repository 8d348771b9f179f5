package interproc

import (
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics"
)

// CanServeForTwo reports whether g keeps its meaning if it also gets the calls of f, which has the same code.
// It does not if it has labels with addresses, or if it is norecurse and a call from within it may have been one of f.
func CanServeForTwo(f, g *llvm.Function) bool {
	if hasAddressedBlocks(g) {
		return false
	}
	if !g.Attrs.Has(llvm.AttrNoRecurse) {
		return true
	}
	mayCallBack := func(in *llvm.Instr) bool {
		callee := in.Callee()
		return in.Call != nil && (callee == nil || callee.Name == f.Name || callee == g ||
			definedCallee(in) == nil && !(callee.IsDeclaration() && callee.Attrs.Has(llvm.AttrNoCallback)))
	}
	return !slices.ContainsFunc(reachable(g, func(*llvm.Function) bool { return true }), func(h *llvm.Function) bool { return h.HasInstr(mayCallBack) })
}

// TakesAddressOf reports whether a module uses the address of its function with a given name for anything but to call it or to keep it.
func TakesAddressOf(m *llvm.Module, name string) bool {
	f := m.Func(name)
	if f == nil {
		return false
	}
	type key struct{ f *llvm.Function }
	return llvm.Remember(m, key{f}, func() bool {
		isIt := func(v llvm.Value) bool { return mentions(v, f) }
		takes := func(in *llvm.Instr) bool {
			list := in.Metadata.Get("callees")
			return slices.ContainsFunc(in.Args, isIt) ||
				in.Call != nil && slices.ContainsFunc(in.Call.Bundles, func(b llvm.Bundle) bool { return slices.ContainsFunc(b.Args, isIt) }) ||
				list != nil && slices.ContainsFunc(list.Elems, func(md *llvm.Metadata) bool { return md != nil && isIt(md.Value) })
		}
		return slices.ContainsFunc(m.Funcs, func(g *llvm.Function) bool { return g.HasInstr(takes) }) ||
			slices.ContainsFunc(m.Globals, func(g *llvm.Global) bool {
				return g.Name != "llvm.used" && g.Name != "llvm.compiler.used" && isIt(g.Init)
			})
	})
}

var mayBeMerged = semantics.Reason{Text: "a function whose address does not matter may have been merged with another"}

// replacesAddress reports whether the source takes the address of a function that may be merged, and the target instead that of one of the same type.
func replacesAddress(src, tgt *llvm.Function) bool {
	ours, theirs := addressesTaken(src), addressesTaken(tgt)
	for f, n := range ours {
		if f.UnnamedAddr != llvm.AddrUnnamed || theirs[tgt.Parent.Func(f.Name)] >= n {
			continue
		}
		for g, m := range theirs {
			if g.Sig.Equal(f.Sig) && ours[src.Parent.Func(g.Name)] < m {
				return true
			}
		}
	}
	return false
}

// addressesTaken counts the operands of f, other than callees, that name each function that the module defines.
func addressesTaken(f *llvm.Function) map[*llvm.Function]int {
	counts := map[*llvm.Function]int{}
	for in := range f.Instrs() {
		for _, arg := range in.Args {
			eachFunction(arg, func(g *llvm.Function) {
				if !g.IsDeclaration() {
					counts[g]++
				}
			})
		}
	}
	return counts
}
