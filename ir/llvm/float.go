package llvm

import (
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
)

// The layout of a double.
const (
	doubleFraction = 52
	doubleExpMask  = 0x7ff
)

// narrowFormat describes an IEEE format that is narrower than a double.
type narrowFormat struct{ exponent, fraction int }

var narrowFormats = map[TypeKind]narrowFormat{TypeHalf: {5, 10}, TypeBFloat: {8, 7}, TypeFloat: {8, 23}}

// hexFormats gives the letter after "0x" for the formats that have one.
var hexFormats = map[TypeKind]byte{TypeHalf: 'H', TypeBFloat: 'R', TypeX86FP80: 'K', TypeFP128: 'L', TypePPCFP128: 'M'}

func (f narrowFormat) bias() int { return 1<<(f.exponent-1) - 1 }

// widen returns the bits of the double that equals v. A NaN keeps its payload and its quiet bit.
func (f narrowFormat) widen(v uint64) uint64 {
	sign := v >> (f.exponent + f.fraction) << 63
	exp, fraction := int(v>>f.fraction)&(1<<f.exponent-1), v&(1<<f.fraction-1)
	switch exp {
	case 1<<f.exponent - 1:
		return sign | doubleExpMask<<doubleFraction | fraction<<(doubleFraction-f.fraction)
	case 0:
		exp = 1
	default:
		fraction |= 1 << f.fraction
	}
	return sign | math.Float64bits(math.Ldexp(float64(fraction), exp-f.bias()-f.fraction))
}

// narrow is the inverse of widen. It reports whether the format holds the double exactly.
func (f narrowFormat) narrow(double uint64) (uint64, bool) {
	v := double >> 63 << (f.exponent + f.fraction)
	top := double & (1<<doubleFraction - 1) >> (doubleFraction - f.fraction)
	switch exp := int(double>>doubleFraction&doubleExpMask) - doubleExpMask/2 + f.bias(); {
	case exp >= 1<<f.exponent-1:
		v |= (1<<f.exponent-1)<<f.fraction | top
	case exp > 0:
		v |= uint64(exp)<<f.fraction | top
	default:
		v |= (top | 1<<f.fraction) >> (1 - exp)
	}
	return v, f.widen(v) == double
}

// swapWords exchanges the halves of a 128-bit number, as the text puts the low half first.
func swapWords(v *big.Int) *big.Int {
	high, low := new(big.Int).DivMod(v, powerOfTwo(64), new(big.Int))
	return low.Lsh(low, 64).Or(low, high)
}

func formatFloat(kind TypeKind, bits *big.Int) string {
	if letter, ok := hexFormats[kind]; ok {
		if typeTable[kind].bits == 128 {
			bits = swapWords(bits)
		}
		return fmt.Sprintf("0x%c%0*X", letter, typeTable[kind].bits/4, bits)
	}
	double := bits.Uint64()
	if kind == TypeFloat {
		double = narrowFormats[kind].widen(double)
	}
	if x := math.Float64frombits(double); !math.IsInf(x, 0) {
		text := strconv.FormatFloat(x, 'e', 6, 64)
		if back, err := strconv.ParseFloat(text, 64); err == nil && back == x {
			return text
		}
	}
	return fmt.Sprintf("0x%016X", double)
}

// parseFloat returns the bits of a literal in a format, or nil if the format does not hold it exactly.
func parseFloat(kind TypeKind, text string) *big.Int {
	digits, isHex := strings.CutPrefix(text, "0x")
	var double uint64
	switch {
	case !isHex:
		x, _ := strconv.ParseFloat(text, 64) // the lexer checked the syntax, and overflow gives infinity as in LLVM
		double = math.Float64bits(x)
	case digits != "" && digits[0] == hexFormats[kind]:
		return parseHexFloat(typeTable[kind].bits, digits[1:])
	default:
		var err error
		if double, err = strconv.ParseUint(digits, 16, 64); err != nil {
			return nil
		}
	}
	exact := kind == TypeDouble
	if format, ok := narrowFormats[kind]; ok {
		double, exact = format.narrow(double)
	}
	if !exact {
		return nil
	}
	return new(big.Int).SetUint64(double)
}

// parseHexFloat reads the digits of a format with a letter of its own. LLVM
// fills the wide ones a word at a time, which matters when digits are missing.
func parseHexFloat(width int, digits string) *big.Int {
	high, low := "", digits
	switch {
	case width == 80:
		high, low = digits[:min(4, len(digits))], digits[min(4, len(digits)):]
	case width == 128 && len(digits) >= 16:
		low, high = digits[:16], digits[16:]
	case width == 128:
		high, low = digits, ""
	}
	h, errHigh := strconv.ParseUint("0"+high, 16, 64)
	l, errLow := strconv.ParseUint("0"+low, 16, min(width, 64))
	if errHigh != nil || errLow != nil {
		return nil
	}
	v := new(big.Int).SetUint64(h)
	return v.Lsh(v, 64).Or(v, new(big.Int).SetUint64(l))
}
