package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/assay-tv/assay"
)

// allowance is the --allow flag: the kinds of known issue that do not fail the run.
type allowance []string

func issueKinds() (kinds []string) {
	for _, issue := range assay.KnownIssues() {
		kinds = append(kinds, issue.Kind)
	}
	return kinds
}

func (a *allowance) register(cmd *cobra.Command) {
	cmd.Flags().Var(a, "allow", "known issues of LLVM that do not fail the run, with commas between them")
	cmd.RegisterFlagCompletionFunc("allow", cobra.FixedCompletions(issueKinds(), cobra.ShellCompDirectiveNoFileComp))
}

func (a *allowance) String() string { return strings.Join(*a, ",") }
func (a *allowance) Type() string   { return strings.Join(issueKinds(), "|") }

func (a *allowance) Set(list string) error {
	for _, kind := range strings.FieldsFunc(list, func(r rune) bool { return r == ',' }) {
		if !slices.Contains(issueKinds(), kind) {
			return fmt.Errorf("%s is no known issue; want some of %s", kind, strings.Join(issueKinds(), ", "))
		}
		*a = append(*a, kind)
	}
	return nil
}

// covers reports whether a result has a known issue, and all the kinds in it are allowed.
func (a allowance) covers(knownIssue string) bool {
	return !slices.ContainsFunc(strings.Split(knownIssue, ","), func(kind string) bool { return !slices.Contains(a, kind) })
}
