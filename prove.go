package assay

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/assay-tv/assay/proofs"
	"github.com/assay-tv/assay/smt"
)

// premise is a formula that a proof needs to have no model.
type premise struct {
	name    string
	formula *smt.Term
}

// prove decides a well-formed pair in one direction.
func (c *Checker) prove(ctx context.Context, pair Pair) (r Result) {
	var keys cacheKeys
	if c.cache != nil {
		keys = c.cache.keys(pair)
		if r.Result, r.Cached = c.cache.get(keys); r.Cached {
			return r
		}
	}
	prover := proofs.Prover{Without: c.options.Without}
	watched := &watchedSolver{Solver: c.solver()}
	if watched.Solver != nil {
		prover.Solver = watched
	}
	var premises []premise
	if c.options.Obligations || c.second != nil {
		prover.OnUnsat = func(name string, formula *smt.Term) { premises = append(premises, premise{name, formula}) }
	}
	plan := pair.Source.module.unit.plan(pair.Source.Name(), pair.Target.module.unit, pair.Target.Name(), c.options)
	r.Result = prover.Prove(ctx, plan)
	if r.Verdict == Proved || r.Verdict == Bounded {
		c.showWork(ctx, &r, premises)
	}
	r.Vacuous = r.Verdict == Proved && c.isVacuous(ctx, pair.Source)
	// Running out of time would happen again, but an accident would not.
	accident := watched.failed.Load() || ctx.Err() == context.Canceled || strings.HasPrefix(r.Reason, internalError)
	if c.cache != nil && (!accident || r.Verdict == Proved || r.Verdict == Refuted) {
		c.cache.put(keys, r.Result)
	}
	return r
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

// watchedSolver notes whether a query failed for any reason but time.
type watchedSolver struct {
	proofs.Solver
	failed atomic.Bool
}

func (w *watchedSolver) Solve(ctx context.Context, formula *smt.Term) (*smt.Model, error) {
	model, err := w.Solver.Solve(ctx, formula)
	if err != nil && ctx.Err() == nil {
		w.failed.Store(true)
	}
	return model, err
}

// showWork exports the premises of a verdict and has the second solver check them, as the options ask.
func (c *Checker) showWork(ctx context.Context, r *Result, premises []premise) {
	if c.options.Obligations {
		for _, p := range premises {
			script := "(set-logic ALL)\n(set-info :status unsat)\n" + smt.Print(p.formula).Text + "(check-sat)\n"
			r.Obligations = append(r.Obligations, Obligation{p.name, script})
		}
	}
	if c.second == nil {
		return
	}
	r.CrossCheck = Confirmed
	for _, p := range premises {
		switch model, err := c.second.Solve(ctx, p.formula); {
		case model != nil:
			r.Result = unknown(fmt.Sprintf("the second solver contradicts the proof of %q", p.name)).Result
			r.Hint, r.CrossCheck = "please report this bug with the input and the versions of both solvers", Contradicted
			return
		case err != nil:
			r.CrossCheck = Unconfirmed
		}
	}
}
