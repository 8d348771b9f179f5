package mir

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/assay-tv/assay/rvv"

	"github.com/assay-tv/assay/internal/laddertest"
	"github.com/assay-tv/assay/ir"
	"github.com/assay-tv/assay/ir/mir"
	"github.com/assay-tv/assay/proofs"
	"github.com/assay-tv/assay/proofs/goal"
	"github.com/assay-tv/assay/semantics"
)

// In testdata/twins, "<<source|right|wrong>>" marks where the three versions of a function differ.
var alternatives = regexp.MustCompile(`(?s)<<(.*?)\|(.*?)\|(.*?)>>`)

// expectation matches the comment that opens a twin, as in "# right: proved".
var expectation = regexp.MustCompile(`(?m)^# (right|wrong): (.*)$`)

func twins(t testing.TB) (all []string) {
	paths, _ := filepath.Glob("testdata/twins/*.txt")
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, strings.Split(string(data), "\n\n")...)
	}
	if len(all) == 0 {
		t.Fatal("no twins found")
	}
	return all
}

func TestTwins(t *testing.T) {
	prove, pool := newProver(t), newSolver(t)
	for _, text := range twins(t) {
		source := parse(t, alternatives.ReplaceAllString(text, "$1"))
		t.Run(source.Functions[0].Name, func(t *testing.T) {
			want := map[string]string{"right": "proved", "wrong": "refuted"}
			for _, m := range expectation.FindAllStringSubmatch(text, -1) {
				want[m[1]] = m[2]
			}
			for version, group := range map[string]string{"right": "$2", "wrong": "$3"} {
				target := parse(t, alternatives.ReplaceAllString(text, group))
				r := prove(goalOf(source, target, Options{}))
				laddertest.Check(t, pool, r, func() goal.Goal { return goalOf(source, target, Options{}) })
				if got := r.Verdict.String() + ": " + r.Reason; !strings.HasPrefix(got, want[version]) {
					t.Errorf("the %s version is %s %s, want %s", version, got, r.Hint, want[version])
				}
			}
		})
	}
}

// FuzzPlan looks for a pair that makes an encoding or Verify panic.
func FuzzPlan(f *testing.F) {
	for _, text := range twins(f) {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var sides []*mir.Module
		for _, group := range []string{"$1", "$3"} {
			m, err := mir.Parse(&ir.Source{Text: alternatives.ReplaceAllString(text, group)})
			if err != nil || len(m.Functions) == 0 {
				return
			}
			rvv.Verify(m, m.Functions[0])
			sides = append(sides, m)
		}
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		defer cancel()
		if r := (&proofs.Prover{}).Prove(ctx, goalOf(sides[0], sides[1], Options{})); r.Cause == semantics.InternalError {
			t.Fatal(r.Reason, r.Hint)
		}
	})
}

func TestRefutationNamesTheOptionThatWouldExcuseIt(t *testing.T) {
	const text = `--- |
  define void @f() "target-features"="+v" %s { unreachable }
...
---
name: f
body: |
  PseudoVSE32_V_M1 $v8, $x10, %d, 5
  PseudoRET
`
	const attribute = `"riscv-v-vector-bits-max"="128"`
	prove := newProver(t)
	check := func(attribute string) proofs.Result {
		return prove(goalOf(parse(t, fmt.Sprintf(text, attribute, 4)), parse(t, fmt.Sprintf(text, attribute, -1)), Options{}))
	}
	if r := check(""); r.Counterexample == nil || !strings.Contains(strings.Join(r.Counterexample.Notes, " "), attribute) {
		t.Errorf("without the attribute: %+v, want a counterexample whose note names it", r)
	}
	if r := check(attribute); r.Verdict.String() != "proved" {
		t.Errorf("with the attribute: %s: %s, want proved", r.Verdict, r.Reason)
	}
}
