package llvm

import (
	"slices"
	"strings"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics/memory"
	"github.com/assay-tv/assay/smt"
)

// errno is an int in a block of the outside, to which any pointer from outside may lead.

// errnoSize is the most bytes that an int has on the machines that LLVM targets.
const errnoSize = 4

func (c *Context) errnoBlock() *smt.Term {
	if c.errno == nil {
		c.errno = c.World.OutsideID("object of errno")
	}
	return c.errno
}

// isErrno reports whether a block holds errno. The C library defines it, so no global that the module defines does.
func (r *Run) isErrno(id *smt.Term) *smt.Term {
	defined := r.Mem.Among(id, func(block *memory.Block) bool {
		return slices.ContainsFunc(r.reference.Fn.Parent.Globals, func(g *llvm.Global) bool {
			return g.Ref() == block.Name && g.Init != nil && !NamesErrno(g.Name)
		})
	})
	return r.B.And(r.World.Same(id, r.errnoBlock()), r.B.Not(defined), r.B.Not(r.Mem.ReadOnly(id)))
}

// setErrno stores an error code where cond holds. The order of errors and calls
// is left to the observer, so this matters only to a function that can access errno itself.
func (r *Run) setErrno(cond, isDomainError *smt.Term) {
	if cond.IsFalse() || !r.anyFunction(mayAccessErrno) {
		return
	}
	b, id := r.B, r.errnoBlock()
	cond = b.And(cond, r.isErrno(id))
	r.ApproximateIf(cond, "errno may differ")
	code := r.Mem.Data(r.Shared("error code", smt.BV(8*errnoSize), isDomainError), b.False())
	at := memory.Access{Pointer: memory.Pointer{Prov: r.World.Provenance(id, 0),
		Addr: r.Shared("address of errno", smt.BV(r.World.Width()), id)}}
	r.Memory = r.Mem.Merge(cond, r.Mem.Store(r.Memory, at, code), r.Memory)
}

// mayAccessErrno reports whether a function has an access that errno is large enough for, other than of its own allocas.
func mayAccessErrno(f *llvm.Function) bool {
	for in := range f.Instrs() {
		pointers := in.Args
		switch {
		case in.Op == llvm.OpLoad && f.Parent.Layout.StoreSize(in.Typ) <= errnoSize:
		case in.Op == llvm.OpStore && f.Parent.Layout.StoreSize(in.Args[0].Type()) <= errnoSize:
			pointers = in.Args[1:]
		case in.Call == nil && in.Op != llvm.OpAtomicRMW && in.Op != llvm.OpCmpXchg:
			continue
		}
		if slices.ContainsFunc(pointers, func(v llvm.Value) bool {
			slot, ok := v.(*llvm.Instr)
			return v.Type().Scalar().IsPointer() && (!ok || slot.Op != llvm.OpAlloca)
		}) {
			return true
		}
	}
	return false
}

// NamesErrno reports whether a symbol is one of the usual ways to get at errno.
func NamesErrno(name string) bool { return strings.Contains(name, "errno") || name == "__error" }
