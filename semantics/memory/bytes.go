package memory

import (
	"math/bits"

	"github.com/assay-tv/assay/smt"
)

// write is one step in the history of the bytes: a merge, if cond is set; a
// write to whole blocks, if covers is; or else a write to a range.
type write struct {
	parent, other *write
	cond          *smt.Term
	serial        int

	covers func(id *smt.Term) *smt.Term

	id, addr, size *smt.Term
	align          uint64

	// content returns bytes that the write is known to cover. For a range,
	// at.addr is an offset into it.
	content func(at readKey) Cell
}

// readKey is a read, and the key under which its result is kept.
type readKey struct {
	from     *write
	id, addr *smt.Term
	size     uint64
	align    uint64
	pointer  bool // the provenance is wanted
}

// Access is a place that is read or written. The behaviour must be undefined
// unless the address has the stated alignment.
type Access struct {
	Pointer
	Align uint64
}

func (s *Space) record(st State, w *write) State {
	s.writes++
	w.parent, w.serial = st.bytes, s.writes
	st.bytes = w
	return st
}

func (s *Space) writeRange(st State, to Access, size *smt.Term, content func(readKey) Cell) State {
	return s.record(st, &write{id: s.BlockOf(to.Prov), addr: to.Addr, size: size, align: max(to.Align, 1), content: content})
}

// Store writes a cell.
func (s *Space) Store(st State, to Access, c Cell) State {
	if !s.IsLocal(s.BlockOf(c.Prov)).IsFalse() {
		s.stash(to.Pointer)
	}
	return s.writeRange(st, to, s.Address(c.Size()), func(at readKey) Cell { return s.Slice(c, at.addr, at.size) })
}

// Fill writes copies of one byte.
func (s *Space) Fill(st State, to Access, size *smt.Term, c Cell) State {
	return s.FillWith(st, to, size, func() Cell { return c })
}

// FillWith is Fill with a function that gives each byte.
func (s *Space) FillWith(st State, to Access, size *smt.Term, each func() Cell) State {
	return s.writeRange(st, to, size, func(at readKey) Cell {
		cells := make([]Cell, at.size)
		for i := range cells {
			cells[i] = each()
		}
		return s.join(cells)
	})
}

// Copy moves bytes as they are. The ranges may overlap.
func (s *Space) Copy(st State, to, from Access, size *smt.Term) State {
	b := s.b
	for _, stash := range s.stashes {
		if !s.Same(s.BlockOf(stash.Prov), s.BlockOf(from.Prov)).IsFalse() && len(s.stashes) < maxStashes {
			if offset := b.Sub(stash.Addr, from.Addr); !b.Ult(offset, size).IsFalse() {
				s.stash(Pointer{to.Prov, b.Add(to.Addr, offset)})
			}
		}
	}
	copied := s.writeRange(st, to, size, func(at readKey) Cell {
		align := min(at.align, max(to.Align, 1), max(from.Align, 1))
		return s.Load(st, Access{Pointer{from.Prov, b.Add(from.Addr, at.addr)}, align}, at.size, at.pointer)
	})
	s.copyLinks(to.Pointer, from.Pointer, size)
	return copied
}

func (s *Space) undefined(at readKey) Cell { return s.Data(s.undef(int(8*at.size)), s.b.False()) }

// Clear makes a range undef.
func (s *Space) Clear(st State, to Access, size *smt.Term) State {
	return s.writeRange(st, to, size, s.undefined)
}

// Forget makes the blocks that pass a test undef.
func (s *Space) Forget(st State, covers func(id *smt.Term) *smt.Term) State {
	return s.record(st, &write{covers: covers, content: s.undefined})
}

// Spoil makes the blocks that pass a test poison.
func (s *Space) Spoil(st State, covers func(id *smt.Term) *smt.Term) State {
	return s.record(st, &write{covers: covers, content: func(at readKey) Cell { return s.Data(s.b.BV(int(8*at.size), 0), s.b.True()) }})
}

// ReplaceSome is Replace for an arbitrary set of the blocks' bytes.
func (s *Space) ReplaceSome(st State, covers func(id *smt.Term) *smt.Term, with *Contents) State {
	return s.record(st, &write{covers: covers, content: func(at readKey) Cell {
		cells := make([]Cell, at.size)
		for i := range cells {
			addr := s.b.Add(at.addr, s.Address(uint64(i)))
			old := s.read(readKey{st.bytes, at.id, addr, 1, 1, at.pointer})
			key := s.key(at.id, addr)
			written := s.b.Apply(with.written, at.id, key)
			for _, certain := range with.certain {
				written = s.b.Or(written, certain(at.id, key))
			}
			cells[i] = s.choose(written, s.contents(with, at.id, addr, 1, at.pointer), old)
		}
		return s.join(cells)
	}})
}

// Initialize puts a range among the bytes that ReplaceSome takes from c, on either side.
func (s *Space) Initialize(c *Contents, p Pointer, size *smt.Term) {
	c.certain = append(c.certain, func(id, key *smt.Term) *smt.Term {
		return split(s, p, func(own, addr *smt.Term) *smt.Term {
			return s.b.And(s.Same(own, id), s.b.Ult(s.b.Sub(key, s.key(own, addr)), size))
		}, s.b.Ite)
	})
}

// Replace gives the blocks that pass a test other contents.
func (s *Space) Replace(st State, covers func(id *smt.Term) *smt.Term, with *Contents) State {
	return s.record(st, &write{covers: covers, content: func(at readKey) Cell {
		return s.contents(with, at.id, at.addr, at.size, at.pointer)
	}})
}

// Blur makes undef those bytes of some blocks that a test picks. It is given each byte's block and
// its place there, and whether the bytes that are read with it involved undef in an earlier state.
func (s *Space) Blur(st, earlier State, covers func(id *smt.Term) *smt.Term, picks func(id, key *smt.Term, wasUndef bool) *smt.Term) State {
	b := s.b
	return s.record(st, &write{covers: covers, content: func(at readKey) Cell {
		at.from = earlier.bytes
		wasUndef, masks := s.read(at).Data.Marked(), make([]Cell, at.size)
		for i := range masks {
			picked := picks(at.id, s.key(at.id, b.Add(at.addr, s.Address(uint64(i)))), wasUndef)
			masks[i] = s.Data(b.SExt(b.FromBool(picked), 8), b.False())
		}
		at.from = st.bytes
		c, mask := s.read(at), s.join(masks).Data
		if !b.IsZero(mask).IsTrue() {
			c.Data = b.Or(b.And(mask, s.undef(mask.Width())), b.And(b.Not(mask), c.Data))
		}
		return c
	}})
}

// Load reads size bytes. Unless pointer is set, the cell's provenance means nothing.
func (s *Space) Load(st State, from Access, size uint64, pointer bool) Cell {
	return split(s, from.Pointer, func(id, addr *smt.Term) Cell {
		at := readKey{st.bytes, id, addr, size, min(max(from.Align, 1), size&-size), pointer}
		if block := s.known(id); block != nil && block.Byte != nil {
			return s.readConstant(block, at)
		}
		if block := s.constantAt(addr, size); block != nil {
			return s.readConstant(block, at)
		}
		c := s.read(at)
		for _, block := range s.globals {
			if is := s.Is(id, block.ID); block.Aliased && !is.IsFalse() {
				c = s.choose(is, s.readConstant(block, at), c)
			}
		}
		return c
	}, s.choose)
}

// constantAt returns the Aliased block that plainly holds size bytes at an address.
// Live blocks do not overlap, so any block that may be read there has the same bytes.
func (s *Space) constantAt(addr *smt.Term, size uint64) *Block {
	if !s.ReadsByAddress {
		return nil
	}
	for _, block := range s.globals {
		if !block.Aliased {
			continue
		}
		offset, plain := s.b.Sub(addr, block.Start).Uint64()
		if whole, _ := block.Size.Uint64(); plain && size <= whole && offset <= whole-size {
			return block
		}
	}
	return nil
}

// Unread reports whether a load gives arbitrary bytes although p leads to a block whose contents are fixed.
func (s *Space) Unread(p Pointer) *smt.Term {
	return split(s, p, func(id, addr *smt.Term) *smt.Term {
		return s.Among(id, func(block *Block) bool {
			if block.Byte == nil {
				return false
			}
			size, _ := block.Size.Uint64()
			return !id.IsConst() && !block.Aliased || size > maxTable && !s.b.Sub(addr, block.Start).IsConst()
		})
	}, s.b.Ite)
}

func (s *Space) read(at readKey) Cell {
	c, ok := s.reads[at]
	if !ok {
		s.b.Tick()
		c = s.readThrough(at)
		s.reads[at] = c
	}
	return c
}

func (s *Space) readThrough(at readKey) Cell {
	w, before := at.from, at
	if w == nil {
		return s.contents(s.initial, at.id, at.addr, at.size, at.pointer)
	}
	before.from = w.parent
	var hit *smt.Term
	inner := at
	switch {
	case w.cond != nil:
		at.from = w.other
		return s.choose(w.cond, s.read(before), s.read(at))
	case w.covers != nil:
		hit = w.covers(at.id)
	default:
		hit = s.Same(at.id, w.id)
		if hit.IsFalse() {
			break
		}
		inner.addr = s.b.Sub(at.addr, w.addr)
		inside, piece := s.overlap(at, w, inner.addr)
		if inside == nil {
			return s.readInPieces(at, piece)
		}
		hit = s.b.And(hit, inside)
		if w.isWord() && !inner.addr.IsConst() {
			inner.addr = s.b.And(at.addr, s.b.Sub(w.size, s.Address(1)))
		}
	}
	switch {
	case hit.IsFalse():
		return s.read(before)
	case hit.IsTrue():
		return s.wanted(w.content(inner), at)
	}
	return s.choose(hit, s.wanted(w.content(inner), at), s.read(before))
}

// wanted drops a provenance that nobody will look at, so that equal data gives equal cells.
func (s *Space) wanted(c Cell, at readKey) Cell {
	if !at.pointer {
		c.Prov = s.Untagged(Null)
	}
	return c
}

// overlap returns the condition under which a read lies inside a write, if it
// cannot lie partly inside. Otherwise it returns a size of piece that cannot.
func (s *Space) overlap(at readKey, w *write, offset *smt.Term) (inside *smt.Term, piece uint64) {
	b, n := s.b, s.Address(at.size)
	whole := b.And(b.Ule(n, w.size), b.Ule(offset, b.Sub(w.size, n)))
	if whole.IsTrue() {
		return whole, 0
	}
	if b.Or(b.Ult(offset, w.size), b.Ult(b.Neg(offset), n)).IsFalse() {
		return b.False(), 0
	}
	shared := min(at.align, w.align)
	if known := alignmentOf(offset); known > shared {
		shared = known
	}
	piece = min(shared, alignmentOf(w.size), at.size&-at.size)
	if piece < at.size {
		return nil, piece
	}
	if w.size == n {
		return b.Eq(at.addr, w.addr), 0
	}
	inside = b.Ult(offset, w.size)
	if size, _ := w.size.Uint64(); w.isWord() && !inside.IsConst() && bitsFor(size) < s.width {
		high := func(addr *smt.Term) *smt.Term { return b.Extract(addr, s.width-1, bitsFor(size)) }
		inside = b.Eq(high(at.addr), high(w.addr))
	}
	return inside, 0
}

// isWord reports whether a write is aligned to its size, so that address bits
// tell where a byte lies in it, with no subtraction.
func (w *write) isWord() bool {
	size, ok := w.size.Uint64()
	return ok && size > 1 && size&(size-1) == 0 && size <= w.align
}

// alignmentOf returns a power of two that divides t in every model.
func alignmentOf(t *smt.Term) uint64 {
	_, most, ok := t.Bounds()
	if !ok {
		return 1
	}
	return 1 << min(bits.TrailingZeros64(most), 32)
}

func (s *Space) readInPieces(at readKey, piece uint64) Cell {
	cells := make([]Cell, at.size/piece)
	for i := range cells {
		part := at
		part.addr, part.size, part.align = s.b.Add(at.addr, s.Address(uint64(i)*piece)), piece, min(at.align, piece)
		cells[i] = s.read(part)
	}
	return s.join(cells)
}

// maxTable is the size up to which a constant block can be read at an unknown offset.
const maxTable = 1 << 14

// readConstant looks an offset up in a table. Out of bounds it gives anything.
func (s *Space) readConstant(block *Block, at readKey) Cell {
	b := s.b
	size, _ := block.Size.Uint64()
	cell := func(offset uint64) Cell {
		cells := make([]Cell, at.size)
		for i := range cells {
			cells[i] = block.byteAt(offset + uint64(i))
		}
		return s.wanted(s.join(cells), at)
	}
	offset := b.Sub(at.addr, block.Start)
	n, constant := offset.Uint64()
	switch {
	case at.size > size || constant && n > size-at.size:
		return s.Data(b.BV(int(8*at.size), 0), b.True())
	case constant:
		return cell(n)
	case size > maxTable:
		return s.contents(s.initial, at.id, at.addr, at.size, at.pointer)
	}
	stride := max(min(at.align, block.Align), alignmentOf(offset))
	var lookup func(from uint64, bit int) Cell
	lookup = func(from uint64, bit int) Cell {
		switch {
		case bit < 0 || 1<<bit < stride:
			return cell(from)
		case from+1<<bit > size-at.size:
			return lookup(from, bit-1)
		}
		return s.choose(b.Bit(offset, bit), lookup(from+1<<bit, bit-1), lookup(from, bit-1))
	}
	return lookup(0, min(bitsFor(size), s.width)-1)
}

func (block *Block) byteAt(offset uint64) Cell {
	c, ok := block.bytes[offset]
	if !ok {
		c = block.Byte(offset)
		if block.bytes == nil {
			block.bytes = map[uint64]Cell{}
		}
		block.bytes[offset] = c
	}
	return c
}

// Version returns a number for the last write to a block that passes a test.
// On one path, two states with the same version hold the same in those blocks.
func (s *Space) Version(st State, test func(id *smt.Term) *smt.Term) *smt.Term {
	b, memo := s.b, map[*write]*smt.Term{nil: s.b.BV(32, 0)}
	var version func(w *write) *smt.Term
	version = func(w *write) *smt.Term {
		if memo[w] != nil {
			return memo[w]
		}
		b.Tick()
		var touches *smt.Term
		switch {
		case w.cond != nil:
			memo[w] = b.Ite(w.cond, version(w.parent), version(w.other))
			return memo[w]
		case w.covers != nil:
			touches = b.False()
			for _, id := range s.representatives() {
				touches = b.Or(touches, b.And(w.covers(id), test(id)))
			}
		default:
			touches = s.cases(w.id, test)
		}
		memo[w] = b.BV(32, uint64(w.serial))
		if !touches.IsTrue() {
			memo[w] = b.Ite(touches, memo[w], version(w.parent))
		}
		return memo[w]
	}
	return version(st.bytes)
}

// representatives lists blocks such that two tests that share any block share one of these.
func (s *Space) representatives() []*smt.Term {
	ids := append([]*smt.Term{s.Term(Hidden), s.Term(1)}, s.lent...)
	for _, block := range s.locals {
		ids = append(ids, s.Term(block.ID))
	}
	return ids
}
