package llvm

import (
	"fmt"
	"math"

	"github.com/assay-tv/assay/internal/lists"
	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/ir/llvm/callsite"
	"github.com/assay-tv/assay/semantics"
	"github.com/assay-tv/assay/smt"
)

// floatOp is the meaning of an operation on one lane.
type floatOp struct {
	name string
	// takes has a letter for each operand: f for a float, i for an integer.
	takes string
	// compute returns a float with the canonical NaN, or the bits of an integer.
	compute func(c *floatCall, x []*smt.Term) *smt.Term
	// rounds is set if the result depends on the rounding mode.
	rounds bool
	// approximable is set if flags such as reassoc let the result change.
	approximable bool
	// zeroSignMatters marks, a bit each, the operands whose sign as a zero can
	// change more than the sign of a zero result.
	zeroSignMatters uint8
	// raises, if set, replaces the general test for a floating-point exception.
	raises func(c *floatCall, x []*smt.Term) *smt.Term
}

// floatCall is one operation on one lane.
type floatCall struct {
	*Run
	op       *floatOp
	in       *llvm.Instr
	result   *llvm.Type
	f, from  smt.FloatFormat // of the result and of the float operands; 0 for integers
	rounding smt.Rounding
	env      floatEnv
	poison   *smt.Term
	// poisonOperand holds if an operand is poison even without the flags.
	poisonOperand *smt.Term
}

// formatOf returns the format of a scalar type, or 0 if it is no float.
func (r *Run) formatOf(t *llvm.Type) smt.FloatFormat {
	switch t.Kind {
	case llvm.TypeHalf:
		return smt.Half
	case llvm.TypeBFloat:
		return smt.BFloat
	case llvm.TypeFloat:
		return smt.Single
	case llvm.TypeDouble:
		return smt.Double
	case llvm.TypeX86FP80:
		return smt.Extended
	case llvm.TypeFP128:
		return smt.Quad
	case llvm.TypePPCFP128:
		r.Unsupported("this operation on ppc_fp128")
	}
	return 0
}

// decode returns the number that a lane holds, which drops the integer bit of x86_fp80.
// If that bit is set under an exponent of 0, the processor reads the exponent as 1.
// If it is clear under another exponent, the value is some NaN.
func (r *Run) decode(f smt.FloatFormat, l Lane) Lane {
	if f != smt.Extended {
		return l
	}
	b := r.B
	sign, fraction := b.Extract(l.Bits, 79, 79), b.Extract(l.Bits, 62, 0)
	number, irregular := b.Concat(b.Extract(l.Bits, 79, 64), fraction), r.nonCanonical(f, l.Bits)
	if !irregular.IsFalse() {
		r.ApproximateIf(b.And(irregular, b.Not(l.Poison)), "an x86_fp80 operand is not in canonical form")
		payload := r.Shared("payload of an invalid x86_fp80", fraction.Sort(), b.Extract(l.Bits, 78, 0))
		nan := b.Concat(sign, b.AllOnes(15), b.Ite(b.IsZero(payload), b.MinSigned(63), payload))
		number = b.Ite(irregular, b.Ite(b.Bit(l.Bits, 63), b.Concat(sign, b.BV(15, 1), fraction), nan), number)
	}
	return Lane{Bits: number, Poison: l.Poison}
}

// nonCanonical reports whether bits are an x86_fp80 whose integer bit contradicts its exponent.
func (r *Run) nonCanonical(f smt.FloatFormat, bits *smt.Term) *smt.Term {
	b := r.B
	if f != smt.Extended {
		return b.False()
	}
	return b.Ne(b.FromBool(b.NonZero(b.Extract(bits, 78, 64))), b.Extract(bits, 63, 63))
}

func (r *Run) encode(f smt.FloatFormat, x *smt.Term) *smt.Term {
	if b := r.B; f == smt.Extended {
		return b.Concat(b.Extract(x, 78, 63), b.FromBool(b.NonZero(b.Extract(x, 77, 63))), b.Extract(x, 62, 0))
	}
	return x
}

// Canonical hides the sign and payload of a NaN.
func (r *Run) Canonical(f smt.FloatFormat, x *smt.Term) *smt.Term {
	return r.B.FWithNaN(f, x, r.B.FNaN(f))
}

// floatLanes applies an operation lane by lane. A scalar operand serves every lane.
func (r *Run) floatLanes(op *floatOp, in *llvm.Instr, env floatEnv, result *llvm.Type, args []Value) Value {
	r.checkFloatOperands(op.takes, in, result, args)
	return r.build(result, func(i int, t *llvm.Type) Lane {
		operands := lists.Map(args, func(a Value) Lane { return a.at(i) })
		return r.floatLane(op, in, env, t, operands)
	})
}

func (r *Run) checkFloatOperands(takes string, in *llvm.Instr, result *llvm.Type, args []Value) {
	ok := len(args) == len(takes) && (result.Scalar().IsFloat() || result.Scalar().IsInt())
	for k := 0; ok && k < len(args); k++ {
		t := in.Args[k].Type().Scalar()
		ok = (len(args[k]) == 1 || len(args[k]) == len(r.Scalars(result))) &&
			(takes[k] == 'i' && t.IsInt() || takes[k] == 'f' && t.IsFloat() && t.Kind == in.Args[0].Type().Scalar().Kind)
	}
	if !ok {
		r.Unsupported("a floating-point function with the wrong signature")
	}
}

// floatLane does all that LLVM adds to IEEE 754, but for applying fast-math flags to the result.
func (r *Run) floatLane(op *floatOp, in *llvm.Instr, env floatEnv, result *llvm.Type, operands []Lane) Lane {
	b := r.B
	if isDoubleDouble(result) || isDoubleDouble(in.Args[0].Type()) {
		return r.opaqueLane(op.name, in, env, result, operands)
	}
	c := &floatCall{Run: r, op: op, in: in, result: result, env: env, poison: b.False(), poisonOperand: r.anyPoison(operands...),
		f: r.formatOf(result), from: r.formatOf(in.Args[0].Type().Scalar())}
	x := make([]*smt.Term, len(operands))
	for k, l := range operands {
		if op.takes[k] == 'f' {
			l = c.floatOperand(k, l)
		}
		x[k], c.poison = l.Bits, b.Or(c.poison, l.Poison)
	}
	operandPoison := c.poison
	bits := c.underRounding(x)
	use := FloatUse{Licence: r.licenceOf(in), Instr: in, Result: bits, Approximable: op.approximable}
	use.Loose = op.name == "powi" || op.approximable && use.Licence != (Licence{})
	if op.name != "fadd" && op.name != "fsub" && op.name != "fmul" {
		use.Function = op.name
	}
	if varied := r.Observer.ComputedFloat(use); varied != bits {
		bits = r.Canonical(c.f, varied)
	}
	c.noteEffect(x, bits, operandPoison)
	if c.f != 0 {
		bits = c.pickEncoding(bits, r.encode(c.f, c.pickNaN(c.flushResult(bits), x)), operands, x)
	}
	return Lane{Bits: bits, Poison: c.poison}
}

func isDoubleDouble(t *llvm.Type) bool { return t.Scalar().Kind == llvm.TypePPCFP128 }

// opaqueLane is an operation on ppc_fp128: the same unknown function in every run.
func (r *Run) opaqueLane(name string, in *llvm.Instr, env floatEnv, result *llvm.Type, operands []Lane) Lane {
	if in.Flags != 0 || env != (floatEnv{}) || in.Metadata.Get("fpmath") != nil {
		r.Unsupported("an operation on ppc_fp128 with flags or side effects")
	}
	r.ApproximateIf(r.B.True(), "arithmetic on ppc_fp128 is not modelled")
	name = fmt.Sprint(name, in.Pred, result, in.Args[0].Type().Scalar())
	x := lists.Map(operands, func(l Lane) *smt.Term { return l.Bits })
	out := Lane{Bits: r.Shared(name, smt.BV(result.Bits), x...), Poison: r.anyPoison(operands...)}
	out.Bits = r.Observer.ComputedFloat(FloatUse{Instr: in, Result: out.Bits, Loose: true, Function: name})
	if in.Op == llvm.OpFPToSI || in.Op == llvm.OpFPToUI {
		out = r.PoisonIf(out, r.Shared(name, smt.Bool, x...))
	}
	return out
}

func (c *floatCall) floatOperand(k int, l Lane) Lane {
	l = c.decode(c.from, l)
	l = c.PoisonIf(l, c.excluded(c.in.Flags, c.from, l.Bits))
	l.Bits = c.flush(c.from, l.Bits, true)
	switch {
	case !c.in.Flags.Has(llvm.NSZ):
	case c.op.zeroSignMatters>>k&1 != 0:
		l.Bits = c.pickZeroSign(c.from, l.Bits)
	default:
		l.Bits = c.withoutZeroPick(c.from, l.Bits)
	}
	return l
}

// excluded reports whether nnan or ninf rule x out.
func (r *Run) excluded(flags llvm.Flags, f smt.FloatFormat, x *smt.Term) *smt.Term {
	var classes llvm.FPClass
	if flags.Has(llvm.NNaN) {
		classes |= nanClasses
	}
	if flags.Has(llvm.NInf) {
		classes |= llvm.FPNegInf | llvm.FPPosInf
	}
	return r.inClass(f, x, classes)
}

const nanClasses = llvm.FPSignalingNaN | llvm.FPQuietNaN

// inClass is llvm.is.fpclass.
func (r *Run) inClass(f smt.FloatFormat, x *smt.Term, classes llvm.FPClass) *smt.Term {
	b := r.B
	in := b.False()
	for _, kind := range [...]struct {
		test    func(smt.FloatFormat, *smt.Term) *smt.Term
		on, off llvm.FPClass // with the sign bit, or for NaNs the quiet bit, set and clear
	}{
		{b.FIsNaN, llvm.FPQuietNaN, llvm.FPSignalingNaN},
		{b.FIsInf, llvm.FPNegInf, llvm.FPPosInf},
		{b.FIsNormal, llvm.FPNegNormal, llvm.FPPosNormal},
		{b.FIsSubnormal, llvm.FPNegSubnormal, llvm.FPPosSubnormal},
		{b.FIsZero, llvm.FPNegZero, llvm.FPPosZero},
	} {
		switch wanted := classes & (kind.on | kind.off); wanted {
		case 0:
		case kind.on | kind.off:
			in = b.Or(in, kind.test(f, x))
		default:
			bit := b.FSign(r.Canonical(f, x))
			if kind.on == llvm.FPQuietNaN {
				bit = b.Bit(x, f.FractionBits()-1)
			}
			in = b.Or(in, b.And(kind.test(f, x), b.Eq(bit, b.Bool(wanted == kind.on))))
		}
	}
	return in
}

// eachFloat changes the lanes of v that are floats.
func (r *Run) eachFloat(v Value, t *llvm.Type, change func(f smt.FloatFormat, l Lane) Lane) Value {
	return r.build(t, func(i int, t *llvm.Type) Lane {
		if t.IsFloat() {
			return change(r.formatOf(t), v[i])
		}
		return v[i]
	})
}

// excludeClasses gives nofpclass its meaning.
func (r *Run) excludeClasses(v Value, t *llvm.Type, classes llvm.FPClass) Value {
	return r.eachFloat(v, t, func(f smt.FloatFormat, l Lane) Lane {
		number := r.decode(f, l)
		return r.PoisonIf(l, r.inClass(f, number.Bits, classes))
	})
}

// fastMath applies an instruction's fast-math flags to its result.
func (r *Run) fastMath(in *llvm.Instr, v Value) Value {
	r.licensedIf(semantics.SourceLicence, r.B.Bool(in.Flags&RewriteFlags != 0), rewriteReason)
	if in.Flags&(llvm.NNaN|llvm.NInf|llvm.NSZ) == 0 {
		return v
	}
	v = r.eachFloat(v, in.Typ, func(f smt.FloatFormat, l Lane) Lane {
		number := r.decode(f, l)
		l = r.PoisonIf(l, r.excluded(in.Flags, f, number.Bits))
		if in.Flags.Has(llvm.NSZ) {
			l.Bits = r.B.Ite(r.nonCanonical(f, l.Bits), l.Bits, r.encode(f, r.pickZeroSign(f, number.Bits)))
		}
		return l
	})
	if in.Call != nil && (callsite.Intrinsic(in) == "" || r.meaningOf(in) == nil) {
		excluded := r.excludedArgument(in)
		v = v.Each(func(l Lane) Lane { return r.PoisonIf(l, excluded) })
	}
	return v
}

// excludedArgument reports whether a call's flags rule out one of its arguments.
func (r *Run) excludedArgument(in *llvm.Instr) *smt.Term {
	excluded := r.B.False()
	for _, a := range in.Args {
		if a.Type().Scalar().IsFloat() {
			r.eachFloat(r.Use(a).Rewrite(r.Settled), a.Type(), func(f smt.FloatFormat, l Lane) Lane {
				excluded = r.B.Or(excluded, r.excluded(in.Flags, f, r.decode(f, l).Bits))
				return l
			})
		}
	}
	return excluded
}

// RewriteFlags allow rewrites instead of giving a meaning. An operation is encoded as if it had none of them.
const RewriteFlags = llvm.Reassoc | llvm.ARcp | llvm.Contract | llvm.AFn

const rewriteReason = "the results may differ as reassoc, arcp, contract, afn or !fpmath allow, which is not modelled"

// Licence is how far an operation may stray from IEEE 754.
type Licence struct {
	flags llvm.Flags
	ulps  float64
}

// Covers reports whether l allows all that the other does.
func (l Licence) Covers(other Licence) bool { return other.flags&^l.flags == 0 && other.ulps <= l.ulps }

// FloatUse is an operation that was executed.
type FloatUse struct {
	Licence
	Instr        *llvm.Instr
	Result       *smt.Term
	Approximable bool   // the licence applies to it
	Loose        bool   // two executions on the same operands may differ, which the result does not show
	Function     string // names the operation, if its operands may be equal to those of another without being the same terms
}

func (r *Run) licenceOf(in *llvm.Instr) Licence {
	l := Licence{flags: in.Flags & RewriteFlags}
	if md := in.Metadata.Get("fpmath"); md != nil {
		var c *llvm.Const
		if len(md.Elems) == 1 && md.Elems[0] != nil {
			c, _ = md.Elems[0].Value.(*llvm.Const)
		}
		if c == nil || c.Kind != llvm.ConstFloat || c.Typ.Kind != llvm.TypeFloat {
			r.Unsupported("a malformed !fpmath")
		}
		l.ulps = float64(math.Float32frombits(uint32(c.Int.Uint64())))
	}
	return l
}
