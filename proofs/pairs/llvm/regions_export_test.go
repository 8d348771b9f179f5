package llvm

import (
	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/proofs/goal"
)

// RegionsGoal returns the goal of the strategy "regions" alone. It does so for functions of any size.
func RegionsGoal(src, tgt *llvm.Function) goal.Goal {
	return regionsGoal(src, tgt, Options{})
}
