package llvm

import (
	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics/internal/callsite"
	"github.com/assay-tv/assay/smt"
)

// requireInvariantRegions applies llvm.invariant.start: writing the object is undefined until
// llvm.invariant.end. The calls themselves are matched with the source's like any others.
func (p *pair) requireInvariantRegions() {
	p.unmodelled(p.tgt.writesInvariant(), "the target writes memory that llvm.invariant.start says is constant")
	if broken := p.src.writesInvariant(); !broken.IsFalse() && !p.cutsLoops() {
		p.src.hazards = append(p.src.hazards, hazard{broken, "the object is invariant", -1})
	}
}

func (r *run) writesInvariant() *smt.Term {
	b, p, writes := r.b, r.pair, r.b.False()
	for _, start := range r.interactions {
		if callsite.Intrinsic(start.instr) != "invariant.start" {
			continue
		}
		size := start.args[0].value[0].bits
		if b.IsNegative(size).IsTrue() && r.isSource() {
			continue
		}
		region := touch{size: b.SExt(size, p.world.Width())}
		region.Pointer = r.pointer(start.args[1].value[0].rewrite(r.settled), start.instr.Args[1].Type())
		for _, t := range r.touches {
			if r.isSource() && t.instr != nil && t.instr.Op == llvm.OpCmpXchg {
				continue // it may fail, and then writes nothing
			}
			// In an induction, an earlier instruction may belong to a later round.
			if t.mode&llvm.Write == 0 || t.step < start.step && r.inRound(start.step) == 0 {
				continue
			}
			open := b.And(start.before.path.cond, t.cond, p.overlaps(region, t))
			for _, end := range r.interactions {
				// In the source, any call may hold the end.
				ends := r.isSource() && end.isEvent || callsite.Intrinsic(end.instr) == "invariant.end" && end.instr.Args[0] == llvm.Value(start.instr)
				if ends && start.step < end.step && end.step < t.step {
					open = b.And(open, b.Not(end.before.path.cond))
				}
			}
			writes = b.Or(writes, open)
		}
	}
	return writes
}
