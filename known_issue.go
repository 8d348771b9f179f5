package assay

import (
	"context"
	"strings"

	"github.com/assay-tv/assay/proofs/pairs/llvm/known"
)

// KnownIssue is an open flaw of LLVM that ordinary code triggers. A refutation names it in [Result.KnownIssue].
type KnownIssue struct {
	Kind    string // a short name that does not change, such as "memcpy-as-integer"
	Summary string
	Link    string // to the upstream report
}

// KnownIssues lists the flaws that a refutation can be traced to.
func KnownIssues() (all []KnownIssue) {
	for _, issue := range known.Issues() {
		all = append(all, KnownIssue{issue.Kind, issue.Summary, issue.Link})
	}
	return all
}

// knownIssue returns the kinds of the flaws that fully explain a refutation, or "". It tries each flaw
// alone and then those of which the pair shows signs together.
// Each try has its own limits, so that it can never cost the refutation.
func (c *Checker) knownIssue(ctx context.Context, pair Pair) string {
	if _, isLLVM := pair.Source.module.unit.(llvmUnit); !isLLVM {
		return ""
	}
	var seen []known.Issue
	for _, issue := range known.Issues() {
		kinds, proved := c.provedWithout(ctx, pair, issue)
		if proved {
			return kinds
		}
		if kinds != "" {
			seen = append(seen, issue)
		}
	}
	if len(seen) > 1 {
		if kinds, proved := c.provedWithout(ctx, pair, seen...); proved {
			return kinds
		}
	}
	return ""
}

// provedWithout sets aside those of some flaws of which a pair shows signs, and returns their kinds.
func (c *Checker) provedWithout(ctx context.Context, pair Pair, issues ...known.Issue) (kinds string, proved bool) {
	r := c.limited(ctx, pair, func(ctx context.Context) (r Result) {
		source, target := pair.Source.module, pair.Target.module
		src, tgt := source.unit.(llvmUnit).Func(pair.Source.Name()), target.unit.(llvmUnit).Func(pair.Target.Name())
		var kinds []string
		for _, issue := range issues {
			if editedSrc, editedTgt, ok := issue.SetAside(src, tgt); ok {
				src, tgt, kinds = editedSrc, editedTgt, append(kinds, issue.Kind)
			}
		}
		if len(kinds) > 0 {
			edited := pair
			edited.Source.module = newModule(source.language, source.source, newLLVMUnit(src.Parent))
			edited.Target.module = newModule(target.language, target.source, newLLVMUnit(tgt.Parent))
			r = c.decide(ctx, edited)
		}
		r.KnownIssue = strings.Join(kinds, ",")
		return r
	})
	return r.KnownIssue, r.Verdict == Proved && !r.Vacuous
}
