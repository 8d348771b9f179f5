package rvv

import (
	"fmt"
	"strings"
	"sync"

	"github.com/assay-tv/assay/ir/mir/pseudo"
	"github.com/assay-tv/assay/semantics/lanes"
	"github.com/assay-tv/assay/smt"
)

// The operations here combine any number of lanes. An environment gives a
// symbol for each. In an exact run, each is computed
// lane by lane, which takes a fixed VLEN.

// footprint names the operation, for the caller to add its lanes.
func (op *Operation) footprint() Footprint {
	f := Footprint{Name: fmt.Sprint(op.Inst.Family, op.Inst.SEW)}
	if op.rounding != nil {
		f.Scalars = append(f.Scalars, op.Defined(op.rounding))
	}
	return f
}

// overFirstSource is the footprint of an operation on the active lanes of its first source.
func (op *Operation) overFirstSource() Footprint {
	f := op.footprint()
	f.Lane = func(k *smt.Term) (lanes.Datum, []lanes.Datum) { return op.active(k), []lanes.Datum{op.source(0, k)} }
	return f
}

// overInputs is the footprint of the sticky flags that a lanewise operation sets.
func (op *Operation) overInputs() Footprint {
	f := op.footprint()
	f.Lane = func(k *smt.Term) (lanes.Datum, []lanes.Datum) { return op.active(k), op.inputs(k) }
	return f
}

func (m *Machine) reduce(op *Operation) lanes.Func {
	strict, zero := m.raises(op.Inst.Is(pseudo.Raises)), m.Index(0)
	var total func() lanes.Datum
	if m.env != nil {
		f := op.overFirstSource()
		f.Scalars = append(f.Scalars, op.Choose(op.IsZero(op.VL), op.Defined(op.BV(op.Width(), 0)), op.source(1, zero)))
		if op.isUnorderedSum() { // the order may depend on the configuration
			f.Name, f.Scalars = fmt.Sprint(f.Name, op.Inst.LMUL), append(f.Scalars, m.Defined(op.VL))
		}
		if strict {
			m.env.Event(m, f, FlagsEvent)
		}
		result := m.env.Summarize(m, f)
		total = func() lanes.Datum { return m.summarised(result, "total", op.Width()) }
	} else {
		total = sync.OnceValue(func() lanes.Datum { return m.fold(op, strict) })
		if strict {
			total()
		}
		if op.isUnorderedSum() {
			m.warn("an unordered sum was added in lane order only")
		}
	}
	tail := op.withTail(zero, op.kept)
	return func(i *smt.Term) lanes.Datum {
		if first := op.IsZero(i); !first.IsFalse() {
			return op.Choose(first, op.Choose(op.IsZero(op.VL), op.kept(i), total()), tail(i))
		}
		return tail(i)
	}
}

func (op *Operation) isUnorderedSum() bool { return strings.HasSuffix(op.Inst.Family, "REDUSUM") }

// fold combines the start value with each active lane in order.
func (m *Machine) fold(op *Operation, strict bool) lanes.Datum {
	// VWREDSUMU folds with VWADDU, VFREDMAX with VFMAX, and so on.
	family := strings.NewReplacer("REDOSUM", "ADD", "REDUSUM", "ADD", "REDSUM", "ADD", "RED", "").Replace(op.Inst.Family)
	total := op.source(1, m.Index(0))
	m.EachLane(op.VL, op.Inst.Ratio(), func(i *smt.Term) {
		inputs, unit := []lanes.Datum{total, op.source(0, i)}, op.unit()
		if strict {
			unit = unit.raising()
		}
		var next *smt.Term
		if op.Inst.Is(pseudo.Float) {
			next = unit.lane(family, op.Width(), bitsOf(inputs))
		} else {
			next = op.integerLane(family, op.Width(), nil, bitsOf(inputs))
		}
		if strict {
			m.raise(unit, op.active(i), inputs...)
		}
		total = op.Pick(op.active(i), op.Derived(next, inputs...), total)
	})
	return total
}

// hit returns whether lane i is active and set in the first source.
func (op *Operation) hit(i *smt.Term) lanes.Datum { return op.Both(op.active(i), op.source(0, i)) }

// countBelow returns how many of the lanes below n have their bit set.
func (op *Operation) countBelow(n *smt.Term, bit lanes.Func) lanes.Datum {
	total := op.Defined(op.Index(0))
	op.EachLane(op.VL, op.Inst.Ratio(), func(i *smt.Term) {
		counts := op.Both(op.Flag(op.Ult(i, n)), bit(i))
		total = op.Derived(op.Add(total.Bits, op.ZExt(counts.Bits, lanes.IndexBits)), total, counts)
	})
	return total
}

// count runs vcpop.m and vfirst.m.
func (m *Machine) count(op *Operation) lanes.Datum {
	if m.env != nil {
		return m.summarised(m.env.Summarize(m, op.overFirstSource()), "count", 64)
	}
	if op.Inst.Family == "VCPOP" {
		return m.Low(op.countBelow(op.VL, op.hit), 64)
	}
	first, found := m.Defined(m.AllOnes(64)), m.Flag(m.False())
	m.EachLane(op.VL, op.Inst.Ratio(), func(i *smt.Term) {
		first = m.Pick(m.Both(m.Invert(found), op.hit(i)), m.Defined(m.ZExt(i, 64)), first)
		found = m.maskLogic("VMOR", []lanes.Datum{found, op.hit(i)})
	})
	return first
}

// scan gives the active lanes of viota, vmsbf, vmsif and vmsof.
func (m *Machine) scan(op *Operation) lanes.Func {
	if m.env != nil {
		f := op.overFirstSource()
		f.Prefix = op.VL
		result := m.env.Summarize(m, f)
		return func(i *smt.Term) lanes.Datum { return m.summarised(result, "lane", op.Width(), i) }
	}
	return func(i *smt.Term) lanes.Datum {
		if op.Inst.Family == "VIOTA" {
			return op.Low(op.countBelow(i, op.hit), op.Width())
		}
		clear := op.Flag(op.True()) // no earlier lane is a hit
		op.EachLane(op.VL, op.Inst.Ratio(), func(j *smt.Term) {
			clear = op.Both(clear, op.Invert(op.Both(op.Flag(op.Ult(j, i)), op.hit(j))))
		})
		switch op.Inst.Family {
		case "VMSBF":
			return op.Both(clear, op.Invert(op.source(0, i)))
		case "VMSOF":
			return op.Both(clear, op.source(0, i))
		}
		return clear
	}
}

func (m *Machine) compress(op *Operation) lanes.Func {
	chosen := func(i *smt.Term) lanes.Datum { return op.Both(op.active(i), op.source(1, i)) }
	if m.env != nil {
		f := op.footprint()
		f.Lane = func(k *smt.Term) (lanes.Datum, []lanes.Datum) { return chosen(k), nil }
		result := m.env.Summarize(m, f)
		// The count never exceeds vl, nor does a position reach it, but a symbol might.
		return op.withTail(op.arithmetic("MINU")(result("count", lanes.IndexBits), op.VL), func(i *smt.Term) lanes.Datum {
			from := result("position", lanes.IndexBits, i)
			return op.Choose(op.Ult(from, op.VL), op.source(0, from), op.Defined(op.BV(op.Width(), 0)))
		})
	}
	return func(i *smt.Term) lanes.Datum {
		lane, count := op.unlessAgnostic(pseudo.TailAgnostic, i), op.Defined(op.Index(0))
		op.EachLane(op.VL, op.Inst.Ratio(), func(j *smt.Term) {
			// Once lane i is filled, undefined bits of the selector no longer matter to it.
			c := op.Both(chosen(j), op.Flag(op.Ule(count.Bits, i)))
			lane = op.Pick(op.Both(c, op.Derived(op.FromBool(op.Eq(count.Bits, i)), count)), op.source(0, j), lane)
			count = op.Derived(op.Add(count.Bits, op.ZExt(c.Bits, lanes.IndexBits)), count, c)
		})
		return op.Spoil(count.Undef, lane)
	}
}
