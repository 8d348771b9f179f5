package llvm_test

import (
	"cmp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/assay-tv/assay"
	"github.com/assay-tv/assay/internal/llvmtest"
	"github.com/assay-tv/assay/internal/twins"
	"github.com/assay-tv/assay/proofs"
	"github.com/assay-tv/assay/proofs/goal"
	"github.com/assay-tv/assay/proofs/pairs/llvm"
)

// testdata holds the pairs, which test the meaning of the IR as much as the comparison.
const testdata = "../../../semantics/llvm/testdata/"

// wholeModule is the option that has a case checked as the command would, with every function and symbol.
const wholeModule = "whole-module"

func goalOf(t *testing.T, src, tgt, function string) goal.Goal {
	return llvm.Goal(llvmtest.Function(t, src, function), llvmtest.Function(t, tgt, function), llvm.Options{})
}

// decide checks the function @f of two modules.
func decide(t *testing.T, prover twins.Prover, src, tgt string, without ...proofs.Step) proofs.Result {
	t.Helper()
	r := prover.Prove(t, llvm.Goal(llvmtest.Verified(t, src).Func("f"), llvmtest.Verified(t, tgt).Func("f"), llvm.Options{}), without...)
	if strings.Contains(r.Reason, "internal error") || r.Reason == "out of time" {
		t.Errorf("%s: %s\n%s\n%s", r.Reason, r.Hint, src, tgt)
	}
	return r
}

func TestTwins(t *testing.T) {
	prover := twins.NewProver(t)
	checker, err := assay.NewChecker(assay.Options{Timeout: time.Minute, WholeModule: true})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { checker.Close() })
	for _, c := range twins.Read(t, testdata+"twins/*", wholeModule) {
		c.Run(t, func(t *testing.T) {
			t.Parallel()
			for _, w := range c.Twins {
				if c.Has(wholeModule) {
					w.Expect(t, weakest(t, checker, llvmtest.Unfold(w.Source), llvmtest.Unfold(w.Target), w.Function).Result)
					continue
				}
				prover.Check(t, w, func() goal.Goal { return goalOf(t, w.Source, w.Target, cmp.Or(w.Function, "f")) })
				if w.Verdict != "proved" && w.Verdict != "bounded" && provedByRegions(t, prover, w) {
					t.Errorf("the regions prove %s", w.Line)
				}
			}
		})
	}
}

// weakest checks one function, or all if none is named, and returns a refutation, or else a result that is no proof, or else a proof.
func weakest(t *testing.T, checker *assay.Checker, src, tgt, function string) (worst assay.Result) {
	var modules [2]*assay.Module
	for i, text := range []string{src, tgt} {
		var err error
		if modules[i], err = assay.Parse("twin.ll", []byte(text)); err != nil {
			t.Fatalf("%v in\n%s", err, text)
		}
	}
	pairs, _ := assay.Pairs(modules[0], modules[1])
	if function != "" {
		pairs = slices.DeleteFunc(pairs, func(pair assay.Pair) bool { return pair.Source.Name() != function })
	}
	if len(pairs) == 0 {
		t.Fatalf("there is nothing to check in\n%s", src)
	}
	for i, pair := range pairs {
		r := checker.Check(t.Context(), pair)
		if len(r.Diagnostics) > 0 || strings.HasPrefix(r.Reason, "internal error") {
			t.Fatalf("%s\n%s\n%s", r.Reason, r.Hint, tgt)
		}
		if i == 0 || worst.Verdict == assay.Proved || r.Verdict == assay.Refuted {
			worst = r
		}
	}
	return worst
}

// The encoding must not need the simplifier to tell the caller's blocks from the function's own.
func TestMemoryIsComparedWithoutTheSimplifier(t *testing.T) {
	prover := twins.NewProver(t)
	function := func(body string) string { return "define void @f(ptr noundef %p) {\n" + body + "\nret void\n}" }
	src := function("store i8 2, ptr %p\nstore i8 1, ptr %p")
	for body, want := range map[string]proofs.Verdict{"store i8 1, ptr %p": proofs.Proved, "store i8 2, ptr %p": proofs.Refuted} {
		if got := decide(t, prover, src, function(body), proofs.Simplification); got.Verdict != want {
			t.Errorf("%s is %v, want %v", body, got.Verdict, want)
		}
	}
}

// provedByRegions tries the strategy "regions" alone, which a small function would otherwise never meet.
func provedByRegions(t *testing.T, prover twins.Prover, w twins.Twin) bool {
	name := cmp.Or(w.Function, "f")
	g := llvm.RegionsGoal(llvmtest.Function(t, w.Source, name), llvmtest.Function(t, w.Target, name))
	return prover.Try(t, g).Verdict == proofs.Proved
}
