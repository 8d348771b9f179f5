package llvm

import (
	"math/bits"
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/ir/llvm/callsite"
	"github.com/assay-tv/assay/semantics/memory"
	"github.com/assay-tv/assay/smt"
)

func maskedIntrinsics() map[string]intrinsic {
	return map[string]intrinsic{
		"masked.load": maskedLoad, "masked.gather": maskedLoad,
		"masked.store": maskedStore, "masked.scatter": maskedStore,
	}
}

// maskedAccess is the lanes of a masked load or store.
type maskedAccess struct {
	pointers    Value // one base, or one for each lane
	pointerType *llvm.Type
	gathers     bool
	element     *llvm.Type
	align       uint64
	mask        Value
}

// readMasked takes the arguments from the pointer on, and returns those after
// the mask. Up to LLVM 21 the alignment is an argument between the two.
func (r *Run) readMasked(in *llvm.Instr, data *llvm.Type, args []Value, at int) (m maskedAccess, rest []Value) {
	if len(args) < at+2 || !data.IsVector() || !in.Args[at].Type().Scalar().IsPointer() || r.Width(data.Elem)%8 != 0 {
		r.Unsupported("this form of %s", in.Call.Callee.Ref())
	}
	t := in.Args[at].Type()
	m = maskedAccess{pointers: args[at], pointerType: t.Scalar(), gathers: t.IsVector(), element: data.Elem, align: 1}
	if a := callsite.ArgumentAttrs(in, at).Get(llvm.AttrAlign); a != nil {
		m.align = a.Int
	}
	rest = args[at+1:]
	if in.Args[at+1].Type().IsInt() {
		m.align, rest = r.immediate(rest[0]), rest[1:]
		if bits.OnesCount64(m.align) != 1 {
			r.Unsupported("an alignment that is no power of two")
		}
		m.pointers = r.limitToAligned(m.pointers, m.pointerType, m.align)
	}
	n := r.members(data)
	if len(rest) == 0 || len(rest[0]) != n || m.gathers && len(m.pointers) != n ||
		slices.ContainsFunc(rest[1:], func(v Value) bool { return len(v) != n }) {
		r.Unsupported("this form of %s", in.Call.Callee.Ref())
	}
	m.mask = rest[0]
	r.ApproximateIf(r.anyPoison(m.mask...), "the LangRef does not say what a poison mask does")
	if !m.gathers && r.NotesLicences {
		r.ApproximateIf(m.pointers[0].Poison, "the LangRef does not say whether a masked access of no lanes needs an aligned pointer")
	}
	return m, rest[1:]
}

// accessLane checks the access of lane i, which happens where on holds.
func (r *Run) accessLane(m maskedAccess, i int, on *smt.Term, mode llvm.ModRef) memory.Access {
	b, outer, size := r.B, r.Path, uint64(r.Width(m.element)/8)
	r.Path = outer.And(b, on)
	defer func() { r.Path = outer }()
	p, align := r.demand(Value{m.pointers.at(i)}, "the address")[0], m.align
	if offset := uint64(i) * size; !m.gathers && offset != 0 {
		p, align = r.withAddress(p, b.Add(p.Bits, b.BV(p.Bits.Width(), offset))), min(align, offset&-offset)
	}
	earlier := r.Touches[r.firstTouch:]
	at := r.access(p, m.pointerType, r.World.Address(size), align, mode)
	if !m.gathers && r.makesPointers() {
		// A pointer that is made from an integer finds an object for each lane anew.
		for _, t := range earlier {
			r.UBIf(b.And(t.Cond, b.Not(r.World.Same(r.World.BlockOf(t.Prov), r.World.BlockOf(at.Prov)))), "the lanes lie in different objects")
		}
	}
	return at
}

// maskedLoad makes a lane poison if its mask is, and may then access it or not.
func maskedLoad(r *Run, in *llvm.Instr, args []Value) Value {
	b := r.B
	m, rest := r.readMasked(in, in.Typ, args, 0)
	if len(rest) != 1 {
		r.Unsupported("this form of %s", in.Call.Callee.Ref())
	}
	return r.build(in.Typ, func(i int, t *llvm.Type) Lane {
		mask := m.mask[i]
		on := b.Bit(mask.Bits, 0)
		if !mask.Poison.IsFalse() {
			on = b.Bit(b.Ite(mask.Poison, r.Choose(mask.Bits, b.BV(1, 1)), mask.Bits), 0)
		}
		if on.IsFalse() {
			return rest[0][i]
		}
		r.observeUB(mask)
		loaded := r.Load(r.accessLane(m, i, on, llvm.Read), t)[0]
		return r.PoisonIf(r.Pick(on, loaded, rest[0][i]), mask.Poison)
	})
}

// maskedStore writes the lanes in order. One whose mask is poison may become poison.
func maskedStore(r *Run, in *llvm.Instr, args []Value) Value {
	if len(args) == 0 {
		r.Unsupported("this form of %s", in.Call.Callee.Ref())
	}
	m, _ := r.readMasked(in, in.Args[0].Type(), args, 1)
	for i, mask := range m.mask {
		on := r.B.Bit(r.freeze(Value{mask}, llvm.IntType(1))[0].Bits, 0)
		if on.IsFalse() {
			continue
		}
		at, before := r.accessLane(m, i, on, llvm.Write), r.Memory
		r.Store(at, Value{r.PoisonIf(args[0][i], mask.Poison)}, m.element)
		r.Memory = r.Mem.Merge(on, r.Memory, before)
		if size := r.StoreSize(m.element); !m.gathers && args[0].isLinked() {
			r.Mem.Link(r.World.Advance(at.Pointer, -uint64(i)*size), uint64(len(m.mask))*size)
		}
	}
	if m.gathers && sharesPicks(args[0]) {
		r.UnmodelledIf(r.B.True(), "the lanes of a scatter depend on one use of undef")
	}
	return nil
}
