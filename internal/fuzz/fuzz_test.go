package fuzz

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/assay-tv/assay"
	"github.com/assay-tv/assay/ir"
)

func FuzzLLVM(f *testing.F) { fuzz(f, assay.LLVM) }
func FuzzSIL(f *testing.F)  { fuzz(f, assay.SIL) }
func FuzzMIR(f *testing.F)  { fuzz(f, assay.MIR) }

// fuzz reads a text and an edited copy, and checks each against the other.
func fuzz(f *testing.F, language assay.Language) {
	for i, text := range seeds(f, language) {
		f.Add(text, []byte{0, byte(i), byte(37 * i), 0, byte(11 * i)})
	}
	f.Setenv("PATH", "") // a solver would take most of the time
	f.Setenv("ASSAY_SOLVER", "")
	checker, err := assay.NewChecker(assay.Options{Jobs: 1, Timeout: 50 * time.Millisecond})
	if err != nil {
		f.Fatal(err)
	}
	f.Cleanup(checker.Close)
	f.Fuzz(func(t *testing.T, text string, edits []byte) {
		before := read(t, checker, language, text)
		if before == nil {
			return
		}
		pairs := assay.PairsIn(before)
		if after := read(t, checker, language, edited(text, edits)); after != nil {
			pairs, _ = assay.Pairs(before, after)
			pairs = slices.DeleteFunc(pairs, func(p assay.Pair) bool { return !p.Source.IsSymbol() && p.Source.String() == p.Target.String() })
		}
		for _, p := range pairs[:min(len(pairs), 2)] {
			mustBeNoBug(t, checker.Check(t.Context(), p))
			mustBeNoBug(t, checker.Check(t.Context(), assay.Pair{Source: p.Target, Target: p.Source}))
		}
	})
}

// seeds returns the project's samples, and the small files in the folders that $ASSAY_SEEDS lists.
func seeds(f *testing.F, language assay.Language) (texts []string) {
	const largest, mostPerFolder = 12 << 10, 25
	folders := append([]string{"../../examples", "../../ir/*/testdata", "../../transforms/testdata"}, filepath.SplitList(os.Getenv("ASSAY_SEEDS"))...)
	for _, folder := range folders {
		paths, _ := filepath.Glob(filepath.Join(folder, "*"+language.Extension()))
		for i := 0; i < len(paths); i += 1 + len(paths)/mostPerFolder {
			if data, err := os.ReadFile(paths[i]); err != nil {
				f.Fatal(err)
			} else if len(data) <= largest {
				texts = append(texts, string(data))
			}
		}
	}
	return texts
}

// read returns nil for a text that is refused, as it must be with a position.
func read(t *testing.T, checker *assay.Checker, language assay.Language, text string) *assay.Module {
	if strings.HasPrefix(text, "BC") || strings.HasPrefix(text, "\xde\xc0") { // bitcode
		return nil
	}
	m, err := assay.ParseAs(language, "input", []byte(text))
	if err != nil {
		if d, ok := errors.AsType[*ir.Diagnostic](err); !ok || !d.Pos.IsValid() || d.Render() == "" {
			t.Fatalf("refused without a position: %v\n%s", err, text)
		}
		return nil
	}
	printed, wellFormed := m.String(), true
	for _, f := range m.Functions() {
		r := checker.Verify(t.Context(), f)
		mustBeNoBug(t, r)
		wellFormed = wellFormed && (r.Verdict == assay.Proved || r.Verdict == assay.Unsupported)
	}
	if !wellFormed {
		return m
	}
	again, err := assay.ParseAs(language, "printed", []byte(printed))
	if err != nil {
		t.Fatalf("%v\n%s\nwas printed for\n%s", err, printed, text)
	}
	if again.String() != printed {
		t.Fatalf("printed first as\n%s\nand then as\n%s", printed, again)
	}
	return m
}

func mustBeNoBug(t *testing.T, r assay.Result) {
	if strings.HasPrefix(r.Reason, "internal error") {
		t.Fatalf("%s\n%s\n%s", r.Reason, r.Hint, r.Pair.Source.Module().Source().Text)
	}
}

var word = regexp.MustCompile(`[%@$#!]?[\w.]+`)

// edited makes one edit for every five bytes. Changing bytes at random seldom
// leaves a text that parses, so these move whole words and lines.
func edited(text string, edits []byte) string {
	const size, most = 5, 4
	for e := range slices.Chunk(edits[:min(len(edits)/size, most)*size], size) {
		at, from := int(e[1])<<8|int(e[2]), int(e[3])<<8|int(e[4])
		lines, words := strings.SplitAfter(text, "\n"), word.FindAllStringIndex(text, -1)
		switch i, j := at%len(lines), from%len(lines); {
		case e[0]%8 == 7:
			text = strings.Join(slices.Delete(lines, i, i+1), "")
		case e[0]%8 == 6:
			text = strings.Join(slices.Insert(lines, i, lines[j]), "")
		case len(words) > 0:
			old := words[at%len(words)]
			alike := slices.DeleteFunc(words, func(w []int) bool { return class(text[w[0]]) != class(text[old[0]]) })
			other := alike[from%len(alike)]
			text = text[:old[0]] + text[other[0]:other[1]] + text[old[1]:]
		}
	}
	return text
}

// class tells registers, symbols, numbers and keywords apart by their first byte.
func class(c byte) byte {
	for _, r := range []string{"09", "az", "AZ"} {
		if r[0] <= c && c <= r[1] {
			return r[0]
		}
	}
	return c
}
