package llvm

import (
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics/internal/memory"
	"github.com/assay-tv/assay/smt"
)

// input is one parameter's value, the same for both sides.
type input struct {
	value value
	undef []*smt.Term // per lane
	own   *instance   // the block of a byval or noalias parameter
}

// impliesNoUndef lists the attributes under which undef and poison are undefined behaviour.
var impliesNoUndef = []llvm.AttrKind{llvm.AttrNoUndef, llvm.AttrDereferenceable, llvm.AttrDereferenceableOrNull, llvm.AttrByVal, llvm.AttrSRet}

func mayBeUndef(param *llvm.Param) bool { return !slices.ContainsFunc(impliesNoUndef, param.Attrs.Has) }

func (p *pair) newInput(param *llvm.Param) input {
	b, name, r := p.b, param.Ref(), p.src
	flag := func(disabled bool, what string) *smt.Term {
		if disabled || !mayBeUndef(param) {
			return b.False()
		}
		p.flags = append(p.flags, b.Var(name+what, smt.Bool))
		return p.flags[len(p.flags)-1]
	}
	var in input
	if param.Attrs.Has(llvm.AttrByVal) || param.Attrs.Has(llvm.AttrNoAlias) && param.Typ.IsPointer() {
		in.own = r.newInstance(param.Typ)
	}
	in.value = r.build(param.Typ, func(_ int, t *llvm.Type) lane {
		in.undef = append(in.undef, flag(p.NoUndefInput, " is undef"))
		l := lane{bits: b.Var(name, smt.BV(r.width(t))), poison: flag(p.NoPoisonInput, " is poison")}
		if t.IsPointer() {
			l.prov = p.world.Provenance(p.world.OutsideID("object of "+name), 0)
			r.assumeProvenance(l, t)
			p.addresses = append(p.addresses, l.bits)
		}
		p.numbers = append(p.numbers, l.bits)
		return l
	})
	return in
}

// enter binds the parameters.
func (r *run) enter(inputs []input) {
	r.promised = promisesOf(r.top.Attrs).completed()
	for i, param := range r.top.Params {
		r.paramUses = append(r.paramUses, r.usesOf(param.Attrs))
		if param.Attrs.Has(llvm.AttrByVal) {
			r.paramUses[i].captures = anyUses.captures
		}
	}
	for i, param := range r.top.Params {
		in := inputs[i]
		v := r.build(param.Typ, func(k int, t *llvm.Type) lane {
			l := in.value[k]
			if in.own != nil {
				l = r.ownBlock(r.src.top.Params[i], in, l)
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
		r.define(param, r.applyAttributes(r.mark(param, v), param.Typ, param.Attrs, "argument "+param.Ref()))
	}
}

// parameter returns the value that a scalar parameter has on entry.
func (r *run) parameter(param *llvm.Param) lane {
	return r.slots[param.ID].defs[0].value[0].rewrite(r.settled)
}

// ownBlock gives a parameter of the source a block that nothing else points to.
// A byval parameter is a copy. Under noalias, no byte that is written is also
// reached in another way, so the bytes behave as those of a separate object.
func (r *run) ownBlock(param *llvm.Param, in input, l lane) lane {
	byval := param.Attrs.Get(llvm.AttrByVal)
	if byval == nil {
		r.mem.Add(&memory.Block{ID: in.own.id, Name: "*" + param.Ref(), Kind: memory.Restricted})
		l.prov, r.restricted = r.world.Untagged(in.own.id), append(r.restricted, in.own.id)
		return l
	}
	a := allocation{kind: memory.Stack, name: param.Ref(), size: r.world.Address(r.allocSize(byval.Type)), align: r.layout.ABIAlign(byval.Type), t: param.Typ}
	for _, side := range r.runs() {
		if align := side.top.Params[param.ID].Attrs.Get(llvm.AttrAlign); align != nil && (side.isSource() || align.Int > a.align) {
			a.align = align.Int
		}
	}
	l = r.allocate(a, in.own)
	r.claimWhole(r.blockOf(l), r.b.True())
	r.memory, r.copies = r.mem.Begin(r.memory, r.blockOf(l), r.b.True()), append(r.copies, in.own.id)
	return l
}

// leave applies the function's promises about returning.
func (r *run) leave(result value) value {
	b := r.b
	r.ubIf(b.Bool(r.fn.Attrs.Has(llvm.AttrNoReturn)), "a noreturn function returns")
	for _, param := range r.fn.Params {
		if param.Attrs.Has(llvm.AttrReturned) && !param.Typ.Equal(r.fn.Sig.Elem) && !r.isSource() {
			r.unmodelledIf(b.True(), "returned on a parameter of another type than the result is not modelled")
		}
		if param.Attrs.Has(llvm.AttrReturned) && param.Typ.Equal(r.fn.Sig.Elem) {
			r.ubIf(r.differs(result, r.use(param)), "the function does not return its returned parameter")
			if r.fn == r.top && !r.src.top.Params[param.ID].Attrs.Has(llvm.AttrReturned) {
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
func (r *run) differs(x, y value) *smt.Term {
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

func (r *run) sameABI(x, y llvm.Attrs) bool {
	return !slices.ContainsFunc(abiAttributes, func(kind llvm.AttrKind) bool {
		a, b := x.Get(kind), y.Get(kind)
		return (a == nil) != (b == nil) || a != nil && a.Int != b.Int || a != nil && a.Type != nil && b.Type != nil && r.allocSize(a.Type) != r.allocSize(b.Type)
	})
}

// compareCopyAlignments checks the alignment of a byval copy, which decides where it lies among the arguments.
// A change may be harmless if every use of the function is in the module, or if both fit any stack slot.
func (r *run) compareCopyAlignments(cs *checks, from, to llvm.Attrs, local bool, where string) {
	if !from.Has(llvm.AttrByVal) || !to.Has(llvm.AttrByVal) {
		return
	}
	align := func(attrs llvm.Attrs) uint64 {
		if stated := attrs.Get(llvm.AttrAlign); stated != nil {
			return stated.Int
		}
		return r.layout.ABIAlign(attrs.Get(llvm.AttrByVal).Type)
	}
	same := r.b.Bool(align(from) == align(to))
	if local || max(align(from), align(to)) <= uint64(r.layout.PointerBits(0)/8) {
		cs.addOpen("the target changes the alignment of a byval copy, which caller and callee must agree on", same)
	} else {
		cs.add("target changes the alignment of a byval copy"+where, same)
	}
}

// unprovable lists the attributes of values that the target may keep or drop,
// but that running the two bodies cannot justify adding.
var unprovable = []llvm.AttrKind{llvm.AttrNoAlias, llvm.AttrInitializes, llvm.AttrDeadOnUnwind, llvm.AttrDeadOnReturn, llvm.AttrWritable}

// addedAttribute returns one of kinds that only to has, or has in another form.
func addedAttribute(from, to llvm.Attrs, kinds []llvm.AttrKind) *llvm.Attr {
	for _, kind := range kinds {
		if a := to.Get(kind); a != nil && (!from.Has(kind) || from.Get(kind).String() != a.String()) {
			return a
		}
	}
	return nil
}

// dependsOnLayout reports whether a function has a pointer other than a callee, or a bitcast of a vector.
func dependsOnLayout(f *llvm.Function) bool {
	holdsPointer := func(v llvm.Value) bool { return v.Type().Contains((*llvm.Type).IsPointer) }
	for in := range f.Instrs() {
		isExpression := func(v llvm.Value) bool { c, ok := v.(*llvm.Const); return ok && c.Expr != nil }
		if holdsPointer(in) || slices.ContainsFunc(in.Args, holdsPointer) || slices.ContainsFunc(in.Args, isExpression) ||
			in.Op == llvm.OpBitCast && (in.Typ.IsVector() || in.Args[0].Type().IsVector()) {
			return true
		}
	}
	return false
}

// compareSignatures checks what running the two bodies does not.
func (p *pair) compareSignatures() {
	b, from, to := p.b, p.src.top, p.tgt.top
	if !from.Sig.Equal(to.Sig) {
		p.tgt.unsupported("a change of signature (%s to %s)", from.Sig, to.Sig)
	}
	if from.Parent.Layout.Text != to.Parent.Layout.Text {
		p.tgt.unsupported("a change of data layout")
	}
	for _, r := range p.runs() {
		if m := r.top.Parent; m.Layout.Unknown && dependsOnLayout(r.top) {
			r.unsupported("a module for %s that states no data layout", m.Triple)
		}
	}
	p.approximate(b.Bool(isLibrary(from)), from.Ref()+" is a library function, of which compilers know more than its body says")
	sameABI := p.src.sameABI(from.RetAttrs, to.RetAttrs)
	added := addedAttribute(from.RetAttrs, to.RetAttrs, unprovable)
	if added != nil && added.Kind == llvm.AttrNoAlias && returnsFresh(p.tgt.top, p.tgt.allocates) {
		added = nil
	}
	for i, param := range from.Params {
		sameABI = sameABI && p.src.sameABI(param.Attrs, to.Params[i].Attrs)
		var aligned checks
		p.src.compareCopyAlignments(&aligned, param.Attrs, to.Params[i].Attrs, from.Linkage.IsLocal(), ", in "+param.Ref())
		p.requireAll(b.True(), aligned)
		if a := addedAttribute(param.Attrs, to.Params[i].Attrs.Without(llvm.AttrInitializes), unprovable); a != nil {
			added = a
		}
	}
	if from.CallConv != to.CallConv && from.Linkage.IsLocal() {
		p.tgt.unsupported("a change of calling convention")
	}
	p.require("target passes its arguments or result in another way", b.Bool(sameABI && from.CallConv == to.CallConv))
	p.require("target changes whether null is a valid address", b.Bool(from.Attrs.Has(llvm.AttrNullPointerIsValid) == to.Attrs.Has(llvm.AttrNullPointerIsValid)))
	if a := addedAttribute(from.Attrs, to.Attrs, []llvm.AttrKind{llvm.AttrSpeculatable, llvm.AttrNoCreateUndefOrPoison, llvm.AttrNoCallback,
		llvm.AttrVScaleRange, llvm.AttrAllocKind, llvm.AttrAllocSize}); a != nil {
		added = a
	}
	if added != nil {
		p.unmodelled(b.True(), "the target adds the attribute "+added.String()+", which assay cannot justify")
	}
	if a := changedCodegenAttribute(from.Attrs, to.Attrs); a != nil {
		p.unmodelled(b.True(), "only one side has the attribute "+a.String()+", whose effect on the generated code is not modelled")
	}
	p.unmodelled(b.Bool(changesRegisters(from, to)), "the target's processor may pass floats or vectors in other registers")
	p.unmodelled(b.Bool(from.Sig.Variadic && openLists(from) != openLists(to)), "the target's calls of llvm.va_end do not match the source's")
	if from.Attrs.Has(llvm.AttrNoImplicitFloat) {
		p.unmodelled(b.Bool(usesFloatRegisters(to) && !usesFloatRegisters(from)), "the target brings floats or vectors into a noimplicitfloat function")
	}
	for _, r := range p.runs() {
		for _, kind := range []llvm.AttrKind{llvm.AttrNaked, llvm.AttrPresplitCoroutine} {
			if r.top.Attrs.Has(kind) {
				r.unsupported("the attribute %s", kind)
			}
		}
		if r.top.Prologue != nil {
			r.unsupported("prologue data")
		}
	}
}
