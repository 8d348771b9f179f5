package ranges

import (
	"cmp"
	"math/big"
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
)

// Set is a set of integers of one width. For a pointer it has one bit, which is 0 for null and 1 for any other address.
// The zero Set belongs to a type that is not followed, and says nothing.
type Set struct {
	bits  int
	spans []span // in rising order, with gaps between them
}

// span is the unsigned integers from lo to hi, both included.
type span struct{ lo, hi uint64 }

// maxSpans bounds the spans of a set. Beyond it the smallest gaps are filled.
const maxSpans = 4

// widthOf returns the bits of the sets for a type, or 0 if it is not followed.
func widthOf(t *llvm.Type) int {
	switch {
	case t.IsPointer():
		return 1
	case t.IsInt() && t.Bits <= 64:
		return t.Bits
	}
	return 0
}

func greatest(bits int) uint64 { return 1<<bits - 1 }

func full(bits int) Set { return setOf(bits, span{0, greatest(bits)}) }

func single(bits int, n uint64) Set { return setOf(bits, span{n, n}) }

// setOf returns a set that holds the given spans, which it may reorder.
func setOf(bits int, spans ...span) Set {
	if bits == 0 {
		return Set{}
	}
	slices.SortFunc(spans, func(x, y span) int { return cmp.Compare(x.lo, y.lo) })
	var out []span
	for _, next := range spans {
		if last := len(out) - 1; last >= 0 && (next.lo <= out[last].hi || next.lo-1 == out[last].hi) {
			out[last].hi = max(out[last].hi, next.hi)
		} else {
			out = append(out, next)
		}
	}
	for len(out) > maxSpans {
		closest := 1
		for i := 2; i < len(out); i++ {
			if out[i].lo-out[i-1].hi < out[closest].lo-out[closest-1].hi {
				closest = i
			}
		}
		out[closest-1].hi = out[closest].hi
		out = slices.Delete(out, closest, closest+1)
	}
	return Set{bits, out}
}

func (s Set) isEmpty() bool { return s.bits > 0 && len(s.spans) == 0 }

func (s Set) union(t Set) Set { return setOf(s.bits, slices.Concat(s.spans, t.spans)...) }

func (s Set) intersect(t Set) Set {
	var spans []span
	for _, x := range s.spans {
		for _, y := range t.spans {
			if lo, hi := max(x.lo, y.lo), min(x.hi, y.hi); lo <= hi {
				spans = append(spans, span{lo, hi})
			}
		}
	}
	return setOf(s.bits, spans...)
}

// within reports whether s is known to be a subset of t.
func (s Set) within(t Set) bool {
	return s.bits > 0 && s.bits == t.bits && !slices.ContainsFunc(s.spans, func(x span) bool {
		return !slices.ContainsFunc(t.spans, func(y span) bool { return y.lo <= x.lo && x.hi <= y.hi })
	})
}

// MayBe reports whether the set may hold an integer.
func (s Set) MayBe(n *big.Int) bool { return s.bits == 0 || single(s.bits, n.Uint64()).within(s) }

// Only returns the one member of the set, if it has just one.
func (s Set) Only() (n uint64, ok bool) {
	if len(s.spans) != 1 || s.spans[0].lo != s.spans[0].hi {
		return 0, false
	}
	return s.spans[0].lo, true
}

// IsNonNegative reports whether no member has the sign bit.
func (s Set) IsNonNegative() bool { return s.bits > 0 && s.within(halves(s.bits)[0]) }

// Meets reports whether every member keeps the attribute range or nonnull. It is false for other attributes.
func (s Set) Meets(a llvm.Attr) bool {
	return s.bits > 0 && (a.Kind == llvm.AttrNonNull || a.Kind == llvm.AttrRange && len(a.Ranges) == 1) && s.within(allowedBy(s.bits, a))
}

// allowedBy returns the values that an attribute does not make poison.
func allowedBy(bits int, a llvm.Attr) Set {
	switch {
	case a.Kind == llvm.AttrNonNull && bits == 1:
		return single(1, 1)
	case a.Kind == llvm.AttrRange && len(a.Ranges) == 1 && a.Type.IsInt():
		return upTo(bits, a.Ranges[0].Lo, a.Ranges[0].Hi)
	}
	return full(bits)
}

// upTo returns the integers from lo up to but not including hi. They may wrap.
func upTo(bits int, lo, hi *big.Int) Set {
	if lo.Cmp(hi) == 0 {
		return Set{bits: bits}
	}
	return setOf(bits, wrapping(bits, lo.Uint64(), (hi.Uint64()-1)&greatest(bits))...)
}

func wrapping(bits int, lo, hi uint64) []span {
	if lo <= hi {
		return []span{{lo, hi}}
	}
	return []span{{0, hi}, {lo, greatest(bits)}}
}

// halves returns the integers without the sign bit, and those with it.
func halves(bits int) [2]Set {
	sign := uint64(1) << (bits - 1)
	return [2]Set{{bits, []span{{0, sign - 1}}}, {bits, []span{{sign, greatest(bits)}}}}
}

// widened returns a superset of next, which grew from s. Each bound that moved goes to the end of its half, so a set can grow only a few times more.
func (s Set) widened(next Set) Set {
	var spans []span
	for _, half := range halves(s.bits) {
		before, after := s.intersect(half).spans, next.intersect(half).spans
		if len(after) == 0 {
			continue
		}
		hull := span{after[0].lo, after[len(after)-1].hi}
		if len(before) > 0 && hull.lo < before[0].lo {
			hull.lo = half.spans[0].lo
		}
		if len(before) > 0 && hull.hi > before[len(before)-1].hi {
			hull.hi = half.spans[0].hi
		}
		spans = append(spans, hull)
	}
	return setOf(s.bits, spans...)
}

// interval is the integers from lo to hi, of any size.
type interval struct{ lo, hi *big.Int }

// intervals reads the set as signed or as unsigned numbers. No interval crosses from one half to the other.
func (s Set) intervals(signed bool) (all []interval) {
	for i, half := range halves(s.bits) {
		for _, x := range s.intersect(half).spans {
			lo, hi := new(big.Int).SetUint64(x.lo), new(big.Int).SetUint64(x.hi)
			if signed && i == 1 {
				lo.SetInt64(int64(x.lo | ^greatest(s.bits)))
				hi.SetInt64(int64(x.hi | ^greatest(s.bits)))
			}
			all = append(all, interval{lo, hi})
		}
	}
	return all
}

// limits returns the numbers that a width can hold.
func limits(bits int, signed bool) interval {
	if signed {
		most := int64(greatest(bits - 1))
		return interval{big.NewInt(-most - 1), big.NewInt(most)}
	}
	return interval{new(big.Int), new(big.Int).SetUint64(greatest(bits))}
}

// fit reports whether a width can hold all numbers of some intervals.
func fit(all []interval, bits int, signed bool) bool {
	room := limits(bits, signed)
	return !slices.ContainsFunc(all, func(x interval) bool { return x.lo.Cmp(room.lo) < 0 || x.hi.Cmp(room.hi) > 0 })
}

// wrapped returns what the numbers of some intervals are at a width. If those that do not fit are poison, it leaves them out.
func wrapped(all []interval, bits int, signed, mustFit bool) Set {
	room, mask := limits(bits, signed), new(big.Int).SetUint64(greatest(bits))
	var spans []span
	for _, x := range all {
		if mustFit && x.lo.Cmp(room.lo) < 0 {
			x.lo = room.lo
		}
		if mustFit && x.hi.Cmp(room.hi) > 0 {
			x.hi = room.hi
		}
		if size := new(big.Int).Sub(x.hi, x.lo); size.Cmp(mask) >= 0 {
			return full(bits)
		} else if size.Sign() >= 0 {
			spans = append(spans, wrapping(bits, new(big.Int).And(x.lo, mask).Uint64(), new(big.Int).And(x.hi, mask).Uint64())...)
		}
	}
	return setOf(bits, spans...)
}
