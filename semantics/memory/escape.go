package memory

import (
	"slices"

	"github.com/assay-tv/assay/smt"
)

// maxStashes bounds the places that are searched for pointers to local blocks.
// Past it, every local block whose address can be observed counts as escaped.
const maxStashes = 256

// stash notes that a pointer to a local block may lie at a place.
func (s *Space) stash(at Pointer) {
	if !slices.Contains(s.stashes, at) {
		s.stashes = append(s.stashes, at)
	}
}

// Rights are what the outside may do to a block through pointers that it already has.
type Rights struct{ Read, Write *smt.Term }

// Rights returns the outside's rights. It has all rights to blocks that are not local.
func (s *Space) Rights(st State, id *smt.Term) Rights {
	at := func(h *history) *smt.Term {
		return s.cases(id, func(id *smt.Term) *smt.Term {
			local := s.IsLocal(id)
			if local.IsFalse() {
				return s.b.True()
			}
			return s.b.Implies(local, h.at(s.b, id, s.b.False()))
		})
	}
	return Rights{at(st.read), at(st.write)}
}

// Grant adds to the outside's rights to a block.
func (s *Space) Grant(st State, id *smt.Term, r Rights) State {
	grant := func(h *history, when *smt.Term) *history {
		if s.b.And(when, s.IsLocal(id)).IsFalse() {
			return h
		}
		return h.then(func(other, before *smt.Term) *smt.Term { return s.b.Or(before, s.b.And(when, s.Same(id, other))) })
	}
	st.read, st.write = grant(st.read, r.Read), grant(st.write, r.Write)
	return st
}

// Lend notes that a callee is given a pointer to a block. Tests passed to
// Replace and Version may single out only such blocks, and named ones.
func (s *Space) Lend(id *smt.Term) {
	s.cases(id, func(id *smt.Term) *smt.Term {
		if !s.IsLocal(id).IsTrue() && !slices.Contains(s.lent, id) {
			s.lent = append(s.lent, id)
		}
		return id
	})
}

// Leak lets every local block escape whose pointer lies where the outside can
// read it. reads says which blocks it reads, given its rights at that moment.
func (s *Space) Leak(st State, reads func(st State, id *smt.Term) *smt.Term) State {
	b := s.b
	if len(s.stashes) >= maxStashes {
		for _, block := range s.locals {
			st = s.Grant(st, s.Term(block.ID), Rights{b.Bool(!block.Unplaced), b.Bool(!block.Unplaced)})
		}
		return st
	}
	// A chain of pointers passes each local holder at most once.
	holders := 0
	for _, block := range s.locals {
		if slices.ContainsFunc(s.stashes, func(p Pointer) bool { return !s.Is(s.BlockOf(p.Prov), block.ID).IsFalse() }) {
			holders++
		}
	}
	seen := make([]*smt.Term, len(s.stashes))
	for round, changed := 0, true; round <= holders && changed; round++ {
		changed = false
		for i, p := range s.stashes {
			id := s.BlockOf(p.Prov)
			visible := b.And(s.cases(id, func(id *smt.Term) *smt.Term { return reads(st, id) }), s.Alive(st, id))
			if visible != seen[i] && !visible.IsFalse() {
				seen[i], changed = visible, true
				st = s.Grant(st, s.stashed(st, p), Rights{visible, visible})
			}
		}
	}
	return st
}

// stashed returns the block that the pointer at a place leads to. If its first byte has been
// overwritten, as a tag in the low bits does, its last byte may still lead there.
func (s *Space) stashed(st State, at Pointer) *smt.Term {
	id := s.BlockOf(s.Load(st, Access{Pointer: at}, 1, true).Prov)
	overwritten := s.Is(id, Null)
	if overwritten.IsFalse() {
		return id
	}
	last := s.Load(st, Access{Pointer: s.Advance(at, uint64(max(s.width/8-1, 0)))}, 1, true)
	return s.b.Ite(overwritten, s.BlockOf(last.Prov), id)
}

// Expose lets every local block escape whose pointer starts within a range.
func (s *Space) Expose(st State, from Pointer, size uint64) State {
	b, seen := s.b, map[Pointer]bool{}
	for _, p := range s.stashes {
		inside := b.And(s.Same(s.BlockOf(p.Prov), s.BlockOf(from.Prov)), b.Ult(b.Sub(p.Addr, from.Addr), s.Address(size)))
		if !inside.IsFalse() && !seen[p] {
			seen[p], st = true, s.Grant(st, s.stashed(st, p), Rights{inside, inside})
		}
	}
	return st
}

// EscapedBlocks lists the local blocks that the outside may have a pointer to.
func (s *Space) EscapedBlocks(st State) []Escaped {
	var escaped []Escaped
	for _, block := range s.locals {
		if when := s.Rights(st, s.Term(block.ID)).Read; !when.IsFalse() {
			escaped = append(escaped, Escaped{block.ID, when})
		}
	}
	return escaped
}
