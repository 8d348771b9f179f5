package mir

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/assay-tv/assay/rvv"
	"github.com/assay-tv/assay/semantics/lanes"

	"github.com/assay-tv/assay/semantics"
	"github.com/assay-tv/assay/smt"
)

// product is the product program of two functions with one control-flow graph. It is
// the [rvv.Environment] of both: it logs what the source does, and answers the target from that log.
//
// Whatever would take a quantifier over lanes is compared at one fresh lane and
// then shared. Memory is a new symbol in each block and after each store,
// because the stores are shown to match. Bits that are still marked as undefined
// need not be carried into such symbols, since the source may choose what the target has.
type product struct {
	*relation
	guesses  bool // as in a variant
	src, tgt *rvv.Machine
	now      moment
	log      []blockLog
	loops    *loops
	// everyLane serves all that must hold in every lane, so that the lanes of a register are built once.
	everyLane *smt.Term
	// nearby holds the source's accesses by stretch, and by stretch and base.
	nearby map[vicinity][]timedAccess
	// undefinedIn gives the block in which the source chose the undefined value of a name.
	undefinedIn map[string]int

	faults      []fault
	summaries   int
	assume      *smt.Term
	obligations []semantics.Obligation
}

// moment is a point in a block, told by how many things of each kind have happened in it.
type moment struct {
	block, events, writes, opaques, barriers, faults int
}

// timedAccess is an access, with the moment at which it happens.
type timedAccess struct {
	*rvv.Access
	when moment
}

// vicinity is a part of a block without opaque instructions, and perhaps a base address.
type vicinity struct {
	block, opaques int
	base           lanes.Datum
}

// blockLog is what the source did in a block.
type blockLog struct {
	events    []rvv.Footprint
	summaries []summary
	ub        []*smt.Term // the source's UB condition, up to each opaque instruction and the end
	goes      map[int]*smt.Term
	matched   map[string]int // how many summaries of each name the target has had
}

// errOutOfStep says that the functions form no product program.
var errOutOfStep = errors.New("the functions do not have the same blocks and effects")

func (w *relation) anyLane() *smt.Term { return w.Variable("lane", lanes.IndexBits) }

// agree compares two footprints at lane k, a variable. A solver that wants it false
// is free to pick the lane, so it holds in every model only if all lanes agree.
func (p *product) agree(s, t rvv.Footprint, k *smt.Term) *smt.Term {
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
func (p *product) require(failure string, holds *smt.Term) {
	broken := p.log[p.now.block].ub
	holds = p.Or(broken[min(p.now.opaques, len(broken)-1)], p.Implies(p.tgt.Reached, holds))
	if !holds.IsTrue() {
		p.obligations = append(p.obligations, semantics.Obligation{Failure: failure, Holds: holds})
	}
}

// Enter starts a block.
func (p *product) Enter(m *rvv.Machine, edges []rvv.Edge) {
	p.now = moment{block: m.Block}
	p.loops.enter(m, edges)
}

// checkUB ends a stretch of code without opaque instructions. The target may have UB in it
// only if the source has had UB by its end; later UB does not count, since `PseudoCALL @exit` need not return.
func (p *product) checkUB(m *rvv.Machine) {
	if log := &p.log[m.Block]; m == p.src {
		log.ub = append(log.ub, m.UB)
		return
	}
	p.require(targetTraps, p.Not(m.UB))
	m.UB = p.False()
}

// Branch ends a block, and returns where both functions go.
func (p *product) Branch(m *rvv.Machine, goes map[int]*smt.Term) map[int]*smt.Term {
	log := &p.log[m.Block]
	p.checkUB(m)
	if m == p.src {
		log.goes, log.matched = goes, map[string]int{}
		return goes
	}
	if p.now.events != len(log.events) {
		rvv.Abort(errOutOfStep)
	}
	for _, to := range slices.Sorted(maps.Keys(goes)) {
		p.require("the functions branch differently", p.Eq(goes[to], log.goes[to]))
	}
	p.compareExits()
	return log.goes
}

func (p *product) compareExits() {
	here := func(e rvv.Exit) bool { return e.Block == p.now.block }
	s, t := slices.IndexFunc(p.src.Exits, here), slices.IndexFunc(p.tgt.Exits, here)
	if (s < 0) != (t < 0) {
		rvv.Abort(errOutOfStep)
	}
	if s >= 0 {
		for _, o := range p.observe(p.src, &p.src.Exits[s], &p.tgt.Exits[t]) {
			p.require(o.failure, o.holds)
		}
	}
}

// Event matches an effect with the one in the same place on the other side, and returns a name for the two.
func (p *product) Event(m *rvv.Machine, f rvv.Footprint, kind rvv.EventKind) string {
	log := &p.log[m.Block]
	f.Ignored = m.At.HasFlag("nofpexcept")
	switch {
	case m == p.src:
		log.events = append(log.events, f)
	case p.now.events == len(log.events) || !sameOperation(log.events[p.now.events], f):
		rvv.Abort(errOutOfStep)
	default:
		p.require(m.At.Opcode+" has another effect", p.agree(log.events[p.now.events], f, p.everyLane))
		if s, t := log.events[p.now.events].Access, f.Access; t != nil {
			p.require(asksMore, p.Implies(p.Maybe(p.Active(t, p.everyLane)), p.asksNoMore(s, t, p.everyLane)))
		}
	}
	p.now.events++
	if kind != rvv.FlagsEvent {
		p.now.writes++
	}
	if kind == rvv.OpaqueEvent {
		p.checkUB(m)
		p.now.opaques++
	}
	return fmt.Sprint("event ", m.Block, p.now.events)
}

// sameOperation reports whether t, of the target, is the operation of s, with no more freedom for later passes.
func sameOperation(s, t rvv.Footprint) bool {
	return s.Name == t.Name && (s.Ignored || !t.Ignored) && slices.EqualFunc(s.Classes, t.Classes, rvv.RegisterSet.Contains)
}

// StoreWidth returns the width in which a whole-register store is best compared.
func (p *product) StoreWidth(m *rvv.Machine, natural int) int {
	if events := p.log[m.Block].events; m == p.tgt && p.now.events < len(events) && events[p.now.events].Access != nil {
		return events[p.now.events].Access.Width
	}
	return natural
}

// NameUndefined gives both sides the same symbol for an undefined value of one name, which is a choice that
// the source is free to make. But a value that it chooses once cannot follow one that the target chooses in each iteration.
func (p *product) NameUndefined(m *rvv.Machine, name string) string {
	if m == p.src {
		p.undefinedIn[name] = m.Block
	} else if block, ok := p.undefinedIn[name]; ok {
		if loop := m.CFG.Loops().Of(m.Block); loop != nil && !m.CFG.Loops().Contains(loop, block) {
			return name + " in a loop"
		}
	}
	return name
}

// Access matches a store or a volatile load as an event. A plain load may move, or go away.
func (p *product) Access(m *rvv.Machine, a *rvv.Access) string {
	if m == p.src {
		for _, base := range []lanes.Datum{{}, a.Base} {
			at := vicinity{p.now.block, p.now.opaques, base}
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
	return fmt.Sprint("memory ", p.now.block, p.now.writes)
}

// requireCovered requires that the source, nearby, accesses all that a load of the target does.
func (p *product) requireCovered(t *rvv.Access) {
	near, k := p.nearby[vicinity{p.now.block, p.now.opaques, t.Base}], p.everyLane
	if len(near) == 0 {
		near = p.nearby[vicinity{block: p.now.block, opaques: p.now.opaques}]
	}
	covered := p.Not(p.Maybe(p.Active(t, k)))
	for _, timed := range near {
		s := timed.Access
		// Beyond an acquire or a release, another thread may have unmapped the memory.
		if timed.when.barriers != p.now.barriers || claimsRange(t) && timed.when.writes != p.now.writes {
			continue
		}
		if s.Width == t.Width {
			covered = p.Or(covered, p.And(p.Maybe(p.Active(s, k)), p.refines(p.Address(s, k), p.Address(t, k)), p.asksNoMore(s, t, k)))
		} else if s.Offset == nil && t.Offset == nil && s.Enabled == nil {
			covered = p.Or(covered, p.And(p.refines(s.Base, t.Base), p.Ule(p.Size(t), p.Size(s)), p.asksNoMore(s, t, k)))
		}
	}
	p.require(mayFault, covered)
}

// summary is a cross-lane operation of the source, whose results are symbols.
type summary struct {
	rvv.Footprint
	id string
}

// maxCandidates bounds how many of the source's operations one of the target's is compared with.
const maxCandidates = 16

// Summarize returns the results of a cross-lane operation, by name. The target's
// are the source's if it has an operation whose footprint agrees.
func (p *product) Summarize(m *rvv.Machine, f rvv.Footprint) func(result string, width int, args ...*smt.Term) *smt.Term {
	p.summaries++
	log, own := &p.log[m.Block], summary{f, fmt.Sprint(f.Name, "#", p.summaries)}
	var candidates []summary
	if m == p.src {
		log.summaries = append(log.summaries, own)
	} else {
		candidates = slices.DeleteFunc(slices.Clone(log.summaries), func(s summary) bool { return s.Name != f.Name })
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
func (p *product) FirstFault(m *rvv.Machine, a *rvv.Access) lanes.Datum {
	p.now.faults++
	name := fmt.Sprint(p.now.block, p.now.faults)
	unmapped := fmt.Sprint("unmapped ", p.now.block, p.now.opaques, a.Width)
	faultsAt := func(f fault, i *smt.Term) *smt.Term {
		return p.And(p.Maybe(p.Active(f.Access, i)), p.Bit(p.Uninterpreted(unmapped, 1, p.Address(f.Access, i).Bits), 0))
	}
	own := fault{timedAccess{a, p.now}, p.anyLane()}
	p.assume = p.And(p.assume, p.Or(p.Eq(own.first, a.VL), faultsAt(own, own.first)))
	for _, other := range p.faults {
		if other.Width == a.Width && other.when.block == p.now.block && other.when.opaques == p.now.opaques {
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

// encodeInStep returns a problem that can only prove, or nil if the control-flow
// graphs differ.
func encodeInStep(w *relation, src, tgt *rvv.Code, v variant) *semantics.Problem {
	if !sameReducibleGraph(src, tgt) {
		return nil
	}
	w.TracksPoison, w.HidesProducts = v.comparesPoison, !v.detailed
	p := &product{
		relation: w, guesses: v.guesses, log: make([]blockLog, len(src.Blocks)), assume: w.True(),
		nearby: map[vicinity][]timedAccess{}, undefinedIn: map[string]int{},
	}
	p.src, p.tgt = rvv.NewMachine(w.World, src, p), rvv.NewMachine(w.World, tgt, p)
	p.loops, p.everyLane = newLoops(p, v.detailed), w.anyLane()
	p.src.Run(0)
	p.tgt.Run(0)
	return p.loops.problem()
}

func sameReducibleGraph(src, tgt *rvv.Code) bool {
	s, t := src.CFG, tgt.CFG
	if s.Len() != t.Len() || len(s.Preds(0)) > 0 {
		return false
	}
	for b := range s.Len() {
		if src.Blocks[b].AddressTaken() != tgt.Blocks[b].AddressTaken() ||
			src.Blocks[b].IsEnteredFromOutside() != tgt.Blocks[b].IsEnteredFromOutside() {
			return false
		}
		if !slices.Equal(slices.Sorted(slices.Values(s.Succs(b))), slices.Sorted(slices.Values(t.Succs(b)))) {
			return false
		}
		if slices.ContainsFunc(s.Succs(b), func(to int) bool { return s.IsBackEdge(b, to) && !s.Dominates(to, b) }) {
			return false
		}
	}
	return true
}
