package llvm

import (
	"fmt"
	"slices"
	"strings"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics/internal/callsite"
	"github.com/assay-tv/assay/semantics/internal/memory"
	"github.com/assay-tv/assay/smt"
)

func memoryIntrinsics() map[string]intrinsic {
	same := func(_ *Run, _ *llvm.Instr, args []value) value { return args[0] }
	return map[string]intrinsic{
		"memcpy": copyBytes(false), "memcpy.inline": copyBytes(false), "memmove": copyBytes(true),
		"memset": setBytes, "memset.inline": setBytes,
		"ptrmask": func(r *Run, in *llvm.Instr, args []value) value {
			return r.build(in.Typ, func(i int, t *llvm.Type) lane {
				p, mask := args[0][i], args[1].at(i)
				addr := r.inspect(p, t)
				if mask.bits.Width() != addr.Width() {
					r.unsupported("llvm.ptrmask with a mask that is not as wide as an address")
				}
				return r.poisonIf(r.withAddress(p, r.b.And(addr, mask.bits)), mask.poison)
			})
		},
		"objectsize":          objectSize,
		"threadlocal.address": same,
		"prefetch":            func(*Run, *llvm.Instr, []value) value { return nil },
	}
}

// objectSize may give any upper bound on the bytes that are left or, if its
// second argument says so, any lower bound. Null has no bytes, unless its size counts as unknown.
func objectSize(r *Run, in *llvm.Instr, args []value) value {
	b, t, l := r.b, in.Args[0].Type(), r.freezeUndef(args[0])[0]
	p, w := r.mem.Resolve(r.memory, r.pointer(l, t)), in.Typ.Bits
	_, end := r.mem.Extent(r.mem.BlockOf(p.Prov))
	left := b.Ite(r.mem.Holds(p, r.world.Address(0), r.region(t)), b.Sub(end, p.Addr), r.world.Address(0))
	left = b.ZExt(b.UMin(left, b.ZExt(b.AllOnes(w), left.Width())), w)
	bound, unknown := (*smt.Builder).UMax, b.AllOnes(w)
	if r.immediate(args[1]) != 0 {
		bound, unknown = (*smt.Builder).UMin, b.BV(w, 0)
	}
	isNull := b.IsZero(l.bits)
	literalNull := r.slot(in.Args[0]) == nil && isNull.IsTrue()
	switch nullUnknown := r.immediate(args[2]) != 0 || t.AddrSpace != 0; {
	case literalNull && !nullUnknown:
		return value{r.defined(b.BV(w, 0))}
	case nullUnknown && !r.isAllocation(in.Args[0]):
		// LLVM gives the size that an allocation was asked for, even if it fails.
		left = b.Ite(isNull, unknown, left)
		r.approximateIf(b.And(isNull, b.Bool(!literalNull && r.notesLicences)), "llvm.objectsize may not see that its operand is null")
	}
	return value{{bits: bound(b, left, r.choose(left, left, unknown)), poison: l.poison}}
}

// isAllocation reports whether a pointer is the result of a call that states a size, or at an offset from one.
func (r *Run) isAllocation(pointer llvm.Value) bool {
	in, ok := pointer.(*llvm.Instr)
	if ok && in.Op == llvm.OpGetElementPtr {
		return r.isAllocation(in.Args[0])
	}
	return ok && in.Call != nil && (callsite.Has(in, llvm.AttrAllocSize) || r.allocator(in) != nil || r.libraryAttrs(in) != nil)
}

// byteCount returns a length argument at the width of an address.
func (r *Run) byteCount(v value) *smt.Term {
	n, w := r.demand(v, "the length")[0].bits, r.world.Width()
	if n.Width() > w {
		r.ubIf(r.b.NonZero(r.b.Extract(n, n.Width()-1, w)), "the access is out of bounds")
	}
	return r.b.ZExt(n, w)
}

// accessArgument checks an access of size bytes through argument i. If size is 0, any pointer will do.
func (r *Run) accessArgument(in *llvm.Instr, args []value, i int, size *smt.Term, mode llvm.ModRef) memory.Access {
	at, hidden := r.accessArgumentHidden(in, args, i, size, mode)
	r.doubtPoisonRead(hidden)
	return at
}

// accessArgumentHidden is accessArgument with the results of accessHidden.
func (r *Run) accessArgumentHidden(in *llvm.Instr, args []value, i int, size *smt.Term, mode llvm.ModRef) (at memory.Access, hidden *smt.Term) {
	outer, align := r.path, uint64(1)
	if strings.HasSuffix(callsite.Intrinsic(in), ".inline") && len(args) > 4 {
		r.unsupported("%s with an alignment argument", in.Call.Callee.Ref())
	}
	if a := callsite.ArgumentAttrs(in, i).Get(llvm.AttrAlign); a != nil {
		align = a.Int
	}
	r.path = outer.and(r.b, r.b.NonZero(size))
	l := r.demand(args[i], "the address")[0]
	r.path = outer
	return r.accessHidden(l, in.Args[i].Type(), size, align, mode)
}

// volatileTransfer makes a memory intrinsic an event if its last argument says so, and returns that event or nil.
func (r *Run) volatileTransfer(in *llvm.Instr, args []value, size *smt.Term, places ...memory.Access) *interaction {
	if !in.Callee().IsIntrinsic() || r.immediate(args[len(args)-1]) == 0 {
		return nil
	}
	c := r.orderedEvent(in, llvm.IntType(8))
	c.kind, c.what, c.flags = fmt.Sprint("volatile transfer ", in.Args[0].Type(), in.Args[len(places)-1].Type(), len(places)), "volatile "+callsite.Intrinsic(in), c.flags&^noSync
	c.args = []argument{{value: value{r.defined(size)}, what: "the length"}, r.eventAstray()}
	for _, at := range places {
		r.observer.Disclosed(lane{bits: at.Addr, poison: r.b.False(), prov: at.Prov}, byVolatileAccess)
		c.args = append(c.args, r.eventPlace(at))
	}
	if len(places) == 1 {
		c.args = append(c.args, argument{value: r.refresh(args[1]), what: "the value"})
	} else {
		c.args = append(c.args, argument{what: "the copied bytes", copied: &span{places[1], size}})
	}
	r.approximateIf(r.b.True(), "a volatile memory intrinsic is one event here, though it may be split")
	r.interact(c)
	return c
}

func copyBytes(mayOverlap bool) intrinsic {
	return func(r *Run, in *llvm.Instr, args []value) value {
		b, size := r.b, r.byteCount(args[2])
		from, hidden := r.accessArgumentHidden(in, args, 1, size, llvm.Read)
		to := r.accessArgument(in, args, 0, size, llvm.Write)
		if !mayOverlap {
			r.ubIf(b.And(b.Ne(to.Addr, from.Addr), r.overlaps(touch{Access: to, size: size}, touch{Access: from, size: size})), "the ranges of memcpy overlap")
		}
		event := r.volatileTransfer(in, args, size, to, from)
		r.memory = r.mem.Copy(r.memory, to, from, size)
		if device := b.Not(r.world.IsLocal(r.world.BlockOf(from.Prov))); event != nil && !device.IsFalse() {
			// What a volatile copy reads comes from outside.
			for _, o := range slices.Backward(event.options) {
				r.memory = r.mem.Merge(b.And(device, o.when), r.mem.Mirror(r.memory, to.Pointer, size, o.contents, memory.Hidden, false), r.memory)
			}
		}
		if !hidden.IsFalse() {
			r.memory = r.mem.Merge(hidden, r.mem.Fill(r.memory, to, size, r.mem.Data(b.BV(8, 0), b.True())), r.memory)
		}
		return nil
	}
}

func setBytes(r *Run, in *llvm.Instr, args []value) value {
	size := r.byteCount(args[2])
	to := r.accessArgument(in, args, 0, size, llvm.Write)
	r.volatileTransfer(in, args, size, to)
	r.memory = r.mem.Fill(r.memory, to, size, r.mem.Data(r.b.ZExt(args[1][0].bits, 8), args[1][0].poison))
	return nil
}
