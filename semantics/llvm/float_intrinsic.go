package llvm

import (
	"slices"
	"strings"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/smt"
)

func floatInstructions() map[llvm.Op]instruction {
	table := map[llvm.Op]instruction{
		llvm.OpFNeg: func(r *Run, in *llvm.Instr) Value {
			return r.fastMath(in, r.changeSign("fneg", in, r.Use(in.Args[0]), r.B.FNeg))
		},
		llvm.OpFCmp: func(r *Run, in *llvm.Instr) Value {
			return r.fastMath(in, r.floatLanes(comparison(in.Pred, false), in, floatEnv{}, in.Typ, r.operands(in)))
		},
	}
	ops := floatOps()
	for _, code := range floatOpcodes() {
		op := ops[code.String()]
		table[code] = func(r *Run, in *llvm.Instr) Value {
			return r.fastMath(in, r.floatLanes(op, in, floatEnv{}, in.Typ, r.operands(in)))
		}
	}
	return table
}

func floatOpcodes() []llvm.Op {
	return []llvm.Op{llvm.OpFAdd, llvm.OpFSub, llvm.OpFMul, llvm.OpFDiv, llvm.OpFRem,
		llvm.OpFPTrunc, llvm.OpFPExt, llvm.OpFPToSI, llvm.OpFPToUI, llvm.OpSIToFP, llvm.OpUIToFP}
}

func floatIntrinsics() map[string]intrinsic {
	ops := floatOps()
	table := map[string]intrinsic{
		"fabs": func(r *Run, in *llvm.Instr, args []Value) Value {
			r.checkFloatOperands("f", in, in.Typ, args)
			return r.changeSign("fabs", in, args[0], r.B.FAbs)
		},
		"copysign": copySign, "is.fpclass": testClass,
		"frexp":  twoResults(ops["frexp.fraction"], ops["frexp.exponent"]),
		"modf":   twoResults(ops["modf.fraction"], ops["trunc"]),
		"sincos": twoResults(ops["sin"], ops["cos"]),
		"fptrunc.round": func(r *Run, in *llvm.Instr, args []Value) Value {
			return r.floatLanes(ops["fptrunc"], in, floatEnv{rounding: r.roundingArgument(in, 1)}, in.Typ, args[:1])
		},
		"experimental.constrained.fcmp": constrainedComparison(false), "experimental.constrained.fcmps": constrainedComparison(true),
	}
	for name, op := range ops {
		if name == "fmin" || name == "fmax" {
			continue // only the C library has these
		}
		table["experimental.constrained."+name] = constrained(op)
		if !slices.ContainsFunc(floatOpcodes(), func(code llvm.Op) bool { return code.String() == name }) {
			table[name] = func(r *Run, in *llvm.Instr, args []Value) Value {
				return r.floatLanes(op, in, floatEnv{}, in.Typ, args)
			}
		}
	}
	for name, op := range map[string]string{"fadd": "fadd", "fmul": "fmul", "fmin": "minnum",
		"fmax": "maxnum", "fminimum": "minimum", "fmaximum": "maximum"} {
		table["vector.reduce."+name] = floatReduction(ops[op])
	}
	return table
}

// changeSign is fneg or fabs, which keep the payload of a NaN and ignore the denormal mode.
func (r *Run) changeSign(name string, in *llvm.Instr, v Value, change func(*smt.Term) *smt.Term) Value {
	return v.Each(func(l Lane) Lane {
		if isDoubleDouble(in.Typ) {
			return r.opaqueLane(name, in, floatEnv{}, in.Typ.Scalar(), []Lane{l})
		}
		return Lane{Bits: change(l.Bits), Poison: l.Poison}
	})
}

func copySign(r *Run, in *llvm.Instr, args []Value) Value {
	r.checkFloatOperands("ff", in, in.Typ, args)
	b, f := r.B, r.formatOf(in.Typ.Scalar())
	return Zip(args[0], args[1], func(x, y Lane) Lane {
		if in.Flags&(llvm.NNaN|llvm.NInf|llvm.NSZ) != 0 {
			y = r.decode(f, y)
			y = r.PoisonIf(y, r.excluded(in.Flags, f, y.Bits))
		}
		if in.Flags.Has(llvm.NSZ) {
			y.Bits = r.pickZeroSign(f, y.Bits)
		}
		return Lane{Bits: b.Ite(b.FSign(y.Bits), b.FNeg(b.FAbs(x.Bits)), b.FAbs(x.Bits)), Poison: b.Or(x.Poison, y.Poison)}
	})
}

func testClass(r *Run, in *llvm.Instr, args []Value) Value {
	r.checkFloatOperands("fi", in, in.Typ, args)
	classes := llvm.FPClass(r.immediate(args[1]))
	return r.eachFloat(args[0], in.Args[0].Type(), func(f smt.FloatFormat, l Lane) Lane {
		l = r.decode(f, l)
		l.Bits = r.B.FromBool(r.inClass(f, l.Bits, classes))
		return l
	})
}

// twoResults is an intrinsic that returns a struct.
func twoResults(first, second *floatOp) intrinsic {
	return func(r *Run, in *llvm.Instr, args []Value) Value {
		if in.Typ.Kind != llvm.TypeStruct || len(in.Typ.Fields) != 2 {
			r.Unsupported("a floating-point function with the wrong signature")
		}
		return slices.Concat(r.floatLanes(first, in, floatEnv{}, in.Typ.Fields[0], args),
			r.floatLanes(second, in, floatEnv{}, in.Typ.Fields[1], args))
	}
}

// floatReduction goes through the start value, if there is one, and the lanes in order.
func floatReduction(op *floatOp) intrinsic {
	return func(r *Run, in *llvm.Instr, args []Value) Value {
		if len(args) == 0 || !in.Typ.IsFloat() || slices.ContainsFunc(in.Args, func(a llvm.Value) bool {
			return !a.Type().Scalar().Equal(in.Typ)
		}) {
			r.Unsupported("a floating-point function with the wrong signature")
		}
		lanes := slices.Concat(args...)
		if len(lanes) == 1 {
			// The minimum or maximum of one lane is still an operation, which may give another NaN.
			lanes = append(lanes, lanes[0])
		}
		out := lanes[0]
		for _, l := range lanes[1:] {
			out = r.floatLane(op, in, floatEnv{}, in.Typ, []Lane{out, l})
		}
		if strings.HasSuffix(op.name, "num") && len(lanes) > 2 && !in.Flags.Has(llvm.NNaN) && !isDoubleDouble(in.Typ) {
			// These reductions state no order, and with a signaling NaN the result depends on it.
			f, signals := r.formatOf(in.Typ), r.B.False()
			for _, l := range lanes {
				signals = r.B.Or(signals, r.B.FIsSignaling(f, r.decode(f, l).Bits))
			}
			r.ApproximateIf(signals, "a reduction may meet a signaling NaN in any order")
			if !signals.IsFalse() {
				use := FloatUse{Instr: in, Loose: true, Function: op.name + " of " + in.Args[0].Type().String()}
				use.Result = r.Shared(use.Function, out.Bits.Sort(), r.JoinLanes(lanes))
				out.Bits = r.B.Ite(signals, r.Observer.ComputedFloat(use), out.Bits)
			}
		}
		return Value{out}
	}
}
