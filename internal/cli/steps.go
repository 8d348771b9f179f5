package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"github.com/assay-tv/assay"
	"github.com/assay-tv/assay/internal/driver"
	"github.com/assay-tv/assay/internal/parallel"
	"github.com/assay-tv/assay/internal/reduce"
	"github.com/assay-tv/assay/internal/report"
)

// stepSource yields the steps of a compilation.
type stepSource func(context.Context, func(driver.Step) bool) (driver.Contents, error)

// saveLevel is the mildest verdict whose steps are saved.
type saveLevel uint8

const (
	saveRefuted saveLevel = iota
	saveUnproved
	saveAll
)

// stepFlags say which steps of a compiler are checked, and which are saved.
type stepFlags struct {
	only    functionFilter
	passes  passFilter
	dir     string
	level   saveLevel
	listAll bool
	isLog   bool
	// inSuite says that the run is one of many in a test suite. Finding no step is then no error.
	inSuite bool
	// out and bar belong to the run that is under way.
	out *output
	bar *progress
}

func (f *stepFlags) registerSaving(cmd *cobra.Command, dir string) {
	cmd.Flags().StringVar(&f.dir, "save-dir", dir, "`folder` for the before and after files of saved steps")
	choiceFlag(cmd, &f.level, "save", "which steps to save", "refuted", "unproved", "all")
}

// takes leaves out no step that may be a chosen pass's, or concern a chosen function.
func (f *stepFlags) takes(s driver.Step) bool {
	anyPass := s.Pass == "" || s.Pass == driver.UnnamedPass
	return (anyPass || f.passes.takes(s.Pass)) && (s.Function == "" || f.only.takes(s.Function))
}

// wants is takes for a step that is yet to be made.
func (f *stepFlags) wants(pass, function string) bool {
	return f.takes(driver.Step{Pass: pass, Function: function})
}

// prepare lets a compiler run with the plugin, and spares it the steps that are not asked for.
func (f *stepFlags) prepare(c driver.Compiler, advise func(string)) driver.Compiler {
	c.Advise, c.Passes, c.Wants = advise, f.passes.words, f.wants
	return c
}

// adviser returns a function that prints the first advice that it is given on how to get the steps faster.
func adviser(cmd *cobra.Command) func(string) {
	var once sync.Once
	return func(advice string) {
		once.Do(func() { fmt.Fprintln(cmd.ErrOrStderr(), "assay: note:", report.Printable(advice)) })
	}
}

// unmatched returns an error for a filter that names nothing in a compilation. It may name what did not change.
func (f *stepFlags) unmatched(c driver.Contents) error {
	for pass := range c.Passes {
		f.passes.takes(pass)
	}
	for function := range c.Functions {
		f.only.takes(function)
	}
	return cmp.Or(f.only.unmatched(), f.passes.unmatched())
}

// stepRun is one run over the steps of a compiler.
type stepRun struct {
	*stepFlags
	cmd     *cobra.Command
	checker *assay.Checker
	// hoisting checks the one pass of swiftc that may end a lifetime before a deinit barrier.
	hoisting *assay.Checker
	hoisted  atomic.Bool // it has done so
}

// checkedStep is a step and its verdict.
type checkedStep struct {
	origin origin
	assay.Result
}

func (f *stepFlags) check(cmd *cobra.Command, checker *checkerFlags, output *outputFlags, source stepSource) (err error) {
	r := &stepRun{stepFlags: f, cmd: cmd}
	if r.checker, err = checker.newChecker(); err != nil {
		return err
	}
	defer r.checker.Close()
	lenient := *checker
	lenient.options.AllowEarlyDeinit = true
	if r.hoisting, err = lenient.newChecker(); err != nil {
		return err
	}
	defer r.hoisting.Close()
	if r.out, err = output.open(cmd, cmd.OutOrStdout()); err != nil {
		return err
	}
	r.out.text.Quiet = r.out.text.Quiet || !output.verbose && !f.listAll
	r.run(source, cmp.Or(checker.options.Jobs, runtime.GOMAXPROCS(0)))
	ctx := cmd.Context()
	if err := r.checker.SolverError(ctx); err != nil || !r.hoisted.Load() {
		r.out.expect(err)
	} else {
		r.out.expect(r.hoisting.SolverError(ctx))
	}
	if output.format == formatText && len(r.out.report.Results) > 0 && r.out.writeErr == nil {
		_, r.out.writeErr = io.WriteString(r.out.w, "\n"+r.out.text.ByPass(&r.out.report))
	}
	return r.out.close()
}

func (r *stepRun) run(source stepSource, jobs int) {
	ctx, cancel := context.WithCancel(r.cmd.Context())
	defer cancel()
	var contents driver.Contents
	var err error
	steps := func(yield func(driver.Step) bool) {
		contents, err = source(ctx, func(s driver.Step) bool { return !r.wanted(s) || yield(s) })
	}
	bar := newProgress(r.cmd.ErrOrStderr())
	r.bar = bar
	for s := range parallel.Map(ctx, jobs, steps, r.checkOne) {
		if s.Verdict != assay.Proved || !r.out.text.Quiet {
			bar.clear()
		}
		if !r.record(ctx, s) {
			cancel()
			break
		}
		bar.count(report.Printable(s.Pass))
	}
	bar.clear()
	if ctx.Err() != nil {
		return
	}
	r.out.scope.Passes, r.out.scope.Shared = contents.Passes, r.inSuite
	switch {
	case err != nil:
		r.fail(err)
	case r.inSuite:
	case r.out.sharesFiles():
		// What a filter names, and all the work, may be in the files of other shards.
	case contents.Dumps > 0:
		r.out.expect(r.unmatched(contents))
		if r.out.idle() {
			r.out.fail(errors.New("no step to check: no pass changed a function that is asked for, in an IR that assay reads"))
		}
	case r.out.idle() && r.out.report.Skipped[driver.NotOptimised] > 0:
		r.out.fail(errors.New("no step to check: the build does not optimise"))
	case r.out.idle():
		r.out.fail(errors.New("no step to check: there is no dump of IR"))
	}
}

// fail reports an error, after the messages of a compiler that failed.
func (r *stepRun) fail(err error) {
	if failure, ok := errors.AsType[*driver.Failure](err); ok {
		for line := range strings.Lines(failure.Messages) {
			fmt.Fprintln(r.cmd.ErrOrStderr(), report.Printable(strings.TrimSuffix(line, "\n")))
		}
	}
	r.out.fail(err)
}

// wanted reports whether a step is to be checked, and accounts for those that cannot be.
func (r *stepRun) wanted(s driver.Step) bool {
	switch {
	case s.Err != nil:
		r.fail(s.Err)
	case !r.takes(s):
	case s.Skipped != "":
		named := r.passes.isSet() && s.Pass != ""
		u := originOfUnit(s.Unit, !r.isLog).unchecked(s.Skipped, s.Function, !s.Aside || named)
		u.Pass = s.Pass
		r.out.skip(u)
	default:
		return r.out.takes(s.Unit.Name, s.Function+" "+s.Pass, s.Pair.Source, s.Pair.Target)
	}
	return false
}

func (r *stepRun) checkOne(ctx context.Context, s driver.Step) checkedStep {
	checker := r.checker
	if s.Pass == "mandatory-destroy-hoisting" {
		checker = r.hoisting
		r.hoisted.Store(true)
	}
	s, result := s.Decide(func(pair assay.Pair) assay.Result { return checker.Check(ctx, pair) })
	result.Pass = s.Pass
	switch {
	case s.Doubt == "" || result.Verdict != assay.Refuted:
	case s.Pair.Source.IsSymbol():
		result.Verdict, result.Reason = assay.Unknown, result.Reason+"; "+s.Doubt
	case result.Counterexample != nil:
		result.Verdict, result.Reason, result.Counterexample, result.KnownIssue = assay.Unknown, s.Doubt, nil, ""
	}
	return checkedStep{originOfUnit(s.Unit, !r.isLog), result}
}

// record reports a step under the name of what was compiled. Lines are given only where they are those of a saved file.
func (r *stepRun) record(ctx context.Context, s checkedStep) bool {
	plain := report.FromResult(s.Result)
	s.origin.label(&plain)
	plain.TargetFile, plain.Location = "", report.Location{File: plain.File}
	isNews := s.Verdict == assay.Refuted && !r.out.allow.covers(s.KnownIssue)
	if r.dir != "" && (isNews || r.level == saveAll || r.level == saveUnproved && s.Verdict != assay.Proved) {
		r.out.attempt(r.save(ctx, &s, &plain))
	}
	return r.out.recordAs(s.Result, plain)
}

// reductionTime bounds the shrinking of one refuted step.
const reductionTime = 5 * time.Second

// save writes a step as two files. A refutation is told again in terms of the smallest files that still show it.
func (r *stepRun) save(ctx context.Context, s *checkedStep, plain *report.Result) error {
	stem, extension := r.out.evidence.stem(plain), s.Pair.Source.Module().Language().Extension()
	names := [2]string{stem + ".before" + extension, stem + ".after" + extension}
	saved := &report.Saved{Before: filepath.Join(r.dir, names[0]), After: filepath.Join(r.dir, names[1])}
	pair := s.Pair
	// A known issue needs no report upstream, and so is not worth the time to reduce.
	if s.Counterexample != nil && s.KnownIssue == "" {
		pair = r.smallest(ctx, s.Result)
	}
	texts := [2]string{pair.Source.Module().Source().Text, pair.Target.Module().Source().Text}
	if s.Verdict == assay.Refuted {
		if again, ok := r.refutes(ctx, saved, texts, s.Pair.Source); ok {
			again.Pass, again.KnownIssue = s.Pass, s.KnownIssue
			s.Result, *plain = again, report.FromResult(again)
			place := plain.Location
			s.origin.label(plain)
			plain.TargetFile, plain.Location = "", place
		}
	}
	plain.Saved = saved
	return writeFiles(r.dir, map[string]string{names[0]: texts[0], names[1]: texts[1]})
}

func (r *stepRun) smallest(ctx context.Context, refuted assay.Result) assay.Pair {
	ctx, cancel := context.WithTimeout(ctx, reductionTime)
	defer cancel()
	whole := reduce.Case{Functions: []assay.Function{refuted.Pair.Source, refuted.Pair.Target}, Result: refuted}
	small := reduce.Reduce(ctx, whole, func(sides []assay.Function) assay.Result {
		return r.checker.Check(ctx, assay.Pair{Source: sides[0], Target: sides[1]})
	})
	return assay.Pair{Source: small.Functions[0], Target: small.Functions[1]}
}

// refutes checks the saved files, and returns their refutation of a function or a symbol.
func (r *stepRun) refutes(ctx context.Context, as *report.Saved, texts [2]string, f assay.Function) (assay.Result, bool) {
	before, beforeErr := assay.Parse(as.Before, []byte(texts[0]))
	after, afterErr := assay.Parse(as.After, []byte(texts[1]))
	if beforeErr != nil || afterErr != nil {
		return assay.Result{}, false
	}
	pairs, _ := assay.Pairs(before, after) // the two are in one language
	i := slices.IndexFunc(pairs, func(p assay.Pair) bool { return p.Source.Name() == f.Name() && p.Source.IsSymbol() == f.IsSymbol() })
	if i < 0 {
		return assay.Result{}, false
	}
	result := r.checker.Check(ctx, pairs[i])
	return result, result.Verdict == assay.Refuted
}
