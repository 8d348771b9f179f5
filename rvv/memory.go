package rvv

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/assay-tv/assay/ir/mir"
	"github.com/assay-tv/assay/ir/mir/pseudo"
	"github.com/assay-tv/assay/smt"
)

// access is one execution of a load or store. A scalar access has one lane.
type access struct {
	at      *mir.Instr
	op      *operation // nil unless it is a pseudo
	reached *smt.Term
	when    moment

	base    datum
	width   int // of a lane, in bits
	vl      *smt.Term
	enabled laneFunc // for lanes below vl; nil means all
	offset  laneFunc // from base, in bytes; nil if the lanes are adjacent
	data    laneFunc // nil for a load

	facts    mir.MemoryFacts
	align    int // in bytes, without which the hardware may trap
	isVector bool
	span     int // the most bits that a vector access may cover, for every 64 bits of VLEN

	field     string // of a segment store that only another such store can match
	unordered bool   // where lanes overlap, any of them may be stored last
	// overwrites says whether such a lane is stored after the earlier lanes. It is nil where an overlap gives poison.
	overwrites func(i *smt.Term) *smt.Term
	bytewise   bool // to be read as bytes, so that it compares with loads of other widths
}

func (m *machine) newAccess(base datum, width int, vl *smt.Term) *access {
	return &access{at: m.at, reached: m.reached, base: m.defined(m.mustBeDefined(base)), width: width, vl: vl}
}

// active returns whether lane i is accessed.
func (w *world) active(a *access, i *smt.Term) datum {
	inside := w.flag(w.Ult(i, a.vl))
	if a.enabled == nil {
		return inside
	}
	return w.both(inside, a.enabled(i))
}

func (w *world) address(a *access, i *smt.Term) datum {
	offset := w.defined(w.scale(w.ZExt(i, 64), log2(a.width/8)))
	if a.offset != nil {
		offset = a.offset(i)
	}
	return w.derived(w.Add(a.base.bits, offset.bits), offset)
}

// size returns how many bytes adjacent lanes span.
func (w *world) size(a *access) *smt.Term { return w.scale(w.ZExt(a.vl, 64), log2(a.width/8)) }

// touch returns whether a accesses the byte at an address and, for a store, what it leaves there.
func (w *world) touch(a *access, address *smt.Term) (hit, stored datum) {
	hit, stored = w.flag(w.False()), w.undefined(8)
	visit := func(i, offset, inside *smt.Term) {
		if inside.IsFalse() {
			return
		}
		here := w.both(w.flag(w.And(a.reached, inside)), w.active(a, i))
		if a.data != nil {
			b := w.part(a.data(i), 8, offset)
			if a.overwrites != nil {
				b = w.choose(w.And(w.maybe(hit), w.Not(a.overwrites(i))), stored, b)
			} else if a.unordered {
				b = w.spoil(w.And(w.maybe(hit), w.Or(stored.undef, w.Ne(stored.bits, b.bits))), b)
			}
			stored = w.pick(here, b, stored)
		}
		hit = w.maskLogic("VMOR", []datum{hit, here})
	}
	if a.offset == nil {
		offset := w.Sub(address, a.base.bits)
		visit(w.ZExt(w.scale(offset, -log2(a.width/8)), indexBits), offset, w.Ult(offset, w.size(a)))
		return hit, stored
	}
	w.eachLane(a.vl, a.op.inst.Ratio(), func(i *smt.Term) {
		offset := w.Sub(address, w.address(a, i).bits)
		visit(i, offset, w.Ult(offset, w.BV(64, uint64(a.width/8))))
	})
	return hit, stored
}

// byteAfter returns the byte at an address once the accesses have run.
func (w *world) byteAfter(accesses []*access, address *smt.Term) datum {
	b := w.defined(w.call("memory", 8, address))
	for _, a := range accesses {
		if a.data != nil {
			hit, stored := w.touch(a, address)
			b = w.pick(hit, stored, b)
		}
	}
	return b
}

// readBytes puts a lane together from the bytes at an address.
func (w *world) readBytes(width int, address datum, byteAt func(*smt.Term) datum) datum {
	parts := make([]datum, width/8)
	for n := range parts {
		parts[n] = byteAt(w.Add(address.bits, w.BV(64, uint64(n))))
	}
	return w.spoil(address.undef, w.join(parts))
}

// record notes that an access happens.
func (m *machine) record(a *access) {
	if m.pair == nil && orders(a.facts.Ordering) {
		m.warn("the order of other accesses around an atomic one was not checked")
	}
	if m.pair != nil {
		a.when = m.pair.now
		if a.data != nil || m.at.IsOrdered() {
			m.pair.event(m, m.accessFootprint(a), memoryEvent)
		} else {
			m.pair.loads(m, a)
		}
		if orders(a.facts.Ordering) {
			m.pair.now.barriers++
		}
	} else if a.offset != nil {
		m.eachLane(a.vl, a.op.inst.Ratio(), func(i *smt.Term) {
			m.mustBeDefined(m.choose(m.maybe(m.active(a, i)), m.address(a, i), a.base))
		})
	}
	m.accesses = append(m.accesses, a)
}

// orders reports whether an access with that ordering keeps plain accesses from moving past it.
func orders(ordering string) bool {
	return slices.ContainsFunc(strings.Fields(ordering), func(word string) bool {
		return word != "volatile" && word != "unordered" && word != "monotonic"
	})
}

func (m *machine) accessFootprint(a *access) footprint {
	name := fmt.Sprint(a.data != nil, a.unordered, a.facts.Ordering, a.width, " ", a.field)
	return footprint{name: name, access: a, lane: func(k *smt.Term) (datum, []datum) {
		inputs := []datum{m.address(a, k)}
		if a.data != nil {
			inputs = append(inputs, a.data(k))
		}
		return m.active(a, k), inputs
	}}
}

func (m *machine) store(a *access, data laneFunc) {
	a.data = data
	if a.unordered && !m.poisons {
		order := m.undefinedValue("order of "+m.at.Opcode, shape{registers: 8}).vec
		a.overwrites = func(i *smt.Term) *smt.Term { return m.set(m.lane(order, 1, i)) }
	}
	m.record(a)
}

// load returns the lanes that a reads.
func (m *machine) load(a *access) laneFunc {
	earlier := m.accesses
	m.record(a)
	if m.pair == nil {
		byteAt := m.bytesSeenBy(a, earlier)
		m.rereads = m.rereads || len(stores(earlier)) > 0
		return func(i *smt.Term) datum { return m.computable(m.readBytes(a.width, m.address(a, i), byteAt)) }
	}
	memory := m.pair.memory()
	return func(i *smt.Term) datum {
		address := m.address(a, i)
		if a.bytewise {
			return m.readBytes(a.width, address, func(p *smt.Term) datum { return m.recalled(memory, 8, p) })
		}
		return m.spoil(address.undef, m.recalled(memory, a.width, address.bits))
	}
}

// isInvariant reports whether a load claims that its memory never changes.
func isInvariant(in *mir.Instr) bool {
	return strings.Contains(in.Memory, "invariant load") || strings.Contains(in.Memory, "from constant-pool")
}

// restless is set where volatile and atomic memory changes by itself.
func (w *world) restless() *smt.Term { return w.Bit(w.symbol("volatile memory changes", 1), 0) }

// bytesSeenBy returns the memory that a load reads after the earlier accesses.
func (m *machine) bytesSeenBy(a *access, earlier []*access) func(address *smt.Term) datum {
	stored := func(p *smt.Term) datum { return m.byteAfter(earlier, p) }
	switch {
	case a.at.IsOrdered():
		m.seesRestless = true
		n := m.index(0)
		for _, x := range earlier {
			if x.at.IsOrdered() {
				n = m.Add(n, m.ZExt(m.FromBool(x.reached), indexBits))
			}
		}
		return func(p *smt.Term) datum {
			return m.choose(m.restless(), m.defined(m.call("volatile memory", 8, n, p)), stored(p))
		}
	case !isInvariant(a.at):
		return stored
	case m.source == nil:
		return func(p *smt.Term) datum { return m.byteAfter(nil, p) }
	}
	// Only the source's word counts for which bytes never change.
	claims := slices.DeleteFunc(slices.Clone(m.source.accesses), func(s *access) bool { return s.data != nil || !isInvariant(s.at) })
	return func(p *smt.Term) datum { return m.choose(m.touches(claims, p), m.byteAfter(nil, p), stored(p)) }
}

// accessWhole runs a whole-register load or store.
func (m *machine) accessWhole(group pseudo.LMUL, kind pseudo.Kind) {
	registers := group.Registers()
	if kind == pseudo.Load {
		width, _ := strconv.Atoi(strings.TrimSuffix(m.at.Opcode[len("VL1RE"):], "_V"))
		a := m.newAccess(m.integers(1, 1)[0], width, m.lanes(registers, width))
		m.describeWhole(a, registers, width/8)
		lanes := m.load(a)
		m.write(m.at.Defs[0], value{vec: &vector{registers: registers, width: width, at: func(_ int, i *smt.Term) datum { return lanes(i) }}})
		return
	}
	args := m.operands(0, 2)
	v := m.readVector(args[0], group)
	width := max(v.laneWidth(), 8) // any width stores the same bytes
	if m.pair != nil {
		width = m.pair.storeWidth(m, width)
	}
	a := m.newAccess(m.readScalar(args[1], 64), width, m.lanes(registers, width))
	m.describeWhole(a, registers, 1)
	m.store(a, func(i *smt.Term) datum { return m.lane(v, width, i) })
}

// vectorAccess describes a pseudo's access, whose base address is source n.
func (m *machine) vectorAccess(op *operation, n int) *access {
	inst := op.inst
	a := m.newAccess(op.sources[n].datum, inst.SEW, op.vl)
	a.op = op
	if inst.Masked {
		a.enabled = op.selected
	}
	switch {
	case inst.Result == pseudo.Mask || inst.Sources[0] == pseudo.Mask:
		a.width, a.vl = 8, m.scale(m.Add(op.vl, m.index(7)), -3)
	case n+1 == len(op.sources):
	case op.sources[n+1].vec != nil:
		a.offset = func(i *smt.Term) datum { return m.low(op.source(n+1, i), 64) }
		a.unordered = inst.Is(pseudo.Unordered)
	default:
		stride := m.mustBeDefined(op.sources[n+1].datum)
		a.offset = func(i *smt.Term) datum { return m.defined(m.Mul(stride, m.ZExt(i, 64))) }
		a.unordered = true
	}
	m.describe(a, true, a.width/8)
	a.span = a.width * 64 >> inst.Ratio()
	if a.offset == nil || a.unordered {
		a.permit(anyLaneOrder)
	}
	if a.unordered && inst.Args[n+1].Reg == "$x0" {
		a.permit("fewer accesses than lanes")
	}
	return a
}

// anyLaneOrder is a freedom of every vector access but an ordered indexed one.
const anyLaneOrder = "lanes in any order"

// permit notes a freedom of the core. It shows in a volatile access, so there the target may have only those of the source.
func (a *access) permit(freedom string) {
	if a.facts.Ordering != "" {
		a.facts.Hints = append(a.facts.Hints, freedom)
	}
}

func (m *machine) storeVector(op *operation) {
	a := m.vectorAccess(op, 1)
	m.store(a, func(i *smt.Term) datum { return m.lane(op.sources[0].vec, a.width, i) })
}

func (m *machine) loadVector(op *operation) {
	a := m.vectorAccess(op, 0)
	switch {
	case op.inst.Is(pseudo.FaultOnlyFirst):
		m.loadUntilFault(op, a)
	case op.inst.Result == pseudo.Mask:
		bytes := m.load(a)
		m.writeVector(op, 8, func(i *smt.Term) datum { return m.choose(m.Ult(i, a.vl), bytes(i), m.lane(op.agnostic, 8, i)) })
	default:
		m.writeVector(op, a.width, op.withTail(op.vl, op.masked(m.load(a))))
	}
}

// loadUntilFault runs vleff. Only its first lane can trap. Between the count that it
// returns and vl, active lanes hold anything, and inactive ones have become tail.
func (m *machine) loadUntilFault(op *operation, a *access) {
	if m.at.IsOrdered() {
		m.unsupported("a volatile fault-only-first load")
	}
	first := *a
	first.vl = m.ZExt(m.FromBool(m.NonZero(a.vl)), indexBits)
	loaded := op.masked(m.load(&first))
	var count datum
	if m.pair != nil {
		count = m.pair.firstFault(m, a)
	} else {
		count = m.laneOfBadByte(a)
	}
	m.writeVector(op, a.width, op.withTail(op.vl, func(i *smt.Term) datum {
		past := m.choose(m.maybe(op.selected(i)), m.lane(op.agnostic, a.width, i), op.unlessAgnostic(pseudo.TailAgnostic|pseudo.MaskAgnostic, i))
		return m.pick(m.derived(m.FromBool(m.Ult(i, count.bits)), count), loaded(i), past)
	}))
	m.write(m.at.Defs[1], value{datum: m.low(count, 64)})
}

// badByte is the address of a byte that faults. One is enough to show that a function accesses more than another.
func (w *world) badByte() *smt.Term { return w.symbol("the faulting byte", 64) }

func (m *machine) laneOfBadByte(a *access) datum {
	m.warn("a fault-only-first load was checked with one faulting byte, on a core that stops only there")
	m.seesFaults = true
	hit, _ := m.touch(a, m.badByte())
	lane := m.ZExt(m.scale(m.Sub(m.badByte(), a.base.bits), -log2(a.width/8)), indexBits)
	return m.pick(hit, m.defined(lane), m.defined(a.vl))
}
