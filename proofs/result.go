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
}

func (r Result) unknownBecause() string {
	if r.Verdict != Unknown {
		return ""
	}
	return r.Reason
}

// Invariant is what holds at one cut.
type Invariant = semantics.Invariant
