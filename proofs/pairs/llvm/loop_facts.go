package llvm

import (
	"fmt"
	"math/bits"
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics"
	exec "github.com/assay-tv/assay/semantics/llvm"
	"github.com/assay-tv/assay/smt"
)

// This file proposes candidate invariants at a cut, such as %i <=u %n. Houdini keeps those that are inductive.

// named is a term, and how to show it.
type named struct {
	name string
	bits *smt.Term
}

// variable is a class of integers or pointers that are never undef.
type variable struct {
	named
	poison  *smt.Term
	pointer bool
	sides   [2]bool
	first   *smt.Term // its value on entry
	step    *smt.Term // what each iteration adds, or nil
	limits  []named   // what the loop compares it with
	guards  []named   // branch conditions that are the same in every iteration
}

// Bounds on the candidates of one cut.
const (
	maxLimits    = 4
	maxVariables = 24
)

func (p *pair) variables(c *cut) []*variable {
	entry, entered := c.moments(false)
	back, returns := c.moments(true)
	if !entered || !returns {
		return nil
	}
	first, next := p.onArrival(c, entry), p.onArrival(c, back)
	var all []*variable
	for _, k := range c.allClasses() {
		h, members := c.held[k], c.members(k)
		if h.set != nil || members[0].t.IsFloat() || len(all) == maxVariables {
			continue
		}
		v := &variable{named: named{c.leader(k).String(), h.Bits}, poison: h.Poison, pointer: h.Prov != nil, first: first(h.Bits)}
		for _, it := range members {
			v.sides[it.side] = true
		}
		if step := p.stepOf(next(h.Bits), h.Bits); c.ofState(true, step) {
			v.step = step
		}
		all = append(all, v)
	}
	for side, r := range p.sides() {
		if iteration := c.traversals[side]; iteration != nil {
			r.findLimits(c, r.Steps[iteration.from.steps:iteration.to.steps], all)
		}
	}
	return all
}

// stepOf returns next - now, without now if the builder can cancel it.
func (p *pair) stepOf(next, now *smt.Term) *smt.Term {
	step := p.B.Substitution(map[*smt.Term]*smt.Term{now: p.B.Zero(now.Sort())})(next)
	if d, ok := smt.Difference(next, p.B.Add(now, step)); ok && d.IsZero() {
		return step
	}
	return p.B.Sub(next, now)
}

// findLimits notes what the comparisons in an iteration compare each variable with.
func (r *run) findLimits(c *cut, steps []exec.Step, all []*variable) {
	latest := map[llvm.Value]exec.Value{}
	operand := func(v llvm.Value) *smt.Term {
		x := latest[v]
		if defs := r.Definitions(v); x == nil && len(defs) > 0 {
			x = defs[len(defs)-1].Value
		} else if k, ok := v.(*llvm.Const); ok && (k.Kind == llvm.ConstInt || k.Kind == llvm.ConstNull) {
			x = r.Use(k)
		}
		if len(x) != 1 {
			return nil
		}
		return r.Settled(x[0].Bits)
	}
	for _, s := range steps {
		if in := s.Instr; in.Op == llvm.OpBr && len(in.Args) > 0 {
			if x := operand(in.Args[0]); x != nil && !x.IsConst() && c.ofState(true, x) {
				for _, v := range all {
					v.guards = append(v.guards, named{r.nameOf(in.Args[0]), x})
				}
			}
		}
		latest[s.Instr] = s.Result
		if s.Instr.Op != llvm.OpICmp || s.Instr.Parent.Parent != r.Fn {
			continue
		}
		for i, arg := range s.Instr.Args {
			x, y := operand(s.Instr.Args[1-i]), operand(arg)
			if x == nil || y == nil || !c.ofState(false, x, y) {
				continue
			}
			name, inX, inY := r.nameOf(arg), smt.Vars(x), smt.Vars(y)
			for _, v := range all {
				limit := named{name, r.B.SExt(y, v.bits.Width())}
				if slices.Contains(inX, v.bits) && !slices.Contains(inY, v.bits) &&
					v.pointer == arg.Type().IsPointer() && len(v.limits) < maxLimits &&
					!slices.ContainsFunc(v.limits, func(old named) bool { return old.bits == limit.bits || old.name == name }) {
					v.limits = append(v.limits, limit)
				}
			}
		}
	}
}

func (r *run) nameOf(v llvm.Value) string {
	switch v.(type) {
	case *llvm.Instr, *llvm.Param:
		if !r.isSource() {
			return v.Ref() + "'"
		}
	}
	return v.Ref()
}

// proposer collects the candidates of one cut.
type proposer struct {
	*pair
	loop        *semantics.Loop
	first, next func(*smt.Term) *smt.Term
}

// add proposes a fact that reads as given on entry and on the way back.
func (f *proposer) add(text string, holds, first, next *smt.Term) {
	l := f.loop
	if !holds.IsConst() && !first.IsFalse() && !next.IsFalse() &&
		!slices.ContainsFunc(l.Candidates, func(old semantics.Fact) bool { return old.Holds == holds || old.Text == text }) {
		l.Candidates = append(l.Candidates, semantics.Fact{Text: text, Holds: holds})
		l.Entries[0].Facts, l.Backs[0].Facts = append(l.Entries[0].Facts, first), append(l.Backs[0].Facts, next)
	}
}

// about proposes a fact about the classes alone.
func (f *proposer) about(holds *smt.Term, format string, args ...any) {
	f.add(fmt.Sprintf(format, args...), holds, f.first(holds), f.next(holds))
}

func (p *pair) proposeFacts(c *cut, l *semantics.Loop) {
	entry, entered := c.moments(false)
	back, returns := c.moments(true)
	if !entered || !returns {
		return
	}
	f := &proposer{p, l, p.onArrival(c, entry), p.onArrival(c, back)}
	for _, k := range c.allClasses() {
		if h := c.held[k]; h.set == nil {
			f.about(p.B.Not(h.Poison), "%s is not poison", c.leader(k))
		}
	}
	all := p.variables(c)
	for i, v := range all {
		f.ranges(v)
		for _, w := range all[:i] {
			f.relations(v, w)
		}
	}
	f.recomputed(c, all)
	f.steadyLoads(c, all, entry, back)
}

func (f *proposer) ranges(v *variable) {
	b, x, width := f.B, v.bits, v.bits.Width()
	unless := func(holds *smt.Term, format string, args ...any) {
		f.about(b.Or(v.poison, holds), "%s %s", v.name, fmt.Sprintf(format, args...))
	}
	start := "its first value"
	if v.first.IsConst() {
		start = v.first.Value().Signed(width).String()
	}
	unless(b.Eq(x, v.first), "= %s", start)
	if width == 1 {
		return
	}
	rises, falls := true, true
	if v.step != nil && v.step.IsConst() {
		falls = b.IsNegative(v.step).IsTrue()
		rises = !falls
		if low := bits.TrailingZeros64(v.step.Value().Uint64()); low > 0 && low < min(width, 64) {
			unless(b.Eq(b.ZExt(x, low), b.ZExt(v.first, low)), "keeps its low %d bits", low)
		}
	}
	order := func(y named, below, above, strict bool) {
		for _, o := range [...]struct {
			text           string
			test           func(x, y *smt.Term) *smt.Term
			signed, strict bool
		}{{"=u", b.Ule, false, false}, {"=s", b.Sle, true, false}, {"u", b.Ult, false, true}, {"s", b.Slt, true, true}} {
			if o.signed && v.pointer || o.strict && !strict {
				continue
			}
			if below {
				unless(o.test(x, y.bits), "<%s %s", o.text, y.name)
			}
			if above {
				unless(o.test(y.bits, x), ">%s %s", o.text, y.name)
			}
		}
	}
	order(named{start, v.first}, falls, rises, false)
	for _, limit := range v.limits {
		order(limit, rises, falls, true)
		unless(b.Ne(x, limit.bits), "!= %s", limit.name)
		// A loop that tests at its end makes its first iteration in any case.
		if rises && !limit.bits.IsConst() {
			unless(b.Or(b.Eq(x, v.first), b.Ult(x, limit.bits)), "= %s or <u %s", start, limit.name)
		}
	}
	for _, guard := range v.guards[:min(len(v.guards), maxLimits)] {
		if v.step != nil {
			unless(b.Or(b.Eq(x, v.first), b.NonZero(guard.bits)), "= %s, or %s is true", start, guard.name)
			unless(b.Or(b.Eq(x, v.first), b.IsZero(guard.bits)), "= %s, or %s is false", start, guard.name)
		}
	}
	for _, most := range ceilings(f.next(x), 4) {
		unless(b.Ule(x, b.BV(width, most)), "<=u %d", most)
	}
	if !v.pointer {
		unless(b.Not(b.IsNegative(x)), ">=s 0")
	}
	unless(b.NonZero(x), "!= 0")
}

// ceilings lists numbers that a term, or an alternative of it, plainly does not exceed.
func ceilings(t *smt.Term, depth int) []uint64 {
	args := t.Args()
	if t.Op() == smt.OpURem {
		if n, ok := args[1].Uint64(); ok && n > 0 {
			return []uint64{n - 1}
		}
	}
	if _, most, ok := t.Bounds(); ok && bits.Len64(most) < t.Width()-1 {
		return []uint64{most}
	}
	if t.Op() == smt.OpIte && depth > 0 {
		return append(ceilings(args[1], depth-1), ceilings(args[2], depth-1)...)
	}
	return nil
}

// relations ties two variables that move at a steady pace, or that only one side has each.
func (f *proposer) relations(v, w *variable) {
	b := f.B
	either := b.Or(v.poison, w.poison)
	if v.sides != w.sides && v.sides[source] != v.sides[target] && w.sides[source] != w.sides[target] && v.bits.Sort() == w.bits.Sort() {
		f.about(b.Or(either, b.Eq(v.bits, w.bits)), "%s = %s", v.name, w.name)
	}
	if v.poison != w.poison && (v.sides != w.sides || v.sides[source] != v.sides[target]) {
		f.about(b.Implies(v.poison, w.poison), "%s is poison only if %s is", v.name, w.name)
		f.about(b.Implies(w.poison, v.poison), "%s is poison only if %s is", w.name, v.name)
	}
	if v.step == nil || w.step == nil {
		return
	}
	for _, pair := range [...][2]*variable{{v, w}, {w, v}} {
		x, by := pair[0], pair[1]
		width := x.bits.Width()
		unit := b.SExt(by.step, width)
		var ratio *smt.Term
		if !unit.IsConst() || unit.Value().IsZero() {
			continue
		}
		if x.step.IsConst() && b.IsZero(b.SRem(x.step, unit)).IsTrue() {
			ratio = b.SDiv(x.step, unit)
		} else if b.Mul(unit, unit) == b.BV(width, 1) {
			ratio = b.Mul(x.step, unit)
		} else {
			continue
		}
		moved := b.Sub(b.SExt(by.bits, width), b.SExt(by.first, width))
		f.about(b.Or(either, b.Eq(x.bits, b.Add(x.first, b.Mul(moved, ratio)))), "%s moves in step with %s", x.name, by.name)
		if width == by.bits.Width() && b.Mul(ratio, ratio) == b.BV(width, 1) {
			break
		}
	}
}

// recomputed proposes that what only the source carries is what the target computes anew in each iteration.
func (f *proposer) recomputed(c *cut, all []*variable) {
	iteration := c.traversals[target]
	for _, v := range all {
		if iteration == nil || v.sides[target] {
			continue
		}
		for _, s := range f.tgt.Steps[iteration.from.steps:iteration.to.steps] {
			if len(s.Result) != 1 || s.Instr.Op == llvm.OpPhi || s.Result[0].Bits.Sort() != v.bits.Sort() ||
				!c.ofState(false, s.Result.Terms()...) {
				continue
			}
			if l := s.Result[0]; f.induction.sampler.agreement(exec.Lane{Bits: f.first(l.Bits)}, exec.Lane{Bits: v.first}) >= samples {
				f.about(f.B.Or(v.poison, f.B.And(f.B.Not(l.Poison), f.B.Eq(v.bits, l.Bits))), "%s = %s', computed now", v.name, s.Instr.Ref())
			}
		}
	}
}

// steadyLoads proposes that what the source reads at a fixed place stays as it was on entry, or follows a variable.
func (f *proposer) steadyLoads(c *cut, all []*variable, entry, back [2]*moment) {
	b, iteration := f.B, c.traversals[source]
	var seen []exec.Touch
	for _, t := range f.src.Touches[iteration.from.touches:iteration.to.touches] {
		if t.Instr == nil || t.Instr.Op != llvm.OpLoad || t.Instr.Typ.IsVector() ||
			t.Instr.Typ.IsAggregate() || !c.ofState(true, t.Prov, t.Addr) ||
			slices.ContainsFunc(seen, func(old exec.Touch) bool { return old.Pointer == t.Pointer }) {
			continue
		}
		seen = append(seen, t)
		if first, ok := f.loadIn(c, t.Instr); !ok || first.Pointer != t.Pointer {
			continue
		}
		first, ok1 := f.derive(c, t.Instr, &entry)
		now, ok2 := f.derive(c, t.Instr, nil)
		next, ok3 := f.derive(c, t.Instr, &back)
		same := func(l exec.Lane) *smt.Term {
			same := b.And(b.Eq(l.Poison, first.Poison), b.Eq(l.Bits, first.Bits))
			if l.Prov != nil {
				same = b.And(same, b.Eq(l.Prov, first.Prov))
			}
			return same
		}
		if !ok1 || !ok2 || !ok3 {
			continue
		}
		f.add(t.Instr.Ref()+" reads the same in every round", same(now), b.True(), same(next))
		for _, v := range all {
			if v.first == first.Bits && !v.pointer {
				is := func(l exec.Lane, x *smt.Term) *smt.Term { return b.Or(l.Poison, b.Eq(l.Bits, x)) }
				f.add(t.Instr.Ref()+" reads "+v.name, is(now, v.bits), b.True(), is(next, f.next(v.bits)))
			}
		}
	}
}
