package mir

import (
	"fmt"
	"strings"

	"github.com/assay-tv/assay/ir/llvm"
)

func (m *Module) declaration(f *Function) *llvm.Function {
	if m.IR == nil {
		return nil
	}
	return m.IR.Func(f.Name)
}

// Attributes returns, as text, the attributes of f's IR function, of its result and of its parameters.
func (m *Module) Attributes(f *Function) string {
	decl := m.declaration(f)
	if decl == nil {
		return ""
	}
	lists := []llvm.Attrs{decl.Attrs, decl.RetAttrs}
	for _, p := range decl.Params {
		lists = append(lists, p.Attrs)
	}
	return fmt.Sprintf("%q", lists)
}

// Objects returns the parameters and instructions of f's IR function if a memory
// operand names one of them, and otherwise "". Alias analysis looks there for what it is.
func (m *Module) Objects(f *Function) string {
	decl, names := m.declaration(f), false
	for in := range f.Instrs() {
		names = names || strings.Contains(in.Memory, "%ir.")
	}
	if decl == nil || !names {
		return ""
	}
	var text strings.Builder
	fmt.Fprintln(&text, decl.Params)
	for in := range decl.Instrs() {
		fmt.Fprintln(&text, in)
	}
	return text.String()
}
