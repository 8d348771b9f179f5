package llvm

import (
	"math"
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/proofs/goal"
	"github.com/assay-tv/assay/semantics"
	"github.com/assay-tv/assay/semantics/escape"
	exec "github.com/assay-tv/assay/semantics/llvm"
	"github.com/assay-tv/assay/semantics/memory"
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
		claims = append(claims, promiseGoal(escape.Question{Pointer: escape.ArgumentOf(param)},
			escape.Question{Pointer: escape.ArgumentOf(src.Params[i])}, o, encode))
	}
	return claims
}

// requireInitializes holds the target to an initializes that both sides have. Until a byte is plainly written through
// the parameter, a read through it gives poison, any other write is undefined, and a return makes the byte undef.
func (p *pair) requireInitializes() {
	b := p.B
	for i, param := range p.tgt.Fn.Params {
		if !param.Attrs.Has(llvm.AttrInitializes) || !param.Typ.IsPointer() || !p.src.Fn.Params[i].Attrs.Has(llvm.AttrInitializes) {
			continue
		}
		end := p.src.Returned()
		p.requireInitialWrites(param, end.Path.Cond, end.Memory, [2]int{math.MaxInt, math.MaxInt})
		for _, m := range p.matches {
			reads := b.False()
			m.to.Pointers(func(a *exec.Argument, l exec.Lane) {
				reads = b.Or(reads, b.And(b.Bool(a.Access&llvm.Read != 0), p.World.HasTag(l.Prov, exec.TagOf(param))))
			})
			p.requireInitialWrites(param, b.And(m.chosen, reads), m.from.Before.Memory, [2]int{m.from.Step, m.to.Step + 1})
		}
		for _, t := range p.tgt.Touches {
			each := p.anyByteOf(t)
			early := p.tgt.comesEarly(t, param, each)
			// An early read whose value is not used does no harm, but that is not told apart.
			for _, s := range p.src.Touches {
				if s.Mode == t.Mode && !early.IsFalse() {
					early = b.And(early, b.Not(b.And(p.Overlaps(s, each), p.src.comesEarly(s, param, each))))
				}
			}
			p.Unmodelled(early, "the target accesses a byte that it promises to initialize before it plainly writes it")
		}
	}
}

// initializesThrough returns when an access is a plain write through a parameter.
func (r *run) initializesThrough(t exec.Touch, param *llvm.Param) *smt.Term {
	plain := t.Mode == llvm.Write && (t.Instr == nil || !t.IsAtomic() && !exec.IsOrdered(t.Instr))
	return r.B.And(r.B.Bool(plain), t.Cond, r.World.HasTag(t.Prov, exec.TagOf(param)))
}

// comesEarly reports whether an access through a parameter, other than a plain write, finds a byte that is still to be initialized.
func (r *run) comesEarly(t exec.Touch, param *llvm.Param, each exec.Touch) *smt.Term {
	b := r.B
	other := b.And(t.Cond, r.World.HasTag(t.Prov, exec.TagOf(param)))
	if other.IsFalse() || other == r.initializesThrough(t, param) {
		return b.False()
	}
	return b.And(other, r.pending(param, each, t.Step))
}

// pending reports whether a parameter of the target promises to initialize a byte, and the run has not done so before a step.
func (r *run) pending(param *llvm.Param, each exec.Touch, step int) *smt.Term {
	b, p := r.B, r.pair
	open := p.initialized(param.Attrs, b.Sub(each.Addr, p.tgt.Pointer(p.tgt.Parameter(param), param.Typ).Addr))
	for _, t := range r.Touches {
		if when := r.initializesThrough(t, param); t.Step < step && !when.IsFalse() {
			open = b.And(open, b.Not(b.And(when, p.Overlaps(t, each))))
		}
	}
	for _, c := range r.Interactions {
		c.Pointers(func(a *exec.Argument, l exec.Lane) {
			if c.Step < step && a.Type != nil && a.Type.IsPointer() {
				covered := p.initialized(a.Attrs, b.Sub(each.Addr, r.Pointer(l, a.Type).Addr))
				open = b.And(open, b.Not(b.And(c.Before.Path.Cond, p.World.HasTag(l.Prov, exec.TagOf(param)), covered)))
			}
		})
	}
	return open
}

// requireInitialWrites demands that the target has initialized each byte that the source
// has, whatever it holds, at a point that comes before a step of each side. st is the source's memory there.
func (p *pair) requireInitialWrites(param *llvm.Param, cond *smt.Term, st memory.State, steps [2]int) {
	if cond.IsFalse() {
		return
	}
	b := p.B
	start := p.tgt.Pointer(p.tgt.Parameter(param), param.Typ)
	each, lost := p.ByteAt(memory.Pointer{Prov: start.Prov, Addr: p.anyByte().addr}), b.False()
	for _, s := range p.src.Touches {
		when := p.src.initializesThrough(s, param)
		switch {
		case when.IsFalse() || s.Step >= steps[source] || slices.ContainsFunc(p.tgt.Touches, func(t exec.Touch) bool {
			return t.Step < steps[target] && p.tgt.initializesThrough(t, param) == when && p.Covers(t, s).IsTrue()
		}):
		case p.src.inIteration(s.Step) > 0:
			lost = b.True() // an earlier iteration may have written any byte
		default:
			lost = b.Or(lost, b.And(when, p.Overlaps(s, each)))
		}
	}
	if lost.IsFalse() {
		return
	}
	lost = b.And(lost, cond, p.tgt.pending(param, each, steps[target]))
	// A write of undef or of poison, such as that of padding, may go.
	held := p.src.Mem.Load(st, each.Access, 1, true)
	from, to := p.src.Refresh(exec.Value{{Bits: held.Data, Poison: held.Poison}})[0], p.tgt.Defined(b.BV(8, 0))
	if !from.Bits.Marked() {
		p.Unmodelled(b.And(lost, b.Not(from.Poison)), uninitializedReason)
		return
	}
	to.Bits = p.tgt.Undef(to.Bits)
	p.observeBoth(from, to)
	p.Unmodelled(b.And(lost, b.Not(from.Poison), b.Ne(from.Bits, to.Bits)), uninitializedReason)
}

const uninitializedReason = "the target does not write a byte through the parameter that promises to initialize it"

// initialized reports whether the initializes among attrs covers an offset.
func (p *pair) initialized(attrs llvm.Attrs, offset *smt.Term) *smt.Term {
	b, found := p.B, p.B.False()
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
	b, r, param := p.B, p.src, p.inquiry.Value
	r.perform()
	offset := b.Var("offset", smt.BV(p.World.Width()))
	at := b.Add(r.Pointer(p.inquiry.births[r][0].pointer, param.Type()).Addr, offset)
	// The sum wraps within the parameter's own address space, which may not be the widest.
	at = b.ZExt(b.ZExt(at, r.Region(param.Type()).Bits), at.Width())
	fresh, used := b.And(p.initialized(after, offset), b.Not(p.initialized(before, offset))), b.False()
	for i, s := range r.Steps {
		next := exec.Step{Touched: len(r.Touches), Interacted: len(r.Interactions)}
		if i+1 < len(r.Steps) {
			next = r.Steps[i+1]
		}
		uses, writes := r.firstAccess(s, r.Touches[s.Touched:next.Touched], r.Interactions[s.Interacted:next.Interacted], at)
		used, fresh = b.Or(used, b.And(fresh, uses)), b.And(fresh, b.Not(writes))
	}
	p.obligations, p.Numbers = nil, append(p.Numbers, offset)
	p.require("target promises to initialize a byte of "+param.Ref()+" that is never written", b.Not(b.And(fresh, r.Returned().Path.Cond)))
	p.Unmodelled(used, "a byte that the target promises to initialize may be used before it is written")
	p.Approximate(b.Bool(before.Has(llvm.AttrByVal) || before.Has(llvm.AttrDeadOnReturn)),
		"the caller does not look at the bytes that the target promises to initialize")
	p.requireNoDoubt()
	// What comes after the write does not matter, however long it runs.
	r.Exceeded = b.And(r.Exceeded, fresh)
	problem := p.captureProblem(semantics.Segment{Assume: p.Assume, Obligations: p.obligations}, r.Undefined())
	problem.Explain = func(w semantics.Witness) (*semantics.Counterexample, error) {
		trace := r.Trace(w.Model)
		note := "Nothing writes the byte at offset " + w.Model.Eval(offset).Signed(offset.Width()).String() +
			", so the attribute makes it undef."
		return &semantics.Counterexample{Inputs: p.witnessInputs(w.Model), Source: trace, Target: trace, Notes: []string{note}}, nil
	}
	return problem
}

// firstAccess returns when a step initializes the byte at an address through
// the parameter, and when it may do anything else with it, or let others.
func (r *run) firstAccess(s exec.Step, touches []exec.Touch, calls []*exec.Interaction, at *smt.Term) (uses, writes *smt.Term) {
	b, in := r.B, s.Instr
	uses, writes = b.False(), b.False()
	if in.Op == llvm.OpStore || in.Op == llvm.OpPtrToInt {
		for _, d := range r.Definitions(in.Args[0]) {
			for _, l := range d.Value {
				uses = b.Or(uses, b.And(s.Cond, d.Path.Cond, r.pair.follows(l)))
			}
		}
	}
	for _, t := range touches {
		hit := b.And(t.Cond, r.World.HasTag(t.Prov, r.pair.inquiry.tag), b.Ult(b.Sub(at, t.Addr), t.Size))
		if t.Mode == llvm.Write && len(calls) == 0 && in.Ordering == llvm.NotAtomic {
			writes = b.Or(writes, hit)
		} else {
			uses = b.Or(uses, hit)
		}
	}
	for _, c := range calls {
		c.Pointers(func(a *exec.Argument, l exec.Lane) {
			given, covered := b.And(c.Before.Path.Cond, r.pair.follows(l)), b.False()
			if a.Type != nil && a.Type.IsPointer() && len(c.Options) == 1 {
				offset := b.ZExt(b.Sub(at, r.Pointer(l, a.Type).Addr), r.Region(a.Type).Bits)
				covered = r.pair.initialized(a.Attrs, b.SExt(offset, at.Width()))
			}
			// A callee that unwinds may have kept the pointer without writing.
			keeps := a.Captures.Other&llvm.CaptureProvenance != 0
			lapses := b.And(c.Outcome.Unwinds, b.Bool(keeps && in.Op == llvm.OpInvoke))
			writes = b.Or(writes, b.And(given, covered, b.Not(c.Outcome.Unwinds)))
			uses = b.Or(uses, b.And(given, b.Bool(a.Access != llvm.NoAccess || keeps), b.Or(b.Not(covered), lapses)))
		})
	}
	return uses, writes
}
