package rvv

import (
	"cmp"
	"fmt"
	"math/bits"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/assay-tv/assay/ir/mir"
	"github.com/assay-tv/assay/ir/mir/pseudo"
	"github.com/assay-tv/assay/semantics/lanes"
	"github.com/assay-tv/assay/smt"
)

// Shape is the size of a register: a number of vector registers, or else of bits.
type Shape struct{ Registers, Bits int }

func (s Shape) String() string { return fmt.Sprintf("%d registers or %d bits", s.Registers, s.Bits) }

func valueShape(v lanes.Value) Shape {
	if v.Vec != nil {
		return Shape{Registers: v.Vec.Registers}
	}
	return Shape{Bits: v.Bits.Width()}
}

var (
	subRegister = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?:%subreg\.)?sub_vrm([124])_([0-7])$`) })
	// pseudoInitUndef matches what releases before 20 have in place of INIT_UNDEF.
	pseudoInitUndef = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^PseudoRVVInitUndefM[1248]$`) })
	physicalName    = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^\$([xfv])([0-9]|[12][0-9]|3[01])(|_[hfd]|m[248])$`)
	})
)

// The units of a RegisterFile: x0 to x31, f0 to f31, v0 to v31, frm and vxrm.
const (
	FloatUnits        = 32
	VectorUnits       = 64
	RoundingUnit      = 96
	FixedRoundingUnit = 97
	StackUnit         = 2
	threadUnit        = 4
	FrameUnit         = 8
	BaseUnit          = 9
)

// RegisterFile holds the physical registers.
type RegisterFile [FixedRoundingUnit + 1]Slot

// Slot is one physical register. The zero slot still holds what it held on entry.
type Slot struct {
	lanes.Value
	part int  // which register of the vector it is
	bits int  // how many bits of a float register were written, or 0
	Lost bool // a call or a loop has left something unknown in it
}

// Physical returns the first unit and the shape of a physical register.
func Physical(r mir.Reg) (unit int, s Shape, ok bool) {
	if r == "" || r.IsVirtual() {
		return 0, Shape{}, false
	}
	m := physicalName().FindStringSubmatch(string(r))
	if head, rest, tuple := strings.Cut(string(r), "_v"); tuple { // as in $v8m2_v10m2
		unit, s, ok = Physical(mir.Reg(head))
		next, more, known := Physical(mir.Reg("$v" + rest))
		return unit, Shape{Registers: s.Registers + more.Registers},
			ok && known && s.Registers > 0 && next == unit+s.Registers && s.Registers+more.Registers <= 8
	}
	if r == "$vxrm" {
		return FixedRoundingUnit, Shape{Bits: 64}, true
	}
	if m == nil {
		return RoundingUnit, Shape{Bits: 64}, r == "$frm"
	}
	n, _ := strconv.Atoi(m[2])
	switch m[1] + m[3] {
	case "x":
		return n, Shape{Bits: 64}, true
	case "f_h", "f_f", "f_d":
		return FloatUnits + n, Shape{Bits: 16 << strings.Index("hfd", m[3][1:])}, true
	case "v":
		return VectorUnits + n, Shape{Registers: 1}, true
	case "vm2", "vm4", "vm8":
		size := int(m[3][1] - '0')
		return VectorUnits + n, Shape{Registers: size}, n%size == 0
	}
	return 0, Shape{}, false
}

// Overlap reports whether two operands share a physical register.
func Overlap(x, y mir.Reg) bool {
	first, xShape, xKnown := Physical(x)
	second, yShape, yKnown := Physical(y)
	return xKnown && yKnown && first < second+max(yShape.Registers, 1) && second < first+max(xShape.Registers, 1)
}

// UnitName returns the name of a unit of a [RegisterFile], such as "$x10".
func UnitName(unit int) string {
	switch unit {
	case RoundingUnit:
		return "$frm"
	case FixedRoundingUnit:
		return "$vxrm"
	}
	return "$" + "xfv"[unit/32:unit/32+1] + strconv.Itoa(unit%32)
}

// slot returns a unit of file, making up its value on entry if need be. A
// vector that is first read as a group of that size becomes one input.
func (w *World) slot(file *RegisterFile, unit, registers int) Slot {
	if file[unit] != (Slot{}) {
		return file[unit]
	}
	if w.entry[unit] == (Slot{}) {
		w.newInput(unit, registers)
	}
	return w.entry[unit]
}

func (w *World) newInput(unit, registers int) {
	name := UnitName(unit)
	if unit < VectorUnits || unit >= RoundingUnit {
		w.entry[unit].Datum = w.Defined(w.scalarInput(name))
		w.Inputs = append(w.Inputs, Input{name, unit, w.entry[unit].Value})
		return
	}
	for _, s := range w.entry[unit : unit+registers] {
		if s.Vec != nil {
			registers = 1
		}
	}
	if registers > 1 && bits.OnesCount(uint(registers)) == 1 && unit%registers == 0 {
		name += "m" + strconv.Itoa(registers)
	}
	v := lanes.Value{Vec: w.ArbitraryVector(name, registers)}
	for i := range registers {
		w.entry[unit+i] = Slot{Value: v, part: i}
	}
	w.Inputs = append(w.Inputs, Input{name, unit, v})
}

func (w *World) scalarInput(name string) *smt.Term {
	switch name {
	case "$frm":
		return w.validRounding(w.Variable(name, 3))
	case "$vxrm":
		return w.ZExt(w.Variable(name, 2), 64)
	}
	for _, e := range w.Signature.Extended {
		if string(e.Reg) == name {
			return w.Extend(w.Variable(name, e.Bits), 64, e.Signed)
		}
	}
	return w.Variable(name, 64)
}

// ReadPhysical returns false if the register's value is lost, or is a float that
// is wider than s and so may lack the NaN box that the hardware looks for.
func (w *World) ReadPhysical(file *RegisterFile, unit int, s Shape) (lanes.Value, bool) {
	if unit == 0 {
		return lanes.Value{Datum: w.Defined(w.BV(64, 0))}, true
	}
	first := w.slot(file, unit, s.Registers)
	if first.Lost || first.bits > s.Bits && s.Registers == 0 {
		return lanes.Value{}, false
	}
	if s.Registers == 0 {
		return lanes.Value{Datum: w.Low(first.Datum, s.Bits)}, true
	}
	pieced, whole := w.PoisonVector(s.Registers), true
	for i := range s.Registers {
		next := w.slot(file, unit+i, 1)
		if next.Lost {
			return lanes.Value{}, false
		}
		pieced = w.insert(pieced, w.slice(next.Vec, next.part, 1), i)
		whole = whole && next.Vec == first.Vec && next.part == first.part+i
	}
	if whole {
		return lanes.Value{Vec: w.slice(first.Vec, first.part, s.Registers)}, true
	}
	return lanes.Value{Vec: pieced}, true
}

func (w *World) writePhysical(file *RegisterFile, unit int, v lanes.Value) {
	if v.Vec == nil {
		width := v.Bits.Width()
		if width < 64 { // a narrow float is boxed in ones
			v.Datum = w.Join([]lanes.Datum{v.Datum, w.Defined(w.AllOnes(64 - width))})
		}
		file[unit] = (Slot{Value: v})
		if unit >= FloatUnits && unit < VectorUnits {
			file[unit].bits = width
		}
		return
	}
	for i := range v.Vec.Registers {
		file[unit+i] = Slot{Value: v, part: i}
	}
}

// mergeFiles changes into to hold other's registers where c holds.
func (w *World) mergeFiles(c *smt.Term, other, into *RegisterFile) {
	for unit := range into {
		if other[unit] == into[unit] {
			continue
		}
		x, y := w.slot(other, unit, 1), w.slot(into, unit, 1)
		if x.Lost || y.Lost {
			into[unit] = Slot{Lost: true}
			continue
		}
		if x.Vec != nil {
			x.Vec, y.Vec = w.slice(x.Vec, x.part, 1), w.slice(y.Vec, y.part, 1)
		}
		into[unit] = Slot{Value: w.ChooseValue(c, x.Value, y.Value), bits: max(x.bits, y.bits)}
	}
}

// ShapeOf returns the size of a register, and abandons the run if that is not known.
func (m *Machine) ShapeOf(r mir.Reg) Shape {
	if r.IsVirtual() {
		s, ok := registersOfClass(m.Classes[r])
		if !ok {
			m.Unsupported("register class %q", m.Classes[r])
		}
		return s.Shape
	}
	_, s, ok := Physical(r)
	if !ok {
		m.Unsupported("%s as an operand of %s", r, m.At.Opcode)
	}
	return s
}

// LostValue is the format of the refusal of a register that ReadPhysical cannot read.
const LostValue = "a value of %s that crosses a call or a loop, or was written as a wider float,"

// read returns the value of a register operand.
func (m *Machine) read(o mir.Operand) lanes.Value {
	if !o.IsUse() {
		m.Unsupported("%s in place of a register", o)
	}
	v, ok := m.Virtual[o.Reg]
	if m.isUndefinedOperand(o) {
		v, ok = m.UndefinedValue("operand of "+m.resultName(), m.ShapeOf(o.Reg)), true
	} else if !o.Reg.IsVirtual() {
		unit, _, _ := Physical(o.Reg)
		v, ok = m.ReadPhysical(&m.file, unit, m.ShapeOf(o.Reg))
	}
	if !ok {
		m.Unsupported(LostValue, o.Reg)
	}
	if o.Sub != "" {
		first, registers := m.subRegister(o.Sub, v)
		return lanes.Value{Vec: m.slice(v.Vec, first, registers)}
	}
	return v
}

// parseSubRegister returns which registers of a group an index such as sub_vrm2_1 names.
func parseSubRegister(index string) (first, registers int, ok bool) {
	match := subRegister().FindStringSubmatch(index)
	if match == nil {
		return 0, 0, false
	}
	registers = int(match[1][0] - '0')
	return registers * int(match[2][0]-'0'), registers, true
}

// subRegister is parseSubRegister for an index into v.
func (m *Machine) subRegister(index string, v lanes.Value) (first, registers int) {
	first, registers, ok := parseSubRegister(index)
	if !ok || v.Vec == nil || first+registers > v.Vec.Registers {
		m.Unsupported("subregister %s of this register", index)
	}
	return first, registers
}

// readVector reads an operand that must span at least the given group.
func (m *Machine) readVector(o mir.Operand, group pseudo.LMUL) *lanes.Vector {
	if o.Reg == mir.NoReg {
		return m.UndefinedValue("operand of "+m.resultName(), Shape{Registers: group.Registers()}).Vec
	}
	v := m.read(o)
	if v.Vec == nil || v.Vec.Registers < group.Registers() {
		m.Unsupported("%s where %s needs a group of %d vector registers", o, m.At.Opcode, group.Registers())
	}
	return v.Vec
}

// readScalar reads a register of that many bits, or an immediate or a symbol in its place.
func (m *Machine) readScalar(o mir.Operand, bits int) lanes.Datum {
	return m.Computable(m.readScalarToMove(o, bits))
}

// readScalarToMove is readScalar for an instruction that only passes the bits on.
func (m *Machine) readScalarToMove(o mir.Operand, bits int) lanes.Datum {
	switch {
	case o.Kind == mir.Immediate && bits == 64:
		return m.Defined(m.BV(64, uint64(o.Imm)))
	case o.Kind == mir.Symbol && bits == 64:
		return m.Defined(m.symbolAddress(o.Text))
	}
	v := m.read(o)
	if valueShape(v) != (Shape{Bits: bits}) {
		m.Unsupported("%s where %s needs a %d-bit scalar", o, m.At.Opcode, bits)
	}
	return v.Datum
}

// write gives a register its value.
func (m *Machine) write(o mir.Operand, v lanes.Value) {
	if o.Sub != "" || m.ShapeOf(o.Reg) != valueShape(v) {
		m.Unsupported("%s as a result of this %s", o, m.At.Opcode)
	}
	v = m.pending().onValue(v)
	if o.Reg.IsVirtual() {
		m.Virtual[o.Reg] = m.held(o.Reg, v)
	} else if unit, _, _ := Physical(o.Reg); unit != 0 {
		m.writePhysical(&m.file, unit, m.held(o.Reg, v))
	}
	m.Trace[len(m.Trace)-1].Results = append(m.Trace[len(m.Trace)-1].Results, v)
}

// Forget leaves an unknown value in a physical register, so that a read of it is unsupported.
func (m *Machine) Forget(unit int) { m.file[unit] = Slot{Lost: true} }

// Assign replaces the value of a virtual register or a physical scalar one, as an environment does at a loop header.
func (m *Machine) Assign(r mir.Reg, v lanes.Value) {
	switch unit, _, ok := Physical(r); {
	case !ok:
		m.Virtual[r] = v
	case unit == RoundingUnit: // which has three bits
		m.file[unit] = Slot{Value: lanes.Value{Datum: m.Low(m.Low(v.Datum, 3), 64)}}
	default:
		m.file[unit] = Slot{Value: v}
	}
}

// ValueOn returns what an edge brings in a virtual register or a physical scalar one.
func (w *World) ValueOn(e *Edge, r mir.Reg) lanes.Value {
	if unit, _, ok := Physical(r); ok {
		return w.slot(&e.file, unit, 0).Value
	}
	return cmp.Or(e.phis[r], e.Virtual[r])
}
