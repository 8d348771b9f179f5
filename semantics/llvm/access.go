package llvm

import (
	"strings"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics/memory"
	"github.com/assay-tv/assay/smt"
)

func memoryInstructions() map[llvm.Op]instruction {
	return map[llvm.Op]instruction{
		llvm.OpAlloca: alloca,
		llvm.OpLoad: func(r *Run, in *llvm.Instr) Value {
			at, hidden := r.accessOperand(in, 0, in.Typ, llvm.Read)
			v := r.Load(at, in.Typ)
			if IsOrdered(in) {
				v = r.orderedAccess(in, at, v, in.Typ)
			}
			return v.Each(func(l Lane) Lane { return r.PoisonIf(l, hidden) })
		},
		llvm.OpStore: func(r *Run, in *llvm.Instr) Value {
			v, t := r.Use(in.Args[0]), in.Args[0].Type()
			at, _ := r.accessOperand(in, 1, t, llvm.Write)
			if len(v) > 0 && (in.Ordering != llvm.NotAtomic || in.Metadata.Get("captures") != nil || in.Metadata.Get("invariant.group") != nil) {
				one := v.Rewrite(r.Settled)
				made := &r.Touches[len(r.Touches)-1]
				made.Stored = &Lane{Bits: r.JoinLanes(one), Poison: r.anyPoison(one...)}
				for _, l := range one {
					if l.Prov != nil {
						made.StoredTo = append(made.StoredTo, r.BlockOf(l))
					}
				}
			}
			if in.Ordering == llvm.Unordered && t.Scalar().IsPointer() {
				r.publishTagged(v, at)
			}
			r.Store(at, v, t)
			if IsOrdered(in) {
				// The value is there for other threads during the event, and for this one after it.
				r.orderedAccess(in, at, r.Refresh(v), t)
				r.Store(at, r.Refresh(v), t)
			}
			return nil
		},
		llvm.OpVAArg:     nextArgument,
		llvm.OpFence:     fence,
		llvm.OpAtomicRMW: readModifyWrite,
		llvm.OpCmpXchg:   readModifyWrite,
	}
}

func (r *Run) refreshIf(cond bool, v Value) Value {
	if cond {
		return r.Refresh(v)
	}
	return v
}

// Touch is an access that has been checked.
type Touch struct {
	memory.Access
	Instr    *llvm.Instr
	Via      Lane // the pointer that is used
	ViaType  *llvm.Type
	Cond     *smt.Term // it happens
	Size     *smt.Term
	Mode     llvm.ModRef
	Before   memory.State
	Step     int         // the length of the run so far
	Epoch    *smt.Term   // see synchronises
	Stored   *Lane       // by a store that is atomic, or whose metadata is about the value
	StoredTo []*smt.Term // the blocks that the pointers in Stored lead to
	astray   *smt.Term   // of a volatile access; see eventAstray
}

// IsAtomic reports whether the access has an ordering, unordered included.
func (t Touch) IsAtomic() bool { return t.Instr != nil && t.Instr.Ordering != llvm.NotAtomic }

// ByteAt returns the place of one byte, for overlaps and covers.
func (c *Context) ByteAt(at memory.Pointer) Touch {
	return Touch{Access: memory.Access{Pointer: at}, Size: c.World.Address(1)}
}

// Overlaps reports whether two accesses share a byte.
func (c *Context) Overlaps(x, y Touch) *smt.Term {
	b := c.B
	same := c.World.Same(c.World.BlockOf(x.Prov), c.World.BlockOf(y.Prov))
	if same.IsFalse() {
		return same
	}
	return b.And(same, b.Or(b.Ult(b.Sub(x.Addr, y.Addr), y.Size), b.Ult(b.Sub(y.Addr, x.Addr), x.Size)))
}

// Covers reports whether x accesses every byte that y does.
func (c *Context) Covers(x, y Touch) *smt.Term {
	b := c.B
	same := c.World.Same(c.World.BlockOf(x.Prov), c.World.BlockOf(y.Prov))
	if same.IsFalse() {
		return same
	}
	return b.And(same, b.Ule(y.Size, x.Size), b.Ule(b.Sub(y.Addr, x.Addr), b.Sub(x.Size, y.Size)))
}

// accessOperand checks the access of a load, a store or an atomic operation. Its results are those of accessHidden.
func (r *Run) accessOperand(in *llvm.Instr, operand int, t *llvm.Type, mode llvm.ModRef) (at memory.Access, hidden *smt.Term) {
	l := r.useDefined(in.Args[operand], "the address")[0]
	at, hidden = r.accessHidden(l, in.Args[operand].Type(), r.World.Address(r.StoreSize(t)), r.Layout.AccessAlign(in), mode)
	if r.StoreSize(t) == 0 {
		r.UBIf(r.B.Not(r.Mem.Aligned(at.Pointer, at.Align)), "the access is misaligned")
	}
	return at, hidden
}

// access makes it undefined behaviour, unless size is 0, to read or write at a
// pointer that may not be used so. The pointer must be neither poison nor undef.
func (r *Run) access(l Lane, t *llvm.Type, size *smt.Term, align uint64, mode llvm.ModRef) memory.Access {
	at, hidden := r.accessHidden(l, t, size, align, mode)
	r.doubtPoisonRead(hidden)
	return at
}

// accessHidden is access for a caller that makes the bytes it reads poison where
// the function's attributes hide them.
func (r *Run) accessHidden(l Lane, t *llvm.Type, size *smt.Term, align uint64, mode llvm.ModRef) (at memory.Access, hidden *smt.Term) {
	b, outer := r.B, r.Path
	p := r.Mem.Resolve(r.Memory, r.Pointer(r.strayed(l, t, size), t))
	r.noteBareAccess(l, t, r.Mem.BlockOf(p.Prov))
	id := r.Mem.BlockOf(p.Prov)
	if r.isFunction(id) {
		r.Unsupported("an access to the code or the prefix data of a function")
	}
	r.Path = outer.And(b, b.NonZero(size))
	r.UBIf(b.Not(r.Mem.Aligned(p, align)), "the access is misaligned")
	at, hidden = memory.Access{Pointer: p, Align: align}, b.False()
	made := Touch{Access: at, Instr: r.At, Via: l, ViaType: t, Cond: r.Path.Cond, Size: size, Mode: mode,
		Before: r.Memory, Step: len(r.Steps), Epoch: r.Epoch}
	// Whether cmpxchg writes is known only after its event.
	writes := mode&llvm.Write != 0 && (r.At == nil || r.At.Op != llvm.OpCmpXchg)
	if writes {
		r.limitWrite(r.located(l, p))
	}
	if mode&llvm.Read != 0 {
		hidden = b.And(b.NonZero(size), r.limitRead(r.located(l, p), made))
	}
	if r.At != nil && r.At.Flags&(llvm.Tail|llvm.MustTail) != 0 && ArgumentWith(r.At, llvm.AttrByVal) < 0 {
		r.UBIf(r.IsStack(id), "a tail call accesses the caller's stack")
	}
	outside, dead := b.Not(r.Mem.Holds(p, size, r.Region(t))), b.Not(r.Mem.Alive(r.Memory, id))
	if r.At != nil && isVolatile(r.At) {
		// A volatile access may reach memory that holds no object, but may not leave a stack slot.
		made.astray = b.And(b.NonZero(size), b.Or(dead, b.And(outside, b.Or(b.Bool(r.ExcusesMisses), r.World.IsLocal(id)))))
		r.Path, dead = r.Path.And(b, r.IsStack(id)), b.False()
	}
	r.UBIf(outside, "the access is out of bounds")
	readsPoison := r.Mem.Among(id, func(block *memory.Block) bool { return block.Kind == memory.Stack && mode == llvm.Read })
	r.UBIf(b.And(dead, b.Not(readsPoison)), "the object is dead")

	if writes {
		r.UBIf(r.Mem.ReadOnly(id), "the object is constant")
	}
	if mode&llvm.Read != 0 {
		r.ApproximateIf(r.Mem.Unread(p), "a constant global is read through a pointer or at an offset that is not followed")
	}
	checked := r.Path.Cond
	r.Path, r.Touches = outer, append(r.Touches, made)
	r.Observer.Accessed(l, checked)
	return at, hidden
}

// isFunction reports whether an identifier is plainly that of a function's address.
func (r *Run) isFunction(id *smt.Term) bool {
	n, constant := id.Uint64()
	block := r.Mem.Block(memory.ID(n))
	return constant && block != nil && block.Kind == memory.Global && r.Fn.Parent.Func(strings.TrimPrefix(block.Name, "@")) != nil
}

// dereferenceable reports whether size bytes at a pointer could be read.
func (r *Run) dereferenceable(l Lane, t *llvm.Type, size *smt.Term) *smt.Term {
	p := r.Mem.Resolve(r.Memory, r.Pointer(l, t))
	id := r.Mem.BlockOf(p.Prov)
	// A slot can be read outside its lifetime, and then gives poison.
	readable := r.B.Or(r.Mem.Alive(r.Memory, id), r.Mem.Among(id, func(block *memory.Block) bool { return block.Scoped }))
	return r.B.Or(r.B.IsZero(size), r.B.And(r.Mem.Holds(p, size, r.Region(t)), readable))
}

// Advance returns the place that lies offset bytes further on.
func (r *Run) Advance(at memory.Access, offset uint64) memory.Access {
	if offset != 0 {
		at = memory.Access{Pointer: r.World.Advance(at.Pointer, offset), Align: min(at.Align, offset&-offset)}
	}
	return at
}

// field is a scalar of a type, or a vector whose lanes are not whole bytes, and where it lies.
type field struct {
	t      *llvm.Type
	offset uint64
}

func (r *Run) fields(t *llvm.Type, offset uint64) []field {
	if !t.IsAggregate() && (!t.IsVector() || r.Width(t.Elem)%8 != 0) {
		return []field{{t, offset}}
	}
	var all []field
	for i := range r.members(t) {
		var at uint64
		switch t.Kind {
		case llvm.TypeStruct:
			at = r.Layout.FieldOffset(t, i) * r.scaleOf(t)
		case llvm.TypeArray:
			at = uint64(i) * r.AllocSize(t.Elem)
		default:
			at = uint64(i * r.Width(t.Elem) / 8)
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
func (r *Run) pieces(v Value, t *llvm.Type) []piece {
	b := r.B
	var out []piece
	for _, f := range r.fields(t, 0) {
		lanes := v[:len(r.Scalars(f.t))]
		v = v[len(lanes):]
		bits := r.JoinLanes(lanes)
		if spare := -bits.Width() & 7; spare > 0 {
			bits = b.Concat(r.Undef(b.BV(spare, 0)), bits)
		}
		c := r.Mem.Data(bits, lanes[0].Poison)
		if f.t.IsVector() {
			holes := lanes.Each(func(l Lane) Lane { return Lane{Bits: b.SExt(b.FromBool(l.Poison), l.Bits.Width())} })
			c.Poison, c.Holes = b.False(), b.ZExt(r.JoinLanes(holes), bits.Width())
		} else if f.t.IsPointer() {
			c.Prov = lanes[0].Prov
		}
		out = append(out, piece{f.offset, c})
	}
	return out
}

// Store writes a value at a place that has been checked. Padding becomes undef.
func (r *Run) Store(at memory.Access, v Value, t *llvm.Type) {
	next := uint64(0)
	pad := func(until uint64) {
		if until > next {
			r.Memory = r.Mem.Clear(r.Memory, r.Advance(at, next), r.World.Address(until-next))
		}
	}
	for _, p := range r.pieces(v, t) {
		pad(p.offset)
		r.noteStored(r.Advance(at, p.offset).Addr, p.cell.Data)
		r.Memory, next = r.Mem.Store(r.Memory, r.Advance(at, p.offset), p.cell), p.offset+p.cell.Size()
	}
	pad(r.StoreSize(t))
	if v.isLinked() {
		r.Mem.Link(at.Pointer, r.StoreSize(t))
	}
}

// Load reads a value at a place that has been checked. Bytes of a pointer read
// as an integer give its address and expose it, as ptrtoint does. Other bytes read
// as a pointer have no provenance, unless they plainly hold a stored integer.
func (r *Run) Load(at memory.Access, t *llvm.Type) Value {
	b := r.B
	v := make(Value, 0, len(r.Scalars(t)))
	for _, f := range r.fields(t, 0) {
		width := r.Width(f.t.Scalar()) * len(r.Scalars(f.t))
		c := r.Mem.Load(r.Memory, r.Advance(at, f.offset), uint64(width+7)/8, f.t.IsPointer())
		c = r.raced(r.Advance(at, f.offset), c)
		if !f.t.IsPointer() {
			r.Memory = r.Mem.Expose(r.Memory, r.Advance(at, f.offset).Pointer, c.Size())
			r.Observer.ReadNumber(r.Advance(at, f.offset))
		} else if c.Prov == r.World.Untagged(memory.Null) && !c.Data.Marked() && !b.IsZero(c.Data).IsTrue() {
			c.Prov = r.World.Untagged(memory.Wild)
		} else if punned := r.storedInteger(r.Advance(at, f.offset)); !punned.IsFalse() {
			bare := b.And(punned, r.World.Is(r.World.BlockOf(c.Prov), memory.Null), b.NonZero(r.Settled(c.Data)))
			c.Prov = b.Ite(bare, r.World.Untagged(memory.Wild), c.Prov)
		}
		whole := Lane{Bits: b.ZExt(c.Data, width), Poison: c.Poison}
		holes := r.bitcast(Value{r.Defined(b.ZExt(c.Holes, width))}, f.t)
		for i, l := range r.bitcast(Value{whole}, f.t) {
			if f.t.IsPointer() {
				l.Prov = b.Ite(r.World.Is(r.World.BlockOf(c.Prov), memory.Null), r.bareProvenance(f.t), c.Prov)
				if !r.nullIsValid(f.t) {
					l.Prov = c.Prov
				}
			}
			v = append(v, r.PoisonIf(l, b.NonZero(holes[i].Bits)))
		}
	}
	return r.Refresh(v)
}

// StoredBits is a scalar that was written to memory.
type StoredBits struct {
	Address, Bits *smt.Term
}

func (r *Run) noteStored(address, bits *smt.Term) {
	if len(r.FloatPicks) > 0 && bits.Width() > 8 {
		r.Stored = append(r.Stored, StoredBits{address, bits})
	}
}
