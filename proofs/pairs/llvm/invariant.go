package llvm

import (
	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/ir/llvm/callsite"
	exec "github.com/assay-tv/assay/semantics/llvm"
	"github.com/assay-tv/assay/smt"
)

// requireInvariantRegions applies llvm.invariant.start: writing the object is undefined until
// llvm.invariant.end. The calls themselves are matched with the source's like any others.
func (p *pair) requireInvariantRegions() {
	p.Unmodelled(p.tgt.writesInvariant(), "the target writes memory that llvm.invariant.start says is constant")
	if broken := p.src.writesInvariant(); !broken.IsFalse() && !p.cutsLoops() {
		p.src.UBConditions = append(p.src.UBConditions, exec.UBCondition{Cond: broken, Reason: "the object is invariant", Step: -1})
	}
}

func (r *run) writesInvariant() *smt.Term {
	b, p, writes := r.B, r.pair, r.B.False()
	for _, start := range r.Interactions {
		if callsite.Intrinsic(start.Instr) != "invariant.start" {
			continue
		}
		size := start.Args[0].Value[0].Bits
		if b.IsNegative(size).IsTrue() && r.isSource() {
			continue
		}
		region := exec.Touch{Size: b.SExt(size, p.World.Width())}
		region.Pointer = r.Pointer(start.Args[1].Value[0].Rewrite(r.Settled), start.Instr.Args[1].Type())
		for _, t := range r.Touches {
			if r.isSource() && t.Instr != nil && t.Instr.Op == llvm.OpCmpXchg {
				continue // it may fail, and then writes nothing
			}
			// In an induction, an earlier instruction may belong to a later iteration.
			if t.Mode&llvm.Write == 0 || t.Step < start.Step && r.inIteration(start.Step) == 0 {
				continue
			}
			open := b.And(start.Before.Path.Cond, t.Cond, p.Overlaps(region, t))
			for _, end := range r.Interactions {
				// In the source, any call may hold the end.
				ends := r.isSource() && end.IsEvent ||
					callsite.Intrinsic(end.Instr) == "invariant.end" && end.Instr.Args[0] == llvm.Value(start.Instr)
				if ends && start.Step < end.Step && end.Step < t.Step {
					open = b.And(open, b.Not(end.Before.Path.Cond))
				}
			}
			writes = b.Or(writes, open)
		}
	}
	return writes
}
