package llvm

import (
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics"
	"github.com/assay-tv/assay/semantics/escape"
	"github.com/assay-tv/assay/semantics/internal/callsite"
	"github.com/assay-tv/assay/semantics/internal/memory"
	"github.com/assay-tv/assay/smt"
)

// The address rule runs one function as both sides of a pair. In the second
// run the tagged pointers have other addresses, but access the same bytes:
// see memory.Twin. The address is captured if the outside can tell the runs apart.

func (p *pair) twinProblem() *semantics.Problem {
	b, q, t := p.b, p.inquiry, p.inquiry.Value.Type()
	if !t.IsPointer() {
		p.src.unsupported("the address rule for a vector of pointers")
	}
	p.src.perform()
	q.twin = &Displacement{entangled: p.src.entangled(), onlyInside: q.rules == escape.LangRef,
		Twin: memory.Twin{Tag: q.tag, Shift: b.Var("shift", smt.BV(p.src.layout.IndexBits(t.AddrSpace))), Exists: b.True()}}
	if q.Kind != escape.Allocation {
		q.twin.Exists = b.Not(b.Var("the second address holds no object", smt.Bool))
		p.flags = append(p.flags, b.Not(q.twin.Exists))
	}
	p.numbers = append(p.numbers, q.twin.Shift)
	p.tgt.displace(q.twin)
	p.tgt.perform()
	p.compareOutcomes()
	p.doubtTwin()
	p.tgt.doubtAssumptions()
	p.requireNoDoubt()
	for i := range p.obligations {
		p.obligations[i].Failure = "the function's outcome depends on the address of " + q.Value.Ref()
	}
	excused := b.Or(p.src.undefined(), p.tgt.undefined(), p.tgt.misplaced(), b.Not(p.tgt.twinIsLegal()))
	problem := p.captureProblem(p.segment(), excused)
	problem.Explain = p.explainTwin
	return problem
}

func (r *run) entangled() *smt.Term {
	b, found := r.b, r.b.False()
	if r.pair.inquiry.rules == escape.LangRef && !onlyOrdersPointers(r.fn) {
		return found
	}
	for _, x := range r.touches {
		tagged := r.world.HasTag(x.Prov, r.pair.inquiry.tag)
		for _, y := range r.touches {
			if both := b.And(tagged, b.Not(r.world.HasTag(y.Prov, r.pair.inquiry.tag))); !both.IsFalse() && (x.mode|y.mode)&llvm.Write != 0 {
				found = b.Or(found, b.And(both, x.cond, y.cond, r.overlaps(x, y)))
			}
		}
	}
	return r.settled(found)
}

// onlyOrdersPointers reports whether a function's one comparison of two pointers asks which is lower, as
// memmove does. Separate objects give both answers, so the runs with one object tell no more of the address.
func onlyOrdersPointers(f *llvm.Function) bool {
	comparisons := slices.DeleteFunc(slices.Collect(f.Instrs()), func(in *llvm.Instr) bool {
		return in.Op != llvm.OpICmp || !in.Args[0].Type().Scalar().IsPointer()
	})
	return len(comparisons) == 1 && slices.Contains([]llvm.Pred{llvm.IntULT, llvm.IntULE, llvm.IntUGT, llvm.IntUGE}, comparisons[0].Pred)
}

// twinIsLegal reports whether the second address is one that the question is about, and that the pointer could have.
func (r *run) twinIsLegal() *smt.Term {
	b, q, t := r.b, r.pair.inquiry, r.pair.inquiry.Value.Type()
	var others []*smt.Term
	for i, in := range r.inputs {
		if in.own == nil && r.fn.Params[i].Typ.IsPointer() {
			others = append(others, r.blockOf(in.value[0]))
		}
	}
	legal := b.True()
	for _, born := range q.births[r] {
		id, first, second := r.blockOf(born.pointer), b.IsZero(born.pointer.bits), b.IsZero(r.shifted(born.pointer).bits)
		ok := b.Not(b.Or(first, second))
		if q.Component == escape.AddressIsNull {
			ok = b.Xor(first, second)
		}
		ok = b.And(ok, b.Implies(q.twin.Exists, r.mem.RoomForTwin(id, r.region(t), others)))
		for _, block := range r.mem.Locals() {
			if block.Align > 1 {
				ok = b.And(ok, b.Implies(r.world.Is(id, block.ID), b.IsZero(b.And(q.twin.Shift, b.BV(q.twin.Shift.Width(), block.Align-1)))))
			}
		}
		legal = b.And(legal, b.Implies(born.cond, ok))
	}
	return legal
}

// doubtTwin deals with the instructions that the second run follows only in part.
func (p *pair) doubtTwin() {
	b, r := p.b, p.tgt
	masked, compared := b.False(), b.False()
	for _, s := range r.steps {
		switch {
		case s.instr.Op == llvm.OpAddrSpaceCast && slices.ContainsFunc(s.result, func(l lane) bool { return !p.follows(l).IsFalse() }):
			giveUp("an address is not followed through addrspacecast")
		case s.instr.Op == llvm.OpIntToPtr && len(s.result) == 1 && p.inquiry.twin.dependsOnShift(s.result[0].bits):
			used := slices.ContainsFunc(r.touches, func(t touch) bool { return t.instr != nil && slices.Contains(t.instr.Args, llvm.Value(s.instr)) })
			p.approximate(b.And(s.cond, b.Bool(used), b.Not(p.follows(s.result[0]))), "an access through a pointer made from the address is not followed")
		case callsite.Intrinsic(s.instr) == "ptrmask":
			masked = b.Or(masked, b.And(s.cond, p.follows(s.result[0])))
		case looksAtAddress(s.instr):
			compared = b.Or(compared, s.cond)
		}
	}
	p.approximate(b.And(masked, b.Not(compared)), "the LangRef leaves open whether llvm.ptrmask alone captures an address")
}

// doubtAssumptions keeps a false assumption from excusing the second run: a
// compiler that believes the assumption has learnt something of the address.
func (r *run) doubtAssumptions() {
	const reason = "an assumption holds at one address and not at another, and the LangRef leaves open whether that captures it"
	r.hazards = slices.DeleteFunc(r.hazards, func(h hazard) bool {
		if h.step < 0 || !r.pair.inquiry.twin.dependsOnShift(h.cond) {
			return false
		}
		in := r.steps[h.step].instr
		assumes := in.Op == llvm.OpUnreachable || callsite.Intrinsic(in) == "assume" && len(in.Call.Bundles) == 0
		if assumes {
			r.approximate(h.cond, reason)
			r.unmodelled(h.cond, reason)
		}
		return assumes
	})
}

// asSeen returns a lane of the second run as one that equals the first run's
// unless a receiver, who may use it as u says, can tell them apart. Poison
// tells nothing, and a copy that the receiver may keep is a route of its own.
func (p *pair) asSeen(first, second lane, u uses) lane {
	b, r := p.b, p.tgt
	if r.mem.Twin == nil {
		return second
	}
	seen := second
	if second.prov != nil {
		was, is := r.world.HasTag(first.prov, r.mem.Twin.Tag), r.world.HasTag(second.prov, r.mem.Twin.Tag)
		differs := b.And(b.Bool(u.captures.Ret != 0), b.Xor(was, is))
		if u.captures.Other.Has(llvm.CaptureAddress) {
			seen = r.pick(b.And(was, is), first, second)
		} else if seen = r.unshifted(second); u.captures.Other.Has(llvm.CaptureAddressIsNull) {
			differs = b.Or(differs, b.Xor(b.IsZero(first.bits), b.IsZero(second.bits)))
		}
		seen.bits = b.Ite(differs, b.Not(first.bits), seen.bits)
	}
	return r.pick(second.poison, first, seen)
}

// matchTwin is match for the second run. Events must be the first run's, but
// a query of its own is free: only what comes of the answer can be seen.
func (r *run) matchTwin(c *interaction) []option {
	b, found := r.b, r.b.False()
	r.pair.sharedByte = skolem{}
	candidates := r.candidates(c)
	r.pair.sharedByte = skolem{}
	var own, others []option
	for _, k := range candidates {
		when := k.timely
		if k.source.isEvent {
			chosen := b.And(r.path.cond, when, b.Not(found))
			r.pair.requireAll(chosen, k.asks)
			r.pair.notePerformed(k.source, chosen)
			found = b.Or(found, when)
		} else {
			when = b.And(when, k.asks.all(b))
		}
		for _, o := range k.source.options {
			if o.when = b.And(when, o.when); k.source.instr == c.instr {
				own = append(own, o)
			} else {
				others = append(others, o)
			}
		}
	}
	if c.isEvent {
		r.pair.require("the second run has an event of its own", b.Implies(r.path.cond, found))
		if len(own)+len(others) > 0 {
			return append(own, others...)
		}
	}
	if len(own) > 1 && c.readsMemory() {
		r.approximateIf(b.True(), "several calls of one function that only reads memory could not be told apart")
	}
	return slices.Concat(own, others, r.anyOutcome(c))
}
