package llvm

import (
	"slices"
	"strings"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/smt"
)

// This file holds the floating-point environment: denormal modes, rounding
// modes, exceptions, and errno.

// floatEnv is how an operation departs from the default environment.
type floatEnv struct {
	rounding smt.Rounding
	dynamic  bool // the rounding mode is the machine's, whatever that is
	quiets   bool // the result is never a signaling NaN
	effect   EffectKind
}

// EffectKind says what may be done with the side effect of an operation.
type EffectKind uint8

const (
	noEffect  EffectKind = iota
	MayTrap              // an exception may be dropped, but not added
	mustTrap             // an exception may be neither dropped nor added
	SetsErrno            // nor may an error
)

// DenormalMode returns what f's attributes say of operands, or of results.
func DenormalMode(fn *llvm.Function, f smt.FloatFormat, input bool) string {
	modes, ok := fn.Attrs.Lookup("denormal-fp-math-f32")
	if !ok || f != smt.Single {
		modes, _ = fn.Attrs.Lookup("denormal-fp-math")
	}
	mode, second, ok := strings.Cut(modes, ",")
	if ok && input {
		mode = second
	}
	if mode == "" {
		return "ieee"
	}
	return mode
}

// flush returns x as zero if it is subnormal and the mode for operands, or for results, says so.
func (r *Run) flush(f smt.FloatFormat, x *smt.Term, input bool) *smt.Term {
	b := r.B
	flushes, keepsSign := b.True(), b.True()
	switch mode := DenormalMode(r.Fn, f, input); mode {
	case "ieee":
		return x
	case "preserve-sign":
	case "positive-zero":
		keepsSign = b.False()
	case "dynamic":
		version := b.Zero(r.environmentVersion().Sort())
		if r.Fn.Attrs.Has(llvm.AttrStrictFP) {
			version = r.environmentVersion()
			r.ApproximateIf(b.NonZero(version), "a call may or may not change the denormal mode")
		}
		actual := r.Shared("denormal mode", smt.BV(2), b.Bool(input), b.Bool(f == smt.Single), version)
		flushes, keepsSign = b.Bit(actual, 0), b.Bit(actual, 1)
	default:
		r.Unsupported("the denormal mode %q", mode)
	}
	zero := b.FWithSign(b.Zero(x.Sort()), b.And(keepsSign, b.FSign(r.Canonical(f, x))))
	return b.Ite(b.And(flushes, b.FIsSubnormal(f, x)), zero, x)
}

// flushResult may flush a subnormal result, but need not.
func (c *floatCall) flushResult(x *smt.Term) *smt.Term {
	return c.pickEither(c.f, c.B.True(), c.flush(c.f, x, false), x)
}

// environmentVersion counts the events so far. Only they can change the environment.
func (r *Run) environmentVersion() *smt.Term { return r.Events.Value }

func (r *Run) opensEnvironment(in *llvm.Instr) bool {
	return in.Call != nil && r.meaningOf(in) == nil
}

// actualRounding is the machine's rounding mode. Any call may change it.
func (r *Run) actualRounding(is smt.Rounding) *smt.Term {
	b, version := r.B, r.environmentVersion()
	r.ApproximateIf(b.NonZero(version), "a call may or may not change the rounding mode")
	mode := r.Shared("rounding mode", smt.BV(3), version)
	if is == smt.TowardNegative {
		return b.Ule(b.BV(3, uint64(is)), mode)
	}
	return b.Eq(mode, b.BV(3, uint64(is)))
}

func (c *floatCall) underRounding(x []*smt.Term) *smt.Term {
	c.rounding = c.env.rounding
	result := c.op.compute(c, x)
	for mode := smt.NearestAway; c.env.dynamic && c.op.rounds && mode <= smt.TowardNegative; mode++ {
		c.rounding = mode
		result = c.B.Ite(c.actualRounding(mode), c.op.compute(c, x), result)
	}
	return result
}

// stringArgument returns the metadata string that is argument i, or "".
func stringArgument(in *llvm.Instr, i int) string {
	if i >= 0 && i < len(in.Args) {
		if md, ok := in.Args[i].(*llvm.Metadata); ok && md.Kind == llvm.MetadataString {
			return md.Str
		}
	}
	return ""
}

func (r *Run) roundingArgument(in *llvm.Instr, i int) smt.Rounding {
	names := []string{"round.tonearest", "round.tonearestaway", "round.towardzero", "round.upward", "round.downward"}
	mode := slices.Index(names, stringArgument(in, i))
	if mode < 0 {
		r.Unsupported("the rounding mode %q", stringArgument(in, i))
	}
	return smt.Rounding(mode)
}

// constrainedEnv reads the last arguments of a constrained intrinsic.
func (r *Run) constrainedEnv(in *llvm.Instr) floatEnv {
	last := len(in.Args) - 1
	effect := slices.Index([]string{"fpexcept.ignore", "fpexcept.maytrap", "fpexcept.strict"}, stringArgument(in, last))
	if effect < 0 {
		r.Unsupported("the exception behaviour %q", stringArgument(in, last))
	}
	env := floatEnv{quiets: true, effect: EffectKind(effect)}
	if HasLoop(r.Fn) && (env.effect != noEffect || r.Fn.HasInstr(r.opensEnvironment)) {
		r.Unsupported("a floating-point environment that can change in a function with a loop")
	}
	switch mode := stringArgument(in, last-1); {
	case mode == "round.dynamic":
		env.dynamic = true
	case strings.HasPrefix(mode, "round."):
		env.rounding = r.roundingArgument(in, last-1)
		r.UBIf(r.B.Not(r.actualRounding(env.rounding)), "the rounding mode is not "+mode)
	}
	return env
}

func constrained(op *floatOp) intrinsic {
	return func(r *Run, in *llvm.Instr, args []Value) Value {
		return r.floatLanes(op, in, r.constrainedEnv(in), in.Typ, args[:min(len(op.takes), len(args))])
	}
}

func constrainedComparison(signaling bool) intrinsic {
	return func(r *Run, in *llvm.Instr, args []Value) Value {
		for pred := llvm.FloatOEQ; pred < llvm.FloatTrue; pred++ {
			if pred.String() == stringArgument(in, 2) {
				return constrained(comparison(pred, signaling))(r, in, args)
			}
		}
		r.Unsupported("the predicate %q", stringArgument(in, 2))
		return nil
	}
}

// FloatEffect is an operation that may raise an exception or set errno.
type FloatEffect struct {
	Name     string
	Kind     EffectKind
	Operands []*smt.Term // and the version of the environment
	Reached  *smt.Term
	Poison   *smt.Term
	Happens  *smt.Term // holds at least where it has the effect
	// PoisonOperand holds if an operand is poison even without the flags.
	PoisonOperand *smt.Term
}

// noteEffect sets errno, and tells the observer of an operation that has an effect.
func (c *floatCall) noteEffect(x []*smt.Term, result, poison *smt.Term) {
	if c.env.effect == noEffect {
		return
	}
	b := c.B
	e := FloatEffect{Name: c.op.name + c.in.Args[0].Type().Scalar().String() + c.result.String(), Kind: c.env.effect,
		Operands: append(slices.Clone(x), c.environmentVersion()), Reached: c.Path.Cond, Poison: poison}
	e.PoisonOperand, e.Happens = c.poisonOperand, b.And(e.Reached, c.raises(x, result))
	if e.Kind == SetsErrno {
		// Only the kind of error counts: EDOM with a NaN, else ERANGE. nnan and ninf promise that there is none.
		e.Happens = b.And(e.Happens, b.Not(c.excluded(c.in.Flags, c.f, result)))
		isDomainError := b.True()
		if c.f != 0 {
			isDomainError = b.FIsNaN(c.f, result)
		}
		e.Name, e.Operands = "errno", []*smt.Term{isDomainError, c.environmentVersion()}
		e.Reached = b.And(e.Reached, b.Or(poison, c.raises(x, result)))
		c.setErrno(b.And(c.raises(x, result), b.Not(poison), b.Not(c.excluded(c.in.Flags, c.f, result))), isDomainError)
	}
	for _, operand := range x {
		c.observeUB(c.Defined(operand))
	}
	c.Observer.RaisedFloat(e)
}

// underflows holds where a function sets errno because its result is too small. C leaves that to the
// library, so it is an unknown function of the operands. LLVM takes sin, asin, atan, sinh and atan2 not to.
func (c *floatCall) underflows(x []*smt.Term, result, infiniteOperand *smt.Term) *smt.Term {
	b := c.B
	// LLVM trades the ways of writing a power of two for one another.
	name := c.op.name
	switch one := b.FConst(c.f, 1); {
	case name == "ldexp" && x[0] == one:
		name, x = "exp2", []*smt.Term{b.FFromInt(c.f, smt.NearestEven, x[1], true)}
	case name == "pow" && x[0] == b.FConst(c.f, 2):
		name, x = "exp2", x[1:]
	}
	var tiny *smt.Term
	switch name {
	case "exp", "exp2", "exp10", "pow", "ldexp", "fma":
		exact := b.Or(infiniteOperand, b.FIsZero(c.from, x[0]))
		tiny = b.And(b.Or(b.FIsZero(c.f, result), b.FIsSubnormal(c.f, result)), b.Not(exact))
	case "tan", "tanh", "asinh", "atanh", "expm1", "log1p", "erf":
		tiny, x = b.FIsSubnormal(c.from, x[0]), []*smt.Term{b.FAbs(x[0])}
	default:
		return b.False()
	}
	return b.And(tiny, c.Shared("underflow in "+name, smt.Bool, x...))
}

// raises holds at least where the operation has its effect.
func (c *floatCall) raises(x []*smt.Term, result *smt.Term) *smt.Term {
	b := c.B
	switch {
	case c.op.raises != nil && c.env.effect != SetsErrno:
		return c.op.raises(c, x)
	case c.f == 0 && c.env.effect == SetsErrno:
		return c.Shared("error in "+c.op.name+" to "+c.result.String(), smt.Bool, x...)
	case c.f == 0 || c.env.effect != SetsErrno && c.op.approximable && !c.op.rounds:
		return b.True()
	}
	nan, infinite, signaling := b.False(), b.False(), b.False()
	for k, operand := range x {
		if c.op.takes[k] == 'f' {
			nan, infinite = b.Or(nan, b.FIsNaN(c.from, operand)), b.Or(infinite, b.FIsInf(c.from, operand))
			signaling = b.Or(signaling, b.FIsSignaling(c.from, operand))
		}
	}
	invalid := b.And(b.FIsNaN(c.f, result), b.Not(nan))
	raises := b.Or(invalid, b.And(b.FIsInf(c.f, result), b.Not(infinite)))
	if c.env.effect == SetsErrno {
		return b.Or(raises, c.underflows(x, result, infinite))
	}
	if c.op.takes == "fff" {
		// These can raise an exception in a step that the result does not show.
		raises = b.Or(raises, b.FIsNaN(c.f, result), b.Bool(c.op.name == "fmuladd"))
	}
	if c.op.rounds && c.op.name != "fmuladd" && c.op.name != "nearbyint" {
		c.rounding = smt.TowardPositive
		above := c.op.compute(c, x)
		c.rounding = smt.TowardNegative
		raises = b.Or(raises, b.FLt(c.f, c.op.compute(c, x), above))
	}
	return b.Or(raises, signaling)
}
