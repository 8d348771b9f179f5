package silmutants

import (
	"fmt"
	"hash/fnv"
	"slices"
	"strconv"

	"github.com/assay-tv/assay/ir/sil"
)

// name identifies a value, an object or a cell. It is a hash of how that was
// made, so the two sides of a pair agree on it without knowing of each other.
type name uint64

func nameOf(text string, parts ...name) name {
	h := fnv.New64a()
	fmt.Fprint(h, text, parts)
	n := h.Sum64()
	return name((n ^ n>>31) * 0x9e3779b97f4a7c15 >> 3)
}

type shape uint8

const (
	bits      shape = iota // nothing that is counted; its parts, if any, are what it points to
	reference              // also any value whose layout is not known
	unowned                // its part is the referent
	record                 // also a closure that owns its captures
	borrower               // a closure that does not
	choice                 // its part, if any, is the payload
	address
)

// value is immutable.
type value struct {
	name   name
	shape  shape
	label  string // a case, a literal or a function; of an address, the field or case within its parent
	parts  []*value
	fields []string // of a record
	deinit bool     // a struct or an enum that has one

	// Of an address:
	typ     *sil.Type // of the content
	parent  *value
	payload bool   // the parent holds an enum
	owner   *value // the object that it points into
	exposed bool   // callees can write it
}

func compose(s shape, label string, parts ...*value) *value {
	return &value{name: nameOf(label, names(parts)...), shape: s, label: label, parts: parts}
}

func names(values []*value) (all []name) {
	for _, v := range values {
		all = append(all, v.name)
	}
	return all
}

// aggregate builds a value of a struct or tuple type.
func (w *walk) aggregate(t *sil.Type, parts []*value) *value {
	v, l := compose(record, "", parts...), w.layout(t)
	for i := range parts {
		if v.fields = append(v.fields, strconv.Itoa(i)); len(l.Fields) == len(parts) && l.Fields[i].Name != "" {
			v.fields[i] = l.Fields[i].Name
		}
	}
	v.deinit = l.Deinit
	return v
}

func (w *walk) enum(t *sil.Type, label string, payload ...*value) *value {
	v := compose(choice, label, payload...)
	v.deinit = w.layout(t).Deinit
	return v
}

// layout follows the source's declarations on both sides.
func (w *walk) layout(t *sil.Type) *sil.Layout { return w.source.Layout(t) }

// draw is the same for the same name throughout a run.
func (w *walk) draw(n name, choices int) int { return int(nameOf("", n, w.seed)>>8) % choices }

// nothing is the name from which the content of uninitialized memory is made.
const nothing name = 0

// invent makes up a value of a type, with a case for each enum in it.
func (w *walk) invent(n name, t *sil.Type, depth int) *value {
	const deepest = 10
	if t.IsAddress() {
		return &value{name: n, shape: address, typ: t.Object()}
	}
	inner := func(i int, t *sil.Type) *value {
		if n == nothing {
			return w.invent(nothing, t, depth+1)
		}
		return w.invent(nameOf("part", n, name(i)), t, depth+1)
	}
	switch l := w.layout(t); {
	case depth < deepest && (l.Kind == sil.StructLayout || l.Kind == sil.TupleLayout):
		var parts []*value
		for i, f := range l.Fields {
			parts = append(parts, inner(i, f.Type))
		}
		return w.aggregate(t, parts)
	case n == nothing:
	case depth < deepest && l.Kind == sil.EnumLayout && len(l.Fields) > 0:
		c := l.Fields[w.draw(n, len(l.Fields))]
		if c.Type == nil {
			return w.enum(t, c.Name)
		}
		return w.enum(t, c.Name, inner(0, c.Type))
	case l.Kind == sil.UnownedLayout:
		return compose(unowned, "unowned", inner(0, t.Referent()))
	case !w.source.IsTrivial(t):
		return &value{name: n, shape: reference}
	}
	return &value{name: n}
}

// part returns a field or a payload, which it makes up if the value does not show it.
func (w *walk) part(v *value, label string, t *sil.Type) *value {
	if i := slices.Index(v.fields, label); i >= 0 {
		return v.parts[i]
	}
	switch {
	case v.shape == choice && v.label == label && len(v.parts) > 0:
		return v.parts[0]
	case v.shape == choice || v.name == nothing:
		return w.invent(nothing, t, 0)
	case v.shape == reference && label == "some":
		return v
	}
	return w.invent(nameOf(label, v.name), t, 0)
}

// cast keeps a reference, and wraps or unwraps an optional around it.
func (w *walk) cast(v *value, t *sil.Type) *value {
	switch isEnum := w.layout(t).Kind == sil.EnumLayout; {
	case isEnum && v.shape != choice:
		return compose(choice, "some", v)
	case !isEnum && v.shape == choice && len(v.parts) > 0:
		return v.parts[0]
	}
	return v
}

// leaves visits what a copy or a destroy counts: references, and whole values that have a deinit.
func (v *value) leaves(visit func(*value)) {
	switch {
	case v.deinit, v.shape == reference, v.shape == unowned:
		visit(v)
	case v.shape == record, v.shape == choice:
		for _, p := range v.parts {
			p.leaves(visit)
		}
	}
}

func (v *value) root() *value {
	for v.parent != nil {
		v = v.parent
	}
	return v
}
