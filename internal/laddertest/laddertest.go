// Package laddertest holds the twins of each language to this: turning off one step of the prover never flips a verdict.
package laddertest

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/assay-tv/assay/proofs"
	"github.com/assay-tv/assay/semantics"
)

// Check decides a plan again with each optional step that it reached off. It fails the test if one
// proves what another refutes, counting the first result. Without a step the
// answer may be unknown or slow, so each gets only a short time.
func Check(t testing.TB, solver proofs.Solver, first proofs.Result, plan func() semantics.Plan) {
	t.Helper()
	reached := map[proofs.Verdict]string{first.Verdict: "with every step"}
	decided := first.Verdict == proofs.Proved || first.Verdict == proofs.Refuted
	for _, step := range proofs.OptionalSteps() {
		if decided && step > first.Step {
			break // it was not needed
		}
		ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
		r := (&proofs.Prover{Solver: solver, Without: []proofs.Step{step}}).Prove(ctx, plan())
		cancel()
		if reached[r.Verdict] = "without " + step.String(); strings.HasPrefix(r.Reason, "internal error") {
			t.Errorf("without %s: %s", step, r.Reason)
		}
	}
	if reached[proofs.Proved] != "" && reached[proofs.Refuted] != "" {
		t.Errorf("proved %s, but refuted %s", reached[proofs.Proved], reached[proofs.Refuted])
	}
}
