package llvm_test

import (
	"cmp"
	"testing"

	"github.com/assay-tv/assay/internal/llvmtest"
	"github.com/assay-tv/assay/internal/twins"
	"github.com/assay-tv/assay/proofs"
	"github.com/assay-tv/assay/proofs/pairs/llvm"
)

// TestLockstepAlone shows that the cases of lockstep.twins do test lockstep:
// by itself it proves the first target of each, and none of the wrong ones.
func TestLockstepAlone(t *testing.T) {
	prover := twins.NewProver(t)
	for _, c := range twins.Read(t, testdata+"twins/lockstep.twins", wholeModule) {
		c.Run(t, func(t *testing.T) {
			if !provedInLockstep(t, prover, c.Twins[0]) {
				t.Errorf("lockstep does not prove %s", c.Twins[0].Line)
			}
			for _, w := range c.Twins {
				if w.Verdict != "proved" && provedInLockstep(t, prover, w) {
					t.Errorf("lockstep proves %s", w.Line)
				}
			}
		})
	}
}

func provedInLockstep(t *testing.T, prover twins.Prover, w twins.Twin) bool {
	name := cmp.Or(w.Function, "f")
	g := llvm.LockstepGoal(llvmtest.Function(t, w.Source, name), llvmtest.Function(t, w.Target, name))
	return prover.Prove(t, g).Verdict == proofs.Proved
}
