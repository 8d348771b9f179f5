package memory

import "github.com/assay-tv/assay/smt"

// Twin gives the pointers that carry one tag other addresses, as if they led
// into a copy of their block that lies elsewhere and always holds the same
// bytes. A [Pointer] keeps the address in the block itself.
type Twin struct {
	Tag    Tag
	Shift  *smt.Term // from the block to its twin
	Exists *smt.Term // otherwise the tagged pointers lead to no object
}

// visibleAddress returns the address that instructions see.
func (s *Space) visibleAddress(p Pointer) *smt.Term {
	if s.Twin == nil {
		return p.Addr
	}
	return s.b.Ite(s.HasTag(p.Prov, s.Twin.Tag), s.b.Add(p.Addr, s.b.ZExt(s.Twin.Shift, s.width)), p.Addr)
}

// present is false for a pointer into a twin that does not exist.
func (s *Space) present(p Pointer) *smt.Term {
	if s.Twin == nil {
		return s.b.True()
	}
	return s.b.Implies(s.HasTag(p.Prov, s.Twin.Tag), s.Twin.Exists)
}

// RoomForTwin reports whether the twin of a block is placed as a block must
// be, and clear of the named blocks and of the given ones.
func (s *Space) RoomForTwin(id *smt.Term, in Region, others []*smt.Term) *smt.Term {
	b, e := s.b, s.extent(id)
	moved := func(addr *smt.Term) *smt.Term {
		return b.ZExt(b.Add(b.ZExt(addr, s.Twin.Shift.Width()), s.Twin.Shift), s.width)
	}
	twin := extent{moved(e.start), moved(e.end), e.exists}
	room := b.And(b.Ule(twin.start, twin.end), b.Or(b.Bool(in.NullValid), b.NonZero(twin.start)), s.apart(twin, e))
	for _, other := range others {
		room = b.And(room, b.Implies(s.Alive(State{}, other), s.apart(twin, s.extent(other))))
	}
	for _, block := range s.globals {
		room = b.And(room, s.apart(twin, s.extent(s.Term(block.ID))))
	}
	for _, block := range s.Placed() {
		together := s.AliveAtBirth(block.ID, id)
		if n, ok := id.Uint64(); ok {
			together = s.Together(block.ID, ID(n))
		}
		room = b.And(room, b.Implies(together, s.apart(twin, s.extent(s.Term(block.ID)))))
	}
	return b.Implies(e.exists, room)
}
