package assay

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"runtime"
	"time"

	"github.com/assay-tv/assay/internal/parallel"
	"github.com/assay-tv/assay/ir"
	"github.com/assay-tv/assay/proofs"
	"github.com/assay-tv/assay/smt"
	"github.com/assay-tv/assay/smt/solver"
)

// Checker decides pairs of functions. It is safe for concurrent use. It starts
// solver processes as they are needed, and [Checker.Close] ends them.
type Checker struct {
	options Options
	pool    *solver.Pool // nil if no solver is installed
	second  *solver.Pool // nil without Options.CrossCheck
	cache   *resultCache // nil without Options.CacheDir
}

// NewChecker returns a checker. It is an error if the solver that was named is
// missing. If none was named and Z3 is missing, the built-in steps decide what they can.
func NewChecker(o Options) (*Checker, error) {
	if min(o.Jobs, o.SrcUnroll, o.TgtUnroll, o.MaxMemoryMB) < 0 || o.Timeout < 0 {
		return nil, errors.New("a limit or a count is negative")
	}
	o.Timeout = cmp.Or(o.Timeout, DefaultTimeout)
	o.MaxMemoryMB = cmp.Or(o.MaxMemoryMB, DefaultMaxMemoryMB)
	o.Jobs = cmp.Or(o.Jobs, runtime.GOMAXPROCS(0))
	c := &Checker{options: o}
	path, err := solver.Find(o.Solver)
	if err == nil {
		c.pool = solver.NewPool(path, o.MaxMemoryMB)
	} else if !errors.Is(err, solver.ErrNotFound) {
		return nil, err
	}
	if o.CrossCheck != "" {
		second, err := solver.Find(o.CrossCheck)
		if err != nil {
			return nil, err
		}
		c.second = solver.NewPool(second, o.MaxMemoryMB)
	} else if o.CacheDir != "" && !o.Obligations {
		if c.cache, err = openResultCache(o, path); err != nil {
			return nil, err
		}
	}
	return c, nil
}

// Close ends the solver processes and waits for them. No check may be running.
func (c *Checker) Close() {
	for _, pool := range []*solver.Pool{c.pool, c.second} {
		if pool != nil {
			pool.Close()
		}
	}
}

// HasSolver reports whether a solver is installed.
func (c *Checker) HasSolver() bool { return c.pool != nil }

// SolverError returns an error if a solver cannot be started. The verdicts so far then say less
// than they seem to. A Z3 that nobody named and no verdict needed is not tried.
func (c *Checker) SolverError(ctx context.Context) error {
	var errs []error
	for _, pool := range []*solver.Pool{c.pool, c.second} {
		if pool == nil {
			continue
		}
		named := pool == c.second || solver.Named(c.options.Solver) != ""
		if asked, failed := pool.Record(); failed || named && !asked {
			errs = append(errs, pool.Probe(ctx))
		}
	}
	return errors.Join(errs...)
}

// CheckAll checks pairs in parallel, and yields their results in order. When
// ctx ends it yields the results that are complete, and stops.
func (c *Checker) CheckAll(ctx context.Context, pairs iter.Seq[Pair]) iter.Seq[Result] {
	return parallel.Map(ctx, c.options.Jobs, pairs, c.Check)
}

// Check decides whether the target of a pair refines its source.
func (c *Checker) Check(ctx context.Context, pair Pair) Result {
	r := c.limited(ctx, pair, func(ctx context.Context) Result { return c.decide(ctx, pair) })
	if r.Verdict == Refuted && r.Counterexample != nil {
		start := time.Now()
		r.KnownIssue = c.knownIssue(ctx, pair)
		r.Time += time.Since(start)
	}
	if r.Verdict != Proved && r.Verdict != Refuted && !c.HasSolver() {
		r.NoSolver = true
	}
	return r
}

// decide is Check within the limits that the caller has set.
func (c *Checker) decide(ctx context.Context, pair Pair) Result {
	if pair.Source.IsSymbol() || pair.Target.IsSymbol() {
		return symbolResult(pair)
	}
	if r, ok := c.wellFormed(pair); !ok {
		return r
	}
	r := c.prove(ctx, pair)
	if c.options.Bidirectional && r.Verdict != Refuted && r.CrossCheck != Contradicted {
		back := c.prove(ctx, Pair{pair.Target, pair.Source})
		back.Reversed = true
		if doubt(back.Verdict) > doubt(r.Verdict) || back.CrossCheck == Contradicted {
			r, back = back, r
		}
		r.Obligations = append(r.Obligations, back.Obligations...)
		if r.CrossCheck == Confirmed {
			r.CrossCheck = back.CrossCheck
		}
		if r.Verdict == Proved {
			r.Proof = &proofs.Proof{Rule: "all", Parts: []*proofs.Proof{r.Proof, back.Proof}}
		}
	}
	return r
}

// doubt ranks verdicts, from a proof to a refutation.
func doubt(v Verdict) int {
	return [...]int{Proved: 0, Bounded: 1, Unknown: 2, Unsupported: 3, Refuted: 4}[v]
}

func unknown(reason string) Result { return Result{Result: proofs.Result{Reason: reason}} }

// wellFormed keeps a function that has no meaning from being checked as if it
// had one. It refutes a pass that turns a valid function into an invalid one.
func (c *Checker) wellFormed(pair Pair) (Result, bool) {
	source, target := pair.Source, pair.Target
	if source.module.Language() != target.module.Language() {
		return unknown("the two functions are in different languages"), false
	}
	if faults := source.module.unit.malformed(source.Name()); len(faults) > 0 {
		return illFormed(Unknown, "source", source, faults), false
	}
	if faults := c.rejected(target); len(faults) > 0 && len(c.rejected(source)) == 0 {
		return illFormed(Refuted, "target", target, faults), false
	}
	if faults := target.module.unit.malformed(target.Name()); len(faults) > 0 {
		return illFormed(Unknown, "target", target, faults), false
	}
	return Result{}, true
}

// rejected returns the rules for which the language's own verifier is known to reject f.
func (c *Checker) rejected(f Function) []*ir.Diagnostic {
	return f.module.unit.rejected(f.Name(), c.options)
}

func illFormed(v Verdict, side string, f Function, faults []*ir.Diagnostic) Result {
	r := unknown("the " + side + " is not well-formed: " + faults[0].Msg)
	r.Verdict, r.Where, r.Diagnostics = v, placeOf(faults[0], f), faults
	return r
}

// Verify checks that a function keeps the rules of its IR: types, SSA form and
// control flow, and in SIL ownership. The verdict is [Proved] if it does, and
// [Refuted], with diagnostics, if it does not.
func (c *Checker) Verify(ctx context.Context, f Function) Result {
	return c.limited(ctx, Pair{Source: f}, func(context.Context) (r Result) {
		if f.IsSymbol() {
			return unknown(errSymbol.Error())
		}
		verify := f.module.unit.verify
		if u, isSIL := f.module.unit.(silUnit); isSIL && c.options.EnforceOwnership {
			verify = u.verifyOwnership
		}
		switch broken, unchecked := verify(f.Name()); {
		case len(broken) > 0:
			r.Verdict, r.Diagnostics = Refuted, broken
		case len(unchecked) > 0:
			r.Verdict, r.Diagnostics = Unsupported, unchecked
		default:
			r.Verdict = Proved
			return r
		}
		r.Reason, r.Where = r.Diagnostics[0].Msg, placeOf(r.Diagnostics[0], f)
		return r
	})
}

// Run interprets a function on arguments that are spelled as its language
// spells constants. Undefined behaviour is an outcome, not an error.
func (c *Checker) Run(ctx context.Context, f Function, args ...string) (Trace, error) {
	return supervise(ctx, c.options.Timeout, c.options.MaxMemoryMB, func(ctx context.Context) (trace Trace, err error) {
		if f.IsSymbol() {
			return trace, errSymbol
		}
		if faults := f.module.unit.malformed(f.Name()); len(faults) > 0 {
			return trace, faults[0]
		}
		if stopped := smt.Guard(func() { trace, err = f.module.unit.run(smt.NewBuilder(ctx), f.Name(), args, c.options) }); stopped != nil {
			err = stopped
		}
		return trace, err
	})
}
