package interproc

import (
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/proofs/pairs/llvm/internal/ranges"
)

// This file guesses what became of each instruction under a pass that only deletes instructions and edges, or changes them in place.
// A wrong guess costs at most the proof.

// survivorsOf walks both functions together, and maps the instructions of the source to those of the target.
// It returns nil if the target has an instruction that seems to be new.
func survivorsOf(src, tgt *llvm.Function, facts *ranges.Facts) map[*llvm.Instr]*llvm.Instr {
	survivors := map[*llvm.Instr]*llvm.Instr{}
	for work := [][2]*llvm.Block{{src.Blocks[0], tgt.Blocks[0]}}; len(work) > 0; work = work[1:] {
		ours, theirs := work[0][0], work[0][1]
		from, to := ours.Terminator(), theirs.Terminator()
		if survivors[from] != nil || !facts.Reaches(ours) {
			continue
		}
		if !matchBlock(ours, theirs, facts, survivors) {
			return nil
		}
		survivors[from] = to
		for i, next := range from.Blocks {
			switch {
			case from.Op == llvm.OpSwitch && to.Op == llvm.OpSwitch:
				if k := caseLike(from, i, to); k >= 0 && facts.MayTake(from, i) {
					work = append(work, [2]*llvm.Block{next, to.Blocks[k]})
				}
			case len(from.Blocks) == len(to.Blocks):
				work = append(work, [2]*llvm.Block{next, to.Blocks[i]})
			case len(to.Blocks) == 1 && i == onlyEdge(facts, from):
				work = append(work, [2]*llvm.Block{next, to.Blocks[0]})
			}
		}
	}
	return survivors
}

// matchBlock pairs the instructions before the terminators in order, and reports whether each of the target's has a counterpart.
func matchBlock(ours, theirs *llvm.Block, facts *ranges.Facts, survivors map[*llvm.Instr]*llvm.Instr) bool {
	left := theirs.Instrs[:len(theirs.Instrs)-1]
	spare := len(ours.Phis()) - len(theirs.Phis())
	for _, in := range ours.Instrs[:len(ours.Instrs)-1] {
		if n, isSingle := facts.Of(in).Only(); in.Op == llvm.OpPhi && spare > 0 && isSingle && (in.Typ.IsInt() || n == 0) {
			spare--
		} else if len(left) > 0 && mayBecome(in, left[0], facts, survivors) {
			survivors[in], left = left[0], left[1:]
		}
	}
	return len(left) == 0
}

// mayBecome reports whether two instructions do the same with operands that may be the same.
func mayBecome(ours, theirs *llvm.Instr, facts *ranges.Facts, survivors map[*llvm.Instr]*llvm.Instr) bool {
	if unsignedForm(ours.Op) != unsignedForm(theirs.Op) || !ours.Typ.Equal(theirs.Typ) || ours.Pred != theirs.Pred || !slices.Equal(ours.Indices, theirs.Indices) {
		return false
	}
	if ours.Op == llvm.OpPhi {
		return true
	}
	if len(ours.Args) != len(theirs.Args) {
		return false
	}
	for k, arg := range ours.Args {
		def, _ := arg.(*llvm.Instr)
		c, _ := theirs.Args[k].(*llvm.Const)
		if !arg.Type().Equal(theirs.Args[k].Type()) || survivors[def] != nil && !isConstant(theirs.Args[k]) && theirs.Args[k] != survivors[def] ||
			c != nil && c.Kind == llvm.ConstInt && !facts.Operand(ours, k).MayBe(c.Int) {
			return false
		}
	}
	return true
}

// operandLike returns the operand of the target's instruction that stands for operand k of the source's, or nil.
func operandLike(ours *llvm.Instr, k int, theirs *llvm.Instr, survivors map[*llvm.Instr]*llvm.Instr) llvm.Value {
	if ours.Op == llvm.OpPhi {
		if end := survivors[ours.Blocks[k].Terminator()]; end != nil {
			return theirs.Incoming(end.Parent)
		}
	} else if k < len(theirs.Args) {
		return theirs.Args[k]
	}
	return nil
}

// caseLike returns the successor of the target's switch that has the label of successor i of the source's, or -1.
func caseLike(ours *llvm.Instr, i int, theirs *llvm.Instr) int {
	if i == 0 {
		return 0
	}
	if k := slices.IndexFunc(theirs.Args[1:], func(label llvm.Value) bool { return label.Ref() == ours.Args[i].Ref() }); k >= 0 {
		return k + 1
	}
	return -1
}

// onlyEdge returns a successor of a terminator if all that it may take lead to that block, or else -1.
func onlyEdge(facts *ranges.Facts, end *llvm.Instr) int {
	taken := -1
	for i, next := range end.Blocks {
		if !facts.MayTake(end, i) {
			continue
		}
		if taken >= 0 && next != end.Blocks[taken] {
			return -1
		}
		taken = i
	}
	return taken
}
