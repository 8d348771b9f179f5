package mir

import (
	"iter"
	"slices"
	"strings"

	"github.com/assay-tv/assay/internal/lists"
	"github.com/assay-tv/assay/ir/mir"
	"github.com/assay-tv/assay/rvv"
	"github.com/assay-tv/assay/semantics/lanes"
	"github.com/assay-tv/assay/smt"
)

// An access of the target may ask no more of memory than the source's does. The
// hardware may trap on an element that is not aligned to its size, and later
// passes rely on the alignment and the hints of the memory operand.

// misaligned returns whether lane i of a lacks an alignment. That of adjacent lanes is the alignment of their base.
func (w *relation) misaligned(a *rvv.Access, i *smt.Term, align int) *smt.Term {
	address := a.Base.Bits
	if a.Offset != nil {
		address = w.Address(a, i).Bits
	}
	return w.NonZero(w.And(address, w.BV(64, uint64(align-1))))
}

// strictestAlign returns the greater of the alignments that a needs and claims.
func strictestAlign(a *rvv.Access) int {
	if a.Offset != nil { // a claim on the first lane says no more than this of the others
		return max(a.Align, min(a.Facts.Align, a.Width/8))
	}
	return max(a.Align, a.Facts.Align)
}

// hintsAsMuchAs reports whether a's memory operand has all the hints of another's.
// A volatile or atomic access must also be of the same kind and width.
func hintsAsMuchAs(a *rvv.Access, other *rvv.Access) bool {
	if other.Facts.Ordering != "" && (a.Facts.Ordering != other.Facts.Ordering || a.Width != other.Width) {
		return false
	}
	if claimsRange(other) && a.Width != other.Width || !fitsItsSize(other) && !sharesSizeWith(a, other) {
		return false
	}
	if other.Facts.Size != a.Facts.Size && vouchesForItsSize(other) &&
		(other.Facts.LeastBits > a.Facts.LeastBits || strings.Contains(other.Facts.Size, "vscale")) {
		return false
	}
	if other.Offset != nil && other.Facts.Align > max(a.Facts.Align, other.Width/8) {
		return false
	}
	return lists.All(other.Facts.Hints, func(hint string) bool { return slices.Contains(a.Facts.Hints, hint) })
}

// claimsRange reports whether a's memory operand bounds the value that it loads, which holds only until the next store.
func claimsRange(a *rvv.Access) bool {
	return slices.ContainsFunc(a.Facts.Hints, func(hint string) bool { return strings.Contains(hint, "!range") })
}

// vouchesForItsSize reports whether a's memory operand makes a claim of all the bytes in its size, accessed or not.
func vouchesForItsSize(a *rvv.Access) bool {
	return slices.Contains(a.Facts.Hints, "dereferenceable") || slices.Contains(a.Facts.Hints, "invariant")
}

// fitsItsSize reports whether a is sure to stay within the size in its memory operand, by which llc tells accesses apart.
func fitsItsSize(a *rvv.Access) bool {
	lanes, known := a.VL.Uint64()
	if !known && a.Op != nil && a.Op.Inst.AVL.Kind == mir.Immediate && a.Op.Inst.AVL.Imm >= 0 {
		lanes, known = uint64(a.Op.Inst.AVL.Imm), true
	}
	return a.Facts.Size == "" || known && a.Offset == nil && int(lanes)*a.Width <= a.Facts.LeastBits
}

// sharesSizeWith reports whether a claims the size that another access claims, and with no better reason.
func sharesSizeWith(a *rvv.Access, other *rvv.Access) bool {
	if a.Facts.Size != other.Facts.Size {
		return false
	}
	if strings.Contains(a.Facts.Size, "vscale") {
		return other.Span <= max(a.Span, a.Facts.LeastBits)
	}
	return !fitsItsSize(a)
}

// asksNoMore returns whether lane k of t asks no more than that of s.
func (w *relation) asksNoMore(s, t *rvv.Access, k *smt.Term) *smt.Term {
	return w.And(w.Bool(hintsAsMuchAs(s, t)), w.Implies(w.misaligned(t, k, strictestAlign(t)), w.misaligned(s, k, strictestAlign(s))))
}

// misalignedLanes returns the accesses, cut down to the lanes that lack the alignment that a function gives.
func (w *relation) misalignedLanes(accesses []*rvv.Access, align func(*rvv.Access) int) (out []*rvv.Access) {
	for _, a := range accesses {
		if bytes := align(a); bytes > 1 {
			part := *a
			part.Data = nil
			part.Enabled = func(i *smt.Term) lanes.Datum { return w.Both(w.Active(a, i), w.Flag(w.misaligned(a, i, bytes))) }
			out = append(out, &part)
		}
	}
	return out
}

// trapsOnlyWithSource returns whether, if a vector access of the target is
// misaligned at a byte, any access of the source is misaligned at all.
func (w *relation) trapsOnlyWithSource(s, t []*rvv.Access, address *smt.Term) *smt.Term {
	traps := w.Touches(w.misalignedLanes(t, func(a *rvv.Access) int {
		if a.IsVector {
			return a.Align
		}
		return 1
	}), address)
	if traps.IsFalse() {
		return w.True()
	}
	excused := w.False()
	for _, a := range s {
		visit := func(i *smt.Term) { excused = w.Or(excused, w.And(a.Reached, w.misaligned(a, i, strictestAlign(a)))) }
		if a.Offset == nil {
			visit(nil)
		} else {
			w.EachLane(a.VL, a.Op.Inst.Ratio(), visit)
		}
	}
	return w.Implies(traps, excused)
}

// asksNoMoreAt returns whether the target's accesses ask no more of a byte than the source's.
func (w *relation) asksNoMoreAt(s, t []*rvv.Access, address *smt.Term) *smt.Term {
	misaligned := func(accesses []*rvv.Access) *smt.Term {
		return w.Touches(w.misalignedLanes(accesses, strictestAlign), address)
	}
	holds := w.Implies(misaligned(t), misaligned(s))
	for _, a := range t {
		stale := claimsRange(a) && len(rvv.Stores(s)) > 0
		hinted := slices.DeleteFunc(slices.Clone(s), func(x *rvv.Access) bool { return stale || !hintsAsMuchAs(x, a) })
		if len(hinted) < len(s) {
			holds = w.And(holds, w.Implies(w.Touches([]*rvv.Access{a}, address), w.Touches(hinted, address)))
		}
	}
	return w.And(holds, w.sameOrderings(s, t))
}

// sameOrderings returns whether the nth volatile or atomic access of the target is of the same kind as the source's, for every n.
func (w *relation) sameOrderings(s, t []*rvv.Access) *smt.Term {
	holds, before := w.True(), w.orderedBefore(s)
	for y, n := range w.orderedBefore(t) {
		for x, m := range before {
			if !hintsAsMuchAs(x, y) {
				holds = w.And(holds, w.Not(w.And(x.Reached, y.Reached, w.Eq(m, n))))
			}
		}
	}
	return holds
}

// orderedBefore yields each volatile or atomic access, with how many such accesses have run before it.
func (w *relation) orderedBefore(accesses []*rvv.Access) iter.Seq2[*rvv.Access, *smt.Term] {
	return func(yield func(*rvv.Access, *smt.Term) bool) {
		count := w.Index(0)
		for _, a := range accesses {
			if !a.At.IsOrdered() {
				continue
			}
			if !yield(a, count) {
				return
			}
			count = w.Add(count, w.ZExt(w.FromBool(a.Reached), lanes.IndexBits))
		}
	}
}
