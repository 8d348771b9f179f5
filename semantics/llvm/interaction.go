package llvm

import (
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/ir/llvm/callsite"
	"github.com/assay-tv/assay/semantics/memory"
	"github.com/assay-tv/assay/smt"
)

// Interaction is a call of an opaque function, or anything else that involves the outside.
//
// One that may write what the outside can see is an event: the number and the order
// of events can be observed. Any other is a query, whose outcome depends only on its
// arguments and on the memory that it can reach. The environment gives each its outcome.
type Interaction struct {
	Instr  *llvm.Instr
	What   string // for people
	Kind   string // interactions can match only if this is equal
	Name   string // of a direct callee
	Callee *Lane  // of an indirect one
	Args   []Argument
	Result *llvm.Type

	Promises
	Declared    Promises // the part that the callee's declaration makes
	Tail        bool
	alwaysEvent bool
	// mayGiveUndef says that the result may be an undef which the module itself has made.
	mayGiveUndef bool

	// Set when it is performed.
	Before  State
	Step    int // the length of the run so far
	IsEvent bool
	Options []Option // the outcomes that it may have
	Outcome *Outcome // the last of them

	after *memory.State // what Outcome leaves, once reusesAddress has asked
}

// Argument is one thing that an interaction is given.
type Argument struct {
	Value  Value
	Copied *Span // bytes that are passed by value
	What   string
	Type   *llvm.Type // nil unless it is an operand of a call
	Attrs  llvm.Attrs
	Uses
	Returned bool
}

// Span is a range of bytes.
type Span struct {
	memory.Access
	Size *smt.Term
}

// Option is an outcome and the condition under which it applies.
type Option struct {
	When *smt.Term
	*Outcome
}

// interact performs an interaction, and continues on the path on which it returns.
func (r *Run) interact(c *Interaction) Value {
	if r.Path.Dead() {
		return r.poisonValue(c.Result)
	}
	c.Before, c.Step = r.State, len(r.Steps)
	if c.Allows(llvm.Read) {
		c.Before.Memory = r.Mem.Leak(r.Memory, func(st memory.State, id *smt.Term) *smt.Term {
			return r.B.Or(r.Reaches(c, st, id, llvm.Read), r.CopiesFrom(c, id))
		})
	} else if slices.ContainsFunc(c.Args, func(a Argument) bool { return a.Copied != nil }) {
		c.Before.Memory = r.Mem.Leak(r.Memory, func(_ memory.State, id *smt.Term) *smt.Term { return r.CopiesFrom(c, id) })
	}
	c.Pointers(func(a *Argument, l Lane) {
		if kept := a.Captures.Other | a.Captures.Ret; kept.Has(llvm.CaptureAddress) && !kept.Has(llvm.CaptureProvenance) {
			r.Revealed = append(r.Revealed, r.Settled(r.BlockOf(l)))
		}
	})
	c.IsEvent = r.isEvent(c)
	c.Options = r.Env.Call(c)
	c.Outcome = c.Options[len(c.Options)-1].Outcome
	r.Interactions = append(r.Interactions, c)
	return r.follow(c, c.Options)
}

// AnyOutcome lets an interaction do anything, except that a repeated query gets its earlier answer.
func (r *Run) AnyOutcome(c *Interaction) []Option {
	return append(r.earlierAnswers(c), Option{r.B.True(), r.NewOutcome(c)})
}

// Pointers calls f with each pointer that an interaction is given.
func (c *Interaction) Pointers(f func(a *Argument, l Lane)) {
	for i := range c.Args {
		for _, l := range c.Args[i].Value {
			if l.Prov != nil {
				f(&c.Args[i], l)
			}
		}
	}
}

// CopiesFrom reports whether an interaction is passed bytes of a block by value.
func (r *Run) CopiesFrom(c *Interaction, id *smt.Term) *smt.Term {
	found := r.B.False()
	for _, a := range c.Args {
		if a.Copied != nil {
			found = r.B.Or(found, r.World.Same(r.World.BlockOf(a.Copied.Prov), id))
		}
	}
	return found
}

// Reaches reports whether an interaction may read, or may write, a block.
func (r *Run) Reaches(c *Interaction, st memory.State, id *smt.Term, mode llvm.ModRef) *smt.Term {
	b, w := r.B, r.World
	if id == w.Term(memory.Hidden) {
		return b.Bool(slices.ContainsFunc(hiddenLocations, func(l llvm.MemoryLocation) bool { return c.Memory[l]&mode != 0 }))
	}
	rights := r.Mem.Rights(st, id)
	allowed := rights.Read
	if mode == llvm.Write {
		allowed = rights.Write
	}
	found := b.And(b.Bool(c.Memory[llvm.OtherMem]&mode != 0), allowed)
	if c.Memory[llvm.ErrnoMem]&mode != 0 {
		found = b.Or(found, b.Not(w.IsLocal(id)))
	}
	found = b.And(found, b.Not(r.Env.Hides(c, id, mode)))
	c.Pointers(func(a *Argument, l Lane) {
		if a.Access&mode != 0 {
			l = l.Rewrite(r.Settled)
			through := b.Or(w.Same(r.BlockOf(l), id), b.And(w.Is(r.BlockOf(l), memory.Wild), allowed))
			forbidden := r.isReadNone(l.Prov)
			if mode == llvm.Write {
				forbidden = r.Forbids(l.Prov, Uses{Access: mode})
			}
			found = b.Or(found, b.And(through, b.Not(l.Poison), b.Not(forbidden)))
		}
	})
	if c.Tail {
		found = b.And(found, b.Not(r.IsStack(id)))
	}
	return found
}

// Sees reports whether a block's contents can bear on an outcome, or on memory after it.
func (r *Run) Sees(c *Interaction, id *smt.Term) *smt.Term {
	return r.Reaches(c, c.Before.Memory, id, llvm.Read)
}

// isEvent is false if all that an interaction can write is the function's own, and has not escaped.
func (r *Run) isEvent(c *Interaction) bool {
	if c.alwaysEvent || c.Allows(llvm.Write) && !c.Has(WillReturn|NoUnwind) {
		return true
	}
	for location, mode := range c.Memory {
		if llvm.MemoryLocation(location) != llvm.ArgMem && mode&llvm.Write != 0 {
			return true
		}
	}
	shared := false
	c.Pointers(func(a *Argument, l Lane) {
		id := r.BlockOf(l)
		shared = shared || a.Access&llvm.Write != 0 && !r.B.And(r.IsStack(id), r.B.Not(r.Mem.Rights(c.Before.Memory, id).Read)).IsTrue()
	})
	return shared
}

// earlierAnswers lists the run's earlier queries that ask the same as c.
func (r *Run) earlierAnswers(c *Interaction) []Option {
	if c.IsEvent {
		return nil
	}
	b := r.B
	var options []Option
	var now *smt.Term
	version := func(of *Interaction) *smt.Term {
		return r.Mem.Version(of.Before.Memory, func(id *smt.Term) *smt.Term { return b.Or(r.Sees(c, id), r.CopiesFrom(c, id)) })
	}
	for _, old := range r.Interactions {
		if old.IsEvent || old.Kind != c.Kind || old.Name != c.Name || old.Outcome.Of != old ||
			!c.Has(NoUnwind) && r.Catches(old.Instr) != r.Catches(c.Instr) {
			continue
		}
		same := b.True()
		if c.Callee != nil {
			same = b.Eq(c.Callee.Bits, old.Callee.Bits)
		}
		for i, a := range c.Args {
			for k, l := range a.Value {
				m := old.Args[i].Value[k]
				same = b.And(same, b.Eq(l.Poison, m.Poison), b.Eq(l.Bits, m.Bits))
				if l.Prov != nil {
					same = b.And(same, r.World.Same(r.BlockOf(l), r.BlockOf(m)))
				}
			}
			if a.Copied != nil {
				same = b.And(same, b.Bool(old.Args[i].Copied != nil && a.Copied.Pointer == old.Args[i].Copied.Pointer))
			}
		}
		// What one call site promises is known only if that call is made.
		if (c.ReadsMemory() || !samePromises(c, old)) && !r.Path.within(old.Before.Path) {
			same = b.And(same, old.Before.Path.Cond)
		}
		if c.ReadsMemory() && !same.IsFalse() {
			if now == nil {
				now = version(c)
			}
			same = b.And(same, b.Eq(now, version(old)))
		}
		if !same.IsFalse() {
			options = append(options, Option{same, old.Outcome})
		}
	}
	return options
}

func samePromises(c, d *Interaction) bool {
	return c.Promises == d.Promises && c.Tail == d.Tail &&
		callsite.ResultAttrs(c.Instr).Has(llvm.AttrNoAlias) == callsite.ResultAttrs(d.Instr).Has(llvm.AttrNoAlias) &&
		slices.EqualFunc(c.Args, d.Args, func(x, y Argument) bool { return x.Uses == y.Uses && x.Returned == y.Returned })
}

// ReadsMemory reports whether the outcome may depend on memory.
func (c *Interaction) ReadsMemory() bool {
	return c.Allows(llvm.Read) || slices.ContainsFunc(c.Args, func(a Argument) bool { return a.Copied != nil })
}

// follow applies the first option whose condition holds, or else the last.
func (r *Run) follow(c *Interaction, options []Option) Value {
	b := r.B
	if first := slices.IndexFunc(options, func(o Option) bool { return o.When.IsTrue() }); first >= 0 {
		options = options[:first+1]
	}
	var result Value
	var exception thrown
	var hangs, unwinds *smt.Term
	var after State
	for i, o := range slices.Backward(options) {
		st, v := r.State, r.resultOf(c, o.Outcome)
		st.Memory = o.Effect(r, r.Memory)
		if o.Of.IsEvent {
			st.Events = o.Of.Before.Events.Next(b)
		}
		if r.Synchronises(o.Of) {
			st.Epoch = st.Events.Value
		}
		if i == len(options)-1 {
			result, exception, hangs, unwinds, after = v, o.exception, o.hangs, o.Unwinds, st
			continue
		}
		result, exception = r.pickValue(o.When, v, result), r.pickException(o.When, o.exception, exception)
		hangs, unwinds, after = b.Ite(o.When, o.hangs, hangs), b.Ite(o.When, o.Unwinds, unwinds), r.mergeStates(o.When, st, after)
	}
	r.State = after
	r.keepPromises(c, result, hangs, unwinds)
	from := r.Path
	r.stops = append(r.stops, stop{c, b.And(from.Cond, hangs)})
	r.Path = from.And(b, unwinds)
	if !r.Path.Dead() {
		r.raise(c.Instr, exception)
	}
	r.Path, r.exception = from.And(b, b.Not(b.Or(hangs, unwinds))), nil
	return result
}

// stop is a way for a run to end inside an interaction.
type stop struct {
	in   *Interaction
	cond *smt.Term
}

// resultOf returns an outcome's result in terms of the run's own arguments.
func (r *Run) resultOf(c *Interaction, o *Outcome) Value {
	if i := slices.IndexFunc(o.Of.Args, func(a Argument) bool { return a.Returned }); i >= 0 {
		return r.Refresh(c.Args[i].Value)
	}
	result := slices.Clone(o.result)
	for i, based := range o.copyOf {
		if !based.IsFalse() {
			result[0].Prov = r.B.Ite(based, r.Settled(c.Args[i].Value[0].Prov), result[0].Prov)
		}
	}
	result = result.Each(r.Shifted)
	for i, undef := range o.undef {
		result[i].Bits = r.B.Ite(undef, r.Undef(result[i].Bits), result[i].Bits)
	}
	return result
}

// keepPromises makes it undefined behaviour for an outcome to break what the call or the function promises.
func (r *Run) keepPromises(c *Interaction, result Value, hangs, unwinds *smt.Term) {
	b := r.B
	r.UBIf(b.And(hangs, b.Bool(c.Has(WillReturn))), "a willreturn call does not return")
	if !r.Env.ExcusesHang(c, hangs) && r.Promised.Has(WillReturn) {
		r.UBIf(hangs, "a willreturn function does not return")
	}
	r.UBIf(b.And(unwinds, b.Bool(c.Has(NoUnwind))), "a nounwind call unwinds")
	returns := b.Not(b.Or(hangs, unwinds))
	r.UBIf(b.And(returns, b.Bool(c.Has(NoReturn))), "a noreturn call returns")
	for _, a := range c.Args {
		if a.Returned {
			r.UBIf(b.And(returns, r.Differs(result, a.Value)), "the call does not return its returned argument")
		}
	}
}

// Counter counts the events so far. Its value lies between least and most.
type Counter struct {
	Value       *smt.Term
	Least, Most int
}

// Next returns the count after one more event.
func (c Counter) Next(b *smt.Builder) Counter {
	return Counter{b.Add(c.Value, b.BV(c.Value.Width(), 1)), c.Least + 1, c.Most + 1}
}

// Equals reports whether two counts are the same.
func (c Counter) Equals(b *smt.Builder, d Counter) *smt.Term {
	if c.Most < d.Least || d.Most < c.Least {
		return b.False()
	}
	return b.Eq(c.Value, d.Value)
}

func (r *Run) mergeStates(cond *smt.Term, x, y State) State {
	y.Memory = r.Mem.Merge(cond, x.Memory, y.Memory)
	y.Events = Counter{r.B.Ite(cond, x.Events.Value, y.Events.Value), min(x.Events.Least, y.Events.Least), max(x.Events.Most, y.Events.Most)}
	y.Epoch = r.B.Ite(cond, x.Epoch, y.Epoch)
	if x.exception != nil && y.exception != nil {
		y.exception = r.pickValue(cond, x.exception, y.exception)
	}
	return y
}

// Initializes reports whether a callee overwrites a byte before anything can read it.
func (r *Run) Initializes(c *Interaction, at memory.Pointer) *smt.Term {
	b := r.B
	found, id := b.False(), r.World.BlockOf(at.Prov)
	for i, a := range c.Args {
		attr := a.Attrs.Get(llvm.AttrInitializes)
		if attr == nil || len(a.Value) != 1 || a.Value[0].Prov == nil {
			continue
		}
		others := *c
		others.Args = slices.Delete(slices.Clone(c.Args), i, i+1)
		l := a.Value[0].Rewrite(r.Settled)
		alone := b.And(r.World.Same(r.BlockOf(l), id), b.Not(l.Poison), b.Not(r.Sees(&others, id)))
		if !c.Has(NoUnwind) && !a.Attrs.Has(llvm.AttrDeadOnUnwind) {
			// After an unwind the old bytes may still be there.
			alone = b.And(alone, b.Bool(c.Instr.Op == llvm.OpCall), r.IsStack(id))
		}
		offset := b.Sub(at.Addr, r.Pointer(l, a.Type).Addr)
		for _, span := range attr.Ranges {
			lo, hi := b.Num(offset.Sort(), span.Lo.Int64()), b.Num(offset.Sort(), span.Hi.Int64())
			found = b.Or(found, b.And(alone, b.Ult(b.Sub(offset, lo), b.Sub(hi, lo))))
		}
	}
	return found
}
