package llvm

import (
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/ir/llvm/callsite"
	exec "github.com/assay-tv/assay/semantics/llvm"
	"github.com/assay-tv/assay/smt"
)

// A callee may give two equal queries different answers, as freeze does, but a compiler may merge them. So the source
// chooses which of its queries share an answer, and no answer may go to two calls of the target. Every such choice is
// sound. It is guessed from the text of the target, and a wrong guess costs only the proof.

const repeatReason = "the target repeats a call, which need not give the same answer twice"

// mayVary reports whether it could show that a query gives another answer when it is asked again.
func (r *run) mayVary(c *exec.Interaction) bool {
	if c.IsEvent || c.Instr.Call == nil || len(r.Users(c.Instr)) == 0 && !c.Allows(llvm.Write) && c.Has(exec.WillReturn|exec.NoUnwind) {
		return false
	}
	return callsite.Intrinsic(c.Instr) != "" || r.LibraryAttrs(c.Instr) == nil
}

// anyOutcome lets an interaction do anything, or get the answer of an earlier query with which it is merged.
func (r *run) anyOutcome(c *exec.Interaction) []exec.Option {
	options := r.AnyOutcome(c)
	if r.pair.inquiry != nil || !r.mayVary(c) {
		return options
	}
	return slices.DeleteFunc(options, func(o exec.Option) bool {
		apart := o.Of != c && (!r.isSource() || r.pair.seemsKept(o, c))
		if apart {
			r.ApproximateIf(r.B.And(o.When, o.Of.Before.Path.Cond), "two equal calls may or may not give the same answer")
		}
		return apart
	})
}

// seemsKept guesses whether the target makes both a query of the source and the earlier one that an option stands for.
func (p *pair) seemsKept(earlier exec.Option, c *exec.Interaction) bool {
	first, second := earlier.Of.Instr, c.Instr
	xs, ys := p.tgt.callsLike(first), p.tgt.callsLike(second)
	if l := p.src.LappedSince(earlier.Of); l != nil {
		if slices.ContainsFunc(ys, func(y *llvm.Instr) bool { return loopDepth(p.tgt.Frame, y) >= l.Depth }) {
			return true
		}
	} else if p.plain(earlier.When).IsTrue() && p.src.Graph.Dominates(first.Parent.Index, second.Parent.Index) &&
		len(p.tgt.callsOf(second)) < len(p.src.callsOf(second)) {
		return false
	}
	return p.tgt.leadsFrom(xs, ys) || p.tgt.leadsFrom(ys, xs)
}

// callsOf lists the run's calls of the function that a call of either side names. All indirect calls count as calls of one.
func (r *run) callsOf(call *llvm.Instr) []*llvm.Instr {
	if r.calls == nil {
		r.calls = map[string][]*llvm.Instr{}
		for in := range r.Fn.Instrs() {
			if in.Call != nil {
				r.calls[exec.CalleeName(in)] = append(r.calls[exec.CalleeName(in)], in)
			}
		}
	}
	return r.calls[exec.CalleeName(call)]
}

// callsLike narrows callsOf to those whose arguments are spelled alike, if there are any.
func (r *run) callsLike(call *llvm.Instr) (like []*llvm.Instr) {
	for _, in := range r.callsOf(call) {
		if slices.EqualFunc(in.Args, call.Args, func(x, y llvm.Value) bool { return x.Ref() == y.Ref() }) {
			like = append(like, in)
		}
	}
	if like == nil {
		return r.callsOf(call)
	}
	return like
}

// leadsFrom reports whether one of ys can run after one of xs, without another iteration of a loop around it.
func (r *run) leadsFrom(xs, ys []*llvm.Instr) bool {
	return slices.ContainsFunc(ys, func(y *llvm.Instr) bool {
		seen := map[int]bool{}
		for work := []int{y.Parent.Index}; len(work) > 0; work = work[1:] {
			for _, from := range r.Graph.Preds(work[0]) {
				if !seen[from] && !(r.Graph.IsBackEdge(from, work[0]) && r.Loops.Contains(r.Loops.Of(work[0]), y.Parent.Index)) {
					seen[from], work = true, append(work, from)
				}
			}
		}
		return slices.ContainsFunc(xs, func(x *llvm.Instr) bool { return seen[x.Parent.Index] || x.Parent == y.Parent && x.ID < y.ID })
	})
}

// isTaken reports whether a call of the target already has the answer that a query of the source gets.
func (p *pair) isTaken(s *exec.Interaction) *smt.Term {
	taken := p.OrFalse(p.taken[s])
	for _, o := range slices.Backward(s.Options[:len(s.Options)-1]) {
		taken = p.B.Ite(o.When, p.OrFalse(p.taken[o.Of]), taken)
	}
	return taken
}

// take notes that where a condition holds, the target has used up a query of the source and the answer that it gets.
func (p *pair) take(s *exec.Interaction, cond *smt.Term) {
	p.taken[s] = p.B.Or(p.OrFalse(p.taken[s]), cond)
	for _, o := range s.Options[:len(s.Options)-1] {
		p.taken[o.Of] = p.B.Or(p.OrFalse(p.taken[o.Of]), p.B.And(cond, o.When))
		cond = p.B.And(cond, p.B.Not(o.When))
	}
}

// requireNoRepeats covers a query in a loop of the target whose partner lies outside the loop.
func (p *pair) requireNoRepeats() {
	for _, m := range p.matches {
		if p.tgt.mayVary(m.to) && p.runsMoreOften(m.from.Step, m.to.Step) {
			p.Unmodelled(m.chosen, repeatReason)
		}
	}
}
