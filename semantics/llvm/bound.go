package llvm

import (
	"cmp"
	"fmt"

	"github.com/assay-tv/assay/semantics"
)

// bound describes the runs that unrolling and a fixed vscale leave out, or is nil if there are none.
func (p *pair) bound() *semantics.Bound {
	bound := p.loopBound()
	if least, most := vscaleRange(p.src.fn); p.vscale == 0 || least == most {
		return bound
	}
	reason := fmt.Sprintf("scalable vectors were checked up to vscale %d only", p.vscale)
	if bound == nil {
		return &semantics.Bound{Exceeded: p.b.True(), Where: placeIn(p.src.fn, p.src.fn.Pos), Reason: reason}
	}
	bound.Exceeded, bound.Reason = p.b.True(), reason+"; "+bound.Reason
	return bound
}

func (p *pair) loopBound() *semantics.Bound {
	b, loop := p.b, cmp.Or(p.src.cutOff, p.tgt.cutOff)
	if loop == nil {
		return nil
	}
	exceeded, defined := b.Or(p.src.exceeded, p.tgt.exceeded), b.Not(p.src.undefined())
	returns := b.False()
	for _, way := range p.src.returns {
		returns = b.Or(returns, way.path.cond)
	}
	count := fmt.Sprintf("%d iterations", loop.iterations)
	if loop.iterations == 1 {
		count = "1 iteration"
	}
	bound := &semantics.Bound{
		Exceeded: b.And(exceeded, defined),
		Covered:  b.And(b.And(returns, defined), b.Not(exceeded)),
		Reason:   fmt.Sprintf("loop %s in %s was checked for %s only", loop.header.Ref(), loop.header.Parent.Ref(), count),
		Where:    placeIn(loop.header.Parent, loop.header.Instrs[0].Pos),
	}
	if loop.hasExit {
		bound.Hint = fmt.Sprintf("raise the bound with --unroll=%d", 2*max(loop.iterations-1, 1))
	}
	return bound
}
