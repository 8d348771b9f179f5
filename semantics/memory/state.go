package memory

import "github.com/assay-tv/assay/smt"

// State is memory at one point. It is immutable, and the zero State is memory on entry.
type State struct {
	bytes       *write
	lives       *history
	read, write *history // the outside's rights to local blocks
}

// Merge returns x where cond holds, else y.
func (s *Space) Merge(cond *smt.Term, x, y State) State {
	out := State{x.bytes, mergeHistories(cond, x.lives, y.lives), mergeHistories(cond, x.read, y.read),
		mergeHistories(cond, x.write, y.write)}
	if x.bytes != y.bytes {
		out.bytes = &write{cond: cond, parent: x.bytes, other: y.bytes, serial: max(x.bytes.latest(), y.bytes.latest())}
	}
	return out
}

// history is how one truth value per block has changed. It is either an
// update of its parent or a merge with another.
type history struct {
	parent, other *history
	cond          *smt.Term
	update        func(id, before *smt.Term) *smt.Term
	memo          map[*smt.Term]*smt.Term
}

func mergeHistories(cond *smt.Term, x, y *history) *history {
	if x == y {
		return x
	}
	return &history{parent: x, other: y, cond: cond}
}

func (h *history) then(update func(id, before *smt.Term) *smt.Term) *history {
	return &history{parent: h, update: update}
}

func (h *history) at(b *smt.Builder, id, initial *smt.Term) *smt.Term {
	if h == nil {
		return initial
	}
	if h.memo[id] == nil {
		b.Tick()
		now := h.parent.at(b, id, initial)
		if h.update != nil {
			now = h.update(id, now)
		} else {
			now = b.Ite(h.cond, now, h.other.at(b, id, initial))
		}
		if h.memo == nil {
			h.memo = map[*smt.Term]*smt.Term{}
		}
		h.memo[id] = now
	}
	return h.memo[id]
}

// Alive reports whether a block may be accessed. One of the function's own is
// dead until Begin.
func (s *Space) Alive(st State, id *smt.Term) *smt.Term {
	return s.cases(id, func(id *smt.Term) *smt.Term {
		dead := s.property(id, func(block *Block) *smt.Term { return s.b.Bool(block.Kind != Global) }, s.dead)
		return st.lives.at(s.b, id, s.b.Not(dead))
	})
}

// Begin brings a block to life, on a path with the given condition. It keeps its contents.
func (s *Space) Begin(st State, id, path *smt.Term) State {
	s.births = append(s.births, birth{id, path, st})
	st.lives = st.lives.then(func(other, before *smt.Term) *smt.Term { return s.b.Or(before, s.Same(id, other)) })
	return st
}

// End ends the life of the blocks that pass a test.
func (s *Space) End(st State, dies func(id *smt.Term) *smt.Term) State {
	st.lives = st.lives.then(func(id, before *smt.Term) *smt.Term { return s.b.And(before, s.b.Not(dies(id))) })
	return st
}
