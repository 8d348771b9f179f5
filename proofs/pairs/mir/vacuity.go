package mir

import (
	"github.com/assay-tv/assay/ir/mir"
	"github.com/assay-tv/assay/proofs/goal"
	"github.com/assay-tv/assay/rvv"
	"github.com/assay-tv/assay/semantics"
	"github.com/assay-tv/assay/smt"
)

// AlwaysUndefined returns the goal of the claim that f, a function of m, is
// undefined on every input: that it rounds with a reserved value in frm, or
// reaches the end of a block that has no return. Nothing else is undefined in Machine IR.
func AlwaysUndefined(m *mir.Module, f *mir.Function, options Options) goal.Goal {
	s, signature := rvv.NewCode(m, f, m.Newest), m.Signature(f)
	returns := s.Find(func(in *mir.Instr) bool { return in.Opcode == "PseudoRET" }) != nil
	// A call need not come back.
	if admit(m, s) != nil || !s.IsSSA() || returns && !s.CSRs.SpoilsFRM || s.Find((*mir.Instr).IsCall) != nil {
		return nil
	}
	return goal.Formula{Strategy: goal.AlwaysUndefined, Encode: func(b *smt.Builder) (problem *semantics.Problem, err error) {
		defer rvv.Catch(&err)
		run := rvv.NewMachine(rvv.NewWorld(b, signature, options.AnyVL, 0), s, nil)
		run.Run(0)
		return &semantics.Problem{Scope: semantics.ProvesOnly, Segment: semantics.Segment{
			Obligations: []semantics.Obligation{{Failure: "the function has a defined run", Holds: b.Or(run.UB, run.RunsOff())}},
		}}, nil
	}}
}
