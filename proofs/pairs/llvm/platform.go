package llvm

import (
	"slices"
	"strconv"
	"strings"

	"github.com/assay-tv/assay/internal/lists"
	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/ir/llvm/callsite"
	exec "github.com/assay-tv/assay/semantics/llvm"
)

// This file checks that the target asks nothing of the processor or of the ABI that the source does not.

// checkPlatform looks at an instruction of the target before it is executed.
func (r *run) checkPlatform(in *llvm.Instr) {
	b, src := r.B, r.pair.src
	switch {
	case in.Op == llvm.OpIntToPtr && r.Layout.HasExternalState(in.Typ.Scalar().AddrSpace):
		r.UnmodelledIf(b.True(), "a pointer made from an integer lacks the external state of its address space")
	case in.Call != nil:
		f := callsite.Callee(in)
		if f != nil && f.IsIntrinsic() && f.CallConv != in.Call.CallConv && !src.callsWithConvention(in) {
			r.UnmodelledIf(b.True(), "the target calls "+f.Ref()+" with another calling convention than the source")
		}
		if in.Callee() != nil && in.Callee().IsIntrinsic() {
			name, isX86 := strings.CutPrefix(in.Callee().Intrinsic(), "x86.")
			if isX86 && r.IsModelledCall(in) && !hasX86Intrinsic(src.Fn, name) {
				r.UnmodelledIf(b.True(), "the processor may lack the instruction for llvm.x86."+name)
			}
		}
	}
	if exec.WalksList(in) && r.OnlyWalksLists() {
		for _, operand := range in.Args {
			if slot := exec.SingleAlloca(operand); slot != nil {
				r.doubtListSize(slot)
			}
		}
	}
}

// callsWithConvention reports whether every call of a function that the run has made has the convention
// of the given call, and there is one. Front ends do call intrinsics with the convention of their platform.
func (r *run) callsWithConvention(like *llvm.Instr) (found bool) {
	for _, s := range r.Steps {
		if s.Instr.Call != nil && exec.CalleeName(s.Instr) == exec.CalleeName(like) {
			if s.Instr.Call.CallConv != like.Call.CallConv {
				return false
			}
			found = true
		}
	}
	return found
}

// x86Levels lists the prefixes of intrinsics. A processor that has one level has the earlier ones.
var x86Levels = []string{"sse", "sse2", "ssse3", "sse41", "avx", "avx2", "avx512"}

// hasX86Intrinsic reports whether any processor that can run a function has the instruction for an intrinsic.
func hasX86Intrinsic(f *llvm.Function, name string) bool {
	levelOf := func(name string) int {
		prefix, _, _ := strings.Cut(name, ".")
		return slices.Index(x86Levels, prefix)
	}
	level := levelOf(name)
	// AVX-512 comes in parts, so one of its intrinsics says nothing about another.
	inParts := x86Levels[level] == "avx512"
	for in := range f.Instrs() {
		if used, ok := strings.CutPrefix(callsite.Intrinsic(in), "x86."); ok &&
			(used == name || !inParts && in.Typ.IsVector() && levelOf(used) >= level) {
			return true
		}
	}
	soft, _ := f.Attrs.Lookup("use-soft-float")
	legal, limited := f.Attrs.Lookup("min-legal-vector-width")
	if width, _ := strconv.Atoi(legal); soft == "true" || limited && width < 512 && strings.HasSuffix(name, ".512") {
		return false
	}
	list, _ := f.Attrs.Lookup("target-features")
	features, needed := strings.Split(list, ","), []string{strings.Replace(x86Levels[level], "41", "4.1", 1)}
	switch {
	case inParts && strings.Contains(name, ".qi."):
		needed = []string{"avx512vl", "avx512vbmi"}
	case inParts:
		needed = []string{"avx512vl", "avx512bw"}
	case level <= levelOf("sse2") && strings.HasPrefix(f.Parent.Triple, "x86_64"):
		features = slices.Insert(features, 0, "+sse", "+sse2")
	}
	// Turning a feature off turns off all that build on it.
	chain := []string{"sse", "sse2", "sse3", "ssse3", "sse4.1", "sse4.2", "avx", "avx2", "avx512f", "avx512bw"}
	if !inParts {
		chain = chain[:slices.Index(chain, needed[0])]
	}
	if slices.ContainsFunc(slices.Concat(chain, needed), func(feature string) bool { return slices.Contains(features, "-"+feature) }) {
		return false
	}
	return lists.All(needed, func(feature string) bool { return slices.Contains(features, "+"+feature) })
}

// No ABI has a va_list that is larger, or more aligned, than AArch64's.
const (
	maxListSize  = 32
	maxListAlign = 8
)

// doubtListSize covers an alloca of the target that may be too small for the machine's va_list.
// One is large enough if it would be on every machine, or if the source uses a list that is no larger.
func (r *run) doubtListSize(list *llvm.Instr) {
	holds := func(size, align uint64) bool {
		return r.AllocSize(list.ElemType) >= size && r.Layout.AccessAlign(list) >= min(align, maxListAlign)
	}
	if holds(maxListSize, maxListAlign) {
		return
	}
	shown := r.B.False()
	for _, s := range r.pair.src.Steps {
		if exec.WalksList(s.Instr) && slices.ContainsFunc(s.Instr.Args, func(a llvm.Value) bool {
			theirs := exec.SingleAlloca(a)
			return theirs != nil && holds(r.AllocSize(theirs.ElemType), r.Layout.AccessAlign(theirs))
		}) {
			shown = r.B.Or(shown, s.Cond)
		}
	}
	r.UnmodelledIf(r.B.Not(shown), "the target's va_list may be smaller or less aligned than the machine needs")
}

// openLists returns how many more calls start a va_list than end one.
func openLists(f *llvm.Function) (open int) {
	for in := range f.Instrs() {
		switch callsite.Intrinsic(in) {
		case "va_start", "va_copy":
			open++
		case "va_end":
			open--
		}
	}
	return open
}

// A call with an exact meaning is not matched with one of the source, but the code generator
// still emits it. So the target must ask for it in a way that the source does.

// checkLibraryABI covers a call of the C library that passes its arguments in a new way.
func (r *run) checkLibraryABI(in *llvm.Instr) {
	if in.Callee() == nil || in.Callee().IsIntrinsic() {
		return
	}
	var sameCallee, others []*llvm.Instr
	for other := range r.pair.wholeFunction(source).Instrs() {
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
			return !slices.ContainsFunc(slices.Concat(sameCallee, others), func(other *llvm.Instr) bool {
				return slices.Contains(platformTraits(other), trait)
			})
		})
	}
	r.UnmodelledIf(r.B.Bool(!known), "the target calls "+in.Callee().Ref()+" in a way that the source does not show the platform to support")
}

// platformTraits lists what a call has that suits the C library of some platforms only.
func platformTraits(in *llvm.Instr) (traits []string) {
	if in.Call.CallConv != "" {
		traits = append(traits, string(in.Call.CallConv))
	}
	for i, arg := range in.Args {
		switch t := arg.Type(); {
		case t.IsPointer() && t.AddrSpace != 0, t.Kind == llvm.TypeFP128:
			traits = append(traits, t.String())
		case i >= len(in.Call.Sig.Fields) && t.IsInt() && !t.Equal(in.Typ):
			// printf("%c", i64 %x) reads an int, which on some platforms is the wrong half.
			traits = append(traits, t.String()+" to "+in.Call.Callee.Ref())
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
