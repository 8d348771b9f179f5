package llvm

import (
	"strings"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/ir/llvm/callsite"
	"github.com/assay-tv/assay/semantics"
	exec "github.com/assay-tv/assay/semantics/llvm"
	"github.com/assay-tv/assay/semantics/memory"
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
func (r *run) noteRoute(l exec.Lane, part llvm.CaptureSet, how string) {
	if r.pair.inquiry != nil && r.isSource() {
		r.addRoute(route{taken: r.B.And(r.Path.Cond, r.pair.follows(l)), captures: llvm.Captures{Other: part}, how: how, instr: r.At})
	}
}

// routeProblem claims that no run takes a route, whatever it chooses for its undefs.
func (p *pair) routeProblem() *semantics.Problem {
	r := p.src
	r.perform()
	for _, c := range r.Interactions {
		r.routesInto(c)
	}
	r.routesAtExit(r.Returned(), llvm.AttrDeadOnReturn, "returns", llvm.Captures{Ret: llvm.CaptureAll})
	r.routesAtExit(r.Unwound(), llvm.AttrDeadOnUnwind, "unwinds", llvm.Captures{Other: llvm.CaptureAll})
	r.doubtRereads()
	r.doubtPunning()
	p.obligations = nil
	for _, rt := range p.inquiry.routes {
		p.require(rt.how, p.B.Not(rt.taken))
	}
	p.requireNoDoubt()
	problem := p.captureProblem(semantics.Segment{Assume: p.Assume, Obligations: p.obligations}, p.B.Or(r.Undefined(), r.Misplaced()))
	problem.Explain = p.explainRoute
	return problem
}

// keptBy returns what an interaction keeps of an argument, apart from a result that carries its tag.
func keptBy(c *exec.Interaction, a *exec.Argument) llvm.CaptureSet {
	switch {
	case c.Instr.Op == llvm.OpLoad:
		// What a volatile or atomic load gives has lost its tag.
		return llvm.CaptureAll
	case a.Returned || a.Captures.Ret&llvm.CaptureProvenance != 0:
		return a.Captures.Other
	}
	return a.Captures.Other | a.Captures.Ret
}

func (r *run) routesInto(c *exec.Interaction) {
	b, here := r.B, c.Before.Path.Cond
	c.Pointers(func(a *exec.Argument, l exec.Lane) {
		r.addRoute(route{taken: b.And(here, r.pair.follows(l)), captures: llvm.Captures{Other: keptBy(c, a)}, instr: c.Instr,
			how: "it is " + a.What + " of the " + c.What + ", which may keep it"})
	})
	if !c.ReadsMemory() {
		return
	}
	kept := llvm.Captures{Other: exec.AnyUses.Under(c.Promises, c.Result).Captures.Other}
	sees := func(at memory.Pointer) *smt.Term {
		id := r.World.BlockOf(at.Prov)
		return b.Or(r.Sees(c, id), r.CopiesFrom(c, id))
	}
	r.routesThroughMemory(c.Before.Memory, sees,
		route{taken: here, captures: kept, instr: c.Instr, how: "it lies in memory that the " + c.What + " may read"})
	for _, born := range r.pair.inquiry.births[r] {
		if born.home != nil {
			r.addRoute(route{taken: b.And(here, born.cond, sees(born.home.Pointer)), captures: kept, instr: c.Instr, place: &born.home.Pointer,
				how: "the " + c.What + " may read it where it lay"})
		}
	}
}

func (r *run) routesAtExit(end exec.Arrival, dead llvm.AttrKind, verb string, captures llvm.Captures) {
	if end.Path.Dead() {
		return
	}
	for _, l := range end.Values[0] {
		r.addRoute(route{taken: r.B.And(end.Path.Cond, r.pair.follows(l)), captures: captures, how: "the function " + verb + " with it"})
	}
	r.routesThroughMemory(end.Memory, r.VisibleAtExit(end, dead), route{taken: end.Path.Cond, captures: llvm.Captures{Other: llvm.CaptureAll},
		how: "it lies in memory that the caller can read when the function " + verb})
}

// routesThroughMemory adds rt for each visible block that may hold a byte of the pointer.
func (r *run) routesThroughMemory(st memory.State, visible func(memory.Pointer) *smt.Term, rt route) {
	b, w, k := r.B, r.World, r.pair.anyByte()
	places := []memory.Pointer{{Prov: w.Provenance(k.id, 0), Addr: k.addr}}
	for _, block := range r.Mem.Locals() {
		places = append(places, memory.Pointer{Prov: w.Untagged(block.ID), Addr: k.addr})
	}
	here := rt.taken
	for _, at := range places {
		seen := b.And(here, visible(at), r.Mem.Alive(st, w.BlockOf(at.Prov)))
		if seen.IsFalse() {
			continue
		}
		held := r.Mem.Load(st, memory.Access{Pointer: at}, 1, true)
		rt.taken, rt.place = b.And(seen, r.pair.follows(exec.Lane{Poison: held.Poison, Prov: held.Prov})), &at
		for _, born := range r.pair.inquiry.births[r] {
			if born.home != nil && !rt.taken.IsFalse() {
				// To put a pointer back where it lay is to store it nowhere new.
				home := r.Overlaps(*born.home, r.ByteAt(at))
				same := b.Eq(held.Data, r.Mem.Load(born.home.Before, memory.Access{Pointer: at}, 1, false).Data)
				rt.taken = b.And(rt.taken, b.Not(b.And(born.cond, home, same)))
			}
		}
		r.addRoute(rt)
	}
}

// doubtRereads leaves a question undecided if a loaded pointer is read once more, since that copy has no tag.
func (r *run) doubtRereads() {
	for _, born := range r.pair.inquiry.births[r] {
		for _, t := range r.Touches {
			if born.home == nil || t.Instr == nil || t.Instr == born.home.Instr || t.Mode&llvm.Read == 0 || t.Prov != born.home.Prov {
				continue
			}
			if t.Instr.Op != llvm.OpLoad || t.Addr == born.home.Addr {
				r.Unmodelled(r.B.And(born.cond, t.Cond, r.Overlaps(t, *born.home)),
					"the place where it lay is read again, and that copy is not followed")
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
	b, offset := r.B, r.pair.anyByte().addr
	for _, t := range r.Touches {
		if t.Instr != nil && t.Mode == llvm.Read && (t.Instr.Op == llvm.OpLoad || strings.HasPrefix(callsite.Intrinsic(t.Instr), "masked.")) &&
			!t.Instr.Typ.Scalar().IsPointer() {
			held := r.Mem.Load(t.Before, memory.Access{Pointer: memory.Pointer{Prov: t.Prov, Addr: b.Add(t.Addr, offset)}}, 1, true)
			r.Unmodelled(b.And(t.Cond, b.Ult(offset, t.Size), r.pair.follows(exec.Lane{Poison: held.Poison, Prov: held.Prov})), reason)
		}
	}
}
