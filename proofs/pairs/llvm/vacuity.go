package llvm

import (
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/proofs/goal"
	"github.com/assay-tv/assay/proofs/pairs/llvm/internal/interproc"
	"github.com/assay-tv/assay/semantics"
	exec "github.com/assay-tv/assay/semantics/llvm"
	"github.com/assay-tv/assay/smt"
)

const (
	// maxVacuitySteps is about how many instructions AlwaysUndefined executes.
	maxVacuitySteps = 200
	// maxExactSteps is the longest run in which it considers every UB condition. To find a
	// defined input for a longer one would often take the solver, and cost more than a proof.
	maxExactSteps = 32
)

// AlwaysUndefined encodes the claim that f has undefined behaviour on every
// input, in which case a proof with f as its source says nothing.
//
// Only the start of f is executed, with small callees and the first iterations of loops.
// A run that gets further counts as defined, so the claim errs towards false.
func AlwaysUndefined(f *llvm.Function, o Options) goal.Goal {
	f = interproc.WithCallees(f, maxVacuitySteps)
	v := variant{Options: o, scope: semantics.ProvesOnly}
	v.SrcUnroll = 0
	if usesScalable(f) {
		least, most := exec.VScaleRange(f)
		if least != most {
			return nil
		}
		v.vscale = int(least)
	}
	return goal.Formula{Strategy: goal.AlwaysUndefined, Encode: func(b *smt.Builder) (problem *semantics.Problem, err error) {
		defer exec.RecoverRefusal(&err)
		return newPair(b, f, f, v).alwaysUndefined(), nil
	}}
}

// alwaysUndefined runs the source alone. It returns nil if no path is undefined.
func (p *pair) alwaysUndefined() *semantics.Problem {
	b, r := p.B, p.src
	r.FreeSteps = maxVacuitySteps
	p.bindInputs()
	r.nameNodes()
	r.RunStart(maxVacuitySteps)
	if len(r.Steps) > maxExactSteps {
		// Keep the instructions that are undefined whenever they are reached.
		r.UBConditions = slices.DeleteFunc(r.UBConditions, func(h exec.UBCondition) bool {
			return !h.Cond.IsTrue() && (h.Step < 0 || h.Cond != r.Steps[h.Step].Cond)
		})
	}
	undefined := r.Undefined()
	// Nothing is known about a run that meets something that is not modelled.
	for _, d := range p.Doubts {
		undefined = b.And(undefined, b.Not(d.Used))
	}
	if undefined.IsFalse() {
		return nil
	}
	return &semantics.Problem{
		Scope: semantics.ProvesOnly, Typical: p.typical(),
		Segment: semantics.Segment{
			Assume: p.Assume, Choices: p.sourceChoices(), Undefined: undefined,
			Obligations: []semantics.Obligation{{Failure: "the function has a defined run", Holds: b.False()}},
		},
	}
}
