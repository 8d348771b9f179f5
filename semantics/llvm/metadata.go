package llvm

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/assay-tv/assay/internal/lists"
	"github.com/assay-tv/assay/ir/llvm"
)

// MetadataNames names the metadata nodes of one function's module.
type MetadataNames struct {
	structures map[string]string // shared with the modules whose names are compared with these
	byNumber   bool              // see onlyLosesScopes
	nodeNames  map[*llvm.Metadata]string
	distinct   map[string]int
	apart      map[[2]*llvm.Metadata]bool // results of TypesApart
}

// NewMetadataNames returns names for each of some functions, which agree with one another.
func NewMetadataNames(functions ...*llvm.Function) []*MetadataNames {
	structures, byNumber := map[string]string{}, len(functions) == 2 && onlyLosesScopes(functions[0], functions[1])
	return lists.Map(functions, func(*llvm.Function) *MetadataNames {
		return &MetadataNames{structures, byNumber, map[*llvm.Metadata]string{}, map[string]int{}, map[[2]*llvm.Metadata]bool{}}
	})
}

// onlyLosesScopes reports whether the second function has some of the alias scopes of the first, under the same numbers.
// Those then say better which is which than the order does, since a scope that is gone shifts all that follow.
func onlyLosesScopes(from, to *llvm.Function) bool {
	numbers := func(f *llvm.Function) map[int]bool {
		found := map[int]bool{}
		for in := range f.Instrs() {
			for _, a := range in.Metadata {
				for _, scope := range a.Node.Elems {
					if scope != nil && (a.Kind == "alias.scope" || a.Kind == "noalias") {
						found[scope.ID] = true
					}
				}
			}
		}
		return found
	}
	ours, theirs := numbers(from), numbers(to)
	return len(theirs) < len(ours) && lists.All(slices.Collect(maps.Keys(theirs)), func(id int) bool { return id >= 0 && ours[id] })
}

// NodeName gives equal names to nodes of equal structure, in either module.
// Distinct nodes of one structure are told apart by their numbers or by the order in which they are met.
func (n *MetadataNames) NodeName(md *llvm.Metadata) string {
	if md == nil {
		return "null"
	}
	if md.Kind != llvm.MetadataTuple {
		return md.Ref()
	}
	if name, ok := n.nodeNames[md]; ok {
		return name
	}
	n.nodeNames[md] = "self"
	parts := lists.Map(md.Elems, n.NodeName)
	structure := "{" + strings.Join(parts, ",") + "}"
	if HasIdentity(md) {
		if n.byNumber {
			structure += fmt.Sprint("!", md.ID, ".")
		}
		n.distinct[structure]++
		structure += fmt.Sprint(n.distinct[structure])
	}
	if n.structures[structure] == "" {
		n.structures[structure] = fmt.Sprint("#", len(n.structures))
	}
	n.nodeNames[md] = n.structures[structure]
	return n.nodeNames[md]
}

// isKnownByStructure reports whether two nodes of one name are the same: the node is a string, a constant, or a plain list of those.
func isKnownByStructure(md *llvm.Metadata) bool {
	isLeaf := func(md *llvm.Metadata) bool {
		if md == nil || md.Kind == llvm.MetadataString {
			return true
		}
		_, constant := md.Value.(*llvm.Const)
		return constant || SymbolOf(md.Value) != nil
	}
	return isLeaf(md) || md.Kind == llvm.MetadataTuple && !md.Distinct && lists.All(md.Elems, isLeaf)
}

// HasIdentity reports whether a node differs from others that are spelled alike: it is distinct, or names itself.
func HasIdentity(md *llvm.Metadata) bool { return md.Distinct || slices.Contains(md.Elems, md) }

// AssertionKinds lists the metadata that makes some runs undefined by relating an instruction to others, such as !tbaa.
var AssertionKinds = []string{
	"tbaa", "tbaa.struct", "alias.scope", "noalias", "noalias.addrspace", "invariant.load", "invariant.group",
	"llvm.access.group", "llvm.mem.parallel_loop_access", "mmra", "callback", "nofree", "captures",
}
