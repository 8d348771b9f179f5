package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/assay-tv/assay"
	"github.com/assay-tv/assay/internal/report"
)

// pairingFlags say which functions form pairs.
type pairingFlags struct {
	only           functionFilter
	source, target string
	bidirectional  bool
}

func (f *pairingFlags) register(cmd *cobra.Command) {
	f.only.register(cmd)
	cmd.Flags().StringVar(&f.source, "src-fn", "", "`name` of the source function (default: src)")
	cmd.Flags().StringVar(&f.target, "tgt-fn", "", "`name` of the target function (default: tgt)")
}

// load reads the pairs of a file or two, and names what is in no pair.
func (f *pairingFlags) load(cmd *cobra.Command, file filePair) (pairs []assay.Pair, unpaired []report.Unchecked, err error) {
	source, err := load(cmd, file.source)
	if err != nil {
		return nil, nil, err
	}
	target := source
	if file.target != "" {
		if target, err = load(cmd, file.target); err != nil {
			return nil, nil, err
		}
	}
	switch {
	case isBlank(target) && !isBlank(source):
		// A compiler that crashed leaves such a file. One that drops every function still prints a header.
		return nil, nil, fmt.Errorf("%s is empty, but %s is not", target.Name(), source.Name())
	case f.source != "" || f.target != "":
		pairs, err = f.named(source, target)
	case source == target:
		pairs = assay.PairsIn(source)
		unpaired = f.strays(source, pairs)
	default:
		if pairs, err = assay.Pairs(source, target); err != nil {
			return nil, nil, err
		}
		if f.bidirectional {
			pairs = append(pairs, assay.ReversedSymbolPairs(source, target)...)
		}
		unpaired = f.oneSided(source, target, pairs)
	}
	if err == nil && len(pairs)+len(unpaired) == 0 && !f.only.isSet() {
		// Two modules without functions have been compared all the same, unless there is nothing in them.
		unpaired = append(unpaired, originOfModule(source).unchecked("files with no pair of functions", "", source == target || isBlank(source)))
	}
	return slices.DeleteFunc(pairs, func(p assay.Pair) bool { return !f.only.takes(p.Source.Name()) }), unpaired, err
}

func isBlank(m *assay.Module) bool { return strings.TrimSpace(m.Source().Text) == "" }

const noPartner = "functions with no partner"

// namesIn returns the names on either side of some pairs.
func namesIn(pairs []assay.Pair) map[string]bool {
	names := map[string]bool{}
	for _, pair := range pairs {
		names[pair.Source.Name()], names[pair.Target.Name()] = true, true
	}
	return names
}

// strays returns each @srcX of a module that has no @tgtX, and the other way round.
func (f *pairingFlags) strays(m *assay.Module, pairs []assay.Pair) (unpaired []report.Unchecked) {
	paired := namesIn(pairs)
	for _, function := range m.Functions() {
		name := function.Name()
		if (strings.HasPrefix(name, "src") || strings.HasPrefix(name, "tgt")) && !paired[name] && f.only.takes(name) {
			unpaired = append(unpaired, originOfModule(m).unchecked(noPartner, name, true))
		}
	}
	return unpaired
}

// oneSided returns the functions that only one of two modules defines. Where that is wrong, the symbol
// has a pair. So the others may come and go, and were not asked for unless --func names them.
func (f *pairingFlags) oneSided(source, target *assay.Module, pairs []assay.Pair) (unpaired []report.Unchecked) {
	paired := namesIn(pairs)
	for _, m := range []*assay.Module{source, target} {
		for _, function := range m.Functions() {
			if name := function.Name(); !paired[name] && f.only.takes(name) {
				unpaired = append(unpaired, originOfModule(m).unchecked(noPartner, name, f.only.isSet()))
			}
		}
	}
	return unpaired
}

// named returns the one pair of --src-fn and --tgt-fn.
func (f *pairingFlags) named(source, target *assay.Module) ([]assay.Pair, error) {
	sourceName, targetName := cmp.Or(f.source, "src"), cmp.Or(f.target, "tgt")
	if source != target {
		sourceName, targetName = cmp.Or(f.source, f.target), cmp.Or(f.target, f.source)
	}
	before, err := lookUp(source, sourceName)
	if err != nil {
		return nil, err
	}
	after, err := lookUp(target, targetName)
	if err != nil {
		return nil, err
	}
	return []assay.Pair{{Source: before, Target: after}}, nil
}
