package llvm

import (
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/smt"
)

// lane is one scalar. Its bits mean nothing where it is poison.
type lane struct {
	bits   *smt.Term // a float's encoding, a pointer's address
	poison *smt.Term
	prov   *smt.Term // a pointer's provenance; nil for other types
}

// value lists the scalars of a first-class value, in the order of its members.
type value []lane

// Limits on one value, far above what compilers emit.
const (
	maxLanes = 4096
	maxBits  = 1 << 14
)

// members returns how many members a struct, array or vector has.
func (r *Run) members(t *llvm.Type) int {
	n := t.NumMembers()
	if n > maxLanes {
		r.unsupported("a value of more than %d elements", maxLanes)
	}
	if t.Scalable {
		return int(n) * r.scale()
	}
	return int(n)
}

func (r *Run) scale() int {
	if r.vscale == 0 {
		r.unsupported("a scalable vector in a constant expression")
	}
	return r.vscale
}

// scalars returns the type of each lane of t.
func (r *Run) scalars(t *llvm.Type) []*llvm.Type {
	switch {
	case t.IsVoid() || t.Kind == llvm.TypeMetadata:
		return nil
	case t.Bits > maxBits:
		r.unsupported("an integer of more than %d bits", maxBits)
	case t.IsInt() || t.IsFloat() || t.IsPointer():
		return []*llvm.Type{t}
	case !t.IsVector() && !t.IsAggregate() || t.Opaque:
		r.unsupported("the type %s", t)
	}
	var types []*llvm.Type
	for i := range r.members(t) {
		if types = append(types, r.scalars(t.Member(uint64(i)))...); len(types) > maxLanes {
			r.unsupported("a value of more than %d elements", maxLanes)
		}
	}
	return types
}

// width returns the number of bits in a scalar type.
func (r *Run) width(t *llvm.Type) int {
	if t.IsPointer() {
		return r.layout.PointerBits(t.AddrSpace)
	}
	return t.Bits
}

// build makes a value of type t from a function of each lane's index and type.
func (r *Run) build(t *llvm.Type, f func(i int, t *llvm.Type) lane) value {
	types := r.scalars(t)
	v := make(value, len(types))
	for i, scalar := range types {
		v[i] = f(i, scalar)
	}
	return v
}

// defined returns a lane that is not poison and has no provenance.
func (r *Run) defined(bits *smt.Term) lane { return lane{bits: bits, poison: r.b.False()} }

// scalar returns a lane of type t; as a pointer it has no provenance.
func (r *Run) scalar(t *llvm.Type, bits, poison *smt.Term) lane {
	l := lane{bits: bits, poison: poison}
	if t.IsPointer() {
		l.prov = r.bareProvenance(t)
	}
	return l
}

func (r *Run) poisonLane(t *llvm.Type) lane { return r.scalar(t, r.b.BV(r.width(t), 0), r.b.True()) }

func (r *Run) poisonValue(t *llvm.Type) value {
	return r.build(t, func(_ int, t *llvm.Type) lane { return r.poisonLane(t) })
}

// poisonIf returns l, made poison where any of conds holds.
func (r *Run) poisonIf(l lane, conds ...*smt.Term) lane {
	l.poison = r.b.Or(l.poison, r.b.Or(conds...))
	return l
}

// pick returns x where c holds, else y.
func (r *Run) pick(c *smt.Term, x, y lane) lane {
	b := r.b
	l := lane{poison: b.Ite(c, x.poison, y.poison)}
	if x.poison.IsTrue() {
		x = y
	} else if y.poison.IsTrue() {
		y = x
	}
	l.bits = b.Ite(c, x.bits, y.bits)
	if x.prov != nil {
		l.prov = b.Ite(c, x.prov, y.prov)
	}
	return l
}

func (r *Run) pickValue(c *smt.Term, x, y value) value {
	return zip(x, y, func(x, y lane) lane { return r.pick(c, x, y) })
}

func (v value) each(f func(lane) lane) value {
	out := make(value, len(v))
	for i, l := range v {
		out[i] = f(l)
	}
	return out
}

func zip(x, y value, f func(x, y lane) lane) value {
	out := make(value, len(x))
	for i := range x {
		out[i] = f(x[i], y[i])
	}
	return out
}

// at returns lane i of a vector, or the only lane of a scalar that stands for all.
func (v value) at(i int) lane { return v[min(i, len(v)-1)] }

func (l lane) terms() []*smt.Term {
	if l.prov == nil {
		return []*smt.Term{l.bits, l.poison}
	}
	return []*smt.Term{l.bits, l.poison, l.prov}
}

func (v value) terms() []*smt.Term {
	var terms []*smt.Term
	for _, l := range v {
		terms = append(terms, l.terms()...)
	}
	return terms
}

func (l lane) rewrite(f func(*smt.Term) *smt.Term) lane {
	l.bits, l.poison = f(l.bits), f(l.poison)
	if l.prov != nil {
		l.prov = f(l.prov)
	}
	return l
}

func (v value) rewrite(f func(*smt.Term) *smt.Term) value {
	return v.each(func(l lane) lane { return l.rewrite(f) })
}

// hasUndef reports whether two uses of v could differ.
func (v value) hasUndef() bool {
	return slices.ContainsFunc(v, func(l lane) bool {
		return l.bits.Marked() || l.poison.Marked() || l.prov != nil && l.prov.Marked()
	})
}

// constant returns the value of a constant, with new choices for its undefs.
func (r *Run) constant(c *llvm.Const) value {
	b := r.b
	switch c.Kind {
	case llvm.ConstInt, llvm.ConstFloat:
		s := smt.BV(r.width(r.scalars(c.Typ)[0]))
		return value{r.defined(b.Const(s, smt.FromBig(s, c.Int)))}
	case llvm.ConstNull, llvm.ConstZero:
		return r.build(c.Typ, func(_ int, t *llvm.Type) lane { return r.scalar(t, b.BV(r.width(t), 0), b.False()) })
	case llvm.ConstPoison:
		return r.poisonValue(c.Typ)
	case llvm.ConstUndef:
		return r.build(c.Typ, func(_ int, t *llvm.Type) lane { return r.scalar(t, r.undef(b.BV(r.width(t), 0)), b.False()) })
	case llvm.ConstAggregate, llvm.ConstSplat, llvm.ConstString:
		v := make(value, 0, len(r.scalars(c.Typ)))
		for i := range r.members(c.Typ) {
			v = append(v, r.use(c.Member(uint64(i)))...)
		}
		return v
	case llvm.ConstBlockAddress:
		return value{r.labelAddress(c.Block, c.Typ)}
	case llvm.ConstExpr:
		return r.evaluate(c.Expr)
	}
	r.unsupported("the constant %s", c.Ref())
	return nil
}
