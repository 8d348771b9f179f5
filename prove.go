package assay

import (
	"context"
	"strings"

	"github.com/assay-tv/assay/proofs"
	"github.com/assay-tv/assay/smt"
)

// prove decides a well-formed pair in one direction.
func (c *Checker) prove(ctx context.Context, pair Pair) (r Result) {
	var keys cacheKeys
	if c.cache != nil {
		keys = c.cache.keys(pair)
		if r.Result, r.Cached = c.cache.get(keys); r.Cached {
			return r
		}
	}
	watch := startWatch(c.pool)
	defer watch.stop()
	var work shownWork
	r.Result, work = c.attempt(ctx, pair, watch.solver(), c.options.Without)
	starved := watch.starved()
	if r.Verdict == Bounded && r.RanOutOfTime() && starved {
		// On an idle machine the search that was cut short might have found a counterexample.
		r.Result = proofs.OutOfTime()
		r.Hint = "other work took much of the time; run fewer jobs, or " + r.Hint
	}
	if r.Verdict == Proved || r.Verdict == Bounded {
		c.showWork(ctx, pair, &r, work)
	}
	r.Vacuous = r.Verdict == Proved && c.isVacuous(ctx, pair.Source)
	// Running out of time would happen again, but not if the machine was busy, and neither would an accident.
	accident := starved || watch.failed || ctx.Err() == context.Canceled || strings.HasPrefix(r.Reason, internalError)
	if c.cache != nil && (!accident || r.Verdict == Proved || r.Verdict == Refuted) {
		c.cache.put(keys, r.Result)
	}
	return r
}

// attempt runs the prover once. It gathers what the verdict rests on if the options ask for that.
func (c *Checker) attempt(ctx context.Context, pair Pair, solver proofs.Solver, without []proofs.Step) (proofs.Result, shownWork) {
	var work shownWork
	prover := proofs.Prover{Solver: solver, Without: without}
	if c.options.Obligations || c.second != nil {
		prover.OnUnsat = func(name string, formula *smt.Term) { work.premises = append(work.premises, premise{name, formula}) }
		prover.OnArgued = func() { work.argued = true }
	}
	plan := pair.Source.module.unit.plan(pair.Source.Name(), pair.Target.module.unit, pair.Target.Name(), c.options)
	r := prover.Prove(ctx, plan)
	return r, work
}

// vacuityShare divides the time for a function to give the time for [Checker.isVacuous].
const vacuityShare = 20

// isVacuous reports whether f is shown to have undefined behaviour on every input.
func (c *Checker) isVacuous(ctx context.Context, f Function) bool {
	u, ok := f.module.unit.(vacuityEncoder)
	if !ok {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, c.options.Timeout/vacuityShare)
	defer cancel()
	prover := proofs.Prover{Solver: c.solver()}
	return prover.Prove(ctx, u.alwaysUndefined(f.Name(), c.options)).Verdict == Proved
}
