package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"github.com/assay-tv/assay/internal/driver"
)

const asOptName = "as-opt"

// asOpt holds the flags of "assay as-opt".
type asOpt struct {
	checker   checkerFlags
	output    outputFlags
	steps     stepFlags
	reportDir string
}

func asOptCommand() *cobra.Command {
	a := asOpt{output: outputFlags{failOn: failOnRefuted}, steps: stepFlags{mayBeIdle: true}}
	cmd := &cobra.Command{
		Use:   asOptName + " [FLAGS] OPT ARG...",
		Short: "Stand in for opt in a test suite, and check each pass",
		Long: `Check every pass that OPT performs, and then be OPT: its output and its exit
status are unchanged unless a step is refuted.

assay also does this when it is started through a link named opt. It then takes
FLAGS from $ASSAY_FLAGS, and OPT from $ASSAY_OPT or else from the PATH.`,
		Example: `  lit -Dopt='assay as-opt build/bin/opt' llvm/test/Transforms/InstCombine`,
		Args:    needs(1, -1),
		RunE:    a.run,
	}
	a.checker.register(cmd)
	a.output.register(cmd)
	a.steps.registerSaving(cmd, "")
	cmd.Flags().StringVar(&a.reportDir, "report-dir", "", "add a JSON report to this `folder`, for assay merge")
	cmd.Flags().SetInterspersed(false)
	return cmd
}

// argsForLink returns the arguments of assay, which stand for as-opt if it was started as opt.
func argsForLink(argv []string) ([]string, error) {
	name := filepath.Base(argv[0])
	if !strings.HasPrefix(name, "opt") || !regexp.MustCompile(`^opt(-\d+)?$`).MatchString(name) {
		return argv[1:], nil
	}
	candidates := []string{os.Getenv("ASSAY_OPT")}
	if candidates[0] == "" {
		for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
			candidates = append(candidates, filepath.Join(dir, name))
		}
	}
	for _, candidate := range candidates {
		if path, err := exec.LookPath(candidate); err == nil && !isSelf(path) {
			args := append([]string{asOptName}, strings.Fields(os.Getenv("ASSAY_FLAGS"))...)
			return append(append(args, "--", path), argv[1:]...), nil
		}
	}
	return nil, fmt.Errorf("found no %s besides this link; name one in ASSAY_OPT", name)
}

func isSelf(path string) bool {
	self, err := os.Executable()
	this, thisErr := os.Stat(self)
	that, thatErr := os.Stat(path)
	return errors.Join(err, thisErr, thatErr) == nil && os.SameFile(this, that)
}

func (a *asOpt) run(cmd *cobra.Command, args []string) error {
	program, err := exec.LookPath(args[0])
	if err != nil {
		return err
	}
	if isSelf(program) {
		return fmt.Errorf("%s is assay itself, not opt", args[0])
	}
	if a.reportDir != "" {
		a.output.reports = append(a.output.reports, filepath.Join(a.reportDir, fmt.Sprintf("%016x.json", rand.Uint64())))
	}
	input, rewind, err := shareInput()
	if err != nil {
		return err
	}
	// Tests read opt's standard error too, so nothing is said unless the test must fail.
	var said bytes.Buffer
	stderr := cmd.ErrOrStderr()
	cmd.SetOut(&said)
	cmd.SetErr(&said)
	verdict := a.steps.check(cmd, &a.checker, &a.output, tolerant(driver.Compiler{Tool: driver.Opt, Args: forChecking(args), Stdin: input, MaxDump: textLimit(cmd)}))
	if err := errors.Join(rewind(), cmd.Context().Err()); err != nil {
		return err
	}
	if verdict == nil {
		return syscall.Exec(program, args, os.Environ())
	}
	opt := exec.CommandContext(cmd.Context(), program, args[1:]...)
	opt.Stdin, opt.Stdout, opt.Stderr = os.Stdin, os.Stdout, os.Stderr
	opt.Run() // the test fails whatever opt does, but its next command should not fail for want of input
	said.WriteTo(stderr)
	return verdict
}

// tolerant counts as skipped what would stop "assay passes": tests make opt fail on purpose.
func tolerant(opt driver.Compiler) stepSource {
	return func(ctx context.Context, yield func(driver.Step) bool) (int, error) {
		dumps, err := opt.Steps(ctx, func(s driver.Step) bool {
			if s.Err != nil {
				s = driver.Step{Skipped: "steps whose dump cannot be read"}
			}
			return yield(s)
		})
		if err != nil {
			yield(driver.Step{Skipped: "runs of opt that failed"})
		}
		return dumps, nil
	}
}

// forChecking keeps the run that is checked from writing the file of -o, which
// may be its input, and from hiding steps behind a filter on what is printed.
func forChecking(args []string) (kept []string) {
	dropped := []string{"o", "filter-print-funcs", "filter-passes"}
	for i := 0; i < len(args); i++ {
		if name, _, joined := strings.Cut(args[i], "="); !strings.HasPrefix(name, "-") || !slices.Contains(dropped, strings.TrimLeft(name, "-")) {
			kept = append(kept, args[i])
		} else if !joined {
			i++
		}
	}
	return kept
}

// shareInput lets opt read standard input twice: first from the file that it
// returns and, after rewind, from standard input again. It never waits for
// input, since opt may not want any.
func shareInput() (first *os.File, rewind func() error, err error) {
	first, feed, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	whole := make(chan []byte, 1)
	go func() {
		data, _ := io.ReadAll(os.Stdin)
		whole <- data
		feed.Write(data)
		feed.Close()
	}()
	return first, func() error {
		select {
		case data := <-whole:
			return replaceInput(data)
		default:
			return nil
		}
	}, nil
}

func replaceInput(data []byte) error {
	spool, err := os.CreateTemp("", "assay-")
	if err != nil {
		return err
	}
	defer spool.Close()
	_, err = spool.WriteAt(data, 0)
	return errors.Join(err, os.Remove(spool.Name()), unix.Dup2(int(spool.Fd()), 0))
}
