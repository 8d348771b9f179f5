package llvm

import (
	"slices"
	"strings"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics"
	"github.com/assay-tv/assay/smt"
)

// This file holds the floating-point environment: denormal modes, rounding
// modes, exceptions, and errno.

// floatEnv is how an operation departs from the default environment.
type floatEnv struct {
	rounding smt.Rounding
	dynamic  bool // the rounding mode is the machine's, whatever that is
	quiets   bool // the result is never a signaling NaN
	effect   effectKind
}

// effectKind says what may be done with the side effect of an operation.
type effectKind uint8

const (
	noEffect  effectKind = iota
	mayTrap              // an exception may be dropped, but not added
	mustTrap             // an exception may be neither dropped nor added
	setsErrno            // nor may an error
)

// shared returns the application of a function that both sides know by name.
func (p *pair) shared(name string, result smt.Sort, args ...*smt.Term) *smt.Term {
	key, params := name+result.String(), make([]smt.Sort, len(args))
	for i, a := range args {
		key, params[i] = key+a.Sort().String(), a.Sort()
	}
	if p.floats.functions == nil {
		p.floats.functions = map[string]*smt.Func{}
	}
	if p.floats.functions[key] == nil {
		p.floats.functions[key] = p.b.Func(name, result, params...)
	}
	return p.b.Apply(p.floats.functions[key], args...)
}

// denormalMode returns what f's attributes say of operands, or of results.
func denormalMode(fn *llvm.Function, f smt.FloatFormat, input bool) string {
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
func (r *run) flush(f smt.FloatFormat, x *smt.Term, input bool) *smt.Term {
	b := r.b
	flushes, keepsSign := b.True(), b.True()
	switch mode := denormalMode(r.fn, f, input); mode {
	case "ieee":
		return x
	case "preserve-sign":
	case "positive-zero":
		keepsSign = b.False()
	case "dynamic":
		actual := r.shared("denormal mode", smt.BV(2), b.Bool(input), b.Bool(f == smt.Single))
		flushes, keepsSign = b.Bit(actual, 0), b.Bit(actual, 1)
	default:
		r.unsupported("the denormal mode %q", mode)
	}
	zero := b.FWithSign(b.Zero(x.Sort()), b.And(keepsSign, b.FSign(r.canonical(f, x))))
	return b.Ite(b.And(flushes, b.FIsSubnormal(f, x)), zero, x)
}

// flushResult may flush a subnormal result, but need not.
func (c *floatCall) flushResult(x *smt.Term) *smt.Term {
	return c.pickEither(c.f, c.b.True(), c.flush(c.f, x, false), x)
}

// fastMathAttributes give every operation of a function some fast-math flags.
var fastMathAttributes = []string{"unsafe-fp-math", "no-nans-fp-math", "no-infs-fp-math", "no-signed-zeros-fp-math", "approx-func-fp-math"}

// requireSameFloatEnvironment compares what the two runs assume of the environment, and what they leave in it.
func (p *pair) requireSameFloatEnvironment() {
	p.requireSameLastError()
	p.doubtExceptionReaders()
	for _, f := range [...]smt.FloatFormat{smt.Single, smt.Double} {
		for _, input := range [...]bool{false, true} {
			from, to := denormalMode(p.src.fn, f, input), denormalMode(p.tgt.fn, f, input)
			if from == "dynamic" && to != from {
				giveUp("the target's denormal mode may have been inferred from the callers")
			}
			p.require("target assumes another denormal mode than the source", p.b.Bool(from == to || to == "dynamic"))
		}
	}
	if len(p.floats.operations[0]) > 0 || len(p.floats.operations[1]) > 0 {
		for _, key := range fastMathAttributes {
			from, _ := p.src.fn.Attrs.Lookup(key)
			to, _ := p.tgt.fn.Attrs.Lookup(key)
			reason := "the attribute \"" + key + "\" is not modelled"
			p.approximate(p.b.Bool(from == "true" || to == "true"), reason)
			p.require(reason, p.b.Bool(from == "true" || to != "true"))
		}
	}
}

// environmentVersion counts the events so far. Only they can change the environment, and both sides have the same ones.
func (r *run) environmentVersion() *smt.Term { return r.events.value }

func (r *run) opensEnvironment(in *llvm.Instr) bool {
	return in.Call != nil && r.meaningOf(in) == nil
}

// actualRounding is the machine's rounding mode. Any call may change it.
func (r *run) actualRounding(is smt.Rounding) *smt.Term {
	b, version := r.b, r.environmentVersion()
	r.approximateIf(b.NonZero(version), "a call may or may not change the rounding mode")
	mode := r.shared("rounding mode", smt.BV(3), version)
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
		result = c.b.Ite(c.actualRounding(mode), c.op.compute(c, x), result)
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

func (r *run) roundingArgument(in *llvm.Instr, i int) smt.Rounding {
	names := []string{"round.tonearest", "round.tonearestaway", "round.towardzero", "round.upward", "round.downward"}
	mode := slices.Index(names, stringArgument(in, i))
	if mode < 0 {
		r.unsupported("the rounding mode %q", stringArgument(in, i))
	}
	return smt.Rounding(mode)
}

// constrainedEnv reads the last arguments of a constrained intrinsic.
func (r *run) constrainedEnv(in *llvm.Instr) floatEnv {
	last := len(in.Args) - 1
	effect := slices.Index([]string{"fpexcept.ignore", "fpexcept.maytrap", "fpexcept.strict"}, stringArgument(in, last))
	if effect < 0 {
		r.unsupported("the exception behaviour %q", stringArgument(in, last))
	}
	env := floatEnv{quiets: true, effect: effectKind(effect)}
	if hasLoop(r.fn) && (env.effect != noEffect || r.fn.HasInstr(r.opensEnvironment)) {
		r.unsupported("a floating-point environment that can change in a function with a loop")
	}
	switch mode := stringArgument(in, last-1); {
	case mode == "round.dynamic":
		env.dynamic = true
	case strings.HasPrefix(mode, "round."):
		env.rounding = r.roundingArgument(in, last-1)
		r.ubIf(r.b.Not(r.actualRounding(env.rounding)), "the rounding mode is not "+mode)
	}
	return env
}

func constrained(op *floatOp) intrinsic {
	return func(r *run, in *llvm.Instr, args []value) value {
		return r.floatLanes(op, in, r.constrainedEnv(in), in.Typ, args[:min(len(op.takes), len(args))])
	}
}

func constrainedComparison(signaling bool) intrinsic {
	return func(r *run, in *llvm.Instr, args []value) value {
		for pred := llvm.FloatOEQ; pred < llvm.FloatTrue; pred++ {
			if pred.String() == stringArgument(in, 2) {
				return constrained(comparison(pred, signaling))(r, in, args)
			}
		}
		r.unsupported("the predicate %q", stringArgument(in, 2))
		return nil
	}
}

// floatEffect is an operation that may raise an exception or set errno.
type floatEffect struct {
	name     string
	kind     effectKind
	operands []*smt.Term // and the version of the environment
	reached  *smt.Term
	poison   *smt.Term
	kept     *smt.Term // the obligation that the target has it too
}

// noteEffect demands that an operation with an effect is there on the other
// side too, with the same operands or error. That is enough, but not necessary, so it never refutes.
func (c *floatCall) noteEffect(x []*smt.Term, result, poison *smt.Term) {
	if c.env.effect == noEffect {
		return
	}
	b := c.b
	e := floatEffect{name: c.op.name + c.result.String(), kind: c.env.effect, operands: append(slices.Clone(x), c.environmentVersion()), reached: c.path.cond, poison: poison}
	reason, happens := "the floating-point exceptions may differ", b.And(e.reached, c.raises(x, result))
	if e.kind == setsErrno {
		// Only the kind of error counts: EDOM with a NaN, else ERANGE. nnan and ninf promise that there is none.
		reason, happens = "errno may differ", b.And(happens, b.Not(c.excluded(c.in.Flags, c.f, result)))
		isDomainError := b.True()
		if c.f != 0 {
			isDomainError = b.FIsNaN(c.f, result)
		}
		e.name, e.operands = "errno", []*smt.Term{isDomainError, c.environmentVersion()}
		e.reached = b.And(e.reached, b.Or(poison, c.raises(x, result)))
		c.setErrno(b.And(c.raises(x, result), b.Not(poison), b.Not(c.excluded(c.in.Flags, c.f, result))), isDomainError)
	}
	for _, operand := range x {
		c.observeHazard(c.defined(operand))
	}
	if c.isSource() {
		if e.kept = b.Not(b.And(happens, b.Not(poison))); e.kind != mayTrap && !e.kept.IsTrue() {
			c.require(reason, e.kept)
			c.approximate(b.Not(e.kept), reason)
		}
		c.floats.effects[source] = append(c.floats.effects[source], e)
		return
	}
	// An operand that is poison may be any number, so the operation may have any effect.
	allowed := b.Not(b.Or(happens, b.And(e.reached, c.poisonOperand)))
	c.floats.effects[target] = append(c.floats.effects[target], e)
	for i := range c.floats.effects[source] {
		s := &c.floats.effects[source][i]
		same := s.matches(b, e)
		allowed = b.Or(allowed, same)
		if s.kind == e.kind {
			c.weaken(reason, &s.kept, b.And(e.reached, b.Not(poison), same))
		}
	}
	c.unmodelledIf(b.Not(allowed), reason)
}

func (s floatEffect) matches(b *smt.Builder, e floatEffect) *smt.Term {
	if s.name != e.name || !slices.EqualFunc(s.operands, e.operands, func(x, y *smt.Term) bool { return x.Sort() == y.Sort() }) {
		return b.False()
	}
	same := b.Not(e.poison)
	for i, x := range s.operands {
		same = b.And(same, b.Eq(x, e.operands[i]))
	}
	return b.And(s.reached, b.Or(s.poison, same))
}

// requireSameLastError checks the order of errors: errno keeps the last one before each event, and before the end.
func (p *pair) requireSameLastError() {
	b := p.b
	version := func(e floatEffect) *smt.Term { return e.operands[len(e.operands)-1] }
	var last [2][]floatEffect
	for side, effects := range p.floats.effects {
		errors := slices.DeleteFunc(slices.Clone(effects), func(e floatEffect) bool { return e.kind != setsErrno })
		for i, e := range errors {
			for _, later := range errors[i+1:] {
				e.reached = b.And(e.reached, b.Not(b.And(later.reached, b.Eq(version(later), version(e)))))
			}
			last[side] = append(last[side], e)
		}
	}
	if len(last[source]) < 2 {
		return // noteEffect lets the target have no other kind of error
	}
	differs := b.False()
	for _, s := range last[source] {
		for _, t := range last[target] {
			differs = b.Or(differs, b.And(s.reached, t.reached, b.Eq(version(s), version(t)), b.Not(s.matches(b, t))))
		}
	}
	p.unmodelled(differs, "errno may differ")
}

// doubtExceptionReaders covers a call that may test the exception flags and yet is no event.
// Exceptions are kept in order only relative to events.
func (p *pair) doubtExceptionReaders() {
	if !slices.ContainsFunc(p.floats.effects[source], func(e floatEffect) bool { return e.kind != setsErrno }) {
		return
	}
	for _, c := range p.src.interactions {
		if !c.isEvent && c.memory[llvm.InaccessibleMem]&llvm.Read != 0 {
			p.unmodelled(c.before.path.cond, "a call that only reads memory may test the floating-point exceptions")
		}
	}
}

// weaken adds a way to meet an obligation of noteEffect.
func (p *pair) weaken(reason string, holds **smt.Term, or *smt.Term) {
	weaker := p.b.Or(*holds, or)
	if i := slices.Index(p.obligations, semantics.Obligation{Failure: reason, Holds: *holds}); i >= 0 {
		p.obligations[i].Holds = weaker
	}
	if i := slices.Index(p.approximations, semantics.Approximation{Used: p.b.Not(*holds), Reason: reason}); i >= 0 {
		p.approximations[i].Used = p.b.Not(weaker)
	}
	*holds = weaker
}

// underflows holds where a function sets errno because its result is too small. C leaves that to the
// library, so it is an unknown function of the operands. LLVM takes sin, asin, atan, sinh and atan2 not to.
func (c *floatCall) underflows(x []*smt.Term, result, infiniteOperand *smt.Term) *smt.Term {
	b := c.b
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
	return b.And(tiny, c.shared("underflow in "+name, smt.Bool, x...))
}

// raises holds at least where the operation has its effect.
func (c *floatCall) raises(x []*smt.Term, result *smt.Term) *smt.Term {
	b := c.b
	switch {
	case c.op.raises != nil && c.env.effect != setsErrno:
		return c.op.raises(c, x)
	case c.f == 0 && c.env.effect == setsErrno:
		return c.shared("error in "+c.op.name+" to "+c.result.String(), smt.Bool, x...)
	case c.f == 0 || c.env.effect != setsErrno && c.op.approximable && !c.op.rounds:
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
	if c.env.effect == setsErrno {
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
