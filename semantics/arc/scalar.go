package arc

import (
	"math/big"
	"strconv"
	"strings"

	"github.com/assay-tv/assay/internal/lists"
	"github.com/assay-tv/assay/ir/sil"
	"github.com/assay-tv/assay/smt"
)

// scalars gives terms to the values that decide which path runs, and to the identities of objects.
type scalars struct {
	w        *walker
	b        *smt.Builder
	terms    map[scalarKey]*smt.Term
	cases    map[string]int64
	computed map[*node]bool // their terms follow from those of their operands
}

type scalarKey struct {
	*node
	sort  smt.Sort
	isTag bool
}

func newScalars(w *walker) *scalars {
	return &scalars{w: w, b: w.b, terms: map[scalarKey]*smt.Term{}, cases: map[string]int64{}, computed: map[*node]bool{}}
}

func (s *scalars) memo(key scalarKey, build func() *smt.Term) *smt.Term {
	t := s.terms[key]
	if t == nil {
		t = build()
		if t == nil {
			t = s.b.Var("v"+strconv.Itoa(key.id), key.sort)
		}
		s.terms[key] = t
	}
	return t
}

// widthOf returns the bits in a builtin integer type such as Int64, or 0.
func widthOf(name string) int {
	if name == "Word" || name == "RawPointer" {
		return 64
	}
	digits, ok := strings.CutPrefix(name, "Int")
	if n, err := strconv.Atoi(digits); ok && err == nil && n > 0 && n <= 2048 {
		return n
	}
	return 0
}

// holds returns the condition under which a path makes a choice.
func (s *scalars) holds(c choice) *smt.Term {
	is := func(name string) *smt.Term {
		if c.bits == 0 {
			return s.isCase(c.on, name)
		}
		return s.b.Eq(s.integer(c.on, c.bits), s.literal(name, c.bits))
	}
	if c.fact.is != "" {
		return is(c.fact.is)
	}
	holds := s.b.True()
	for _, name := range c.fact.not {
		holds = s.b.And(holds, s.b.Not(is(name)))
	}
	return holds
}

// goesOn returns the condition under which a run may get past a doMayStop entry.
func (s *scalars) goesOn(e *entry) *smt.Term {
	if e.value == nil {
		return s.b.True()
	}
	return s.holds(choice{on: e.value, fact: fact{is: "0"}, bits: 1})
}

func (s *scalars) isCase(n *node, name string) *smt.Term {
	n = n.bare()
	if n.kind == kindCase {
		return s.b.Bool(n.key == name)
	}
	if _, ok := s.cases[name]; !ok {
		s.cases[name] = int64(len(s.cases))
	}
	return s.b.Eq(s.memo(scalarKey{n, smt.Int, true}, func() *smt.Term { return nil }), s.b.Int(s.cases[name]))
}

// object returns the identity of the object in a leaf, which is 0 if there is none.
func (s *scalars) object(leaf *node) *smt.Term {
	return s.memo(scalarKey{leaf, smt.Int, false}, func() *smt.Term {
		switch leaf.kind {
		case kindUndef, kindImmortal:
			return s.b.Int(0)
		case kindStorage, kindDepends:
			return s.object(leaf.args[0])
		}
		id := s.b.Var("object", smt.Int)
		if s.w.heaps != allHeaps {
			id = s.b.Int(int64(leaf.id))
			if s.w.guessed[leaf] != nil {
				id = s.b.Int(0)
			}
		}
		return s.b.Ite(s.isPresent(leaf), id, s.b.Int(0))
	})
}

// isPresent says that the enums around a leaf have the cases that hold it.
func (s *scalars) isPresent(leaf *node) *smt.Term {
	present := s.b.True()
	for n := leaf; n.kind == kindPart || n.kind == kindPayload || n.kind == kindReferent || n.kind == kindStorage; n = n.args[0] {
		if n.kind == kindPayload {
			present = s.b.And(present, s.isCase(n.args[0], n.key))
		}
	}
	return present
}

func (s *scalars) literal(text string, bits int) *smt.Term {
	// In Swift a leading zero does not make a number octal.
	v, ok := new(big.Int).SetString(strings.ReplaceAll(text, "_", ""), 10)
	if !ok {
		v, ok = new(big.Int).SetString(text, 0)
	}
	if !ok {
		return nil
	}
	return s.b.Const(smt.BV(bits), smt.FromBig(smt.BV(bits), v))
}

func (s *scalars) integer(n *node, bits int) *smt.Term {
	n = n.bare()
	return s.memo(scalarKey{n, smt.BV(bits), false}, func() *smt.Term {
		var t *smt.Term
		switch {
		case n.kind == kindLiteral:
			t = s.literal(n.key, bits)
		case n.kind == kindPart && n.args[0].kind == kindPure:
			t = s.overflowing(n.args[0], n.key)
		case n.kind == kindPure && s.w.selects[n.key] != nil:
			t = s.selection(n, bits)
		case n.kind == kindPure:
			t = s.builtin(n)
		}
		if t == nil || t.Sort() != smt.BV(bits) {
			return nil
		}
		s.computed[n] = true
		return t
	})
}

func (s *scalars) selection(n *node, bits int) (t *smt.Term) {
	for i := len(n.args) - 1; i > 0; i-- {
		if v := s.integer(n.args[i], bits); t == nil {
			t = v
		} else {
			t = s.b.Ite(s.isCase(n.args[0], s.w.selects[n.key].Case(i-1)), v, t)
		}
	}
	return t
}

// operation returns the name of a builtin on integers, its first two operands and the width of its last type.
func (s *scalars) operation(n *node) (name string, x, y *smt.Term, last int) {
	name, types := splitBuiltin(s.w.builtins[n.key])
	if len(types) == 0 || len(n.args) == 0 || widthOf(types[0]) == 0 {
		return "", nil, nil, 0
	}
	bits := widthOf(types[0])
	return name, s.integer(n.args[0], bits), s.integer(n.args[min(1, len(n.args)-1)], bits), widthOf(types[len(types)-1])
}

func (s *scalars) builtin(n *node) *smt.Term {
	b := s.b
	name, x, y, last := s.operation(n)
	if name == "cmp_eq" && len(n.args) == 2 && n.args[0].kind == kindWeakened && n.args[1].kind == kindWeakened {
		// Objects that are not counted share one identity, and yet may differ.
		x, y := s.object(n.args[0].args[0]), s.object(n.args[1].args[0])
		return b.FromBool(b.And(b.Eq(x, y), b.Or(b.NonZero(x), b.Bool(n.args[0] == n.args[1]), b.Var("same", smt.Bool))))
	}
	if test, ok := strings.CutPrefix(name, "cmp_"); ok {
		return s.compare(test, x, y)
	}
	switch name {
	case "add":
		return b.Add(x, y)
	case "sub":
		return b.Sub(x, y)
	case "and":
		return b.And(x, y)
	case "or":
		return b.Or(x, y)
	case "xor":
		return b.Xor(x, y)
	case "int_expect", "assumeNonNegative":
		return x
	}
	switch {
	case last == 0:
	case strings.HasPrefix(name, "trunc"), strings.HasPrefix(name, "zext"):
		return b.ZExt(x, last)
	case strings.HasPrefix(name, "sext"):
		return b.SExt(x, last)
	case !y.IsConst():
	case name == "mul":
		return b.Mul(x, y)
	case name == "shl":
		return b.Shl(x, y)
	case name == "lshr":
		return b.LShr(x, y)
	case name == "ashr":
		return b.AShr(x, y)
	case name == "srem" && x.IsConst():
		return b.SRem(x, y)
	case name == "sdiv" && x.IsConst():
		return b.SDiv(x, y)
	}
	return nil
}

func (s *scalars) compare(test string, x, y *smt.Term) *smt.Term {
	b := s.b
	if strings.Contains(test, "g") {
		x, y = y, x
	}
	switch test {
	case "eq":
		return b.FromBool(b.Eq(x, y))
	case "ne":
		return b.FromBool(b.Ne(x, y))
	case "slt", "sgt":
		return b.FromBool(b.Slt(x, y))
	case "sle", "sge":
		return b.FromBool(b.Sle(x, y))
	case "ult", "ugt":
		return b.FromBool(b.Ult(x, y))
	case "ule", "uge":
		return b.FromBool(b.Ule(x, y))
	}
	return nil
}

// overflowing returns element "0", the result, or "1", the flag, of checked arithmetic.
func (s *scalars) overflowing(n *node, element string) *smt.Term {
	b := s.b
	var result, flag *smt.Term
	switch name, x, y, _ := s.operation(n); {
	case name == "sadd_with_overflow":
		result, flag = b.Add(x, y), b.SAddOverflows(x, y)
	case name == "uadd_with_overflow":
		result, flag = b.Add(x, y), b.UAddOverflows(x, y)
	case name == "ssub_with_overflow":
		result, flag = b.Sub(x, y), b.SSubOverflows(x, y)
	case name == "usub_with_overflow":
		result, flag = b.Sub(x, y), b.Ult(x, y)
	case name == "smul_with_overflow" && x.IsConst() && y.IsConst():
		result, flag = b.Mul(x, y), b.SMulOverflows(x, y)
	default:
		return nil
	}
	if element == "0" {
		return result
	}
	return b.FromBool(flag)
}

// differs returns the condition under which the target's value t is not the
// source's s, or nil if that turns on operations that have no meaning here.
func (s *scalars) differs(v operand, t *node, fs facts, depth int) *smt.Term {
	b, l := s.b, v.layout()
	if c := (comparison{graph: s.w.graph, facts: fs}); c.same(v.node, t) {
		return b.False()
	}
	differs := b.False()
	switch bits := widthOf(v.typ.Name); {
	case depth == maxDepth:
		return nil
	case l.Kind == sil.StructLayout, l.Kind == sil.TupleLayout, l.Kind == sil.EnumLayout:
		for i, f := range l.Fields {
			name, project, when := fieldName(l, i), s.w.part, b.True()
			if l.Kind == sil.EnumLayout {
				if !isPlain(v.node) || !isPlain(t) {
					return nil
				}
				project, when = s.w.payload, s.isCase(v.node, name)
				differs = b.Or(differs, b.And(when, b.Not(s.isCase(t, name))))
			}
			if f.Type == nil || when.IsFalse() || project(t, name) == s.w.undef && l.Kind == sil.EnumLayout {
				continue
			}
			part := s.differs(v.as(project(v.node, name), f.Type), project(t, name), fs, depth+1)
			if part == nil {
				return nil
			}
			differs = b.Or(differs, b.And(when, part))
		}
		return differs
	case !isPlain(v.node) || !isPlain(t):
		return nil
	case l.Kind == sil.ReferenceLayout:
		return b.Ne(s.object(v.node), s.object(t))
	case l.Kind == sil.ScalarLayout && bits > 0:
		return b.Ne(s.integer(v.node, bits), s.integer(t, bits))
	}
	return nil
}

// isExact reports whether every answer that the solver may give for a condition is one that a run can have.
func (s *scalars) isExact(n *node, seen map[*node]bool) bool {
	n = n.bare()
	if isPlain(n) || seen[n] {
		return true
	}
	seen[n] = true
	args := n.args
	if s.computed[n] && n.kind == kindPart {
		args = args[0].args
	}
	return (s.computed[n] || n.kind == kindWeakened) && lists.All(args, func(arg *node) bool { return s.isExact(arg, seen) })
}

// isPlain reports whether a value is a literal, or a part of something that may be anything.
func isPlain(n *node) bool {
	for n.kind == kindPart || n.kind == kindPayload || n.kind == kindReferent {
		n = n.args[0]
	}
	return n.kind == kindInput || n.kind == kindObject || n.kind == kindLiteral || n.kind == kindCase || n.kind == kindResult && !n.vague
}
