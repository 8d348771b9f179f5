package rvv

import (
	"math/bits"

	"github.com/assay-tv/assay/smt"
)

// datum is a scalar or one lane.
type datum struct {
	bits  *smt.Term
	undef *smt.Term // whether any bit is undefined
	// holes marks the undefined bits. It is nil where undef speaks for all of
	// them, which is always so until lanes are read at another width.
	holes *smt.Term
}

// terms adds the operations on data to a Builder.
type terms struct{ *smt.Builder }

func (b terms) defined(t *smt.Term) datum { return datum{bits: t, undef: b.False()} }

func (b terms) undefined(width int) datum { return datum{bits: b.BV(width, 0), undef: b.True()} }

// derived returns t, undefined if any of its inputs is.
func (b terms) derived(t *smt.Term, inputs ...datum) datum {
	d := b.defined(t)
	for _, in := range inputs {
		d.undef = b.Or(d.undef, in.undef)
	}
	return d
}

func (b terms) holesOf(d datum) *smt.Term {
	if d.holes != nil {
		return d.holes
	}
	w := d.bits.Width()
	return b.Ite(d.undef, b.AllOnes(w), b.BV(w, 0))
}

func (b terms) choose(c *smt.Term, x, y datum) datum {
	d := datum{bits: b.Ite(c, x.bits, y.bits), undef: b.Ite(c, x.undef, y.undef)}
	if x.holes != nil || y.holes != nil {
		d.holes = b.Ite(c, b.holesOf(x), b.holesOf(y))
	} else if y.undef.IsTrue() && y.bits.IsConst() { // it is poison, whose bits do not matter
		d.bits = x.bits
	} else if x.undef.IsTrue() && x.bits.IsConst() {
		d.bits = y.bits
	}
	return d
}

// spoil makes d undefined where c holds.
func (b terms) spoil(c *smt.Term, d datum) datum { return b.choose(c, b.undefined(d.bits.Width()), d) }

// pick chooses by a one-bit datum.
func (b terms) pick(bit, x, y datum) datum { return b.spoil(bit.undef, b.choose(b.set(bit), x, y)) }

func (b terms) set(bit datum) *smt.Term { return b.Bit(bit.bits, 0) }

// maybe reports whether a one-bit datum is set or undefined.
func (b terms) maybe(bit datum) *smt.Term { return b.Or(bit.undef, b.set(bit)) }

// flag turns a condition into a one-bit datum.
func (b terms) flag(c *smt.Term) datum { return b.defined(b.FromBool(c)) }

// both is the conjunction of two bits. A clear bit hides an undefined one.
func (b terms) both(x, y datum) datum {
	return datum{bits: b.And(x.bits, y.bits), undef: b.And(b.Or(x.undef, y.undef), b.maybe(x), b.maybe(y))}
}

func (b terms) invert(x datum) datum { return b.derived(b.Not(x.bits), x) }

// rearrange applies a function that moves or drops bits.
func (b terms) rearrange(d datum, f func(*smt.Term) *smt.Term) datum {
	if d.holes == nil {
		return datum{bits: f(d.bits), undef: d.undef}
	}
	holes := f(d.holes)
	return datum{f(d.bits), b.NonZero(holes), holes}
}

func (b terms) low(d datum, width int) datum {
	return b.rearrange(d, func(t *smt.Term) *smt.Term { return b.ZExt(t, width) })
}

// part returns piece n of d, counting pieces of the given width from the low end.
func (b terms) part(d datum, width int, n *smt.Term) datum {
	return b.rearrange(d, func(t *smt.Term) *smt.Term {
		for step := log2(t.Width()/width) - 1; step >= 0; step-- {
			half := t.Width() / 2
			t = b.Ite(b.Bit(n, step), b.Extract(t, 2*half-1, half), b.Extract(t, half-1, 0))
		}
		return t
	})
}

// join puts data side by side, the first at the low end.
func (b terms) join(parts []datum) datum {
	var values, holes []*smt.Term
	d, alike := datum{undef: b.False()}, true
	for i := range parts {
		p := parts[len(parts)-1-i]
		values, holes, d.undef = append(values, p.bits), append(holes, b.holesOf(p)), b.Or(d.undef, p.undef)
		alike = alike && p.holes == nil && p.undef == parts[0].undef
	}
	if d.bits = b.Concat(values...); !alike {
		d.holes = b.Concat(holes...)
	}
	return d
}

// refines reports whether t is defined, and equal to s, wherever s is defined.
// In a proof of values, the undefined bits of t count with the values that they hold.
func (w *world) refines(s, t datum) *smt.Term {
	if !w.comparesPoison && !w.comparesMarks {
		t = w.defined(t.bits)
	}
	switch {
	case s == t:
		return w.True()
	case s.bits.Sort() != t.bits.Sort():
		return w.False()
	case s.holes == nil:
		return w.Or(s.undef, w.And(w.Not(t.undef), w.Eq(s.bits, t.bits)))
	}
	return w.IsZero(w.And(w.Not(s.holes), w.Or(w.holesOf(t), w.Xor(s.bits, t.bits))))
}

// settle takes the undefined bits of d from fill.
func (b terms) settle(d datum, fill *smt.Term) *smt.Term {
	if d.holes == nil {
		return b.Ite(d.undef, fill, d.bits)
	}
	return b.Or(b.And(d.holes, fill), b.And(b.Not(d.holes), d.bits))
}

// sorted returns the lesser term first, so that an uninterpreted function of the two is commutative.
func (b terms) sorted(x, y *smt.Term) (first, second *smt.Term) {
	return b.UMin(x, y), b.UMax(x, y)
}

func log2(n int) int { return bits.Len(uint(n)) - 1 }

// indexBits is the width of a lane index. Eight registers have at most 2^19 bits.
const indexBits = 20

func (b terms) index(n int) *smt.Term { return b.BV(indexBits, uint64(n)) }

// scale multiplies t by a power of two, whose exponent may be negative.
func (b terms) scale(t *smt.Term, exponent int) *smt.Term {
	if exponent < 0 {
		return b.LShr(t, b.BV(t.Width(), uint64(-exponent)))
	}
	return b.Shl(t, b.BV(t.Width(), uint64(exponent)))
}

// vector is the content of a register group, as a function from a lane's index
// to the lane. No lane is built until it is asked for, so VLEN can stay a symbol.
type vector struct {
	registers int
	// width is that of the lanes it was written in, or 0 if that is still open.
	width int
	// anyWidth is set if at can give lanes of other widths too.
	anyWidth bool
	// allDefined is set if no lane can be marked as undefined.
	allDefined bool
	at         func(width int, i *smt.Term) datum
	known      map[laneKey]datum

	// For a counterexample: what wrote it, or which vector it is in a model.
	writer *operation
	origin func(*smt.Model) *vector
}

type laneKey struct {
	width int
	index *smt.Term
}

// lane returns lane i of v, read at any width.
func (b terms) lane(v *vector, width int, i *smt.Term) datum {
	if d, ok := v.known[laneKey{width, i}]; ok {
		return d
	}
	if v.width == 0 && !v.anyWidth {
		v.width = width
	}
	var d datum
	switch steps := log2(width) - log2(v.width); {
	case v.anyWidth || steps == 0:
		d = v.at(width, i)
	case steps < 0:
		d = b.part(b.lane(v, v.width, b.scale(i, steps)), width, i)
	default:
		parts := make([]datum, 1<<steps)
		for n := range parts {
			parts[n] = b.lane(v, v.width, b.Or(b.scale(i, steps), b.index(n)))
		}
		d = b.join(parts)
	}
	if v.known == nil {
		v.known = map[laneKey]datum{}
	}
	v.known[laneKey{width, i}] = d
	return d
}

// laneWidth returns the width at which v is cheapest to read in full.
func (v *vector) laneWidth() int {
	if v.width == 0 {
		return 8
	}
	return v.width
}

func (b terms) poisonVector(registers int) *vector {
	return &vector{registers: registers, anyWidth: true, at: func(width int, _ *smt.Term) datum { return b.undefined(width) }}
}

// arbitraryVector returns a new input. Its lanes take the width at which it is first read.
func (b terms) arbitraryVector(name string, registers int) *vector {
	var f *smt.Func
	return &vector{registers: registers, allDefined: true, at: func(width int, i *smt.Term) datum {
		if f == nil {
			f = b.Func(name, smt.BV(width), smt.BV(indexBits))
		}
		return b.defined(b.Apply(f, i))
	}}
}

// value is what a register holds: a vector if vec is set, else a scalar.
type value struct {
	datum
	vec *vector
}

func (b terms) chooseValue(c *smt.Term, x, y value) value {
	switch {
	case x == y:
		return x
	case x.vec == nil:
		return value{datum: b.choose(c, x.datum, y.datum)}
	}
	return value{vec: &vector{
		registers: x.vec.registers, width: max(x.vec.width, y.vec.width), anyWidth: true,
		at: func(width int, i *smt.Term) datum {
			return b.choose(c, b.lane(x.vec, width, i), b.lane(y.vec, width, i))
		},
		origin: func(m *smt.Model) *vector {
			if m.Holds(c) {
				return x.vec
			}
			return y.vec
		},
	}}
}
