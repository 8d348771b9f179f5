package llvm

import (
	"fmt"
	"slices"
	"strings"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics/internal/callsite"
	"github.com/assay-tv/assay/smt"
)

// comparePromises checks that the target rules out nothing that the source's callee may do.
func (p *pair) comparePromises(from, to *interaction) checks {
	b := p.b
	var cs checks
	at := " of the " + to.what
	have := from.promises
	if from.callee != nil && to.callee == nil {
		// The source calls that very function, so what its declaration says is true there too.
		have = have.and(to.declared).completed()
		cs.addOpen("only the target's module says what the "+to.what+" may do", b.Bool(p.isVouchedFor(to.instr)))
	}
	if added := to.flags &^ (have.flags | p.src.promised.flags&(noFree|noSync|noRecurse)) & (noFree | noSync | noRecurse | noCallback | speculatable | noNewPoison); added != 0 {
		cs.add("target promises "+added.first().String()+at, b.False())
	}
	// A callee may call itself, or free what was allocated since entry, without breaking its caller's promise.
	inherited := to.flags &^ have.flags & p.src.promised.flags
	if inherited&noRecurse != 0 || inherited&noFree != 0 && p.src.mayHaveAllocated(from) {
		cs.addOpen("the target gives a promise of its own to the "+to.what, b.False())
	}
	cs.add("target promises fewer accesses to memory"+at, b.Bool(have.and(promises{memory: to.memory}).memory == have.memory))
	if added := p.tgt.promised.flags &^ p.src.promised.flags &^ have.flags & (noFree | noSync | noRecurse); added != 0 {
		doubt := b.Bool(added&noRecurse != 0 && p.tgt.fn.Linkage.IsLocal())
		cs.addDoubtful("target is "+added.first().String()+", which is not known"+at, b.False(), doubt, "norecurse may follow from the function's callers")
	}
	cs.add("target's memory attribute rules out accesses"+at, p.withinFunction(from, to, have))
	// What is other memory to the callee may be what a captured argument of its caller points to.
	if narrowed := p.src.promised.memory[llvm.ArgMem] &^ p.tgt.promised.memory[llvm.ArgMem]; narrowed&have.memory[llvm.OtherMem] != 0 {
		for i, param := range p.tgt.fn.Params {
			captured := param.Typ.Contains((*llvm.Type).IsPointer) && p.tgt.paramUses[i].captures.Other&llvm.CaptureProvenance != 0
			cs.addOpen("the target promises to leave "+param.Ref()+" alone, but the "+to.what+" may have a copy of it", b.Bool(!captured))
		}
	}
	for i, s := range from.args {
		t := to.args[i]
		if t.attrs.Has(llvm.AttrReturned) && !s.attrs.Has(llvm.AttrReturned) && !s.returned && !p.defined(to) && (!t.returned || s.t.Scalar().IsPointer()) {
			cs.addOpen("the target adds returned to "+s.what+at+", which says more than that the bits are equal", b.False())
		}
		if to.instr.Call != nil && callsite.Intrinsic(to.instr) != "" && s.attrs.Has(llvm.AttrAlign) && !t.attrs.Has(llvm.AttrAlign) {
			cs.addOpen("the target drops align from "+s.what+at+", which may then assume the alignment of the type", b.False())
		}
		if s.t != nil && s.t.Scalar().IsFloat() && to.instr.Flags.Has(llvm.NSZ) && !from.instr.Flags.Has(llvm.NSZ) {
			cs.addOpen("the target adds nsz, which may change the sign of a zero in "+s.what+at, b.False())
		}
		if s.copied != nil {
			p.src.compareCopyAlignments(&cs, s.attrs, t.attrs, to.instr.Callee() != nil && to.instr.Callee().Linkage.IsLocal(), ", in "+s.what+at)
		}
		if len(s.value) > 0 && s.value[0].prov != nil && !s.uses.within(t.uses) && (from.callee == nil || to.callee != nil || p.usesOf(to.instr.Call.ArgAttrs[min(i, len(to.instr.Args)-1)]) != anyUses) {
			excused := b.True()
			for _, l := range s.value {
				excused = b.And(excused, b.Or(l.poison, b.IsZero(l.bits)))
			}
			cs.add("target promises more about "+s.what+at, excused)
		}
		if a := addedAttribute(s.attrs, t.attrs, unprovable); a != nil && !p.defined(to) {
			cs.addOpen("the target adds the attribute "+a.String()+", which assay cannot justify", b.False())
		}
	}
	if to.instr.Call != nil {
		cs.add("target receives the result in another way"+at, b.Bool(p.src.sameABI(callsite.ResultAttrs(from.instr), callsite.ResultAttrs(to.instr))))
		cs.add("target promises that nothing aliases the result"+at, b.Bool(p.defined(to) || addedAttribute(callsite.ResultAttrs(from.instr), callsite.ResultAttrs(to.instr), unprovable) == nil))
		if size, had := attributeOf(to.instr, llvm.AttrAllocSize), attributeOf(from.instr, llvm.AttrAllocSize); size != nil && (had == nil || had.String() != size.String()) {
			cs.addOpen("the target adds the attribute "+size.String()+", which assay cannot justify", b.False())
		}
		if a := addedCallSiteAttribute(from.instr, to.instr); a != nil {
			cs.addOpen("the target adds the attribute "+a.String()+", which assay cannot justify", b.False())
		}
		if a := droppedCodegenAttribute(declaredAttrs(from.instr), declaredAttrs(to.instr)); a != nil && (from.name == to.name || from.callee != nil) {
			cs.addOpen("the target drops "+a.String()+" from the "+to.what, b.False())
		}
		accuracy := to.instr.Metadata.Get("fpmath")
		asAccurate := accuracy == nil || newLikeness().node(from.instr.Metadata.Get("fpmath"), accuracy)
		cs.addOpen(unlicensedReason, b.Bool(to.instr.Flags&rewriteFlags&^from.instr.Flags == 0 && asAccurate))
		cs.addOpen("the target drops a guaranteed tail call, so its stack may grow without bound", b.Bool(!isGuaranteedTail(from.instr) || isGuaranteedTail(to.instr)))
		if p.src.catches(from.instr) != p.tgt.catches(to.instr) {
			cs.addDoubtful("target catches other exceptions"+at, b.Not(from.outcome.unwinds), b.True(), clausesReason)
		}
	}
	if from.instr.Flags.Has(llvm.NoTail) && !to.instr.Flags.Has(llvm.NoTail) {
		cs.addOpen("the target drops notail from the "+to.what, b.False())
	}
	if to.tail && !from.tail {
		cs.addOpen("the target marks as tail a call that may read its variadic arguments", b.Bool(!sharesVariadics(p.tgt.fn)))
	}
	if to.tail {
		for _, block := range p.src.mem.Locals() {
			id, st := p.world.Term(block.ID), from.before.memory
			used := b.Or(p.src.reaches(from, st, id, llvm.Read), p.src.reaches(from, st, id, llvm.Write))
			cs.add("target marks as tail a call that may use its stack", b.Not(b.And(p.src.isStack(id), p.src.mem.Alive(st, id), used)))
		}
	}
	return cs
}

// mayHaveAllocated reports whether something may have made a heap object between the function's entry and an interaction.
func (r *run) mayHaveAllocated(c *interaction) bool {
	return r.pair.cutsLoops() || len(r.madeBy) > 0 ||
		slices.ContainsFunc(r.interactions, func(earlier *interaction) bool { return earlier.step < c.step && earlier.allows(llvm.Write) })
}

// declaredAttrs joins the function attributes of a call and, if its callee is only declared, those of the declaration.
func declaredAttrs(in *llvm.Instr) llvm.Attrs {
	if f := in.Callee(); f != nil && f.IsDeclaration() {
		return slices.Concat(in.Call.Attrs, f.Attrs)
	}
	return in.Call.Attrs
}

// isGuaranteedTail reports whether a call must not grow the stack (LangRef, "call").
func isGuaranteedTail(in *llvm.Instr) bool {
	if convention := in.Call.CallConv; in.Flags.Has(llvm.Tail) && (convention == "tailcc" || convention == "swifttailcc") {
		return in.Parent.Instrs[slices.Index(in.Parent.Instrs, in)+1].Op == llvm.OpRet
	}
	return in.Flags.Has(llvm.MustTail)
}

// sharesVariadics reports whether a function starts a va_list outside its own stack, where a tail call could find it.
func sharesVariadics(f *llvm.Function) bool {
	return f.HasInstr(func(in *llvm.Instr) bool {
		if callsite.Intrinsic(in) != "va_start" {
			return false
		}
		list, ok := in.Args[0].(*llvm.Instr)
		return !ok || list.Op != llvm.OpAlloca
	})
}

// addedCallSiteAttribute returns an attribute without a meaning here that only the target's call is given.
func addedCallSiteAttribute(from, to *llvm.Instr) *llvm.Attr {
	for _, kind := range []llvm.AttrKind{llvm.AttrAllocKind, llvm.AttrNoDivergenceSource} {
		if a := to.Call.Attrs.Get(kind); a != nil && fmt.Sprint(attributeOf(from, kind)) != fmt.Sprint(a) {
			return a
		}
	}
	// These change the state of the processor around a call, or the checks on it.
	for _, a := range declaredAttrs(to) {
		changesCall := a.Kind == llvm.AttrNoCFCheck || a.Key == "no_caller_saved_registers" || strings.HasPrefix(a.Key, "aarch64_") || strings.HasPrefix(a.Key, "cmse_")
		if changesCall && lacksCodegenAttribute(declaredAttrs(from), a) {
			return &a
		}
	}
	for i, attrs := range to.Call.ArgAttrs[:min(len(from.Args), len(to.Args))] {
		if a := addedAttribute(callsite.ArgumentAttrs(from, i), attrs, []llvm.AttrKind{llvm.AttrAllocAlign, llvm.AttrAllocPtr}); a != nil {
			return a
		}
	}
	return nil
}

// defined reports whether a call's attributes are all its callee's, whose own check covers them.
func (p *pair) defined(c *interaction) bool {
	f := callsite.Callee(c.instr)
	return f != nil && f.HasExactDefinition() && !slices.ContainsFunc(append(slices.Clone(c.instr.Call.ArgAttrs), c.instr.Call.RetAttrs), func(attrs llvm.Attrs) bool {
		return addedAttribute(nil, attrs, unprovable) != nil
	})
}

// withinFunction reports whether the target function's memory attribute allows
// every access by a callee that the source function's does.
func (p *pair) withinFunction(from, to *interaction, have promises) *smt.Term {
	b, ours, theirs := p.b, p.src.promised.memory, p.tgt.promised.memory
	ok := b.True()
	for location, mode := range have.memory {
		if llvm.MemoryLocation(location) != llvm.ArgMem && mode&ours[location]&^theirs[location] != 0 && (from.instr.Call != nil || location != int(llvm.InaccessibleMem) || from.instr.Flags.Has(llvm.Volatile)) {
			return b.False()
		}
	}
	for _, mode := range []llvm.ModRef{llvm.Read, llvm.Write} {
		if theirs[llvm.ArgMem]&theirs[llvm.OtherMem]&mode != 0 {
			continue
		}
		for i, a := range from.args {
			for k, l := range a.value {
				if l.prov != nil && a.access&mode != 0 {
					ok = b.And(ok, b.Or(l.poison, b.Implies(p.tgt.beyondFunction(to.args[i].value[k], mode), p.src.beyondFunction(l, mode))))
				}
			}
		}
	}
	return ok
}

// isVouchedFor reports whether all that the target's module says of a callee
// is also said by the source's, or is covered by the callee's own check.
func (p *pair) isVouchedFor(call *llvm.Instr) bool {
	to := call.Callee()
	if to == nil {
		return true
	}
	from := p.src.fn.Parent.Func(to.Name)
	return from != nil && (from.HasExactDefinition() && to.HasExactDefinition() || newLikeness().header(from, to))
}
