package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/assay-tv/assay"
	"github.com/assay-tv/assay/internal/report"
	"github.com/assay-tv/assay/internal/rules"
	"github.com/assay-tv/assay/transforms"
	"github.com/assay-tv/assay/transforms/rule"
)

// ruleProver holds the flags of "assay rules".
type ruleProver struct {
	checker checkerFlags
	output  outputFlags
	list    bool
	drop    string
	forms   []string
}

func rulesCommand() *cobra.Command {
	var p ruleProver
	cmd := &cobra.Command{
		Use:   "rules [PASS|RULE...]",
		Short: "List the rewrite rules of the passes, and prove each",
		Long: `Apply each rewrite rule to instances of every instruction form that it covers,
and prove each rewrite. A rule's result is that of its worst instance.
With --drop, a side condition is ignored, to show why it is there.`,
		Example: `  assay rules --list
  assay rules unmask --form VADD
  assay rules merge-into-mask --drop covers-vlmax`,
		RunE: p.run,
	}
	p.checker.register(cmd)
	p.output.register(cmd)
	cmd.Flags().BoolVar(&p.list, "list", false, "list the rules and their side conditions, and prove nothing")
	cmd.Flags().StringVar(&p.drop, "drop", "", "ignore the side `condition` of this name, in the rules that have it")
	cmd.Flags().StringSliceVar(&p.forms, "form", nil, "only these instruction `families` or forms, such as VADD or VADD_VX")
	return cmd
}

// passRule is a rule with the name of its pass.
type passRule struct {
	pass string
	rule.Rule
}

func (p *ruleProver) choose(names []string) ([]passRule, error) {
	var all []passRule
	for _, pass := range transforms.All() {
		if pass.Rules == nil {
			continue
		}
		for _, r := range pass.Rules() {
			all = append(all, passRule{pass.Name, r})
		}
	}
	for _, name := range names {
		if !slices.ContainsFunc(all, func(r passRule) bool { return r.pass == name || r.Name == name }) {
			return nil, fmt.Errorf("%q is neither a rule nor a pass made of rules; assay rules --list names them", name)
		}
	}
	all = slices.DeleteFunc(all, func(r passRule) bool {
		return len(names) > 0 && !slices.Contains(names, r.pass) && !slices.Contains(names, r.Name) ||
			p.drop != "" && !slices.ContainsFunc(r.Conditions, func(c rule.Condition) bool { return c.Name == p.drop })
	})
	if len(all) == 0 {
		return nil, fmt.Errorf("no chosen rule has the condition %q; assay rules --list names them", p.drop)
	}
	return all, nil
}

func listRules(w io.Writer, chosen []passRule) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, r := range chosen {
		fmt.Fprintf(table, "%s %s: %s\n", r.pass, r.Name, r.Summary)
		for _, c := range r.Conditions {
			fmt.Fprintf(table, "    %s\t%s\n", c.Name, c.Summary)
		}
	}
	return table.Flush()
}

func (p *ruleProver) run(cmd *cobra.Command, args []string) error {
	chosen, err := p.choose(args)
	if err != nil {
		return err
	}
	if p.list {
		return listRules(cmd.OutOrStdout(), chosen)
	}
	checker, err := p.checker.newChecker()
	if err != nil {
		return err
	}
	defer checker.Close()
	out, err := p.output.open(cmd, cmd.OutOrStdout())
	if err != nil {
		return err
	}
	for _, r := range chosen {
		result, err := p.prove(cmd.Context(), checker, r)
		if err != nil {
			out.fail(err)
		} else if result == nil && cmd.Context().Err() == nil {
			// --form picks among the rules too, but not among those that were named.
			out.skip(report.Unchecked{Reason: "rules that apply to no instance", File: r.pass, Function: r.Name, Asked: len(p.forms) == 0 || slices.Contains(args, r.Name)})
		}
		if cmd.Context().Err() != nil || result != nil && !out.add(*result) {
			break
		}
	}
	out.expect(checker.SolverError(cmd.Context()))
	if out.idle() {
		out.fail(errors.New("no chosen rule applies to an instance of the forms given to --form"))
	} else {
		out.expect(p.unmatchedForms(chosen))
	}
	return out.close()
}

func (p *ruleProver) takes(form string) bool {
	return len(p.forms) == 0 || slices.ContainsFunc(p.forms, func(name string) bool { return isFormOf(form, name) })
}

func isFormOf(form, family string) bool { return strings.HasPrefix(form+"_", family+"_") }

// unmatchedForms returns an error if --form names what no rule has an instance of.
func (p *ruleProver) unmatchedForms(chosen []passRule) error {
	forms := filter{words: p.forms}
	for _, r := range chosen {
		for range r.Instances(func(form string) bool {
			forms.pick(func(name string) bool { return isFormOf(form, name) })
			return false
		}) {
		}
	}
	return forms.complain("--form: no chosen rule covers %s")
}

// prove returns one result for all the instances of a rule, or nil if it changed none.
func (p *ruleProver) prove(ctx context.Context, checker *assay.Checker, r passRule) (*report.Result, error) {
	var result *report.Result
	instances, forms, seconds := 0, map[string]bool{}, 0.0
	for outcome, err := range (rules.Trial{Rule: r.Rule, Without: p.drop, Forms: p.takes}).Run(ctx, checker) {
		if err != nil {
			return nil, err
		}
		plain := report.FromResult(outcome.Result)
		instances, forms[outcome.Form], seconds = instances+1, true, seconds+plain.Seconds
		if outcome.Result.CrossCheck == assay.Contradicted {
			return nil, fmt.Errorf("the solvers disagree on the rule %s, on %s", r.Name, outcome.Form)
		}
		if plain.Verdict != report.Proved && (result == nil || result.Verdict == report.Bounded && plain.Verdict != report.Bounded || plain.Verdict == report.Refuted) {
			plain.Reason, result = "on "+outcome.Form+": "+plain.Reason, &plain
		}
		if plain.Verdict == report.Refuted {
			break
		}
	}
	if instances == 0 {
		return nil, nil
	}
	if result == nil {
		result = &report.Result{Verdict: report.Proved, Reason: fmt.Sprintf("%s (instances: %d, forms: %d)", r.Summary, instances, len(forms))}
	}
	result.Function, result.Pass, result.Seconds = r.Name, r.pass, seconds
	return result, nil
}
