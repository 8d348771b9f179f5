package twins

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/assay-tv/assay/internal/testtool"
	"github.com/assay-tv/assay/proofs"
	"github.com/assay-tv/assay/proofs/goal"
	"github.com/assay-tv/assay/semantics"
	"github.com/assay-tv/assay/smt/budget"
	"github.com/assay-tv/assay/smt/solver"
)

// Prover decides goals as the checker does: each has a solver in a fresh state, and a limit that load does not change.
type Prover struct{ pool *solver.Pool }

// NewProver returns a prover that lasts as long as the test. It ends the test if there is no solver.
func NewProver(t testing.TB) Prover {
	path, err := solver.Find("")
	if err != nil {
		testtool.Missing(t, err)
	}
	pool := solver.NewPool(path, 2048)
	t.Cleanup(pool.Close)
	return Prover{pool}
}

// Prove decides a goal, perhaps with some steps off.
func (p Prover) Prove(t testing.TB, g goal.Goal, without ...proofs.Step) proofs.Result {
	return p.within(t, time.Minute, g, without)
}

// Try gives a goal only a short time, for a test that it is not proved.
func (p Prover) Try(t testing.TB, g goal.Goal, without ...proofs.Step) proofs.Result {
	return p.within(t, 200*time.Millisecond, g, without)
}

func (p Prover) within(t testing.TB, limit time.Duration, g goal.Goal, without []proofs.Step) proofs.Result {
	session := p.pool.Open()
	defer session.Close()
	account, stop := budget.Start(t.Context(), limit)
	defer stop()
	return (&proofs.Prover{Solver: session, Without: without}).Prove(account, g)
}

// Check decides the goal of a twin, and fails the test unless the result is as expected. It then decides the goal again
// with each optional step that it reached off. Without a step the answer may be unknown or slow, so each gets only a
// short time, but none may prove what another refutes.
func (p Prover) Check(t testing.TB, w Twin, claim func() goal.Goal) {
	t.Helper()
	first := p.Prove(t, claim())
	w.Expect(t, first)
	reached := map[proofs.Verdict]string{first.Verdict: "with every step"}
	decided := first.Verdict == proofs.Proved || first.Verdict == proofs.Refuted
	for _, step := range proofs.OptionalSteps() {
		if decided && step > first.Step {
			break // it was not needed
		}
		r := p.Try(t, claim(), step)
		reached[r.Verdict] = "without " + step.String()
		if r.Cause == semantics.InternalError {
			t.Errorf("%s\n\twithout %s: %s", w.Line, step, r.Reason)
		}
	}
	if reached[proofs.Proved] != "" && reached[proofs.Refuted] != "" {
		t.Errorf("%s\n\tis proved %s, but refuted %s", w.Line, reached[proofs.Proved], reached[proofs.Refuted])
	}
}

// Expect fails the test unless a result is what the twin asks for.
func (w Twin) Expect(t testing.TB, r proofs.Result) {
	t.Helper()
	if err := w.mismatch(r); err != nil {
		t.Errorf("%s\n\t%v\n\tit is %v: %s %s", w.Line, err, r.Verdict, r.Reason, r.Hint)
	}
}

func (w Twin) mismatch(r proofs.Result) error {
	var used []string
	r.Proof.Walk(func(node *proofs.Proof) { used = append(used, cmp.Or(node.Strategy, node.Trust, node.Rule)) })
	switch {
	case r.Cause == semantics.InternalError, r.Verdict == proofs.Unknown && r.Cause == semantics.OutOfTime:
		return errors.New("the check did not finish")
	case r.Verdict.String() != w.Verdict && (w.Verdict != "unproved" || r.Verdict == proofs.Proved):
		return errors.New("the verdict differs")
	case !strings.Contains("^"+r.Reason, w.Reason):
		return errors.New("the reason differs")
	case w.By != "" && !slices.Contains(used, w.By):
		return fmt.Errorf("the proof is by %q", used)
	case w.Trusts != nil && slices.ContainsFunc(r.Proof.Trusts(), func(name string) bool { return !slices.Contains(w.Trusts, name) }):
		return fmt.Errorf("the proof trusts %q", r.Proof.Trusts())
	}
	return nil
}
