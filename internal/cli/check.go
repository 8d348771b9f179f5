package cli

import (
	"errors"
	"fmt"
	"iter"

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
	for _, path := range alone.targets {
		out.skip(origin{file: path}.unchecked("files with no partner", "", false))
	}
	// A compiler that crashed leaves no file, and that must not pass.
	for _, path := range alone.sources {
		out.fail(fmt.Errorf("%s has no partner in %s", path, args[1]))
	}
	for r := range checker.CheckAll(cmd.Context(), c.pairs(cmd, files, out)) {
		if !out.record(r) {
			break
		}
	}
	out.expect(checker.SolverError(cmd.Context()))
	out.expect(c.pairing.only.unmatched())
	if out.idle() {
		out.fail(nothingFound(args, c.each))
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
			for _, u := range unpaired {
				out.skip(u)
			}
			for _, pair := range pairs {
				if out.takes(pair.Source.Module().Name(), pair.Source.Name(), pair.Source, pair.Target) && !yield(pair) {
					return
				}
			}
		}
	}
}

func nothingFound(args []string, each bool) error {
	if len(args) == 2 && !each {
		return fmt.Errorf("no pair to check: %s and %s define no function of the same name", args[0], args[1])
	}
	return errors.New("no pair to check: name the functions @src and @tgt, or give two files")
}
