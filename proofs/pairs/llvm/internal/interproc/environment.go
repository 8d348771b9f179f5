package interproc

import (
	"slices"
	"strings"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/ir/llvm/callsite"
)

// canHostCodeOf reports whether the instructions of f mean the same in b, and need no more of the processor.
// In the target, f must also ask nothing of the code generator that b does not, since inlining would hide that.
func (b *body) canHostCodeOf(f *llvm.Function) bool {
	ours := features(b.Function)
	if environment(f) != environment(b.Function) || slices.ContainsFunc(features(f), func(name string) bool {
		return !slices.Contains(ours, name)
	}) {
		return false
	}
	// The features decide in which registers a wide vector is passed.
	if slices.ContainsFunc(ours, func(name string) bool { return !slices.Contains(features(f), name) }) &&
		(b.isTarget && passesWideVector(f.Parent, f.Sig) || f.HasInstr(func(in *llvm.Instr) bool {
			return in.Call != nil && callsite.Intrinsic(in) == "" && definedCallee(in) == nil && passesWideVector(f.Parent, in.Call.Sig)
		})) {
		return false
	}
	return !b.isTarget || !slices.ContainsFunc(f.Attrs, func(a llvm.Attr) bool {
		value, ok := b.Attrs.Lookup(a.Key)
		checksReads := a.Kind == llvm.AttrSanitizeThread || a.Kind == llvm.AttrSanitizeAddress || a.Kind == llvm.AttrSanitizeHWAddress
		return checksReads && !b.Attrs.Has(a.Kind) || a.Kind == llvm.AttrString && !slices.Contains(harmlessKeys, a.Key) && (!ok || value != a.Str)
	})
}

func passesWideVector(m *llvm.Module, sig *llvm.Type) bool {
	isWide := func(t *llvm.Type) bool { return t.IsVector() && !t.Scalable && m.Layout.SizeInBits(t) > 128 }
	return sig.Elem.Contains(isWide) || slices.ContainsFunc(sig.Fields, func(t *llvm.Type) bool { return t.Contains(isWide) })
}

// harmlessKeys are the string attributes in which a callee may differ from its caller: hints, and those that are compared apart.
var harmlessKeys = []string{
	"target-features", "tune-cpu", "min-legal-vector-width", "frame-pointer", "stack-protector-buffer-size", "no-trapping-math", "alloc-family",
}

// features lists the features of the processor that a function turns on.
func features(f *llvm.Function) []string {
	list, _ := f.Attrs.Lookup("target-features")
	var on []string
	if !strings.HasPrefix(list, "-") && !strings.Contains(list, ",-") {
		on = baseFeatures(f.Parent.Triple)
	}
	for feature := range strings.SplitSeq(list, ",") {
		if name, ok := strings.CutPrefix(feature, "+"); ok {
			on = append(on, name)
		} else if name, ok := strings.CutPrefix(feature, "-"); ok {
			on = slices.DeleteFunc(on, func(earlier string) bool { return earlier == name })
		}
	}
	return on
}

// baseFeatures lists the features that every processor of a triple has, unless a function turns some off.
func baseFeatures(triple string) []string {
	if strings.HasPrefix(triple, "x86_64-") {
		return []string{"sse", "sse2"}
	}
	return nil
}

// environment spells the attributes that change what a function's instructions mean.
func environment(f *llvm.Function) string {
	var parts []string
	for _, a := range f.Attrs {
		if text := a.String(); a.Kind == llvm.AttrNullPointerIsValid || a.Kind == llvm.AttrStrictFP || a.Kind == llvm.AttrVScaleRange ||
			strings.Contains(text, "denormal") || strings.HasPrefix(a.Key, "no-builtin") || strings.HasPrefix(a.Key, "aarch64_") ||
			(strings.HasSuffix(a.Key, "-fp-math") || a.Key == "use-soft-float") && a.Str == "true" {
			parts = append(parts, text)
		}
	}
	slices.Sort(parts)
	return strings.Join(parts, " ")
}
