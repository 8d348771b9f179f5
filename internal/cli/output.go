package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"sync"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/assay-tv/assay"
	"github.com/assay-tv/assay/internal/baseline"
	"github.com/assay-tv/assay/internal/report"
	"github.com/assay-tv/assay/internal/shard"
)

// threshold is the mildest verdict that fails a run.
type threshold uint8

const (
	failOnBounded threshold = iota
	failOnUnknown
	failOnRefuted
)

func (t *threshold) register(cmd *cobra.Command) {
	choiceFlag(cmd, t, "fail-on", "mildest verdict that fails the run; bounded also fails on what was not checked", "bounded", "unknown", "refuted")
}

func (t threshold) fails(v report.Verdict) bool {
	switch v {
	case report.Proved:
		return false
	case report.Refuted:
		return true
	case report.Bounded, report.NotChecked:
		return t == failOnBounded
	}
	return t != failOnRefuted
}

type colorMode uint8

const (
	colorAuto colorMode = iota
	colorAlways
	colorNever
)

// outputFlags are the flags of every command that reports results.
type outputFlags struct {
	format         format
	failOn         threshold
	color          colorMode
	verbose, quiet bool
	reports        []string
	baselinePath   string
	updateBaseline bool
	shard          string
	evidence       evidence
	allow          allowance
	isPart         bool           // the run is one command of a build, whose merged report makes the annotations
	written        *report.Report // set once the reports have been written
}

func (f *outputFlags) register(cmd *cobra.Command) {
	choiceFlag(cmd, &f.format, "format", "form of the report on standard output", formatNames()...)
	f.failOn.register(cmd)
	f.allow.register(cmd)
	choiceFlag(cmd, &f.color, "color", "when to colour text", "auto", "always", "never")
	cmd.Flags().BoolVarP(&f.verbose, "verbose", "v", false, "show the deciding step, the time, the proof and loop invariants")
	cmd.Flags().BoolVarP(&f.quiet, "quiet", "q", false, "list only what was not proved")
	cmd.Flags().StringArrayVar(&f.reports, "report", nil, "also write a report to this `file`, as FORMAT=FILE or by its extension (may be repeated)")
	cmd.Flags().StringVar(&f.baselinePath, "baseline", "", "`file` of known failures, which do not fail the run")
	cmd.Flags().BoolVar(&f.updateBaseline, "update-baseline", false, "record this run's failures in the baseline")
	run := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		err := run(cmd, args)
		if err != nil && f.written == nil {
			f.reportOnly(err, args)
		}
		return err
	}
}

// reportOnly writes the reports of a run that failed before it began, so that none is missing or left from an earlier run.
func (f *outputFlags) reportOnly(err error, inputs []string) {
	r := report.Report{Errors: []report.Diagnostic{report.FromError(err)}}
	for _, spec := range f.reports {
		if file, err := parseReportFile(spec); err == nil && !slices.Contains(inputs, file.path) {
			file.write(&r, report.Text{}) // the first error is the one to tell
		}
	}
}

// registerShard adds --shard. Each function must then be offered to output.takes, in order.
func (f *outputFlags) registerShard(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.shard, "shard", "", "do only part `K/N` of the work; auto asks Slurm, Kubernetes or GitLab")
}

func (f *outputFlags) textFor(w io.Writer) report.Text {
	file, isFile := w.(*os.File)
	terminal := isFile && term.IsTerminal(int(file.Fd())) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
	return report.Text{Color: f.color == colorAlways || f.color == colorAuto && terminal, Verbose: f.verbose, Quiet: f.quiet}
}

// output takes results as they come, and ends in the reports and the exit
// status. Its methods may be called from several goroutines.
type output struct {
	*outputFlags
	cmd  *cobra.Command
	w    io.Writer
	text report.Text

	files    []reportFile
	baseline *baseline.Baseline // nil without --baseline, and while one is updated
	scope    baseline.Scope
	splitter *shard.Splitter // nil without --shard

	mu       sync.Mutex
	report   report.Report
	named    map[report.Unchecked]int // the place of each in report.Unchecked
	writeErr error
}

// open starts a report that goes to w.
func (f *outputFlags) open(cmd *cobra.Command, w io.Writer) (o *output, err error) {
	o = &output{outputFlags: f, cmd: cmd, w: w, text: f.textFor(w), named: map[report.Unchecked]int{}}
	o.report.Partial = slices.ContainsFunc([]string{"func", "src-fn", "tgt-fn", "pass", "form"}, cmd.Flags().Changed)
	for _, spec := range f.reports {
		file, err := parseReportFile(spec)
		if err != nil {
			return nil, err
		}
		o.files = append(o.files, file)
	}
	if f.shard != "" {
		spec, err := shard.Parse(f.shard, os.Getenv)
		if err != nil {
			return nil, fmt.Errorf("--shard %s: %w", f.shard, err)
		}
		o.splitter = shard.NewSplitter(spec, jobSetting(cmd))
	}
	if o.baseline, err = f.loadBaseline(); err != nil {
		return nil, err
	}
	return o, f.evidence.open()
}

func (f *outputFlags) loadBaseline() (*baseline.Baseline, error) {
	switch {
	case f.updateBaseline && f.baselinePath == "":
		return nil, errors.New("--update-baseline needs --baseline FILE")
	case f.updateBaseline && f.shard != "":
		return nil, errors.New("shards would overwrite each other's baseline: give --update-baseline to assay merge")
	case f.baselinePath == "":
		return nil, nil
	}
	// An update reads the file again when it writes. This reading tells of a bad one before the work.
	b, err := baseline.Load(f.baselinePath)
	switch missing := errors.Is(err, fs.ErrNotExist); {
	case missing && !f.updateBaseline:
		return nil, fmt.Errorf("there is no baseline %s; --update-baseline writes one", f.baselinePath)
	case missing:
		return nil, nil
	case f.updateBaseline:
		return nil, err
	}
	return b, err
}

// takes reports whether an item of work on some functions is this shard's.
func (o *output) takes(file, item string, functions ...assay.Function) bool {
	if o.splitter == nil {
		return true
	}
	var contents []string
	for _, f := range functions {
		contents = append(contents, f.String())
	}
	return o.splitter.Takes(file, item, contents...)
}

// sharesFiles reports whether this is a shard that compiles only some of a job's files.
func (o *output) sharesFiles() bool { return o.splitter != nil && o.splitter.Shard().ByFile }

// jobSetting is what the shards of a job must agree on, besides their inputs.
func jobSetting(cmd *cobra.Command) string {
	setting := append(semanticArgs(cmd), cmd.Name())
	for _, name := range []string{"bidirectional", "enforce-ownership", "fail-on"} {
		if flag := cmd.Flags().Lookup(name); flag != nil {
			setting = append(setting, flag.Value.String())
		}
	}
	return fmt.Sprint(setting)
}

func questionOf(cmd *cobra.Command) report.Question {
	if both, _ := cmd.Flags().GetBool("bidirectional"); both { // false for a command without the flag
		return report.Equivalence
	} else if cmd.Name() == "verify" {
		return report.Validity
	}
	return report.Refinement
}

// record is add for a fresh result, whose evidence it writes.
func (o *output) record(r assay.Result) bool {
	plain := report.FromResult(r)
	originOfModule(r.Pair.Source.Module()).label(&plain)
	return o.recordAs(r, plain)
}

func (o *output) recordAs(r assay.Result, plain report.Result) bool {
	plain.Question = questionOf(o.cmd)
	o.mu.Lock()
	err := o.evidence.add(r, &plain, semanticArgs(o.cmd))
	o.mu.Unlock()
	if err != nil {
		o.fail(err)
	}
	if r.CrossCheck == assay.Contradicted {
		o.fail(fmt.Errorf("the solvers disagree on %s in %s", plain.Title(), plain.File))
	}
	return o.add(plain)
}

// add reports a result. It returns false if nobody reads the output any more.
func (o *output) add(r report.Result) bool {
	r.Allowed = o.allow.covers(r.KnownIssue)
	return o.addAs(r, o.failOn.fails(r.Verdict))
}

// addAs is add for a result of which it is settled whether, but for the baseline and its being allowed, it fails the run.
func (o *output) addAs(r report.Result, fails bool) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	if r.Verdict == report.Proved || r.NoSolver {
		r.Fails, r.Known = r.NoSolver, false
	} else {
		r.Fails, r.Known = o.judge(baseline.OfResult(&r), fails && !r.Allowed, r.Known)
	}
	o.report.Results = append(o.report.Results, r)
	if o.format == formatText && o.writeErr == nil {
		_, o.writeErr = io.WriteString(o.w, o.text.Result(&r))
	}
	return o.writeErr == nil
}

// judge asks the baseline even about what would not fail the run, so that its entry is not taken for stale.
// Without a baseline, what a merged report knew stays known.
func (o *output) judge(f baseline.Finding, wouldFail, wasKnown bool) (fails, known bool) {
	covered := o.updateBaseline || wasKnown
	if o.baseline != nil {
		covered = o.baseline.Covers(f)
	}
	return wouldFail && !covered, wouldFail && covered
}

// fail reports an error that leaves the rest of the run worth doing.
func (o *output) fail(err error) { o.failWith(report.FromError(err)) }

func (o *output) failWith(d report.Diagnostic) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.report.Errors = append(o.report.Errors, d)
	show(o.cmd.ErrOrStderr(), d)
}

// skip names something that was seen but gets no result.
func (o *output) skip(u report.Unchecked) {
	o.skipAs(u, u.Asked && o.failOn.fails(report.NotChecked))
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.report.Skipped == nil {
		o.report.Skipped = map[string]int{}
	}
	o.report.Skipped[u.Reason]++
}

// skipAs is to skip as addAs is to add, but does not count.
func (o *output) skipAs(u report.Unchecked, fails bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	wasKnown := u.Known
	u.Fails, u.Known = false, false
	i, isNamed := o.named[u]
	if !isNamed {
		i = len(o.report.Unchecked)
		o.named[u], o.report.Unchecked = i, append(o.report.Unchecked, u)
	}
	// Of several merged runs that name one thing, the strictest counts.
	if first := &o.report.Unchecked[i]; !isNamed || fails && !first.Fails {
		first.Fails, first.Known = o.judge(baseline.OfUnchecked(&u), fails, wasKnown)
	}
}

// expect reports an error about the run as a whole, unless a signal or a closed pipe has cut that short.
func (o *output) expect(err error) {
	if o.cmd.Context().Err() == nil && o.writeErr == nil {
		o.attempt(err)
	}
}

// idle reports whether a job that was left alone has had neither work nor an error.
func (o *output) idle() bool {
	elsewhere := o.splitter != nil && o.splitter.Shard().Total > 0
	return len(o.report.Results) == 0 && len(o.report.Errors) == 0 && o.cmd.Context().Err() == nil && !elsewhere
}

// close writes the reports, and returns the exit status as an error, or nil.
func (o *output) close() error {
	r := &o.report
	o.written = r
	r.Interrupted = r.Interrupted || o.cmd.Context().Err() != nil || o.writeErr != nil
	if o.splitter != nil {
		r.Shard = o.splitter.Shard()
	}
	o.attempt(o.settleBaseline())
	o.attempt(o.evidence.close())
	for _, file := range o.files {
		o.attempt(file.write(r, o.text))
	}
	switch {
	case o.writeErr != nil:
	case o.format != formatText:
		o.writeErr = o.format.write(o.w, r, o.text)
	case len(r.Results)+len(r.Unchecked) > 0 || len(r.Errors) == 0:
		_, o.writeErr = io.WriteString(o.w, o.text.Summary(r))
	}
	if os.Getenv("GITHUB_ACTIONS") == "true" && !o.isPart {
		report.WriteAnnotations(o.cmd.ErrOrStderr(), r)
	}
	if o.writeErr != nil {
		return o.writeErr
	}
	if s := o.status(); s != statusOK {
		return s
	}
	return nil
}

func (o *output) attempt(err error) {
	if err != nil {
		o.fail(err)
	}
}

func (o *output) settleBaseline() error {
	r := &o.report
	whole := !r.Interrupted && len(r.Errors) == 0
	o.scope.Complete = whole && r.Shard == nil && !r.Partial
	switch {
	case o.baseline != nil:
		r.Stale = o.baseline.Stale(r, o.scope)
	case o.updateBaseline && !whole:
		return errors.New("the baseline was not updated, because the run was not complete")
	case o.updateBaseline:
		r.Stale = nil
		return baseline.Update(o.baselinePath, r, o.scope)
	}
	return nil
}

func (o *output) status() status {
	if len(o.report.Errors) > 0 {
		return statusUsage
	}
	s := statusOK
	if slices.ContainsFunc(o.report.Unchecked, func(u report.Unchecked) bool { return u.Fails }) {
		s = statusUndecided
	}
	for i := range o.report.Results {
		switch r := &o.report.Results[i]; {
		case r.Fails && r.Verdict == report.Refuted:
			return statusRefuted
		case r.Fails:
			s = statusUndecided
		}
	}
	return s
}
