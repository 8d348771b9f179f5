package llvm_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/assay-tv/assay/internal/laddertest"
	"github.com/assay-tv/assay/internal/testtool"
	"github.com/assay-tv/assay/ir"
	irllvm "github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/proofs"
	"github.com/assay-tv/assay/proofs/goal"
	"github.com/assay-tv/assay/proofs/pairs/llvm"
	"github.com/assay-tv/assay/smt/solver"
)

// testdata holds the pairs, which test the meaning of the IR as much as the comparison.
const testdata = "../../../semantics/llvm/testdata/"

// A file in testdata/twins is paragraphs, each a family of pairs:
//
//	# what the family is about
//	declare void @g()          any line that is none of the others is part of both modules
//	func i8 @f(i8 %x)          the header of the function that is checked
//	source BODY                instructions and labels, separated by semicolons
//	proved s/OLD/NEW/ BODY     a target with its verdict
//
// A target is the source's module with BODY in place of the source's, if there
// is one, and then with every OLD replaced by NEW. The verdict may also be
// refuted, bounded, unknown or unsupported.

// twinFamily is a paragraph as far as it has been read.
type twinFamily struct{ module, header, source string }

func (f twinFamily) text(body string) string {
	return f.module + "define " + f.header + " {\n" + strings.ReplaceAll(body, ";", "\n") + "\n}\n"
}

func (f twinFamily) target(t *testing.T, line string) string {
	var edits [][]string
	for strings.HasPrefix(line, "s/") {
		parts := strings.SplitN(line, "/", 4)
		edits, line = append(edits, parts[1:3]), strings.TrimSpace(parts[3])
	}
	if line == "" {
		line = f.source
	}
	text := f.text(line)
	for _, edit := range edits {
		if !strings.Contains(text, edit[0]) {
			t.Fatalf("no %q to replace in\n%s", edit[0], text)
		}
		text = strings.ReplaceAll(text, edit[0], edit[1])
	}
	return text
}

// verifiedModule parses a module that must be valid.
func verifiedModule(t *testing.T, text string) *irllvm.Module {
	t.Helper()
	m, err := irllvm.Parse(&ir.Source{Name: "test.ll", Text: text})
	if err != nil {
		t.Fatalf("%v in\n%s", err, text)
	}
	for _, f := range m.Funcs {
		if problems := irllvm.Verify(f); len(problems) > 0 {
			t.Fatalf("%v in\n%s", problems[0], text)
		}
	}
	return m
}

func solverPool(t *testing.T) *solver.Pool {
	path, err := solver.Find("")
	if err != nil {
		testtool.Missing(t, err)
	}
	pool := solver.NewPool(path, 1024)
	t.Cleanup(func() { pool.Close() })
	return pool
}

func goalOf(t *testing.T, src, tgt string) goal.Goal {
	return llvm.Goal(verifiedModule(t, src).Func("f"), verifiedModule(t, tgt).Func("f"), llvm.Options{})
}

// decide checks the function @f of two modules.
func decide(t *testing.T, prover *proofs.Prover, src, tgt string) proofs.Result {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	r := prover.Prove(ctx, goalOf(t, src, tgt))
	if strings.Contains(r.Reason, "internal error") || r.Reason == "out of time" {
		t.Errorf("%s: %s\n%s\n%s", r.Reason, r.Hint, src, tgt)
	}
	return r
}

func TestTwins(t *testing.T) {
	prover := &proofs.Prover{Solver: solverPool(t)}
	files, _ := filepath.Glob(testdata + "twins/*.txt")
	if len(files) == 0 {
		t.Fatal("no twins")
	}
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for paragraph := range strings.SplitSeq(strings.ReplaceAll(string(text), "\r", ""), "\n\n") {
			title, rest, _ := strings.Cut(paragraph, "\n")
			t.Run(filepath.Base(file)+"/"+strings.TrimPrefix(title, "# "), func(t *testing.T) { checkFamily(t, prover, rest) })
		}
	}
}

func checkFamily(t *testing.T, prover *proofs.Prover, paragraph string) {
	var f twinFamily
	for line := range strings.Lines(paragraph) {
		switch word, rest, _ := strings.Cut(strings.TrimSpace(line), " "); word {
		case "func":
			f.header = rest
		case "source":
			f.source = rest
		case "proved", "refuted", "bounded", "unknown", "unsupported":
			src, tgt := f.text(f.source), f.target(t, rest)
			got := decide(t, prover, src, tgt)
			if got.Verdict.String() != word {
				t.Errorf("%s %s\n\tis %v: %s", word, rest, got.Verdict, got.Reason)
			}
			if word == "refuted" && provedInLockstep(t, prover, src, tgt) {
				t.Errorf("lockstep proves %s", rest)
			}
			laddertest.Check(t, prover.Solver, got, func() goal.Goal { return goalOf(t, src, tgt) })
		default:
			f.module += line
		}
	}
}

// The encoding must not need the simplifier to tell the caller's blocks from the function's own.
func TestMemoryIsComparedWithoutTheSimplifier(t *testing.T) {
	prover := &proofs.Prover{Solver: solverPool(t), Without: []proofs.Step{proofs.Simplification}}
	f := twinFamily{header: "void @f(ptr noundef %p)"}
	for body, want := range map[string]proofs.Verdict{"store i8 1, ptr %p; ret void": proofs.Proved, "store i8 2, ptr %p; ret void": proofs.Refuted} {
		if got := decide(t, prover, f.text("store i8 2, ptr %p; store i8 1, ptr %p; ret void"), f.text(body)); got.Verdict != want {
			t.Errorf("%s is %v, want %v", body, got.Verdict, want)
		}
	}
}
