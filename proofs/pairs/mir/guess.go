package mir

import (
	"github.com/assay-tv/assay/ir/mir"
	"github.com/assay-tv/assay/ir/mir/pseudo"
	"github.com/assay-tv/assay/rvv"
	"github.com/assay-tv/assay/semantics/lanes"
	"github.com/assay-tv/assay/smt"
)

// The source may give its undefined lanes any values. Its first choice is the
// target's undefined lanes of the same name. That fails where a fold has given
// such lanes a value and something is computed from them, as when a pass replaces
// `%2:vr = PseudoVMV_V_V_M1 $noreg, %1, 4, 5, 0` by %1, whose tail is defined. This file
// guesses that value. Every guess is a behaviour of the source: a bad one only loses a proof.

// ChooseAgnostic lets the source guess, in the variant that does.
func (p *together) ChooseAgnostic(m *rvv.Machine, op *rvv.Operation) {
	if p.guesses && m == p.src {
		p.guessUndefined(op)
	}
}

// guessUndefined replaces the undefined passthru and the agnostic lanes of op, an operation of the source.
func (p *together) guessUndefined(op *rvv.Operation) {
	own := p.tgt.Defs[p.src.At.Defs[0].Reg]
	switch removed := own == nil || own.At == nil || own.At.Opcode == "COPY" || len(own.Readers) == 0; {
	case op.Inst.Family == "VMSET": // a pass may take a short one for all ones
		op.Agnostic = undefinedAs(op, op.Body)
	case removed && (op.Inst.Kind == pseudo.Move || op.Inst.Kind == pseudo.Merge): // its last source has taken its place
		op.Agnostic = undefinedAs(op, func(i *smt.Term) lanes.Datum { return op.Moved(len(op.Sources)-1, i) })
	default:
		p.guessFromFold(op)
		return
	}
	if op.HasNoPassthru {
		op.Passthru = op.Agnostic
	}
}

// guessFromFold has the undefined lanes of op follow the passthru and the policy that it has in the target.
func (p *together) guessFromFold(op *rvv.Operation) {
	folded, name := p.foldedInto(op.Inst)
	if folded == nil {
		return
	}
	anything := p.src.UndefinedValue(string(name), rvv.Shape{Registers: 8}).Vec
	if name == p.src.At.Defs[0].Reg {
		anything = op.Agnostic
	}
	kept := p.valueOfTarget(folded.Passthru.Reg)
	if kept == nil {
		kept = anything
	}
	op.Agnostic = undefinedAs(op, func(i *smt.Term) lanes.Datum {
		isBody := op.Ult(i, op.VL)
		agnostic := op.Ite(isBody, op.Bool(folded.Policy&pseudo.MaskAgnostic != 0), op.Bool(folded.Policy&pseudo.TailAgnostic != 0))
		rest := op.Choose(agnostic, op.Lane(anything, op.Width(), i), op.Lane(kept, op.Width(), i))
		if op.Inst.Masked && !folded.Masked && op.Inst.Kind == pseudo.Lanewise && !op.Inst.Is(pseudo.Accumulates) {
			return op.Choose(isBody, op.Body(i), rest)
		}
		return rest
	})
	if op.HasNoPassthru && op.Inst.Is(pseudo.Accumulates) {
		op.Passthru = undefinedAs(op, func(i *smt.Term) lanes.Datum { return op.Lane(kept, op.Width(), i) })
	} else if op.HasNoPassthru {
		op.Passthru = op.Agnostic
	}
}

// undefinedAs returns lanes that are marked as undefined, and hold the bits of others.
func undefinedAs(op *rvv.Operation, elements lanes.Func) *lanes.Vector {
	return lanes.NewVector(8, op.Width(), func(i *smt.Term) lanes.Datum {
		return lanes.Datum{Bits: elements(i).Bits, Undef: op.True()}
	})
}

// foldedInto returns the target's instruction of the same kind that defines the
// current result, or that of the copies, moves and merges that it goes through.
func (p *together) foldedInto(inst *pseudo.Inst) (*pseudo.Inst, mir.Reg) {
	target := p.tgt
	for at, n := p.src.At, 0; at != nil && len(at.Defs) > 0 && at.Defs[0].Reg.IsVirtual() && n < rvv.MaxCopies; n++ {
		name := at.Defs[0].Reg
		if def := target.Defs[name]; def != nil && def.At != nil {
			folded, _ := pseudo.Decode(def.At, target.Release)
			if folded == nil || folded.Kind != inst.Kind || folded.Result != inst.Result || len(def.Readers) == 0 {
				return nil, ""
			}
			return folded, name
		}
		at = p.src.Defs[name].Reader
	}
	return nil, ""
}

// valueOfTarget returns what the source holds in a vector register of the target, or in one that it is copied from.
func (p *together) valueOfTarget(r mir.Reg) *lanes.Vector {
	for range rvv.MaxCopies {
		def := p.tgt.Defs[r]
		if def == nil || def.At == nil || rvv.IsImplicitDef(def.At) {
			return nil
		}
		if v := p.src.Virtual[r]; v.Vec != nil || def.At.Opcode != "COPY" || len(def.At.Args) == 0 {
			return v.Vec
		}
		r = def.At.Args[0].Reg
	}
	return nil
}
