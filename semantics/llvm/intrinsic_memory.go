package llvm

import (
	"fmt"
	"slices"
	"strings"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/ir/llvm/callsite"
	"github.com/assay-tv/assay/semantics/memory"
	"github.com/assay-tv/assay/smt"
)

func memoryIntrinsics() map[string]intrinsic {
	same := func(_ *Run, _ *llvm.Instr, args []Value) Value { return args[0] }
	return map[string]intrinsic{
		"memcpy": copyBytes(false), "memcpy.inline": copyBytes(false), "memmove": copyBytes(true),
		"memset": setBytes, "memset.inline": setBytes,
		"ptrmask": func(r *Run, in *llvm.Instr, args []Value) Value {
			return r.build(in.Typ, func(i int, t *llvm.Type) Lane {
				p, mask := args[0][i], args[1].at(i)
				addr := r.inspect(p, t)
				if mask.Bits.Width() != addr.Width() {
					r.Unsupported("llvm.ptrmask with a mask that is not as wide as an address")
				}
				return r.PoisonIf(r.withAddress(p, r.B.And(addr, mask.Bits)), mask.Poison)
			})
		},
		"objectsize":          objectSize,
		"threadlocal.address": same,
		"prefetch":            func(*Run, *llvm.Instr, []Value) Value { return nil },
	}
}

// objectSize may give any upper bound on the bytes that are left or, if its
// second argument says so, any lower bound. Null has no bytes, unless its size counts as unknown.
func objectSize(r *Run, in *llvm.Instr, args []Value) Value {
	b, t, l := r.B, in.Args[0].Type(), r.freezeUndef(args[0])[0]
	p, w := r.Mem.Resolve(r.Memory, r.Pointer(l, t)), in.Typ.Bits
	_, end := r.Mem.Extent(r.Mem.BlockOf(p.Prov))
	left := b.Ite(r.Mem.Holds(p, r.World.Address(0), r.Region(t)), b.Sub(end, p.Addr), r.World.Address(0))
	left = b.ZExt(b.UMin(left, b.ZExt(b.AllOnes(w), left.Width())), w)
	bound, unknown := (*smt.Builder).UMax, b.AllOnes(w)
	if r.immediate(args[1]) != 0 {
		bound, unknown = (*smt.Builder).UMin, b.BV(w, 0)
	}
	isNull := b.IsZero(l.Bits)
	literalNull := r.slot(in.Args[0]) == nil && isNull.IsTrue()
	switch nullUnknown := r.immediate(args[2]) != 0 || t.AddrSpace != 0; {
	case literalNull && !nullUnknown:
		return Value{r.Defined(b.BV(w, 0))}
	case nullUnknown && !r.isAllocation(in.Args[0]):
		// LLVM gives the size that an allocation was asked for, even if it fails.
		left = b.Ite(isNull, unknown, left)
		r.ApproximateIf(b.And(isNull, b.Bool(!literalNull && r.NotesLicences)), "llvm.objectsize may not see that its operand is null")
	}
	return Value{{Bits: bound(b, left, r.Choose(left, left, unknown)), Poison: l.Poison}}
}

// isAllocation reports whether a pointer is the result of a call that states a size, or at an offset from one.
func (r *Run) isAllocation(pointer llvm.Value) bool {
	in, ok := pointer.(*llvm.Instr)
	if ok && in.Op == llvm.OpGetElementPtr {
		return r.isAllocation(in.Args[0])
	}
	return ok && in.Call != nil && (callsite.Has(in, llvm.AttrAllocSize) || r.Allocator(in) != nil || r.LibraryAttrs(in) != nil)
}

// byteCount returns a length argument at the width of an address.
func (r *Run) byteCount(v Value) *smt.Term {
	n, w := r.demand(v, "the length")[0].Bits, r.World.Width()
	if n.Width() > w {
		r.UBIf(r.B.NonZero(r.B.Extract(n, n.Width()-1, w)), "the access is out of bounds")
	}
	return r.B.ZExt(n, w)
}

// accessArgument checks an access of size bytes through argument i. If size is 0, any pointer will do.
func (r *Run) accessArgument(in *llvm.Instr, args []Value, i int, size *smt.Term, mode llvm.ModRef) memory.Access {
	at, hidden := r.accessArgumentHidden(in, args, i, size, mode)
	r.doubtPoisonRead(hidden)
	return at
}

// accessArgumentHidden is accessArgument with the results of accessHidden.
func (r *Run) accessArgumentHidden(in *llvm.Instr, args []Value, i int, size *smt.Term,
	mode llvm.ModRef) (at memory.Access, hidden *smt.Term) {
	outer, align := r.Path, uint64(1)
	if strings.HasSuffix(callsite.Intrinsic(in), ".inline") && len(args) > 4 {
		r.Unsupported("%s with an alignment argument", in.Call.Callee.Ref())
	}
	if a := callsite.ArgumentAttrs(in, i).Get(llvm.AttrAlign); a != nil {
		align = a.Int
	}
	r.Path = outer.And(r.B, r.B.NonZero(size))
	l := r.demand(args[i], "the address")[0]
	r.Path = outer
	return r.accessHidden(l, in.Args[i].Type(), size, align, mode)
}

// volatileTransfer makes a memory intrinsic an event if its last argument says so, and returns that event or nil.
func (r *Run) volatileTransfer(in *llvm.Instr, args []Value, size *smt.Term, places ...memory.Access) *Interaction {
	if !in.Callee().IsIntrinsic() || r.immediate(args[len(args)-1]) == 0 {
		return nil
	}
	c := r.orderedEvent(in, llvm.IntType(8))
	c.Kind, c.What, c.Flags = fmt.Sprint("volatile transfer ", in.Args[0].Type(), in.Args[len(places)-1].Type(), len(places)),
		"volatile "+callsite.Intrinsic(in), c.Flags&^NoSync
	c.Args = []Argument{{Value: Value{r.Defined(size)}, What: "the length"}, r.eventAstray()}
	for _, at := range places {
		r.Observer.Disclosed(Lane{Bits: at.Addr, Poison: r.B.False(), Prov: at.Prov}, ByVolatileAccess)
		c.Args = append(c.Args, r.eventPlace(at))
	}
	if len(places) == 1 {
		c.Args = append(c.Args, Argument{Value: r.Refresh(args[1]), What: "the value"})
	} else {
		c.Args = append(c.Args, Argument{What: "the copied bytes", Copied: &Span{places[1], size}})
	}
	r.ApproximateIf(r.B.True(), "a volatile memory intrinsic is one event here, though it may be split")
	r.interact(c)
	return c
}

func copyBytes(mayOverlap bool) intrinsic {
	return func(r *Run, in *llvm.Instr, args []Value) Value {
		b, size := r.B, r.byteCount(args[2])
		from, hidden := r.accessArgumentHidden(in, args, 1, size, llvm.Read)
		to := r.accessArgument(in, args, 0, size, llvm.Write)
		if !mayOverlap {
			r.UBIf(b.And(b.Ne(to.Addr, from.Addr), r.Overlaps(Touch{Access: to, Size: size}, Touch{Access: from, Size: size})),
				"the ranges of memcpy overlap")
		}
		event := r.volatileTransfer(in, args, size, to, from)
		r.Memory = r.Mem.Copy(r.Memory, to, from, size)
		if device := b.Not(r.World.IsLocal(r.World.BlockOf(from.Prov))); event != nil && !device.IsFalse() {
			// What a volatile copy reads comes from outside.
			for _, o := range slices.Backward(event.Options) {
				r.Memory = r.Mem.Merge(b.And(device, o.When), r.Mem.Mirror(r.Memory, to.Pointer, size, o.Contents, memory.Hidden, false), r.Memory)
			}
		}
		if !hidden.IsFalse() {
			r.Memory = r.Mem.Merge(hidden, r.Mem.Fill(r.Memory, to, size, r.Mem.Data(b.BV(8, 0), b.True())), r.Memory)
		}
		return nil
	}
}

func setBytes(r *Run, in *llvm.Instr, args []Value) Value {
	size := r.byteCount(args[2])
	to := r.accessArgument(in, args, 0, size, llvm.Write)
	r.volatileTransfer(in, args, size, to)
	// Each byte is a use of its own, since LLVM takes a memset of undef to leave any bytes.
	r.Memory = r.Mem.FillWith(r.Memory, to, size, func() memory.Cell {
		l := r.Refresh(args[1])[0]
		return r.Mem.Data(r.B.ZExt(l.Bits, 8), l.Poison)
	})
	return nil
}
