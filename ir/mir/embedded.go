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
	if decl := m.declaration(f); decl != nil {
		return attributesOf(decl)
	}
	return ""
}

func attributesOf(decl *llvm.Function) string {
	return fmt.Sprintf("%q", append([]llvm.Attrs{decl.Attrs, decl.RetAttrs}, decl.ParamAttrs()...))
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

// Declarations returns, by name and as text, what the IR says of each symbol that f names and
// the module only declares; for any other the text is "".
// The linker, and llc when it forms an address or a call, rely on that.
func (m *Module) Declarations(f *Function) map[string]string {
	if m.IR == nil {
		return nil
	}
	names, texts := f.namedGlobals(), map[string]string{}
	for in := range f.Instrs() {
		for _, o := range in.Args {
			if _, routine, ok := strings.Cut(o.Text, ") &"); ok { // as in "target-flags(riscv-call) &memcpy"
				names[strings.Trim(routine, `"`)] = true
			}
		}
	}
	for name := range names {
		texts[name] = ""
		if callee := m.IR.Func(name); callee != nil && callee.IsDeclaration() {
			texts[name] = fmt.Sprintln(linkingOf(&callee.Symbol), callee.CallConv, callee.Sig, attributesOf(callee))
		} else if g := m.IR.Global(name); g != nil && g.Init == nil {
			texts[name] = fmt.Sprintln(linkingOf(&g.Symbol), g.ValueType, g.Constant, g.ThreadLocal, g.TLSModel, g.CodeModel)
		}
	}
	return texts
}

func linkingOf(s *llvm.Symbol) string {
	return fmt.Sprintln(s.Linkage, s.DSOLocal || s.Visibility != "", s.Visibility, s.DLLStorage, s.UnnamedAddr, s.Section, s.Align)
}

// hasEmbeddedABI reports whether a module flag selects the ABI of RV64E, whatever the features are.
func (m *Module) hasEmbeddedABI() bool {
	for _, list := range m.IR.NamedMetadata {
		for _, flag := range list.Nodes {
			if flag != nil && len(flag.Elems) == 3 && flag.Elems[2] != nil && flag.Elems[2].Str == "lp64e" {
				return true
			}
		}
	}
	return false
}
