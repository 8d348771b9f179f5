// Package mutation tests assay's soundness. It breaks the targets of pairs
// that assay proves, and looks hard at each mutant that is still proved.
package mutation

import (
	"context"
	"iter"
	"math/rand/v2"

	"github.com/assay-tv/assay"
)

// Language is what a campaign needs to know of one IR.
type Language interface {
	// Mutants yields changes of the case's target, one change each, in random
	// order. They may repeat, be ill-formed or never end: the campaign sifts them.
	Mutants(c Case, rng *rand.Rand) iter.Seq[Mutant]
	// Execute runs the case's source against the target of each pair, with
	// something that shares nothing with assay's semantics. It returns a run
	// for each pair, or none if the language has no executor.
	Execute(ctx context.Context, c Case, mutants []assay.Pair, rng *rand.Rand) ([]Run, error)
}

// Case is a pair, and what refinement means for it.
type Case struct {
	Name    string
	Pair    assay.Pair
	Options assay.Options // the campaign sets the limits and the solvers
}

// Mutant is a changed target.
type Mutant struct {
	Kind   string // a row of the table, such as "flag"
	Change string // for a person
	// Text replaces the target's module. If the source is in that module, it must be in Text too.
	Text string
}

// Run is what an executor saw of one mutant.
type Run struct {
	// Compared counts the inputs on which the two sides were compared.
	Compared int
	// Difference, if set, describes an input on which the target does not refine the source.
	Difference string
	// Skipped says why nothing was compared.
	Skipped string
}

// pairOf parses a mutant of the case.
func (c Case) pairOf(m Mutant) (pair assay.Pair, err error) {
	old := c.Pair.Target.Module()
	module, err := assay.ParseAs(old.Language(), old.Name(), []byte(m.Text))
	if err != nil {
		return pair, err
	}
	if pair.Source = c.Pair.Source; pair.Source.Module() == old {
		if pair.Source, err = module.Function(pair.Source.Name()); err != nil {
			return pair, err
		}
	}
	pair.Target, err = module.Function(c.Pair.Target.Name())
	return pair, err
}
