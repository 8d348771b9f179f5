package cli

import (
	"context"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/assay-tv/assay/internal/report"
	"github.com/assay-tv/assay/smt/solver"
)

func versionCommand() *cobra.Command {
	var name string
	cmd := &cobra.Command{
		Use:   "version",
		Short: "Name this build and the solver that it finds",
		Args:  needs(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := fmt.Fprintf(cmd.OutOrStdout(), "assay %s (%s, %s/%s)\nsolver: %s\n",
				version(), runtime.Version(), runtime.GOOS, runtime.GOARCH, report.Printable(describeSolver(cmd.Context(), name)))
			return err
		},
	}
	cmd.Flags().StringVar(&name, "solver", "", "`program` of Z3 or cvc5 (default: $ASSAY_SOLVER, else z3)")
	return cmd
}

// version is what the Go tool recorded: a tag, or a date and a commit.
func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

func describeSolver(ctx context.Context, name string) string {
	path, err := solver.Find(name)
	if err != nil {
		return err.Error()
	}
	version, err := solver.Version(ctx, path)
	if err != nil {
		return err.Error()
	}
	return fmt.Sprintf("%s (%s)", path, version)
}
