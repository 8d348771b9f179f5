package llvm

import (
	"math"
	"slices"
	"strings"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/ir/llvm/callsite"
	"github.com/assay-tv/assay/semantics/llvm/internal/realmath"
	"github.com/assay-tv/assay/smt"
)

// mathFunction is a function whose results depend on the C library. It is the
// same uninterpreted function in every run.
type mathFunction struct {
	takes           string
	symmetry        symmetry
	zeroSignMatters uint8
	value           realmath.Function
}

type symmetry uint8

const (
	asymmetric symmetry = iota
	odd
	even
)

func mathFunctions() map[string]mathFunction {
	all := map[string]mathFunction{
		"pow":   {takes: "ff", zeroSignMatters: 1, value: realmath.Named("pow")},
		"powi":  {takes: "fi", zeroSignMatters: 1, value: realmath.Named("pow")},
		"atan2": {takes: "ff", zeroSignMatters: 3, value: realmath.Named("atan2")},
	}
	for s, names := range map[symmetry]string{
		odd:        "sin tan asin atan sinh tanh asinh atanh cbrt erf",
		even:       "cos cosh logb",
		asymmetric: "acos acosh exp exp2 exp10 expm1 log log2 log10 log1p",
	} {
		for name := range strings.FieldsSeq(names) {
			all[name] = mathFunction{takes: "f", symmetry: s, value: realmath.Named(name)}
		}
	}
	return all
}

// compute allows for the powers, which may give a number for a quiet NaN, and that number or a NaN for a signaling one.
func (m mathFunction) compute(c *floatCall, x []*smt.Term) *smt.Term {
	b, f, result := c.B, c.f, m.evaluate(c, x)
	if c.op.name != "pow" && c.op.name != "powi" || c.in.Flags.Has(llvm.NNaN) {
		return result
	}
	signals := b.FIsSignaling(f, x[0])
	if c.op.name == "pow" {
		signals = b.Or(signals, b.FIsSignaling(f, x[1]))
	}
	return c.pickEither(f, b.And(signals, b.Not(b.FIsNaN(f, result))), b.FNaN(f), result)
}

// evaluate lets a run that folds use the value that is known at compile time.
func (m mathFunction) evaluate(c *floatCall, operands []*smt.Term) *smt.Term {
	b, f := c.B, c.f
	c.ApproximateIf(b.True(), "the values of "+c.op.name+" depend on the C library")
	x := slices.Clone(operands)
	for k := range x {
		if m.takes[k] == 'f' {
			x[k] = c.Canonical(f, x[k])
		}
	}
	result := m.uninterpreted(c, c.op.name, x)
	if !c.Folds || c.env.quiets {
		return result
	}
	known := m.fold(c, x)
	if known == nil {
		known = identity(c, x)
	}
	if known == nil {
		return result
	}
	return c.pickEither(f, b.True(), result, known)
}

func (m mathFunction) uninterpreted(c *floatCall, name string, x []*smt.Term) *smt.Term {
	b, f := c.B, c.f
	name += " of " + c.result.String()
	if c.env.dynamic || c.rounding != smt.NearestEven {
		for mode := range smt.TowardNegative {
			x = append(slices.Clip(x), c.actualRounding(mode))
		}
		return c.Canonical(f, c.Shared(name, x[0].Sort(), x...))
	}
	if len(x) > 1 {
		return c.Canonical(f, c.Shared(name, x[0].Sort(), x...))
	}
	operand := x[0]
	if m.symmetry != asymmetric {
		operand = c.Canonical(f, b.FAbs(operand))
	}
	result := c.Shared(name, operand.Sort(), operand)
	if m.symmetry == odd {
		result = b.Ite(b.FSign(x[0]), b.FNeg(result), result)
	}
	return c.Canonical(f, b.Ite(b.FIsNaN(f, x[0]), x[0], result))
}

// fold rounds the true value to double precision, in which LLVM computes, and then to the type.
// It returns nil unless the operands are constants.
func (m mathFunction) fold(c *floatCall, x []*smt.Term) *smt.Term {
	numbers := make([]float64, len(x))
	for k, t := range x {
		if !t.IsConst() || !smt.Double.Holds(c.f) {
			return nil
		}
		if m.takes[k] == 'i' {
			t = c.B.FFromInt(smt.Double, smt.NearestEven, t, true)
		} else {
			t = c.B.FConvert(smt.Double, c.f, smt.NearestEven, t)
		}
		numbers[k] = math.Float64frombits(t.Value().Uint64())
	}
	return c.B.FConst(c.f, m.value.At(numbers...))
}

// identity returns a power as one correctly rounded operation, if it plainly is one; else nil.
func identity(c *floatCall, x []*smt.Term) *smt.Term {
	b, f, name := c.B, c.f, c.op.name
	const near = smt.NearestEven
	one := b.FConst(f, 1)
	if name == "pow" && x[0] == b.FConst(f, 2) {
		name, x = "exp2", x[1:]
		if x[0].Op() != smt.OpFFromInt {
			return mathFunction{}.uninterpreted(c, name, x)
		}
	}
	if name == "exp2" && x[0].Op() == smt.OpFFromInt && x[0].FloatMode().Format == f && f != smt.BFloat {
		return b.FScale(f, near, one, x[0].Args()[0])
	}
	if name != "pow" && name != "powi" {
		return nil
	}
	exponent := x[1]
	if name == "powi" {
		exponent = b.FFromInt(f, near, exponent, true)
	}
	switch {
	case x[0] == one || b.FIsZero(f, exponent).IsTrue():
		return one
	case exponent == one:
		return x[0]
	case exponent == b.FConst(f, 2):
		return b.FMul(f, near, x[0], x[0])
	case exponent == b.FConst(f, -1):
		return b.FDiv(f, near, one, x[0])
	case exponent == b.FConst(f, 0.5):
		return b.Ite(b.FIsInf(f, x[0]), b.FInf(f), b.FAbs(b.FSqrt(f, near, x[0])))
	}
	return nil
}

// mathLibraryCall returns the meaning of a call to a function of math.h, or nil
// if it must be treated as any other call.
func (r *Run) mathLibraryCall(in *llvm.Instr) intrinsic {
	name, _ := r.libraryCall(in)
	if name == "" || !in.Callee().IsDeclaration() || len(in.Args) == 0 || AttributeOf(in, llvm.AttrStrictFP) != nil {
		return nil
	}
	t, suffixed := in.Args[0].Type(), true
	switch t.Kind {
	case llvm.TypeFloat:
		name, suffixed = strings.CutSuffix(name, "f")
	case llvm.TypeX86FP80, llvm.TypeFP128:
		name, suffixed = strings.CutSuffix(name, "l")
	case llvm.TypeDouble:
	default:
		return nil
	}
	f, ok := libraryFunctions[name]
	if !ok || !suffixed || !f.accepts(in) {
		return nil
	}
	seesErrno := func(fn *llvm.Function) bool { return HasLoop(fn) || readsErrno(fn.Parent) || callsErrnoReader(fn) }
	if f.mayFail && writesMemory(in) && r.anyFunction(seesErrno) {
		return nil
	}
	return f.meaning
}

func (f libraryFunction) accepts(in *llvm.Instr) bool {
	t := in.Args[0].Type()
	if in.Call.Sig.Variadic || len(in.Args) != len(f.takes) || f.returnsInteger && !in.Typ.IsInt() || !f.returnsInteger && !in.Typ.Equal(t) {
		return false
	}
	for k, a := range in.Args {
		if f.takes[k] == 'f' && !a.Type().Equal(t) || f.takes[k] == 'i' && !a.Type().IsInt() {
			return false
		}
	}
	return true
}

// opaqueMath lists the functions of math.h that LLVM knows and that have no meaning here.
const opaqueMath = "cabs erfc fdim frexp hypot ilogb lgamma modf nan nextafter nexttoward remainder remquo scalbln sincos sinpi cospi tgamma"

// isMathFunction reports whether a call may be one that LLVM evaluates or rewrites as mathematics.
func (r *Run) isMathFunction(in *llvm.Instr) bool {
	name, signature := r.libraryCall(in)
	return strings.ContainsAny(signature, "f?") && isMathName(name)
}

// isMathName reports whether math.h has a function of that name.
func isMathName(name string) bool {
	name = strings.TrimSuffix(strings.TrimPrefix(name, "__"), "_finite")
	return slices.ContainsFunc([]string{name, strings.TrimSuffix(name, "f"), strings.TrimSuffix(name, "l")}, func(name string) bool {
		return libraryFunctions[name].meaning != nil || slices.Contains(strings.Fields(opaqueMath), name)
	})
}

// libraryFunction is a function of math.h that has the meaning of an intrinsic.
type libraryFunction struct {
	takes          string
	mayFail        bool // it can set errno
	returnsInteger bool
	meaning        intrinsic
}

// libraryFunctions is filled once, in init, by the name of the variant for double.
var libraryFunctions = map[string]libraryFunction{}

func init() {
	ops, intrinsics := floatOps(), floatIntrinsics()
	add := func(name string, op *floatOp, mayFail bool) {
		libraryFunctions[name] = libraryFunction{op.takes, mayFail, strings.Contains(name, "lr"),
			func(r *Run, in *llvm.Instr, args []Value) Value {
				var env floatEnv
				if mayFail && writesMemory(in) {
					env.effect = SetsErrno
				}
				return r.floatLanes(op, in, env, in.Typ, args)
			}}
	}
	for name := range mathFunctions() {
		add(name, ops[name], true)
	}
	delete(libraryFunctions, "powi")
	for _, name := range strings.Fields("sqrt fma ldexp lrint llrint lround llround") {
		add(name, ops[name], true)
	}
	for _, name := range strings.Fields("floor ceil trunc round roundeven rint nearbyint") {
		add(name, ops[name], false)
	}
	add("fmod", ops["frem"], true)
	add("scalbn", ops["ldexp"], true)
	for name, op := range map[string]string{"fmin": "fmin", "fmax": "fmax", "fminimum_num": "minimumnum", "fmaximum_num": "maximumnum"} {
		add(name, ops[op], false)
	}
	libraryFunctions["fabs"] = libraryFunction{takes: "f", meaning: intrinsics["fabs"]}
	libraryFunctions["copysign"] = libraryFunction{takes: "ff", meaning: intrinsics["copysign"]}
}

func writesMemory(in *llvm.Instr) bool {
	for _, attrs := range [...]llvm.Attrs{in.Call.Attrs, in.Callee().Attrs} {
		if a := attrs.Get(llvm.AttrMemory); attrs.Has(llvm.AttrReadNone) || attrs.Has(llvm.AttrReadOnly) ||
			a != nil && (a.Memory[llvm.OtherMem]|a.Memory[llvm.ErrnoMem])&llvm.Write == 0 {
			return false
		}
	}
	return true
}

// readsErrno reports whether a module has one of the usual ways to get at errno.
func readsErrno(m *llvm.Module) bool {
	return slices.ContainsFunc(m.Funcs, func(f *llvm.Function) bool { return f.IsDeclaration() && NamesErrno(f.Name) }) ||
		slices.ContainsFunc(m.Globals, func(g *llvm.Global) bool { return NamesErrno(g.Name) })
}

// callsErrnoReader reports whether a function has a call that may read errno and yet be no event.
// The order of errors is kept only relative to events.
func callsErrnoReader(f *llvm.Function) bool {
	for in := range f.Instrs() {
		if in.Call == nil || callsite.Intrinsic(in) != "" {
			continue
		}
		known := PromisesOf(in.Call.Attrs)
		if callee := callsite.Callee(in); callee != nil {
			known = known.And(PromisesOf(callee.Attrs))
		}
		if known.Memory[llvm.OtherMem]|known.Memory[llvm.ErrnoMem] == llvm.Read {
			return true
		}
	}
	return false
}
