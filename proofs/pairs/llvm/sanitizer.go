package llvm

import (
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/ir/llvm/callsite"
	exec "github.com/assay-tv/assay/semantics/llvm"
	"github.com/assay-tv/assay/semantics/memory"
)

// requireSanitizedReads keeps the target from speculating or widening a load in a function whose
// accesses a sanitizer will check. The check may report a race or an overflow that the source lacks.
func (p *pair) requireSanitizedReads() {
	b, attrs := p.B, p.tgt.Fn.Attrs
	checksBounds := slices.ContainsFunc([]llvm.AttrKind{llvm.AttrSanitizeAddress, llvm.AttrSanitizeHWAddress}, attrs.Has)
	if !checksBounds && !attrs.Has(llvm.AttrSanitizeThread) {
		return
	}
	for _, t := range p.tgt.Touches {
		if t.Mode&llvm.Read == 0 {
			continue
		}
		harmless := p.tgt.Mem.Among(p.World.BlockOf(t.Prov), func(block *memory.Block) bool {
			return block.Byte != nil || block.Unplaced && !(checksBounds && block.Scoped)
		})
		each := p.inSource(p.anyByteOf(t))
		for _, s := range p.src.Touches {
			harmless = b.Or(harmless, b.And(s.Cond, p.Overlaps(s, each)))
		}
		p.Unmodelled(b.And(t.Cond, b.Not(harmless)), "the target reads memory that the source does not access, which a sanitizer may report")
	}
}

// changesShadowABI reports whether two functions, or their calls of one callee, differ in
// noundef under MemorySanitizer, which passes no shadow for a value that has it (LangRef, noundef).
func changesShadowABI(src, tgt *llvm.Function) bool {
	if !tgt.Attrs.Has(llvm.AttrSanitizeMemory) {
		return false
	}
	ours, code := noUndefPatterns(src), []*llvm.Function{tgt}
	for i := 0; i < len(code); i++ {
		// A new callee has no check of its own, and its calls must agree with it.
		for in := range code[i].Instrs() {
			if f := in.Callee(); f != nil && !f.IsDeclaration() && src.Parent.Func(f.Name) == nil && !slices.Contains(code, f) {
				code, ours[f.Name] = append(code, f), noUndefPatterns(f)[self]
			}
		}
		for name, theirs := range noUndefPatterns(code[i]) {
			for _, pattern := range theirs {
				if (i == 0 || name != self) && len(ours[name]) > 0 &&
					!slices.ContainsFunc(ours[name], func(known []bool) bool { return slices.Equal(known, pattern) }) {
					return true
				}
			}
		}
	}
	return false
}

// self stands for a function among its callees. None of them has this name.
const self = "\x00"

// noUndefPatterns lists which of the result and the arguments are noundef, for f itself and for its calls, by the callee's name.
func noUndefPatterns(f *llvm.Function) map[string][][]bool {
	own := []bool{f.RetAttrs.Has(llvm.AttrNoUndef)}
	for _, param := range f.Params {
		own = append(own, param.Attrs.Has(llvm.AttrNoUndef))
	}
	patterns := map[string][][]bool{self: {own}}
	for in := range f.Instrs() {
		// The sanitizer's runtime stands in for the C library, whatever its calls say.
		if callee := in.Callee(); in.Call == nil || callee != nil && (callee.IsIntrinsic() || exec.IsLibrary(callee)) {
			continue
		}
		pattern, name := []bool{callsite.ResultAttrs(in).Has(llvm.AttrNoUndef)}, ""
		for i := range in.Args {
			pattern = append(pattern, callsite.ArgumentAttrs(in, i).Has(llvm.AttrNoUndef))
		}
		if callee := in.Callee(); callee != nil {
			name = callee.Name
		}
		patterns[name] = append(patterns[name], pattern)
	}
	return patterns
}
