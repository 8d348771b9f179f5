package llvm_test

import (
	"context"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/assay-tv/assay"
	"github.com/assay-tv/assay/internal/testtool"
	"github.com/assay-tv/assay/smt/solver"
)

// TestModuleTwins reads the archives of testdata/twins. Each has a module NAME, then the
// changes NAME.pass that make a right target of it, then NAME.twins. A change is
// "old => new". A twin is a verdict, the side or sides to change, and changes joined by " && ".
func TestModuleTwins(t *testing.T) {
	if _, err := solver.Find(""); err != nil {
		testtool.Missing(t, err)
	}
	checker, err := assay.NewChecker(assay.Options{Timeout: time.Minute, WholeModule: true})
	if err != nil {
		t.Fatal(err)
	}
	defer checker.Close()
	paths, _ := filepath.Glob("testdata/twins/*.txtar")
	for _, path := range paths {
		archive, err := txtar.ParseFile(path)
		if err != nil || len(archive.Files) == 0 || len(archive.Files)%3 != 0 {
			t.Fatal(path, "is malformed", err)
		}
		for files := archive.Files; len(files) > 0; files = files[3:] {
			t.Run(files[0].Name, func(t *testing.T) {
				src := string(files[0].Data)
				tgt := changed(t, src, strings.Split(strings.TrimSpace(string(files[1].Data)), "\n"))
				if r := weakest(t, checker, src, tgt); r.Verdict != assay.Proved {
					t.Errorf("the right target is %s: @%s: %s", r.Verdict, r.Pair.Source.Name(), r.Reason)
				}
				for twin := range strings.Lines(string(files[2].Data)) {
					checkTwin(t, checker, src, tgt, strings.TrimSpace(twin))
				}
			})
		}
	}
}

func checkTwin(t *testing.T, checker *assay.Checker, src, tgt, twin string) {
	words := strings.SplitN(twin, " ", 3)
	changes := strings.Split(words[2], " && ")
	if words[1] != "target" {
		src = changed(t, src, changes)
	}
	if words[1] != "source" {
		tgt = changed(t, tgt, changes)
	}
	r := weakest(t, checker, src, tgt)
	if got := r.Verdict.String(); got != words[0] && (words[0] != "unproved" || r.Verdict == assay.Proved) {
		t.Errorf("%s: got %s: @%s: %s", twin, got, r.Pair.Source.Name(), r.Reason)
	}
}

func changed(t *testing.T, text string, changes []string) string {
	for _, change := range changes {
		from, to, _ := strings.Cut(strings.ReplaceAll(change, `\n`, "\n"), " =>")
		if !strings.Contains(text, from) {
			t.Fatalf("there is no %q in\n%s", from, text)
		}
		text = strings.ReplaceAll(text, from, strings.TrimPrefix(to, " "))
	}
	return text
}

// weakest checks every function, and returns a refutation, or else a result that is no proof, or else a proof.
func weakest(t *testing.T, checker *assay.Checker, src, tgt string) (worst assay.Result) {
	var modules [2]*assay.Module
	for i, text := range []string{src, tgt} {
		var err error
		if modules[i], err = assay.Parse("twin.ll", []byte(text)); err != nil {
			t.Fatalf("%v in\n%s", err, text)
		}
	}
	pairs, _ := assay.Pairs(modules[0], modules[1])
	for i, pair := range pairs {
		r := checker.Check(context.Background(), pair)
		if len(r.Diagnostics) > 0 || strings.HasPrefix(r.Reason, "internal error") {
			t.Fatalf("%s\n%s\n%s", r.Reason, r.Hint, tgt)
		}
		if i == 0 || worst.Verdict == assay.Proved || r.Verdict == assay.Refuted {
			worst = r
		}
	}
	return worst
}
