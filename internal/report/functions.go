package report

import "fmt"

// Functions counts the functions that a compiler's passes changed. One step that is not proved leaves a function unvalidated.
type Functions struct {
	Total int `json:"total"`
	// Proved have every step proved, and none that was to be checked and was not.
	Proved int `json:"proved"`
	// KnownIssue would be among those, but for refutations with a known issue.
	KnownIssue int `json:"known_issue,omitempty"`
}

// CountFunctions returns nil unless the report is on the steps of passes. A shard that has only some steps of a function cannot tell.
func (r *Report) CountFunctions() *Functions {
	if r.Shard != nil && !r.Shard.ByFile {
		return nil
	}
	// A key without a function stands for all those of its file.
	type key struct{ file, input, function string }
	changed, open, flawed := map[key]bool{}, map[key]bool{}, map[key]bool{}
	for i := range r.Results {
		if result := &r.Results[i]; result.Pass != "" {
			k := key{result.File, result.Input, result.Function}
			if !result.Symbol {
				changed[k] = true
			}
			flawed[k] = flawed[k] || result.KnownIssue != ""
			open[k] = open[k] || result.Verdict != Proved && result.KnownIssue == ""
		}
	}
	if len(changed) == 0 {
		return nil
	}
	for _, u := range r.Unchecked {
		if k := (key{u.File, u.Input, u.Function}); u.Asked {
			open[k] = true
			if u.Function != "" {
				changed[k] = true
			}
		}
	}
	count := &Functions{Total: len(changed)}
	for k := range changed {
		switch {
		case open[k] || open[key{k.file, k.input, ""}]:
		case flawed[k]:
			count.KnownIssue++
		default:
			count.Proved++
		}
	}
	return count
}

// Lead returns the line with which the summary of a compiler's run starts, or "".
func (r *Report) Lead() string {
	count := r.CountFunctions()
	if count == nil {
		return ""
	}
	noun, extent := "functions", "from first step to last"
	if count.Total == 1 {
		noun = "function"
	}
	if r.Partial || r.Interrupted || len(r.Errors) > 0 {
		extent = "in the steps that were checked"
	}
	lead := fmt.Sprintf("%d of %d %s proved %s", count.Proved, count.Total, noun, extent)
	if count.KnownIssue > 0 {
		lead += fmt.Sprintf(", and %d more but for known issues", count.KnownIssue)
	}
	return lead
}
