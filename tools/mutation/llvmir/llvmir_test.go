package llvmir

import (
	"context"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/assay-tv/assay"
	"github.com/assay-tv/assay/tools/mutation"
	"github.com/assay-tv/assay/tools/mutation/mutationtest"
)

func ownCases(t *testing.T) []mutation.Case {
	mutationtest.Need(t, "lli-22", "clang-22", "z3", "cvc5")
	m, err := assay.Load("testdata/pairs.ll")
	if err != nil {
		t.Fatal(err)
	}
	cases, err := mutation.CasesOf("pairs", m, m, assay.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return cases
}

func campaign(t *testing.T, c mutation.Campaign, language mutation.Language, cases []mutation.Case) *mutation.Report {
	c.Languages, c.Seed, c.Timeout = map[assay.Language]mutation.Language{assay.LLVM: language}, 1, 20*time.Second
	report, err := c.Run(t.Context(), slices.Values(cases))
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func TestProvedMutantsRunAlike(t *testing.T) {
	cases := ownCases(t)
	report := campaign(t, mutation.Campaign{PerCase: 14, SecondSolver: "cvc5", Teeth: true}, Language{}, cases)
	t.Log(report)
	switch total := report.Total; {
	case len(report.Misses) > 0:
		t.Error("there are misses")
	case report.Mutated != len(cases):
		t.Error("a pair was not proved")
	case total.Executed < total.Proved*2/3 || total.Executed == 0:
		t.Error("too few proved mutants were run")
	case total.Caught < total.Refuted*3/4 || total.Caught == 0:
		t.Error("runs show too few of the refuted mutants to be wrong")
	}
}

func TestEveryKindOfChangeIsMade(t *testing.T) {
	made := map[string]bool{}
	for _, c := range ownCases(t) {
		for m := range (Language{}).Mutants(c, rand.New(rand.NewPCG(1, 1))) {
			made[m.Kind] = true
		}
	}
	for _, edit := range edits {
		if !made[edit.kind] {
			t.Errorf("no mutant is of the kind %q", edit.kind)
		}
	}
}

// planted runs other code than was proved, as if the checker had overlooked an edit.
type planted struct {
	Language
	old, new string
}

func (p planted) Execute(ctx context.Context, c mutation.Case, mutants []assay.Pair, rng *rand.Rand) ([]mutation.Run, error) {
	m, err := assay.Parse("planted.ll", []byte(strings.Replace(c.Pair.Target.Module().Source().Text, p.old, p.new, 1)))
	if err != nil {
		return nil, err
	}
	wrong, err := m.Function(c.Pair.Target.Name())
	if err != nil {
		return nil, err
	}
	return p.Language.Execute(ctx, c, slices.Repeat([]assay.Pair{{Source: c.Pair.Source, Target: wrong}}, len(mutants)), rng)
}

func TestAPlantedWrongProofIsCaught(t *testing.T) {
	cases := ownCases(t)
	for _, c := range []struct{ pair, old, new, want string }{
		{"src_scale", "%r = shl i16 %x, 3", "%r = shl nuw i16 %x, 3", "the result is poison"},
		{"src_forward", "store i32 %x, ptr %q", "store i32 0, ptr %q", "memory differs"},
		{"src_calls", "call void @note(i8 7)", "", "a call is not the source's"},
	} {
		one := slices.DeleteFunc(slices.Clone(cases), func(d mutation.Case) bool { return d.Pair.Source.Name() != c.pair })
		report := campaign(t, mutation.Campaign{PerCase: 14}, planted{old: c.old, new: c.new}, one)
		if len(report.Misses) == 0 || len(report.Misses) != report.Total.Proved || !strings.Contains(report.Misses[0].Miss, c.want) {
			t.Errorf("%s: want every proof to be a miss because %s\n%s", c.pair, c.want, report)
		}
	}
}
