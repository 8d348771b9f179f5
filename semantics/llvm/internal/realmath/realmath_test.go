package realmath

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestAgreesWithGoOnOrdinaryOperands(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for name, f := range functions() {
		for i := range 16 {
			x := []float64{random.NormFloat64() * 3, random.NormFloat64() * 3}
			if i%2 == 0 {
				x[1] = math.Ceil(x[1]*x[1]) + 1
			}
			got, want := f.At(x...), f.special(x)
			if math.IsNaN(got) != math.IsNaN(want) || math.Abs(got-want) > 1e-12*math.Abs(want) {
				t.Errorf("%s%v is %v, want about %v", name, x, got, want)
			}
		}
	}
}

// Arithmetic on doubles is correctly rounded too, so these must agree in every bit.
func TestPowersAreCorrectlyRounded(t *testing.T) {
	random, pow := rand.New(rand.NewPCG(3, 4)), Named("pow")
	for range 50 {
		x := math.Float64frombits(random.Uint64N(0x7FF << 52))
		for y, want := range map[float64]float64{2: x * x, -1: 1 / x, 0.5: math.Sqrt(x)} {
			if got := pow.At(x, y); got != want {
				t.Errorf("pow(%v, %v) is %v, want %v", x, y, got, want)
			}
		}
	}
}

func TestHardOperands(t *testing.T) {
	const tiny = math.SmallestNonzeroFloat64
	for _, c := range []struct {
		name    string
		x, want float64
	}{
		{"cosh", 710, 1.1169973830808555e308}, {"sinh", -710, -1.1169973830808555e308}, {"cosh", 711, math.Inf(1)},
		{"log10", 1000, 3}, {"log", tiny, -744.4400719213812}, {"log", 1, 0}, {"log2", 0.125, -3}, {"cbrt", -27, -3},
		{"sin", 1e22, -0.8522008497671888}, {"sin", math.Pi, 1.2246467991473532e-16}, {"expm1", tiny, tiny},
		{"acos", 1, 0}, {"acos", -1, math.Pi}, {"asin", -1, -math.Pi / 2}, {"atanh", -1, math.Inf(-1)}, {"log1p", -1, math.Inf(-1)},
	} {
		if got := Named(c.name).At(c.x); got != c.want {
			t.Errorf("%s(%v) is %v, want %v", c.name, c.x, got, c.want)
		}
	}
}

func TestExtremeOperandsGiveNaNOnlyOutsideTheDomain(t *testing.T) {
	extremes := []float64{1, -1, math.MaxFloat64, -math.MaxFloat64, math.SmallestNonzeroFloat64, -math.SmallestNonzeroFloat64}
	for name, f := range functions() {
		for _, x := range extremes {
			for _, y := range extremes {
				if got, want := f.At(x, y), f.special([]float64{x, y}); math.IsNaN(got) != math.IsNaN(want) {
					t.Errorf("%s(%v, %v) is %v, want %v", name, x, y, got, want)
				}
			}
		}
	}
}
