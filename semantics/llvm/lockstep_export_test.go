package llvm

import (
	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics"
)

// LockstepPlan returns a plan that has no stage but lockstep. It is empty if lockstep would not be tried.
func LockstepPlan(src, tgt *llvm.Function) semantics.Plan {
	return withLockstep(nil, src, tgt, Options{})
}
