package transforms_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/assay-tv/assay"
	"github.com/assay-tv/assay/ir/sil"
	"github.com/assay-tv/assay/transforms"
)

// proveSIL performs a pass as assay opt does, leaving out the changes that are not proved.
func proveSIL(t *testing.T, m *sil.Module, pass transforms.Pass) (*sil.Module, []assay.Result, error) {
	t.Helper()
	return proveSILWithin(t, time.Minute, m, pass)
}

func proveSILWithin(t *testing.T, timeout time.Duration, m *sil.Module, pass transforms.Pass) (*sil.Module, []assay.Result, error) {
	t.Helper()
	checker, err := assay.NewChecker(assay.Options{Timeout: timeout})
	if err != nil {
		t.Fatal(err)
	}
	defer checker.Close()
	before, err := assay.Parse("input.sil", []byte(m.String()))
	if err != nil {
		t.Fatal(err)
	}
	after, results, err := checker.Transform(t.Context(), before, pass, assay.TransformOptions{})
	if err != nil {
		return nil, results, err
	}
	return parseSIL(t, m.Source.Name, after.Source().Text), results, nil
}

func TestSILChangesAreProved(t *testing.T) {
	input := readSIL(t, "testdata/passes.sil")
	lowered, _ := performSIL(t, input, lower)
	for _, name := range []string{lower, raiseUp, arcOpt, arcMotion, signatures, combine, inlining, effects} {
		for _, m := range []*sil.Module{input, lowered} {
			_, results, err := proveSIL(t, m, lookUp(t, name))
			if err != nil || len(results) == 0 && m == input {
				t.Errorf("%s: %d changes, error %v", name, len(results), err)
			}
			for _, r := range results {
				if r.Verdict != assay.Proved {
					t.Errorf("%s on @%s: %v: %s", name, r.Pair.Source.Name(), r.Verdict, r.Reason)
				}
			}
		}
	}
}

// Each variant either misleads the pass about its input, which disables a side condition, or spoils its output.
func TestBrokenSILPassesAreRefuted(t *testing.T) {
	harmless := func(declaration string) [2]string {
		return [2]string{declaration + "\n", declaration + " {\n[global: ]\n}\n"}
	}
	const look, take = "sil @look : $@convention(thin) (@guaranteed C) -> ()", "sil @take : $@convention(thin) (@owned C) -> ()"
	for _, c := range []struct {
		pass, fault, victim string
		input, output       [2]string // what to replace, and by what
	}{
		{pass: lower, fault: "an assignment keeps the old value", victim: "lower_memory", input: [2]string{"[assign]", "[init]"}},
		{pass: raiseUp, fault: "counts need not balance", victim: "leaks", input: [2]string{"strong_retain %0\n  %2 = tuple", "%2 = tuple"}},
		{pass: arcOpt, fault: "calls release nothing", victim: "needed_pair", input: harmless(look)},
		{pass: arcMotion, fault: "retains sink past calls", victim: "needed_pair", input: harmless(look)},
		{pass: signatures, fault: "the thunk releases nothing", victim: "only_reads", output: [2]string{"strong_release %0\n  throw", "throw"}},
		{pass: combine, fault: "a dead closure keeps its captures", victim: "dead_closure", input: [2]string{"[callee_guaranteed] %1(%0) : $@convention(thin) (@guaranteed C)", "[callee_guaranteed] %1() : $@convention(thin) (@guaranteed C)"}},
		{pass: inlining, fault: "an inlined copy is lost", victim: "calls_generic", input: [2]string{"copy_addr %1 to [init] %2", "copy_addr [take] %1 to [init] %2"}},
		{pass: effects, fault: "unknown callees do nothing", victim: "closure_body", input: harmless(take)},
	} {
		sound := lookUp(t, c.pass)
		broken := sound
		broken.SIL = func(m *sil.Module, env transforms.Env) (*sil.Module, error) {
			out, err := sound.SIL(parseSIL(t, "input", strings.ReplaceAll(m.String(), c.input[0], c.input[1])), env)
			if err != nil {
				return nil, err
			}
			return parseSIL(t, "output", strings.ReplaceAll(out.String(), c.output[0], c.output[1])), nil
		}
		_, results, err := proveSIL(t, readSIL(t, "testdata/passes.sil"), broken)
		caught := false
		for _, r := range results {
			caught = caught || r.Verdict == assay.Refuted && r.Pair.Source.Name() == c.victim
		}
		if !caught || !errors.Is(err, assay.ErrRefuted) {
			t.Errorf("%s, where %s: @%s is not refuted (%v)", c.pass, c.fault, c.victim, err)
		}
	}
}
