package rvv

import (
	"fmt"
	"slices"
	"strings"

	"github.com/assay-tv/assay/ir/mir"
	"github.com/assay-tv/assay/semantics/lanes"
	"github.com/assay-tv/assay/smt"
)

// An instruction that is in no table, a call for one, is opaque. It is reported
// to the environment as an event, with all that it may read.

// NotInStep is the format of the refusal of an opaque instruction.
const NotInStep = "%s, unless both functions can be shown to reach it in the same state,"

// IsOpaque reports whether in is in no table.
func (s *Code) IsOpaque(in *mir.Instr) bool {
	if _, scalar := scalarFormOf(in.Opcode); scalar || isGeneric(in) || in.Opcode == "PseudoRET" {
		return false
	}
	inst, _, _ := DecodeAccessOrPseudo(in, s.Release)
	return inst == nil
}

func (m *Machine) executeOpaque() {
	in := m.At
	if accessesCSR(in, csrVL, csrVTYPE, csrVSTART) {
		m.Unsupported("%s on vl, vtype or vstart", in.Opcode)
	}
	if in.Opcode == "AUIPC" && len(in.Args) > 0 && in.Args[0].Kind == mir.Immediate {
		m.Unsupported("AUIPC of a number, whose result depends on the size of all code before it,")
	}
	var id string
	switch {
	case m.env != nil:
		id = m.env.Event(m, m.opaqueFootprint(), OpaqueEvent)
	case IsCallFrame(in):
		return
	case isPlainCall(in):
		m.calls++
		id = fmt.Sprint("call ", m.calls, " ", in.Opcode, in.Callee())
		m.Calls = append(m.Calls, Call{id, m.Reached})
	default:
		m.Unsupported(NotInStep, in.Opcode)
	}
	m.lastOpaque = id
	if in.IsCall() {
		m.clobber()
	}
	if mayChangeModes(in) {
		m.changeModes(id)
	}
	for n, d := range in.Writes() {
		switch {
		case isUnobserved(d.Reg), d.Reg == "$fflags":
		case in.IsCall() && (d.Reg == "$frm" || d.Reg == "$x2" && m.env == nil):
		default:
			result := fmt.Sprint(id, ".", n, ".")
			if !d.Reg.IsVirtual() { // two calls in a search need not list the same results
				result = fmt.Sprint(id, ".", d.Reg, ".")
			}
			m.write(d, m.promised(d.Reg, m.Shared(result, m.ShapeOf(d.Reg))))
		}
	}
	if in.IsBarrier() && len(m.CFG.Succs(m.Block)) == 0 { // a tail call
		m.leave(nil)
	}
}

// clobber forgets the registers that the current call need not preserve.
func (m *Machine) clobber() {
	integers, floats := m.At.Preserves()
	for unit := 1; unit < RoundingUnit; unit++ {
		switch {
		case !IsPreserved(unit):
			m.Forget(unit)
		case m.namesSaved[unit/32] && (unit < FloatUnits && !integers || unit >= FloatUnits && !floats):
			m.Unsupported("a callee-saved register around a call that may not preserve it")
		}
	}
}

// findNamedSaved reports whether an operand is a callee-saved integer register, and whether one is such a float register.
func (s *Code) findNamedSaved() (named [2]bool) {
	for in := range s.Instrs() {
		for _, o := range slices.Concat(in.Defs, in.Args) {
			if unit, _, ok := Physical(o.Reg); ok && unit > threadUnit && unit < VectorUnits && IsPreserved(unit) {
				named[unit/32] = true
			}
		}
	}
	return named
}

// changeModes gives frm and vxrm the values that the opaque instruction with that name leaves in them.
func (m *Machine) changeModes(id string) {
	m.file[FixedRoundingUnit].Value = m.Shared(id+" $vxrm", Shape{Bits: 64})
	m.file[FixedRoundingUnit].Lost = false
	// Code that is not strictfp may count on the default mode, so no counterexample should rest on another.
	if m.env != nil || !m.Signature.DefaultRounding {
		mode := m.Shared(id+" $frm", Shape{Bits: 3}).Bits
		if m.At.IsCall() {
			mode = m.validRounding(mode)
		}
		m.file[RoundingUnit] = Slot{Value: lanes.Value{Datum: m.Defined(m.ZExt(mode, 64))}}
	}
}

// promised extends the value that a call leaves in r, if the callee's declaration says that it is extended.
func (m *Machine) promised(r mir.Reg, v lanes.Value) lanes.Value {
	if e, ok := m.Signature.Callees[m.At.Callee()]; ok && e.Reg == r {
		v.Datum = m.widen(m.Low(v.Datum, e.Bits), 64, e.Signed)
	}
	return v
}

func (m *Machine) opaqueFootprint() Footprint {
	in := m.At
	f := Footprint{Name: in.Opcode + " " + strings.Join(in.Flags, " ") + m.SymbolName(in.Memory)}
	// A callee or a signal handler may use these without an operand that says so.
	for _, r := range []mir.Reg{"$frm", "$x2", "$x3", "$x4"} {
		f.Scalars = append(f.Scalars, m.readScalar(mir.Use(r), 64))
	}
	for _, unit := range m.Reserved {
		f.Scalars = append(f.Scalars, m.readScalar(mir.Use(mir.Reg(UnitName(unit))), 64))
	}
	if accessesCSR(in, csrVXRM, csrVCSR) {
		f.Scalars = append(f.Scalars, m.readScalar(mir.Use("$vxrm"), 64))
	}
	for _, o := range slices.Concat(in.Defs, in.Args) {
		if o.Kind != mir.Annotation && !o.Reg.IsVirtual() {
			f.Name += fmt.Sprint(", ", m.SymbolName(o.String()), " ", o.IsUse())
		} else if o.Kind == mir.Register {
			// What the opcode asks of a register is not known, so the footprint lists its class.
			class, _ := registersOf(m.Function, o.Reg)
			f.Name, f.Classes = f.Name+", "+m.ShapeOf(o.Reg).String(), append(f.Classes, class)
		}
		// In any other instruction, the opcode settles these.
		if o.Kind == mir.Register && isInlineAsm(in) {
			f.Name += fmt.Sprint(o.Flags&(mir.Def|mir.ImplicitDef|mir.EarlyClobber), o.Text)
		}
	}
	var vectors []*lanes.Vector
	for _, o := range in.Args {
		if !o.IsUse() || o.Reg == mir.NoReg || o.Reg == "$fflags" {
			continue
		}
		if v := m.read(o); v.Vec != nil {
			vectors = append(vectors, v.Vec)
		} else {
			f.Scalars = append(f.Scalars, v.Datum)
		}
	}
	f.Lane = func(k *smt.Term) (enabled lanes.Datum, inputs []lanes.Datum) {
		for _, v := range vectors {
			inputs = append(inputs, m.Choose(m.Ult(k, m.LaneCount(v.Registers, 8)), m.Lane(v, 8, k), m.Defined(m.BV(8, 0))))
		}
		return m.Flag(m.True()), inputs
	}
	return f
}

// In an exact run, a callee ignores its arguments and leaves
// memory alone. It returns anything, and may change the rounding modes. That is
// one of the things that it can do, so such a run can refute but never prove.

// Call is one execution of a call in an exact run.
type Call struct {
	// Name holds the callee and a number that grows along each path, so copies of a call on different paths may share it.
	Name    string
	Reached *smt.Term
}

// IsCallFrame reports whether in opens or closes the stack frame of a call.
func IsCallFrame(in *mir.Instr) bool {
	return in.Opcode == "ADJCALLSTACKDOWN" || in.Opcode == "ADJCALLSTACKUP"
}

// isPlainCall reports whether in calls a function of the program, as opposed to a routine whose result a pass may know.
func isPlainCall(in *mir.Instr) bool {
	return in.Callee() != "" || strings.HasPrefix(in.Opcode, "PseudoCALLIndirect")
}

// IsPreserved reports whether a function must leave a register as it found it.
func IsPreserved(unit int) bool {
	n := unit % 32
	saved := n == 8 || n == 9 || 18 <= n && n <= 27
	return unit == RoundingUnit || unit < VectorUnits && saved || StackUnit <= unit && unit <= threadUnit
}
