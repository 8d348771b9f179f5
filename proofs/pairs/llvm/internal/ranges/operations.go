package ranges

import (
	"math/big"
	"math/bits"
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
)

// This file gives the results of an operation on sets. Operands for which it is poison or undefined may be left out.

// operation computes on numbers of any size. It must be monotonic in each operand as long as neither changes its sign.
type operation func(result, x, y *big.Int) *big.Int

func shiftLeft(result, x, y *big.Int) *big.Int  { return result.Lsh(x, uint(y.Uint64())) }
func shiftRight(result, x, y *big.Int) *big.Int { return result.Rsh(x, uint(y.Uint64())) }

func lesser(_, x, y *big.Int) *big.Int  { return slices.MinFunc([]*big.Int{x, y}, (*big.Int).Cmp) }
func greater(_, x, y *big.Int) *big.Int { return slices.MaxFunc([]*big.Int{x, y}, (*big.Int).Cmp) }

// corners applies an operation to the ends of each pair of intervals, where its extremes lie.
func corners(op operation, xs, ys []interval) (all []interval) {
	for _, x := range xs {
		for _, y := range ys {
			ends := []*big.Int{op(new(big.Int), x.lo, y.lo), op(new(big.Int), x.lo, y.hi), op(new(big.Int), x.hi, y.lo), op(new(big.Int), x.hi, y.hi)}
			all = append(all, interval{slices.MinFunc(ends, (*big.Int).Cmp), slices.MaxFunc(ends, (*big.Int).Cmp)})
		}
	}
	return all
}

// unbounded returns the results that an arithmetic instruction would have if nothing wrapped.
func unbounded(op llvm.Op, x, y Set, signed bool) []interval {
	xs := x.intervals(signed)
	amounts := func() []interval { return y.intersect(setOf(y.bits, span{0, uint64(y.bits - 1)})).intervals(false) }
	divisors := func() []interval { return y.intersect(setOf(y.bits, span{1, greatest(y.bits)})).intervals(signed) }
	switch op {
	case llvm.OpAdd:
		return corners((*big.Int).Add, xs, y.intervals(signed))
	case llvm.OpSub:
		return corners((*big.Int).Sub, xs, y.intervals(signed))
	case llvm.OpMul:
		return corners((*big.Int).Mul, xs, y.intervals(signed))
	case llvm.OpShl:
		return corners(shiftLeft, xs, amounts())
	case llvm.OpLShr, llvm.OpAShr:
		return corners(shiftRight, xs, amounts())
	case llvm.OpUDiv, llvm.OpSDiv:
		return corners((*big.Int).Quo, xs, divisors())
	}
	return remainders(xs, divisors())
}

// remainders have the sign of the dividend, and are nearer to zero than the divisor and no farther than the dividend.
func remainders(xs, ys []interval) (all []interval) {
	for _, x := range xs {
		for _, y := range ys {
			most := new(big.Int).Sub(greater(nil, new(big.Int).Abs(y.lo), new(big.Int).Abs(y.hi)), big.NewInt(1))
			switch {
			case y.lo.Cmp(y.hi) == 0 && new(big.Int).Quo(x.lo, y.lo).Cmp(new(big.Int).Quo(x.hi, y.lo)) == 0:
				all = append(all, interval{new(big.Int).Rem(x.lo, y.lo), new(big.Int).Rem(x.hi, y.lo)})
			case x.lo.Sign() >= 0:
				all = append(all, interval{new(big.Int), lesser(nil, x.hi, most)})
			default:
				all = append(all, interval{greater(nil, x.lo, most.Neg(most)), new(big.Int)})
			}
		}
	}
	return all
}

// binary returns the results of an instruction with two integer operands.
func binary(op llvm.Op, flags llvm.Flags, x, y Set) Set {
	view := func(signed, mustFit bool) Set { return wrapped(unbounded(op, x, y, signed), x.bits, signed, mustFit) }
	switch op {
	case llvm.OpAnd, llvm.OpOr, llvm.OpXor:
		return bitwise(op, x, y)
	case llvm.OpUDiv, llvm.OpURem, llvm.OpLShr:
		return view(false, false)
	case llvm.OpSDiv, llvm.OpSRem, llvm.OpAShr:
		return view(true, false)
	}
	return view(false, flags.Has(llvm.NUW)).intersect(view(true, flags.Has(llvm.NSW)))
}

// knownBits returns the bits that are set in all integers of a span, and those that are set in some.
func knownBits(x span) (always, sometimes uint64) {
	varying := greatest(bits.Len64(x.lo ^ x.hi))
	return x.lo &^ varying, x.lo | varying
}

func bitwise(op llvm.Op, xs, ys Set) Set {
	var spans []span
	for _, x := range xs.spans {
		for _, y := range ys.spans {
			alwaysX, sometimesX := knownBits(x)
			alwaysY, sometimesY := knownBits(y)
			switch op {
			case llvm.OpAnd:
				spans = append(spans, span{alwaysX & alwaysY, min(sometimesX&sometimesY, x.hi, y.hi)})
			case llvm.OpOr:
				spans = append(spans, span{max(alwaysX|alwaysY, x.lo, y.lo), sometimesX | sometimesY})
			default:
				spans = append(spans, span{alwaysX&^sometimesY | alwaysY&^sometimesX, (sometimesX | sometimesY) &^ (alwaysX & alwaysY)})
			}
		}
	}
	return setOf(xs.bits, spans...)
}

// cast returns the results of trunc, zext or sext.
func cast(op llvm.Op, flags llvm.Flags, x Set, to int) Set {
	if flags.Has(llvm.NNeg) {
		x = x.intersect(halves(x.bits)[0])
	}
	if op != llvm.OpTrunc {
		return wrapped(x.intervals(op == llvm.OpSExt), to, false, false)
	}
	return wrapped(x.intervals(false), to, false, flags.Has(llvm.NUW)).intersect(wrapped(x.intervals(true), to, true, flags.Has(llvm.NSW)))
}

// satisfying returns the integers that stand in a relation to some member of y.
func satisfying(pred llvm.Pred, y Set) Set {
	n, isSingle := y.Only()
	switch {
	case pred == llvm.IntEQ || y.isEmpty():
		return y
	case pred == llvm.IntNE && isSingle:
		return setOf(y.bits, wrapping(y.bits, (n+1)&greatest(y.bits), (n-1)&greatest(y.bits))...)
	case pred == llvm.IntNE:
		return full(y.bits)
	}
	signed := pred >= llvm.IntSGT
	room, one := limits(y.bits, signed), big.NewInt(1)
	var all []interval
	for _, x := range y.intervals(signed) {
		switch pred {
		case llvm.IntUGT, llvm.IntSGT:
			all = append(all, interval{x.lo.Add(x.lo, one), room.hi})
		case llvm.IntUGE, llvm.IntSGE:
			all = append(all, interval{x.lo, room.hi})
		case llvm.IntULT, llvm.IntSLT:
			all = append(all, interval{room.lo, x.hi.Sub(x.hi, one)})
		default:
			all = append(all, interval{room.lo, x.hi})
		}
	}
	return wrapped(all, y.bits, signed, true)
}

// negated maps a predicate to the one that holds where it does not, and swapped to the one that holds with the operands exchanged.
var (
	negated = [...]llvm.Pred{
		llvm.IntEQ: llvm.IntNE, llvm.IntNE: llvm.IntEQ,
		llvm.IntUGT: llvm.IntULE, llvm.IntUGE: llvm.IntULT, llvm.IntULT: llvm.IntUGE, llvm.IntULE: llvm.IntUGT,
		llvm.IntSGT: llvm.IntSLE, llvm.IntSGE: llvm.IntSLT, llvm.IntSLT: llvm.IntSGE, llvm.IntSLE: llvm.IntSGT,
	}
	swapped = [...]llvm.Pred{
		llvm.IntEQ: llvm.IntEQ, llvm.IntNE: llvm.IntNE,
		llvm.IntUGT: llvm.IntULT, llvm.IntUGE: llvm.IntULE, llvm.IntULT: llvm.IntUGT, llvm.IntULE: llvm.IntUGE,
		llvm.IntSGT: llvm.IntSLT, llvm.IntSGE: llvm.IntSLE, llvm.IntSLT: llvm.IntSGT, llvm.IntSLE: llvm.IntSGE,
	}
)

// compare returns the results of icmp.
func compare(pred llvm.Pred, x, y Set) Set {
	var spans []span
	if !x.intersect(satisfying(negated[pred], y)).isEmpty() {
		spans = append(spans, span{0, 0})
	}
	if !x.intersect(satisfying(pred, y)).isEmpty() {
		spans = append(spans, span{1, 1})
	}
	return setOf(1, spans...)
}

// intrinsic returns the results of a call of an intrinsic on integers, with one set for each field, or nil if it is not followed.
func intrinsic(name string, args []Set) []Set {
	x, signed := args[0], name[0] == 's'
	switch name {
	case "umin", "smin":
		return []Set{wrapped(corners(lesser, x.intervals(signed), args[1].intervals(signed)), x.bits, signed, false)}
	case "umax", "smax":
		return []Set{wrapped(corners(greater, x.intervals(signed), args[1].intervals(signed)), x.bits, signed, false)}
	case "ctlz", "cttz", "ctpop":
		return []Set{setOf(x.bits, span{0, uint64(x.bits)})}
	case "abs":
		negative := binary(llvm.OpSub, 0, single(x.bits, 0), x.intersect(halves(x.bits)[1]))
		if !args[1].MayBe(new(big.Int)) {
			negative = negative.intersect(halves(x.bits)[0]) // the least integer gives poison
		}
		return []Set{negative.union(x.intersect(halves(x.bits)[0]))}
	}
	op, ok := map[string]llvm.Op{"add.with.overflow": llvm.OpAdd, "sub.with.overflow": llvm.OpSub, "mul.with.overflow": llvm.OpMul}[name[1:]]
	if !ok {
		return nil
	}
	overflows := full(1)
	if fit(unbounded(op, x, args[1], signed), x.bits, signed) {
		overflows = single(1, 0)
	}
	return []Set{binary(op, 0, x, args[1]), overflows}
}

// harmlessFlags returns those of nuw, nsw and nneg that make an instruction poison on none of the given operands.
func harmlessFlags(in *llvm.Instr, args []Set) (flags llvm.Flags) {
	if slices.ContainsFunc(args, func(s Set) bool { return s.bits == 0 }) {
		return 0
	}
	var results func(signed bool) []interval
	switch in.Op {
	case llvm.OpZExt, llvm.OpUIToFP:
		if args[0].IsNonNegative() {
			return llvm.NNeg
		}
		return 0
	case llvm.OpGetElementPtr:
		// Offsets that are not negative and do not wrap as signed numbers do not wrap as unsigned ones.
		if in.Flags&(llvm.InBounds|llvm.NUSW) != 0 && !slices.ContainsFunc(args[1:], func(s Set) bool { return !s.IsNonNegative() }) {
			return llvm.NUW
		}
		return 0
	case llvm.OpTrunc:
		results = args[0].intervals
	case llvm.OpAdd, llvm.OpSub, llvm.OpMul, llvm.OpShl:
		results = func(signed bool) []interval { return unbounded(in.Op, args[0], args[1], signed) }
	default:
		return 0
	}
	if fit(results(false), in.Typ.Bits, false) {
		flags |= llvm.NUW
	}
	if fit(results(true), in.Typ.Bits, true) {
		flags |= llvm.NSW
	}
	return flags
}
