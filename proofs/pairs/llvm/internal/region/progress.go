package region

import (
	"slices"

	"github.com/assay-tv/assay/ir"
	"github.com/assay-tv/assay/ir/llvm"
	exec "github.com/assay-tv/assay/semantics/llvm"
)

// Each region takes a step on both sides, so one run goes on forever if the other does. That is
// undefined in a loop with llvm.loop.mustprogress, so the source's loop must have it if the target's does.

// readings are the two ways to read the metadata of loops; see [exec.Run.MustProgress]. A proof must hold under each.
var readings = [...]bool{false, true}

// mustProgress reports whether metadata makes it undefined to stay in a loop forever.
func (s *side) mustProgress(l *ir.Loop, strictly bool) bool {
	return (&exec.Frame{Fn: s.Function, Graph: s.graph, Loops: s.loops}).PromisesProgress(l, strictly)
}

// keepsProgress reports whether the source is undefined on each run that passes cuts forever and is undefined in the target for that.
func (p *proof) keepsProgress() bool {
	if p.src.Attrs.Has(llvm.AttrMustProgress) || p.src.Attrs.Has(llvm.AttrWillReturn) {
		return true
	}
	for _, strictly := range readings {
		free := slices.DeleteFunc(slices.Clone(p.src.loops.All), func(l *ir.Loop) bool { return p.src.mustProgress(l, strictly) })
		for _, l := range p.tgt.loops.All {
			if len(free) > 0 && p.tgt.mustProgress(l, strictly) &&
				slices.ContainsFunc(free, func(ours *ir.Loop) bool { return p.mayStayInBoth(ours, l) }) {
				return false
			}
		}
	}
	return true
}

// markLoops gives the loops that lie wholly in a region the promises that they have in the function.
func markLoops(bodies [2]*body) {
	// The strict reading adds nothing if it leaves no loop of the source free.
	ours := bodies[source]
	strictly := slices.ContainsFunc(ours.whole, func(l *ir.Loop) bool { return !ours.mustProgress(l, true) })
	for side, b := range bodies {
		for _, l := range b.whole {
			if !b.mustProgress(l, strictly && side == target) {
				continue
			}
			for _, p := range b.pieces {
				if b.loops.Contains(l, p.block.Index) && slices.Contains(p.block.Succs(), b.Blocks[l.Header]) {
					b.ends[p.index].Metadata = append(meaningful(b.ends[p.index]), llvm.Attachment{Kind: "llvm.loop", Node: progressNode()})
				}
			}
		}
	}
}

func progressNode() *llvm.Metadata {
	node := &llvm.Metadata{Distinct: true}
	property := &llvm.Metadata{ID: -1, Kind: llvm.MetadataString, Str: "llvm.loop.mustprogress"}
	node.Elems = []*llvm.Metadata{node, {ID: -1, Elems: []*llvm.Metadata{property}}}
	return node
}

// mayStayInBoth reports whether a loop of each side may be the outermost that a run goes round forever.
// It then takes the back edges of both again and again, on ways between cuts that lie within both.
func (p *proof) mayStayInBoth(ours, theirs *ir.Loop) bool {
	loops, repeats := [2]*ir.Loop{ours, theirs}, [2]bool{}
	within := func(r *region) bool {
		return r.anchors[source] != nil &&
			p.src.loops.Contains(ours, r.anchors[source].Parent.Index) && p.tgt.loops.Contains(theirs, r.anchors[target].Parent.Index)
	}
	for _, r := range p.regions {
		for _, exit := range r.next {
			if within(r) && within(exit) {
				for i, s := range p.sides {
					repeats[i] = repeats[i] || r.layout(s).repeats(loops[i], exit.anchors[i])
				}
			}
		}
	}
	return repeats[source] && repeats[target]
}

// parallelGroups names the access groups whose accesses a loop declares independent from one iteration to the next.
func (s *side) parallelGroups(l *ir.Loop) (names []string) {
	for _, latch := range (&exec.Frame{Fn: s.Function, Graph: s.graph, Loops: s.loops}).Latches(l) {
		if md := latch.Terminator().Metadata.Get("llvm.loop"); md != nil {
			for _, property := range md.Elems {
				if exec.IsTypeNode(property) && property.Elems[0].Str == "llvm.loop.parallel_accesses" {
					names = append(names, s.pool.NodeName(s.index, property))
				}
			}
		}
	}
	return names
}

// keepsParallelLoops reports whether each parallel loop of the target runs the iterations of one such loop of the source.
// Its anchors must each have one partner, which lies in that loop and in as many others.
func (p *proof) keepsParallelLoops() bool {
	for _, theirs := range p.tgt.loops.All {
		groups := p.tgt.parallelGroups(theirs)
		matches := func(ours *ir.Loop) bool {
			seen := map[*llvm.Instr]bool{}
			for _, r := range p.regions[1:] {
				s, t := r.anchors[source].Parent.Index, r.anchors[target].Parent.Index
				if !p.tgt.loops.Contains(theirs, t) {
					continue
				}
				if !p.src.loops.Contains(ours, s) || p.src.loops.Of(s).Depth != p.tgt.loops.Of(t).Depth || seen[r.anchors[target]] {
					return false
				}
				seen[r.anchors[target]] = true
			}
			return ours.Depth == theirs.Depth && slices.Equal(p.src.parallelGroups(ours), groups)
		}
		if len(groups) > 0 && !slices.ContainsFunc(p.src.loops.All, matches) {
			return false
		}
	}
	return true
}
