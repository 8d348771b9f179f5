package proofs

import "github.com/assay-tv/assay/semantics"

// Verdict is the answer for one pair.
type Verdict uint8

// The verdicts. The zero Verdict claims nothing.
const (
	Unknown     Verdict = iota // out of time or memory, or an approximation got in the way
	Proved                     // for every input and any number of iterations
	Refuted                    // with a replayed counterexample
	Bounded                    // no counterexample within a stated bound
	Unsupported                // a construct has no meaning here
)

func (v Verdict) String() string {
	return [...]string{"unknown", "proved", "refuted", "bounded", "unsupported"}[v]
}

// Step is a rung of the prover's ladder.
type Step uint8

// The steps, cheapest first.
const (
	NoStep         Step = iota
	Simplification      // both sides became the same terms
	Simulation          // a run on chosen or random inputs
	Enumeration         // a run on every input
	Diagram             // a binary decision diagram of the formula
	Abstraction         // the solver, with multiplication and division left opaque
	Solving             // the solver, on the exact formula
	Instantiation       // one guess for the source's choices
	CEGIS               // guesses added until none is defeated
	Induction           // invariants at loop cuts
)

func (s Step) String() string {
	return [...]string{"", "simplification", "simulation", "enumeration", "diagram", "abstraction", "solver", "instantiation", "cegis", "induction"}[s]
}

// OptionalSteps returns the steps that can be turned off: all before Solving, and Instantiation.
func OptionalSteps() (steps []Step) {
	for s := Simplification; s < Solving; s++ {
		steps = append(steps, s)
	}
	return append(steps, Instantiation)
}

// Result is what the prover found.
type Result struct {
	Verdict Verdict
	Step    Step // the costliest step that a decision needed
	// For a verdict other than Proved: why, what to try, and where.
	Reason, Hint   string
	Where          semantics.Place
	Counterexample *semantics.Counterexample
	Invariants     []Invariant // of a proof by induction
	// Vacuous says that the source of a proof has undefined behaviour on every
	// input, so that any target would be proved. False means that this was not shown.
	Vacuous bool

	cause cause
}

// cause is what stood in the way of a decision, where the prover needs to know.
type cause uint8

const (
	otherCause     cause = iota
	outOfTime            // the time ran out
	tooLarge             // the encoding has too many terms
	nothingCovered       // no run ends within the bound
)

// OutOfTime is the result of work that its deadline ended.
func OutOfTime() Result {
	return Result{Reason: "out of time", Hint: "raise the limit with --timeout", cause: outOfTime}
}

// RanOutOfTime reports whether the verdict is what it is because a search ran out of time.
func (r Result) RanOutOfTime() bool { return r.cause == outOfTime }

// metBound reports whether a search was finished, but left out the runs past its bound.
func (r Result) metBound() bool { return r.Verdict == Bounded || r.cause == nothingCovered }

func (r Result) unknownBecause() string {
	if r.Verdict != Unknown || r.metBound() {
		return ""
	}
	return r.Reason
}

// Invariant is what holds at one cut.
type Invariant = semantics.Invariant
