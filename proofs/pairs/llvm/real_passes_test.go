package llvm_test

import (
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/assay-tv/assay"
	"github.com/assay-tv/assay/internal/testtool"
)

// TestWhatLLVMAssumesOfOtherFunctions runs real passes that rest on the
// assumptions about callees and internal symbols, and proves their output.
func TestWhatLLVMAssumesOfOtherFunctions(t *testing.T) {
	opt := testtool.Path(t, "opt-22")
	archive, err := txtar.ParseFile(testdata + "passes/interprocedural.txtar")
	if err != nil {
		t.Fatal(err)
	}
	checker, err := assay.NewChecker(assay.Options{Timeout: time.Minute})
	if err != nil {
		t.Fatal(err)
	}
	defer checker.Close()
	for _, file := range archive.Files {
		t.Run(file.Name, func(t *testing.T) {
			src := string(file.Data)
			lines := strings.SplitN(src, "\n", 3)
			passes, evidence := strings.TrimPrefix(lines[0], "; "), strings.TrimPrefix(lines[1], "; ")
			command := exec.CommandContext(t.Context(), opt, "-S", "-passes="+passes)
			command.Stdin = strings.NewReader(src)
			tgt, err := command.Output()
			if err != nil || !strings.Contains(string(tgt), evidence) {
				t.Fatalf("opt gave no %q (%v) in\n%s", evidence, err, tgt)
			}
			if r := weakest(t, checker, src, string(tgt), ""); r.Verdict != assay.Proved {
				t.Errorf("got %s: @%s: %s\n%s", r.Verdict, r.Pair.Source.Name(), r.Reason, tgt)
			}
		})
	}
}
