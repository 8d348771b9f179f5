package llvm

import (
	"slices"

	"github.com/assay-tv/assay/ir"
	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/ir/llvm/callsite"
	"github.com/assay-tv/assay/smt"
)

// maxFreeSteps bounds the instructions spent on iterations whose test is constant.
const maxFreeSteps = 4000

// UnrollLoop unrolls a loop. What still arrives at its header after the last
// iteration has passed the bound.
func (r *Run) UnrollLoop(u Unit) {
	var w watch
	r.endHangs(u, &w)
	for counted, iterations := 0, 1; ; iterations++ {
		entered := r.Reaching(u.Block)
		r.Iterate(u, u.Body)
		constant := r.Reaching(u.Block) == entered
		r.endHangs(u, &w)
		again := r.Reaching(u.Block)
		if again.IsFalse() {
			r.Arrivals[u.Block] = nil
			return
		}
		if !constant || len(r.Steps) > r.FreeSteps {
			counted++
		}
		if counted > r.Unroll {
			r.Exceeded, r.Arrivals[u.Block] = r.B.Or(r.Exceeded, again), nil
			if r.CutOff == nil {
				r.CutOff = r.newCutOff(u.Loop, iterations)
			}
			return
		}
	}
}

// Iterate begins an iteration of a loop, and runs the given units of its body.
func (r *Run) Iterate(u Unit, units []Unit) {
	r.BeginIteration(u)
	r.RunUnits(units)
}

// CutOff is a loop whose unrolling stopped while a run could still go on.
type CutOff struct {
	Header     *llvm.Block
	Iterations int // those with a constant test included
	HasExit    bool
}

func (f *Frame) newCutOff(loop *ir.Loop, iterations int) *CutOff {
	leaves := func(block int) bool {
		return slices.ContainsFunc(f.Graph.Succs(block), func(next int) bool { return !slices.Contains(loop.Blocks, next) })
	}
	return &CutOff{Header: f.Fn.Blocks[loop.Header], Iterations: iterations, HasExit: slices.ContainsFunc(loop.Blocks, leaves)}
}

// watch notices when an unrolled loop is back in a state that it has been in.
// It remembers the iterations whose number is a power of two, so that it finds any cycle in the end.
type watch struct {
	iterations int
	seen       *Arrival
	steps      int
}

// endHangs ends the paths that are about to repeat an iteration: they never leave the loop.
func (r *Run) endHangs(u Unit, w *watch) {
	b, header := r.B, r.Fn.Blocks[u.Block]
	if !r.FindsHangs || len(r.Arrivals[u.Block]) == 0 || w.iterations == 0 && !r.Reducible(u.Loop) {
		return
	}
	now := r.Merge(r.Arrivals[u.Block])
	r.Arrivals[u.Block] = []Arrival{now}
	if same := r.repeated(w, now); !same.IsFalse() {
		r.Path = now.Path.And(b, same)
		r.UBIf(b.Bool(r.MustProgress(u.Loop)), "loop "+header.Ref()+" never ends, though it must make progress")
		isUnsettled := r.MustProgress(u.Loop) && !r.Promised.Has(MustProgress) && !r.PromisesProgress(u.Loop, false)
		r.ApproximateIf(b.Bool(isUnsettled), "the LangRef does not settle whether loop "+header.Ref()+" must make progress")
		r.hangs = append(r.hangs, hang{header, r.Path.Cond})
		r.Arrivals[u.Block][0].Path = now.Path.And(b, b.Not(same))
		if same.IsTrue() {
			r.Arrivals[u.Block] = nil
		}
	}
	w.iterations++
	if w.iterations&(w.iterations-1) == 0 {
		w.seen, w.steps = &now, len(r.Steps)
	}
}

// hang is a way for a run to stay in a loop forever.
type hang struct {
	header *llvm.Block
	cond   *smt.Term
}

// repeated says that a state is the one that was seen, with no side effect since.
func (r *Run) repeated(w *watch, now Arrival) *smt.Term {
	b := r.B
	if w.seen == nil || w.seen.Memory != now.Memory || w.seen.Events.Value != now.Events.Value {
		return b.False()
	}
	same := b.True()
	for i, v := range now.Values {
		before := w.seen.Values[i]
		if v.HasUndef() || before.HasUndef() {
			return b.False()
		}
		for k, t := range v.Terms() {
			same = b.And(same, b.Eq(t, before.Terms()[k]))
		}
	}
	if !same.IsFalse() && slices.ContainsFunc(r.Steps[w.steps:], func(s Step) bool { return callsite.Intrinsic(s.Instr) == "sideeffect" }) {
		return b.False()
	}
	return same
}

// MustProgress reports whether it is undefined to stay in a loop forever without a side effect.
//
// An outer loop's promise covers the loops in it only if it can make no progress of its own, as
// LoopDeletion reads it. A run that over-approximates takes the stricter reading, under which
// it always does, and under which the promise of one latch is that of the loop.
func (r *Run) MustProgress(loop *ir.Loop) bool {
	return r.Promised.Has(MustProgress) || r.PromisesProgress(loop, r.OverApproximates)
}

// PromisesProgress is the part of [Run.MustProgress] that the metadata of loops decides.
func (f *Frame) PromisesProgress(loop *ir.Loop, strictly bool) bool {
	for l := loop; l != nil; l = l.Parent {
		if !strictly && l != loop && f.interacts(l) {
			break
		}
		latches := f.Latches(l)
		silent := slices.DeleteFunc(slices.Clone(latches), func(latch *llvm.Block) bool { return latch.Terminator().PromisesProgress() })
		if len(silent) == 0 || strictly && len(silent) < len(latches) {
			return true
		}
	}
	return false
}

// interacts reports whether a loop holds a call, a volatile access or an atomic operation.
func (f *Frame) interacts(l *ir.Loop) bool {
	return slices.ContainsFunc(l.Blocks, func(block int) bool {
		return slices.ContainsFunc(f.Fn.Blocks[block].Instrs, func(in *llvm.Instr) bool {
			return IsOrdered(in) || isVolatile(in) ||
				in.Call != nil && (callsite.Intrinsic(in) == "sideeffect" || intrinsicNamed(callsite.Intrinsic(in)) == nil)
		})
	})
}

// EndIdleLoops follows RunFunction. It keeps a loop that provably spins from counting as passing the bound.
func (r *Run) EndIdleLoops() {
	visits := map[*llvm.Block]int{}
	for i, s := range r.Steps {
		block := s.Instr.Parent
		if s.Instr != block.Instrs[0] {
			continue
		}
		visits[block]++
		if visits[block] != 2 || !r.headsIdleLoop(block) {
			continue
		}
		r.Exceeded = r.B.And(r.Exceeded, r.B.Not(s.Cond))
		latches := slices.DeleteFunc(slices.Clone(r.Graph.Preds(block.Index)), func(from int) bool {
			return !r.Graph.IsBackEdge(from, block.Index)
		})
		if r.Promised.Has(MustProgress) || !slices.ContainsFunc(latches, func(from int) bool {
			return !r.Fn.Blocks[from].Terminator().PromisesProgress()
		}) {
			r.UBConditions = append(r.UBConditions, UBCondition{Cond: s.Cond, Reason: "a loop that must make progress makes none", Step: i})
		}
	}
}

// headsIdleLoop reports whether a block heads an outermost loop that changes
// nothing, so that a run which gets back to it stays in the loop.
func (f *Frame) headsIdleLoop(header *llvm.Block) bool {
	loop := f.Loops.Of(header.Index)
	return loop != nil && loop.Parent == nil && loop.Header == header.Index && !slices.ContainsFunc(loop.Blocks, func(block int) bool {
		return !f.Graph.Dominates(header.Index, block) || slices.ContainsFunc(f.Fn.Blocks[block].Instrs, func(in *llvm.Instr) bool {
			changes := []llvm.Op{llvm.OpPhi, llvm.OpFreeze, llvm.OpStore, llvm.OpAlloca, llvm.OpVAArg}
			return slices.Contains(changes, in.Op) || in.Call != nil || IsOrdered(in)
		})
	})
}

// LookAhead runs the start of a loop's next iteration, with the given values
// of its phis, only to record its undefined behaviour. It changes no value and no memory.
func (r *Run) LookAhead(u Unit, phis []Value) {
	block := r.Fn.Blocks[u.Block]
	state, began, slots := r.State, r.began[u.Loop], slices.Clone(r.slots)
	r.began[u.Loop] = len(r.Steps)
	for i, in := range block.Instrs {
		if in.Op == llvm.OpBr && len(in.Args) > 0 {
			r.begin(in)
			r.useDefined(in.Args[0], "the branch condition")
		}
		if in == block.Terminator() || in.Call != nil || in.Op == llvm.OpAlloca || IsOrdered(in) {
			break
		}
		if in.Op == llvm.OpPhi {
			r.Assign(in, r.Refresh(phis[i]))
		} else {
			r.execute(in)
		}
	}
	r.State, r.began[u.Loop], r.slots = state, began, slots
}

// ReuseValues counts every value so far as used, since earlier iterations may have used it. A use of undef then picks anew.
func (r *Run) ReuseValues() {
	for i := range r.slots {
		r.slots[i].used = true
	}
}

// BeginIteration starts an iteration, in which the definitions of earlier ones are out of sight.
func (r *Run) BeginIteration(u Unit) { r.began[u.Loop] = len(r.Steps) }
