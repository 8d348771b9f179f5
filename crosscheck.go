package assay

import (
	"context"
	"fmt"
	"slices"

	"github.com/assay-tv/assay/proofs"
	"github.com/assay-tv/assay/smt"
)

// premise is a formula that a proof needs to have no model.
type premise struct {
	name    string
	formula *smt.Term
}

// isSettled reports whether a premise has no unknowns, so that a solver has nothing to reason about.
func (p premise) isSettled() bool { return len(smt.Print(p.formula).Leaves) == 0 }

// shownWork is what a verdict rests on.
type shownWork struct {
	premises []premise
	argued   bool // part of the reasoning is in none of the premises
}

// showWork has the second solver check the premises of a verdict and exports them, as the options ask.
func (c *Checker) showWork(ctx context.Context, pair Pair, r *Result, work shownWork) {
	if c.second != nil {
		work = c.crossCheck(ctx, pair, r, work)
	}
	if c.options.Obligations {
		for _, p := range work.premises {
			script := "(set-logic ALL)\n(set-info :status unsat)\n" + smt.Print(p.formula).Text + "(check-sat)\n"
			r.Obligations = append(r.Obligations, Obligation{p.name, script})
		}
	}
}

// crossCheck sets the second solver's opinion of a verdict, and returns the work that it is about.
func (c *Checker) crossCheck(ctx context.Context, pair Pair, r *Result, work shownWork) shownWork {
	simplified := !slices.Contains(c.options.Without, proofs.Simplification)
	c.askSecond(ctx, r, work.premises)
	switch {
	case r.Verdict == Bounded:
		r.CrossCheck = "" // there is no proof to confirm
		return work
	case r.CrossCheck != Confirmed, work.isVisible(simplified):
		return work
	}
	r.CrossCheck = Unseen
	if !simplified {
		return work
	}
	// Without the simplifier, the prover takes no short cuts either, so the formulas hold all its reasoning.
	again, plain := c.attempt(ctx, pair, c.solver(), append(slices.Clip(c.options.Without), proofs.Simplification))
	switch {
	case again.Verdict == Refuted:
		contradict(r, "the pair is proved with the simplifier, and refuted without it")
	case again.Verdict == Proved && plain.isVisible(false):
		c.askSecond(ctx, r, plain.premises)
		return plain
	}
	return work
}

// isVisible reports whether the premises hold the reasoning of a proof. A premise without
// unknowns is harmless in itself, but if the simplifier was at work, it may be all that is left of the proof.
func (w shownWork) isVisible(simplified bool) bool {
	open := slices.DeleteFunc(slices.Clone(w.premises), premise.isSettled)
	return !w.argued && len(open) > 0 && (!simplified || len(open) == len(w.premises))
}

func (c *Checker) askSecond(ctx context.Context, r *Result, premises []premise) {
	r.CrossCheck = Confirmed
	for _, p := range premises {
		if p.formula.IsFalse() {
			continue
		}
		switch model, err := c.second.Solve(ctx, p.formula); {
		case model != nil:
			contradict(r, fmt.Sprintf("the second solver contradicts the proof of %q", p.name))
			return
		case err != nil:
			r.CrossCheck = Unconfirmed
		}
	}
}

func contradict(r *Result, reason string) {
	r.Result = proofs.Result{Reason: reason, Hint: "please report this bug with the input and the versions of both solvers"}
	r.CrossCheck = Contradicted
}
