package rvv

import (
	"fmt"
	"math/bits"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/assay-tv/assay/ir/mir"
	"github.com/assay-tv/assay/ir/mir/pseudo"
	"github.com/assay-tv/assay/smt"
)

// shape is the size of a register: a number of vector registers, or else of bits.
type shape struct{ registers, bits int }

func (s shape) String() string { return fmt.Sprintf("%d registers or %d bits", s.registers, s.bits) }

func (v value) shape() shape {
	if v.vec != nil {
		return shape{registers: v.vec.registers}
	}
	return shape{bits: v.bits.Width()}
}

var (
	subRegister = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?:%subreg\.)?sub_vrm([124])_([0-7])$`) })
	// pseudoInitUndef matches what releases before 20 have in place of INIT_UNDEF.
	pseudoInitUndef = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^PseudoRVVInitUndefM[1248]$`) })
	physicalName    = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\$([xfv])([0-9]|[12][0-9]|3[01])(|_[hfd]|m[248])$`) })
)

// The units of a registerFile: x0 to x31, f0 to f31, v0 to v31, frm and vxrm.
const (
	floatUnits        = 32
	vectorUnits       = 64
	roundingUnit      = 96
	fixedRoundingUnit = 97
	stackUnit         = 2
	threadUnit        = 4
	frameUnit         = 8
	baseUnit          = 9
)

// registerFile holds the physical registers.
type registerFile [fixedRoundingUnit + 1]slot

// slot is one physical register. The zero slot still holds what it held on entry.
type slot struct {
	value
	part int  // which register of the vector it is
	bits int  // how many bits of a float register were written, or 0
	lost bool // a call or a loop has left something unknown in it
}

// physical returns the first unit and the shape of a physical register.
func physical(r mir.Reg) (unit int, s shape, ok bool) {
	if r == "" || r.IsVirtual() {
		return 0, shape{}, false
	}
	m := physicalName().FindStringSubmatch(string(r))
	if head, rest, tuple := strings.Cut(string(r), "_v"); tuple { // as in $v8m2_v10m2
		unit, s, ok = physical(mir.Reg(head))
		next, more, known := physical(mir.Reg("$v" + rest))
		return unit, shape{registers: s.registers + more.registers},
			ok && known && s.registers > 0 && next == unit+s.registers && s.registers+more.registers <= 8
	}
	if r == "$vxrm" {
		return fixedRoundingUnit, shape{bits: 64}, true
	}
	if m == nil {
		return roundingUnit, shape{bits: 64}, r == "$frm"
	}
	n, _ := strconv.Atoi(m[2])
	switch m[1] + m[3] {
	case "x":
		return n, shape{bits: 64}, true
	case "f_h", "f_f", "f_d":
		return floatUnits + n, shape{bits: 16 << strings.Index("hfd", m[3][1:])}, true
	case "v":
		return vectorUnits + n, shape{registers: 1}, true
	case "vm2", "vm4", "vm8":
		size := int(m[3][1] - '0')
		return vectorUnits + n, shape{registers: size}, n%size == 0
	}
	return 0, shape{}, false
}

// overlap reports whether two operands share a physical register.
func overlap(x, y mir.Reg) bool {
	first, xShape, xKnown := physical(x)
	second, yShape, yKnown := physical(y)
	return xKnown && yKnown && first < second+max(yShape.registers, 1) && second < first+max(xShape.registers, 1)
}

func unitName(unit int) string {
	switch unit {
	case roundingUnit:
		return "$frm"
	case fixedRoundingUnit:
		return "$vxrm"
	}
	return "$" + "xfv"[unit/32:unit/32+1] + strconv.Itoa(unit%32)
}

// slot returns a unit of file, making up its value on entry if need be. A
// vector that is first read as a group of that size becomes one input.
func (w *world) slot(file *registerFile, unit, registers int) slot {
	if file[unit] != (slot{}) {
		return file[unit]
	}
	if w.entry[unit] == (slot{}) {
		w.newInput(unit, registers)
	}
	return w.entry[unit]
}

func (w *world) newInput(unit, registers int) {
	name := unitName(unit)
	if unit < vectorUnits || unit >= roundingUnit {
		w.entry[unit].datum = w.defined(w.scalarInput(name))
		w.inputs = append(w.inputs, input{name, unit, w.entry[unit].value})
		return
	}
	for _, s := range w.entry[unit : unit+registers] {
		if s.vec != nil {
			registers = 1
		}
	}
	if registers > 1 && bits.OnesCount(uint(registers)) == 1 && unit%registers == 0 {
		name += "m" + strconv.Itoa(registers)
	}
	v := value{vec: w.arbitraryVector(name, registers)}
	for i := range registers {
		w.entry[unit+i] = slot{value: v, part: i}
	}
	w.inputs = append(w.inputs, input{name, unit, v})
}

func (w *world) scalarInput(name string) *smt.Term {
	switch name {
	case "$frm":
		return w.validRounding(w.variable(name, 3))
	case "$vxrm":
		return w.ZExt(w.variable(name, 2), 64)
	}
	for _, e := range w.signature.Extended {
		if string(e.Reg) == name {
			return w.extend(w.variable(name, e.Bits), 64, e.Signed)
		}
	}
	return w.variable(name, 64)
}

// readPhysical returns false if the register's value is lost, or is a float that
// is wider than s and so may lack the NaN box that the hardware looks for.
func (w *world) readPhysical(file *registerFile, unit int, s shape) (value, bool) {
	if unit == 0 {
		return value{datum: w.defined(w.BV(64, 0))}, true
	}
	first := w.slot(file, unit, s.registers)
	if first.lost || first.bits > s.bits && s.registers == 0 {
		return value{}, false
	}
	if s.registers == 0 {
		return value{datum: w.low(first.datum, s.bits)}, true
	}
	pieced, whole := w.poisonVector(s.registers), true
	for i := range s.registers {
		next := w.slot(file, unit+i, 1)
		if next.lost {
			return value{}, false
		}
		pieced = w.insert(pieced, w.slice(next.vec, next.part, 1), i)
		whole = whole && next.vec == first.vec && next.part == first.part+i
	}
	if whole {
		return value{vec: w.slice(first.vec, first.part, s.registers)}, true
	}
	return value{vec: pieced}, true
}

func (w *world) writePhysical(file *registerFile, unit int, v value) {
	if v.vec == nil {
		width := v.bits.Width()
		if width < 64 { // a narrow float is boxed in ones
			v.datum = w.join([]datum{v.datum, w.defined(w.AllOnes(64 - width))})
		}
		if file[unit] = (slot{value: v}); unit >= floatUnits && unit < vectorUnits {
			file[unit].bits = width
		}
		return
	}
	for i := range v.vec.registers {
		file[unit+i] = slot{value: v, part: i}
	}
}

// mergeFiles changes into to hold other's registers where c holds.
func (w *world) mergeFiles(c *smt.Term, other, into *registerFile) {
	for unit := range into {
		if other[unit] == into[unit] {
			continue
		}
		x, y := w.slot(other, unit, 1), w.slot(into, unit, 1)
		if x.lost || y.lost {
			into[unit] = slot{lost: true}
			continue
		}
		if x.vec != nil {
			x.vec, y.vec = w.slice(x.vec, x.part, 1), w.slice(y.vec, y.part, 1)
		}
		into[unit] = slot{value: w.chooseValue(c, x.value, y.value), bits: max(x.bits, y.bits)}
	}
}

func (m *machine) shapeOf(r mir.Reg) shape {
	if r.IsVirtual() {
		s, ok := registersOfClass(m.Classes[r])
		if !ok {
			m.unsupported("register class %q", m.Classes[r])
		}
		return s.shape
	}
	_, s, ok := physical(r)
	if !ok {
		m.unsupported("%s as an operand of %s", r, m.at.Opcode)
	}
	return s
}

// lostValue is the format of the refusal of a register that readPhysical cannot read.
const lostValue = "a value of %s that crosses a call or a loop, or was written as a wider float,"

// read returns the value of a register operand.
func (m *machine) read(o mir.Operand) value {
	if !o.IsUse() {
		m.unsupported("%s in place of a register", o)
	}
	v, ok := m.virtual[o.Reg]
	if m.isUndefinedOperand(o) {
		v, ok = m.undefinedValue("operand of "+m.resultName(), m.shapeOf(o.Reg)), true
	} else if !o.Reg.IsVirtual() {
		unit, _, _ := physical(o.Reg)
		v, ok = m.readPhysical(&m.file, unit, m.shapeOf(o.Reg))
	}
	if !ok {
		m.unsupported(lostValue, o.Reg)
	}
	if o.Sub != "" {
		first, registers := m.subRegister(o.Sub, v)
		return value{vec: m.slice(v.vec, first, registers)}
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
func (m *machine) subRegister(index string, v value) (first, registers int) {
	first, registers, ok := parseSubRegister(index)
	if !ok || v.vec == nil || first+registers > v.vec.registers {
		m.unsupported("subregister %s of this register", index)
	}
	return first, registers
}

// readVector reads an operand that must span at least the given group.
func (m *machine) readVector(o mir.Operand, group pseudo.LMUL) *vector {
	if o.Reg == mir.NoReg {
		return m.undefinedValue("operand of "+m.resultName(), shape{registers: group.Registers()}).vec
	}
	v := m.read(o)
	if v.vec == nil || v.vec.registers < group.Registers() {
		m.unsupported("%s where %s needs a group of %d vector registers", o, m.at.Opcode, group.Registers())
	}
	return v.vec
}

// readScalar reads a register of that many bits, or an immediate or a symbol in its place.
func (m *machine) readScalar(o mir.Operand, bits int) datum {
	return m.computable(m.readScalarToMove(o, bits))
}

// readScalarToMove is readScalar for an instruction that only passes the bits on.
func (m *machine) readScalarToMove(o mir.Operand, bits int) datum {
	switch {
	case o.Kind == mir.Immediate && bits == 64:
		return m.defined(m.BV(64, uint64(o.Imm)))
	case o.Kind == mir.Symbol && bits == 64:
		return m.defined(m.symbolAddress(o.Text))
	}
	v := m.read(o)
	if v.shape() != (shape{bits: bits}) {
		m.unsupported("%s where %s needs a %d-bit scalar", o, m.at.Opcode, bits)
	}
	return v.datum
}

// write gives a register its value.
func (m *machine) write(o mir.Operand, v value) {
	if o.Sub != "" || m.shapeOf(o.Reg) != v.shape() {
		m.unsupported("%s as a result of this %s", o, m.at.Opcode)
	}
	if v = m.pending().onValue(v); o.Reg.IsVirtual() {
		m.virtual[o.Reg] = m.held(o.Reg, v)
	} else if unit, _, _ := physical(o.Reg); unit != 0 {
		m.writePhysical(&m.file, unit, m.held(o.Reg, v))
	}
	m.trace[len(m.trace)-1].results = append(m.trace[len(m.trace)-1].results, v)
}
