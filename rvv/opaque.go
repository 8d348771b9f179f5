package rvv

import (
	"fmt"
	"slices"
	"strings"

	"github.com/assay-tv/assay/ir/mir"
	"github.com/assay-tv/assay/smt"
)

// An instruction that is in no table, a call for one, is opaque. A proof needs
// the other function to do the very same thing at the same point.

// notInStep is the format of the refusal of an opaque instruction.
const notInStep = "%s, unless both functions can be shown to reach it in the same state,"

// isOpaque reports whether in is in no table.
func (s *side) isOpaque(in *mir.Instr) bool {
	if _, scalar := scalarFormOf(in.Opcode); scalar || isGeneric(in) || in.Opcode == "PseudoRET" {
		return false
	}
	inst, _, _ := decodeAccessOrPseudo(in, s.release)
	return inst == nil
}

func (m *machine) executeOpaque() {
	in := m.at
	if accessesCSR(in, csrVL, csrVTYPE, csrVSTART) {
		m.unsupported("%s on vl, vtype or vstart", in.Opcode)
	}
	if in.Opcode == "AUIPC" && len(in.Args) > 0 && in.Args[0].Kind == mir.Immediate {
		m.unsupported("AUIPC of a number, whose result depends on the size of all code before it,")
	}
	var id string
	switch {
	case m.pair != nil:
		id = m.pair.event(m, m.opaqueFootprint(), opaqueEvent)
	case isCallFrame(in):
		return
	case isPlainCall(in):
		m.calls = append(m.calls, call{in.Opcode + in.Callee(), m.reached})
		id = fmt.Sprint("call ", len(m.calls))
	default:
		m.unsupported(notInStep, in.Opcode)
	}
	if in.IsCall() {
		m.clobber()
	}
	if mayChangeModes(in) {
		m.changeModes(id)
	}
	for n, d := range in.Writes() {
		switch {
		case isUnobserved(d.Reg), d.Reg == "$fflags":
		case in.IsCall() && (d.Reg == "$frm" || d.Reg == "$x2" && m.pair == nil):
		default:
			result := fmt.Sprint(id, ".", n, ".")
			if !d.Reg.IsVirtual() { // two calls in a search need not list the same results
				result = fmt.Sprint(id, ".", d.Reg, ".")
			}
			m.write(d, m.promised(d.Reg, m.shared(result, m.shapeOf(d.Reg))))
		}
	}
	if in.IsBarrier() && len(m.graph.Succs(m.block)) == 0 { // a tail call
		m.leave(nil)
	}
}

// clobber forgets the registers that the current call need not preserve.
func (m *machine) clobber() {
	integers, floats := m.at.Preserves()
	for unit := 1; unit < roundingUnit; unit++ {
		switch {
		case !isPreserved(unit):
			m.file[unit] = slot{lost: true}
		case m.namesSaved[unit/32] && (unit < floatUnits && !integers || unit >= floatUnits && !floats):
			m.unsupported("a callee-saved register around a call that may not preserve it")
		}
	}
}

// findNamedSaved reports whether an operand is a callee-saved integer register, and whether one is such a float register.
func (s *side) findNamedSaved() (named [2]bool) {
	for in := range s.Instrs() {
		for _, o := range slices.Concat(in.Defs, in.Args) {
			if unit, _, ok := physical(o.Reg); ok && unit > threadUnit && unit < vectorUnits && isPreserved(unit) {
				named[unit/32] = true
			}
		}
	}
	return named
}

// changeModes gives frm and vxrm the values that the opaque instruction with that name leaves in them.
func (m *machine) changeModes(id string) {
	m.file[fixedRoundingUnit].value = m.shared(id+" $vxrm", shape{bits: 64})
	m.file[fixedRoundingUnit].lost = false
	// Code that is not strictfp may count on the default mode, so no counterexample should rest on another.
	if m.pair != nil || !m.signature.DefaultRounding {
		mode := m.shared(id+" $frm", shape{bits: 3}).bits
		if m.at.IsCall() {
			mode = m.validRounding(mode)
		}
		m.file[roundingUnit] = slot{value: value{datum: m.defined(m.ZExt(mode, 64))}}
	}
}

// promised extends the value that a call leaves in r, if the callee's declaration says that it is extended.
func (m *machine) promised(r mir.Reg, v value) value {
	if e, ok := m.signature.Callees[m.at.Callee()]; ok && e.Reg == r {
		v.datum = m.widen(m.low(v.datum, e.Bits), 64, e.Signed)
	}
	return v
}

func (m *machine) opaqueFootprint() footprint {
	in := m.at
	f := footprint{name: in.Opcode + " " + strings.Join(in.Flags, " ") + in.Memory}
	// A callee or a signal handler may use these without an operand that says so.
	for _, r := range []mir.Reg{"$frm", "$x2", "$x3", "$x4"} {
		f.scalars = append(f.scalars, m.readScalar(mir.Use(r), 64))
	}
	for _, unit := range m.reserved {
		f.scalars = append(f.scalars, m.readScalar(mir.Use(mir.Reg(unitName(unit))), 64))
	}
	if accessesCSR(in, csrVXRM, csrVCSR) {
		f.scalars = append(f.scalars, m.readScalar(mir.Use("$vxrm"), 64))
	}
	for _, o := range slices.Concat(in.Defs, in.Args) {
		if o.Kind != mir.Annotation && !o.Reg.IsVirtual() {
			f.name += fmt.Sprint(", ", o, o.IsUse())
		} else if o.Kind == mir.Register {
			// What the opcode asks of a register is not known, but the source's class is enough.
			class, _ := registersOf(m.Function, o.Reg)
			f.name, f.classes = f.name+", "+m.shapeOf(o.Reg).String(), append(f.classes, class)
		}
		// In any other instruction, the opcode settles these.
		if o.Kind == mir.Register && isInlineAsm(in) {
			f.name += fmt.Sprint(o.Flags&(mir.Def|mir.ImplicitDef|mir.EarlyClobber), o.Text)
		}
	}
	var vectors []*vector
	for _, o := range in.Args {
		if !o.IsUse() || o.Reg == mir.NoReg || o.Reg == "$fflags" {
			continue
		}
		if v := m.read(o); v.vec != nil {
			vectors = append(vectors, v.vec)
		} else {
			f.scalars = append(f.scalars, v.datum)
		}
	}
	f.lane = func(k *smt.Term) (enabled datum, inputs []datum) {
		for _, v := range vectors {
			inputs = append(inputs, m.choose(m.Ult(k, m.lanes(v.registers, 8)), m.lane(v, 8, k), m.defined(m.BV(8, 0))))
		}
		return m.flag(m.True()), inputs
	}
	return f
}

// In a search for a counterexample, a callee ignores its arguments and leaves
// memory alone. It returns anything, and may change the rounding modes. That is
// one of the things that it can do, so such a search never proves.

// call is one execution of a call in such a search.
type call struct {
	callee  string
	reached *smt.Term
}

func isCallFrame(in *mir.Instr) bool {
	return in.Opcode == "ADJCALLSTACKDOWN" || in.Opcode == "ADJCALLSTACKUP"
}

// isPlainCall reports whether in calls a function of the program, as opposed to a routine whose result a pass may know.
func isPlainCall(in *mir.Instr) bool {
	return in.Callee() != "" || strings.HasPrefix(in.Opcode, "PseudoCALLIndirect")
}

// sameCalls returns whether two runs make the same calls.
func (w *world) sameCalls(s, t []call) *smt.Term {
	same := w.Bool(len(s) == len(t))
	for i := range min(len(s), len(t)) {
		same = w.And(same, w.Bool(s[i].callee == t[i].callee), w.Eq(s[i].reached, t[i].reached))
	}
	return same
}

// isPreserved reports whether a function must leave a register as it found it.
func isPreserved(unit int) bool {
	n := unit % 32
	saved := n == 8 || n == 9 || 18 <= n && n <= 27
	return unit == roundingUnit || unit < vectorUnits && saved || stackUnit <= unit && unit <= threadUnit
}
