package llvm

import (
	"slices"

	"github.com/assay-tv/assay/ir"
	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics/internal/callsite"
	"github.com/assay-tv/assay/smt"
)

// maxFreeSteps bounds the instructions spent on iterations whose test is constant.
const maxFreeSteps = 4000

// unrollLoop unrolls a loop. What still arrives at its header after the last
// iteration has passed the bound.
func (r *Run) unrollLoop(u unit) {
	var w watch
	r.endHangs(u, &w)
	for counted, iterations := 0, 1; ; iterations++ {
		entered := r.reaching(u.block)
		r.round(u, u.body)
		constant := r.reaching(u.block) == entered
		r.endHangs(u, &w)
		again := r.reaching(u.block)
		if again.IsFalse() {
			r.arrivals[u.block] = nil
			return
		}
		if !constant || len(r.steps) > r.freeSteps {
			counted++
		}
		if counted > r.unroll {
			r.exceeded, r.arrivals[u.block] = r.b.Or(r.exceeded, again), nil
			if r.cutOff == nil {
				r.cutOff = r.newCutOff(u.loop, iterations)
			}
			return
		}
	}
}

// round runs the first units of a loop's body.
func (r *Run) round(u unit, units []unit) {
	r.beginIteration(u)
	r.runUnits(units)
}

// cutOff is a loop whose unrolling stopped while a run could still go on.
type cutOff struct {
	header     *llvm.Block
	iterations int // those with a constant test included
	hasExit    bool
}

func (f *frame) newCutOff(loop *ir.Loop, iterations int) *cutOff {
	leaves := func(block int) bool {
		return slices.ContainsFunc(f.graph.Succs(block), func(next int) bool { return !slices.Contains(loop.Blocks, next) })
	}
	return &cutOff{header: f.fn.Blocks[loop.Header], iterations: iterations, hasExit: slices.ContainsFunc(loop.Blocks, leaves)}
}

// watch notices when an unrolled loop is back in a state that it has been in.
// It remembers the rounds whose number is a power of two, so that it finds any cycle in the end.
type watch struct {
	rounds int
	seen   *arrival
	steps  int
}

// endHangs ends the runs that are about to repeat a round: they never leave the loop.
func (r *Run) endHangs(u unit, w *watch) {
	b, header := r.b, r.fn.Blocks[u.block]
	if !r.findsHangs || len(r.arrivals[u.block]) == 0 || w.rounds == 0 && !r.reducible(u.loop) {
		return
	}
	now := r.merge(r.arrivals[u.block])
	r.arrivals[u.block] = []arrival{now}
	if same := r.repeated(w, now); !same.IsFalse() {
		r.path = now.path.and(b, same)
		r.ubIf(b.Bool(r.mustProgress(u.loop)), "loop "+header.Ref()+" never ends, though it must make progress")
		r.hangs = append(r.hangs, hang{header, r.path.cond})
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
func (r *Run) repeated(w *watch, now arrival) *smt.Term {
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

// mustProgress reports whether it is undefined to stay in a loop forever without a side effect.
//
// An outer loop's promise covers the loops in it only if it can make no progress of its own, as
// LoopDeletion reads it. A run that over-approximates takes the stricter reading, under which
// it always does, and under which the promise of one latch is that of the loop.
func (r *Run) mustProgress(loop *ir.Loop) bool {
	for l := loop; l != nil; l = l.Parent {
		if !r.overApproximates && l != loop && r.interacts(l) {
			break
		}
		latches := r.latches(l)
		silent := slices.DeleteFunc(slices.Clone(latches), func(latch *llvm.Block) bool { return latch.Terminator().PromisesProgress() })
		if len(silent) == 0 || r.overApproximates && len(silent) < len(latches) {
			return true
		}
	}
	return r.promised.has(mustProgress)
}

// interacts reports whether a loop holds a call, a volatile access or an atomic operation.
func (f *frame) interacts(l *ir.Loop) bool {
	return slices.ContainsFunc(l.Blocks, func(block int) bool {
		return slices.ContainsFunc(f.fn.Blocks[block].Instrs, func(in *llvm.Instr) bool {
			return isOrdered(in) || in.Call != nil && (callsite.Intrinsic(in) == "sideeffect" || intrinsicNamed(callsite.Intrinsic(in)) == nil)
		})
	})
}

// endIdleLoops follows runFunction. It keeps a loop that provably spins from counting as passing the bound.
func (r *Run) endIdleLoops() {
	visits := map[*llvm.Block]int{}
	for i, s := range r.steps {
		block := s.instr.Parent
		if s.instr != block.Instrs[0] {
			continue
		}
		if visits[block]++; visits[block] != 2 || !r.headsIdleLoop(block) {
			continue
		}
		r.exceeded = r.b.And(r.exceeded, r.b.Not(s.cond))
		latches := slices.DeleteFunc(slices.Clone(r.graph.Preds(block.Index)), func(from int) bool { return !r.graph.IsBackEdge(from, block.Index) })
		if r.promised.has(mustProgress) || !slices.ContainsFunc(latches, func(from int) bool { return !r.fn.Blocks[from].Terminator().PromisesProgress() }) {
			r.hazards = append(r.hazards, hazard{s.cond, "a loop that must make progress makes none", i})
		}
	}
}

// headsIdleLoop reports whether a block heads an outermost loop that changes
// nothing, so that a run which gets back to it stays in the loop.
func (f *frame) headsIdleLoop(header *llvm.Block) bool {
	loop := f.loops.Of(header.Index)
	return loop != nil && loop.Parent == nil && loop.Header == header.Index && !slices.ContainsFunc(loop.Blocks, func(block int) bool {
		return !f.graph.Dominates(header.Index, block) || slices.ContainsFunc(f.fn.Blocks[block].Instrs, func(in *llvm.Instr) bool {
			changes := []llvm.Op{llvm.OpPhi, llvm.OpFreeze, llvm.OpStore, llvm.OpAlloca, llvm.OpVAArg}
			return slices.Contains(changes, in.Op) || in.Call != nil || isOrdered(in)
		})
	})
}

// lookAhead runs the start of a loop's next iteration, with the given values
// of its phis, only to record its undefined behaviour. It changes no value and no memory.
func (r *Run) lookAhead(u unit, phis []value) {
	block := r.fn.Blocks[u.block]
	state, began, slots := r.state, r.began[u.loop], slices.Clone(r.slots)
	r.began[u.loop] = len(r.steps)
	for i, in := range block.Instrs {
		if in.Op == llvm.OpBr && len(in.Args) > 0 {
			r.begin(in)
			r.useDefined(in.Args[0], "the branch condition")
		}
		if in == block.Terminator() || in.Call != nil || in.Op == llvm.OpAlloca || isOrdered(in) {
			break
		}
		if in.Op == llvm.OpPhi {
			r.assign(in, r.refresh(phis[i]))
		} else {
			r.execute(in)
		}
	}
	r.state, r.began[u.loop], r.slots = state, began, slots
}

// reuseValues counts every value so far as used, since earlier iterations may have used it. A use of undef then picks anew.
func (r *Run) reuseValues() {
	for i := range r.slots {
		r.slots[i].used = true
	}
}

// beginIteration starts an iteration, in which the definitions of earlier ones are out of sight.
func (r *Run) beginIteration(u unit) { r.began[u.loop] = len(r.steps) }
