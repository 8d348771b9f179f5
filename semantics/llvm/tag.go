package llvm

import (
	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics/internal/memory"
	"github.com/assay-tv/assay/smt"
)

// Each pointer parameter has a tag, which follows its copies. That is how
// attributes that bind one copy, such as readonly and captures, are applied.

func tagOf(param *llvm.Param) memory.Tag { return memory.Tag(param.ID + 1) }

// tagged reports whether a provenance comes from a parameter that passes a test.
func (r *Run) tagged(prov *smt.Term, test func(i int) bool) *smt.Term {
	found := r.b.False()
	for i, param := range r.fn.Params {
		if param.Typ.Scalar().IsPointer() && test(i) {
			found = r.b.Or(found, r.world.HasTag(prov, tagOf(param)))
		}
	}
	return found
}

// forbids reports whether a provenance comes from a parameter that may not be used as u says.
func (r *Run) forbids(prov *smt.Term, u uses) *smt.Term {
	return r.tagged(prov, func(i int) bool { return !u.within(r.paramUses[i]) })
}

// publishTagged notes an unordered store of a pointer, which another thread may load at once.
func (r *Run) publishTagged(v value, at memory.Access) {
	outer := r.path
	r.path = outer.and(r.b, r.mem.Rights(r.leaked(r.memory), r.world.BlockOf(at.Prov)).Read)
	for _, l := range v {
		if l.prov != nil {
			r.observer.Disclosed(l, byAtomicStore)
		}
	}
	r.path = outer
}

// disclosure is a way for a pointer to get out that needs no callee.
type disclosure uint8

// The ways in which a pointer is revealed.
const (
	byVolatileAccess disclosure = iota // load volatile i8, ptr %p
	byAtomicStore                      // store atomic ptr %p, ptr @shared unordered
	byAddressCast                      // ptrtoaddr ptr %p to i64
	byExposingCast                     // ptrtoint ptr %p to i64
)
