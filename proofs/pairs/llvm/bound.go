package llvm

import (
	"cmp"
	"fmt"

	"github.com/assay-tv/assay/semantics"
	exec "github.com/assay-tv/assay/semantics/llvm"
)

// bound describes the runs that unrolling and a fixed vscale leave out, or is nil if there are none.
func (p *pair) bound() *semantics.Bound {
	bound := p.loopBound()
	if least, most := exec.VScaleRange(p.src.Fn); p.vscale == 0 || least == most {
		return bound
	}
	reason := fmt.Sprintf("scalable vectors were checked up to vscale %d only", p.vscale)
	if bound == nil {
		return &semantics.Bound{Exceeded: p.B.True(), Where: exec.PlaceIn(p.src.Fn, p.src.Fn.Pos), Reason: reason}
	}
	bound.Exceeded, bound.Reason = p.B.True(), reason+"; "+bound.Reason
	return bound
}

func (p *pair) loopBound() *semantics.Bound {
	b, loop := p.B, cmp.Or(p.src.CutOff, p.tgt.CutOff)
	if loop == nil {
		return nil
	}
	exceeded, defined := b.Or(p.src.Exceeded, p.tgt.Exceeded), b.Not(p.src.Undefined())
	returns := b.False()
	for _, way := range p.src.Returns {
		returns = b.Or(returns, way.Path.Cond)
	}
	count := fmt.Sprintf("%d iterations", loop.Iterations)
	if loop.Iterations == 1 {
		count = "1 iteration"
	}
	bound := &semantics.Bound{
		Exceeded: b.And(exceeded, defined),
		Covered:  b.And(b.And(returns, defined), b.Not(exceeded)),
		Reason:   fmt.Sprintf("loop %s in %s was checked for %s only", loop.Header.Ref(), loop.Header.Parent.Ref(), count),
		Where:    exec.PlaceIn(loop.Header.Parent, loop.Header.Instrs[0].Pos),
	}
	if loop.HasExit {
		bound.Hint = fmt.Sprintf("raise the bound with --unroll=%d", 2*max(loop.Iterations-1, 1))
	}
	return bound
}
