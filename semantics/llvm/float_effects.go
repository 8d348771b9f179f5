package llvm

import (
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics"
	"github.com/assay-tv/assay/smt"
)

// effect is an operation that may raise a floating-point exception or set errno.
type effect struct {
	floatEffect
	kept *smt.Term // of the source's: the obligation that the target has it too
}

// RaisedFloat demands that an operation with an effect is there on the other side too,
// with the same operands or error. That is enough, but not necessary, so it never refutes.
func (r *run) RaisedFloat(raised floatEffect) {
	b, p, e := r.b, r.pair, effect{floatEffect: raised}
	reason := "the floating-point exceptions may differ"
	if e.kind == setsErrno {
		reason = "errno may differ"
	}
	if r.isSource() {
		e.kept = b.Not(b.And(e.happens, b.Not(e.poison)))
		if e.kind != mayTrap && !e.kept.IsTrue() {
			p.require(reason, e.kept)
			p.approximate(b.Not(e.kept), reason)
		}
		p.floats.effects[source] = append(p.floats.effects[source], e)
		return
	}
	// An operand that is poison may be any number, so the operation may have any effect.
	allowed := b.Not(b.Or(e.happens, b.And(e.reached, e.poisonOperand)))
	p.floats.effects[target] = append(p.floats.effects[target], e)
	for i := range p.floats.effects[source] {
		s := &p.floats.effects[source][i]
		same := s.matches(b, e)
		allowed = b.Or(allowed, same)
		if s.kind == e.kind {
			p.weaken(reason, &s.kept, b.And(e.reached, b.Not(e.poison), same))
		}
	}
	r.unmodelledIf(b.Not(allowed), reason)
}

func (s effect) matches(b *smt.Builder, e effect) *smt.Term {
	if s.name != e.name || !slices.EqualFunc(s.operands, e.operands, func(x, y *smt.Term) bool { return x.Sort() == y.Sort() }) {
		return b.False()
	}
	same := b.Not(e.poison)
	for i, x := range s.operands {
		same = b.And(same, b.Eq(x, e.operands[i]))
	}
	return b.And(s.reached, b.Or(s.poison, same))
}

// weaken adds a way to meet an obligation of RaisedFloat.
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

// requireSameLastError checks the order of errors: errno keeps the last one before each event, and before the end.
func (p *pair) requireSameLastError() {
	b := p.b
	version := func(e effect) *smt.Term { return e.operands[len(e.operands)-1] }
	var last [2][]effect
	for side, effects := range p.floats.effects {
		errors := slices.DeleteFunc(slices.Clone(effects), func(e effect) bool { return e.kind != setsErrno })
		for i, e := range errors {
			for _, later := range errors[i+1:] {
				e.reached = b.And(e.reached, b.Not(b.And(later.reached, b.Eq(version(later), version(e)))))
			}
			last[side] = append(last[side], e)
		}
	}
	if len(last[source]) < 2 {
		return // RaisedFloat lets the target have no other kind of error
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
	if !slices.ContainsFunc(p.floats.effects[source], func(e effect) bool { return e.kind != setsErrno }) {
		return
	}
	for _, c := range p.src.interactions {
		if !c.isEvent && c.memory[llvm.InaccessibleMem]&llvm.Read != 0 {
			p.unmodelled(c.before.path.cond, "a call that only reads memory may test the floating-point exceptions")
		}
	}
}
