package llvm_test

import (
	"context"
	"path/filepath"
	"slices"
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
// The verdict is the weakest in the module, or if it is written "refuted@f", that of @f.
func TestModuleTwins(t *testing.T) {
	if _, err := solver.Find(""); err != nil {
		testtool.Missing(t, err)
	}
	checker, err := assay.NewChecker(assay.Options{Timeout: time.Minute, WholeModule: true})
	if err != nil {
		t.Fatal(err)
	}
	defer checker.Close()
	paths, _ := filepath.Glob(testdata + "twins/*.txtar")
	for _, path := range paths {
		for _, family := range readFamilies(t, path) {
			t.Run(family.name, func(t *testing.T) {
				if r := weakest(t, checker, family.src, family.tgt, ""); r.Verdict != assay.Proved {
					t.Errorf("the right target is %s: @%s: %s", r.Verdict, r.Pair.Source.Name(), r.Reason)
				}
				for _, twin := range family.twins {
					r := weakest(t, checker, twin.src, twin.tgt, twin.function)
					if got := r.Verdict.String(); got != twin.verdict && (twin.verdict != "unproved" || r.Verdict == assay.Proved) {
						t.Errorf("%s: got %s: @%s: %s", twin.line, got, r.Pair.Source.Name(), r.Reason)
					}
				}
			})
		}
	}
}

// moduleFamily is a right pair of modules, and its twins.
type moduleFamily struct {
	name, src, tgt string
	twins          []moduleTwin
}

type moduleTwin struct{ line, verdict, function, src, tgt string }

func readFamilies(t *testing.T, path string) []moduleFamily {
	archive, err := txtar.ParseFile(path)
	if err != nil || len(archive.Files) == 0 || len(archive.Files)%3 != 0 {
		t.Fatal(path, "is malformed", err)
	}
	var families []moduleFamily
	for files := range slices.Chunk(archive.Files, 3) {
		family := moduleFamily{name: files[0].Name, src: string(files[0].Data)}
		family.tgt = changed(t, family.src, strings.Split(strings.TrimSpace(string(files[1].Data)), "\n"))
		for line := range strings.Lines(string(files[2].Data)) {
			family.twins = append(family.twins, family.twin(t, strings.TrimSpace(line)))
		}
		families = append(families, family)
	}
	return families
}

func (f moduleFamily) twin(t *testing.T, line string) moduleTwin {
	words := strings.SplitN(line, " ", 3)
	verdict, function, _ := strings.Cut(words[0], "@")
	twin, changes := moduleTwin{line, verdict, function, f.src, f.tgt}, strings.Split(words[2], " && ")
	if words[1] != "target" {
		twin.src = changed(t, f.src, changes)
	}
	if words[1] != "source" {
		twin.tgt = changed(t, f.tgt, changes)
	}
	return twin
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

// weakest checks one function, or all if none is named, and returns a refutation, or else a result that is no proof, or else a proof.
func weakest(t *testing.T, checker *assay.Checker, src, tgt, function string) (worst assay.Result) {
	var modules [2]*assay.Module
	for i, text := range []string{src, tgt} {
		var err error
		if modules[i], err = assay.Parse("twin.ll", []byte(text)); err != nil {
			t.Fatalf("%v in\n%s", err, text)
		}
	}
	pairs, _ := assay.Pairs(modules[0], modules[1])
	if function != "" {
		pairs = slices.DeleteFunc(pairs, func(pair assay.Pair) bool { return pair.Source.Name() != function })
	}
	if len(pairs) == 0 {
		t.Fatalf("there is nothing to check in\n%s", src)
	}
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
