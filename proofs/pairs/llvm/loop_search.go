package llvm

import (
	"fmt"
	"slices"

	"github.com/assay-tv/assay/internal/lists"
	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/ir/llvm/callsite"
	"github.com/assay-tv/assay/proofs/goal"
	"github.com/assay-tv/assay/semantics"
	exec "github.com/assay-tv/assay/semantics/llvm"
	"github.com/assay-tv/assay/smt"
)

// This file looks for the counterexamples that a few iterations do not show, by running on constants.

// Limits on a run with constant arguments.
const (
	maxConcreteSteps = 700_000
	maxConcreteSize  = 400 // values in a function
	shownSteps       = 24  // at each end of a trace
)

// offerConcreteRuns offers runs of both sides on constants that are likely to make
// many iterations. That is cheap only if nothing else is unknown, so both must be self-contained.
func offerConcreteRuns(offers goal.Offers, src, tgt *llvm.Function, o Options) {
	for _, try := range [...]struct {
		first, apart int64
		steps        int
	}{{11, 2, 4000}, {100, -61, 20_000}, {-3, 40, 20_000}, {259, 2, 20_000}, {65539, 2, maxConcreteSteps}} {
		offers.Encode(goal.ConcreteRuns, func(b *smt.Builder) (problem *semantics.Problem, err error) {
			defer func() {
				if err != nil {
					problem, err = nil, nil
				}
			}()
			defer exec.RecoverRefusal(&err)
			p := newPair(b, src, tgt, variant{Options: o, scope: semantics.RefutesOnly, findsHangs: true, boundIsGiven: o.SrcUnroll > 0})
			for _, r := range p.sides() {
				r.FreeSteps, r.Unroll = try.steps, 0
			}
			p.bindInputs()
			for i, in := range p.Inputs {
				in.Value[0], in.Undef[0] = p.src.Defined(b.Num(in.Value[0].Bits.Sort(), try.first+int64(i)*try.apart)), b.False()
			}
			return p.longRun(), nil
		})
	}
}

// isSelfContained reports whether a small function computes with integers from its arguments alone.
func isSelfContained(f *llvm.Function) bool {
	isInteger := func(v llvm.Value) bool { return v.Type().Scalar().IsInt() }
	looksOutside := func(in *llvm.Instr) bool {
		return in.Op == llvm.OpFence || in.Call != nil && callsite.Intrinsic(in) == "" || !lists.All(in.Args, isInteger)
	}
	return f.NumValues <= maxConcreteSize && !f.HasInstr(looksOutside) && lists.All(f.Params, func(p *llvm.Param) bool { return p.Typ.IsInt() })
}

// longRun is refinement for inputs that are already bound. Its traces leave out the middle.
func (p *pair) longRun() *semantics.Problem {
	p.src.runWhole()
	if p.src.Exceeded.IsTrue() {
		return nil
	}
	p.tgt.runWhole()
	p.compareRuns()
	return &semantics.Problem{Scope: p.scope, Segment: p.segment(), Approximations: p.Approximations,
		Explain: func(w semantics.Witness) (*semantics.Counterexample, error) {
			var notes []string
			for side, r := range p.sides() {
				end := len(r.Steps)
				if at := slices.IndexFunc(r.UBConditions, func(h exec.UBCondition) bool { return w.Model.Holds(h.Cond) }); at >= 0 {
					end = r.UBConditions[at].Step
				}
				if end > 4*shownSteps {
					for i := shownSteps; i < end-shownSteps; i++ {
						r.Steps[i].Cond = p.B.False()
					}
					notes = append(notes,
						fmt.Sprintf("The %s's trace leaves out %d steps in the middle.", [...]string{"source", "target"}[side], end-2*shownSteps))
				}
			}
			c, err := p.explain(w)
			if err == nil {
				c.Notes = append(c.Notes, notes...)
			}
			return c, err
		}}
}
