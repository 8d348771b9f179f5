// Package decide finds a model of a formula without quantifiers, or shows that there is none. It climbs a
// ladder of ever dearer steps, of which the solver is the last.
package decide

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"

	"github.com/assay-tv/assay/smt"
	"github.com/assay-tv/assay/smt/bdd"
	"github.com/assay-tv/assay/smt/budget"
)

// Step is a rung of the ladder. The last three are those of the prover above this package.
type Step uint8

// The steps, cheapest first.
const (
	NoStep         Step = iota
	Simplification      // both sides became the same terms
	Simulation          // random testing: a run on chosen or random inputs
	Enumeration         // a run on every input
	Diagram             // a binary decision diagram of the formula
	Abstraction         // the solver, with multiplication and division left opaque
	Solving             // the solver, on the exact formula
	Instantiation       // one guess for the source's choices
	CEGIS               // guesses added until no input is left that they all fail on
	Induction           // invariants at loop cuts
)

func (s Step) String() string {
	return [...]string{"", "simplification", "simulation", "enumeration", "diagram", "abstraction", "solver", "instantiation", "cegis", "induction"}[s]
}

// Solver decides formulas, as a solver.Session does.
type Solver interface {
	// Solve returns a model, nil if there is none, or an error if it cannot tell.
	Solve(ctx context.Context, formula *smt.Term) (*smt.Model, error)
}

// ErrNoSolver says that the steps before the solver were not enough.
var ErrNoSolver = errors.New("this needs an SMT solver: install Z3 (apt install z3, dnf install z3 or brew install z3)")

// Hints is what an encoder knows beyond its formulas.
type Hints struct {
	// Lemma, if set, checks a model against facts that were left out of the formulas because they are
	// seldom needed. It returns one that is false in m, or nil. This is lemmas on demand, a form of CEGAR.
	Lemma func(m *smt.Model) *smt.Term
	// Typical, if set, suggests a value for a variable or an application, for random testing.
	// style is the same throughout a run. It bears on no verdict.
	Typical func(leaf *smt.Term, args []smt.Value, random, style uint64) (smt.Value, bool)
}

// Decider decides the formulas of one builder, and remembers what it learns about them.
type Decider struct {
	Hints   Hints
	solver  Solver
	without []Step
	account *budget.Account
	b       *smt.Builder
	rng     *rand.Rand
	step    Step
	lemmas  *smt.Term
	empty   map[string]bool    // scripts known to have no model
	closed  map[*smt.Term]bool // formulas known to have none

	diagrams bdd.Manager
	// abstractions lists the formulas that need the solver, each with an abstraction that is worth a query, or nil.
	abstractions map[*smt.Term]*smt.Term
	bddFailures  int // how many formulas in a row have needed it
}

// New returns a Decider with a builder of its own. The solver may be nil.
func New(ctx context.Context, solver Solver, without []Step) *Decider {
	s := &Decider{
		solver: solver, without: without, account: budget.Of(ctx), rng: rand.New(rand.NewPCG(1, 1)), step: Simplification,
		empty: map[string]bool{}, closed: map[*smt.Term]bool{}, abstractions: map[*smt.Term]*smt.Term{},
	}
	if s.Uses(Simplification) {
		s.b = smt.NewBuilder(s.account)
	} else {
		s.b = smt.NewPlainBuilder(s.account)
	}
	s.lemmas = s.b.True()
	return s
}

// Builder returns the builder in which the formulas must be made.
func (s *Decider) Builder() *smt.Builder { return s.b }

// Uses reports whether a step is turned on.
func (s *Decider) Uses(step Step) bool { return !slices.Contains(s.without, step) }

// Reach notes that a step was needed.
func (s *Decider) Reach(step Step) { s.step = max(s.step, step) }

// Step returns the dearest step that was needed so far.
func (s *Decider) Step() Step { return s.step }

// Lemmas returns the conjunction of what [Hints.Lemma] has given.
func (s *Decider) Lemmas() *smt.Term { return s.lemmas }

// Restart takes the hints of another encoding in the same builder, and forgets the lemmas of the last.
func (s *Decider) Restart(hints Hints) { s.Hints, s.lemmas = hints, s.b.True() }

// Err reports whether the present allowance is spent.
func (s *Decider) Err() error { return s.account.Err() }

// Within runs f on a part of the work that is left.
func (s *Decider) Within(allowed budget.Allowance, f func()) {
	outer := s.account
	s.account = outer.Part(allowed)
	defer func() { s.account = outer }()
	f()
}

// FindWhole is [Decider.Satisfy] in one query, for a formula whose cases are many and easy.
func (s *Decider) FindWhole(formula *smt.Term) (*smt.Model, error) {
	if s.Uses(Simplification) {
		formula = s.propagate(formula)
	}
	if m, decided := s.evaluate(formula); decided {
		return m, nil
	}
	if s.solver == nil {
		return nil, ErrNoSolver
	}
	return s.solve(formula)
}

// IsApplication reports whether a term applies an uninterpreted function.
func IsApplication(t *smt.Term) bool { return t.Op() == smt.OpApply }
