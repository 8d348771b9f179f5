package arc

import (
	"cmp"
	"slices"
	"strings"

	"github.com/assay-tv/assay/ir/sil"
)

// A cast keeps the node of its operand where it can, so that both are counted as one object.

// isSingle reports whether a layout is one reference, or may be taken as one.
func isSingle(l *sil.Layout) bool {
	return l.Kind == sil.ReferenceLayout || l.Kind == sil.ClosureLayout || l.Kind == sil.OpaqueLayout
}

// wrapped returns the payload type of an Optional of one reference, or nil.
func wrapped(scope *sil.Function, t *sil.Type) *sil.Type {
	l := scope.Layout(t)
	if i := l.Field("some"); l.Name == "Optional" && i >= 0 && l.Fields[i].Type != nil && isSingle(scope.Layout(l.Fields[i].Type)) {
		return l.Fields[i].Type
	}
	return nil
}

// cast returns v as another type that holds the same references.
func (w *walker) cast(v operand, to *sil.Type) *node {
	from, into := v.layout(), v.scope.Layout(to)
	unwraps, wraps := wrapped(v.scope, v.typ) != nil, wrapped(v.scope, to) != nil
	switch {
	case v.kind == kindUndef, isSingle(from) && isSingle(into), v.typ.Equal(to), unwraps && wraps:
		return v.node
	case unwraps && isSingle(into) && v.bare().kind == kindCase && len(v.bare().args) == 0:
		return w.plain(kindImmortal, nilBits)
	case unwraps && isSingle(into):
		return w.payload(v.node, "some")
	case isSingle(from) && wraps && !mayBeNull(v):
		return w.plain(kindCase, "some", v.node)
	case v.scope.IsTrivial(v.typ) || v.scope.IsTrivial(to):
		return w.plain(kindPure, "cast "+to.Key()+typeOfBits(v), v.node)
	}
	return w.make(kindCast, to.Key()+representation(v.scope, v.typ, false), detail{types: []*sil.Type{v.typ}}, v.node)
}

// nilBits is the key of nil seen as a type that is not an Optional.
const nilBits = "nil"

// mayBeNull reports whether a value that is not an Optional may have the bits of nil, as it may after a cast of it or of its address.
func mayBeNull(v operand) bool {
	n := v.bare()
	if n.kind == kindContents {
		n = n.args[0]
	}
	return v.layout().Kind == sil.OpaqueLayout || n.kind == kindImmortal && n.key == nilBits ||
		slices.Contains([]kind{kindPayload, kindReferent, kindCast, kindPure, kindJoin, kindElement, kindPointee}, n.kind)
}

// reinterpret runs an unchecked cast. One between references with different representations
// keeps the object but not the bits. It leaves a mark on the value, and the target may not add one.
func (a actor) reinterpret(in *sil.Instr) *node {
	v, to := a.arg(0), a.resultType(in)
	n := a.cast(v, to)
	copiesBits := in.Op != sil.OpUncheckedRefCast
	from, into := representation(v.scope, v.typ, copiesBits), representation(v.scope, to, copiesBits)
	// The reference in a class existential comes first, and its witness tables can be left behind.
	dropsTables := into == "" && strings.HasPrefix(from, withTables)
	if from == into || dropsTables || n.kind == kindUndef || n.kind == kindCast && n != v.node {
		return n
	}
	mark := a.plain(kindImmortal, a.withPairedNames(from+" as "+into))
	a.attempt(a.plain(kindPure, "reinterpret", n.bare(), mark))
	return a.depend(v.as(n, to), v.as(mark, to))
}

// withTables begins the representation of a class existential that has witness tables.
const withTables = "existential "

// representation names the bits of a reference, or of an Optional of one, unless they are just its address.
// A type with no known layout has bits of its own if mayBeAnything is set.
func representation(scope *sil.Function, t *sil.Type, mayBeAnything bool) string {
	t = cmp.Or(wrapped(scope, t), t)
	switch l := scope.Layout(t); {
	case l.Kind == sil.ClosureLayout:
		return "closure"
	case t.Key() == "Builtin.BridgeObject", l.Kind == sil.OpaqueLayout && mayBeAnything:
		return t.Key()
	case l.Kind == sil.ReferenceLayout && t.Kind == sil.ExistentialType && t.Key() != "AnyObject":
		return withTables + t.Key()
	}
	return ""
}

// typeOfBits returns the type of a value whose node does not say what its bits are: one that
// is built here, or a reference that shares its node with its casts.
func typeOfBits(v operand) string {
	if v.kind == kindLiteral || v.kind == kindCase || v.kind == kindRecord {
		return " from " + v.typ.Key()
	}
	return representation(v.scope, v.typ, false)
}
