package proofs

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/assay-tv/assay/internal/testtool"
	"github.com/assay-tv/assay/proofs/goal"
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

func formula(encode func(b *smt.Builder) *semantics.Problem) goal.Goal {
	return goal.Formula{Encode: func(b *smt.Builder) (*semantics.Problem, error) { return encode(b), nil }}
}

func prove(t *testing.T, p *Prover, encode func(b *smt.Builder) *semantics.Problem) Result {
	return p.Prove(t.Context(), formula(encode))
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

// wins decides the quantifiers by brute force: the source owns the odd variables.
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

func TestQuantifiersAgreeWithBruteForce(t *testing.T) {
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
			loop := &semantics.Loop{Name: "loop", Active: b.True(), Candidates: []semantics.Fact{{Text: "j = i", Holds: b.Eq(i, j)}, {Text: "j = 2i", Holds: twice}}}
			nextI, nextJ := b.Add(i, b.BV(16, 1)), b.Add(j, b.BV(16, stride))
			loop.Entries = []*semantics.Arrival{{Taken: b.True(), Excused: b.False(), Facts: []*smt.Term{b.True(), b.True()}}}
			loop.Backs = []*semantics.Arrival{{Known: []*semantics.Loop{loop}, Taken: b.Ne(i, n), Excused: b.False(),
				Facts: []*smt.Term{b.Eq(nextI, nextJ), b.Eq(nextJ, b.Add(nextI, nextI))}}}
			p := claim(b.Implies(b.Eq(i, n), twice))
			p.Loops = []*semantics.Loop{loop}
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
			p.Lemma = func(m *smt.Model) *smt.Term { return b.Ne(x, b.Const(x.Sort(), m.Eval(x))) }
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

func TestAFormulaThatIsCutShortProvesNothing(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	r := (&Prover{}).Prove(ctx, formula(func(b *smt.Builder) *semantics.Problem {
		cancel()
		return claim(b.Var("p", smt.Bool))
	}))
	if r.Verdict != Unknown || r.Reason != "interrupted" {
		t.Errorf("got %+v", r)
	}
}

func TestTheReasonDoesNotDependOnTheModel(t *testing.T) {
	// Every x above 99 fails. Whichever x is found first has one of the two parities, and does not need it.
	provers := []*Prover{{}, {Without: []Step{Simulation}}, {Solver: withSolver(t).Solver, Without: OptionalSteps()}}
	for _, p := range provers {
		for parity := range uint64(2) {
			for _, c := range []struct {
				order []string
				want  string
			}{{[]string{"parity", "large"}, "large"}, {[]string{"large", "parity"}, "large"}, {[]string{"parity", "other parity"}, "parity"}} {
				r := prove(t, p, func(b *smt.Builder) *semantics.Problem {
					x := b.Var("x", smt.BV(8))
					hasParity := b.Eq(b.And(x, b.BV(8, 1)), b.BV(8, parity))
					used := map[string]*smt.Term{"parity": hasParity, "other parity": b.Not(hasParity), "large": b.Ult(b.BV(8, 50), x)}
					problem := claim(b.Ult(x, b.BV(8, 100)))
					for _, name := range c.order {
						problem.Approximations = append(problem.Approximations, semantics.Approximation{Used: used[name], Reason: name})
					}
					return problem
				})
				if r.Verdict != Unknown || r.Reason != c.want {
					t.Errorf("%q without %v: got %v (%s), want the reason %q", c.order, p.Without, r.Verdict, r.Reason, c.want)
				}
			}
		}
	}
}
