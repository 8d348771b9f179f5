package rvv

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/assay-tv/assay/ir/mir"
	"github.com/assay-tv/assay/ir/mir/pseudo"
	"github.com/assay-tv/assay/semantics/lanes"
	"github.com/assay-tv/assay/smt"
)

// Access is one execution of a load or store. A scalar access has one lane.
type Access struct {
	At      *mir.Instr
	Op      *Operation // nil unless it is a pseudo
	Reached *smt.Term

	Base    lanes.Datum
	Width   int // of a lane, in bits
	VL      *smt.Term
	Enabled lanes.Func // for lanes below vl; nil means all
	Offset  lanes.Func // from base, in bytes; nil if the lanes are adjacent
	Data    lanes.Func // nil for a load

	Facts    mir.MemoryFacts
	Align    int // in bytes, without which the hardware may trap
	IsVector bool
	Span     int // the most bits that a vector access may cover, for every 64 bits of VLEN

	field     string // of a segment store that only another such store can match
	unordered bool   // where lanes overlap, any of them may be stored last
	// overwrites says whether such a lane is stored after the earlier lanes. It is nil where an overlap gives poison.
	overwrites func(i *smt.Term) *smt.Term
	bytewise   bool // to be read as bytes, so that it compares with loads of other widths
}

func (m *Machine) newAccess(base lanes.Datum, width int, vl *smt.Term) *Access {
	return &Access{At: m.At, Reached: m.Reached, Base: m.Defined(m.mustBeDefined(base)), Width: width, VL: vl}
}

// Active returns whether lane i is accessed.
func (w *World) Active(a *Access, i *smt.Term) lanes.Datum {
	inside := w.Flag(w.Ult(i, a.VL))
	if a.Enabled == nil {
		return inside
	}
	return w.Both(inside, a.Enabled(i))
}

// Address returns the address of lane i.
func (w *World) Address(a *Access, i *smt.Term) lanes.Datum {
	offset := w.Defined(w.Scale(w.ZExt(i, 64), lanes.Log2(a.Width/8)))
	if a.Offset != nil {
		offset = a.Offset(i)
	}
	return w.Derived(w.Add(a.Base.Bits, offset.Bits), offset)
}

// Size returns how many bytes adjacent lanes span.
func (w *World) Size(a *Access) *smt.Term { return w.Scale(w.ZExt(a.VL, 64), lanes.Log2(a.Width/8)) }

// Touch returns whether a accesses the byte at an address and, for a store, what it leaves there.
func (w *World) Touch(a *Access, address *smt.Term) (hit, stored lanes.Datum) {
	hit, stored = w.Flag(w.False()), w.Undefined(8)
	visit := func(i, offset, inside *smt.Term) {
		if inside.IsFalse() {
			return
		}
		here := w.Both(w.Flag(w.And(a.Reached, inside)), w.Active(a, i))
		if a.Data != nil {
			b := w.Part(a.Data(i), 8, offset)
			if a.overwrites != nil {
				b = w.Choose(w.And(w.Maybe(hit), w.Not(a.overwrites(i))), stored, b)
			} else if a.unordered {
				b = w.Spoil(w.And(w.Maybe(hit), w.Or(stored.Undef, w.Ne(stored.Bits, b.Bits))), b)
			}
			stored = w.Pick(here, b, stored)
		}
		hit = w.maskLogic("VMOR", []lanes.Datum{hit, here})
	}
	if a.Offset == nil {
		offset := w.Sub(address, a.Base.Bits)
		visit(w.ZExt(w.Scale(offset, -lanes.Log2(a.Width/8)), lanes.IndexBits), offset, w.Ult(offset, w.Size(a)))
		return hit, stored
	}
	w.EachLane(a.VL, a.Op.Inst.Ratio(), func(i *smt.Term) {
		offset := w.Sub(address, w.Address(a, i).Bits)
		visit(i, offset, w.Ult(offset, w.BV(64, uint64(a.Width/8))))
	})
	return hit, stored
}

// ByteAfter returns the byte at an address once the accesses have run.
func (w *World) ByteAfter(accesses []*Access, address *smt.Term) lanes.Datum {
	b := w.Defined(w.Uninterpreted("memory", 8, address))
	for _, a := range accesses {
		if a.Data != nil {
			hit, stored := w.Touch(a, address)
			b = w.Pick(hit, stored, b)
		}
	}
	return b
}

// ReadBytes puts a lane together from the bytes at an address.
func (w *World) ReadBytes(width int, address lanes.Datum, byteAt func(*smt.Term) lanes.Datum) lanes.Datum {
	parts := make([]lanes.Datum, width/8)
	for n := range parts {
		parts[n] = byteAt(w.Add(address.Bits, w.BV(64, uint64(n))))
	}
	return w.Spoil(address.Undef, w.Join(parts))
}

// record notes that an access happens. It returns the environment's name for memory, or "" in an exact run.
func (m *Machine) record(a *Access) string {
	m.Accesses = append(m.Accesses, a)
	if m.env != nil {
		return m.env.Access(m, a)
	}
	if a.IsBarrier() {
		m.warn("the order of other accesses around an atomic one was not checked")
	}
	if a.Offset != nil {
		m.EachLane(a.VL, a.Op.Inst.Ratio(), func(i *smt.Term) {
			m.mustBeDefined(m.Choose(m.Maybe(m.Active(a, i)), m.Address(a, i), a.Base))
		})
	}
	return ""
}

// IsBarrier reports whether the ordering of a, such as acquire, keeps plain accesses from moving past it.
func (a *Access) IsBarrier() bool {
	return slices.ContainsFunc(strings.Fields(a.Facts.Ordering), func(word string) bool {
		return word != "volatile" && word != "unordered" && word != "monotonic"
	})
}

// AccessFootprint returns all that the effect of a store or a volatile load depends on.
func (m *Machine) AccessFootprint(a *Access) Footprint {
	name := fmt.Sprint(a.Data != nil, a.unordered, a.Facts.Ordering, a.Width, " ", a.field)
	return Footprint{Name: name, Access: a, Lane: func(k *smt.Term) (lanes.Datum, []lanes.Datum) {
		inputs := []lanes.Datum{m.Address(a, k)}
		if a.Data != nil {
			inputs = append(inputs, a.Data(k))
		}
		return m.Active(a, k), inputs
	}}
}

func (m *Machine) store(a *Access, data lanes.Func) {
	a.Data = data
	if a.unordered && !m.Poisons {
		order := m.UndefinedValue("order of "+m.At.Opcode, Shape{Registers: 8}).Vec
		a.overwrites = func(i *smt.Term) *smt.Term { return m.IsSet(m.Lane(order, 1, i)) }
	}
	m.record(a)
}

// load returns the lanes that a reads.
func (m *Machine) load(a *Access) lanes.Func {
	earlier := m.Accesses
	memory := m.record(a)
	if m.env == nil {
		byteAt := m.bytesSeenBy(a, earlier)
		m.rereads = m.rereads || len(Stores(earlier)) > 0
		return func(i *smt.Term) lanes.Datum { return m.Computable(m.ReadBytes(a.Width, m.Address(a, i), byteAt)) }
	}
	return func(i *smt.Term) lanes.Datum {
		address := m.Address(a, i)
		if a.bytewise {
			return m.ReadBytes(a.Width, address, func(p *smt.Term) lanes.Datum { return m.recalled(memory, 8, p) })
		}
		return m.Spoil(address.Undef, m.recalled(memory, a.Width, address.Bits))
	}
}

// IsInvariant reports whether a load claims that its memory never changes.
func IsInvariant(in *mir.Instr) bool {
	return strings.Contains(in.Memory, "invariant load") || strings.Contains(in.Memory, "from constant-pool")
}

// VolatileChanges is set where volatile and atomic memory changes by itself.
func (w *World) VolatileChanges() *smt.Term { return w.Bit(w.Symbol("volatile memory changes", 1), 0) }

// bytesSeenBy returns the memory that a load reads after the earlier accesses.
func (m *Machine) bytesSeenBy(a *Access, earlier []*Access) func(address *smt.Term) lanes.Datum {
	stored := func(p *smt.Term) lanes.Datum { return m.ByteAfter(earlier, p) }
	switch {
	case a.At.IsOrdered():
		m.SeesVolatile = true
		n := m.Index(0)
		for _, x := range earlier {
			if x.At.IsOrdered() {
				n = m.Add(n, m.ZExt(m.FromBool(x.Reached), lanes.IndexBits))
			}
		}
		return func(p *smt.Term) lanes.Datum {
			return m.Choose(m.VolatileChanges(), m.Defined(m.Uninterpreted("volatile memory", 8, n, p)), stored(p))
		}
	case !IsInvariant(a.At):
		return stored
	case m.ReadOnly == nil:
		return func(p *smt.Term) lanes.Datum { return m.ByteAfter(nil, p) }
	}
	return func(p *smt.Term) lanes.Datum { return m.Choose(m.ReadOnly(p), m.ByteAfter(nil, p), stored(p)) }
}

// accessWhole runs a whole-register load or store.
func (m *Machine) accessWhole(group pseudo.LMUL, kind pseudo.Kind) {
	registers := group.Registers()
	if kind == pseudo.Load {
		width, _ := strconv.Atoi(strings.TrimSuffix(m.At.Opcode[len("VL1RE"):], "_V"))
		a := m.newAccess(m.integers(1, 1)[0], width, m.LaneCount(registers, width))
		m.describeWhole(a, registers, width/8)
		m.write(m.At.Defs[0], lanes.Value{Vec: lanes.NewVector(registers, width, m.load(a))})
		return
	}
	args := m.operands(0, 2)
	v := m.readVector(args[0], group)
	width := max(v.LaneWidth(), 8) // any width stores the same bytes
	if m.env != nil {
		width = m.env.StoreWidth(m, width)
	}
	a := m.newAccess(m.readScalar(args[1], 64), width, m.LaneCount(registers, width))
	m.describeWhole(a, registers, 1)
	m.store(a, func(i *smt.Term) lanes.Datum { return m.Lane(v, width, i) })
}

// vectorAccess describes a pseudo's access, whose base address is source n.
func (m *Machine) vectorAccess(op *Operation, n int) *Access {
	inst := op.Inst
	a := m.newAccess(op.Sources[n].Datum, inst.SEW, op.VL)
	a.Op = op
	if inst.Masked {
		a.Enabled = op.selected
	}
	switch {
	case inst.Result == pseudo.Mask || inst.Sources[0] == pseudo.Mask:
		a.Width, a.VL = 8, m.Scale(m.Add(op.VL, m.Index(7)), -3)
	case n+1 == len(op.Sources):
	case op.Sources[n+1].Vec != nil:
		a.Offset = func(i *smt.Term) lanes.Datum { return m.Low(op.source(n+1, i), 64) }
		a.unordered = inst.Is(pseudo.Unordered)
	default:
		stride := m.mustBeDefined(op.Sources[n+1].Datum)
		a.Offset = func(i *smt.Term) lanes.Datum { return m.Defined(m.Mul(stride, m.ZExt(i, 64))) }
		a.unordered = true
	}
	m.describe(a, true, a.Width/8)
	a.Span = a.Width * 64 >> inst.Ratio()
	if a.Offset == nil || a.unordered {
		a.permit(anyLaneOrder)
	}
	if a.unordered && inst.Args[n+1].Reg == "$x0" {
		a.permit("fewer accesses than lanes")
	}
	return a
}

// anyLaneOrder is a freedom of every vector access but an ordered indexed one.
const anyLaneOrder = "lanes in any order"

// permit notes a freedom of the core. It shows in a volatile access, so there it counts as a hint of the memory operand.
func (a *Access) permit(freedom string) {
	if a.Facts.Ordering != "" {
		a.Facts.Hints = append(a.Facts.Hints, freedom)
	}
}

func (m *Machine) storeVector(op *Operation) {
	a := m.vectorAccess(op, 1)
	m.store(a, func(i *smt.Term) lanes.Datum { return m.Lane(op.Sources[0].Vec, a.Width, i) })
}

func (m *Machine) loadVector(op *Operation) {
	a := m.vectorAccess(op, 0)
	switch {
	case op.Inst.Is(pseudo.FaultOnlyFirst):
		m.loadUntilFault(op, a)
	case op.Inst.Result == pseudo.Mask:
		bytes := m.load(a)
		m.writeVector(op, 8, func(i *smt.Term) lanes.Datum { return m.Choose(m.Ult(i, a.VL), bytes(i), m.Lane(op.Agnostic, 8, i)) })
	default:
		m.writeVector(op, a.Width, op.withTail(op.VL, op.masked(m.load(a))))
	}
}

// loadUntilFault runs vleff. Only its first lane can trap. Between the count that it
// returns and vl, active lanes hold anything, and inactive ones have become tail.
func (m *Machine) loadUntilFault(op *Operation, a *Access) {
	if m.At.IsOrdered() {
		m.Unsupported("a volatile fault-only-first load")
	}
	first := *a
	first.VL = m.ZExt(m.FromBool(m.NonZero(a.VL)), lanes.IndexBits)
	loaded := op.masked(m.load(&first))
	var count lanes.Datum
	if m.env != nil {
		count = m.env.FirstFault(m, a)
	} else {
		count = m.laneOfBadByte(a)
	}
	m.writeVector(op, a.Width, op.withTail(op.VL, func(i *smt.Term) lanes.Datum {
		past := m.Choose(m.Maybe(op.selected(i)), m.Lane(op.Agnostic, a.Width, i),
			op.unlessAgnostic(pseudo.TailAgnostic|pseudo.MaskAgnostic, i))
		return m.Pick(m.Derived(m.FromBool(m.Ult(i, count.Bits)), count), loaded(i), past)
	}))
	m.write(m.At.Defs[1], lanes.Value{Datum: m.Low(count, 64)})
}

// BadByte is the address of a byte that faults. One is enough to show that a function accesses more than another.
func (w *World) BadByte() *smt.Term { return w.Symbol("the faulting byte", 64) }

func (m *Machine) laneOfBadByte(a *Access) lanes.Datum {
	m.warn("a fault-only-first load was checked with one faulting byte, on a core that stops only there")
	m.SeesFaults = true
	hit, _ := m.Touch(a, m.BadByte())
	lane := m.ZExt(m.Scale(m.Sub(m.BadByte(), a.Base.Bits), -lanes.Log2(a.Width/8)), lanes.IndexBits)
	return m.Pick(hit, m.Defined(lane), m.Defined(a.VL))
}

// Touches reports whether any of the accesses may reach a byte.
func (w *World) Touches(accesses []*Access, address *smt.Term) *smt.Term {
	c := w.False()
	for _, a := range accesses {
		hit, _ := w.Touch(a, address)
		c = w.Or(c, w.Maybe(hit))
	}
	return c
}

// ByteLeft returns the byte at an address at the end of a run.
func (m *Machine) ByteLeft(address *smt.Term) lanes.Datum {
	if m.rereads {
		return m.Computable(m.ByteAfter(m.Accesses, address))
	}
	return m.ByteAfter(m.Accesses, address)
}

// Stores returns those of the accesses that write.
func Stores(accesses []*Access) []*Access {
	return slices.DeleteFunc(slices.Clone(accesses), func(a *Access) bool { return a.Data == nil })
}

// describe fills in what a asks, where the hardware needs an alignment of that many bytes.
func (m *Machine) describe(a *Access, vector bool, align int) {
	a.Facts, a.IsVector, a.Align = m.At.MemoryFacts(), vector, align
	for i, hint := range a.Facts.Hints {
		a.Facts.Hints[i] = m.SymbolName(hint)
	}
	feature := "unaligned-scalar-mem"
	if vector {
		feature = "unaligned-vector-mem"
	}
	if slices.Contains(m.Signature.Features, feature) || slices.Contains(m.Signature.Features, "fast-unaligned-access") {
		a.Align = 1
	}
}

// describeWhole is describe for an access to that many whole registers.
func (m *Machine) describeWhole(a *Access, registers, align int) {
	m.describe(a, true, align)
	a.Span = 64 * registers
	a.permit(anyLaneOrder)
}
