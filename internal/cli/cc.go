package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/kballard/go-shellquote"
	"github.com/spf13/cobra"

	"github.com/assay-tv/assay/internal/child"
	"github.com/assay-tv/assay/internal/driver"
	"github.com/assay-tv/assay/internal/report"
)

const (
	ccName = "cc"
	ccLink = "assay-cc"
)

// worthAdvice is how long a check must take for the user to be told what would be faster.
const worthAdvice = 10 * time.Second

// cc holds the flags of "assay cc".
type cc struct {
	checker   checkerFlags
	output    outputFlags
	steps     stepFlags
	tool      driver.Tool
	reportDir string
	advice    string // on how to get the steps faster
}

func ccCommand() *cobra.Command {
	c := cc{output: outputFlags{isPart: true}, steps: stepFlags{inSuite: true}}
	cmd := &cobra.Command{
		Use:   ccName + " [FLAGS] COMPILER ARG...",
		Short: "Stand in front of clang or rustc in a build, and check each pass",
		Long: `Compile as asked, with the compiler's own output and exit status, and then check
each step of each optimised compilation. What is not proved goes to standard
error. It fails the compilation only if --fail-on is given. For one verdict on
the whole build, give --report-dir and then run "assay merge" on that folder.

FLAGS may also come from $ASSAY_FLAGS. A link named assay-cc does the same.`,
		Example: `  make -j8 CC="assay cc --report-dir $PWD/reports clang" && assay merge -q reports
  cmake -B build -DCMAKE_C_COMPILER=clang -DCMAKE_C_COMPILER_LAUNCHER='assay;cc'
  RUSTC_WRAPPER=assay-cc cargo build --release`,
		Args: needs(1, -1),
		RunE: c.run,
	}
	c.checker.options.WholeModule = true
	c.checker.register(cmd)
	cmd.Flags().Lookup("jobs").Usage = "steps to check at once (default: 1, since the build runs its own jobs)"
	c.output.register(cmd)
	cmd.Flags().Lookup("fail-on").Usage = "mildest verdict that fails the merged run; if it is given, also the compilation"
	cmd.Flags().Lookup("format").Usage = "form of the report on standard error"
	c.steps.only.register(cmd)
	c.steps.passes.register(cmd)
	c.steps.registerSaving(cmd, "")
	choiceFlag(cmd, &c.tool, "compiler", "what the command is, if its name does not tell", driver.ToolNames()...)
	cmd.Flags().StringVar(&c.reportDir, "report-dir", "", "keep a JSON report on this command in this `folder`, for assay merge")
	cmd.Flags().SetInterspersed(false)
	return cmd
}

// argsForCC returns the arguments of assay, with those of $ASSAY_FLAGS if it was started as "assay cc" or as assay-cc.
func argsForCC(program string, args []string) ([]string, error) {
	rest, ok := ccArguments(program, args)
	if !ok {
		return args, nil
	}
	flags, err := shellquote.Split(os.Getenv("ASSAY_FLAGS"))
	if err != nil {
		return nil, errors.New("ASSAY_FLAGS ends inside quotes, or with a backslash")
	}
	// A stray word would be run as the compiler.
	if set := ccCommand().Flags(); set.Parse(flags) == nil && set.NArg() > 0 {
		return nil, fmt.Errorf("ASSAY_FLAGS holds %q, which is no flag; quote a value that has spaces", set.Arg(0))
	}
	return slices.Concat([]string{ccName}, flags, rest), nil
}

func ccArguments(program string, args []string) (rest []string, ok bool) {
	if filepath.Base(program) == ccLink {
		return args, true
	}
	if len(args) > 0 && args[0] == ccName {
		return args[1:], true
	}
	return nil, false
}

// withoutCC returns the compiler's part of a command that a build runs through "assay cc".
func withoutCC(command []string) []string {
	if name := filepath.Base(command[0]); name == "assay" || name == ccLink {
		rest, ok := ccArguments(command[0], command[1:])
		if set := ccCommand().Flags(); ok && set.Parse(rest) == nil && set.NArg() > 0 {
			return set.Args()
		}
	}
	return command
}

func (c *cc) run(cmd *cobra.Command, args []string) error {
	args = withoutCC(args)
	program, err := exec.LookPath(args[0])
	if err != nil {
		return err
	}
	if isSelf(program) {
		return fmt.Errorf("%s is assay itself, not a compiler", args[0])
	}
	ctx := cmd.Context()
	advise := func(advice string) { c.advice = advice }
	// If there is no plan, the compiler most likely refuses its arguments, which it should say itself.
	plan, planErr := c.steps.prepare(driver.Compiler{Tool: c.tool, Args: args, MaxDump: textLimit(cmd)}, advise).Plan(ctx)
	if err := ctx.Err(); err != nil {
		return err
	}
	if planErr == nil && plan.IsEmpty() {
		return syscall.Exec(program, args, os.Environ())
	}
	input, err := keepInput(ctx, plan.ReadsInput)
	if err != nil {
		return err
	}
	reserved, err := c.reserveReport(args, input)
	if err != nil {
		return err
	}
	if err := compile(ctx, args); err != nil {
		if reserved != "" {
			os.Remove(reserved) // there is no code for it to speak of
		}
		return err
	}
	if reserved != "" {
		c.output.reports = append(c.output.reports, "json="+reserved)
	}
	err = c.check(cmd, func(ctx context.Context, yield func(driver.Step) bool) (driver.Contents, error) {
		if planErr != nil {
			return driver.Contents{}, planErr
		}
		return plan.Steps(ctx, bytes.NewReader(input), yield)
	})
	if _, isVerdict := errors.AsType[status](err); isVerdict && !cmd.Flags().Changed("fail-on") && ctx.Err() == nil {
		return nil
	}
	if err != nil || ctx.Err() != nil {
		removeOutputs(plan.Outputs)
	}
	return err
}

// keepInput returns what is on standard input if it is wanted, and leaves that for the compiler to read.
func keepInput(ctx context.Context, wanted bool) ([]byte, error) {
	if !wanted {
		return nil, nil
	}
	if info, err := os.Stdin.Stat(); err != nil || !info.Mode().IsRegular() {
		if err := spoolInput(ctx); err != nil {
			return nil, err
		}
	}
	start, err := os.Stdin.Seek(0, io.SeekCurrent)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(io.NewSectionReader(os.Stdin, start, math.MaxInt64-start))
}

// reserveReport returns the path of this command's report, or "". A command that is run again replaces its own report.
// Until the check ends, the report says that it was interrupted, so that one which is killed cannot go unnoticed.
func (c *cc) reserveReport(args []string, input []byte) (string, error) {
	if c.reportDir == "" {
		return "", nil
	}
	here, err := os.Getwd()
	if err != nil {
		return "", err
	}
	identity := fmt.Sprintf("%q %q %q", here, driver.WithoutResponseFiles(args), input)
	file, err := parseReportFile("json=" + filepath.Join(c.reportDir, driver.Digest(identity)+".json"))
	if err != nil {
		return "", err
	}
	return file.path, file.write(&report.Report{Interrupted: true}, report.Text{})
}

// compile runs the command as it was given. If it fails, the error is its status.
func compile(ctx context.Context, args []string) error {
	compiler := child.Command(ctx, args...)
	compiler.Stdin, compiler.Stdout, compiler.Stderr = os.Stdin, os.Stdout, os.Stderr
	err := compiler.Run()
	exit, hasExited := errors.AsType[*exec.ExitError](err)
	if !hasExited {
		return err
	}
	if wait := exit.Sys().(syscall.WaitStatus); wait.Signaled() {
		return signalStatus(wait.Signal())
	}
	return status(exit.ExitCode())
}

// check checks the steps, and says in one piece what it found, so that the jobs of a parallel build do not mix their lines.
func (c *cc) check(cmd *cobra.Command, source stepSource) error {
	if c.checker.options.Jobs == 0 {
		c.checker.options.Jobs = 1
	}
	var results, said bytes.Buffer
	stderr, isBrief := cmd.ErrOrStderr(), c.output.format == formatText && !c.output.verbose
	text := c.output.textFor(stderr)
	cmd.SetErr(&said)
	if cmd.SetOut(&results); isBrief {
		cmd.SetOut(io.Discard)
	}
	start := time.Now()
	err := c.steps.check(cmd, &c.checker, &c.output, source)
	// A note on every small file would drown the build's log, and configure scripts take any message for a failure.
	if c.advice != "" && c.output.format == formatText && !c.output.quiet && (c.output.verbose || time.Since(start) > worthAdvice) {
		adviser(cmd)(c.advice)
	}
	if isBrief && c.output.written != nil {
		results.WriteString(text.Brief(c.output.written))
	}
	stderr.Write(append(said.Bytes(), results.Bytes()...))
	return err
}

// removeOutputs keeps make from taking the files of a failed command for finished ones.
func removeOutputs(paths []string) {
	for _, path := range paths {
		if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() {
			os.Remove(path) // the command fails whether or not this does
		}
	}
}
