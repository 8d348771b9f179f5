package cli

import (
	"cmp"
	"context"
	"errors"
	"io"
	"runtime"
	"slices"

	"github.com/spf13/cobra"

	"github.com/assay-tv/assay"
	"github.com/assay-tv/assay/internal/parallel"
	"github.com/assay-tv/assay/internal/report"
)

// escape holds the flags of "assay escape".
type escape struct {
	checker checkerFlags
	output  outputFlags
	only    functionFilter
	compare bool

	checkers []ruleChecker
	report   report.Escapes
	examined int // functions
}

// ruleChecker is a checker, and the name of its rule set.
type ruleChecker struct {
	*assay.Checker
	rules string
}

func escapeCommand() *cobra.Command {
	e := escape{report: report.Escapes{Version: report.Version, Results: []report.Escape{}}}
	cmd := &cobra.Command{
		Use:   "escape FILE...",
		Short: "Show what each pointer lets escape, with a witness",
		Long: `Show what each function in LLVM IR captures of its pointer arguments, its
allocations, and the pointers that it loads. Each captured component comes with
a witness. One that is undecided counts as captured, and is marked.

The exit status is 1 if a declared attribute is false, and 3 if a component is
undecided.`,
		Example: `  assay escape list.ll
  assay escape list.ll --func push --compare`,
		Args: needs(1, -1),
		RunE: e.run,
	}
	e.checker.register(cmd)
	e.only.register(cmd)
	choiceFlag(cmd, &e.output.format, "format", "form of the output", formatNames()[:formatJSON+1]...)
	e.output.failOn.register(cmd)
	choiceFlag(cmd, &e.output.color, "color", "when to colour text", "auto", "always", "never")
	cmd.Flags().BoolVarP(&e.output.verbose, "verbose", "v", false, "show the runs behind each witness")
	cmd.Flags().BoolVarP(&e.output.quiet, "quiet", "q", false, "leave the witnesses out")
	cmd.Flags().BoolVar(&e.compare, "compare", false, "show both rule sets side by side")
	for _, unused := range []string{"cache", "cross-check", "lifetimes", "avl-rule", "llvm-version", "src-unroll", "tgt-unroll"} {
		cmd.Flags().Lookup(unused).Hidden = true
	}
	return cmd
}

func (e *escape) run(cmd *cobra.Command, args []string) error {
	sets := []assay.CaptureRules{e.checker.options.CaptureRules}
	if e.compare {
		sets = append(sets, assay.LangRef+assay.D97924-sets[0])
	}
	for _, rules := range sets {
		e.checker.options.CaptureRules = rules
		checker, err := e.checker.newChecker()
		if err != nil {
			return err
		}
		defer checker.Close()
		e.checkers = append(e.checkers, ruleChecker{checker, cmd.Flags().Lookup("capture-rules").Value.String()})
	}
	for _, path := range args {
		if err := e.examineFile(cmd, path); err != nil {
			return err
		}
	}
	e.report.Interrupted = cmd.Context().Err() != nil
	if err := e.wholeRunError(cmd.Context()); err != nil && !e.report.Interrupted {
		e.fail(cmd, err)
	}
	return e.finish(cmd.OutOrStdout())
}

func (e *escape) wholeRunError(ctx context.Context) error {
	for _, checker := range e.checkers {
		if err := checker.SolverError(ctx); err != nil {
			return err
		}
	}
	if e.examined == 0 && len(e.report.Errors) == 0 {
		return cmp.Or(e.only.unmatched(), errors.New("found no function to examine"))
	}
	return e.only.unmatched()
}

func (e *escape) fail(cmd *cobra.Command, err error) {
	e.report.Errors = append(e.report.Errors, report.FromError(err))
	complain(cmd.ErrOrStderr(), err)
}

// examination is the outcome for one function.
type examination struct {
	escapes []report.Escape
	err     error
}

// examineFile returns an error only if the output cannot be written.
func (e *escape) examineFile(cmd *cobra.Command, path string) error {
	m, err := load(cmd, path)
	if err == nil && isBlank(m) {
		err = errors.New(m.Name() + " is empty")
	} else if err == nil && m.Language() != assay.LLVM {
		err = errors.New(path + " holds " + string(m.Language()) + ", but escape is defined for LLVM IR")
	}
	if err != nil {
		e.fail(cmd, err)
		return nil
	}
	functions := slices.DeleteFunc(slices.Clone(m.Functions()), func(f assay.Function) bool { return !e.only.takes(f.Name()) })
	jobs, w := e.checker.options.Jobs, cmd.OutOrStdout()
	if jobs == 0 {
		jobs = runtime.GOMAXPROCS(0)
	}
	for found := range parallel.Map(cmd.Context(), jobs, slices.Values(functions), e.examine) {
		if e.examined++; found.err != nil {
			e.fail(cmd, found.err)
		}
		e.report.Results = append(e.report.Results, found.escapes...)
		for i := 0; i < len(found.escapes) && e.output.format == formatText && !e.compare; i++ {
			if _, err := io.WriteString(w, e.output.textFor(w).Escape(&found.escapes[i])); err != nil {
				return err
			}
		}
	}
	return nil
}

func (e *escape) examine(ctx context.Context, f assay.Function) (out examination) {
	for k, checker := range e.checkers {
		escapes, err := checker.Escapes(ctx, f)
		if err != nil {
			return examination{err: err}
		}
		for i, found := range escapes {
			if plain := report.FromEscape(found, checker.rules); k == 0 {
				out.escapes = append(out.escapes, plain)
			} else {
				out.escapes[i].Compared = &plain.Capture
			}
		}
	}
	return out
}

func (e *escape) finish(w io.Writer) (err error) {
	switch {
	case e.output.format == formatJSON:
		err = report.EncodeJSON(w, e.report)
	case len(e.report.Results) == 0 && len(e.report.Errors) == 0:
		_, err = io.WriteString(w, "no function has a pointer argument, an allocation or a loaded pointer\n")
	case e.compare:
		_, err = io.WriteString(w, e.output.textFor(w).ComparedEscapes(e.report.Results))
	}
	if s := e.status(); err == nil && s != statusOK {
		return s
	}
	return err
}

// status goes by the rule set of --capture-rules.
func (e *escape) status() status {
	if len(e.report.Errors) > 0 {
		return statusUsage
	}
	s := statusOK
	for _, r := range e.report.Results {
		if r.Attribute == string(assay.FalseAttribute) {
			return statusRefuted
		}
		for _, c := range r.Components {
			verdict := report.Unknown
			if c.Bounded {
				verdict = report.Bounded
			}
			if c.Undecided && (e.output.failOn.fails(verdict) || !e.checkers[0].HasSolver()) {
				s = statusUndecided
			}
		}
	}
	return s
}
