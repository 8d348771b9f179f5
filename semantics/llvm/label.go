package llvm

import (
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/smt"
)

// labelAddress returns the address of a block: not null, unlike any other
// label's, and the same for the block of that name in another run.
func (r *Run) labelAddress(block *llvm.Block, t *llvm.Type) Lane {
	b, key := r.B, block.Ref()
	if f := block.Parent; f != r.Fn {
		key += f.Ref()
	}
	r.Observer.TookLabel(block)
	if r.labels[key] == nil {
		addr := b.Var("address of "+key, smt.BV(r.Width(t)))
		r.Assume = b.And(r.Assume, b.NonZero(addr))
		for _, other := range r.labelOrder {
			if other.Sort() == addr.Sort() {
				r.Assume = b.And(r.Assume, b.Ne(addr, other))
			}
		}
		r.labels[key], r.labelOrder = addr, append(r.labelOrder, addr)
	}
	return r.scalar(t, r.labels[key], b.False())
}

// indirectBranch can lead only to a block whose address the module takes.
func indirectBranch(r *Run, in *llvm.Instr) Value {
	b, t := r.B, in.Args[0].Type()
	to := r.useDefined(in.Args[0], "the branch address")[0]
	conds := make([]*smt.Term, len(in.Blocks))
	for i, block := range in.Blocks {
		conds[i] = b.False()
		if addressIsTaken(block) {
			conds[i] = b.Eq(to.Bits, r.labelAddress(block, t).Bits)
		}
	}
	r.UBIf(b.Not(b.Or(conds...)), "indirectbr leads to none of its destinations")
	r.jump(in, conds)
	return nil
}

func addressIsTaken(block *llvm.Block) bool {
	takes := func(v llvm.Value) bool { return HoldsLabel(v, block) }
	usesLabel := func(in *llvm.Instr) bool { return slices.ContainsFunc(in.Args, takes) }
	m := block.Parent.Parent
	return slices.ContainsFunc(m.Funcs, func(f *llvm.Function) bool { return f.HasInstr(usesLabel) }) ||
		slices.ContainsFunc(m.Globals, func(g *llvm.Global) bool { return takes(g.Init) })
}

// HoldsLabel reports whether a constant contains the blockaddress of a block.
func HoldsLabel(v llvm.Value, block *llvm.Block) bool {
	holds := func(part llvm.Value) bool { return HoldsLabel(part, block) }
	c, ok := v.(*llvm.Const)
	return ok && (c.Block == block || slices.ContainsFunc(c.Args, holds) || c.Expr != nil && slices.ContainsFunc(c.Expr.Args, holds))
}
