package llvm_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/assay-tv/assay/internal/testtool"
	"github.com/assay-tv/assay/internal/twins"
	"github.com/assay-tv/assay/proofs"
)

// Each file of testdata/assumptions.txtar backs a row of docs/soundness.md that rests on what LLVM does
// rather than on the LangRef. It holds a function @f, after three lines:
//
//	; passes: the pipeline for opt
//	; gives: text in opt's output that shows the transformation
//	; wrong: what to put in place of that text to make a target that must not be proved
func TestAssumptionsAreThoseOfRealPasses(t *testing.T) {
	opt, prover := testtool.Path(t, "opt-22"), twins.NewProver(t)
	archive, err := txtar.ParseFile(testdata + "assumptions.txtar")
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range archive.Files {
		t.Run(file.Name, func(t *testing.T) {
			lines := strings.SplitN(string(file.Data), "\n", 4)
			passes, gives, wrong := strings.TrimPrefix(lines[0], "; passes: "), strings.TrimPrefix(lines[1], "; gives: "), strings.TrimPrefix(lines[2], "; wrong: ")
			src := lines[3]
			run := exec.Command(opt, "-S", "-passes="+passes)
			run.Stdin = strings.NewReader(src)
			out, err := run.CombinedOutput()
			tgt := string(out)
			if err != nil || !strings.Contains(tgt, gives) || strings.Contains(src, gives) {
				t.Fatalf("opt does not bring in %q: %v\n%s", gives, err, tgt)
			}
			if got := decide(t, prover, src, tgt); got.Verdict != proofs.Proved {
				t.Errorf("opt's output is %v: %s\n%s", got.Verdict, got.Reason, tgt)
			}
			if got := decide(t, prover, src, strings.Replace(tgt, gives, wrong, 1)); got.Verdict == proofs.Proved {
				t.Errorf("the wrong twin is proved")
			}
		})
	}
}
