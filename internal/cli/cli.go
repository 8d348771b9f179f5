// Package cli is the command line of assay, with a file for each command.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/assay-tv/assay/internal/report"
)

// status is an exit status. As an error, it says that all has been reported.
type status int

const (
	statusOK        status = 0
	statusRefuted   status = 1
	statusUsage     status = 2 // bad usage, unreadable input or unwritable output
	statusUndecided status = 3
)

func (s status) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// signalStatus is the status by which shells report a death from a signal.
func signalStatus(s syscall.Signal) status { return 128 + status(s) }

// Main runs the command in os.Args, and returns its exit status.
func Main() int {
	ctx, stop := withSignals()
	defer stop()
	root := Command()
	args, err := argsForLink(os.Args)
	if err == nil {
		args, err = argsForCC(os.Args[0], args)
	}
	if err != nil {
		complain(os.Stderr, err)
		return int(statusUsage)
	}
	root.SetArgs(withTwoDashes(root, args))
	cmd, err := root.ExecuteContextC(ctx)
	if err != nil && cmd == root {
		err = errors.New(strings.Join(strings.Fields(err.Error()), " ")) // suggestions come in lines
	}
	var s status
	switch {
	case errors.As(context.Cause(ctx), &s):
	case err == nil, errors.As(err, &s):
	case errors.Is(err, syscall.EPIPE):
		s = signalStatus(syscall.SIGPIPE)
	default:
		complain(root.ErrOrStderr(), err)
		s = statusUsage
	}
	return int(s)
}

// Command returns the tree of commands.
func Command() *cobra.Command {
	root := &cobra.Command{
		Use:   "assay",
		Short: "Prove that a compiler pass kept the meaning of the code",
		Long: `assay proves that the code after a compiler pass refines the code before it, or
prints a counterexample. It reads LLVM IR, Swift SIL and RISC-V Machine IR.

Exit status: 0 all that was asked for is proved or in the baseline; 1 something
refuted; 2 bad usage, an unreadable input or a solver that does not start;
3 nothing refuted, but something undecided or not checked.`,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w (see %s --help)", err, cmd.CommandPath())
	})
	root.AddCommand(
		asOptCommand(),
		ccCommand(),
		checkCommand(),
		escapeCommand(),
		mergeCommand(),
		optCommand(),
		passesCommand(),
		reduceCommand(),
		rulesCommand(),
		runCommand(),
		verifyCommand(),
		versionCommand(),
	)
	return root
}

// withSignals returns a context that the first signal ends, with its status as
// the cause. A second signal ends the process at once.
func withSignals() (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	// A closed pipe becomes an error from Write, so that files are still written.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	go func() {
		select {
		case s := <-signals:
			cancel(signalStatus(s.(syscall.Signal)))
		case <-ctx.Done():
		}
		signal.Stop(signals)
	}()
	return ctx, func() { cancel(nil) }
}

// withTwoDashes rewrites "-long-flag", as LLVM's tools spell it, to "--long-flag".
func withTwoDashes(root *cobra.Command, args []string) []string {
	if len(args) == 0 {
		return []string{}
	}
	cmd, _, err := root.Find(args[:1])
	if err != nil || cmd.Name() == asOptName || cmd.Name() == ccName {
		return args
	}
	out := slices.Clone(args)
	if cmd.Name() == "run" {
		out = shieldNegatives(args)
	}
	for i, arg := range out {
		if arg == "--" {
			break
		}
		name, _, _ := strings.Cut(strings.TrimPrefix(arg, "-"), "=")
		if strings.HasPrefix(arg, "-") && cmd.Flags().Lookup(name) != nil {
			out[i] = "-" + arg
		}
	}
	return out
}

func complain(w io.Writer, err error) { show(w, report.FromError(err)) }

func show(w io.Writer, d report.Diagnostic) {
	if d.Rendered == "" {
		io.WriteString(w, "assay: ")
	}
	io.WriteString(w, d.Text())
}

// needs is cobra.RangeArgs with a message that shows the usage. A negative most means no limit.
func needs(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || most >= 0 && len(args) > most {
			return usageError(cmd)
		}
		return nil
	}
}

func usageError(cmd *cobra.Command) error {
	return fmt.Errorf("usage: assay %s (see %s --help)", cmd.Use, cmd.CommandPath())
}
