package bdd

import (
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/assay-tv/assay/smt"
)

const plenty = 1 << 30

// operations applies every operator to two terms of one width.
func operations(b *smt.Builder, x, y *smt.Term) []*smt.Term {
	w := x.Width()
	return []*smt.Term{b.Not(x), b.And(x, y), b.Or(x, y), b.Xor(x, y), b.Add(x, y), b.Sub(x, y), b.Mul(x, y),
		b.UDiv(x, y), b.SDiv(x, y), b.URem(x, y), b.SRem(x, y), b.Shl(x, y), b.LShr(x, y), b.AShr(x, y),
		b.Ite(b.Slt(x, y), x, y), b.Eq(x, y), b.Ult(x, y), b.Slt(x, y), b.UMulOverflows(x, y), b.SMulOverflows(x, y),
		b.Concat(x, y), b.Extract(b.Concat(x, y), w, w/2), b.SExt(x, w+3)}
}

func TestEachOperatorAgreesWithTheEvaluator(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for _, w := range []int{1, 2, 3, 4, 5, 8, 13, 32, 64, 67} {
		b, sort := smt.NewPlainBuilder(t.Context()), smt.BV(w)
		x, y := b.Var("x", sort), b.Var("y", sort)
		value := func(n int) smt.Value {
			if w <= 4 {
				return smt.FromInt(sort, int64(n))
			}
			edge := new(big.Int).Lsh(big.NewInt(int64(rng.Uint64())>>rng.IntN(64)), uint([]int{0, 0, w - 1, rng.IntN(w)}[rng.IntN(4)]))
			return smt.FromBig(sort, edge.Add(edge, big.NewInt(rng.Int64N(3)-1)))
		}
		for n := range 256 {
			m, g := &smt.Model{}, &graph{fuel: plenty}
			g.reset()
			m.Set(x, value(n))
			m.Set(y, value(n>>4))
			valueOf := func(t *smt.Term) word { return constant(b.Const(t.Sort(), m.Eval(t))) }
			for _, term := range operations(b, x, y) {
				var in [3]word
				for i, a := range term.Args() {
					in[i] = valueOf(a)
				}
				if got := g.apply(term, in[0], in[1], in[2]); !slices.Equal(got, valueOf(term)) {
					t.Fatalf("%v at x = %v, y = %v, width %d", term, m.Eval(x), m.Eval(y), w)
				}
			}
		}
	}
}

// satisfiable tries every value of every leaf. Model keeps applications consistent.
func satisfiable(formula *smt.Term) bool {
	program := smt.Compile(formula)
	leaves, bits := program.Leaves(), 0
	for _, leaf := range leaves {
		bits += leaf.Width()
	}
	for input := range uint64(1) << bits {
		m := program.Model(func(i int, _ []smt.Value) smt.Value {
			shift := 0
			for _, earlier := range leaves[:i] {
				shift += earlier.Width()
			}
			return smt.Uint(input >> shift & (1<<leaves[i].Width() - 1))
		})
		if m.Holds(formula) {
			return true
		}
	}
	return false
}

func TestDecisionsAgreeWithEnumeration(t *testing.T) {
	var d Manager
	seen, cutShort := map[bool]int{}, 0
	for seed := range uint64(700) {
		b, rng, sort := smt.NewPlainBuilder(t.Context()), rand.New(rand.NewPCG(seed, 3)), smt.BV(2)
		f, x, y := b.Func("f", sort, sort), b.Var("x", sort), b.Var("y", sort)
		terms, atoms := []*smt.Term{x, y, b.Apply(f, x), b.Apply(f, b.Not(y)), b.BV(2, rng.Uint64())}, []*smt.Term{b.Var("p", smt.Bool)}
		pick := func(from []*smt.Term) *smt.Term { return from[rng.IntN(len(from))] }
		for len(atoms) < 6 {
			if next := pick(operations(b, pick(terms), pick(terms))); next.Sort() == smt.Bool {
				atoms = append(atoms, b.Xor(next, b.Bool(rng.IntN(2) == 0)))
			} else {
				terms = append(terms, b.ZExt(next, 2))
			}
		}
		facts := []*smt.Term{pick(atoms), b.Or(pick(atoms), b.Not(pick(atoms))), b.Eq(pick(terms), pick(terms)), b.Ult(pick(terms), pick(terms))}
		want := satisfiable(b.And(facts...))
		seen[want]++
		// A small budget leaves pieces out, which may cost the answer but not change it.
		for _, budget := range []int{plenty, 150 + rng.IntN(600)} {
			switch m, decided := d.Decide(b, facts, budget); {
			case !decided && budget != plenty:
				cutShort++
			case !decided || (m != nil) != want || m != nil && !m.Holds(b.And(facts...)):
				t.Fatalf("seed %d, budget %d: %v: got %v, %v", seed, budget, facts, m, decided)
			}
		}
	}
	if min(seen[true], seen[false], cutShort, 700-cutShort) < 100 {
		t.Errorf("lopsided sample: %v, %d cut short", seen, cutShort)
	}
}

func TestTheOrderKeepsWideWordsSmall(t *testing.T) {
	b := smt.NewPlainBuilder(t.Context())
	x, y, n := b.Var("x", smt.BV(64)), b.Var("y", smt.BV(64)), b.Var("n", smt.BV(64))
	high, low := b.Var("high", smt.BV(32)), b.Var("low", smt.BV(32))
	for name, sides := range map[string][2]*smt.Term{
		"sums":   {b.Add(b.And(x, y), b.Or(x, y)), b.Add(y, x)},
		"halves": {b.Sub(b.Add(b.Concat(high, low), x), x), b.Concat(high, low)},
		"shifts": {b.LShr(b.Shl(x, n), n), b.And(x, b.LShr(b.AllOnes(64), n))},
	} {
		for _, wrong := range []bool{false, true} {
			differ := b.Ne(sides[0], b.Xor(sides[1], b.ZExt(b.FromBool(b.And(b.Bool(wrong), b.Eq(x, b.BV(64, 1<<40+5)))), 64)))
			if m, decided := new(Manager).Decide(b, []*smt.Term{differ}, 150_000); !decided || (m != nil) != wrong {
				t.Errorf("%s, wrong %v: got %v, %v", name, wrong, m, decided)
			}
		}
	}
	if _, decided := new(Manager).Decide(b, []*smt.Term{b.Ne(b.Mul(x, y), b.Mul(y, b.Not(b.Not(x))))}, 150_000); decided {
		t.Error("a 64-bit multiplier fitted into the budget")
	}
}
