package rvv

import (
	"slices"
	"strings"

	"github.com/assay-tv/assay/ir/mir"
	"github.com/assay-tv/assay/ir/mir/pseudo"
	"github.com/assay-tv/assay/smt"
)

// operands returns the explicit operands of the current instruction, after checking how many it has.
func (m *machine) operands(defs, args int) []mir.Operand {
	explicit := m.at.Explicit()
	if len(m.at.Defs) != defs || len(explicit) != args {
		m.unsupported("%s with %d results and %d operands", m.at.Opcode, len(m.at.Defs), len(explicit))
	}
	return explicit
}

// integers reads all the operands as 64-bit scalars.
func (m *machine) integers(defs, args int) []datum {
	var out []datum
	for _, o := range m.operands(defs, args) {
		out = append(out, m.readScalar(o, 64))
	}
	return out
}

// define writes the first result.
func (m *machine) define(t *smt.Term, inputs ...datum) {
	m.write(m.at.Defs[0], value{datum: m.derived(t, inputs...)})
}

// isGeneric reports whether in has one of the opcodes of [machine.executeGeneric].
func isGeneric(in *mir.Instr) bool {
	return isImplicitDef(in) || slices.Contains([]string{"PHI", "COPY", "EXTRACT_SUBREG", "INSERT_SUBREG", "REG_SEQUENCE"}, in.Opcode)
}

// executeGeneric runs the opcodes that every target has, and reports whether this was one.
func (m *machine) executeGeneric() bool {
	if isImplicitDef(m.at) {
		m.operands(1, 0)
		m.write(m.at.Defs[0], m.undefinedValue(m.resultName(), m.shapeOf(m.at.Defs[0].Reg)))
		return true
	}
	switch in := m.at; in.Opcode {
	case "PHI":
		m.trace[len(m.trace)-1].results = []value{m.virtual[in.Defs[0].Reg]}
	case "COPY":
		source := m.operands(1, 1)[0]
		m.write(in.Defs[0], m.read(source))
	case "EXTRACT_SUBREG":
		args := m.operands(1, 2)
		whole := m.read(args[0])
		first, registers := m.subRegister(args[1].Text, whole)
		m.write(in.Defs[0], value{vec: m.slice(whole.vec, first, registers)})
	case "INSERT_SUBREG":
		args := m.operands(1, 3)
		m.write(in.Defs[0], m.insertAll(m.read(args[0]), args[1:]))
	case "REG_SEQUENCE":
		args := m.operands(1, len(in.Explicit())&^1)
		m.write(in.Defs[0], m.insertAll(m.undefinedValue(m.resultName(), m.shapeOf(in.Defs[0].Reg)), args))
	default:
		return false
	}
	return true
}

// insertAll takes pairs of a register and the subregister index at which to put it.
func (m *machine) insertAll(into value, pairs []mir.Operand) value {
	for pair := range slices.Chunk(pairs, 2) {
		first, registers := m.subRegister(pair[1].Text, into)
		into.vec = m.insert(into.vec, m.slice(m.readVector(pair[0], pseudo.LMUL(log2(registers))), 0, registers), first)
	}
	return into
}

// executeScalar runs the known RV64 opcodes, and reports whether this was one.
func (m *machine) executeScalar() bool {
	if _, known := scalarFormOf(m.at.Opcode); !known {
		return false
	}
	return m.executeBinary() || m.executeUnary() || m.executeControl() || m.executeAccess() || m.executeFloat()
}

// executeBinary runs ADD, and its forms such as ADDI, ADDW and ADDIW.
func (m *machine) executeBinary() bool {
	name, word := strings.CutSuffix(m.at.Opcode, "W")
	op := m.arithmetic(strings.TrimSuffix(name, "I"))
	if op == nil {
		name, word = m.at.Opcode, false
		op = m.scalarOnly(name)
	}
	if op == nil {
		return false
	}
	in, width := m.integers(1, 2), 64
	if word {
		width = 32
	} else if strings.HasSuffix(name, "_UW") {
		in[0] = m.widen(m.low(in[0], 32), 64, false)
	}
	name, in = strings.TrimSuffix(name, "I"), []datum{m.low(in[0], width), m.low(in[1], width)}
	result := m.combine(name, op, in[0], in[1])
	if strings.HasPrefix(name, "CZERO_") { // it uses only what it selects
		result = m.spoil(in[1].undef, m.choose(m.IsZero(op(m.AllOnes(64), in[1].bits)), m.defined(m.BV(64, 0)), in[0]))
	}
	m.write(m.at.Defs[0], value{datum: m.widen(m.takeFlags().onInteger(name, result, in), 64, true)})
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
		return func(x, y *smt.Term) *smt.Term { return b.Add(b.scale(x, int(name[2]-'0')), y) }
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

func (b terms) upperImmediate(x *smt.Term) *smt.Term { return b.SExt(b.scale(b.ZExt(x, 32), 12), 64) }

func (m *machine) executeUnary() bool {
	var op func(x *smt.Term) *smt.Term
	switch name := m.at.Opcode; name {
	case "LUI":
		op = m.upperImmediate
	case "PseudoMovImm", "PseudoLLA":
		op = func(x *smt.Term) *smt.Term { return x }
	case "SEXT_B", "SEXT_H", "ZEXT_H_RV64":
		narrow := m.low(m.integers(1, 1)[0], accessBits(name[5]))
		m.write(m.at.Defs[0], value{datum: m.widen(narrow, 64, name[0] == 'S')})
		return true
	case "CLZ", "CTZ", "CPOP", "REV8_RV64", "ORC_B":
		op = func(x *smt.Term) *smt.Term { return m.bitCount(strings.TrimSuffix(name, "_RV64"), x) }
	case "CLZW", "CTZW", "CPOPW":
		word := m.low(m.integers(1, 1)[0], 32)
		m.define(m.ZExt(m.bitCount(name[:len(name)-1], word.bits), 64), word)
		return true
	default:
		return false
	}
	in := m.integers(1, 1)
	m.define(op(in[0].bits), in...)
	return true
}

func accessBits(letter byte) int { return 8 << strings.IndexByte("BHWD", letter) }

// executeAccess runs scalar and whole-register loads and stores.
func (m *machine) executeAccess() bool {
	name := m.at.Opcode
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
	at := func(args []mir.Operand) *access {
		base, offset := m.readScalar(args[0], 64), m.readScalar(args[1], 64)
		a := m.newAccess(m.derived(m.Add(base.bits, offset.bits), base, offset), width, m.index(1))
		m.describe(a, false, width/8)
		return a
	}
	if name[0] == 'S' {
		args := m.operands(0, 3)
		data := m.low(m.readScalarToMove(args[0], held), width)
		m.store(at(args[1:]), func(*smt.Term) datum { return data })
		return true
	}
	a := at(m.operands(1, 2))
	a.bytewise = true
	loaded := m.load(a)(m.index(0))
	m.write(m.at.Defs[0], value{datum: m.widen(loaded, held, len(name) == 2)})
	return true
}
