package llvm

import (
	"slices"

	"github.com/assay-tv/assay/ir"
)

// Latches returns the branches that lead from inside a loop of f back to its header. graph is that of f.
func (f *Function) Latches(graph *ir.Graph, l *ir.Loop) []*Instr {
	var branches []*Instr
	for _, b := range graph.Preds(l.Header) {
		if graph.Loops().Contains(l, b) {
			branches = append(branches, f.Blocks[b].Terminator())
		}
	}
	return branches
}

// PromisesProgress reports whether a branch carries the property llvm.loop.mustprogress.
func (in *Instr) PromisesProgress() bool {
	md := in.Metadata.Get("llvm.loop")
	return md != nil && slices.ContainsFunc(md.Elems, func(property *Metadata) bool {
		return property != nil && len(property.Elems) > 0 && property.Elems[0] != nil && property.Elems[0].Str == "llvm.loop.mustprogress"
	})
}
