package llvm

import (
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics"
	exec "github.com/assay-tv/assay/semantics/llvm"
	"github.com/assay-tv/assay/smt"
)

// effect is an operation that may raise a floating-point exception or set errno.
type effect struct {
	exec.FloatEffect
	kept *smt.Term // of the source's: the obligation that the target has it too
}

// RaisedFloat demands that an operation with an effect is there on the other side too,
// with the same operands or error. That is enough, but not necessary, so it never refutes.
func (r *run) RaisedFloat(raised exec.FloatEffect) {
	b, p, e := r.B, r.pair, effect{FloatEffect: raised}
	reason := "the floating-point exceptions may differ"
	if e.Kind == exec.SetsErrno {
		reason = "errno may differ"
	}
	if r.isSource() {
		e.kept = b.Not(b.And(e.Happens, b.Not(e.Poison)))
		if e.Kind != exec.MayTrap && !e.kept.IsTrue() {
			p.require(reason, e.kept)
			p.Approximate(b.Not(e.kept), reason)
		}
		p.floats.effects[source] = append(p.floats.effects[source], e)
		return
	}
	// An operand that is poison may be any number, so the operation may have any effect.
	allowed := b.Not(b.Or(e.Happens, b.And(e.Reached, e.PoisonOperand)))
	p.floats.effects[target] = append(p.floats.effects[target], e)
	for i := range p.floats.effects[source] {
		s := &p.floats.effects[source][i]
		same := s.matches(b, e)
		allowed = b.Or(allowed, same)
		if s.Kind == e.Kind {
			p.weaken(reason, &s.kept, b.And(e.Reached, b.Not(e.Poison), same))
		}
	}
	r.UnmodelledIf(b.Not(allowed), reason)
}

func (s effect) matches(b *smt.Builder, e effect) *smt.Term {
	if s.Name != e.Name || !slices.EqualFunc(s.Operands, e.Operands, func(x, y *smt.Term) bool { return x.Sort() == y.Sort() }) {
		return b.False()
	}
	same := b.Not(e.Poison)
	for i, x := range s.Operands {
		same = b.And(same, b.Eq(x, e.Operands[i]))
	}
	return b.And(s.Reached, b.Or(s.Poison, same))
}

// weaken adds a way to meet an obligation of RaisedFloat.
func (p *pair) weaken(reason string, holds **smt.Term, or *smt.Term) {
	weaker := p.B.Or(*holds, or)
	if i := slices.Index(p.obligations, semantics.Obligation{Failure: reason, Holds: *holds}); i >= 0 {
		p.obligations[i].Holds = weaker
	}
	if i := slices.Index(p.Approximations, semantics.Approximation{Used: p.B.Not(*holds), Reason: reason}); i >= 0 {
		p.Approximations[i].Used = p.B.Not(weaker)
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
			from, to := exec.DenormalMode(p.src.Fn, f, input), exec.DenormalMode(p.tgt.Fn, f, input)
			if from == "dynamic" && to != from {
				exec.GiveUp("the target's denormal mode may have been inferred from the callers")
			}
			p.require("target assumes another denormal mode than the source", p.B.Bool(from == to || to == "dynamic"))
		}
	}
	if len(p.floats.operations[0]) > 0 || len(p.floats.operations[1]) > 0 {
		for _, key := range fastMathAttributes {
			from, _ := p.src.Fn.Attrs.Lookup(key)
			to, _ := p.tgt.Fn.Attrs.Lookup(key)
			reason := "the attribute \"" + key + "\" is not modelled"
			p.Approximate(p.B.Bool(from == "true" || to == "true"), reason)
			p.require(reason, p.B.Bool(from == "true" || to != "true"))
		}
	}
}

// requireSameLastError checks the order of errors: errno keeps the last one before each event, and before the end.
func (p *pair) requireSameLastError() {
	b := p.B
	version := func(e effect) *smt.Term { return e.Operands[len(e.Operands)-1] }
	var last [2][]effect
	for side, effects := range p.floats.effects {
		errors := slices.DeleteFunc(slices.Clone(effects), func(e effect) bool { return e.Kind != exec.SetsErrno })
		for i, e := range errors {
			for _, later := range errors[i+1:] {
				e.Reached = b.And(e.Reached, b.Not(b.And(later.Reached, b.Eq(version(later), version(e)))))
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
			differs = b.Or(differs, b.And(s.Reached, t.Reached, b.Eq(version(s), version(t)), b.Not(s.matches(b, t))))
		}
	}
	p.Unmodelled(differs, "errno may differ")
}

// doubtExceptionReaders covers a call that may test the exception flags and yet is no event.
// Exceptions are kept in order only relative to events.
func (p *pair) doubtExceptionReaders() {
	if !slices.ContainsFunc(p.floats.effects[source], func(e effect) bool { return e.Kind != exec.SetsErrno }) {
		return
	}
	for _, c := range p.src.Interactions {
		if !c.IsEvent && c.Memory[llvm.InaccessibleMem]&llvm.Read != 0 {
			p.Unmodelled(c.Before.Path.Cond, "a call that only reads memory may test the floating-point exceptions")
		}
	}
}
