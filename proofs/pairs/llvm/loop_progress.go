package llvm

import (
	"slices"

	"github.com/assay-tv/assay/ir/llvm/callsite"
	"github.com/assay-tv/assay/semantics"
	exec "github.com/assay-tv/assay/semantics/llvm"
	"github.com/assay-tv/assay/smt"
)

// Two loops that keep step end together. It remains to see that running
// forever is undefined in the target only if it is in the source, and that a
// loop which the target drops ends.

// sideEffect says that a side's iteration calls llvm.sideeffect, or may in a loop inside it.
func (r *run) sideEffect(c *cut) *smt.Term {
	p, found := c.traversals[r.side], r.B.False()
	for _, s := range r.Steps[p.from.steps:p.to.steps] {
		if callsite.Intrinsic(s.Instr) == "sideeffect" {
			if r.isSource() && len(c.inner) > 0 {
				return r.B.True()
			}
			found = r.B.Or(found, s.Cond)
		}
	}
	return found
}

// requireProgress decides whether a loop has to be shown to end.
func (p *pair) requireProgress(c *cut, l *semantics.Loop) {
	b, iteration := p.B, c.traversals[source]
	if iteration.back == nil || p.src.Promised.Has(exec.WillReturn) || c.paired() && c.traversals[target] == nil {
		return
	}
	ours := p.src.MustProgress(p.src.Loops.Of(c.loops[source].Block))
	// Events and llvm.sideeffect are progress.
	silent := ours && p.src.sideEffect(c).IsFalse()
	switch {
	case !c.paired():
		l.MustEnd = !silent
	case p.tgt.Promised.Has(exec.WillReturn):
		l.MustEnd = !silent || slices.ContainsFunc(p.src.Interactions[iteration.from.calls:iteration.to.calls],
			func(call *exec.Interaction) bool { return call.IsEvent })
	case !p.tgt.MustProgress(p.tgt.Loops.Of(c.loops[target].Block)):
	case !ours:
		l.MustEnd = true
	case !silent:
		kept := b.Implies(b.And(l.Backs[0].Taken, p.src.sideEffect(c)), p.tgt.sideEffect(c))
		l.Backs[0].Obligations = append(l.Backs[0].Obligations,
			semantics.Obligation{Failure: "the target makes no progress where the source does", Holds: kept})
	}
	if ms, ok := c.moments(true); ok && l.MustEnd {
		l.Decreases = p.rankings(c, ms)
	}
}

// rankings proposes ranking functions: numbers that get smaller in each iteration.
func (p *pair) rankings(c *cut, ms [2]*moment) []semantics.Fact {
	b, next := p.B, p.onArrival(c, ms)
	facts := []semantics.Fact{}
	add := func(text string, rank *smt.Term) {
		facts = append(facts, semantics.Fact{Text: text, Holds: b.Ult(next(rank), rank)})
	}
	for _, v := range p.variables(c) {
		flipped := b.Xor(v.bits, b.MinSigned(v.bits.Width()))
		add(v.name+" grows", b.Not(v.bits))
		add(v.name+" shrinks", v.bits)
		add(v.name+" grows, signed", b.Not(flipped))
		add(v.name+" shrinks, signed", flipped)
		for _, limit := range v.limits {
			if c.ofState(true, limit.bits) {
				add(v.name+" nears "+limit.name+" from below", b.Sub(b.Sub(limit.bits, v.bits), b.BV(v.bits.Width(), 1)))
				add(v.name+" nears "+limit.name+" from above", b.Sub(b.Sub(v.bits, limit.bits), b.BV(v.bits.Width(), 1)))
			}
			add(v.name+" gets closer to "+limit.name+" from below", b.Sub(limit.bits, v.bits))
			add(v.name+" gets closer to "+limit.name+" from above", b.Sub(v.bits, limit.bits))
		}
	}
	return append(facts, semantics.Fact{Text: "it makes one round at most", Holds: b.False()})
}
