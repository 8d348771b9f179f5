package rvv

import (
	"slices"
	"strings"

	"github.com/assay-tv/assay/semantics/lanes"
	"github.com/assay-tv/assay/smt"
)

// The bits of fflags.
const (
	inexact = iota
	underflow
	overflow
	divideByZero
	invalid
	flagBits
)

// The values of frm.
const (
	towardZero = 1
	downward   = 2
	upward     = 3
)

// floatUnit does floating-point arithmetic, with canonical NaNs.
type floatUnit struct {
	*World
	abstract bool      // operations are uninterpreted functions
	rounding *smt.Term // three bits, as in frm; nil where no result is rounded
	// flags collects the exceptions, if it is not nil. Where doubt holds,
	// overflow or underflow may be missing from them.
	flags, doubt *smt.Term
}

// raising makes u collect exceptions.
func (u *floatUnit) raising() *floatUnit {
	u.flags, u.doubt = u.BV(flagBits, 0), u.False()
	return u
}

func (u *floatUnit) raise(flag int, c func() *smt.Term) {
	if u.flags != nil {
		u.flags = u.Or(u.flags, u.Ite(c(), u.BV(flagBits, 1<<flag), u.BV(flagBits, 0)))
	}
}

func format(width int) smt.FloatFormat {
	return [...]smt.FloatFormat{smt.Half, smt.Single, smt.Double}[lanes.Log2(width)-4]
}

// any reports whether a test holds for some of the floats.
func (u *floatUnit) any(test func(smt.FloatFormat, *smt.Term) *smt.Term, xs ...*smt.Term) *smt.Term {
	c := u.False()
	for _, x := range xs {
		c = u.Or(c, test(format(x.Width()), x))
	}
	return c
}

// inMode returns what f gives in the current rounding mode.
func (u *floatUnit) inMode(f func(smt.Rounding) *smt.Term) *smt.Term {
	modes := [...]smt.Rounding{smt.NearestEven, smt.TowardZero, smt.TowardNegative, smt.TowardPositive, smt.NearestAway}
	if n, ok := u.rounding.Uint64(); ok {
		return f(modes[min(n, 4)])
	}
	result := f(modes[4])
	for n, mode := range modes[:4] {
		result = u.Ite(u.Eq(u.rounding, u.BV(3, uint64(n))), f(mode), result)
	}
	return result
}

// rounded runs an operation whose exact result is rounded once. Its operands are floats, unless name is a conversion from integers.
func (u *floatUnit) rounded(name string, width int, f func(smt.Rounding) *smt.Term, args ...*smt.Term) *smt.Term {
	if u.abstract {
		return u.Uninterpreted(name, width, append(args, u.rounding)...)
	}
	result := u.inMode(f)
	if u.flags == nil {
		return result
	}
	if strings.HasPrefix(name, "from") {
		args = nil
	}
	to, up, down := format(width), f(smt.TowardPositive), f(smt.TowardNegative)
	lossy := u.FLt(to, down, up)
	u.raise(invalid, func() *smt.Term {
		return u.Or(u.any(u.FIsSignaling, args...), u.And(u.FIsNaN(to, result), u.Not(u.any(u.FIsNaN, args...))))
	})
	u.raise(inexact, func() *smt.Term { return lossy })
	u.raise(overflow, func() *smt.Term { return u.And(lossy, u.FIsInf(to, result)) })
	u.raise(underflow, func() *smt.Term { return u.And(lossy, u.FIsFinite(to, result), u.Not(u.FIsNormal(to, result))) })
	// At these two results the flags turn on bits that rounding has dropped.
	greatest, leastNormal := u.Sub(u.FInf(to), u.BV(width, 1)), u.BV(width, 1<<to.FractionBits())
	u.doubt = u.Or(u.doubt, u.And(lossy, u.Or(u.Eq(u.FAbs(result), greatest), u.Eq(u.FAbs(result), leastNormal))))
	return result
}

// exact runs an operation that does not round, and is invalid where a test holds for an operand.
func (u *floatUnit) exact(
	name string, width int, bad func(smt.FloatFormat, *smt.Term) *smt.Term, f func() *smt.Term, args ...*smt.Term,
) *smt.Term {
	if u.abstract {
		return u.Uninterpreted(name, width, args...)
	}
	u.raise(invalid, func() *smt.Term { return u.any(bad, args...) })
	return f()
}

// ordered prepares the operands of a commutative operation.
func (u *floatUnit) ordered(x, y *smt.Term) (first, second *smt.Term) {
	if u.abstract {
		return u.sorted(x, y)
	}
	return x, y
}

// lane computes a lane of a floating-point family. Its inputs are the sources,
// then the passthru if the family reads it.
func (u *floatUnit) lane(family string, width int, in []*smt.Term) *smt.Term {
	if relation, ok := strings.CutPrefix(family, "VMF"); ok {
		return u.compare(relation, in[0], in[1])
	}
	name := family[2:]
	if _, types, ok := strings.Cut(name, "CVT_"); ok {
		return u.convert(types, width, in[0])
	}
	if name[0] == 'W' {
		name, in = name[1:], slices.Clone(in)
		for i, x := range in {
			in[i] = u.convert("F_F", width, x)
		}
	}
	switch name {
	case "RSUB", "RDIV":
		return u.arithmetic(name[1:], in[1], in[0])
	case "ADD", "SUB", "MUL", "DIV", "MIN", "MAX":
		return u.arithmetic(name, in[0], in[1])
	case "SQRT":
		return u.rounded(name, width, func(r smt.Rounding) *smt.Term { return u.FSqrt(format(width), r, in[0]) }, in[0])
	case "SGNJ":
		return u.FWithSign(in[0], u.FSign(in[1]))
	case "SGNJN":
		return u.FWithSign(in[0], u.Not(u.FSign(in[1])))
	case "SGNJX":
		return u.FWithSign(in[0], u.Xor(u.FSign(in[0]), u.FSign(in[1])))
	case "CLASS":
		return u.classify(in[0], width)
	case "REC7":
		return u.reciprocalEstimate(in[0])
	case "RSQRT7":
		return u.rootEstimate(in[0])
	}
	return u.multiplyAdd(name, in[0], in[1], in[2])
}

func (u *floatUnit) arithmetic(name string, x, y *smt.Term) *smt.Term {
	f := format(x.Width())
	if name != "SUB" && name != "DIV" {
		x, y = u.ordered(x, y)
	}
	switch name {
	case "MIN":
		return u.exact(name, f.Width(), u.FIsSignaling, func() *smt.Term { return u.FMinimumNumber(f, x, y) }, x, y)
	case "MAX":
		return u.exact(name, f.Width(), u.FIsSignaling, func() *smt.Term { return u.FMaximumNumber(f, x, y) }, x, y)
	case "DIV":
		u.raise(divideByZero, func() *smt.Term { return u.And(u.FIsZero(f, y), u.FIsFinite(f, x), u.Not(u.FIsZero(f, x))) })
	}
	op := map[string]func(smt.FloatFormat, smt.Rounding, *smt.Term, *smt.Term) *smt.Term{
		"ADD": u.FAdd, "SUB": u.FSub, "MUL": u.FMul, "DIV": u.FDiv,
	}[name]
	return u.rounded(name, f.Width(), func(r smt.Rounding) *smt.Term { return op(f, r, x, y) }, x, y)
}

// multiplyAdd takes a name from MACC, MSAC, MADD and MSUB, with or without a leading N.
func (u *floatUnit) multiplyAdd(name string, p, q, addend *smt.Term) *smt.Term {
	f := format(p.Width())
	name, negated := strings.CutPrefix(name, "N")
	if name == "MADD" || name == "MSUB" {
		q, addend = addend, q
	}
	p, q = u.ordered(p, q)
	if negated {
		p = u.FNeg(p)
	}
	if (name[1] == 'S') != negated {
		addend = u.FNeg(addend)
	}
	// Zero times infinity is invalid even when the addend is a quiet NaN.
	u.raise(invalid, func() *smt.Term { return u.And(u.any(u.FIsZero, p, q), u.any(u.FIsInf, p, q)) })
	return u.rounded("FMA", f.Width(), func(r smt.Rounding) *smt.Term { return u.FMA(f, r, p, q, addend) }, p, q, addend)
}

func (u *floatUnit) compare(relation string, x, y *smt.Term) *smt.Term {
	f, test, bad := format(x.Width()), u.FLt, u.FIsNaN
	switch relation {
	case "NE":
		return u.Not(u.compare("EQ", x, y))
	case "GT", "GE":
		return u.compare("L"+relation[1:], y, x)
	case "LE":
		test = u.FLe
	case "EQ":
		x, y = u.ordered(x, y)
		test, bad = u.FEq, u.FIsSignaling
	}
	return u.exact(relation, 1, bad, func() *smt.Term { return u.FromBool(test(f, x, y)) }, x, y)
}

// convert takes the types as a family names them: "F_XU" makes a float from an unsigned integer.
func (u *floatUnit) convert(types string, width int, x *smt.Term) *smt.Term {
	types, truncates := strings.CutPrefix(types, "RTZ_")
	if truncates || u.rounding == nil { // a conversion that names no mode is exact, or rounds to odd
		u.rounding = u.BV(3, towardZero)
	}
	switch types {
	case "X_F", "XU_F":
		return u.toInteger(x, width, types == "X_F")
	case "F_X", "F_XU":
		return u.rounded("from"+types, width, func(r smt.Rounding) *smt.Term { return u.FFromInt(format(width), r, x, types == "F_X") }, x)
	}
	if width == x.Width() {
		return x
	}
	to := func(r smt.Rounding) *smt.Term { return u.FConvert(format(width), format(x.Width()), r, x) }
	if width > x.Width() {
		return u.exact("widen", width, u.FIsSignaling, func() *smt.Term { return to(smt.NearestEven) }, x)
	}
	result := u.rounded(types, width, to, x)
	if types == "ROD_F_F" && !u.abstract {
		return u.Or(result, u.ZExt(u.FromBool(u.FLt(format(width), to(smt.TowardNegative), to(smt.TowardPositive))), width))
	}
	return result
}

func (u *floatUnit) toInteger(x *smt.Term, width int, signed bool) *smt.Term {
	f, name, greatest := format(x.Width()), "unsigned", u.AllOnes(width)
	if signed {
		name, greatest = "signed", u.MaxSigned(width)
	}
	if u.abstract {
		return u.Uninterpreted(name, width, x, u.rounding)
	}
	fits := func() *smt.Term {
		return u.inMode(func(r smt.Rounding) *smt.Term { _, ok := u.FToInt(f, r, x, width, signed); return ok })
	}
	u.raise(invalid, func() *smt.Term { return u.Not(fits()) })
	u.raise(inexact, func() *smt.Term { return u.And(fits(), u.Not(u.FEq(f, x, u.FRound(f, smt.TowardZero, x)))) })
	result := u.inMode(func(r smt.Rounding) *smt.Term { n, _ := u.FToInt(f, r, x, width, signed); return n })
	return u.Ite(u.FIsNaN(f, x), greatest, result)
}

func (u *floatUnit) classify(x *smt.Term, width int) *smt.Term {
	f := format(x.Width())
	class := u.Ite(u.FIsSignaling(f, x), u.BV(width, 1<<8), u.BV(width, 1<<9))
	for n, is := range []*smt.Term{u.FIsInf(f, x), u.FIsNormal(f, x), u.FIsSubnormal(f, x), u.FIsZero(f, x)} {
		class = u.Ite(is, u.Ite(u.FSign(x), u.BV(width, 1<<n), u.BV(width, 1<<(7-n))), class)
	}
	return class
}

// sorted returns the lesser term first, so that an uninterpreted function of the two is commutative.
func (b terms) sorted(x, y *smt.Term) (first, second *smt.Term) {
	return b.UMin(x, y), b.UMax(x, y)
}
