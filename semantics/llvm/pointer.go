package llvm

import (
	"fmt"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics/memory"
	"github.com/assay-tv/assay/smt"
)

func pointerInstructions() map[llvm.Op]instruction {
	return map[llvm.Op]instruction{
		llvm.OpGetElementPtr: elementPointer,
		llvm.OpPtrToInt:      pointerToInteger,
		llvm.OpPtrToAddr:     pointerToInteger,
		llvm.OpIntToPtr:      integerToPointer,
		llvm.OpAddrSpaceCast: castAddressSpace,
	}
}

// nullIsValid reports whether an object may lie at address 0.
func (r *Run) nullIsValid(t *llvm.Type) bool {
	return t.AddrSpace != 0 || r.Fn.Attrs.Has(llvm.AttrNullPointerIsValid)
}

// bareProvenance is that of null, and of any pointer that came from no other.
func (r *Run) bareProvenance(t *llvm.Type) *smt.Term {
	if r.nullIsValid(t) {
		return r.World.Untagged(memory.Wild)
	}
	return r.World.Untagged(memory.Null)
}

// assumeProvenance keeps a pointer from outside as a store and a load would leave it.
// A pointer to a dead block can stand for one that leads nowhere.
func (r *Run) assumeProvenance(l Lane, t *llvm.Type) {
	if r.nullIsValid(t) && r.Env.CanAssume(l.Prov) {
		r.Assume = r.B.And(r.Assume, r.B.Not(r.World.Is(r.BlockOf(l), memory.Null)))
	}
}

// Region describes the address space of a pointer type.
func (r *Run) Region(t *llvm.Type) memory.Region {
	return memory.Region{Bits: r.Layout.IndexBits(t.AddrSpace), NullValid: r.nullIsValid(t)}
}

// address returns the bits of a pointer that offsets apply to.
func (r *Run) address(l Lane, t *llvm.Type) *smt.Term {
	return r.B.ZExt(l.Bits, r.Layout.IndexBits(t.AddrSpace))
}

// withAddress returns l with another address and the same remaining bits.
func (r *Run) withAddress(l Lane, addr *smt.Term) Lane {
	if w := l.Bits.Width(); w > addr.Width() {
		addr = r.B.Concat(r.B.Extract(l.Bits, w-1, addr.Width()), addr)
	}
	l.Bits = addr
	return l
}

// Pointer returns the place in memory that a lane of pointer type t leads to.
func (r *Run) Pointer(l Lane, t *llvm.Type) memory.Pointer {
	addr := r.address(r.Unshifted(l), t)
	if addr.Width() > r.World.Width() {
		r.Unsupported("a pointer of this address space inside an aggregate")
	}
	if len(r.casts) > 0 {
		addr = r.throughAperture(addr)
	}
	return memory.Pointer{Prov: l.Prov, Addr: r.B.ZExt(addr, r.World.Width())}
}

// throughAperture lets each result of addrspacecast in an address stand for a place a quarter of the address space below it.
// All objects lie in one range of addresses here, so without that an access through the result would show that the cast
// keeps the bits. Only results in the second quarter move, so that no pointer into an object is null or wraps.
func (r *Run) throughAperture(addr *smt.Term) *smt.Term {
	b, apertures := r.B, map[*smt.Func]string{}
	for spaces, f := range r.casts {
		apertures[f] = fmt.Sprint("aperture ", spaces)
	}
	var shift func(t *smt.Term) *smt.Term
	shift = Memoized(func(t *smt.Term) *smt.Term {
		switch args := t.Args(); {
		case apertures[t.Func()] != "":
			quarter := b.LShr(b.MinSigned(t.Width()), b.BV(t.Width(), 1))
			below := b.Sub(t, quarter)
			return b.Ite(b.And(r.Shared(apertures[t.Func()], smt.Bool), b.Ult(below, quarter)), below, t)
		case t.Op() == smt.OpIte:
			return b.Ite(args[0], shift(args[1]), shift(args[2]))
		case t.Op() == smt.OpAdd:
			return b.Add(shift(args[0]), shift(args[1]))
		}
		return t
	})
	return shift(addr)
}

func (r *Run) pointerLane(p memory.Pointer, t *llvm.Type) Lane {
	return r.Shifted(Lane{Bits: r.B.ZExt(p.Addr, r.Width(t)), Poison: r.B.False(), Prov: p.Prov})
}

// BlockOf returns the block that a pointer's provenance names.
func (r *Run) BlockOf(l Lane) *smt.Term { return r.World.BlockOf(l.Prov) }

// inspect returns a pointer's address to an instruction that looks at it.
func (r *Run) inspect(l Lane, t *llvm.Type) *smt.Term {
	r.NoteInspection(l)
	return r.address(l, t)
}

func elementPointer(r *Run, in *llvm.Instr) Value {
	args := r.operands(in)
	return r.build(in.Typ, func(i int, t *llvm.Type) Lane {
		// A scalar operand is used once for each lane.
		operand := func(k int) Lane { return r.refreshIf(i > 0 && len(args[k]) == 1, Value{args[k].at(i)})[0] }
		walk := r.newOffsetWalk(operand(0), t, in.Flags)
		current := in.ElemType
		for k := 1; k < len(args); k++ {
			index := operand(k)
			if k > 1 && current.Kind == llvm.TypeStruct {
				field, _ := llvm.FieldIndex(in.Args[k])
				walk.step(r.Defined(r.B.BV(walk.addr.Width(), uint64(min(field, 1)))), r.Layout.FieldOffset(current, field)*r.scaleOf(current))
				current = current.Fields[field]
				continue
			}
			stride := r.AllocSize
			if k > 1 {
				if current.IsVector() {
					stride = r.StoreSize // lanes have no padding between them
				}
				current = current.Elem
			}
			walk.step(index, stride(current))
		}
		result := walk.result()
		if in.InRange != nil {
			r.noteInRange(in.InRange, result, t)
		}
		return result
	})
}

// noteInRange covers inrange, which limits the accesses through one pointer. That is not modelled.
func (r *Run) noteInRange(limit *llvm.InRange, l Lane, t *llvm.Type) {
	b, sort := r.B, smt.BV(r.World.Width())
	r.ApproximateIf(b.True(), "inrange is not modelled")
	allowed := r.ByteAt(r.Pointer(l, t))
	if limit.Arg == 0 {
		lo, hi := limit.Lo.Int64(), limit.Hi.Int64()
		allowed.Addr, allowed.Size = b.Add(allowed.Addr, b.Num(sort, lo)), b.Num(sort, hi-lo)
	}
	r.Observer.LimitedRange(allowed)
}

func (r *Run) scaleOf(t *llvm.Type) uint64 {
	if t.HasScalable() {
		return uint64(r.scale())
	}
	return 1
}

// AllocSize is the distance in bytes between two values of a type in an array.
func (r *Run) AllocSize(t *llvm.Type) uint64 { return r.Layout.AllocSize(t) * r.scaleOf(t) }

// StoreSize is how many bytes a store of a type writes.
func (r *Run) StoreSize(t *llvm.Type) uint64 { return r.Layout.StoreSize(t) * r.scaleOf(t) }

// offsetWalk adds the offsets of a getelementptr one by one.
type offsetWalk struct {
	*Run
	base         Lane
	t            *llvm.Type
	flags        llvm.Flags
	addr, sum    *smt.Term
	visited      []*smt.Term
	moved, wraps *smt.Term
}

func (r *Run) newOffsetWalk(base Lane, t *llvm.Type, flags llvm.Flags) *offsetWalk {
	addr := r.address(base, t)
	return &offsetWalk{r, base, t, flags, addr, r.B.Zero(addr.Sort()), []*smt.Term{addr}, r.B.False(), r.B.False()}
}

func (w *offsetWalk) step(index Lane, stride uint64) {
	b, width := w.B, w.addr.Width()
	w.base = w.PoisonIf(w.base, index.Poison)
	count, size := b.SExt(index.Bits, width), b.BV(width, stride)
	offset := b.Mul(count, size)
	next := b.Add(w.addr, offset)
	if wide := index.Bits.Width(); w.flags&(llvm.InBounds|llvm.NUSW) != 0 {
		w.wraps = b.Or(w.wraps, b.Ne(b.SExt(count, wide), index.Bits), b.SMulOverflows(count, size))
	}
	// Staying inside one block, as inbounds demands, already rules these out.
	if w.flags.Has(llvm.NUSW) && !w.flags.Has(llvm.InBounds) {
		w.wraps = b.Or(w.wraps, b.SAddOverflows(w.sum, offset), b.Xor(b.UAddOverflows(w.addr, offset), b.IsNegative(offset)))
	}
	if wide := index.Bits.Width(); w.flags.Has(llvm.NUW) {
		w.wraps = b.Or(w.wraps, b.Ne(b.ZExt(count, wide), index.Bits), b.UMulOverflows(count, size))
		if w.flags.Has(llvm.InBounds) {
			w.wraps = b.Or(w.wraps, b.IsNegative(offset))
		} else {
			w.wraps = b.Or(w.wraps, b.UAddOverflows(w.addr, offset))
		}
	}
	if w.flags != 0 && width < 64 && stride>>width != 0 {
		w.wraps = b.Or(w.wraps, b.NonZero(count))
	}
	// The rules of inbounds apply to any index but zero, even if its type has no size.
	moves := b.NonZero(offset)
	if stride == 0 {
		moves = b.NonZero(index.Bits)
	}
	if next != w.addr {
		w.visited = append(w.visited, next)
	}
	w.moved, w.sum, w.addr = b.Or(w.moved, moves), b.Add(w.sum, offset), next
}

func (w *offsetWalk) result() Lane {
	b := w.B
	out := w.PoisonIf(w.withAddress(w.base, w.addr), w.wraps)
	if !w.flags.Has(llvm.InBounds) || w.moved.IsFalse() {
		return out
	}
	// A pointer without provenance counts as one into the block that holds the lowest address.
	lowest := w.Pointer(w.base, w.t)
	if !w.World.Is(w.BlockOf(w.base), memory.Wild).IsFalse() {
		for _, addr := range w.visited {
			lowest.Addr = b.UMin(lowest.Addr, b.ZExt(addr, w.World.Width()))
		}
	}
	prov, inside := w.Mem.Resolve(w.Memory, lowest).Prov, b.True()
	for _, addr := range w.visited {
		inside = b.And(inside, w.Mem.Holds(memory.Pointer{Prov: prov, Addr: w.Pointer(w.withAddress(w.base, addr), w.t).Addr},
			w.World.Address(0), w.Region(w.t)))
	}
	out = w.PoisonIf(out, b.And(w.moved, b.Not(inside)))
	if bare := b.And(w.Path.Cond, w.World.Is(w.BlockOf(w.base), memory.Wild), w.moved, b.Not(w.base.Poison)); !bare.IsFalse() {
		w.BareSteps = append(w.BareSteps, BareStep{bare, out.Poison})
	}
	return out
}

// castAddressSpace keeps the provenance. How the bits change is up to the
// target machine: here they are an unknown function, which a cast back may undo, or poison.
// The LangRef promises that only of a dereferenceable pointer, so only a run that folds has that choice.
func castAddressSpace(r *Run, in *llvm.Instr) Value {
	from, to := in.Args[0].Type().Scalar(), in.Typ.Scalar()
	r.ApproximateIf(r.B.True(), "what addrspacecast does to an address depends on the target machine")
	cast := func(from, to *llvm.Type) *smt.Func {
		key := [2]uint32{from.AddrSpace, to.AddrSpace}
		if r.casts[key] == nil {
			r.casts[key] = r.B.Func("addrspacecast", smt.BV(r.Width(to)), smt.BV(r.Width(from)))
		}
		return r.casts[key]
	}
	return r.Use(in.Args[0]).Each(func(l Lane) Lane {
		bits := r.B.Apply(cast(from, to), l.Bits)
		if r.Folds && l.Bits.Func() == cast(to, from) {
			bits = r.B.Ite(r.Choose(r.B.True(), r.B.True(), r.B.False()), l.Bits.Args()[0], bits)
		}
		l.Bits = bits
		return r.PoisonIf(l, r.Shared("unsupported cast of "+from.String()+" to "+to.String(), smt.Bool))
	})
}

// BareStep is a getelementptr inbounds from a pointer that was made from an integer.
type BareStep struct{ Cond, Poison *smt.Term }

// BareAccess is an access through a pointer that was made from an integer.
type BareAccess struct {
	ID, Cond *smt.Term // the block that it finds, and when it happens
	Events   *smt.Term // how many came before it
	Space    uint32
	Step     int // the length of the run so far
}

// noteBareAccess records an access to a block if its pointer has no provenance of its own.
func (r *Run) noteBareAccess(l Lane, t *llvm.Type, id *smt.Term) {
	wild := r.World.Is(r.BlockOf(l), memory.Wild)
	// Where null is valid, LLVM puts it in place of a pointer that equals it.
	isNull := t.AddrSpace == 0 && r.B.IsZero(l.Bits).IsTrue()
	if !isNull && (wild.IsTrue() || !wild.IsFalse() && r.makesPointers()) {
		r.BareAccesses = append(r.BareAccesses, BareAccess{id, r.B.And(r.Path.Cond, wild), r.Events.Value, t.AddrSpace, len(r.Steps)})
	}
}
