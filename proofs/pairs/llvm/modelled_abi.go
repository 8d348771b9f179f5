package llvm

import (
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/ir/llvm/callsite"
)

// A call with an exact meaning is not matched with one of the source, but the code generator
// still emits it. This file checks that the target asks for it in a way that the source does.

// checkLibraryABI covers a call of the C library that passes its arguments in a new way.
func (r *run) checkLibraryABI(in *llvm.Instr) {
	if in.Callee() == nil || in.Callee().IsIntrinsic() {
		return
	}
	var sameCallee, others []*llvm.Instr
	for other := range r.pair.src.Fn.Instrs() {
		switch f := other.Callee(); {
		case f == nil || f.IsIntrinsic():
		case f.Name == in.Callee().Name && len(other.Args) == len(in.Args):
			sameCallee = append(sameCallee, other)
		default:
			others = append(others, other)
		}
	}
	passesAlike := func(other *llvm.Instr) bool {
		for i, arg := range in.Args {
			if !r.sameABI(callsite.ArgumentAttrs(other, i), callsite.ArgumentAttrs(in, i)) || !arg.Type().Equal(other.Args[i].Type()) {
				return false
			}
		}
		return other.Call.CallConv == in.Call.CallConv && r.sameABI(callsite.ResultAttrs(other), callsite.ResultAttrs(in))
	}
	known := slices.ContainsFunc(sameCallee, passesAlike)
	if len(sameCallee) == 0 || in.Call.Sig.Variadic {
		known = !slices.ContainsFunc(platformTraits(in), func(trait string) bool {
			return !slices.ContainsFunc(slices.Concat(sameCallee, others), func(other *llvm.Instr) bool { return slices.Contains(platformTraits(other), trait) })
		})
	}
	r.UnmodelledIf(r.B.Bool(!known), "the target calls "+in.Callee().Ref()+" in a way that the source does not show the platform to support")
}

// platformTraits lists what a call has that suits the C library of some platforms only.
func platformTraits(in *llvm.Instr) (traits []string) {
	if in.Call.CallConv != "" {
		traits = append(traits, string(in.Call.CallConv))
	}
	for _, arg := range in.Args {
		if t := arg.Type(); t.IsPointer() && t.AddrSpace != 0 || t.Kind == llvm.TypeFP128 {
			traits = append(traits, t.String())
		}
	}
	return traits
}

// requireInlineTransfers keeps the target from turning llvm.memcpy.inline or llvm.memset.inline,
// which never call the C library, into the plain forms, which may.
func (p *pair) requireInlineTransfers() {
	count := func(f *llvm.Function) (inline, plain int) {
		for in := range f.Instrs() {
			switch traits := in.Traits(); {
			case traits.HasAny(llvm.Inline):
				inline++
			case traits.IsBasicTransfer():
				plain++
			}
		}
		return inline, plain
	}
	if inline, plain := count(p.src.Fn); inline > 0 {
		_, now := count(p.tgt.Fn)
		p.Unmodelled(p.B.Bool(now > plain), "the target may call the C library for a copy that the source keeps inline")
	}
}
