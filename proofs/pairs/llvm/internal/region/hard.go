package region

import (
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/proofs/product"
)

// The search starts from what the target uses. A region that has failed may also need claims about values
// that only the source uses, and this file guesses those. Nothing here is trusted.

// ruleOutStrays looks for a fact that keeps the source off each way that the target lacks.
func (s *search) ruleOutStrays(r *region) {
	for _, w := range r.paths[source] {
		if w.end == nil || !slices.Contains(r.Strays[source], product.Point(w.end.ID)) {
			continue
		}
		for _, test := range slices.Backward(w.tests[max(len(w.tests)-maxTried, 0):]) {
			never := s.factClaim(s.not(test))
			if s.canAssume(never) && s.earlier(question{claim: never, at: moment{region: r, after: true}, effort: withLemmas}, 0) {
				break
			}
		}
	}
}

// relateRedundant looks for a value of the target for each load of the source, since the pass may have known
// it to be an earlier one. That is what shows a test of such a load to be constant.
func (s *search) relateRedundant(r *region, pool []*expr) {
	for _, x := range pool {
		at, address := moment{region: r}, (*expr)(nil)
		if x.kind == computed && x.is(llvm.OpLoad) {
			at.after, address = true, x.args[0]
		} else if s.src.owns(x) && x.instr().Op == llvm.OpLoad && s.src.dominates(x.instr(), r.anchors[source]) {
			address = s.src.expr(x.instr().Args[0])
		} else {
			continue
		}
		looks := s.scorer.hash(s.src, address, deepDepth)
		y := s.firstHeld(s.tgt, r, looks, x.typ, func(y *expr) bool { return s.holds(question{claim: claim{x, y}, at: at}, 0) })
		if y != nil && y.moves {
			// The source's guards are about its own earlier load.
			s.firstHeld(s.src, r, looks, x.typ, func(earlier *expr) bool {
				return earlier != x && s.holds(question{claim: claim{earlier, y}, at: moment{region: r}}, 0)
			})
		}
	}
}

// firstHeld returns the latest value that passes a test, among those that a side has loaded
// or stored before a region at an address with some looks. It may return nil.
func (s *search) firstHeld(of *side, r *region, looks uint64, t *llvm.Type, passes func(*expr) bool) *expr {
	anchor, tries := r.anchors[of.index], maxTried
	for b, left := anchor.Parent.Index, guardBlocks; b >= 0 && left > 0; b, left = of.graph.Idom(b), left-1 {
		s.Step()
		for _, in := range slices.Backward(of.Blocks[b].Instrs) {
			if !isPlainAccess(in) || !of.dominates(in, anchor) || s.scorer.hash(of, of.expr(in.Args[len(in.Args)-1]), deepDepth) != looks {
				continue
			}
			held := of.expr(in)
			if in.Op == llvm.OpStore {
				held = of.expr(in.Args[0])
			}
			if tries--; held.typ.Equal(t) && passes(held) {
				return held
			} else if tries == 0 {
				return nil
			}
		}
	}
	return nil
}
