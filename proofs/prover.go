// Package proofs decides goals. It knows no IR.
package proofs

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"

	"github.com/assay-tv/assay/proofs/goal"
	"github.com/assay-tv/assay/semantics"
	"github.com/assay-tv/assay/smt"
	"github.com/assay-tv/assay/smt/budget"
	"github.com/assay-tv/assay/smt/decide"
)

// Solver decides quantifier-free formulas, as a solver.Session does.
type Solver = decide.Solver

// Prover decides goals. It is safe for concurrent use if its fields are.
type Prover struct {
	// Solver may be nil: the built-in steps then decide what they can.
	Solver Solver
	// Without turns off some of the [OptionalSteps], to test the others.
	Without []Step
	// KeepFormulas has each leaf of a proof keep its formulas, and with them all the terms of its encoding.
	KeepFormulas bool
	// KeepRegions lets a pair be proved region by region even without the simplifier.
	KeepRegions bool
}

// Prove decides a goal within the account of ctx.
func (p *Prover) Prove(ctx context.Context, g goal.Goal) Result {
	o := walk{Prover: p}.decide(budget.Of(ctx), g)
	if o.Verdict == Unknown && o.Reason == "" {
		o.Reason = "no encoding applies"
	}
	return o.Result
}

// walk is the prover on its way down a tree of goals.
type walk struct {
	*Prover
	// doubts are the reasons of the [goal.Approximate] nodes above.
	doubts []semantics.Reason
}

// outcome is the result of one goal.
type outcome struct {
	Result
	// telling says that an undecided result is about the pair, and not about an encoding that was only worth a try.
	telling bool
}

func (w walk) decide(account *budget.Account, g goal.Goal) (o outcome) {
	defer func() {
		if bug := recover(); bug != nil {
			o = outcome{InternalError(fmt.Sprint(bug), string(debug.Stack())), true}
		}
	}()
	switch g := g.(type) {
	case goal.Formula:
		return w.formula(account, g)
	case goal.Argument:
		return w.argument(account, g)
	case goal.Trusting:
		return w.trusting(account, g)
	case goal.Trusted:
		return outcome{Result: Result{Verdict: Proved, Step: Simplification, Proof: trustedNode(g.Trust)}}
	case goal.Open:
		return outcome{failure(g.Reason), true}
	case goal.All:
		return w.all(account, g)
	case goal.Any:
		return w.any(account, g)
	case goal.Given:
		return w.given(account, g)
	case goal.Lazy:
		return w.decide(account, g())
	case goal.Approximate:
		w.doubts = append(slices.Clip(w.doubts), g.Reason)
		return w.decide(account, g.Goal)
	}
	return outcome{}
}

// all gives the first counterexample to any claim, or else the weakest verdict.
func (w walk) all(account *budget.Account, claims goal.All) outcome {
	switch len(claims) {
	case 0:
		panic("a goal of all has no parts")
	case 1:
		return w.decide(account, claims[0])
	}
	weakest := outcome{Result: Result{Verdict: Proved}}
	var parts []Result
	for i, claim := range claims {
		o := w.decide(account.Part(budget.OneOf(len(claims)-i)), claim)
		parts = append(parts, o.Result)
		switch {
		case o.Verdict == Refuted:
			return o
		case weakest.Verdict == Proved && o.Verdict != Proved, weakest.Verdict == Bounded && o.Verdict != Bounded && o.Verdict != Proved:
			weakest = o
		}
	}
	weakest.restOn(&Proof{Rule: "all"}, parts)
	return weakest
}

// any makes attempts until one decides.
func (w walk) any(account *budget.Account, attempts goal.Any) outcome {
	var so standing
	for _, a := range attempts {
		if !a.If.Holds(so.best.isOpen(), so.best.Cause) {
			continue
		}
		o := w.decide(account.Part(budget.Allowance{Share: a.Share}), a.Goal)
		if o.Verdict == Proved || o.Verdict == Refuted {
			return o
		}
		so.add(o)
		if account.Err() != nil {
			break
		}
	}
	return outcome{so.best, so.informed}
}

// given proves the lemmas, and then decides the goal that rests on them.
func (w walk) given(account *budget.Account, g goal.Given) outcome {
	if g.Goal == nil {
		return outcome{}
	}
	var parts []Result
	var bounded *Result
	for _, lemma := range g.Lemmas {
		r := walk{Prover: w.Prover}.decide(account.Part(budget.Lemma), lemma.Goal).Result
		switch r.Verdict {
		case Bounded:
			bounded = &r
		case Proved:
		default:
			return outcome{Result: Result{Reason: "could not show that " + lemma.Claim, Cause: lemma.Cause}}
		}
		r.Proof, r.Invariants = &Proof{Rule: "lemma", Claim: lemma.Claim, Parts: []*Proof{r.Proof}}, nil
		parts = append(parts, r)
	}
	r := w.decide(account, g.Goal).Result
	parts = append(parts, r)
	switch {
	case bounded != nil && r.Verdict == Proved:
		r = *bounded
	case bounded != nil && r.Verdict == Refuted:
		r = Result{Reason: "a counterexample rests on a bound: " + bounded.Reason}
	}
	if len(g.Lemmas) > 0 {
		r.restOn(&Proof{Rule: "all"}, parts)
	}
	return outcome{r, r.metBound()}
}

func (w walk) trusting(account *budget.Account, g goal.Trusting) outcome {
	o := w.decide(account, g.Goal)
	o.restOn(trustedNode(g.Trust), []Result{o.Result})
	return o
}

func trustedNode(trust goal.Trust) *Proof { return &Proof{Rule: "trusted", Trust: string(trust)} }

// argument lets Go code make its own proof, and decides the lemmas that it asks for.
func (w walk) argument(account *budget.Account, g goal.Argument) outcome {
	// Regions cancel code without a formula, as the simplifier does, so they go off with it.
	if g.Strategy == goal.ByRegions && slices.Contains(w.Without, Simplification) && !w.KeepRegions {
		return outcome{}
	}
	var lemmas []Result
	holds := func(lemma goal.Goal) bool {
		r := walk{Prover: w.Prover}.decide(account.Part(budget.ArgumentLemma), lemma).Result
		if r.Verdict == Proved {
			lemmas = append(lemmas, r)
		}
		return r.Verdict == Proved
	}
	var invariants []Invariant
	var err error
	interrupted := smt.Guard(func() { invariants, err = g.Argue(smt.NewBuilder(account), holds) })
	switch err = errors.Join(err, interrupted); {
	case errors.Is(err, goal.ErrNoArgument):
		return outcome{}
	case err != nil:
		return outcome{failure(err), interrupted == nil}
	}
	r := Result{Verdict: Proved, Step: Simplification}
	r.restOn(trustedNode(g.Trust), lemmas)
	r.Proof.Strategy, r.Invariants = string(g.Strategy), append(invariants, r.Invariants...)
	if len(invariants) > 0 {
		r.Step = Induction
	}
	return outcome{Result: r}
}

func (w walk) formula(account *budget.Account, g goal.Formula) outcome {
	s := &session{Decider: decide.New(account, w.Solver, w.Without), hasSolver: w.Solver != nil, keepsFormulas: w.KeepFormulas}
	s.b = s.Builder()
	o := outcome{telling: true}
	var err error
	interrupted := smt.Guard(func() {
		var problem *semantics.Problem
		if problem, err = g.Encode(s.b); problem == nil {
			o.telling = err != nil
			return
		}
		for _, doubt := range w.doubts {
			problem.Approximations = append(problem.Approximations, semantics.Approximation{Used: s.b.True(), Reason: doubt.Text, Cause: doubt.Cause})
		}
		o.telling = problem.Scope == semantics.Exact && !byInduction(problem)
		o.Result, err = s.decide(problem)
		o.telling = o.telling || o.metBound()
	})
	if err = errors.Join(err, interrupted); err != nil {
		o.Result = failure(err)
	} else if o.Verdict == Proved || o.Verdict == Bounded {
		o.Proof = &Proof{Rule: "formula", Strategy: string(g.Strategy), Step: o.Step.String(), Formulas: s.formulas}
	}
	return o
}

func failure(err error) Result {
	if unsupported, ok := errors.AsType[*semantics.Unsupported](err); ok {
		return Result{Verdict: Unsupported, Reason: unsupported.Error(), Where: unsupported.Where}
	}
	switch reason, _ := errors.AsType[semantics.Reason](err); {
	case errors.Is(err, context.DeadlineExceeded):
		return OutOfTime()
	case errors.Is(err, smt.ErrTooLarge):
		return Result{Reason: err.Error(), Cause: semantics.TooLarge}
	case errors.Is(err, context.Canceled):
		return Result{Reason: "interrupted", Cause: semantics.Interrupted}
	default:
		return Result{Reason: err.Error(), Cause: reason.Cause}
	}
}
