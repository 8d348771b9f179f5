package semantics

import "github.com/assay-tv/assay/smt"

// Loop is a cut point of a proof by induction. A run that gets there goes on from an arbitrary
// state for one iteration, and ends if it comes back. All that was computed before the loop stays known.
//
// The source's choices that are not late are fixed at their first candidates,
// which must not look at an iteration that has not begun.
type Loop struct {
	Name string
	// Shape describes what the arbitrary state takes for granted.
	Shape []string
	// Active says that the run gets to the loop.
	Active *smt.Term
	// Candidates are possible invariants of the arbitrary state. The prover keeps those that every arrival establishes.
	Candidates []Fact
	// Entries come from before the loop, and Backs from an iteration of it.
	Entries, Backs []*Arrival
	// If MustEnd is set, some ranking function has to decrease on every way back. Decreases says that of each candidate for one.
	MustEnd   bool
	Decreases []Fact
}

// Arrival is a way of getting to a Loop.
type Arrival struct {
	// Known lists the loops whose facts may be assumed.
	Known []*Loop
	// Excused says that nothing need hold, as after undefined behaviour in the source.
	Excused *smt.Term
	// Obligations say that both sides arrive, in a state of the right shape.
	Obligations []Obligation
	// Revise, if set, is told of an obligation that fails in a model. It returns
	// a problem that takes less for granted, or nil.
	Revise func(failed int, m *smt.Model) (*Problem, error)
	// Taken says that the run arrives, and Facts is how each candidate reads then.
	Taken *smt.Term
	Facts []*smt.Term
}
