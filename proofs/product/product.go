// Package product lays two programs side by side, as a product program (Zaks and Pnueli, "CoVaC: Compiler
// Validation by Program Analysis of the Cross-Product", FM 2008). It knows no IR.
//
// A language names the points at which a run may be stopped, such as just before each store, call
// and branch. This package pairs the points of the two programs into cuts, which divide the product into
// regions. The language then shows of each region that, from any two related states at its start,
// both runs get to the same exit in related states. By induction on the length of a run, that relates the programs.
//
// The pairing is a guess. If a region cannot be proved, [Prove] drops the cuts around it and tries the larger region.
package product

import (
	"math"
	"slices"
)

// Point is a place in one program. Its meaning is up to the language.
type Point int

// The two programs, as indices.
const (
	Source = iota
	Target
)

// Cut is a point of each program, at which the two runs stand together.
type Cut [2]Point

// Score says how alike two points are. Points that cannot form a cut have 0.
type Score int

// The scores that the pairing tells apart.
const (
	SameWays  Score = 5  // at least the same kinds of point follow
	Similar   Score = 8  // probably one instruction before and after the pass, or two copies of one
	Unchanged Score = 12 // no other partner can be better
)

// Programs describes the two programs to the pairing.
type Programs struct {
	Entry Cut
	// Next lists the points that a run may meet first after it leaves a point.
	Next  func(side int, p Point) []Point
	Score func(Cut) Score
	// Cautious, if set, takes the place of Score if it leaves fewer points astray. It should pair only points that surely correspond.
	Cautious func(Cut) Score
	// Keeps, if set, picks the cuts that are never dropped, such as those without which a region would hold a loop.
	Keeps func(Cut) bool
}

// Region is all that the two programs may do from one cut until they get to the next.
type Region struct {
	Start Cut
	// Exits are the cuts at which the region ends. No two share a point.
	Exits []Cut
	// Inside lists the points that each program passes without stopping.
	Inside [2][]Point
	// Strays are points without a partner at which the region ends. No defined run may get there.
	Strays [2][]Point
}

// IsStep reports whether the region takes both programs from one point straight to the next.
func (r *Region) IsStep() bool {
	return len(r.Inside[Source])+len(r.Inside[Target])+len(r.Strays[Source])+len(r.Strays[Target]) == 0
}

// Check returns the regions that it cannot prove. The first region is the entry's, and each exit is the start of one.
// If ok is false, larger regions would not help.
type Check func(regions []*Region) (failed []*Region, ok bool)

// maxRounds bounds how often regions are widened.
const maxRounds = 8

// Prove reports whether it finds a division into regions that all pass the check.
// It gives up when one region holds both programs whole, since that gains nothing.
func Prove(p Programs, check Check) bool {
	pairs := NewPairing(p)
	regions := pairs.Regions()
	if astray := countStrays(regions); astray > 0 && p.Cautious != nil {
		p.Score = p.Cautious
		other := NewPairing(p)
		if divided := other.Regions(); countStrays(divided) < astray {
			pairs, regions = other, divided
		}
	}
	for ; len(regions) > 1; regions = pairs.Regions() {
		failed, ok := check(regions)
		if len(failed) == 0 || !ok {
			return ok
		}
		if !pairs.Widen(regions, failed) {
			break
		}
	}
	return false
}

// countStrays counts the strays of a division. One that has not settled, or that cuts nothing, has more than any other.
func countStrays(regions []*Region) (n int) {
	if len(regions) < 2 {
		return math.MaxInt
	}
	for _, r := range regions {
		n += len(r.Strays[Source]) + len(r.Strays[Target])
	}
	return n
}

// Widen drops the cuts around the regions that failed, and reaches further each time. It reports whether another round is allowed.
func (p *Pairing) Widen(regions, failed []*Region) bool {
	steps := 1 << max(p.round-1, 0)
	p.round++
	touching := map[Cut][]*Region{}
	for _, r := range regions {
		for _, c := range r.cuts() {
			touching[c] = append(touching[c], r)
		}
	}
	for range steps {
		var neighbours []*Region
		for _, r := range failed {
			for _, c := range r.cuts() {
				neighbours = append(neighbours, touching[c]...)
				delete(touching, c)
				if p.Keeps == nil || !p.Keeps(c) {
					p.dropped[Source][c[Source]], p.dropped[Target][c[Target]] = true, true
				}
			}
			for side, strays := range r.Strays {
				for _, stray := range strays {
					p.dropped[side][stray] = true
				}
			}
		}
		failed = neighbours
	}
	return p.round < maxRounds
}

func (r *Region) cuts() []Cut { return append(slices.Clone(r.Exits), r.Start) }
