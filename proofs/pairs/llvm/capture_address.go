package llvm

import (
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/ir/llvm/callsite"
	"github.com/assay-tv/assay/semantics"
	"github.com/assay-tv/assay/semantics/escape"
	exec "github.com/assay-tv/assay/semantics/llvm"
	"github.com/assay-tv/assay/semantics/memory"
	"github.com/assay-tv/assay/smt"
)

// The address rule runs one function as both sides of a pair. In the second
// run the tagged pointers have other addresses, but access the same bytes:
// see memory.Twin. The address is captured if the outside can tell the runs apart.

func (p *pair) addressProblem() *semantics.Problem {
	b, q, t := p.B, p.inquiry, p.inquiry.Value.Type()
	if !t.IsPointer() {
		p.src.Unsupported("the address rule for a vector of pointers")
	}
	p.src.perform()
	q.displacement = &exec.Displacement{Entangled: p.src.entangled(), OnlyInside: q.rules == escape.LangRef,
		Twin: memory.Twin{Tag: q.tag, Shift: b.Var("shift", smt.BV(p.src.Layout.IndexBits(t.AddrSpace))), Exists: b.True()}}
	if q.Kind != escape.Allocation {
		q.displacement.Exists = b.Not(b.Var("the second address holds no object", smt.Bool))
		p.Flags = append(p.Flags, b.Not(q.displacement.Exists))
	}
	p.Numbers = append(p.Numbers, q.displacement.Shift)
	p.tgt.Displace(q.displacement)
	p.tgt.perform()
	p.compareOutcomes()
	p.doubtDisplacement()
	p.tgt.doubtAssumptions()
	p.requireNoDoubt()
	for i := range p.obligations {
		p.obligations[i].Failure = "the function's outcome depends on the address of " + q.Value.Ref()
	}
	excused := b.Or(p.src.Undefined(), p.tgt.Undefined(), p.tgt.Misplaced(), b.Not(p.tgt.displacementIsLegal()))
	problem := p.captureProblem(p.segment(), excused)
	problem.Explain = p.explainAddress
	return problem
}

func (r *run) entangled() *smt.Term {
	b, found := r.B, r.B.False()
	if r.pair.inquiry.rules == escape.LangRef && !onlyOrdersPointers(r.Fn) {
		return found
	}
	for _, x := range r.Touches {
		tagged := r.World.HasTag(x.Prov, r.pair.inquiry.tag)
		for _, y := range r.Touches {
			if both := b.And(tagged, b.Not(r.World.HasTag(y.Prov, r.pair.inquiry.tag))); !both.IsFalse() && (x.Mode|y.Mode)&llvm.Write != 0 {
				found = b.Or(found, b.And(both, x.Cond, y.Cond, r.Overlaps(x, y)))
			}
		}
	}
	return r.Settled(found)
}

// onlyOrdersPointers reports whether a function's one comparison of two pointers asks which is lower, as
// memmove does. Separate objects give both answers, so the runs with one object tell no more of the address.
func onlyOrdersPointers(f *llvm.Function) bool {
	comparisons := slices.DeleteFunc(slices.Collect(f.Instrs()), func(in *llvm.Instr) bool {
		return in.Op != llvm.OpICmp || !in.Args[0].Type().Scalar().IsPointer()
	})
	return len(comparisons) == 1 && slices.Contains([]llvm.Pred{llvm.IntULT, llvm.IntULE, llvm.IntUGT, llvm.IntUGE}, comparisons[0].Pred)
}

// displacementIsLegal reports whether the second address is one that the question is about, and that the pointer could have.
func (r *run) displacementIsLegal() *smt.Term {
	b, q, t := r.B, r.pair.inquiry, r.pair.inquiry.Value.Type()
	var others []*smt.Term
	for i, in := range r.Inputs {
		if in.Own == nil && r.Fn.Params[i].Typ.IsPointer() {
			others = append(others, r.BlockOf(in.Value[0]))
		}
	}
	legal := b.True()
	for _, born := range q.births[r] {
		id, first, second := r.BlockOf(born.pointer), b.IsZero(born.pointer.Bits), b.IsZero(r.Shifted(born.pointer).Bits)
		ok := b.Not(b.Or(first, second))
		if q.Component == escape.AddressIsNull {
			ok = b.Xor(first, second)
		}
		ok = b.And(ok, b.Implies(q.displacement.Exists, r.Mem.RoomForTwin(id, r.Region(t), others)))
		for _, block := range r.Mem.Locals() {
			if block.Align > 1 {
				ok = b.And(ok, b.Implies(r.World.Is(id, block.ID),
					b.IsZero(b.And(q.displacement.Shift, b.BV(q.displacement.Shift.Width(), block.Align-1)))))
			}
		}
		legal = b.And(legal, b.Implies(born.cond, ok))
	}
	return legal
}

// doubtDisplacement deals with the instructions that the second run follows only in part.
func (p *pair) doubtDisplacement() {
	b, r := p.B, p.tgt
	masked, compared := b.False(), b.False()
	for _, s := range r.Steps {
		switch {
		case s.Instr.Op == llvm.OpAddrSpaceCast && slices.ContainsFunc(s.Result, func(l exec.Lane) bool { return !p.follows(l).IsFalse() }):
			exec.GiveUp("an address is not followed through addrspacecast")
		case s.Instr.Op == llvm.OpIntToPtr && len(s.Result) == 1 && p.inquiry.displacement.DependsOnShift(s.Result[0].Bits):
			used := slices.ContainsFunc(r.Touches, func(t exec.Touch) bool {
				return t.Instr != nil && slices.Contains(t.Instr.Args, llvm.Value(s.Instr))
			})
			p.Approximate(b.And(s.Cond, b.Bool(used), b.Not(p.follows(s.Result[0]))),
				"an access through a pointer made from the address is not followed")
		case callsite.Intrinsic(s.Instr) == "ptrmask":
			masked = b.Or(masked, b.And(s.Cond, p.follows(s.Result[0])))
		case looksAtAddress(s.Instr):
			compared = b.Or(compared, s.Cond)
		}
	}
	p.Approximate(b.And(masked, b.Not(compared)), "the LangRef leaves open whether llvm.ptrmask alone captures an address")
}

// doubtAssumptions keeps a false assumption from excusing the second run: a
// compiler that believes the assumption has learnt something of the address.
func (r *run) doubtAssumptions() {
	const reason = "an assumption holds at one address and not at another, and the LangRef leaves open whether that captures it"
	r.UBConditions = slices.DeleteFunc(r.UBConditions, func(h exec.UBCondition) bool {
		if h.Step < 0 || !r.pair.inquiry.displacement.DependsOnShift(h.Cond) {
			return false
		}
		in := r.Steps[h.Step].Instr
		assumes := in.Op == llvm.OpUnreachable || callsite.Intrinsic(in) == "assume" && len(in.Call.Bundles) == 0
		if assumes {
			r.Approximate(h.Cond, reason)
			r.Unmodelled(h.Cond, reason)
		}
		return assumes
	})
}

// asSeen returns a lane of the second run as one that equals the first run's
// unless a receiver, who may use it as u says, can tell them apart. Poison
// tells nothing, and a copy that the receiver may keep is a route of its own.
func (p *pair) asSeen(first, second exec.Lane, u exec.Uses) exec.Lane {
	b, r := p.B, p.tgt
	if r.Mem.Twin == nil {
		return second
	}
	seen := second
	if second.Prov != nil {
		was, is := r.World.HasTag(first.Prov, r.Mem.Twin.Tag), r.World.HasTag(second.Prov, r.Mem.Twin.Tag)
		differs := b.And(b.Bool(u.Captures.Ret != 0), b.Xor(was, is))
		if u.Captures.Other.Has(llvm.CaptureAddress) {
			seen = r.Pick(b.And(was, is), first, second)
		} else if seen = r.Unshifted(second); u.Captures.Other.Has(llvm.CaptureAddressIsNull) {
			differs = b.Or(differs, b.Xor(b.IsZero(first.Bits), b.IsZero(second.Bits)))
		}
		seen.Bits = b.Ite(differs, b.Not(first.Bits), seen.Bits)
	}
	return r.Pick(second.Poison, first, seen)
}

// matchDisplaced is match for the second run. Events must be the first run's, but
// a query of its own is free: only what comes of the answer can be seen.
func (r *run) matchDisplaced(c *exec.Interaction) []exec.Option {
	b, found := r.B, r.B.False()
	r.pair.sharedByte = skolem{}
	candidates := r.candidates(c)
	r.pair.sharedByte = skolem{}
	var own, others []exec.Option
	for _, k := range candidates {
		when := k.timely
		if k.source.IsEvent {
			chosen := b.And(r.Path.Cond, when, b.Not(found))
			r.pair.requireAll(chosen, k.asks)
			r.pair.notePerformed(k.source, chosen)
			found = b.Or(found, when)
		} else {
			when = b.And(when, k.asks.all(b))
		}
		for _, o := range k.source.Options {
			o.When = b.And(when, o.When)
			if k.source.Instr == c.Instr {
				own = append(own, o)
			} else {
				others = append(others, o)
			}
		}
	}
	if c.IsEvent {
		r.pair.require("the second run has an event of its own", b.Implies(r.Path.Cond, found))
		if len(own)+len(others) > 0 {
			return append(own, others...)
		}
	}
	if len(own) > 1 && c.ReadsMemory() {
		r.ApproximateIf(b.True(), "several calls of one function that only reads memory could not be told apart")
	}
	return slices.Concat(own, others, r.AnyOutcome(c))
}
