package mir

import (
	"fmt"
	"slices"
	"sync"

	"github.com/assay-tv/assay/internal/lists"
	"github.com/assay-tv/assay/rvv"
	"github.com/assay-tv/assay/semantics"
	"github.com/assay-tv/assay/semantics/lanes"
	"github.com/assay-tv/assay/smt"
)

// together is the product program of two functions. It is the [rvv.Environment] of both:
// it logs what the source does in each region, and answers the target from that log.
//
// The nth event on a path through a region goes with the nth on the other side's path. Only one path
// is taken, so all paths can use the same symbols for the results of their nth event.
//
// Whatever would take a quantifier over lanes is compared at one fresh lane and
// then shared. Memory is a new symbol in each region and after each store,
// because the stores are shown to match. Bits that are still marked as undefined
// need not be carried into such symbols, since the source may choose what the target has.
type together struct {
	*relation
	variant
	src, tgt *rvv.Machine
	now      moment
	*division
	log   []regionLog
	loops *loops
	// everyLane serves all that must hold in every lane, so that the lanes of a register are built once.
	everyLane *smt.Term
	// nearby holds the source's accesses by stretch, and by stretch and base.
	nearby map[vicinity][]timedAccess
	// undefinedIn gives the region in which the source chose the undefined value of a name.
	undefinedIn map[string]int

	faults      []fault
	summaries   map[string][]summary // those of the source, by name
	summarized  int
	assume      *smt.Term
	obligations []semantics.Obligation
	// owners gives the region of each obligation, and hopeless lists the regions in which something of the target has no partner.
	owners, hopeless []int
}

// moment is a point in a region, told by how many things of each kind have happened on the path to it.
type moment struct {
	region, events, writes, opaques, barriers, faults int
}

// timedAccess is an access, with the moment at which it happens.
type timedAccess struct {
	*rvv.Access
	when moment
}

// vicinity is a part of a region without opaque instructions, and perhaps a base address.
type vicinity struct {
	region, opaques int
	base            lanes.Datum
}

// regionLog is what the source did in a region.
type regionLog struct {
	reached *smt.Term
	events  map[int][]event // by how many precede them
	// ub holds the source's UB condition after no opaque instruction, after one, and so on. Once the
	// source has run the region, each covers all that went before.
	ub      []*smt.Term
	ends    []end
	exits   [][2]*rvv.Edge // how each side takes each exit
	matched map[string]int // how many summaries of each name the target has had
}

// event is an effect of the source, with the condition for its path.
type event struct {
	rvv.Footprint
	reached *smt.Term
}

func (w *relation) anyLane() *smt.Term { return w.Variable("lane", lanes.IndexBits) }

// agree compares two footprints at lane k, a variable. A solver that wants it false
// is free to pick the lane, so it holds in every model only if all lanes agree.
func (p *together) agree(s, t rvv.Footprint, k *smt.Term) *smt.Term {
	if s.Name != t.Name || len(s.Scalars) != len(t.Scalars) {
		return p.False()
	}
	all := func(s, t []lanes.Datum) *smt.Term {
		c := p.Bool(len(s) == len(t))
		for i := range min(len(s), len(t)) {
			c = p.And(c, p.refines(s[i], t[i]))
		}
		return c
	}
	same := all(s.Scalars, t.Scalars)
	if s.Lane == nil {
		return same
	}
	sOn, sInputs := s.Lane(k)
	tOn, tInputs := t.Lane(k)
	lanes := p.And(p.refines(sOn, tOn), p.Implies(p.Maybe(tOn), all(sInputs, tInputs)))
	if s.Prefix != nil {
		lanes = p.Implies(p.And(p.Ult(k, s.Prefix), p.Ult(k, t.Prefix)), lanes)
	}
	return p.And(same, lanes)
}

// require adds an obligation at the target's current point.
func (p *together) require(failure string, holds *smt.Term) {
	if holds.IsFalse() && !p.tgt.Reached.IsFalse() {
		p.hopeless = append(p.hopeless, p.now.region)
	}
	holds = p.Or(p.sourceUB(), p.Implies(p.tgt.Reached, holds))
	if !holds.IsTrue() {
		p.obligations = append(p.obligations, semantics.Obligation{Failure: failure, Holds: holds})
		p.owners = append(p.owners, p.now.region)
	}
}

// sourceUB returns whether the source has had UB by the end of the current stretch, which is code without
// opaque instructions. Later UB excuses nothing, since `PseudoCALL @exit` need not return.
func (p *together) sourceUB() *smt.Term {
	ub := p.log[p.now.region].ub
	return ub[min(p.now.opaques, len(ub)-1)]
}

// checkUB is called at the end of each stretch and each block. It logs the source's UB, and forbids the target's.
func (p *together) checkUB(m *rvv.Machine) {
	if log := &p.log[p.now.region]; m == p.src {
		if p.now.opaques == len(log.ub) {
			log.ub = append(log.ub, p.False())
		}
		log.ub[p.now.opaques] = p.Or(log.ub[p.now.opaques], m.UB)
	} else {
		p.require(targetTraps, p.Not(m.UB))
	}
	m.UB = p.False()
}

// onPath simplifies the condition for a path of the source, given that the target is at its current point.
func (p *together) onPath(reached *smt.Term) *smt.Term {
	if reached == p.tgt.Reached || reached == p.log[p.now.region].reached {
		return p.True()
	}
	return reached
}

// Event matches an effect with the one in the same place on the other side, and returns a name for the two.
func (p *together) Event(m *rvv.Machine, f rvv.Footprint, kind rvv.EventKind) string {
	events := p.log[p.now.region].events
	f.Ignored = m.At.HasFlag("nofpexcept")
	if m == p.src {
		events[p.now.events] = append(events[p.now.events], event{f, m.Reached})
	} else {
		p.requireMatch(events[p.now.events], f)
	}
	p.now.events++
	if kind != rvv.FlagsEvent {
		p.now.writes++
	}
	if kind == rvv.OpaqueEvent {
		p.checkUB(m)
		p.now.opaques++
	}
	return fmt.Sprint("event ", p.now.region, p.now.events)
}

// requireMatch requires that the source's path has one of some events, and that t, of the target, agrees with it.
func (p *together) requireMatch(candidates []event, t rvv.Footprint) {
	matched, k := p.False(), p.everyLane
	for _, s := range candidates {
		if !sameOperation(s.Footprint, t) {
			continue
		}
		taken := p.onPath(s.reached)
		matched = p.Or(matched, taken)
		p.require(p.tgt.At.Opcode+" has another effect", p.Implies(taken, p.agree(s.Footprint, t, k)))
		if t.Access != nil {
			p.require(asksMore, p.Implies(p.And(taken, p.Maybe(p.Active(t.Access, k))), p.asksNoMore(s.Access, t.Access, k)))
		}
	}
	p.require(outOfStep, matched)
}

// sameOperation reports whether t, of the target, is the operation of s, with no more freedom for later passes.
func sameOperation(s, t rvv.Footprint) bool {
	return s.Name == t.Name && (s.Ignored || !t.Ignored) && slices.EqualFunc(s.Classes, t.Classes, rvv.RegisterSet.Contains)
}

// StoreWidth returns the width in which a whole-register store is best compared.
func (p *together) StoreWidth(m *rvv.Machine, natural int) int {
	for _, s := range p.log[p.now.region].events[p.now.events] {
		if m == p.tgt && s.Access != nil {
			return s.Access.Width
		}
	}
	return natural
}

// NameUndefined gives both sides the same symbol for an undefined value of one name, which is a choice that
// the source is free to make.
func (p *together) NameUndefined(m *rvv.Machine, name string) string {
	if m == p.src {
		p.undefinedIn[name] = p.now.region
	} else if region, ok := p.undefinedIn[name]; ok && !p.canFollow(region) {
		return name + " in a loop"
	}
	return name
}

// canFollow reports whether a choice of the source in a region can follow the target's current one.
// A value that is chosen once cannot follow one that is chosen in each iteration.
func (p *together) canFollow(region int) bool {
	loop := p.graph.Loops().Of(p.now.region)
	return loop == nil || p.graph.Loops().Contains(loop, region)
}

// Access matches a store or a volatile load as an event. A plain load may move, or go away.
func (p *together) Access(m *rvv.Machine, a *rvv.Access) string {
	if m == p.src {
		for _, base := range []lanes.Datum{{}, a.Base} {
			at := vicinity{p.now.region, p.now.opaques, base}
			p.nearby[at] = append(p.nearby[at], timedAccess{a, p.now})
		}
	}
	if a.Data != nil || m.At.IsOrdered() {
		p.Event(m, m.AccessFootprint(a), rvv.MemoryEvent)
	} else if m == p.tgt {
		p.requireCovered(a)
	}
	if a.IsBarrier() {
		p.now.barriers++
	}
	return fmt.Sprint("memory ", p.now.region, p.now.writes)
}

// requireCovered requires that the source, nearby, accesses all that a load of the target does.
func (p *together) requireCovered(t *rvv.Access) {
	near, k := p.nearby[vicinity{p.now.region, p.now.opaques, t.Base}], p.everyLane
	if len(near) == 0 {
		near = p.nearby[vicinity{region: p.now.region, opaques: p.now.opaques}]
	}
	covered := p.Not(p.Maybe(p.Active(t, k)))
	for _, timed := range near {
		s := timed.Access
		// Beyond an acquire or a release, another thread may have unmapped the memory.
		if timed.when.barriers != p.now.barriers || claimsRange(t) && timed.when.writes != p.now.writes {
			continue
		}
		taken := p.onPath(s.Reached)
		if s.Width == t.Width {
			covered = p.Or(covered, p.And(taken, p.Maybe(p.Active(s, k)), p.refines(p.Address(s, k), p.Address(t, k)), p.asksNoMore(s, t, k)))
		} else if s.Offset == nil && t.Offset == nil && s.Enabled == nil {
			covered = p.Or(covered, p.And(taken, p.refines(s.Base, t.Base), p.Ule(p.Size(t), p.Size(s)), p.asksNoMore(s, t, k)))
		}
	}
	p.require(mayFault, covered)
}

// summary is a cross-lane operation of the source, whose results are symbols.
type summary struct {
	rvv.Footprint
	id     string
	region int
}

// maxCandidates bounds how many of the source's operations one of the target's is compared with.
const maxCandidates = 16

// Summarize returns the results of a cross-lane operation, by name. The target's
// are the source's if it has an operation whose footprint agrees.
func (p *together) Summarize(m *rvv.Machine, f rvv.Footprint) func(result string, width int, args ...*smt.Term) *smt.Term {
	p.summarized++
	log, own := &p.log[p.now.region], summary{f, fmt.Sprint(f.Name, "#", p.summarized), p.now.region}
	var candidates []summary
	if m == p.src {
		p.summaries[f.Name] = append(p.summaries[f.Name], own)
	} else {
		// The results depend on the footprint alone, so an operation that has left its region can be found in another.
		candidates = lists.Filter(p.summaries[f.Name], func(s summary) bool { return s.region == p.now.region })
		if len(candidates) == 0 {
			candidates = lists.Filter(p.summaries[f.Name], func(s summary) bool { return p.canFollow(s.region) })
		}
		// The likeliest match is the one at the same place in the order.
		rank := min(log.matched[f.Name], len(candidates))
		log.matched[f.Name]++
		candidates = slices.Concat(candidates[rank:], candidates[:rank])
	}
	agreements := sync.OnceValue(func() (out []*smt.Term) {
		for _, s := range candidates[:min(len(candidates), maxCandidates)] {
			out = append(out, p.agree(s.Footprint, f, p.anyLane()))
			if out[len(out)-1].IsTrue() {
				break
			}
		}
		return out
	})
	return func(result string, width int, args ...*smt.Term) *smt.Term {
		t := p.Uninterpreted(own.id+result, width, args...)
		for i, agrees := range slices.Backward(agreements()) {
			if f.Prefix != nil {
				agrees = p.And(agrees, p.Ult(args[0], candidates[i].Prefix))
			}
			t = p.Ite(agrees, p.Uninterpreted(candidates[i].id+result, width, args...), t)
		}
		return t
	}
}

// fault is a fault-only-first load, with the first of its active lanes that faults, or vl.
type fault struct {
	timedAccess
	first *smt.Term
}

// FirstFault returns the count of a fault-only-first load. Both sides run on one
// core, so where that stops early for reasons of its own, it does so for both.
func (p *together) FirstFault(m *rvv.Machine, a *rvv.Access) lanes.Datum {
	p.now.faults++
	name := fmt.Sprint(p.now.region, p.now.faults)
	unmapped := fmt.Sprint("unmapped ", p.now.region, p.now.opaques, a.Width)
	faultsAt := func(f fault, i *smt.Term) *smt.Term {
		return p.And(p.Maybe(p.Active(f.Access, i)), p.Bit(p.Uninterpreted(unmapped, 1, p.Address(f.Access, i).Bits), 0))
	}
	own := fault{timedAccess{a, p.now}, p.anyLane()}
	p.assume = p.And(p.assume, p.Or(p.Eq(own.first, a.VL), faultsAt(own, own.first)))
	for _, other := range p.faults {
		if other.Width == a.Width && other.when.region == p.now.region && other.when.opaques == p.now.opaques {
			p.assume = p.And(p.assume,
				p.Implies(faultsAt(own, other.first), p.Ule(own.first, other.first)),
				p.Implies(faultsAt(other, own.first), p.Ule(other.first, own.first)))
		}
	}
	p.faults = append(p.faults, own)
	early := p.Symbol("early stop "+name, lanes.IndexBits)
	count := p.Ite(p.And(p.NonZero(early), p.Ult(early, own.first)), early, own.first)
	return p.Derived(count, m.Active(a, p.Symbol("doubtful lane "+name, lanes.IndexBits)))
}
