package rvv

import (
	"fmt"
	"math/bits"
	"slices"

	"github.com/assay-tv/assay/ir/mir"
	"github.com/assay-tv/assay/semantics"
	"github.com/assay-tv/assay/smt"
)

// Failures that both encodings name.
const (
	targetTraps = "the target rounds with a reserved value in frm, which traps"
	asksMore    = "the target needs or claims an alignment, or has a hint in a memory operand, that the source does not"
	leftOpen    = "the difference lies in a value that the source leaves open, by an undefined register or a flag such as nsw or reassoc"
	mayFault    = "the target accesses a byte that the source does not, and may fault"
)

// observation is an obligation, with the way to show how it fails.
type observation struct {
	failure string
	holds   *smt.Term
	explain func(*viewer, *semantics.Counterexample)
}

// extents returns how much of each returned register the caller may rely on.
// An entry is zero where the IR type does not say.
func (w *world) extents(returned []mir.Reg) []mir.Returned {
	parts, n := w.signature.Returns, len(returned)
	if len(parts) == n && (n == 1 || inOrder(parts, returned)) {
		return parts
	}
	pieces := make([]mir.Returned, n)
	if len(parts) != 1 || parts[0].Lanes == 0 || !inOrder(nil, returned) {
		return pieces
	}
	// A vector is split over several registers, which it fills in order.
	whole, left := parts[0], parts[0].Lanes
	for i, r := range returned {
		_, size, _ := physical(r)
		pieces[i] = whole
		switch {
		case whole.Scalable && size.registers > 0 && left > 0:
			pieces[i].Lanes = min(left, 64*size.registers/whole.Bits)
		case !whole.Scalable && whole.Lanes%n == 0 && bits.OnesCount(uint(whole.Lanes)) == 1:
			pieces[i].Lanes = whole.Lanes / n
		default:
			return make([]mir.Returned, n)
		}
		left -= pieces[i].Lanes
	}
	if left > 0 {
		return make([]mir.Returned, n)
	}
	return pieces
}

// inOrder reports whether a return lists its registers in the order in which the calling
// convention hands them out to the parts of the type, if those are given. llc lists them so, but need not.
func inOrder(parts []mir.Returned, returned []mir.Reg) bool {
	type kind struct{ file, registers int }
	last := map[kind]int{}
	for i, r := range returned {
		unit, size, _ := physical(r)
		if parts != nil && (size.registers > 0 && parts[i].Lanes == 0 || unit/32 == floatUnits/32 && parts[i].Bits != size.bits) {
			return false
		}
		if unit == vectorUnits { // the first mask goes in v0 wherever it stands
			if parts != nil && parts[i].Bits != 1 {
				return false
			}
			continue
		}
		k := kind{unit / 32, size.registers}
		if unit <= last[k] {
			return false
		}
		last[k] = unit
	}
	return true
}

// runsOff reports whether a block ends without a branch, a return or a tail call.
func (e *exit) runsOff() bool { return e.at == nil || !e.at.IsBarrier() }

// withholds reports whether t is a return that does not list r, which leaves later passes free to clobber it.
func (t *exit) withholds(r mir.Reg) bool {
	return t.at != nil && t.at.Opcode == "PseudoRET" && !slices.Contains(t.returned, r)
}

// observe compares what the caller sees after two exits: the returned
// registers, as far as the return type reaches, and the preserved ones.
func (w *world) observe(src *machine, s, t *exit) []observation {
	if t.runsOff() && !s.runsOff() {
		return []observation{{"the target runs off the end of its code", w.False(), func(_ *viewer, c *semantics.Counterexample) {
			c.Target.Outcome, c.Target.Undefined = "undefined behaviour: the block ends without a return", true
		}}}
	}
	var out []observation
	compare := func(name string, unit int, size shape, extent mir.Returned) {
		x, xKnown := w.readPhysical(&s.file, unit, size)
		y, yKnown := w.readPhysical(&t.file, unit, size)
		if !xKnown || !yKnown {
			src.at = s.at
			src.unsupported(lostValue, name)
		}
		if s.at != nil && s.at.Opcode == "PseudoRET" && !s.withholds(mir.Reg(name)) && t.withholds(mir.Reg(name)) {
			y = w.shared("clobbered "+name, size)
		}
		if x.vec != nil {
			out = append(out, w.observeLanes(name, x.vec, y.vec, extent))
		} else {
			out = append(out, w.observeScalar(name, x.datum, y.datum, extent))
		}
	}
	for i, extent := range w.extents(s.returned) {
		unit, size, _ := physical(s.returned[i])
		if floatUnits <= unit && unit < vectorUnits { // a narrower float in it must be NaN-boxed
			extent = mir.Returned{Bits: size.bits}
		}
		compare(string(s.returned[i]), unit, size, extent)
	}
	for unit := range s.file {
		if (isPreserved(unit) || slices.Contains(src.reserved, unit)) && (s.file[unit] != t.file[unit] || s.file[unit].lost) {
			compare(unitName(unit), unit, shape{bits: 64}, mir.Returned{Bits: 64})
		}
	}
	for _, unit := range src.kept {
		name := unitName(unit)
		isResult := slices.ContainsFunc(s.returned, func(r mir.Reg) bool {
			first, size, _ := physical(r)
			return first <= unit && unit < first+max(size.registers, 1)
		})
		switch {
		case s.file[unit].lost || isResult: // the source itself does not keep it
			continue
		case unit < vectorUnits:
			compare(name, unit, shape{bits: 64}, mir.Returned{Bits: 64})
		default:
			compare(name, unit, shape{registers: 1}, mir.Returned{Bits: 8, Lanes: 8, Scalable: true})
		}
		w.unsaved = append(w.unsaved, w.Not(out[len(out)-1].holds))
	}
	return out
}

func (w *world) observeScalar(name string, s, t datum, extent mir.Returned) observation {
	if extent.Bits != 0 && extent.Lanes <= 1 && extent.Bits < s.bits.Width() {
		s, t = w.low(s, extent.Bits), w.low(t, extent.Bits)
	}
	if w.signature.Typed && extent.Bits == 0 {
		w.pastType = append(w.pastType, w.And(w.Not(w.refines(s, t)), w.refines(w.low(s, 1), w.low(t, 1))))
	}
	return observation{"the value left in " + name + " differs", w.refines(s, t), func(v *viewer, c *semantics.Counterexample) {
		v.differs = semantics.Spot{Register: name, Bits: s.bits.Width()}
		c.Source.Outcome = fmt.Sprintf("returns %s = %s", name, v.show(s))
		c.Target.Outcome = fmt.Sprintf("returns %s = %s", name, v.show(t))
	}}
}

func (w *world) observeLanes(name string, s, t *vector, extent mir.Returned) observation {
	width := s.laneWidth()
	if extent.Lanes > 0 {
		width = extent.Bits
	}
	k := w.symbol("lane of "+name, indexBits)
	count := w.ZExt(w.lanes(s.registers, width), 64)
	if extent.Lanes > 0 {
		typed := w.BV(64, uint64(extent.Lanes))
		if extent.Scalable {
			typed = w.scale(w.Mul(w.ZExt(w.scale(w.vlen, -5), 64), typed), -1) // VLEN may be 32
		}
		count = w.UMin(typed, count)
	}
	count = w.ZExt(count, indexBits)
	holds := w.Implies(w.Ult(k, count), w.refines(w.lane(s, width, k), w.lane(t, width, k)))
	if w.signature.Typed && extent.Lanes == 0 {
		w.pastType = append(w.pastType, w.And(w.Not(holds), w.NonZero(k)))
	}
	return observation{"a lane of " + name + " differs", holds, func(v *viewer, c *semantics.Counterexample) {
		v.explainLanes(c, name, [2]*vector{s, t}, width, v.number(k), v.number(count))
	}}
}
