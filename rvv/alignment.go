package rvv

import (
	"iter"
	"slices"
	"strings"

	"github.com/assay-tv/assay/ir/mir"
	"github.com/assay-tv/assay/smt"
)

// An access of the target may ask no more of memory than the source's does. The
// hardware may trap on an element that is not aligned to its size, and later
// passes rely on the alignment and the hints of the memory operand.

// describe fills in what a asks, where the hardware needs an alignment of that many bytes.
func (m *machine) describe(a *access, vector bool, align int) {
	a.facts, a.isVector, a.align = m.at.MemoryFacts(), vector, align
	feature := "unaligned-scalar-mem"
	if vector {
		feature = "unaligned-vector-mem"
	}
	if slices.Contains(m.signature.Features, feature) || slices.Contains(m.signature.Features, "fast-unaligned-access") {
		a.align = 1
	}
}

// describeWhole is describe for an access to that many whole registers.
func (m *machine) describeWhole(a *access, registers, align int) {
	m.describe(a, true, align)
	a.span = 64 * registers
	a.permit(anyLaneOrder)
}

// misaligned returns whether lane i of a lacks an alignment. That of adjacent lanes is the alignment of their base.
func (w *world) misaligned(a *access, i *smt.Term, align int) *smt.Term {
	address := a.base.bits
	if a.offset != nil {
		address = w.address(a, i).bits
	}
	return w.NonZero(w.And(address, w.BV(64, uint64(align-1))))
}

// strictestAlign returns the greater of the alignments that a needs and claims.
func (a *access) strictestAlign() int {
	if a.offset != nil { // a claim on the first lane says no more than this of the others
		return max(a.align, min(a.facts.Align, a.width/8))
	}
	return max(a.align, a.facts.Align)
}

// hintsAsMuchAs reports whether a's memory operand has all the hints of another's.
// A volatile or atomic access must also be of the same kind and width.
func (a *access) hintsAsMuchAs(other *access) bool {
	if other.facts.Ordering != "" && (a.facts.Ordering != other.facts.Ordering || a.width != other.width) {
		return false
	}
	if other.claimsRange() && a.width != other.width || !other.fitsItsSize() && !a.sharesSizeWith(other) {
		return false
	}
	if other.facts.Size != a.facts.Size && other.vouchesForItsSize() && (other.facts.LeastBits > a.facts.LeastBits || strings.Contains(other.facts.Size, "vscale")) {
		return false
	}
	if other.offset != nil && other.facts.Align > max(a.facts.Align, other.width/8) {
		return false
	}
	return !slices.ContainsFunc(other.facts.Hints, func(hint string) bool { return !slices.Contains(a.facts.Hints, hint) })
}

// claimsRange reports whether a's memory operand bounds the value that it loads, which holds only until the next store.
func (a *access) claimsRange() bool {
	return slices.ContainsFunc(a.facts.Hints, func(hint string) bool { return strings.Contains(hint, "!range") })
}

// vouchesForItsSize reports whether a's memory operand makes a claim of all the bytes in its size, accessed or not.
func (a *access) vouchesForItsSize() bool {
	return slices.Contains(a.facts.Hints, "dereferenceable") || slices.Contains(a.facts.Hints, "invariant")
}

// fitsItsSize reports whether a is sure to stay within the size in its memory operand, by which llc tells accesses apart.
func (a *access) fitsItsSize() bool {
	lanes, known := a.vl.Uint64()
	if !known && a.op != nil && a.op.inst.AVL.Kind == mir.Immediate && a.op.inst.AVL.Imm >= 0 {
		lanes, known = uint64(a.op.inst.AVL.Imm), true
	}
	return a.facts.Size == "" || known && a.offset == nil && int(lanes)*a.width <= a.facts.LeastBits
}

// sharesSizeWith reports whether a claims the size that another access claims, and with no better reason.
func (a *access) sharesSizeWith(other *access) bool {
	if a.facts.Size != other.facts.Size {
		return false
	}
	if strings.Contains(a.facts.Size, "vscale") {
		return other.span <= max(a.span, a.facts.LeastBits)
	}
	return !a.fitsItsSize()
}

// asksNoMore returns whether lane k of t asks no more than that of s.
func (w *world) asksNoMore(s, t *access, k *smt.Term) *smt.Term {
	return w.And(w.Bool(s.hintsAsMuchAs(t)), w.Implies(w.misaligned(t, k, t.strictestAlign()), w.misaligned(s, k, s.strictestAlign())))
}

// misalignedLanes returns the accesses, cut down to the lanes that lack the alignment that a function gives.
func (w *world) misalignedLanes(accesses []*access, align func(*access) int) (out []*access) {
	for _, a := range accesses {
		if bytes := align(a); bytes > 1 {
			part := *a
			part.data = nil
			part.enabled = func(i *smt.Term) datum { return w.both(w.active(a, i), w.flag(w.misaligned(a, i, bytes))) }
			out = append(out, &part)
		}
	}
	return out
}

// trapsOnlyWithSource returns whether, if a vector access of the target is
// misaligned at a byte, any access of the source is misaligned at all.
func (w *world) trapsOnlyWithSource(s, t []*access, address *smt.Term) *smt.Term {
	traps := w.touches(w.misalignedLanes(t, func(a *access) int {
		if a.isVector {
			return a.align
		}
		return 1
	}), address)
	if traps.IsFalse() {
		return w.True()
	}
	excused := w.False()
	for _, a := range s {
		visit := func(i *smt.Term) { excused = w.Or(excused, w.And(a.reached, w.misaligned(a, i, a.strictestAlign()))) }
		if a.offset == nil {
			visit(nil)
		} else {
			w.eachLane(a.vl, a.op.inst.Ratio(), visit)
		}
	}
	return w.Implies(traps, excused)
}

// asksNoMoreAt returns whether the target's accesses ask no more of a byte than the source's.
func (w *world) asksNoMoreAt(s, t []*access, address *smt.Term) *smt.Term {
	misaligned := func(accesses []*access) *smt.Term {
		return w.touches(w.misalignedLanes(accesses, (*access).strictestAlign), address)
	}
	holds := w.Implies(misaligned(t), misaligned(s))
	for _, a := range t {
		stale := a.claimsRange() && len(stores(s)) > 0
		if hinted := slices.DeleteFunc(slices.Clone(s), func(x *access) bool { return stale || !x.hintsAsMuchAs(a) }); len(hinted) < len(s) {
			holds = w.And(holds, w.Implies(w.touches([]*access{a}, address), w.touches(hinted, address)))
		}
	}
	return w.And(holds, w.sameOrderings(s, t))
}

// sameOrderings returns whether the nth volatile or atomic access of the target is of the same kind as the source's, for every n.
func (w *world) sameOrderings(s, t []*access) *smt.Term {
	holds, before := w.True(), w.orderedBefore(s)
	for y, n := range w.orderedBefore(t) {
		for x, m := range before {
			if !x.hintsAsMuchAs(y) {
				holds = w.And(holds, w.Not(w.And(x.reached, y.reached, w.Eq(m, n))))
			}
		}
	}
	return holds
}

// orderedBefore yields each volatile or atomic access, with how many such accesses have run before it.
func (w *world) orderedBefore(accesses []*access) iter.Seq2[*access, *smt.Term] {
	return func(yield func(*access, *smt.Term) bool) {
		count := w.index(0)
		for _, a := range accesses {
			if !a.at.IsOrdered() {
				continue
			}
			if !yield(a, count) {
				return
			}
			count = w.Add(count, w.ZExt(w.FromBool(a.reached), indexBits))
		}
	}
}
