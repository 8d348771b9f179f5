package memory

import (
	"slices"

	"github.com/assay-tv/assay/smt"
)

// Cell is some adjacent bytes, read or written as one scalar.
type Cell struct {
	Data   *smt.Term // as an integer; of a pointer, its address
	Poison *smt.Term // some byte is poison
	Holes  *smt.Term // single bits of Data that are poison
	Prov   *smt.Term // the provenance that every byte has, else Null's
}

// Data returns the cell that holds an integer.
func (w *World) Data(bits, poison *smt.Term) Cell {
	return Cell{bits, poison, w.b.Zero(bits.Sort()), w.Untagged(Null)}
}

// Size returns the number of bytes in c.
func (c Cell) Size() uint64 { return uint64(c.Data.Width() / 8) }

func (w *World) choose(cond *smt.Term, x, y Cell) Cell {
	b := w.b
	return Cell{b.Ite(cond, x.Data, y.Data), b.Ite(cond, x.Poison, y.Poison), b.Ite(cond, x.Holes, y.Holes), b.Ite(cond, x.Prov, y.Prov)}
}

// Slice returns n bytes of c from an offset, which must leave room for them.
func (w *World) Slice(c Cell, offset *smt.Term, n uint64) Cell {
	if n == c.Size() {
		return c
	}
	b, width := w.b, c.Data.Width()
	shift := b.Mul(b.ZExt(b.ZExt(offset, min(bitsFor(c.Size()), offset.Width())), width), b.BV(width, 8))
	if w.bigEndian {
		shift = b.Sub(b.BV(width, 8*(c.Size()-n)), shift)
	}
	c.Data, c.Holes = b.ZExt(b.LShr(c.Data, shift), int(8*n)), b.ZExt(b.LShr(c.Holes, shift), int(8*n))
	return c
}

// bitsFor returns a width that holds every number below n.
func bitsFor(n uint64) int {
	bits := 1
	for ; 1<<bits < n; bits++ {
	}
	return bits
}

// join makes one cell of several, given in the order of their addresses.
func (w *World) join(cells []Cell) Cell {
	b := w.b
	if !w.bigEndian {
		slices.Reverse(cells)
	}
	data, holes := make([]*smt.Term, len(cells)), make([]*smt.Term, len(cells))
	poison, same := b.False(), b.True()
	for i, c := range cells {
		data[i], holes[i] = c.Data, c.Holes
		poison, same = b.Or(poison, c.Poison), b.And(same, b.Eq(c.Prov, cells[0].Prov))
	}
	return Cell{b.Concat(data...), poison, b.Concat(holes...), b.Ite(same, cells[0].Prov, w.Untagged(Null))}
}

// Contents are arbitrary bytes for every block: memory as the function finds
// it, or as a callee leaves it. They may be poison, but only sets involve undef.
type Contents struct {
	member, usual               *smt.Func // of sets: the byte for each pick, and the usual pick at each place
	byte, holes, block, written *smt.Func
	escaped                     []Escaped
	certain                     []func(id, key *smt.Term) *smt.Term // bytes that ReplaceSome does replace
}

// Escaped says when a pointer from outside may lead to a local block.
type Escaped struct {
	ID   ID
	when *smt.Term
}

// NewContents returns contents whose pointers lead outside or to escaped blocks.
func (w *World) NewContents(escaped []Escaped) *Contents { return w.newContents(escaped, w.undefined) }

// NewSets is NewContents for bytes that may involve undef. They are the range of an unknown function, from which each read picks anew.
func (w *World) NewSets(escaped []Escaped) *Contents { return w.newContents(escaped, true) }

func (w *World) newContents(escaped []Escaped, sets bool) *Contents {
	place := []smt.Sort{IDSort, smt.BV(w.width)}
	c := &Contents{escaped: escaped}
	if sets {
		c.usual = w.b.Func("pick", smt.BV(pickBits), place...)
		c.member = w.declare(byteRole, "member", smt.BV(8), IDSort, smt.BV(w.width), smt.BV(pickBits))
	}
	c.byte, c.holes = w.declare(byteRole, "byte", smt.BV(9), place...), w.declare(zeroRole, "holes", smt.BV(8), place...)
	c.block, c.written = w.declare(blockRole, "block", IDSort, place...), w.b.Func("written", smt.Bool, place...)
	return c
}

// FromOutside turns any bits, as wide as an identifier, into the provenance of
// a pointer that the outside can have.
func (w *World) FromOutside(bits *smt.Term, escaped []Escaped) *smt.Term {
	b := w.b
	w.note(blockRole, bits)
	prov := w.Provenance(b.ZExt(b.ZExt(bits, outsideBits), idBits), 0)
	for _, e := range escaped {
		prov = b.Ite(b.And(e.when, b.Eq(bits, w.Term(e.ID))), w.Untagged(e.ID), prov)
	}
	return prov
}

// IDSort is the sort of identifiers.
const IDSort = smt.Sort(idBits)

// key is what the contents of a byte depend on besides its block. For the
// function's own blocks it is an offset, so that they may lie anywhere.
func (s *Space) key(id, addr *smt.Term) *smt.Term {
	if block := s.known(id); block != nil && block.Kind != Global {
		return s.b.Sub(addr, block.Start)
	}
	return addr
}

func (s *Space) contents(c *Contents, id, addr *smt.Term, n uint64, pointer bool) Cell {
	var pick *smt.Term
	key := s.key(id, addr)
	if c.usual != nil {
		pick = s.Pick(s.b.Apply(c.usual, id, key))
	}
	return s.contentsAt(c, id, key, n, pointer, pick)
}

func (w *World) contentsAt(c *Contents, id, addr *smt.Term, n uint64, pointer bool, pick *smt.Term) Cell {
	b := w.b
	cells := make([]Cell, n)
	for i := range cells {
		at := b.Add(addr, w.Address(uint64(i)))
		bits := b.Apply(c.byte, id, at)
		cells[i] = w.Data(b.ZExt(bits, 8), b.Bit(bits, 8))
		if pick != nil {
			cells[i].Data = b.Apply(c.member, id, at, pick)
		}
		if w.BitPoison {
			cells[i].Holes = b.Apply(c.holes, id, at)
		}
		if pointer {
			cells[i].Prov = w.FromOutside(b.Apply(c.block, id, at), c.escaped)
		}
		if pointer && w.WildContents {
			cells[i].Prov = b.Ite(b.Eq(b.Apply(c.block, id, at), w.Term(Wild)), w.Untagged(Wild), cells[i].Prov)
		}
	}
	return w.join(cells)
}
