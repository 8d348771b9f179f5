package arc

import (
	"slices"
	"strconv"

	"github.com/assay-tv/assay/internal/lists"
	"github.com/assay-tv/assay/ir/sil"
)

// kind tells the forms of node apart.
type kind uint8

const (
	// Unknowns. Each is a node of its own, whatever its key and args.
	kindInput  kind = iota // an argument of the checked function
	kindResult             // what an event gave
	kindObject             // an allocation; a closure's args are its function and captures
	kindSlot               // the address of a stack allocation or an indirect argument
	kindToken              // a coroutine that has not ended
	kindJoin               // what differs among the ways to a cut

	// Values.
	kindUndef    // also the payload of a case that an enum does not have
	kindLiteral  // key is an integer
	kindFunction // key is its name
	kindImmortal // a reference that is not counted
	kindPure     // an operation that is left uninterpreted
	kindRecord   // a struct or tuple of args, which fields names
	kindCase     // an enum of case key, and its payload if it has one
	kindPart     // field key of a record
	kindPayload  // the payload of case key
	kindCast     // args[0] seen as a type of another shape
	kindWeakened // args[0] as an unowned or unmanaged reference
	kindReferent // the inverse
	kindStorage  // the memory of object args[0], which unowned counts keep
	kindDepends  // args[0], whose uses also use args[1]
	kindBorrower // a closure that does not count its captures: args are its function and those
	kindBundle   // a closure that never leaves the frame, and so is no more than its captures
	kindContents // what cell args[0] holds in memory args[1], or always if there is none

	// Addresses.
	kindGlobal
	kindInterior  // a field, the tail or the box content of object args[0]
	kindElement   // address args[0] moved by args[1], or cast
	kindPointee   // what raw pointer args[0] points to
	kindPartAt    // field key of the record at args[0]
	kindPayloadAt // the payload of the enum at args[0]
)

// node is a symbolic value. The two functions share nodes, so equal
// computations on equal inputs are the same pointer.
type node struct {
	id   int
	kind kind
	key  string
	args []*node
	detail

	dependent bool // a use of it may use more than its own references
	constant  bool // computed from literals alone
}

// detail is what a node knows besides its identity.
type detail struct {
	fields []string    // of a record, or of the record that an address points into
	types  []*sil.Type // of args, where they hold references
	call   *callee     // of a closure or a token
	frozen bool        // a cell that is never overwritten
	vague  bool        // a global that the file does not declare, or a result that is a known value renamed
}

func (n *node) isUnknown() bool { return n.kind <= kindJoin }

// bare returns n without the marks of dependence around it.
func (n *node) bare() *node {
	for n.kind == kindDepends {
		n = n.args[0]
	}
	return n
}

type nodeKey struct {
	kind   kind
	frozen bool
	key    string
	first  [2]int
	rest   string
}

// graph makes nodes.
type graph struct {
	nodes map[nodeKey]*node
	count int
	undef *node
}

func newGraph() *graph {
	g := &graph{nodes: map[nodeKey]*node{}}
	g.undef = g.make(kindUndef, "", detail{})
	return g
}

// fresh returns a new unknown.
func (g *graph) fresh(k kind) *node {
	g.count++
	return &node{id: g.count, kind: k}
}

func (g *graph) make(k kind, key string, d detail, args ...*node) *node {
	id := nodeKey{kind: k, key: key, frozen: d.frozen}
	for i, a := range args {
		if i < len(id.first) {
			id.first[i] = a.id
		} else {
			id.rest += "," + strconv.Itoa(a.id)
		}
	}
	n := g.nodes[id]
	if n == nil {
		n = g.fresh(k)
		n.key, n.args, n.detail = key, slices.Clone(args), d
		n.dependent = k == kindDepends || k == kindBorrower || k == kindBundle ||
			k != kindContents && slices.ContainsFunc(args, func(a *node) bool { return a.dependent })
		n.constant = k == kindLiteral || (k == kindPure || k == kindPart) && len(args) > 0 &&
			lists.All(args, func(a *node) bool { return a.constant })
		g.nodes[id] = n
	}
	return n
}

func (g *graph) plain(k kind, key string, args ...*node) *node {
	return g.make(k, key, detail{}, args...)
}

// through applies a projection beneath a mark of dependence, which the result inherits.
func (g *graph) through(n *node, project func(*node) *node) *node {
	return g.make(kindDepends, "", n.detail, project(n.args[0]), n.args[1])
}

func (g *graph) part(n *node, field string) *node {
	switch n.kind {
	case kindUndef:
		return n
	case kindDepends:
		return g.through(n, func(n *node) *node { return g.part(n, field) })
	case kindRecord:
		if i := slices.Index(n.fields, field); i >= 0 {
			return n.args[i]
		}
	}
	return g.plain(kindPart, field, n)
}

func (g *graph) payload(n *node, name string) *node {
	switch {
	case n.kind == kindDepends:
		return g.through(n, func(n *node) *node { return g.payload(n, name) })
	case n.kind == kindCase && n.key == name && len(n.args) > 0:
		return n.args[0]
	case n.kind == kindCase, n.kind == kindUndef:
		return g.undef
	}
	return g.plain(kindPayload, name, n)
}

func (g *graph) record(fields []string, types []*sil.Type, args []*node) *node {
	key := ""
	for _, f := range fields {
		key += f + ","
	}
	return g.make(kindRecord, key, detail{fields: fields, types: types}, args...)
}

// convert applies kindWeakened or kindReferent, which undo each other.
func (g *graph) convert(k kind, n *node) *node {
	switch {
	case n.kind == kindUndef:
		return n
	case n.kind == kindDepends:
		return g.through(n, func(n *node) *node { return g.convert(k, n) })
	case n.kind != k && (n.kind == kindWeakened || n.kind == kindReferent):
		return n.args[0]
	}
	return g.plain(k, "", n)
}

// rebuild returns n with other operands.
func (g *graph) rebuild(n *node, args []*node) *node {
	switch {
	case slices.Equal(args, n.args):
		return n
	case n.kind == kindPart:
		return g.part(args[0], n.key)
	case n.kind == kindPayload:
		return g.payload(args[0], n.key)
	case n.kind == kindWeakened, n.kind == kindReferent:
		return g.convert(n.kind, args[0])
	}
	return g.make(n.kind, n.key, n.detail, args...)
}

// fact is what a path has learned about an enum or a condition.
type fact struct {
	is  string
	not []string
}

func (f fact) excludes(name string) bool {
	return f.is != "" && f.is != name || slices.Contains(f.not, name)
}

type facts map[*node]fact

func (fs facts) of(n *node) fact {
	n = n.bare()
	if n.kind == kindCase {
		return fact{is: n.key}
	}
	return fs[n]
}

// maxComparisons bounds the work of one comparison, after which the values count as different.
const maxComparisons = 4000

// comparison decides whether two nodes are equal on one path.
type comparison struct {
	*graph
	facts facts
	steps int
}

// same reports whether the target's value t may stand for the source's value s.
func (c *comparison) same(s, t *node) bool {
	if s == t || s.kind == kindUndef {
		return true
	}
	c.steps++
	if c.steps > maxComparisons {
		return false
	}
	for _, n := range [...]*node{s, t} {
		switch n.kind {
		case kindRecord:
			return lists.All(n.fields, func(f string) bool { return c.same(c.part(s, f), c.part(t, f)) })
		case kindCase:
			return c.facts.of(s).is == c.facts.of(t).is && (len(n.args) == 0 || c.same(c.payload(s, n.key), c.payload(t, n.key)))
		}
	}
	return s.kind == t.kind && !s.isUnknown() && s.key == t.key && (s.frozen || !t.frozen) && slices.EqualFunc(s.args, t.args, c.same)
}
