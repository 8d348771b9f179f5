package mir

import (
	"os"
	"strings"
	"testing"

	"github.com/assay-tv/assay/internal/testtool"
	"github.com/assay-tv/assay/proofs"
)

// TestLLCReliesOnEachAssumption holds the assumptions that no specification
// makes. Real output of llc is proved with each, and refuted without it.
func TestLLCReliesOnEachAssumption(t *testing.T) {
	input, err := os.ReadFile("testdata/relies.ll")
	if err != nil {
		t.Fatal(err)
	}
	stop := func(when string) string {
		return string(testtool.Run(t, input, "llc-22", "-mtriple=riscv64", "-mattr=+m,+d,+v", "-target-abi=lp64d", "-stop-"+when+"=riscv-vector-peephole"))
	}
	before, after, prove := stop("before"), stop("after"), newProver(t)
	verdict := func(name string, options Options, edit *strings.Replacer) proofs.Verdict {
		src, tgt := parse(t, edit.Replace(before)), parse(t, edit.Replace(after))
		return prove(Goal(src, tgt, src.Function(name), tgt.Function(name), options)).Verdict
	}
	for name, without := range map[string]struct {
		options Options
		edit    []string
	}{
		"agnostic_lanes": {edit: []string{"1 /* ta, mu */", "0"}}, // a core that leaves the tail alone
		"least_vl":       {options: Options{AnyVL: true}},
		"return_type":    {edit: []string{"@return_type", "@undeclared"}},
		"nofpexcept":     {edit: []string{"nofpexcept Pseudo", "Pseudo"}},
	} {
		if got := verdict(name, Options{}, strings.NewReplacer()); got != proofs.Proved {
			t.Errorf("%s is %v, want proved", name, got)
		}
		if got := verdict(name, without.options, strings.NewReplacer(without.edit...)); got != proofs.Refuted {
			t.Errorf("%s is %v without its assumption, want refuted", name, got)
		}
	}
}
