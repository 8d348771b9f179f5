package llvm

import (
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics/memory"
	"github.com/assay-tv/assay/smt"
)

// Input is one parameter's value, the same for all runs.
type Input struct {
	param *llvm.Param // whose attributes it was made for
	Value Value
	Undef []*smt.Term // per lane
	Own   *Object     // the block of a byval or noalias parameter
}

// impliesNoUndef lists the attributes under which undef and poison are undefined behaviour.
var impliesNoUndef = []llvm.AttrKind{llvm.AttrNoUndef, llvm.AttrDereferenceable,
	llvm.AttrDereferenceableOrNull, llvm.AttrByVal, llvm.AttrSRet}

// MayBeUndef reports whether a parameter's attributes allow undef and poison.
func MayBeUndef(param *llvm.Param) bool { return !slices.ContainsFunc(impliesNoUndef, param.Attrs.Has) }

// MakeInputs gives the context arbitrary arguments for the run's function.
func (r *Run) MakeInputs() {
	for _, param := range r.Fn.Params {
		r.Inputs = append(r.Inputs, r.newInput(param))
	}
}

func (r *Run) newInput(param *llvm.Param) Input {
	b, name := r.B, param.Ref()
	flag := func(disabled bool, what string) *smt.Term {
		if disabled || !MayBeUndef(param) {
			return b.False()
		}
		r.Flags = append(r.Flags, b.Var(name+what, smt.Bool))
		return r.Flags[len(r.Flags)-1]
	}
	in := Input{param: param}
	if param.Attrs.Has(llvm.AttrByVal) || param.Attrs.Has(llvm.AttrNoAlias) && param.Typ.IsPointer() {
		in.Own = r.NewObject(param.Typ)
	}
	in.Value = r.build(param.Typ, func(_ int, t *llvm.Type) Lane {
		in.Undef = append(in.Undef, flag(r.NoUndefInput, " is undef"))
		l := Lane{Bits: b.Var(name, smt.BV(r.Width(t))), Poison: flag(r.NoPoisonInput, " is poison")}
		if t.IsPointer() {
			l.Prov = r.World.Provenance(r.World.OutsideID("object of "+name), 0)
			r.assumeProvenance(l, t)
			r.Addresses = append(r.Addresses, l.Bits)
		}
		r.Numbers = append(r.Numbers, l.Bits)
		return l
	})
	return in
}

// enter binds the parameters.
func (r *Run) enter() {
	r.Promised = PromisesOf(r.Fn.Attrs).Completed()
	for i, param := range r.Fn.Params {
		r.ParamUses = append(r.ParamUses, r.UsesOf(param.Attrs))
		if param.Attrs.Has(llvm.AttrByVal) {
			r.ParamUses[i].Captures = AnyUses.Captures
		}
	}
	for i, param := range r.Fn.Params {
		in := r.Inputs[i]
		v := r.build(param.Typ, func(k int, t *llvm.Type) Lane {
			l := in.Value[k]
			if in.Own != nil {
				l = r.ownBlock(in.param, in, l)
			}
			if !in.Undef[k].IsFalse() {
				l.Bits = r.B.Ite(in.Undef[k], r.Undef(l.Bits), l.Bits)
			}
			if param.Typ.Scalar().IsPointer() {
				if param.ID >= memory.MaxTag {
					r.Unsupported("a function of more than %d parameters", memory.MaxTag)
				}
				l.Prov = r.World.Provenance(r.BlockOf(l), TagOf(param))
			}
			return l
		})
		r.define(param, r.applyAttributes(r.Env.Computed(param, v), param.Typ, param.Attrs, "argument "+param.Ref()))
	}
}

// Parameter returns the value that a scalar parameter has on entry.
func (r *Run) Parameter(param *llvm.Param) Lane {
	return r.slots[param.ID].defs[0].Value[0].Rewrite(r.Settled)
}

// ownBlock gives a parameter a block that nothing else points to.
// A byval parameter is a copy. Under noalias, no byte that is written is also
// reached in another way, so the bytes behave as those of a separate object.
func (r *Run) ownBlock(param *llvm.Param, in Input, l Lane) Lane {
	byval := param.Attrs.Get(llvm.AttrByVal)
	if byval == nil {
		r.Mem.Add(&memory.Block{ID: in.Own.ID, Name: "*" + param.Ref(), Kind: memory.Restricted})
		l.Prov, r.restricted = r.World.Untagged(in.Own.ID), append(r.restricted, in.Own.ID)
		return l
	}
	a := Allocation{Kind: memory.Stack, name: param.Ref(), Size: r.World.Address(r.AllocSize(byval.Type)),
		Align: r.Layout.ABIAlign(byval.Type), t: param.Typ}
	// The copy is as aligned as any function of the context says.
	for i, each := range r.Runs {
		if align := each.Fn.Params[param.ID].Attrs.Get(llvm.AttrAlign); align != nil && (i == 0 || align.Int > a.Align) {
			a.Align = align.Int
		}
	}
	l = r.allocate(a, in.Own)
	r.noteTurnover(r.BlockOf(l), r.B.True())
	r.Memory, r.Copies = r.Mem.Begin(r.Memory, r.BlockOf(l), r.B.True()), append(r.Copies, in.Own.ID)
	return l
}

// leave applies the function's promises about returning.
func (r *Run) leave(result Value) Value {
	b := r.B
	r.UBIf(b.Bool(r.Fn.Attrs.Has(llvm.AttrNoReturn)), "a noreturn function returns")
	for _, param := range r.Fn.Params {
		if param.Attrs.Has(llvm.AttrReturned) && !param.Typ.Equal(r.Fn.Sig.Elem) && r.OverApproximates {
			r.UnmodelledIf(b.True(), "returned on a parameter of another type than the result is not modelled")
		}
		if param.Attrs.Has(llvm.AttrReturned) && param.Typ.Equal(r.Fn.Sig.Elem) {
			r.UBIf(r.Differs(result, r.Use(param)), "the function does not return its returned parameter")
			if !r.reference.Fn.Params[param.ID].Attrs.Has(llvm.AttrReturned) {
				// Callers may now use the argument in place of the result.
				result = Zip(r.Use(param), result, func(given, l Lane) Lane { return r.PoisonIf(given, l.Poison) })
			}
		}
	}
	result = r.applyAttributes(result, r.Fn.Sig.Elem, r.Fn.RetAttrs, "the result")
	if r.Fn.RetAttrs.Has(llvm.AttrDereferenceable) || r.Fn.RetAttrs.Has(llvm.AttrDereferenceableOrNull) {
		for _, l := range result {
			r.UBIf(b.And(r.IsStack(r.BlockOf(l)), b.NonZero(l.Bits)), "the dereferenceable result leads to the function's own stack")
		}
	}
	return result
}

// Differs reports whether some lane that is poison in neither value differs, undef aside.
func (r *Run) Differs(x, y Value) *smt.Term {
	b, found := r.B, r.B.False()
	for i, l := range x.Rewrite(r.Settled) {
		m := y[i].Rewrite(r.Settled)
		found = b.Or(found, b.And(b.Not(l.Poison), b.Not(m.Poison), b.Ne(l.Bits, m.Bits)))
	}
	return found
}

// WritableBytes returns how many bytes the attribute writable takes to be loaded and stored back on entry.
func WritableBytes(dl *llvm.DataLayout, attrs llvm.Attrs) (size uint64) {
	if !attrs.Has(llvm.AttrWritable) {
		return 0
	}
	for _, a := range attrs {
		switch a.Kind {
		case llvm.AttrSRet, llvm.AttrByRef:
			size = max(size, dl.AllocSize(a.Type))
		case llvm.AttrDereferenceable, llvm.AttrDereferenceableOrNull:
			size = max(size, a.Int)
		}
	}
	return size
}

// ABIAttributes change how a value is passed, so caller and callee must agree on them.
var ABIAttributes = []llvm.AttrKind{
	llvm.AttrSignExt, llvm.AttrZeroExt, llvm.AttrInReg, llvm.AttrByVal, llvm.AttrByRef, llvm.AttrSRet,
	llvm.AttrNest, llvm.AttrSwiftSelf, llvm.AttrSwiftAsync, llvm.AttrAlignStack,
}
