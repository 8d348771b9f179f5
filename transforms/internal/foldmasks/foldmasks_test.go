package foldmasks_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/assay-tv/assay/ir"
	"github.com/assay-tv/assay/ir/mir"
	"github.com/assay-tv/assay/transforms/internal/foldmasks"
)

func parse(t *testing.T, text string) *mir.Module {
	t.Helper()
	m, err := mir.Parse(&ir.Source{Name: "t.mir", Text: text})
	if err != nil {
		t.Fatal(err)
	}
	return m
}

var comments = regexp.MustCompile(` /\*.*?\*/`)

// TestResults looks at what folds leave behind. That they are right is proved in internal/rules.
func TestResults(t *testing.T) {
	const inputs = "%0:vr = COPY $v8; %1:vr = COPY $v9; %2:vr = COPY $v0; "
	for name, c := range map[string]struct{ before, after string }{
		"a producer masked by all ones takes the vmerge's mask, through $v0": {
			"%3:vr = PseudoVMSET_M_B32 -1, 0; $v0 = COPY %3; %4:vrnov0 = PseudoVADD_VI_M1_MASK $noreg, %1, 1, $v0, 4, 5, 0; " +
				"$v0 = COPY %2; %5:vrnov0 = PseudoVMERGE_VVM_M1 %0, %0, %4, $v0, 4, 5; $v8 = COPY %5",
			"$v0 = COPY %2; %4:vrnov0 = PseudoVADD_VI_M1_MASK %0, %1, 1, $v0, 4, 5, 0; $v8 = COPY %4"},
		"the result is unmasked again": {
			"%3:vr = PseudoVMSET_M_B32 -1, 0; %4:vr = PseudoVADD_VI_M1 $noreg, %1, 1, 4, 5, 0; %6:vrnov0 = COPY %4; " +
				"%7:vmv0 = COPY %3; %5:vrnov0 = PseudoVMERGE_VVM_M1 %0, %0, %6, %7, 4, 5; $v8 = COPY %5",
			"%4:vrnov0 = PseudoVADD_VI_M1 %0, %1, 1, 4, 5, 0; $v8 = COPY %4"},
		"a later write of $v0 is not all ones": {
			"%3:vr = PseudoVMSET_M_B32 -1, 0; $v0 = COPY %3; $v0 = COPY %2; PseudoVSE32_V_M1_MASK %0, $x0, $v0, 4, 5", ""},
		"a call clobbers $v0": {
			"%3:vr = PseudoVMSET_M_B32 -1, 0; $v0 = COPY %3; PseudoCALL @g, csr_ilp32d_lp64d; PseudoVSE32_V_M1_MASK %0, $x0, $v0, 4, 5", ""},
		"$v0 stays for a reader in another block": {
			"%3:vr = PseudoVMSET_M_B32 -1, 0; $v0 = COPY %3; PseudoVSE32_V_M1_MASK %0, $x0, $v0, 4, 5; bb.1:; PseudoRET implicit $v0",
			"%3:vr = PseudoVMSET_M_B32 -1, 0; $v0 = COPY %3; PseudoVSE32_V_M1 %0, $x0, 4, 5; PseudoRET implicit $v0"},
		"a producer that reads $v0 does not sink past its next write": {
			"$v0 = COPY %2; %3:vrnov0 = PseudoVADC_VIM_M1 $noreg, %1, 1, $v0, 4, 5; $v0 = COPY %1; %4:vr = COPY $v10; " +
				"%5:vr = PseudoVMV_V_V_M1 %4, %3, 4, 5, 0; $v8 = COPY %5", ""},
		"a register that lives longer is no longer killed": {
			"%3:vr = PseudoVADD_VI_M1 $noreg, %1, 1, 4, 5, 0; $v9 = COPY killed %1; %4:vmv0 = COPY %2; " +
				"%5:vrnov0 = PseudoVMERGE_VVM_M1 $noreg, %0, killed %3, %4, 4, 5; $v8 = COPY %5",
			"$v9 = COPY %1; %4:vmv0 = COPY %2; %3:vrnov0 = PseudoVADD_VI_M1_MASK %0, %1, 1, %4, 4, 5, 1; $v8 = COPY %3"},
	} {
		if c.after == "" {
			c.after = c.before
		}
		f := foldmasks.Run(parse(t, "name: f\nbody: |\n  "+strings.ReplaceAll(inputs+c.before, "; ", "\n  "))).Functions[0]
		var got []string
		for _, b := range f.Blocks {
			for _, in := range b.Instrs {
				got = append(got, comments.ReplaceAllString(f.Format(in), ""))
			}
		}
		if text := strings.Join(got[3:], "; "); text != c.after {
			t.Errorf("%s:\n got %s\nwant %s", name, text, c.after)
		}
	}
}

func TestFoldsAsMuchAsLLC(t *testing.T) {
	paths, _ := filepath.Glob("../../../../shared/corpus/rvv/llvm22/*.before.mir")
	if len(paths) == 0 {
		t.Skip("no corpus")
	}
	load := func(path string) *mir.Module {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		return parse(t, string(data))
	}
	for _, path := range paths {
		theirs := load(strings.Replace(path, ".before.", ".after.", 1))
		for _, f := range foldmasks.Run(load(path)).Functions {
			ours, llc := f.String(), theirs.Function(f.Name).String()
			more := func(word string) int { return strings.Count(ours, word) - strings.Count(llc, word) }
			if merges := more("PseudoVMERGE"); merges > 0 || merges+more("_MASK") > 0 {
				t.Errorf("%s keeps more vmerges or masks in %s than llc", path, f.Name)
			}
		}
	}
}
