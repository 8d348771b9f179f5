// Package mutationtest tests a [mutation.Language] on a file of twins. In such a
// file, "<<source|right|wrong>>" marks where three versions of a function differ.
package mutationtest

import (
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/assay-tv/assay"
	"github.com/assay-tv/assay/internal/testtool"
	"github.com/assay-tv/assay/tools/mutation"
)

// Need ends the test, as [testtool.Missing] does, unless the programs are installed.
func Need(t *testing.T, programs ...string) {
	t.Helper()
	for _, name := range programs {
		testtool.Path(t, name)
	}
}

var alternatives = regexp.MustCompile(`<<(.*?)\|(.*?)\|(.*?)>>`)

// cases pairs the source with one of the targets, "$2" or "$3".
func cases(t *testing.T, path, target string) []mutation.Case {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	var modules [2]*assay.Module
	for i, version := range []string{"$1", target} {
		if modules[i], err = assay.Parse(path, alternatives.ReplaceAll(text, []byte(version))); err != nil {
			t.Fatal(err)
		}
	}
	all, err := mutation.CasesOf(path, modules[0], modules[1], assay.Options{})
	if err != nil || len(all) == 0 {
		t.Fatalf("%d cases: %v", len(all), err)
	}
	return all
}

// Executor checks that a language's executor passes each right target, and catches each wrong one.
func Executor(t *testing.T, l mutation.Language, path string) {
	wrong := cases(t, path, "$3")
	for i, c := range cases(t, path, "$2") {
		runs, err := l.Execute(t.Context(), c, []assay.Pair{c.Pair, wrong[i].Pair}, rand.New(rand.NewPCG(1, 0)))
		if err != nil {
			t.Fatalf("%s: %v", c.Name, err)
		}
		if runs[0].Compared == 0 || runs[0].Difference != "" || runs[1].Difference == "" {
			t.Errorf("%s: the right target gives %+v, and the wrong one %+v", c.Name, runs[0], runs[1])
		}
	}
}

// Slice runs a short campaign on the right targets.
func Slice(t *testing.T, l mutation.Language, path string, perCase int) {
	all := cases(t, path, "$2")
	c := mutation.Campaign{
		Languages: map[assay.Language]mutation.Language{all[0].Pair.Source.Module().Language(): l},
		Seed:      1, PerCase: perCase, Timeout: time.Minute,
	}
	report, err := c.Run(t.Context(), slices.Values(all))
	if err != nil {
		t.Fatal(err)
	}
	if n := report.Total; n.Misses > 0 || report.Mutated < len(all) || n.Executed < len(all) || n.Refuted < len(all) {
		t.Errorf("want no miss, and both verdicts about as often as there are cases:\n%s", report)
	}
	t.Log(report)
}
