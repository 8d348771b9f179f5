package rvv

import (
	"strings"

	"github.com/assay-tv/assay/ir/mir"
	"github.com/assay-tv/assay/ir/mir/pseudo"
	"github.com/assay-tv/assay/semantics/lanes"
	"github.com/assay-tv/assay/smt"
)

// scalarFloat is a scalar floating-point opcode, in terms of the vector family that computes the same.
type scalarFloat struct {
	family   string // empty for a move of the bits
	operands int
	from, to scalarType
	rounds   bool
}

// raises reports whether the opcode can raise an exception.
func (f scalarFloat) raises() bool {
	exact := f.from == scalarType{32, true} && f.to.bits == 64
	return !exact && f.family != "" && f.family != "VFCLASS" && !strings.HasPrefix(f.family, "VFSGNJ")
}

// scalarType is a float format or an integer width, as an opcode names it.
type scalarType struct {
	bits    int
	integer bool
}

// held returns the width of the register that holds the type.
func (t scalarType) held() int {
	if t.integer {
		return 64
	}
	return t.bits
}

func parseScalarType(name string) (scalarType, bool) {
	t, ok := map[string]scalarType{
		"H": {16, false}, "S": {32, false}, "D": {64, false}, "W": {32, true}, "WU": {32, true}, "L": {64, true}, "LU": {64, true},
	}[name]
	return t, ok
}

func parseScalarFloat(opcode string) (f scalarFloat, ok bool) {
	parts := strings.Split(opcode, "_")
	if len(parts) == 3 {
		return parseConversion(parts[0], parts[1], parts[2])
	}
	f.from, ok = parseScalarType(parts[len(parts)-1])
	if !ok || f.from.integer || len(parts) != 2 {
		return f, false
	}
	f.family, f.operands, f.to = "V"+parts[0], 2, f.from
	switch parts[0] {
	case "FMIN", "FMAX", "FSGNJ", "FSGNJN", "FSGNJX":
	case "FADD", "FSUB", "FMUL", "FDIV":
		f.rounds = true
	case "FSQRT":
		f.operands, f.rounds = 1, true
	case "FMADD", "FMSUB", "FNMADD", "FNMSUB":
		f.family, f.operands, f.rounds = strings.NewReplacer("ADD", "ACC", "SUB", "SAC").Replace(f.family), 3, true
	case "FEQ", "FLT", "FLE":
		f.family, f.to = "VM"+parts[0], scalarType{1, true}
	case "FCLASS":
		f.operands, f.to = 1, scalarType{64, true}
	default:
		return f, false
	}
	return f, true
}

func parseConversion(name, to, from string) (scalarFloat, bool) {
	if name == "FMV" {
		float, ok := parseScalarType(strings.ReplaceAll(strings.Replace(to+from, "X", "", 1), "W", "S"))
		f := scalarFloat{operands: 1, from: float, to: float}
		f.from.integer, f.to.integer = from == "X", to == "X"
		return f, ok && !float.integer && f.from.integer != f.to.integer && to != "S" && from != "S"
	}
	letters := func(t scalarType, name string) string {
		if t.integer {
			return "X" + name[1:]
		}
		return "F"
	}
	result, resultKnown := parseScalarType(to)
	operand, operandKnown := parseScalarType(from)
	if name != "FCVT" || !resultKnown || !operandKnown || result.integer && operand.integer || to == from {
		return scalarFloat{}, false
	}
	return scalarFloat{"VFCVT_" + letters(result, to) + "_" + letters(operand, from), 1, operand, result, true}, true
}

func (m *Machine) executeFloat() bool {
	f, ok := parseScalarFloat(m.At.Opcode)
	if !ok {
		return false
	}
	unit, count := &floatUnit{World: m.World, abstract: m.env != nil}, f.operands
	if f.rounds {
		count++
	}
	args := m.operands(1, count)
	var inputs []lanes.Datum
	for _, o := range args[:f.operands] {
		inputs = append(inputs, m.Low(m.readScalar(o, f.from.held()), f.from.bits))
	}
	effect := Footprint{Name: m.At.Opcode, Scalars: inputs}
	if f.rounds {
		mode := args[f.operands]
		if mode.Kind != mir.Immediate || mode.Imm < 0 || mode.Imm > 4 && mode.Imm != pseudo.DynamicRounding {
			m.Unsupported("rounding mode %s", mode)
		}
		unit.rounding = m.roundingFor(mode.Imm)
		effect.Scalars = append(effect.Scalars, m.Defined(unit.rounding))
	}
	strict := m.raises(f.raises())
	if strict && m.env != nil {
		m.env.Event(m, effect, FlagsEvent)
	} else if strict {
		unit.raising()
	}
	result := inputs[0].Bits
	if f.family != "" {
		result = unit.lane(f.family, f.to.bits, bitsOf(inputs))
	}
	if unit.flags != nil {
		m.raise(unit, m.Flag(m.True()), inputs...)
	}
	var floats []*smt.Term
	if !f.from.integer {
		floats = bitsOf(inputs)
	}
	if !f.to.integer {
		floats = append(floats, result)
	}
	held := m.Derived(m.Extend(result, f.to.held(), f.to.bits > 1), inputs...)
	m.write(m.At.Defs[0], lanes.Value{Datum: m.takeFlags().onFloat(held, floats)})
	return true
}

// raise adds the exceptions that unit has collected to fflags, if a lane is active.
func (m *Machine) raise(unit *floatUnit, active lanes.Datum, inputs ...lanes.Datum) {
	m.warn("overflow and underflow flags are approximate next to the greatest and the least normal number")
	happens := m.Both(m.Flag(m.Reached), active)
	m.FFlags = m.Pick(happens, m.Derived(m.Or(m.FFlags.Bits, unit.flags), append(inputs, m.FFlags)...), m.FFlags)
	m.ApproximateFlags = m.Or(m.ApproximateFlags, m.And(m.Maybe(happens), unit.doubt))
}
