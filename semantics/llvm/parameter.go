package llvm

import (
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics/internal/memory"
	"github.com/assay-tv/assay/smt"
)

// input is one parameter's value, the same for all runs.
type input struct {
	param *llvm.Param // whose attributes it was made for
	value value
	undef []*smt.Term // per lane
	own   *instance   // the block of a byval or noalias parameter
}

// impliesNoUndef lists the attributes under which undef and poison are undefined behaviour.
var impliesNoUndef = []llvm.AttrKind{llvm.AttrNoUndef, llvm.AttrDereferenceable, llvm.AttrDereferenceableOrNull, llvm.AttrByVal, llvm.AttrSRet}

func mayBeUndef(param *llvm.Param) bool { return !slices.ContainsFunc(impliesNoUndef, param.Attrs.Has) }

// makeInputs gives the context arbitrary arguments for the run's function.
func (r *Run) makeInputs() {
	for _, param := range r.fn.Params {
		r.inputs = append(r.inputs, r.newInput(param))
	}
}

func (r *Run) newInput(param *llvm.Param) input {
	b, name := r.b, param.Ref()
	flag := func(disabled bool, what string) *smt.Term {
		if disabled || !mayBeUndef(param) {
			return b.False()
		}
		r.flags = append(r.flags, b.Var(name+what, smt.Bool))
		return r.flags[len(r.flags)-1]
	}
	in := input{param: param}
	if param.Attrs.Has(llvm.AttrByVal) || param.Attrs.Has(llvm.AttrNoAlias) && param.Typ.IsPointer() {
		in.own = r.newInstance(param.Typ)
	}
	in.value = r.build(param.Typ, func(_ int, t *llvm.Type) lane {
		in.undef = append(in.undef, flag(r.NoUndefInput, " is undef"))
		l := lane{bits: b.Var(name, smt.BV(r.width(t))), poison: flag(r.NoPoisonInput, " is poison")}
		if t.IsPointer() {
			l.prov = r.world.Provenance(r.world.OutsideID("object of "+name), 0)
			r.assumeProvenance(l, t)
			r.addresses = append(r.addresses, l.bits)
		}
		r.numbers = append(r.numbers, l.bits)
		return l
	})
	return in
}

// enter binds the parameters.
func (r *Run) enter() {
	r.promised = promisesOf(r.fn.Attrs).completed()
	for i, param := range r.fn.Params {
		r.paramUses = append(r.paramUses, r.usesOf(param.Attrs))
		if param.Attrs.Has(llvm.AttrByVal) {
			r.paramUses[i].captures = anyUses.captures
		}
	}
	for i, param := range r.fn.Params {
		in := r.inputs[i]
		v := r.build(param.Typ, func(k int, t *llvm.Type) lane {
			l := in.value[k]
			if in.own != nil {
				l = r.ownBlock(in.param, in, l)
			}
			if !in.undef[k].IsFalse() {
				l.bits = r.b.Ite(in.undef[k], r.undef(l.bits), l.bits)
			}
			if param.Typ.Scalar().IsPointer() {
				if param.ID >= memory.MaxTag {
					r.unsupported("a function of more than %d parameters", memory.MaxTag)
				}
				l.prov = r.world.Provenance(r.blockOf(l), tagOf(param))
			}
			return l
		})
		r.define(param, r.applyAttributes(r.env.Computed(param, v), param.Typ, param.Attrs, "argument "+param.Ref()))
	}
}

// parameter returns the value that a scalar parameter has on entry.
func (r *Run) parameter(param *llvm.Param) lane {
	return r.slots[param.ID].defs[0].value[0].rewrite(r.settled)
}

// ownBlock gives a parameter a block that nothing else points to.
// A byval parameter is a copy. Under noalias, no byte that is written is also
// reached in another way, so the bytes behave as those of a separate object.
func (r *Run) ownBlock(param *llvm.Param, in input, l lane) lane {
	byval := param.Attrs.Get(llvm.AttrByVal)
	if byval == nil {
		r.mem.Add(&memory.Block{ID: in.own.id, Name: "*" + param.Ref(), Kind: memory.Restricted})
		l.prov, r.restricted = r.world.Untagged(in.own.id), append(r.restricted, in.own.id)
		return l
	}
	a := allocation{kind: memory.Stack, name: param.Ref(), size: r.world.Address(r.allocSize(byval.Type)), align: r.layout.ABIAlign(byval.Type), t: param.Typ}
	// The copy is as aligned as any function of the context says.
	for i, each := range r.runs {
		if align := each.fn.Params[param.ID].Attrs.Get(llvm.AttrAlign); align != nil && (i == 0 || align.Int > a.align) {
			a.align = align.Int
		}
	}
	l = r.allocate(a, in.own)
	r.claimWhole(r.blockOf(l), r.b.True())
	r.memory, r.copies = r.mem.Begin(r.memory, r.blockOf(l), r.b.True()), append(r.copies, in.own.id)
	return l
}

// leave applies the function's promises about returning.
func (r *Run) leave(result value) value {
	b := r.b
	r.ubIf(b.Bool(r.fn.Attrs.Has(llvm.AttrNoReturn)), "a noreturn function returns")
	for _, param := range r.fn.Params {
		if param.Attrs.Has(llvm.AttrReturned) && !param.Typ.Equal(r.fn.Sig.Elem) && r.overApproximates {
			r.unmodelledIf(b.True(), "returned on a parameter of another type than the result is not modelled")
		}
		if param.Attrs.Has(llvm.AttrReturned) && param.Typ.Equal(r.fn.Sig.Elem) {
			r.ubIf(r.differs(result, r.use(param)), "the function does not return its returned parameter")
			if !r.reference.fn.Params[param.ID].Attrs.Has(llvm.AttrReturned) {
				// Callers may now use the argument in place of the result.
				result = zip(r.use(param), result, func(given, l lane) lane { return r.poisonIf(given, l.poison) })
			}
		}
	}
	result = r.applyAttributes(result, r.fn.Sig.Elem, r.fn.RetAttrs, "the result")
	if r.fn.RetAttrs.Has(llvm.AttrDereferenceable) || r.fn.RetAttrs.Has(llvm.AttrDereferenceableOrNull) {
		for _, l := range result {
			r.ubIf(b.And(r.isStack(r.blockOf(l)), b.NonZero(l.bits)), "the dereferenceable result leads to the function's own stack")
		}
	}
	return result
}

// differs reports whether some lane that is poison in neither value differs, undef aside.
func (r *Run) differs(x, y value) *smt.Term {
	b, found := r.b, r.b.False()
	for i, l := range x.rewrite(r.settled) {
		m := y[i].rewrite(r.settled)
		found = b.Or(found, b.And(b.Not(l.poison), b.Not(m.poison), b.Ne(l.bits, m.bits)))
	}
	return found
}

// abiAttributes change how a value is passed, so both sides must agree on them.
var abiAttributes = []llvm.AttrKind{
	llvm.AttrSignExt, llvm.AttrZeroExt, llvm.AttrInReg, llvm.AttrByVal, llvm.AttrByRef, llvm.AttrSRet,
	llvm.AttrNest, llvm.AttrSwiftSelf, llvm.AttrSwiftAsync, llvm.AttrAlignStack,
}
