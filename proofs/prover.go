// Package proofs decides refinement problems. It knows no IR.
package proofs

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"time"

	"github.com/assay-tv/assay/proofs/internal/diagram"
	"github.com/assay-tv/assay/semantics"
	"github.com/assay-tv/assay/smt"
)

// Solver decides quantifier-free formulas, as a solver.Pool does.
type Solver interface {
	// Solve returns a model, nil if there is none, or an error if it cannot tell.
	Solve(ctx context.Context, formula *smt.Term) (*smt.Model, error)
}

// Prover decides plans. It is safe for concurrent use if its fields are.
type Prover struct {
	// Solver may be nil: the built-in steps then decide what they can.
	Solver Solver
	// Without turns off some of the [OptionalSteps], to test the others.
	Without []Step
	// OnUnsat, if set, is shown the formulas that a proof or a bounded result
	// rests on: none of them has a model.
	OnUnsat func(name string, formula *smt.Term)
	// OnArgued, if set, is called when a proof also rests on reasoning that no formula shows.
	OnArgued func()
}

var errNoSolver = errors.New("this needs an SMT solver: install Z3 (apt install z3, dnf install z3 or brew install z3)")

// Prove decides a plan, and the further claims that it holds, until ctx ends.
func (p *Prover) Prove(ctx context.Context, plan semantics.Plan) Result {
	var own semantics.Plan
	var claims []semantics.Plan
	for _, stage := range plan {
		if stage.Also != nil {
			claims = append(claims, stage.Also)
		} else {
			own = append(own, stage)
		}
	}
	if len(claims) == 0 {
		return p.proveClaim(ctx, plan)
	}
	return p.proveAll(ctx, append([]semantics.Plan{own}, claims...))
}

// proveAll gives the first counterexample to any claim, or else the weakest verdict.
func (p *Prover) proveAll(ctx context.Context, claims []semantics.Plan) Result {
	all := Result{Verdict: Proved}
	for i, claim := range claims {
		part, cancel := share(ctx, min(max(1.5/float64(len(claims)-i), 0.6), 1))
		r := p.Prove(part, claim)
		cancel()
		switch {
		case r.Verdict == Refuted:
			return r
		case r.Verdict == Proved:
			all.Step, all.Invariants = max(all.Step, r.Step), append(all.Invariants, r.Invariants...)
		case all.Verdict == Proved || all.Verdict == Bounded && r.Verdict != Bounded:
			all = r
		}
	}
	return all
}

// proveClaim runs stages until one decides.
func (p *Prover) proveClaim(ctx context.Context, plan semantics.Plan) Result {
	so := standing{best: Result{Reason: "no encoding applies"}}
	for _, stage := range plan {
		if stage.After != nil && !stage.After(so.best.unknownBecause()) {
			continue
		}
		r, said := p.runStage(ctx, stage)
		if r.Verdict == Proved || r.Verdict == Refuted {
			return r
		}
		so.add(r, said)
		if ctx.Err() != nil {
			break
		}
	}
	return so.best
}

// runStage also reports whether the result says something about the pair,
// rather than about an encoding that was only worth a try.
func (p *Prover) runStage(ctx context.Context, stage semantics.Stage) (r Result, said bool) {
	if stage.Share > 0 {
		var cancel context.CancelFunc
		ctx, cancel = share(ctx, stage.Share)
		defer cancel()
	}
	defer func() {
		if bug := recover(); bug != nil {
			r, said = Result{Reason: fmt.Sprintf("internal error: %v", bug), Hint: "please report this bug with the input and this trace\n" + string(debug.Stack())}, true
		}
	}()
	if stage.Argue != nil {
		return p.argue(ctx, stage), false
	}
	if stage.Derive != nil {
		return p.derive(ctx, stage)
	}
	s := p.newSession(ctx)
	said = true
	var err error
	interrupted := smt.Guard(func() {
		var problem *semantics.Problem
		if problem, err = stage.Encode(s.b); problem == nil {
			said = err != nil
			return
		}
		said = problem.Scope == semantics.Exact && !byInduction(problem)
		r, err = s.decide(problem)
		said = said || r.metBound()
	})
	if err = errors.Join(err, interrupted); err != nil {
		r = failure(err)
	}
	return r, said
}

func failure(err error) Result {
	var unsupported *semantics.Unsupported
	switch {
	case errors.As(err, &unsupported):
		return Result{Verdict: Unsupported, Reason: unsupported.Error(), Where: unsupported.Where}
	case errors.Is(err, context.DeadlineExceeded):
		return OutOfTime()
	case errors.Is(err, smt.ErrTooLarge):
		return Result{Reason: err.Error(), cause: tooLarge}
	case errors.Is(err, context.Canceled):
		return Result{Reason: "interrupted"}
	}
	return Result{Reason: err.Error()}
}

// share returns a context that ends after a part of the time left in ctx.
func share(ctx context.Context, part float64) (context.Context, context.CancelFunc) {
	left := time.Minute
	if deadline, ok := ctx.Deadline(); ok {
		left = time.Until(deadline)
	}
	return context.WithTimeout(ctx, time.Duration(float64(left)*part))
}

// session is the work on one problem.
type session struct {
	*Prover
	ctx     context.Context
	b       *smt.Builder
	rng     *rand.Rand
	step    Step
	sharpen func(*smt.Model) *smt.Term
	typical func(leaf *smt.Term, args []smt.Value, random, style uint64) (smt.Value, bool)
	lemmas  *smt.Term
	empty   map[string]bool    // scripts known to have no model
	closed  map[*smt.Term]bool // formulas known to have none
	drawer  diagram.Drawer
	// abstractions lists the formulas that need the solver, each with an abstraction that is worth a query, or nil.
	abstractions map[*smt.Term]*smt.Term
	setbacks     int // how many formulas in a row have needed it
	proof        []premise
}

// premise is a formula that was found to have no model.
type premise struct {
	name    string
	formula *smt.Term
}

func (p *Prover) newSession(ctx context.Context) *session {
	s := &session{Prover: p, ctx: ctx, rng: rand.New(rand.NewPCG(1, 1)), step: Simplification, empty: map[string]bool{}, closed: map[*smt.Term]bool{}, abstractions: map[*smt.Term]*smt.Term{}}
	if s.b = smt.NewBuilder(ctx); !p.uses(Simplification) {
		s.b = smt.NewPlainBuilder(ctx)
	}
	s.lemmas = s.b.True()
	return s
}

func (p *Prover) uses(step Step) bool { return !slices.Contains(p.Without, step) }

func (s *session) reach(step Step) { s.step = max(s.step, step) }

// forever is a limit that leaves only the share of time.
const forever = time.Hour

// within runs f with a part of the remaining time, but no more than limit.
func (s *session) within(part float64, limit time.Duration, f func()) {
	outer := s.ctx
	ctx, cancel := share(outer, part)
	defer cancel()
	ctx, cancel = context.WithTimeout(ctx, limit)
	defer cancel()
	s.ctx = ctx
	defer func() { s.ctx = outer }()
	f()
}

func (s *session) orTrue(t *smt.Term) *smt.Term {
	if t == nil {
		return s.b.True()
	}
	return t
}

func (s *session) decide(p *semantics.Problem) (Result, error) {
	s.sharpen, s.typical = p.Sharpen, p.Typical
	var invariants []Invariant
	if byInduction(p) {
		var err error
		if invariants, err = s.induct(p); err != nil {
			return Result{}, err
		}
	} else if r, found, err := s.refute(p); found || err != nil {
		return r, err
	}
	if p.Scope == semantics.RefutesOnly {
		return Result{}, nil
	}
	r := Result{Verdict: Proved, Invariants: invariants}
	if p.Bound != nil {
		if limited, applies := s.underBound(p); applies {
			r = limited
		}
	}
	if r.Verdict == Unknown {
		return r, nil
	}
	if p.Argued {
		s.noteArgued()
	}
	r.Step = s.step
	if s.OnUnsat != nil {
		for _, premise := range s.proof {
			s.OnUnsat(premise.name, premise.formula)
		}
	}
	return r, nil
}

func (p *Prover) noteArgued() {
	if p.OnArgued != nil {
		p.OnArgued()
	}
}

func (s *session) restOn(name string, formula *smt.Term) {
	if s.OnUnsat != nil {
		s.proof = append(s.proof, premise{name, s.b.And(formula, s.lemmas)})
	}
}

// refute looks for a counterexample to a problem without cuts.
func (s *session) refute(p *semantics.Problem) (r Result, found bool, err error) {
	g, views, err := s.playApart(&p.Segment)
	if views == nil {
		return Result{}, false, err
	}
	if p.Scope == semantics.ProvesOnly {
		return Result{}, true, errors.New("could not show that this never happens: " + p.Obligations[g.firstFailure(views[0])].Failure)
	}
	if len(p.Approximations) > 0 {
		reason, used := p.Approximations[0].Reason, s.b.False()
		for _, a := range slices.Backward(p.Approximations) {
			if used = s.b.Or(used, a.Used); views[0].Holds(a.Used) {
				reason = a.Reason
			}
		}
		g = s.newGame(&p.Segment, used)
		if views, err = g.play(); views == nil {
			if p.Scope == semantics.RefutesOnly && err == nil {
				return Result{}, true, nil
			}
			return Result{}, true, errors.New(reason)
		}
	}
	r = Result{Verdict: Refuted, Step: s.step}
	witness, err := g.witness(g.shrink(views, p))
	if err != nil {
		return Result{}, true, err
	}
	if r.Counterexample, err = p.Explain(witness); err != nil {
		return Result{}, true, err
	}
	if r.Counterexample.Failure == "" {
		r.Counterexample.Failure = p.Obligations[witness.Failed].Failure
	}
	r.Reason = r.Counterexample.Failure
	return r, true, nil
}
