package report

import (
	"cmp"
	"strings"
)

// Brief returns what a build's log should show of one compilation: nothing if it passes, and else its refutations and
// a line that counts the rest. A known issue is told without its counterexample. With Quiet, only refutations are told.
func (t Text) Brief(r *Report) string {
	var out strings.Builder
	failing := ""
	for _, result := range r.Results {
		if !result.Fails {
			continue
		}
		failing = cmp.Or(failing, result.File)
		if result.KnownIssue != "" {
			result.Counterexample = nil
		}
		if result.Verdict == Refuted {
			out.WriteString(t.Result(&result))
		}
	}
	if t.Quiet {
		return out.String()
	}
	for _, gap := range r.Gaps() {
		if gap.Fails() {
			out.WriteString("assay: " + gap.Title() + "\n" + indented("  ", gap.Names(namesInBrief)))
		}
	}
	if failing != "" {
		out.WriteString("assay: " + Printable(failing) + ": ")
		if lead := r.Lead(); lead != "" {
			out.WriteString(lead + "; ")
		}
		out.WriteString(r.Summary() + "\n")
	}
	return out.String()
}
