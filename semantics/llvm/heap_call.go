package llvm

import (
	"slices"
	"strings"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics/internal/memory"
	"github.com/assay-tv/assay/smt"
)

// heapCall is one execution of a call that allocates or frees a block.
type heapCall struct {
	instr  *llvm.Instr
	family string
	made   *instance // nil if the call frees
	id     *smt.Term // the block
	cond   *smt.Term
	extra  value // the arguments that the meaning does not read, after the callee if the call is indirect
}

// family names the allocator that a call of a function which allocates or frees belongs to.
func family(in *llvm.Instr) string {
	name, aligned := calleeName(in), ""
	if strings.Contains(name, mangledAlignment) {
		aligned = mangledAlignment
	}
	switch {
	case strings.HasPrefix(name, "_Znw") || strings.HasPrefix(name, "_Zdl"):
		return "_Znwm" + aligned
	case strings.HasPrefix(name, "_Zna") || strings.HasPrefix(name, "_Zda"):
		return "_Znam" + aligned
	}
	if _, standard := libraryAllocators[name]; standard || name == "free" {
		return "malloc"
	}
	if family, ok := in.Call.Attrs.Lookup("alloc-family"); ok {
		return family
	}
	if f := in.Callee(); f != nil {
		if family, ok := f.Attrs.Lookup("alloc-family"); ok {
			return family
		}
	}
	return name
}

// calleeName is empty for an indirect call.
func calleeName(in *llvm.Instr) string {
	if f := in.Callee(); f != nil {
		return f.Name
	}
	return ""
}

// newHeapCall describes the present call. read lists the arguments that its meaning covers.
func (r *Run) newHeapCall(args []value, id *smt.Term, read ...int) heapCall {
	c := heapCall{instr: r.at, family: family(r.at), id: id, cond: r.path.cond}
	// The other arguments of operator new are a tag and a hint.
	if r.libraryAllocator(r.at) != nil {
		return c
	}
	if r.at.Callee() == nil {
		c.extra = r.useDefined(r.at.Call.Callee, "the callee")
	}
	for i, arg := range args {
		isTag := i == len(args)-1 && strings.HasSuffix(calleeName(r.at), mangledNothrow)
		if !slices.Contains(read, i) && !isTag {
			c.extra = append(c.extra, arg.rewrite(r.settled)...)
		}
	}
	return c
}

// statesOwnSize reports whether a call that frees a block says nothing of it, or only its true size.
func (r *Run) statesOwnSize(c heapCall, block *memory.Block) *smt.Term {
	if len(c.extra) == 1 && strings.HasPrefix(c.family, "_Zn") && !strings.HasSuffix(c.family, mangledAlignment) {
		return r.b.And(r.b.Not(c.extra[0].poison), r.b.Eq(r.b.ZExt(c.extra[0].bits, r.world.Width()), block.Size))
	}
	return r.b.Bool(len(c.extra) == 0)
}

// isStandardFree reports whether the call is of free or of operator delete.
func (c heapCall) isStandardFree() bool {
	return isDeallocator(calleeName(c.instr), signatureOf(c.instr.Call.Sig))
}

// callsLike lists the calls in f of the function that a call names.
func callsLike(f *llvm.Function, call *llvm.Instr) []*llvm.Instr {
	return slices.DeleteFunc(slices.Collect(f.Instrs()), func(other *llvm.Instr) bool {
		return other.Call == nil || calleeName(other) != calleeName(call)
	})
}

// onlyAllocate reports whether none of some calls with allockind may unwind, or is handed a pointer such as an arena.
func onlyAllocate(calls []*llvm.Instr) bool {
	return !slices.ContainsFunc(calls, func(call *llvm.Instr) bool {
		for i, arg := range call.Args {
			if arg.Type().IsPointer() && i != argumentWith(call, llvm.AttrAllocPtr) {
				return true
			}
		}
		return attributeOf(call, llvm.AttrNoUnwind) == nil
	})
}
