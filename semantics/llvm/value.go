package llvm

import (
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics/memory"
	"github.com/assay-tv/assay/smt"
)

// Lane is one scalar. Its bits mean nothing where it is poison.
type Lane struct {
	Bits   *smt.Term // a float's encoding, a pointer's address
	Poison *smt.Term
	Prov   *smt.Term // a pointer's provenance; nil for other types
}

// Value lists the scalars of a first-class value, in the order of its members.
type Value []Lane

// Limits on one value, far above what compilers emit.
const (
	maxLanes = 4096
	MaxBits  = 1 << 14
)

// members returns how many members a struct, array or vector has.
func (r *Run) members(t *llvm.Type) int {
	n := t.NumMembers()
	if n > maxLanes {
		r.Unsupported("a value of more than %d elements", maxLanes)
	}
	if t.Scalable {
		return int(n) * r.scale()
	}
	return int(n)
}

func (r *Run) scale() int {
	if r.VScale == 0 {
		r.Unsupported("a scalable vector in a constant expression")
	}
	return r.VScale
}

// Scalars returns the type of each lane of t.
func (r *Run) Scalars(t *llvm.Type) []*llvm.Type {
	switch {
	case t.IsVoid() || t.Kind == llvm.TypeMetadata:
		return nil
	case t.Bits > MaxBits:
		r.Unsupported("an integer of more than %d bits", MaxBits)
	case t.IsInt() || t.IsFloat() || t.IsPointer():
		return []*llvm.Type{t}
	case !t.IsVector() && !t.IsAggregate() || t.Opaque:
		r.Unsupported("the type %s", t)
	}
	var types []*llvm.Type
	for i := range r.members(t) {
		types = append(types, r.Scalars(t.Member(uint64(i)))...)
		if len(types) > maxLanes {
			r.Unsupported("a value of more than %d elements", maxLanes)
		}
	}
	return types
}

// Width returns the number of bits in a scalar type.
func (r *Run) Width(t *llvm.Type) int {
	if t.IsPointer() {
		return r.Layout.PointerBits(t.AddrSpace)
	}
	return t.Bits
}

// build makes a value of type t from a function of each lane's index and type.
func (r *Run) build(t *llvm.Type, f func(i int, t *llvm.Type) Lane) Value {
	types := r.Scalars(t)
	v := make(Value, len(types))
	for i, scalar := range types {
		v[i] = f(i, scalar)
	}
	return v
}

// Defined returns a lane that is not poison and has no provenance.
func (r *Run) Defined(bits *smt.Term) Lane { return Lane{Bits: bits, Poison: r.B.False()} }

// scalar returns a lane of type t; as a pointer it has no provenance.
func (r *Run) scalar(t *llvm.Type, bits, poison *smt.Term) Lane {
	l := Lane{Bits: bits, Poison: poison}
	if t.IsPointer() {
		l.Prov = r.bareProvenance(t)
	}
	return l
}

// arbitrary returns a lane that is undef, or frozen. As a pointer it may access nothing, in any address space.
func (r *Run) arbitrary(t *llvm.Type, bits *smt.Term) Lane {
	l := r.Defined(bits)
	if t.IsPointer() {
		l.Prov = r.World.Untagged(memory.Null)
		// Where null is valid, a load gives such bytes the rights of an integer. A block that is never allocated stays as it is.
		if r.OverApproximates && r.nullIsValid(t) {
			if r.nowhere == nil {
				r.nowhere = r.World.Untagged(r.NewLocalID())
			}
			l.Prov = r.nowhere
		}
	}
	return l
}

func (r *Run) poisonLane(t *llvm.Type) Lane { return r.scalar(t, r.B.BV(r.Width(t), 0), r.B.True()) }

func (r *Run) poisonValue(t *llvm.Type) Value {
	return r.build(t, func(_ int, t *llvm.Type) Lane { return r.poisonLane(t) })
}

// PoisonIf returns l, made poison where any of conds holds.
func (r *Run) PoisonIf(l Lane, conds ...*smt.Term) Lane {
	l.Poison = r.B.Or(l.Poison, r.B.Or(conds...))
	return l
}

// Pick returns x where c holds, else y.
func (r *Run) Pick(c *smt.Term, x, y Lane) Lane {
	b := r.B
	l := Lane{Poison: b.Ite(c, x.Poison, y.Poison)}
	if x.Poison.IsTrue() {
		x = y
	} else if y.Poison.IsTrue() {
		y = x
	}
	l.Bits = b.Ite(c, x.Bits, y.Bits)
	if x.Prov != nil {
		l.Prov = b.Ite(c, x.Prov, y.Prov)
	}
	return l
}

func (r *Run) pickValue(c *smt.Term, x, y Value) Value {
	return Zip(x, y, func(x, y Lane) Lane { return r.Pick(c, x, y) })
}

// Each applies f to every lane.
func (v Value) Each(f func(Lane) Lane) Value {
	out := make(Value, len(v))
	for i, l := range v {
		out[i] = f(l)
	}
	return out
}

// Zip applies f to the lanes of two values, pair by pair.
func Zip(x, y Value, f func(x, y Lane) Lane) Value {
	out := make(Value, len(x))
	for i := range x {
		out[i] = f(x[i], y[i])
	}
	return out
}

// at returns lane i of a vector, or the only lane of a scalar that stands for all.
func (v Value) at(i int) Lane { return v[min(i, len(v)-1)] }

// Terms lists the bits, the poison flag and any provenance.
func (l Lane) Terms() []*smt.Term {
	if l.Prov == nil {
		return []*smt.Term{l.Bits, l.Poison}
	}
	return []*smt.Term{l.Bits, l.Poison, l.Prov}
}

// Terms lists the terms of every lane.
func (v Value) Terms() []*smt.Term {
	var terms []*smt.Term
	for _, l := range v {
		terms = append(terms, l.Terms()...)
	}
	return terms
}

// Rewrite applies f to each of the lane's terms.
func (l Lane) Rewrite(f func(*smt.Term) *smt.Term) Lane {
	l.Bits, l.Poison = f(l.Bits), f(l.Poison)
	if l.Prov != nil {
		l.Prov = f(l.Prov)
	}
	return l
}

// Rewrite applies f to the terms of every lane.
func (v Value) Rewrite(f func(*smt.Term) *smt.Term) Value {
	return v.Each(func(l Lane) Lane { return l.Rewrite(f) })
}

// HasUndef reports whether two uses of v could differ.
func (v Value) HasUndef() bool {
	return slices.ContainsFunc(v, func(l Lane) bool {
		return l.Bits.Marked() || l.Poison.Marked() || l.Prov != nil && l.Prov.Marked()
	})
}

// constant returns the value of a constant, with new choices for its undefs.
func (r *Run) constant(c *llvm.Const) Value {
	b := r.B
	switch c.Kind {
	case llvm.ConstInt, llvm.ConstFloat:
		s := smt.BV(r.Width(r.Scalars(c.Typ)[0]))
		return Value{r.Defined(b.Const(s, smt.FromBig(s, c.Int)))}
	case llvm.ConstNull, llvm.ConstZero:
		return r.build(c.Typ, func(_ int, t *llvm.Type) Lane { return r.scalar(t, b.BV(r.Width(t), 0), b.False()) })
	case llvm.ConstPoison:
		return r.poisonValue(c.Typ)
	case llvm.ConstUndef:
		return r.build(c.Typ, func(_ int, t *llvm.Type) Lane { return r.arbitrary(t, r.Undef(b.BV(r.Width(t), 0))) })
	case llvm.ConstAggregate, llvm.ConstSplat, llvm.ConstString:
		v := make(Value, 0, len(r.Scalars(c.Typ)))
		for i := range r.members(c.Typ) {
			v = append(v, r.Use(c.Member(uint64(i)))...)
		}
		return v
	case llvm.ConstBlockAddress:
		return Value{r.labelAddress(c.Block, c.Typ)}
	case llvm.ConstExpr:
		return r.evaluate(c.Expr)
	}
	r.Unsupported("the constant %s", c.Ref())
	return nil
}
