package llvm

import (
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/ir/llvm/callsite"
	"github.com/assay-tv/assay/semantics/escape"
	exec "github.com/assay-tv/assay/semantics/llvm"
	"github.com/assay-tv/assay/semantics/memory"
	"github.com/assay-tv/assay/smt"
)

// This file holds the target to what its parameters' attributes, such as captures(none), newly rule out.

// Disclosed follows a pointer that gets out, whatever comes of it.
func (r *run) Disclosed(l exec.Lane, how exec.Disclosure) {
	switch {
	case how == exec.ByVolatileAccess:
		r.showTagged(l, "a volatile access shows it to the outside")
	case how == exec.ByAtomicStore:
		r.noteRoute(l, llvm.CaptureAll, "an atomic store shows it to other threads")
		r.doubtUntracked(l, "the target limits the use of a pointer that it stores atomically")
	case !r.pair.castsCapture():
	case how == exec.ByAddressCast:
		r.showTagged(l, "ptrtoaddr makes a number of it")
	case how == exec.ByExposingCast:
		r.exposeTagged(l)
	}
}

// eachUse calls f with each smallest use that is part of u.
func eachUse(u exec.Uses, f func(exec.Uses)) {
	all := []exec.Uses{{Access: llvm.Read}, {Access: llvm.Write}, {Frees: true}}
	for _, c := range []llvm.CaptureSet{llvm.CaptureAddressIsNull, llvm.CaptureAddress, llvm.CaptureReadProvenance, llvm.CaptureProvenance} {
		all = append(all, exec.Uses{Captures: llvm.Captures{Other: c}}, exec.Uses{Captures: llvm.Captures{Ret: c}})
	}
	for _, one := range all {
		if one.Within(u) {
			f(one)
		}
	}
}

// keepsUses reports whether, of the uses in u, the target's copy of a pointer allows all that the source's does.
func (p *pair) keepsUses(from, to *smt.Term, u exec.Uses) *smt.Term {
	keeps := p.B.True()
	eachUse(u, func(one exec.Uses) {
		if forbidden := p.tgt.Forbids(to, one); !forbidden.IsFalse() {
			keeps = p.B.And(keeps, p.B.Implies(forbidden, p.src.Forbids(from, one)))
		}
	})
	return keeps
}

// newlyForbids reports whether a pointer comes from a parameter whose use u only the target rules out.
func (r *run) newlyForbids(l exec.Lane, u exec.Uses) *smt.Term {
	if r.isSource() {
		return r.B.False()
	}
	return r.B.And(r.B.Not(l.Poison), r.Tagged(l.Prov, func(i int) bool {
		return u.Within(r.pair.src.ParamUses[i]) && !u.Within(r.ParamUses[i])
	}))
}

// showTagged notes that an instruction captures an address whatever comes of it.
// For the instructions that only may, see capture_address.go.
func (r *run) showTagged(l exec.Lane, how string) {
	r.noteRoute(l, llvm.CaptureAddress, how)
	if r.isSource() {
		return
	}
	for _, c := range []llvm.CaptureSet{llvm.CaptureAddressIsNull, llvm.CaptureAddress} {
		broken := r.B.And(r.Path.Cond, r.newlyForbids(l, exec.Uses{Captures: llvm.Captures{Other: c}}))
		r.pair.require("target promises not to capture an address, but "+how, r.B.Not(broken))
	}
}

// castsCapture reports whether a cast to an integer captures even if nothing comes of it.
func (p *pair) castsCapture() bool {
	return p.variant.CaptureRules == escape.LangRef && (p.inquiry == nil || p.inquiry.rules == escape.LangRef)
}

// exposeTagged notes that a pointer's provenance is exposed, after which anything may be done with it.
func (r *run) exposeTagged(l exec.Lane) {

	r.noteRoute(l, llvm.CaptureAll, "ptrtoint exposes it")
	eachUse(exec.AnyUses, func(one exec.Uses) {
		if broken := r.newlyForbids(l, one); one.Captures.Other != 0 {
			r.pair.require("target promises not to capture a pointer that it exposes", r.B.Not(r.B.And(r.Path.Cond, broken)))
		} else if one.Captures.Ret == 0 {
			r.UnmodelledIf(broken, "the target limits the use of a pointer that it exposes")
		}
	})
}

// doubtUntracked covers a copy of a pointer that the target makes and that its tag does not follow.
func (r *run) doubtUntracked(l exec.Lane, reason string) {
	eachUse(exec.AnyUses, func(one exec.Uses) { r.UnmodelledIf(r.newlyForbids(l, one), reason) })
}

// ReadNumber covers a load, as an integer, of a pointer whose uses the target newly limits.
func (r *run) ReadNumber(at memory.Access) {
	if !r.isSource() && !slices.Equal(r.ParamUses, r.pair.src.ParamUses) {
		first := r.Mem.Load(r.Memory, at, 1, true)
		r.doubtUntracked(exec.Lane{Poison: first.Poison, Prov: first.Prov},
			"the target limits the use of a pointer that it loads as an integer")
	}
}

// usableLater returns the accesses that the function could still make through
// a copy that a callee keeps. A parameter's attributes bind no others.
func (r *run) usableLater(c *exec.Interaction) llvm.ModRef {
	var mode llvm.ModRef
	for _, allowed := range r.Promised.Memory {
		mode |= allowed
	}
	if c.Allows(llvm.Write) || c.Instr.Op == llvm.OpInvoke && !c.Has(exec.NoUnwind) ||
		!c.Result.IsPointer() && c.Result.Contains((*llvm.Type).IsPointer) {
		return mode
	}
	// The callee has nowhere to put it, so it can only expose it, or return it with its tag.
	var later llvm.ModRef
	for in := range r.Fn.Instrs() {
		if in.Op == llvm.OpIntToPtr {
			return mode
		}
		if in.Call != nil && !in.Traits().HasAny(llvm.Lifetime) && !in.Traits().IsBasicTransfer() {
			promised := exec.PromisesOf(in.Call.Attrs)
			if f := callsite.Callee(in); f != nil && len(in.Call.Bundles) == 0 {
				promised = promised.And(exec.PromisesOf(f.Attrs))
			}
			later |= promised.Memory[llvm.OtherMem]
		}
	}
	return mode & later
}
