package llvm

import (
	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/proofs/goal"
)

// RegionsGoal is Goal with "regions" as the only strategy for two bodies, whatever their size.
func RegionsGoal(src, tgt *llvm.Function) goal.Goal {
	return goalWith(regionsGoal, src, tgt, Options{})
}
