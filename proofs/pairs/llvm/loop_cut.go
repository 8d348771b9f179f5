package llvm

import (
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	exec "github.com/assay-tv/assay/semantics/llvm"
	"github.com/assay-tv/assay/smt"
)

// An induction runs each function once, as a product program. At a loop, a side notes what it
// arrives with, makes one iteration from an arbitrary state, and notes what it
// comes back with. The two sides share as much of that state as its shape
// allows, so code that the pass left alone gives the same terms on both.

// induction is what one encoding knows about its cuts.
type induction struct {
	*attempt
	sampler sampler
	adopted []guessedEquality
	joiner  *joiner

	scope   [2][]*alignment     // the alignments for the loops that each side meets next
	cuts    []*cut              // in the source's order
	entered []*cut              // in the target's
	asked   []*exec.Interaction // all of the source's; the target sees only those of loops that it has entered
}

// cut is an alignment in one encoding.
type cut struct {
	*alignment
	*cutShape
	traversals [2]*traversal // nil for a side that does not get there
	parent     *cut
	held       map[class]*held
	shared     sharedMemory
	// For a partial alignment, the source enters and comes back only where these hold.
	enters, stays *smt.Term
}

// traversal is one side's way through a cut.
type traversal struct {
	entry, start, back *moment // back is nil if no iteration comes back
	from, to           mark
}

// moment is the state of a side at the cut.
type moment struct {
	exec.State
	values  map[item]exec.Lane
	uniform map[item]*smt.Term // the bytes of a slot say no more than its value does
}

// mark is a point in the making of an encoding.
type mark struct {
	term, function                           int
	steps, ubConditions, touches, calls, ids int
	cuts                                     int // that have begun
}

func (r *run) now() mark {
	// Terms and functions are numbered as they are made, so a new one of each tells the time.
	return mark{
		term: r.B.Var("", smt.Bool).ID(), function: r.B.Func("", smt.Bool, smt.Bool).ID(),
		steps: len(r.Steps), ubConditions: len(r.UBConditions), touches: len(r.Touches),
		calls: len(r.Interactions), ids: len(r.Mem.Locals()), cuts: len(r.pair.induction.cuts),
	}
}

// made reports whether a variable or a function was made during the traversal.
func (p *traversal) made(t *smt.Term) bool {
	switch t.Op() {
	case smt.OpVar:
		return p.from.term < t.ID() && t.ID() < p.to.term
	case smt.OpApply:
		return p.from.function < t.Func().ID() && t.Func().ID() < p.to.function
	}
	return false
}

// inIteration counts the cuts whose iteration holds a step of the run.
func (r *run) inIteration(step int) (depth int) {
	if !r.pair.cutsLoops() {
		return 0
	}
	for _, c := range r.pair.induction.cuts {
		if p := c.traversals[r.side]; p != nil && p.from.steps < step && step <= p.to.steps {
			depth++
		}
	}
	return depth
}

// runsMoreOften reports whether a step of the target lies in the iteration of a cut that does not hold a step of the source.
func (p *pair) runsMoreOften(from, to int) bool {
	holds := func(t *traversal, step int) bool { return t != nil && t.from.steps < step && step <= t.to.steps }
	return p.cutsLoops() && slices.ContainsFunc(p.induction.cuts, func(c *cut) bool {
		return holds(c.traversals[target], to) && !holds(c.traversals[source], from)
	})
}

// RunLoop cuts a loop once for each alignment that it has, and unrolls what is left.
func (r *run) RunLoop(u exec.Unit) {
	in, side := r.pair.induction, r.side
	if in == nil {
		r.UnrollLoop(u)
		return
	}
	for _, a := range in.scope[side] {
		if n := a.loops[side]; n != nil && n.Block == u.Block && len(r.Arrivals[u.Block]) > 0 {
			if !n.Reducible(n.Loop) {
				exec.GiveUp("loop %s has several entries", n.header().Ref())
			}
			if side == source {
				r.cutSource(a, u)
			} else {
				r.cutTarget(a, u)
			}
		}
	}
	if len(r.Arrivals[u.Block]) == 0 && r.Reducible(u.Loop) {
		return
	}
	if repeats(r.Frame, u.Loop) {
		r.within(nil, func() { r.UnrollLoop(u) })
	} else {
		r.Iterate(u, u.Body)
		r.Exceeded, r.Arrivals[u.Block] = r.B.Or(r.Exceeded, r.Reaching(u.Block)), nil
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

func (r *run) cutSource(a *alignment, u exec.Unit) {
	in := r.pair.induction
	r.within(nil, func() {
		if a.warm {
			r.Iterate(u, u.Body)
		}
		for range a.peel {
			r.Iterate(u, u.Body)
		}
		r.Iterate(u, u.Body[:a.at])
	})
	block := a.cutBlock(source)
	if len(r.Arrivals[block.Index]) == 0 {
		return
	}
	c := &cut{alignment: a, cutShape: in.shapeOf(a), held: map[class]*held{}}
	if a.partial {
		c.enters, c.stays = r.B.Var("enters", smt.Bool), r.B.Var("stays", smt.Bool)
	}
	p := &traversal{}
	c.traversals[source] = p
	var passedBy, left []exec.Arrival
	p.entry, passedBy = r.arriveAt(c, c.enters)
	p.from, in.cuts = r.now(), append(in.cuts, c)
	r.restart(c, u)
	r.within(a.inner, func() {
		r.RunUnits(u.Body[a.at:])
		for range a.factor - 1 {
			r.Iterate(u, u.Body)
		}
		r.Iterate(u, u.Body[:a.at])
	})
	p.back, left = r.arriveAt(c, c.stays)
	p.to = r.now()
	for _, inner := range in.cuts[p.from.cuts+1:] {
		if inner.parent == nil {
			inner.parent = c
		}
	}
	r.Arrivals[block.Index] = append(passedBy, left...)
}

func (r *run) cutTarget(a *alignment, u exec.Unit) {
	in := r.pair.induction
	at := slices.IndexFunc(in.cuts, func(c *cut) bool { return c.alignment == a })
	if at < 0 {
		return
	}
	if a.warm {
		r.within(nil, func() { r.Iterate(u, u.Body) })
		if len(r.Arrivals[u.Block]) == 0 {
			return
		}
	}
	c, p := in.cuts[at], &traversal{}
	for _, earlier := range in.entered {
		if slices.Index(in.cuts, earlier) > at && leadsTo(r.Frame, earlier.loops[target].Block, u.Block) {
			exec.GiveUp("the target runs its loops in another order")
		}
	}
	c.traversals[target], in.entered = p, append(in.entered, c)
	r.pair.showInteractions()
	p.entry, _ = r.arriveAt(c, nil)
	p.from = r.now()
	// Both sides enter together, so the source's condition will do.
	r.Path = r.Path.Spelled(r.B, c.traversals[source].entry.Path.Cond)
	r.restart(c, u)
	r.within(a.inner, func() { r.RunUnits(u.Body) })
	p.back, _ = r.arriveAt(c, nil)
	p.to = r.now()
}

// leadsTo reports whether one block leads to another without a back edge.
func leadsTo(f *exec.Frame, from, to int) bool {
	reached := map[int]bool{from: true}
	for _, b := range f.Graph.Order() {
		for _, next := range f.Graph.Succs(b) {
			reached[next] = reached[next] || reached[b] && !f.Graph.IsBackEdge(b, next)
		}
	}
	return reached[to]
}

// showInteractions hides from the target what the source asks in loops that the
// target has not entered: it cannot know the answers of an iteration that is yet to come.
func (p *pair) showInteractions() {
	in := p.induction
	p.src.Interactions = nil
	for i, call := range in.asked {
		if !slices.ContainsFunc(in.cuts, func(c *cut) bool {
			return c.paired() && c.traversals[target] == nil && c.traversals[source].from.calls <= i &&
				i < c.traversals[source].to.calls && c.loops[source].holds(call.Instr.Parent)
		}) {
			p.src.Interactions = append(p.src.Interactions, call)
		}
	}
}

// arriveAt takes the ways of getting to a cut, and leaves the run in their state.
// If a condition is given, it returns the way on where that is false.
func (r *run) arriveAt(c *cut, cond *smt.Term) (*moment, []exec.Arrival) {
	block := c.cutBlock(r.side)
	arrivals := r.Arrivals[block.Index]
	r.Arrivals[block.Index] = nil
	if len(arrivals) == 0 {
		return nil, nil
	}
	a := r.Merge(arrivals)
	r.State, r.At = a.State, block.Instrs[0]
	var rest []exec.Arrival
	if cond != nil {
		r.Path, a.Path = a.Path.And(r.B, cond), a.Path.And(r.B, r.B.Not(cond))
		rest = append(rest, a)
	}
	m := &moment{State: r.State, values: map[item]exec.Lane{}, uniform: map[item]*smt.Term{}}
	var whole exec.Value
	for _, it := range c.items[r.side] {
		switch {
		case it.slot:
			m.values[it] = r.loadSlot(it, m)
			continue
		case it.lane > 0:
		case it.instr.Op == llvm.OpPhi && it.instr.Parent == block:
			whole = a.Values[slices.Index(block.Instrs, it.instr)]
		default:
			whole = r.Use(it.instr)
		}
		m.values[it] = whole[it.lane]
	}
	early := slices.ContainsFunc(c.items[target], func(it item) bool { return c.derived[it] != nil })
	if r.isSource() && c.at == 0 && (early || r.pair.induction.withFacts && slices.ContainsFunc(a.Values, exec.Value.HasUndef)) {
		// A target that loads early meets this undefined behaviour before the cut, and it may rule out undef.
		r.LookAhead(c.loops[source].Unit, a.Values)
	}
	return m, rest
}

// restart puts the run at the cut, in an arbitrary state of the cut's shape.
func (r *run) restart(c *cut, u exec.Unit) {
	side := r.side
	block, p := c.cutBlock(side), c.traversals[side]

	r.ReuseValues()
	if c.paired() {
		first := (slices.Index(r.pair.induction.cuts, c) + 1) << 16
		r.Events = exec.Counter{Value: r.B.BV(r.Events.Value.Width(), uint64(first)), Least: first, Most: first}
		if slices.ContainsFunc(c.loops[source].instrs(), r.pair.maySynchronise) {
			r.Epoch = r.Events.Value
		}
	}
	r.scramble(c)
	p.start = &moment{values: map[item]exec.Lane{}}
	wholes := map[*llvm.Instr]exec.Value{}
	for _, it := range c.items[side] {
		l := r.arbitrary(c, it)
		p.start.values[it] = l
		if it.slot {
			r.Store(r.slotPlace(it), exec.Value{l}, it.t)
		} else {
			wholes[it.instr] = append(wholes[it.instr], l)
		}
	}
	p.start.State = r.State
	r.BeginIteration(u)
	a := exec.Arrival{State: r.State}
	for _, phi := range block.Phis() {
		a.Values = append(a.Values, wholes[phi])
	}
	for _, it := range c.items[side] {
		if !it.slot && it.lane == 0 && it.instr.Parent != block {
			r.Assign(it.instr, wholes[it.instr])
		}
	}
	r.Arrivals[block.Index] = []exec.Arrival{a}
}
