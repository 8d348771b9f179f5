package bdd

import (
	"iter"
	"math/bits"
	"slices"

	"github.com/assay-tv/assay/smt"
)

const maxLeaves = 256

// A leafSet holds indexes of problem.leaves.
type leafSet [maxLeaves / 64]uint64

func (s leafSet) union(other leafSet) leafSet {
	for i := range s {
		s[i] |= other[i]
	}
	return s
}

func (s leafSet) minus(other leafSet) leafSet {
	for i := range s {
		s[i] &^= other[i]
	}
	return s
}

func (s leafSet) all() iter.Seq[int] {
	return func(yield func(int) bool) {
		for i, rest := range s {
			for ; rest != 0; rest &= rest - 1 {
				if !yield(64*i + bits.TrailingZeros64(rest)) {
					return
				}
			}
		}
	}
}

// supports returns the leaves that each term's word depends on.
func supports(terms []*smt.Term) map[*smt.Term]leafSet {
	support, leaves := make(map[*smt.Term]leafSet, len(terms)), 0
	for _, t := range terms {
		var s leafSet
		if isLeaf(t) {
			s[leaves/64] = 1 << (leaves % 64)
			leaves++
		} else {
			for _, a := range t.Args() {
				s = s.union(support[a])
			}
		}
		support[t] = s
	}
	return support
}

// A piece is one conjunct, which is built only if its turn comes.
type piece struct {
	support leafSet
	build   func() bit
}

// eliminate conjoins the pieces that hold one leaf, quantifies that leaf away, and
// repeats, so that no diagram has more variables than it must. It returns each such
// conjunction. One that grows too large is left out, and the result is then not whole.
func (p *problem) eliminate(pieces []piece) (buckets []bit, whole, possible bool) {
	for whole = true; len(pieces) > 0; {
		var mine []piece
		var outside leafSet
		inside := p.loosest(pieces)
		pieces = slices.DeleteFunc(pieces, func(q piece) bool {
			taken := q.support.minus(inside) == leafSet{}
			if taken {
				mine = append(mine, q)
			} else {
				outside = outside.union(q.support)
			}
			return taken
		})
		slices.SortStableFunc(mine, func(x, y piece) int { return p.width(x.support) - p.width(y.support) })
		all, rest := one, one
		for _, q := range mine {
			whole = p.within(p.fuel*3/4, func() { all = p.and(all, q.build()) }) && whole
			if all == zero {
				return nil, whole, false
			}
		}
		buckets = append(buckets, all)
		if gone := inside.minus(outside); gone != inside {
			whole = p.within(p.fuel*3/4, func() { rest = p.quantify(all, gone) }) && whole
		}
		if rest != one {
			pieces = append(pieces, piece{inside.minus(inside.minus(outside)), func() bit { return rest }})
		}
	}
	return buckets, whole, true
}

// loosest returns the narrowest set that holds a leaf and all that share a piece with it.
func (p *problem) loosest(pieces []piece) (best leafSet) {
	neighbours := make([]leafSet, len(p.leaves))
	for _, q := range pieces {
		for i := range q.support.all() {
			neighbours[i] = neighbours[i].union(q.support)
		}
	}
	p.spend(len(pieces) + len(p.leaves))
	least := p.inputs + 1
	for _, s := range neighbours {
		if w := p.width(s); w > 0 && w < least {
			best, least = s, w
		}
	}
	return best
}

func (p *problem) width(s leafSet) (n int) {
	for i := range s.all() {
		n += p.leaves[i].Width()
	}
	return n
}

func (p *problem) quantify(f bit, leaves leafSet) bit {
	p.mark++
	var last int32
	for i := range leaves.all() {
		for _, level := range p.levels[p.leaves[i]] {
			p.marks[level], last = p.mark, max(last, level)
		}
	}
	return p.exists(f, p.marks, p.mark, last)
}

// assign satisfies the buckets, the last first: each leaves those before it a way to hold.
func (p *problem) assign(buckets []bit, liking []setting) []setting {
	assignment := make([]setting, p.inputs)
	for _, f := range slices.Backward(buckets) {
		p.satisfy(f, assignment, liking, map[bit]bool{})
	}
	for level, s := range assignment {
		if s == open {
			assignment[level] = liking[level]
		}
	}
	return assignment
}
