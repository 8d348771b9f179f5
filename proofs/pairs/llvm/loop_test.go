package llvm

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/assay-tv/assay/internal/llvmtest"
	"github.com/assay-tv/assay/internal/testtool"
	"github.com/assay-tv/assay/internal/twins"
	"github.com/assay-tv/assay/ir"
	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/proofs"
	"github.com/assay-tv/assay/proofs/goal"
	"github.com/assay-tv/assay/semantics"
	"github.com/assay-tv/assay/smt/solver"
)

func parseLoops(t *testing.T, text string) *llvm.Module {
	t.Helper()
	m, err := llvm.Parse(&ir.Source{Name: "loop.ll", Text: text})
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	return m
}

func loopProver(t *testing.T) *proofs.Prover {
	path, err := solver.Find("")
	if err != nil {
		testtool.Missing(t, err)
	}
	pool := solver.NewPool(path, 1024)
	t.Cleanup(func() { pool.Close() })
	return &proofs.Prover{Solver: pool}
}

// inductions returns the attempts at a pair that prove by induction.
func inductions(src, tgt *llvm.Function, withFacts bool) (all goal.Any) {
	for _, t := range attempts(src, tgt, Options{}) {
		all = append(all, goal.Attempt{Goal: goal.Formula{Encode: t.encoder(false)}})
		if withFacts {
			all = append(all, goal.Attempt{Goal: goal.Formula{Encode: t.encoder(true)}})
		}
	}
	return all
}

func shallowSearch(src, tgt *llvm.Function) goal.Goal {
	return goal.Formula{Encode: encoder(src, tgt, unrollings(Options{})[0])}
}

func loopFunction(t *testing.T, text string) *llvm.Function {
	t.Helper()
	return parseLoops(t, strings.ReplaceAll(text, ";", "\n")).Func("f")
}

func TestInductionTwins(t *testing.T) {
	prover := twins.NewProver(t)
	for _, c := range twins.Read(t, "../../../semantics/llvm/testdata/induction.twins") {
		c.Run(t, func(t *testing.T) {
			for _, w := range c.Twins {
				r := prover.Prove(t, inductions(llvmtest.Function(t, w.Source, "f"), llvmtest.Function(t, w.Target, "f"), true))
				w.Expect(t, r)
				if r.Verdict == proofs.Proved && len(r.Invariants) == 0 {
					t.Errorf("%s is proved without an invariant", w.Line)
				}
			}
		})
	}
}

func TestLargeFunctionsAreProvedByTheirDifference(t *testing.T) {
	chain := strings.Repeat("; %v# = mul i32 %v^, %v^; %w# = udiv i32 %v#, %b; %u# = xor i32 %w#, %a", worthSharing/2)
	for i := 1; strings.Contains(chain, "#"); i++ {
		chain = strings.Replace(strings.Replace(chain, "#", strconv.Itoa(i), 5), "%v^", "%u"+strconv.Itoa(i-1), 2)
	}
	function := func(sum string) *llvm.Function {
		return loopFunction(t, "define i32 @f(i32 noundef %a, i32 noundef %b) {; %x = and i32 %a, %b; %y = or i32 %a, %b; %u0 = "+sum+
			chain+"; ret i32 %u"+strconv.Itoa(worthSharing/2)+" }")
	}
	prover, src := loopProver(t), function("add i32 %a, %b")
	sharing := func(sum string) goal.Goal {
		offers := goal.Offers{}
		offerSharing(offers, src, function(sum), Options{})
		return goal.LoopFree.Arrange(offers)
	}
	if r := prover.Prove(t.Context(), sharing("add i32 %x, %y")); r.Verdict != proofs.Proved {
		t.Errorf("the right target is %v: %s", r.Verdict, r.Reason)
	}
	if r := prover.Prove(t.Context(), sharing("add nsw i32 %x, %y")); r.Verdict != proofs.Unknown {
		t.Errorf("the wrong target is %v", r.Verdict)
	}
}

func TestLongRunsAndHangsAreRefuted(t *testing.T) {
	const (
		head  = "define i16 @f(i16 noundef %n) { entry:; "
		stuck = head + "br label %loop; loop:; %x = phi i16 [ %n, %entry ], [ %y, %loop ]; %y = ashr i16 %x, 1; %c = icmp ne i16 %y, 0; br i1 %c, label %loop, label %exit; exit:; ret i16 0 }"
		count = head + "br label %loop; loop:; %i = phi i16 [ 0, %entry ], [ %j, %loop ]; %j = add i16 %i, 1; %c = icmp ult i16 %i, %n; br i1 %c, label %loop, label %exit; exit:; ret i16 %i }"
	)
	prover := loopProver(t)
	for _, c := range []struct{ name, src, tgt, shows string }{
		{"source hangs", stuck, head + "ret i16 0 }", "never leaves loop %loop"},
		{"target hangs", head + "ret i16 0 }", stuck, "never leaves loop %loop"},
		{"round 256", count, head + "%r = and i16 %n, 255; ret i16 %r }", "returns i16 259"},
	} {
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
		r := prover.Prove(ctx, Goal(loopFunction(t, c.src), loopFunction(t, c.tgt), Options{}))
		cancel()
		if r.Verdict != proofs.Refuted {
			t.Errorf("%s: %v: %s", c.name, r.Verdict, r.Reason)
			continue
		}
		runs := []semantics.Trace{r.Counterexample.Source, r.Counterexample.Target}
		if !slices.ContainsFunc(runs, func(run semantics.Trace) bool { return strings.Contains(run.Outcome, c.shows) }) || len(runs[0].Steps) > 4*shownSteps {
			t.Errorf("%s: the source %s after %d steps and the target %s", c.name, runs[0].Outcome, len(runs[0].Steps), runs[1].Outcome)
		}
	}
}
