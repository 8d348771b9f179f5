package region

import (
	"slices"

	"github.com/assay-tv/assay/proofs/product"
)

// This file looks at the whole of both functions to guess the counterpart of each anchor. Nothing here is trusted.

// findCounterparts pairs the anchors that look the same, and then those that stand in the same place among them.
func (c *scorer) findCounterparts() {
	c.counterparts = [2]map[product.Point]product.Point{{}, {}}
	c.pair(entry, entry)
	c.pairInOrder()
	c.pairByNeighbours()
}

func (c *scorer) pair(ours, theirs product.Point) {
	c.counterparts[source][ours], c.counterparts[target][theirs] = theirs, ours
}

// pairInOrder gives the nth of some anchors of the source the nth of the target's as its counterpart, if both sides
// have equally many. It first takes those that look the same, and then the other stores and calls by their kind.
func (c *scorer) pairInOrder() {
	groups := map[[2]uint64][2][]product.Point{}
	add := func(key [2]uint64, side int, p product.Point) {
		group := groups[key]
		group[side] = append(group[side], p)
		groups[key] = group
	}
	eachAnchor := func(visit func(s *side, p product.Point, l looks)) {
		for _, s := range c.sides {
			for in := range s.Instrs() {
				if p := product.Point(in.ID); s.isAnchor(in) && s.graph.Reachable(in.Parent.Index) {
					visit(s, p, c.looksOf(s, p))
				}
			}
		}
	}
	eachAnchor(func(s *side, p product.Point, l looks) {
		// Many branches look the same, and loop rotation changes their order.
		if isBranch(s.at(p)) {
			l.deep = mix(l.deep, l.ahead)
		}
		add([2]uint64{l.kind, l.deep}, s.index, p)
	})
	eachAnchor(func(s *side, p product.Point, l looks) {
		if alike := groups[[2]uint64{l.kind, l.deep}]; alike[1-s.index] == nil && !isBranch(s.at(p)) {
			add([2]uint64{^l.kind}, s.index, p)
		}
	})
	for _, group := range groups {
		if len(group[source]) == len(group[target]) {
			for i, p := range group[source] {
				c.pair(p, group[target][i])
			}
		}
	}
}

// How many steps away an anchor's neighbours may be, and how often they are looked at.
const (
	neighbourDepth  = 3
	neighbourRounds = 8
)

// pairByNeighbours pairs two anchors that have no counterpart, if they alone have the same anchors before and after them.
// That finds a branch whose condition has changed, as when a load becomes a phi.
func (c *scorer) pairByNeighbours() {
	var left [2][]product.Point
	before := [2]map[product.Point][]product.Point{{}, {}}
	for side, s := range c.sides {
		for work := []product.Point{entry}; len(work) > 0; work = work[1:] {
			for _, next := range s.nextPoints(work[0]) {
				if before[side][next] == nil {
					work, left[side] = append(work, next), append(left[side], next)
				}
				before[side][next] = append(before[side][next], work[0])
			}
		}
	}
	for round, depth := 0, neighbourDepth; round < neighbourRounds && depth > 0; round++ {
		groups := map[uint64][2][]product.Point{}
		for side := range c.sides {
			left[side] = slices.DeleteFunc(left[side], func(p product.Point) bool { _, has := c.counterparts[side][p]; return has })
			for p, colour := range c.colours(side, left[side], before[side], depth) {
				group := groups[colour]
				group[side] = append(group[side], p)
				groups[colour] = group
			}
		}
		known := len(c.counterparts[source])
		for _, group := range groups {
			if len(group[source]) == 1 && len(group[target]) == 1 {
				c.pair(group[source][0], group[target][0])
			}
		}
		if len(c.counterparts[source]) == known {
			depth--
		}
	}
}

// colours sums up the neighbourhood of each of some anchors, by colour refinement. One with a counterpart shares its colour with that alone.
func (c *scorer) colours(side int, points []product.Point, before map[product.Point][]product.Point, depth int) map[product.Point]uint64 {
	s, colours := c.sides[side], map[product.Point]uint64{}
	for _, p := range points {
		colours[p] = c.kindOf(s, s.at(p))
	}
	sum := func(neighbours []product.Point) (total uint64) {
		for _, p := range neighbours {
			if other, isPaired := c.counterparts[side][p]; isPaired {
				total += mix(2, uint64([...]product.Point{p, other}[side]))
			} else {
				total += colours[p]
			}
		}
		return total
	}
	for range depth {
		refined := make(map[product.Point]uint64, len(points))
		for _, p := range points {
			s.pool.Step()
			refined[p] = mix(mix(mix(1, colours[p]), sum(before[p])), sum(s.nextPoints(p)))
		}
		colours = refined
	}
	return colours
}
