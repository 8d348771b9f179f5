package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/assay-tv/assay"
)

// knownIssues returns the flaws that a result names. Their links are assay's own, whatever a report that was read says.
func (r *Result) knownIssues() []assay.KnownIssue {
	kinds := strings.Split(r.KnownIssue, ",")
	return slices.DeleteFunc(assay.KnownIssues(), func(issue assay.KnownIssue) bool { return !slices.Contains(kinds, issue.Kind) })
}

// IssueRemark names the known issue of a refutation that has one.
func (r *Result) IssueRemark() string {
	if r.Allowed {
		return "allowed known issue " + Printable(r.KnownIssue)
	}
	return "known issue " + Printable(r.KnownIssue)
}

// issueNotes returns lines that say what the known issue is, and how to accept it.
func (r *Result) issueNotes() string {
	var out strings.Builder
	for _, issue := range r.knownIssues() {
		fmt.Fprintf(&out, "known issue %s: %s\n  %s\n", issue.Kind, issue.Summary, issue.Link)
	}
	if r.KnownIssue != "" && r.Fails {
		fmt.Fprintf(&out, "hint: the pair is proved apart from that; accept it with --allow %s\n", Printable(r.KnownIssue))
	}
	return out.String()
}

// issueSummary returns the part of a summary that counts the refutations with a known issue, or "".
func (r *Report) issueSummary() string {
	explained, allowed := 0, 0
	for i := range r.Results {
		if r.Results[i].KnownIssue != "" {
			explained++
		}
		if r.Results[i].Allowed {
			allowed++
		}
	}
	if explained == 0 {
		return ""
	}
	return fmt.Sprintf("; %d refuted by a known issue of LLVM, %d allowed", explained, allowed)
}
