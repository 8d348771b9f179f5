package assay

import (
	"context"
	"fmt"
	"slices"

	"github.com/assay-tv/assay/proofs"
	"github.com/assay-tv/assay/proofs/goal"
	"github.com/assay-tv/assay/smt"
)

// showWork has the second solver check the formulas of a verdict and exports them, as the options ask.
func (c *Checker) showWork(ctx context.Context, prover proofs.Prover, pair Pair, r *Result) {
	shown := r.Proof
	if c.second != nil {
		shown = c.crossCheck(ctx, prover, pair, r)
	}
	if c.options.Obligations {
		for _, f := range formulasOf(shown) {
			script := "(set-logic ALL)\n(set-info :status unsat)\n" + smt.Print(f.Term).Text + "(check-sat)\n"
			r.Obligations = append(r.Obligations, Obligation{f.Name, script})
		}
	}
	// The formulas keep all the terms of their encodings alive.
	r.Proof.Walk(func(node *proofs.Proof) { node.Formulas = nil })
}

func formulasOf(p *proofs.Proof) (all []proofs.Formula) {
	p.Walk(func(node *proofs.Proof) { all = append(all, node.Formulas...) })
	return all
}

// crossCheck sets the second solver's opinion of a verdict, and returns the proof that it was last shown.
//
// The simplifier is at work while the semantics builds a formula, so the formulas of the first proof can
// only contradict it. To confirm it, the pair is proved again without the simplifier or any short cut.
func (c *Checker) crossCheck(ctx context.Context, prover proofs.Prover, pair Pair, r *Result) *proofs.Proof {
	shown := r.Proof
	opinion := c.askSecond(ctx, r, shown)
	if r.Verdict != Proved {
		return shown
	}
	if !slices.Contains(prover.Without, proofs.Simplification) {
		prover.Without = append(slices.Clip(prover.Without), proofs.Simplification)
		c.checkRegions(ctx, prover, pair, r)
		if r.Verdict != Proved {
			return nil
		}
		switch again := prover.Prove(ctx, c.refinement(pair)); again.Verdict {
		case Refuted:
			contradict(r, "the pair is proved with the simplifier, and refuted without it")
			return nil
		case Proved:
			shown, opinion = again.Proof, c.askSecond(ctx, r, again.Proof)
		default:
			opinion = Unseen
		}
	}
	// Even with all its formulas confirmed, a proof may have had its reasoning elsewhere.
	hasUnknowns := func(f proofs.Formula) bool { return len(smt.Print(f.Term).Leaves) > 0 }
	if opinion == Confirmed && (len(shown.Trusts()) > 0 || !slices.ContainsFunc(formulasOf(shown), hasUnknowns)) {
		opinion = Unseen
	}
	if r.Verdict == Proved {
		r.CrossCheck = opinion
	}
	return shown
}

// checkRegions shows the second solver the formula of each region that changed, as the semantics builds it.
// That cannot confirm a proof, since the other regions have none, but it reaches functions that are too large to encode whole.
func (c *Checker) checkRegions(ctx context.Context, prover proofs.Prover, pair Pair, r *Result) {
	r.Proof.Walk(func(node *proofs.Proof) {
		prover.KeepRegions = prover.KeepRegions || node.Strategy == string(goal.ByRegions)
	})
	if prover.KeepRegions {
		c.askSecond(ctx, r, prover.Prove(ctx, c.refinement(pair)).Proof)
	}
}

// askSecond shows the second solver the formulas of a proof. If it finds a model of one, that withdraws the verdict.
func (c *Checker) askSecond(ctx context.Context, r *Result, proof *proofs.Proof) CrossCheck {
	session := c.second.Open()
	defer session.Close()
	opinion := Confirmed
	for _, f := range formulasOf(proof) {
		if f.Term.IsFalse() {
			continue
		}
		switch model, err := session.Solve(ctx, f.Term); {
		case model != nil:
			contradict(r, fmt.Sprintf("the second solver contradicts the proof of %q", f.Name))
			return Contradicted
		case err != nil:
			opinion = Unconfirmed
		}
	}
	return opinion
}

func contradict(r *Result, reason string) {
	r.Result = proofs.Result{Reason: reason, Hint: "please report this bug with the input and the versions of both solvers"}
	r.CrossCheck = Contradicted
}
