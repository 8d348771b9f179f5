package cli

import (
	"github.com/spf13/cobra"

	"github.com/assay-tv/assay"
)

const noFunction = "files that define no function"

// verify holds the flags of "assay verify".
type verify struct {
	checker checkerFlags
	output  outputFlags
	only    functionFilter
}

func verifyCommand() *cobra.Command {
	var v verify
	cmd := &cobra.Command{
		Use:   "verify FILE...",
		Short: "Check that each function keeps the rules of its IR",
		Long: `Check types, SSA form and control flow, and in SIL ownership. A function that
keeps every rule is proved; any other is refuted, with its errors.`,
		Args: needs(1, -1),
		RunE: v.run,
	}
	v.checker.registerUsing(cmd)
	v.output.register(cmd)
	v.output.registerShard(cmd)
	v.only.register(cmd)
	cmd.Flags().BoolVar(&v.checker.options.EnforceOwnership, "enforce-ownership", false, "hold every SIL function to the rules for [ossa] ones")
	return cmd
}

func (v *verify) run(cmd *cobra.Command, args []string) error {
	paths, err := expandAll(args, isIR)
	if err != nil {
		return err
	}
	checker, err := v.checker.newChecker()
	if err != nil {
		return err
	}
	defer checker.Close()
	out, err := v.output.open(cmd, cmd.OutOrStdout())
	if err != nil {
		return err
	}
	for _, path := range paths {
		m, err := load(cmd, path)
		if err != nil {
			out.fail(err)
			continue
		}
		if len(m.Functions()) == 0 && !v.only.isSet() {
			out.skip(originOfModule(m).unchecked(noFunction, "", isBlank(m)))
		}
		wanted := func(f assay.Function) bool { return v.only.takes(f.Name()) && out.takes(m.Name(), f.Name(), f) }
		for _, r := range m.VerifySymbols() {
			if wanted(r.Pair.Source) {
				out.record(r)
			}
		}
		for _, f := range m.Functions() {
			if cmd.Context().Err() != nil || wanted(f) && !out.record(checker.Verify(cmd.Context(), f)) {
				return out.close()
			}
		}
	}
	out.expect(v.only.unmatched())
	return out.close()
}
