package silmutants

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"

	"github.com/assay-tv/assay"
	"github.com/assay-tv/assay/ir/sil"
	"github.com/assay-tv/assay/tools/mutation"
)

// Execute walks each function alone, along the same random paths, and compares what they leave.
//
// The walk knows no arithmetic and follows few calls, so it tells some right pairs apart.
// A path on which it does so for the case's own target is not used.
func (Language) Execute(ctx context.Context, c mutation.Case, mutants []assay.Pair, rng *rand.Rand) ([]mutation.Run, error) {
	const paths, fuel = 48, 1500
	declarations, source, err := parse(c.Pair.Source)
	if err != nil {
		return nil, err
	}
	lifetimes := source.Lifetimes()
	run := func(m *sil.Module, f *sil.Function, seed name) *walk {
		w := &walk{heap: newHeap(), seed: seed, declarations: declarations, source: source, lifetimes: lifetimes, module: m, fuel: fuel}
		w.lexical = map[sil.Value]*value{}
		w.run(f)
		return w
	}
	module, target, err := parse(c.Pair.Target)
	if err != nil {
		return nil, err
	}
	protectsAll := c.Options.Lifetimes == assay.AllLifetimes || !source.IsOSSA() || !target.IsOSSA()
	var references []*walk
	skipped := "the source touches a dead object, or the walk cannot follow it, on every path"
	for range paths {
		seed := name(rng.Uint64())
		if s := run(declarations, source, seed); s.ending == faults || len(s.events) == 0 {
			continue
		} else if difference(s, run(module, target, seed), protectsAll) == "" {
			references = append(references, s)
		}
		skipped = "the walk tells the unchanged pair apart on every path"
	}
	runs := make([]mutation.Run, len(mutants))
	for i, pair := range mutants {
		m, f, err := parse(pair.Target)
		if err != nil {
			return nil, err
		}
		if len(references) == 0 {
			runs[i].Skipped = skipped
		}
		for _, s := range references {
			runs[i].Compared++
			if runs[i].Difference = difference(s, run(m, f, s.seed), protectsAll); runs[i].Difference != "" {
				break
			}
		}
	}
	return runs, ctx.Err()
}

// difference says how a walk of the target fails to refine one of the source, or returns "".
func difference(s, t *walk, protectsAll bool) string {
	for i, want := range s.events[:min(len(s.events), len(t.events))] {
		got := t.events[i]
		switch {
		case got.what != want.what || !slices.Equal(got.operands, want.operands):
			return fmt.Sprintf("the target's %s at line %d is not the source's %s at line %d", got.what, got.line, want.what, want.line)
		case got.shared && !want.shared:
			return fmt.Sprintf("an object is unique in the source, but not at line %d of the target", got.line)
		}
		for object, count := range got.counts {
			if count == 0 && want.counts[object] > 0 && (protectsAll || slices.Contains(want.lexical, object)) {
				return fmt.Sprintf("an object is alive in the source, but dead at line %d of the target", got.line)
			}
		}
	}
	isZero := func(_ name, n int) bool { return n == 0 }
	maps.DeleteFunc(s.net, isZero)
	maps.DeleteFunc(t.net, isZero)
	switch {
	case s.ending == cutShort:
	case t.ending == faults:
		return "the target " + t.fault
	case t.ending == leaves && !maps.Equal(s.net, t.net):
		return "the two leave different counts"
	}
	return ""
}
