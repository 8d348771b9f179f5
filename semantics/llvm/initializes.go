package llvm

import (
	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/proofs/goal"
	"github.com/assay-tv/assay/semantics"
	"github.com/assay-tv/assay/semantics/escape"
	"github.com/assay-tv/assay/smt"
)

// The pair's own encoding checks only that the target does not break an initializes that both sides have. Where the target
// adds bytes to it, a further claim says that the attribute changes nothing:
// each is written through the parameter before it is read, and before a return.

// initializesClaims returns a stage for each parameter whose attribute changed.
func initializesClaims(src, tgt *llvm.Function, o Options) goal.All {
	var claims goal.All
	for i, param := range tgt.Params {
		added := addedAttribute(src.Params[i].Attrs, param.Attrs, []llvm.AttrKind{llvm.AttrInitializes})
		if added == nil || !param.Typ.IsPointer() {
			continue
		}
		encode := func(p *pair) *semantics.Problem { return p.initializesProblem(src.Params[i].Attrs, param.Attrs) }
		claims = append(claims, promiseGoal(escape.Question{Pointer: escape.ArgumentOf(param)}, escape.Question{Pointer: escape.ArgumentOf(src.Params[i])}, o, encode))
	}
	return claims
}

// requireInitializes keeps the target from reading a byte that it promises to initialize before it has, and
// from initializing one by a volatile or atomic store, unless the source does the same through that parameter.
func (p *pair) requireInitializes() {
	b, r := p.b, p.tgt
	for i, param := range r.fn.Params {
		if !param.Attrs.Has(llvm.AttrInitializes) || !param.Typ.IsPointer() || !p.src.fn.Params[i].Attrs.Has(llvm.AttrInitializes) {
			continue
		}
		isPlainWrite := func(t touch) bool {
			return t.mode == llvm.Write && (t.instr == nil || !t.isAtomic() && !isOrdered(t.instr))
		}
		for k, t := range r.touches {
			tagged := p.world.HasTag(t.Prov, tagOf(param))
			if isPlainWrite(t) || tagged.IsFalse() {
				continue
			}
			each := p.anyByteOf(t)
			early := b.And(t.cond, tagged, p.initialized(param.Attrs, b.Sub(each.Addr, r.pointer(r.parameter(param), param.Typ).Addr)))
			for _, earlier := range r.touches[:k] {
				early = b.And(early, b.Not(b.And(earlier.cond, b.Bool(isPlainWrite(earlier)), p.overlaps(earlier, each))))
			}
			for _, c := range r.interactions {
				early = b.And(early, b.Not(b.And(c.before.path.cond, b.Bool(c.step < t.step && c.allows(llvm.Write)))))
			}
			// An early read whose value is not used does no harm, but that is not told apart.
			for _, s := range p.src.touches {
				if !isPlainWrite(s) && s.mode == t.mode {
					early = b.And(early, b.Not(b.And(s.cond, p.world.HasTag(s.Prov, tagOf(param)), p.overlaps(s, each))))
				}
			}
			p.unmodelled(early, "the target accesses a byte that it promises to initialize before it plainly writes it")
		}
	}
}

// initialized reports whether the initializes among attrs covers an offset.
func (p *pair) initialized(attrs llvm.Attrs, offset *smt.Term) *smt.Term {
	b, found := p.b, p.b.False()
	if a := attrs.Get(llvm.AttrInitializes); a != nil {
		for _, span := range a.Ranges {
			lo, hi := b.Num(offset.Sort(), span.Lo.Int64()), b.Num(offset.Sort(), span.Hi.Int64())
			found = b.Or(found, b.Ult(b.Sub(offset, lo), b.Sub(hi, lo)))
		}
	}
	return found
}

// initializesProblem follows one arbitrary byte that only the attributes after cover.
func (p *pair) initializesProblem(before, after llvm.Attrs) *semantics.Problem {
	b, r, param := p.b, p.src, p.inquiry.Value
	r.perform()
	offset := b.Var("offset", smt.BV(p.world.Width()))
	at := b.Add(r.pointer(p.inquiry.births[r][0].pointer, param.Type()).Addr, offset)
	fresh, used := b.And(p.initialized(after, offset), b.Not(p.initialized(before, offset))), b.False()
	for i, s := range r.steps {
		next := step{touched: len(r.touches), interacted: len(r.interactions)}
		if i+1 < len(r.steps) {
			next = r.steps[i+1]
		}
		uses, writes := r.firstAccess(s, r.touches[s.touched:next.touched], r.interactions[s.interacted:next.interacted], at)
		used, fresh = b.Or(used, b.And(fresh, uses)), b.And(fresh, b.Not(writes))
	}
	p.obligations, p.numbers = nil, append(p.numbers, offset)
	p.require("target promises to initialize a byte of "+param.Ref()+" that is never written", b.Not(b.And(fresh, r.returned().path.cond)))
	p.unmodelled(used, "a byte that the target promises to initialize may be used before it is written")
	p.approximate(b.Bool(before.Has(llvm.AttrByVal) || before.Has(llvm.AttrDeadOnReturn)), "the caller does not look at the bytes that the target promises to initialize")
	p.requireNoDoubt()
	// What comes after the write does not matter, however long it runs.
	r.exceeded = b.And(r.exceeded, fresh)
	problem := p.captureProblem(semantics.Segment{Assume: p.assume, Obligations: p.obligations}, r.undefined())
	problem.Explain = func(w semantics.Witness) (*semantics.Counterexample, error) {
		trace := r.trace(w.Model)
		note := "Nothing writes the byte at offset " + w.Model.Eval(offset).Signed(offset.Width()).String() + ", so the attribute makes it undef."
		return &semantics.Counterexample{Inputs: p.witnessInputs(w.Model), Source: trace, Target: trace, Notes: []string{note}}, nil
	}
	return problem
}

// firstAccess returns when a step initializes the byte at an address through
// the parameter, and when it may do anything else with it, or let others.
func (r *run) firstAccess(s step, touches []touch, calls []*interaction, at *smt.Term) (uses, writes *smt.Term) {
	b, in := r.b, s.instr
	uses, writes = b.False(), b.False()
	if in.Op == llvm.OpStore || in.Op == llvm.OpPtrToInt {
		for _, d := range r.definitions(in.Args[0]) {
			for _, l := range d.value {
				uses = b.Or(uses, b.And(s.cond, d.path.cond, r.pair.follows(l)))
			}
		}
	}
	for _, t := range touches {
		hit := b.And(t.cond, r.world.HasTag(t.Prov, r.pair.inquiry.tag), b.Ult(b.Sub(at, t.Addr), t.size))
		if t.mode == llvm.Write && len(calls) == 0 && in.Ordering == llvm.NotAtomic {
			writes = b.Or(writes, hit)
		} else {
			uses = b.Or(uses, hit)
		}
	}
	for _, c := range calls {
		c.pointers(func(a *argument, l lane) {
			given, covered := b.And(c.before.path.cond, r.pair.follows(l)), b.False()
			if a.t != nil && a.t.IsPointer() && len(c.options) == 1 {
				covered = r.pair.initialized(a.attrs, b.Sub(at, r.pointer(l, a.t).Addr))
			}
			// A callee that unwinds may have kept the pointer without writing.
			keeps := a.captures.Other&llvm.CaptureProvenance != 0
			lapses := b.And(c.outcome.unwinds, b.Bool(keeps && in.Op == llvm.OpInvoke))
			writes = b.Or(writes, b.And(given, covered, b.Not(c.outcome.unwinds)))
			uses = b.Or(uses, b.And(given, b.Bool(a.access != llvm.NoAccess || keeps), b.Or(b.Not(covered), lapses)))
		})
	}
	return uses, writes
}
