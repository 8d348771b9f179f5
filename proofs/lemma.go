package proofs

import (
	"context"

	"github.com/assay-tv/assay/semantics"
	"github.com/assay-tv/assay/smt"
)

// derive proves a stage's lemmas, and then decides the plan that rests on them.
func (p *Prover) derive(ctx context.Context, stage semantics.Stage) (r Result, said bool) {
	lemmas, plan := stage.Derive()
	if len(plan) == 0 {
		return Result{}, false
	}
	weakest := Result{Verdict: Proved}
	for _, lemma := range lemmas {
		part, cancel := share(ctx, 0.5)
		r := p.Prove(part, lemma.Plan)
		cancel()
		if r.Verdict == Bounded {
			weakest = r
		} else if r.Verdict != Proved {
			return Result{Reason: "could not show that " + lemma.Claim}, false
		}
	}
	switch r = p.Prove(ctx, plan); {
	case weakest.Verdict == Bounded && r.Verdict == Proved:
		return weakest, true
	case weakest.Verdict == Bounded && r.Verdict == Refuted:
		return Result{Reason: "a counterexample rests on a bound: " + weakest.Reason}, false
	}
	return r, r.metBound()
}

// argue lets a stage make its own proof, and decides the lemmas that it asks for.
func (p *Prover) argue(ctx context.Context, stage semantics.Stage) Result {
	if !p.uses(Simplification) {
		return Result{}
	}
	// What a failed argument rested on is no part of the proof that follows it.
	var rests []premise
	quiet := *p
	if p.OnUnsat != nil {
		quiet.OnUnsat = func(name string, formula *smt.Term) { rests = append(rests, premise{name, formula}) }
	}
	step := Simplification
	invariants, ok := stage.Argue(ctx, func(lemma semantics.Plan) bool {
		if ctx.Err() != nil {
			return false
		}
		part, cancel := share(ctx, 0.4)
		defer cancel()
		r := quiet.Prove(part, lemma)
		if r.Verdict == Proved {
			step = max(step, r.Step)
		}
		return r.Verdict == Proved
	})
	if !ok {
		return Result{}
	}
	p.noteArgued()
	for _, premise := range rests {
		p.OnUnsat(premise.name, premise.formula)
	}
	if len(invariants) > 0 {
		step = Induction
	}
	return Result{Verdict: Proved, Step: step, Invariants: invariants}
}
