package lanes

import (
	"testing"

	"github.com/assay-tv/assay/smt"
)

// TestLanesAtEveryWidth writes 64 bits in lanes of each width, with the second
// lane undefined, and compares each lane of each width with shifts of Go's integers.
func TestLanesAtEveryWidth(t *testing.T) {
	const content uint64 = 0x0123_4567_89ab_cdef
	b := Builder{smt.NewBuilder(t.Context())}
	piece := func(x uint64, width, n int) uint64 { return x >> (n * width) & (1<<width - 1) }
	widths := []int{1, 8, 16, 32, 64}
	for _, written := range widths {
		v := NewVector(1, written, func(i *smt.Term) Datum {
			n, _ := i.Uint64()
			return Datum{Bits: b.BV(written, piece(content, written, int(n))), Undef: b.Bool(n == 1)}
		})
		undefined := uint64(1<<written-1) << written
		for _, read := range widths {
			for n := range 64 / read {
				d := b.Lane(v, read, b.Index(n))
				bits, holes := piece(content, read, n), piece(undefined, read, n)
				if d.Bits != b.BV(read, bits) || b.HolesOf(d) != b.BV(read, holes) || d.Undef != b.Bool(holes != 0) {
					t.Errorf("lane %d of %d bits, written in lanes of %d, is not %#x with bits %#x undefined", n, read, written, bits, holes)
				}
			}
		}
	}
}
