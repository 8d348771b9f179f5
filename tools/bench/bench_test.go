package main

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestReadsEachOutcomeOfAlive2(t *testing.T) {
	pair := func(name string) string {
		function := "define i8 @" + name + "(i8 %x) {\n#0:\n  ret i8 %x\n}\n"
		return "\n-----\n" + function + "=>\n" + function
	}
	output := pair("same") + "Transformation seems to be correct! (syntactically equal)\n\n" +
		"ERROR: Unsupported instruction: fence\nERROR: Could not translate 'odd' to Alive IR\n" +
		pair("wrong") + "Transformation doesn't verify!\n\nERROR: Value mismatch\n\n" +
		pair("slow") + "ERROR: Timeout\n\n" +
		pair("retyped") + "Transformation doesn't verify!\nERROR: program doesn't type check!\n\n" +
		pair("crashes")
	var got []string
	for _, a := range readAlive2(strings.NewReader(output)) {
		got = append(got, a.Function+" "+string(a.Verdict))
	}
	want := []string{"same proved", "odd unsupported", "wrong refuted", "slow unknown", "retyped unsupported", "crashes unknown"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestSplitsAProcessAmongItsCases(t *testing.T) {
	j := job{cases: []testCase{
		{name: "a", function: "a", label: presumed},
		{name: "b", function: "b", label: presumed, hasLoop: true},
		{name: "c", function: "c", label: presumed},
		{name: "d", function: "d", label: disputed},
	}}
	r := run{wall: 10, cpu: 5, answers: []answer{{"a", proved, 1, ""}, {"unchanged", proved, 1, ""}, {"b", proved, 3, ""}, {"c", refuted, 2, ""}, {"d", refuted, 0, ""}}}
	ours, peers := series{configuration: configuration{Tool: assay}}, series{configuration: configuration{Tool: alive2}}
	ours.add(j, r)
	r.cpu = 50
	peers.add(j, r)
	for i, want := range []float64{1, 2, 1.5, 0.5} {
		if got := ours.Samples[i].CPU; math.Abs(got-want) > 1e-9 {
			t.Errorf("case %d took %v s, want %v", i, got, want)
		}
	}
	// Alive2 only bounds the loop, and nobody has looked at c.
	all, both := compare(ours, peers)
	if all.String() != "50.0 s / 5.0 s = 10.0" || both.cases != 2 || both.String() != "15.0 s / 1.5 s = 10.0" {
		t.Errorf("all: %v; on the %d that both decide: %v", all, both.cases, both)
	}
}

func TestMeasuresAManifest(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"small/cases.tsv": "src\ttgt\tfunction\targs\texpect\ttags\nx.ll\t-\t*\t--unroll 2\tincorrect\t-\n",
		"disputed.tsv":    "case\treason\n",
		"tool":            "#!/bin/sh\necho '{\"results\": [{\"function\": \"f\", \"verdict\": \"proved\"}, {\"function\": \"g\", \"verdict\": \"refuted\"}]}'\n",
	} {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o777); err != nil {
			t.Fatal(err)
		}
	}
	s := settings{assay: filepath.Join(dir, "tool"), root: dir, disputed: filepath.Join(dir, "disputed.tsv"), out: dir, every: 1, jobs: 1}
	if err := s.bench(t.Context()); err != nil {
		t.Fatal(err)
	}
	all, err := loadSeries(filepath.Join(dir, "samples.json"))
	if err != nil || len(all) != 1 || all[0].Corpus != "small" || !all[0].Samples[0].decided() || all[0].PeakBytes == 0 {
		t.Errorf("recorded %+v, %v", all, err)
	}
	if picture, _ := os.ReadFile(filepath.Join(dir, "small.svg")); !strings.Contains(string(picture), "Cases decided") {
		t.Error("there is no plot")
	}
}

func TestCountsTheFunctionsWhoseEveryStepIsSettled(t *testing.T) {
	dir := t.TempDir()
	results := `{"results": [{"function": "f", "verdict": "unknown"}, {"function": "f", "verdict": "proved"},
		{"function": "g", "verdict": "refuted", "known_issue": "undef-store"}, {"function": "g", "verdict": "proved"}]}`
	for name, text := range map[string]string{
		"builds.tsv": "name\tneeds\tcommand\ngood\t-\ttest -f $HERE/tool\nbad\tlibmissing-dev\tfalse\n",
		"tool":       "#!/bin/sh\necho '" + results + "'\n",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o777); err != nil {
			t.Fatal(err)
		}
	}
	s := settings{assay: filepath.Join(dir, "tool"), builds: filepath.Join(dir, "builds.tsv"), only: []string{"good"}, jobs: 1}
	var table strings.Builder
	if err := s.benchBuilds(t.Context(), &table); err != nil || !strings.Contains(table.String(), "50.0% of 2  75.0% of 4") {
		t.Errorf("%v, after\n%s", err, &table)
	}
	s.only = nil
	if err := s.benchBuilds(t.Context(), &table); err == nil || !strings.Contains(err.Error(), "libmissing-dev") {
		t.Errorf("a compiler that fails gives %v", err)
	}
}
