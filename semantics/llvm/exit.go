package llvm

import (
	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics/internal/memory"
	"github.com/assay-tv/assay/smt"
)

// exit merges the ways of returning, or of unwinding. Its path is dead if there is none.
func (r *Run) exit(ways []arrival, t *llvm.Type) arrival {
	if len(ways) == 0 {
		a := arrival{r.state, []value{r.poisonValue(t)}}
		a.path = rootPath(r.b).and(r.b, r.b.False())
		return a
	}
	return r.merge(ways)
}

// returned and unwound merge the ways in which the function ends so.
func (r *Run) returned() arrival { return r.exit(r.returns, r.fn.Sig.Elem) }

func (r *Run) unwound() arrival { return r.exit(r.unwinds, r.exceptionType) }

// visibleAtExit returns the test for the bytes that the caller can look at once the run has ended.
func (r *Run) visibleAtExit(from arrival, deadAttr llvm.AttrKind) func(memory.Pointer) *smt.Term {
	b := r.b
	st := from.memory
	for _, l := range from.values[0] {
		if l.prov != nil {
			st = r.mem.Grant(st, r.blockOf(l), memory.Rights{Read: b.Not(l.poison), Write: b.Not(l.poison)})
		}
	}
	reachable := func(st memory.State, id *smt.Term) *smt.Term {
		return b.And(b.Not(r.isStack(id)), b.Or(r.isRestricted(id), r.mem.Rights(st, id).Read))
	}
	st = r.mem.Leak(st, reachable)
	return func(at memory.Pointer) *smt.Term {
		return b.And(reachable(st, r.mem.BlockOf(at.Prov)), b.Not(r.deadAtExit(at, deadAttr)))
	}
}

// deadAtExit reports whether the function's parameters say that the caller will not look at a byte.
func (r *Run) deadAtExit(at memory.Pointer, attr llvm.AttrKind) *smt.Term {
	b := r.b
	dead := b.False()
	for _, param := range r.fn.Params {
		if param.Attrs.Has(attr) && param.Typ.IsPointer() {
			l := r.parameter(param)
			behind := b.And(b.Not(l.poison), r.world.Same(r.blockOf(l), r.mem.BlockOf(at.Prov)), b.Ule(r.pointer(l, param.Typ).Addr, at.Addr))
			// The attribute is only about what is written through the parameter.
			for _, t := range r.touches {
				if t.mode&llvm.Write != 0 && !behind.IsFalse() {
					otherwise := b.And(t.cond, b.Not(r.world.HasTag(t.Prov, tagOf(param))), r.overlaps(t, r.byteAt(at)))
					behind = b.And(behind, b.Not(otherwise))
				}
			}
			dead = b.Or(dead, behind)
		}
	}
	return dead
}
