package symbols

import (
	"slices"
	"strings"

	"github.com/assay-tv/assay/internal/lists"
	"github.com/assay-tv/assay/ir/llvm"
)

// Extract returns a copy of m with only the named functions and what they
// depend on, and without debug information.
func Extract(m *llvm.Module, names ...string) *llvm.Module {
	m = m.Clone()
	m.SourceFilename, m.NamedMetadata, m.Summary = "", moduleFlags(m), nil
	var roots []string
	for _, f := range m.Funcs {
		stripDebug(f)
		if slices.Contains(names, f.Name) {
			roots = append(roots, f.Ref())
		}
	}
	kept := lists.Set(reached([]*Index{NewIndex(m)}, roots...))
	m.Funcs = slices.DeleteFunc(m.Funcs, func(f *llvm.Function) bool { return !kept[f.Ref()] })
	m.Globals = slices.DeleteFunc(m.Globals, func(g *llvm.Global) bool { return !kept[g.Ref()] })
	comdats := map[*llvm.Comdat]bool{}
	for _, g := range m.Globals {
		g.Metadata, comdats[g.Comdat] = withoutDebug(g.Metadata), true
	}
	for _, f := range m.Funcs {
		comdats[f.Comdat] = true
	}
	m.Comdats = slices.DeleteFunc(m.Comdats, func(c *llvm.Comdat) bool { return !comdats[c] })
	keepUsed(m, &m.Metadata, '!', (*llvm.Metadata).Ref)
	keepUsed(m, &m.Types, '%', (*llvm.Type).String)
	return m
}

// moduleFlags returns the list of m's flags, which bear on what its functions mean: under
// SemanticInterposition, a callee may be replaced. Those that hold a node, such as profiles, are left out.
func moduleFlags(m *llvm.Module) (flags []llvm.NamedMetadata) {
	for _, list := range m.NamedMetadata {
		if list.Name == "llvm.module.flags" {
			list.Nodes = slices.DeleteFunc(list.Nodes, func(flag *llvm.Metadata) bool {
				return flag == nil || len(flag.Elems) != 3 || flag.Elems[2] == nil || flag.Elems[2].Kind == llvm.MetadataTuple
			})
			flags = append(flags, list)
		}
	}
	return flags
}

// keepUsed shrinks a list of m's definitions to those that the rest of m leads to.
func keepUsed[T any](m *llvm.Module, list *[]T, sigil byte, ref func(T) string) {
	all := *list
	*list = nil
	for {
		used, before := references(m.String(), sigil), len(*list)
		*list = lists.Filter(all, func(item T) bool {
			_, found := slices.BinarySearch(used, ref(item))
			return found
		})
		if len(*list) == before {
			return
		}
	}
}

func stripDebug(f *llvm.Function) {
	f.Metadata = withoutDebug(f.Metadata)
	if f.IsDeclaration() {
		return
	}
	f.Remove(func(in *llvm.Instr) bool {
		return in.Callee() != nil && strings.HasPrefix(in.Callee().Name, "llvm.dbg.")
	})
	for in := range f.Instrs() {
		in.Debug, in.Metadata = nil, withoutDebug(in.Metadata)
	}
}

func withoutDebug(list llvm.Attachments) llvm.Attachments {
	return slices.DeleteFunc(slices.Clone(list), func(a llvm.Attachment) bool { return a.Kind == "dbg" || a.Kind == "DIAssignID" })
}
