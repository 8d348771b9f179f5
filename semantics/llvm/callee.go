package llvm

import (
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/ir/llvm/callsite"
	"github.com/assay-tv/assay/semantics"
)

// libraryCall returns the name and signature of the callee if it may be a
// function of the C library. A signature such as "p(pi)" has a letter for the
// result and each parameter: v, p, i, f, or ? for another type; "." ends a variadic one.
func (r *Run) libraryCall(in *llvm.Instr) (name, signature string) {
	f := callsite.Callee(in)
	if f == nil || f.IsIntrinsic() || f.Linkage.IsLocal() ||
		AttributeOf(in, llvm.AttrNoBuiltin) != nil && !in.Call.Attrs.Has(llvm.AttrBuiltin) {
		return "", ""
	}
	// A function that calls itself gets no help from knowing what it should do, and a weak one may be missing.
	if f.Name == r.Fn.Name || f.Linkage == llvm.LinkExternWeak {
		return "", ""
	}
	for _, key := range []string{"no-builtins", "no-builtin-" + f.Name} {
		if _, ok := r.Fn.Attrs.Lookup(key); ok {
			return "", ""
		}
	}
	if triple := r.triple(); !hasLibraryFunction(triple, f.Name) || !hasLibraryIntegers(triple, f) {
		return "", ""
	}
	return f.Name, signatureOf(f.Sig)
}

func signatureOf(sig *llvm.Type) string {
	letter := func(t *llvm.Type) string {
		kinds := []bool{t.IsVoid(), t.IsPointer(), t.IsInt(), t.IsFloat(), true}
		return string("vpif?"[slices.Index(kinds, true)])
	}
	signature := letter(sig.Elem) + "("
	for _, t := range sig.Fields {
		signature += letter(t)
	}
	if sig.Variadic {
		signature += "."
	}
	return signature + ")"
}

// definitionsOf returns the callee, and its definition in the module of the reference if that is another.
// What the reference says of a callee is true in every run.
func (r *Run) definitionsOf(in *llvm.Instr) []*llvm.Function {
	f := callsite.Callee(in)
	if f == nil {
		return nil
	}
	if g := r.reference.Fn.Parent.Func(f.Name); g != nil && g != f && !f.IsDeclaration() && !g.IsDeclaration() && g.Sig.Equal(f.Sig) {
		return []*llvm.Function{f, g}
	}
	return []*llvm.Function{f}
}

func (r *Run) knownArgumentAttrs(in *llvm.Instr, i int) llvm.Attrs {
	attrs := callsite.ArgumentAttrs(in, i)
	if known := r.LibraryAttrs(in); known != nil && i < len(known.Params) {
		attrs = slices.Concat(known.Params[i].Attrs, attrs)
	}
	return attrs
}

const mismatchReason = "what a call does at another type than its callee's depends on the target machine"

// doubtCall notes when more is known about a callee than its attributes say.
func (r *Run) doubtCall(in *llvm.Instr) {
	switch f := in.Callee(); {
	case len(in.Call.Bundles) > 0:
		r.ApproximateIf(r.B.True(), "the operand bundle "+in.Call.Bundles[0].Tag+" is known only by its operands")
	case AttributeOf(in, llvm.AttrAllocKind) != nil:
		r.ApproximateIf(r.B.True(), "an allocation of unknown size is not modelled")
	case f == nil:
	case callsite.Callee(in) == nil:
		r.ApproximateIf(r.B.True(), mismatchReason)
	case f.IsIntrinsic() && !slices.Contains([]string{"trap", "debugtrap", "ubsantrap", "sideeffect"}, f.Intrinsic()):
		r.ApproximateIf(r.B.True(), f.Ref()+" is known only by its attributes")
	case !f.IsDeclaration() && !f.IsInterposable():
		r.ApproximateAsIf(semantics.CalleeBody, r.B.True(), "the body of "+f.Ref()+" is not followed")
	case IsLibrary(f) || r.isMathFunction(in):
		r.ApproximateIf(r.B.True(), "the library function "+f.Ref()+" is known only by its attributes")
	}
}

// possibleCallees lists the functions in a call's !callees, unless it holds anything else too.
func possibleCallees(in *llvm.Instr) []llvm.Value {
	var callees []llvm.Value
	if list := in.Metadata.Get("callees"); list != nil {
		for _, md := range list.Elems {
			if md == nil {
				continue // a function that was deleted
			} else if SymbolOf(md.Value) == nil {
				return nil
			}
			callees = append(callees, md.Value)
		}
	}
	return callees
}

// doubtCallee notes when an indirect call reaches a function whose declaration would matter.
func (r *Run) doubtCallee(in *llvm.Instr, callee Lane) {
	for _, f := range r.Fn.Parent.Funcs {
		l, named := r.Globals[f.Name]
		switch {
		case !named || l.Bits.Sort() != callee.Bits.Sort():
		case !f.Sig.Equal(in.Call.Sig) || f.CallConv != in.Call.CallConv:
			r.ApproximateIf(r.B.Eq(l.Bits, callee.Bits), mismatchReason)
		case !f.IsDeclaration() || IsLibrary(f) || len(f.Attrs)+len(f.RetAttrs) > 0 || slices.ContainsFunc(f.Params, func(p *llvm.Param) bool {
			return len(p.Attrs) > 0
		}):
			r.ApproximateIf(r.B.Eq(l.Bits, callee.Bits), "what is known of "+f.Ref()+" is not used where it is called indirectly")
		}
	}
}
