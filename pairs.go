package assay

import (
	"fmt"
	"strings"

	"github.com/assay-tv/assay/internal/symbols"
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
	target = target.renumberedLike(source)
	var pairs []Pair
	for _, f := range source.functions {
		if i, ok := target.byName[f.Name()]; ok {
			pairs = append(pairs, Pair{f, target.functions[i]})
		}
	}
	return append(pairs, symbolPairs(source, target)...), nil
}

// renumberedLike returns the module with its unnamed symbols, such as @0, numbered as those of source are.
func (m *Module) renumberedLike(source *Module) *Module {
	if m.Language() != LLVM || source.Language() != LLVM {
		return m
	}
	text := symbols.Renumber(source.source.Text, m.source.Text)
	if text == m.source.Text {
		return m
	}
	renumbered, err := ParseAs(LLVM, m.Name(), []byte(text))
	if err != nil {
		// The text was laid out so that a definition went unseen. The numbers then stand as they are written.
		return m
	}
	return renumbered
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
