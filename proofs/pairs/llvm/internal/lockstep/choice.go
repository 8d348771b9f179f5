package lockstep

import (
	"github.com/assay-tv/assay/ir/llvm"
)

// Some pure instructions choose their result, as fdiv does the sign of a NaN. They choose once
// each time they run, and all uses see that choice. So such a result is a part of the state,
// like a load's. Only on the edge on which the instruction runs is there an expression for
// it, called an execution, and the source's execution may be chosen to suit one claim only.

// chooses reports whether two executions of a pure instruction may differ.
func chooses(in *llvm.Instr) bool {
	if in.Flags&llvm.FastMath&^(llvm.NNaN|llvm.NInf) != 0 {
		return true
	}
	return in.Op.IsFloatBinary() || in.Op == llvm.OpFPExt || in.Op == llvm.OpFPTrunc || in.Traits().HasAny(llvm.Chooses)
}

// execute returns the expression for a new execution of an instruction that chooses.
func (p *pool) execute(in *llvm.Instr, args []*expr) *expr {
	own := *in
	p.shapes[&own] = p.shapeOf(in)
	return p.apply(&own, args...)
}

func (x *expr) isExecution() bool { return x.kind == computed && chooses(x.op) }

// chooser returns the instruction if x is the latest result of one that chooses, and else nil.
func (x *expr) chooser() *llvm.Instr {
	if in := x.instr(); x.kind == state && isPure(in) && chooses(in) {
		return in
	}
	return nil
}

// isFreeFor reports whether the choice of the source's execution x can still be made to suit a claim.
func (p *proof) isFreeFor(x *expr, c claim) bool {
	suits, spent := p.choices[x]
	return !spent || suits == [2]*expr{c.x, c.y}
}

// spend makes the choice of x to suit a claim, and reports whether it was free.
func (p *proof) spend(x *expr, c claim) bool {
	if !p.isFreeFor(x, c) {
		return false
	}
	p.choices[x] = [2]*expr{c.x, c.y}
	return true
}

// unfold replaces the results of the instructions that choose by those instructions, whose choices are then open.
func (s *side) unfold(x *expr, memo map[*expr]*expr) *expr {
	return s.pool.rewrite(x, memo, func(leaf *expr) *expr {
		in := leaf.chooser()
		if in == nil {
			return leaf
		}
		args := s.operands(in)
		for i, a := range args {
			args[i] = s.unfold(a, memo)
		}
		return s.pool.apply(in, args...)
	})
}
