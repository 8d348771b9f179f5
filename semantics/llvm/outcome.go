package llvm

import (
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/ir/llvm/callsite"
	"github.com/assay-tv/assay/semantics/memory"
	"github.com/assay-tv/assay/smt"
)

// Outcome is what the outside does in one interaction.
type Outcome struct {
	Of             *Interaction
	result         Value
	exception      thrown
	copyOf         []*smt.Term // per argument: the result is based on it
	undef          []*smt.Term // per lane of the result, if it may be undef
	hangs, Unwinds *smt.Term
	Contents       *memory.Contents // what it leaves in the blocks that it writes
	Effect         func(r *Run, st memory.State) memory.State
}

// NewOutcome lets the outside do anything that an interaction's promises allow.
func (r *Run) NewOutcome(c *Interaction) *Outcome {
	b := r.B
	o := &Outcome{Of: c, hangs: b.False(), Unwinds: b.False()}
	stops := b.True()
	if !c.Has(NoReturn) {
		stops = b.Var(c.What+" does not return", smt.Bool)
		r.Flags = append(r.Flags, stops)
	}
	switch ends := c.Has(WillReturn); {
	case ends && c.Has(NoUnwind):
	case ends:
		o.Unwinds = stops
	case c.Has(NoUnwind):
		o.hangs = stops
	default:
		throws := b.Var(c.What+" unwinds", smt.Bool)
		o.hangs, o.Unwinds = b.And(stops, b.Not(throws)), b.And(stops, throws)
	}

	type grant struct {
		id *smt.Term
		memory.Rights
	}
	var grants []grant
	after := c.Before.Memory
	c.Pointers(func(a *Argument, l Lane) {
		l = l.Rewrite(r.Settled)
		r.Mem.Lend(r.BlockOf(l))
		keeps := func(part llvm.CaptureSet) *smt.Term {
			return b.And(b.Bool(c.Untracked(a).Captures.Other.Has(part)), b.Not(l.Poison))
		}
		after = r.Mem.Grant(after, r.BlockOf(l), memory.Rights{Read: keeps(llvm.CaptureReadProvenance), Write: keeps(llvm.CaptureProvenance)})
	})
	escaped := r.Mem.EscapedBlocks(after)
	for _, e := range escaped {
		grants = append(grants, grant{r.World.Term(e.ID), r.Mem.Rights(after, r.World.Term(e.ID))})
	}
	o.Contents = r.World.NewContents(escaped)
	write := r.newWrites(c, o)
	o.Effect = func(each *Run, st memory.State) memory.State {
		for _, g := range grants {
			if each.Mem.Rights(st, g.id) != g.Rights {
				st = each.Mem.Grant(st, g.id, g.Rights)
			}
		}
		return write(each, st)
	}
	o.result, o.exception = r.fromOutside(c.Result, c.What, escaped), r.newException(escaped)
	for _, a := range c.Args {
		based := b.False()
		if c.Result.IsPointer() && len(a.Value) == 1 && a.Value[0].Prov != nil && a.Captures.Ret&llvm.CaptureProvenance != 0 {
			based = b.Var("the result is based on "+a.What, smt.Bool)
		}
		o.copyOf = append(o.copyOf, based)
	}
	r.freshResult(c, o, escaped)
	if c.mayGiveUndef {
		for range o.result {
			undef := b.Var(c.What+" is undef", smt.Bool)
			o.undef, r.Flags = append(o.undef, undef), append(r.Flags, undef)
			r.ApproximateIf(undef, "the result of the "+c.What+" is taken to be undef, which it may never be")
		}
	}
	return o
}

// Untracked returns the uses of an argument, where a capture by a result that
// copyOf cannot follow, such as a struct, counts as any other.
func (c *Interaction) Untracked(a *Argument) Uses {
	u := a.Uses
	if !c.Result.IsPointer() || len(a.Value) != 1 {
		u.Captures.Other |= u.Captures.Ret & llvm.CaptureProvenance
	}
	return u
}

// newWrites returns what an interaction does to the bytes and the lives of blocks.
func (r *Run) newWrites(c *Interaction, o *Outcome) func(*Run, memory.State) memory.State {
	b := r.B
	if !c.Allows(llvm.Write) {
		return func(_ *Run, st memory.State) memory.State { return st }
	}
	writes := Memoized(func(id *smt.Term) *smt.Term {
		constant := r.Mem.Among(id, func(block *memory.Block) bool { return block.ReadOnly && block.Byte == nil })
		dead := b.And(r.IsStack(id), b.Not(r.Mem.Alive(c.Before.Memory, id)))
		return b.And(r.Reaches(c, c.Before.Memory, id, llvm.Write), b.Not(b.Or(constant, dead)))
	})
	contents, frees := o.Contents, b.Func("frees", smt.Bool, memory.IDSort)
	c.Pointers(func(a *Argument, l Lane) {
		if attr := a.Attrs.Get(llvm.AttrInitializes); attr != nil && len(a.Value) == 1 {
			l = l.Rewrite(r.Settled)
			for _, span := range attr.Ranges {
				size := b.Ite(b.Or(l.Poison, o.Unwinds), r.World.Address(0), r.World.Address(uint64(span.Hi.Int64()-span.Lo.Int64())))
				r.Mem.Initialize(contents, r.World.Advance(r.Pointer(l, a.Type), uint64(span.Lo.Int64())), size)
			}
		}
	})
	// Where it cannot read, the old contents were not compared, so those that it leaves must stay.
	blind := slices.Contains(c.Memory[:], llvm.Write) || slices.ContainsFunc(c.Args, func(a Argument) bool { return a.Access == llvm.Write })
	unseen := b.False()
	if c.Instr.Call != nil && !c.Has(NoFree) && c.Memory[llvm.InaccessibleMem]&llvm.Write != 0 && c.Memory[llvm.OtherMem]&llvm.Write == 0 {
		unseen = b.Var(c.What+" frees what it cannot access", smt.Bool)
		r.ApproximateIf(unseen, "the LangRef does not say whether a callee may free memory that it may not access")
	}
	// nofree binds the callee alone. Unless it is nosync, it may have another thread free an object that has been captured.
	byThread := b.False()
	if c.Instr.Call != nil && c.Has(NoFree) && !c.Has(NoSync) && !r.SingleThreaded && c.Memory[llvm.OtherMem]&llvm.Write != 0 {
		byThread = b.Var(c.What+" has another thread free memory", smt.Bool)
		r.ApproximateIf(byThread, "the "+c.What+" is taken to have another thread free memory, which it may never do")
	}
	undefined := r.undefinedBytes(c)
	return func(each *Run, st memory.State) memory.State {
		before := st
		if blind {
			st = each.Mem.ReplaceSome(st, func(id *smt.Term) *smt.Term { return b.And(writes(id), b.Not(r.Sees(c, id))) }, contents)
			st = each.Mem.Replace(st, func(id *smt.Term) *smt.Term { return b.And(writes(id), r.Sees(c, id)) }, contents)
		} else {
			st = each.Mem.Replace(st, writes, contents)
		}
		if undefined != nil {
			st = each.Mem.Blur(st, before, writes, undefined)
		}
		if c.Has(NoFree) && byThread.IsFalse() {
			return st
		}
		return each.Mem.End(st, func(id *smt.Term) *smt.Term {
			mayFree := b.Or(writes(id), b.And(unseen, b.Not(r.World.IsLocal(id))))
			if c.Has(NoFree) {
				mayFree = b.And(mayFree, byThread, each.Mem.Rights(before, id).Write)
			}
			return b.And(r.Mem.OnHeap(id), mayFree, b.Apply(frees, id))
		})
	}
}

// undefinedBytes returns a test for the bytes that are undef after a call, because a body in the
// module stores undef there or leaves it there. It returns nil for a callee from outside.
func (r *Run) undefinedBytes(c *Interaction) func(id, key *smt.Term, wasUndef bool) *smt.Term {
	if !callsite.RunsOwnBody(c.Instr) {
		return nil
	}
	b, stores := r.B, callsite.MayStoreUndef(c.Instr)
	some, byPlace := b.Var(c.What+" leaves undef", smt.Bool), b.Func("undef byte", smt.Bool, memory.IDSort, r.World.Address(0).Sort())
	r.Flags = append(r.Flags, some)
	r.ApproximateIf(some, "the "+c.What+" is taken to leave undef in memory, which it may never do")
	return func(id, key *smt.Term, wasUndef bool) *smt.Term {
		return b.And(b.Bool(stores || wasUndef), some, b.Apply(byPlace, id, key))
	}
}

// Memoized returns f with a cache.
func Memoized(f func(*smt.Term) *smt.Term) func(*smt.Term) *smt.Term {
	memo := map[*smt.Term]*smt.Term{}
	return func(t *smt.Term) *smt.Term {
		if memo[t] == nil {
			memo[t] = f(t)
		}
		return memo[t]
	}
}

// fromOutside returns an arbitrary value. It may be poison, but is never undef.
func (r *Run) fromOutside(t *llvm.Type, name string, escaped []memory.Escaped) Value {
	b := r.B
	return r.build(t, func(_ int, t *llvm.Type) Lane {
		l := Lane{Bits: b.Var(name, smt.BV(r.Width(t))), Poison: b.Var(name+" is poison", smt.Bool)}
		r.Flags, r.Numbers = append(r.Flags, l.Poison), append(r.Numbers, l.Bits)
		if t.IsPointer() {
			l.Prov = r.World.FromOutside(b.Var("object", memory.IDSort), escaped)
			r.assumeProvenance(l, t)
			r.Addresses = append(r.Addresses, l.Bits)
		}
		return l
	})
}

// freshResult gives a noalias result a block that nothing else points to.
// It may hold pointers to whatever has escaped.
func (r *Run) freshResult(c *Interaction, o *Outcome, escaped []memory.Escaped) {
	if c.Instr.Call == nil || !c.Result.IsPointer() || !callsite.ResultAttrs(c.Instr).Has(llvm.AttrNoAlias) {
		return
	}
	id := r.NewLocalID()
	for _, each := range r.Runs {
		each.Mem.Add(&memory.Block{ID: id, Name: "*" + c.Instr.Ref(), Kind: memory.Restricted})
	}
	o.result[0].Prov = r.World.Untagged(id)
	for i := range o.copyOf {
		o.copyOf[i] = r.B.False()
	}
	effect, contents := o.Effect, r.World.NewContents(escaped)
	o.Effect = func(each *Run, st memory.State) memory.State {
		return each.Mem.Replace(effect(each, st), func(other *smt.Term) *smt.Term { return r.World.Is(other, id) }, contents)
	}
}
