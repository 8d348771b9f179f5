package cli

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/assay-tv/assay/internal/child"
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
	a := asOpt{output: outputFlags{failOn: failOnRefuted}, steps: stepFlags{inSuite: true}}
	cmd := &cobra.Command{
		Use:   asOptName + " [FLAGS] OPT ARG...",
		Short: "Stand in for opt in a test suite, and check each pass",
		Long: `Check every pass that OPT performs, and then be OPT: its output and its exit
status are unchanged unless a step is refuted, or OPT could not be checked.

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
	// Tests read opt's standard error too, so nothing is said unless the test must fail.
	var said bytes.Buffer
	stderr := cmd.ErrOrStderr()
	cmd.SetOut(&said)
	cmd.SetErr(&said)
	verdict := a.steps.check(cmd, &a.checker, &a.output, (&rehearsal{args: forChecking(args), maxDump: textLimit(cmd)}).steps)
	if err := cmd.Context().Err(); err != nil {
		return err
	}
	if verdict == nil {
		return syscall.Exec(program, args, os.Environ())
	}
	opt := child.Command(cmd.Context(), append([]string{program}, args[1:]...)...)
	opt.Stdin, opt.Stdout, opt.Stderr = os.Stdin, os.Stdout, os.Stderr
	opt.Run() // the test fails whatever opt does, but its next command should not fail for want of input
	said.WriteTo(stderr)
	return verdict
}
