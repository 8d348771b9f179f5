package rvv

import (
	"fmt"
	"slices"
	"strings"

	"github.com/assay-tv/assay/ir/mir"
	"github.com/assay-tv/assay/semantics"
	"github.com/assay-tv/assay/smt"
)

// Failures that both encodings name.
const (
	failsOnUndefined = "the target uses an undefined value as an address, an AVL or a branch condition"
	mayFault         = "the target accesses a byte that the source does not, and may fault"
)

// observation is an obligation, with the way to show how it fails.
type observation struct {
	failure string
	holds   *smt.Term
	explain func(*viewer, *semantics.Counterexample)
}

// extents returns how much of each returned register the caller may rely on,
// or nil if the IR type does not say.
func (w *world) extents(returned []mir.Reg) []mir.Returned {
	parts, n := w.signature.Returns, len(returned)
	if len(parts) == n {
		return parts
	}
	if len(parts) != 1 || n == 0 || parts[0].Lanes == 0 || parts[0].Lanes%n != 0 {
		return nil
	}
	piece := parts[0] // of a vector that is split over register groups
	piece.Lanes /= n
	return slices.Repeat([]mir.Returned{piece}, n)
}

// withholds reports whether t is a return that does not list r, which leaves later passes free to clobber it.
func (t *exit) withholds(r mir.Reg) bool {
	return t.at != nil && t.at.Opcode == "PseudoRET" && !slices.Contains(t.returned, r)
}

// observe compares what the caller sees after two exits: the returned
// registers, as far as the return type reaches, and the preserved ones.
func (w *world) observe(src *machine, s, t *exit) []observation {
	var out []observation
	compare := func(name string, unit int, size shape, extent mir.Returned) {
		x, xKnown := w.readPhysical(&s.file, unit, size)
		y, yKnown := w.readPhysical(&t.file, unit, size)
		if !xKnown || !yKnown {
			src.at = s.at
			src.unsupported("a value of %s that crosses a call or a loop", name)
		}
		if s.at != nil && s.at.Opcode == "PseudoRET" && !s.withholds(mir.Reg(name)) && t.withholds(mir.Reg(name)) {
			y = src.undefinedValue(size)
		}
		if x.vec != nil {
			out = append(out, w.observeLanes(name, x.vec, y.vec, extent))
		} else {
			out = append(out, w.observeScalar(name, x.datum, y.datum, extent))
		}
	}
	for i, r := range s.returned {
		var extent mir.Returned
		if extents := w.extents(s.returned); extents != nil {
			extent = extents[i]
		}
		unit, size, _ := physical(r)
		compare(string(r), unit, size, extent)
	}
	for unit := range s.file {
		if isPreserved(unit) && (s.file[unit] != t.file[unit] || s.file[unit].lost) {
			compare(unitName(unit), unit, shape{bits: 64}, mir.Returned{})
		}
	}
	return out
}

func (w *world) observeScalar(name string, s, t datum, extent mir.Returned) observation {
	if extent.Bits != 0 && extent.Lanes == 0 && extent.Bits < s.bits.Width() {
		s, t = w.low(s, extent.Bits), w.low(t, extent.Bits)
	}
	return observation{"the value left in " + name + " differs", w.refines(s, t), func(v *viewer, c *semantics.Counterexample) {
		v.differs = semantics.Spot{Register: name, Bits: s.bits.Width()}
		c.Source.Outcome = fmt.Sprintf("returns %s = %s", name, v.show(s))
		c.Target.Outcome = fmt.Sprintf("returns %s = %s", name, v.show(t))
	}}
}

func (w *world) observeLanes(name string, s, t *vector, extent mir.Returned) observation {
	width := s.laneWidth()
	if extent.Lanes > 0 {
		width = extent.Bits
	}
	k := w.anyLane()
	count := w.ZExt(w.lanes(s.registers, width), 64)
	if extent.Lanes > 0 {
		typed := w.BV(64, uint64(extent.Lanes))
		if extent.Scalable {
			typed = w.Mul(w.ZExt(w.scale(w.vlen, -6), 64), typed)
		}
		count = w.Ite(w.Ult(typed, count), typed, count)
	}
	count = w.ZExt(count, indexBits)
	holds := w.Implies(w.Ult(k, count), w.refines(w.lane(s, width, k), w.lane(t, width, k)))
	if w.signature.Typed && extent.Lanes == 0 {
		w.pastType = append(w.pastType, w.And(w.Not(holds), w.NonZero(k)))
	}
	return observation{"a lane of " + name + " differs", holds, func(v *viewer, c *semantics.Counterexample) {
		v.explainLanes(c, name, [2]*vector{s, t}, width, v.number(k), v.number(count))
	}}
}

// apart is two functions, each run on its own with nothing left abstract.
type apart struct {
	*world
	src, tgt *machine
}

// encodeApart returns a problem whose models are real counterexamples.
func encodeApart(w *world, src, tgt *side, backEdges int) *semantics.Problem {
	a := apart{w, newMachine(w, src, nil), newMachine(w, tgt, nil)}
	a.src.run(backEdges)
	a.tgt.source = a.src
	a.tgt.run(backEdges)
	unfinished := w.False()
	for _, e := range slices.Concat(a.src.cutOff, a.tgt.cutOff) {
		unfinished = w.Or(unfinished, e.taken)
	}
	excused := w.Or(unfinished, a.src.broken, w.Not(w.stackIsLaidOut()))
	if a.src.seesFaults || a.tgt.seesFaults {
		excused = w.Or(excused, a.touches(a.src.accesses, w.badByte()))
	}
	observations := a.observations()
	p := &semantics.Problem{Bound: a.tgt.caveat, Inputs: w.shrinkable}
	for _, o := range observations {
		p.Obligations = append(p.Obligations, semantics.Obligation{Failure: o.failure, Holds: w.Or(excused, o.holds)})
	}
	if a.src.caveat != nil {
		p.Bound = a.src.caveat
	}
	if !unfinished.IsFalse() {
		p.Bound = alsoBounded(p.Bound, semantics.Bound{
			Exceeded: unfinished, Where: a.firstLoop(),
			Reason: fmt.Sprintf("no loop invariant was found, and loops were followed for %d back edges only", backEdges),
			Hint:   fmt.Sprintf("raise the bound with --unroll=%d", 2*max(backEdges, 1)),
		})
	}
	p.Approximations = a.approximations()
	p.Explain = func(witness semantics.Witness) (*semantics.Counterexample, error) {
		return a.explain(witness.Model, observations[witness.Failed]), nil
	}
	return p
}

// approximations says which models may be no counterexamples.
func (a apart) approximations() (out []semantics.Approximation) {
	add := func(used *smt.Term, reason string) {
		if !used.IsFalse() {
			out = append(out, semantics.Approximation{Used: used, Reason: reason})
		}
	}
	add(a.Or(a.src.doubt, a.tgt.doubt), "the difference may lie in an overflow or underflow flag that is approximate")
	add(a.strays(slices.Concat(a.src.accesses, a.tgt.accesses)), "the difference may need a stray pointer into or out of the stack")
	add(a.Bool(a.respellsSymbol()), "the target spells an address in another way, and offsets from a symbol are not compared")
	add(a.speculates(), "the target may only have moved a load that cannot fault")
	add(a.mayBreakExtension(), "the register of a signext or zeroext argument is not known")
	add(a.Or(append(a.pastType, a.False())...), "how much of the returned registers the return type covers is not known")
	add(a.Bool(a.src.countIf(isInvariant) > a.tgt.countIf(isInvariant) && len(stores(a.src.accesses)) > 0), "the source may have stored to memory that it calls invariant")
	// An instruction marked nofpexcept still raises in the machine, but is left out of fflags here.
	if s, t := a.src.fflags, a.tgt.fflags; a.src.countFlag("nofpexcept") > a.tgt.countFlag("nofpexcept") {
		add(a.Or(t.undef, a.NonZero(a.And(t.bits, a.Not(s.bits)))), "the target may only have dropped a nofpexcept flag")
	}
	return out
}

// respellsSymbol reports whether the target has a symbol, such as "@g + 4", that the source has only in another form.
func (a apart) respellsSymbol() bool {
	object := func(text string) string { return symbolObject().FindString(text) }
	known := a.src.symbolOperands()
	return slices.ContainsFunc(a.tgt.symbolOperands(), func(t string) bool {
		return object(t) != "" && !slices.Contains(known, t) && slices.ContainsFunc(known, func(s string) bool { return object(s) == object(t) })
	})
}

// speculates reports whether the faulting byte is under a load that both functions mark as safe anywhere.
func (a apart) speculates() *smt.Term {
	safe := func(in *mir.Instr) bool { return isInvariant(in) || strings.Contains(in.Memory, "dereferenceable") }
	moved := slices.DeleteFunc(slices.Clone(a.tgt.accesses), func(t *access) bool {
		return !safe(t.at) || t.data != nil || t.op != nil || a.src.countIf(func(in *mir.Instr) bool { return in.Memory == t.at.Memory }) == 0
	})
	if len(moved) == 0 {
		return a.False()
	}
	return a.touches(moved, a.badByte())
}

// mayBreakExtension reports whether some argument register holds what an extended argument could not.
func (a apart) mayBreakExtension() *smt.Term {
	broken := a.False()
	for _, e := range a.signature.Unplaced {
		for _, in := range a.inputs {
			if 10 <= in.unit && in.unit < 18 {
				broken = a.Or(broken, a.Ne(in.bits, a.extend(a.ZExt(in.bits, e.Bits), 64, e.Signed)))
			}
		}
	}
	return broken
}

// alsoBounded adds a limit to those of bound, which may be nil or always applies.
func alsoBounded(bound *semantics.Bound, more semantics.Bound) *semantics.Bound {
	if bound != nil {
		more.Reason += "; " + bound.Reason
		if bound.Exceeded.IsTrue() {
			more.Exceeded = bound.Exceeded
		}
		if more.Hint == "" {
			more.Hint = bound.Hint
		}
	}
	return &more
}

func (a apart) firstLoop() semantics.Place {
	m := a.src
	if len(m.cutOff) == 0 {
		m = a.tgt
	}
	return semantics.Place{File: m.path, Pos: m.Blocks[m.cutOff[0].to].Pos}
}

// touches reports whether any of the accesses may reach a byte.
func (w *world) touches(accesses []*access, address *smt.Term) *smt.Term {
	c := w.False()
	for _, a := range accesses {
		hit, _ := w.touch(a, address)
		c = w.Or(c, w.maybe(hit))
	}
	return c
}

func stores(accesses []*access) []*access {
	return slices.DeleteFunc(slices.Clone(accesses), func(a *access) bool { return a.data == nil })
}

func (a apart) observations() []observation {
	s, t := a.src, a.tgt
	out := []observation{{failsOnUndefined, a.Not(t.broken), func(_ *viewer, c *semantics.Counterexample) {
		c.Target.Outcome, c.Target.Undefined = "undefined behaviour: an undefined address, AVL or branch condition", true
	}}}
	for i := range s.exits {
		for j := range t.exits {
			if both := a.And(s.exits[i].reached, t.exits[j].reached); !both.IsFalse() {
				for _, o := range a.observe(s, &s.exits[i], &t.exits[j]) {
					o.holds = a.Implies(both, o.holds)
					out = append(out, o)
				}
			}
		}
	}
	if len(s.accesses)+len(t.accesses) > 0 {
		at, bad := a.variable("address", 64), a.badByte()
		covers := func(s, t []*access, p *smt.Term) *smt.Term { return a.Implies(a.touches(t, p), a.touches(s, p)) }
		out = append(out,
			observation{"a byte of memory differs", a.Or(a.onStack(at), a.refines(a.byteAfter(s.accesses, at), a.byteAfter(t.accesses, at))), a.explainByte(at, true)},
			observation{mayFault, a.Or(a.onStack(bad), covers(s.accesses, t.accesses, bad)), a.explainByte(bad, false)},
			observation{"the target writes a byte that the source does not", a.Or(a.onStack(at), covers(stores(s.accesses), stores(t.accesses), at)), a.explainByte(at, true)},
			observation{"the volatile accesses differ", a.sameVolatiles(at), a.explainByte(at, false)},
		)
	}
	return append(out, observation{"the floating-point exception flags differ", a.refines(s.fflags, t.fflags), func(v *viewer, c *semantics.Counterexample) {
		c.Source.Outcome, c.Target.Outcome = "raises "+v.showFlags(s.fflags), "raises "+v.showFlags(t.fflags)
	}})
}

// sameVolatiles compares what the nth volatile access of each side does to a byte, for any n.
func (a apart) sameVolatiles(address *smt.Term) *smt.Term {
	n := a.anyLane()
	nth := func(accesses []*access) datum {
		deed, count := a.defined(a.BV(10, 0)), a.index(0)
		for _, x := range accesses {
			if !x.at.IsOrdered() {
				continue
			}
			hit, stored := a.touch(x, address)
			if x.data == nil {
				stored = a.defined(a.BV(8, 0))
			}
			this := a.join([]datum{stored, a.flag(a.Bool(x.data != nil)), a.flag(a.True())})
			deed = a.pick(a.both(a.flag(a.Eq(count, n)), hit), this, deed)
			count = a.Add(count, a.ZExt(a.FromBool(x.reached), indexBits))
		}
		return deed
	}
	return a.refines(nth(a.src.accesses), nth(a.tgt.accesses))
}
