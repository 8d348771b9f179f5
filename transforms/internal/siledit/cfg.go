package siledit

import (
	"slices"

	"github.com/assay-tv/assay/internal/lists"
	"github.com/assay-tv/assay/ir/sil"
)

// SplitAfter moves the instructions that follow at into a new block, placed next.
// The caller ends at's block with a terminator, and reindexes.
func SplitAfter(f *sil.Function, at *sil.Instr) *sil.Block {
	b, rest := at.Block, f.NewBlock()
	cut := slices.Index(b.Instrs, at) + 1
	b.Instrs, rest.Instrs = b.Instrs[:cut:cut], b.Instrs[cut:]
	for _, in := range rest.Instrs {
		in.Block = rest
	}
	InsertBlocks(f, b, rest)
	return rest
}

// InsertBlocks places blocks just after b.
func InsertBlocks(f *sil.Function, b *sil.Block, blocks ...*sil.Block) {
	f.Blocks = slices.Insert(f.Blocks, slices.Index(f.Blocks, b)+1, blocks...)
}

// SplitCriticalEdges gives each successor of a conditional terminator that one
// predecessor, and moves the arguments of cond_br to the new blocks' branches.
func SplitCriticalEdges(f *sil.Function) {
	g := f.Graph()
	for _, b := range slices.Clone(f.Blocks) {
		term := b.Terminator()
		if term.Op == sil.OpBr {
			continue
		}
		passed := 0
		for i, t := range term.Targets {
			if len(g.Preds(t.Block.Index)) == 1 && t.NArgs == 0 {
				continue
			}
			edge, args := f.NewBlock(), term.BranchArgs(i)
			for _, v := range t.Block.Args[min(len(args), len(t.Block.Args)):] {
				arg := f.NewValue(f.TypeOf(v))
				f.Values[arg].Attrs = f.Values[v].Attrs
				edge.Args, args = append(edge.Args, arg), append(args, arg)
			}
			edge.Instrs = []*sil.Instr{Branch(t.Block, args...)}
			term.Targets[i].Block, passed = edge, passed+t.NArgs
			InsertBlocks(f, b, edge)
		}
		if passed > 0 {
			term.Args, term.Targets[0].NArgs, term.Targets[1].NArgs = term.Args[:1], 0, 0
			term.Reshape()
		}
	}
	f.Reindex()
}

// RemoveUnreachable deletes the blocks that no path from the entry reaches.
func RemoveUnreachable(f *sil.Function) {
	g := f.Graph()
	f.Blocks = slices.DeleteFunc(f.Blocks, func(b *sil.Block) bool { return !g.Reachable(b.Index) })
	f.Reindex()
}

// MergeBlocks joins each block that only one br leads to with the block of that br.
func MergeBlocks(f *sil.Function) {
	g, e, merged := f.Graph(), Edit(f), map[*sil.Block]bool{}
	for _, i := range g.Order() {
		for b := f.Blocks[i]; !merged[b] && b.Terminator().Op == sil.OpBr; {
			br := b.Terminator()
			next := br.Targets[0].Block
			if len(g.Preds(next.Index)) != 1 || next.Instrs[0].Op == sil.OpBorrowed {
				break
			}
			for j, v := range next.Args {
				e.Replace(v, br.Args[j])
			}
			b.Instrs, merged[next] = append(b.Instrs[:len(b.Instrs)-1], next.Instrs...), true
		}
	}
	f.Blocks = slices.DeleteFunc(f.Blocks, func(b *sil.Block) bool { return merged[b] })
	e.Commit()
}

// Doomed reports, by block index, whether every path from a block ends in unreachable.
// Nothing needs to be released there.
func Doomed(f *sil.Function) []bool {
	doomed, g := make([]bool, len(f.Blocks)), f.Graph()
	for _, b := range slices.Backward(g.Order()) {
		succs := g.Succs(b)
		doomed[b] = f.Blocks[b].Terminator().Op == sil.OpUnreachable ||
			len(succs) > 0 && lists.All(succs, func(s int) bool { return doomed[s] })
	}
	return doomed
}

// RemoveUnused deletes the instructions that pure accepts and whose results nothing uses.
func RemoveUnused(f *sil.Function, pure func(*sil.Instr) bool) {
	for e := Edit(f); ; {
		uses := f.Uses()
		for in := range f.Instrs {
			if len(in.Results) == 1 && len(uses[in.Results[0]]) == 0 && pure(in) {
				e.Remove(in)
			}
		}
		if !e.Commit() {
			return
		}
	}
}
