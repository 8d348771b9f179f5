package rvv

import (
	"fmt"
	"strings"
	"sync"

	"github.com/assay-tv/assay/ir/mir/pseudo"
	"github.com/assay-tv/assay/smt"
)

// The operations here combine any number of lanes. In step with the other
// function each is a symbol, shared if the inputs agree; alone it is computed
// lane by lane, which takes a fixed VLEN.

// footprint names the operation, for the caller to add its lanes.
func (op *operation) footprint() footprint {
	f := footprint{name: fmt.Sprint(op.inst.Family, op.inst.SEW)}
	if op.rounding != nil {
		f.scalars = append(f.scalars, op.defined(op.rounding))
	}
	return f
}

// overFirstSource is the footprint of an operation on the active lanes of its first source.
func (op *operation) overFirstSource() footprint {
	f := op.footprint()
	f.lane = func(k *smt.Term) (datum, []datum) { return op.active(k), []datum{op.source(0, k)} }
	return f
}

// overInputs is the footprint of the sticky flags that a lanewise operation sets.
func (op *operation) overInputs() footprint {
	f := op.footprint()
	f.lane = func(k *smt.Term) (datum, []datum) { return op.active(k), op.inputs(k) }
	return f
}

func (m *machine) reduce(op *operation) laneFunc {
	strict, zero := m.raises(op.inst.Is(pseudo.Raises)), m.index(0)
	var total func() datum
	if m.pair != nil {
		f := op.overFirstSource()
		f.scalars = append(f.scalars, op.choose(op.IsZero(op.vl), op.defined(op.BV(op.width(), 0)), op.source(1, zero)))
		if op.isUnorderedSum() { // the order may depend on the configuration
			f.name, f.scalars = fmt.Sprint(f.name, op.inst.LMUL), append(f.scalars, m.defined(op.vl))
		}
		if strict {
			m.pair.event(m, f, flagsEvent)
		}
		result := m.pair.summary(m, f)
		total = func() datum { return m.summarised(result, "total", op.width()) }
	} else {
		total = sync.OnceValue(func() datum { return m.fold(op, strict) })
		if strict {
			total()
		}
		if op.isUnorderedSum() {
			m.warn("an unordered sum was added in lane order only")
		}
	}
	tail := op.withTail(zero, op.kept)
	return func(i *smt.Term) datum {
		if first := op.IsZero(i); !first.IsFalse() {
			return op.choose(first, op.choose(op.IsZero(op.vl), op.kept(i), total()), tail(i))
		}
		return tail(i)
	}
}

func (op *operation) isUnorderedSum() bool { return strings.HasSuffix(op.inst.Family, "REDUSUM") }

// fold combines the start value with each active lane in order.
func (m *machine) fold(op *operation, strict bool) datum {
	// VWREDSUMU folds with VWADDU, VFREDMAX with VFMAX, and so on.
	family := strings.NewReplacer("REDOSUM", "ADD", "REDUSUM", "ADD", "REDSUM", "ADD", "RED", "").Replace(op.inst.Family)
	total := op.source(1, m.index(0))
	m.eachLane(op.vl, op.inst.Ratio(), func(i *smt.Term) {
		inputs, unit := []datum{total, op.source(0, i)}, op.unit()
		if strict {
			unit = unit.raising()
		}
		var next *smt.Term
		if op.inst.Is(pseudo.Float) {
			next = unit.lane(family, op.width(), bitsOf(inputs))
		} else {
			next = op.integerLane(family, op.width(), nil, bitsOf(inputs))
		}
		if strict {
			m.raise(unit, op.active(i), inputs...)
		}
		total = op.pick(op.active(i), op.derived(next, inputs...), total)
	})
	return total
}

// hit returns whether lane i is active and set in the first source.
func (op *operation) hit(i *smt.Term) datum { return op.both(op.active(i), op.source(0, i)) }

// countBelow returns how many of the lanes below n have their bit set.
func (op *operation) countBelow(n *smt.Term, bit laneFunc) datum {
	total := op.defined(op.index(0))
	op.eachLane(op.vl, op.inst.Ratio(), func(i *smt.Term) {
		counts := op.both(op.flag(op.Ult(i, n)), bit(i))
		total = op.derived(op.Add(total.bits, op.ZExt(counts.bits, indexBits)), total, counts)
	})
	return total
}

// count runs vcpop.m and vfirst.m.
func (m *machine) count(op *operation) datum {
	if m.pair != nil {
		return m.summarised(m.pair.summary(m, op.overFirstSource()), "count", 64)
	}
	if op.inst.Family == "VCPOP" {
		return m.low(op.countBelow(op.vl, op.hit), 64)
	}
	first, found := m.defined(m.AllOnes(64)), m.flag(m.False())
	m.eachLane(op.vl, op.inst.Ratio(), func(i *smt.Term) {
		first = m.pick(m.both(m.invert(found), op.hit(i)), m.defined(m.ZExt(i, 64)), first)
		found = m.maskLogic("VMOR", []datum{found, op.hit(i)})
	})
	return first
}

// scan gives the active lanes of viota, vmsbf, vmsif and vmsof.
func (m *machine) scan(op *operation) laneFunc {
	if m.pair != nil {
		f := op.overFirstSource()
		f.prefix = op.vl
		result := m.pair.summary(m, f)
		return func(i *smt.Term) datum { return m.summarised(result, "lane", op.width(), i) }
	}
	return func(i *smt.Term) datum {
		if op.inst.Family == "VIOTA" {
			return op.low(op.countBelow(i, op.hit), op.width())
		}
		clear := op.flag(op.True()) // no earlier lane is a hit
		op.eachLane(op.vl, op.inst.Ratio(), func(j *smt.Term) {
			clear = op.both(clear, op.invert(op.both(op.flag(op.Ult(j, i)), op.hit(j))))
		})
		switch op.inst.Family {
		case "VMSBF":
			return op.both(clear, op.invert(op.source(0, i)))
		case "VMSOF":
			return op.both(clear, op.source(0, i))
		}
		return clear
	}
}

func (m *machine) compress(op *operation) laneFunc {
	chosen := func(i *smt.Term) datum { return op.both(op.active(i), op.source(1, i)) }
	if m.pair != nil {
		f := op.footprint()
		f.lane = func(k *smt.Term) (datum, []datum) { return chosen(k), nil }
		result := m.pair.summary(m, f)
		// The count never exceeds vl, nor does a position reach it, but a symbol might.
		return op.withTail(op.arithmetic("MINU")(result("count", indexBits), op.vl), func(i *smt.Term) datum {
			from := result("position", indexBits, i)
			return op.choose(op.Ult(from, op.vl), op.source(0, from), op.defined(op.BV(op.width(), 0)))
		})
	}
	return func(i *smt.Term) datum {
		lane, count := op.unlessAgnostic(pseudo.TailAgnostic, i), op.defined(op.index(0))
		op.eachLane(op.vl, op.inst.Ratio(), func(j *smt.Term) {
			// Once lane i is filled, undefined bits of the selector no longer matter to it.
			c := op.both(chosen(j), op.flag(op.Ule(count.bits, i)))
			lane = op.pick(op.both(c, op.derived(op.FromBool(op.Eq(count.bits, i)), count)), op.source(0, j), lane)
			count = op.derived(op.Add(count.bits, op.ZExt(c.bits, indexBits)), count, c)
		})
		return op.spoil(count.undef, lane)
	}
}
