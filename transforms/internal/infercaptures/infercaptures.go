// Package infercaptures gives pointer parameters the strongest captures attribute that it can find.
package infercaptures

import (
	"context"
	"time"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/proofs"
	pairs "github.com/assay-tv/assay/proofs/pairs/llvm"
	"github.com/assay-tv/assay/semantics/escape"
	"github.com/assay-tv/assay/smt/budget"
	"github.com/assay-tv/assay/transforms/internal/leaks"
)

// Options say how the pass works.
type Options struct {
	Solver  proofs.Solver // may be nil
	Timeout time.Duration // for one function
	Frozen  func(function string) bool
	Rules   escape.Rules
	// Release is the LLVM release whose spelling is written, or 0 to tell it from the module.
	Release int
}

type pass struct {
	Options
	components bool // the module's release has captures(...)
	original   map[*llvm.Param]llvm.Attrs
}

// Run infers attributes for callees before their callers. It follows uses
// first, and asks the prover about whatever that leaves captured.
func Run(ctx context.Context, m *llvm.Module, o Options) error {
	p := &pass{Options: o, components: spellsComponents(m, o.Release)}
	p.original = map[*llvm.Param]llvm.Attrs{}
	for _, group := range m.BottomUp() {
		var params []*llvm.Param
		for _, f := range group {
			for _, param := range f.Params {
				if param.Typ.IsPointer() && f.HasExactDefinition() && !p.Frozen(f.Name) {
					params, p.original[param] = append(params, param), param.Attrs
				}
			}
		}
		p.followUses(params)
		for _, param := range params {
			p.sharpen(ctx, param)
		}
	}
	return ctx.Err()
}

// followUses starts the parameters of one cycle at none, and weakens them until they agree with their uses.
func (p *pass) followUses(params []*llvm.Param) {
	for _, param := range params {
		p.state(param, llvm.Captures{})
	}
	for changed := true; changed; {
		changed = false
		for _, param := range params {
			before := leaks.Stated(param.Attrs)
			found := leaks.Follow(param.Parent, param, false).Total()
			p.state(param, llvm.Captures{Other: found.Other | before.Other, Ret: found.Ret | before.Ret})
			changed = changed || leaks.Stated(param.Attrs) != before
		}
	}
}

// sharpen drops the components that no run captures.
func (p *pass) sharpen(ctx context.Context, param *llvm.Param) {
	// What is proved here in less than its share of the time can be proved again when the change is checked.
	ctx = budget.Of(ctx).Part(budget.Allowance{Most: budget.Work(p.Timeout) / budget.Work(2*len(param.Parent.Params))})
	prover, options := proofs.Prover{Solver: p.Solver}, pairs.Options{CaptureRules: p.Rules}
	result := escape.Decide(escape.ArgumentOf(param), p.Rules, leaks.Stated(param.Attrs), func(q escape.Question) escape.Answer {
		if r := prover.Prove(ctx, pairs.CaptureGoal(q, options)); r.Verdict != proofs.Proved {
			return escape.Answer{Witness: r.Counterexample, Undecided: r.Verdict.String()}
		}
		return escape.Answer{}
	})
	p.state(param, result.Captures)
}

// state gives a parameter the attribute for c, if that says more than the one it came with.
func (p *pass) state(param *llvm.Param, c llvm.Captures) {
	param.Attrs = p.original[param]
	declared := leaks.Stated(param.Attrs)
	c = p.Rules.Coarsen(c)
	c = llvm.Captures{Other: c.Other & declared.Other, Ret: (c.Ret | c.Other) & declared.Ret}
	switch others := param.Attrs.Without(llvm.AttrCaptures, llvm.AttrNoCapture); {
	case c == declared:
	case p.components:
		param.Attrs = others.With(llvm.Attr{Kind: llvm.AttrCaptures, Captures: c})
	case c == llvm.Captures{}:
		param.Attrs = others.With(llvm.Attr{Kind: llvm.AttrNoCapture})
	}
}
