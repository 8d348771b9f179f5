package llvm

import (
	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics/internal/memory"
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
	return t.AddrSpace != 0 || r.fn.Attrs.Has(llvm.AttrNullPointerIsValid)
}

// bareProvenance is that of null, and of any pointer that came from no other.
func (r *Run) bareProvenance(t *llvm.Type) *smt.Term {
	if r.nullIsValid(t) {
		return r.world.Untagged(memory.Wild)
	}
	return r.world.Untagged(memory.Null)
}

// assumeProvenance keeps a pointer from outside as a store and a load would leave it.
// A pointer to a dead block can stand for one that leads nowhere.
func (r *Run) assumeProvenance(l lane, t *llvm.Type) {
	if r.nullIsValid(t) && r.env.CanAssume(l.prov) {
		r.assume = r.b.And(r.assume, r.b.Not(r.world.Is(r.blockOf(l), memory.Null)))
	}
}

func (r *Run) region(t *llvm.Type) memory.Region {
	return memory.Region{Bits: r.layout.IndexBits(t.AddrSpace), NullValid: r.nullIsValid(t)}
}

// address returns the bits of a pointer that offsets apply to.
func (r *Run) address(l lane, t *llvm.Type) *smt.Term {
	return r.b.ZExt(l.bits, r.layout.IndexBits(t.AddrSpace))
}

// withAddress returns l with another address and the same remaining bits.
func (r *Run) withAddress(l lane, addr *smt.Term) lane {
	if w := l.bits.Width(); w > addr.Width() {
		addr = r.b.Concat(r.b.Extract(l.bits, w-1, addr.Width()), addr)
	}
	l.bits = addr
	return l
}

func (r *Run) pointer(l lane, t *llvm.Type) memory.Pointer {
	addr := r.address(r.unshifted(l), t)
	if addr.Width() > r.world.Width() {
		r.unsupported("a pointer of this address space inside an aggregate")
	}
	return memory.Pointer{Prov: l.prov, Addr: r.b.ZExt(addr, r.world.Width())}
}

func (r *Run) pointerLane(p memory.Pointer, t *llvm.Type) lane {
	return r.shifted(lane{bits: r.b.ZExt(p.Addr, r.width(t)), poison: r.b.False(), prov: p.Prov})
}

func (r *Run) blockOf(l lane) *smt.Term { return r.world.BlockOf(l.prov) }

// inspect returns a pointer's address to an instruction that looks at it.
func (r *Run) inspect(l lane, t *llvm.Type) *smt.Term {
	r.noteInspection(l)
	return r.address(l, t)
}

func elementPointer(r *Run, in *llvm.Instr) value {
	args := r.operands(in)
	return r.build(in.Typ, func(i int, t *llvm.Type) lane {
		// A scalar operand is used once for each lane.
		operand := func(k int) lane { return r.refreshIf(i > 0 && len(args[k]) == 1, value{args[k].at(i)})[0] }
		walk := r.newOffsetWalk(operand(0), t, in.Flags)
		current := in.ElemType
		for k := 1; k < len(args); k++ {
			index := operand(k)
			if k > 1 && current.Kind == llvm.TypeStruct {
				field, _ := llvm.FieldIndex(in.Args[k])
				walk.step(r.defined(r.b.BV(walk.addr.Width(), uint64(min(field, 1)))), r.layout.FieldOffset(current, field)*r.scaleOf(current))
				current = current.Fields[field]
				continue
			}
			stride := r.allocSize
			if k > 1 {
				if current.IsVector() {
					stride = r.storeSize // lanes have no padding between them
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
func (r *Run) noteInRange(limit *llvm.InRange, l lane, t *llvm.Type) {
	b, sort := r.b, smt.BV(r.world.Width())
	r.approximateIf(b.True(), "inrange is not modelled")
	allowed := r.byteAt(r.pointer(l, t))
	if limit.Arg == 0 {
		lo, hi := limit.Lo.Int64(), limit.Hi.Int64()
		allowed.Addr, allowed.size = b.Add(allowed.Addr, b.Num(sort, lo)), b.Num(sort, hi-lo)
	}
	r.observer.LimitedRange(allowed)
}

func (r *Run) scaleOf(t *llvm.Type) uint64 {
	if t.HasScalable() {
		return uint64(r.scale())
	}
	return 1
}

func (r *Run) allocSize(t *llvm.Type) uint64 { return r.layout.AllocSize(t) * r.scaleOf(t) }
func (r *Run) storeSize(t *llvm.Type) uint64 { return r.layout.StoreSize(t) * r.scaleOf(t) }

// offsetWalk adds the offsets of a getelementptr one by one.
type offsetWalk struct {
	*Run
	base         lane
	t            *llvm.Type
	flags        llvm.Flags
	addr, sum    *smt.Term
	visited      []*smt.Term
	moved, wraps *smt.Term
}

func (r *Run) newOffsetWalk(base lane, t *llvm.Type, flags llvm.Flags) *offsetWalk {
	addr := r.address(base, t)
	return &offsetWalk{r, base, t, flags, addr, r.b.Zero(addr.Sort()), []*smt.Term{addr}, r.b.False(), r.b.False()}
}

func (w *offsetWalk) step(index lane, stride uint64) {
	b, width := w.b, w.addr.Width()
	w.base = w.poisonIf(w.base, index.poison)
	count, size := b.SExt(index.bits, width), b.BV(width, stride)
	offset := b.Mul(count, size)
	next := b.Add(w.addr, offset)
	if wide := index.bits.Width(); w.flags&(llvm.InBounds|llvm.NUSW) != 0 {
		w.wraps = b.Or(w.wraps, b.Ne(b.SExt(count, wide), index.bits), b.SMulOverflows(count, size))
	}
	// Staying inside one block, as inbounds demands, already rules these out.
	if w.flags.Has(llvm.NUSW) && !w.flags.Has(llvm.InBounds) {
		w.wraps = b.Or(w.wraps, b.SAddOverflows(w.sum, offset), b.Xor(b.UAddOverflows(w.addr, offset), b.IsNegative(offset)))
	}
	if wide := index.bits.Width(); w.flags.Has(llvm.NUW) {
		w.wraps = b.Or(w.wraps, b.Ne(b.ZExt(count, wide), index.bits), b.UMulOverflows(count, size))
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
		moves = b.NonZero(index.bits)
	}
	if next != w.addr {
		w.visited = append(w.visited, next)
	}
	w.moved, w.sum, w.addr = b.Or(w.moved, moves), b.Add(w.sum, offset), next
}

func (w *offsetWalk) result() lane {
	b := w.b
	out := w.poisonIf(w.withAddress(w.base, w.addr), w.wraps)
	if !w.flags.Has(llvm.InBounds) || w.moved.IsFalse() {
		return out
	}
	// A pointer without provenance counts as one into the block that holds the lowest address.
	lowest := w.pointer(w.base, w.t)
	if !w.world.Is(w.blockOf(w.base), memory.Wild).IsFalse() {
		for _, addr := range w.visited {
			lowest.Addr = b.UMin(lowest.Addr, b.ZExt(addr, w.world.Width()))
		}
	}
	prov, inside := w.mem.Resolve(w.memory, lowest).Prov, b.True()
	for _, addr := range w.visited {
		inside = b.And(inside, w.mem.Holds(memory.Pointer{Prov: prov, Addr: w.pointer(w.withAddress(w.base, addr), w.t).Addr}, w.world.Address(0), w.region(w.t)))
	}
	return w.poisonIf(out, b.And(w.moved, b.Not(inside)))
}

// castAddressSpace keeps the provenance. How the bits change is up to the
// target machine: here they are an unknown function, which a cast back may undo.
// The LangRef promises that only of a dereferenceable pointer, so only a run that folds has that choice.
func castAddressSpace(r *Run, in *llvm.Instr) value {
	from, to := in.Args[0].Type().Scalar(), in.Typ.Scalar()
	r.approximateIf(r.b.True(), "what addrspacecast does to an address depends on the target machine")
	cast := func(from, to *llvm.Type) *smt.Func {
		key := [2]uint32{from.AddrSpace, to.AddrSpace}
		if r.casts[key] == nil {
			r.casts[key] = r.b.Func("addrspacecast", smt.BV(r.width(to)), smt.BV(r.width(from)))
		}
		return r.casts[key]
	}
	return r.use(in.Args[0]).each(func(l lane) lane {
		bits := r.b.Apply(cast(from, to), l.bits)
		if r.folds && l.bits.Func() == cast(to, from) {
			bits = r.b.Ite(r.choose(r.b.True(), r.b.True(), r.b.False()), l.bits.Args()[0], bits)
		}
		l.bits = bits
		return l
	})
}

// bareAccess is an access through a pointer that was made from an integer.
type bareAccess struct {
	id, cond *smt.Term // the block that it finds, and when it happens
	events   *smt.Term // how many came before it
	space    uint32
}

// noteBareAccess records an access to a block if its pointer has no provenance of its own.
func (r *Run) noteBareAccess(l lane, t *llvm.Type, id *smt.Term) {
	wild := r.world.Is(r.blockOf(l), memory.Wild)
	// Where null is valid, LLVM puts it in place of a pointer that equals it.
	isNull := t.AddrSpace == 0 && r.b.IsZero(l.bits).IsTrue()
	if !isNull && (wild.IsTrue() || !wild.IsFalse() && r.contents.has(llvm.OpIntToPtr)) {
		r.bareAccesses = append(r.bareAccesses, bareAccess{id, r.b.And(r.path.cond, wild), r.events.value, t.AddrSpace})
	}
}
