package llvm_test

import (
	"context"
	"testing"
	"time"

	"github.com/assay-tv/assay/ir"
	irllvm "github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/proofs"
	"github.com/assay-tv/assay/proofs/pairs/llvm"
)

// TestLockstepAlone shows that the twins of lockstep.txtar do test lockstep:
// by itself it proves each right target, and none of the wrong ones.
func TestLockstepAlone(t *testing.T) {
	prover := &proofs.Prover{Solver: solverPool(t)}
	for _, family := range readFamilies(t, testdata+"twins/lockstep.txtar") {
		t.Run(family.name, func(t *testing.T) {
			if !provedInLockstep(t, prover, family.src, family.tgt) {
				t.Error("lockstep does not prove the right target")
			}
			for _, twin := range family.twins {
				if twin.verdict != "proved" && provedInLockstep(t, prover, twin.src, twin.tgt) {
					t.Errorf("lockstep proves %s", twin.line)
				}
			}
		})
	}
}

func provedInLockstep(t *testing.T, prover *proofs.Prover, src, tgt string) bool {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	return prover.Prove(ctx, llvm.LockstepGoal(functionF(t, src), functionF(t, tgt))).Verdict == proofs.Proved
}

func functionF(t *testing.T, text string) *irllvm.Function {
	m, err := irllvm.Parse(&ir.Source{Name: "twin.ll", Text: text})
	if err != nil {
		t.Fatalf("%v in\n%s", err, text)
	}
	return m.Func("f")
}
