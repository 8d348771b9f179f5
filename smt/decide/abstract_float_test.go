package decide

import (
	"math/rand/v2"
	"testing"

	"github.com/assay-tv/assay/internal/testtool"
	"github.com/assay-tv/assay/smt"
	"github.com/assay-tv/assay/smt/solver"
)

// A false lemma would be a false proof. In a format of six bits, samples reach every corner.
func TestFloatLemmasHold(t *testing.T) {
	const f, wide = smt.FloatFormat(3<<7 | 2), smt.FloatFormat(4<<7 | 3)
	rng := rand.New(rand.NewPCG(1, 2))
	for r := range smt.Rounding(5) {
		b := smt.NewPlainBuilder(t.Context())
		x, y, z := b.Var("x", smt.BV(6)), b.Var("y", smt.BV(6)), b.Var("z", smt.BV(6))
		var floats []*smt.Term
		for _, v := range [][3]*smt.Term{{x, y, z}, {y, x, b.FNeg(z)}, {b.FNeg(x), y, z}, {b.FNeg(y), b.FNeg(x), z}, {z, x, y}} {
			x, y, z := v[0], v[1], v[2]
			floats = append(floats, b.FAdd(f, r, x, y), b.FMul(f, r, x, y), b.FDiv(f, r, x, y), b.FMA(f, r, x, y, z), b.FSqrt(f, r, x),
				b.FRem(f, x, y), b.FRound(f, r, x), b.FScale(f, r, x, y), b.FFromInt(f, r, x, true), b.FFromInt(f, r, x, false),
				b.FConvert(wide, f, r, x), b.FConvert(f, wide, r, b.Concat(x, b.ZExt(y, 2))))
		}
		program := smt.Compile(floatFacts(b, floats, func(t *smt.Term) *smt.Term { return t }))
		for i := range uint64(1 << 11) {
			values := map[*smt.Term]uint64{x: i % 64, y: i / 64, z: rng.Uint64N(64)}
			if !program.Run(func(i int, _ []smt.Value) smt.Value { return smt.Uint(values[program.Leaves()[i]]) }).Bool() {
				t.Fatalf("rounding %d: a lemma fails at %v", r, values)
			}
		}
	}
}

func TestFloatAbstractionIsRefinedUntilItDecides(t *testing.T) {
	path, err := solver.Find("")
	if err != nil {
		testtool.Missing(t, err)
	}
	pool := solver.NewPool(path, 1024)
	defer pool.Close()
	for _, without := range [][]Step{nil, {Abstraction, Simulation}} {
		s := New(t.Context(), pool, without)
		const f, r = smt.Half, smt.NearestEven
		b := s.b
		x, y := b.Var("x", smt.BV(16)), b.Var("y", smt.BV(16))
		times := func(x *smt.Term, v float64) *smt.Term { return b.FMul(f, r, x, b.FConst(f, v)) }
		for name, c := range map[string]struct {
			formula  *smt.Term
			hasModel bool
		}{
			"a difference has the sign of the comparison": {b.Ne(b.FLt(f, b.FSub(f, r, x, y), b.FConst(f, 0)), b.FLt(f, x, y)), false},
			"infinities have no difference":               {b.Ne(b.FLe(f, b.FSub(f, r, x, y), b.FConst(f, 0)), b.FLe(f, x, y)), true},
			"doubling is exact":                           {b.Ne(times(times(x, 2), 4), times(x, 8)), false},
			"halving is not":                              {b.Ne(times(times(x, 0.5), 0.25), times(x, 0.125)), true},
		} {
			if m, err := s.solve(c.formula); err != nil || (m != nil) != c.hasModel || m != nil && !m.Holds(c.formula) {
				t.Errorf("%s, without %v: got %v, %v", name, without, m, err)
			}
		}
	}
}
