package ir

import (
	"slices"
	"sync"

	"gonum.org/v1/gonum/graph"
	"gonum.org/v1/gonum/graph/flow"
	"gonum.org/v1/gonum/graph/iterator"
	"gonum.org/v1/gonum/graph/simple"
	"gonum.org/v1/gonum/graph/topo"

	"github.com/assay-tv/assay/internal/lists"
)

// Graph is a control-flow graph over blocks numbered from 0, the entry.
// It is immutable, and so safe to share between goroutines.
type Graph struct {
	succs, preds [][]int
	order        []int // reachable blocks in reverse postorder
	rank         []int // index in order, or -1
	idom         []int
	enter, leave []int // a block's interval in a walk of the dominator tree
	loops        func() *Loops
}

// NewGraph builds the graph in which block i branches to succs[i].
func NewGraph(succs [][]int) *Graph {
	g := &Graph{succs: succs, preds: make([][]int, len(succs)), rank: filled(len(succs), -1)}
	g.loops = sync.OnceValue(g.nest)
	for from, tos := range succs {
		for _, to := range tos {
			g.preds[to] = append(g.preds[to], from)
		}
	}
	if len(succs) == 0 {
		return g
	}
	walk(succs, func(int) {}, func(b int) { g.order = append(g.order, b) })
	slices.Reverse(g.order)
	for i, b := range g.order {
		g.rank[b] = i
	}
	g.findDominators()
	return g
}

func filled(n, v int) []int { return slices.Repeat([]int{v}, n) }

// walk visits the blocks reachable from 0 depth first, last successor first,
// so that reverse postorder follows the order of the successors.
func walk(succs [][]int, enter, leave func(int)) {
	type frame struct{ block, left int }
	seen := make([]bool, len(succs))
	seen[0] = true
	enter(0)
	for stack := []frame{{0, len(succs[0])}}; len(stack) > 0; {
		top := &stack[len(stack)-1]
		if top.left == 0 {
			leave(top.block)
			stack = stack[:len(stack)-1]
			continue
		}
		top.left--
		if next := succs[top.block][top.left]; !seen[next] {
			seen[next] = true
			enter(next)
			stack = append(stack, frame{next, len(succs[next])})
		}
	}
}

func (g *Graph) findDominators() {
	n := len(g.succs)
	g.idom, g.enter, g.leave = filled(n, -1), make([]int, n), make([]int, n)
	children := make([][]int, n)
	if len(g.order) > 1 {
		tree := flow.Dominators(simple.Node(0), adjacency(g.succs))
		for _, b := range g.order[1:] {
			g.idom[b] = int(tree.DominatorOf(int64(b)).ID())
			children[g.idom[b]] = append(children[g.idom[b]], b)
		}
	}
	clock := 0
	walk(children, func(b int) { clock++; g.enter[b] = clock }, func(b int) { g.leave[b] = clock })
}

// Len returns the number of blocks.
func (g *Graph) Len() int { return len(g.succs) }

// Succs returns the successors of b, one per edge.
func (g *Graph) Succs(b int) []int { return g.succs[b] }

// Preds returns the predecessors of b, one per edge.
func (g *Graph) Preds(b int) []int { return g.preds[b] }

// Order returns the reachable blocks in reverse postorder.
func (g *Graph) Order() []int { return g.order }

// Reachable reports whether a path leads from the entry to b.
func (g *Graph) Reachable(b int) bool { return g.rank[b] >= 0 }

// Idom returns the immediate dominator of b, or -1 for the entry and unreachable blocks.
func (g *Graph) Idom(b int) int { return g.idom[b] }

// Dominates reports whether every path from the entry to b passes a.
// Every block dominates itself and all unreachable blocks.
func (g *Graph) Dominates(a, b int) bool {
	if !g.Reachable(b) {
		return true
	}
	return g.Reachable(a) && g.enter[a] <= g.enter[b] && g.enter[b] <= g.leave[a]
}

// IsBackEdge reports whether an edge goes backwards in Order. Every cycle has
// such an edge, in an irreducible graph too.
func (g *Graph) IsBackEdge(from, to int) bool {
	return g.Reachable(from) && g.rank[to] <= g.rank[from]
}

// IsHeader reports whether a back edge leads to b.
func (g *Graph) IsHeader(b int) bool {
	return slices.ContainsFunc(g.preds[b], func(p int) bool { return g.IsBackEdge(p, b) })
}

// Headers returns the targets of back edges, in Order. Cutting there leaves no cycle.
func (g *Graph) Headers() []int {
	return lists.Filter(g.order, g.IsHeader)
}

// Components returns the strongly connected components of the graph in which
// node i points to succs[i]. Each is sorted, and comes after those it points to.
func Components(succs [][]int) [][]int {
	var out [][]int
	for _, nodes := range topo.TarjanSCC(adjacency(succs)) {
		ids := lists.Map(nodes, func(n graph.Node) int { return int(n.ID()) })
		slices.Sort(ids)
		out = append(out, ids)
	}
	return out
}

// adjacency shows successor lists to gonum.
type adjacency [][]int

func nodesOf(ids []int) graph.Nodes {
	nodes := lists.Map(ids, func(id int) graph.Node { return simple.Node(id) })
	return iterator.NewOrderedNodes(nodes)
}

func (a adjacency) Node(id int64) graph.Node  { return simple.Node(id) }
func (a adjacency) From(id int64) graph.Nodes { return nodesOf(a[id]) }

func (a adjacency) Nodes() graph.Nodes {
	return iterator.NewImplicitNodes(0, len(a), func(id int) graph.Node { return simple.Node(id) })
}

func (a adjacency) To(id int64) graph.Nodes {
	var preds []int
	for from := range a {
		if a.HasEdgeFromTo(int64(from), id) {
			preds = append(preds, from)
		}
	}
	return nodesOf(preds)
}

func (a adjacency) HasEdgeFromTo(u, v int64) bool { return slices.Contains(a[u], int(v)) }

func (a adjacency) HasEdgeBetween(u, v int64) bool {
	return a.HasEdgeFromTo(u, v) || a.HasEdgeFromTo(v, u)
}

func (a adjacency) Edge(u, v int64) graph.Edge {
	if !a.HasEdgeFromTo(u, v) {
		return nil
	}
	return simple.Edge{F: simple.Node(u), T: simple.Node(v)}
}
