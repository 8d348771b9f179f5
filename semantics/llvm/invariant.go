package llvm

import (
	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics/internal/callsite"
)

// requireInvariantRegions keeps the target from writing an object between llvm.invariant.start and
// llvm.invariant.end. The calls themselves are matched with the source's like any others.
func (p *pair) requireInvariantRegions() {
	b, r := p.b, p.tgt
	for _, start := range r.interactions {
		if callsite.Intrinsic(start.instr) != "invariant.start" {
			continue
		}
		size := start.args[0].value[0].bits
		region := touch{size: b.SExt(size, p.world.Width())}
		region.Pointer = r.pointer(start.args[1].value[0].rewrite(r.settled), start.instr.Args[1].Type())
		for _, t := range r.touches {
			// In an induction, an earlier instruction may belong to a later round.
			if t.mode&llvm.Write == 0 || t.step < start.step && (!p.cutsLoops() || r.inRound(start.step) == 0) {
				continue
			}
			open := b.And(start.before.path.cond, t.cond, p.overlaps(region, t))
			for _, end := range r.interactions {
				if callsite.Intrinsic(end.instr) == "invariant.end" && end.instr.Args[0] == llvm.Value(start.instr) && start.step < end.step && end.step < t.step {
					open = b.And(open, b.Not(end.before.path.cond))
				}
			}
			p.unmodelled(open, "the target writes memory that llvm.invariant.start says is constant")
		}
	}
}
