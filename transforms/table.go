package transforms

import (
	"slices"

	"github.com/assay-tv/assay/ir/mir"
	"github.com/assay-tv/assay/transforms/internal/foldmasks"
	"github.com/assay-tv/assay/transforms/internal/sextw"
)

// All returns the passes, in the order in which they are listed to users.
func All() []Pass {
	return slices.Concat(escapePasses(), []Pass{
		{Name: "fold-masks", Summary: "fold masks, merges and moves into RISC-V vector instructions", MIR: plainMIR(foldmasks.Run), Rules: foldmasks.Rules},
		{Name: "sext-w", Summary: "remove redundant RISC-V sext.w", MIR: plainMIR(sextw.Run), Rules: sextw.Rules},
	}, silPasses())
}

func plainMIR(run func(*mir.Module) *mir.Module) func(*mir.Module, Env) (*mir.Module, error) {
	return func(m *mir.Module, _ Env) (*mir.Module, error) { return run(m), nil }
}
