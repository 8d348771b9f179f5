package llvm

import (
	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/proofs/pairs/llvm/internal/region"
	exec "github.com/assay-tv/assay/semantics/llvm"
	"github.com/assay-tv/assay/semantics/memory"
	"github.com/assay-tv/assay/smt"
)

// The meaning of a cast between an integer and a pointer depends on its uses and on where its operand comes from.
// An excerpt may show neither, so roles say what they were in the whole function.

// withProvenance applies one of the roles that set the provenance of a result.
func (r *run) withProvenance(role region.Role, in *llvm.Instr, v exec.Value) exec.Value {
	b, wild, lane := r.B, r.World.Untagged(memory.Wild), 0
	return v.Each(func(l exec.Lane) exec.Lane {
		lane++
		switch {
		case l.Prov == nil:
		case role == region.MaybeBare:
			l.Prov = b.Ite(r.Shared("is bare "+in.Args[0].Ref(), smt.Bool, b.BV(32, uint64(lane))), wild, l.Prov)
		case role == region.Based:
			l.Prov = r.Use(in.Args[2])[0].Prov
		case !b.IsZero(l.Bits).IsTrue():
			l.Prov = wild
		}
		return l
	})
}

// cast is an execution of a ptrtoint whose object may be the whole function's own.
type cast struct {
	id, cond *smt.Term
	exposes  bool // even an object on the heap
	isEarly  bool // it comes before any access through a pointer that was made from an integer
}

func (r *run) noteCast(role region.Role, in *llvm.Instr) {
	for _, l := range r.Use(in.Args[0]) {
		yes := r.B.Not(l.Poison)
		if role == region.Exposing {
			r.Memory = r.Mem.Grant(r.Memory, r.BlockOf(l), memory.Rights{Read: yes, Write: yes})
		}
		r.casts = append(r.casts, cast{r.BlockOf(l), r.B.And(r.Path.Cond, yes), role == region.Exposing, len(r.BareAccesses) == 0})
	}
}

// requireSameCasts demands that the target of an excerpt exposes each object that the source does, and does so in time.
func (p *pair) requireSameCasts() {
	b := p.B
	for _, s := range p.src.casts {
		matched := p.World.Is(s.id, memory.Null)
		for _, t := range p.tgt.casts {
			if t.isEarly && (t.exposes || !s.exposes) {
				matched = b.Or(matched, b.And(t.cond, p.World.Same(s.id, t.id)))
			}
		}
		p.require("the target may leave an object unexposed that the source exposes", b.Implies(s.cond, matched))
	}
}
