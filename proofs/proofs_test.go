package proofs

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/assay-tv/assay/internal/testtool"
	"github.com/assay-tv/assay/semantics"
	"github.com/assay-tv/assay/smt"
	"github.com/assay-tv/assay/smt/solver"
)

func withSolver(t *testing.T) *Prover {
	path, err := solver.Find("")
	if err != nil {
		testtool.Missing(t, err)
	}
	pool := solver.NewPool(path, 1024)
	t.Cleanup(pool.Close)
	return &Prover{Solver: pool}
}

func claim(holds *smt.Term) *semantics.Problem {
	return &semantics.Problem{
		Segment: semantics.Segment{Obligations: []semantics.Obligation{{Failure: "it fails", Holds: holds}}},
		Explain: func(semantics.Witness) (*semantics.Counterexample, error) { return &semantics.Counterexample{}, nil },
	}
}

func stage(encode func(b *smt.Builder) *semantics.Problem) semantics.Stage {
	return semantics.Stage{Encode: func(b *smt.Builder) (*semantics.Problem, error) { return encode(b), nil }}
}

func prove(t *testing.T, p *Prover, encode func(b *smt.Builder) *semantics.Problem) Result {
	return p.Prove(t.Context(), semantics.Plan{stage(encode)})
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

// wins plays the game by brute force: the source owns the odd variables.
func wins(m *smt.Model, vars []*smt.Term, good *smt.Term) bool {
	if len(vars) == 0 {
		return m.Holds(good)
	}
	source := len(vars)%2 == 1
	for v := range uint64(1) << vars[0].Width() {
		if m.Set(vars[0], smt.Uint(v)); wins(m, vars[1:], good) == source {
			return source
		}
	}
	return !source
}

func TestGamesAgreeWithBruteForce(t *testing.T) {
	seen := map[Verdict]int{}
	for seed := range uint64(1500) {
		want := Refuted
		r := prove(t, &Prover{}, func(b *smt.Builder) *semantics.Problem {
			rng := rand.New(rand.NewPCG(seed, 0))
			s := smt.BV(2)
			input, early, targetLate, late := b.Var("x", s), b.Var("e", s), b.Var("t", s), b.Var("l", s)
			good := b.Eq(randomTerm(b, rng, []*smt.Term{input, early, late}, 2), randomTerm(b, rng, []*smt.Term{input, targetLate}, 2))
			if wins(&smt.Model{}, []*smt.Term{input, early, targetLate, late}, good) {
				want = Proved
			}
			p := claim(good)
			p.Inputs, p.Late = []*smt.Term{input}, []*smt.Term{targetLate}
			p.Choices = []semantics.Choice{{Var: early, Candidates: []*smt.Term{targetLate, late, input}}, {Var: late, Late: true}}
			return p
		})
		if seen[want]++; r.Verdict != want {
			t.Fatalf("seed %d: got %v (%s), want %v", seed, r.Verdict, r.Reason, want)
		}
	}
	if seen[Proved] < 100 || seen[Refuted] < 100 {
		t.Errorf("lopsided sample: %v", seen)
	}
}

func TestSplittingKeepsTheModels(t *testing.T) {
	for seed := range uint64(2000) {
		s := (&Prover{}).newSession(t.Context())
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
		s := (&Prover{}).newSession(t.Context())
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

func TestLongMultiplicationIsAProduct(t *testing.T) {
	for shift, want := range map[uint64]Verdict{32: Proved, 31: Refuted} {
		r := prove(t, &Prover{}, func(b *smt.Builder) *semantics.Problem {
			x, y, half := b.Var("x", smt.BV(64)), b.Var("y", smt.BV(64)), b.BV(64, 32)
			xLow, yLow := b.And(x, b.BV(64, 1<<32-1)), b.And(y, b.BV(64, 1<<32-1))
			middle := b.Add(b.Mul(b.LShr(x, half), yLow), b.Mul(xLow, b.LShr(y, half)))
			return claim(b.Eq(b.Add(b.Mul(xLow, yLow), b.Shl(middle, b.BV(64, shift))), b.Mul(x, y)))
		})
		if r.Verdict != want {
			t.Errorf("shift %d: got %v (%s)", shift, r.Verdict, r.Reason)
		}
	}
}

func TestDividingAProductShowsItsOverflow(t *testing.T) {
	for signed, want := range map[bool]Verdict{false: Proved, true: Refuted} {
		r := prove(t, &Prover{}, func(b *smt.Builder) *semantics.Problem {
			x, y := b.Var("x", smt.BV(64)), b.Var("y", smt.BV(64))
			overflows := b.Ite(b.Bool(signed), b.SMulOverflows(x, y), b.UMulOverflows(x, y))
			return claim(b.Or(b.IsZero(x), b.Eq(overflows, b.Ne(b.UDiv(b.Mul(x, y), x), y))))
		})
		if r.Verdict != want {
			t.Errorf("signed %v: got %v (%s)", signed, r.Verdict, r.Reason)
		}
	}
}

func TestTryingEachByteAgreesWithTheSolver(t *testing.T) {
	p, seen := withSolver(t), map[bool]int{}
	for seed := range uint64(150) {
		s := (&Prover{}).newSession(t.Context())
		b, rng, sort := s.b, rand.New(rand.NewPCG(seed, 5)), smt.BV(24)
		read, base, at := b.Func("byte", smt.BV(2), sort), b.Var("base", sort), b.Var("at", sort)
		near := func() *smt.Term { return b.Add(base, b.BV(24, rng.Uint64N(4))) }
		inWord := func() *smt.Term { return b.Eq(b.Extract(at, 23, 1), b.Extract(near(), 23, 1)) }
		differs := func() *smt.Term { return b.Ne(b.Apply(read, at), b.Apply(read, near())) }
		formula := b.And(b.Or(inWord(), inWord(), b.Bool(seed%8 == 0)), differs(), differs(), b.Xor(inWord(), differs()), b.Implies(b.Bool(seed%2 == 0), b.Bit(base, 0)))
		want, err := p.Solver.Solve(t.Context(), formula)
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
		s := (&Prover{}).newSession(t.Context())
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
		s := (&Prover{Without: []Step{Simplification}}).newSession(t.Context())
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
		if got, err := p.Solver.Solve(t.Context(), b.And(linear, l.facts)); err != nil || (got == nil) != (want == nil) {
			t.Fatalf("seed %d: %v has a model as only one of vectors and integers (%v)", seed, formula, err)
		}
	}
}

func TestIntegerArgumentsStayDistinct(t *testing.T) {
	p := withSolver(t)
	for second, want := range map[int64]Verdict{1: Proved, 2: Refuted} {
		r := prove(t, p, func(b *smt.Builder) *semantics.Problem {
			sort := smt.BV(64)
			f, x, y, z := b.Func("f", sort, sort, smt.Int), b.Var("x", sort), b.Var("y", sort), b.Var("z", sort)
			low, high := b.Apply(f, x, b.Int(1)), b.Apply(f, x, b.Int(second))
			rare := b.Eq(b.Add(low, z), b.BV(64, 0x123456789abcdef))
			return claim(b.Not(b.And(b.Ult(low, y), b.Ult(y, z), b.Ult(z, high), rare)))
		})
		if r.Verdict != want {
			t.Errorf("argument %d: got %v (%s)", second, r.Verdict, r.Reason)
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
		if m, err := p.Solver.Solve(t.Context(), b.And(linear, l.facts)); err != nil || (m != nil) != want {
			t.Errorf("value %#x: got %v, %v", value, m, err)
		}
	}
}

func TestLemmasAreTrue(t *testing.T) {
	for width := 2; width <= 5; width++ {
		r := prove(t, &Prover{Without: []Step{Simplification}}, func(b *smt.Builder) *semantics.Problem {
			x, y := b.Var("x", smt.BV(width)), b.Var("y", smt.BV(width))
			all := b.True()
			for _, op := range []func(x, y *smt.Term) *smt.Term{b.Mul, b.UDiv, b.SDiv, b.URem, b.SRem, b.UMulOverflows, b.SMulOverflows} {
				r := op(x, y)
				all = b.And(all, lemmas(b, r.Op(), x, y, r), undoesProduct(b, op(b.Mul(x, y), y), func(t *smt.Term) *smt.Term { return t }))
			}
			return claim(all)
		})
		if r.Verdict != Proved {
			t.Errorf("width %d: %v %s", width, r.Verdict, r.Reason)
		}
	}
}

func TestChoicesAreSolvedForAtFullWidth(t *testing.T) {
	for factor, want := range map[uint64]Verdict{3: Proved, 2: Refuted} {
		r := prove(t, withSolver(t), func(b *smt.Builder) *semantics.Problem {
			x, y, u := b.Var("x", smt.BV(64)), b.Var("y", smt.BV(64)), b.Var("u", smt.BV(64))
			p := claim(b.Eq(b.Xor(b.Add(b.Mul(u, b.BV(64, factor)), x), y), b.And(x, y)))
			p.Choices = []semantics.Choice{{Var: u}}
			return p
		})
		if r.Verdict != want {
			t.Errorf("factor %d: got %v (%s)", factor, r.Verdict, r.Reason)
		}
	}
}

func TestInductionKeepsOnlyWhatIsPreserved(t *testing.T) {
	for stride, want := range map[uint64]Verdict{2: Proved, 3: Unknown} {
		r := prove(t, withSolver(t), func(b *smt.Builder) *semantics.Problem {
			i, j, n := b.Var("i", smt.BV(16)), b.Var("j", smt.BV(16)), b.Var("n", smt.BV(16))
			twice := b.Eq(j, b.Add(i, i))
			cut := &semantics.Cut{Name: "loop", State: []*smt.Term{i, j}, Segment: claim(b.Implies(b.Eq(i, n), twice)).Segment,
				Candidates: []semantics.Fact{{Text: "j = i", Holds: b.Eq(i, j)}, {Text: "j = 2i", Holds: twice}}}
			cut.Edges = []semantics.Edge{{To: cut, Taken: b.Ne(i, n), Values: []*smt.Term{b.Add(i, b.BV(16, 1)), b.Add(j, b.BV(16, stride))}}}
			p := claim(b.True())
			p.Cuts, p.Edges = []*semantics.Cut{cut}, []semantics.Edge{{To: cut, Taken: b.True(), Values: []*smt.Term{b.BV(16, 0), b.BV(16, 0)}}}
			return p
		})
		if r.Verdict != want || want == Proved && !slices.Equal(r.Invariants[0].Facts, []string{"j = 2i"}) {
			t.Errorf("stride %d: got %+v", stride, r)
		}
	}
}

func TestWhatLimitsAVerdict(t *testing.T) {
	type edit func(b *smt.Builder, p *semantics.Problem, x *smt.Term)
	for name, c := range map[string]struct {
		holds  bool
		edit   edit
		want   Verdict
		reason string
	}{
		"reachable bound": {true, func(b *smt.Builder, p *semantics.Problem, x *smt.Term) {
			p.Bound = &semantics.Bound{Exceeded: b.IsZero(x), Reason: "far"}
		}, Bounded, "far"},
		"unreachable bound": {true, func(b *smt.Builder, p *semantics.Problem, x *smt.Term) {
			p.Assume, p.Bound = b.NonZero(x), &semantics.Bound{Exceeded: b.IsZero(x)}
		}, Proved, ""},
		"approximation everywhere": {false, func(b *smt.Builder, p *semantics.Problem, x *smt.Term) {
			p.Approximations = []semantics.Approximation{{Used: b.NonZero(x), Reason: "rough"}}
		}, Unknown, "rough"},
		"approximation somewhere": {false, func(b *smt.Builder, p *semantics.Problem, x *smt.Term) {
			p.Approximations = []semantics.Approximation{{Used: b.Ne(x, b.BV(8, 77))}}
		}, Refuted, "it fails"},
		"too few inputs":      {true, func(_ *smt.Builder, p *semantics.Problem, _ *smt.Term) { p.Scope = semantics.RefutesOnly }, Unknown, ""},
		"too many behaviours": {false, func(_ *smt.Builder, p *semantics.Problem, _ *smt.Term) { p.Scope = semantics.ProvesOnly }, Unknown, "it fails"},
		"sharpened": {false, func(b *smt.Builder, p *semantics.Problem, x *smt.Term) {
			p.Sharpen = func(m *smt.Model) *smt.Term { return b.Ne(x, b.Const(x.Sort(), m.Eval(x))) }
		}, Proved, ""},
		"failed replay": {false, func(_ *smt.Builder, p *semantics.Problem, _ *smt.Term) {
			p.Explain = func(semantics.Witness) (*semantics.Counterexample, error) { return nil, errors.New("not real") }
		}, Unknown, "not real"},
		"panic": {true, func(*smt.Builder, *semantics.Problem, *smt.Term) { panic("oops") }, Unknown, "internal error"},
	} {
		r := prove(t, &Prover{}, func(b *smt.Builder) *semantics.Problem {
			x := b.Var("x", smt.BV(8))
			p := claim(b.Or(b.Bool(c.holds), b.IsZero(x)))
			c.edit(b, p, x)
			return p
		})
		if r.Verdict != c.want || !strings.Contains(r.Reason, c.reason) {
			t.Errorf("%s: got %v (%s)", name, r.Verdict, r.Reason)
		}
	}
}

func TestAStageThatIsCutShortProvesNothing(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	r := (&Prover{}).Prove(ctx, semantics.Plan{stage(func(b *smt.Builder) *semantics.Problem {
		cancel()
		return claim(b.Var("p", smt.Bool))
	})})
	if r.Verdict != Unknown || r.Reason != "interrupted" {
		t.Errorf("got %+v", r)
	}
}
