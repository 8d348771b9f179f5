package llvm_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	irllvm "github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/proofs"
	"github.com/assay-tv/assay/proofs/pairs/llvm"
)

func TestWrongPairsAreNotProved(t *testing.T) {
	prover, choice := &proofs.Prover{Solver: solverPool(t)}, regexp.MustCompile(`(?s)«(.*?)\|(.*?)»`)
	archive, err := txtar.ParseFile(testdata + "wrong.txtar")
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range archive.Files {
		t.Run(file.Name, func(t *testing.T) {
			side := func(pick string) (last *irllvm.Function) {
				for _, f := range verifiedModule(t, strings.ReplaceAll(choice.ReplaceAllString(string(file.Data), pick), " ; ", "\n")).Funcs {
					if !f.IsDeclaration() {
						last = f
					}
				}
				return last
			}
			got := prover.Prove(t.Context(), llvm.Goal(side("$1"), side("$2"), llvm.Options{}))
			if got.Verdict == proofs.Proved || strings.Contains(got.Reason, "internal error") {
				t.Errorf("the pair is %v: %s", got.Verdict, got.Reason)
			}
		})
	}
}
