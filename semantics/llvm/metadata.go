package llvm

import (
	"fmt"
	"slices"
	"strings"

	"github.com/assay-tv/assay/internal/lists"
	"github.com/assay-tv/assay/ir/llvm"
)

// MetadataNames names the metadata nodes of one function's module.
type MetadataNames struct {
	structures map[string]string // shared with the modules whose names are compared with these
	nodeNames  map[*llvm.Metadata]string
	distinct   map[string]int
	apart      map[[2]*llvm.Metadata]bool // results of TypesApart
}

// NewMetadataNames returns names that agree with all others made from the same map of structures.
func NewMetadataNames(structures map[string]string) *MetadataNames {
	return &MetadataNames{structures, map[*llvm.Metadata]string{}, map[string]int{}, map[[2]*llvm.Metadata]bool{}}
}

// NodeName gives equal names to nodes of equal structure, in either module.
// Distinct nodes of one structure are told apart by the order in which they are met.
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
