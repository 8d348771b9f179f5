package llvmir

import (
	"math/big"
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
)

// compute instruments an instruction that is no phi or terminator, and returns its result.
func (w *writer) compute(in *llvm.Instr) []lane {
	if in.Op == llvm.OpCall {
		return w.call(in)
	}
	args := w.operands(in)
	switch in.Op {
	case llvm.OpAlloca:
		return w.alloca(in, args)
	case llvm.OpLoad:
		return w.load(in, args[0][0])
	case llvm.OpStore:
		w.check(args[1][0], in, in.Args[0].Type(), llvm.Write)
		w.write(args[1][0], in.Args[0].Type(), args[0])
		return nil
	case llvm.OpFence:
		return nil
	case llvm.OpLandingPad:
		return w.operand(llvm.ZeroConst(in.Typ))
	case llvm.OpBitCast:
		return w.bitcast(args[0], w.leaves(in.Typ))
	case llvm.OpExtractValue:
		at := w.firstLeaf(in)
		return args[0][at : at+len(w.leaves(in.Typ))]
	case llvm.OpInsertValue:
		copy(args[0][w.firstLeaf(in):], args[1])
		return args[0]
	case llvm.OpExtractElement:
		index, result := w.laneIndex(args[1][0], len(args[0])), args[0][0]
		for i, l := range args[0][1:] {
			result = w.either(w.icmp("eq", index, i+1), l, result)
		}
		return []lane{w.poisonIf(result, index.poison)}
	case llvm.OpInsertElement:
		index := w.laneIndex(args[2][0], len(args[0]))
		for i, l := range args[0] {
			args[0][i] = w.poisonIf(w.either(w.icmp("eq", index, i), args[1][0], l), index.poison)
		}
		return args[0]
	case llvm.OpShuffleVector:
		var result []lane
		for i := range in.Typ.Len {
			if index := in.Args[2].(*llvm.Const).Member(i).(*llvm.Const); index.Int == nil {
				result = append(result, lane{args[0][0].typ, "zeroinitializer", "true"})
			} else {
				result = append(result, slices.Concat(args[0], args[1])[index.Int.Int64()])
			}
		}
		return result
	}
	return w.lanewise(in.Typ, args, func(t *llvm.Type, x []lane) lane { return w.fastMath(in, w.scalar(in, t, x), x...) })
}

func (w *writer) operands(in *llvm.Instr) (args [][]lane) {
	for i, arg := range in.Args {
		if in.Op != llvm.OpShuffleVector || i < 2 {
			args = append(args, w.operand(arg))
		}
	}
	return args
}

// lanewise computes each lane of a result from the same lane of each operand, or its only one.
func (w *writer) lanewise(t *llvm.Type, args [][]lane, f func(*llvm.Type, []lane) lane) (result []lane) {
	for i, leaf := range w.leaves(t) {
		var x []lane
		for _, arg := range args {
			x = append(x, arg[i%len(arg)])
		}
		result = append(result, f(leaf.typ, x))
	}
	return result
}

func (w *writer) either(condition string, x, y lane) lane {
	l := w.choose(condition, x, y)
	if l.poison = x.poison; x.poison != y.poison {
		l.poison = w.choose(condition, bit(x.poison), bit(y.poison)).bits
	}
	return l
}

func (w *writer) laneIndex(index lane, lanes int) lane {
	index = w.convert(index, llvm.IntType(max(64, index.typ.Bits)), "zext")
	return w.poisonIf(index, w.icmp("uge", index, lanes))
}

// firstLeaf returns where the member of an extractvalue or insertvalue starts.
func (w *writer) firstLeaf(in *llvm.Instr) (at int) {
	t := in.Args[0].Type()
	for _, index := range in.Indices {
		for i := range uint64(index) {
			at += len(w.leaves(t.Member(i)))
		}
		t = t.Member(uint64(index))
	}
	return at
}

func (w *writer) bitcast(from []lane, to []leaf) (result []lane) {
	common := new(big.Int).GCD(nil, nil, big.NewInt(int64(from[0].typ.Bits)), big.NewInt(int64(to[0].typ.Bits)))
	var pieces []lane
	for _, l := range from {
		pieces = append(pieces, w.split(l, llvm.IntType(int(common.Int64())))...)
	}
	for group := range slices.Chunk(pieces, len(pieces)/len(to)) {
		result = append(result, w.join(group, to[0].typ))
	}
	return result
}

func (w *writer) anyPoison(x []lane) string {
	all := "false"
	for _, l := range x {
		all = w.or(all, l.poison)
	}
	return all
}

func (w *writer) scalar(in *llvm.Instr, t *llvm.Type, x []lane) lane {
	for i, l := range x {
		if w.isSource() && in.Args[i].Type().Scalar().IsPointer() && (in.Op == llvm.OpICmp || in.Op.IsCast()) {
			w.rt("observe", l)
		}
	}
	var r lane
	switch op := in.Op; {
	case op == llvm.OpSelect:
		return w.poisonIf(w.either(x[0].bits, x[1], x[2]), x[0].poison)
	case op == llvm.OpFreeze:
		return w.choose(x[0].poison, w.arbitrary(t, x[0].poison), x[0])
	case op == llvm.OpGetElementPtr:
		r = w.offset(in, x)
	case op.IsIntBinary():
		r = w.integer(in, x[0], x[1])
	case op.IsFloatBinary():
		r = w.looseNaN(w.binary(op, x[0], x[1]))
	case op == llvm.OpFNeg:
		r = w.let(t, "fneg %s", x[0])
	case op == llvm.OpICmp || op == llvm.OpFCmp:
		if r = w.let(t, "%s %s %s, %s", op, in.Pred, x[0], x[1].bits); in.Flags.Has(llvm.SameSign) {
			r.poison = w.icmp("slt", w.binary("xor", x[0], x[1]), 0)
		}
	case op == llvm.OpPtrToInt || op == llvm.OpPtrToAddr || op == llvm.OpIntToPtr:
		r = w.convert(x[0], t, "zext")
	case op.IsCast() && op != llvm.OpAddrSpaceCast:
		r = w.cast(in, t, x[0])
	default:
		panic(beyond(op.String()))
	}
	return w.poisonIf(r, w.anyPoison(x))
}

func leastOf(t *llvm.Type) *big.Int { return new(big.Int).Lsh(big.NewInt(-1), uint(t.Bits-1)) }

func (w *writer) integer(in *llvm.Instr, x, y lane) lane {
	op, poison := in.Op, "false"
	switch op {
	case llvm.OpUDiv, llvm.OpURem:
		w.undefinedIf(y.poison, w.icmp("eq", y, 0))
	case llvm.OpSDiv, llvm.OpSRem:
		w.undefinedIf(y.poison, w.icmp("eq", y, 0), w.and(w.icmp("eq", y, -1), w.or(x.poison, w.icmp("eq", x, leastOf(x.typ)))))
	case llvm.OpShl, llvm.OpLShr, llvm.OpAShr:
		poison = w.icmp("ugt", y, y.typ.Bits-1)
		y = w.choose(poison, number(y.typ, 0), y)
	}
	r := w.binary(op, x, y)
	broken := func(flag llvm.Flags) string {
		switch signed := flag == llvm.NSW; {
		case op == llvm.OpShl && signed:
			return w.icmp("ne", w.binary("ashr", r, y), x.bits)
		case op == llvm.OpShl:
			return w.icmp("ne", w.binary("lshr", r, y), x.bits)
		case op == llvm.OpLShr || op == llvm.OpAShr:
			return w.icmp("ne", w.binary("shl", r, y), x.bits)
		case op == llvm.OpUDiv || op == llvm.OpSDiv:
			return w.icmp("ne", w.binary("mul", r, y), x.bits)
		case op == llvm.OpOr:
			return w.icmp("ne", w.binary("and", x, y), 0)
		default:
			return w.overflows(op.String(), signed, x, y)
		}
	}
	for _, flag := range []llvm.Flags{llvm.NSW, llvm.NUW, llvm.Exact, llvm.Disjoint} {
		if in.Flags.Has(flag) {
			poison = w.or(poison, broken(flag))
		}
	}
	return w.poisonIf(r, poison)
}

func (w *writer) overflows(op string, signed bool, x, y lane) string {
	sign := map[bool]string{false: "u", true: "s"}[signed]
	pair := w.let(nil, "call {%s, i1} @llvm.%s%s.with.overflow(%s, %s)", x.typ, sign, op, x, y)
	return w.let(boolean, "extractvalue {%s, i1} %s, 1", x.typ, pair.bits).bits
}

func (w *writer) cast(in *llvm.Instr, t *llvm.Type, x lane) lane {
	r := w.let(t, "%s %s to %s", in.Op, x, t)
	switch in.Op {
	case llvm.OpFPExt, llvm.OpFPTrunc:
		return w.looseNaN(r)
	case llvm.OpFPToSI, llvm.OpFPToUI:
		double := llvm.BasicType(llvm.TypeDouble)
		if x.typ.Bits < 64 {
			x = w.let(double, "fpext %s to double", x)
		}
		least, limit := new(big.Int), new(big.Int).Lsh(big.NewInt(1), uint(t.Bits))
		if in.Op == llvm.OpFPToSI {
			least, limit = leastOf(t), limit.Rsh(limit, 1)
		}
		x = w.let(double, "call double @llvm.trunc(%s)", x)
		return w.poisonIf(w.let(t, "freeze %s", r), w.let(boolean, "fcmp ult %s, %d.0", x, least).bits, w.let(boolean, "fcmp uge %s, %d.0", x, limit).bits)
	}
	if in.Flags.Has(llvm.NNeg) {
		r = w.poisonIf(r, w.icmp("slt", x, 0))
	}
	if in.Flags.Has(llvm.NUW) {
		r = w.poisonIf(r, w.icmp("ne", w.convert(r, x.typ, "zext"), x.bits))
	}
	if in.Flags.Has(llvm.NSW) {
		r = w.poisonIf(r, w.icmp("ne", w.convert(r, x.typ, "sext"), x.bits))
	}
	return r
}

const (
	anyNaN      = llvm.FPQuietNaN | llvm.FPSignalingNaN
	anyInfinity = llvm.FPPosInf | llvm.FPNegInf
	anyZero     = llvm.FPPosZero | llvm.FPNegZero
)

func (w *writer) inClass(l lane, class llvm.FPClass) string {
	return w.let(boolean, "call i1 @llvm.is.fpclass(%s, i32 %d)", l, uint16(class)).bits
}

// looseNaN notes that the sign and payload of a computed NaN are open.
func (w *writer) looseNaN(l lane) lane {
	w.loosenIf(func() string { return w.inClass(l, anyNaN) })
	return l
}

// fastMath applies nnan, ninf and nsz. Under nsz a zero result gets either sign.
func (w *writer) fastMath(in *llvm.Instr, r lane, args ...lane) lane {
	if in.Op == llvm.OpSelect && !w.isSource() {
		args = nil // releases differ on the arm that is not chosen
	}
	for _, l := range slices.Concat(args, []lane{r}) {
		if l.typ.IsFloat() && in.Flags.Has(llvm.NNaN) {
			r = w.poisonIf(r, w.inClass(l, anyNaN))
		}
		if l.typ.IsFloat() && in.Flags.Has(llvm.NInf) {
			r = w.poisonIf(r, w.inClass(l, anyInfinity))
		}
		if l.typ.IsFloat() && in.Flags.Has(llvm.NSZ) {
			w.loosenIf(func() string { return w.inClass(l, anyZero) })
		}
	}
	if in.Flags.Has(llvm.NSZ) && r.typ.IsFloat() {
		flip := w.arbitrary(boolean, w.inClass(r, anyZero))
		r = w.poisonIf(w.choose(flip.bits, w.let(r.typ, "fneg %s", r), r), r.poison)
	}
	return r
}
