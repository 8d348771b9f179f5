package smt_test

import (
	"context"
	"errors"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/assay-tv/assay/internal/testtool"
	"github.com/assay-tv/assay/smt"
	"github.com/assay-tv/assay/smt/solver"
)

// generator makes random terms over two vectors and a Bool, reusing earlier
// terms so that rules about repeated operands fire.
type generator struct {
	b     *smt.Builder
	rng   *rand.Rand
	vars  []*smt.Term
	width int
	made  map[smt.Sort][]*smt.Term
}

func newGenerator(b *smt.Builder, seed uint64, width int) *generator {
	vars := []*smt.Term{b.Var("x", smt.BV(width)), b.Var("y", smt.BV(width)), b.Var("p", smt.Bool), b.Var("n", smt.Int)}
	return &generator{b, rand.New(rand.NewPCG(seed, 7)), vars, width, map[smt.Sort][]*smt.Term{}}
}

func (g *generator) term(s smt.Sort, depth int) *smt.Term {
	if old := g.made[s]; len(old) > 0 && g.rng.IntN(4) == 0 {
		return old[g.rng.IntN(len(old))]
	}
	var t *smt.Term
	switch {
	case depth == 0 || g.rng.IntN(6) == 0:
		t = g.leaf(s)
	case g.rng.IntN(8) == 0:
		t = g.b.Ite(g.term(smt.Bool, depth-1), g.term(s, depth-1), g.term(s, depth-1))
	case s == smt.Bool:
		t = g.predicate(depth - 1)
	case s == smt.Int:
		t = g.pick(s, depth-1, g.b.Add, g.b.Sub, func(x, _ *smt.Term) *smt.Term { return g.b.Mul(x, g.b.Int(-3)) })
	default:
		t = g.vector(s, depth-1)
	}
	g.made[s] = append(g.made[s], t)
	return t
}

func (g *generator) leaf(s smt.Sort) *smt.Term {
	b, w := g.b, s.Width()
	switch n := g.rng.IntN(10); {
	case n < 3:
		return b.Num(s, g.rng.Int64N(8)-3)
	case s == smt.Bool:
		return g.vars[2]
	case s == smt.Int:
		return g.vars[3]
	case n == 3:
		return []*smt.Term{b.MinSigned(w), b.MaxSigned(w), b.BV(w, g.rng.Uint64())}[g.rng.IntN(3)]
	case n == 4:
		return b.SExt(g.vars[g.rng.IntN(2)], w)
	}
	return b.ZExt(g.vars[g.rng.IntN(2)], w)
}

func (g *generator) pick(s smt.Sort, depth int, ops ...func(x, y *smt.Term) *smt.Term) *smt.Term {
	return ops[g.rng.IntN(len(ops))](g.term(s, depth), g.term(s, depth))
}

func (g *generator) logic(s smt.Sort, depth int) *smt.Term {
	b := g.b
	return g.pick(s, depth, b.Xor, func(x, y *smt.Term) *smt.Term { return b.And(x, y) },
		func(x, y *smt.Term) *smt.Term { return b.Or(x, y) }, func(x, _ *smt.Term) *smt.Term { return b.Not(x) })
}

func (g *generator) predicate(depth int) *smt.Term {
	b := g.b
	switch g.rng.IntN(8) {
	case 0, 1:
		return g.logic(smt.Bool, depth)
	case 2:
		return g.pick(smt.Bool, depth, b.Eq, b.Implies)
	case 3:
		return g.pick(smt.Int, depth, b.Eq, b.Slt)
	}
	return g.pick(smt.BV(g.width*(1+g.rng.IntN(2))), depth, b.Eq, b.Eq, b.Ult, b.Slt, b.UMulOverflows, b.SMulOverflows)
}

func (g *generator) vector(s smt.Sort, depth int) *smt.Term {
	b, w := g.b, s.Width()
	switch n := g.rng.IntN(10); {
	case n < 2:
		return g.logic(s, depth)
	case n < 4:
		return g.pick(s, depth, b.Add, b.Sub, b.Mul)
	case n < 6:
		return g.pick(s, depth, b.UDiv, b.SDiv, b.URem, b.SRem, b.Shl, b.LShr, b.AShr)
	case n < 8 || w == 1:
		extra := g.rng.IntN(3)
		lo := g.rng.IntN(extra + 1)
		return b.Extract(g.term(smt.BV(w+extra), depth), lo+w-1, lo)
	}
	low := 1 + g.rng.IntN(w-1)
	switch g.rng.IntN(4) {
	case 0:
		return b.SExt(g.term(smt.BV(low), depth), w)
	case 1:
		whole := g.term(smt.BV(w+1), depth)
		return b.Concat(b.Extract(whole, w, low+1), b.Extract(whole, low, 1))
	}
	return b.Concat(g.term(smt.BV(w-low), depth), g.term(smt.BV(low), depth))
}

func (g *generator) root() *smt.Term {
	return g.term([]smt.Sort{smt.Bool, smt.BV(g.width), smt.BV(g.width + 1)}[g.rng.IntN(3)], 2+g.rng.IntN(3))
}

// run evaluates a program with the generator's variables set to values.
func (g *generator) run(p *smt.Program, values []smt.Value) smt.Value {
	return p.Run(func(i int, _ []smt.Value) smt.Value {
		for j, v := range g.vars {
			if v == p.Leaves()[i] {
				return values[j]
			}
		}
		panic("unknown leaf")
	})
}

func (g *generator) sample() []smt.Value {
	values := make([]smt.Value, len(g.vars))
	for i, v := range g.vars {
		n := big.NewInt(g.rng.Int64N(7) - 3)
		if v.Sort().IsBV() && g.rng.IntN(3) > 0 {
			n.Add(n, new(big.Int).Lsh(big.NewInt(g.rng.Int64()>>g.rng.IntN(64)), uint(g.rng.IntN(g.width))))
		}
		values[i] = smt.FromBig(v.Sort(), n)
	}
	return values
}

func TestEveryRuleFiresAndKeepsTheValue(t *testing.T) {
	fired := map[string]int{}
	for seed := range uint64(20000) {
		width := []int{1, 2, 3, 3, 3, 3, 8, 32, 63, 64, 65}[seed%11]
		simple, plain := newGenerator(smt.NewBuilder(t.Context()), seed, width), newGenerator(smt.NewPlainBuilder(t.Context()), seed, width)
		simple.b.OnRule(func(name string) { fired[name]++ })
		got, want := simple.root(), plain.root()
		gotProgram, wantProgram := smt.Compile(got), smt.Compile(want)
		for i := range 32 << min(width, 3) >> 1 {
			values := plain.sample()
			if width <= 3 {
				values[0], values[1], values[2] = smt.Uint(uint64(i)%(1<<width)), smt.Uint(uint64(i>>width)%(1<<width)), smt.Uint(uint64(i>>(2*width))&1)
			} else if i == 16 {
				break
			}
			if g, w := simple.run(gotProgram, values), plain.run(wantProgram, values); !g.Equal(w) {
				t.Fatalf("seed %d: %v became %v; at %v that is %v, not %v", seed, want, got, values, g, w)
			}
		}
	}
	checkFloatRules(t, fired)
	for _, name := range smt.RuleNames() {
		if fired[name] < 3 {
			t.Errorf("rule %s fired %d times", name, fired[name])
		}
	}
}

func TestEvaluatorAgreesWithTheSolver(t *testing.T) {
	path, err := solver.Find("")
	if err != nil {
		testtool.Missing(t, err)
	}
	pool := solver.NewPool(path, 1024)
	defer pool.Close()
	for seed := range uint64(150) {
		g := newGenerator(smt.NewPlainBuilder(t.Context()), seed, []int{1, 4, 32, 64, 65}[seed%5])
		values, fixed, differs := g.sample(), g.b.True(), g.b.False()
		for i, v := range g.vars {
			fixed = g.b.And(fixed, g.b.Eq(v, g.b.Const(v.Sort(), values[i])))
		}
		for range 10 {
			term := g.root()
			differs = g.b.Or(differs, g.b.Ne(term, g.b.Const(term.Sort(), g.run(smt.Compile(term), values))))
		}
		if m, err := pool.Solve(t.Context(), g.b.And(fixed, differs)); m != nil || err != nil {
			t.Fatalf("seed %d: the solver computes other values (%v)", seed, err)
		}
	}
}

func TestPrintedOverflowMatchesTheFullProduct(t *testing.T) {
	path, err := solver.Find("")
	if err != nil {
		testtool.Missing(t, err)
	}
	pool := solver.NewPool(path, 1024)
	defer pool.Close()
	for w := 1; w <= 6; w++ {
		b := smt.NewPlainBuilder(t.Context())
		x, y := b.Var("x", smt.BV(w)), b.Var("y", smt.BV(w))
		loses := func(extend func(*smt.Term, int) *smt.Term) *smt.Term {
			return b.Ne(b.Mul(extend(x, 2*w), extend(y, 2*w)), extend(b.Mul(x, y), 2*w))
		}
		differs := b.Or(b.Xor(b.UMulOverflows(x, y), loses(b.ZExt)), b.Xor(b.SMulOverflows(x, y), loses(b.SExt)))
		if m, err := pool.Solve(t.Context(), differs); m != nil || err != nil {
			t.Errorf("width %d: they differ (%v)", w, err)
		}
	}
}

func TestOverflowPredicatesMatchWiderArithmetic(t *testing.T) {
	b := smt.NewBuilder(t.Context())
	x, y := b.Var("x", smt.BV(4)), b.Var("y", smt.BV(4))
	for i := range int64(256) {
		sx, sy := i%16-8, i/16-8
		m := &smt.Model{}
		m.Set(x, smt.FromInt(x.Sort(), sx))
		m.Set(y, smt.FromInt(y.Sort(), sy))
		for _, y := range []*smt.Term{y, b.Num(y.Sort(), sy)} {
			if m.Holds(b.SAddOverflows(x, y)) != (sx+sy < -8 || sx+sy > 7) ||
				m.Holds(b.SSubOverflows(x, y)) != (sx-sy < -8 || sx-sy > 7) ||
				m.Holds(b.UAddOverflows(x, y)) != (sx&15+sy&15 > 15) {
				t.Errorf("wrong for %d and %d", sx, sy)
			}
		}
	}
}

func TestEqualTermsAreShared(t *testing.T) {
	b := smt.NewBuilder(t.Context())
	x, y, z := b.Var("x", smt.BV(32)), b.Var("y", smt.BV(32)), b.Var("z", smt.BV(32))
	if b.Mul(x, b.Add(y, z)) != b.Add(b.Mul(z, x), b.Mul(x, y)) {
		t.Error("products do not distribute")
	}
	if b.Or(b.And(x, y), b.Xor(y, x)) != b.Not(b.And(b.Not(x), b.Not(y))) {
		t.Error("equal bitwise functions differ")
	}
}

func TestGuardStopsABuilderWhoseTimeIsUp(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	b := smt.NewBuilder(ctx)
	err := smt.Guard(func() {
		for {
			b.Var("x", smt.Bool)
		}
	})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestGuardStopsABuilderWithTooManyTerms(t *testing.T) {
	b := smt.NewBuilder(t.Context())
	grow := func() {
		for range 5000 {
			b.Var("x", smt.Bool)
		}
	}
	if err := smt.Guard(grow); err != nil {
		t.Fatalf("below the limit: %v", err)
	}
	b.FillUp()
	if err := smt.Guard(grow); !errors.Is(err, smt.ErrTooLarge) {
		t.Errorf("past the limit: got %v", err)
	}
}
