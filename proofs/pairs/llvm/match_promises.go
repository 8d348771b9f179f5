package llvm

import (
	"fmt"
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/ir/llvm/callsite"
	exec "github.com/assay-tv/assay/semantics/llvm"
	"github.com/assay-tv/assay/smt"
)

// comparePromises checks that the target rules out nothing that the source's callee may do.
func (p *pair) comparePromises(from, to *exec.Interaction) checks {
	b := p.B
	var cs checks
	at := " of the " + to.What
	have := from.Promises
	if from.Callee != nil && to.Callee == nil {
		// The source calls that very function, so what its declaration says is true there too.
		have = have.And(to.Declared).Completed()
		cs.addOpen("only the target's module says what the "+to.What+" may do", b.Bool(p.isVouchedFor(to.Instr)))
	}
	const (
		inheritable = exec.NoFree | exec.NoSync | exec.NoRecurse                           // a call has these if its caller does
		unchecked   = inheritable | exec.NoCallback | exec.Speculatable | exec.NoNewPoison // no outcome is held to these
	)
	if added := to.Flags &^ (have.Flags | p.src.Promised.Flags&inheritable) & unchecked; added != 0 {
		cs.add("target promises "+added.First().String()+at, b.False())
	}
	// A callee may call itself, or free what was allocated since entry, without breaking its caller's promise.
	inherited := to.Flags &^ have.Flags & p.src.Promised.Flags
	if inherited&exec.NoRecurse != 0 || inherited&exec.NoFree != 0 && p.src.mayHaveAllocated(from) {
		cs.addOpen("the target gives a promise of its own to the "+to.What, b.False())
	}
	cs.add("target promises fewer accesses to memory"+at, b.Bool(have.And(exec.Promises{Memory: to.Memory}).Memory == have.Memory))
	if added := p.tgt.Promised.Flags &^ p.src.Promised.Flags &^ keptForCaller(to, have) & inheritable; added != 0 {
		doubt := b.Bool(added&exec.NoRecurse != 0 && p.tgt.Fn.Linkage.IsLocal())
		cs.addDoubtful("target is "+added.First().String()+", which is not known"+at, b.False(),
			doubt, "norecurse may follow from the function's callers")
	}
	cs.add("target's memory attribute rules out accesses"+at, p.withinFunction(from, to, have))
	// What is other memory to the callee may be what an argument of its caller points to. Even one
	// that is not captured may lie in memory during the call.
	if narrowed := p.src.Promised.Memory[llvm.ArgMem] &^ p.tgt.Promised.Memory[llvm.ArgMem] & have.Memory[llvm.OtherMem]; narrowed != 0 {
		cs.addOpen("the target promises to leave its variadic arguments alone, but the "+to.What+" may find them", b.Bool(!p.tgt.Contents.StartsList))
		for i, param := range p.tgt.Fn.Params {
			usable := param.Typ.Contains((*llvm.Type).IsPointer) && p.src.ParamUses[i].Access&narrowed != 0
			cs.addOpen("the target promises to leave "+param.Ref()+" alone, but the "+to.What+" may have a copy of it", b.Bool(!usable))
		}
	}
	for i, s := range from.Args {
		t := to.Args[i]
		if t.Attrs.Has(llvm.AttrReturned) && !s.Attrs.Has(llvm.AttrReturned) && !s.Returned &&
			(!p.defined(to) || to.Instr.Call.ArgAttrs[i].Has(llvm.AttrReturned)) && (!t.Returned || s.Type.Scalar().IsPointer()) {
			cs.addOpen("the target adds returned to "+s.What+at+", which says more than that the bits are equal", b.False())
		}
		if to.Instr.Call != nil && callsite.Intrinsic(to.Instr) != "" && s.Attrs.Has(llvm.AttrAlign) && !t.Attrs.Has(llvm.AttrAlign) {
			cs.addOpen("the target drops align from "+s.What+at+", which may then assume the alignment of the type", b.False())
		}
		if s.Type != nil && s.Type.Scalar().IsFloat() && to.Instr.Flags.Has(llvm.NSZ) && !from.Instr.Flags.Has(llvm.NSZ) {
			cs.addOpen("the target adds nsz, which may change the sign of a zero in "+s.What+at, b.False())
		}
		if s.Copied != nil || s.Attrs.Has(llvm.AttrByRef) {
			p.src.compareCopyAlignments(&cs, s.Attrs, t.Attrs, to.Instr.Callee() != nil && to.Instr.Callee().Linkage.IsLocal(), ", in "+s.What+at)
			if t.Attrs.Has(llvm.AttrByVal) && !to.Instr.Call.ArgAttrs[i].Has(llvm.AttrAlign) {
				align := p.tgt.copyAlignment(t.Attrs)
				cs.addOpen("the target passes by value from a less aligned place, and states no alignment",
					b.Implies(p.src.Mem.Aligned(s.Copied.Pointer, align), p.tgt.Mem.Aligned(t.Copied.Pointer, align)))
			}
		}
		if len(s.Value) > 0 && s.Value[0].Prov != nil && !s.Uses.Within(t.Uses) &&
			(from.Callee == nil || to.Callee != nil || p.UsesOf(to.Instr.Call.ArgAttrs[min(i, len(to.Instr.Args)-1)]) != exec.AnyUses) {
			excused := b.True()
			for _, l := range s.Value {
				excused = b.And(excused, b.Or(l.Poison, b.IsZero(l.Bits)))
			}
			cs.add("target promises more about "+s.What+at, excused)
		}
		cs.addOpen(writableReason, b.Bool(!s.Attrs.Has(llvm.AttrWritable) || !p.writesMore(s.Attrs, t.Attrs)))
		if a := addedAttribute(s.Attrs, t.Attrs, unprovable); a != nil && !p.defined(to) {
			cs.addOpen("the target adds the attribute "+a.String()+", which assay cannot justify", b.False())
		}
	}
	if to.Instr.Call != nil {
		cs.add("target receives the result in another way"+at,
			b.Bool(p.src.sameABI(callsite.ResultAttrs(from.Instr), callsite.ResultAttrs(to.Instr))))
		cs.add("target promises that nothing aliases the result"+at,
			b.Bool(p.defined(to) || addedAttribute(callsite.ResultAttrs(from.Instr), callsite.ResultAttrs(to.Instr), unprovable) == nil))
		size, had := exec.AttributeOf(to.Instr, llvm.AttrAllocSize), exec.AttributeOf(from.Instr, llvm.AttrAllocSize)
		if size != nil && (had == nil || had.String() != size.String()) {
			cs.addOpen("the target adds the attribute "+size.String()+", which assay cannot justify", b.False())
		}
		if a := addedCallSiteAttribute(from.Instr, to.Instr); a != nil {
			cs.addOpen("the target adds the attribute "+a.String()+", which assay cannot justify", b.False())
		}
		// Output functions share a name, and the declaration of one says nothing of another.
		if a := droppedCodegenAttribute(declaredAttrs(from.Instr), declaredAttrs(to.Instr)); a != nil &&
			(exec.CalleeName(from.Instr) == exec.CalleeName(to.Instr) || from.Callee != nil) {
			cs.addOpen("the target drops "+a.String()+" from the "+to.What, b.False())
		}
		accuracy := to.Instr.Metadata.Get("fpmath")
		asAccurate := accuracy == nil || newLikeness().node(from.Instr.Metadata.Get("fpmath"), accuracy)
		cs.addOpen(unlicensedReason, b.Bool(to.Instr.Flags&exec.RewriteFlags&^from.Instr.Flags == 0 && asAccurate))
		cs.addOpen("the target drops a guaranteed tail call, so its stack may grow without bound",
			b.Bool(!isGuaranteedTail(from.Instr) || isGuaranteedTail(to.Instr)))
		if p.src.Catches(from.Instr) != p.tgt.Catches(to.Instr) {
			cs.addDoubtful("target catches other exceptions"+at, b.Not(from.Outcome.Unwinds), b.True(), exec.ClausesReason)
		}
	}
	if from.Instr.Flags.Has(llvm.NoTail) && !to.Instr.Flags.Has(llvm.NoTail) {
		cs.addOpen("the target drops notail from the "+to.What, b.False())
	}
	if to.Tail && !from.Tail {
		cs.addOpen("the target marks as tail a call that may read its variadic arguments", b.Bool(!sharesVariadics(p.tgt.Fn)))
	}
	if to.Tail {
		for _, block := range p.src.Mem.Locals() {
			id, st := p.World.Term(block.ID), from.Before.Memory
			used := b.Or(p.src.Reaches(from, st, id, llvm.Read), p.src.Reaches(from, st, id, llvm.Write))
			cs.add("target marks as tail a call that may use its stack", b.Not(b.And(p.src.IsStack(id), p.src.Mem.Alive(st, id), used)))
		}
	}
	return cs
}

// keptForCaller returns the promises of its caller that a call cannot break, given what is known of it.
// A nocallback function outside the module does not call its caller, although it may call itself.
func keptForCaller(c *exec.Interaction, known exec.Promises) exec.PromiseFlags {
	if f := c.Instr.Callee(); f != nil && f.IsDeclaration() && known.Has(exec.NoCallback) {
		return known.Flags | exec.NoRecurse
	}
	return known.Flags
}

// overstates reports whether a speculated call, which has no partner to be compared with, comes with a promise that the
// source's declaration does not make. The source's own call need keep its promises only where it is made.
func (r *run) overstates(c *exec.Interaction) *smt.Term {
	b, in := r.B, c.Instr
	bare := *in
	bare.Call = &llvm.Call{Callee: in.Call.Callee, Sig: in.Call.Sig, ArgAttrs: make([]llvm.Attrs, len(in.Args))}
	declared := c.Declared.Completed()
	if !declared.Allows(llvm.ReadWrite) {
		declared.Flags |= exec.NoSync
	}
	more := !r.pair.isVouchedFor(in) || c.Promises.And(declared) != declared || addedCallSiteAttribute(&bare, in) != nil ||
		in.Call.Attrs.Has(llvm.AttrAllocSize) || addedAttribute(callsite.ResultAttrs(&bare), in.Call.RetAttrs, unprovable) != nil
	for i, a := range c.Args[:len(in.Args)] {
		stated := callsite.ArgumentAttrs(&bare, i)
		more = more || addedAttribute(stated, a.Attrs, append([]llvm.AttrKind{llvm.AttrReturned}, unprovable...)) != nil ||
			exec.WritableBytes(r.Layout, a.Attrs) > exec.WritableBytes(r.Layout, stated) ||
			!r.UsesOf(stated).Under(declared, in.Typ).Within(r.UsesOf(a.Attrs))
	}
	// The function's own new promises hold of the call too.
	ours, theirs := r.pair.src.Promised, r.Promised
	more = more || theirs.Flags&^ours.Flags&^keptForCaller(c, declared)&(exec.NoFree|exec.NoSync|exec.NoRecurse) != 0
	for location, mode := range c.Memory {
		more = more || llvm.MemoryLocation(location) != llvm.ArgMem && mode&ours.Memory[location]&^theirs.Memory[location] != 0
	}
	found := b.Bool(more)
	c.Pointers(func(a *exec.Argument, l exec.Lane) {
		if a.Access != llvm.NoAccess {
			found = b.Or(found, b.And(r.BeyondFunction(l, a.Access), b.Not(r.pair.src.BeyondFunction(l, a.Access))))
			found = b.Or(found, r.Forbids(l.Prov, exec.Uses{Access: a.Access}), b.And(b.Bool(c.Tail), r.IsStack(r.BlockOf(l))))
		}
	})
	return found
}

// mayHaveAllocated reports whether something may have made a heap object between the function's entry and an interaction.
func (r *run) mayHaveAllocated(c *exec.Interaction) bool {
	return r.pair.cutsLoops() || len(r.madeBy) > 0 ||
		slices.ContainsFunc(r.Interactions, func(earlier *exec.Interaction) bool { return earlier.Step < c.Step && earlier.Allows(llvm.Write) })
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
	// What is declared of a callee that the source reaches through a pointer is left to isVouchedFor.
	attrs, argumentAttrs := to.Call.Attrs, func(_ *llvm.Instr, i int) llvm.Attrs { return to.Call.ArgAttrs[i] }
	if from.Callee() != nil {
		attrs, argumentAttrs = declaredAttrs(to), callsite.ArgumentAttrs
	}
	for _, kind := range []llvm.AttrKind{llvm.AttrAllocKind, llvm.AttrNoDivergenceSource, llvm.AttrBuiltin} {
		if a := attrs.Get(kind); a != nil && fmt.Sprint(exec.AttributeOf(from, kind)) != fmt.Sprint(a) {
			return a
		}
	}
	for _, a := range declaredAttrs(to) {
		// LLVM gives a family to the declarations of the library's allocators, but never to a call.
		_, hasFamily := to.Call.Attrs.Lookup("alloc-family")
		if (callsite.ChangesCall(a) || hasFamily && a.Key == "alloc-family") && lacksCodegenAttribute(declaredAttrs(from), a) {
			return &a
		}
	}
	for i := range min(len(from.Args), len(to.Args)) {
		if a := addedAttribute(callsite.ArgumentAttrs(from, i), argumentAttrs(to, i), []llvm.AttrKind{llvm.AttrAllocAlign, llvm.AttrAllocPtr}); a != nil {
			return a
		}
	}
	return nil
}

// defined reports whether a call's attributes are all its callee's, whose own check covers them.
func (p *pair) defined(c *exec.Interaction) bool {
	f := callsite.Callee(c.Instr)
	return f != nil && f.HasExactDefinition() &&
		!slices.ContainsFunc(append(slices.Clone(c.Instr.Call.ArgAttrs), c.Instr.Call.RetAttrs), func(attrs llvm.Attrs) bool {
			return addedAttribute(nil, attrs, unprovable) != nil
		})
}

// withinFunction reports whether the target function's memory attribute allows
// every access by a callee that the source function's does.
func (p *pair) withinFunction(from, to *exec.Interaction, have exec.Promises) *smt.Term {
	b, ours, theirs := p.B, p.src.Promised.Memory, p.tgt.Promised.Memory
	ok := b.True()
	for location, mode := range have.Memory {
		if llvm.MemoryLocation(location) != llvm.ArgMem && mode&ours[location]&^theirs[location] != 0 &&
			(from.Instr.Call != nil || location != int(llvm.InaccessibleMem) || from.Instr.Flags.Has(llvm.Volatile)) {
			return b.False()
		}
	}
	for _, mode := range []llvm.ModRef{llvm.Read, llvm.Write} {
		if theirs[llvm.ArgMem]&theirs[llvm.OtherMem]&mode != 0 {
			continue
		}
		for i, a := range from.Args {
			for k, l := range a.Value {
				if l.Prov != nil && a.Access&mode != 0 {
					ok = b.And(ok, b.Or(l.Poison, b.Implies(p.tgt.BeyondFunction(to.Args[i].Value[k], mode), p.src.BeyondFunction(l, mode))))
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
	from := p.src.Fn.Parent.Func(to.Name)
	return from != nil && (from.HasExactDefinition() && to.HasExactDefinition() || newLikeness().header(from, to))
}
