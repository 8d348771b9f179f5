package rvv

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/assay-tv/assay/ir/mir"
	"github.com/assay-tv/assay/ir/mir/pseudo"
	"github.com/assay-tv/assay/semantics"
	"github.com/assay-tv/assay/smt"
)

// apart is two functions, each run on its own with nothing left abstract.
type apart struct {
	*world
	src, tgt *machine
}

// purpose is what a pair of runs apart is for.
type purpose uint8

const (
	refuting purpose = iota
	deciding         // refuting, or else proving
	provingFlags
)

// encodeApart returns a problem whose models are real counterexamples, unless it is for provingFlags.
func encodeApart(w *world, src, tgt *side, backEdges int, goal purpose) *semantics.Problem {
	w.comparesPoison = goal == provingFlags
	a := apart{w, newMachine(w, src, nil), newMachine(w, tgt, nil)}
	a.src.poisons = true
	a.src.run(backEdges)
	a.tgt.source = a.src
	exact := a
	if goal == deciding {
		exact.src = newMachine(w, src, nil)
		exact.src.run(backEdges)
		a.tgt.source = exact.src
	}
	a.tgt.run(backEdges)

	p := &semantics.Problem{Bound: exact.bound(backEdges)}
	// A bit of the target that is still marked can be made to differ from any that the source defines.
	w.comparesMarks = true
	observations := a.observations()
	p.Obligations = a.obligations(observations)
	p.Approximations = a.approximations()
	switch goal {
	case refuting:
		p.Scope = semantics.RefutesOnly
	case provingFlags:
		p.Scope = semantics.ProvesOnly
	case deciding:
		// A proof needs more than that there is no counterexample. A model that shows only the rest is withheld.
		refutable := w.False()
		for _, o := range p.Obligations {
			refutable = w.Or(refutable, w.Not(o.Holds))
		}
		asks := w.Or(exact.excused(), w.asksNoMoreAt(exact.src.accesses, a.tgt.accesses, w.symbol("address", 64)))
		p.Obligations = append(p.Obligations, semantics.Obligation{Failure: asksMore, Holds: asks})
		w.comparesMarks = false
		for _, o := range exact.obligations(exact.observations()) {
			if !slices.Contains(p.Obligations, o) {
				p.Obligations = append(p.Obligations, o)
			}
		}
		w.comparesMarks = true
		p.Approximations = append(p.Approximations,
			semantics.Approximation{Used: w.And(w.Not(refutable), w.Not(asks)), Reason: asksMore},
			semantics.Approximation{Used: w.Not(refutable), Reason: leftOpen},
		)
	}
	p.Inputs = w.shrinkable
	p.Explain = func(witness semantics.Witness) (*semantics.Counterexample, error) {
		c := a.explain(witness.Model, observations[witness.Failed])
		if least := a.signature.MinVLEN; a.widensAVL() && witness.Model.Holds(a.Ne(a.vlen, a.index(least))) {
			c.Notes = append(c.Notes, fmt.Sprintf("The files do not record llc's options. If it ran with -%[1]s=%[2]d, "+
				"give the IR function the attribute \"%[1]s\"=\"%[2]d\" in both files, or use `assay passes`, which does so.", mir.MaxVLENOption, least))
		}
		return c, nil
	}
	return p
}

// unfinished returns whether either run takes more back edges than were followed.
func (a apart) unfinished() *smt.Term {
	c := a.False()
	for _, e := range slices.Concat(a.src.cutOff, a.tgt.cutOff) {
		c = a.Or(c, e.taken)
	}
	return c
}

// excused returns whether the runs are of a kind that says nothing about the pair.
func (a apart) excused() *smt.Term {
	c := a.Or(a.unfinished(), a.src.broken, a.Not(a.stackIsLaidOut()), a.Not(a.sameCalls(a.src.calls, a.tgt.calls)))
	if a.src.seesFaults || a.tgt.seesFaults {
		c = a.Or(c, a.touches(a.src.accesses, a.badByte()))
	}
	return c
}

func (a apart) obligations(observations []observation) (out []semantics.Obligation) {
	excused := a.excused()
	for _, o := range observations {
		out = append(out, semantics.Obligation{Failure: o.failure, Holds: a.Or(excused, o.holds)})
	}
	return out
}

// bound returns what the runs leave out, or nil.
func (a apart) bound(backEdges int) *semantics.Bound {
	bound := cmp.Or(a.src.caveat, a.tgt.caveat)
	if unfinished := a.unfinished(); !unfinished.IsFalse() {
		return alsoBounded(bound, semantics.Bound{
			Exceeded: unfinished, Covered: a.Not(a.excused()), Where: a.firstLoop(),
			Reason: fmt.Sprintf("no loop invariant was found, and loops were followed for %d back edges only", backEdges),
			Hint:   fmt.Sprintf("raise the bound with --unroll=%d", 2*max(backEdges, 1)),
		})
	}
	return bound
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
	add(a.swapsOverlapping(), "the difference may need an overlap of accesses that alias analysis tells apart")
	add(a.src.runsOff(), "the source ends without a return, which it may never reach")
	add(a.Or(append(a.unsaved, a.False())...), "the difference lies in a register that the function must keep, and that a prologue may yet save")
	if least := a.signature.MinVLEN; a.suggestsExactVLEN() {
		add(a.Ne(a.vlen, a.index(least)), fmt.Sprintf("the target is right only if VLEN is %d, as if llc ran with -%s=%d, which the files do not record", least, mir.MaxVLENOption, least))
	}
	add(a.mayBreakExtension(), "the register of a signext or zeroext argument is not known")
	add(a.Or(append(a.pastType, a.False())...), "how much of the returned registers the return type covers is not known")
	add(a.Bool(a.src.countIf(isInvariant) > a.tgt.countIf(isInvariant) && len(stores(a.src.accesses)) > 0), "the source may have stored to memory that it calls invariant")
	// An instruction marked nofpexcept still raises in the machine, but is left out of fflags here.
	if s, t := a.src.fflags, a.tgt.fflags; a.src.countFlag("nofpexcept") > a.tgt.countFlag("nofpexcept") {
		add(a.Or(t.undef, a.NonZero(a.And(t.bits, a.Not(s.bits)))), "the target may only have dropped a nofpexcept flag")
	}
	return out
}

// suggestsExactVLEN reports whether the target has whole-register accesses in place of those whose
// constant AVL fills their group at the least VLEN. llc does that only if it is told that this is the exact VLEN.
func (a apart) suggestsExactVLEN() bool {
	if !a.signature.Declared || a.signature.CapsVLEN() {
		return false
	}
	isWhole := func(in *mir.Instr) bool {
		_, _, whole := pseudo.Whole(in.Opcode)
		return whole
	}
	filling := func(m *machine) int {
		return m.countIf(func(in *mir.Instr) bool {
			inst, _ := pseudo.Decode(in, m.release)
			return inst != nil && (inst.Kind == pseudo.Load || inst.Kind == pseudo.Store) && !inst.Masked && inst.LMUL >= 0 &&
				inst.AVL.Kind == mir.Immediate && inst.AVL.Imm == int64(a.signature.MinVLEN>>inst.Ratio())
		})
	}
	return a.tgt.countIf(isWhole) > a.src.countIf(isWhole) && filling(a.tgt) < filling(a.src)
}

// widensAVL reports whether the target has more AVLs of -1 than the source, as it may if llc was told the exact VLEN.
func (a apart) widensAVL() bool {
	count := func(m *machine) int {
		return m.countIf(func(in *mir.Instr) bool {
			inst, _, _ := decodeAccessOrPseudo(in, m.release)
			return inst != nil && inst.AVL.Kind == mir.Immediate && inst.AVL.Imm == pseudo.VLMax
		})
	}
	return !a.signature.CapsVLEN() && count(a.tgt) > count(a.src)
}

// runsOff returns whether a whole function, as opposed to a fragment, reaches the end of a block that has no return.
func (m *machine) runsOff() *smt.Term {
	c := m.False()
	for _, e := range m.exits {
		if m.signature.Declared && e.runsOff() {
			c = m.Or(c, e.reached)
		}
	}
	return c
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
		more.Covered, more.Hint = cmp.Or(more.Covered, bound.Covered), cmp.Or(more.Hint, bound.Hint)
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

// byteLeft returns the byte at an address at the end of a run.
func (m *machine) byteLeft(address *smt.Term) datum {
	if m.rereads {
		return m.computable(m.byteAfter(m.accesses, address))
	}
	return m.byteAfter(m.accesses, address)
}

func stores(accesses []*access) []*access {
	return slices.DeleteFunc(slices.Clone(accesses), func(a *access) bool { return a.data == nil })
}

func (a apart) observations() []observation {
	s, t := a.src, a.tgt
	out := []observation{{targetTraps, a.Not(t.broken), func(_ *viewer, c *semantics.Counterexample) {
		c.Target.Outcome, c.Target.Undefined = "traps: frm holds a reserved value", true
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
		at, bad := a.symbol("address", 64), a.badByte()
		covers := func(s, t []*access, p *smt.Term) *smt.Term { return a.Implies(a.touches(t, p), a.touches(s, p)) }
		out = append(out,
			observation{"a byte of memory differs", a.Or(a.onStack(at), a.refines(s.byteLeft(at), t.byteLeft(at))), a.explainByte(at, true)},
			observation{mayFault, a.Or(a.onStack(bad), covers(s.accesses, t.accesses, bad)), a.explainByte(bad, false)},
			observation{"the target writes a byte that the source does not", a.Or(a.onStack(at), covers(stores(s.accesses), stores(t.accesses), at)), a.explainByte(at, true)},
			observation{"the volatile accesses differ", a.sameVolatiles(at), a.explainByte(at, false)},
		)
		if len(s.symbolOperands()) == 0 { // the alignment of a symbol is not known
			out = append(out, observation{"the target accesses a misaligned element, and may trap", a.trapsOnlyWithSource(s.accesses, t.accesses, at), a.explainByte(at, false)})
		}
	}
	return append(out, observation{"the floating-point exception flags differ", a.refines(s.fflags, t.fflags), func(v *viewer, c *semantics.Counterexample) {
		c.Source.Outcome, c.Target.Outcome = "raises "+v.showFlags(s.fflags), "raises "+v.showFlags(t.fflags)
	}})
}

// sameVolatiles compares what the nth volatile access of each side does to a byte, for any n.
func (a apart) sameVolatiles(address *smt.Term) *smt.Term {
	n := a.symbol("volatile access", indexBits)
	nth := func(m *machine) datum {
		effect := a.defined(a.BV(10, 0))
		for x, count := range a.orderedBefore(m.accesses) {
			hit, stored := a.touch(x, address)
			if x.data == nil {
				stored = a.defined(a.BV(8, 0))
			}
			this := a.join([]datum{m.computable(stored), a.flag(a.Bool(x.data != nil)), a.flag(a.True())})
			effect = a.pick(a.both(a.flag(a.Eq(count, n)), hit), this, effect)
		}
		return effect
	}
	return a.refines(nth(a.src), nth(a.tgt))
}
