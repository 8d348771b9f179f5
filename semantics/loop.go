package semantics

import "github.com/assay-tv/assay/smt"

// Loop is a loop that is cut in place: a run that gets there goes on from an
// arbitrary state for one round, and ends if it comes back. Unlike with a
// [Cut], all that was computed before the loop stays known.
//
// The source's choices that are not late are fixed at their first candidates,
// which must not look at a round that has not begun.
type Loop struct {
	Name string
	// Shape describes what the arbitrary state takes for granted.
	Shape []string
	// Active says that the run gets to the loop.
	Active *smt.Term
	// Candidates are about the arbitrary state. Their texts differ.
	Candidates  []Fact
	Entry, Back Arrival
	// If MustEnd is set, one of Decreases has to hold on the way back.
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
