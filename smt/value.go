package smt

import (
	"math/big"
	"math/bits"
)

// Value is a value of any sort: 0 or 1 for Bool, the unsigned reading of a
// bit-vector, or an integer. The zero Value is false and 0.
type Value struct {
	small uint64
	wide  *big.Int // set exactly when the value does not fit in small
}

// Uint returns v as a Value.
func Uint(v uint64) Value { return Value{small: v} }

// Truth returns v as a Value.
func Truth(v bool) Value {
	if v {
		return Uint(1)
	}
	return Value{}
}

// FromBig returns v as a value of sort s, wrapped around if s has a width.
func FromBig(s Sort, v *big.Int) Value { return own(s, new(big.Int).Set(v)) }

// own is FromBig for a number that nobody else holds.
func own(s Sort, v *big.Int) Value {
	if w := s.Width(); s != Int && (v.Sign() < 0 || v.BitLen() > w) {
		v.And(v, allOnes(w).big())
	}
	if v.IsUint64() {
		return Uint(v.Uint64())
	}
	return Value{wide: v}
}

// FromInt returns v as a value of sort s, wrapped around if s has a width.
func FromInt(s Sort, v int64) Value {
	if s != Int && s.Width() <= 64 {
		return Uint(uint64(v) & mask(s.Width()))
	}
	return own(s, big.NewInt(v))
}

// Bool reads v as a truth value.
func (v Value) Bool() bool { return !v.IsZero() }

// IsZero reports whether v is 0 or false.
func (v Value) IsZero() bool { return v == Value{} }

// Uint64 returns the low 64 bits of v.
func (v Value) Uint64() uint64 {
	if v.wide != nil {
		return new(big.Int).And(v.wide, allOnes(64).big()).Uint64()
	}
	return v.small
}

// Big returns v as a new number.
func (v Value) Big() *big.Int { return new(big.Int).Set(v.big()) }

// big returns a number that must not be changed.
func (v Value) big() *big.Int {
	if v.wide != nil {
		return v.wide
	}
	return new(big.Int).SetUint64(v.small)
}

// Signed returns the two's complement reading of a bit-vector of the given width.
func (v Value) Signed(width int) *big.Int {
	n := v.Big()
	if width > 0 && n.Bit(width-1) == 1 {
		n.Sub(n, powerOfTwo(width).big())
	}
	return n
}

// Equal reports whether v and w are the same value.
func (v Value) Equal(w Value) bool {
	if v.wide == nil || w.wide == nil {
		return v == w
	}
	return v.wide.Cmp(w.wide) == 0
}

func (v Value) String() string { return v.big().String() }

// log2 returns k if v is 2 to the k.
func (v Value) log2() (int, bool) {
	if v.wide == nil {
		return bits.TrailingZeros64(v.small), bits.OnesCount64(v.small) == 1
	}
	k := int(v.wide.TrailingZeroBits())
	return k, v.wide.Sign() > 0 && v.wide.BitLen() == k+1
}

func (v Value) hash() uint64 {
	h := v.small
	if v.wide != nil {
		for _, word := range v.wide.Bits() {
			h = mix(h, uint64(word))
		}
	}
	return h
}

func mix(h, v uint64) uint64 {
	hi, lo := bits.Mul64(h^0x9e3779b97f4a7c15, v^0xd1b54a32d192ed03)
	return hi ^ lo
}

func mask(width int) uint64 { return 1<<width - 1 }

func allOnes(width int) Value {
	if width <= 64 {
		return Uint(mask(width))
	}
	n := new(big.Int).Lsh(big.NewInt(1), uint(width))
	return Value{wide: n.Sub(n, big.NewInt(1))}
}

func powerOfTwo(k int) Value {
	if k < 64 {
		return Uint(1 << k)
	}
	return Value{wide: new(big.Int).Lsh(big.NewInt(1), uint(k))}
}
