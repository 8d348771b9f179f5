package llvm

import (
	"slices"
	"strings"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics/internal/callsite"
	"github.com/assay-tv/assay/semantics/internal/memory"
	"github.com/assay-tv/assay/smt"
)

// candidate is an interaction of the source that one of the target may be.
type candidate struct {
	source *interaction
	timely *smt.Term // it is performed, and if it is an event, as the same one in the sequence
	asks   checks    // the target asks the same
	keeps  checks    // and promises no more
}

func (k candidate) dependsOnMemory() bool {
	return !k.source.isEvent && slices.ContainsFunc(k.asks, func(c check) bool { return c.probe != nil })
}

// match is a pair of interactions, and the condition under which they are one.
type match struct {
	from, to *interaction
	chosen   *smt.Term
}

// match finds the source's interaction that c is, and demands that there be one.
func (r *run) match(c *interaction) []option {
	b, here := r.b, r.path.cond
	candidates := r.candidates(c)
	if c.callee == nil && len(candidates) > 0 && !slices.ContainsFunc(candidates, func(k candidate) bool { return k.source.callee == nil }) {
		forgetDeclaration(c)
	}
	var options []option
	found := b.False()
	for _, k := range candidates {
		when := k.timely
		if !k.source.isEvent {
			// A query is told by what it asks, and an event by when it happens.
			when = b.And(when, k.asks.all(b))
			k.asks = nil
		}
		chosen := b.And(here, when, b.Not(found))
		if len(candidates) == 1 && !c.has(speculatable) {
			chosen, k.asks = b.And(here, k.timely), candidates[0].asks
			when = k.timely
		}
		r.pair.requireAll(chosen, slices.Concat(k.asks, k.keeps))
		if len(r.pair.src.interactions) > 1 {
			r.pair.doubtOrder(k.source, b.And(chosen, b.Not(k.asks.all(b))))
		}
		r.pair.matches = append(r.pair.matches, match{k.source, c, chosen})
		r.pair.notePerformed(k.source, chosen)
		found = b.Or(found, when)
		options = append(options, option{when, r.pair.relocated(k.source.outcome, r.pair.loans(k.source, c))})
	}
	if c.has(speculatable) && !c.isEvent {
		// What the attribute says of an intrinsic need not hold for all operands, such as the length of llvm.vp.add.
		if name := callsite.Intrinsic(c.instr); strings.HasPrefix(name, "vp.") || name != "" && r.pair.src.fn.Parent.Func(c.instr.Callee().Name) == nil {
			r.unmodelledIf(b.Not(found), "the target adds a "+c.what+", which is known only by its attributes")
		}
		return slices.Concat(options, r.anyOutcome(c))
	}
	r.pair.require("target performs a "+c.what+" that the source does not", b.Implies(here, found))
	r.pair.doubtOrder(c, b.And(here, b.Not(found)))
	if len(candidates) > 1 && slices.ContainsFunc(candidates, candidate.dependsOnMemory) {
		r.approximateIf(b.True(), "several calls of one function that only reads memory could not be told apart")
	}
	if len(options) == 0 {
		return []option{{b.True(), r.newOutcome(c)}}
	}
	return r.withSourceRepeats(options)
}

// notePerformed adds a condition under which the target performs an interaction of the source.
func (p *pair) notePerformed(c *interaction, cond *smt.Term) {
	p.performed[c] = p.b.Or(p.orFalse(p.performed[c]), cond)
}

// requireNoRepeats keeps the target from calling a function that only reads more often than the
// source does. Two such calls may be merged, but the callee may give each its own answer, as freeze does.
func (p *pair) requireNoRepeats() {
	b := p.b
	mayVary := func(c *interaction) bool {
		if c.isEvent || c.instr.Call == nil || c.result.IsVoid() {
			return false
		}
		name := callsite.Intrinsic(c.instr)
		return name == "invariant.start" || strings.Contains(name, "partial.reduce") || name == "" && p.src.libraryAttrs(c.instr) == nil
	}
	const reason = "the target repeats a call, which need not give the same answer twice"
	key := func(c *interaction) string { return c.kind + c.name }
	inSource, inTarget := map[string][]*smt.Term{}, map[string][]*smt.Term{}
	for _, c := range p.src.interactions {
		inSource[key(c)] = append(inSource[key(c)], c.before.path.cond)
	}
	for _, c := range p.tgt.interactions {
		k, reached := key(c), c.before.path.cond
		inTarget[k] = append(inTarget[k], reached)
		// The first call of a function is matched with one of the source's, so only a later one can be too many.
		if len(inTarget[k]) > 1 && mayVary(c) {
			if c.has(speculatable) {
				// Such a call may be added, and then has an answer of its own.
				reached = p.sharesPartner(c)
			}
			p.unmodelled(b.And(reached, b.Ult(p.countTrue(inSource[k]), p.countTrue(inTarget[k]))), reason)
		}
	}
	for _, m := range p.matches {
		if mayVary(m.to) && p.tgt.inRound(m.to.step) > p.src.inRound(m.from.step) {
			p.unmodelled(m.chosen, reason)
		}
	}
}

// sharesPartner reports whether an interaction of the target is matched with the same one of the source as another is.
func (p *pair) sharesPartner(c *interaction) *smt.Term {
	shares := p.b.False()
	for _, m := range p.matches {
		for _, other := range p.matches {
			if m.to == c && other.to != c && other.from == m.from {
				shares = p.b.Or(shares, p.b.And(m.chosen, other.chosen))
			}
		}
	}
	return shares
}

// forgetDeclaration drops what a callee's declaration says of how a call ends.
// The source calls the same function through a pointer, so it is true there too.
func forgetDeclaration(c *interaction) {
	c.flags &^= c.declared.flags &^ promisesOf(c.instr.Call.Attrs).flags & (noUnwind | willReturn)
	for i := range c.instr.Args {
		c.args[i].returned = c.args[i].returned && c.instr.Call.ArgAttrs[i].Has(llvm.AttrReturned)
	}
}

// doubtOrder covers an event that is out of place although its order need not
// show, because it cannot both read and write the state that callees keep.
func (p *pair) doubtOrder(c *interaction, misplaced *smt.Term) {
	if c.isEvent && !c.has(noReturn) && c.memory[llvm.InaccessibleMem] != llvm.ReadWrite {
		p.approximate(misplaced, "calls are compared in order, though the order or number of these may not matter")
	}
}

// withSourceRepeats replaces each outcome of a repeated query by the options that the source had for it.
func (r *run) withSourceRepeats(options []option) []option {
	var all []option
	for i, o := range options {
		for _, inner := range o.of.options {
			if inner.of == o.of {
				inner.outcome = o.outcome
			}
			if i < len(options)-1 {
				inner.when = r.b.And(o.when, inner.when)
			}
			all = append(all, inner)
		}
	}
	return all
}

func (r *run) candidates(c *interaction) []candidate {
	b := r.b
	var all []candidate
	for _, s := range r.pair.src.interactions {
		if s.kind != c.kind || s.callee == nil && c.callee == nil && s.name != c.name {
			continue
		}
		k := candidate{source: s, timely: s.before.path.cond}
		if k.timely == r.path.cond {
			k.timely = b.True()
		}
		if s.isEvent {
			k.timely = b.And(k.timely, s.before.events.equals(b, r.events))
		}
		if b.And(k.timely, r.path.cond).IsFalse() {
			continue
		}
		if s.isEvent && k.timely.IsTrue() {
			all = []candidate{k}
			break
		}
		all = append(all, k)
	}
	var open []candidate
	for _, k := range all {
		at := r.pair.anyByte()
		if len(all) > 1 && !k.source.isEvent || c.has(speculatable) {
			at = r.pair.newSkolem()
		}
		k.asks, k.keeps = r.pair.compareAsks(k.source, c, at), r.pair.comparePromises(k.source, c)
		switch asks := k.asks.all(b); {
		case !k.source.isEvent && asks.IsTrue() && k.timely.IsTrue() && k.keeps.all(b).IsTrue():
			return []candidate{k}
		case !asks.IsFalse() || len(all) == 1:
			open = append(open, k)
		}
	}
	return open
}

// calleeOf returns the pointer that an interaction calls, or nil if the pair never takes its address.
func (r *run) calleeOf(c *interaction) *lane {
	if l, ok := r.globals[c.name]; ok && c.callee == nil {
		return &l
	}
	return c.callee
}

// compareAsks checks that the target gives the outside what the source does.
func (p *pair) compareAsks(from, to *interaction, k skolem) checks {
	b := p.b
	var cs checks
	if from.callee != nil || to.callee != nil {
		same := b.False()
		if s, t := p.src.calleeOf(from), p.tgt.calleeOf(to); s != nil && t != nil {
			same = b.Eq(s.bits, t.bits)
		}
		cs.add("target calls another function than the source", same)
	}
	src, tgt := from.before.memory, to.before.memory
	loans := p.loans(from, to)
	p.compareLoans(&cs, loans, from, to, k)
	for i, s := range from.args {
		t, where := to.args[i], ", in "+s.what+" of the "+to.what
		if s.t != nil && !p.src.sameABI(s.attrs, t.attrs) {
			cs.add("target passes a value in another way"+where, b.False())
		} else if isLent(loans, i) {
			continue
		} else if s.copied != nil {
			inside := b.Ult(k.addr, s.copied.size)
			at := func(c *span) memory.Pointer { return memory.Pointer{Prov: c.Prov, Addr: b.Add(c.Addr, k.addr)} }
			p.compareBytes(&cs, inside, at(s.copied), at(t.copied), src, tgt, where, anyUses)
			cs.addOpen("the target promises more of what a callee does with its byval copy", b.Bool(s.uses.within(t.uses)))
		} else {
			p.compareValues(&cs, s.value, t.value, where, handedOver(from.untracked(&s), p.tgt.usableLater(to)))
		}
	}
	if from.allows(llvm.Read) {
		p.compareMemory(&cs, k, src, tgt, func(at memory.Pointer) *smt.Term {
			id := p.world.BlockOf(at.Prov)
			return b.And(p.src.sees(from, id), b.Not(p.amongLent(loans, id)), b.Not(p.src.initializes(from, at)))
		}, ", in memory at the "+to.what, anyUses)
	} else if from.allows(llvm.Write) {
		p.compareLives(&cs, k, from, to, loans)
	}
	return cs
}

// compareLives checks that what an interaction can only write is there to be written.
func (p *pair) compareLives(cs *checks, k skolem, from, to *interaction, loans []loan) {
	ids := []*smt.Term{k.id}
	for _, block := range p.src.mem.Locals() {
		ids = append(ids, p.world.Term(block.ID))
	}
	for _, id := range ids {
		if seen := p.b.And(p.src.reaches(from, from.before.memory, id, llvm.Write), p.b.Not(p.amongLent(loans, id))); !seen.IsFalse() {
			p.compareBlocks(cs, seen, id, from.before.memory, to.before.memory, ", at the "+to.what)
		}
	}
}

// handedOver returns what becomes possible with a pointer once a callee may use it as u says.
// The callee's result is followed by its tag; a copy that it keeps is not, and is open to the later accesses.
func handedOver(u uses, later llvm.ModRef) uses {
	if u.captures.Other&llvm.CaptureProvenance != 0 {
		u.access |= later & llvm.Read
	}
	if u.captures.Other.Has(llvm.CaptureProvenance) {
		u.access, u.frees = u.access|later, u.frees || later&llvm.Write != 0
	}
	u.captures = llvm.Captures{Other: u.captures.Other | u.captures.Ret&llvm.CaptureAddress&^addressIf(u.captures.Ret), Ret: u.captures.Other}
	return u
}

// addressIf returns the address components if c holds provenance, which carries the tag along.
func addressIf(c llvm.CaptureSet) llvm.CaptureSet {
	if c&llvm.CaptureProvenance != 0 {
		return llvm.CaptureAddress
	}
	return llvm.CaptureNone
}
