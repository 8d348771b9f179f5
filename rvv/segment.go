package rvv

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/assay-tv/assay/ir/mir"
	"github.com/assay-tv/assay/ir/mir/pseudo"
	"github.com/assay-tv/assay/semantics/lanes"
	"github.com/assay-tv/assay/smt"
)

// segmentOpcode splits a segment access around its field count. The rest is an
// ordinary access with the same operands. Fault-only-first forms do not match.
var segmentOpcode = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(PseudoV[LS](?:|S|UX|OX))SEG([2-8])(EI?\d+_V_.*)$`)
})

// DecodeAccessOrPseudo is [pseudo.Decode] that takes a segment access for the access to one field, and counts its fields.
func DecodeAccessOrPseudo(in *mir.Instr, release mir.Release) (inst *pseudo.Inst, fields int, err error) {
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
func (m *Machine) executeSegment() bool {
	inst, fields, err := DecodeAccessOrPseudo(m.At, m.Release)
	if fields == 0 || m.At.IsOrdered() {
		return false
	}
	if inst == nil {
		m.Unsupported("%s with these operands (%v)", m.At.Opcode, err)
	}
	op := m.readOperands(inst)
	size := inst.LMUL.Registers()
	tuple := op.Passthru
	if inst.Kind == pseudo.Store {
		tuple = op.Sources[0].Vec
	}
	if tuple.Registers < fields*size {
		m.Unsupported("%s on fewer than %d registers", m.At.Opcode, fields*size)
	}
	result := m.PoisonVector(fields * size)
	for n := range fields {
		field, part := *op, m.slice(tuple, n*size, size)
		if inst.Kind == pseudo.Store {
			field.Sources = slices.Concat([]lanes.Value{{Vec: part}}, op.Sources[1:])
			m.store(m.fieldAccess(&field, 1, n, fields), func(i *smt.Term) lanes.Datum { return field.Moved(0, i) })
			continue
		}
		field.Passthru, field.Agnostic = part, m.slice(op.Agnostic, n*size, size)
		elements := field.withTail(op.VL, field.masked(m.load(m.fieldAccess(&field, 0, n, fields))))
		result = m.insert(result, lanes.NewVector(size, inst.SEW, elements), n*size)
	}
	if inst.Kind == pseudo.Load {
		m.write(m.At.Defs[0], lanes.Value{Vec: result})
	}
	return true
}

// fieldAccess describes the access to field n, for a pseudo whose base address is that source.
func (m *Machine) fieldAccess(op *Operation, source, n, fields int) *Access {
	a, bytes := m.vectorAccess(op, source), op.Inst.SEW/8
	a.Base.Bits = m.Add(a.Base.Bits, m.BV(64, uint64(n*bytes)))
	switch {
	case a.Offset == nil:
		a.Offset = func(i *smt.Term) lanes.Datum { return m.Defined(m.Mul(m.ZExt(i, 64), m.BV(64, uint64(fields*bytes)))) }
	case op.Inst.Kind == pseudo.Load:
	case m.env == nil:
		m.Unsupported("%s, unless both functions can be shown to store the same segments,", m.At.Opcode)
	default: // segments that overlap are not stored field by field
		a.field = fmt.Sprint(n, " of ", fields)
	}
	return a
}
