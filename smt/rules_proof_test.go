package smt_test

import (
	"cmp"
	"slices"
	"testing"

	"github.com/assay-tv/assay/internal/testtool"
	"github.com/assay-tv/assay/smt"
	"github.com/assay-tv/assay/smt/solver"
)

// instance is a random term in whose making some rules fired.
type instance struct {
	seed    uint64
	cost    int
	fired   []string
	differs *smt.Term // the simplified term is not the plain one
}

func newInstance(t *testing.T, seed uint64) instance {
	in, b := instance{seed: seed}, smt.NewBuilder(t.Context())
	simple, plain := newGenerator(b, seed, 32), newGenerator(b, seed, 32)
	plain.vars = simple.vars
	b.OnRule(func(name string) { in.fired = append(in.fired, name) })
	got := simple.root()
	b.StopRewriting()
	want := plain.root()
	in.differs = b.Ne(got, want)
	smt.Walk(func(term *smt.Term) {
		if in.cost++; slices.Contains([]smt.Op{smt.OpMul, smt.OpUDiv, smt.OpSDiv, smt.OpURem, smt.OpSRem, smt.OpUMulOverflows, smt.OpSMulOverflows}, term.Op()) {
			in.cost += term.Args()[0].Width()
		}
	}, want)
	return in
}

func TestTheSolverProvesEveryRuleAtARealWidth(t *testing.T) {
	path, err := solver.Find("")
	if err != nil {
		testtool.Missing(t, err)
	}
	pool := solver.NewPool(path, 1024)
	defer pool.Close()
	const perRule = 3
	cheapest := map[string][]instance{}
	for seed := range uint64(20000) {
		in := newInstance(t, seed)
		slices.Sort(in.fired)
		for _, name := range slices.Compact(in.fired) {
			list := append(cheapest[name], in)
			slices.SortStableFunc(list, func(x, y instance) int { return cmp.Compare(x.cost, y.cost) })
			cheapest[name] = list[:min(len(list), perRule)]
		}
	}
	// The rules for floats have a generator and a check of their own.
	floats := map[string]int{}
	checkFloatRules(t, floats)
	for _, name := range smt.RuleNames() {
		if len(cheapest[name]) == 0 && floats[name] == 0 {
			t.Errorf("rule %s never fired", name)
		}
		for _, in := range cheapest[name] {
			if m, err := pool.Solve(t.Context(), in.differs); m != nil || err != nil {
				t.Errorf("rule %s, seed %d: %v is not unsatisfiable (%v)", name, in.seed, in.differs, err)
			}
		}
	}
}
