package lanes

import (
	"github.com/assay-tv/assay/smt"
)

// IndexBits is the width of a lane index. Eight registers have at most 2^19 bits.
const IndexBits = 20

// Index returns a constant lane index.
func (b Builder) Index(n int) *smt.Term { return b.BV(IndexBits, uint64(n)) }

// Scale multiplies t by a power of two, whose exponent may be negative.
func (b Builder) Scale(t *smt.Term, exponent int) *smt.Term {
	if exponent < 0 {
		return b.LShr(t, b.BV(t.Width(), uint64(-exponent)))
	}
	return b.Shl(t, b.BV(t.Width(), uint64(exponent)))
}

// Vector is a function from a lane's index to the lane. No lane is built until
// it is asked for, so the length of a vector register can stay a symbol.
type Vector struct {
	// Registers is the length, in units of one vector register.
	Registers int
	// Width is that of the lanes it was written in, or 0 if that is still open.
	Width int
	// AnyWidth is set if At can give lanes of other widths too.
	AnyWidth bool
	// AllDefined is set if no lane can be marked as undefined.
	AllDefined bool
	At         func(width int, i *smt.Term) Datum
	known      map[laneKey]Datum

	// Origin, if set, says which other vector this one is in a model, so that a counterexample can name what wrote it.
	Origin func(*smt.Model) *Vector
}

// NewVector returns the vector whose lanes of that width a function gives.
func NewVector(registers, width int, lane Func) *Vector {
	return &Vector{Registers: registers, Width: width, At: func(_ int, i *smt.Term) Datum { return lane(i) }}
}

type laneKey struct {
	width int
	index *smt.Term
}

// Lane returns lane i of v, read at any width.
func (b Builder) Lane(v *Vector, width int, i *smt.Term) Datum {
	if d, ok := v.known[laneKey{width, i}]; ok {
		return d
	}
	if v.Width == 0 && !v.AnyWidth {
		v.Width = width
	}
	var d Datum
	switch steps := Log2(width) - Log2(v.Width); {
	case v.AnyWidth || steps == 0:
		d = v.At(width, i)
	case steps < 0:
		d = b.Part(b.Lane(v, v.Width, b.Scale(i, steps)), width, i)
	default:
		parts := make([]Datum, 1<<steps)
		for n := range parts {
			parts[n] = b.Lane(v, v.Width, b.Or(b.Scale(i, steps), b.Index(n)))
		}
		d = b.Join(parts)
	}
	if v.known == nil {
		v.known = map[laneKey]Datum{}
	}
	v.known[laneKey{width, i}] = d
	return d
}

// LaneWidth returns the width at which v is cheapest to read in full.
func (v *Vector) LaneWidth() int {
	if v.Width == 0 {
		return 8
	}
	return v.Width
}

// PoisonVector returns a vector all of whose lanes are poison.
func (b Builder) PoisonVector(registers int) *Vector {
	return &Vector{Registers: registers, AnyWidth: true, At: func(width int, _ *smt.Term) Datum { return b.Undefined(width) }}
}

// ArbitraryVector returns a new input. Its lanes take the width at which it is first read.
func (b Builder) ArbitraryVector(name string, registers int) *Vector {
	var f *smt.Func
	return &Vector{Registers: registers, AllDefined: true, At: func(width int, i *smt.Term) Datum {
		if f == nil {
			f = b.Func(name, smt.BV(width), smt.BV(IndexBits))
		}
		return b.Defined(b.Apply(f, i))
	}}
}

// Value is what a register holds: a vector if Vec is set, else a scalar.
type Value struct {
	Datum
	Vec *Vector
}

// ChooseValue is Choose for two values of one shape.
func (b Builder) ChooseValue(c *smt.Term, x, y Value) Value {
	switch {
	case x == y:
		return x
	case x.Vec == nil:
		return Value{Datum: b.Choose(c, x.Datum, y.Datum)}
	}
	return Value{Vec: &Vector{
		Registers: x.Vec.Registers, Width: max(x.Vec.Width, y.Vec.Width), AnyWidth: true,
		At: func(width int, i *smt.Term) Datum {
			return b.Choose(c, b.Lane(x.Vec, width, i), b.Lane(y.Vec, width, i))
		},
		Origin: func(m *smt.Model) *Vector {
			if m.Holds(c) {
				return x.Vec
			}
			return y.Vec
		},
	}}
}

// Func gives the lane at an index.
type Func func(i *smt.Term) Datum
