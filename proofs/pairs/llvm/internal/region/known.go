package region

import (
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/ir/llvm/callsite"
)

// This file says what an excerpt may assume of each input, by the attributes of its parameter.

// valueAttrs returns the attributes that stay true of a value, whatever becomes of memory.
func valueAttrs(attrs llvm.Attrs) (kept llvm.Attrs) {
	for _, a := range attrs {
		if slices.Contains(ValueAttrs(), a.Kind) {
			kept = kept.With(a)
		}
		switch a.Kind {
		case llvm.AttrDereferenceable, llvm.AttrDereferenceableOrNull, llvm.AttrByVal, llvm.AttrSRet:
			kept = kept.With(llvm.Attr{Kind: llvm.AttrNoUndef})
		}
	}
	return kept
}

// ValueAttrs are the attributes that speak of a value alone. The two functions' results may differ in them.
func ValueAttrs() []llvm.AttrKind {
	return []llvm.AttrKind{llvm.AttrNoUndef, llvm.AttrNonNull, llvm.AttrRange, llvm.AttrNoFPClass, llvm.AttrAlign}
}

// knownAttrs returns what is said of an input where it is defined.
func (d *draft) knownAttrs(x *expr) llvm.Attrs {
	var stated llvm.Attrs
	in, dl := x.instr(), d.src.Parent.Layout
	if x.op != nil {
		in = x.op.Instr
	}
	param, isParam := x.value.(*llvm.Param)
	switch {
	case isParam:
		stated = param.Attrs
	case x.op != nil && x.op.class == pure:
	case in.Op == llvm.OpFreeze:
		stated = llvm.Attrs{{Kind: llvm.AttrNoUndef}}
	case isFixedAlloca(in):
		stated = llvm.Attrs{{Kind: llvm.AttrAlign, Int: dl.AccessAlign(in)}, {Kind: llvm.AttrNoUndef}}
		if size := dl.AllocSize(in.ElemType); size > 0 {
			stated = append(stated, llvm.Attr{Kind: llvm.AttrDereferenceable, Int: size})
		}
	case in.Call != nil && x.kind == state:
		stated = callsite.ResultAttrs(in)
	case in.Op == llvm.OpLoad:
		stated = loadAttrs(in, x.kind == state)
	}
	attrs := valueAttrs(stated)
	if !attrs.Has(llvm.AttrNoUndef) && d.isDefined(d.at, x) {
		attrs = attrs.With(llvm.Attr{Kind: llvm.AttrNoUndef})
	}
	// The extent of an object is all that a pure instruction can tell of it. An access needs it to be alive too.
	for _, kind := range [...]llvm.AttrKind{llvm.AttrDereferenceable, llvm.AttrDereferenceableOrNull} {
		if a := stated.Get(kind); a != nil && (d.isLemma || isParam && d.at.region != nil && !d.mayHaveFreed(d.at.anchors[source])) {
			attrs = attrs.With(*a)
		}
	}
	if o := d.src.objects[x.value]; o != nil && isParam && !d.isLemma && !o.hasEscaped(d.at.region) {
		attrs = attrs.With(llvm.Attr{Kind: llvm.AttrNoAlias})
	}
	return attrs
}

// loadAttrs turns the metadata of a load into attributes. Only a load that is known to have run is held to its !noundef.
func loadAttrs(load *llvm.Instr, hasRun bool) (attrs llvm.Attrs) {
	for _, md := range load.Metadata {
		switch ends := md.Node.Elems; {
		case md.Kind == "nonnull" && load.Typ.IsPointer():
			attrs = append(attrs, llvm.Attr{Kind: llvm.AttrNonNull})
		case md.Kind == "noundef" && hasRun:
			attrs = append(attrs, llvm.Attr{Kind: llvm.AttrNoUndef})
		case md.Kind == "range" && len(ends) == 2 && ends[0].Int() != nil && ends[1].Int() != nil:
			span := llvm.Range{Lo: ends[0].Int().Int, Hi: ends[1].Int().Int}
			attrs = append(attrs, llvm.Attr{Kind: llvm.AttrRange, Type: load.Typ.Scalar(), Ranges: []llvm.Range{span}})
		}
	}
	return attrs
}

// mayHaveFreed reports whether the source may have called a function, or waited for a thread, before an instruction.
func (p *proof) mayHaveFreed(in *llvm.Instr) bool {
	if p.freeingCalls == nil {
		var calls []*llvm.Instr
		for other := range p.src.Instrs() {
			harmless := p.src.classes[other.ID] != anchored || written(other) != nil ||
				other.Call != nil && callsite.Has(other, llvm.AttrNoFree) && callsite.Has(other, llvm.AttrNoSync)
			if !harmless && (other.Call != nil || other.Ordering != llvm.NotAtomic) {
				calls = append(calls, other)
			}
		}
		found := p.src.reachOf(calls)
		p.freeingCalls = &found
	}
	return p.freeingCalls.holds(in)
}
