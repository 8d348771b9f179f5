package llvm

import (
	"slices"
	"strings"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics/internal/memory"
	"github.com/assay-tv/assay/smt"
)

// errno is an int in a block of the outside, to which any pointer from outside may lead.

// errnoSize is the most bytes that an int has on the machines that LLVM targets.
const errnoSize = 4

func (p *Context) errnoBlock() *smt.Term {
	if p.errno == nil {
		p.errno = p.world.OutsideID("object of errno")
	}
	return p.errno
}

// isErrno reports whether a block holds errno. The C library defines it, so no global that the module defines does.
func (r *Run) isErrno(id *smt.Term) *smt.Term {
	defined := r.mem.Among(id, func(block *memory.Block) bool {
		return slices.ContainsFunc(r.reference.fn.Parent.Globals, func(g *llvm.Global) bool {
			return g.Ref() == block.Name && g.Init != nil && !namesErrno(g.Name)
		})
	})
	return r.b.And(r.world.Same(id, r.errnoBlock()), r.b.Not(defined), r.b.Not(r.mem.ReadOnly(id)))
}

// setErrno stores an error code where cond holds. The order of errors and calls
// is left to the observer, so this matters only to a function that can access errno itself.
func (r *Run) setErrno(cond, isDomainError *smt.Term) {
	if cond.IsFalse() || !r.anyFunction(mayAccessErrno) {
		return
	}
	b, id := r.b, r.errnoBlock()
	cond = b.And(cond, r.isErrno(id))
	r.approximateIf(cond, "errno may differ")
	code := r.mem.Data(r.shared("error code", smt.BV(8*errnoSize), isDomainError), b.False())
	at := memory.Access{Pointer: memory.Pointer{Prov: r.world.Provenance(id, 0), Addr: r.shared("address of errno", smt.BV(r.world.Width()), id)}}
	r.memory = r.mem.Merge(cond, r.mem.Store(r.memory, at, code), r.memory)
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

func namesErrno(name string) bool { return strings.Contains(name, "errno") || name == "__error" }
