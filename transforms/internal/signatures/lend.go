package signatures

import (
	"slices"

	"github.com/assay-tv/assay/ir/sil"
	"github.com/assay-tv/assay/transforms/internal/ossa"
	"github.com/assay-tv/assay/transforms/internal/rc"
	"github.com/assay-tv/assay/transforms/internal/siledit"
)

// lend makes argument i guaranteed by removing its last releases, and reports whether it
// has such on every path. The caller releases it after the call instead, so nothing
// between a release and the exit may be able to tell that the object is still alive.
func lend(m *sil.Module, f *sil.Function, i int) bool {
	e, v := siledit.Edit(f), f.Blocks[0].Args[i]
	var releases []*sil.Instr
	if f.IsOSSA() {
		life := f.Lifetimes()
		chain := ossa.FindChain(f, life, v)
		if chain == nil || len(chain.Others) > 0 {
			return false
		}
		releases = chain.Destroys
		chain.Lend(e, life)
	} else {
		releases = lastReleases(rc.FindLeaves(f), v)
		e.Remove(releases...)
	}
	if len(releases) == 0 || isDelayVisible(m, f, v, releases) {
		return false
	}
	ft := *f.Type.Func
	ft.Params = slices.Clone(ft.Params)
	ft.Params[i-len(f.Blocks[0].Args)+len(ft.Params)].Conv = sil.ConvGuaranteed
	f.Type = ft.Type()
	return e.Commit()
}

// lastReleases returns the releases that together give up each leaf of v exactly once, last, on every path.
func lastReleases(l *rc.Leaves, v sil.Value) []*sil.Instr {
	var releases []*sil.Instr
	covers := map[*sil.Instr]int{}
	for _, x := range l.Of(v) {
		found := lastReleasesOf(l, x)
		if found == nil {
			return nil
		}
		for _, in := range found {
			covers[in]++
			if covers[in] == 1 {
				releases = append(releases, in)
			}
		}
	}
	if slices.ContainsFunc(releases, func(in *sil.Instr) bool { return covers[in] != len(l.In(l.Of(in.Args[0]), in.Block)) }) {
		return nil
	}
	return releases
}

// lastReleasesOf walks back from the exits to the releases of x. It returns nil if
// some path has none, or if a path leads from one of them to another.
func lastReleasesOf(l *rc.Leaves, x rc.Leaf) (releases []*sil.Instr) {
	var work []*sil.Block
	for _, i := range l.Graph.Order() {
		if b := l.F.Blocks[i]; b.Terminator().Op.IsExit() {
			work = append(work, b)
		}
	}
	for seen := map[*sil.Block]bool{}; len(work) > 0; work = work[1:] {
		b := work[0]
		if seen[b] || l.Absent(x, b) {
			continue
		}
		seen[b] = true
		last, blocked := lastCountIn(l, b, x)
		switch {
		case blocked, last == nil && b.Index == 0:
			return nil
		case last != nil:
			releases = append(releases, last)
		default:
			for _, p := range l.Graph.Preds(b.Index) {
				work = append(work, l.F.Blocks[p])
			}
		}
	}
	for _, in := range releases {
		if reaches(in, func(next *sil.Instr) bool { return slices.Contains(releases, next) }) {
			return nil
		}
	}
	return releases
}

// lastCountIn returns the last release of x in b, unless something else changes its count later.
func lastCountIn(l *rc.Leaves, b *sil.Block, x rc.Leaf) (release *sil.Instr, blocked bool) {
	for _, in := range slices.Backward(b.Instrs) {
		counts := false
		rc.Transfers(l.F, in, func(v sil.Value, _ int) { counts = counts || slices.Contains(l.Of(v), x) })
		if counts && rc.IsRelease(in) {
			return in, false
		} else if counts {
			return nil, true
		}
	}
	return nil, false
}

// isDelayVisible reports whether a program could tell if one release of v at the exit took the place of releases.
// Those may be of the parts of v, and then that release gives up the parts in the order of the list.
func isDelayVisible(m *sil.Module, f *sil.Function, v sil.Value, releases []*sil.Instr) bool {
	hasDeinit := !rc.DiesUnseen(f, f.TypeOf(v))
	for i, release := range releases {
		notices := func(in *sil.Instr) bool {
			if rc.IsBarrier(m, f, in) || rc.MayCheckUniqueness(m, f, in) {
				return true
			}
			return hasDeinit && !slices.Contains(releases[i+1:], in) && (rc.MayRunDeinit(m, f, in) || sharesMemoryWithDeinits(m, f, in))
		}
		if reaches(release, notices) {
			return true
		}
	}
	return false
}

// sharesMemoryWithDeinits reports whether in may touch a mutable field of an object, as a deinit may.
func sharesMemoryWithDeinits(m *sil.Module, f *sil.Function, in *sil.Instr) bool {
	if in.Op.IsCall() {
		return rc.Effect(m, f, in)&(sil.EffectRead|sil.EffectWrite) != 0
	}
	return !rc.IsInert(in) && in.Op != sil.OpEndAccess && slices.ContainsFunc(in.Args, func(v sil.Value) bool {
		if !f.TypeOf(v).IsAddress() {
			return false
		}
		place := rc.PlaceOf(f, v)
		return place.Kind == rc.ObjectPlace && !place.IsConstant(m, f)
	})
}

// reaches reports whether some path from just after in has an instruction that goal accepts.
func reaches(in *sil.Instr, goal func(*sil.Instr) bool) bool {
	seen := map[*sil.Block]bool{}
	for work := [][]*sil.Instr{in.Block.Instrs[slices.Index(in.Block.Instrs, in)+1:]}; len(work) > 0; work = work[1:] {
		if slices.ContainsFunc(work[0], goal) {
			return true
		}
		for _, t := range work[0][len(work[0])-1].Targets {
			if !seen[t.Block] {
				seen[t.Block], work = true, append(work, t.Block.Instrs)
			}
		}
	}
	return false
}
