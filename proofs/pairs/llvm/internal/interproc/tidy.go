package interproc

import (
	"slices"

	"github.com/assay-tv/assay/internal/lists"
	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/ir/llvm/callsite"
)

// tidy folds constants, drops the code that they rule out, and lays out the blocks in a fixed order. An inliner
// does some of this as it copies a body, so two functions that are tidied are more often the same. A target keeps its meaning, and a source may get more defined.
func (b *body) tidy() {
	b.edited = true
	// Each round may fold just one more branch of a long chain. What is left unfolded can only cost a proof.
	const freeRounds, maxFoldWork = 3, 1_000_000
	for round, changed := 0, true; changed; round++ {
		b.orderBlocks()
		if round >= freeRounds {
			if b.foldWork += b.NumValues; b.foldWork > maxFoldWork {
				break
			}
		}
		changed = b.foldValues()
		for _, block := range b.Blocks {
			changed = foldBranch(block) || changed
		}
	}
	b.joinBlocks()
	b.orderBlocks()
	b.orderSlots()
}

// orderSlots sorts the allocas of fixed size that begin the function by their first uses.
func (b *body) orderSlots() {
	entry := b.Blocks[0].Instrs
	slots := entry[:slices.IndexFunc(entry, func(in *llvm.Instr) bool { return in.Op != llvm.OpAlloca || !isStatic(in) || in.Flags != 0 })]
	firstUse := map[llvm.Value]int{}
	for in := range b.Instrs() {
		for _, arg := range in.Args {
			if def, ok := arg.(*llvm.Instr); ok && def.Op == llvm.OpAlloca && firstUse[def] == 0 {
				firstUse[def] = len(firstUse) + 1
			}
		}
	}
	slices.SortStableFunc(slots, func(x, y *llvm.Instr) int { return firstUse[x] - firstUse[y] })
	b.Renumber()
}

// orderBlocks puts the blocks in reverse postorder, and the edges of each phi in the order of the blocks. Unreachable blocks are deleted.
func (b *body) orderBlocks() {
	b.Renumber()
	graph := b.Graph()
	for _, block := range b.Blocks {
		if !graph.Reachable(block.Index) {
			for _, next := range block.Succs() {
				dropEdge(block, next)
			}
		}
	}
	b.Blocks = lists.Map(graph.Order(), func(i int) *llvm.Block { return b.Blocks[i] })
	b.Renumber()
	for _, block := range b.Blocks {
		for _, phi := range block.Phis() {
			preds := slices.SortedFunc(slices.Values(phi.Blocks), func(x, y *llvm.Block) int { return x.Index - y.Index })
			phi.Args, phi.Blocks = lists.Map(preds, phi.Incoming), preds
		}
	}
}

// dropEdge takes one edge out of the phis of the block that it leads to.
func dropEdge(from, to *llvm.Block) {
	for _, phi := range to.Phis() {
		i := slices.Index(phi.Blocks, from)
		phi.Args, phi.Blocks = slices.Delete(phi.Args, i, i+1), slices.Delete(phi.Blocks, i, i+1)
	}
}

// foldValues replaces each instruction that plainly equals another value, and reports whether there was one.
func (b *body) foldValues() bool {
	equal := map[llvm.Value]llvm.Value{}
	update := func(in *llvm.Instr) {
		for operand := range in.Operands() {
			for equal[*operand] != nil {
				*operand = equal[*operand]
			}
		}
	}
	for in := range b.Instrs() {
		update(in)
		dropTrueCallees(in)
		if v := b.folded(in); v != nil {
			equal[in] = v
		}
	}
	b.remove(func(in *llvm.Instr) bool { return equal[in] != nil })
	for in := range b.Instrs() {
		update(in)
	}
	return len(equal) > 0
}

// dropTrueCallees takes !callees from a call that has become a direct call of one of them.
func dropTrueCallees(in *llvm.Instr) {
	if list := in.Metadata.Get("callees"); list != nil && in.Callee() != nil &&
		slices.ContainsFunc(list.Elems, func(md *llvm.Metadata) bool { return md != nil && md.Value == in.Call.Callee }) {
		in.Metadata = without(in.Metadata, "callees")
	}
}

// foldBranch turns a branch on a constant into a jump, and reports whether it did.
func foldBranch(block *llvm.Block) bool {
	end := block.Terminator()
	if end.Op != llvm.OpBr && end.Op != llvm.OpSwitch || len(end.Args) == 0 {
		return false
	}
	c, ok := end.Args[0].(*llvm.Const)
	if !ok || c.Kind != llvm.ConstInt {
		return false
	}
	taken := 0
	if end.Op == llvm.OpSwitch {
		taken = 1 + slices.IndexFunc(end.Args[1:], func(label llvm.Value) bool { return label.Ref() == c.Ref() })
	} else if c.Int.Sign() == 0 {
		taken = 1
	}
	jumpAlong(block, taken)
	return true
}

// jumpAlong turns the branch or the switch that ends a block into a jump along one of its edges.
func jumpAlong(block *llvm.Block, taken int) {
	end := block.Terminator()
	for i, next := range end.Blocks {
		if i != taken {
			dropEdge(block, next)
		}
	}
	end.Op, end.Args, end.Blocks, end.Metadata = llvm.OpBr, nil, end.Blocks[taken:taken+1], without(end.Metadata, "prof")
}

// joinBlocks appends a block to the one that jumps to it, if nothing else leads there. The blocks must be in reverse postorder.
func (b *body) joinBlocks() {
	graph := b.Graph()
	for _, block := range b.Blocks {
		for len(block.Instrs) > 0 && block.Terminator().Op == llvm.OpBr && len(block.Succs()) == 1 {
			next := block.Succs()[0]
			if len(graph.Preds(next.Index)) > 1 || len(next.Phis()) > 0 || slices.ContainsFunc(next.Instrs, marksPlace) {
				break
			}
			redirectPhis(next.Succs(), next, block)
			block.Instrs, next.Instrs = append(block.Instrs[:len(block.Instrs)-1], next.Instrs...), nil
		}
	}
	b.Blocks = slices.DeleteFunc(b.Blocks, func(block *llvm.Block) bool { return len(block.Instrs) == 0 })
}

// marksPlace reports whether an instruction may mean something else in another block, as an alloca does in the entry block.
func marksPlace(in *llvm.Instr) bool {
	return in.Op == llvm.OpAlloca || in.Call != nil && callsite.Has(in, llvm.AttrConvergent)
}
