package llvm

import (
	"math"
	"slices"

	"github.com/assay-tv/assay/internal/lists"
	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/smt"
)

func controlInstructions() map[llvm.Op]instruction {
	return map[llvm.Op]instruction{
		llvm.OpBr:         branch,
		llvm.OpSwitch:     switchOn,
		llvm.OpIndirectBr: indirectBranch,
		llvm.OpRet: func(r *Run, in *llvm.Instr) Value {
			var result Value
			if len(in.Args) > 0 {
				result = r.Use(in.Args[0])
			}
			result = r.leave(result)
			r.Returns = append(r.Returns, Arrival{r.State, []Value{result}})
			return nil
		},
		llvm.OpUnreachable: func(r *Run, _ *llvm.Instr) Value {
			r.UBIf(r.B.True(), "unreachable is reached")
			return nil
		},
	}
}

func branch(r *Run, in *llvm.Instr) Value {
	if len(in.Args) == 0 {
		r.jump(in, []*smt.Term{r.B.True()})
		return nil
	}
	c := r.B.Bit(r.useDefined(in.Args[0], "the branch condition")[0].Bits, 0)
	r.jump(in, []*smt.Term{c, r.B.Not(c)})
	return nil
}

func switchOn(r *Run, in *llvm.Instr) Value {
	x := r.useDefined(in.Args[0], "the switch value")[0].Bits
	r.doubtLabels(r.Defined(x))
	conds := make([]*smt.Term, len(in.Blocks))
	for i := 1; i < len(conds); i++ {
		conds[i] = r.B.Eq(x, r.Use(in.Args[i])[0].Bits)
	}
	conds[0] = r.B.Not(r.B.Or(conds[1:]...))
	r.jump(in, conds)
	return nil
}

// jump leaves for each successor under its condition.
func (r *Run) jump(in *llvm.Instr, conds []*smt.Term) {
	from := r.Path
	for i, to := range in.Blocks {
		if slices.Index(in.Blocks, to) < i {
			continue
		}
		cond := r.B.False()
		for j := i; j < len(conds); j++ {
			if in.Blocks[j] == to {
				cond = r.B.Or(cond, conds[j])
			}
		}
		r.Path = from.And(r.B, cond)
		r.goTo(in.Parent, to)
	}
	r.Path = from
}

// goTo takes an edge in the present state.
func (r *Run) goTo(from, to *llvm.Block) {
	if r.Path.Dead() {
		return
	}
	a := Arrival{State: r.State}
	for _, phi := range to.Phis() {
		a.Values = append(a.Values, r.Use(phi.Incoming(from)))
	}
	r.Arrivals[to.Index] = append(r.Arrivals[to.Index], a)
}

// Merge joins the ways of getting to one place.
func (r *Run) Merge(arrivals []Arrival) Arrival {
	if len(arrivals) == 1 {
		return r.Env.Join(arrivals[0], arrivals)
	}
	paths := lists.Map(arrivals, func(a Arrival) *Path { return a.Path })
	joined, tests := joinPaths(r.B, paths)
	out := arrivals[len(arrivals)-1]
	out.Path, out.Values = joined, slices.Clone(out.Values)
	for i := len(arrivals) - 2; i >= 0; i-- {
		out.State = r.mergeStates(tests[i], arrivals[i].State, out.State)
		for k, v := range arrivals[i].Values {
			out.Values[k] = r.pickValue(tests[i], v, out.Values[k])
		}
	}
	return r.Env.Join(out, arrivals)
}

// RunFunction executes the function on the inputs of the context.
func (r *Run) RunFunction() { r.RunStart(math.MaxInt) }

// RunStart is RunFunction, but begins no further block or outermost loop after so many steps.
func (r *Run) RunStart(steps int) {
	r.enter()
	r.Arrivals[0] = []Arrival{{State: r.State}}
	for units := range slices.Chunk(r.Units(nil), 1) {
		if len(r.Steps) < steps {
			r.RunUnits(units)
		}
	}
}

// RunUnits executes blocks and loops in the given order.
func (r *Run) RunUnits(units []Unit) {
	for _, u := range units {
		if u.Loop == nil {
			r.runBlock(r.Fn.Blocks[u.Block])
		} else {
			r.Env.RunLoop(u)
		}
	}
}

// Reaching is the condition under which control waits to enter a block.
func (r *Run) Reaching(block int) *smt.Term {
	paths := lists.Map(r.Arrivals[block], func(a Arrival) *Path { return a.Path })
	if len(paths) == 0 {
		return r.B.False()
	}
	joined, _ := joinPaths(r.B, paths)
	return joined.Cond
}

func (r *Run) runBlock(block *llvm.Block) {
	arrivals := r.Arrivals[block.Index]
	if len(arrivals) == 0 {
		return
	}
	r.Arrivals[block.Index] = nil
	in := r.Merge(arrivals)
	r.State = in.State
	for i, instr := range block.Instrs {
		if instr.Op == llvm.OpPhi {
			at := r.begin(instr)
			r.finish(instr, at, r.Env.Bind(instr, r.applyMetadata(instr, r.fastMath(instr, in.Values[i]))))
		} else if !r.Path.Dead() {
			r.execute(instr)
		}
	}
}
