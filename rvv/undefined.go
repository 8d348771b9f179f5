package rvv

import (
	"fmt"
	"slices"

	"github.com/assay-tv/assay/ir/mir"
	"github.com/assay-tv/assay/smt"
)

// An undefined register, or an agnostic lane, holds some value. The target may
// hold any, and the source any that makes the pair agree. A machine reads such
// values in one of two ways.
//
// To prove, it gives them real bits: a symbol that is named after the
// instruction that leaves them undefined. The two sides share the symbol of one
// name, which is a choice that the source is free to make. The bits also stay
// marked as undefined for as long as they are only moved, and by one instruction
// at a time. If they are observed with that mark, nothing else has depended on
// them, so the source may still take whatever the target has in their place.
//
// To refute, the source treats them as poison: whatever is computed from them
// is marked too. That gives the source more behaviours than it has, so a
// difference that remains is real.

// undefinedValue returns a new undefined value of a shape.
func (m *machine) undefinedValue(name string, s shape) value {
	m.undefinedCount[name]++
	name = fmt.Sprint("undefined ", name, " #", m.undefinedCount[name])
	if m.pair != nil && m == m.pair.src {
		m.undefinedIn[name] = m.block
	} else if block, ok := m.undefinedIn[name]; ok {
		// What the source chooses once cannot follow what the target chooses in each iteration.
		if loop := m.graph.Loops().Of(m.block); loop != nil && !m.graph.Loops().Contains(loop, block) {
			name += " in a loop"
		}
	}
	if s.registers == 0 {
		return value{datum: datum{bits: m.shared(name, s).bits, undef: m.True()}}
	}
	bits := m.shared(name, shape{registers: 8}).vec
	return value{vec: &vector{registers: s.registers, anyWidth: true, at: func(width int, i *smt.Term) datum {
		return datum{bits: m.lane(bits, width, i).bits, undef: m.True()}
	}}}
}

// resultName names the current instruction in a way that a pass seldom changes.
func (m *machine) resultName() string {
	if len(m.at.Defs) == 0 {
		return m.at.Opcode
	}
	return string(m.at.Defs[0].Reg)
}

// computable returns d as the input of a computation.
func (m *machine) computable(d datum) datum {
	if m.poisons {
		return d
	}
	return m.defined(d.bits)
}

// unmarked returns v without its marks of undefined bits.
func (w *world) unmarked(v value) value {
	if v.vec == nil {
		return value{datum: w.defined(v.bits)}
	}
	return value{vec: &vector{
		registers: v.vec.registers, width: v.vec.width, anyWidth: true, allDefined: true,
		at:     func(width int, i *smt.Term) datum { return w.defined(w.lane(v.vec, width, i).bits) },
		origin: func(*smt.Model) *vector { return v.vec },
	}}
}

// held returns v as register r holds it: without marks, if r may be read twice.
func (m *machine) held(r mir.Reg, v value) value {
	allDefined := v.vec == nil && v.undef.IsFalse() || v.vec != nil && v.vec.allDefined
	if m.poisons || allDefined || r.IsVirtual() && m.isReadOnce(r) || !r.IsVirtual() && m.isPhysicalReadOnce(r) {
		return v
	}
	return m.unmarked(v)
}

// definition is where a virtual register is written and read.
type definition struct {
	at         *mir.Instr
	block      int
	readers    []int      // the block of each operand that reads it; for a PHI, the predecessor
	reader     *mir.Instr // the last of them
	phiReaders []int      // those of them that stand for a PHI
}

func (s *side) findDefinitions() map[mir.Reg]*definition {
	defs := map[mir.Reg]*definition{}
	of := func(r mir.Reg) *definition {
		if defs[r] == nil {
			defs[r] = &definition{}
		}
		return defs[r]
	}
	for block, b := range s.Blocks {
		for _, in := range b.Instrs {
			for _, d := range in.Writes() {
				if d.Reg.IsVirtual() {
					of(d.Reg).at, of(d.Reg).block = in, block
				}
			}
			for n, a := range in.Args {
				if !a.IsUse() || !a.Reg.IsVirtual() || a.Flags&mir.Undef != 0 || in.IsDebug() {
					continue
				}
				reader := block
				if in.Opcode == "PHI" && n+1 < len(in.Args) {
					reader = s.blocks[int(in.Args[n+1].Imm)]
					of(a.Reg).phiReaders = append(of(a.Reg).phiReaders, reader)
				}
				of(a.Reg).readers, of(a.Reg).reader = append(of(a.Reg).readers, reader), in
			}
		}
	}
	return defs
}

// isReadOnce reports whether a virtual register is read at most once each time that it is written.
func (s *side) isReadOnce(r mir.Reg) bool {
	def := s.defs[r]
	if len(def.readers) != 1 {
		return len(def.readers) == 0
	}
	loop := s.graph.Loops().Of(def.readers[0])
	return loop == nil || s.graph.Loops().Contains(loop, def.block)
}

// isPhysicalReadOnce says the same of a physical register that the current instruction writes.
func (m *machine) isPhysicalReadOnce(r mir.Reg) bool {
	reads := 0
	for _, in := range m.rest {
		for _, a := range in.Args {
			if a.IsUse() && overlap(a.Reg, r) {
				reads++
			}
		}
		overwritten := slices.ContainsFunc(in.Writes(), func(d mir.Operand) bool { return d.Reg == r })
		if overwritten || reads > 1 {
			return reads <= 1
		}
	}
	unit, _, _ := physical(r)
	if last := len(m.rest) - 1; last < 0 || !m.rest[last].IsBarrier() || isPreserved(unit) {
		reads++ // it is observed without being named
	}
	return reads <= 1 && len(m.graph.Succs(m.block)) == 0
}

func isImplicitDef(in *mir.Instr) bool {
	return in != nil && (in.Opcode == "IMPLICIT_DEF" || in.Opcode == "INIT_UNDEF" || pseudoInitUndef().MatchString(in.Opcode))
}

// isUndefinedOperand reports whether o reads an undefined value that no other
// operand reads. Passes spell that in several ways, which then get one name.
func (s *side) isUndefinedOperand(o mir.Operand) bool {
	for range maxCopies {
		if o.Flags&mir.Undef != 0 {
			return true
		}
		def := s.defs[o.Reg]
		switch {
		case def == nil || def.at == nil || !isImplicitDef(def.at) && def.at.Opcode != "COPY" || !s.isReadOnce(o.Reg):
			return false
		case isImplicitDef(def.at):
			return true
		case len(def.at.Args) == 0:
			return false
		}
		o = def.at.Args[0]
	}
	return false
}

// maxCopies bounds how far an operand is followed through copies.
const maxCopies = 8

// isUndefinedPassthru reports whether o says that an instruction has no passthru.
// llc shares one IMPLICIT_DEF among instructions to say that, and ties none of them to another.
func (s *side) isUndefinedPassthru(o mir.Operand) bool {
	return o.Reg == mir.NoReg || s.isUndefinedOperand(o) || s.defs[o.Reg] != nil && isImplicitDef(s.defs[o.Reg].at)
}
