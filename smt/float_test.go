package smt_test

import (
	"maps"
	"math"
	"math/big"
	"math/rand/v2"
	"os/exec"
	"slices"
	"testing"

	"github.com/assay-tv/assay/smt"
	"github.com/assay-tv/assay/smt/solver"
)

// Formats small enough for random values to hit every corner.
const (
	tiny  smt.FloatFormat = 3<<7 | 2
	small smt.FloatFormat = 4<<7 | 3
)

// floatOp builds one operation whose operands and result have format f.
type floatOp func(b *smt.Builder, f smt.FloatFormat, r smt.Rounding, x, y, z *smt.Term) *smt.Term

func floatOps() map[string]floatOp {
	type (
		B = *smt.Builder
		F = smt.FloatFormat
		R = smt.Rounding
		T = *smt.Term
	)
	via := func(g F) floatOp {
		return func(b B, f F, r R, x, _, _ T) T { return b.FConvert(f, g, r, b.FConvert(g, f, r, x)) }
	}
	return map[string]floatOp{
		"add":      func(b B, f F, r R, x, y, _ T) T { return b.FAdd(f, r, x, y) },
		"sub":      func(b B, f F, r R, x, y, _ T) T { return b.FSub(f, r, x, y) },
		"mul":      func(b B, f F, r R, x, y, _ T) T { return b.FMul(f, r, x, y) },
		"div":      func(b B, f F, r R, x, y, _ T) T { return b.FDiv(f, r, x, y) },
		"fma":      func(b B, f F, r R, x, y, z T) T { return b.FMA(f, r, x, y, z) },
		"sqrt":     func(b B, f F, r R, x, _, _ T) T { return b.FSqrt(f, r, x) },
		"rem":      func(b B, f F, _ R, x, y, _ T) T { return b.FRem(f, x, y) },
		"round":    func(b B, f F, r R, x, _, _ T) T { return b.FRound(f, r, x) },
		"scale":    func(b B, f F, r R, x, y, _ T) T { return b.FScale(f, r, x, b.ZExt(y, 6)) },
		"narrow":   via(tiny),
		"widen":    via(smt.Single),
		"signed":   func(b B, f F, r R, x, _, _ T) T { return b.FFromInt(f, r, b.SExt(x, 2*f.Width()), true) },
		"unsigned": func(b B, f F, r R, x, _, _ T) T { return b.FFromInt(f, r, b.ZExt(x, 2*f.Width()), false) },
		"exact":    func(b B, f F, r R, x, _, _ T) T { return b.FConvert(f, smt.Half, r, b.FFromInt(smt.Half, r, x, true)) },
		"promoted": func(b B, f F, r R, x, y, z T) T {
			const g = smt.Half
			x, y = b.FConvert(g, f, r, x), b.FConvert(g, f, r, y)
			wide := []T{b.FAdd(g, 0, x, y), b.FMul(g, 0, x, y), b.FDiv(g, 0, x, y), b.FSqrt(g, 0, x), b.FRem(g, x, y)}
			return b.FConvert(f, g, smt.NearestEven, wide[r])
		},
		"promoted choice": func(b B, f F, r R, x, y, _ T) T {
			const g = smt.Half
			return b.FConvert(f, g, r, b.FMaximum(g, b.FConvert(g, f, r, x), b.FConvert(g, f, r, y)))
		},
		"round trip": func(b B, f F, r R, x, _, _ T) T {
			n, fits := b.FToInt(f, r, b.FFromInt(f, r, b.ZExt(x, 5), true), 3, r%2 == 0)
			return b.ZExt(b.Concat(n, b.FromBool(fits)), f.Width())
		},
		"integers": func(b B, f F, r R, x, y, _ T) T {
			return b.FAdd(f, r, b.FFromInt(f, r, b.ZExt(x, 4), false), b.FFromInt(f, r, b.ZExt(y, 5), true))
		},
		"nan":     func(b B, f F, _ R, x, y, _ T) T { return b.FWithNaN(f, x, y) },
		"neg":     func(b B, _ F, _ R, x, _, _ T) T { return b.FNeg(x) },
		"abs":     func(b B, _ F, _ R, x, _, _ T) T { return b.FAbs(x) },
		"select":  func(b B, f F, _ R, x, y, z T) T { return b.Ite(b.FLe(f, x, y), y, z) },
		"minimum": func(b B, f F, _ R, x, y, _ T) T { return b.FMinimum(f, x, y) },
		"int":     func(b B, f F, r R, x, _, _ T) T { n, _ := b.FToInt(f, r, x, f.Width(), true); return n },
	}
}

// floatSample favours values on which operations interact: edges, and nearby exponents.
func floatSample(rng *rand.Rand, f smt.FloatFormat) smt.Value {
	top := int64(2*f.Bias() + 1)
	field := []int64{0, 1, top, top - 1, rng.Int64N(top), top / 2, top/2 + rng.Int64N(3), top/2 - rng.Int64N(3)}[rng.IntN(8)]
	frac := uint(f.FractionBits())
	fraction := new(big.Int).Lsh(new(big.Int).SetUint64(rng.Uint64()), 64)
	fraction.Rsh(fraction.Or(fraction, new(big.Int).SetUint64(rng.Uint64())), 128-frac)
	if cut := uint(rng.IntN(int(frac) + 1)); rng.IntN(2) == 0 {
		fraction.Lsh(fraction.Rsh(fraction, cut), cut)
	} else if rng.IntN(3) == 0 {
		fraction.SetInt64(rng.Int64N(2))
	}
	n := big.NewInt(field + rng.Int64N(2)*(top+1))
	return smt.FromBig(smt.BV(f.Width()), n.Or(n.Lsh(n, frac), fraction))
}

func randomFloatTerm(b *smt.Builder, rng *rand.Rand, ops []floatOp, vars []*smt.Term, depth int) *smt.Term {
	switch n := rng.IntN(12); {
	case depth > 0 && n < 9:
		operand := func() *smt.Term { return randomFloatTerm(b, rng, ops, vars, depth-1) }
		return ops[rng.IntN(len(ops))](b, small, smt.Rounding(rng.IntN(5)), operand(), operand(), operand())
	case n%3 == 0:
		return b.FConst(small, []float64{0, math.Copysign(0, -1), 1, -1, 2, 0.25, 3, math.NaN(), math.Inf(1)}[rng.IntN(9)])
	case n == 1:
		return b.Ite(b.FSign(vars[0]), b.FConst(small, 3), b.FConst(small, -0.5))
	}
	return vars[rng.IntN(2)]
}

// checkFloatRules compares random terms with and without rewriting, and counts the rules that fire.
func checkFloatRules(t *testing.T, fired map[string]int) {
	var ops []floatOp
	for _, name := range slices.Sorted(maps.Keys(floatOps())) {
		ops = append(ops, floatOps()[name])
	}
	for seed := range uint64(3000) {
		builders := [2]*smt.Builder{smt.NewBuilder(t.Context()), smt.NewPlainBuilder(t.Context())}
		builders[0].OnRule(func(name string) { fired[name]++ })
		var vars [2][]*smt.Term
		var terms [2]*smt.Term
		for i, b := range builders {
			vars[i] = []*smt.Term{b.Var("x", smt.BV(8)), b.Var("y", smt.BV(8))}
			terms[i] = randomFloatTerm(b, rand.New(rand.NewPCG(seed, 1)), ops, vars[i], 1+int(seed%3))
		}
		rng := rand.New(rand.NewPCG(seed, 2))
		for range 12 {
			m, x, y := &smt.Model{}, floatSample(rng, small), floatSample(rng, small)
			for _, v := range vars {
				m.Set(v[0], x)
				m.Set(v[1], y)
			}
			if got, want := m.Eval(terms[0]), m.Eval(terms[1]); !got.Equal(want) {
				t.Fatalf("seed %d: %v became %v; at %v, %v that is %v, not %v", seed, terms[1], terms[0], x, y, got, want)
			}
		}
	}
}

// TestFloatsAgreeWithHardware computes in Quad, which has no fast path, and
// narrows: with over twice the precision, that rounds as the hardware does.
func TestFloatsAgreeWithHardware(t *testing.T) {
	b, rng, ops := smt.NewBuilder(t.Context()), rand.New(rand.NewPCG(1, 2)), floatOps()
	const f, near = smt.Double, smt.NearestEven
	for range 3000 {
		p, q := b.Const(smt.BV(64), floatSample(rng, f)), b.Const(smt.BV(64), floatSample(rng, f))
		x, y := math.Float64frombits(p.Value().Uint64()), math.Float64frombits(q.Value().Uint64())
		expect := func(name string, got *smt.Term, want float64) {
			if got != b.FConst(f, want) || !math.IsNaN(want) && got.Value().Uint64() != math.Float64bits(want) {
				t.Fatalf("%s of %x and %x is %#x, not %x", name, x, y, got.Value().Uint64(), want)
			}
		}
		wideX, wideY := b.FConvert(smt.Quad, f, near, p), b.FConvert(smt.Quad, f, near, q)
		for name, want := range map[string]float64{"add": x + y, "sub": x - y, "mul": x * y, "div": x / y, "sqrt": math.Sqrt(x), "rem": math.Mod(x, y)} {
			expect(name, ops[name](b, f, near, p, q, nil), want)
			expect(name, b.FConvert(f, smt.Quad, near, ops[name](b, smt.Quad, near, wideX, wideY, nil)), want)
		}
		for r, round := range []func(float64) float64{math.RoundToEven, math.Round, math.Trunc, math.Ceil, math.Floor} {
			expect("round", b.FRound(f, smt.Rounding(r), p), round(x))
			n, fits := b.FToInt(f, smt.Rounding(r), p, 8, true)
			if want := round(x); fits.IsTrue() != (want >= -128 && want <= 127) || !math.IsNaN(x) && int8(n.Value().Uint64()) != int8(min(max(want, -128), 127)) {
				t.Fatalf("%x rounds to the integer %v (%v)", x, n, fits)
			}
		}
		expect("signed", b.FFromInt(f, near, p, true), float64(int64(math.Float64bits(x))))
		expect("unsigned", b.FFromInt(f, near, p, false), float64(math.Float64bits(x)))
		expect("narrow", b.FConvert(f, smt.Single, near, b.FConvert(smt.Single, smt.Quad, near, wideX)), float64(float32(x)))
		if !math.IsNaN(x + y - y) {
			expect("minimum", b.FMinimum(f, p, q), min(x, y))
			expect("maximum", b.FMaximumNumber(f, p, q), max(x, y))
		}
		if b.FLt(f, p, q).IsTrue() != (x < y) || b.FLe(f, p, q).IsTrue() != (x <= y) || b.FEq(f, p, q).IsTrue() != (x == y) {
			t.Fatalf("%x and %x compare wrongly", x, y)
		}
	}
}

func TestFloatsAgreeWithTheSolvers(t *testing.T) {
	for _, name := range []string{"z3", "cvc5"} {
		path, err := exec.LookPath(name)
		if err != nil {
			continue
		}
		pool := solver.NewPool(path, 1024)
		defer pool.Close()
		for _, opName := range []string{"sub", "nan"} {
			b, op := smt.NewPlainBuilder(t.Context()), floatOps()[opName]
			x, y, z := b.Var("x", smt.BV(6)), b.FConst(tiny, 1.25), b.FConst(tiny, -0.5)
			result, differs := op(b, tiny, smt.NearestEven, x, y, z), b.False()
			for i := range uint64(64) {
				differs = b.Or(differs, b.And(b.Eq(x, b.BV(6, i)), b.Ne(result, op(b, tiny, smt.NearestEven, b.BV(6, i), y, z))))
			}
			if m, err := pool.Solve(t.Context(), differs); m != nil || err != nil {
				t.Errorf("%s computes other values for %s (%v)", name, opName, err)
			}
		}
	}
}

func lower(b *smt.Builder, t *smt.Term) *smt.Term {
	var rw func(*smt.Term) *smt.Term
	rw = b.Rewriter(func(t *smt.Term) *smt.Term {
		if !t.Op().IsFloat() {
			return nil
		}
		var args []*smt.Term
		for _, a := range t.Args() {
			args = append(args, rw(a))
		}
		return b.Circuit(t, args...)
	})
	return rw(t)
}

func TestCircuitsAgreeWithTheEvaluator(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 6))
	for name, op := range floatOps() {
		for _, f := range []smt.FloatFormat{tiny, small, smt.Half, smt.BFloat, smt.Double, smt.Quad} {
			for r := range smt.Rounding(5) {
				if f.Width() > 8 && r != smt.NearestEven {
					break
				}
				b, s := smt.NewBuilder(t.Context()), smt.BV(f.Width())
				term := op(b, f, r, b.Var("x", s), b.Var("y", s), b.Var("z", s))
				program := smt.Compile(b.Ne(term, lower(b, term)))
				for range 8000/f.Width()/f.Width() + 20 {
					var values []smt.Value
					if program.Run(func(i int, _ []smt.Value) smt.Value { values = append(values, floatSample(rng, f)); return values[i] }).Bool() {
						t.Errorf("%s, format %d, rounding %d: wrong at %v", name, f, r, values)
						break
					}
				}
			}
		}
	}
}
