package llvm

import (
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics/escape"
	"github.com/assay-tv/assay/semantics/internal/callsite"
	"github.com/assay-tv/assay/semantics/internal/memory"
	"github.com/assay-tv/assay/smt"
)

// This file holds the target to what its parameters' attributes, such as captures(none), newly rule out.

// Disclosed follows a pointer that gets out, whatever comes of it.
func (r *run) Disclosed(l lane, how disclosure) {
	switch {
	case how == byVolatileAccess:
		r.showTagged(l, "a volatile access shows it to the outside")
	case how == byAtomicStore:
		r.noteRoute(l, llvm.CaptureAll, "an atomic store shows it to other threads")
		r.doubtUntracked(l, "the target limits the use of a pointer that it stores atomically")
	case !r.pair.castsCapture():
	case how == byAddressCast:
		r.showTagged(l, "ptrtoaddr makes a number of it")
	case how == byExposingCast:
		r.exposeTagged(l)
	}
}

// eachUse calls f with each smallest use that is part of u.
func eachUse(u uses, f func(uses)) {
	all := []uses{{access: llvm.Read}, {access: llvm.Write}, {frees: true}}
	for _, c := range []llvm.CaptureSet{llvm.CaptureAddressIsNull, llvm.CaptureAddress, llvm.CaptureReadProvenance, llvm.CaptureProvenance} {
		all = append(all, uses{captures: llvm.Captures{Other: c}}, uses{captures: llvm.Captures{Ret: c}})
	}
	for _, one := range all {
		if one.within(u) {
			f(one)
		}
	}
}

// keepsUses reports whether, of the uses in u, the target's copy of a pointer allows all that the source's does.
func (p *pair) keepsUses(from, to *smt.Term, u uses) *smt.Term {
	keeps := p.b.True()
	eachUse(u, func(one uses) {
		if forbidden := p.tgt.forbids(to, one); !forbidden.IsFalse() {
			keeps = p.b.And(keeps, p.b.Implies(forbidden, p.src.forbids(from, one)))
		}
	})
	return keeps
}

// newlyForbids reports whether a pointer comes from a parameter whose use u only the target rules out.
func (r *run) newlyForbids(l lane, u uses) *smt.Term {
	if r.isSource() {
		return r.b.False()
	}
	return r.b.And(r.b.Not(l.poison), r.tagged(l.prov, func(i int) bool { return u.within(r.pair.src.paramUses[i]) && !u.within(r.paramUses[i]) }))
}

// showTagged notes that an instruction captures an address whatever comes of it.
// For the instructions that only may, see capture_twin.go.
func (r *run) showTagged(l lane, how string) {
	r.noteRoute(l, llvm.CaptureAddress, how)
	if r.isSource() {
		return
	}
	for _, c := range []llvm.CaptureSet{llvm.CaptureAddressIsNull, llvm.CaptureAddress} {
		broken := r.b.And(r.path.cond, r.newlyForbids(l, uses{captures: llvm.Captures{Other: c}}))
		r.pair.require("target promises not to capture an address, but "+how, r.b.Not(broken))
	}
}

// castsCapture reports whether a cast to an integer captures even if nothing comes of it.
func (p *pair) castsCapture() bool {
	return p.variant.CaptureRules == escape.LangRef && (p.inquiry == nil || p.inquiry.rules == escape.LangRef)
}

// exposeTagged notes that a pointer's provenance is exposed, after which anything may be done with it.
func (r *run) exposeTagged(l lane) {

	r.noteRoute(l, llvm.CaptureAll, "ptrtoint exposes it")
	eachUse(anyUses, func(one uses) {
		if broken := r.newlyForbids(l, one); one.captures.Other != 0 {
			r.pair.require("target promises not to capture a pointer that it exposes", r.b.Not(r.b.And(r.path.cond, broken)))
		} else if one.captures.Ret == 0 {
			r.unmodelledIf(broken, "the target limits the use of a pointer that it exposes")
		}
	})
}

// doubtUntracked covers a copy of a pointer that the target makes and that its tag does not follow.
func (r *run) doubtUntracked(l lane, reason string) {
	eachUse(anyUses, func(one uses) { r.unmodelledIf(r.newlyForbids(l, one), reason) })
}

// ReadNumber covers a load, as an integer, of a pointer whose uses the target newly limits.
func (r *run) ReadNumber(at memory.Access) {
	if !r.isSource() && !slices.Equal(r.paramUses, r.pair.src.paramUses) {
		first := r.mem.Load(r.memory, at, 1, true)
		r.doubtUntracked(lane{poison: first.Poison, prov: first.Prov}, "the target limits the use of a pointer that it loads as an integer")
	}
}

// usableLater returns the accesses that the function could still make through
// a copy that a callee keeps. A parameter's attributes bind no others.
func (r *run) usableLater(c *interaction) llvm.ModRef {
	var mode llvm.ModRef
	for _, allowed := range r.promised.memory {
		mode |= allowed
	}
	if c.allows(llvm.Write) || c.instr.Op == llvm.OpInvoke && !c.has(noUnwind) || !c.result.IsPointer() && c.result.Contains((*llvm.Type).IsPointer) {
		return mode
	}
	// The callee has nowhere to put it, so it can only expose it, or return it with its tag.
	var later llvm.ModRef
	for in := range r.fn.Instrs() {
		if in.Op == llvm.OpIntToPtr {
			return mode
		}
		if in.Call != nil && !in.Traits().HasAny(llvm.Lifetime) && !in.Traits().IsBasicTransfer() {
			promised := promisesOf(in.Call.Attrs)
			if f := callsite.Callee(in); f != nil && len(in.Call.Bundles) == 0 {
				promised = promised.and(promisesOf(f.Attrs))
			}
			later |= promised.memory[llvm.OtherMem]
		}
	}
	return mode & later
}
