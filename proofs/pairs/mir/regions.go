package mir

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/assay-tv/assay/internal/lists"
	"github.com/assay-tv/assay/ir"
	"github.com/assay-tv/assay/proofs/product"
	"github.com/assay-tv/assay/rvv"
	"github.com/assay-tv/assay/semantics"
	"github.com/assay-tv/assay/smt"
)

// This file takes each function through the regions of a division. Registers keep their terms across a cut, and a
// region knows the condition under which it is reached. Both sides must leave it by the same exit, after the
// same events. They run no block twice on the way, so one side loops forever only if the other does.

// encodeInStep returns a problem that can only prove, or nil if the pairing has no division besides the one that failed.
func (p *planner) encodeInStep(b *smt.Builder, v variant, cuts *pairing, failed *division) (problem *semantics.Problem, err error) {
	defer rvv.Catch(&err)
	d := cuts.divide()
	if d == nil || failed != nil && reflect.DeepEqual(d.regions, failed.regions) {
		return nil, nil
	}
	w := p.newRelation(b, 0)
	w.TracksPoison, w.HidesProducts = v.comparesPoison, !v.detailed
	t := &together{
		relation: w, variant: v, division: d, log: make([]regionLog, len(d.regions)), assume: w.True(), everyLane: w.anyLane(),
		nearby: map[vicinity][]timedAccess{}, undefinedIn: map[string]int{}, summaries: map[string][]summary{},
	}
	t.src, t.tgt = rvv.NewMachine(w.World, p.src, t), rvv.NewMachine(w.World, p.tgt, t)
	t.loops = &loops{together: t, carried: map[int][]*carried{}, loop: &semantics.Loop{Name: "the loop headers", Active: w.True()}}
	if failed != nil { // The prover remembers failed candidates by this name, and they may hold now.
		t.loops.loop.Name = fmt.Sprintf("the loop headers among %d regions", len(d.regions))
	}
	t.run(t.src, product.Source)
	t.run(t.tgt, product.Target)
	problem = t.loops.problem()
	if !v.widens {
		return problem, nil
	}
	revise := func(first int, model *smt.Model) (*semantics.Problem, error) {
		var regions []*product.Region
		for i, owner := range t.owners {
			if i == first || slices.Contains(t.hopeless, owner) || !model.Holds(t.obligations[i].Holds) {
				regions = append(regions, d.regions[owner])
			}
		}
		if !cuts.Widen(d.regions, regions) {
			return nil, nil
		}
		return p.encodeInStep(b, v, cuts, d)
	}
	problem.Guesses = &semantics.Arrival{Known: problem.Loops, Obligations: t.obligations, Revise: revise}
	problem.Obligations = nil
	return problem, nil
}

// end is where some paths through a block or a region lead.
type end struct {
	*rvv.Edge
	when moment
	exit int       // the index of one of the region's exits, or else one of the constants below
	left *rvv.Exit // set if it returns
}

const (
	returns = -1
	strays  = -2 // to a block without a partner, or round a loop without a cut
)

// run takes one side through all regions. The source must go first.
func (p *together) run(m *rvv.Machine, side int) {
	m.Repeats = p.repeats
	called := m.Entry()
	arrivals, ub := map[int][]end{0: {{Edge: &called}}}, p.False()
	for _, region := range p.graph.Order() {
		log, entry := &p.log[region], merged(m, arrivals[region])
		if side == product.Source {
			*log = regionLog{reached: entry.Taken, events: map[int][]event{}, matched: map[string]int{}}
		}
		ends := p.runRegion(m, side, region, entry)
		if side == product.Source {
			log.ends, log.exits = ends, make([][2]*rvv.Edge, len(p.graph.Succs(region)))
			for i := range log.ub {
				ub = p.Or(ub, log.ub[i])
				log.ub[i] = ub
			}
		} else {
			p.compareEnds(log.ends, ends)
		}
		for exit, to := range p.graph.Succs(region) {
			edge := merged(m, lists.Filter(ends, func(e end) bool { return e.exit == exit }))
			log.exits[exit][side] = edge
			// The two conditions have been required to be equal. With the source's in its place, later code cancels.
			edge.Taken = log.exits[exit][product.Source].Taken
			if !p.graph.IsBackEdge(region, to) {
				arrivals[to] = append(arrivals[to], end{Edge: edge})
			}
		}
	}
}

// merged returns one edge for some ends that lead to the same block.
func merged(m *rvv.Machine, ends []end) *rvv.Edge {
	if len(ends) == 1 { // an edge holds all physical registers, so a copy is dear
		return ends[0].Edge
	}
	edges := lists.Map(ends, func(e end) rvv.Edge { return *e.Edge })
	all := m.Merge(edges)
	return &all
}

// runRegion runs one side from the start of a region, and returns the ends of its paths. Paths that
// join are merged if they are at the same moment. Otherwise the block runs once for each moment.
func (p *together) runRegion(m *rvv.Machine, side, region int, entry *rvv.Edge) (ends []end) {
	r := p.regions[region]
	blocks := blocksOf(r, side)
	exitAt := func(block int) int {
		return slices.IndexFunc(r.Exits, func(c product.Cut) bool { return int(c[side]) == block })
	}
	// The nodes of this graph are places in blocks. An edge back to the start leaves the region, so none leads to node 0.
	nodeOf := func(block int) int { return 1 + slices.Index(blocks[1:], block) }
	succs := make([][]int, len(blocks))
	for node, block := range blocks {
		for _, to := range m.CFG.Succs(block) {
			if nodeOf(to) > 0 {
				succs[node] = append(succs[node], nodeOf(to))
			}
		}
	}
	inside, waiting := ir.NewGraph(succs), map[int][]end{0: {{Edge: entry, when: moment{region: region}}}}
	for _, node := range inside.Order() {
		for _, paths := range lists.Group(waiting[node], func(e end) moment { return e.when }) {
			p.now = paths[0].when
			m.Enter(*merged(m, paths))
			if node == 0 {
				p.loops.enter(m, side)
			}
			m.Exits = nil
			edges := m.RunBlock()
			p.checkUB(m)
			for _, left := range m.Exits {
				ends = append(ends, end{&rvv.Edge{Taken: left.Reached}, p.now, returns, &left})
			}
			for i := range edges {
				e := &edges[i]
				if exit, next := exitAt(e.To), nodeOf(e.To); exit >= 0 {
					ends = append(ends, end{Edge: e, when: p.now, exit: exit})
				} else if next > 0 && !inside.IsBackEdge(node, next) {
					waiting[next] = append(waiting[next], end{Edge: e, when: p.now})
				} else {
					ends = append(ends, end{Edge: e, when: p.now, exit: strays})
				}
			}
		}
	}
	return ends
}

// compareEnds requires that both sides leave a region in the same way after as many events, and that they return the same.
func (p *together) compareEnds(source, target []end) {
	type way struct{ exit, events, opaques int }
	wayOf := func(e end) way { return way{e.exit, e.when.events, e.when.opaques} }
	for _, group := range lists.Group(slices.Concat(source, target), wayOf) {
		here := func(e end) bool { return wayOf(e) == wayOf(group[0]) }
		sides, taken := [2][]end{lists.Filter(source, here), lists.Filter(target, here)}, [2]*smt.Term{p.False(), p.False()}
		for side, ends := range sides {
			for _, e := range ends {
				taken[side] = p.Or(taken[side], e.Taken)
			}
		}
		p.now, p.tgt.Reached = group[0].when, p.True()
		if group[0].exit == strays {
			p.require("a function leaves the paths that the other has", p.Not(p.Or(taken[0], taken[1])))
		} else {
			p.require("the functions branch differently", p.Eq(taken[0], taken[1]))
		}
		for _, t := range sides[product.Target] {
			p.tgt.Reached = t.Taken
			for _, s := range sides[product.Source] {
				if t.exit != returns || p.And(s.Taken, t.Taken).IsFalse() {
					continue
				}
				for _, o := range p.observe(p.src, s.left, t.left) {
					p.require(o.failure, p.Implies(p.onPath(s.Taken), o.holds))
				}
			}
		}
	}
}
