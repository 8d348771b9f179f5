package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// TestKnownFaults runs the pairs of testdata/faults, on each of which assay once gave a wrong verdict or none.
// Their labels are model-labelled. An incorrect pair must not be proved, and a correct one must not be refuted.
func TestKnownFaults(t *testing.T) {
	const folder = "../../testdata/faults"
	manifest, err := os.ReadFile(folder + "/cases.tsv")
	if err != nil {
		t.Fatal(err)
	}
	for _, row := range strings.Split(strings.TrimSpace(string(manifest)), "\n")[1:] {
		fields := strings.Split(row, "\t")
		files, function, expect, why := slices.DeleteFunc(fields[:2:2], func(name string) bool { return name == "-" }), fields[2], fields[3], fields[4]
		t.Run(files[len(files)-1], func(t *testing.T) {
			check := exec.Command("assay", append([]string{"check", "--format", "json"}, files...)...)
			check.Dir = folder
			out, runErr := check.Output()
			var report struct {
				Results []struct{ Function, Verdict string }
			}
			if err := json.Unmarshal(out, &report); err != nil {
				t.Fatalf("no report: %v, %v", runErr, err)
			}
			var verdicts []string
			for _, r := range report.Results {
				if function == "*" || r.Function == function {
					verdicts = append(verdicts, r.Verdict)
				}
			}
			allProved := !slices.ContainsFunc(verdicts, func(v string) bool { return v != "proved" })
			if len(verdicts) == 0 || expect == "incorrect" && allProved || expect == "correct" && slices.Contains(verdicts, "refuted") {
				t.Errorf("the pair is %s, but the verdicts are %v. %s", expect, verdicts, why)
			}
		})
	}
}
