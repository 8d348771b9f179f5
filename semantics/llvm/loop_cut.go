package llvm

import (
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/smt"
)

// An induction runs each function once. At a loop, a side notes what it
// arrives with, makes one round from an arbitrary state, and notes what it
// comes back with. The two sides share as much of that state as its shape
// allows, so code that the pass left alone gives the same terms on both.

// induction is what one encoding knows about its cuts.
type induction struct {
	*attempt
	sampler sampler
	adopted []adoption
	joiner  *joiner

	scope   [2][]*alignment // the alignments for the loops that each side meets next
	cuts    []*cut          // in the source's order
	entered []*cut          // in the target's
	asked   []*interaction  // all of the source's; the target sees only those of loops that it has entered
}

// cut is an alignment in one encoding.
type cut struct {
	*alignment
	*cutShape
	passes [2]*pass // nil for a side that does not get there
	parent *cut
	held   map[class]*held
	shared sharedMemory
	// For a partial alignment, the source enters and comes back only where these hold.
	enters, stays *smt.Term
}

// pass is one side's way through a cut.
type pass struct {
	entry, start, back *moment // back is nil if no round comes back
	from, to           mark
}

// moment is the state of a side at the cut.
type moment struct {
	state
	values  map[item]lane
	uniform map[item]*smt.Term // the bytes of a slot say no more than its value does
}

// mark is a point in the making of an encoding.
type mark struct {
	term, function                               int
	steps, hazards, touches, choices, calls, ids int
	cuts                                         int // that have begun
}

func (r *run) now() mark {
	return mark{r.b.Var("", smt.Bool).ID(), r.b.Func("", smt.Bool, smt.Bool).ID(),
		len(r.steps), len(r.hazards), len(r.touches), len(r.choices), len(r.interactions), len(r.mem.Locals()), len(r.pair.induction.cuts)}
}

// made reports whether a variable or a function was made during the pass.
func (p *pass) made(t *smt.Term) bool {
	switch t.Op() {
	case smt.OpVar:
		return p.from.term < t.ID() && t.ID() < p.to.term
	case smt.OpApply:
		return p.from.function < t.Func().ID() && t.Func().ID() < p.to.function
	}
	return false
}

// inRound counts the cuts whose round holds a step of the run.
func (r *run) inRound(step int) (depth int) {
	if !r.pair.cutsLoops() {
		return 0
	}
	for _, c := range r.pair.induction.cuts {
		if p := c.passes[r.side]; p != nil && p.from.steps < step && step <= p.to.steps {
			depth++
		}
	}
	return depth
}

// RunLoop cuts a loop once for each alignment that it has, and unrolls what is left.
func (r *run) RunLoop(u unit) {
	in, side := r.pair.induction, r.side
	if in == nil {
		r.unrollLoop(u)
		return
	}
	for _, a := range in.scope[side] {
		if n := a.loops[side]; n != nil && n.block == u.block && len(r.arrivals[u.block]) > 0 {
			if !n.reducible(n.loop) {
				giveUp("loop %s has several entries", n.header().Ref())
			}
			if side == source {
				r.cutSource(a, u)
			} else {
				r.cutTarget(a, u)
			}
		}
	}
	if len(r.arrivals[u.block]) == 0 && r.reducible(u.loop) {
		return
	}
	if repeats(r.frame, u.loop) {
		r.within(nil, func() { r.unrollLoop(u) })
	} else {
		r.round(u, u.body)
		r.exceeded, r.arrivals[u.block] = r.b.Or(r.exceeded, r.reaching(u.block)), nil
	}
}

// within runs f with other alignments in scope.
func (r *run) within(scope []*alignment, f func()) {
	in, side := r.pair.induction, r.side
	outer := in.scope[side]
	in.scope[side] = scope
	f()
	in.scope[side] = outer
}

func (r *run) cutSource(a *alignment, u unit) {
	in := r.pair.induction
	r.within(nil, func() {
		if a.warm {
			r.round(u, u.body)
		}
		for range a.peel {
			r.round(u, u.body)
		}
		r.round(u, u.body[:a.at])
	})
	block := a.cutBlock(source)
	if len(r.arrivals[block.Index]) == 0 {
		return
	}
	c := &cut{alignment: a, cutShape: in.shapeOf(a), held: map[class]*held{}}
	if a.partial {
		c.enters, c.stays = r.b.Var("enters", smt.Bool), r.b.Var("stays", smt.Bool)
	}
	p := &pass{}
	c.passes[source] = p
	var passedBy, left []arrival
	p.entry, passedBy = r.arriveAt(c, c.enters)
	p.from, in.cuts = r.now(), append(in.cuts, c)
	r.restart(c, u)
	r.within(a.inner, func() {
		r.runUnits(u.body[a.at:])
		for range a.factor - 1 {
			r.round(u, u.body)
		}
		r.round(u, u.body[:a.at])
	})
	p.back, left = r.arriveAt(c, c.stays)
	p.to = r.now()
	for _, inner := range in.cuts[p.from.cuts+1:] {
		if inner.parent == nil {
			inner.parent = c
		}
	}
	r.arrivals[block.Index] = append(passedBy, left...)
}

func (r *run) cutTarget(a *alignment, u unit) {
	in := r.pair.induction
	at := slices.IndexFunc(in.cuts, func(c *cut) bool { return c.alignment == a })
	if at < 0 {
		return
	}
	if a.warm {
		if r.within(nil, func() { r.round(u, u.body) }); len(r.arrivals[u.block]) == 0 {
			return
		}
	}
	c, p := in.cuts[at], &pass{}
	for _, earlier := range in.entered {
		if slices.Index(in.cuts, earlier) > at && leadsTo(r.frame, earlier.loops[target].block, u.block) {
			giveUp("the target runs its loops in another order")
		}
	}
	c.passes[target], in.entered = p, append(in.entered, c)
	r.pair.showInteractions()
	p.entry, _ = r.arriveAt(c, nil)
	p.from = r.now()
	// Both sides enter together, so the source's condition will do.
	r.path = r.path.spelled(r.b, c.passes[source].entry.path.cond)
	r.restart(c, u)
	r.within(a.inner, func() { r.runUnits(u.body) })
	p.back, _ = r.arriveAt(c, nil)
	p.to = r.now()
}

// leadsTo reports whether one block leads to another without a back edge.
func leadsTo(f *frame, from, to int) bool {
	reached := map[int]bool{from: true}
	for _, b := range f.graph.Order() {
		for _, next := range f.graph.Succs(b) {
			reached[next] = reached[next] || reached[b] && !f.graph.IsBackEdge(b, next)
		}
	}
	return reached[to]
}

// showInteractions hides from the target what the source asks in loops that the
// target has not entered: it cannot know the answers of a round that is yet to come.
func (p *pair) showInteractions() {
	in := p.induction
	p.src.interactions = nil
	for i, call := range in.asked {
		if !slices.ContainsFunc(in.cuts, func(c *cut) bool {
			return c.paired() && c.passes[target] == nil && c.passes[source].from.calls <= i && i < c.passes[source].to.calls && c.loops[source].holds(call.instr.Parent)
		}) {
			p.src.interactions = append(p.src.interactions, call)
		}
	}
}

// arriveAt takes the ways of getting to a cut, and leaves the run in their state.
// If a condition is given, it returns the way on where that is false.
func (r *run) arriveAt(c *cut, cond *smt.Term) (*moment, []arrival) {
	block := c.cutBlock(r.side)
	arrivals := r.arrivals[block.Index]
	if r.arrivals[block.Index] = nil; len(arrivals) == 0 {
		return nil, nil
	}
	a := r.merge(arrivals)
	r.state, r.at = a.state, block.Instrs[0]
	var rest []arrival
	if cond != nil {
		r.path, a.path = a.path.and(r.b, cond), a.path.and(r.b, r.b.Not(cond))
		rest = append(rest, a)
	}
	m := &moment{state: r.state, values: map[item]lane{}, uniform: map[item]*smt.Term{}}
	var whole value
	for _, it := range c.items[r.side] {
		switch {
		case it.slot:
			m.values[it] = r.loadSlot(it, m)
			continue
		case it.lane > 0:
		case it.instr.Op == llvm.OpPhi && it.instr.Parent == block:
			whole = a.values[slices.Index(block.Instrs, it.instr)]
		default:
			whole = r.use(it.instr)
		}
		m.values[it] = whole[it.lane]
	}
	early := slices.ContainsFunc(c.items[target], func(it item) bool { return c.derived[it] != nil })
	if r.isSource() && c.at == 0 && (early || r.pair.induction.withFacts && slices.ContainsFunc(a.values, value.hasUndef)) {
		// A target that loads early meets this undefined behaviour before the cut, and it may rule out undef.
		r.lookAhead(c.loops[source].unit, a.values)
	}
	return m, rest
}

// restart puts the run at the cut, in an arbitrary state of the cut's shape.
func (r *run) restart(c *cut, u unit) {
	side := r.side
	block, p := c.cutBlock(side), c.passes[side]

	r.reuseValues()
	if c.paired() {
		first := (slices.Index(r.pair.induction.cuts, c) + 1) << 16
		r.events = counter{r.b.BV(r.events.value.Width(), uint64(first)), first, first}
		if slices.ContainsFunc(c.loops[source].instrs(), r.pair.maySynchronise) {
			r.epoch = r.events.value
		}
	}
	r.scramble(c)
	p.start = &moment{values: map[item]lane{}}
	wholes := map[*llvm.Instr]value{}
	for _, it := range c.items[side] {
		l := r.arbitrary(c, it)
		if p.start.values[it] = l; it.slot {
			r.store(r.slotPlace(it), value{l}, it.t)
		} else {
			wholes[it.instr] = append(wholes[it.instr], l)
		}
	}
	p.start.state = r.state
	r.beginIteration(u)
	a := arrival{state: r.state}
	for _, phi := range block.Phis() {
		a.values = append(a.values, wholes[phi])
	}
	for _, it := range c.items[side] {
		if !it.slot && it.lane == 0 && it.instr.Parent != block {
			r.assign(it.instr, wholes[it.instr])
		}
	}
	r.arrivals[block.Index] = []arrival{a}
}
