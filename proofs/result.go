package proofs

import (
	"github.com/assay-tv/assay/semantics"
	"github.com/assay-tv/assay/smt/decide"
)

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
type Step = decide.Step

// The steps, cheapest first.
const (
	NoStep         = decide.NoStep
	Simplification = decide.Simplification
	Simulation     = decide.Simulation
	Enumeration    = decide.Enumeration
	Diagram        = decide.Diagram
	Abstraction    = decide.Abstraction
	Solving        = decide.Solving
	Instantiation  = decide.Instantiation
	CEGIS          = decide.CEGIS
	Induction      = decide.Induction
)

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
	// Cause is what kept an unknown pair from being decided, or a bounded one from being searched further.
	Cause semantics.Cause
	// Proof is set for a proof and for a bounded result.
	Proof *Proof
}

// OutOfTime is the result of work that its limit ended.
func OutOfTime() Result {
	return Result{Reason: "out of time", Hint: "raise the limit with --timeout", Cause: semantics.OutOfTime}
}

// InternalError is the result of work that panicked.
func InternalError(what, trace string) Result {
	return Result{Reason: "internal error: " + what, Hint: "please report this bug with the input and this trace\n" + trace, Cause: semantics.InternalError}
}

// metBound reports whether a search was finished, but left out the runs past its bound.
func (r Result) metBound() bool { return r.Verdict == Bounded || r.Cause == semantics.NothingCovered }

// isOpen reports whether the pair is unknown for another reason than a bound.
func (r Result) isOpen() bool { return r.Verdict == Unknown && !r.metBound() }

// Invariant is what holds at one cut.
type Invariant = semantics.Invariant
