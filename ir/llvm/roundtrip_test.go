package llvm

import (
	"bytes"
	"flag"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/assay-tv/assay/internal/testtool"
	"github.com/assay-tv/assay/ir"
)

var corpusWithLLVM = flag.Bool("corpus-llvm", false, "also compare every file of the corpus through llvm-as and llvm-dis")

func parseText(text string) (*Module, error) { return Parse(ir.NewSource("t.ll", []byte(text))) }

func mustParse(t testing.TB, text string) *Module {
	t.Helper()
	m, err := parseText(text)
	if err != nil {
		t.Fatal(err.(*ir.Diagnostic).Render())
	}
	return m
}

func readFile(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// run returns the output of a tool.
func run(t testing.TB, input string, command ...string) string {
	t.Helper()
	testtool.Path(t, command[0])
	var stderr bytes.Buffer
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %v\n%s", command, err, &stderr)
	}
	return string(out)
}

// incidental matches what depends on the order of uses in LLVM's memory.
var incidental = regexp.MustCompile(`(?m) *; preds = .*$|^ *uselistorder.*\n|^; uselistorder.*\n|^\n`)

// canonical returns text as a release of LLVM prints it.
func canonical(t testing.TB, release, text string) string {
	t.Helper()
	return incidental.ReplaceAllString(run(t, run(t, text, "llvm-as-"+release), "llvm-dis-"+release), "")
}

func assertSameText(t testing.TB, what, got, want string) {
	t.Helper()
	gotLines, wantLines := strings.Split(got+"\n<end>", "\n"), strings.Split(want+"\n<end>", "\n")
	for i := range min(len(gotLines), len(wantLines)) {
		if gotLines[i] != wantLines[i] {
			t.Fatalf("%s differs at line %d:\n got %s\nwant %s", what, i+1, gotLines[i], wantLines[i])
		}
	}
}

func assertValid(t testing.TB, m *Module) {
	t.Helper()
	for _, f := range m.Funcs {
		for _, d := range Verify(f) {
			t.Error(d.Render())
		}
	}
}

// roundTrip checks that text is valid and that printing it is a fixed point, and returns the print.
func roundTrip(t testing.TB, text string) string {
	t.Helper()
	m := mustParse(t, text)
	assertValid(t, m)
	printed := m.String()
	assertSameText(t, "the second print", mustParse(t, printed).String(), printed)
	assertSameText(t, "the clone", m.Clone().String(), printed)
	return printed
}

func roundTripThroughLLVM(t testing.TB, release, text string) {
	t.Helper()
	assertSameText(t, "LLVM's reading", canonical(t, release, roundTrip(t, text)), canonical(t, release, text))
}

func TestRoundTrip(t *testing.T) {
	for file, release := range map[string]string{"everything.ll": "22", "typed.ll": "14"} {
		t.Run(file, func(t *testing.T) { roundTripThroughLLVM(t, release, readFile(t, "testdata/"+file)) })
	}
}

func TestEveryOpcodeIsInTheSample(t *testing.T) {
	var seen [numOps]bool
	for _, f := range mustParse(t, readFile(t, "testdata/everything.ll")).Funcs {
		for in := range f.Instrs() {
			seen[in.Op] = true
		}
	}
	for op := OpInvalid + 1; op < numOps; op++ {
		if !seen[op] {
			t.Errorf("everything.ll has no %s", op)
		}
	}
}

func TestCompilerOutputRoundTrips(t *testing.T) {
	for _, args := range []string{
		"-g -O2 testdata/features.c", "-g -O0 testdata/features.c", "-g -O2 testdata/features.cpp", "-g -O0 testdata/features.cpp",
		"-O1 --target=x86_64-pc-windows-msvc testdata/features.cpp", "-O2 -flto=thin testdata/features.cpp",
	} {
		t.Run(args, func(t *testing.T) {
			roundTripThroughLLVM(t, "22", run(t, "", strings.Fields("clang-22 -S -emit-llvm -o - "+args)...))
		})
	}
	t.Run("rustc", func(t *testing.T) {
		out := filepath.Join(t.TempDir(), "features.ll")
		run(t, "", "rustc", "-g", "-O", "--crate-type=lib", "--emit=llvm-ir", "-o", out, "testdata/features.rs")
		roundTrip(t, readFile(t, out))
	})
}

func accepts(release, text string) bool {
	cmd := exec.Command("llvm-as-"+release, "-disable-output")
	cmd.Stdin = strings.NewReader(text)
	return cmd.Run() == nil
}

func TestCorpusRoundTrips(t *testing.T) {
	const root = "../../../shared/corpus/"
	if _, err := os.Stat(root); err != nil {
		t.Skip("there is no corpus")
	}
	err := filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
		if filepath.Ext(path) == ".ll" {
			t.Run(strings.TrimPrefix(path, root), func(t *testing.T) {
				switch text := readFile(t, path); {
				case *corpusWithLLVM && accepts("22", text):
					roundTripThroughLLVM(t, "22", text)
				case *corpusWithLLVM && accepts("14", text):
					roundTripThroughLLVM(t, "14", text)
				default:
					roundTrip(t, text)
				}
			})
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestFileConventionsChangeNothing(t *testing.T) {
	text := readFile(t, "testdata/everything.ll")
	want := mustParse(t, text).String()
	for name, variant := range map[string]string{
		"CRLF":             strings.ReplaceAll(text, "\n", "\r\n"),
		"CR":               strings.ReplaceAll(text, "\n", "\r"),
		"BOM":              "\ufeff" + text,
		"tabs":             strings.ReplaceAll(text, "  ", "\t"),
		"no final newline": strings.TrimSpace(text),
		"final comment":    text + "; é",
		"unquoted letters": strings.ReplaceAll(text, `@"größe"`, "@größe"),
	} {
		assertSameText(t, name, mustParse(t, variant).String(), want)
	}
}

func FuzzParse(f *testing.F) {
	for _, file := range []string{"everything.ll", "typed.ll"} {
		text := readFile(f, "testdata/"+file)
		f.Add(text)
		for paragraph := range strings.SplitSeq(text, "\n\n") {
			f.Add(paragraph)
		}
	}
	f.Fuzz(checkAnyInput)
}

// checkAnyInput holds for every text: it is refused with a position, or it can be verified, printed and read again.
func checkAnyInput(t *testing.T, text string) {
	m, err := parseText(text)
	if err != nil {
		if d := err.(*ir.Diagnostic); !d.Pos.IsValid() || d.Render() == "" {
			t.Fatalf("%v has no position", err)
		}
		return
	}
	valid := true
	for _, f := range m.Funcs {
		valid = len(Verify(f)) == 0 && valid
	}
	printed := m.Clone().String()
	if valid {
		assertSameText(t, "the second print", mustParse(t, printed).String(), printed)
	}
}

func BenchmarkParse(b *testing.B) {
	var plain strings.Builder
	for _, f := range mustParse(b, readFile(b, "testdata/everything.ll")).Funcs {
		if f.Name == "reals" || f.Name == "vectors" {
			for i := range 1000 {
				plain.WriteString(strings.Replace(f.String(), "@", "@f"+decimal(uint64(i)), 1))
			}
		}
	}
	measure := func(b *testing.B, text string) {
		src := ir.NewSource("t.ll", []byte(text))
		b.SetBytes(int64(len(text)))
		b.ReportAllocs()
		for b.Loop() {
			if _, err := Parse(src); err != nil {
				b.Fatal(err)
			}
		}
	}
	b.Run("instructions", func(b *testing.B) { measure(b, strings.ReplaceAll(plain.String(), "%pair", "{ i32, ptr }")) })
	for _, flags := range []string{"-O2", "-g -O2"} {
		b.Run("clang "+flags, func(b *testing.B) {
			measure(b, run(b, "", strings.Fields("clang-22 -S -emit-llvm -o - testdata/features.c "+flags)...))
		})
	}
}
