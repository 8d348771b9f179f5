package smt_test

import (
	"math/bits"
	"testing"

	"github.com/assay-tv/assay/smt"
)

// evaluate returns the value of a term when each variable has the value beside it.
func evaluate(t *smt.Term, variables []*smt.Term, values ...uint64) smt.Value {
	m := &smt.Model{}
	for i, v := range variables {
		m.Set(v, smt.Uint(values[i]))
	}
	return m.Eval(t)
}

// signedAt reads the low bits of x as a signed number.
func signedAt(x uint64, width int) int64 { return int64(x<<(64-width)) >> (64 - width) }

// clamp returns the bits of the value of a width that is nearest to n.
func clamp(n int64, width int, signed bool) uint64 {
	least, most := int64(0), int64(1)<<width-1
	if signed {
		least, most = -1<<(width-1), 1<<(width-1)-1
	}
	return uint64(min(max(n, least), most)) & (1<<width - 1)
}

func TestBitOperationsAgreeWithMathBits(t *testing.T) {
	small := []int{1, 2, 3, 4, 5, 7, 8, 9, 12}
	for name, c := range map[string]struct {
		widths []int
		build  func(*smt.Builder, *smt.Term) *smt.Term
		want   func(x uint64, w int) int
	}{
		"OnesCount":     {small, (*smt.Builder).OnesCount, func(x uint64, _ int) int { return bits.OnesCount64(x) }},
		"LeadingZeros":  {small, (*smt.Builder).LeadingZeros, func(x uint64, w int) int { return w - bits.Len64(x) }},
		"TrailingZeros": {small, (*smt.Builder).TrailingZeros, func(x uint64, w int) int { return min(w, bits.TrailingZeros64(x)) }},
		"ReverseBits":   {small, (*smt.Builder).ReverseBits, func(x uint64, w int) int { return int(bits.Reverse64(x) >> (64 - w)) }},
		"ReverseBytes":  {[]int{8, 16}, (*smt.Builder).ReverseBytes, func(x uint64, w int) int { return int(bits.ReverseBytes64(x) >> (64 - w)) }},
	} {
		for _, w := range c.widths {
			b := smt.NewBuilder(t.Context())
			v := b.Var("x", smt.BV(w))
			term := c.build(b, v)
			for x := range uint64(1) << w {
				want := b.BV(w, uint64(c.want(x, w)))
				if got := b.Const(term.Sort(), evaluate(term, []*smt.Term{v}, x)); got != want {
					t.Fatalf("%s of i%d %d is %v, want %v", name, w, x, got, want)
				}
			}
		}
	}
}

func TestExtremaAndSaturationAgreeWithIntegers(t *testing.T) {
	least, greatest := func(x, y int64) int64 { return min(x, y) }, func(x, y int64) int64 { return max(x, y) }
	sum, difference := func(x, y int64) int64 { return x + y }, func(x, y int64) int64 { return x - y }
	for name, c := range map[string]struct {
		build func(b *smt.Builder, x, y *smt.Term) *smt.Term
		exact func(x, y int64) int64
	}{
		"UMin": {(*smt.Builder).UMin, least}, "SMin": {(*smt.Builder).SMin, least},
		"UMax": {(*smt.Builder).UMax, greatest}, "SMax": {(*smt.Builder).SMax, greatest},
		"UAddSat": {(*smt.Builder).UAddSat, sum}, "SAddSat": {(*smt.Builder).SAddSat, sum},
		"USubSat": {(*smt.Builder).USubSat, difference}, "SSubSat": {(*smt.Builder).SSubSat, difference},
	} {
		for w := 1; w <= 5; w++ {
			b := smt.NewBuilder(t.Context())
			variables := []*smt.Term{b.Var("x", smt.BV(w)), b.Var("y", smt.BV(w))}
			for both := range uint64(1) << (2 * w) {
				x, y := both>>w, both&(1<<w-1)
				want := b.BV(w, clamp(c.exact(int64(x), int64(y)), w, false))
				if name[0] == 'S' {
					want = b.BV(w, clamp(c.exact(signedAt(x, w), signedAt(y, w)), w, true))
				}
				// A constant operand leads to another term than a variable does.
				for _, first := range []*smt.Term{variables[0], b.BV(w, x)} {
					for _, second := range []*smt.Term{variables[1], b.BV(w, y)} {
						term := c.build(b, first, second)
						if got := b.Const(term.Sort(), evaluate(term, variables, x, y)); got != want {
							t.Fatalf("%s of i%d %d and %d is %v, want %v", name, w, x, y, got, want)
						}
					}
				}
			}
		}
	}
}

func TestTruncSatGivesTheNearestValue(t *testing.T) {
	const wide = 7
	b := smt.NewBuilder(t.Context())
	v := b.Var("x", smt.BV(wide))
	for narrow := 1; narrow < wide; narrow++ {
		for _, signed := range []bool{false, true} {
			term := b.TruncSat(v, narrow, signed)
			for x := range uint64(1) << wide {
				want := b.BV(narrow, clamp(signedAt(x, wide), narrow, signed))
				if got := b.Const(term.Sort(), evaluate(term, []*smt.Term{v}, x)); got != want {
					t.Fatalf("%d to i%d, signed %v, is %v, want %v", signedAt(x, wide), narrow, signed, got, want)
				}
			}
		}
	}
}
