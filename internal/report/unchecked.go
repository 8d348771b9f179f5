package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/assay-tv/assay/internal/lists"
)

// Unchecked is a file, a function or a step that was seen, but has no result.
type Unchecked struct {
	Reason   string `json:"reason"`
	File     string `json:"file"`
	Input    string `json:"input,omitempty"` // as in a Result
	Function string `json:"function,omitempty"`
	Pass     string `json:"pass,omitempty"`
	ExactNames
	// Asked says that it was to be checked. Otherwise it is only mentioned, as is a function that the compiler may drop.
	Asked bool `json:"asked,omitempty"`
	// Fails says that it fails the run, and Known that it would but for the baseline.
	Fails bool `json:"fails,omitempty"`
	Known bool `json:"known,omitempty"`
}

func (r *Report) failingUnchecked() int {
	return lists.Count(r.Unchecked, func(u Unchecked) bool { return u.Fails })
}

// Gap is all that went unchecked for one reason.
type Gap struct {
	Reason string
	Count  int
	Items  []Unchecked // those that fail the run come first
}

// Gaps returns what went unchecked, in the order of the reasons.
func (r *Report) Gaps() []Gap {
	failing, others := map[string][]Unchecked{}, map[string][]Unchecked{}
	counts := map[string]int{}
	for _, u := range r.Unchecked {
		counts[u.Reason]++
		if u.Fails {
			failing[u.Reason] = append(failing[u.Reason], u)
		} else {
			others[u.Reason] = append(others[u.Reason], u)
		}
	}
	// A step that is taken twice is named once, and counted twice.
	maps.Copy(counts, r.Skipped)
	var gaps []Gap
	for _, reason := range slices.Sorted(maps.Keys(counts)) {
		gaps = append(gaps, Gap{reason, counts[reason], slices.Concat(failing[reason], others[reason])})
	}
	return gaps
}

// Fails reports whether the gap fails the run.
func (g Gap) Fails() bool { return len(g.Items) > 0 && g.Items[0].Fails }

// Title says what was not checked, and how much of it.
func (g Gap) Title() string { return fmt.Sprintf("not checked: %s (%d)", Printable(g.Reason), g.Count) }

// Names returns a line for each item, or for the first few if most is positive.
func (g Gap) Names(most int) string {
	var out strings.Builder
	for i, u := range g.Items {
		if i == most && most > 0 {
			fmt.Fprintf(&out, "and %d more\n", len(g.Items)-most)
			break
		}
		out.WriteString(Printable(describe(u.File, u.Function, u.Pass)))
		if u.Known {
			out.WriteString(" (known)")
		}
		out.WriteString("\n")
	}
	return out.String()
}

// namesInBrief is how many items a message names where all would be too many to read.
const namesInBrief = 8
