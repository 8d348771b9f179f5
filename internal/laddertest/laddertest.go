// Package laddertest holds the twins of each language to this: turning off one step of the prover never flips a verdict.
package laddertest

import (
	"testing"

	"github.com/assay-tv/assay/proofs"
	"github.com/assay-tv/assay/proofs/goal"
	"github.com/assay-tv/assay/semantics"
	"github.com/assay-tv/assay/smt/budget"
)

// Check decides a goal again with each optional step that it reached off. It fails the test if one
// proves what another refutes, counting the first result. Without a step the
// answer may be unknown or slow, so each gets only a short time.
func Check(t testing.TB, solver proofs.Solver, first proofs.Result, claim func() goal.Goal) {
	t.Helper()
	reached := map[proofs.Verdict]string{first.Verdict: "with every step"}
	decided := first.Verdict == proofs.Proved || first.Verdict == proofs.Refuted
	for _, step := range proofs.OptionalSteps() {
		if decided && step > first.Step {
			break // it was not needed
		}
		ctx := budget.Of(t.Context()).Part(budget.Allowance{Most: 200 * budget.Millisecond})
		r := (&proofs.Prover{Solver: solver, Without: []proofs.Step{step}}).Prove(ctx, claim())
		reached[r.Verdict] = "without " + step.String()
		if r.Cause == semantics.InternalError {
			t.Errorf("without %s: %s", step, r.Reason)
		}
	}
	if reached[proofs.Proved] != "" && reached[proofs.Refuted] != "" {
		t.Errorf("proved %s, but refuted %s", reached[proofs.Proved], reached[proofs.Refuted])
	}
}
