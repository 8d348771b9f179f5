package mir

import (
	"fmt"
	"slices"

	"github.com/assay-tv/assay/ir/mir"
	"github.com/assay-tv/assay/rvv"
	"github.com/assay-tv/assay/semantics"
	"github.com/assay-tv/assay/semantics/lanes"
	"github.com/assay-tv/assay/smt"
)

// Failures that both encodings name.
const (
	targetTraps = "the target rounds with a reserved value in frm, which traps"
	asksMore    = "the target needs or claims an alignment, or has a hint in a memory operand, that the source does not"
	leftOpen    = "the difference lies in a value that the source leaves open, by an undefined register or a flag such as nsw or reassoc"
	outOfStep   = "the functions do not have the same effects in the same order"
	mayFault    = "the target accesses a byte that the source does not, and may fault"
)

// relation is a world in which two runs are compared.
type relation struct {
	*rvv.World
	kept []int // as in a planner
	// comparesMarks is set while a counterexample is sought, for which an undefined bit of the target is enough.
	comparesMarks bool
	// pastType holds, for each returned vector of unknown extent, whether it differs in a lane that may not count.
	pastType []*smt.Term
	// unsaved holds, for each register that a prologue would save, whether it differs.
	unsaved []*smt.Term
}

func (p *planner) newRelation(b *smt.Builder, vlen int) *relation {
	return &relation{World: rvv.NewWorld(b, p.signature, p.options.AnyVL, vlen), kept: p.kept}
}

// refines reports whether t is defined, and equal to s, wherever s is defined.
// In a proof of values, the undefined bits of t count with the values that they hold.
func (w *relation) refines(s, t lanes.Datum) *smt.Term {
	if !w.TracksPoison && !w.comparesMarks {
		t = w.Defined(t.Bits)
	}
	switch {
	case s == t:
		return w.True()
	case s.Bits.Sort() != t.Bits.Sort():
		return w.False()
	case s.Holes == nil:
		return w.Or(s.Undef, w.And(w.Not(t.Undef), w.Eq(s.Bits, t.Bits)))
	}
	return w.IsZero(w.And(w.Not(s.Holes), w.Or(w.HolesOf(t), w.Xor(s.Bits, t.Bits))))
}

// observation is an obligation, with the way to show how it fails.
type observation struct {
	failure string
	holds   *smt.Term
	explain func(*viewer, *semantics.Counterexample)
}

// withholds reports whether t is a return that does not list r, which leaves later passes free to clobber it.
func withholds(t *rvv.Exit, r mir.Reg) bool {
	return t.At != nil && t.At.Opcode == "PseudoRET" && !slices.Contains(t.Returned, r)
}

// observe compares what the caller sees after two exits: the returned
// registers, as far as the return type reaches, and the preserved ones.
func (w *relation) observe(src *rvv.Machine, s, t *rvv.Exit) []observation {
	if t.RunsOff() && !s.RunsOff() {
		return []observation{{"the target runs off the end of its code", w.False(), func(_ *viewer, c *semantics.Counterexample) {
			c.Target.Outcome, c.Target.Undefined = "undefined behaviour: the block ends without a return", true
		}}}
	}
	var out []observation
	compare := func(name string, unit int, size rvv.Shape, extent mir.Returned) {
		x, xKnown := w.ReadPhysical(&s.File, unit, size)
		y, yKnown := w.ReadPhysical(&t.File, unit, size)
		if !xKnown || !yKnown {
			src.At = s.At
			src.Unsupported(rvv.LostValue, name)
		}
		if s.At != nil && s.At.Opcode == "PseudoRET" && !withholds(s, mir.Reg(name)) && withholds(t, mir.Reg(name)) {
			y = w.Shared("clobbered "+name, size)
		}
		if x.Vec != nil {
			out = append(out, w.observeLanes(name, x.Vec, y.Vec, extent))
		} else {
			out = append(out, w.observeScalar(name, x.Datum, y.Datum, extent))
		}
	}
	for i, extent := range w.ReturnExtents(s.Returned) {
		unit, size, _ := rvv.Physical(s.Returned[i])
		if rvv.FloatUnits <= unit && unit < rvv.VectorUnits { // a narrower float in it must be NaN-boxed
			extent = mir.Returned{Bits: size.Bits}
		}
		compare(string(s.Returned[i]), unit, size, extent)
	}
	for unit := range s.File {
		if (rvv.IsPreserved(unit) || slices.Contains(src.Reserved, unit)) && (s.File[unit] != t.File[unit] || s.File[unit].Lost) {
			compare(rvv.UnitName(unit), unit, rvv.Shape{Bits: 64}, mir.Returned{Bits: 64})
		}
	}
	for _, unit := range w.kept {
		name := rvv.UnitName(unit)
		isResult := slices.ContainsFunc(s.Returned, func(r mir.Reg) bool {
			first, size, _ := rvv.Physical(r)
			return first <= unit && unit < first+max(size.Registers, 1)
		})
		switch {
		case s.File[unit].Lost || isResult: // the source itself does not keep it
			continue
		case unit < rvv.VectorUnits:
			compare(name, unit, rvv.Shape{Bits: 64}, mir.Returned{Bits: 64})
		default:
			compare(name, unit, rvv.Shape{Registers: 1}, mir.Returned{Bits: 8, Lanes: 8, Scalable: true})
		}
		w.unsaved = append(w.unsaved, w.Not(out[len(out)-1].holds))
	}
	return out
}

func (w *relation) observeScalar(name string, s, t lanes.Datum, extent mir.Returned) observation {
	if extent.Bits != 0 && extent.Lanes <= 1 && extent.Bits < s.Bits.Width() {
		s, t = w.Low(s, extent.Bits), w.Low(t, extent.Bits)
	}
	if w.Signature.Typed && extent.Bits == 0 {
		w.pastType = append(w.pastType, w.And(w.Not(w.refines(s, t)), w.refines(w.Low(s, 1), w.Low(t, 1))))
	}
	return observation{"the value left in " + name + " differs", w.refines(s, t), func(v *viewer, c *semantics.Counterexample) {
		v.differs = semantics.Spot{Register: name, Bits: s.Bits.Width()}
		c.Source.Outcome = fmt.Sprintf("returns %s = %s", name, v.show(s))
		c.Target.Outcome = fmt.Sprintf("returns %s = %s", name, v.show(t))
	}}
}

func (w *relation) observeLanes(name string, s, t *lanes.Vector, extent mir.Returned) observation {
	width := s.LaneWidth()
	if extent.Lanes > 0 {
		width = extent.Bits
	}
	k := w.Symbol("lane of "+name, lanes.IndexBits)
	count := w.ZExt(w.LaneCount(s.Registers, width), 64)
	if extent.Lanes > 0 {
		typed := w.BV(64, uint64(extent.Lanes))
		if extent.Scalable {
			typed = w.Scale(w.Mul(w.ZExt(w.Scale(w.VLEN, -5), 64), typed), -1) // VLEN may be 32
		}
		count = w.UMin(typed, count)
	}
	count = w.ZExt(count, lanes.IndexBits)
	holds := w.Implies(w.Ult(k, count), w.refines(w.Lane(s, width, k), w.Lane(t, width, k)))
	if w.Signature.Typed && extent.Lanes == 0 {
		w.pastType = append(w.pastType, w.And(w.Not(holds), w.NonZero(k)))
	}
	return observation{"a lane of " + name + " differs", holds, func(v *viewer, c *semantics.Counterexample) {
		v.explainLanes(c, name, [2]*lanes.Vector{s, t}, width, v.number(k), v.number(count))
	}}
}
