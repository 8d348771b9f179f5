package llvm_test

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff/lcs"

	"github.com/assay-tv/assay/internal/llvmtest"
	"github.com/assay-tv/assay/internal/twins"
	ir "github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/proofs"
	"github.com/assay-tv/assay/proofs/pairs/llvm"
)

// Most twins are so small that one region holds all that changed. Calls between their instructions
// spread the change over several, where a rule that looks at a whole function sees only a part.
func TestRegionsProveNoWrongTwinThatIsSpreadOut(t *testing.T) {
	prover := twins.NewProver(t)
	for _, c := range twins.Read(t, testdata+"twins/wrong.twins", wholeModule) {
		c.Run(t, func(t *testing.T) {
			t.Parallel()
			for _, w := range c.Twins {
				if w.Verdict == "proved" || w.Verdict == "bounded" || c.Has(wholeModule) {
					continue
				}
				name := cmp.Or(w.Function, "f")
				texts := spreadOut([2]*ir.Function{llvmtest.Function(t, w.Source, name), llvmtest.Function(t, w.Target, name)})
				src, tgt := llvmtest.Verified(t, texts[0]).Func(name), llvmtest.Verified(t, texts[1]).Func(name)
				if prover.Try(t, llvm.RegionsGoal(src, tgt)).Verdict != proofs.Proved {
					continue
				}
				// The calls may have made the pair right.
				if prover.Prove(t, llvm.Goal(src, tgt, llvm.Options{}), proofs.Simplification).Verdict != proofs.Proved {
					t.Errorf("only the regions prove %s\n%s\n%s", w.Line, texts[0], texts[1])
				}
			}
		})
	}
}

var (
	instruction = regexp.MustCompile(`^  [%a-z]`)
	staysPut    = regexp.MustCompile(`= (phi|landingpad|alloca|catchpad|cleanuppad|catchswitch) `)
)

// spreadOut returns the modules of two functions, with the same calls before each two instructions that take the same place.
func spreadOut(functions [2]*ir.Function) (texts [2]string) {
	var lines [2][]string
	for side, f := range functions {
		lines[side] = strings.Split(strings.TrimSpace(f.String()), "\n")
	}
	spread, declarations, calls := [2][]string{slices.Clone(lines[0]), slices.Clone(lines[1])}, "", 0
	var at [2]int
	advanceTo := func(ours, theirs int) {
		for ; at[0] < ours && at[1] < theirs; at[0], at[1] = at[0]+1, at[1]+1 {
			if slices.ContainsFunc([]int{0, 1}, func(side int) bool {
				line := lines[side][at[side]]
				return !instruction.MatchString(line) || staysPut.MatchString(line) || strings.Contains(lines[side][at[side]-1], "musttail")
			}) {
				continue
			}
			// A region that fails takes in the cuts around it, so one call would not be enough.
			for range 3 {
				calls++
				declarations += fmt.Sprintf("\ndeclare void @anchor%d() memory(inaccessiblemem: readwrite) nounwind willreturn nosync nofree", calls)
				for side, i := range at {
					spread[side][i] = fmt.Sprintf("  call void @anchor%d()\n%s", calls, spread[side][i])
				}
			}
		}
		at = [2]int{ours, theirs}
	}
	for _, d := range lcs.DiffLines(lines[0], lines[1]) {
		advanceTo(d.End, d.ReplEnd)
	}
	advanceTo(len(lines[0]), len(lines[1]))
	for side, f := range functions {
		texts[side] = strings.Replace(f.Parent.String(), strings.Join(lines[side], "\n"), strings.Join(spread[side], "\n"), 1) + declarations
	}
	return texts
}
