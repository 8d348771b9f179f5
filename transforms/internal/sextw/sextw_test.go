package sextw_test

import (
	"os"
	"strings"
	"testing"

	"github.com/assay-tv/assay/ir"
	"github.com/assay-tv/assay/ir/mir"
	"github.com/assay-tv/assay/transforms/internal/sextw"
)

// left returns how many sext.w the pass leaves. That its removals are right is proved in internal/rules.
func left(t *testing.T, text string) int {
	t.Helper()
	m, err := mir.Parse(&ir.Source{Name: "t.mir", Text: text})
	if err != nil {
		t.Fatal(err)
	}
	return count(sextw.Run(m).String())
}

func count(text string) (n int) {
	for line := range strings.Lines(text) {
		if strings.Contains(line, "= ADDIW ") && strings.HasSuffix(line, ", 0\n") {
			n++
		}
	}
	return n
}

func TestOnlyAnUntouchedArgumentIsExtended(t *testing.T) {
	const head = "--- |\n  declare i64 @f(i32 signext, i32 zeroext)\n...\n---\nname: f\nbody: |\n  "
	for start, want := range map[string]int{
		"%0:gpr = COPY $x10":                                  0,
		"%0:gpr = COPY $x11":                                  1,
		"$x10 = COPY $x12\n  %0:gpr = COPY $x10":              1,
		"PseudoCALL @g, csr_ilp32_lp64\n  %0:gpr = COPY $x10": 1,
	} {
		if got := left(t, head+start+"\n  %1:gpr = ADDIW %0, 0\n  $x10 = COPY %1\n  PseudoRET implicit $x10\n"); got != want {
			t.Errorf("after %q, %d sext.w are left, want %d", start, got, want)
		}
	}
}

func TestRemovesAsManyAsLLC(t *testing.T) {
	const stem = "../../../../shared/corpus/rvv/llvm22-optw/sextw"
	before, err := os.ReadFile(stem + ".before.mir")
	if err != nil {
		t.Skip("no corpus")
	}
	after, err := os.ReadFile(stem + ".after.mir")
	if err != nil {
		t.Fatal(err)
	}
	if ours, theirs := left(t, string(before)), count(string(after)); ours > theirs {
		t.Errorf("%d sext.w are left, and llc leaves %d", ours, theirs)
	}
}
