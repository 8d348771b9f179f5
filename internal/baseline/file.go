package baseline

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/assay-tv/assay/internal/report"
	"github.com/assay-tv/assay/internal/text"
)

const version = 1

func read(path string) ([]report.Entry, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var file struct {
		Version          int
		Known, Unchecked []report.Entry
	}
	if err := json.Unmarshal([]byte(text.Decode(data)), &file); err != nil {
		return nil, fmt.Errorf("%s is not a baseline: %w", path, err)
	}
	if file.Version != version || file.Known == nil {
		return nil, fmt.Errorf("%s is not a baseline of version %d", path, version)
	}
	entries := slices.Concat(file.Known, file.Unchecked)
	for i := range entries {
		e := &entries[i]
		if e.Verdict == report.Proved || e.Verdict != report.NotChecked && !slices.Contains(report.Verdicts(), e.Verdict) {
			return nil, fmt.Errorf("%s: the verdict %q of @%s is no failure", path, e.Verdict, e.Function)
		}
		e.Restore(&e.File, &e.Function)
	}
	return entries, nil
}

// encode gives each entry a line of its own, for review.
func encode(entries []report.Entry) []byte {
	slices.SortFunc(entries, compare)
	var known, unchecked []string
	for _, e := range entries {
		var line strings.Builder
		encoder := json.NewEncoder(&line)
		encoder.SetEscapeHTML(false)
		e.ExactNames = report.ExactNamesOf(e.File, e.Function)
		encoder.Encode(e) // of strings, into memory
		list := &known
		if e.Verdict == report.NotChecked {
			list = &unchecked
		}
		*list = append(*list, "\n    "+strings.TrimSpace(line.String()))
	}
	out := fmt.Appendf(nil, "{\n  \"version\": %d,\n  \"known\": [%s\n  ]", version, strings.Join(known, ","))
	if len(unchecked) > 0 {
		out = fmt.Appendf(out, ",\n  \"unchecked\": [%s\n  ]", strings.Join(unchecked, ","))
	}
	return append(out, "\n}\n"...)
}

// Sorted puts entries in order, without repeats.
func Sorted(entries []report.Entry) []report.Entry {
	slices.SortFunc(entries, compare)
	return slices.Compact(entries)
}

func compare(a, b report.Entry) int {
	return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Input, b.Input), cmp.Compare(a.Function, b.Function), cmp.Compare(a.Pass, b.Pass),
		cmp.Compare(a.Question, b.Question), cmp.Compare(a.Verdict, b.Verdict), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Reason, b.Reason))
}
