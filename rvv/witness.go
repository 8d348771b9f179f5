package rvv

import (
	"github.com/assay-tv/assay/ir/mir"
	"github.com/assay-tv/assay/ir/mir/pseudo"
	"github.com/assay-tv/assay/smt"
)

// The source may give its undefined lanes any values. Its first choice is the
// target's undefined lanes of the same name. That fails where a fold has given
// such lanes a value and something is computed from them, so this file guesses
// that value. Every guess is a behaviour of the source: a bad one only loses a proof.

// guessUndefined replaces the undefined passthru and the agnostic lanes of op, an operation of the source.
func (m *machine) guessUndefined(op *operation) {
	own := m.pair.tgt.defs[m.at.Defs[0].Reg]
	switch removed := own == nil || own.at == nil || own.at.Opcode == "COPY" || len(own.readers) == 0; {
	case op.inst.Family == "VMSET": // a pass may take a short one for all ones
		op.agnostic = op.undefinedAs(op.body)
	case removed && (op.inst.Kind == pseudo.Move || op.inst.Kind == pseudo.Merge): // its last source has taken its place
		op.agnostic = op.undefinedAs(func(i *smt.Term) datum { return op.moved(len(op.sources)-1, i) })
	default:
		m.guessFromFold(op)
		return
	}
	if op.hasNoPassthru {
		op.passthru = op.agnostic
	}
}

// guessFromFold has the undefined lanes of op follow the passthru and the policy that it has in the target.
func (m *machine) guessFromFold(op *operation) {
	folded, name := m.foldedInto(op.inst)
	if folded == nil {
		return
	}
	anything := m.undefinedValue(string(name), shape{registers: 8}).vec
	if name == m.at.Defs[0].Reg {
		anything = op.agnostic
	}
	kept := m.valueOfTarget(folded.Passthru.Reg)
	if kept == nil {
		kept = anything
	}
	op.agnostic = op.undefinedAs(func(i *smt.Term) datum {
		isBody := op.Ult(i, op.vl)
		agnostic := op.Ite(isBody, op.Bool(folded.Policy&pseudo.MaskAgnostic != 0), op.Bool(folded.Policy&pseudo.TailAgnostic != 0))
		rest := op.choose(agnostic, op.lane(anything, op.width(), i), op.lane(kept, op.width(), i))
		if op.inst.Masked && !folded.Masked && op.inst.Kind == pseudo.Lanewise && !op.inst.Is(pseudo.Accumulates) {
			return op.choose(isBody, op.body(i), rest)
		}
		return rest
	})
	if op.hasNoPassthru && op.inst.Is(pseudo.Accumulates) {
		op.passthru = op.undefinedAs(func(i *smt.Term) datum { return op.lane(kept, op.width(), i) })
	} else if op.hasNoPassthru {
		op.passthru = op.agnostic
	}
}

// undefinedAs returns lanes that are marked as undefined, and hold the bits of others.
func (op *operation) undefinedAs(lanes laneFunc) *vector {
	return &vector{registers: 8, width: op.width(), at: func(_ int, i *smt.Term) datum {
		return datum{bits: lanes(i).bits, undef: op.True()}
	}}
}

// foldedInto returns the target's instruction of the same kind that defines the
// current result, or that of the copies, moves and merges that it goes through.
func (m *machine) foldedInto(inst *pseudo.Inst) (*pseudo.Inst, mir.Reg) {
	target := m.pair.tgt
	for at, n := m.at, 0; at != nil && len(at.Defs) > 0 && at.Defs[0].Reg.IsVirtual() && n < maxCopies; n++ {
		name := at.Defs[0].Reg
		if def := target.defs[name]; def != nil && def.at != nil {
			folded, _ := pseudo.Decode(def.at, target.release)
			if folded == nil || folded.Kind != inst.Kind || folded.Result != inst.Result || len(def.readers) == 0 {
				return nil, ""
			}
			return folded, name
		}
		at = m.defs[name].reader
	}
	return nil, ""
}

// valueOfTarget returns what the source holds in a vector register of the target, or in one that it is copied from.
func (m *machine) valueOfTarget(r mir.Reg) *vector {
	for range maxCopies {
		def := m.pair.tgt.defs[r]
		if def == nil || def.at == nil || isImplicitDef(def.at) {
			return nil
		}
		if v := m.virtual[r]; v.vec != nil || def.at.Opcode != "COPY" || len(def.at.Args) == 0 {
			return v.vec
		}
		r = def.at.Args[0].Reg
	}
	return nil
}
