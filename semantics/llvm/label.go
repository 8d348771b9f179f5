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

// doubtLabels covers a comparison of bits that come from the address of a label, by whatever way, with anything but null.
// That has no defined behaviour (LangRef, "Addresses of Basic Blocks"), so a run may make one only where the reference does.
func (r *Run) doubtLabels(lanes ...Lane) {
	isNull := func(l Lane) bool { return l.Prov != nil && r.B.IsZero(l.Bits).IsTrue() }
	if len(r.labelOrder) == 0 || slices.ContainsFunc(lanes, isNull) {
		return
	}
	seen := map[*smt.Term]bool{}
	var holds func(t *smt.Term) bool
	holds = func(t *smt.Term) bool {
		if seen[t] || t.Sort() == smt.Bool {
			return false
		}
		seen[t] = true
		return slices.Contains(r.labelOrder, t) || slices.ContainsFunc(t.Args(), holds)
	}
	switch {
	case !slices.ContainsFunc(lanes, func(l Lane) bool { return holds(l.Bits) }):
	case r.Frame == r.reference:
		r.comparesLabels = r.B.Or(r.OrFalse(r.comparesLabels), r.Path.Cond)
	default:
		r.UnmodelledIf(r.B.Not(r.OrFalse(r.comparesLabels)), "only the target compares the address of a label")
	}
}

// indirectBranch can lead only to a block whose address the module takes.
func indirectBranch(r *Run, in *llvm.Instr) Value {
	b, t := r.B, in.Args[0].Type()
	if t.AddrSpace != r.Fn.Typ.AddrSpace {
		r.Unsupported("an indirectbr to another address space")
	}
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
	usesLabel := func(in *llvm.Instr) bool {
		return slices.ContainsFunc(slices.Collect(in.Operands()), func(operand *llvm.Value) bool { return takes(*operand) })
	}
	m := block.Parent.Parent
	return slices.ContainsFunc(m.Funcs, func(f *llvm.Function) bool { return takes(f.Prefix) || takes(f.Prologue) || f.HasInstr(usesLabel) }) ||
		slices.ContainsFunc(m.Globals, func(g *llvm.Global) bool { return takes(g.Init) })
}

// HoldsLabel reports whether a constant contains the blockaddress of a block.
func HoldsLabel(v llvm.Value, block *llvm.Block) bool {
	holds := func(part llvm.Value) bool { return HoldsLabel(part, block) }
	c, ok := v.(*llvm.Const)
	return ok && (c.Block == block || slices.ContainsFunc(c.Args, holds) || c.Expr != nil && slices.ContainsFunc(c.Expr.Args, holds))
}
