package lockstep

import (
	"slices"

	"github.com/assay-tv/assay/ir"
	"github.com/assay-tv/assay/ir/llvm"
)

// keepsProgress reports whether staying forever in a loop that the target marks
// with mustprogress means staying in one that the source marks.
func (p *proof) keepsProgress() bool {
	if p.src.Attrs.Has(llvm.AttrMustProgress) || p.src.Attrs.Has(llvm.AttrWillReturn) {
		return true
	}
	var marked []int
	for i, l := range p.src.loops.All {
		if p.src.isMarked(l) {
			marked = append(marked, i)
		}
	}
	for _, l := range p.tgt.loops.All {
		if len(marked) == len(p.src.loops.All) || !slices.ContainsFunc(p.tgt.Latches(p.tgt.graph, l), (*llvm.Instr).PromisesProgress) {
			continue
		}
		around := slices.Clone(marked)
		for _, n := range p.nodes[1:] {
			for _, e := range n.out {
				if e.to != nil && p.tgt.loops.Contains(l, n.tgt.Parent.Index) && p.tgt.loops.Contains(l, e.to.tgt.Parent.Index) {
					if e.tgt.innermostLoop() == l && !p.src.mustProgress(e.src.innermostLoop()) {
						return false
					}
					around = slices.DeleteFunc(around, func(i int) bool {
						return slices.ContainsFunc(e.src.blocks, func(b int) bool { return !p.src.loops.Contains(p.src.loops.All[i], b) })
					})
				}
			}
		}
		if len(around) == 0 {
			return false
		}
	}
	return true
}

// innermostLoop returns the smallest loop that holds all of a stretch, or nil.
func (s *stretch) innermostLoop() *ir.Loop {
	l := s.loops.Of(s.blocks[0])
	for l != nil && slices.ContainsFunc(s.blocks, func(b int) bool { return !s.loops.Contains(l, b) }) {
		l = l.Parent
	}
	return l
}

// isMarked reports whether every back edge of a loop has llvm.loop.mustprogress.
func (s *side) isMarked(l *ir.Loop) bool {
	return !slices.ContainsFunc(s.Latches(s.graph, l), func(in *llvm.Instr) bool { return !in.PromisesProgress() })
}

// mustProgress reports whether a loop, which may be nil, is marked, or lies in a marked one that can make no progress of its own.
func (s *side) mustProgress(inner *ir.Loop) bool {
	for l := inner; l != nil && (l == inner || !s.interacts(l)); l = l.Parent {
		if s.isMarked(l) {
			return true
		}
	}
	return false
}

// interacts reports whether a loop holds a call, a volatile access or an atomic operation.
func (s *side) interacts(l *ir.Loop) bool {
	return slices.ContainsFunc(l.Blocks, func(b int) bool {
		return slices.ContainsFunc(s.Blocks[b].Instrs, func(in *llvm.Instr) bool {
			return in.Call != nil && !isPure(in) && !isLifetime(in) && !isDebugCall(in) || in.Flags.Has(llvm.Volatile) || in.Ordering != llvm.NotAtomic
		})
	})
}
