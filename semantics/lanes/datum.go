// Package lanes represents a vector as a function from a lane's index to the
// lane, and tracks which bits of a scalar or a lane are undefined. A claim about
// all lanes is then a formula about one symbolic index, whatever the vector's
// length. The package knows no IR.
package lanes

import (
	"math/bits"

	"github.com/assay-tv/assay/smt"
)

// Builder adds the operations on data and vectors to an [smt.Builder].
type Builder struct{ *smt.Builder }

// Datum is a scalar or one lane, some of whose bits may be undefined.
type Datum struct {
	Bits  *smt.Term
	Undef *smt.Term // whether any bit is undefined
	// Holes marks the undefined bits. It is nil where Undef speaks for all of
	// them, which is always so until lanes are read at another width.
	Holes *smt.Term
}

// Defined returns t with no undefined bit.
func (b Builder) Defined(t *smt.Term) Datum { return Datum{Bits: t, Undef: b.False()} }

// Undefined returns poison of that width.
func (b Builder) Undefined(width int) Datum { return Datum{Bits: b.BV(width, 0), Undef: b.True()} }

// Derived returns t, undefined if any of its inputs is.
func (b Builder) Derived(t *smt.Term, inputs ...Datum) Datum {
	d := b.Defined(t)
	for _, in := range inputs {
		d.Undef = b.Or(d.Undef, in.Undef)
	}
	return d
}

// HolesOf returns a mask of the undefined bits of d.
func (b Builder) HolesOf(d Datum) *smt.Term {
	if d.Holes != nil {
		return d.Holes
	}
	w := d.Bits.Width()
	return b.Ite(d.Undef, b.AllOnes(w), b.BV(w, 0))
}

// Choose returns x where c holds, and y elsewhere.
func (b Builder) Choose(c *smt.Term, x, y Datum) Datum {
	d := Datum{Bits: b.Ite(c, x.Bits, y.Bits), Undef: b.Ite(c, x.Undef, y.Undef)}
	if x.Holes != nil || y.Holes != nil {
		d.Holes = b.Ite(c, b.HolesOf(x), b.HolesOf(y))
	} else if y.Undef.IsTrue() && y.Bits.IsConst() { // it is poison, whose bits do not matter
		d.Bits = x.Bits
	} else if x.Undef.IsTrue() && x.Bits.IsConst() {
		d.Bits = y.Bits
	}
	return d
}

// Spoil makes d undefined where c holds.
func (b Builder) Spoil(c *smt.Term, d Datum) Datum {
	return b.Choose(c, b.Undefined(d.Bits.Width()), d)
}

// Pick chooses by a one-bit datum.
func (b Builder) Pick(bit, x, y Datum) Datum {
	return b.Spoil(bit.Undef, b.Choose(b.IsSet(bit), x, y))
}

// IsSet returns whether a one-bit datum holds 1, defined or not.
func (b Builder) IsSet(bit Datum) *smt.Term { return b.Bit(bit.Bits, 0) }

// Maybe reports whether a one-bit datum is set or undefined.
func (b Builder) Maybe(bit Datum) *smt.Term { return b.Or(bit.Undef, b.IsSet(bit)) }

// Flag turns a condition into a one-bit datum.
func (b Builder) Flag(c *smt.Term) Datum { return b.Defined(b.FromBool(c)) }

// Both is the conjunction of two bits. A clear bit hides an undefined one.
func (b Builder) Both(x, y Datum) Datum {
	return Datum{Bits: b.And(x.Bits, y.Bits), Undef: b.And(b.Or(x.Undef, y.Undef), b.Maybe(x), b.Maybe(y))}
}

// Invert complements each bit.
func (b Builder) Invert(x Datum) Datum { return b.Derived(b.Not(x.Bits), x) }

// Rearrange applies a function that moves or drops bits.
func (b Builder) Rearrange(d Datum, f func(*smt.Term) *smt.Term) Datum {
	if d.Holes == nil {
		return Datum{Bits: f(d.Bits), Undef: d.Undef}
	}
	holes := f(d.Holes)
	return Datum{f(d.Bits), b.NonZero(holes), holes}
}

// Low cuts d to a width, or extends it with zeros.
func (b Builder) Low(d Datum, width int) Datum {
	return b.Rearrange(d, func(t *smt.Term) *smt.Term { return b.ZExt(t, width) })
}

// Part returns piece n of d, counting pieces of the given width from the low end.
func (b Builder) Part(d Datum, width int, n *smt.Term) Datum {
	return b.Rearrange(d, func(t *smt.Term) *smt.Term {
		for step := Log2(t.Width()/width) - 1; step >= 0; step-- {
			half := t.Width() / 2
			t = b.Ite(b.Bit(n, step), b.Extract(t, 2*half-1, half), b.Extract(t, half-1, 0))
		}
		return t
	})
}

// Join puts data side by side, the first at the low end.
func (b Builder) Join(parts []Datum) Datum {
	var values, holes []*smt.Term
	d, alike := Datum{Undef: b.False()}, true
	for i := range parts {
		p := parts[len(parts)-1-i]
		values, holes, d.Undef = append(values, p.Bits), append(holes, b.HolesOf(p)), b.Or(d.Undef, p.Undef)
		alike = alike && p.Holes == nil && p.Undef == parts[0].Undef
	}
	d.Bits = b.Concat(values...)
	if !alike {
		d.Holes = b.Concat(holes...)
	}
	return d
}

// Settle takes the undefined bits of d from fill.
func (b Builder) Settle(d Datum, fill *smt.Term) *smt.Term {
	if d.Holes == nil {
		return b.Ite(d.Undef, fill, d.Bits)
	}
	return b.Or(b.And(d.Holes, fill), b.And(b.Not(d.Holes), d.Bits))
}

// Log2 returns the logarithm of n, rounded down.
func Log2(n int) int { return bits.Len(uint(n)) - 1 }
