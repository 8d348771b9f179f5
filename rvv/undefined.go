package rvv

import (
	"fmt"
	"slices"

	"github.com/assay-tv/assay/ir/mir"
	"github.com/assay-tv/assay/semantics/lanes"
	"github.com/assay-tv/assay/smt"
)

// An undefined register, as after `%0:vr = IMPLICIT_DEF`, or an agnostic lane,
// holds some value that the core chooses. A machine reads such values in one of two ways.
//
// Without Poisons, it gives them real bits: a symbol that is named after the
// instruction that leaves them undefined. Runs in one world share the symbol of
// one name. The bits also stay marked as undefined for as long as they are only
// moved, and by one instruction at a time. If they are observed with that mark,
// nothing else has depended on them, so the run could have had any bits in their place.
//
// With Poisons, whatever is computed from them is marked too. That gives the
// function more behaviours than it has, so a value that such a run cannot
// produce is one that the function cannot.

// UndefinedValue returns a new undefined value of a shape.
func (m *Machine) UndefinedValue(name string, s Shape) lanes.Value {
	m.undefinedCount[name]++
	name = fmt.Sprint("undefined ", name, " #", m.undefinedCount[name])
	if m.env != nil {
		name = m.env.NameUndefined(m, name)
	}
	if s.Registers == 0 {
		return lanes.Value{Datum: lanes.Datum{Bits: m.Shared(name, s).Bits, Undef: m.True()}}
	}
	bits := m.Shared(name, Shape{Registers: 8}).Vec
	return lanes.Value{Vec: &lanes.Vector{Registers: s.Registers, AnyWidth: true, At: func(width int, i *smt.Term) lanes.Datum {
		return lanes.Datum{Bits: m.Lane(bits, width, i).Bits, Undef: m.True()}
	}}}
}

// resultName names the current instruction in a way that a pass seldom changes.
func (m *Machine) resultName() string {
	if len(m.At.Defs) == 0 {
		return m.At.Opcode
	}
	return string(m.At.Defs[0].Reg)
}

// Computable returns d as the input of a computation.
func (m *Machine) Computable(d lanes.Datum) lanes.Datum {
	if m.Poisons {
		return d
	}
	return m.Defined(d.Bits)
}

// unmarked returns v without its marks of undefined bits.
func (w *World) unmarked(v lanes.Value) lanes.Value {
	if v.Vec == nil {
		return lanes.Value{Datum: w.Defined(v.Bits)}
	}
	return lanes.Value{Vec: &lanes.Vector{
		Registers: v.Vec.Registers, Width: v.Vec.Width, AnyWidth: true, AllDefined: true,
		At:     func(width int, i *smt.Term) lanes.Datum { return w.Defined(w.Lane(v.Vec, width, i).Bits) },
		Origin: func(*smt.Model) *lanes.Vector { return v.Vec },
	}}
}

// held returns v as register r holds it: without marks, if r may be read twice.
func (m *Machine) held(r mir.Reg, v lanes.Value) lanes.Value {
	allDefined := v.Vec == nil && v.Undef.IsFalse() || v.Vec != nil && v.Vec.AllDefined
	if m.Poisons || allDefined || r.IsVirtual() && m.isReadOnce(r) || !r.IsVirtual() && m.isPhysicalReadOnce(r) {
		return v
	}
	return m.unmarked(v)
}

// Definition is where a virtual register is written and read.
type Definition struct {
	At         *mir.Instr
	block      int
	Readers    []int      // the block of each operand that reads it; for a PHI, the predecessor
	Reader     *mir.Instr // the last of them
	phiReaders []int      // those of them that stand for a PHI
}

func (s *Code) findDefinitions() map[mir.Reg]*Definition {
	defs := map[mir.Reg]*Definition{}
	of := func(r mir.Reg) *Definition {
		if defs[r] == nil {
			defs[r] = &Definition{}
		}
		return defs[r]
	}
	for block, b := range s.Blocks {
		for _, in := range b.Instrs {
			for _, d := range in.Writes() {
				if d.Reg.IsVirtual() {
					of(d.Reg).At, of(d.Reg).block = in, block
				}
			}
			for n, a := range in.Args {
				if !a.IsUse() || !a.Reg.IsVirtual() || a.Flags&mir.Undef != 0 || in.IsDebug() {
					continue
				}
				reader := block
				if in.Opcode == "PHI" && n+1 < len(in.Args) {
					reader = s.IndexOf[int(in.Args[n+1].Imm)]
					of(a.Reg).phiReaders = append(of(a.Reg).phiReaders, reader)
				}
				of(a.Reg).Readers, of(a.Reg).Reader = append(of(a.Reg).Readers, reader), in
			}
		}
	}
	return defs
}

// isReadOnce reports whether a virtual register is read at most once each time that it is written.
func (s *Code) isReadOnce(r mir.Reg) bool {
	def := s.Defs[r]
	if len(def.Readers) != 1 {
		return len(def.Readers) == 0
	}
	loop := s.CFG.Loops().Of(def.Readers[0])
	return loop == nil || s.CFG.Loops().Contains(loop, def.block)
}

// isPhysicalReadOnce says the same of a physical register that the current instruction writes.
func (m *Machine) isPhysicalReadOnce(r mir.Reg) bool {
	reads := 0
	for _, in := range m.rest {
		for _, a := range in.Args {
			if a.IsUse() && Overlap(a.Reg, r) {
				reads++
			}
		}
		overwritten := slices.ContainsFunc(in.Writes(), func(d mir.Operand) bool { return d.Reg == r })
		if overwritten || reads > 1 {
			return reads <= 1
		}
	}
	unit, _, _ := Physical(r)
	if last := len(m.rest) - 1; last < 0 || !m.rest[last].IsBarrier() || IsPreserved(unit) {
		reads++ // it is observed without being named
	}
	return reads <= 1 && len(m.CFG.Succs(m.Block)) == 0
}

// IsImplicitDef reports whether in, which may be nil, only makes an undefined value.
func IsImplicitDef(in *mir.Instr) bool {
	return in != nil && (in.Opcode == "IMPLICIT_DEF" || in.Opcode == "INIT_UNDEF" || pseudoInitUndef().MatchString(in.Opcode))
}

// isUndefinedOperand reports whether o reads an undefined value that no other
// operand reads. Passes spell that in several ways, which then get one name.
func (s *Code) isUndefinedOperand(o mir.Operand) bool {
	for range MaxCopies {
		if o.Flags&mir.Undef != 0 {
			return true
		}
		def := s.Defs[o.Reg]
		switch {
		case def == nil || def.At == nil || !IsImplicitDef(def.At) && def.At.Opcode != "COPY" || !s.isReadOnce(o.Reg):
			return false
		case IsImplicitDef(def.At):
			return true
		case len(def.At.Args) == 0:
			return false
		}
		o = def.At.Args[0]
	}
	return false
}

// MaxCopies bounds how far an operand is followed through copies.
const MaxCopies = 8

// isUndefinedPassthru reports whether o says that an instruction has no passthru.
// llc shares one IMPLICIT_DEF among instructions to say that, and ties none of them to another.
func (s *Code) isUndefinedPassthru(o mir.Operand) bool {
	return o.Reg == mir.NoReg || s.isUndefinedOperand(o) || s.Defs[o.Reg] != nil && IsImplicitDef(s.Defs[o.Reg].At)
}
