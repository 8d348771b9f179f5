// Package memory models blocks, pointers and bytes as terms.
//
// A pointer is an address and a provenance, which names a block. Contents are
// keyed by both, so distinct blocks never alias, whatever their addresses.
// Blocks that the function cannot name are known only through uninterpreted
// functions. Whatever can be resolved while encoding is.
package memory

import "github.com/assay-tv/assay/smt"

// ID numbers a block. Identifiers with localBit set belong to blocks that
// nothing outside the function can reach until they escape.
type ID uint16

const (
	// Null is the provenance of a pointer that may access nothing.
	Null ID = 0
	// Wild is the provenance of a pointer made from an integer. It may access
	// whichever exposed block holds its address.
	Wild ID = 1 << 15
	// Hidden is the block that holds the state that only callees can access.
	Hidden ID = localBit

	localBit    ID = 1 << 14
	idBits         = 16
	outsideBits    = 10 // of an identifier that comes from outside
	tagBits        = 8
)

// Tag marks the copies of one pointer. Tag 0 marks none.
type Tag uint8

// MaxTag is the largest Tag.
const MaxTag = 1<<tagBits - 1

// Pointer is a provenance and an address as wide as the World's.
type Pointer struct{ Prov, Addr *smt.Term }

// World is what the two sides of a pair share: the outside's blocks and their
// first contents.
type World struct {
	b         *smt.Builder
	width     int
	bigEndian bool
	// BitPoison lets single bits of unknown memory be poison, rather than whole
	// bytes. Set it before the first read.
	BitPoison bool
	// WildContents lets unknown memory hold pointers that were made from integers. Set it before the first read.
	WildContents bool

	start, end           *smt.Func
	dead, readOnly, heap *smt.Func
	blockAt              *smt.Func
	roles                map[*smt.Func]role
	initial              *Contents
	undefined            bool // see AllowUndef

	globals, locals ID
	ids, tags       map[*smt.Term]*smt.Term
	gathered        map[*smt.Term]*smt.Term
	same            map[[2]*smt.Term]*smt.Term
	outside         []*smt.Term // identifiers whose extent has been asked for
	lent            []*smt.Term
	guessed         []*smt.Term // addresses whose block has been asked for
}

// NewWorld returns a world whose addresses have the given width.
func NewWorld(b *smt.Builder, width int, bigEndian bool) *World {
	id, addr := smt.BV(idBits), smt.BV(width)
	w := &World{
		b: b, width: width, bigEndian: bigEndian,
		roles: map[*smt.Func]role{}, same: map[[2]*smt.Term]*smt.Term{},
		ids: map[*smt.Term]*smt.Term{}, tags: map[*smt.Term]*smt.Term{}, gathered: map[*smt.Term]*smt.Term{},
	}
	w.start, w.end = w.declare(startRole, "start", addr, id), w.declare(endRole, "end", addr, id)
	w.dead, w.readOnly = w.declare(zeroRole, "dead", smt.Bool, id), w.declare(zeroRole, "readonly", smt.Bool, id)
	w.heap, w.blockAt = b.Func("heap", smt.Bool, id), w.declare(blockRole, "block at", smt.BV(outsideBits), addr)
	w.initial = w.NewContents(nil)
	return w
}

// AllowUndef makes memory on entry, and all new contents, sets of values. Call it before the first read.
func (w *World) AllowUndef() {
	w.undefined = true
	w.initial = w.NewContents(nil)
}

// Width returns the number of bits in an address.
func (w *World) Width() int { return w.width }

// NewGlobalID returns an unused identifier that pointers from outside may have.
// Half of those stay unnamed, for the blocks that the function does not know.
func (w *World) NewGlobalID() (id ID, ok bool) {
	w.globals++
	return 1<<outsideBits - w.globals, w.globals < 1<<(outsideBits-1)
}

// NewLocalID returns an unused identifier that no pointer from outside has.
func (w *World) NewLocalID() (id ID, ok bool) {
	w.locals++
	return localBit | w.locals, w.locals < localBit
}

// Term returns an identifier as a term.
func (w *World) Term(id ID) *smt.Term { return w.b.BV(idBits, uint64(id)) }

// Provenance joins a block and a tag.
func (w *World) Provenance(id *smt.Term, tag Tag) *smt.Term {
	return w.b.Concat(w.b.BV(tagBits, uint64(tag)), id)
}

// Untagged returns the provenance of a block with no tag.
func (w *World) Untagged(id ID) *smt.Term { return w.Provenance(w.Term(id), 0) }

// OutsideID returns a new variable for the block of a pointer from outside.
func (w *World) OutsideID(name string) *smt.Term {
	v := w.b.Var(name, smt.BV(outsideBits))
	w.note(blockRole, v)
	return w.b.ZExt(v, idBits)
}

// BlockOf returns the block that a provenance names.
func (w *World) BlockOf(prov *smt.Term) *smt.Term {
	id := w.field(prov, w.ids, idBits-1, 0)
	if id.Op() != smt.OpIte {
		return id
	}
	if w.gathered[id] == nil {
		w.gathered[id] = w.gather(id)
	}
	return w.gathered[id]
}

// maxUnnamed is the number of unnamed blocks that an identifier may have as separate alternatives.
const maxUnnamed = 4

// gather returns an identifier of the same value in which many unnamed blocks make one alternative.
// A pointer that is loaded after n calls has n of them, and each would be compared with each of every other pointer.
func (w *World) gather(id *smt.Term) *smt.Term {
	var named []*smt.Term
	unnamed := 0
	alternatives(id, map[*smt.Term]bool{}, func(each *smt.Term) {
		if _, most, ok := each.Bounds(); ok && most < 1<<outsideBits && !each.IsConst() {
			unnamed++
		} else {
			named = append(named, each)
		}
	})
	if unnamed <= maxUnnamed {
		return id
	}
	gathered := w.b.ZExt(w.b.ZExt(id, outsideBits), idBits)
	for _, block := range named {
		gathered = w.b.Ite(w.cases(id, func(each *smt.Term) *smt.Term { return w.b.Bool(each == block) }), block, gathered)
	}
	return gathered
}

// tagOf returns the tag of a provenance.
func (w *World) tagOf(prov *smt.Term) *smt.Term {
	return w.field(prov, w.tags, idBits+tagBits-1, idBits)
}

// HasTag reports whether a provenance carries a tag.
func (w *World) HasTag(prov *smt.Term, tag Tag) *smt.Term {
	return w.cases(w.tagOf(prov), func(t *smt.Term) *smt.Term { return w.b.Eq(t, w.b.BV(tagBits, uint64(tag))) })
}

// field extracts bits below every if-then-else, where they are mostly constant.
// It takes concatenations apart itself, since the simplifier may be off.
func (w *World) field(t *smt.Term, memo map[*smt.Term]*smt.Term, hi, lo int) *smt.Term {
	if memo[t] == nil {
		switch args := t.Args(); {
		case t.Op() == smt.OpIte:
			memo[t] = w.b.Ite(args[0], w.field(args[1], memo, hi, lo), w.field(args[2], memo, hi, lo))
		case t.Op() == smt.OpConcat && hi < args[1].Width():
			memo[t] = w.field(args[1], memo, hi, lo)
		case t.Op() == smt.OpConcat && lo >= args[1].Width():
			memo[t] = w.b.Extract(args[0], hi-args[1].Width(), lo-args[1].Width())
		case t.Op() == smt.OpConcat && lo == 0 && args[0].IsConst():
			memo[t] = w.b.Concat(w.b.Extract(args[0], hi-args[1].Width(), 0), args[1])
		default:
			memo[t] = w.b.Extract(t, hi, lo)
		}
	}
	return memo[t]
}

// cases applies f to each alternative of a term.
func (w *World) cases(t *smt.Term, f func(*smt.Term) *smt.Term) *smt.Term {
	if t.Op() != smt.OpIte {
		return f(t)
	}
	var memo smt.Map[*smt.Term]
	var each func(t *smt.Term) *smt.Term
	each = func(t *smt.Term) *smt.Term {
		result, ok := memo.Get(t)
		if ok {
			return result
		}
		if args := t.Args(); t.Op() == smt.OpIte {
			result = w.b.Ite(args[0], each(args[1]), each(args[2]))
		} else {
			result = f(t)
		}
		memo.Set(t, result)
		return result
	}
	return each(t)
}

// Same reports whether two identifiers are equal.
func (w *World) Same(x, y *smt.Term) *smt.Term {
	if x == y {
		return w.b.True()
	}
	if x.Op() != smt.OpIte && y.Op() != smt.OpIte {
		return w.b.Eq(x, y)
	}
	key := [2]*smt.Term{x, y}
	if w.same[key] == nil {
		w.same[key] = w.cases(x, func(x *smt.Term) *smt.Term {
			return w.cases(y, func(y *smt.Term) *smt.Term { return w.b.Eq(x, y) })
		})
	}
	return w.same[key]
}

// Is reports whether an identifier is the given one.
func (w *World) Is(id *smt.Term, want ID) *smt.Term { return w.Same(id, w.Term(want)) }

// IsLocal reports whether an identifier came from NewLocalID, or is Hidden.
func (w *World) IsLocal(id *smt.Term) *smt.Term {
	return w.cases(id, func(id *smt.Term) *smt.Term {
		const at = 14
		if args := id.Args(); id.Op() == smt.OpConcat && args[1].Width() <= at {
			return w.b.Bit(args[0], at-args[1].Width())
		}
		return w.b.Bit(id, at)
	})
}

// Address returns a constant as wide as an address.
func (w *World) Address(n uint64) *smt.Term { return w.b.BV(w.width, n) }

// Advance returns p moved by n bytes.
func (w *World) Advance(p Pointer, n uint64) Pointer {
	return Pointer{p.Prov, w.b.Add(p.Addr, w.Address(n))}
}

// Place turns any bits into the start of a block: not null, aligned, and low
// enough for the block not to wrap. Bits that will not do give fallback's place.
// It needs no assumption, so a block that does not matter costs nothing.
func (w *World) Place(bits, size *smt.Term, align uint64, fallback ID) *smt.Term {
	b, n := w.b, bits.Width()
	w.note(zeroRole, bits)
	start := b.ZExt(b.And(bits, b.Num(bits.Sort(), -int64(align))), w.width)
	top := b.ZExt(b.AllOnes(n), w.width)
	usual := w.Address(align)
	if known, ok := size.Uint64(); n >= 32 && align <= 1<<16 && (!ok || known < 1<<30) {
		usual = w.Address(uint64(fallback&^localBit+fallback/localBit<<outsideBits) << 16)
	}
	return b.Ite(b.Or(b.IsZero(start), b.Ult(b.Sub(top, size), start)), usual, start)
}
