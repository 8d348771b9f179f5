package llvm

import (
	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics/memory"
	"github.com/assay-tv/assay/smt"
)

// Each pointer parameter has a tag, which follows its copies. That is how
// attributes that bind one copy, such as readonly and captures, are applied.

// TagOf returns the tag that the copies of a pointer parameter carry.
func TagOf(param *llvm.Param) memory.Tag { return memory.Tag(param.ID + 1) }

// Tagged reports whether a provenance comes from a parameter that passes a test.
func (r *Run) Tagged(prov *smt.Term, test func(i int) bool) *smt.Term {
	found := r.B.False()
	for i, param := range r.Fn.Params {
		if param.Typ.Scalar().IsPointer() && test(i) {
			found = r.B.Or(found, r.World.HasTag(prov, TagOf(param)))
		}
	}
	return found
}

// Forbids reports whether a provenance comes from a parameter that may not be used as u says.
func (r *Run) Forbids(prov *smt.Term, u Uses) *smt.Term {
	return r.Tagged(prov, func(i int) bool { return !u.Within(r.ParamUses[i]) })
}

// publishTagged notes an unordered store of a pointer, which another thread may load at once.
func (r *Run) publishTagged(v Value, at memory.Access) {
	outer := r.Path
	r.Path = outer.And(r.B, r.Mem.Rights(r.Leaked(r.Memory), r.World.BlockOf(at.Prov)).Read)
	for _, l := range v {
		if l.Prov != nil {
			r.Observer.Disclosed(l, ByAtomicStore)
		}
	}
	r.Path = outer
}

// Disclosure is a way for a pointer to get out that needs no callee.
type Disclosure uint8

// The ways in which a pointer is revealed.
const (
	ByVolatileAccess Disclosure = iota // load volatile i8, ptr %p
	ByAtomicStore                      // store atomic ptr %p, ptr @shared unordered
	ByAddressCast                      // ptrtoaddr ptr %p to i64
	ByExposingCast                     // ptrtoint ptr %p to i64
)
