package arc

import (
	"slices"
	"strconv"

	"github.com/assay-tv/assay/ir/sil"
)

// A leaf is a node that stands for one counted object. A payload's leaves are
// null, and so not counted, when the enum has another case.

// maxLeaves bounds how far a type is taken apart; the rest is one opaque leaf.
const maxLeaves = 256

// operand is a value and the type that a function gives it.
type operand struct {
	*node
	typ   *sil.Type
	scope *sil.Function // gives typ its meaning
}

func (o operand) as(n *node, t *sil.Type) operand { return operand{n, t, o.scope} }

func (o operand) layout() *sil.Layout { return o.scope.Layout(o.typ) }

func fieldName(l *sil.Layout, i int) string {
	if l.Kind == sil.TupleLayout {
		return strconv.Itoa(i)
	}
	return l.Fields[i].Name
}

func fieldNames(l *sil.Layout) []string {
	if l.Kind != sil.StructLayout && l.Kind != sil.TupleLayout {
		return nil
	}
	names := make([]string, len(l.Fields))
	for i := range names {
		names[i] = fieldName(l, i)
	}
	return names
}

// leaves lists the counts that a copy of v takes.
func (w *walker) leaves(v operand) []*node {
	budget := maxLeaves
	return w.addLeaves(nil, v, &budget)
}

func (w *walker) addLeaves(out []*node, v operand, budget *int) []*node {
	n := v.bare()
	if n.kind == kindUndef || n.kind == kindImmortal || n.kind == kindBorrower || v.scope.IsTrivial(v.typ) {
		return out
	}
	l := v.layout()
	switch *budget--; {
	case *budget < 0:
	case n.kind == kindBundle, n.kind == kindCast, n.types != nil && !n.isUnknown() && l.Kind == sil.OpaqueLayout:
		for i, t := range n.types {
			out = w.addLeaves(out, v.as(n.args[i], t), budget)
		}
		return out
	case l.Kind == sil.StructLayout, l.Kind == sil.TupleLayout:
		for i, f := range l.Fields {
			out = w.addLeaves(out, v.as(w.part(n, fieldName(l, i)), f.Type), budget)
		}
		return out
	case l.Kind == sil.EnumLayout:
		for _, f := range l.Fields {
			if f.Type != nil {
				out = w.addLeaves(out, v.as(w.payload(n, f.Name), f.Type), budget)
			}
		}
		return out
	case l.Kind == sil.UnownedLayout:
		for _, leaf := range w.addLeaves(nil, v.as(w.convert(kindReferent, n), v.typ.Referent()), budget) {
			out = append(out, w.plain(kindStorage, "", leaf))
		}
		return out
	case l.Kind == sil.WeakLayout:
		return append(out, w.plain(kindStorage, "", w.convert(kindReferent, n)))
	case n.kind == kindCase && len(n.args) == 0:
		return out
	}
	if *budget < 0 || l.Kind == sil.OpaqueLayout && !l.Generic {
		w.guessed[n] = v.typ
	}
	return append(out, n)
}

// isNull reports whether a path's facts leave no object in a leaf.
func (fs facts) isNull(leaf *node) bool {
	for n := leaf; ; n = n.args[0] {
		switch n.kind {
		case kindUndef, kindImmortal:
			return true
		case kindPayload:
			if fs.of(n.args[0]).excludes(n.key) {
				return true
			}
		case kindPart, kindStorage, kindReferent, kindDepends:
		default:
			return false
		}
	}
}

// owners lists the objects that keep leaf for as long as they live.
// A nil among them stands for a global, which lives for ever.
func (w *walker) owners(leaf *node) []*node {
	owners := slices.Clip(w.captors[leaf])
	n, unowned := leaf, leaf.kind == kindStorage
	if unowned {
		n = n.args[0]
		owners = append(owners, n)
	}
	for n.kind == kindPart || n.kind == kindPayload || unowned && n.kind == kindReferent {
		n = n.args[0]
		if w.guessed[n] != nil {
			owners = append(owners, n)
		}
	}
	if n.kind == kindContents && n.args[0].frozen {
		owners = append(owners, objectOf(n.args[0]))
	}
	return owners
}

// mayAlias reports whether two leaves can be one object.
func mayAlias(a, b *node) bool {
	if a.kind == kindStorage || b.kind == kindStorage {
		return a.kind == b.kind && mayAlias(a.args[0], b.args[0])
	}
	return a == b || !(a.kind == kindObject && isOlder(b) || b.kind == kindObject && isOlder(a))
}

// isOlder reports whether a leaf differs from every allocation but itself.
func isOlder(n *node) bool {
	for n.kind == kindPart || n.kind == kindPayload {
		n = n.args[0]
	}
	return n.kind == kindObject || n.kind == kindInput
}
