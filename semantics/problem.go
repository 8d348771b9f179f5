// Package semantics is the contract between a language and the prover.
// A language turns a pair of functions into a [Plan]; the prover knows no IR.
package semantics

import (
	"context"
	"fmt"

	"github.com/assay-tv/assay/ir"
	"github.com/assay-tv/assay/smt"
)

// Plan lists encodings of one pair, cheapest first. The prover stops at the
// first that proves or refutes. Failing that, the last stage to say something
// gives the verdict, except that a search which ran out of time is not followed by "bounded".
type Plan []Stage

// Stage is one encoding of a pair.
type Stage struct {
	// Encode builds the problem in b. It may return nil, nil to skip the stage,
	// an *Unsupported, or any other error as the reason for "unknown".
	// It runs under smt.Guard, so it needs no timeout of its own.
	Encode func(b *smt.Builder) (*Problem, error)
	// After, if set, says whether the stage is worth running. It is told why
	// the pair is unknown so far, or "" if it is unsupported or only a bound is in the way.
	After func(reason string) bool
	// Share is the part of the remaining time that the stage may use; 0 means all.
	Share float64
	// Also, if set, stands in place of an encoding. It is the plan of a further
	// claim, which must be proved too, and whose counterexample refutes the pair.
	Also Plan
	// Derive, if set, stands in place of an encoding. It returns a plan that
	// decides the pair once the lemmas are proved. A false lemma refutes nothing.
	Derive func() ([]Lemma, Plan)
	// Argue, if set, stands in place of an encoding. It reports whether it has
	// proved the pair by means of its own, and of the plans that holds proves for it.
	Argue func(ctx context.Context, holds func(Plan) bool) ([]Invariant, bool)
}

// Invariant is what holds at one cut.
type Invariant struct {
	Cut   string
	Facts []string
}

// Lemma is a claim that a plan rests on.
type Lemma struct {
	Claim string // in plain words
	Plan  Plan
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
	// Segment runs from the entry to the exits and to the first cuts.
	Segment
	// Cuts, if there are any, make this a proof by induction, which never refutes.
	Cuts []*Cut
	// Loops do the same for loops that are cut inside the Segment.
	Loops []*Loop
	// Guesses, if set, is what else the encoding takes for granted, so it never refutes. Its Facts are not used.
	Guesses *Arrival
	// Incidental, if set, picks out terms that such a proof seldom needs to know about.
	Incidental func(*smt.Term) bool
	// Argued says that the encoder has done the reasoning itself, so that the formulas only restate its outcome.
	Argued bool
	// Bound, if set, describes runs that the obligations leave out.
	Bound *Bound
	// Approximations say when a model is no real counterexample.
	Approximations []Approximation
	// Sharpen, if set, checks a model against facts left out of Assume. It
	// returns one that is false in m and free of source choices, or nil.
	Sharpen func(m *smt.Model) *smt.Term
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
	// Edges lead to cuts. The obligations must say that both sides take the same one.
	Edges []Edge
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

// Cut is a pair of program points, one on each side, at which loops are cut.
// The prover keeps the largest set of candidates that every edge preserves,
// and assumes them in the cut's segment.
type Cut struct {
	Name       string
	State      []*smt.Term // variables for what both sides hold on arrival
	Candidates []Fact      // over State and the problem's inputs
	Segment
}

// Fact is a possible invariant.
type Fact struct {
	Text  string
	Holds *smt.Term
}

// Edge is a way from a segment to a cut.
type Edge struct {
	To     *Cut
	Taken  *smt.Term
	Values []*smt.Term // the new value of each of To.State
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
