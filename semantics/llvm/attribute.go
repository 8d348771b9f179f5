package llvm

import (
	"math/big"
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics"
	"github.com/assay-tv/assay/smt"
)

// applyAttributes gives a parameter, argument or result the attributes that constrain its
// value. Those about what is done with it are read by UsesOf, and those about how it is passed by sameABI.
func (r *Run) applyAttributes(v Value, t *llvm.Type, attrs llvm.Attrs, what string) Value {
	for _, a := range attrs {
		switch a.Kind {
		case llvm.AttrRange:
			v = r.limitTo(v, a.Ranges)
		case llvm.AttrNoFPClass:
			v = r.excludeClasses(v, t, a.FPClass)
		case llvm.AttrNonNull:
			v = r.limitToNonNull(v, t.Scalar())
		case llvm.AttrAlign:
			if !attrs.Has(llvm.AttrByVal) {
				v = r.limitToAligned(v, t.Scalar(), a.Int)
			}
		case llvm.AttrInAlloca, llvm.AttrPreallocated, llvm.AttrSwiftError:
			r.Unsupported("the attribute %s", a.Kind)
		}
	}
	if slices.ContainsFunc(impliesNoUndef, attrs.Has) {
		v = r.demand(v, what)
	}
	for _, a := range attrs {
		switch a.Kind {
		case llvm.AttrDereferenceable, llvm.AttrDereferenceableOrNull:
			r.demandDereferenceable(v, t.Scalar(), a.Int, a.Kind == llvm.AttrDereferenceableOrNull, what)
		case llvm.AttrSRet, llvm.AttrByRef:
			r.demandDereferenceable(v, t.Scalar(), r.StoreSize(a.Type), false, what)
		}
		if a.Kind == llvm.AttrSRet && !attrs.Has(llvm.AttrAlign) {
			r.UBIf(r.B.Not(r.Mem.Aligned(r.Pointer(v[0], t), r.Layout.ABIAlign(a.Type))), what+" is misaligned")
		}
		// Without a size writable says nothing, and with byval it is about the copy.
		if a.Kind == llvm.AttrWritable && WritableBytes(r.Layout, attrs) > 0 && !attrs.Has(llvm.AttrByVal) ||
			a.Kind == llvm.AttrSRet && r.StoreSize(a.Type) > 0 {
			r.UBIf(r.B.And(r.B.Not(v[0].Poison), r.Mem.ReadOnly(r.BlockOf(v[0]))), what+" is not writable")
		}
	}
	return v
}

func (r *Run) limitToNonNull(v Value, t *llvm.Type) Value {
	return v.Each(func(l Lane) Lane { return r.PoisonIf(l, r.B.IsZero(r.address(l, t))) })
}

func (r *Run) limitToAligned(v Value, t *llvm.Type, align uint64) Value {
	return v.Each(func(l Lane) Lane { return r.PoisonIf(l, r.B.Not(r.Mem.Aligned(r.Pointer(l, t), align))) })
}

func (r *Run) demandDereferenceable(v Value, t *llvm.Type, size uint64, orNull bool, what string) {
	b := r.B
	for _, l := range v {
		fits := b.Bool(r.World.Width() >= 64 || size>>r.World.Width() == 0)
		ok := b.Or(b.And(fits, r.dereferenceable(l, t, r.World.Address(size))), b.And(b.Bool(orNull), b.IsZero(l.Bits)))
		r.UBIf(b.Not(ok), what+" is not dereferenceable")
	}
}

// limitTo makes each lane poison unless it lies in one of the ranges, which may wrap.
func (r *Run) limitTo(v Value, ranges []llvm.Range) Value {
	b := r.B
	return v.Each(func(l Lane) Lane {
		number := func(n *big.Int) *smt.Term { return b.Const(l.Bits.Sort(), smt.FromBig(l.Bits.Sort(), n)) }
		inside := b.False()
		for _, span := range ranges {
			lo := number(span.Lo)
			inside = b.Or(inside, b.Ult(b.Sub(l.Bits, lo), b.Sub(number(span.Hi), lo)))
		}
		return r.PoisonIf(l, b.Not(inside))
	})
}

// inertMetadata lists the kinds that have no bearing on what an instruction does.
var inertMetadata = []string{
	"dbg", "prof", "unpredictable", "nontemporal", "annotation", "srcloc", "DIAssignID", "llvm.loop", "irr_loop",
	"make.implicit", "nosanitize", "pcsections", "heapallocsite", "memprof", "callsite", "inline_history", "func_sanitize",
}

// applyMetadata gives an instruction's result the meaning of its attachments.
func (r *Run) applyMetadata(in *llvm.Instr, v Value) Value {
	var dereferenceable []llvm.Attachment // these imply noundef, so they come after all that gives poison
	for _, md := range in.Metadata {
		switch {
		case md.Kind == "range":
			v = r.limitTo(v, r.metadataRanges(md.Node))
		case md.Kind == "fpmath":
			r.licensedIf(semantics.SourceLicence, r.B.True(), rewriteReason)
		case md.Kind == "nonnull" && in.Typ.Scalar().IsPointer():
			v = r.limitToNonNull(v, in.Typ.Scalar())
		case md.Kind == "align" && in.Typ.IsPointer():
			v = r.limitToAligned(v, in.Typ, r.metadataNumber(md))
		case (md.Kind == "dereferenceable" || md.Kind == "dereferenceable_or_null") && in.Typ.IsPointer():
			dereferenceable = append(dereferenceable, md)
		case slices.Contains(AssertionKinds, md.Kind):
			// These relate the instruction to others, which is left to the environment.
		case md.Kind == "noundef" && in.Op == llvm.OpLoad:
			// This comes last. The LangRef gives it no meaning on any other instruction.
		case md.Kind != "callees" && !slices.Contains(inertMetadata, md.Kind):
			r.Unsupported("the metadata !%s", md.Kind)
		}
	}
	for _, md := range dereferenceable {
		v = r.demand(v, "the loaded pointer")
		r.demandDereferenceable(v, in.Typ, r.metadataNumber(md), md.Kind == "dereferenceable_or_null", "the loaded pointer")
	}
	if in.Metadata.Get("noundef") != nil {
		v = r.demand(v, "the !noundef result")
	}
	return v
}

func (r *Run) metadataNumber(md llvm.Attachment) uint64 {
	if len(md.Node.Elems) != 1 || md.Node.Elems[0].Int() == nil {
		r.Unsupported("a malformed !%s", md.Kind)
	}
	return md.Node.Elems[0].Int().Int.Uint64()
}

func (r *Run) metadataRanges(md *llvm.Metadata) []llvm.Range {
	var ranges []llvm.Range
	for ends := range slices.Chunk(md.Elems, 2) {
		if len(ends) < 2 || ends[0].Int() == nil || ends[1].Int() == nil {
			r.Unsupported("a malformed !range")
		}
		ranges = append(ranges, llvm.Range{Lo: ends[0].Int().Int, Hi: ends[1].Int().Int})
	}
	return ranges
}
