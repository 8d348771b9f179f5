package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// filter is a flag that may be repeated to pick things by name. If it is not given, it takes everything.
// It remembers which of its words have picked something, since the others are likely to be mistyped.
type filter struct {
	words   []string
	matched map[string]bool
}

func (f *filter) isSet() bool { return len(f.words) > 0 }

func (f *filter) pick(matches func(word string) bool) bool {
	if f.isSet() && f.matched == nil {
		f.matched = map[string]bool{}
	}
	for _, word := range f.words {
		f.matched[word] = f.matched[word] || matches(word)
	}
	return !f.isSet() || slices.ContainsFunc(f.words, matches)
}

func (f *filter) complain(format string) error {
	var idle []string
	for _, word := range f.words {
		if !f.matched[word] {
			idle = append(idle, word)
		}
	}
	if len(idle) == 0 {
		return nil
	}
	return fmt.Errorf(format, strings.Join(idle, " or "))
}

// functionFilter is the --func flag.
type functionFilter struct{ filter }

func (f *functionFilter) register(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&f.words, "func", nil, "only the function of this `name` (may be repeated)")
}

func (f *functionFilter) takes(name string) bool {
	return f.pick(func(word string) bool { return word == name || word == "@"+name })
}

// unmatched returns an error if a name was given that takes has not seen.
func (f *functionFilter) unmatched() error { return f.complain("--func: nothing to check is named %s") }

// passFilter is the --pass flag.
type passFilter struct{ filter }

func (f *passFilter) register(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&f.words, "pass", nil, "only the passes whose name holds this `text`, in any case (may be repeated)")
}

func (f *passFilter) takes(name string) bool {
	return f.pick(func(word string) bool { return strings.Contains(strings.ToLower(name), strings.ToLower(word)) })
}

// unmatched returns an error if a text was given that takes has not seen in any name.
func (f *passFilter) unmatched() error {
	return f.complain("--pass: no pass that assay reads has %s in its name")
}
