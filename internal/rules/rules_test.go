package rules_test

import (
	"fmt"
	"hash/crc32"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/assay-tv/assay"
	"github.com/assay-tv/assay/internal/rules"
	"github.com/assay-tv/assay/internal/testtool"
	"github.com/assay-tv/assay/transforms"
	"github.com/assay-tv/assay/transforms/rule"
)

func allRules() (all []rule.Rule) {
	for _, p := range transforms.All() {
		if p.Rules != nil {
			all = append(all, p.Rules()...)
		}
	}
	return all
}

func newChecker(t *testing.T) *assay.Checker {
	testtool.Path(t, "z3")
	checker, err := assay.NewChecker(assay.Options{Jobs: 1})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(checker.Close)
	return checker
}

// sample takes a form of each kind, every scalar opcode, and a few of the rest. "assay rules" proves them all.
func sample(form string) bool {
	return !strings.HasPrefix(form, "V") || crc32.ChecksumIEEE([]byte(form))%32 == 0 || slices.Contains(strings.Fields(`
		VADD_VV VMADD_VV VMACC_VV VWADD_WV VFADD_VV VMSEQ_VV VMERGE_VVM VMV_V_V VMV_S_X VREDSUM_VS VIOTA_M VCOMPRESS_VM
		VSLIDEUP_VX VSLIDE1DOWN_VX VLE32_V VLE8FF_V VLUXEI8_V VSE16_V`), form)
}

func TestRulesAreProvedAndGiveValidCode(t *testing.T) {
	checker := newChecker(t)
	var rewritten strings.Builder
	for _, r := range allRules() {
		count := 0
		for outcome, err := range (rules.Trial{Rule: r, Forms: sample}).Run(t.Context(), checker) {
			if err != nil {
				t.Fatal(err)
			}
			if outcome.Verdict != assay.Proved {
				t.Errorf("%s is %v (%s) on\n%s", r.Name, outcome.Verdict, outcome.Reason, outcome.Pair.Source)
			}
			count++
			rewritten.WriteString(strings.Replace(outcome.Pair.Target.String(), "name: f", fmt.Sprint("name: ", r.Name, count), 1))
		}
		if count == 0 {
			t.Errorf("%s changed none of its instances", r.Name)
		}
	}
	testtool.Path(t, "llc-22")
	llc := exec.CommandContext(t.Context(), "llc-22", "-x", "mir", "-mtriple=riscv64", "-mattr=+m,+d,+v,+zfh,+zvfh,+zvbb,+zba,+zbb",
		"-run-pass=none", "-verify-machineinstrs", "-filetype=null")
	llc.Stdin = strings.NewReader(rewritten.String())
	if output, err := llc.CombinedOutput(); err != nil {
		t.Errorf("llc rejects a rewritten instance: %v\n%.3000s", err, output)
	}
}

func TestEveryConditionIsNeeded(t *testing.T) {
	checker := newChecker(t)
	for _, r := range allRules() {
		for _, c := range r.Conditions {
			refuted := false
			for outcome, err := range (rules.Trial{Rule: r, Without: c.Name, Forms: sample}).Run(t.Context(), checker) {
				if err != nil {
					t.Fatal(err)
				}
				if refuted = outcome.Verdict == assay.Refuted; refuted {
					break
				}
			}
			if !refuted {
				t.Errorf("%s has no counterexample without %s", r.Name, c.Name)
			}
		}
	}
}
