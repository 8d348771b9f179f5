package report

import "fmt"

// Entry is a known failure, as a baseline lists it.
type Entry struct {
	File     string `json:"file"`
	Input    string `json:"input,omitempty"` // as in a Result
	Function string `json:"function"`
	Pass     string `json:"pass,omitempty"`
	// Question is empty if it was whether the function's usual partner refines it.
	Question string  `json:"question,omitempty"`
	Verdict  Verdict `json:"verdict"`
	// Kind is the reason without what varies from run to run. Entries that the first release wrote have none.
	Kind   string `json:"kind,omitempty"`
	Reason string `json:"reason,omitempty"`
	ExactNames
}

// StaleNotice says that the entry can go.
func (e Entry) StaleNotice() string {
	return fmt.Sprintf("stale in the baseline: %s is no longer %s", describe(e.File, e.Function, e.Pass), e.Verdict)
}

// describe names a function or a step in a file, or the file alone.
func describe(file, function, pass string) string {
	switch {
	case function != "":
		return (&Result{Function: function, Pass: pass}).Title() + " in " + file
	case pass != "":
		return pass + " in " + file
	}
	return file
}
