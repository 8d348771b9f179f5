package llvm

import (
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics"
	"github.com/assay-tv/assay/semantics/escape"
	exec "github.com/assay-tv/assay/semantics/llvm"
	"github.com/assay-tv/assay/semantics/memory"
	"github.com/assay-tv/assay/smt"
)

// Where the function's own blocks lie is each side's choice. The first encoding
// has the source copy the target, and lets the blocks lie anywhere, which is
// enough for most proofs. If addresses are looked at and that fails, a second
// gives the source its choice and keeps live blocks apart.

const placementReason = "the result may depend on where objects lie, or on whether an allocation fails"

// spareCount is how many free places the source is offered for each block.
// Each comparison with a pointer from outside can rule out one.
const spareCount = 2

// spareBits limits a spare place to one part in 2 to this power of the address space.
const spareBits = 8

// mayChoosePlaces reports whether the second encoding could decide more than the first.
func mayChoosePlaces(fs ...*llvm.Function) bool {
	allocates, looks := false, false
	for _, f := range fs {
		for in := range f.Instrs() {
			call := in.Callee() != nil && in.Typ.IsPointer()
			allocates = allocates || call || in.Op == llvm.OpAlloca
			looks = looks || call || looksAtAddress(in)
		}
	}
	return allocates && looks
}

func looksAtAddress(in *llvm.Instr) bool {
	return in.Op == llvm.OpPtrToInt || in.Op == llvm.OpPtrToAddr || in.Op == llvm.OpICmp && in.Args[0].Type().Scalar().IsPointer()
}

// Locate gives a block the same address on both sides, unless the source chooses its own.
func (r *run) Locate(in *exec.Object, a *exec.Allocation) *smt.Term {
	if s := r.sites[r.At]; s != nil && a.Kind == memory.Stack && s.instrs[target] != nil && !r.pair.choosesPlaces {
		// The source may lie wherever the target does, however well aligned that is.
		a.Align = max(a.Align, r.Layout.AccessAlign(s.instrs[target]))
	}
	if !r.pair.choosesPlaces || !r.isSource() {
		return in.Place
	}
	var hints []*smt.Term
	if s := r.sites[r.At]; s != nil && s.instrs[1] != nil {
		hints = append(hints, in.Place)
	}
	// Room is assumed only for a small block: for a large one there may be none, and the claim would be empty.
	small := r.B.IsZero(r.B.LShr(a.Size, r.World.Address(uint64(max(in.Place.Width()-spareBits, 0)))))
	size := r.B.Ite(small, a.Size, r.World.Address(0))
	for range spareCount {
		bits := r.B.Var("spare address", in.Place.Sort())
		r.pair.spares = append(r.pair.spares, memory.Spare{Start: r.World.Place(bits, a.Size, a.Align, r.NewLocalID()), Size: size})
		hints = append(hints, bits)
	}
	return r.Choose(in.Place, hints...)
}

// showsAddress reports whether the address of a block that the run has allocated may get out.
func (r *run) showsAddress(id memory.ID) bool {
	for in, s := range r.sites {
		if slices.ContainsFunc(s.instances, func(made *exec.Object) bool { return made.ID == id }) {
			return escape.Bound(escape.Pointer{Func: r.Fn, Value: in, Kind: escape.Allocation}, escape.LangRef) != llvm.Captures{}
		}
	}
	return true
}

// legalPlaces returns the limits on the source's addresses, and adds those on the target's to the assumptions.
func (p *pair) legalPlaces() *smt.Term {
	b := p.B
	if p.choosesPlaces {
		// There is always room: the address space is taken never to fill up.
		for _, fact := range slices.Concat(p.tgt.Mem.Placement(), p.tgt.Mem.Vacant(p.spares)) {
			if p.freeOfSourceChoices(fact) {
				p.Assume = b.And(p.Assume, fact)
			} else {
				p.ApproximateAs(semantics.Placement, b.Not(fact), placementReason)
			}
		}
		return b.And(p.src.Mem.Placement()...)
	}
	isHeap := func(block *memory.Block) bool { return block.Kind == memory.Heap }
	if p.excerpt != nil && slices.ContainsFunc(p.tgt.Mem.Placed(), isHeap) {
		p.tgt.Inspected = b.True() // another region may look at the address
	}
	p.ApproximateAs(semantics.Placement, b.Or(p.src.Inspected, p.tgt.Inspected), placementReason)
	// The source can copy the target only if blocks that it must keep apart are apart there.
	placed := slices.DeleteFunc(p.src.Mem.Placed(), func(block *memory.Block) bool {
		other := p.tgt.Mem.Block(block.ID)
		return other == nil || other.Unplaced
	})
	born := func(x *memory.Block) *smt.Term { return b.Or(p.tgt.Mem.Born(x.ID), b.Bool(p.escapesInWhole(x))) }
	for i, x := range placed {
		if p.escapesInWhole(x) {
			// An object that the excerpt does not name may be alive all the while.
			p.require(placementReason, b.Implies(p.src.Mem.Born(x.ID), p.tgt.Mem.Born(x.ID)))
		}
		if isHeap(x) && !p.tgt.Inspected.IsFalse() {
			// The target must not free an object of the outside so early that the new one can take its place.
			outside := p.anyByte().id
			apart := b.And(p.tgt.Inspected, born(x), p.src.Mem.AliveAtBirth(x.ID, outside))
			p.require(placementReason, b.Implies(apart, p.tgt.Mem.AliveAtBirth(x.ID, outside)))
		}
		for _, y := range placed[:i] {
			mayMeet := b.And(p.src.Mem.Together(x.ID, y.ID), b.Not(p.tgt.Mem.Together(x.ID, y.ID)))
			if mayMeet.IsFalse() {
				continue
			}
			// The outside can compare two addresses that it is given, even after the objects have died.
			seen := b.Or(p.tgt.Inspected, b.Bool(p.tgt.showsAddress(x.ID) && p.tgt.showsAddress(y.ID)))
			mayMeet = b.And(mayMeet, seen, born(x), born(y))
			p.require(placementReason, b.Not(mayMeet))
			p.ApproximateAs(semantics.Placement, mayMeet, placementReason)
		}
	}
	return nil
}

func (p *pair) freeOfSourceChoices(t *smt.Term) bool {
	return len(p.src.Choices) == 0 || !p.src.HasChoice(t)
}

func (p *pair) wishes() *smt.Term {
	return p.B.And(slices.DeleteFunc(p.src.Mem.Tidy(), func(t *smt.Term) bool { return !p.freeOfSourceChoices(t) })...)
}

// typical steers simulation to runs in which accesses succeed and calls return.
func (p *pair) typical() func(*smt.Term, []smt.Value, uint64, uint64) (smt.Value, bool) {
	if len(p.src.Touches)+len(p.tgt.Touches) == 0 {
		return nil
	}
	flags, addresses := map[*smt.Term]bool{}, map[*smt.Term]bool{}
	for _, v := range p.Flags {
		flags[v] = true
	}
	for _, v := range slices.Concat(p.Addresses, p.skolems) {
		addresses[v] = v.Width() == p.World.Width() && v.Width() >= 32
	}
	return func(leaf *smt.Term, args []smt.Value, random, style uint64) (smt.Value, bool) {
		switch {
		case flags[leaf]:
			// Some runs must end inside a call, since there may be no other way out of a loop.
			return smt.Truth(style%4 >= 2 && random%8 == 0), true
		case addresses[leaf]:
			return memory.TypicalAddress(random), true
		}
		return p.World.Typical(leaf, args, random, style%2 == 1)
	}
}

// sharpen returns the facts about the outside's addresses that a model breaks.
func (p *pair) sharpen(m *smt.Model) *smt.Term {
	if p.axioms == nil {
		always := p.src.Mem.SizeAxioms()
		if p.excerpt == nil && !mixesAddressSpaces(p.src.Fn, p.tgt.Fn) {
			always, _ = p.src.Mem.Axioms()
		}
		p.axioms = append(slices.DeleteFunc(always, func(t *smt.Term) bool { return t.IsTrue() || !p.freeOfSourceChoices(t) }), p.B.True())
	}
	broken := p.B.True()
	for _, fact := range p.axioms {
		if !m.Holds(fact) {
			broken = p.B.And(broken, fact)
		}
	}
	if broken.IsTrue() {
		return nil
	}
	return broken
}
