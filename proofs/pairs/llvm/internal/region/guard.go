package region

import (
	"iter"
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/ir/llvm/callsite"
)

// A condition that the source has branched on or assumed is true, and neither poison nor undef,
// wherever that dominates. Its operands have not been defined anew since.

// guard is such a condition, and its parts but for constants.
type guard struct {
	holds *expr
	about []*expr
	from  int // the ID of the first instruction of its block that it dominates
	// defined is a value that is neither poison nor undef, since the source has branched on it or accessed memory through it.
	defined *expr
	// isAccess says that the condition is only that such a pointer is not null.
	isAccess bool
}

// How many guards a formula assumes, how far into each it looks for a subject, and in how many dominating blocks.
const (
	maxGuards   = 8
	guardDepth  = 3
	guardBlocks = 200
)

func newGuard(holds *expr, from int) guard {
	isConstant := func(x *expr) bool { _, is := x.value.(*llvm.Const); return is }
	return guard{holds: holds, about: slices.DeleteFunc(parts(guardDepth, (*expr).isLeaf, holds), isConstant), from: from}
}

// armCondition returns what holds when the source leaves a branch by one arm, or nil.
func (p *proof) armCondition(branch *llvm.Instr, arm int) *expr {
	if !isBranch(branch) || len(branch.Args) == 0 {
		return nil
	}
	x := p.src.expr(branch.Args[0])
	switch {
	case branch.Op == llvm.OpBr && arm == 0:
		return x
	case branch.Op == llvm.OpBr:
		return p.not(x)
	case arm > 0:
		return p.compare(llvm.IntEQ, x, p.src.expr(branch.Args[arm]))
	}
	const mostCases = 8
	none := p.compare(llvm.IntEQ, x, x)
	for _, value := range branch.Args[1:min(len(branch.Args), 1+mostCases)] {
		none = p.build(llvm.Instr{Op: llvm.OpAnd, Typ: boolType()}, none, p.compare(llvm.IntNE, x, p.src.expr(value)))
	}
	return none
}

// guardsIn returns the guards that a block of the source adds to those of its dominators.
func (p *proof) guardsIn(b *llvm.Block) []guard {
	found, known := p.guards[b]
	if known {
		return found
	}
	if preds := p.src.graph.Preds(b.Index); len(preds) == 1 {
		branch := p.src.Blocks[preds[0]].Terminator()
		if holds := p.armCondition(branch, slices.Index(branch.Blocks, b)); holds != nil {
			found = append(found, newGuard(holds, 0))
			found[0].defined = p.src.expr(branch.Args[0])
		}
	}
	for _, in := range b.Instrs {
		if isPlainAccess(in) {
			found = append(found, p.accessGuard(in))
		}
		if in.Op == llvm.OpCall && callsite.Intrinsic(in) == "assume" {
			found = append(found, newGuard(p.src.expr(in.Args[0]), in.ID+1))
		}
	}
	p.guards[b] = found
	return found
}

// accessGuard returns what a load or a store shows of its pointer.
func (p *proof) accessGuard(in *llvm.Instr) guard {
	pointer, dl := p.src.expr(in.Args[len(in.Args)-1]), p.src.Parent.Layout
	g := guard{from: in.ID + 1, defined: placeOf(dl, pointer, 0).base, isAccess: true}
	accessed := in.Typ
	if in.Op == llvm.OpStore {
		accessed = in.Args[0].Type()
	}
	if pointer.typ.AddrSpace == 0 && !p.src.Attrs.Has(llvm.AttrNullPointerIsValid) && dl.StoreSize(accessed) > 0 {
		g.holds, g.about = p.compare(llvm.IntNE, pointer, p.symbol(source, llvm.ZeroConst(pointer.typ))), []*expr{pointer, g.defined}
	}
	return g
}

// guardsAt yields the guards that hold at a moment, nearest first.
func (p *proof) guardsAt(at moment) iter.Seq[guard] {
	return func(yield func(guard) bool) {
		if at.region == nil || at.anchors[source] == nil {
			return
		}
		anchor := at.anchors[source]
		if at.arm != nil {
			if holds := p.armCondition(anchor, at.arm.index); holds != nil && !yield(newGuard(holds, 0)) {
				return
			}
		}
		for b, left := anchor.Parent.Index, guardBlocks; b >= 0 && left > 0; b, left = p.src.graph.Idom(b), left-1 {
			p.Step()
			for _, g := range slices.Backward(p.guardsIn(p.src.Blocks[b])) {
				if (b != anchor.Parent.Index || g.from <= anchor.ID) && !yield(g) {
					return
				}
			}
		}
	}
}

// guardsOn returns the conditions that hold at a moment and bear on some expressions. Those of accesses are seldom needed.
func (p *proof) guardsOn(at moment, subjects []*expr, withAccesses bool) (conditions []*expr) {
	wanted := map[*expr]bool{}
	for _, x := range subjects {
		wanted[x] = true
	}
	for g := range p.guardsAt(at) {
		if (withAccesses || !g.isAccess) && slices.ContainsFunc(g.about, func(x *expr) bool { return wanted[x] }) &&
			!slices.Contains(conditions, g.holds) {
			conditions = append(conditions, g.holds)
			if len(conditions) == maxGuards {
				break
			}
		}
	}
	return conditions
}

// isDefined reports whether the source would have been undefined before a moment if a value were poison or undef.
func (p *proof) isDefined(at moment, x *expr) bool {
	for g := range p.guardsAt(at) {
		if g.defined == x {
			return true
		}
	}
	return false
}
