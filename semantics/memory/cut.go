package memory

import (
	"slices"

	"github.com/assay-tv/assay/smt"
)

// This file describes memory after any number of rounds of a loop.

// Outside stands for every block that is not local, where a set of blocks is named.
// It takes the place of Null, which holds nothing.
const Outside = Null

// Covers reports whether an identifier names a block, which may be Outside.
func (w *World) Covers(block ID, id *smt.Term) *smt.Term {
	if block == Outside {
		return w.b.Not(w.IsLocal(id))
	}
	return w.Is(id, block)
}

// IsLocal reports whether the identifier came from NewLocalID, or is Hidden.
func (id ID) IsLocal() bool { return id&localBit != 0 }

// IsExtent reports whether a term says where an unnamed block starts or ends.
func (w *World) IsExtent(t *smt.Term) bool { return t.Func() == w.start || t.Func() == w.end }

// alternatives calls f with each term that is not an if-then-else and that t may be.
func alternatives(t *smt.Term, seen map[*smt.Term]bool, f func(*smt.Term)) {
	if seen[t] {
		return
	}
	seen[t] = true
	if t.Op() != smt.OpIte {
		f(t)
		return
	}
	alternatives(t.Args()[1], seen, f)
	alternatives(t.Args()[2], seen, f)
}

// Written lists the blocks that may have been written between a state and a
// later one. It leaves out each write to a range for which known is true.
func (s *Space) Written(from, to State, known func(id, addr, size *smt.Term) bool) []ID {
	var written []ID
	add := func(id ID) {
		if !slices.Contains(written, id) {
			written = append(written, id)
		}
	}
	anywhere, seen, ids := s.OutsideID("object"), map[*write]bool{from.bytes: true, nil: true}, map[*smt.Term]bool{}
	for work := []*write{to.bytes}; len(work) > 0; work = work[1:] {
		w := work[0]
		if seen[w] {
			continue
		}
		seen[w], work = true, append(work, w.parent, w.other)
		switch {
		case w.cond != nil:
		case w.covers != nil:
			if !w.covers(anywhere).IsFalse() {
				add(Outside)
			}
			for _, block := range append([]*Block{{ID: Hidden}}, s.locals...) {
				if !w.covers(s.Term(block.ID)).IsFalse() {
					add(block.ID)
				}
			}
		case !known(w.id, w.addr, w.size):
			alternatives(w.id, ids, func(id *smt.Term) {
				// Writing through a pointer that leads to no block is undefined.
				if n, constant := id.Uint64(); !constant || ID(n) != Null && ID(n) != Wild {
					add(ID(n))
				}
			})
		}
	}
	return written
}

// Origins are what a pointer may be based on.
type Origins struct {
	Outside bool  // any block that is not local, with no tag
	Blocks  []ID  // with no tag
	Tags    []Tag // the one provenance that has each of these
}

// Add extends o to hold a provenance, unless no Origins can. tagged returns the provenance that has a tag.
func (o *Origins) Add(w *World, prov *smt.Term, tagged func(Tag) *smt.Term) (ok bool) {
	ok = true
	ids := map[*smt.Term]bool{}
	alternatives(prov, map[*smt.Term]bool{}, func(prov *smt.Term) {
		tag, constant := w.tagOf(prov).Uint64()
		if !constant || tag != 0 {
			ok = ok && constant && tagged(Tag(tag)) == prov
			if ok && !slices.Contains(o.Tags, Tag(tag)) {
				o.Tags = append(o.Tags, Tag(tag))
			}
			return
		}
		alternatives(w.BlockOf(prov), ids, func(id *smt.Term) {
			n, constant := id.Uint64()
			_, most, bounded := id.Bounds()
			outside := bounded && most < 1<<outsideBits
			switch {
			case outside && o.Outside:
			case !constant:
				ok, o.Outside = ok && outside, true
			case !slices.Contains(o.Blocks, ID(n)):
				o.Blocks = append(o.Blocks, ID(n))
			}
		})
	})
	return ok
}

// Pick turns any bits into one of the provenances that o holds. bits is asked for a sort.
func (o *Origins) Pick(w *World, bits func(smt.Sort) *smt.Term, tagged func(Tag) *smt.Term) *smt.Term {
	var options []*smt.Term
	if o.Outside {
		options = append(options, w.Provenance(w.b.ZExt(bits(smt.BV(outsideBits)), idBits), 0))
	}
	for _, id := range o.Blocks {
		if !o.Outside || id >= 1<<outsideBits {
			options = append(options, w.Untagged(id))
		}
	}
	for _, tag := range o.Tags {
		options = append(options, tagged(tag))
	}
	if len(options) == 0 {
		return w.Untagged(Null)
	}
	prov := options[0]
	if len(options) > 1 {
		which := bits(smt.BV(bitsFor(uint64(len(options)))))
		for i, option := range options[1:] {
			prov = w.b.Ite(w.b.Eq(which, w.b.BV(which.Width(), uint64(i+1))), option, prov)
		}
	}
	return prov
}

// Arbitrary is any bytes whose pointers have certain origins.
type Arbitrary struct {
	origins     Origins
	tagged      func(Tag) *smt.Term
	byte, holes *smt.Func
	provenance  [2]*smt.Func
	// usual, if set, makes the bytes sets of values: those that they have under
	// some pick, which each read makes anew.
	usual *smt.Term
}

// pickBits is enough to tell apart all values of the widest integer that machines load.
const pickBits = 64

// NewArbitrary returns bytes that no other term constrains. They may be undef only if undef is set.
func (w *World) NewArbitrary(origins Origins, tagged func(Tag) *smt.Term, undef bool) *Arbitrary {
	b, a := w.b, &Arbitrary{origins: origins, tagged: tagged}
	place := []smt.Sort{IDSort, smt.BV(w.width)}
	a.provenance = [2]*smt.Func{b.Func("block", IDSort, place...), b.Func("origin", IDSort, place...)}
	if undef {
		a.usual, place = b.Var("pick", smt.BV(pickBits)), append(place, smt.BV(pickBits))
	}
	a.byte, a.holes = b.Func("byte", smt.BV(9), place...), b.Func("holes", smt.BV(8), place...)
	return a
}

func (s *Space) arbitrary(a *Arbitrary, at readKey, undef func(usual *smt.Term) *smt.Term) Cell {
	b := s.b
	var pick []*smt.Term
	if a.usual != nil {
		pick = append(pick, undef(a.usual))
	}
	cells := make([]Cell, at.size)
	for i := range cells {
		place := []*smt.Term{at.id, b.Add(at.addr, s.Address(uint64(i)))}
		bits := b.Apply(a.byte, slices.Concat(place, pick)...)
		cells[i] = s.Data(b.ZExt(bits, 8), b.Bit(bits, 8))
		if s.BitPoison {
			cells[i].Holes = b.Apply(a.holes, slices.Concat(place, pick)...)
		}
		if asked := 0; at.pointer {
			cells[i].Prov = a.origins.Pick(s.World, func(sort smt.Sort) *smt.Term {
				asked++
				return b.ZExt(b.Apply(a.provenance[asked-1], place...), sort.Width())
			}, a.tagged)
		}
	}
	return s.join(cells)
}

// Scramble gives a block, which may be Outside, arbitrary bytes. undef returns a new choice of the side.
func (s *Space) Scramble(st State, block ID, with *Arbitrary, undef func(usual *smt.Term) *smt.Term) State {
	if block != Outside {
		s.Lend(s.Term(block))
	}
	return s.record(st, &write{
		covers:  func(id *smt.Term) *smt.Term { return s.Covers(block, id) },
		content: func(at readKey) Cell { return s.arbitrary(with, at, undef) },
	})
}

// ScrambleRange is Scramble for some bytes.
func (s *Space) ScrambleRange(st State, to Access, size *smt.Term, with *Arbitrary, undef func(usual *smt.Term) *smt.Term) State {
	return s.writeRange(st, to, size, func(at readKey) Cell { return s.arbitrary(with, at, undef) })
}

// SetAlive makes a block alive where cond holds, and dead elsewhere.
func (s *Space) SetAlive(st State, block ID, cond *smt.Term) State {
	st.lives = st.lives.then(func(id, before *smt.Term) *smt.Term { return s.b.Ite(s.Is(id, block), cond, before) })
	return st
}
