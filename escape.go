package assay

import (
	"context"
	"fmt"

	"github.com/assay-tv/assay/ir/llvm"
	pairs "github.com/assay-tv/assay/proofs/pairs/llvm"
	"github.com/assay-tv/assay/semantics/escape"
	meaning "github.com/assay-tv/assay/semantics/llvm"
	"github.com/assay-tv/assay/smt/budget"
)

// Escape is what a function lets out of one pointer.
type Escape struct {
	Function Function
	// Pointer is the parameter, allocation or load, as the IR spells it.
	Pointer string
	Kind    PointerKind
	Where   Place
	// What is captured, with a witness for each component.
	escape.Result
	// Declared is what the parameter's attribute allows, or nil if it has none.
	Declared *Captures
	// Judgement compares the two.
	Judgement Judgement
}

// Judgement says how a declared attribute stands to what is captured. It is empty if there is no attribute.
type Judgement string

// The judgements.
const (
	ExactAttribute     Judgement = "exact"
	WeakAttribute      Judgement = "weak"      // true, but it allows more than is captured
	FalseAttribute     Judgement = "false"     // a witness captures what it rules out
	UndecidedAttribute Judgement = "undecided" // it rules out a component that is undecided
)

// Escapes says, under [Options.CaptureRules], what a function in LLVM IR captures
// of each pointer argument, each allocation, and each pointer that it loads from
// memory that is not its own. A component that is not decided in time counts as captured.
func (c *Checker) Escapes(ctx context.Context, f Function) ([]Escape, error) {
	u, ok := f.module.unit.(llvmUnit)
	if !ok {
		return nil, fmt.Errorf("%s holds %s, but escape is defined for LLVM IR", f.module.Name(), f.module.Language())
	}
	if faults := u.malformed(f.Name()); len(faults) > 0 {
		return nil, faults[0]
	}
	all, err := supervise(ctx, c.options.Timeout, c.options.MaxMemoryMB, func(ctx context.Context) (all []Escape, _ error) {
		pointers := meaning.Pointers(u.summarized().Func(f.Name()))
		for i, p := range pointers {
			all = append(all, c.escapeOf(budget.Of(ctx).Part(budget.OneOfPointers(len(pointers)-i)), f, u.Func(f.Name()), p))
		}
		return all, nil
	})
	if err != nil {
		return nil, fmt.Errorf("@%s: %w", f.Name(), inPlainWords(err))
	}
	return all, nil
}

// escapeOf takes the declared attribute from the function as it was written.
func (c *Checker) escapeOf(ctx context.Context, f Function, written *llvm.Function, p escape.Pointer) Escape {
	rules := c.options.CaptureRules.rules()
	prover, session := c.openProver()
	defer session.Close()
	e := Escape{Function: f, Pointer: p.Value.Ref(), Kind: p.Kind, Where: Place{File: f.module.Name(), Pos: p.Pos}}
	e.Result = escape.Decide(p, rules, escape.Bound(p, rules), func(q escape.Question) escape.Answer {
		r := prover.Prove(ctx, pairs.CaptureGoal(q, llvmOptions(c.options)))
		if r.Verdict == Proved || r.Verdict == Refuted {
			return escape.Answer{Witness: r.Counterexample}
		}
		if r.Verdict == Unknown && context.Cause(ctx) == (outOfMemory{}) {
			r.Reason, r.Hint = outOfMemoryReason, outOfMemoryHint
		}
		return escape.Answer{Undecided: r.Reason, Hint: r.Hint, Bounded: r.Verdict == Bounded, Suspect: escape.Suspect(q, rules)}
	})
	// What becomes of a byval parameter, which is a copy, says nothing of the caller's pointer.
	if param, ok := p.Value.(*llvm.Param); ok && !param.Attrs.Has(llvm.AttrByVal) {
		if declared := rules.Coarsen(escape.Allowed(written.Params[param.ID].Attrs)); declared != escape.Everything() {
			e.Declared, e.Judgement = &declared, judge(declared, e.Result)
		}
	}
	return e
}

func judge(declared llvm.Captures, r escape.Result) Judgement {
	judgement := ExactAttribute
	if !r.Captures.Other.Has(declared.Other) || !r.Captures.Ret.Has(declared.Ret) {
		judgement = WeakAttribute
	}
	for _, f := range r.Findings {
		switch {
		case f.Witness != nil && f.Exceeds(r.Shown, declared):
			return FalseAttribute
		case f.Witness == nil && f.Exceeds(r.Captures, declared):
			judgement = UndecidedAttribute
		}
	}
	return judgement
}
