// Package realmath evaluates the functions of math.h, correctly rounded to double precision.
//
// Go's math package is right about infinities, NaNs and zeros, and is used for those. Elsewhere it
// can be off by many units in the last place, and it overflows too early.
package realmath

import (
	"math"
	"math/big"
	"sync"
)

// precision leaves some 200 good bits after the worst cancellation: that of reducing
// the largest double by 2π, or of subtracting 1 from the exponential of the smallest.
const precision = 1344

// A Function takes one or two operands.
type Function struct {
	special func(x []float64) float64
	general func(x []*big.Float) *big.Float // for finite, nonzero operands inside the domain
}

// Named returns the function that math.h has under a name. It panics if there is none here.
func Named(name string) Function {
	f, ok := functions()[name]
	if !ok {
		panic("realmath: no function " + name)
	}
	return f
}

// At returns the double that is nearest to the function's value.
func (f Function) At(x ...float64) float64 {
	rough := f.special(x)
	exact := make([]*big.Float, len(x))
	for i, v := range x {
		if v == 0 || math.IsInf(v, 0) || math.IsNaN(v) || math.IsNaN(rough) {
			return rough
		}
		exact[i] = number(v)
	}
	// Dropping the inexact bits first lets a value that lies halfway between two doubles round to even.
	result, _ := f.general(exact).SetPrec(160).Float64()
	return result
}

var functions = sync.OnceValue(func() map[string]Function {
	type wide = *big.Float
	unary := func(special func(float64) float64, general func(wide) wide) Function {
		return Function{func(x []float64) float64 { return special(x[0]) }, func(x []wide) wide { return general(x[0]) }}
	}
	one, two, ten := number(1), number(2), number(10)
	sinh := func(x wide) wide { return quo(sub(exp(x), exp(neg(x))), two) }
	cosh := func(x wide) wide { return quo(add(exp(x), exp(neg(x))), two) }
	cos := func(x wide) wide { return sin(add(x, quo(pi(), two))) }
	return map[string]Function{
		"sin":   unary(math.Sin, sin),
		"cos":   unary(math.Cos, cos),
		"tan":   unary(math.Tan, func(x wide) wide { return quo(sin(x), cos(x)) }),
		"asin":  unary(math.Asin, func(x wide) wide { return atan(quo(x, sqrt(sub(one, mul(x, x))))) }),
		"acos":  unary(math.Acos, func(x wide) wide { return mul(two, atan(sqrt(quo(sub(one, x), add(one, x))))) }),
		"atan":  unary(math.Atan, atan),
		"sinh":  unary(math.Sinh, sinh),
		"cosh":  unary(math.Cosh, cosh),
		"tanh":  unary(math.Tanh, func(x wide) wide { return quo(sinh(x), cosh(x)) }),
		"asinh": unary(math.Asinh, odd(func(x wide) wide { return log(add(x, sqrt(add(mul(x, x), one)))) })),
		"acosh": unary(math.Acosh, func(x wide) wide { return log(add(x, sqrt(sub(mul(x, x), one)))) }),
		"atanh": unary(math.Atanh, func(x wide) wide { return quo(log(quo(add(one, x), sub(one, x))), two) }),
		"exp":   unary(math.Exp, exp),
		"exp2":  unary(math.Exp2, func(x wide) wide { return pow(two, x) }),
		"exp10": unary(func(x float64) float64 { return math.Pow(10, x) }, func(x wide) wide { return pow(ten, x) }),
		"expm1": unary(math.Expm1, func(x wide) wide { return sub(exp(x), one) }),
		"log":   unary(math.Log, log),
		"log2":  unary(math.Log2, func(x wide) wide { return quo(log(x), log(two)) }),
		"log10": unary(math.Log10, func(x wide) wide { return quo(log(x), log(ten)) }),
		"log1p": unary(math.Log1p, func(x wide) wide { return log(add(one, x)) }),
		"logb":  unary(math.Logb, func(x wide) wide { return number(float64(x.MantExp(nil) - 1)) }),
		"cbrt":  unary(math.Cbrt, odd(func(x wide) wide { return pow(x, quo(one, number(3))) })),
		"erf":   unary(math.Erf, odd(erf)),
		"pow":   {func(x []float64) float64 { return math.Pow(x[0], x[1]) }, func(x []wide) wide { return pow(x[0], x[1]) }},
		"atan2": {func(x []float64) float64 { return math.Atan2(x[0], x[1]) }, func(x []wide) wide { return atan2(x[0], x[1]) }},
	}
})

func number(x float64) *big.Float    { return new(big.Float).SetPrec(precision).SetFloat64(x) }
func add(x, y *big.Float) *big.Float { return number(0).Add(x, y) }
func sub(x, y *big.Float) *big.Float { return number(0).Sub(x, y) }
func mul(x, y *big.Float) *big.Float { return number(0).Mul(x, y) }
func quo(x, y *big.Float) *big.Float { return number(0).Quo(x, y) }
func neg(x *big.Float) *big.Float    { return number(0).Neg(x) }
func sqrt(x *big.Float) *big.Float   { return number(0).Sqrt(x) }

// odd extends a function of positive numbers to the negative ones.
func odd(f func(*big.Float) *big.Float) func(*big.Float) *big.Float {
	return func(x *big.Float) *big.Float {
		if x.Sign() < 0 {
			return neg(f(neg(x)))
		}
		return f(x)
	}
}

// series sums terms until they no longer count. Term n is term n-1 times factor times ratio(n).
func series(first, factor *big.Float, ratio func(n float64) (above, below float64)) *big.Float {
	sum, term := first, first
	for n := 1.0; term.Sign() != 0 && term.MantExp(nil) > sum.MantExp(nil)-precision; n++ {
		above, below := ratio(n)
		term = quo(mul(mul(term, factor), big.NewFloat(above)), big.NewFloat(below))
		sum = add(sum, term)
	}
	return sum
}

// oddPowers is x + x·f/3 + x·f²/5 + ..., which is atanh x if f is x², and atan x if f is -x².
func oddPowers(x, f *big.Float) *big.Float {
	return series(x, f, func(n float64) (float64, float64) { return 2*n - 1, 2*n + 1 })
}

var (
	pi  = sync.OnceValue(func() *big.Float { return mul(number(4), atan(number(1))) })
	ln2 = sync.OnceValue(func() *big.Float { return logNearOne(number(2)) })
)

// exp clamps its operand to a range beyond which every function here overflows, underflows or is flat.
func exp(x *big.Float) *big.Float {
	const limit = 2000
	if rough, _ := x.Float64(); math.Abs(rough) > limit {
		x = number(math.Copysign(limit, rough))
	}
	twos, _ := quo(x, ln2()).Int64()
	rest := series(number(1), sub(x, mul(number(float64(twos)), ln2())), func(n float64) (float64, float64) { return 1, n })
	return number(0).SetMantExp(rest, int(twos))
}

func logNearOne(x *big.Float) *big.Float {
	z := quo(sub(x, number(1)), add(x, number(1)))
	return mul(number(2), oddPowers(z, mul(z, z)))
}

func log(x *big.Float) *big.Float {
	switch {
	case x.Sign() == 0:
		return number(math.Inf(-1))
	case x.IsInf():
		return x
	}
	twos := x.MantExp(nil) - 1
	return add(logNearOne(number(0).SetMantExp(x, -twos)), mul(number(float64(twos)), ln2()))
}

// pow needs a whole exponent if the base is negative.
func pow(x, y *big.Float) *big.Float {
	size := exp(mul(y, log(number(0).Abs(x))))
	if x.Sign() < 0 && !quo(y, number(2)).IsInt() {
		return neg(size)
	}
	return size
}

func sin(x *big.Float) *big.Float {
	turn := mul(number(2), pi())
	turns, _ := quo(x, turn).Int(nil)
	x = sub(x, mul(number(0).SetInt(turns), turn))
	return series(x, neg(mul(x, x)), func(n float64) (float64, float64) { return 1, 2 * n * (2*n + 1) })
}

func atan(x *big.Float) *big.Float {
	if x.IsInf() {
		return mul(number(float64(x.Sign())), mul(number(2), atan(number(1))))
	}
	// Halving the angle makes the series converge quickly.
	const halvings = 4
	for range halvings {
		x = quo(x, add(number(1), sqrt(add(number(1), mul(x, x)))))
	}
	return mul(number(1<<halvings), oddPowers(x, neg(mul(x, x))))
}

func atan2(y, x *big.Float) *big.Float {
	angle := atan(quo(y, x))
	if x.Sign() < 0 {
		return add(angle, mul(number(float64(y.Sign())), pi()))
	}
	return angle
}

// erf takes a positive number. From 7 on, the value rounds to 1.
func erf(x *big.Float) *big.Float {
	if x.Cmp(number(7)) >= 0 {
		return number(1)
	}
	sum := series(x, neg(mul(x, x)), func(n float64) (float64, float64) { return 2*n - 1, n * (2*n + 1) })
	return quo(mul(number(2), sum), sqrt(pi()))
}
