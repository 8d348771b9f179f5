package assay

import (
	"time"

	"github.com/assay-tv/assay/ir"
	"github.com/assay-tv/assay/proofs"
	"github.com/assay-tv/assay/semantics"
)

// Verdict is the answer for one function.
type Verdict = proofs.Verdict

// The verdicts.
const (
	Unknown     = proofs.Unknown     // out of time or memory, or an approximation got in the way
	Proved      = proofs.Proved      // for every input and any number of iterations
	Refuted     = proofs.Refuted     // with a replayed counterexample, or as ill-formed, or for a changed symbol
	Bounded     = proofs.Bounded     // no counterexample within a stated bound
	Unsupported = proofs.Unsupported // a construct has no meaning in assay
)

// Place is a position in a named file.
type Place = semantics.Place

// Trace is one run of one function.
type Trace = semantics.Trace

// Result is what was found about one function.
type Result struct {
	// Pair is what was checked. After [Checker.Verify], its Target is zero.
	Pair Pair
	// Pass names the pass that made the target, if it is known.
	Pass string
	// The verdict, with its reason and its evidence.
	proofs.Result
	// Diagnostics are the rules of the IR that a function breaks.
	Diagnostics []*Diagnostic
	// KnownIssue is the kind of the [KnownIssue] that explains a refutation, or several with commas between them.
	// It is set only if the pair is proved once those flaws are set aside.
	KnownIssue string
	// Reversed says that the verdict is on the pair with its sides exchanged.
	Reversed bool
	// LeftOut says that [Checker.Transform] did not keep the change.
	LeftOut bool
	// Obligations are what a proved or bounded verdict rests on, if [Options.Obligations] is set.
	Obligations []Obligation
	// CrossCheck is what the solver of [Options.CrossCheck] said.
	CrossCheck CrossCheck
	// NoSolver says that the pair stayed undecided with no solver installed.
	NoSolver bool
	// Cached says that the verdict is from an earlier run.
	Cached bool
	// Time is the wall time that the verdict took.
	Time time.Duration
}

// Obligation is a formula that has no model if a proof is right.
type Obligation struct {
	Name   string
	Script string // standard SMT-LIB, to which a solver answers "unsat"
}

// CrossCheck is a second solver's opinion of a proof. It is empty if none was asked for.
type CrossCheck string

// The opinions.
const (
	Confirmed    CrossCheck = "confirmed"
	Unconfirmed  CrossCheck = "unconfirmed"  // it gave no answer in time
	Unseen       CrossCheck = "unseen"       // the reasoning is not all in formulas, so it could not be shown the proof
	Contradicted CrossCheck = "contradicted" // the verdict is then Unknown
)

func placeOf(d *ir.Diagnostic, fallback Function) Place {
	if d.Source == nil || !d.Pos.IsValid() {
		return fallback.Place()
	}
	return Place{File: d.Source.Name, Pos: d.Pos}
}
