package llvm

import (
	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics/memory"
	"github.com/assay-tv/assay/smt"
)

// exit merges the ways of returning, or of unwinding. Its path is dead if there is none.
func (r *Run) exit(ways []Arrival, t *llvm.Type) Arrival {
	if len(ways) == 0 {
		a := Arrival{r.State, []Value{r.poisonValue(t)}}
		a.Path = rootPath(r.B).And(r.B, r.B.False())
		return a
	}
	return r.Merge(ways)
}

// Returned merges the ways in which the function returns. Its path is dead if there is none.
func (r *Run) Returned() Arrival { return r.exit(r.Returns, r.Fn.Sig.Elem) }

// Unwound merges the ways in which the function unwinds. Its path is dead if there is none.
func (r *Run) Unwound() Arrival { return r.exit(r.Unwinds, r.exceptionType) }

// VisibleAtExit returns the test for the bytes that the caller can look at once the run has ended.
func (r *Run) VisibleAtExit(from Arrival, deadAttr llvm.AttrKind) func(memory.Pointer) *smt.Term {
	b := r.B
	st := from.Memory
	for _, l := range from.Values[0] {
		if l.Prov != nil {
			st = r.Mem.Grant(st, r.BlockOf(l), memory.Rights{Read: b.Not(l.Poison), Write: b.Not(l.Poison)})
		}
	}
	reachable := func(st memory.State, id *smt.Term) *smt.Term {
		return b.And(b.Not(r.IsStack(id)), b.Or(r.IsRestricted(id), r.Mem.Rights(st, id).Read))
	}
	st = r.Mem.Leak(st, reachable)
	return func(at memory.Pointer) *smt.Term {
		return b.And(reachable(st, r.Mem.BlockOf(at.Prov)), b.Not(r.DeadAtExit(at, deadAttr)))
	}
}

// DeadAtExit reports whether the function's parameters say that the caller will not look at a byte.
func (r *Run) DeadAtExit(at memory.Pointer, attr llvm.AttrKind) *smt.Term {
	b := r.B
	dead := b.False()
	for _, param := range r.Fn.Params {
		if param.Attrs.Has(attr) && param.Typ.IsPointer() {
			l := r.Parameter(param)
			behind := b.And(b.Not(l.Poison), r.World.Same(r.BlockOf(l), r.Mem.BlockOf(at.Prov)), b.Ule(r.Pointer(l, param.Typ).Addr, at.Addr))
			// The attribute is only about what is written through the parameter.
			for _, t := range r.Touches {
				if t.Mode&llvm.Write != 0 && !behind.IsFalse() {
					otherwise := b.And(t.Cond, b.Not(r.World.HasTag(t.Prov, TagOf(param))), r.Overlaps(t, r.ByteAt(at)))
					behind = b.And(behind, b.Not(otherwise))
				}
			}
			dead = b.Or(dead, behind)
		}
	}
	return dead
}
