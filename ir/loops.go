package ir

import "slices"

// Loop is a strongly connected part of a Graph.
type Loop struct {
	Header int   // the loop's first block in Order; its only entry if the graph is reducible
	Blocks []int // in Order, those of inner loops included
	Parent *Loop // nil for an outermost loop
	Depth  int   // 1 for an outermost loop
}

// Loops is the nesting forest of a graph's loops. Every cycle passes the
// header of the innermost loop that holds all of it.
type Loops struct {
	All   []*Loop // outer before inner
	inner []*Loop
}

// Of returns the innermost loop that holds b, or nil.
func (f *Loops) Of(b int) *Loop { return f.inner[b] }

// Contains reports whether b lies in l or in a loop inside it.
func (f *Loops) Contains(l *Loop, b int) bool {
	in := f.inner[b]
	for in != nil && in.Depth > l.Depth {
		in = in.Parent
	}
	return in == l
}

// Loops returns the loops of g, irreducible ones included. The caller must not change them.
func (g *Graph) Loops() *Loops { return g.loops() }

func (g *Graph) nest() *Loops {
	f := &Loops{inner: make([]*Loop, g.Len())}
	if len(g.Headers()) > 0 {
		g.findLoops(f, g.order, nil, 1)
	}
	return f
}

// findLoops adds the loops among blocks, which are in Order.
func (g *Graph) findLoops(f *Loops, blocks []int, parent *Loop, depth int) {
	index := make(map[int]int, len(blocks))
	for i, b := range blocks {
		index[b] = i
	}
	succs := make([][]int, len(blocks))
	for i, b := range blocks {
		for _, s := range g.succs[b] {
			if j, ok := index[s]; ok {
				succs[i] = append(succs[i], j)
			}
		}
	}
	components := Components(succs)
	slices.SortFunc(components, func(a, b []int) int { return a[0] - b[0] })
	for _, members := range components {
		if len(members) == 1 && !slices.Contains(succs[members[0]], members[0]) {
			continue
		}
		l := &Loop{Header: blocks[members[0]], Parent: parent, Depth: depth}
		for _, i := range members {
			l.Blocks = append(l.Blocks, blocks[i])
			f.inner[blocks[i]] = l
		}
		f.All = append(f.All, l)
		g.findLoops(f, l.Blocks[1:], l, depth+1)
	}
}
