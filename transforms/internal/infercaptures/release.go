package infercaptures

import (
	"regexp"
	"slices"
	"strconv"
	"sync"

	"github.com/assay-tv/assay/ir/llvm"
)

// firstWithComponents is the first release that infers captures(...) in place of nocapture.
const firstWithComponents = 21

// producer finds the release in llvm.ident.
var producer = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?:clang|LLVM) version (\d+)`) })

// spellsComponents reports whether to write captures(...). The spellings in the
// module count for more than its producer, since opt may have rewritten it.
// With no sign of any release, the newest is assumed.
func spellsComponents(m *llvm.Module, release int) bool {
	switch {
	case release != 0:
		return release >= firstWithComponents
	case mentions(m, llvm.AttrCaptures):
		return true
	case m.TypedPointers || mentions(m, llvm.AttrNoCapture, llvm.AttrArgMemOnly, llvm.AttrInaccessibleMemOnly, llvm.AttrInaccessibleMemOrArgMemOnly):
		return false
	}
	for _, list := range m.NamedMetadata {
		for _, node := range list.Nodes {
			if list.Name != "llvm.ident" || node == nil || len(node.Elems) == 0 || node.Elems[0] == nil {
				continue
			}
			if found := producer().FindStringSubmatch(node.Elems[0].Str); found != nil {
				release, _ = strconv.Atoi(found[1])
			}
		}
	}
	return release == 0 || release >= firstWithComponents
}

// mentions reports whether a function, a parameter or an argument has one of the attributes.
func mentions(m *llvm.Module, kinds ...llvm.AttrKind) bool {
	has := func(attrs llvm.Attrs) bool { return slices.ContainsFunc(kinds, attrs.Has) }
	return slices.ContainsFunc(m.Funcs, func(f *llvm.Function) bool {
		for in := range f.Instrs() {
			if in.Call != nil && slices.ContainsFunc(in.Call.ArgAttrs, has) {
				return true
			}
		}
		return has(f.Attrs) || slices.ContainsFunc(f.Params, func(p *llvm.Param) bool { return has(p.Attrs) })
	})
}
