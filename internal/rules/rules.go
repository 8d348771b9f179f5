// Package rules proves the rewrite rules of a transform on their instances.
package rules

import (
	"context"
	"iter"

	"github.com/assay-tv/assay"
	"github.com/assay-tv/assay/ir"
	"github.com/assay-tv/assay/ir/mir"
	"github.com/assay-tv/assay/transforms/rule"
)

// Trial chooses the instances on which a rule is applied.
type Trial struct {
	Rule rule.Rule
	// Without, if set, names a condition to ignore. Only the instances that it ruled out are then tried.
	Without string
	// Forms says which instruction forms to try.
	Forms func(name string) bool
}

// Outcome is the verdict on one rewritten instance.
type Outcome struct {
	Form string
	assay.Result
}

// Run applies the rule to each instance, and checks those that it changes.
func (t Trial) Run(ctx context.Context, checker *assay.Checker) iter.Seq2[Outcome, error] {
	return func(yield func(Outcome, error) bool) {
		var failure error
		pairs := func(yield func(assay.Pair) bool) {
			for instance := range t.Rule.Instances(t.Forms) {
				var found []assay.Pair
				found, failure = t.rewrite(instance)
				if failure != nil || ctx.Err() != nil || len(found) > 0 && !yield(found[0]) {
					return
				}
			}
		}
		for r := range checker.CheckAll(ctx, pairs) {
			name := r.Pair.Source.Module().Name()
			if !yield(Outcome{name[:len(name)-len(beforeSuffix)], r}, nil) {
				return
			}
		}
		if failure != nil {
			yield(Outcome{}, failure)
		}
	}
}

// An instance's two modules are named after its form.
const beforeSuffix, afterSuffix = ".before.mir", ".after.mir"

// rewrite returns the instance paired with its result, or nothing if the rule leaves it alone.
func (t Trial) rewrite(instance rule.Instance) ([]assay.Pair, error) {
	m, err := mir.Parse(&ir.Source{Name: instance.Form + beforeSuffix, Text: instance.Text})
	if err != nil || t.Without != "" && t.Rule.Apply(m.Clone(), "") > 0 || t.Rule.Apply(m, t.Without) == 0 {
		return nil, err
	}
	before, err := assay.Parse(instance.Form+beforeSuffix, []byte(instance.Text))
	if err != nil {
		return nil, err
	}
	after, err := assay.Parse(instance.Form+afterSuffix, []byte(m.String()))
	if err != nil {
		return nil, err
	}
	return assay.Pairs(before, after)
}
