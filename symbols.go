package assay

import (
	"fmt"

	"github.com/assay-tv/assay/ir"
	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics"
)

// difference is what both sides of a pair of symbols stand for.
type difference struct {
	semantics.Difference
	reversed bool // it was found with the two modules exchanged
}

// SymbolPairs returns a pair for each symbol that differs outside the bodies
// of functions: a changed initial value or linkage, say, or an exported
// function that is gone. Such a pair is refuted or unknown. What a compiler is
// free to change has no pair, and neither have modules in different languages.
func SymbolPairs(source, target *Module) []Pair {
	return symbolPairs(source, target.renumberedLike(source))
}

func symbolPairs(source, target *Module) []Pair {
	if source.Language() != target.Language() {
		return nil
	}
	var pairs []Pair
	for _, d := range differencesOf(source.unit, target.unit) {
		shared := &difference{Difference: d}
		pairs = append(pairs, Pair{
			Function{source, definition{d.Symbol, d.Source}, shared},
			Function{target, definition{d.Symbol, d.Target}, shared},
		})
	}
	return pairs
}

// differencesOf turns a panic into a difference, so that it costs one result and is never taken for a proof.
func differencesOf(source, target unit) (found []semantics.Difference) {
	defer func() {
		if r := recover(); r != nil {
			found = []semantics.Difference{{Symbol: "module", Reason: (&bug{what: fmt.Sprint(r)}).Error()}}
		}
	}()
	return source.differences(target)
}

// ReversedSymbolPairs is [SymbolPairs] for the way back, from the target to the
// source, which [Options.Bidirectional] asks of functions. Its results are Reversed.
func ReversedSymbolPairs(source, target *Module) []Pair {
	pairs := SymbolPairs(target, source)
	for i, pair := range pairs {
		pair.Source.difference.reversed = true
		pairs[i] = Pair{pair.Target, pair.Source}
	}
	return pairs
}

// symbolResult gives the verdict on a pair of symbols.
func symbolResult(pair Pair) Result {
	d := pair.Source.difference
	if d != pair.Target.difference {
		return unknown("a symbol can be checked only in the pair that it came in")
	}
	r := unknown(d.Reason)
	if d.Wrong {
		r.Verdict = Refuted
	}
	r.Reversed, r.Where = d.reversed, pair.Target.Place()
	return r
}

// VerifySymbols is [Checker.Verify] for the variables, aliases and declarations of an LLVM
// module. It returns a refutation for each that breaks a rule, and nothing for the others.
func (m *Module) VerifySymbols() []Result {
	u, ok := m.unit.(llvmUnit)
	if !ok {
		return nil
	}
	var results []Result
	add := func(name string, pos ir.Pos, faults []*ir.Diagnostic) {
		if len(faults) > 0 {
			symbol := Function{m, definition{name, pos}, &difference{}}
			r := unknown(faults[0].Msg)
			r.Verdict, r.Pair.Source, r.Where, r.Diagnostics = Refuted, symbol, placeOf(faults[0], symbol), faults
			results = append(results, r)
		}
	}
	for _, g := range u.Globals {
		add(g.Name, g.Pos, llvm.VerifyGlobal(g))
	}
	for _, f := range u.Funcs {
		if f.IsDeclaration() {
			add(f.Name, f.Pos, llvm.Verify(f))
		}
	}
	return results
}
