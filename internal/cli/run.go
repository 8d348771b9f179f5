package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/assay-tv/assay"
	"github.com/assay-tv/assay/internal/report"
	"github.com/assay-tv/assay/semantics"
	"github.com/assay-tv/assay/smt"
)

// run holds the flags of "assay run".
type run struct {
	checker  checkerFlags
	function string
	format   format
	trace    bool
}

func runCommand() *cobra.Command {
	var r run
	cmd := &cobra.Command{
		Use:   "run FILE --func F ARG...",
		Short: "Interpret a function on the given arguments",
		Long: `Interpret a function with the semantics that proofs use. Arguments are spelled
as the IR spells constants. The exit status is 1 if the run ends in undefined
behaviour, and 3 if it cannot be followed to its end.`,
		Example: `  assay run pair.ll --func tgt 127
  assay run pair.ll --func src --trace -1 poison '<i8 1, i8 2>'`,
		Args: needs(1, -1),
		RunE: r.run,
	}
	r.checker.registerUsing(cmd, "timeout", "max-memory", "capture-rules")
	cmd.Flags().StringVar(&r.function, "func", "", "`name` of the function (default: the only one)")
	cmd.Flags().BoolVar(&r.trace, "trace", false, "show each executed instruction with its value")
	choiceFlag(cmd, &r.format, "format", "form of the output", formatNames()[:formatJSON+1]...)
	return cmd
}

// shieldNegatives keeps arguments such as -1 from being read as flags, by a leading space.
func shieldNegatives(args []string) []string {
	args = slices.Clone(args)
	for i, arg := range args {
		if len(arg) > 1 && arg[0] == '-' && (strings.Contains("0123456789.", arg[1:2]) || arg == "-inf") {
			args[i] = " " + arg
		}
	}
	return args
}

func (r *run) run(cmd *cobra.Command, args []string) error {
	m, err := load(cmd, args[0])
	if err != nil {
		return err
	}
	f, err := r.choose(m)
	if err != nil {
		return err
	}
	checker, err := r.checker.newChecker()
	if err != nil {
		return err
	}
	defer checker.Close()
	for i := range args {
		args[i] = strings.TrimSpace(args[i])
	}
	trace, err := checker.Run(cmd.Context(), f, args[1:]...)
	if err != nil {
		return runFailure(cmd, err)
	}
	r.trace = r.trace || m.Language() == assay.SIL // the counts along the way are what a run of SIL is for
	if err := r.print(cmd.OutOrStdout(), report.FromTrace(trace)); err != nil || !trace.Undefined {
		return err
	}
	return statusRefuted
}

func (r *run) choose(m *assay.Module) (assay.Function, error) {
	switch all := m.Functions(); {
	case r.function != "":
		return lookUp(m, r.function)
	case len(all) == 1:
		return all[0], nil
	default:
		return assay.Function{}, fmt.Errorf("%s defines %d functions: choose one with --func", m.Name(), len(all))
	}
}

// runFailure tells a run that could not be followed from one that was asked for wrongly.
func runFailure(cmd *cobra.Command, err error) error {
	var unsupported *semantics.Unsupported
	switch {
	case errors.As(err, &unsupported):
		err = fmt.Errorf("%s: %w", unsupported.Where, err)
	case errors.Is(err, context.DeadlineExceeded):
		err = errors.New("out of time; raise the limit with --timeout")
	case !errors.Is(err, smt.ErrTooLarge):
		return err
	}
	complain(cmd.ErrOrStderr(), err)
	return statusUndecided
}

// runReport is the JSON form of a run.
type runReport struct {
	Version int `json:"version"`
	report.Trace
}

func (r *run) print(w io.Writer, trace report.Trace) error {
	if r.format == formatJSON {
		return report.EncodeJSON(w, runReport{report.Version, trace})
	}
	text := report.Printable(trace.Outcome) + "\n"
	if r.trace || trace.Undefined {
		text = new(outputFlags).textFor(w).Trace(&trace)
	}
	_, err := io.WriteString(w, text)
	return err
}
