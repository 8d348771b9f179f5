package decide

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/assay-tv/assay/internal/testtool"
	"github.com/assay-tv/assay/smt"
	"github.com/assay-tv/assay/smt/solver"
)

func withSolver(t *testing.T) *solver.Session {
	pool := solver.NewPool(testtool.Path(t, "z3"), 1024)
	t.Cleanup(pool.Close)
	session := pool.Open()
	t.Cleanup(session.Close)
	return session
}

func randomTerm(b *smt.Builder, rng *rand.Rand, vars []*smt.Term, depth int) *smt.Term {
	if depth == 0 || rng.IntN(5) == 0 {
		if rng.IntN(5) == 0 {
			return b.BV(vars[0].Width(), rng.Uint64())
		}
		return vars[rng.IntN(len(vars))]
	}
	x, y := randomTerm(b, rng, vars, depth-1), randomTerm(b, rng, vars, depth-1)
	return []*smt.Term{b.Add(x, y), b.And(x, y), b.Or(x, y), b.Xor(x, y), b.Mul(x, y), b.Ite(b.Ult(x, y), x, vars[0])}[rng.IntN(6)]
}

func TestSplittingKeepsTheModels(t *testing.T) {
	for seed := range uint64(2000) {
		s := New(t.Context(), nil, nil)
		b, rng := s.b, rand.New(rand.NewPCG(seed, 1))
		vars := []*smt.Term{b.Var("x", smt.BV(2)), b.Var("y", smt.BV(2)), b.Var("z", smt.BV(2))}
		f := b.Func("f", smt.BV(2), smt.BV(2))
		terms := append(slices.Clone(vars), b.Apply(f, vars[0]), b.Apply(f, b.Apply(f, vars[1])))
		var atoms []*smt.Term
		for range 4 {
			atom := b.Eq(randomTerm(b, rng, terms, 1), randomTerm(b, rng, terms, 1))
			atoms = append(atoms, atom, b.Not(atom), b.Ult(b.Ite(atom, vars[1], vars[2]), vars[0]))
		}
		pick := func() *smt.Term { return atoms[rng.IntN(len(atoms))] }
		formula := b.And(pick(), pick(), b.Or(pick(), pick()), b.Not(b.And(pick(), pick())))
		formula = b.And(formula, b.Implies(b.Bool(seed%2 == 0), b.Eq(b.Concat(b.Extract(vars[0], 0, 0), b.Extract(terms[3], 1, 1)), terms[rng.IntN(5)])))
		cases := b.Or(s.split(s.nameWords(formula))...)
		for i := range uint64(64) {
			m := &smt.Model{}
			for j := range uint64(4) {
				m.Set(vars[j%3], smt.Uint(i>>(j%3*2)&3))
				m.SetPoint(f, []smt.Value{smt.Uint(j)}, smt.Uint(rng.Uint64N(4)))
			}
			if m.Holds(formula) != m.Holds(cases) {
				t.Fatalf("seed %d: %v is not %v", seed, formula, cases)
			}
		}
	}
}

func TestWideningAndProbingKeepTheModels(t *testing.T) {
	changed := 0
	for seed := range uint64(1500) {
		s := New(t.Context(), nil, nil)
		b, rng := s.b, rand.New(rand.NewPCG(seed, 2))
		vars := []*smt.Term{b.Var("x", smt.BV(3)), b.Var("y", smt.BV(3))}
		x, y, k := randomTerm(b, rng, vars, 1), randomTerm(b, rng, vars, 1), b.BV(3, rng.Uint64())
		conds := []*smt.Term{b.SAddOverflows(x, y), b.UAddOverflows(x, y), b.SSubOverflows(x, y), b.Ult(x, y),
			b.SMulOverflows(x, k), b.UMulOverflows(x, k), b.IsNegative(b.Add(x, y)), b.NonZero(b.And(x, y))}
		narrow := []*smt.Term{b.Add(x, y), b.Sub(x, y), b.Mul(x, k), b.Or(x, y)}[rng.IntN(4)]
		wide := []*smt.Term{b.SExt(narrow, 5), b.ZExt(narrow, 5)}[rng.IntN(2)]
		formula := b.And(b.Not(conds[rng.IntN(8)]), b.Not(conds[rng.IntN(8)]), b.Ult(b.Mul(wide, b.BV(5, 3)), b.BV(5, rng.Uint64())))
		widened := s.widen(formula)
		if widened != formula {
			changed++
		}
		if m, _ := s.enumerate(b.Or(b.Xor(formula, widened), b.Xor(formula, s.probe(formula))), loneEnumerationBudget); m != nil {
			t.Fatalf("seed %d: %v changed its meaning", seed, formula)
		}
	}
	if changed < 100 {
		t.Errorf("only %d formulas were widened", changed)
	}
}

func TestTryingEachByteAgreesWithTheSolver(t *testing.T) {
	p, seen := withSolver(t), map[bool]int{}
	for seed := range uint64(150) {
		s := New(t.Context(), nil, nil)
		b, rng, sort := s.b, rand.New(rand.NewPCG(seed, 5)), smt.BV(24)
		read, base, at := b.Func("byte", smt.BV(2), sort), b.Var("base", sort), b.Var("at", sort)
		near := func() *smt.Term { return b.Add(base, b.BV(24, rng.Uint64N(4))) }
		inWord := func() *smt.Term { return b.Eq(b.Extract(at, 23, 1), b.Extract(near(), 23, 1)) }
		differs := func() *smt.Term { return b.Ne(b.Apply(read, at), b.Apply(read, near())) }
		formula := b.And(b.Or(inWord(), inWord(), b.Bool(seed%8 == 0)), differs(), differs(), b.Xor(inWord(), differs()), b.Implies(b.Bool(seed%2 == 0), b.Bit(base, 0)))
		want, err := p.Solve(t.Context(), formula)
		if got, decided := s.solveByBytes(formula); decided {
			if seen[got != nil]++; err != nil || (got == nil) != (want == nil) || got != nil && !got.Holds(formula) {
				t.Fatalf("seed %d: %v: got %v, want %v (%v)", seed, formula, got, want, err)
			}
		}
	}
	if min(seen[true], seen[false]) < 10 {
		t.Errorf("lopsided sample: %v", seen)
	}
}

func TestSubsumingKeepsAModel(t *testing.T) {
	changed := 0
	for seed := range uint64(1500) {
		s := New(t.Context(), nil, nil)
		b, rng := s.b, rand.New(rand.NewPCG(seed, 4))
		c, x, u, v := b.Var("c", smt.Bool), b.Var("x", smt.BV(2)), b.Var("u", smt.BV(2)), b.Var("v", smt.BV(2))
		terms := []*smt.Term{b.Ite(c, u, x), b.Ite(c, v, x), []*smt.Term{x, u, b.Ite(c, u, b.Not(x)), b.Ite(c, v, u)}[rng.IntN(4)]}
		atom := func() *smt.Term { return b.Ult(randomTerm(b, rng, terms, 1), randomTerm(b, rng, terms, 1)) }
		formula := b.And(atom(), b.Not(atom()), b.Or(atom(), b.Xor(c, b.Bool(rng.IntN(2) == 0))))
		smaller := s.subsume(formula)
		if smaller != formula {
			changed++
		}
		want, _ := s.enumerate(formula, loneEnumerationBudget)
		got, _ := s.enumerate(smaller, loneEnumerationBudget)
		if (got == nil) != (want == nil) || got != nil && !got.Holds(formula) {
			t.Fatalf("seed %d: %v became %v", seed, formula, smaller)
		}
	}
	if changed < 100 {
		t.Errorf("only %d formulas were changed", changed)
	}
}

func TestIntegersHaveTheModelsOfLinearVectors(t *testing.T) {
	p := withSolver(t)
	for seed := range uint64(120) {
		s := New(t.Context(), nil, []Step{Simplification})
		b, rng := s.b, rand.New(rand.NewPCG(seed, 3))
		var term func(depth int) *smt.Term
		leaves := []*smt.Term{b.Var("x", smt.BV(4)), b.Var("y", smt.BV(4))}
		term = func(depth int) *smt.Term {
			if depth == 0 {
				return leaves[rng.IntN(2)]
			}
			x, y, k := term(depth-1), term(depth-1), b.BV(4, rng.Uint64())
			return []*smt.Term{b.Add(x, y), b.Sub(x, y), b.Not(x), b.Mul(x, k), b.And(x, k), b.Or(x, k), b.SExt(b.Extract(x, 2, 1), 4),
				b.Concat(b.Extract(x, 3, 3), b.Extract(y, 2, 0)), b.Ite(b.Slt(x, y), x, k)}[rng.IntN(9)]
		}
		formula := b.And(b.Ult(term(2), term(1)), b.Eq(term(2), term(2)), b.Slt(term(1), term(1)))
		want, _ := s.enumerate(formula, loneEnumerationBudget)
		l := newLinearizer(b)
		linear := l.translate(formula)
		if got, err := p.Solve(t.Context(), b.And(linear, l.facts)); err != nil || (got == nil) != (want == nil) {
			t.Fatalf("seed %d: %v has a model as only one of vectors and integers (%v)", seed, formula, err)
		}
	}
}

func TestCommonBitsMayBeMadeOfTheirOwnOr(t *testing.T) {
	p := withSolver(t)
	for value, want := range map[uint64]bool{0x120: true, 0x121: false} {
		b := smt.NewBuilder(t.Context())
		x, mask := b.Var("x", smt.BV(64)), b.BV(64, 0xff0)
		common := b.And(b.Or(b.Not(b.Or(x, mask)), x), mask)
		if common != b.And(x, mask) {
			t.Fatalf("%v does not stand for the common bits", common)
		}
		l := newLinearizer(b)
		linear := l.translate(b.Ult(b.Sub(common, b.BV(64, value)), b.BV(64, 2)))
		if m, err := p.Solve(t.Context(), b.And(linear, l.facts)); err != nil || (m != nil) != want {
			t.Errorf("value %#x: got %v, %v", value, m, err)
		}
	}
}

func TestLemmasAreTrue(t *testing.T) {
	for width := 2; width <= 5; width++ {
		s := New(t.Context(), nil, []Step{Simplification})
		b := s.b
		x, y := b.Var("x", smt.BV(width)), b.Var("y", smt.BV(width))
		all := b.True()
		for _, op := range []func(x, y *smt.Term) *smt.Term{b.Mul, b.UDiv, b.SDiv, b.URem, b.SRem, b.UMulOverflows, b.SMulOverflows} {
			r := op(x, y)
			same := func(t *smt.Term) *smt.Term { return t }
			all = b.And(all, lemmas(b, r.Op(), x, y, r), undoesProduct(b, op(b.Mul(x, y), y), same), undoesDivision(b, r, same))
			// Operands that are extended from a few bits meet the lemma about the range of a product.
			narrow := func(t *smt.Term) *smt.Term { return b.SExt(b.ZExt(t, width/2), width) }
			all = b.And(all, lemmas(b, r.Op(), narrow(x), narrow(y), op(narrow(x), narrow(y))))
		}
		if m, decided := s.enumerate(b.Not(all), loneEnumerationBudget); m != nil || !decided {
			t.Errorf("width %d: a lemma fails, or could not be decided", width)
		}
	}
}
