package llvm

import (
	"slices"
	"strings"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/ir/llvm/callsite"
	exec "github.com/assay-tv/assay/semantics/llvm"
)

// hintAttributes only guide inlining and optimisation, so passes add and drop them freely.
var hintAttributes = []llvm.AttrKind{
	llvm.AttrAlwaysInline, llvm.AttrNoInline, llvm.AttrInlineHint, llvm.AttrCold, llvm.AttrHot, llvm.AttrOptSize, llvm.AttrMinSize,
	llvm.AttrOptNone, llvm.AttrOptDebug, llvm.AttrOptForFuzzing, llvm.AttrNoMerge, llvm.AttrNonLazyBind, llvm.AttrAlign,
}

// modelledAttributes are those of a function that the encoding gives a meaning.
var modelledAttributes = slices.Concat(exec.PromiseAttrs[:], []llvm.AttrKind{
	llvm.AttrMemory, llvm.AttrReadNone, llvm.AttrReadOnly, llvm.AttrWriteOnly, llvm.AttrArgMemOnly, llvm.AttrInaccessibleMemOnly,
	llvm.AttrInaccessibleMemOrArgMemOnly, llvm.AttrConvergent, llvm.AttrNullPointerIsValid, llvm.AttrVScaleRange,
	llvm.AttrAllocKind, llvm.AttrAllocSize,
})

// comparedElsewhere lists the string attributes that are hints, or that requireSameFloatEnvironment compares.
var comparedElsewhere = slices.Concat(fastMathAttributes,
	[]string{"denormal-fp-math", "denormal-fp-math-f32", "min-legal-vector-width", "less-precise-fpmad"})

// inherited lists what the inliner copies from a callee to its caller, which only makes the code more careful,
// and what opt writes from its flags on a function that names no processor.
var (
	inherited = []llvm.AttrKind{
		llvm.AttrSSP, llvm.AttrSSPStrong, llvm.AttrSSPReq, llvm.AttrNoImplicitFloat, llvm.AttrSpeculativeLoadHardening, llvm.AttrNoDuplicate,
	}
	inheritedKeys = []string{"no-jump-tables", "probe-stack", "stack-probe-size", "target-cpu", "target-features", "tune-cpu"}
)

// changedCodegenAttribute returns an attribute that only one of two functions has and that tells the
// code generator or a sanitizer what to emit, such as "target-features" or uwtable. Its effect lies below LLVM IR.
func changedCodegenAttribute(from, to llvm.Attrs) *llvm.Attr {
	for i, a := range to {
		if lacksCodegenAttribute(from, a) && !slices.Contains(inherited, a.Kind) && !slices.Contains(inheritedKeys, a.Key) {
			return &to[i]
		}
	}
	return droppedCodegenAttribute(from, to)
}

// droppedCodegenAttribute returns such an attribute of a function or a call that only the source has.
func droppedCodegenAttribute(from, to llvm.Attrs) *llvm.Attr {
	for i, a := range from {
		strengthened := (a.Kind == llvm.AttrSSP && to.Has(llvm.AttrSSPStrong)) ||
			(a.Kind == llvm.AttrSSP || a.Kind == llvm.AttrSSPStrong) && to.Has(llvm.AttrSSPReq)
		if lacksCodegenAttribute(to, a) && !strengthened {
			return &from[i]
		}
	}
	return nil
}

func lacksCodegenAttribute(attrs llvm.Attrs, a llvm.Attr) bool {
	known := slices.Contains(hintAttributes, a.Kind) || slices.Contains(modelledAttributes, a.Kind) ||
		slices.Contains(comparedElsewhere, a.Key)
	return !known && !slices.ContainsFunc(attrs, func(b llvm.Attr) bool { return sameSetting(a, b) })
}

// changesRegisters reports whether two functions may disagree on the registers in which they pass floats or vectors.
func changesRegisters(from, to *llvm.Function) bool {
	passes := func(test func(*llvm.Type) bool) bool {
		has := func(sig *llvm.Type) bool {
			return sig.Elem.Contains(test) || slices.ContainsFunc(sig.Fields, func(t *llvm.Type) bool { return t.Contains(test) })
		}
		return has(to.Sig) || to.HasInstr(func(in *llvm.Instr) bool {
			return in.Call != nil && callsite.Intrinsic(in) == "" && has(in.Call.Sig)
		})
	}
	differs := func(key string) bool {
		ours, _ := from.Attrs.Lookup(key)
		theirs, _ := to.Attrs.Lookup(key)
		return !sameSetting(llvm.Attr{Key: key, Str: ours}, llvm.Attr{Key: key, Str: theirs})
	}
	isWide := func(t *llvm.Type) bool { return t.IsVector() && to.Parent.Layout.SizeInBits(t) > 256 }
	isFloatOrVector := func(t *llvm.Type) bool { return t.IsFloat() || t.IsVector() }
	return differs("min-legal-vector-width") && passes(isWide) ||
		(differs("target-features") || differs("target-cpu")) && passes(isFloatOrVector)
}

// usesFloatRegisters reports whether a function computes with floats or vectors, which noimplicitfloat keeps passes from bringing in.
func usesFloatRegisters(f *llvm.Function) bool {
	needs := func(v llvm.Value) bool { return v.Type().IsFloat() || v.Type().IsVector() }
	return f.HasInstr(func(in *llvm.Instr) bool { return needs(in) || slices.ContainsFunc(in.Args, needs) })
}

// sameSetting compares two attributes. A feature may be listed twice, as opt's -mattr leaves it.
func sameSetting(a, b llvm.Attr) bool {
	if a.Key == "target-features" && b.Key == a.Key {
		// The last mention of a feature counts.
		features := func(list string) (last []string) {
			for _, feature := range slices.Backward(strings.Split(list, ",")) {
				if !slices.Contains(last, feature) {
					last = append(last, feature)
				}
			}
			return last
		}
		return slices.Equal(features(a.Str), features(b.Str))
	}
	return a.Kind == b.Kind && a.Key == b.Key && a.Str == b.Str && a.Int == b.Int
}
