package llvm

import "github.com/assay-tv/assay/ir/llvm"

// MaxTypeDepth bounds a walk over types, which malformed metadata could make endless.
const MaxTypeDepth = 64

// TypeTag is a !tbaa tag: an access of one type, at an offset into another.
type TypeTag struct {
	base, access *llvm.Metadata
	offset       uint64
	Immutable    bool
}

// TypeTagOf reads a tag of the struct-path format, or of the scalar one before it.
func TypeTagOf(md *llvm.Metadata) (tag TypeTag, ok bool) {
	switch {
	case IsTypeNode(md):
		return TypeTag{base: md, access: md, Immutable: len(md.Elems) > 2 && isSet(md.Elems[2])}, true
	case md == nil || len(md.Elems) < 3 || !IsTypeNode(md.Elems[0]) || !IsTypeNode(md.Elems[1]) || md.Elems[2].Int() == nil:
		return tag, false
	}
	return TypeTag{md.Elems[0], md.Elems[1], md.Elems[2].Int().Int.Uint64(), len(md.Elems) > 3 && isSet(md.Elems[3])}, true
}

func isSet(md *llvm.Metadata) bool { return md.Int() == nil || md.Int().Int.Sign() != 0 }

// IsTypeNode reports whether a node begins with a name, as a !tbaa type such as !{!"int", !0} does.
func IsTypeNode(md *llvm.Metadata) bool {
	return md != nil && len(md.Elems) > 0 && md.Elems[0] != nil && md.Elems[0].Kind == llvm.MetadataString
}

// memberAt returns the parent of a scalar type, or the field of a struct that holds an offset, and the offset into that.
func memberAt(t *llvm.Metadata, offset uint64) (member *llvm.Metadata, within uint64) {
	within = offset
	for i := 1; i < len(t.Elems); i += 2 {
		start := uint64(0)
		if i+1 < len(t.Elems) && t.Elems[i+1].Int() != nil {
			start = t.Elems[i+1].Int().Int.Uint64()
		}
		if start <= offset {
			member, within = t.Elems[i], offset-start
		}
	}
	return member, within
}

// rootOfType returns the root above a scalar type, or nil if the way there is malformed.
func rootOfType(t *llvm.Metadata) *llvm.Metadata {
	for range MaxTypeDepth {
		if !IsTypeNode(t) {
			break
		} else if len(t.Elems) == 1 {
			return t
		}
		t = t.Elems[1]
	}
	return nil
}

// TypesApart reports whether two !tbaa tags say that their accesses do not alias.
func (n *MetadataNames) TypesApart(x, y *llvm.Metadata) bool {
	known := n.apart
	apart, ok := known[[2]*llvm.Metadata{x, y}]
	if !ok {
		s, first := TypeTagOf(x)
		t, second := TypeTagOf(y)
		root := rootOfType(s.access)
		apart = first && second && root != nil && n.NodeName(root) == n.NodeName(rootOfType(t.access)) &&
			!n.mayEnclose(s, t) && !n.mayEnclose(t, s)
		known[[2]*llvm.Metadata{x, y}] = apart
	}
	return apart
}

// mayEnclose reports whether inner lies on the way from outer to the root (LangRef, "TBAA Semantics").
func (n *MetadataNames) mayEnclose(outer, inner TypeTag) bool {
	t, offset := outer.base, outer.offset
	for range MaxTypeDepth {
		if !IsTypeNode(t) {
			return true
		}
		if name := n.NodeName(t); name == n.NodeName(inner.base) {
			return offset == inner.offset || name == n.NodeName(outer.access) || name == n.NodeName(inner.access)
		}
		if len(t.Elems) == 1 {
			return false
		}
		t, offset = memberAt(t, offset)
	}
	return true
}
