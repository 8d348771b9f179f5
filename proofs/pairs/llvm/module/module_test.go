package module

import (
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/assay-tv/assay/internal/testtool"
	"github.com/assay-tv/assay/ir"
	"github.com/assay-tv/assay/ir/llvm"
)

func parse(t *testing.T, text string) *llvm.Module {
	t.Helper()
	m, err := llvm.Parse(&ir.Source{Name: "t.ll", Text: text})
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// summary lists the differences as testdata/pairs.txt does, sorted.
func summary(src, tgt *llvm.Module) (found []string) {
	for _, d := range Differences(src, tgt, nil) {
		found = append(found, map[bool]string{true: "wrong ", false: "doubtful "}[d.Wrong]+d.Symbol)
	}
	slices.Sort(found)
	return found
}

func TestPairs(t *testing.T) {
	data, err := os.ReadFile("testdata/pairs.txt")
	if err != nil {
		t.Fatal(err)
	}
	comment, choice := regexp.MustCompile(`(?m)^#.*`), regexp.MustCompile(`«(.*?)\|(.*?)»`)
	for _, c := range strings.Split(comment.ReplaceAllString(string(data), ""), "\n== ")[1:] {
		header, text, _ := strings.Cut(c, "\n")
		title, listed, _ := strings.Cut(header, ":")
		t.Run(title, func(t *testing.T) {
			var want []string
			if listed != "" {
				want = slices.Sorted(strings.SplitSeq(listed[1:], ", "))
			}
			source, target := choice.ReplaceAllString(text, "$1"), choice.ReplaceAllString(text, "$2")
			if got := summary(parse(t, source), parse(t, target)); !slices.Equal(got, want) {
				t.Errorf("got %q, want %q: %+v", got, want, Differences(parse(t, source), parse(t, target), nil))
			}
			for _, side := range []string{source, target} {
				if got := summary(parse(t, side), parse(t, side)); got != nil {
					t.Errorf("a module differs from itself: %q", got)
				}
			}
		})
	}
}

func output(t *testing.T, input string, command ...string) string {
	t.Helper()
	cmd := exec.Command(testtool.Path(t, command[0]), command[1:]...)
	cmd.Stdin = strings.NewReader(input)
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %v", command, err)
	}
	return string(out)
}

func TestInstrumentationExportsANewVariable(t *testing.T) {
	const before = "@count = global i8 0\n"
	after := output(t, before, "opt-22", "-S", "-passes=pgo-instr-gen")
	if len(parse(t, after).Globals) != 2 {
		t.Fatalf("opt adds no variable:\n%s", after)
	}
	if found := Differences(parse(t, before), parse(t, after), nil); found != nil {
		t.Errorf("%+v", found)
	}
	if found := Differences(parse(t, before+"@__llvm_profile_raw_version = external constant i64"), parse(t, after), nil); len(found) != 1 {
		t.Errorf("where the source takes that variable from another module: %+v", found)
	}
}

func TestOptimizingRealCodeIsQuiet(t *testing.T) {
	for _, flags := range []string{"-O2", "-O2 -fPIC -g", "-O2 -fvisibility=hidden -fdata-sections"} {
		command := strings.Fields("clang-22 -S -emit-llvm -o - -Xclang -disable-llvm-passes testdata/data.cpp " + flags)
		before := output(t, "", command...)
		for _, passes := range []string{"default<O2>", "globalopt", "constmerge,globaldce"} {
			after := output(t, before, "opt-22", "-S", "-passes="+passes)
			if found := Differences(parse(t, before), parse(t, after), nil); found != nil {
				t.Errorf("%s, %s: %+v", flags, passes, found)
			}
			broken := strings.Replace(after, `c"second\00"`, `c"secund\00"`, 1)
			if found := Differences(parse(t, before), parse(t, broken), nil); len(found) != 1 || !found[0].Wrong {
				t.Errorf("%s, %s, with a changed string: %+v", flags, passes, found)
			}
		}
	}
}
