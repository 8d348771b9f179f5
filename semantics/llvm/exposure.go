package llvm

import (
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics/memory"
	"github.com/assay-tv/assay/smt"
)

// ptrtoint exposes an object: from then on, a pointer made from an integer may access it.

// Exposure is one execution of a ptrtoint.
type Exposure struct {
	ID, Cond *smt.Term
	Step     int
	// Needed is false if the integer is at most compared, so that LLVM may fold the cast away.
	Needed bool
}

// pointerToInteger is ptrtoint, which exposes the provenance, and ptrtoaddr, which does not.
func pointerToInteger(r *Run, in *llvm.Instr) Value {
	t := in.Args[0].Type().Scalar()
	return r.Use(in.Args[0]).Each(func(l Lane) Lane {
		bits := r.inspect(l, t)
		if in.Op == llvm.OpPtrToInt {
			bits = l.Bits
			r.expose(in, l)
		} else {
			r.Observer.Disclosed(l, ByAddressCast)
			r.Revealed = append(r.Revealed, r.Settled(r.BlockOf(l)))
		}
		return Lane{Bits: r.B.ZExt(r.represented(bits, t), in.Typ.Scalar().Bits), Poison: l.Poison}
	})
}

// represented returns the bits that a cast from or to a pointer type gives. If the type is unstable,
// they depend on the state of the environment. A compiler may choose when to look at that, but not what it finds.
func (r *Run) represented(bits *smt.Term, t *llvm.Type) *smt.Term {
	if !r.Layout.Unstable(t.AddrSpace) || bits.IsConst() {
		return bits
	}
	return r.Shared("unstable representation", bits.Sort(), bits, r.Choose(bits))
}

// expose lets the outside reach an object through integers. An unused cast exposes nothing
// unless the function has the address in another way, since LLVM deletes it. A heap object
// whose address is only compared stays the function's own, as it may be removed altogether.
func (r *Run) expose(cast *llvm.Instr, l Lane) {
	r.Observer.Disclosed(l, ByExposingCast)
	needed := cast.Parent == nil || slices.ContainsFunc(r.Users(cast), func(user *llvm.Instr) bool { return user.Op != llvm.OpICmp })
	if !needed && len(r.Users(cast)) == 0 && !r.usesBareAddresses() {
		return
	}
	yes := r.B.Not(l.Poison)
	if !needed {
		yes = r.B.And(yes, r.B.Not(r.Mem.Among(r.BlockOf(l), func(block *memory.Block) bool { return block.Kind == memory.Heap })))
	}
	r.Memory = r.Mem.Grant(r.Memory, r.BlockOf(l), memory.Rights{Read: yes, Write: yes})
	r.Exposures = append(r.Exposures, Exposure{r.Settled(r.BlockOf(l)), r.B.And(r.Path.Cond, r.Settled(yes)), len(r.Steps), needed})
}

// usesBareAddresses reports whether a function takes an address without provenance, or makes a pointer of one.
func (r *Run) usesBareAddresses() bool {
	return r.Contents.Has(llvm.OpPtrToAddr) || r.makesPointers()
}

// makesPointers reports whether the run may come by a pointer that an inttoptr has made.
func (r *Run) makesPointers() bool { return r.StartsBare || r.Contents.Has(llvm.OpIntToPtr) }

// integerToPointer gives a pointer that is based on the one pointer that its
// operand was computed from, and otherwise on any that has been exposed.
func integerToPointer(r *Run, in *llvm.Instr) Value {
	v := r.Use(in.Args[0])

	var based Value
	if origin := r.roundTripOrigin(in); origin != nil {
		based = r.Use(origin)
	} else if r.NotesLicences && mergesOrigins(in.Args[0]) {
		r.ApproximateIf(r.B.True(),
			"the LangRef does not settle which objects an inttoptr may access when its integer is a phi of ptrtoint values")
	}
	return r.build(in.Typ, func(i int, t *llvm.Type) Lane {
		l := Lane{Bits: r.represented(r.B.ZExt(v[i].Bits, r.Width(t)), t), Poison: v[i].Poison, Prov: r.World.Untagged(memory.Wild)}
		switch {
		case based != nil && based[i].Prov != r.World.Untagged(memory.Null):
			l.Prov = based[i].Prov
		case l.Bits.IsConst() && l.Bits.Value().IsZero():
			l.Prov = r.bareProvenance(t)
		}
		return l
	})
}

// roundTripOrigin returns the pointer that an inttoptr is based on, or nil if there is no single one.
func (r *Run) roundTripOrigin(cast *llvm.Instr) llvm.Value {
	origin := SoleOrigin(cast.Args[0])
	if origin == nil || !origin.Type().Equal(cast.Typ) || r.Layout.NonIntegral(cast.Typ.Scalar().AddrSpace) {
		return nil
	}
	return origin
}

// Stray is an access through a round trip of a pointer that lies outside that pointer's object.
type Stray struct {
	Cond *smt.Term
	At   memory.Pointer // with the provenance of the original pointer
}

// strayed returns the pointer that the present instruction accesses. One that has been
// through an integer and left its object may lead to any exposed object at that address.
func (r *Run) strayed(l Lane, t *llvm.Type, size *smt.Term) Lane {
	isRoundTrip := func(v llvm.Value) bool {
		in, _ := v.(*llvm.Instr)
		for in != nil && in.Op == llvm.OpGetElementPtr {
			in, _ = in.Args[0].(*llvm.Instr)
		}
		return in != nil && in.Op == llvm.OpIntToPtr && r.roundTripOrigin(in) != nil
	}
	if r.At == nil || r.ExactRoundTrips || !slices.ContainsFunc(r.At.Args, isRoundTrip) {
		return l
	}
	if r.At.Op == llvm.OpStore && !isRoundTrip(r.At.Args[1]) {
		return l
	}
	leaves := r.B.Not(r.B.Or(r.World.Is(r.BlockOf(l), memory.Wild), r.dereferenceable(l, t, size)))
	r.Strays = append(r.Strays, Stray{r.B.And(r.Path.Cond, leaves), r.Pointer(l, t)})
	r.ApproximateIf(leaves, "the LangRef does not settle whether a pointer may leave its object by way of an integer")
	l.Prov = r.B.Ite(leaves, r.World.Untagged(memory.Wild), l.Prov)
	return l
}

// maxOriginDepth bounds the operations between a ptrtoint and an inttoptr that is based on its pointer.
const maxOriginDepth = 8

// mergesOrigins reports whether an integer is a phi whose inputs each come from one pointer.
func mergesOrigins(v llvm.Value) bool {
	phi, _ := v.(*llvm.Instr)
	return phi != nil && phi.Op == llvm.OpPhi && !slices.ContainsFunc(phi.Args, func(a llvm.Value) bool {
		return SoleOrigin(a) == nil
	})
}

// SoleOrigin returns p if an integer is ptrtoint p, perhaps resized or combined with literals.
func SoleOrigin(v llvm.Value) llvm.Value { return soleOrigin(v, maxOriginDepth) }

func soleOrigin(v llvm.Value, depth int) llvm.Value {
	in, _ := v.(*llvm.Instr)
	if c, ok := v.(*llvm.Const); ok {
		in = c.Expr
	}
	if in == nil || depth == 0 {
		return nil
	}
	switch in.Op {
	case llvm.OpPtrToInt:
		return in.Args[0]
	case llvm.OpZExt, llvm.OpTrunc:
		return soleOrigin(in.Args[0], depth-1)
	case llvm.OpAdd, llvm.OpSub, llvm.OpAnd, llvm.OpOr, llvm.OpXor:
		if c, ok := in.Args[1].(*llvm.Const); ok && (c.Kind == llvm.ConstInt || c.Kind == llvm.ConstSplat) {
			return soleOrigin(in.Args[0], depth-1)
		}
	}
	return nil
}
