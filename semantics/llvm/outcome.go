package llvm

import (
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics/internal/callsite"
	"github.com/assay-tv/assay/semantics/internal/memory"
	"github.com/assay-tv/assay/smt"
)

// outcome is what the outside does in one interaction.
type outcome struct {
	of             *interaction
	result         value
	exception      thrown
	copyOf         []*smt.Term // per argument: the result is based on it
	undef          []*smt.Term // per lane of the result, if it may be undef
	hangs, unwinds *smt.Term
	contents       *memory.Contents // what it leaves in the blocks that it writes
	effect         func(r *Run, st memory.State) memory.State
}

// newOutcome lets the outside do anything that an interaction's promises allow.
func (r *Run) newOutcome(c *interaction) *outcome {
	b := r.b
	o := &outcome{of: c, hangs: b.False(), unwinds: b.False()}
	stops := b.True()
	if !c.has(noReturn) {
		stops = b.Var(c.what+" does not return", smt.Bool)
		r.flags = append(r.flags, stops)
	}
	switch ends := c.has(willReturn); {
	case ends && c.has(noUnwind):
	case ends:
		o.unwinds = stops
	case c.has(noUnwind):
		o.hangs = stops
	default:
		throws := b.Var(c.what+" unwinds", smt.Bool)
		o.hangs, o.unwinds = b.And(stops, b.Not(throws)), b.And(stops, throws)
	}

	type grant struct {
		id *smt.Term
		memory.Rights
	}
	var grants []grant
	after := c.before.memory
	c.pointers(func(a *argument, l lane) {
		l = l.rewrite(r.settled)
		r.mem.Lend(r.blockOf(l))
		keeps := func(part llvm.CaptureSet) *smt.Term {
			return b.And(b.Bool(c.untracked(a).captures.Other.Has(part)), b.Not(l.poison))
		}
		after = r.mem.Grant(after, r.blockOf(l), memory.Rights{Read: keeps(llvm.CaptureReadProvenance), Write: keeps(llvm.CaptureProvenance)})
	})
	escaped := r.mem.EscapedBlocks(after)
	for _, e := range escaped {
		grants = append(grants, grant{r.world.Term(e.ID), r.mem.Rights(after, r.world.Term(e.ID))})
	}
	o.contents = r.world.NewContents(escaped)
	write := r.newWrites(c, o)
	o.effect = func(side *Run, st memory.State) memory.State {
		for _, g := range grants {
			if side.mem.Rights(st, g.id) != g.Rights {
				st = side.mem.Grant(st, g.id, g.Rights)
			}
		}
		return write(side, st)
	}
	o.result, o.exception = r.fromOutside(c.result, c.what, escaped), r.newException(escaped)
	for _, a := range c.args {
		based := b.False()
		if c.result.IsPointer() && len(a.value) == 1 && a.value[0].prov != nil && a.captures.Ret&llvm.CaptureProvenance != 0 {
			based = b.Var("the result is based on "+a.what, smt.Bool)
		}
		o.copyOf = append(o.copyOf, based)
	}
	r.freshResult(c, o, escaped)
	if c.mayGiveUndef {
		for range o.result {
			undef := b.Var(c.what+" is undef", smt.Bool)
			o.undef, r.flags = append(o.undef, undef), append(r.flags, undef)
			r.approximateIf(undef, "the result of the "+c.what+" is taken to be undef, which it may never be")
		}
	}
	return o
}

// untracked returns the uses of an argument, where a capture by a result that
// copyOf cannot follow, such as a struct, counts as any other.
func (c *interaction) untracked(a *argument) uses {
	u := a.uses
	if !c.result.IsPointer() || len(a.value) != 1 {
		u.captures.Other |= u.captures.Ret & llvm.CaptureProvenance
	}
	return u
}

// newWrites returns what an interaction does to the bytes and the lives of blocks.
func (r *Run) newWrites(c *interaction, o *outcome) func(*Run, memory.State) memory.State {
	b := r.b
	if !c.allows(llvm.Write) {
		return func(_ *Run, st memory.State) memory.State { return st }
	}
	writes := memoized(func(id *smt.Term) *smt.Term {
		constant := r.mem.Among(id, func(block *memory.Block) bool { return block.ReadOnly && block.Byte == nil })
		dead := b.And(r.isStack(id), b.Not(r.mem.Alive(c.before.memory, id)))
		return b.And(r.reaches(c, c.before.memory, id, llvm.Write), b.Not(b.Or(constant, dead)))
	})
	contents, frees := o.contents, b.Func("frees", smt.Bool, memory.IDSort)
	c.pointers(func(a *argument, l lane) {
		if attr := a.attrs.Get(llvm.AttrInitializes); attr != nil && len(a.value) == 1 {
			l = l.rewrite(r.settled)
			for _, span := range attr.Ranges {
				size := b.Ite(b.Or(l.poison, o.unwinds), r.world.Address(0), r.world.Address(uint64(span.Hi.Int64()-span.Lo.Int64())))
				r.mem.Initialize(contents, r.world.Advance(r.pointer(l, a.t), uint64(span.Lo.Int64())), size)
			}
		}
	})
	// Where it cannot read, the old contents were not compared, so those that it leaves must stay.
	blind := slices.Contains(c.memory[:], llvm.Write) || slices.ContainsFunc(c.args, func(a argument) bool { return a.access == llvm.Write })
	unseen := b.False()
	if c.instr.Call != nil && !c.has(noFree) && c.memory[llvm.InaccessibleMem]&llvm.Write != 0 && c.memory[llvm.OtherMem]&llvm.Write == 0 {
		unseen = b.Var(c.what+" frees what it cannot access", smt.Bool)
		r.approximateIf(unseen, "the LangRef does not say whether a callee may free memory that it may not access")
	}
	undefined := r.undefinedBytes(c)
	return func(side *Run, st memory.State) memory.State {
		before := st
		if blind {
			st = side.mem.ReplaceSome(st, func(id *smt.Term) *smt.Term { return b.And(writes(id), b.Not(r.sees(c, id))) }, contents)
			st = side.mem.Replace(st, func(id *smt.Term) *smt.Term { return b.And(writes(id), r.sees(c, id)) }, contents)
		} else {
			st = side.mem.Replace(st, writes, contents)
		}
		if undefined != nil {
			st = side.mem.Blur(st, before, writes, undefined)
		}
		if c.has(noFree) {
			return st
		}
		return side.mem.End(st, func(id *smt.Term) *smt.Term {
			return b.And(r.mem.OnHeap(id), b.Or(writes(id), b.And(unseen, b.Not(r.world.IsLocal(id)))), b.Apply(frees, id))
		})
	}
}

// undefinedBytes returns a test for the bytes that are undef after a call, because a body in the
// module stores undef there or leaves it there. It returns nil for a callee from outside.
func (r *Run) undefinedBytes(c *interaction) func(id, key *smt.Term, wasUndef bool) *smt.Term {
	if !callsite.RunsOwnBody(c.instr) {
		return nil
	}
	b, stores := r.b, callsite.MayStoreUndef(c.instr)
	some, byPlace := b.Var(c.what+" leaves undef", smt.Bool), b.Func("undef byte", smt.Bool, memory.IDSort, r.world.Address(0).Sort())
	r.flags = append(r.flags, some)
	r.approximateIf(some, "the "+c.what+" is taken to leave undef in memory, which it may never do")
	return func(id, key *smt.Term, wasUndef bool) *smt.Term {
		return b.And(b.Bool(stores || wasUndef), some, b.Apply(byPlace, id, key))
	}
}

func memoized(f func(*smt.Term) *smt.Term) func(*smt.Term) *smt.Term {
	memo := map[*smt.Term]*smt.Term{}
	return func(t *smt.Term) *smt.Term {
		if memo[t] == nil {
			memo[t] = f(t)
		}
		return memo[t]
	}
}

// fromOutside returns an arbitrary value. It may be poison, but is never undef.
func (r *Run) fromOutside(t *llvm.Type, name string, escaped []memory.Escaped) value {
	b := r.b
	return r.build(t, func(_ int, t *llvm.Type) lane {
		l := lane{bits: b.Var(name, smt.BV(r.width(t))), poison: b.Var(name+" is poison", smt.Bool)}
		r.flags, r.numbers = append(r.flags, l.poison), append(r.numbers, l.bits)
		if t.IsPointer() {
			l.prov = r.world.FromOutside(b.Var("object", memory.IDSort), escaped)
			r.assumeProvenance(l, t)
			r.addresses = append(r.addresses, l.bits)
		}
		return l
	})
}

// freshResult gives a noalias result a block that nothing else points to.
// It may hold pointers to whatever has escaped.
func (r *Run) freshResult(c *interaction, o *outcome, escaped []memory.Escaped) {
	if c.instr.Call == nil || !c.result.IsPointer() || !callsite.ResultAttrs(c.instr).Has(llvm.AttrNoAlias) {
		return
	}
	id := r.newLocalID()
	for _, side := range r.runs {
		side.mem.Add(&memory.Block{ID: id, Name: "*" + c.instr.Ref(), Kind: memory.Restricted})
	}
	o.result[0].prov = r.world.Untagged(id)
	for i := range o.copyOf {
		o.copyOf[i] = r.b.False()
	}
	effect, contents := o.effect, r.world.NewContents(escaped)
	o.effect = func(side *Run, st memory.State) memory.State {
		return side.mem.Replace(effect(side, st), func(other *smt.Term) *smt.Term { return r.world.Is(other, id) }, contents)
	}
}
