package llvm

import (
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics/internal/memory"
	"github.com/assay-tv/assay/smt"
)

// ptrtoint exposes an object: from then on, a pointer made from an integer may access it.

// exposure is one execution of a ptrtoint.
type exposure struct {
	id, cond *smt.Term
	step     int
	// needed is false if the integer is at most compared, so that LLVM may fold the cast away.
	needed bool
}

// pointerToInteger is ptrtoint, which exposes the provenance, and ptrtoaddr, which does not.
func pointerToInteger(r *Run, in *llvm.Instr) value {
	t := in.Args[0].Type().Scalar()
	return r.use(in.Args[0]).each(func(l lane) lane {
		bits := r.inspect(l, t)
		if in.Op == llvm.OpPtrToInt {
			bits = l.bits
			r.expose(in, l)
		} else {
			r.observer.Disclosed(l, byAddressCast)
			r.revealed = append(r.revealed, r.settled(r.blockOf(l)))
		}
		if r.layout.Unstable(t.AddrSpace) {
			bits = r.choose(bits)
		}
		return lane{bits: r.b.ZExt(bits, in.Typ.Scalar().Bits), poison: l.poison}
	})
}

// expose lets the outside reach an object through integers. An unused cast exposes nothing
// unless the function has the address in another way, since LLVM deletes it. A heap object
// whose address is only compared stays the function's own, as it may be removed altogether.
func (r *Run) expose(cast *llvm.Instr, l lane) {
	r.observer.Disclosed(l, byExposingCast)
	needed := cast.Parent == nil || slices.ContainsFunc(r.users(cast), func(user *llvm.Instr) bool { return user.Op != llvm.OpICmp })
	if !needed && len(r.users(cast)) == 0 && !r.usesBareAddresses() {
		return
	}
	yes := r.b.Not(l.poison)
	if !needed {
		yes = r.b.And(yes, r.b.Not(r.mem.Among(r.blockOf(l), func(block *memory.Block) bool { return block.Kind == memory.Heap })))
	}
	r.memory = r.mem.Grant(r.memory, r.blockOf(l), memory.Rights{Read: yes, Write: yes})
	r.exposures = append(r.exposures, exposure{r.settled(r.blockOf(l)), r.b.And(r.path.cond, r.settled(yes)), len(r.steps), needed})
}

// usesBareAddresses reports whether a function takes an address without provenance, or makes a pointer of one.
func (f *frame) usesBareAddresses() bool {
	return f.contents.has(llvm.OpPtrToAddr) || f.contents.has(llvm.OpIntToPtr)
}

// integerToPointer gives a pointer that is based on the one pointer that its
// operand was computed from, and otherwise on any that has been exposed.
func integerToPointer(r *Run, in *llvm.Instr) value {
	v := r.use(in.Args[0])

	var based value
	if origin := r.roundTripOrigin(in); origin != nil {
		based = r.use(origin)
	} else if r.notesLicences && mergesOrigins(in.Args[0]) {
		r.approximateIf(r.b.True(), "the LangRef does not settle which objects an inttoptr may access when its integer is a phi of ptrtoint values")
	}
	return r.build(in.Typ, func(i int, t *llvm.Type) lane {
		l := lane{bits: r.b.ZExt(v[i].bits, r.width(t)), poison: v[i].poison, prov: r.world.Untagged(memory.Wild)}
		switch {
		case based != nil && based[i].prov != r.world.Untagged(memory.Null):
			l.prov = based[i].prov
		case l.bits.IsConst() && l.bits.Value().IsZero():
			l.prov = r.bareProvenance(t)
		}
		return l
	})
}

// roundTripOrigin returns the pointer that an inttoptr is based on, or nil if there is no single one.
func (r *Run) roundTripOrigin(cast *llvm.Instr) llvm.Value {
	origin := soleOrigin(cast.Args[0], maxOriginDepth)
	if origin == nil || !origin.Type().Equal(cast.Typ) || r.layout.NonIntegral(cast.Typ.Scalar().AddrSpace) {
		return nil
	}
	return origin
}

// stray is an access through a round trip of a pointer that lies outside that pointer's object.
type stray struct {
	cond *smt.Term
	at   memory.Pointer // with the provenance of the original pointer
}

// strayed returns the pointer that the present instruction accesses. One that has been
// through an integer and left its object may lead to any exposed object at that address.
func (r *Run) strayed(l lane, t *llvm.Type, size *smt.Term) lane {
	isRoundTrip := func(v llvm.Value) bool {
		in, _ := v.(*llvm.Instr)
		for in != nil && in.Op == llvm.OpGetElementPtr {
			in, _ = in.Args[0].(*llvm.Instr)
		}
		return in != nil && in.Op == llvm.OpIntToPtr && r.roundTripOrigin(in) != nil
	}
	if r.at == nil || r.exactRoundTrips || !slices.ContainsFunc(r.at.Args, isRoundTrip) {
		return l
	}
	if r.at.Op == llvm.OpStore && !isRoundTrip(r.at.Args[1]) {
		return l
	}
	leaves := r.b.Not(r.b.Or(r.world.Is(r.blockOf(l), memory.Wild), r.dereferenceable(l, t, size)))
	r.strays = append(r.strays, stray{r.b.And(r.path.cond, leaves), r.pointer(l, t)})
	r.approximateIf(leaves, "the LangRef does not settle whether a pointer may leave its object by way of an integer")
	l.prov = r.b.Ite(leaves, r.world.Untagged(memory.Wild), l.prov)
	return l
}

// maxOriginDepth bounds the operations between a ptrtoint and an inttoptr that is based on its pointer.
const maxOriginDepth = 8

// mergesOrigins reports whether an integer is a phi whose inputs each come from one pointer.
func mergesOrigins(v llvm.Value) bool {
	phi, _ := v.(*llvm.Instr)
	return phi != nil && phi.Op == llvm.OpPhi && !slices.ContainsFunc(phi.Args, func(a llvm.Value) bool { return soleOrigin(a, maxOriginDepth) == nil })
}

// soleOrigin returns p if an integer is ptrtoint p, perhaps resized or combined with literals.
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
