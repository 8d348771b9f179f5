package llvm

import (
	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/proofs/goal"
)

// LockstepGoal returns the goal of lockstep alone. It does so for functions of any size.
func LockstepGoal(src, tgt *llvm.Function) goal.Goal {
	return lockstepGoal(src, tgt, Options{})
}
