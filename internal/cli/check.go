package cli

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"strings"

	"github.com/spf13/cobra"

	"github.com/assay-tv/assay"
)

// check holds the flags of "assay check".
type check struct {
	checker checkerFlags
	output  outputFlags
	pairing pairingFlags
	opt     optFlags
	each    bool
}

func checkCommand() *cobra.Command {
	var c check
	cmd := &cobra.Command{
		Use:   "check SRC [TGT]",
		Short: "Prove that each target function refines its source",
		Long: `Prove that each target function refines its source, or print a counterexample.

With one file, each @srcX is paired with its @tgtX. With two, functions are
paired by name. A folder or a quoted pattern stands for its files, and - for
standard input.`,
		Example: `  assay check pair.ll
  assay check before.sil after.sil
  assay check 'out/*.before.mir' 'out/*.after.mir' --format json`,
		Args: needs(1, -1),
		RunE: c.run,
	}
	c.checker.register(cmd)
	c.output.register(cmd)
	c.output.registerShard(cmd)
	c.output.registerEvidence(cmd, &c.checker)
	c.pairing.register(cmd)
	c.opt.register(cmd)
	cmd.Flags().BoolVar(&c.checker.options.Bidirectional, "bidirectional", false, "also prove that the source refines the target")
	cmd.Flags().BoolVar(&c.each, "each", false, "take two arguments as two files of @src/@tgt pairs")
	return cmd
}

func (c *check) run(cmd *cobra.Command, args []string) error {
	if c.opt.pipeline != "" {
		return c.opt.check(cmd, c, args)
	}
	c.pairing.bidirectional = c.checker.options.Bidirectional
	files, alone, err := pairFiles(args, c.each)
	if err != nil {
		return err
	}
	checker, err := c.checker.newChecker()
	if err != nil {
		return err
	}
	defer checker.Close()
	out, err := c.output.open(cmd, cmd.OutOrStdout())
	if err != nil {
		return err
	}
	out.skip("files with no partner", alone.targets)
	// A compiler that crashed leaves no file, and that must not pass.
	for _, path := range alone.sources {
		out.fail(fmt.Errorf("%s has no partner in %s", path, args[1]))
	}
	for r := range checker.CheckAll(cmd.Context(), c.pairs(cmd, files, out)) {
		if !out.record(r) {
			break
		}
	}
	if out.idle() {
		out.fail(c.pairing.nothingFound(args, c.each))
	}
	return out.close()
}

// pairs reads the files as their pairs are needed.
func (c *check) pairs(cmd *cobra.Command, files []filePair, out *output) iter.Seq[assay.Pair] {
	return func(yield func(assay.Pair) bool) {
		for _, file := range files {
			if cmd.Context().Err() != nil {
				return
			}
			pairs, unpaired, err := c.pairing.load(cmd, file)
			if err != nil {
				out.fail(err)
			}
			out.skip("functions with no partner", unpaired)
			if err == nil && len(pairs)+unpaired+len(c.pairing.only) == 0 {
				out.skip("files with no pair of functions", 1)
			}
			for _, pair := range pairs {
				if out.takes(pair.Source.Module().Name(), pair.Source.Name(), pair.Source, pair.Target) && !yield(pair) {
					return
				}
			}
		}
	}
}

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

// load reads the pairs of a file or two, and counts the functions that should have had a partner.
func (f *pairingFlags) load(cmd *cobra.Command, file filePair) (pairs []assay.Pair, unpaired int, err error) {
	source, err := load(cmd, file.source)
	if err != nil {
		return nil, 0, err
	}
	target := source
	if file.target != "" {
		if target, err = load(cmd, file.target); err != nil {
			return nil, 0, err
		}
	}
	if f.source != "" || f.target != "" {
		pairs, err = f.named(source, target)
		return pairs, 0, err
	}
	all := assay.PairsIn(source)
	if source != target {
		if all, err = assay.Pairs(source, target); err != nil {
			return nil, 0, err
		}
		if f.bidirectional {
			all = append(all, assay.ReversedSymbolPairs(source, target)...)
		}
	}
	paired := map[string]bool{}
	for _, pair := range all {
		if f.only.takes(pair.Source.Name()) {
			pairs, paired[pair.Source.Name()] = append(pairs, pair), true
		}
	}
	for _, function := range source.Functions() {
		suffix, isTarget := strings.CutPrefix(function.Name(), "tgt")
		_, noSource := source.Function("src" + suffix)
		needsPartner := source != target || isTarget && noSource != nil || strings.HasPrefix(function.Name(), "src")
		if needsPartner && f.only.takes(function.Name()) && !paired[function.Name()] {
			unpaired++
		}
	}
	return pairs, unpaired, nil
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

func (f *pairingFlags) nothingFound(args []string, each bool) error {
	switch {
	case len(f.only) > 0:
		return fmt.Errorf("no pair to check is named %s", strings.Join(f.only, " or "))
	case len(args) == 2 && !each:
		return fmt.Errorf("no pair to check: %s and %s define no function of the same name", args[0], args[1])
	}
	return errors.New("no pair to check: name the functions @src and @tgt, or give two files")
}
