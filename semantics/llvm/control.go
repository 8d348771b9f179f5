package llvm

import (
	"slices"

	"github.com/assay-tv/assay/ir"
	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/smt"
)

// maxFreeSteps bounds the instructions spent on iterations whose test is constant.
const maxFreeSteps = 4000

func controlInstructions() map[llvm.Op]instruction {
	return map[llvm.Op]instruction{
		llvm.OpBr:         branch,
		llvm.OpSwitch:     switchOn,
		llvm.OpIndirectBr: indirectBranch,
		llvm.OpRet: func(r *run, in *llvm.Instr) value {
			var result value
			if len(in.Args) > 0 {
				result = r.use(in.Args[0])
			}
			result = r.leave(result)
			r.returns = append(r.returns, arrival{r.state, []value{result}})
			return nil
		},
		llvm.OpUnreachable: func(r *run, _ *llvm.Instr) value {
			r.ubIf(r.b.True(), "unreachable is reached")
			return nil
		},
	}
}

func branch(r *run, in *llvm.Instr) value {
	if len(in.Args) == 0 {
		r.jump(in, []*smt.Term{r.b.True()})
		return nil
	}
	c := r.b.Bit(r.useDefined(in.Args[0], "the branch condition")[0].bits, 0)
	r.jump(in, []*smt.Term{c, r.b.Not(c)})
	return nil
}

func switchOn(r *run, in *llvm.Instr) value {
	x := r.useDefined(in.Args[0], "the switch value")[0].bits
	conds := make([]*smt.Term, len(in.Blocks))
	for i := 1; i < len(conds); i++ {
		conds[i] = r.b.Eq(x, r.use(in.Args[i])[0].bits)
	}
	conds[0] = r.b.Not(r.b.Or(conds[1:]...))
	r.jump(in, conds)
	return nil
}

// jump leaves for each successor under its condition.
func (r *run) jump(in *llvm.Instr, conds []*smt.Term) {
	from := r.path
	for i, to := range in.Blocks {
		if slices.Index(in.Blocks, to) < i {
			continue
		}
		cond := r.b.False()
		for j := i; j < len(conds); j++ {
			if in.Blocks[j] == to {
				cond = r.b.Or(cond, conds[j])
			}
		}
		r.path = from.and(r.b, cond)
		r.goTo(in.Parent, to)
	}
	r.path = from
}

// goTo takes an edge in the present state.
func (r *run) goTo(from, to *llvm.Block) {
	if r.path.dead() {
		return
	}
	a := arrival{state: r.state}
	for _, phi := range to.Phis() {
		a.values = append(a.values, r.use(phi.Incoming(from)))
	}
	r.arrivals[to.Index] = append(r.arrivals[to.Index], a)
}

// merge joins the ways of getting to one place.
func (r *run) merge(arrivals []arrival) arrival {
	if len(arrivals) == 1 {
		return r.remerge(arrivals[0], arrivals)
	}
	paths := make([]*path, len(arrivals))
	for i, a := range arrivals {
		paths[i] = a.path
	}
	joined, tests := joinPaths(r.b, paths)
	out := arrivals[len(arrivals)-1]
	out.path, out.values = joined, slices.Clone(out.values)
	for i := len(arrivals) - 2; i >= 0; i-- {
		out.state = r.mergeStates(tests[i], arrivals[i].state, out.state)
		for k, v := range arrivals[i].values {
			out.values[k] = r.pickValue(tests[i], v, out.values[k])
		}
	}
	return r.remerge(out, arrivals)
}

// runBody executes the frame's function from the present state.
func (r *run) runBody() {
	r.arrivals[0] = []arrival{{state: r.state}}
	r.runUnits(r.units(nil))
}

// unit is a block, or a whole inner loop.
type unit struct {
	block int
	loop  *ir.Loop
	body  []unit
}

// units orders the blocks and outermost inner loops of l, or of the function
// if l is nil, so that every edge but a back edge of l goes forward.
func (r *run) units(l *ir.Loop) []unit {
	var order []unit
	seen := map[int]bool{}
	var visit func(b int)
	visit = func(b int) {
		u, blocks := unit{block: b}, []int{b}
		for in := r.loops.Of(b); in != l; in = in.Parent {
			u, blocks = unit{block: in.Header, loop: in}, in.Blocks
		}
		if seen[u.block] {
			return
		}
		seen[u.block] = true
		for _, from := range slices.Backward(blocks) {
			for _, to := range slices.Backward(r.graph.Succs(from)) {
				if l == nil || r.loops.Contains(l, to) {
					visit(to)
				}
			}
		}
		if u.loop != nil {
			u.body = r.units(u.loop)
		}
		order = append(order, u)
	}
	if l == nil {
		visit(0)
	} else {
		visit(l.Header)
	}
	slices.Reverse(order)
	return order
}

func (r *run) runUnits(units []unit) {
	for _, u := range units {
		switch {
		case u.loop == nil:
			r.runBlock(r.fn.Blocks[u.block])
		case r.induction != nil:
			r.runAligned(u)
		default:
			r.runLoop(u)
		}
	}
}

// runLoop unrolls a loop. What still arrives at its header after the last
// iteration has passed the bound.
func (r *run) runLoop(u unit) {
	var w watch
	r.endHangs(u, &w)
	for counted, iterations := 0, 1; ; iterations++ {
		entered := r.reaching(u.block)
		r.began[u.loop] = len(r.steps)
		r.runUnits(u.body)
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

// reaching is the condition under which control waits to enter a block.
func (r *run) reaching(block int) *smt.Term {
	var paths []*path
	for _, a := range r.arrivals[block] {
		paths = append(paths, a.path)
	}
	if len(paths) == 0 {
		return r.b.False()
	}
	joined, _ := joinPaths(r.b, paths)
	return joined.cond
}

func (r *run) runBlock(block *llvm.Block) {
	arrivals := r.arrivals[block.Index]
	if len(arrivals) == 0 {
		return
	}
	r.arrivals[block.Index] = nil
	in := r.merge(arrivals)
	r.state = in.state
	for i, instr := range block.Instrs {
		if instr.Op == llvm.OpPhi {
			at := r.begin(instr)
			r.finish(instr, at, r.applyMetadata(instr, r.fastMath(instr, in.values[i])))
		} else if !r.path.dead() {
			r.execute(instr)
		}
	}
}
