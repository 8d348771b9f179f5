package llvm

import (
	"strings"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics"
	"github.com/assay-tv/assay/semantics/internal/callsite"
	"github.com/assay-tv/assay/semantics/internal/memory"
	"github.com/assay-tv/assay/smt"
)

// route is a way for the pointer in question to get out.
type route struct {
	taken    *smt.Term
	captures llvm.Captures
	how      string
	instr    *llvm.Instr     // nil if it is whichever leaves the function
	place    *memory.Pointer // the byte that holds the pointer, if the route leads through memory
}

func (r *run) addRoute(rt route) {
	q := r.pair.inquiry
	if q.rules.Exempt(q.Pointer) && rt.instr != nil && rt.instr.Call != nil && callsite.Intrinsic(rt.instr) == "" {
		rt.captures.Other &^= llvm.CaptureAddress
	}
	// Whether a test for null tells anything is for the two runs to say.
	if !rt.captures.Other.Has(llvm.CaptureAddress) {
		rt.captures.Other &^= llvm.CaptureAddress
	}
	if !rt.taken.IsFalse() && q.Exceeds(rt.captures, llvm.Captures{}) {
		q.routes = append(q.routes, rt)
	}
}

// noteRoute records that the present instruction captures something of a pointer, whatever comes of it.
func (r *run) noteRoute(l lane, part llvm.CaptureSet, how string) {
	if r.pair.inquiry != nil && r.isSource() {
		r.addRoute(route{taken: r.b.And(r.path.cond, r.pair.follows(l)), captures: llvm.Captures{Other: part}, how: how, instr: r.at})
	}
}

// routeProblem claims that no run takes a route. All the run's choices are the claim's opponent's.
func (p *pair) routeProblem() *semantics.Problem {
	r := p.src
	r.perform()
	for _, c := range r.interactions {
		r.routesInto(c)
	}
	r.routesAtExit(r.returned(), llvm.AttrDeadOnReturn, "returns", llvm.Captures{Ret: llvm.CaptureAll})
	r.routesAtExit(r.unwound(), llvm.AttrDeadOnUnwind, "unwinds", llvm.Captures{Other: llvm.CaptureAll})
	r.doubtRereads()
	r.doubtPunning()
	p.obligations = nil
	for _, rt := range p.inquiry.routes {
		p.require(rt.how, p.b.Not(rt.taken))
	}
	p.requireNoDoubt()
	problem := p.captureProblem(semantics.Segment{Assume: p.assume, Obligations: p.obligations}, p.b.Or(r.undefined(), r.misplaced()))
	problem.Explain = p.explainRoute
	return problem
}

// keptBy returns what an interaction keeps of an argument, apart from a result that carries its tag.
func keptBy(c *interaction, a *argument) llvm.CaptureSet {
	switch {
	case c.instr.Op == llvm.OpLoad:
		// What a volatile or atomic load gives has lost its tag.
		return llvm.CaptureAll
	case a.returned || a.captures.Ret&llvm.CaptureProvenance != 0:
		return a.captures.Other
	}
	return a.captures.Other | a.captures.Ret
}

func (r *run) routesInto(c *interaction) {
	b, here := r.b, c.before.path.cond
	c.pointers(func(a *argument, l lane) {
		r.addRoute(route{taken: b.And(here, r.pair.follows(l)), captures: llvm.Captures{Other: keptBy(c, a)}, instr: c.instr,
			how: "it is " + a.what + " of the " + c.what + ", which may keep it"})
	})
	if !c.readsMemory() {
		return
	}
	kept := llvm.Captures{Other: anyUses.under(c.promises, c.result).captures.Other}
	sees := func(at memory.Pointer) *smt.Term {
		id := r.world.BlockOf(at.Prov)
		return b.Or(r.sees(c, id), r.copiesFrom(c, id))
	}
	r.routesThroughMemory(c.before.memory, sees, route{taken: here, captures: kept, instr: c.instr, how: "it lies in memory that the " + c.what + " may read"})
	for _, born := range r.pair.inquiry.births[r] {
		if born.home != nil {
			r.addRoute(route{taken: b.And(here, born.cond, sees(born.home.Pointer)), captures: kept, instr: c.instr, place: &born.home.Pointer,
				how: "the " + c.what + " may read it where it lay"})
		}
	}
}

func (r *run) routesAtExit(end arrival, dead llvm.AttrKind, verb string, captures llvm.Captures) {
	if end.path.dead() {
		return
	}
	for _, l := range end.values[0] {
		r.addRoute(route{taken: r.b.And(end.path.cond, r.pair.follows(l)), captures: captures, how: "the function " + verb + " with it"})
	}
	r.routesThroughMemory(end.memory, r.visibleAtExit(end, dead), route{taken: end.path.cond, captures: llvm.Captures{Other: llvm.CaptureAll},
		how: "it lies in memory that the caller can read when the function " + verb})
}

// routesThroughMemory adds rt for each visible block that may hold a byte of the pointer.
func (r *run) routesThroughMemory(st memory.State, visible func(memory.Pointer) *smt.Term, rt route) {
	b, w, k := r.b, r.world, r.pair.anyByte()
	places := []memory.Pointer{{Prov: w.Provenance(k.id, 0), Addr: k.addr}}
	for _, block := range r.mem.Locals() {
		places = append(places, memory.Pointer{Prov: w.Untagged(block.ID), Addr: k.addr})
	}
	here := rt.taken
	for _, at := range places {
		seen := b.And(here, visible(at), r.mem.Alive(st, w.BlockOf(at.Prov)))
		if seen.IsFalse() {
			continue
		}
		held := r.mem.Load(st, memory.Access{Pointer: at}, 1, true)
		rt.taken, rt.place = b.And(seen, r.pair.follows(lane{poison: held.Poison, prov: held.Prov})), &at
		for _, born := range r.pair.inquiry.births[r] {
			if born.home != nil && !rt.taken.IsFalse() {
				// To put a pointer back where it lay is to store it nowhere new.
				home := r.overlaps(*born.home, r.byteAt(at))
				same := b.Eq(held.Data, r.mem.Load(born.home.before, memory.Access{Pointer: at}, 1, false).Data)
				rt.taken = b.And(rt.taken, b.Not(b.And(born.cond, home, same)))
			}
		}
		r.addRoute(rt)
	}
}

// doubtRereads leaves a question undecided if a loaded pointer is read once more, since that copy has no tag.
func (r *run) doubtRereads() {
	for _, born := range r.pair.inquiry.births[r] {
		for _, t := range r.touches {
			if born.home == nil || t.instr == nil || t.instr == born.home.instr || t.mode&llvm.Read == 0 || t.Prov != born.home.Prov {
				continue
			}
			if t.instr.Op != llvm.OpLoad || t.Addr == born.home.Addr {
				r.unmodelled(r.b.And(born.cond, t.cond, r.overlaps(t, *born.home)), "the place where it lay is read again, and that copy is not followed")
			}
		}
	}
}

// doubtPunning leaves a question about provenance undecided if the pointer's bytes are loaded as a number.
func (r *run) doubtPunning() {
	const reason = "its bytes are loaded as a number, and the LangRef leaves open whether that exposes it"
	if !r.pair.castsCapture() || r.pair.inquiry.Set()&llvm.CaptureProvenance == 0 {
		return
	}
	b, offset := r.b, r.pair.anyByte().addr
	for _, t := range r.touches {
		if t.instr != nil && t.mode == llvm.Read && (t.instr.Op == llvm.OpLoad || strings.HasPrefix(callsite.Intrinsic(t.instr), "masked.")) && !t.instr.Typ.Scalar().IsPointer() {
			held := r.mem.Load(t.before, memory.Access{Pointer: memory.Pointer{Prov: t.Prov, Addr: b.Add(t.Addr, offset)}}, 1, true)
			r.unmodelled(b.And(t.cond, b.Ult(offset, t.size), r.pair.follows(lane{poison: held.Poison, prov: held.Prov})), reason)
		}
	}
}
