package llvm

import (
	"strings"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics/internal/memory"
	"github.com/assay-tv/assay/smt"
)

func memoryInstructions() map[llvm.Op]instruction {
	return map[llvm.Op]instruction{
		llvm.OpAlloca: alloca,
		llvm.OpLoad: func(r *Run, in *llvm.Instr) value {
			at, hidden := r.accessOperand(in, 0, in.Typ, llvm.Read)
			v := r.load(at, in.Typ)
			if isOrdered(in) {
				v = r.orderedAccess(in, at, v, in.Typ)
			}
			return v.each(func(l lane) lane { return r.poisonIf(l, hidden) })
		},
		llvm.OpStore: func(r *Run, in *llvm.Instr) value {
			v, t := r.use(in.Args[0]), in.Args[0].Type()
			at, _ := r.accessOperand(in, 1, t, llvm.Write)
			if len(v) > 0 && (in.Ordering != llvm.NotAtomic || in.Metadata.Get("captures") != nil || in.Metadata.Get("invariant.group") != nil) {
				one := v.rewrite(r.settled)
				r.touches[len(r.touches)-1].stored = &lane{bits: r.joinLanes(one), poison: r.anyPoison(one...)}
			}
			if in.Ordering == llvm.Unordered && t.Scalar().IsPointer() {
				r.publishTagged(v, at)
			}
			r.store(at, v, t)
			if isOrdered(in) {
				// The value is there for other threads during the event, and for this one after it.
				r.orderedAccess(in, at, r.refresh(v), t)
				r.store(at, r.refresh(v), t)
			}
			return nil
		},
		llvm.OpVAArg:     nextArgument,
		llvm.OpFence:     fence,
		llvm.OpAtomicRMW: readModifyWrite,
		llvm.OpCmpXchg:   readModifyWrite,
	}
}

func (r *Run) refreshIf(cond bool, v value) value {
	if cond {
		return r.refresh(v)
	}
	return v
}

// touch is an access that has been checked.
type touch struct {
	memory.Access
	instr  *llvm.Instr
	cond   *smt.Term // it happens
	size   *smt.Term
	mode   llvm.ModRef
	before memory.State
	step   int       // the length of the run so far
	epoch  *smt.Term // see synchronises
	stored *lane     // by a store that is atomic, or whose metadata is about the value
	astray *smt.Term // of a volatile access; see eventAstray
}

func (t touch) isAtomic() bool { return t.instr != nil && t.instr.Ordering != llvm.NotAtomic }

// byteAt returns the place of one byte, for overlaps and covers.
func (p *Context) byteAt(at memory.Pointer) touch {
	return touch{Access: memory.Access{Pointer: at}, size: p.world.Address(1)}
}

// overlaps reports whether two accesses share a byte.
func (p *Context) overlaps(x, y touch) *smt.Term {
	b := p.b
	same := p.world.Same(p.world.BlockOf(x.Prov), p.world.BlockOf(y.Prov))
	if same.IsFalse() {
		return same
	}
	return b.And(same, b.Or(b.Ult(b.Sub(x.Addr, y.Addr), y.size), b.Ult(b.Sub(y.Addr, x.Addr), x.size)))
}

// covers reports whether x accesses every byte that y does.
func (p *Context) covers(x, y touch) *smt.Term {
	b := p.b
	same := p.world.Same(p.world.BlockOf(x.Prov), p.world.BlockOf(y.Prov))
	if same.IsFalse() {
		return same
	}
	return b.And(same, b.Ule(y.size, x.size), b.Ule(b.Sub(y.Addr, x.Addr), b.Sub(x.size, y.size)))
}

// accessOperand checks the access of a load, a store or an atomic operation. Its results are those of accessHidden.
func (r *Run) accessOperand(in *llvm.Instr, operand int, t *llvm.Type, mode llvm.ModRef) (at memory.Access, hidden *smt.Term) {
	l := r.useDefined(in.Args[operand], "the address")[0]
	at, hidden = r.accessHidden(l, in.Args[operand].Type(), r.world.Address(r.storeSize(t)), r.layout.AccessAlign(in), mode)
	if r.storeSize(t) == 0 {
		r.ubIf(r.b.Not(r.mem.Aligned(at.Pointer, at.Align)), "the access is misaligned")
	}
	return at, hidden
}

// access makes it undefined behaviour, unless size is 0, to read or write at a
// pointer that may not be used so. The pointer must be neither poison nor undef.
func (r *Run) access(l lane, t *llvm.Type, size *smt.Term, align uint64, mode llvm.ModRef) memory.Access {
	at, hidden := r.accessHidden(l, t, size, align, mode)
	r.doubtPoisonRead(hidden)
	return at
}

// accessHidden is access for a caller that makes the bytes it reads poison where
// the function's attributes hide them.
func (r *Run) accessHidden(l lane, t *llvm.Type, size *smt.Term, align uint64, mode llvm.ModRef) (at memory.Access, hidden *smt.Term) {
	b, outer := r.b, r.path
	p := r.mem.Resolve(r.memory, r.pointer(r.strayed(l, t, size), t))
	r.noteBareAccess(l, t, r.mem.BlockOf(p.Prov))
	id := r.mem.BlockOf(p.Prov)
	if r.isFunction(id) {
		r.unsupported("an access to the code or the prefix data of a function")
	}
	r.path = outer.and(b, b.NonZero(size))
	r.ubIf(b.Not(r.mem.Aligned(p, align)), "the access is misaligned")
	at, hidden = memory.Access{Pointer: p, Align: align}, b.False()
	made := touch{Access: at, instr: r.at, cond: r.path.cond, size: size, mode: mode, before: r.memory, step: len(r.steps), epoch: r.epoch}
	// Whether cmpxchg writes is known only after its event.
	writes := mode&llvm.Write != 0 && (r.at == nil || r.at.Op != llvm.OpCmpXchg)
	if writes {
		r.limitWrite(l)
	}
	if mode&llvm.Read != 0 {
		hidden = b.And(b.NonZero(size), r.limitRead(l, made))
	}
	if r.at != nil && r.at.Flags&(llvm.Tail|llvm.MustTail) != 0 && argumentWith(r.at, llvm.AttrByVal) < 0 {
		r.ubIf(r.isStack(id), "a tail call accesses the caller's stack")
	}
	outside, dead := b.Not(r.mem.Holds(p, size, r.region(t))), b.Not(r.mem.Alive(r.memory, id))
	if r.at != nil && isVolatile(r.at) {
		// A volatile access may reach memory that holds no object, but may not leave a stack slot.
		made.astray = b.And(b.NonZero(size), b.Or(dead, b.And(outside, b.Or(b.Bool(r.excusesMisses), r.world.IsLocal(id)))))
		r.path, dead = r.path.and(b, r.isStack(id)), b.False()
	}
	r.ubIf(outside, "the access is out of bounds")
	readsPoison := r.mem.Among(id, func(block *memory.Block) bool { return block.Scoped && mode == llvm.Read })
	r.ubIf(b.And(dead, b.Not(readsPoison)), "the object is dead")

	if writes {
		r.ubIf(r.mem.ReadOnly(id), "the object is constant")
	}
	if mode&llvm.Read != 0 {
		r.approximateIf(r.mem.Unread(p), "a constant global is read through a pointer or at an offset that is not followed")
	}
	checked := r.path.cond
	r.path, r.touches = outer, append(r.touches, made)
	r.observer.Accessed(l, checked)
	return at, hidden
}

// isFunction reports whether an identifier is plainly that of a function's address.
func (r *Run) isFunction(id *smt.Term) bool {
	n, constant := id.Uint64()
	block := r.mem.Block(memory.ID(n))
	return constant && block != nil && block.Kind == memory.Global && r.fn.Parent.Func(strings.TrimPrefix(block.Name, "@")) != nil
}

// dereferenceable reports whether size bytes at a pointer could be read.
func (r *Run) dereferenceable(l lane, t *llvm.Type, size *smt.Term) *smt.Term {
	p := r.mem.Resolve(r.memory, r.pointer(l, t))
	id := r.mem.BlockOf(p.Prov)
	// A slot can be read outside its lifetime, and then gives poison.
	readable := r.b.Or(r.mem.Alive(r.memory, id), r.mem.Among(id, func(block *memory.Block) bool { return block.Scoped }))
	return r.b.Or(r.b.IsZero(size), r.b.And(r.mem.Holds(p, size, r.region(t)), readable))
}

// advance returns the place that lies offset bytes further on.
func (r *Run) advance(at memory.Access, offset uint64) memory.Access {
	if offset != 0 {
		at = memory.Access{Pointer: r.world.Advance(at.Pointer, offset), Align: min(at.Align, offset&-offset)}
	}
	return at
}

// field is a scalar of a type, or a vector whose lanes are not whole bytes, and where it lies.
type field struct {
	t      *llvm.Type
	offset uint64
}

func (r *Run) fields(t *llvm.Type, offset uint64) []field {
	if !t.IsAggregate() && (!t.IsVector() || r.width(t.Elem)%8 != 0) {
		return []field{{t, offset}}
	}
	var all []field
	for i := range r.members(t) {
		var at uint64
		switch t.Kind {
		case llvm.TypeStruct:
			at = r.layout.FieldOffset(t, i) * r.scaleOf(t)
		case llvm.TypeArray:
			at = uint64(i) * r.allocSize(t.Elem)
		default:
			at = uint64(i * r.width(t.Elem) / 8)
		}
		all = append(all, r.fields(t.Member(uint64(i)), offset+at)...)
	}
	return all
}

// piece is part of a value as it lies in memory.
type piece struct {
	offset uint64
	cell   memory.Cell
}

// pieces lays a value out. Bits that only fill the last byte are undef.
func (r *Run) pieces(v value, t *llvm.Type) []piece {
	b := r.b
	var out []piece
	for _, f := range r.fields(t, 0) {
		lanes := v[:len(r.scalars(f.t))]
		v = v[len(lanes):]
		bits := r.joinLanes(lanes)
		if spare := -bits.Width() & 7; spare > 0 {
			bits = b.Concat(r.undef(b.BV(spare, 0)), bits)
		}
		c := r.mem.Data(bits, lanes[0].poison)
		if f.t.IsVector() {
			holes := lanes.each(func(l lane) lane { return lane{bits: b.SExt(b.FromBool(l.poison), l.bits.Width())} })
			c.Poison, c.Holes = b.False(), b.ZExt(r.joinLanes(holes), bits.Width())
		} else if f.t.IsPointer() {
			c.Prov = lanes[0].prov
		}
		out = append(out, piece{f.offset, c})
	}
	return out
}

// store writes a value at a place that has been checked. Padding becomes undef.
func (r *Run) store(at memory.Access, v value, t *llvm.Type) {
	next := uint64(0)
	pad := func(until uint64) {
		if until > next {
			r.memory = r.mem.Clear(r.memory, r.advance(at, next), r.world.Address(until-next))
		}
	}
	for _, p := range r.pieces(v, t) {
		pad(p.offset)
		r.noteStored(r.advance(at, p.offset).Addr, p.cell.Data)
		r.memory, next = r.mem.Store(r.memory, r.advance(at, p.offset), p.cell), p.offset+p.cell.Size()
	}
	pad(r.storeSize(t))
}

// load reads a value at a place that has been checked. Bytes of a pointer read
// as an integer give its address and expose it, as ptrtoint does. Other bytes read
// as a pointer have no provenance, unless they plainly hold a stored integer.
func (r *Run) load(at memory.Access, t *llvm.Type) value {
	b := r.b
	v := make(value, 0, len(r.scalars(t)))
	for _, f := range r.fields(t, 0) {
		width := r.width(f.t.Scalar()) * len(r.scalars(f.t))
		c := r.mem.Load(r.memory, r.advance(at, f.offset), uint64(width+7)/8, f.t.IsPointer())
		c = r.raced(r.advance(at, f.offset), c)
		if !f.t.IsPointer() {
			r.memory = r.mem.Expose(r.memory, r.advance(at, f.offset).Pointer, c.Size())
			r.observer.ReadNumber(r.advance(at, f.offset))
		} else if c.Prov == r.world.Untagged(memory.Null) && !c.Data.Marked() && !b.IsZero(c.Data).IsTrue() {
			c.Prov = r.world.Untagged(memory.Wild)
		} else if punned := r.storedInteger(r.advance(at, f.offset)); !punned.IsFalse() {
			bare := b.And(punned, r.world.Is(r.world.BlockOf(c.Prov), memory.Null), b.NonZero(r.settled(c.Data)))
			c.Prov = b.Ite(bare, r.world.Untagged(memory.Wild), c.Prov)
		}
		whole := lane{bits: b.ZExt(c.Data, width), poison: c.Poison}
		holes := r.bitcast(value{r.defined(b.ZExt(c.Holes, width))}, f.t)
		for i, l := range r.bitcast(value{whole}, f.t) {
			if f.t.IsPointer() {
				l.prov = b.Ite(r.world.Is(r.world.BlockOf(c.Prov), memory.Null), r.bareProvenance(f.t), c.Prov)
				if !r.nullIsValid(f.t) {
					l.prov = c.Prov
				}
			}
			v = append(v, r.poisonIf(l, b.NonZero(holes[i].bits)))
		}
	}
	return r.refresh(v)
}

// storedBits is a scalar that was written to memory.
type storedBits struct {
	address, bits *smt.Term
}

func (r *Run) noteStored(address, bits *smt.Term) {
	if len(r.floatPicks) > 0 && bits.Width() > 8 {
		r.stored = append(r.stored, storedBits{address, bits})
	}
}
