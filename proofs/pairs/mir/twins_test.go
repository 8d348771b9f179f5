package mir

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/assay-tv/assay/internal/twins"
	"github.com/assay-tv/assay/ir"
	"github.com/assay-tv/assay/ir/mir"
	"github.com/assay-tv/assay/proofs"
	"github.com/assay-tv/assay/proofs/goal"
	"github.com/assay-tv/assay/rvv"
	"github.com/assay-tv/assay/semantics"
)

func TestTwins(t *testing.T) {
	prover := twins.NewProver(t)
	for _, c := range twins.Read(t, "testdata/twins/*") {
		c.Run(t, func(t *testing.T) {
			t.Parallel()
			for _, w := range c.Twins {
				source, target := parse(t, w.Source), parse(t, w.Target)
				prover.Check(t, w, func() goal.Goal { return goalOf(source, target, Options{}) })
			}
		})
	}
}

// FuzzPlan looks for a pair that makes an encoding or Verify panic.
func FuzzPlan(f *testing.F) {
	for _, c := range twins.Read(f, "testdata/twins/*") {
		last := c.Twins[len(c.Twins)-1]
		f.Add(last.Source, last.Target)
	}
	f.Fuzz(func(t *testing.T, source, target string) {
		var sides []*mir.Module
		for _, text := range []string{source, target} {
			m, err := mir.Parse(&ir.Source{Text: text})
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
