// Package goal says what has to be shown of a pair of functions, as a tree. A language builds the
// tree, and package proofs decides it. The part of the tree that was proved is the proof.
package goal

import (
	"errors"

	"github.com/assay-tv/assay/semantics"
	"github.com/assay-tv/assay/smt"
)

// Goal is a claim, with the ways to decide it. The types of this package are all that there are. A nil Goal does not apply.
type Goal interface{ isGoal() }

// Formula is a leaf that is decided by solving.
type Formula struct {
	Strategy Strategy
	Encode   Encoder
}

// An Encoder builds a problem in b. It may return nil, nil if it does not apply, an *[semantics.Unsupported],
// or any other error as the reason for "unknown". It runs under smt.Guard, so it needs no timeout of its own.
type Encoder func(b *smt.Builder) (*semantics.Problem, error)

// Argument is a leaf that Go code decides. It can only prove, and a proof lists it as trusted.
type Argument struct {
	Strategy Strategy
	Trust    Trust
	// Argue returns the invariants of its proof, or why it has none. It may ask whether
	// lemmas hold. It runs under smt.Guard, and charges its work to b.
	Argue func(b *smt.Builder, holds func(Goal) bool) ([]semantics.Invariant, error)
}

// ErrNoArgument says that an [Argument] does not apply, which says nothing about the pair.
var ErrNoArgument = errors.New("the argument does not apply")

// Trusting is a goal that stands for the claim only because of reasoning in Go, such as inlining a callee.
type Trusting struct {
	Trust Trust
	Goal  Goal
}

// Trusted is a leaf that reasoning in Go has already shown to hold.
type Trusted struct{ Trust Trust }

// Open is a leaf that stays undecided. Its reason may be an *[semantics.Unsupported].
type Open struct{ Reason error }

// All holds if each of its goals does. A counterexample to one refutes it.
// An empty All is an internal error, so that a claim that was left out by mistake is never proved.
type All []Goal

// Any lists ways to decide one claim, cheapest first. The first to prove or refute it counts.
type Any []Attempt

// Attempt is one of the ways in an [Any].
type Attempt struct {
	Goal Goal
	// Share is the part of the remaining work that it may use; 0 means all.
	Share float64
	// If says whether it is worth making, after those before it.
	If Condition
}

// Given is a goal that is equivalent to the claim once some lemmas are proved. A false lemma refutes nothing.
type Given struct {
	Lemmas []Lemma
	Goal   Goal
}

// Lemma is a claim that a goal rests on.
type Lemma struct {
	Claim string // in plain words
	Goal  Goal
	// Cause is that of the verdict if the lemma is not proved.
	Cause semantics.Cause
}

// Lazy is a goal that costs something to build, and is built only if it is reached.
type Lazy func() Goal

// Approximate is a goal whose counterexamples may be spurious, for a reason. Its proofs count.
type Approximate struct {
	Reason semantics.Reason
	Goal   Goal
}

func (Formula) isGoal()     {}
func (Argument) isGoal()    {}
func (Trusting) isGoal()    {}
func (Trusted) isGoal()     {}
func (Open) isGoal()        {}
func (All) isGoal()         {}
func (Any) isGoal()         {}
func (Given) isGoal()       {}
func (Lazy) isGoal()        {}
func (Approximate) isGoal() {}

// Unproved returns a goal that can be refuted as g can, but stays open for a reason where g is proved.
func Unproved(g Goal, reason error) Goal { return All{g, Open{reason}} }

// Trust names reasoning that no formula shows.
type Trust string

// What a proof may trust. docs/soundness.md describes each.
const (
	Identical   Trust = "identical"        // code that a pass left alone, be it a function or a region, does what it did
	Rewriting   Trust = "callee-rewriting" // inlining, and the other rewrites that bring in the rest of a module
	UseAnalysis Trust = "use-analysis"     // following a pointer's uses shows that it is not captured
	ARCWalk     Trust = "arc-walk"         // the abstract interpretation of reference counts in SIL
)

// Condition is a test of how the attempts so far have ended. The zero Condition always holds.
type Condition struct {
	kind  conditionKind
	cause semantics.Cause
}

type conditionKind uint8

const (
	always conditionKind = iota
	ifUnknown
	unlessUnknown
	ifCause
)

// IfUnknown holds if the claim is unknown for any other reason than a bound.
func IfUnknown() Condition { return Condition{kind: ifUnknown} }

// UnlessUnknown is its opposite. A deeper search is worth making only if a shallower one gave an answer.
func UnlessUnknown() Condition { return Condition{kind: unlessUnknown} }

// IfCause holds if the claim is unknown for this cause.
func IfCause(cause semantics.Cause) Condition { return Condition{ifCause, cause} }

// Holds applies the test to whether the claim is unknown so far, and why.
func (c Condition) Holds(unknown bool, cause semantics.Cause) bool {
	switch c.kind {
	case ifUnknown:
		return unknown
	case unlessUnknown:
		return !unknown
	case ifCause:
		return unknown && cause == c.cause
	}
	return true
}
