package llvm

import (
	"fmt"
	"slices"
	"strings"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics/internal/callsite"
)

func callInstructions() map[llvm.Op]instruction {
	return map[llvm.Op]instruction{
		llvm.OpCall:   call,
		llvm.OpInvoke: call,
		llvm.OpLandingPad: func(r *Run, in *llvm.Instr) value {
			if r.exception == nil || !in.Typ.Equal(r.exceptionType) {
				r.unsupported("landing pads of several types")
			}
			return r.exception
		},
		llvm.OpResume: resume,
	}
}

// meaningOf returns the exact meaning of a call, or nil if its callee is opaque.
func (r *Run) meaningOf(in *llvm.Instr) intrinsic {
	if f := in.Callee(); f != nil && f.IsIntrinsic() {
		return intrinsicNamed(f.Intrinsic())
	}
	if r.isUnwinder(in) {
		return resumeByUnwinder
	}
	if meaning := r.heapMeaning(in); meaning != nil {
		return meaning
	}
	if meaning := r.libraryMeaning(in); meaning != nil {
		return meaning
	}
	return r.mathLibraryCall(in)
}

// isModelledCall reports whether a call has an exact meaning.
func (r *Run) isModelledCall(in *llvm.Instr) bool { return r.meaningOf(in) != nil }

// call is call and invoke.
func call(r *Run, in *llvm.Instr) value {
	if attributeOf(in, llvm.AttrReturnsTwice) != nil {
		r.unsupported("a call that returns twice")
	}
	if in.Op == llvm.OpInvoke && catchesFaults(r.fn) {
		r.unsupported("an invoke that catches asynchronous exceptions")
	}
	if f := callsite.Callee(in); f != nil {
		r.ubIf(r.b.Bool(f.CallConv != in.Call.CallConv && !f.IsIntrinsic()), "the calling conventions of the call and the callee differ")

	}
	args := make([]value, len(in.Args))
	for i, operand := range in.Args {
		attrs, what := r.knownArgumentAttrs(in, i), fmt.Sprintf("argument %d", i+1)
		if slices.ContainsFunc(impliesNoUndef, attrs.Has) {
			args[i] = r.useDefined(operand, what)
		} else {
			args[i] = r.use(operand)
		}
		args[i] = r.applyAttributes(args[i], operand.Type(), attrs, what)
	}
	var result value
	if meaning := r.meaningOf(in); meaning != nil {
		if callsite.Intrinsic(in) == "assume" {
			r.assumeBundles(in)
		} else if len(in.Call.Bundles) > 0 {
			r.unsupported("an operand bundle on %s", in.Call.Callee.Ref())
		}
		r.observer.CalledModel(modelledCall{in, args, r.path.cond})
		result = meaning(r, in, args)
	} else {
		result = r.opaqueCall(in, args)
	}
	r.ubIf(r.b.Bool(attributeOf(in, llvm.AttrNoReturn) != nil), "a noreturn call returns")
	return r.applyAttributes(r.fastMath(in, result), in.Typ, callsite.ResultAttrs(in), "the result")
}

// catchesFaults reports whether a function uses structured exception handling, under which even a nounwind callee may reach a pad.
func catchesFaults(f *llvm.Function) bool {
	personality := symbolOf(f.Personality)
	return personality != nil && slices.Contains([]string{"__C_specific_handler", "_except_handler3", "_except_handler4"}, personality.Name) ||
		f.Parent.HasFlag("eh-asynch")
}

// opaqueCall is a call whose callee is known only by its attributes.
func (r *Run) opaqueCall(in *llvm.Instr, args []value) value {
	result := r.interact(r.describeCall(in, args))
	if size := attributeOf(in, llvm.AttrAllocSize); size != nil && in.Typ.IsPointer() && r.trustsCallees {
		factor := func(i uint64) lane { return args[i][0].rewrite(r.settled) }
		count, unit := factor(size.Int), r.defined(r.b.BV(1, 1))
		if size.HasInt2 {
			unit = factor(size.Int2)
		}
		bytes, tooLarge := r.product(count.bits, unit.bits, in.Typ)
		short := r.b.Not(r.b.Or(count.poison, unit.poison, tooLarge, r.b.IsZero(result[0].bits), r.dereferenceable(result[0], in.Typ, bytes)))
		r.ubIf(r.b.Or(result[0].poison, short), "the result is smaller than allocsize says")
	}
	return result
}

func (r *Run) describeCall(in *llvm.Instr, args []value) *interaction {
	b := r.b
	c := &interaction{instr: in, result: in.Typ, what: "call of " + in.Call.Callee.Ref(), kind: fmt.Sprint(spell(in.Call.Sig), in.Call.CallConv)}
	c.promises, c.tail = promisesOf(in.Call.Attrs), in.Flags&(llvm.Tail|llvm.MustTail) != 0
	c.alwaysEvent, c.mayGiveUndef = isConvergent(in), callsite.MayReturnUndef(in) || r.loadsFromStack(in, args)
	if in.Call.ForwardsAll {
		// The call also passes on the arguments that the function does not name (LangRef, "call").
		c.kind += " ..."
	}
	switch callee := in.Call.Callee.(type) {
	case *llvm.Function:
		c.name = callee.CanonicalName()
	case *llvm.InlineAsm:
		c.name, c.alwaysEvent = callee.Ref(), c.alwaysEvent || callee.SideEffect
		if !callee.Unwind {
			c.flags |= noUnwind
		}
	default:
		l := r.useDefined(callee, "the callee")[0]
		c.callee = &l
		r.ubIf(b.And(b.IsZero(l.bits), b.Bool(!r.nullIsValid(callee.Type()))), "the callee is null")
		if listed := possibleCallees(in); len(listed) > 0 {
			found := b.False()
			for _, f := range listed {
				found = b.Or(found, b.Eq(l.bits, b.ZExt(r.addressOf(f).bits, l.bits.Width())))
			}
			r.ubIf(b.Not(found), "the callee is not among the !callees")
		}
		r.doubtCallee(in, l)
		l = r.unshifted(l)
	}
	definitions := r.definitionsOf(in)
	if known := r.libraryAttrs(in); known != nil && callsite.Intrinsic(in) != "" {
		// LLVM replaces whatever is written on the declaration of an intrinsic.
		definitions = []*llvm.Function{known}
	} else if known != nil {
		definitions = append(definitions, known)
	}
	c.declared = promisesOf(nil)
	for _, f := range definitions {
		p := promisesOf(f.Attrs)
		if f.Name == r.fn.Name && !f.IsDeclaration() || r.anyFunction(func(own *llvm.Function) bool { return own == f }) {
			// Termination cannot be proved by assuming it of a recursive call.
			p.flags &^= (willReturn | mustProgress | noRecurse) &^ r.given.flags
		}
		if !f.IsDeclaration() {
			p.flags &^= noCallback // it has no effect on a function that the module defines
		}
		c.declared = c.declared.and(p)
	}
	for _, bundle := range in.Call.Bundles {
		c.kind += fmt.Sprint(" ", bundle.Tag, "/", len(bundle.Args))
		for i := range c.declared.memory {
			c.declared.memory[i] |= bundleEffects(bundle.Tag)
		}
	}
	if c.promises = c.promises.and(c.declared).completed(); !c.allows(llvm.ReadWrite) && !c.alwaysEvent {
		// Only a convergent call can synchronise without memory.
		c.flags |= noSync
	}
	for i, v := range args {
		c.args = append(c.args, r.describeArgument(c, i, v, definitions))
		c.kind += " " + r.spellOperand(c, in.Args[i])
		if element := in.Call.ArgAttrs[i].Get(llvm.AttrElementType); element != nil {
			c.kind += " to " + spell(element.Type)
		}
	}
	for _, bundle := range in.Call.Bundles {
		for _, operand := range bundle.Args {
			u := anyUses
			if bundle.Tag == "deopt" {
				u = uses{access: llvm.Read}
			}
			c.args = append(c.args, argument{value: r.use(operand), what: "an operand of the bundle", uses: u})
			c.kind += " " + r.spellOperand(c, operand)
		}
	}
	r.doubtCall(in)
	return c
}

// loadsFromStack reports whether a call is of an intrinsic such as llvm.vp.load, and may read a stack slot.
func (r *Run) loadsFromStack(in *llvm.Instr, args []value) bool {
	name := callsite.Intrinsic(in)
	return (strings.Contains(name, "load") || strings.Contains(name, "gather")) && callsite.HasStack(r.fn) &&
		slices.ContainsFunc(slices.Concat(args...), func(l lane) bool { return l.prov != nil && !r.isStack(r.blockOf(l)).IsFalse() })
}

// spellOperand spells what two calls must share in an operand besides its value: its type, and all of a metadata operand.
func (r *Run) spellOperand(c *interaction, operand llvm.Value) string {
	md, ok := operand.(*llvm.Metadata)
	if !ok {
		return spell(operand.Type())
	}
	r.unmodelledIf(r.b.Bool(r.overApproximates && !isKnownByStructure(md)), "the "+c.what+" has a metadata argument that cannot be compared")
	return "metadata " + r.nodeName(md)
}

func bundleEffects(tag string) llvm.ModRef {
	switch tag {
	case "ptrauth", "kcfi", "convergencectrl":
		return llvm.NoAccess
	case "deopt", "funclet":
		return llvm.Read
	}
	return llvm.ReadWrite
}

func (r *Run) describeArgument(c *interaction, i int, v value, definitions []*llvm.Function) argument {
	in := c.instr
	a := argument{value: v, what: fmt.Sprintf("argument %d", i+1), attrs: r.knownArgumentAttrs(in, i), t: in.Args[i].Type()}
	a.uses = r.usesOf(a.attrs)
	for _, f := range definitions {
		if i < len(f.Params) {
			a.uses = a.uses.and(r.usesOf(f.Params[i].Attrs))
			a.returned = a.returned || f.Params[i].Attrs.Has(llvm.AttrReturned)
		}
	}
	a.uses = a.uses.under(c.promises, in.Typ)
	a.returned = (a.returned || a.attrs.Has(llvm.AttrReturned)) && a.t.Equal(in.Typ)
	if !a.returned && (!in.Typ.IsPointer() || !a.t.IsPointer()) {
		// Only a result that is one pointer carries the argument's tag.
		a.captures.Other |= a.captures.Ret
	}
	if byval := a.attrs.Get(llvm.AttrByVal); byval != nil {
		size, align := r.world.Address(r.allocSize(byval.Type)), uint64(1)
		if stated := in.Call.ArgAttrs[i].Get(llvm.AttrAlign); stated != nil {
			align = stated.Int
		}
		a.copied, a.value = &span{r.access(v[0], a.t, size, align, llvm.Read), size}, nil
	}
	return a
}

func isConvergent(in *llvm.Instr) bool {
	return in.Call != nil && attributeOf(in, llvm.AttrConvergent) != nil
}
