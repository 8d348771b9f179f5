package oracle

import (
	"context"
	"slices"

	"github.com/assay-tv/assay"
)

// DecideModules returns Proved if assay proves every result of two modules, and otherwise the first other verdict.
// It starts with the symbol that is named, which is the most likely not to be proved.
func DecideModules(ctx context.Context, checker *assay.Checker, source, target *assay.Module, first string) (assay.Verdict, error) {
	pairs, err := assay.Pairs(source, target)
	if err != nil {
		return assay.Unknown, err
	}
	if at := slices.IndexFunc(pairs, func(p assay.Pair) bool { return p.Source.Name() == first }); at > 0 {
		pairs[0], pairs[at] = pairs[at], pairs[0]
	}
	for _, pair := range pairs {
		if verdict := checker.Check(ctx, pair).Verdict; verdict != assay.Proved {
			return verdict, nil
		}
	}
	return assay.Proved, nil
}
