package bdd

import "slices"

// A bit is a Boolean function, as an edge into a graph: twice a node's index,
// plus one if it is negated. Equal functions are equal bits.
type bit uint32

const (
	one  bit = 0
	zero bit = 1
)

func (f bit) not() bit { return f ^ 1 }

// A node tests the variable of its level. Its high edge is never negated.
type node struct {
	level     int32
	low, high bit
}

// bottom is the level of the constants, below every variable.
const bottom = 1<<31 - 1

type memo struct{ f, g, h, result bit }

// A graph holds reduced ordered binary decision diagrams. It frees nothing, since it lives for one formula.
type graph struct {
	nodes  []node
	unique []uint32 // indexes of nodes by hash, with linear probing; 0 is empty
	memos  []memo   // recent results of choose, by hash
	fuel   int      // steps left before it panics with exhausted
}

type exhausted struct{}

// reset leaves only the constants.
func (g *graph) reset() {
	g.nodes = append(g.nodes[:0], node{level: bottom})
	g.resize(1 << 11)
}

func hash(x, y, z uint32) uint64 {
	return (uint64(x)*0x9e3779b97f4a7c15 + uint64(y)*0xc2b2ae3d27d4eb4f + uint64(z)*0x165667b19e3779f9) >> 32
}

func (g *graph) resize(size int) {
	g.nodes = slices.Grow(g.nodes, size/2-len(g.nodes))
	g.unique, g.memos = slices.Grow(g.unique[:0], size)[:size], slices.Grow(g.memos[:0], size/8)[:size/8]
	clear(g.unique)
	clear(g.memos)
	for i, n := range g.nodes[1:] {
		*g.slot(n) = uint32(i + 1)
	}
}

// slot returns where n is listed, or where it belongs.
func (g *graph) slot(n node) *uint32 {
	for at := hash(uint32(n.level), uint32(n.low), uint32(n.high)); ; at++ {
		if slot := &g.unique[at&uint64(len(g.unique)-1)]; *slot == 0 || g.nodes[*slot] == n {
			return slot
		}
	}
}

// branch returns the function that is low or high by a variable above both.
func (g *graph) branch(level int32, low, high bit) bit {
	if low == high {
		return low
	}
	if 2*len(g.nodes) == len(g.unique) {
		g.resize(2 * len(g.unique))
	}
	negated := high & 1
	n := node{level, low ^ negated, high ^ negated}
	slot := g.slot(n)
	if *slot == 0 {
		*slot = uint32(len(g.nodes))
		g.nodes = append(g.nodes, n)
	}
	return bit(*slot)<<1 | negated
}

func (g *graph) level(f bit) int32 { return g.nodes[f>>1].level }

// cofactors returns f with the variable of a level off and on. No variable of f may be above it.
func (g *graph) cofactors(f bit, level int32) (low, high bit) {
	if n := &g.nodes[f>>1]; n.level == level {
		return n.low ^ f&1, n.high ^ f&1
	}
	return f, f
}

func (g *graph) spend(steps int) {
	g.fuel -= steps
	if g.fuel < 0 {
		panic(exhausted{})
	}
}

// within runs f on at most the given steps of the fuel, and reports whether it finished.
func (g *graph) within(steps int, f func()) (finished bool) {
	spare := g.fuel - steps
	g.fuel = steps
	defer func() {
		g.fuel += spare
		if r := recover(); r != nil && r != (exhausted{}) {
			panic(r)
		}
	}()
	f()
	return true
}

// choose returns "if f then yes else no".
func (g *graph) choose(f, yes, no bit) bit {
	if f&1 == 1 {
		f, yes, no = f.not(), no, yes
	}
	if f == one {
		return yes
	}
	if yes>>1 == f>>1 {
		yes = one ^ yes&1
	}
	if no>>1 == f>>1 {
		no = zero ^ no&1
	}
	if yes == no {
		return yes
	}
	negated := yes & 1
	yes, no = yes^negated, no^negated
	if yes == one && no == zero {
		return f ^ negated
	}
	at := hash(uint32(f), uint32(yes), uint32(no))
	if m := &g.memos[at&uint64(len(g.memos)-1)]; m.f == f && m.g == yes && m.h == no {
		return m.result ^ negated
	}
	g.spend(1)
	level := min(g.level(f), g.level(yes), g.level(no))
	f0, f1 := g.cofactors(f, level)
	yes0, yes1 := g.cofactors(yes, level)
	no0, no1 := g.cofactors(no, level)
	result := g.branch(level, g.choose(f0, yes0, no0), g.choose(f1, yes1, no1))
	g.memos[at&uint64(len(g.memos)-1)] = memo{f, yes, no, result}
	return result ^ negated
}

func (g *graph) and(x, y bit) bit { return g.choose(min(x, y), max(x, y), zero) }
func (g *graph) or(x, y bit) bit  { return g.and(x.not(), y.not()).not() }
func (g *graph) xor(x, y bit) bit { return g.choose(min(x, y), max(x, y).not(), max(x, y)) }

// exists returns the function that holds where some values of the variables with the given mark make f hold.
// Each set of variables needs a mark of its own, above zero.
func (g *graph) exists(f bit, marks []int, mark int, last int32) bit {
	level := g.level(f)
	if level > last {
		return f
	}
	// No result of choose is listed with a negated operand in the middle.
	at := hash(uint32(f), uint32(zero), uint32(mark))
	if m := &g.memos[at&uint64(len(g.memos)-1)]; m.f == f && m.g == zero && m.h == bit(mark) {
		return m.result
	}
	g.spend(1)
	low, high := g.cofactors(f, level)
	result := g.exists(low, marks, mark, last)
	if marks[level] != mark {
		result = g.branch(level, result, g.exists(high, marks, mark, last))
	} else if result != one {
		result = g.or(result, g.exists(high, marks, mark, last))
	}
	g.memos[at&uint64(len(g.memos)-1)] = memo{f, zero, bit(mark), result}
	return result
}

// A setting is the value of a variable in a partial assignment.
type setting uint8

const (
	open setting = iota
	off
	on
)

// satisfy changes the open variables of an assignment so that f holds, if it can.
// Where it has a choice it follows liking, which holds off or on for each level.
func (g *graph) satisfy(f bit, assignment, liking []setting, hopeless map[bit]bool) bool {
	if f <= zero || hopeless[f] {
		return f == one
	}
	level := g.level(f)
	low, high := g.cofactors(f, level)
	given := assignment[level]
	for _, try := range [2]setting{liking[level], off + on - liking[level]} {
		next := low
		if try == on {
			next = high
		}
		if (given == open || given == try) && g.satisfy(next, assignment, liking, hopeless) {
			assignment[level] = try
			return true
		}
	}
	hopeless[f] = true
	return false
}
