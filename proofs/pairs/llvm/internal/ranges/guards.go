package ranges

import (
	"math/big"
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/ir/llvm/callsite"
)

// guard is a comparison that is true of a value after an edge, or after a call of llvm.assume.
// To branch on undef or poison is undefined, so it is true of all that the value may be.
type guard struct {
	pred  llvm.Pred
	other llvm.Value
	place
}

// place is an edge from a terminator to a block, or a call of llvm.assume and no block.
type place struct {
	after *llvm.Instr
	to    *llvm.Block
}

// findGuards notes the guards of each value.
func (f *Facts) findGuards() {
	for in := range f.fn.Instrs() {
		switch {
		case in.Op == llvm.OpBr && len(in.Args) == 1 && in.Blocks[0] != in.Blocks[1]:
			f.noteCondition(in.Args[0], true, place{in, in.Blocks[0]}, 0)
			f.noteCondition(in.Args[0], false, place{in, in.Blocks[1]}, 0)
		case in.Op == llvm.OpSwitch:
			edges := map[*llvm.Block]int{}
			for _, to := range in.Blocks {
				edges[to]++
			}
			for i := 1; i < len(in.Args); i++ {
				if edges[in.Blocks[i]] == 1 {
					f.noteGuard(in.Args[0], guard{llvm.IntEQ, in.Args[i], place{in, in.Blocks[i]}})
				}
			}
		case callsite.Intrinsic(in) == "assume" && in.Op == llvm.OpCall:
			f.noteCondition(in.Args[0], true, place{after: in}, 0)
		}
	}
}

// noteCondition notes what follows at a place from a condition being true or false.
func (f *Facts) noteCondition(v llvm.Value, isTrue bool, at place, depth int) {
	const maxDepth = 6
	pred := llvm.IntEQ
	if isTrue {
		pred = llvm.IntNE
	}
	f.noteGuard(v, guard{pred, llvm.ZeroConst(v.Type()), at})
	in, ok := v.(*llvm.Instr)
	if !ok || depth == maxDepth {
		return
	}
	switch {
	case in.Op == llvm.OpICmp && isFollowed(in):
		if pred = in.Pred; !isTrue {
			pred = negated[pred]
		}
		f.noteGuard(in.Args[0], guard{pred, in.Args[1], at})
		f.noteGuard(in.Args[1], guard{swapped[pred], in.Args[0], at})
	case in.Op == llvm.OpTrunc && (isTrue || in.Flags.Has(llvm.NUW)):
		f.noteGuard(in.Args[0], guard{pred, llvm.IntConst(in.Args[0].Type(), new(big.Int)), at})
	case isTrue && (in.Op == llvm.OpAnd || in.Op == llvm.OpSelect && in.Args[2].Ref() == "false"), !isTrue && in.Op == llvm.OpOr:
		f.noteCondition(in.Args[0], isTrue, at, depth+1)
		f.noteCondition(in.Args[1], isTrue, at, depth+1)
	case !isTrue && in.Op == llvm.OpSelect && in.Args[1].Ref() == "true":
		f.noteCondition(in.Args[0], isTrue, at, depth+1)
		f.noteCondition(in.Args[2], isTrue, at, depth+1)
	}
}

// isFollowed reports whether an icmp compares integers that have sets, or tests a pointer for null.
func isFollowed(icmp *llvm.Instr) bool {
	t := icmp.Args[0].Type()
	if t.IsPointer() {
		return (icmp.Pred == llvm.IntEQ || icmp.Pred == llvm.IntNE) && (icmp.Args[0].Ref() == "null" || icmp.Args[1].Ref() == "null")
	}
	return widthOf(t) > 0
}

func (f *Facts) noteGuard(v llvm.Value, g guard) {
	if _, isLocal := idOf(v); !isLocal || widthOf(v.Type()) == 0 {
		return
	}
	f.guards[v] = append(f.guards[v], g)
	if _, isLocal := idOf(g.other); isLocal && !slices.Contains(f.guarded[g.other], v) {
		f.guarded[g.other] = append(f.guarded[g.other], v)
	}
}

// comesBefore reports whether every way to operand i of an instruction passes a place. A phi uses its operands on the edges.
func (f *Facts) comesBefore(at place, in *llvm.Instr, i int) bool {
	if in.Op == llvm.OpPhi {
		if at.after.Parent == in.Blocks[i] && at.to == in.Parent {
			return true
		}
		in = in.Blocks[i].Terminator()
	}
	switch {
	case at.to != nil:
		return len(f.graph.Preds(at.to.Index)) == 1 && f.graph.Dominates(at.to.Index, in.Parent.Index)
	case at.after.Parent == in.Parent:
		return at.after.ID < in.ID
	}
	return f.graph.Dominates(at.after.Parent.Index, in.Parent.Index)
}

// Operand returns what Args[i] of an instruction may be when the instruction runs.
func (f *Facts) Operand(in *llvm.Instr, i int) Set {
	return f.guardedAt(in.Args[i], in, i, func(g guard) Set {
		// What the operand is compared with may have guards of its own.
		return f.guardedAt(g.other, g.after, 0, func(inner guard) Set { return f.Of(inner.other) })
	})
}

// maxGuards bounds the guards that limit one use of a value.
const maxGuards = 32

// guardedAt limits a value by the guards that come before operand i of an instruction.
func (f *Facts) guardedAt(v llvm.Value, in *llvm.Instr, i int, bound func(guard) Set) Set {
	s, used := f.Of(v), 0
	for _, g := range f.guards[v] {
		if used == maxGuards || !f.effort.spend(1) {
			break
		}
		if f.comesBefore(g.place, in, i) && f.effort.spend(stepsPerOperation/4) {
			s, used = s.intersect(satisfying(g.pred, bound(g))), used+1
		}
	}
	return s
}
