package rvv

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/assay-tv/assay/semantics"
	"github.com/assay-tv/assay/smt"
)

// pairing runs two functions with one control-flow graph in step: first the
// source, then the target against what the source did.
//
// Whatever would take a quantifier over lanes is compared at one fresh lane and
// then shared. Memory is a new symbol in each block and after each store,
// because the stores are shown to match. Bits that are still marked as undefined
// need not be carried into such symbols: the source takes what the target has.
type pairing struct {
	*world
	src, tgt *machine
	now      moment
	log      []blockLog
	loops    *loops
	// everyLane serves all that must hold in every lane, so that the lanes of a register are built once.
	everyLane *smt.Term
	// nearby holds the source's accesses by stretch, and by stretch and base.
	nearby map[vicinity][]*access

	faults      []fault
	summaries   int
	assume      *smt.Term
	obligations []semantics.Obligation
}

// moment is a point in a block, told by how many things of each kind have happened in it.
type moment struct {
	block, events, writes, opaques, barriers, faults int
}

// vicinity is a part of a block without opaque instructions, and perhaps a base address.
type vicinity struct {
	block, opaques int
	base           datum
}

// blockLog is what the source did in a block.
type blockLog struct {
	events    []footprint
	summaries []summary
	broken    []*smt.Term // the source's undefined behaviour, up to each opaque instruction and the end
	goes      map[int]*smt.Term
	matched   map[string]int // how many summaries of each name the target has had
}

// footprint is all that an effect, or the result of a cross-lane operation, depends on.
type footprint struct {
	name    string
	scalars []datum
	lane    func(k *smt.Term) (enabled datum, inputs []datum) // may be nil
	// prefix, if set, says that a lane of the result depends on no later lane, and how many there are.
	prefix  *smt.Term
	classes []registerSet // of an opaque instruction's virtual registers
	access  *access       // set for a store or a volatile load
	ignored bool          // it tells later passes to ignore its exceptions
}

// errOutOfStep says that pairing does not apply.
var errOutOfStep = errors.New("the functions do not have the same blocks and effects")

func (w *world) anyLane() *smt.Term { return w.variable("lane", indexBits) }

// agree compares two footprints at lane k, a variable. A solver that wants it false
// is free to pick the lane, so it holds in every model only if all lanes agree.
func (p *pairing) agree(s, t footprint, k *smt.Term) *smt.Term {
	if s.name != t.name || len(s.scalars) != len(t.scalars) {
		return p.False()
	}
	all := func(s, t []datum) *smt.Term {
		c := p.Bool(len(s) == len(t))
		for i := range min(len(s), len(t)) {
			c = p.And(c, p.refines(s[i], t[i]))
		}
		return c
	}
	same := all(s.scalars, t.scalars)
	if s.lane == nil {
		return same
	}
	sOn, sInputs := s.lane(k)
	tOn, tInputs := t.lane(k)
	lanes := p.And(p.refines(sOn, tOn), p.Implies(p.maybe(tOn), all(sInputs, tInputs)))
	if s.prefix != nil {
		lanes = p.Implies(p.And(p.Ult(k, s.prefix), p.Ult(k, t.prefix)), lanes)
	}
	return p.And(same, lanes)
}

// require adds an obligation at the target's current point.
func (p *pairing) require(failure string, holds *smt.Term) {
	broken := p.log[p.now.block].broken
	holds = p.Or(broken[min(p.now.opaques, len(broken)-1)], p.Implies(p.tgt.reached, holds))
	if !holds.IsTrue() {
		p.obligations = append(p.obligations, semantics.Obligation{Failure: failure, Holds: holds})
	}
}

func (p *pairing) enter(m *machine, edges []edge) {
	p.now = moment{block: m.block}
	p.loops.enter(m, edges)
}

// settleBroken ends a stretch in which the source's undefined behaviour excuses the target.
func (p *pairing) settleBroken(m *machine) {
	if log := &p.log[m.block]; m == p.src {
		log.broken = append(log.broken, m.broken)
		return
	}
	p.require(targetTraps, p.Not(m.broken))
	m.broken = p.False()
}

// branch ends a block, and returns where both functions go.
func (p *pairing) branch(m *machine, goes map[int]*smt.Term) map[int]*smt.Term {
	log := &p.log[m.block]
	if p.settleBroken(m); m == p.src {
		log.goes, log.matched = goes, map[string]int{}
		return goes
	}
	if p.now.events != len(log.events) {
		panic(stop{errOutOfStep})
	}
	for _, to := range slices.Sorted(maps.Keys(goes)) {
		p.require("the functions branch differently", p.Eq(goes[to], log.goes[to]))
	}
	p.compareExits()
	return log.goes
}

func (p *pairing) compareExits() {
	here := func(e exit) bool { return e.block == p.now.block }
	s, t := slices.IndexFunc(p.src.exits, here), slices.IndexFunc(p.tgt.exits, here)
	if (s < 0) != (t < 0) {
		panic(stop{errOutOfStep})
	}
	if s >= 0 {
		for _, o := range p.observe(p.src, &p.src.exits[s], &p.tgt.exits[t]) {
			p.require(o.failure, o.holds)
		}
	}
}

type eventKind uint8

const (
	flagsEvent  eventKind = iota // sets fflags
	memoryEvent                  // a store or a volatile access
	opaqueEvent                  // anything, even never returning
)

// event matches an effect with the one in the same place on the other side, and returns a name for the two.
func (p *pairing) event(m *machine, f footprint, kind eventKind) string {
	log := &p.log[m.block]
	f.ignored = m.at.HasFlag("nofpexcept")
	switch {
	case m == p.src:
		log.events = append(log.events, f)
	case p.now.events == len(log.events) || log.events[p.now.events].name != f.name || f.ignored && !log.events[p.now.events].ignored ||
		!slices.EqualFunc(log.events[p.now.events].classes, f.classes, registerSet.contains):
		panic(stop{errOutOfStep})
	default:
		p.require(m.at.Opcode+" has another effect", p.agree(log.events[p.now.events], f, p.everyLane))
		if s, t := log.events[p.now.events].access, f.access; t != nil {
			p.require(asksMore, p.Implies(p.maybe(p.active(t, p.everyLane)), p.asksNoMore(s, t, p.everyLane)))
		}
	}
	if p.now.events++; kind != flagsEvent {
		p.now.writes++
	}
	if kind == opaqueEvent {
		p.settleBroken(m)
		p.now.opaques++
	}
	return fmt.Sprint("event ", m.block, p.now.events)
}

// storeWidth returns the width in which a whole-register store is best compared.
func (p *pairing) storeWidth(m *machine, natural int) int {
	if events := p.log[m.block].events; m == p.tgt && p.now.events < len(events) && events[p.now.events].access != nil {
		return events[p.now.events].access.width
	}
	return natural
}

// memory names the present content of memory.
func (p *pairing) memory() string { return fmt.Sprint("memory ", p.now.block, p.now.writes) }

// loads requires that the source, nearby, accesses all that a load of the target does.
func (p *pairing) loads(m *machine, t *access) {
	if m == p.src {
		return
	}
	near, k := p.nearby[vicinity{t.when.block, t.when.opaques, t.base}], p.everyLane
	if len(near) == 0 {
		near = p.nearby[vicinity{block: t.when.block, opaques: t.when.opaques}]
	}
	covered := p.Not(p.maybe(p.active(t, k)))
	for _, s := range near {
		// Beyond an acquire or a release, another thread may have unmapped the memory.
		if s.when.barriers != t.when.barriers || t.claimsRange() && s.when.writes != t.when.writes {
			continue
		}
		if s.width == t.width {
			covered = p.Or(covered, p.And(p.maybe(p.active(s, k)), p.refines(p.address(s, k), p.address(t, k)), p.asksNoMore(s, t, k)))
		} else if s.offset == nil && t.offset == nil && s.enabled == nil {
			covered = p.Or(covered, p.And(p.refines(s.base, t.base), p.Ule(p.size(t), p.size(s)), p.asksNoMore(s, t, k)))
		}
	}
	p.require(mayFault, covered)
}

// summary is a cross-lane operation of the source, whose results are symbols.
type summary struct {
	footprint
	id string
}

// maxCandidates bounds how many of the source's operations one of the target's is compared with.
const maxCandidates = 16

// summary returns the results of a cross-lane operation, by name. The target's
// are the source's if it has an operation whose footprint agrees.
func (p *pairing) summary(m *machine, f footprint) func(result string, width int, args ...*smt.Term) *smt.Term {
	p.summaries++
	log, own := &p.log[m.block], summary{f, fmt.Sprint(f.name, "#", p.summaries)}
	var candidates []summary
	if m == p.src {
		log.summaries = append(log.summaries, own)
	} else {
		candidates = slices.DeleteFunc(slices.Clone(log.summaries), func(s summary) bool { return s.name != f.name })
		// The likeliest match is the one at the same place in the order.
		rank := min(log.matched[f.name], len(candidates))
		log.matched[f.name]++
		candidates = slices.Concat(candidates[rank:], candidates[:rank])
	}
	agreements := sync.OnceValue(func() (out []*smt.Term) {
		for _, s := range candidates[:min(len(candidates), maxCandidates)] {
			if out = append(out, p.agree(s.footprint, f, p.anyLane())); out[len(out)-1].IsTrue() {
				break
			}
		}
		return out
	})
	return func(result string, width int, args ...*smt.Term) *smt.Term {
		t := p.call(own.id+result, width, args...)
		for i, agrees := range slices.Backward(agreements()) {
			if f.prefix != nil {
				agrees = p.And(agrees, p.Ult(args[0], candidates[i].prefix))
			}
			t = p.Ite(agrees, p.call(candidates[i].id+result, width, args...), t)
		}
		return t
	}
}

// fault is a fault-only-first load, with the first of its active lanes that faults, or vl.
type fault struct {
	*access
	first *smt.Term
}

// firstFault returns the count of a fault-only-first load. Both sides run on one
// core, so where that stops early for reasons of its own, it does so for both.
func (p *pairing) firstFault(m *machine, a *access) datum {
	p.now.faults++
	name := fmt.Sprint(p.now.block, p.now.faults)
	unmapped := fmt.Sprint("unmapped ", p.now.block, p.now.opaques, a.width)
	faultsAt := func(f fault, i *smt.Term) *smt.Term {
		return p.And(p.maybe(p.active(f.access, i)), p.Bit(p.call(unmapped, 1, p.address(f.access, i).bits), 0))
	}
	a.when = p.now
	own := fault{a, p.anyLane()}
	p.assume = p.And(p.assume, p.Or(p.Eq(own.first, a.vl), faultsAt(own, own.first)))
	for _, other := range p.faults {
		if other.width == a.width && other.when.block == a.when.block && other.when.opaques == a.when.opaques {
			p.assume = p.And(p.assume,
				p.Implies(faultsAt(own, other.first), p.Ule(own.first, other.first)),
				p.Implies(faultsAt(other, own.first), p.Ule(other.first, own.first)))
		}
	}
	p.faults = append(p.faults, own)
	early := p.symbol("early stop "+name, indexBits)
	count := p.Ite(p.And(p.NonZero(early), p.Ult(early, own.first)), early, own.first)
	return p.derived(count, m.active(a, p.symbol("doubtful lane "+name, indexBits)))
}

// encodeInStep returns a problem that can only prove, or nil if the control-flow
// graphs differ. A detailed one knows integer products, and lets PHIs differ.
func encodeInStep(w *world, src, tgt *side, detailed bool) *semantics.Problem {
	if !sameReducibleGraph(src, tgt) {
		return nil
	}
	w.hidesProducts = !detailed
	p := &pairing{world: w, log: make([]blockLog, len(src.Blocks)), assume: w.True()}
	p.src, p.tgt = newMachine(w, src, p), newMachine(w, tgt, p)
	p.loops = newLoops(p, detailed)
	p.everyLane, p.nearby = w.anyLane(), map[vicinity][]*access{}
	p.src.run(0)
	for _, a := range p.src.accesses {
		for _, base := range []datum{{}, a.base} {
			at := vicinity{a.when.block, a.when.opaques, base}
			p.nearby[at] = append(p.nearby[at], a)
		}
	}
	p.tgt.run(0)
	return p.loops.problem()
}

func sameReducibleGraph(src, tgt *side) bool {
	s, t := src.graph, tgt.graph
	if s.Len() != t.Len() || len(s.Preds(0)) > 0 {
		return false
	}
	for b := range s.Len() {
		if src.Blocks[b].AddressTaken() != tgt.Blocks[b].AddressTaken() || src.Blocks[b].IsEnteredFromOutside() != tgt.Blocks[b].IsEnteredFromOutside() {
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
