package llvm

import (
	"fmt"
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/proofs/goal"
	"github.com/assay-tv/assay/semantics"
	"github.com/assay-tv/assay/semantics/internal/callsite"
	"github.com/assay-tv/assay/smt"
)

// This file looks for the counterexamples that a few rounds do not show.

// watch notices when an unrolled loop is back in a state that it has been in.
// It remembers the rounds whose number is a power of two, so that it finds any cycle in the end.
type watch struct {
	rounds int
	seen   *arrival
	steps  int
}

// endHangs ends the runs that are about to repeat a round: they never leave the loop.
func (r *run) endHangs(u unit, w *watch) {
	b, n := r.b, &nest{frame: r.frame, unit: u}
	if !r.findsHangs || r.boundIsGiven && r.isSource() || r.fn != r.top || len(r.arrivals[u.block]) == 0 || w.rounds == 0 && !n.reducible() {
		return
	}
	now := r.merge(r.arrivals[u.block])
	r.arrivals[u.block] = []arrival{now}
	if same := r.repeated(w, now); !same.IsFalse() {
		r.path = now.path.and(b, same)
		r.ubIf(b.Bool(n.mustProgress(r.promised, r.side())), "loop "+n.header().Ref()+" never ends, though it must make progress")
		r.hangs = append(r.hangs, hang{n.header(), r.path.cond})
		if r.arrivals[u.block][0].path = now.path.and(b, b.Not(same)); same.IsTrue() {
			r.arrivals[u.block] = nil
		}
	}
	if w.rounds++; w.rounds&(w.rounds-1) == 0 {
		w.seen, w.steps = &now, len(r.steps)
	}
}

// hang is a way for a run to stay in a loop forever.
type hang struct {
	header *llvm.Block
	cond   *smt.Term
}

// repeated says that a state is the one that was seen, with no side effect since.
func (r *run) repeated(w *watch, now arrival) *smt.Term {
	b := r.b
	if w.seen == nil || w.seen.memory != now.memory || w.seen.events.value != now.events.value {
		return b.False()
	}
	same := b.True()
	for i, v := range now.values {
		before := w.seen.values[i]
		if v.hasUndef() || before.hasUndef() {
			return b.False()
		}
		for k, t := range v.terms() {
			same = b.And(same, b.Eq(t, before.terms()[k]))
		}
	}
	if !same.IsFalse() && slices.ContainsFunc(r.steps[w.steps:], func(s step) bool { return callsite.Intrinsic(s.instr) == "sideeffect" }) {
		return b.False()
	}
	return same
}

// Limits on a run with constant arguments.
const (
	maxConcreteSteps = 700_000
	maxConcreteSize  = 400 // values in a function
	shownSteps       = 24  // at each end of a trace
)

// offerConcreteRuns offers runs of both sides on constants that are likely to make
// many iterations. That is cheap only if nothing else is unknown, so both must be self-contained.
func offerConcreteRuns(offers goal.Offers, src, tgt *llvm.Function, o Options) {
	for _, try := range [...]struct {
		first, apart int64
		steps        int
	}{{11, 2, 4000}, {100, -61, 20_000}, {-3, 40, 20_000}, {259, 2, 20_000}, {65539, 2, maxConcreteSteps}} {
		offers.Encode(goal.ConcreteRuns, func(b *smt.Builder) (problem *semantics.Problem, err error) {
			defer func() {
				if err != nil {
					problem, err = nil, nil
				}
			}()
			defer recoverRefusal(&err)
			p := newPair(b, src, tgt, variant{Options: o, scope: semantics.RefutesOnly, findsHangs: true, boundIsGiven: o.SrcUnroll > 0})
			p.freeSteps, p.src.unroll, p.tgt.unroll = try.steps, 0, 0
			p.bindInputs()
			for i, in := range p.inputs {
				in.value[0], in.undef[0] = p.src.defined(b.Num(in.value[0].bits.Sort(), try.first+int64(i)*try.apart)), b.False()
			}
			return p.longRun(), nil
		})
	}
}

// isSelfContained reports whether a small function computes with integers from its arguments alone.
func isSelfContained(f *llvm.Function) bool {
	for in := range f.Instrs() {
		if in.Op == llvm.OpFence || in.Call != nil && callsite.Intrinsic(in) == "" || slices.ContainsFunc(in.Args, func(v llvm.Value) bool { return !v.Type().Scalar().IsInt() }) {
			return false
		}
	}
	return f.NumValues <= maxConcreteSize && !slices.ContainsFunc(f.Params, func(p *llvm.Param) bool { return !p.Typ.IsInt() })
}

// longRun is refinement for inputs that are already bound. Its traces leave out the middle.
func (p *pair) longRun() *semantics.Problem {
	if p.src.runFunction(); p.src.exceeded.IsTrue() {
		return nil
	}
	p.tgt.runFunction()
	p.compareRuns()
	return &semantics.Problem{Scope: p.scope, Segment: p.segment(), Approximations: p.approximations,
		Explain: func(w semantics.Witness) (*semantics.Counterexample, error) {
			var notes []string
			for side, r := range p.runs() {
				end := len(r.steps)
				if at := slices.IndexFunc(r.hazards, func(h hazard) bool { return w.Model.Holds(h.cond) }); at >= 0 {
					end = r.hazards[at].step
				}
				if end > 4*shownSteps {
					for i := shownSteps; i < end-shownSteps; i++ {
						r.steps[i].cond = p.b.False()
					}
					notes = append(notes, fmt.Sprintf("The %s's trace leaves out %d steps in the middle.", [...]string{"source", "target"}[side], end-2*shownSteps))
				}
			}
			c, err := p.explain(w)
			if err == nil {
				c.Notes = append(c.Notes, notes...)
			}
			return c, err
		}}
}
