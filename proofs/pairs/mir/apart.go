package mir

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/assay-tv/assay/ir/mir"
	"github.com/assay-tv/assay/ir/mir/pseudo"
	"github.com/assay-tv/assay/rvv"
	"github.com/assay-tv/assay/semantics"
	"github.com/assay-tv/assay/semantics/lanes"
	"github.com/assay-tv/assay/smt"
)

// apart is two functions, each run on its own with nothing left abstract.
type apart struct {
	*relation
	src, tgt *rvv.Machine
}

// purpose is what a pair of runs apart is for.
type purpose uint8

const (
	refuting purpose = iota
	deciding         // refuting, or else proving
	provingFlags
)

// encodeApart returns a problem whose models are real counterexamples, unless it is for provingFlags.
func encodeApart(w *relation, src, tgt *rvv.Code, backEdges int, aim purpose) *semantics.Problem {
	w.TracksPoison = aim == provingFlags
	a := apart{w, rvv.NewMachine(w.World, src, nil), rvv.NewMachine(w.World, tgt, nil)}
	a.src.Poisons = true
	a.src.Run(backEdges)
	exact := a
	if aim == deciding {
		exact.src = rvv.NewMachine(w.World, src, nil)
		exact.src.Run(backEdges)
	}
	// Only the source's `invariant load`s say which bytes never change.
	invariant := slices.DeleteFunc(slices.Clone(exact.src.Accesses), func(s *rvv.Access) bool {
		return s.Data != nil || !rvv.IsInvariant(s.At)
	})
	a.tgt.ReadOnly = func(address *smt.Term) *smt.Term { return w.Touches(invariant, address) }
	a.tgt.Run(backEdges)

	p := &semantics.Problem{Bound: exact.bound(backEdges)}
	// A bit of the target that is still marked can be made to differ from any that the source defines.
	w.comparesMarks = true
	observations := a.observations()
	p.Obligations = a.obligations(observations)
	p.Approximations = a.approximations()
	switch aim {
	case refuting:
		p.Scope = semantics.RefutesOnly
	case provingFlags:
		p.Scope = semantics.ProvesOnly
	case deciding:
		// A proof needs side obligations besides the absence of a counterexample, such as that the target claims no
		// greater alignment. A model that breaks only those is no counterexample, so they are approximations too.
		refutable := w.False()
		for _, o := range p.Obligations {
			refutable = w.Or(refutable, w.Not(o.Holds))
		}
		asks := w.Or(exact.irrelevant(), w.asksNoMoreAt(exact.src.Accesses, a.tgt.Accesses, w.Symbol("address", 64)))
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
	p.Inputs = w.Shrinkable
	p.Explain = func(witness semantics.Witness) (*semantics.Counterexample, error) {
		c := a.explain(witness.Model, observations[witness.Failed])
		if least := a.Signature.MinVLEN; a.widensAVL() && witness.Model.Holds(a.Ne(a.VLEN, a.Index(least))) {
			c.Notes = append(c.Notes, fmt.Sprintf("The files do not record llc's options. If it ran with -%[1]s=%[2]d, "+
				"give the IR function the attribute \"%[1]s\"=\"%[2]d\" in both files, or use `assay passes`, which does so.",
				mir.MaxVLENOption, least))
		}
		return c, nil
	}
	return p
}

// unfinished returns whether either run takes more back edges than were followed.
func (a apart) unfinished() *smt.Term {
	c := a.False()
	for _, e := range slices.Concat(a.src.CutOff, a.tgt.CutOff) {
		c = a.Or(c, e.Taken)
	}
	return c
}

// irrelevant returns whether the runs say nothing about the pair: the source has UB, a loop
// was cut short, the calls differ, or the stack or the faulting byte is not where it is assumed to be.
func (a apart) irrelevant() *smt.Term {
	c := a.Or(a.unfinished(), a.src.UB, a.Not(a.StackIsLaidOut()), a.Not(a.sameCalls(a.src.Calls, a.tgt.Calls)))
	if a.src.SeesFaults || a.tgt.SeesFaults {
		c = a.Or(c, a.Touches(a.src.Accesses, a.BadByte()))
	}
	return c
}

func (a apart) obligations(observations []observation) (out []semantics.Obligation) {
	irrelevant := a.irrelevant()
	for _, o := range observations {
		out = append(out, semantics.Obligation{Failure: o.failure, Holds: a.Or(irrelevant, o.holds)})
	}
	return out
}

// bound returns what the runs leave out, or nil.
func (a apart) bound(backEdges int) *semantics.Bound {
	bound := cmp.Or(a.src.Caveat, a.tgt.Caveat)
	if unfinished := a.unfinished(); !unfinished.IsFalse() {
		return alsoBounded(bound, semantics.Bound{
			Exceeded: unfinished, Covered: a.Not(a.irrelevant()), Where: a.firstLoop(),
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
	add(a.Or(a.src.ApproximateFlags, a.tgt.ApproximateFlags), "the difference may lie in an overflow or underflow flag that is approximate")
	add(a.Strays(slices.Concat(a.src.Accesses, a.tgt.Accesses)), "the difference may need a stray pointer into or out of the stack")
	add(a.Bool(a.respellsSymbol()), "the target spells an address in another way, and offsets from a symbol are not compared")
	add(a.speculates(), "the target may only have moved a load that cannot fault")
	add(a.swapsOverlapping(), "the difference may need an overlap of accesses that alias analysis tells apart")
	add(a.src.RunsOff(), "the source ends without a return, which it may never reach")
	add(a.Or(append(a.unsaved, a.False())...),
		"the difference lies in a register that the function must keep, and that a prologue may yet save")
	if least := a.Signature.MinVLEN; a.suggestsExactVLEN() {
		add(a.Ne(a.VLEN, a.Index(least)),
			fmt.Sprintf("the target is right only if VLEN is %d, as if llc ran with -%s=%d, which the files do not record",
				least, mir.MaxVLENOption, least))
	}
	add(a.mayBreakExtension(), "the register of a signext or zeroext argument is not known")
	add(a.Or(append(a.pastType, a.False())...), "how much of the returned registers the return type covers is not known")
	add(a.Bool(a.src.Count(rvv.IsInvariant) > a.tgt.Count(rvv.IsInvariant) && len(rvv.Stores(a.src.Accesses)) > 0),
		"the source may have stored to memory that it calls invariant")
	// An instruction marked nofpexcept still raises in the machine, but is left out of fflags here.
	ignores := func(in *mir.Instr) bool { return in.HasFlag("nofpexcept") }
	if s, t := a.src.FFlags, a.tgt.FFlags; a.src.Count(ignores) > a.tgt.Count(ignores) {
		add(a.Or(t.Undef, a.NonZero(a.And(t.Bits, a.Not(s.Bits)))), "the target may only have dropped a nofpexcept flag")
	}
	return out
}

// suggestsExactVLEN reports whether the target has whole-register accesses in place of those whose
// constant AVL fills their group at the least VLEN. llc does that only if it is told that this is the exact VLEN.
func (a apart) suggestsExactVLEN() bool {
	if !a.Signature.Declared || a.Signature.CapsVLEN() {
		return false
	}
	isWhole := func(in *mir.Instr) bool {
		_, _, whole := pseudo.Whole(in.Opcode)
		return whole
	}
	filling := func(m *rvv.Machine) int {
		return m.Count(func(in *mir.Instr) bool {
			inst, _ := pseudo.Decode(in, m.Release)
			return inst != nil && (inst.Kind == pseudo.Load || inst.Kind == pseudo.Store) && !inst.Masked && inst.LMUL >= 0 &&
				inst.AVL.Kind == mir.Immediate && inst.AVL.Imm == int64(a.Signature.MinVLEN>>inst.Ratio())
		})
	}
	return a.tgt.Count(isWhole) > a.src.Count(isWhole) && filling(a.tgt) < filling(a.src)
}

// widensAVL reports whether the target has more AVLs of -1 than the source, as it may if llc was told the exact VLEN.
func (a apart) widensAVL() bool {
	count := func(m *rvv.Machine) int {
		return m.Count(func(in *mir.Instr) bool {
			inst, _, _ := rvv.DecodeAccessOrPseudo(in, m.Release)
			return inst != nil && inst.AVL.Kind == mir.Immediate && inst.AVL.Imm == pseudo.VLMax
		})
	}
	return !a.Signature.CapsVLEN() && count(a.tgt) > count(a.src)
}

// respellsSymbol reports whether the target has a symbol, such as "@g + 4", that the source has only in another form.
func (a apart) respellsSymbol() bool {
	object := func(text string) string { return symbolObject().FindString(text) }
	known := a.src.Symbols()
	return slices.ContainsFunc(a.tgt.Symbols(), func(t string) bool {
		return object(t) != "" && !slices.Contains(known, t) &&
			slices.ContainsFunc(known, func(s string) bool { return object(s) == object(t) })
	})
}

// speculates reports whether the faulting byte is under a load that both functions mark as safe anywhere.
func (a apart) speculates() *smt.Term {
	safe := func(in *mir.Instr) bool { return rvv.IsInvariant(in) || strings.Contains(in.Memory, "dereferenceable") }
	moved := slices.DeleteFunc(slices.Clone(a.tgt.Accesses), func(t *rvv.Access) bool {
		return !safe(t.At) || t.Data != nil || t.Op != nil || a.src.Count(func(in *mir.Instr) bool { return in.Memory == t.At.Memory }) == 0
	})
	if len(moved) == 0 {
		return a.False()
	}
	return a.Touches(moved, a.BadByte())
}

// mayBreakExtension reports whether some argument register holds what an extended argument could not.
func (a apart) mayBreakExtension() *smt.Term {
	broken := a.False()
	for _, e := range a.Signature.Unplaced {
		for _, in := range a.Inputs {
			if 10 <= in.Unit && in.Unit < 18 {
				broken = a.Or(broken, a.Ne(in.Bits, a.Extend(a.ZExt(in.Bits, e.Bits), 64, e.Signed)))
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
	if len(m.CutOff) == 0 {
		m = a.tgt
	}
	return semantics.Place{File: m.Path, Pos: m.Blocks[m.CutOff[0].To].Pos}
}

func (a apart) observations() []observation {
	s, t := a.src, a.tgt
	out := []observation{{targetTraps, a.Not(t.UB), func(_ *viewer, c *semantics.Counterexample) {
		c.Target.Outcome, c.Target.Undefined = "traps: frm holds a reserved value", true
	}}}
	for i := range s.Exits {
		for j := range t.Exits {
			if both := a.And(s.Exits[i].Reached, t.Exits[j].Reached); !both.IsFalse() {
				for _, o := range a.observe(s, &s.Exits[i], &t.Exits[j]) {
					o.holds = a.Implies(both, o.holds)
					out = append(out, o)
				}
			}
		}
	}
	if len(s.Accesses)+len(t.Accesses) > 0 {
		at, bad := a.Symbol("address", 64), a.BadByte()
		covers := func(s, t []*rvv.Access, p *smt.Term) *smt.Term { return a.Implies(a.Touches(t, p), a.Touches(s, p)) }
		out = append(out,
			observation{"a byte of memory differs", a.Or(a.OnStack(at), a.refines(s.ByteLeft(at), t.ByteLeft(at))),
				a.explainByte(at, true)},
			observation{mayFault, a.Or(a.OnStack(bad), covers(s.Accesses, t.Accesses, bad)), a.explainByte(bad, false)},
			observation{"the target writes a byte that the source does not",
				a.Or(a.OnStack(at), covers(rvv.Stores(s.Accesses), rvv.Stores(t.Accesses), at)), a.explainByte(at, true)},
			observation{"the volatile accesses differ", a.sameVolatiles(at), a.explainByte(at, false)},
		)
		if len(s.Symbols()) == 0 { // the alignment of a symbol is not known
			out = append(out, observation{"the target accesses a misaligned element, and may trap",
				a.trapsOnlyWithSource(s.Accesses, t.Accesses, at), a.explainByte(at, false)})
		}
	}
	sameFlags := a.refines(s.FFlags, t.FFlags)
	return append(out, observation{"the floating-point exception flags differ", sameFlags, func(v *viewer, c *semantics.Counterexample) {
		c.Source.Outcome, c.Target.Outcome = "raises "+v.showFlags(s.FFlags), "raises "+v.showFlags(t.FFlags)
	}})
}

// sameVolatiles compares what the nth volatile access of each side does to a byte, for any n.
func (a apart) sameVolatiles(address *smt.Term) *smt.Term {
	n := a.Symbol("volatile access", lanes.IndexBits)
	nth := func(m *rvv.Machine) lanes.Datum {
		effect := a.Defined(a.BV(10, 0))
		for x, count := range a.orderedBefore(m.Accesses) {
			hit, stored := a.Touch(x, address)
			if x.Data == nil {
				stored = a.Defined(a.BV(8, 0))
			}
			this := a.Join([]lanes.Datum{m.Computable(stored), a.Flag(a.Bool(x.Data != nil)), a.Flag(a.True())})
			effect = a.Pick(a.Both(a.Flag(a.Eq(count, n)), hit), this, effect)
		}
		return effect
	}
	return a.refines(nth(a.src), nth(a.tgt))
}

// sameCalls returns whether two runs make the same calls.
func (w *relation) sameCalls(s, t []rvv.Call) *smt.Term {
	made := func(calls []rvv.Call) map[string]*smt.Term {
		byName := map[string]*smt.Term{}
		for _, call := range calls {
			byName[call.Name] = w.Or(cmp.Or(byName[call.Name], w.False()), call.Reached)
		}
		return byName
	}
	same, bySource, byTarget := w.True(), made(s), made(t)
	for _, call := range slices.Concat(s, t) {
		same = w.And(same, w.Eq(cmp.Or(bySource[call.Name], w.False()), cmp.Or(byTarget[call.Name], w.False())))
	}
	return same
}
