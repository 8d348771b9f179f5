package memory

import (
	"slices"

	"github.com/assay-tv/assay/smt"
)

// link is a range whose bytes may depend on one pick from undef, as those of "sext i1 undef to i16" do.
// That each byte can have some value does not then mean that they can have those values together.
type link struct {
	Pointer
	size   uint64
	serial int // of the first write that made it so
}

const (
	maxLinks = 1024
	// maxLinkedCopy is the size up to which a copy makes one link, and not one for each that it may move.
	maxLinkedCopy = 64
)

// Link notes that the latest write may have left such a range.
func (s *Space) Link(at Pointer, size uint64) {
	known := func(l link) bool { return l.Pointer == at && l.size == size }
	if size > 1 && len(s.links) < maxLinks && !slices.ContainsFunc(s.links, known) {
		s.links = append(s.links, link{at, size, s.writes})
	}
}

// copyLinks follows the links through the latest write, which is a copy.
func (s *Space) copyLinks(to, from Pointer, size *smt.Term) {
	b := s.b
	for _, l := range s.links {
		offset := b.Sub(l.Addr, from.Addr)
		if s.Same(s.BlockOf(l.Prov), s.BlockOf(from.Prov)).IsFalse() || b.Or(b.Ult(offset, size), b.Ult(b.Neg(offset), s.Address(l.size))).IsFalse() {
			continue
		}
		s.CopiesLinks = true
		if n, constant := size.Uint64(); constant && n <= maxLinkedCopy {
			s.Link(to, n)
		} else {
			s.Link(Pointer{to.Prov, b.Add(to.Addr, offset)}, l.size)
		}
	}
}

// Linked returns the bytes of each link that may lie in a block, and whether there were few enough to keep them all.
// With anyOutside, the identifier stands for every block that is not local.
func (s *Space) Linked(st State, id *smt.Term, anyOutside bool) (ranges [][]Pointer, complete bool) {
	for _, l := range s.links {
		own := s.BlockOf(l.Prov)
		if l.serial > st.bytes.latest() || s.Same(own, id).IsFalse() {
			continue
		}
		start := Pointer{s.Provenance(id, 0), l.Addr}
		if anyOutside {
			start.Prov = s.Provenance(s.cases(own, func(own *smt.Term) *smt.Term { return s.b.ZExt(s.b.ZExt(own, outsideBits), idBits) }), 0)
		}
		bytes := make([]Pointer, l.size)
		for i := range bytes {
			bytes[i] = s.Advance(start, uint64(i))
		}
		ranges = append(ranges, bytes)
	}
	return ranges, len(s.links) < maxLinks
}

// latest returns the serial number of the last write in a history.
func (w *write) latest() int {
	if w == nil {
		return 0
	}
	return w.serial
}
