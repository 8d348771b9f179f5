package llvm

import (
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/proofs/pairs/llvm/internal/interproc"
	exec "github.com/assay-tv/assay/semantics/llvm"
)

// Merged reports whether g may stand for f, a function of the source with another name, as after MergeFunctions.
// The address of f must not matter, and the two must have the same code.
func Merged(f, g *llvm.Function) bool { return newLikeness().merged(f, g) }

// merged is [Merged] for two functions that are taken to be equal while they are compared, so they may call themselves.
func (c *likeness) merged(f, g *llvm.Function) bool {
	if f.UnnamedAddr != llvm.AddrUnnamed || !f.IsInlinable() || !g.HasExactDefinition() || exec.IsLibrary(g) {
		return false
	}
	isPlacedAlike := f.Typ.Equal(g.Typ) && f.Section == g.Section && f.Partition == g.Partition && f.Align <= g.Align
	// Other kinds of metadata may be checked when the function is called through a pointer.
	isMarked := slices.ContainsFunc(slices.Concat(f.Metadata, g.Metadata), func(a llvm.Attachment) bool { return a.Kind != "dbg" && a.Kind != "prof" })
	if !isPlacedAlike || isMarked || !interproc.CanServeForTwo(f, g) {
		return false
	}
	// If only some uses of the address changed, two pointers that were equal no longer are.
	if interproc.TakesAddressOf(g.Parent, f.Name) || !c.allowsRivals && hasRival(f, g) {
		return false
	}
	inner := likenessIn(g)
	inner.symbols, inner.allowsRivals = c.symbols, c.allowsRivals
	return inner.functions(f, g)
}

// hasRival reports whether the address of f may have become that of g in one place, and that of a third function in another.
func hasRival(f, g *llvm.Function) bool {
	type key struct{ f, g *llvm.Function }
	return llvm.Remember(g.Parent, key{f, g}, func() bool {
		return interproc.TakesAddressOf(f.Parent, f.Name) && slices.ContainsFunc(g.Parent.Funcs, func(h *llvm.Function) bool {
			if h.Name == g.Name || h.Name == f.Name || h.NumValues != f.NumValues {
				return false
			}
			c := newLikeness()
			c.allowsRivals = true
			return c.merged(f, h) && interproc.TakesAddressOf(h.Parent, h.Name)
		})
	})
}

// aliasee returns the function that an alias stands for, if the linker cannot part the two, or else nil.
func aliasee(v llvm.Value) *llvm.Function {
	if alias, ok := v.(*llvm.Global); ok && alias.Kind == llvm.GlobalAlias && !alias.IsInterposable() {
		f, _ := alias.Init.(*llvm.Function)
		return f
	}
	return nil
}

// mergedSymbol reports whether a symbol of the target is another function than v, or an alias of one, that may stand for v.
// Only whole functions are compared in this way, since a formula takes two functions to have different addresses.
func (c *likeness) mergedSymbol(v, w llvm.Value) bool {
	f, isFunction := v.(*llvm.Function)
	g, _ := w.(*llvm.Function)
	if aliased := aliasee(w); aliased != nil && isFunction && f.Name == exec.SymbolOf(w).Name {
		g = aliased
	}
	return isFunction && g != nil && f.Name != g.Name && c.subjects[0] != nil && c.merged(f, g)
}
