package transforms

import (
	"github.com/assay-tv/assay/ir"
	"github.com/assay-tv/assay/ir/sil"
	"github.com/assay-tv/assay/transforms/internal/arcmotion"
	"github.com/assay-tv/assay/transforms/internal/arcopt"
	"github.com/assay-tv/assay/transforms/internal/eliminator"
	"github.com/assay-tv/assay/transforms/internal/inline"
	"github.com/assay-tv/assay/transforms/internal/raise"
	"github.com/assay-tv/assay/transforms/internal/sideeffects"
	"github.com/assay-tv/assay/transforms/internal/signatures"
	"github.com/assay-tv/assay/transforms/internal/silcombine"
)

func silPasses() []Pass {
	return []Pass{
		{Name: "ownership-model-eliminator", Summary: "lower ownership to retains and releases", SIL: plainSIL(eliminator.Run)},
		{Name: "raise-ownership", Summary: "turn retains and releases into ownership", SIL: plainSIL(raise.Run)},
		{Name: "arc-opt", Summary: "remove redundant retains, releases and copies", SIL: plainSIL(arcopt.Run)},
		{Name: "arc-code-motion", Summary: "sink retains and hoist releases", SIL: plainSIL(arcmotion.Run)},
		{Name: "function-signature-opts", Summary: "make owned parameters guaranteed and drop dead ones", SIL: optimiseSignatures},
		{Name: "sil-combine", Summary: "apply the ARC peepholes", SIL: plainSIL(silcombine.Run)},
		{Name: "mandatory-inlining", Summary: "inline transparent functions and applied closures", SIL: plainSIL(inline.Run)},
		{Name: "compute-side-effects", Summary: "write effect lists", SIL: plainSIL(sideeffects.Run)},
	}
}

func plainSIL(run func(*sil.Module) (*sil.Module, []*ir.Diagnostic)) func(*sil.Module, Env) (*sil.Module, error) {
	return func(m *sil.Module, env Env) (*sil.Module, error) {
		out, notes := run(m)
		for _, n := range notes {
			if env.Note != nil {
				env.Note(n)
			}
		}
		return out, nil
	}
}

// optimiseSignatures asks what is frozen, because callers rely on the change to their callee.
func optimiseSignatures(m *sil.Module, env Env) (*sil.Module, error) {
	return plainSIL(func(m *sil.Module) (*sil.Module, []*ir.Diagnostic) { return signatures.Run(m, env.Frozen) })(m, env)
}
