package reduce

import (
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
)

// tidy removes what an edit has left without a purpose. It keeps the meaning of f.
func tidy(f *llvm.Function) {
	f.Renumber()
	graph := f.Graph()
	f.Blocks = slices.DeleteFunc(f.Blocks, func(b *llvm.Block) bool { return !graph.Reachable(b.Index) })
	f.Renumber()
	trimPhis(f)
	for mergeBlock(f) {
	}
	for size := -1; size != f.NumValues; {
		used := usedValues(f)
		size = f.NumValues
		f.Remove(func(in *llvm.Instr) bool { return !used[in] && !hasEffect(in) })
	}
}

// trimPhis leaves each phi an entry for each edge, and removes those with only one.
func trimPhis(f *llvm.Function) {
	graph := f.Graph()
	for _, b := range f.Blocks {
		for _, phi := range slices.Clone(b.Phis()) {
			var args []llvm.Value
			var from []*llvm.Block
			for _, pred := range graph.Preds(b.Index) {
				args, from = append(args, phi.Incoming(f.Blocks[pred])), append(from, f.Blocks[pred])
			}
			phi.Args, phi.Blocks = args, from
			if len(args) == 1 {
				replace(f, phi, args[0])
			}
		}
	}
}

// mergeBlock joins a block to the only one that leads to it, and reports whether there was one.
func mergeBlock(f *llvm.Function) bool {
	graph := f.Graph()
	for _, b := range f.Blocks {
		jump := b.Terminator()
		if jump.Op != llvm.OpBr || len(jump.Blocks) != 1 || len(graph.Preds(jump.Blocks[0].Index)) != 1 {
			continue
		}
		next := jump.Blocks[0]
		for _, after := range next.Succs() {
			for _, phi := range after.Phis() {
				for i := range phi.Blocks {
					if phi.Blocks[i] == next {
						phi.Blocks[i] = b
					}
				}
			}
		}
		b.Instrs = append(b.Instrs[:len(b.Instrs)-1], next.Instrs...)
		f.Blocks = slices.Delete(f.Blocks, next.Index, next.Index+1)
		f.Renumber()
		return true
	}
	return false
}

// hasEffect counts possible undefined behaviour as an effect.
func hasEffect(in *llvm.Instr) bool {
	switch in.Op {
	case llvm.OpUDiv, llvm.OpSDiv, llvm.OpURem, llvm.OpSRem:
		return true
	case llvm.OpFNeg, llvm.OpICmp, llvm.OpFCmp, llvm.OpPhi, llvm.OpSelect, llvm.OpFreeze, llvm.OpGetElementPtr, llvm.OpAlloca,
		llvm.OpExtractElement, llvm.OpInsertElement, llvm.OpShuffleVector, llvm.OpExtractValue, llvm.OpInsertValue:
		return false
	}
	return !in.Op.IsIntBinary() && !in.Op.IsFloatBinary() && !in.Op.IsCast()
}
