package assay

import (
	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics/escape"
)

// summarize returns a copy of m in which each pointer parameter of a definition
// says what its uses may capture, so that a caller can rely on it.
func summarize(m *llvm.Module) *llvm.Module {
	m = m.Clone()
	for _, cycle := range m.BottomUp() {
		var params []*llvm.Param
		for _, f := range cycle {
			if f.HasExactDefinition() && len(llvm.Verify(f)) == 0 {
				for _, param := range f.Params {
					if param.Typ.IsPointer() {
						params = append(params, param)
					}
				}
			}
		}
		summarizeCycle(params)
	}
	return m
}

// summarizeCycle starts the parameters of functions that call each other at
// none, and weakens them until they agree with their uses or with what they declare.
func summarizeCycle(params []*llvm.Param) {
	state := func(param *llvm.Param, c llvm.Captures) {
		param.Attrs = param.Attrs.Without(llvm.AttrCaptures, llvm.AttrNoCapture)
		if c != escape.Everything() {
			param.Attrs = param.Attrs.With(llvm.Attr{Kind: llvm.AttrCaptures, Captures: c})
		}
	}
	declared := make([]llvm.Captures, len(params))
	for i, param := range params {
		declared[i] = escape.Allowed(param.Attrs)
		state(param, llvm.Captures{})
	}
	for changed := true; changed; {
		changed = false
		for i, param := range params {
			before, found := escape.Allowed(param.Attrs), escape.Bound(escape.ArgumentOf(param), escape.LangRef)
			after := llvm.Captures{
				Other: before.Other | found.Other&declared[i].Other,
				Ret:   before.Ret | (found.Ret|found.Other)&declared[i].Ret,
			}
			state(param, after)
			changed = changed || after != before
		}
	}
}
