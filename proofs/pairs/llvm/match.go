package llvm

import (
	"slices"
	"strings"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/ir/llvm/callsite"
	exec "github.com/assay-tv/assay/semantics/llvm"
	"github.com/assay-tv/assay/semantics/memory"
	"github.com/assay-tv/assay/smt"
)

// candidate is an interaction of the source that one of the target may be.
type candidate struct {
	source *exec.Interaction
	timely *smt.Term // it is performed, and if it is an event, as the same one in the sequence
	asks   checks    // the target asks the same
	keeps  checks    // and promises no more
}

func (k candidate) dependsOnMemory() bool {
	return !k.source.IsEvent && slices.ContainsFunc(k.asks, func(c check) bool { return c.probe != nil })
}

// match is a pair of interactions, and the condition under which they are one.
type match struct {
	from, to *exec.Interaction
	chosen   *smt.Term
}

// match finds the source's interaction that c is, and demands that there be one.
func (r *run) match(c *exec.Interaction) []exec.Option {
	b, here := r.B, r.Path.Cond
	candidates := r.candidates(c)
	if c.Callee == nil && len(candidates) > 0 && !slices.ContainsFunc(candidates, func(k candidate) bool { return k.source.Callee == nil }) {
		forgetDeclaration(c)
	}
	var options, repeats []exec.Option
	found, varies := b.False(), r.mayVary(c)
	for _, k := range candidates {
		when := k.timely
		if !k.source.IsEvent && (len(candidates) > 1 || c.Has(exec.Speculatable)) {
			// A query is told by what it asks, and an event by when it happens.
			when, k.asks = b.And(when, k.asks.all(b)), nil
		}
		if taken := r.pair.isTaken(k.source); varies && !taken.IsFalse() {
			repeats = append(repeats, exec.Option{When: b.And(when, taken), Outcome: k.source.Outcome})
			when = b.And(when, b.Not(taken))
		}
		chosen := b.And(here, when, b.Not(found))
		if varies {
			r.ApproximateIf(b.And(when, found), "several calls of one function could not be told apart")
			r.pair.take(k.source, chosen)
		}
		r.pair.requireAll(chosen, slices.Concat(k.asks, k.keeps))
		if len(r.pair.src.Interactions) > 1 {
			r.pair.doubtOrder(k.source, b.And(chosen, b.Not(k.asks.all(b))))
		}
		r.pair.matches = append(r.pair.matches, match{k.source, c, chosen})
		r.pair.notePerformed(k.source, chosen)
		found = b.Or(found, when)
		options = append(options, exec.Option{When: when, Outcome: r.pair.relocated(k.source.Outcome, r.pair.loans(k.source, c))})
	}
	// A call that repeats another may get the same answer, so a failure with that answer still counts.
	for _, o := range repeats {
		r.Unmodelled(b.And(here, o.When, b.Not(found)), repeatReason)
		found, options = b.Or(found, o.When), append(options, o)
	}
	if c.Has(exec.Speculatable) && !c.IsEvent {
		// What the attribute says of an intrinsic need not hold for all operands, such as the length of llvm.vp.add.
		if name := callsite.Intrinsic(c.Instr); strings.HasPrefix(name, "vp.") || strings.HasPrefix(name, "experimental.vp.") ||
			name != "" && r.pair.src.Fn.Parent.Func(c.Instr.Callee().Name) == nil {
			r.UnmodelledIf(b.Not(found), "the target adds a "+c.What+", which is known only by its attributes")
		}
		r.UnmodelledIf(b.And(b.Not(found), r.overstates(c)), "the target adds a "+c.What+", and promises more of it than the source declares")
		return slices.Concat(options, r.anyOutcome(c))
	}
	r.pair.require("target performs a "+c.What+" that the source does not", b.Implies(here, found))
	r.pair.doubtOrder(c, b.And(here, b.Not(found)))
	if len(candidates) > 1 && slices.ContainsFunc(candidates, candidate.dependsOnMemory) {
		r.ApproximateIf(b.True(), "several calls of one function that only reads memory could not be told apart")
	}
	if len(options) == 0 {
		return []exec.Option{{When: b.True(), Outcome: r.NewOutcome(c)}}
	}
	return r.withSourceRepeats(options)
}

// notePerformed adds a condition under which the target performs an interaction of the source.
func (p *pair) notePerformed(c *exec.Interaction, cond *smt.Term) {
	p.performed[c] = p.B.Or(p.OrFalse(p.performed[c]), cond)
}

// forgetDeclaration drops what a callee's declaration says of how a call ends.
// The source calls the same function through a pointer, so it is true there too.
func forgetDeclaration(c *exec.Interaction) {
	c.Flags &^= c.Declared.Flags &^ exec.PromisesOf(c.Instr.Call.Attrs).Flags & (exec.NoUnwind | exec.WillReturn)
	for i := range c.Instr.Args {
		c.Args[i].Returned = c.Args[i].Returned && c.Instr.Call.ArgAttrs[i].Has(llvm.AttrReturned)
	}
}

// doubtOrder withholds a counterexample in which an event is out of place, if its order need not show.
// Two calls that are memory(inaccessiblemem: write), for example, cannot see one another.
func (p *pair) doubtOrder(c *exec.Interaction, misplaced *smt.Term) {
	if c.IsEvent && !c.Has(exec.NoReturn) && c.Memory[llvm.InaccessibleMem] != llvm.ReadWrite {
		p.Approximate(misplaced, "calls are compared in order, though the order or number of these may not matter")
	}
}

// withSourceRepeats replaces each outcome of a repeated query by the options that the source had for it.
func (r *run) withSourceRepeats(options []exec.Option) []exec.Option {
	var all []exec.Option
	for i, o := range options {
		for _, inner := range o.Of.Options {
			if inner.Of == o.Of {
				inner.Outcome = o.Outcome
			}
			if i < len(options)-1 {
				inner.When = r.B.And(o.When, inner.When)
			}
			all = append(all, inner)
		}
	}
	return all
}

func (r *run) candidates(c *exec.Interaction) []candidate {
	b := r.B
	var all []candidate
	for _, s := range r.pair.src.Interactions {
		if s.Kind != c.Kind || s.Callee == nil && c.Callee == nil && s.Name != c.Name {
			continue
		}
		k := candidate{source: s, timely: s.Before.Path.Cond}
		if k.timely == r.Path.Cond {
			k.timely = b.True()
		}
		if s.IsEvent {
			k.timely = b.And(k.timely, s.Before.Events.Equals(b, r.Events))
		}
		if b.And(k.timely, r.Path.Cond).IsFalse() {
			continue
		}
		if s.IsEvent && k.timely.IsTrue() {
			all = []candidate{k}
			break
		}
		all = append(all, k)
	}
	var open, unused []candidate
	varies, likely := r.mayVary(c), 0
	for _, k := range all {
		at := r.pair.anyByte()
		if len(all) > 1 && !k.source.IsEvent || c.Has(exec.Speculatable) {
			at = r.pair.newSkolem()
		}
		k.asks, k.keeps = r.pair.compareAsks(k.source, c, at), r.pair.comparePromises(k.source, c)
		asks := k.asks.all(b)
		certain := !k.source.IsEvent && asks.IsTrue() && k.timely.IsTrue() && k.keeps.all(b).IsTrue() &&
			(!varies || r.pair.isTaken(k.source).IsFalse())
		switch {
		case certain && varies && !r.pair.src.mayVary(k.source):
			open, unused = append(open, k), []candidate{k}
		case certain:
			return []candidate{k}
		case varies && r.pair.src.mayVary(k.source) && r.pair.plain(asks).IsTrue():
			// Each query has an answer of its own, so one that plainly asks the same is tried before one that only may.
			open, likely = slices.Insert(open, likely, k), likely+1
		case !asks.IsFalse() || len(all) == 1:
			open = append(open, k)
		}
	}
	if likely == 0 && unused != nil {
		return unused
	}
	return open
}

// calleeOf returns the pointer that an interaction calls, or nil if the pair never takes its address.
func (r *run) calleeOf(c *exec.Interaction) *exec.Lane {
	if l, ok := r.Globals[c.Name]; ok && c.Callee == nil {
		return &l
	}
	return c.Callee
}

// compareAsks checks that the target gives the outside what the source does.
func (p *pair) compareAsks(from, to *exec.Interaction, k skolem) checks {
	b := p.B
	var cs checks
	if from.Callee != nil || to.Callee != nil {
		same := b.False()
		if s, t := p.src.calleeOf(from), p.tgt.calleeOf(to); s != nil && t != nil {
			same = b.Eq(s.Bits, t.Bits)
		}
		cs.add("target calls another function than the source", same)
	}
	src, tgt := from.Before.Memory, to.Before.Memory
	loans := p.loans(from, to)
	p.compareLoans(&cs, loans, from, to, k)
	for i, s := range from.Args {
		t, where := to.Args[i], ", in "+s.What+" of the "+to.What
		if s.Type != nil && !p.src.sameABI(s.Attrs, t.Attrs) {
			cs.add("target passes a value in another way"+where, b.False())
		} else if isLent(loans, i) {
			continue
		} else if s.Copied != nil {
			all := func(memory.Pointer) *smt.Term { return b.True() }
			p.compareRange(&cs, k, s.Copied.Pointer, t.Copied.Pointer, s.Copied.Size, all, src, tgt, where)
			cs.addOpen("the target promises more of what a callee does with its byval copy", b.Bool(s.Uses.Within(t.Uses)))
		} else {
			p.compareValues(&cs, s.Value, t.Value, where, handedOver(from.Untracked(&s), p.tgt.usableLater(to)))
		}
	}
	if from.Allows(llvm.Read) {
		p.compareMemory(&cs, k, src, tgt, func(at memory.Pointer) *smt.Term {
			id := p.World.BlockOf(at.Prov)
			return b.And(p.src.Sees(from, id), b.Not(p.amongLent(loans, id)), b.Not(p.src.Initializes(from, at)))
		}, ", in memory at the "+to.What, exec.AnyUses)
	} else if from.Allows(llvm.Write) {
		p.compareLives(&cs, k, from, to, loans)
	}
	return cs
}

// compareLives checks that what an interaction can only write is there to be written.
func (p *pair) compareLives(cs *checks, k skolem, from, to *exec.Interaction, loans []loan) {
	ids := []*smt.Term{k.id}
	for _, block := range p.src.Mem.Locals() {
		ids = append(ids, p.World.Term(block.ID))
	}
	for _, id := range ids {
		if seen := p.B.And(p.src.Reaches(from, from.Before.Memory, id, llvm.Write), p.B.Not(p.amongLent(loans, id))); !seen.IsFalse() {
			p.compareBlocks(cs, seen, id, from.Before.Memory, to.Before.Memory, ", at the "+to.What)
		}
	}
}

// handedOver returns what becomes possible with a pointer once a callee may use it as u says.
// The callee's result is followed by its tag; a copy that it keeps is not, and is open to the later accesses.
func handedOver(u exec.Uses, later llvm.ModRef) exec.Uses {
	if u.Captures.Other&llvm.CaptureProvenance != 0 {
		u.Access |= later & llvm.Read
	}
	if u.Captures.Other.Has(llvm.CaptureProvenance) {
		u.Access, u.Frees = u.Access|later, u.Frees || later&llvm.Write != 0
	}
	u.Captures = llvm.Captures{Other: u.Captures.Other | u.Captures.Ret&llvm.CaptureAddress&^addressIf(u.Captures.Ret), Ret: u.Captures.Other}
	return u
}

// addressIf returns the address components if c holds provenance, which carries the tag along.
func addressIf(c llvm.CaptureSet) llvm.CaptureSet {
	if c&llvm.CaptureProvenance != 0 {
		return llvm.CaptureAddress
	}
	return llvm.CaptureNone
}
