package assay

import (
	"fmt"
	"strings"
)

// Pair is a function before and after a change.
type Pair struct {
	Source, Target Function
}

// Pairs pairs the functions that both modules define, by name, in the source's
// order. The [SymbolPairs] follow, so the target module refines the source if
// every pair is proved.
func Pairs(source, target *Module) ([]Pair, error) {
	if source.Language() != target.Language() {
		return nil, fmt.Errorf("%s holds %s but %s holds %s", source.Name(), source.Language(), target.Name(), target.Language())
	}
	var pairs []Pair
	for _, f := range source.functions {
		if i, ok := target.byName[f.Name()]; ok {
			pairs = append(pairs, Pair{f, target.functions[i]})
		}
	}
	return append(pairs, SymbolPairs(source, target)...), nil
}

// SymbolPairs returns a pair for each symbol that differs outside the bodies
// of functions: a changed initial value or linkage, say, or an exported
// function that is gone. Such a pair is refuted or unknown. What a compiler is
// free to change has no pair, and neither have modules in different languages.
func SymbolPairs(source, target *Module) []Pair {
	comparer, ok := source.unit.(symbolComparer)
	if !ok || source.Language() != target.Language() {
		return nil
	}
	var pairs []Pair
	for _, d := range comparer.differences(target.unit) {
		pairs = append(pairs, Pair{
			Function{source, definition{d.Symbol, d.Source}, &d},
			Function{target, definition{d.Symbol, d.Target}, &d},
		})
	}
	return pairs
}

// symbolResult gives the verdict on one of the [SymbolPairs].
func symbolResult(pair Pair) Result {
	d := pair.Source.difference
	if d != pair.Target.difference {
		return unknown("a symbol can be checked only in the pair that it came in")
	}
	r := unknown(d.Reason)
	if d.Wrong {
		r.Verdict = Refuted
	}
	if d.Target.IsValid() {
		r.Where = pair.Target.Place()
	}
	return r
}

// PairsIn pairs each function @srcX of a module with its @tgtX.
func PairsIn(m *Module) []Pair {
	var pairs []Pair
	for _, f := range m.functions {
		suffix, isSource := strings.CutPrefix(f.Name(), "src")
		if i, ok := m.byName["tgt"+suffix]; ok && isSource {
			pairs = append(pairs, Pair{f, m.functions[i]})
		}
	}
	return pairs
}

// fingerprint is a digest of all in the two modules that a verdict on p depends on.
func (p Pair) fingerprint() string {
	f, g := p.Source, p.Target
	return digest(f.Name(), f.String(), g.Name(), g.String(), f.module.unit.context(f.Name(), g.module.unit, g.Name()))
}
