package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
)

// ByPass returns a table of the verdicts and the time of each pass, and names the first pass that was refuted.
func (t Text) ByPass(r *Report) string {
	groups := map[string]*Report{}
	for _, result := range r.Results {
		if groups[result.Pass] == nil {
			groups[result.Pass] = &Report{}
		}
		groups[result.Pass].Results = append(groups[result.Pass].Results, result)
	}
	var out strings.Builder
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', tabwriter.AlignRight)
	for _, v := range Verdicts() {
		fmt.Fprintf(table, "%s\t", v)
	}
	fmt.Fprintln(table, "seconds\t  pass")
	for _, pass := range slices.Sorted(maps.Keys(groups)) {
		for _, v := range Verdicts() {
			fmt.Fprintf(table, "%d\t", groups[pass].Count(v))
		}
		seconds := 0.0
		for _, result := range groups[pass].Results {
			seconds += result.Seconds
		}
		fmt.Fprintf(table, "%.1f\t  %s\n", seconds, Printable(pass))
	}
	table.Flush()
	// A refutation that no known issue explains is the news.
	i := slices.IndexFunc(r.Results, func(r Result) bool { return r.Verdict == Refuted && r.KnownIssue == "" })
	if i < 0 {
		i = slices.IndexFunc(r.Results, func(r Result) bool { return r.Verdict == Refuted && !r.Allowed })
	}
	if i >= 0 {
		first := r.Results[i]
		fmt.Fprintf(&out, "\nfirst %s pass: %s, on @%s\n", t.verdict(Refuted), Printable(first.Pass), Printable(first.Function))
	}
	return out.String() + "\n"
}
