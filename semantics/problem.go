// Package semantics is the contract between a language and the prover.
// A language turns a pair of functions into a [Problem]; the prover knows no IR.
package semantics

import (
	"fmt"

	"github.com/assay-tv/assay/ir"
	"github.com/assay-tv/assay/smt"
)

// Invariant is what holds at one cut.
type Invariant struct {
	Cut   string
	Facts []string
}

// Scope says how a problem relates to the real pair.
type Scope uint8

const (
	// Exact problems prove and refute.
	Exact Scope = iota
	// ProvesOnly problems have more behaviours than the pair: their models may be spurious.
	ProvesOnly
	// RefutesOnly problems cover only some inputs.
	RefutesOnly
)

// Problem claims that for all inputs and all choices of the target, the source
// has choices under which every obligation holds. Every variable and function
// that is not listed as a source choice is an input or a choice of the target.
type Problem struct {
	Scope Scope
	// Segment runs from the entry to the exits.
	Segment
	// Loops, if there are any, make this a proof by induction, which never refutes.
	Loops []*Loop
	// Guesses, if set, holds the obligations that justify what the encoder has guessed, such as that two
	// values are equal. A guess may be wrong, so such a problem never refutes. Its Facts are not used.
	Guesses *Arrival
	// Incidental, if set, lets an induction first try queries in which applications of functions are replaced by
	// variables. It picks out more terms to replace, such as the sizes of objects.
	Incidental func(*smt.Term) bool
	// Bound, if set, describes runs that the obligations leave out.
	Bound *Bound
	// Approximations say when a model is no real counterexample. Of several that would serve as the reason, the first is reported.
	Approximations []Approximation
	// Lemma, if set, checks a model against facts left out of Assume. It
	// returns one that is false in m and free of source choices, or nil.
	Lemma func(m *smt.Model) *smt.Term
	// Inputs are variables to shrink in a counterexample, in order.
	// The prover first tries to make all the Bool ones false.
	Inputs []*smt.Term
	// Typical, if set, suggests a value for a variable or an application, for
	// simulation. style is the same throughout a run. It bears on no verdict.
	Typical func(leaf *smt.Term, args []smt.Value, random, style uint64) (smt.Value, bool)
	// Wishes, if set, returns what would make a counterexample easier to read.
	// It is free of source choices, and bears on no verdict.
	Wishes func() *smt.Term
	// Explain describes a counterexample, which the prover has replayed on the
	// terms. An error means that the language's own replay does not confirm
	// it, and is the reason for "unknown".
	Explain func(w Witness) (*Counterexample, error)
}

// Segment is a loop-free stretch of both functions.
type Segment struct {
	// Assume limits inputs and target choices. It holds no source choice. Nil means true.
	Assume *smt.Term
	// Choices are the source's.
	Choices []Choice
	// Legal limits the source's choices. Nil means true.
	Legal *smt.Term
	// Late lists the target's choices that are made anew at each observation, as for undef.
	Late []*smt.Term
	// Undefined, if set, says that the source has undefined behaviour, which meets every obligation.
	Undefined *smt.Term
	// Obligations are in the order in which a failure should be named.
	Obligations []Obligation
}

// Choice is a variable whose value the source picks.
type Choice struct {
	Var *smt.Term
	// Late choices may depend on the target's late ones; other choices may not.
	Late bool
	// Candidates are likely picks, best first, free of source choices.
	// An induction uses only the first.
	Candidates []*smt.Term
}

// Obligation is one condition of refinement.
type Obligation struct {
	Failure string // what it means when Holds is false, in plain words
	Holds   *smt.Term
}

// Fact is a possible invariant.
type Fact struct {
	// Text is for people. It also names the fact from one revision of a problem to the next, so it is unique in its loop.
	Text  string
	Holds *smt.Term
}

// Bound describes what a problem does not cover. If all obligations hold and
// Exceeded can be true, the verdict is "bounded", provided that Covered can be true too.
type Bound struct {
	Exceeded *smt.Term
	// Covered describes the runs that end within the bound, and so were compared. If there is
	// none, the search has shown nothing and the verdict is "unknown". Nil means true.
	Covered *smt.Term
	Reason  string
	Hint    string
	Where   Place
}

// Approximation marks models that may be spurious. If all counterexamples make
// some Used true, the verdict is "unknown", for that Reason.
type Approximation struct {
	Used   *smt.Term
	Reason string
	Cause  Cause
}

// Witness is a model in which an obligation fails whatever the source picks.
type Witness struct {
	Model  *smt.Model // with one legal set of source choices
	Failed int        // index of the first obligation that is false in Model
	// Other is set when no single observation fails: it differs from Model in
	// late choices only, and no one run of the source matches them all.
	Other *smt.Model
}

// Place is a position in a named file.
type Place struct {
	File string
	Pos  ir.Pos
}

func (p Place) String() string {
	if !p.Pos.IsValid() {
		return p.File
	}
	return fmt.Sprintf("%s:%d:%d", p.File, p.Pos.Line, p.Pos.Col)
}

// Unsupported is the error for a construct that has no meaning in assay.
type Unsupported struct {
	What  string
	Where Place
}

func (u *Unsupported) Error() string { return u.What + " is not supported" }
