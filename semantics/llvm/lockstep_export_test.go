package llvm

import (
	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics"
)

// LockstepPlan returns a plan that has no stage but lockstep. It does so for functions of any size.
func LockstepPlan(src, tgt *llvm.Function) semantics.Plan {
	return lockstepPlan(src, tgt, Options{})
}
