package arcopt

import (
	"slices"

	"github.com/assay-tv/assay/ir/sil"
	"github.com/assay-tv/assay/transforms/internal/rc"
	"github.com/assay-tv/assay/transforms/internal/siledit"
)

// removePairs tries each retain once, innermost first, and reports whether any went.
// All share one analysis, so a region that meets an earlier one waits for the next sweep.
func removePairs(m *sil.Module, f *sil.Function) (changed bool) {
	h, e := rc.FindHeld(m, f), siledit.Edit(f)
	gone, claimed, released := map[*sil.Instr]bool{}, map[point]bool{}, make([]bool, h.Count())
	for in := range f.Instrs {
		if rc.IsRelease(in) {
			for _, x := range h.Of(in.Args[0]) {
				released[x] = true
			}
		}
	}
	for _, b := range slices.Backward(f.Blocks) {
		for i, in := range slices.Backward(b.Instrs) {
			if gone[in] || !rc.IsRetain(in) && !rc.IsRelease(in) || !h.Graph.Reachable(b.Index) || f.IsNoCopy(f.TypeOf(in.Args[0])) {
				continue
			}
			r := &region{Held: h, key: h.In(h.Of(in.Args[0]), b), gone: gone, inside: map[point]bool{}, ends: []*sil.Instr{in}}
			r.endless = !slices.ContainsFunc(r.key, func(x rc.Leaf) bool { return released[x] })
			if len(r.key) > 0 && !(rc.IsRetain(in) && r.flood(point{b, i + 1}) && r.isSafe() && r.claim(claimed)) {
				continue
			}
			for _, end := range r.ends {
				gone[end] = true
				e.Bypass(end)
			}
		}
	}
	return e.Commit()
}

// point is the place just before instruction index of a block.
type point struct {
	block *sil.Block
	index int
}

func (p point) instr() *sil.Instr { return p.block.Instrs[p.index] }

// region is where a function would hold one count of key less: it is entered
// only through retains of key and left only through releases of it.
type region struct {
	*rc.Held
	key     rc.Key
	inside  map[point]bool
	ends    []*sil.Instr // those retains and releases
	gone    map[*sil.Instr]bool
	endless bool // the function never releases the key, so the region can only end in traps
}

// maxEndless is how far such a region is followed.
const maxEndless = 64

// claim adds the region's points to those that are claimed, and reports whether all were free.
func (r *region) claim(claimed map[point]bool) bool {
	free := true
	for p := range r.inside {
		free, claimed[p] = free && !claimed[p], true
	}
	return free
}

func (r *region) matches(in *sil.Instr, is func(*sil.Instr) bool) bool {
	return is(in) && !r.gone[in] && r.Same(in.Args[0], r.key, in.Block)
}

func (r *region) addEnd(in *sil.Instr) {
	if !slices.Contains(r.ends, in) {
		r.ends = append(r.ends, in)
	}
}

// flood grows the region from just after a retain, forwards and backwards, and reports whether it is closed.
func (r *region) flood(start point) bool {
	for work := []point{start}; len(work) > 0; work = work[1:] {
		p := work[0]
		if r.inside[p] || len(r.In(r.key, p.block)) == 0 || !r.Graph.Reachable(p.block.Index) {
			continue
		}
		r.inside[p] = true
		next, ok := r.forwards(p)
		previous, alsoOK := r.backwards(p)
		if !ok || !alsoOK || r.endless && len(r.inside) > maxEndless {
			return false
		}
		work = append(append(work, next...), previous...)
	}
	return true
}

func (r *region) forwards(p point) (next []point, ok bool) {
	in := p.instr()
	switch {
	case r.matches(in, rc.IsRelease):
		r.addEnd(in)
		return nil, true
	case r.matches(in, rc.IsRetain), in.Op.IsExit(), r.defines(in.Results):
		return nil, false
	case p.index+1 < len(p.block.Instrs):
		return []point{{p.block, p.index + 1}}, true
	}
	for _, t := range in.Targets {
		next = append(next, point{t.Block, 0})
	}
	return next, true
}

func (r *region) backwards(p point) (previous []point, ok bool) {
	if p.index == 0 {
		for _, b := range r.Graph.Preds(p.block.Index) {
			previous = append(previous, point{r.F.Blocks[b], len(r.F.Blocks[b].Instrs) - 1})
		}
		return previous, p.block.Index != 0 && !r.defines(p.block.Args)
	}
	p.index--
	if r.matches(p.instr(), rc.IsRetain) {
		r.addEnd(p.instr())
		return nil, true
	}
	return []point{p}, !r.matches(p.instr(), rc.IsRelease)
}

// defines reports whether one of values is a root of the key, which then names another object.
func (r *region) defines(values []sil.Value) bool {
	return slices.ContainsFunc(r.key, func(x rc.Leaf) bool { return slices.Contains(values, r.Root(x)) })
}

// isSafe reports whether nothing can tell that the count is missing: the object meets no
// uniqueness check, and could die sooner only if its death cannot be seen. Even then, no later
// instruction in the region may use it or be a deinit barrier.
func (r *region) isSafe() bool {
	var exposed []point // where the object may be dead
	for p := range r.inside {
		in := p.instr()
		if slices.Contains(r.ends, in) || r.Survives(in, r.key, r.key) {
			continue
		}
		if r.MayCheckUniqueness(in) || r.MayFree(in, r.key) && r.MayReorderDeinits(in, r.key) {
			return false
		}
		if r.MayFree(in, r.key) {
			if !r.mayEndAt(in) {
				return false
			}
			next, _ := r.forwards(p)
			exposed = append(exposed, next...)
		}
	}
	for seen := map[point]bool{}; len(exposed) > 0; exposed = exposed[1:] {
		p := exposed[0]
		if seen[p] || !r.inside[p] || slices.Contains(r.ends, p.instr()) {
			continue
		}
		if in := p.instr(); r.IsBarrier(in) || !r.OperandsLive(in, r.key) {
			return false
		}
		next, _ := r.forwards(p)
		seen[p], exposed = true, append(exposed, next...)
	}
	return true
}

// mayEndAt reports whether the object may die during in.
func (r *region) mayEndAt(in *sil.Instr) bool {
	if rc.IsRelease(in) {
		return true
	}
	return in.Op == sil.OpDestroyAddr && r.destroysSafely(in)
}

func (r *region) destroysSafely(in *sil.Instr) bool {
	kind := rc.PlaceOf(r.F, in.Args[0]).Kind
	return kind == rc.StackPlace || r.OperandsLive(in, r.key)
}
