package memory

import (
	"github.com/assay-tv/assay/internal/lists"
	"github.com/assay-tv/assay/smt"
)

// birth is a block coming to life.
type birth struct {
	id, path *smt.Term
	state    State
}

func (s *Space) apart(x, y extent) *smt.Term {
	b := s.b
	return b.Or(b.Not(x.exists), b.Not(y.exists), b.Ule(x.end, y.start), b.Ule(y.end, x.start))
}

func (s *Space) reuses(young, old *smt.Term) *smt.Term {
	if s.Reuses == nil {
		return s.b.False()
	}
	return s.Reuses(young, old)
}

// shared lists the blocks that were there on entry, as far as they have been asked about.
func (s *Space) shared() []*smt.Term {
	ids := append([]*smt.Term(nil), s.outside...)
	for _, block := range s.globals {
		ids = append(ids, s.Term(block.ID))
	}
	return ids
}

// Axioms returns facts about the outside's addresses that are too many to assume
// from the start: no block fills half the address space, live blocks do not overlap, and an address leads to the block
// that holds it. The second list holds only if no Restricted block is part of another.
func (s *Space) Axioms() (always, ifUnrestricted []*smt.Term) {
	b := s.b
	add := func(fact *smt.Term, ids ...*smt.Term) {
		for _, id := range ids {
			if s.IsLocal(id).IsTrue() {
				ifUnrestricted = append(ifUnrestricted, fact)
				return
			}
		}
		always = append(always, fact)
	}
	mergeable := func(id *smt.Term) *smt.Term { return s.Among(id, func(block *Block) bool { return block.Mergeable }) }
	constant := func(id *smt.Term) *smt.Term { return s.Among(id, func(block *Block) bool { return block.ReadOnly }) }
	ids, always := s.shared(), s.SizeAxioms()
	for i, x := range ids {
		for _, y := range ids[:i] {
			if p, q := s.known(x), s.known(y); p != nil && q != nil && (p.Overlaps || q.Overlaps) {
				continue
			}
			merged := b.And(b.Or(mergeable(x), mergeable(y)), constant(x), constant(y))
			distinct := b.And(b.Ne(x, y), s.Alive(State{}, x), s.Alive(State{}, y), b.Not(merged),
				b.Not(s.reuses(x, y)), b.Not(s.reuses(y, x)))
			add(b.Implies(distinct, s.apart(s.extent(x), s.extent(y))), x, y)
		}
		for _, addr := range s.guessed {
			if e := s.extent(x); s.IsLocal(x).IsFalse() {
				holds := b.And(e.exists, s.Alive(State{}, x), b.Not(mergeable(x)), b.Ule(e.start, addr), b.Ult(addr, e.end))
				found := b.ZExt(b.Apply(s.blockAt, addr), idBits)
				add(b.Implies(holds, b.Or(b.Eq(found, x), s.reuses(found, x))))
			}
		}
	}
	return always, ifUnrestricted
}

// SizeAxioms is the part of [Space.Axioms] that speaks of one block at a time.
func (s *Space) SizeAxioms() (facts []*smt.Term) {
	for _, id := range s.shared() {
		if b, e := s.b, s.extent(id); s.known(id) == nil {
			facts = append(facts, b.And(b.Ule(e.start, e.end), b.Not(b.IsNegative(b.Sub(e.end, e.start)))))
		}
	}
	return facts
}

// Tidy returns wishes that make a counterexample easy to read: small blocks at round addresses.
func (s *Space) Tidy() []*smt.Term {
	var wishes []*smt.Term
	for _, id := range s.outside {
		if b, e := s.b, s.extent(id); s.width >= 32 {
			small := b.And(b.Ule(b.Sub(e.end, e.start), s.Address(64)),
				b.Ult(b.Sub(e.start, s.Address(0x1000)), s.Address(0xf000)), b.IsZero(b.ZExt(e.start, 12)))
			wishes = append(wishes, b.Or(b.Not(e.exists), small, s.Among(id, func(*Block) bool { return true })))
		}
	}
	return wishes
}

// Together reports whether two of the function's blocks are alive at once, and so must not overlap.
func (s *Space) Together(x, y ID) *smt.Term {
	return s.b.Or(s.AliveAtBirth(x, s.Term(y)), s.AliveAtBirth(y, s.Term(x)))
}

// Born reports whether a block ever comes to life.
func (s *Space) Born(id ID) *smt.Term {
	born := s.b.False()
	for _, birth := range s.births {
		born = s.b.Or(born, s.b.And(birth.path, s.Is(birth.id, id)))
	}
	return born
}

// AliveAtBirth reports whether another block is alive at some time when one comes to life.
func (s *Space) AliveAtBirth(born ID, other *smt.Term) *smt.Term {
	alive := s.b.False()
	for _, birth := range s.births {
		if is := s.Is(birth.id, born); !is.IsFalse() {
			alive = s.b.Or(alive, s.b.And(birth.path, is, s.Alive(birth.state, other)))
		}
	}
	return alive
}

// Placed returns the function's blocks whose addresses can be observed.
func (s *Space) Placed() []*Block {
	return lists.Filter(s.locals, func(block *Block) bool { return block.Kind != Restricted && !block.Unplaced })
}

// Placement returns the conditions under which no block of the function
// overlaps one that is alive with it.
func (s *Space) Placement() []*smt.Term {
	var facts []*smt.Term
	placed := s.Placed()
	for i, x := range placed {
		e := s.extent(s.Term(x.ID))
		for _, y := range placed[:i] {
			facts = append(facts, s.b.Implies(s.Together(x.ID, y.ID), s.apart(e, s.extent(s.Term(y.ID)))))
		}
		for _, id := range s.shared() {
			facts = append(facts, s.b.Implies(s.b.And(s.AliveAtBirth(x.ID, id), s.b.Not(s.reuses(id, s.Term(x.ID)))), s.apart(e, s.extent(id))))
		}
	}
	return facts
}

// Spare is room for a block.
type Spare struct{ Start, Size *smt.Term }

// Vacant returns the conditions under which the spares overlap neither one
// another, nor the outside's blocks, nor this side's.
func (s *Space) Vacant(spares []Spare) []*smt.Term {
	taken := lists.Map(s.shared(), s.extent)
	for _, block := range s.Placed() {
		taken = append(taken, s.extent(s.Term(block.ID)))
	}
	var facts []*smt.Term
	for _, spare := range spares {
		e := extent{spare.Start, s.b.Add(spare.Start, spare.Size), s.b.True()}
		for _, other := range taken {
			facts = append(facts, s.apart(e, other))
		}
		taken = append(taken, e)
	}
	return facts
}
