package llvm

import (
	"slices"
	"strings"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics/memory"
	"github.com/assay-tv/assay/smt"
)

// HeapCall is one execution of a call that allocates or frees a block.
type HeapCall struct {
	Instr  *llvm.Instr
	Family string
	Made   *Object   // nil if the call frees
	ID     *smt.Term // the block
	Cond   *smt.Term
	Extra  Value // the arguments that the meaning does not read, after the callee if the call is indirect
}

// Family names the allocator that a call of a function which allocates or frees belongs to.
func Family(in *llvm.Instr) string {
	name, aligned := CalleeName(in), ""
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

// CalleeName is empty for an indirect call.
func CalleeName(in *llvm.Instr) string {
	if f := in.Callee(); f != nil {
		return f.Name
	}
	return ""
}

// newHeapCall describes the present call. read lists the arguments that its meaning covers.
func (r *Run) newHeapCall(args []Value, id *smt.Term, read ...int) HeapCall {
	c := HeapCall{Instr: r.At, Family: Family(r.At), ID: id, Cond: r.Path.Cond}
	// The other arguments of operator new are a tag and a hint.
	if r.libraryAllocator(r.At) != nil {
		return c
	}
	if r.At.Callee() == nil {
		c.Extra = r.useDefined(r.At.Call.Callee, "the callee")
	}
	for i, arg := range args {
		isTag := i == len(args)-1 && strings.HasSuffix(CalleeName(r.At), mangledNothrow)
		if !slices.Contains(read, i) && !isTag {
			c.Extra = append(c.Extra, arg.Rewrite(r.Settled)...)
		}
	}
	return c
}

// StatesOwnSize reports whether a call that frees a block says nothing of it, or only its true size.
func (r *Run) StatesOwnSize(c HeapCall, block *memory.Block) *smt.Term {
	if len(c.Extra) == 1 && strings.HasPrefix(c.Family, "_Zn") && !strings.HasSuffix(c.Family, mangledAlignment) {
		return r.B.And(r.B.Not(c.Extra[0].Poison), r.B.Eq(r.B.ZExt(c.Extra[0].Bits, r.World.Width()), block.Size))
	}
	return r.B.Bool(len(c.Extra) == 0)
}

// IsStandardFree reports whether the call is of free or of operator delete.
func (c HeapCall) IsStandardFree() bool {
	return isDeallocator(CalleeName(c.Instr), signatureOf(c.Instr.Call.Sig))
}

// CallsLike lists the calls in f of the function that a call names.
func CallsLike(f *llvm.Function, call *llvm.Instr) []*llvm.Instr {
	return slices.DeleteFunc(slices.Collect(f.Instrs()), func(other *llvm.Instr) bool {
		return other.Call == nil || CalleeName(other) != CalleeName(call)
	})
}

// OnlyAllocate reports whether none of some calls with allockind may unwind, or is handed a pointer such as an arena.
func OnlyAllocate(calls []*llvm.Instr) bool {
	return !slices.ContainsFunc(calls, func(call *llvm.Instr) bool {
		for i, arg := range call.Args {
			if arg.Type().IsPointer() && i != ArgumentWith(call, llvm.AttrAllocPtr) {
				return true
			}
		}
		return AttributeOf(call, llvm.AttrNoUnwind) == nil
	})
}
