package product

import (
	"math"
	"slices"
)

// Pairing finds cuts, much as diff finds the lines that two files share. From each cut it goes on
// in both programs until every point that one of them can meet next has a partner in the other.
type Pairing struct {
	Programs
	dropped [2]map[Point]bool // the points that may be in no cut
	all     [2][]Point        // made on first use
	round   int               // how often it has been widened
}

// NewPairing returns a pairing from which no cut has been dropped.
func NewPairing(p Programs) *Pairing {
	return &Pairing{Programs: p, dropped: [2]map[Point]bool{{}, {}}}
}

const (
	// maxCuts bounds the cuts for each point. A point has several if a pass has copied its code.
	maxCuts = 16
	// lookahead is how many points further on are searched for a better partner.
	lookahead = 24
)

// Regions returns a region for each cut that can be reached, or nil if the pairing does not settle.
func (p *Pairing) Regions() []*Region {
	regions, seen := []*Region{p.regionFrom(p.Entry)}, map[Cut]bool{}
	cutsAt := [2]map[Point]int{{}, {}}
	for i := 0; i < len(regions); i++ {
		for _, exit := range regions[i].Exits {
			if seen[exit] {
				continue
			}
			for side, point := range exit {
				cutsAt[side][point]++
				if cutsAt[side][point] > maxCuts {
					return nil
				}
			}
			seen[exit], regions = true, append(regions, p.regionFrom(exit))
		}
	}
	return regions
}

// growth is a region while it is being made.
type growth struct {
	*Pairing
	Region
	frontier [2][]Point // where the region ends so far
	met      [2]map[Point]bool
}

func (p *Pairing) regionFrom(start Cut) *Region {
	g := &growth{Pairing: p, Region: Region{Start: start}, met: [2]map[Point]bool{{}, {}}}
	for side, point := range start {
		g.leave(side, point)
	}
	for {
		g.match()
		next := g.toPass()
		if len(next[Source])+len(next[Target]) == 0 {
			return &g.Region
		}
		for side, points := range next {
			for _, point := range points {
				g.frontier[side] = slices.DeleteFunc(g.frontier[side], func(other Point) bool { return other == point })
				g.pass(side, point)
			}
		}
	}
}

// leave adds to the frontier what follows a point.
func (g *growth) leave(side int, from Point) {
	for _, point := range g.Next(side, from) {
		if g.met[side][point] {
			continue
		}
		g.met[side][point] = true
		if g.dropped[side][point] {
			g.pass(side, point)
		} else {
			g.frontier[side] = append(g.frontier[side], point)
		}
	}
}

func (g *growth) pass(side int, point Point) {
	g.Inside[side] = append(g.Inside[side], point)
	g.leave(side, point)
}

// scoreFrom is Score for a point of one side and a point of the other.
func (p *Pairing) scoreFrom(side int, ours, theirs Point) Score {
	if side == Target {
		ours, theirs = theirs, ours
	}
	return p.Score(Cut{ours, theirs})
}

// bestScore returns how alike a point is to the likest of some points of the other side.
func (p *Pairing) bestScore(side int, point Point, among []Point) (best Score) {
	for _, other := range among {
		best = max(best, p.scoreFrom(side, point, other))
	}
	return best
}

// match divides the frontier into exits and strays. Two points are paired unless either has a better partner further on.
func (g *growth) match() {
	type candidate struct {
		Cut
		score Score
	}
	var candidates []candidate
	for _, s := range g.frontier[Source] {
		for _, t := range g.frontier[Target] {
			if score := g.Score(Cut{s, t}); score > 0 {
				candidates = append(candidates, candidate{Cut{s, t}, score})
			}
		}
	}
	slices.SortStableFunc(candidates, func(x, y candidate) int { return int(y.score - x.score) })
	g.Exits, g.Strays = nil, [2][]Point{slices.Clone(g.frontier[Source]), slices.Clone(g.frontier[Target])}
	for _, c := range candidates {
		i, k := slices.Index(g.Strays[Source], c.Cut[Source]), slices.Index(g.Strays[Target], c.Cut[Target])
		if i < 0 || k < 0 || c.score < Unchanged && g.hasBetter(Target, c.Cut, c.score) {
			continue
		}
		// Loop rotation copies a test, and the source's goes with both copies.
		isCopy := c.score >= SameWays && len(g.Next(Source, c.Cut[Source])) > 1
		if c.score < Unchanged && !isCopy && g.hasBetter(Source, c.Cut, c.score) {
			continue
		}
		g.Exits = append(g.Exits, c.Cut)
		g.Strays = [2][]Point{slices.Delete(g.Strays[Source], i, i+1), slices.Delete(g.Strays[Target], k, k+1)}
	}
}

// hasBetter reports whether one point of a cut has a partner further on that is similar, and more so than its present one.
func (g *growth) hasBetter(side int, c Cut, score Score) bool {
	for _, rival := range g.ahead(1-side, g.frontier[1-side], lookahead) {
		if better := g.scoreFrom(side, c[side], rival); better > score && better >= Similar {
			return true
		}
	}
	return false
}

// ahead lists some points and those that follow them, nearest first, up to about a limit.
func (p *Pairing) ahead(side int, from []Point, limit int) []Point {
	found, seen := slices.Clone(from), map[Point]bool{}
	for _, point := range from {
		seen[point] = true
	}
	for i := 0; i < len(found) && len(found)-len(from) < limit; i++ {
		for _, next := range p.Next(side, found[i]) {
			if !seen[next] {
				seen[next], found = true, append(found, next)
			}
		}
	}
	return found
}

// toPass returns the points of the frontier that the region should take in.
func (g *growth) toPass() (next [2][]Point) {
	for side, strays := range g.Strays {
		for _, stray := range strays {
			// A second copy of an exit, as jump threading makes, must be passed together with the first.
			if i := slices.IndexFunc(g.Exits, func(c Cut) bool { return g.isCopy(side, stray, c) }); i >= 0 {
				next[1-side], next[side] = []Point{g.Exits[i][1-side]}, []Point{g.Exits[i][side], stray}
				return next
			}
		}
	}
	// A stray waits if it has a partner further on. If all do, the side with the shortest way to go moves.
	var waiting [2][]Point
	nearest, mover := math.MaxInt, Source
	for side, strays := range g.Strays {
		others := g.ahead(1-side, g.Strays[1-side], lookahead)
		for _, stray := range strays {
			at := slices.IndexFunc(others, func(other Point) bool { return g.scoreFrom(side, stray, other) >= Similar })
			switch {
			case stray == g.Start[side]:
			case at >= 0:
				waiting[side] = append(waiting[side], stray)
			case len(others) > 0 || g.isOneSided(side, stray):
				next[side] = append(next[side], stray)
			}
			if at >= 0 && at-len(g.Strays[1-side]) < nearest {
				nearest, mover = at-len(g.Strays[1-side]), 1-side
			}
		}
	}
	if len(next[Source])+len(next[Target]) == 0 {
		next[mover] = waiting[mover]
	}
	return next
}

// isCopy reports whether a stray could as well be the partner in an exit.
func (g *growth) isCopy(side int, stray Point, exit Cut) bool {
	score := g.scoreFrom(side, stray, exit[1-side])
	if stray == g.Start[side] || exit[Source] == g.Start[Source] || exit[Target] == g.Start[Target] {
		return false
	}
	return score >= Similar || score > 0 && len(g.Next(side, stray)) == 0
}

// isOneSided reports whether a stray seems to be code that only its own side has. Any other is
// probably on a path that cannot be taken from here, since the other side has no such path.
func (g *growth) isOneSided(side int, stray Point) bool {
	if !slices.ContainsFunc(g.Next(side, stray), func(next Point) bool { return !g.met[side][next] }) {
		return true
	}
	if g.all[1-side] == nil {
		g.all[1-side] = g.ahead(1-side, []Point{g.Entry[1-side]}, 1<<30)[1:]
	}
	return g.bestScore(side, stray, g.all[1-side]) < Similar
}
