package llvm

import (
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics/internal/memory"
	"github.com/assay-tv/assay/smt"
)

// Displacement gives the pointers that have one tag other addresses, while they access the same bytes.
// A function that can tell a displaced run from an ordinary one has captured the address.
type Displacement struct {
	memory.Twin
	// entangled says that one byte is accessed both with and without the tag, and is written.
	// No separate object could then stand in for the block, so comparisons within it keep their result.
	entangled *smt.Term
	// onlyInside limits that to pointers that are in bounds. Outside the object, the order of two addresses tells where it lies.
	onlyInside bool

	lowered  map[[2]*smt.Term]*smt.Term
	mentions map[*smt.Term]bool
}

// displace must come before the run executes.
func (r *Run) displace(d *Displacement) {
	d.lowered, d.mentions = map[[2]*smt.Term]*smt.Term{}, map[*smt.Term]bool{}
	r.displacement, r.mem.Twin = d, &d.Twin
}

// moves reports whether the run is displaced, and a provenance may carry the tag.
func (r *Run) moves(prov *smt.Term) bool {
	return r.mem.Twin != nil && prov != nil && !r.world.HasTag(prov, r.mem.Twin.Tag).IsFalse()
}

// movedPart returns the bits of a pointer that the shift applies to.
func (r *Run) movedPart(l lane) *smt.Term {
	if l.bits.Width() < r.mem.Twin.Shift.Width() {
		giveUp("an address is not followed into another address space")
	}
	return r.b.ZExt(l.bits, r.mem.Twin.Shift.Width())
}

// shifted takes a pointer from where memory has it to where the run's instructions see it.
func (r *Run) shifted(l lane) lane {
	if !r.moves(l.prov) {
		return l
	}
	addr := r.movedPart(l)
	return r.withAddress(l, r.b.Ite(r.world.HasTag(l.prov, r.mem.Twin.Tag), r.b.Add(addr, r.mem.Twin.Shift), addr))
}

// unshifted undoes shifted.
func (r *Run) unshifted(l lane) lane {
	if !r.moves(l.prov) {
		return l
	}
	return r.withAddress(l, r.lower(r.world.HasTag(l.prov, r.mem.Twin.Tag), r.movedPart(l)))
}

// lower subtracts the shift where cond holds. It does so at the leaves, to get back the term of an ordinary run.
func (r *Run) lower(cond, addr *smt.Term) *smt.Term {
	b, t, key := r.b, r.displacement, [2]*smt.Term{cond, addr}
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
	case addr.Op() == smt.OpAdd && len(args) == 2 && !t.dependsOnShift(args[1]):
		low = b.Add(r.lower(cond, args[0]), args[1])
	case addr.Op() == smt.OpAdd && len(args) == 2 && !t.dependsOnShift(args[0]):
		low = b.Add(args[0], r.lower(cond, args[1]))
	default:
		low = b.Ite(cond, b.Sub(addr, t.Shift), addr)
	}
	t.lowered[key] = low
	return low
}

func (t *Displacement) dependsOnShift(term *smt.Term) bool {
	found, ok := t.mentions[term]
	if !ok {
		found = term == t.Shift || slices.ContainsFunc(term.Args(), t.dependsOnShift)
		t.mentions[term] = found
	}
	return found
}

// comparedAddresses returns what icmp compares. Within a block whose
// accesses are entangled, those are the addresses without the shift.
func (r *Run) comparedAddresses(x, y lane, t *llvm.Type) (p, q *smt.Term) {
	p, q = r.inspect(x, t), r.inspect(y, t)
	if !r.moves(x.prov) && !r.moves(y.prov) {
		return p, q
	}
	b, w, tag := r.b, r.world, r.mem.Twin.Tag
	stays := b.And(r.displacement.entangled, w.Same(r.blockOf(x), r.blockOf(y)), b.Xor(w.HasTag(x.prov, tag), w.HasTag(y.prov, tag)))
	if r.displacement.onlyInside {
		stays = b.And(stays, r.mem.Holds(r.pointer(x, t), w.Address(0), r.region(t)), r.mem.Holds(r.pointer(y, t), w.Address(0), r.region(t)))
	}
	return b.Ite(stays, r.address(r.unshifted(x), t), p), b.Ite(stays, r.address(r.unshifted(y), t), q)
}
