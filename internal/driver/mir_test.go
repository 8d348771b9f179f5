package driver_test

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/assay-tv/assay"
	"github.com/assay-tv/assay/internal/driver"
	"github.com/assay-tv/assay/internal/testtool"
)

func newMachineChecker(t *testing.T) *assay.Checker {
	testtool.Path(t, "z3")
	checker, err := assay.NewChecker(assay.Options{Timeout: time.Minute})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(checker.Close)
	return checker
}

func TestStepsOfLLC(t *testing.T) {
	checker := newMachineChecker(t)
	for _, c := range []struct {
		llc, input, flags string
		pass              string // one that must change the function
		want              assay.Verdict
	}{
		{"llc-19", "mode_after_call.ll", "-mattr=+m,+d,+v", "machine-cse", assay.Refuted},
		{"llc-22", "exact_vlen.ll", "-mattr=+m,+d,+v -riscv-v-vector-bits-max=128", "riscv-vector-peephole", assay.Proved},
		{"llc-22", "hidden_result_pointer.ll", "-mattr=+m,+d", "riscv-opt-w-instrs", assay.Proved},
		{"llc-22", "assembly.ll", "-mattr=+m,+d,+v", "riscv-vector-peephole", assay.Proved},
		{"llc-22", "fast_math.ll", "-mattr=+m,+d", "machine-combiner", assay.Unknown},
		// The pass gives each of two calls an undefined value of its own, where the source passes one frozen value.
		{"llc-22", "frozen_twice.ll", "-mattr=+m,+d", "machine-sink", assay.Unsupported},
	} {
		t.Run(c.input, func(t *testing.T) {
			args := []string{testtool.Path(t, c.llc), "-mtriple=riscv64", "-target-abi=lp64d", "-o", os.DevNull, "testdata/llc/" + c.input}
			var passes []string
			_, err := driver.Compiler{Args: append(args, strings.Fields(c.flags)...)}.Steps(t.Context(), func(s driver.Step) bool {
				if s.Err != nil {
					t.Error(s.Err)
				} else if s.Skipped == "" {
					passes = append(passes, s.Pass)
					want := assay.Proved
					if s.Pass == c.pass {
						want = c.want
					}
					if r := checker.Check(t.Context(), s.Pair); r.Verdict != want {
						t.Errorf("%s is %v (%s), want %v", s.Pass, r.Verdict, r.Reason, want)
					}
				}
				return true
			})
			if err != nil || !slices.Contains(passes, c.pass) {
				t.Errorf("got the steps %v and the error %v, want a step of %s", passes, err, c.pass)
			}
		})
	}
}

// The vector peephole of llc 22 moves a use above its definition in each of these.
func TestAUseBeforeItsDefinitionIsRefuted(t *testing.T) {
	checker := newMachineChecker(t)
	for _, path := range []string{"testdata/llc/late_avl.mir", "testdata/llc/late_false.mir"} {
		var sides []assay.Function
		for _, pass := range []string{"none", "riscv-vector-peephole"} {
			text, err := exec.CommandContext(t.Context(), testtool.Path(t, "llc-22"), "-mtriple=riscv64", "-mattr=+v", "-run-pass="+pass, "-o", "-", path).Output()
			if err != nil {
				t.Fatal(err)
			}
			m, err := assay.Parse(pass+".mir", text)
			if err != nil {
				t.Fatal(err)
			}
			sides = append(sides, m.Functions()[0])
		}
		r := checker.Check(t.Context(), assay.Pair{Source: sides[0], Target: sides[1]})
		if r.Verdict != assay.Refuted || !strings.Contains(r.Reason, "does not dominate") {
			t.Errorf("%s is %v: %s", path, r.Verdict, r.Reason)
		}
	}
}
