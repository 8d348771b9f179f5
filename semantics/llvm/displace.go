package llvm

import (
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics/memory"
	"github.com/assay-tv/assay/smt"
)

// Displacement gives the pointers that have one tag other addresses, while they access the same bytes.
// A function that can tell a displaced run from an ordinary one has captured the address.
type Displacement struct {
	memory.Twin
	// Entangled says that one byte is accessed both with and without the tag, and is written.
	// No separate object could then stand in for the block, so comparisons within it keep their result.
	Entangled *smt.Term
	// OnlyInside limits that to pointers that are in bounds. Outside the object, the order of two addresses tells where it lies.
	OnlyInside bool

	lowered  map[[2]*smt.Term]*smt.Term
	mentions map[*smt.Term]bool
}

// Displace must come before the run executes.
func (r *Run) Displace(d *Displacement) {
	d.lowered, d.mentions = map[[2]*smt.Term]*smt.Term{}, map[*smt.Term]bool{}
	r.displacement, r.Mem.Twin = d, &d.Twin
}

// moves reports whether the run is displaced, and a provenance may carry the tag.
func (r *Run) moves(prov *smt.Term) bool {
	return r.Mem.Twin != nil && prov != nil && !r.World.HasTag(prov, r.Mem.Twin.Tag).IsFalse()
}

// movedPart returns the bits of a pointer that the shift applies to.
func (r *Run) movedPart(l Lane) *smt.Term {
	if l.Bits.Width() < r.Mem.Twin.Shift.Width() {
		GiveUp("an address is not followed into another address space")
	}
	return r.B.ZExt(l.Bits, r.Mem.Twin.Shift.Width())
}

// Shifted takes a pointer from where memory has it to where the run's instructions see it.
func (r *Run) Shifted(l Lane) Lane {
	if !r.moves(l.Prov) {
		return l
	}
	addr := r.movedPart(l)
	return r.withAddress(l, r.B.Ite(r.World.HasTag(l.Prov, r.Mem.Twin.Tag), r.B.Add(addr, r.Mem.Twin.Shift), addr))
}

// Unshifted undoes shifted.
func (r *Run) Unshifted(l Lane) Lane {
	if !r.moves(l.Prov) {
		return l
	}
	return r.withAddress(l, r.lower(r.World.HasTag(l.Prov, r.Mem.Twin.Tag), r.movedPart(l)))
}

// lower subtracts the shift where cond holds. It does so at the leaves, to get back the term of an ordinary run.
func (r *Run) lower(cond, addr *smt.Term) *smt.Term {
	b, t, key := r.B, r.displacement, [2]*smt.Term{cond, addr}
	if cond.IsFalse() {
		return addr
	}
	if t.lowered[key] != nil {
		return t.lowered[key]
	}
	var low *smt.Term
	switch args := addr.Args(); {
	case addr.Op() == smt.OpIte:
		given := func(holds bool) *smt.Term {
			return b.Substitution(map[*smt.Term]*smt.Term{args[0]: b.Bool(holds)})(cond)
		}
		low = b.Ite(args[0], r.lower(given(true), args[1]), r.lower(given(false), args[2]))
	case addr.Op() == smt.OpAdd && len(args) == 2 && !t.DependsOnShift(args[1]):
		low = b.Add(r.lower(cond, args[0]), args[1])
	case addr.Op() == smt.OpAdd && len(args) == 2 && !t.DependsOnShift(args[0]):
		low = b.Add(args[0], r.lower(cond, args[1]))
	default:
		low = b.Ite(cond, b.Sub(addr, t.Shift), addr)
	}
	t.lowered[key] = low
	return low
}

// DependsOnShift reports whether a term mentions the distance by which pointers are displaced.
func (t *Displacement) DependsOnShift(term *smt.Term) bool {
	found, ok := t.mentions[term]
	if !ok {
		found = term == t.Shift || slices.ContainsFunc(term.Args(), t.DependsOnShift)
		t.mentions[term] = found
	}
	return found
}

// comparedAddresses returns what icmp compares. Within a block whose
// accesses are entangled, those are the addresses without the shift.
func (r *Run) comparedAddresses(x, y Lane, t *llvm.Type) (p, q *smt.Term) {
	p, q = r.inspect(x, t), r.inspect(y, t)
	if !r.moves(x.Prov) && !r.moves(y.Prov) {
		return p, q
	}
	b, w, tag := r.B, r.World, r.Mem.Twin.Tag
	stays := b.And(r.displacement.Entangled, w.Same(r.BlockOf(x), r.BlockOf(y)), b.Xor(w.HasTag(x.Prov, tag), w.HasTag(y.Prov, tag)))
	if r.displacement.OnlyInside {
		stays = b.And(stays, r.Mem.Holds(r.Pointer(x, t), w.Address(0), r.Region(t)), r.Mem.Holds(r.Pointer(y, t), w.Address(0), r.Region(t)))
	}
	return b.Ite(stays, r.address(r.Unshifted(x), t), p), b.Ite(stays, r.address(r.Unshifted(y), t), q)
}
