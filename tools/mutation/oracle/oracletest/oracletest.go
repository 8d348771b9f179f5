// Package oracletest holds what the tests of the oracles share.
package oracletest

import (
	"math/rand/v2"
	"regexp"
	"testing"
	"time"

	"github.com/assay-tv/assay/tools/mutation/mutationtest"
	"github.com/assay-tv/assay/tools/mutation/oracle"
)

// Slice runs a short, seeded campaign, which must find no miss. Each form in which mutants are read must give both verdicts.
func Slice(t *testing.T, o oracle.Oracle, tools []string, forms, steps, perStep int) {
	mutationtest.Need(t, append(tools, "z3")...)
	c := oracle.Campaign{Seed: 1, Steps: steps, PerStep: perStep, Timeout: time.Second, Jobs: 1}
	report, err := c.Run(t.Context(), o, t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	for _, miss := range report.Misses {
		t.Errorf("%s\n%s", miss, miss.Diff())
	}
	// These bounds are far below the usual counts, which a slow machine lowers.
	if report.Total.Mutants < steps*perStep/4 || len(report.Forms) != forms {
		t.Errorf("want more mutants, read in %d forms", forms)
	}
	for form, n := range report.Forms {
		if min(n.Proved, n.Refuted) < max(n.Mutants/20, 1) {
			t.Errorf("too few mutants are proved or refuted as a %s", form)
		}
	}
	t.Log(report)
}

// Planted is a wrong change that an oracle must see.
type Planted struct {
	// Program is the name of a program or a subject. Each match of Old in its target is replaced by New.
	Program, Old, New string
	Want              oracle.FaultKind
}

// Check takes the first step whose target matches. The oracle must pass that target, and fault it once it is changed.
func (p Planted) Check(t *testing.T, o oracle.Oracle, tools []string) {
	const mostSteps = 30
	mutationtest.Need(t, tools...)
	old, steps := regexp.MustCompile(p.Old), 0
	for step, err := range o.Steps(t.Context(), t.TempDir(), rand.New(rand.NewPCG(1, 0))) {
		if err != nil {
			t.Fatal(err)
		}
		code := step.Code()
		if !old.MatchString(code.Target) {
			steps++
			if steps == mostSteps {
				t.Fatalf("%q is in none of %d targets", p.Old, steps)
			}
			continue
		}
		if fault, err := step.Judge(t.Context(), oracle.Mutant{Text: code.Target}); fault != nil || err != nil {
			t.Fatalf("%s: the target itself gives %v, %v", code.Name, fault, err)
		}
		fault, err := step.Judge(t.Context(), oracle.Mutant{Text: old.ReplaceAllString(code.Target, p.New)})
		if err != nil || fault == nil || fault.Kind != p.Want {
			t.Fatalf("%s: got %v, %v; want: %s", code.Name, fault, err, p.Want)
		}
		return
	}
}
