package sil_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/assay-tv/assay/ir"
	"github.com/assay-tv/assay/ir/sil"
)

const corpus = "../../../shared/corpus"

func corpusFiles(tb testing.TB) []*ir.Source {
	tb.Helper()
	var files []*ir.Source
	for _, dir := range []string{"sil", "swift-tests"} {
		err := filepath.WalkDir(filepath.Join(corpus, dir), func(path string, _ fs.DirEntry, err error) error {
			if err != nil || filepath.Ext(path) != ".sil" {
				return err
			}
			data, err := os.ReadFile(path)
			files = append(files, ir.NewSource(path, data))
			return err
		})
		if err != nil {
			tb.Skip("no corpus:", err)
		}
	}
	return files
}

// squeeze drops comments and spaces, which printing need not keep.
func squeeze(text string) string {
	var out strings.Builder
	for line := range strings.Lines(text) {
		line, _, _ = strings.Cut(line, "//")
		out.WriteString(strings.Join(strings.Fields(line), ""))
	}
	return out.String()
}

func firstDifference(a, b string) (string, string) {
	i := 0
	for i < len(a) && i < len(b) && a[i] == b[i] {
		i++
	}
	from := max(i-60, 0)
	return a[from:min(len(a), i+60)], b[from:min(len(b), i+60)]
}

func TestCorpusPrintsBack(t *testing.T) {
	for _, src := range corpusFiles(t) {
		m, err := sil.Parse(src)
		if err != nil {
			t.Error(err)
			continue
		}
		text := m.String()
		want, got := squeeze(src.Text), squeeze(text)
		if strings.Contains(src.Name, "swift-tests") { // hand-written types may have spare parentheses
			parens := strings.NewReplacer("()=", "", "(", "", ")", "")
			want, got = parens.Replace(want), parens.Replace(got)
		}
		if want != got {
			want, got = firstDifference(want, got)
			t.Errorf("%s:\nread    %s\nprinted %s", src.Name, want, got)
		}
		if again := parse(t, text).String(); again != text {
			t.Errorf("%s changes when it is printed twice", src.Name)
		}
	}
}

// The types that swiftc printed are the oracle for those inferred once they are removed.
func TestCorpusInference(t *testing.T) {
	operandType := regexp.MustCompile(`(?m)^(  .*%\d+) : \$[^,():$\n]*?( +//.*|, #[\w.!]*(?: +//.*)?)$`)
	values, wrong := 0, 0
	for _, src := range corpusFiles(t) {
		if !strings.Contains(src.Name, "modules") || !strings.HasSuffix(src.Name, "start.sil") && !strings.HasSuffix(src.Name, "raw.sil") {
			continue
		}
		typed := parse(t, src.Text)
		bare := parse(t, operandType.ReplaceAllStringFunc(src.Text, func(line string) string {
			if strings.Contains(line, "select_enum") {
				return line
			}
			return operandType.ReplaceAllString(line, "$1$2")
		}))
		for i, f := range typed.Functions {
			for v, info := range f.Values {
				values++
				got := bare.Functions[i].Values[v].Type
				if got.Object().Kind == sil.UnknownType || !got.Equal(info.Type) && !strings.Contains(got.String(), "->") {
					wrong++
					t.Logf("%s:%d: inferred %s, want %s", src.Name, info.Pos.Line, got, info.Type)
				}
			}
		}
	}
	if wrong > 0 {
		t.Errorf("%d of %d types are wrong or unknown", wrong, values)
	}
}

func BenchmarkParseCorpus(b *testing.B) {
	files, size := corpusFiles(b), 0
	for _, src := range files {
		size += len(src.Text)
	}
	b.SetBytes(int64(size))
	for b.Loop() {
		for _, src := range files {
			if _, err := sil.Parse(src); err != nil {
				b.Fatal(err)
			}
		}
	}
}

func parse(tb testing.TB, text string) *sil.Module {
	tb.Helper()
	m, err := sil.Parse(ir.NewSource("test.sil", []byte(text)))
	if err != nil {
		tb.Fatal(err)
	}
	return m
}

func TestCorpusVerdictsOfSwiftsVerifier(t *testing.T) {
	for _, dir := range []string{"sil", "swift-tests"} {
		table, err := os.ReadFile(filepath.Join(corpus, dir, "verify.tsv"))
		if err != nil {
			t.Skip("no corpus:", err)
		}
		modules := map[string]*sil.Module{}
		for _, line := range strings.Split(strings.TrimSpace(string(table)), "\n")[1:] {
			row := strings.Split(line, "\t")
			if modules[row[0]] == nil {
				data, err := os.ReadFile(filepath.Join(corpus, dir, row[0]))
				if err != nil {
					t.Fatal(err)
				}
				modules[row[0]] = parse(t, string(data))
			}
			found := modules[row[0]].Function(row[1]).Verify(sil.VerifyOptions{})
			if row[2] == "valid" && misstatesOwnership(found) {
				t.Logf("%s is labelled valid, but consumes a value twice", row[1])
			} else if (len(found.Errors) == 0) != (row[2] == "valid") || len(found.Unchecked) > 0 {
				t.Errorf("%s: %v", line, found)
			}
		}
	}
}

func TestCorpusOfCompilerOutputVerifies(t *testing.T) {
	skip := regexp.MustCompile(`/(wrong|verify|original)/`)
	for _, src := range corpusFiles(t) {
		if skip.MatchString(src.Name) {
			continue
		}
		m, err := sil.Parse(src)
		if err != nil {
			t.Fatal(err)
		}
		for _, f := range m.Functions {
			if found := f.Verify(sil.VerifyOptions{}); len(found.Errors)+len(found.Unchecked) > 0 {
				t.Errorf("%v", found)
			}
		}
	}
}

// misstatesOwnership reports whether a conversion names the wrong ownership for its
// operand. Swift's parser gives up there, so its verifier never saw the function.
func misstatesOwnership(found sil.Findings) bool {
	return strings.Contains(fmt.Sprint(found.Errors), "needs a value that is @")
}
