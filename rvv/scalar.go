package rvv

import (
	"slices"
	"strings"

	"github.com/assay-tv/assay/internal/lists"
	"github.com/assay-tv/assay/ir/mir"
	"github.com/assay-tv/assay/ir/mir/pseudo"
	"github.com/assay-tv/assay/semantics/lanes"
	"github.com/assay-tv/assay/smt"
)

// operands returns the explicit operands of the current instruction, after checking how many it has.
func (m *Machine) operands(defs, args int) []mir.Operand {
	explicit := m.At.Explicit()
	if len(m.At.Defs) != defs || len(explicit) != args {
		m.Unsupported("%s with %d results and %d operands", m.At.Opcode, len(m.At.Defs), len(explicit))
	}
	return explicit
}

// integers reads all the operands as 64-bit scalars.
func (m *Machine) integers(defs, args int) []lanes.Datum {
	return lists.Map(m.operands(defs, args), func(o mir.Operand) lanes.Datum { return m.readScalar(o, 64) })
}

// define writes the first result.
func (m *Machine) define(t *smt.Term, inputs ...lanes.Datum) {
	m.write(m.At.Defs[0], lanes.Value{Datum: m.Derived(t, inputs...)})
}

// isGeneric reports whether in has one of the opcodes of [Machine.executeGeneric].
func isGeneric(in *mir.Instr) bool {
	return IsImplicitDef(in) || slices.Contains([]string{"PHI", "COPY", "EXTRACT_SUBREG", "INSERT_SUBREG", "REG_SEQUENCE"}, in.Opcode)
}

// executeGeneric runs the opcodes that every target has, and reports whether this was one.
func (m *Machine) executeGeneric() bool {
	if IsImplicitDef(m.At) {
		m.operands(1, 0)
		m.write(m.At.Defs[0], m.UndefinedValue(m.resultName(), m.ShapeOf(m.At.Defs[0].Reg)))
		return true
	}
	switch in := m.At; in.Opcode {
	case "PHI":
		m.Trace[len(m.Trace)-1].Results = []lanes.Value{m.Virtual[in.Defs[0].Reg]}
	case "COPY":
		source := m.operands(1, 1)[0]
		m.write(in.Defs[0], m.read(source))
	case "EXTRACT_SUBREG":
		args := m.operands(1, 2)
		whole := m.read(args[0])
		first, registers := m.subRegister(args[1].Text, whole)
		m.write(in.Defs[0], lanes.Value{Vec: m.slice(whole.Vec, first, registers)})
	case "INSERT_SUBREG":
		args := m.operands(1, 3)
		m.write(in.Defs[0], m.insertAll(m.read(args[0]), args[1:]))
	case "REG_SEQUENCE":
		args := m.operands(1, len(in.Explicit())&^1)
		m.write(in.Defs[0], m.insertAll(m.UndefinedValue(m.resultName(), m.ShapeOf(in.Defs[0].Reg)), args))
	default:
		return false
	}
	return true
}

// insertAll takes pairs of a register and the subregister index at which to put it.
func (m *Machine) insertAll(into lanes.Value, pairs []mir.Operand) lanes.Value {
	for pair := range slices.Chunk(pairs, 2) {
		first, registers := m.subRegister(pair[1].Text, into)
		into.Vec = m.insert(into.Vec, m.slice(m.readVector(pair[0], pseudo.LMUL(lanes.Log2(registers))), 0, registers), first)
	}
	return into
}

// executeScalar runs the known RV64 opcodes, and reports whether this was one.
func (m *Machine) executeScalar() bool {
	if _, known := scalarFormOf(m.At.Opcode); !known {
		return false
	}
	return m.executeBinary() || m.executeUnary() || m.executeControl() || m.executeAccess() || m.executeFloat()
}

// executeBinary runs ADD, and its forms such as ADDI, ADDW and ADDIW.
func (m *Machine) executeBinary() bool {
	name, word := strings.CutSuffix(m.At.Opcode, "W")
	op := m.arithmetic(strings.TrimSuffix(name, "I"))
	if op == nil {
		name, word = m.At.Opcode, false
		op = m.scalarOnly(name)
	}
	if op == nil {
		return false
	}
	in, width := m.integers(1, 2), 64
	if word {
		width = 32
	} else if strings.HasSuffix(name, "_UW") {
		in[0] = m.widen(m.Low(in[0], 32), 64, false)
	}
	name, in = strings.TrimSuffix(name, "I"), []lanes.Datum{m.Low(in[0], width), m.Low(in[1], width)}
	result := m.combine(name, op, in[0], in[1])
	if strings.HasPrefix(name, "CZERO_") { // it uses only what it selects
		result = m.Spoil(in[1].Undef, m.Choose(m.IsZero(op(m.AllOnes(64), in[1].Bits)), m.Defined(m.BV(64, 0)), in[0]))
	}
	m.write(m.At.Defs[0], lanes.Value{Datum: m.widen(m.takeFlags().onInteger(name, result, in), 64, true)})
	return true
}

// scalarOnly returns the operations that have no vector counterpart, or nil.
func (b terms) scalarOnly(name string) twoOperands {
	zero := b.BV(64, 0)
	bit := func(n *smt.Term) *smt.Term { return b.arithmetic("SLL")(b.BV(64, 1), n) }
	switch name {
	case "SLT", "SLTI":
		return func(x, y *smt.Term) *smt.Term { return b.ZExt(b.FromBool(b.Slt(x, y)), 64) }
	case "SLTU", "SLTIU":
		return func(x, y *smt.Term) *smt.Term { return b.ZExt(b.FromBool(b.Ult(x, y)), 64) }
	case "SH1ADD", "SH2ADD", "SH3ADD":
		return func(x, y *smt.Term) *smt.Term { return b.Add(b.Scale(x, int(name[2]-'0')), y) }
	case "ADD_UW", "SH1ADD_UW", "SH2ADD_UW", "SH3ADD_UW", "SLLI_UW":
		op := b.scalarOnly(name[:len(name)-3])
		if op == nil {
			op = b.arithmetic(name[:3])
		}
		return func(x, y *smt.Term) *smt.Term { return op(b.ZExt(b.ZExt(x, 32), 64), y) }
	case "BSET", "BSETI", "BCLR", "BCLRI", "BINV", "BINVI":
		op := b.logic(map[string]string{"BSET": "OR", "BCLR": "ANDN", "BINV": "XOR"}[name[:4]])
		return func(x, y *smt.Term) *smt.Term { return op(x, bit(y)) }
	case "BEXT", "BEXTI":
		return func(x, y *smt.Term) *smt.Term { return b.And(b.arithmetic("SRL")(x, y), b.BV(64, 1)) }
	case "CZERO_EQZ":
		return func(x, y *smt.Term) *smt.Term { return b.Ite(b.IsZero(y), zero, x) }
	case "CZERO_NEZ":
		return func(x, y *smt.Term) *smt.Term { return b.Ite(b.IsZero(y), x, zero) }
	case "PseudoMovAddr":
		return func(x, y *smt.Term) *smt.Term { return b.Add(b.upperImmediate(x), y) }
	}
	return nil
}

func (b terms) upperImmediate(x *smt.Term) *smt.Term { return b.SExt(b.Scale(b.ZExt(x, 32), 12), 64) }

func (m *Machine) executeUnary() bool {
	var op func(x *smt.Term) *smt.Term
	switch name := m.At.Opcode; name {
	case "LUI":
		op = m.upperImmediate
	case "PseudoMovImm", "PseudoLLA":
		op = func(x *smt.Term) *smt.Term { return x }
	case "SEXT_B", "SEXT_H", "ZEXT_H_RV64":
		narrow := m.Low(m.integers(1, 1)[0], accessBits(name[5]))
		m.write(m.At.Defs[0], lanes.Value{Datum: m.widen(narrow, 64, name[0] == 'S')})
		return true
	case "CLZ", "CTZ", "CPOP", "REV8_RV64", "ORC_B":
		op = func(x *smt.Term) *smt.Term { return m.bitCount(strings.TrimSuffix(name, "_RV64"), x) }
	case "CLZW", "CTZW", "CPOPW":
		word := m.Low(m.integers(1, 1)[0], 32)
		m.define(m.ZExt(m.bitCount(name[:len(name)-1], word.Bits), 64), word)
		return true
	default:
		return false
	}
	in := m.integers(1, 1)
	m.define(op(in[0].Bits), in...)
	return true
}

func accessBits(letter byte) int { return 8 << strings.IndexByte("BHWD", letter) }

// executeAccess runs scalar and whole-register loads and stores.
func (m *Machine) executeAccess() bool {
	name := m.At.Opcode
	if group, kind, ok := pseudo.Whole(name); ok {
		m.accessWhole(group, kind)
		return true
	}
	if !slices.Contains(strings.Fields("LB LBU LH LHU LW LWU LD SB SH SW SD FLH FLW FLD FSH FSW FSD"), name) {
		return false
	}
	name, float := strings.CutPrefix(name, "F")
	width, held := accessBits(name[1]), 64
	if float {
		held = width
	}
	at := func(args []mir.Operand) *Access {
		base, offset := m.readScalar(args[0], 64), m.readScalar(args[1], 64)
		a := m.newAccess(m.Derived(m.Add(base.Bits, offset.Bits), base, offset), width, m.Index(1))
		m.describe(a, false, width/8)
		return a
	}
	if name[0] == 'S' {
		args := m.operands(0, 3)
		data := m.Low(m.readScalarToMove(args[0], held), width)
		m.store(at(args[1:]), func(*smt.Term) lanes.Datum { return data })
		return true
	}
	a := at(m.operands(1, 2))
	a.bytewise = true
	loaded := m.load(a)(m.Index(0))
	m.write(m.At.Defs[0], lanes.Value{Datum: m.widen(loaded, held, len(name) == 2)})
	return true
}
