package llvm

import (
	"fmt"
	"slices"
	"strings"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/ir/llvm/callsite"
	"github.com/assay-tv/assay/semantics/memory"
)

func callInstructions() map[llvm.Op]instruction {
	return map[llvm.Op]instruction{
		llvm.OpCall:   call,
		llvm.OpInvoke: call,
		llvm.OpLandingPad: func(r *Run, in *llvm.Instr) Value {
			if r.exception == nil || !in.Typ.Equal(r.exceptionType) {
				r.Unsupported("landing pads of several types")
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

// IsModelledCall reports whether a call has an exact meaning.
func (r *Run) IsModelledCall(in *llvm.Instr) bool { return r.meaningOf(in) != nil }

// MayInteract reports whether a call may involve the outside, as some library functions do although they have a meaning.
func (r *Run) MayInteract(in *llvm.Instr) bool {
	return !r.IsModelledCall(in) || r.libraryMeaning(in) != nil || r.runsOwnAllocator(in)
}

// call is call and invoke.
func call(r *Run, in *llvm.Instr) Value {
	if AttributeOf(in, llvm.AttrReturnsTwice) != nil {
		r.Unsupported("a call that returns twice")
	}
	if callsite.MayBeDeactivated(in) {
		r.Unsupported("a call that the linker may deactivate")
	}
	if in.Op == llvm.OpInvoke && CatchesFaults(r.Fn) {
		r.Unsupported("an invoke that catches asynchronous exceptions")
	}
	if f := callsite.Callee(in); f != nil {
		r.UBIf(r.B.Bool(f.CallConv != in.Call.CallConv && !f.IsIntrinsic()), "the calling conventions of the call and the callee differ")

	}
	if f := in.Callee(); f != nil && f.Linkage == llvm.LinkExternWeak {
		r.UBIf(r.World.Is(r.BlockOf(r.addressOf(f)), memory.Null), "the callee is null")
	}
	args := make([]Value, len(in.Args))
	for i, operand := range in.Args {
		attrs, what := r.knownArgumentAttrs(in, i), fmt.Sprintf("argument %d", i+1)
		if slices.ContainsFunc(impliesNoUndef, attrs.Has) {
			args[i] = r.useDefined(operand, what)
		} else {
			args[i] = r.Use(operand)
		}
		args[i] = r.applyAttributes(args[i], operand.Type(), attrs, what)
	}
	var result Value
	if meaning := r.meaningOf(in); meaning != nil {
		if callsite.Intrinsic(in) == "assume" {
			r.assumeBundles(in)
		} else if len(in.Call.Bundles) > 0 {
			r.Unsupported("an operand bundle on %s", in.Call.Callee.Ref())
		}
		r.Observer.CalledModel(ModelledCall{in, args, r.Path.Cond})
		result = meaning(r, in, args)
		if r.runsOwnAllocator(in) {
			r.interact(describeAllocator(in))
		}
	} else {
		result = r.opaqueCall(in, args)
	}
	r.UBIf(r.B.Bool(AttributeOf(in, llvm.AttrNoReturn) != nil), "a noreturn call returns")
	return r.applyAttributes(r.fastMath(in, result), in.Typ, callsite.ResultAttrs(in), "the result")
}

// CatchesFaults reports whether a function uses structured exception handling, under which even a nounwind callee may reach a pad.
func CatchesFaults(f *llvm.Function) bool {
	personality := SymbolOf(f.Personality)
	return personality != nil && slices.Contains([]string{"__C_specific_handler", "_except_handler3", "_except_handler4"},
		personality.Name) ||
		f.Parent.HasFlag("eh-asynch")
}

// opaqueCall is a call whose callee is known only by its attributes.
func (r *Run) opaqueCall(in *llvm.Instr, args []Value) Value {
	result := r.interact(r.describeCall(in, args))
	if size := AttributeOf(in, llvm.AttrAllocSize); size != nil && in.Typ.IsPointer() && r.TrustsCallees {
		factor := func(i uint64) Lane { return args[i][0].Rewrite(r.Settled) }
		count, unit := factor(size.Int), r.Defined(r.B.BV(1, 1))
		if size.HasInt2 {
			unit = factor(size.Int2)
		}
		bytes, tooLarge := r.product(count.Bits, unit.Bits, in.Typ)
		short := r.B.Not(r.B.Or(count.Poison, unit.Poison, tooLarge, r.B.IsZero(result[0].Bits), r.dereferenceable(result[0], in.Typ, bytes)))
		r.UBIf(r.B.Or(result[0].Poison, short), "the result is smaller than allocsize says")
	}
	return result
}

func (r *Run) describeCall(in *llvm.Instr, args []Value) *Interaction {
	b := r.B
	c := &Interaction{Instr: in, Result: in.Typ, What: "call of " + in.Call.Callee.Ref(),
		Kind: fmt.Sprint(spell(in.Call.Sig), in.Call.CallConv, in.Call.Callee.Type().AddrSpace)}
	c.Promises, c.Tail = PromisesOf(in.Call.Attrs), in.Flags&(llvm.Tail|llvm.MustTail) != 0
	c.alwaysEvent, c.mayGiveUndef = IsConvergent(in), callsite.MayReturnUndef(in) || r.loadsFromStack(in, args)
	if in.Call.ForwardsAll {
		// The call also passes on the arguments that the function does not name (LangRef, "call").
		c.Kind += " ..."
	}
	switch callee := in.Call.Callee.(type) {
	case *llvm.Function:
		c.Name = callee.CanonicalName()
	case *llvm.InlineAsm:
		c.Name, c.alwaysEvent = callee.Ref(), c.alwaysEvent || callee.SideEffect
		if !callee.Unwind {
			c.Flags |= NoUnwind
		}
	default:
		l := r.useDefined(callee, "the callee")[0]
		c.Callee = &l
		r.UBIf(b.And(b.IsZero(l.Bits), b.Bool(!r.nullIsValid(callee.Type()))), "the callee is null")
		if listed := possibleCallees(in); len(listed) > 0 {
			found := b.False()
			for _, f := range listed {
				found = b.Or(found, b.Eq(l.Bits, b.ZExt(r.addressOf(f).Bits, l.Bits.Width())))
			}
			r.UBIf(b.Not(found), "the callee is not among the !callees")
		}
		r.doubtCallee(in, l)
		l = r.Unshifted(l)
	}
	definitions := r.definitionsOf(in)
	if known := r.LibraryAttrs(in); known != nil && callsite.Intrinsic(in) != "" {
		// LLVM replaces whatever is written on the declaration of an intrinsic.
		definitions = []*llvm.Function{known}
	} else if known != nil {
		definitions = append(definitions, known)
	}
	c.Declared = PromisesOf(nil)
	for _, f := range definitions {
		p := PromisesOf(f.Attrs)
		if f.Name == r.Fn.Name && !f.IsDeclaration() || slices.ContainsFunc(r.Runs, func(each *Run) bool { return each.Fn == f }) {
			// Termination cannot be proved by assuming it of a recursive call.
			p.Flags &^= (WillReturn | MustProgress | NoRecurse) &^ r.given.Flags
		}
		if !f.IsDeclaration() {
			p.Flags &^= NoCallback // it has no effect on a function that the module defines
		}
		c.Declared = c.Declared.And(p)
	}
	for _, bundle := range in.Call.Bundles {
		c.Kind += fmt.Sprint(" ", bundle.Tag, "/", len(bundle.Args))
		for i := range c.Declared.Memory {
			c.Declared.Memory[i] |= bundleEffects(bundle.Tag)
		}
	}
	c.Promises = c.Promises.And(c.Declared).Completed()
	if c.Callee != nil && c.Memory[llvm.OtherMem]&llvm.Read == 0 && r.Fn.Parent.Func(AdjustTrampoline) != nil {
		r.UnmodelledIf(b.True(), "the callee may be a trampoline, whose code lies in memory that the call does not read")
	}
	if callsite.IsVolatileIntrinsic(in) {
		// Writing hidden state makes it an event.
		c.Memory[llvm.InaccessibleMem] = llvm.ReadWrite
	}
	if !c.Allows(llvm.ReadWrite) && !c.alwaysEvent {
		// Only a convergent call can synchronise without memory.
		c.Flags |= NoSync
	}
	for i, v := range args {
		c.Args = append(c.Args, r.describeArgument(c, i, v, definitions))
		c.Kind += " " + r.spellOperand(c, in.Args[i])
		if element := in.Call.ArgAttrs[i].Get(llvm.AttrElementType); element != nil {
			c.Kind += " to " + spell(element.Type)
		}
	}
	for _, bundle := range in.Call.Bundles {
		for _, operand := range bundle.Args {
			u := AnyUses
			if bundle.Tag == "deopt" {
				u = Uses{Access: llvm.Read}
			}
			c.Args = append(c.Args, Argument{Value: r.Use(operand), What: "an operand of the bundle", Uses: u})
			c.Kind += " " + r.spellOperand(c, operand)
		}
	}
	r.doubtCall(in)
	return c
}

// loadsFromStack reports whether a call is of an intrinsic such as llvm.vp.load, and may read a stack slot.
// In an excerpt, any memory that may involve undef counts as one.
func (r *Run) loadsFromStack(in *llvm.Instr, args []Value) bool {
	name := callsite.Intrinsic(in)
	return (strings.Contains(name, "load") || strings.Contains(name, "gather")) && (r.UndefMemory || callsite.HasStack(r.Fn) &&
		slices.ContainsFunc(slices.Concat(args...), func(l Lane) bool { return l.Prov != nil && !r.IsStack(r.BlockOf(l)).IsFalse() }))
}

// spellOperand spells what two calls must share in an operand besides its value: its type, and all of a metadata operand.
func (r *Run) spellOperand(c *Interaction, operand llvm.Value) string {
	md, ok := operand.(*llvm.Metadata)
	if !ok {
		return spell(operand.Type())
	}
	r.UnmodelledIf(r.B.Bool(r.OverApproximates && !isKnownByStructure(md)), "the "+c.What+" has a metadata argument that cannot be compared")
	return "metadata " + r.NodeName(md)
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

func (r *Run) describeArgument(c *Interaction, i int, v Value, definitions []*llvm.Function) Argument {
	in := c.Instr
	a := Argument{Value: v, What: fmt.Sprintf("argument %d", i+1), Attrs: r.knownArgumentAttrs(in, i), Type: in.Args[i].Type()}
	a.Uses = r.UsesOf(a.Attrs)
	for _, f := range definitions {
		if i < len(f.Params) {
			a.Uses = a.Uses.and(r.UsesOf(f.Params[i].Attrs))
			a.Returned = a.Returned || f.Params[i].Attrs.Has(llvm.AttrReturned)
		}
	}
	a.Uses = a.Uses.Under(c.Promises, in.Typ)
	a.Returned = (a.Returned || a.Attrs.Has(llvm.AttrReturned)) && a.Type.Equal(in.Typ)
	if !a.Returned && (!in.Typ.IsPointer() || !a.Type.IsPointer()) {
		// Only a result that is one pointer carries the argument's tag.
		a.Captures.Other |= a.Captures.Ret
	}
	if byval := a.Attrs.Get(llvm.AttrByVal); byval != nil {
		size, align := r.World.Address(r.AllocSize(byval.Type)), uint64(1)
		if stated := in.Call.ArgAttrs[i].Get(llvm.AttrAlign); stated != nil {
			align = stated.Int
		}
		a.Copied, a.Value = &Span{r.access(v[0], a.Type, size, align, llvm.Read), size}, nil
	}
	return a
}

// IsConvergent reports whether an instruction is a call with the attribute convergent.
func IsConvergent(in *llvm.Instr) bool {
	return in.Call != nil && AttributeOf(in, llvm.AttrConvergent) != nil
}

// AdjustTrampoline names the intrinsic without which a module cannot call a trampoline of its own.
const AdjustTrampoline = "llvm.adjust.trampoline"
