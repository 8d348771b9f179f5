package memory

import (
	"slices"

	"github.com/assay-tv/assay/smt"
)

// Kind says how a block came to be.
type Kind uint8

// The kinds of block.
const (
	Global     Kind = iota
	Stack           // an alloca, or a byval parameter
	Heap            // allocated by the function
	Restricted      // the part of the outside that a noalias parameter reaches; its extent is unknown
)

// Block is a block that the function can name.
type Block struct {
	ID          ID
	Name        string
	Kind        Kind
	Start, Size *smt.Term // nil for a Restricted block
	Align       uint64
	ReadOnly    bool
	// Unplaced says that nothing can observe Start, which is a stand-in.
	Unplaced bool
	// Scoped says that lifetime markers apply to the block, which may then be read while it is dead.
	Scoped bool
	// Mergeable says that the block may share its address with another that is read-only.
	Mergeable bool
	// Overlaps says that the block may share its address with any other global.
	Overlaps bool
	// Byte, if set, gives the contents of a block that never changes.
	Byte func(offset uint64) Cell
	// Aliased says to use Byte also for pointers that only may lead to the block.
	Aliased bool

	index int // in Space.locals
	bytes map[uint64]Cell
}

// Space is one side's view of a World: its globals and its own blocks.
type Space struct {
	*World
	// Twin is set in the second of two runs that differ in an address.
	Twin *Twin
	// ReadsByAddress lets a load find an Aliased block by its address alone. That suits only proofs.
	ReadsByAddress bool
	// Reuses, if set, reports whether a block may have been made after another has died, so that it may lie at the same address.
	Reuses func(young, old *smt.Term) *smt.Term
	// CopiesLinks says that a copy may have moved bytes that share a pick from undef.
	CopiesLinks bool
	// Resolved lists the addresses at which this side has looked for the block of a Wild pointer.
	Resolved []*smt.Term
	// Pick returns a new use of undef, with its usual value. Only contents that are sets need it.
	Pick  func(usual *smt.Term) *smt.Term
	undef func(width int) *smt.Term

	blocks  map[ID]*Block
	globals []*Block
	locals  []*Block
	extents map[*smt.Term]extent
	reads   map[readKey]Cell
	stashes []Pointer // where a pointer to a local block may have been stored
	links   []link
	births  []birth
	writes  int
}

// NewSpace returns a view with no named blocks yet. undef returns bits for memory that was never written.
func (w *World) NewSpace(undef func(width int) *smt.Term) *Space {
	return &Space{World: w, undef: undef, blocks: map[ID]*Block{}, extents: map[*smt.Term]extent{}, reads: map[readKey]Cell{}}
}

// Add names a block. Globals must be added before anything is accessed.
func (s *Space) Add(block *Block) {
	s.blocks[block.ID] = block
	if block.Kind == Global {
		s.globals = append(s.globals, block)
	} else {
		block.index, s.locals = len(s.locals), append(s.locals, block)
	}
}

// Block returns the named block with an identifier, or nil.
func (s *Space) Block(id ID) *Block { return s.blocks[id] }

// Locals returns the blocks that are not globals.
func (s *Space) Locals() []*Block { return s.locals }

// Base returns the pointer to the start of a block.
func (s *Space) Base(block *Block) Pointer { return Pointer{s.Untagged(block.ID), block.Start} }

// known returns the block that a term is the identifier of, if its extent is known.
func (s *Space) known(id *smt.Term) *Block {
	if n, ok := id.Uint64(); ok && s.blocks[ID(n)] != nil && s.blocks[ID(n)].Kind != Restricted {
		return s.blocks[ID(n)]
	}
	return nil
}

// candidates returns the named blocks that an identifier which is no constant may be.
func (s *Space) candidates(id *smt.Term) []*Block {
	if s.IsLocal(id).IsFalse() {
		return s.globals
	}
	return slices.Concat(s.globals, s.locals)
}

// property asks a question of whichever block an identifier names.
func (s *Space) property(id *smt.Term, named func(*Block) *smt.Term, unnamed *smt.Func) *smt.Term {
	return s.cases(id, func(id *smt.Term) *smt.Term {
		if block := s.known(id); block != nil {
			return named(block)
		}
		if id == s.Term(Null) || id == s.Term(Wild) {
			return s.b.Zero(s.b.Apply(unnamed, id).Sort())
		}
		answer := s.b.Apply(unnamed, id)
		if !id.IsConst() {
			for _, block := range s.candidates(id) {
				if block.Kind != Restricted {
					answer = s.b.Ite(s.Is(id, block.ID), named(block), answer)
				}
			}
		}
		return answer
	})
}

// ReadOnly reports whether writing to a block is undefined.
func (s *Space) ReadOnly(id *smt.Term) *smt.Term {
	return s.property(id, func(block *Block) *smt.Term { return s.b.Bool(block.ReadOnly) }, s.readOnly)
}

// OnHeap reports whether a block may be freed.
func (s *Space) OnHeap(id *smt.Term) *smt.Term {
	return s.property(id, func(block *Block) *smt.Term { return s.b.Bool(block.Kind == Heap) }, s.heap)
}

// Among reports whether an identifier names a block that passes a test.
func (s *Space) Among(id *smt.Term, test func(*Block) bool) *smt.Term {
	return s.cases(id, func(id *smt.Term) *smt.Term {
		if n, ok := id.Uint64(); ok {
			return s.b.Bool(s.blocks[ID(n)] != nil && test(s.blocks[ID(n)]))
		}
		found := s.b.False()
		for _, block := range s.candidates(id) {
			if test(block) {
				found = s.b.Or(found, s.Is(id, block.ID))
			}
		}
		return found
	})
}

// extent is where a block lies. The functions that give it for an unnamed
// block are limited only by Axioms.
type extent struct{ start, end, exists *smt.Term }

func (s *Space) extent(id *smt.Term) extent {
	e, ok := s.extents[id]
	if ok {
		return e
	}
	b := s.b
	e.start = s.property(id, func(block *Block) *smt.Term { return block.Start }, s.start)
	e.end = s.property(id, func(block *Block) *smt.Term { return b.Add(block.Start, block.Size) }, s.end)
	e.exists = b.True()
	if s.known(id) == nil {
		e.exists = b.Not(s.Is(id, Null))
		if !e.exists.IsFalse() && !slices.Contains(s.outside, id) {
			s.outside = append(s.outside, id)
		}
	}
	s.extents[id] = e
	return e
}

// Extent returns the first address of a block and the one past its last.
func (s *Space) Extent(id *smt.Term) (start, end *smt.Term) {
	e := s.extent(id)
	return e.start, e.end
}

// split applies f to each block that a pointer may lie in, with the address that it has there.
func split[T any](s *Space, p Pointer, f func(id, addr *smt.Term) T, join func(c *smt.Term, x, y T) T) T {
	id := s.BlockOf(p.Prov)
	if id.Op() != smt.OpIte {
		return f(id, p.Addr)
	}
	memo := map[[2]*smt.Term]T{}
	var each func(id, addr *smt.Term) T
	each = func(id, addr *smt.Term) T {
		result, ok := memo[[2]*smt.Term{id, addr}]
		if ok {
			return result
		}
		if args := id.Args(); id.Op() == smt.OpIte {
			result = join(args[0], each(args[1], s.given(addr, args[0], 1)), each(args[2], s.given(addr, args[0], 2)))
		} else {
			result = f(id, addr)
		}
		memo[[2]*smt.Term{id, addr}] = result
		return result
	}
	return each(id, p.Addr)
}

// given simplifies an address for one arm of a condition.
func (s *Space) given(addr, cond *smt.Term, arm int) *smt.Term {
	switch args := addr.Args(); {
	case addr.Op() == smt.OpIte && args[0] == cond:
		return args[arm]
	case addr.Op() == smt.OpAdd && args[1].IsConst():
		return s.b.Add(s.given(args[0], cond, arm), args[1])
	}
	return addr
}

// Region is where the blocks of one address space can lie.
type Region struct {
	Bits      int  // addresses are below 2 to this power
	NullValid bool // a block may start at 0
}

// Holds reports whether size bytes at p lie within p's block, alive or not.
// With a size of 0, p may be one past the end.
func (s *Space) Holds(p Pointer, size *smt.Term, in Region) *smt.Term {
	b := s.b
	return b.And(s.present(p), split(s, p, func(id, addr *smt.Term) *smt.Term {
		if block := s.known(id); block != nil {
			return b.And(b.Ule(size, block.Size), b.Ule(b.Sub(addr, block.Start), b.Sub(block.Size, size)))
		}
		e := s.extent(id)
		inside := b.And(e.exists, b.Ule(e.start, addr), b.Not(b.UAddOverflows(addr, size)), b.Ule(b.Add(addr, size), e.end))
		if !in.NullValid {
			inside = b.And(inside, b.NonZero(e.start))
		}
		if in.Bits < s.width {
			// [Space.Axioms] says this only of the widest address space.
			inside = b.And(inside, b.Ult(b.Sub(e.end, e.start), b.ZExt(b.MinSigned(in.Bits), s.width)))
		}
		return b.And(inside, b.Ule(e.end, b.ZExt(b.AllOnes(in.Bits), s.width)))
	}, b.Ite))
}

// Aligned reports whether p is a multiple of align. Where nothing observes a
// block's address, it is taken to have no more alignment than it was given.
func (s *Space) Aligned(p Pointer, align uint64) *smt.Term {
	b := s.b
	if align <= 1 {
		return b.True()
	}
	low := 0
	for ; 1<<low < align && low < s.width; low++ {
	}
	return b.And(b.IsZero(b.ZExt(s.visibleAddress(p), low)),
		b.Not(s.Among(s.BlockOf(p.Prov), func(block *Block) bool { return block.Unplaced && block.Align < align })))
}

// Resolve replaces a Wild provenance by that of the exposed block that holds the address.
func (s *Space) Resolve(st State, p Pointer) Pointer {
	b := s.b
	wild := s.Is(s.BlockOf(p.Prov), Wild)
	if wild.IsFalse() {
		return p
	}
	if id := s.BlockOf(p.Prov); id.Op() == smt.OpIte {
		// Only the address that the pointer has where it is wild matters.
		for arm := 1; arm <= 2; arm++ {
			if addr := s.given(p.Addr, id.Args()[0], arm); s.Is(id.Args()[3-arm], Wild).IsFalse() && addr != p.Addr {
				return Pointer{b.Ite(wild, s.Resolve(st, Pointer{s.Untagged(Wild), addr}).Prov, p.Prov), p.Addr}
			}
		}
	}
	if !slices.Contains(s.guessed, p.Addr) {
		s.guessed = append(s.guessed, p.Addr)
	}
	if !slices.Contains(s.Resolved, p.Addr) {
		s.Resolved = append(s.Resolved, p.Addr)
	}
	prov := s.Provenance(b.ZExt(b.Apply(s.blockAt, p.Addr), idBits), 0)
	for _, block := range s.locals {
		if exposed := s.Rights(st, s.Term(block.ID)).Read; !exposed.IsFalse() {
			here := Pointer{s.Untagged(block.ID), p.Addr}
			prov = b.Ite(b.And(exposed, s.Alive(st, s.Term(block.ID)), s.Holds(here, s.Address(1), Region{s.width, true})), here.Prov, prov)
		}
	}
	return Pointer{b.Ite(wild, prov, p.Prov), p.Addr}
}
