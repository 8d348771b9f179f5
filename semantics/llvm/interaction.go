package llvm

import (
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics/internal/callsite"
	"github.com/assay-tv/assay/semantics/internal/memory"
	"github.com/assay-tv/assay/smt"
)

// interaction is a call of an opaque function, or anything else that involves the outside.
//
// One that may write what the outside can see is an event: the number and the order
// of events can be observed. Any other is a query, whose outcome depends only on its
// arguments and on the memory that it can reach. The environment gives each its outcome.
type interaction struct {
	instr  *llvm.Instr
	what   string // for people
	kind   string // interactions can match only if this is equal
	name   string // of a direct callee
	callee *lane  // of an indirect one
	args   []argument
	result *llvm.Type

	promises
	declared    promises // the part that the callee's declaration makes
	tail        bool
	alwaysEvent bool
	// mayGiveUndef says that the result may be an undef which the module itself has made.
	mayGiveUndef bool

	// Set when it is performed.
	before  state
	step    int // the length of the run so far
	isEvent bool
	options []option // the outcomes that it may have
	outcome *outcome // the last of them

}

// argument is one thing that an interaction is given.
type argument struct {
	value  value
	copied *span // bytes that are passed by value
	what   string
	t      *llvm.Type // nil unless it is an operand of a call
	attrs  llvm.Attrs
	uses
	returned bool
}

type span struct {
	memory.Access
	size *smt.Term
}

// option is an outcome and the condition under which it applies.
type option struct {
	when *smt.Term
	*outcome
}

// interact performs an interaction, and continues on the path on which it returns.
func (r *Run) interact(c *interaction) value {
	if r.path.dead() {
		return r.poisonValue(c.result)
	}
	c.before, c.step = r.state, len(r.steps)
	if c.allows(llvm.Read) {
		c.before.memory = r.mem.Leak(r.memory, func(st memory.State, id *smt.Term) *smt.Term {
			return r.b.Or(r.reaches(c, st, id, llvm.Read), r.copiesFrom(c, id))
		})
	} else if slices.ContainsFunc(c.args, func(a argument) bool { return a.copied != nil }) {
		c.before.memory = r.mem.Leak(r.memory, func(_ memory.State, id *smt.Term) *smt.Term { return r.copiesFrom(c, id) })
	}
	c.pointers(func(a *argument, l lane) {
		if kept := a.captures.Other | a.captures.Ret; kept.Has(llvm.CaptureAddress) && !kept.Has(llvm.CaptureProvenance) {
			r.revealed = append(r.revealed, r.settled(r.blockOf(l)))
		}
	})
	c.isEvent = r.isEvent(c)
	c.options = r.env.Call(c)
	c.outcome = c.options[len(c.options)-1].outcome
	r.interactions = append(r.interactions, c)
	return r.follow(c, c.options)
}

// anyOutcome lets an interaction do anything, except that a repeated query gets its earlier answer.
func (r *Run) anyOutcome(c *interaction) []option {
	return append(r.earlierAnswers(c), option{r.b.True(), r.newOutcome(c)})
}

// pointers calls f with each pointer that an interaction is given.
func (c *interaction) pointers(f func(a *argument, l lane)) {
	for i := range c.args {
		for _, l := range c.args[i].value {
			if l.prov != nil {
				f(&c.args[i], l)
			}
		}
	}
}

func (r *Run) copiesFrom(c *interaction, id *smt.Term) *smt.Term {
	found := r.b.False()
	for _, a := range c.args {
		if a.copied != nil {
			found = r.b.Or(found, r.world.Same(r.world.BlockOf(a.copied.Prov), id))
		}
	}
	return found
}

// reaches reports whether an interaction may read, or may write, a block.
func (r *Run) reaches(c *interaction, st memory.State, id *smt.Term, mode llvm.ModRef) *smt.Term {
	b, w := r.b, r.world
	if id == w.Term(memory.Hidden) {
		return b.Bool(slices.ContainsFunc(hiddenLocations, func(l llvm.MemoryLocation) bool { return c.memory[l]&mode != 0 }))
	}
	rights := r.mem.Rights(st, id)
	allowed := rights.Read
	if mode == llvm.Write {
		allowed = rights.Write
	}
	found := b.And(b.Bool(c.memory[llvm.OtherMem]&mode != 0), allowed)
	if c.memory[llvm.ErrnoMem]&mode != 0 {
		found = b.Or(found, b.Not(w.IsLocal(id)))
	}
	found = b.And(found, b.Not(r.env.Hides(c, id, mode)))
	c.pointers(func(a *argument, l lane) {
		if a.access&mode != 0 {
			l = l.rewrite(r.settled)
			through := b.Or(w.Same(r.blockOf(l), id), b.And(w.Is(r.blockOf(l), memory.Wild), allowed))
			forbidden := r.isReadNone(l.prov)
			if mode == llvm.Write {
				forbidden = r.forbids(l.prov, uses{access: mode})
			}
			found = b.Or(found, b.And(through, b.Not(l.poison), b.Not(forbidden)))
		}
	})
	if c.tail {
		found = b.And(found, b.Not(r.isStack(id)))
	}
	return found
}

// sees reports whether a block's contents can bear on an outcome, or on memory after it.
func (r *Run) sees(c *interaction, id *smt.Term) *smt.Term {
	return r.reaches(c, c.before.memory, id, llvm.Read)
}

// isEvent is false if all that an interaction can write is the function's own, and has not escaped.
func (r *Run) isEvent(c *interaction) bool {
	if c.alwaysEvent || c.allows(llvm.Write) && !c.has(willReturn|noUnwind) {
		return true
	}
	for location, mode := range c.memory {
		if llvm.MemoryLocation(location) != llvm.ArgMem && mode&llvm.Write != 0 {
			return true
		}
	}
	shared := false
	c.pointers(func(a *argument, l lane) {
		id := r.blockOf(l)
		shared = shared || a.access&llvm.Write != 0 && !r.b.And(r.isStack(id), r.b.Not(r.mem.Rights(c.before.memory, id).Read)).IsTrue()
	})
	return shared
}

// earlierAnswers lists the side's earlier queries that ask the same as c.
func (r *Run) earlierAnswers(c *interaction) []option {
	if c.isEvent {
		return nil
	}
	b := r.b
	var options []option
	var now *smt.Term
	version := func(of *interaction) *smt.Term {
		return r.mem.Version(of.before.memory, func(id *smt.Term) *smt.Term { return b.Or(r.sees(c, id), r.copiesFrom(c, id)) })
	}
	for _, old := range r.interactions {
		if old.isEvent || old.kind != c.kind || old.name != c.name || old.outcome.of != old || !c.has(noUnwind) && r.catches(old.instr) != r.catches(c.instr) {
			continue
		}
		same := b.True()
		if c.callee != nil {
			same = b.Eq(c.callee.bits, old.callee.bits)
		}
		for i, a := range c.args {
			for k, l := range a.value {
				m := old.args[i].value[k]
				same = b.And(same, b.Eq(l.poison, m.poison), b.Eq(l.bits, m.bits))
				if l.prov != nil {
					same = b.And(same, r.world.Same(r.blockOf(l), r.blockOf(m)))
				}
			}
			if a.copied != nil {
				same = b.And(same, b.Bool(old.args[i].copied != nil && a.copied.Pointer == old.args[i].copied.Pointer))
			}
		}
		// What one call site promises is known only if that call is made.
		if (c.readsMemory() || !samePromises(c, old)) && !r.path.within(old.before.path) {
			same = b.And(same, old.before.path.cond)
		}
		if c.readsMemory() && !same.IsFalse() {
			if now == nil {
				now = version(c)
			}
			same = b.And(same, b.Eq(now, version(old)))
		}
		if !same.IsFalse() {
			options = append(options, option{same, old.outcome})
		}
	}
	return options
}

func samePromises(c, d *interaction) bool {
	return c.promises == d.promises && c.tail == d.tail && callsite.ResultAttrs(c.instr).Has(llvm.AttrNoAlias) == callsite.ResultAttrs(d.instr).Has(llvm.AttrNoAlias) &&
		slices.EqualFunc(c.args, d.args, func(x, y argument) bool { return x.uses == y.uses && x.returned == y.returned })
}

func (c *interaction) readsMemory() bool {
	return c.allows(llvm.Read) || slices.ContainsFunc(c.args, func(a argument) bool { return a.copied != nil })
}

// follow applies the first option whose condition holds, or else the last.
func (r *Run) follow(c *interaction, options []option) value {
	b := r.b
	if first := slices.IndexFunc(options, func(o option) bool { return o.when.IsTrue() }); first >= 0 {
		options = options[:first+1]
	}
	var result value
	var exception thrown
	var hangs, unwinds *smt.Term
	var after state
	for i, o := range slices.Backward(options) {
		st, v := r.state, r.resultOf(c, o.outcome)
		if st.memory = o.effect(r, r.memory); o.of.isEvent {
			st.events = o.of.before.events.next(b)
		}
		if r.synchronises(o.of) {
			st.epoch = st.events.value
		}
		if i == len(options)-1 {
			result, exception, hangs, unwinds, after = v, o.exception, o.hangs, o.unwinds, st
			continue
		}
		result, exception = r.pickValue(o.when, v, result), r.pickException(o.when, o.exception, exception)
		hangs, unwinds, after = b.Ite(o.when, o.hangs, hangs), b.Ite(o.when, o.unwinds, unwinds), r.mergeStates(o.when, st, after)
	}
	r.state = after
	r.keepPromises(c, result, hangs, unwinds)
	from := r.path
	r.stops = append(r.stops, stop{c, b.And(from.cond, hangs)})
	if r.path = from.and(b, unwinds); !r.path.dead() {
		r.raise(c.instr, exception)
	}
	r.path, r.exception = from.and(b, b.Not(b.Or(hangs, unwinds))), nil
	return result
}

// stop is a way for a run to end inside an interaction.
type stop struct {
	in   *interaction
	cond *smt.Term
}

// resultOf returns an outcome's result in terms of the side's own arguments.
func (r *Run) resultOf(c *interaction, o *outcome) value {
	if i := slices.IndexFunc(o.of.args, func(a argument) bool { return a.returned }); i >= 0 {
		return r.refresh(c.args[i].value)
	}
	result := slices.Clone(o.result)
	for i, based := range o.copyOf {
		if !based.IsFalse() {
			result[0].prov = r.b.Ite(based, r.settled(c.args[i].value[0].prov), result[0].prov)
		}
	}
	result = result.each(r.shifted)
	for i, undef := range o.undef {
		result[i].bits = r.b.Ite(undef, r.undef(result[i].bits), result[i].bits)
	}
	return result
}

// keepPromises makes it undefined behaviour for an outcome to break what the call or the function promises.
func (r *Run) keepPromises(c *interaction, result value, hangs, unwinds *smt.Term) {
	b := r.b
	r.ubIf(b.And(hangs, b.Bool(c.has(willReturn))), "a willreturn call does not return")
	if !r.env.ExcusesHang(c, hangs) && r.promised.has(willReturn) {
		r.ubIf(hangs, "a willreturn function does not return")
	}
	r.ubIf(b.And(unwinds, b.Bool(c.has(noUnwind))), "a nounwind call unwinds")
	returns := b.Not(b.Or(hangs, unwinds))
	r.ubIf(b.And(returns, b.Bool(c.has(noReturn))), "a noreturn call returns")
	for _, a := range c.args {
		if a.returned {
			r.ubIf(b.And(returns, r.differs(result, a.value)), "the call does not return its returned argument")
		}
	}
}

// counter counts the events so far. Its value lies between least and most.
type counter struct {
	value       *smt.Term
	least, most int
}

func (c counter) next(b *smt.Builder) counter {
	return counter{b.Add(c.value, b.BV(c.value.Width(), 1)), c.least + 1, c.most + 1}
}

func (c counter) equals(b *smt.Builder, d counter) *smt.Term {
	if c.most < d.least || d.most < c.least {
		return b.False()
	}
	return b.Eq(c.value, d.value)
}

func (r *Run) mergeStates(cond *smt.Term, x, y state) state {
	y.memory = r.mem.Merge(cond, x.memory, y.memory)
	y.events = counter{r.b.Ite(cond, x.events.value, y.events.value), min(x.events.least, y.events.least), max(x.events.most, y.events.most)}
	y.epoch = r.b.Ite(cond, x.epoch, y.epoch)
	if x.exception != nil && y.exception != nil {
		y.exception = r.pickValue(cond, x.exception, y.exception)
	}
	return y
}

// initializes reports whether a callee overwrites a byte before anything can read it.
func (r *Run) initializes(c *interaction, at memory.Pointer) *smt.Term {
	b := r.b
	found, id := b.False(), r.world.BlockOf(at.Prov)
	for i, a := range c.args {
		attr := a.attrs.Get(llvm.AttrInitializes)
		if attr == nil || len(a.value) != 1 || a.value[0].prov == nil {
			continue
		}
		others := *c
		others.args = slices.Delete(slices.Clone(c.args), i, i+1)
		l := a.value[0].rewrite(r.settled)
		alone := b.And(r.world.Same(r.blockOf(l), id), b.Not(l.poison), b.Not(r.sees(&others, id)))
		if !c.has(noUnwind) && !a.attrs.Has(llvm.AttrDeadOnUnwind) {
			// After an unwind the old bytes may still be there.
			alone = b.And(alone, b.Bool(c.instr.Op == llvm.OpCall), r.isStack(id))
		}
		offset := b.Sub(at.Addr, r.pointer(l, a.t).Addr)
		for _, span := range attr.Ranges {
			lo, hi := b.Num(offset.Sort(), span.Lo.Int64()), b.Num(offset.Sort(), span.Hi.Int64())
			found = b.Or(found, b.And(alone, b.Ult(b.Sub(offset, lo), b.Sub(hi, lo))))
		}
	}
	return found
}
