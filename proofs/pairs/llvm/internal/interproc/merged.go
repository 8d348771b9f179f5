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
	var visit func(v llvm.Value)
	visit = func(v llvm.Value) {
		switch v := v.(type) {
		case *llvm.Function:
			if !v.IsDeclaration() {
				counts[v]++
			}
		case *llvm.Const:
			for _, member := range v.Args {
				visit(member)
			}
			if v.Expr != nil {
				for _, operand := range v.Expr.Args {
					visit(operand)
				}
			}
		}
	}
	for in := range f.Instrs() {
		for _, arg := range in.Args {
			visit(arg)
		}
	}
	return counts
}
