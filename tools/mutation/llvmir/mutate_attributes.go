package llvmir

import (
	"math/big"
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
)

// site is a list of attributes, and the type of the value that it is about.
type site struct {
	attrs    *llvm.Attrs
	typ      *llvm.Type
	isResult bool
}

// sites returns the attributes of a call's values, or for a return those of the function's.
func (m mutator) sites(in *llvm.Instr) (all []site) {
	switch {
	case in.Call != nil:
		for i, arg := range in.Args {
			all = append(all, site{&in.Call.ArgAttrs[i], arg.Type(), false})
		}
		all = append(all, site{&in.Call.RetAttrs, in.Typ, true})
	case in.Op == llvm.OpRet:
		return headerSites(m.f)
	}
	return slices.DeleteFunc(all, isUnsized)
}

// headerSites returns the attributes of a function's parameters and result.
func headerSites(f *llvm.Function) (all []site) {
	for _, p := range f.Params {
		all = append(all, site{&p.Attrs, p.Typ, false})
	}
	all = append(all, site{&f.RetAttrs, f.Sig.Elem, true})
	return slices.DeleteFunc(all, isUnsized)
}

func isUnsized(s site) bool { return !s.typ.Sized() }

// toggle adds an attribute, or now and then removes one that is there.
func (m mutator) toggle(attrs *llvm.Attrs, a llvm.Attr) {
	if len(*attrs) > 0 && m.IntN(4) == 0 {
		*attrs = attrs.Without(pick(m.Rand, *attrs...).Kind)
	} else {
		*attrs = attrs.With(a)
	}
}

// attribute changes what is said of a value, in an attribute or a load's metadata.
func (m mutator) attribute(in *llvm.Instr) bool {
	if in.Op == llvm.OpLoad {
		return m.annotate(in)
	}
	sites := m.sites(in)
	if len(sites) == 0 {
		return false
	}
	m.changeValueAttribute(pick(m.Rand, sites...))
	return true
}

func (m mutator) changeValueAttribute(s site) {
	size := uint64(1) << m.IntN(5)
	a := llvm.Attr{Kind: llvm.AttrNoUndef}
	switch t := s.typ.Scalar(); {
	case m.IntN(4) == 0:
	case !s.isResult && m.IntN(10) == 0:
		a.Kind = llvm.AttrReturned
	case t.IsInt():
		a = llvm.Attr{Kind: llvm.AttrRange, Type: t, Ranges: []llvm.Range{m.interval(t)}}
	case t.IsFloat():
		a = llvm.Attr{Kind: llvm.AttrNoFPClass, FPClass: 1 << m.IntN(10)}
	case t.IsPointer():
		a = pick(m.Rand, llvm.Attr{Kind: llvm.AttrNonNull}, llvm.Attr{Kind: llvm.AttrAlign, Int: size},
			llvm.Attr{Kind: llvm.AttrDereferenceable, Int: size}, llvm.Attr{Kind: llvm.AttrDereferenceableOrNull, Int: size})
	}
	m.toggle(s.attrs, a)
}

// interval returns half of the values of a type, or all but one.
func (m mutator) interval(t *llvm.Type) llvm.Range {
	half := new(big.Int).Lsh(big.NewInt(1), uint(t.Bits-1))
	lo := pick(m.Rand, new(big.Int), big.NewInt(1), half)
	hi := new(big.Int).Add(lo, pick(m.Rand, half, big.NewInt(-1)))
	return llvm.Range{Lo: lo, Hi: llvm.IntConst(t, hi).Int}
}

func (m mutator) annotate(load *llvm.Instr) bool {
	a := llvm.Attachment{Kind: "noundef", Node: &llvm.Metadata{ID: -1}}
	switch t := load.Typ; {
	case m.IntN(3) == 0:
	case t.IsPointer():
		a.Kind = "nonnull"
	case t.IsInt():
		r := m.interval(t)
		for _, bound := range []*big.Int{r.Lo, r.Hi} {
			a.Kind, a.Node.Elems = "range", append(a.Node.Elems, &llvm.Metadata{Kind: llvm.MetadataValue, ID: -1, Value: llvm.IntConst(t, bound)})
		}
	}
	if load.Metadata.Get(a.Kind) != nil {
		return false
	}
	load.Metadata = append(slices.Clone(load.Metadata), a)
	return true
}

// promise changes what the function, or a callee at one call, is said not to do.
func (m mutator) promise(in *llvm.Instr) bool {
	if m.IntN(3) > 0 && m.changePointerPromise(m.sites(in)) {
		return true
	}
	attrs := &m.f.Attrs
	if in.Call != nil {
		attrs = &in.Call.Attrs
	} else if !slices.ContainsFunc(in.Parent.Instrs, func(in *llvm.Instr) bool { return hasEffect(in) || in.Op == llvm.OpLoad }) {
		return false // promises about arithmetic teach nothing
	}
	m.changeFunctionPromise(attrs)
	return true
}

// changePointerPromise changes what is not done with one of the pointer arguments, if there is any.
func (m mutator) changePointerPromise(sites []site) bool {
	pointers := slices.DeleteFunc(sites, func(s site) bool { return s.isResult || !s.typ.IsPointer() })
	if len(pointers) == 0 {
		return false
	}
	captures := pick(m.Rand, llvm.CaptureNone, llvm.CaptureAddress, llvm.CaptureProvenance)
	m.toggle(pick(m.Rand, pointers...).attrs, llvm.Attr{
		Kind:     pick(m.Rand, llvm.AttrReadOnly, llvm.AttrWriteOnly, llvm.AttrReadNone, llvm.AttrNoAlias, llvm.AttrCaptures, llvm.AttrNoFree),
		Captures: llvm.Captures{Other: captures, Ret: captures},
	})
	return true
}

func (m mutator) changeFunctionPromise(attrs *llvm.Attrs) {
	a := llvm.Attr{Kind: pick(m.Rand, llvm.AttrMemory, llvm.AttrMemory, llvm.AttrNoUnwind, llvm.AttrWillReturn, llvm.AttrNoReturn, llvm.AttrNoFree)}
	rest := llvm.ModRef(m.IntN(3))
	for location := range a.Memory {
		a.Memory[location] = rest
	}
	a.Memory[llvm.ArgMem] = llvm.ModRef(m.IntN(4))
	m.toggle(attrs, a)
}
