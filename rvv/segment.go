package rvv

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/assay-tv/assay/ir/mir"
	"github.com/assay-tv/assay/ir/mir/pseudo"
	"github.com/assay-tv/assay/smt"
)

// segmentOpcode splits a segment access around its field count. The rest is an
// ordinary access with the same operands. Fault-only-first forms do not match.
var segmentOpcode = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(PseudoV[LS](?:|S|UX|OX))SEG([2-8])(EI?\d+_V_.*)$`) })

// decodeAccessOrPseudo is [pseudo.Decode] that takes a segment access for the access to one field, and counts its fields.
func decodeAccessOrPseudo(in *mir.Instr, release mir.Release) (inst *pseudo.Inst, fields int, err error) {
	if strings.Contains(in.Opcode, "SEG") {
		if name := segmentOpcode().FindStringSubmatch(in.Opcode); name != nil {
			in = in.Clone()
			in.Opcode, fields = name[1]+name[3], int(name[2][0]-'0')
		}
	}
	inst, err = pseudo.Decode(in, release)
	return inst, fields, err
}

// executeSegment runs a segment load or store as one access for each field, and reports whether this was one.
func (m *machine) executeSegment() bool {
	inst, fields, err := decodeAccessOrPseudo(m.at, m.release)
	if fields == 0 || m.at.IsOrdered() {
		return false
	}
	if inst == nil {
		m.unsupported("%s with these operands (%v)", m.at.Opcode, err)
	}
	op := m.readOperands(inst)
	size := inst.LMUL.Registers()
	tuple := op.passthru
	if inst.Kind == pseudo.Store {
		tuple = op.sources[0].vec
	}
	if tuple.registers < fields*size {
		m.unsupported("%s on fewer than %d registers", m.at.Opcode, fields*size)
	}
	result := m.poisonVector(fields * size)
	for n := range fields {
		field, part := *op, m.slice(tuple, n*size, size)
		if inst.Kind == pseudo.Store {
			field.sources = slices.Concat([]value{{vec: part}}, op.sources[1:])
			m.store(m.fieldAccess(&field, 1, n, fields), func(i *smt.Term) datum { return field.moved(0, i) })
			continue
		}
		field.passthru, field.agnostic = part, m.slice(op.agnostic, n*size, size)
		lanes := field.withTail(op.vl, field.masked(m.load(m.fieldAccess(&field, 0, n, fields))))
		result = m.insert(result, &vector{registers: size, width: inst.SEW, at: func(_ int, i *smt.Term) datum { return lanes(i) }}, n*size)
	}
	if inst.Kind == pseudo.Load {
		m.write(m.at.Defs[0], value{vec: result})
	}
	return true
}

// fieldAccess describes the access to field n, for a pseudo whose base address is that source.
func (m *machine) fieldAccess(op *operation, source, n, fields int) *access {
	a, bytes := m.vectorAccess(op, source), op.inst.SEW/8
	a.base.bits = m.Add(a.base.bits, m.BV(64, uint64(n*bytes)))
	switch {
	case a.offset == nil:
		a.offset = func(i *smt.Term) datum { return m.defined(m.Mul(m.ZExt(i, 64), m.BV(64, uint64(fields*bytes)))) }
	case op.inst.Kind == pseudo.Load:
	case m.pair == nil:
		m.unsupported("%s, unless both functions can be shown to store the same segments,", m.at.Opcode)
	default: // segments that overlap are not stored field by field
		a.field = fmt.Sprint(n, " of ", fields)
	}
	return a
}
