package assay

import (
	"context"

	"github.com/assay-tv/assay/proofs"
	"github.com/assay-tv/assay/proofs/goal"
	"github.com/assay-tv/assay/semantics"
	"github.com/assay-tv/assay/smt/budget"
	"github.com/assay-tv/assay/smt/solver"
)

// prove decides a well-formed pair in one direction.
func (c *Checker) prove(ctx context.Context, pair Pair) (r Result) {
	var keys cacheKeys
	if c.cache != nil {
		keys = c.cache.keys(pair)
		r.Result, r.Cached = c.cache.get(keys)
		if r.Cached {
			return r
		}
	}
	prover, session := c.openProver()
	defer session.Close()
	prover.KeepFormulas = c.options.Obligations || c.second != nil
	r.Result = prover.Prove(ctx, c.refinement(pair))
	stuck := budget.Of(ctx).Meter().Stuck()
	if r.Verdict == Bounded && stuck {
		// The search that was cut short might have found a counterexample.
		r.Result = proofs.OutOfTime()
	}
	if r.Cause == semantics.OutOfTime && max(c.options.SrcUnroll, c.options.TgtUnroll) > 0 {
		r.Hint += ", or lower the bound of --unroll"
	}
	if prover.KeepFormulas && r.Proof != nil {
		c.showWork(ctx, prover, pair, &r)
	}
	r.Vacuous = r.Verdict == Proved && c.isVacuous(ctx, prover.Solver, pair.Source)
	// Running out of time would happen again, but an accident would not.
	accident := stuck || session.Failed() || ctx.Err() == context.Canceled || r.Cause == semantics.InternalError
	if c.cache != nil && (!accident || r.Verdict == Proved || r.Verdict == Refuted) {
		c.cache.put(keys, r.Result)
	}
	return r
}

// openProver returns a prover for one function, and its session with the solver, which the caller closes.
func (c *Checker) openProver() (proofs.Prover, *solver.Session) {
	prover, session := proofs.Prover{Without: c.options.Without}, c.pool.Open()
	if c.HasSolver() {
		prover.Solver = session
	}
	return prover, session
}

func (c *Checker) refinement(pair Pair) goal.Goal {
	return pair.Source.module.unit.refinement(pair.Source.Name(), pair.Target.module.unit, pair.Target.Name(), c.options)
}

// isVacuous reports whether f is shown to have undefined behaviour on every input.
func (c *Checker) isVacuous(ctx context.Context, solver proofs.Solver, f Function) bool {
	prover := proofs.Prover{Solver: solver}
	return prover.Prove(budget.Of(ctx).Part(budget.Vacuity), f.module.unit.alwaysUndefined(f.Name(), c.options)).Verdict == Proved
}
