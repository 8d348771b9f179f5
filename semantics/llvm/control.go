package llvm

import (
	"math"
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/smt"
)

func controlInstructions() map[llvm.Op]instruction {
	return map[llvm.Op]instruction{
		llvm.OpBr:         branch,
		llvm.OpSwitch:     switchOn,
		llvm.OpIndirectBr: indirectBranch,
		llvm.OpRet: func(r *Run, in *llvm.Instr) value {
			var result value
			if len(in.Args) > 0 {
				result = r.use(in.Args[0])
			}
			result = r.leave(result)
			r.returns = append(r.returns, arrival{r.state, []value{result}})
			return nil
		},
		llvm.OpUnreachable: func(r *Run, _ *llvm.Instr) value {
			r.ubIf(r.b.True(), "unreachable is reached")
			return nil
		},
	}
}

func branch(r *Run, in *llvm.Instr) value {
	if len(in.Args) == 0 {
		r.jump(in, []*smt.Term{r.b.True()})
		return nil
	}
	c := r.b.Bit(r.useDefined(in.Args[0], "the branch condition")[0].bits, 0)
	r.jump(in, []*smt.Term{c, r.b.Not(c)})
	return nil
}

func switchOn(r *Run, in *llvm.Instr) value {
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
func (r *Run) jump(in *llvm.Instr, conds []*smt.Term) {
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
func (r *Run) goTo(from, to *llvm.Block) {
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
func (r *Run) merge(arrivals []arrival) arrival {
	if len(arrivals) == 1 {
		return r.env.Join(arrivals[0], arrivals)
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
	return r.env.Join(out, arrivals)
}

// runFunction executes the function on the inputs of the context.
func (r *Run) runFunction() { r.runStart(math.MaxInt) }

// runStart is runFunction, but begins no further block or outermost loop after so many steps.
func (r *Run) runStart(steps int) {
	r.enter()
	r.arrivals[0] = []arrival{{state: r.state}}
	for units := range slices.Chunk(r.units(nil), 1) {
		if len(r.steps) < steps {
			r.runUnits(units)
		}
	}
}

func (r *Run) runUnits(units []unit) {
	for _, u := range units {
		if u.loop == nil {
			r.runBlock(r.fn.Blocks[u.block])
		} else {
			r.env.RunLoop(u)
		}
	}
}

// reaching is the condition under which control waits to enter a block.
func (r *Run) reaching(block int) *smt.Term {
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

func (r *Run) runBlock(block *llvm.Block) {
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
			r.finish(instr, at, r.env.Bind(instr, r.applyMetadata(instr, r.fastMath(instr, in.values[i]))))
		} else if !r.path.dead() {
			r.execute(instr)
		}
	}
}
