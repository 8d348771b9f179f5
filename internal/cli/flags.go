package cli

import (
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/assay-tv/assay"
	"github.com/assay-tv/assay/ir/mir"
	"github.com/assay-tv/assay/proofs"
)

// checkerFlags are the flags of every command that proves something.
type checkerFlags struct {
	options assay.Options
	unroll  int
	smtTo   int
}

func (f *checkerFlags) register(cmd *cobra.Command) {
	o, flags := &f.options, cmd.Flags()
	o.Timeout, o.MaxMemoryMB = assay.DefaultTimeout, defaultMemoryMB()
	flags.Var((*timeValue)(&o.Timeout), "timeout", "CPU time for one function, solver included")
	flags.Var((*memoryValue)(&o.MaxMemoryMB), "max-memory", "memory for assay and for each solver, such as 512M or 8G")
	flags.IntVarP(&o.Jobs, "jobs", "j", 0, "functions to check at once (default: one per core)")
	flags.StringVar(&o.Solver, "solver", "", "`program` of Z3 or cvc5 (default: $ASSAY_SOLVER, else z3)")
	flags.StringVar(&o.CacheDir, "cache", "", "keep verdicts in this `folder` for later runs")
	flags.StringVar(&o.CrossCheck, "cross-check", "", "have a second solver's `program` confirm each proof")
	flags.Lookup("cross-check").NoOptDefVal = "cvc5"
	flags.Func("without", "turn off a `step` of the prover, to test the others (may be repeated)", f.turnOff)
	flags.IntVar(&f.unroll, "unroll", 0, "iterations of a loop to search for a counterexample")
	flags.IntVar(&o.SrcUnroll, "src-unroll", 0, "--unroll for the source alone")
	flags.IntVar(&o.TgtUnroll, "tgt-unroll", 0, "--unroll for the target alone")
	flags.IntVar(&f.smtTo, "smt-to", 0, "--timeout in milliseconds, as alive-tv spells it")
	flags.BoolVar(&o.NoUndefInput, "disable-undef-input", false, "assume that no argument is undef")
	flags.BoolVar(&o.NoPoisonInput, "disable-poison-input", false, "assume that no argument is poison")
	flags.BoolVar(&o.WholeModule, "whole-module", o.WholeModule, "take LLVM modules as complete: unread internal globals do not matter")
	choiceFlag(cmd, &o.CaptureRules, "capture-rules", "when a pointer escapes in LLVM IR", "langref", "d97924")
	lifetimesFlag(cmd, o)
	choiceFlag(cmd, &o.AVLRule, "avl-rule", "the vl of a RISC-V core for an AVL above VLMAX", "min", "any")
	flags.IntVar(&o.LLVMVersion, "llvm-version", 0, "`release` that wrote the Machine IR, or whose attributes to write, 18 to 22 (default: inferred)")
}

// registerUsing must come before other flags are added. It adds all, so that a
// script may give them to any command, but help shows only the named ones.
func (f *checkerFlags) registerUsing(cmd *cobra.Command, shown ...string) {
	f.register(cmd)
	cmd.Flags().VisitAll(func(flag *pflag.Flag) { flag.Hidden = !slices.Contains(shown, flag.Name) })
}

func (f *checkerFlags) turnOff(name string) error {
	optional := proofs.OptionalSteps()
	i := slices.IndexFunc(optional, func(s proofs.Step) bool { return s.String() == name })
	if i < 0 {
		return fmt.Errorf("want one of %v", optional)
	}
	f.options.Without = append(f.options.Without, optional[i])
	return nil
}

// semanticArgs returns the flags given that change what refinement means.
func semanticArgs(cmd *cobra.Command) []string {
	var args []string
	for _, name := range []string{"unroll", "src-unroll", "tgt-unroll", "disable-undef-input", "disable-poison-input", "whole-module", "capture-rules", "lifetimes", "avl-rule", "llvm-version"} {
		if cmd.Flags().Changed(name) {
			args = append(args, "--"+name+"="+cmd.Flags().Lookup(name).Value.String())
		}
	}
	return args
}

// newChecker returns the checker that the flags describe. The caller closes it.
func (f *checkerFlags) newChecker() (*assay.Checker, error) {
	o := f.options
	if min(f.unroll, o.SrcUnroll, o.TgtUnroll, f.smtTo, o.Jobs) < 0 {
		return nil, errors.New("--jobs, --smt-to and the unroll flags take no negative number")
	}
	if r := mir.Release(o.LLVMVersion); r != 0 && (r < mir.OldestRelease || r > mir.NewestRelease) {
		return nil, fmt.Errorf("--llvm-version takes a release from %d to %d", mir.OldestRelease, mir.NewestRelease)
	}
	if o.SrcUnroll == 0 {
		o.SrcUnroll = f.unroll
	}
	if o.TgtUnroll == 0 {
		o.TgtUnroll = f.unroll
	}
	if f.smtTo > 0 {
		o.Timeout = time.Duration(f.smtTo) * time.Millisecond
	}
	paceCollector()
	debug.SetMemoryLimit(int64(o.MaxMemoryMB) << 20)
	return assay.NewChecker(o)
}

// defaultMemoryMB stays well inside "ulimit -v", past which the Go runtime can only die.
func defaultMemoryMB() int {
	const reservedMB, leastMB = 1280, 32 // the runtime maps about that much before it allocates
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_AS, &limit) != nil {
		return assay.DefaultMaxMemoryMB
	}
	return int(min(max((int64(limit.Cur>>20)-reservedMB)/3, leastMB), assay.DefaultMaxMemoryMB))
}

// lookUp finds a function by a name that a user typed, perhaps with its sigil.
func lookUp(m *assay.Module, name string) (assay.Function, error) {
	if f, err := m.Function(name); err == nil {
		return f, nil
	}
	return m.Function(strings.TrimPrefix(name, "@"))
}
