package transforms

import (
	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics/escape"
	"github.com/assay-tv/assay/transforms/internal/escapedse"
	"github.com/assay-tv/assay/transforms/internal/infercaptures"
)

func escapePasses() []Pass {
	infer := func(m *llvm.Module, env Env) error {
		o := infercaptures.Options{Solver: env.Solver, Timeout: env.Timeout, Frozen: env.Frozen, Rules: env.CaptureRules, Release: env.LLVMVersion}
		return infercaptures.Run(env.Context, m, o)
	}
	dse := func(m *llvm.Module, env Env) error {
		escapedse.Run(m, env.Frozen, env.CaptureRules == escape.D97924)
		return nil
	}
	return []Pass{
		{Name: "infer-captures", Summary: "give pointer parameters the strongest captures or nocapture attribute", LLVM: infer, Infers: true},
		{Name: "escape-dse", Summary: "forward loads and remove dead stores across calls, in slots that have not escaped", LLVM: dse},
	}
}
