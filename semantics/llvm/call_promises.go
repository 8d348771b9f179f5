package llvm

import (
	"fmt"
	"slices"
	"strings"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics/internal/callsite"
	"github.com/assay-tv/assay/smt"
)

// modelledCall is one execution of a call that has an exact meaning.
type modelledCall struct {
	instr *llvm.Instr
	args  []value
	cond  *smt.Term
}

func isConstrained(in *llvm.Instr) bool {
	return strings.HasPrefix(callsite.Intrinsic(in), "experimental.constrained.")
}

// foreignAttributes are those of an argument that no exact meaning reads, though they say what the callee does or how it is called.
var foreignAttributes = []llvm.AttrKind{
	llvm.AttrInitializes, llvm.AttrDeadOnReturn, llvm.AttrDeadOnUnwind, llvm.AttrByVal, llvm.AttrByRef, llvm.AttrSRet,
	llvm.AttrInReg, llvm.AttrNest, llvm.AttrSwiftSelf, llvm.AttrSwiftAsync, llvm.AttrAlignStack,
}

// extraPromises names what a modelled call promises that is not known to be true of it.
func (r *Run) extraPromises(in *llvm.Instr) []string {
	var extra []string
	if in.Callee() == nil {
		return []string{"an indirect call"}
	}
	known, effects, natural := r.libraryAttrs(in), promisesOf(in.Call.Attrs), promisesOf(nil)
	if !in.Callee().IsIntrinsic() {
		// LLVM sets the attributes of an intrinsic's declaration itself, but not those of a library function's.
		effects = effects.and(promisesOf(in.Callee().Attrs))
	}
	a, onHeap := r.allocator(in), r.callsAllocator(in)
	frees := onHeap && (a == nil || a.old >= 0)
	switch {
	case onHeap:
		natural = r.heapPromises(in, frees)
	case isConstrained(in):
		natural.memory = only(llvm.ReadWrite, llvm.InaccessibleMem)
	case known != nil:
		natural = promisesOf(known.Attrs)
	case !slices.ContainsFunc(in.Args, func(v llvm.Value) bool { return v.Type().Scalar().IsPointer() }):
		natural.memory = only(llvm.NoAccess) // errno and the floating-point environment are compared apart
	}
	if natural.and(effects).memory != natural.memory {
		extra = append(extra, fmt.Sprint(effects.memory))
	}
	if added := effects.flags &^ natural.flags; onHeap && added != 0 {
		extra = append(extra, fmt.Sprint("flags ", added))
	}
	if in.Call.Attrs.Has(llvm.AttrNoCreateUndefOrPoison) && !in.Callee().Attrs.Has(llvm.AttrNoCreateUndefOrPoison) {
		extra = append(extra, llvm.AttrNoCreateUndefOrPoison.String())
	}
	if callsite.ResultAttrs(in).Has(llvm.AttrNoAlias) && r.allocator(in) == nil {
		extra = append(extra, "noalias")
	}
	if size := attributeOf(in, llvm.AttrAllocSize); size != nil && (a == nil || int(size.Int) != a.size && int(size.Int) != a.count) {
		extra = append(extra, size.String())
	}
	name := in.Callee().Name
	mayOverlap := in.Traits().HasAny(llvm.MayOverlap) || name == "memmove" || name == "bcopy"
	for i, attrs := range in.Call.ArgAttrs {
		var given llvm.Attrs
		if !in.Callee().IsIntrinsic() {
			attrs = callsite.ArgumentAttrs(in, i)
		}
		if known != nil && i < len(known.Params) {
			given = known.Params[i].Attrs
		}
		for _, a := range attrs {
			// Under -mregparm, LLVM marks the arguments of the calls that it makes up too.
			if slices.Contains(foreignAttributes, a.Kind) && (a.Kind != llvm.AttrInReg || !r.reference.fn.Parent.HasFlag("NumRegisterParameters")) {
				extra = append(extra, fmt.Sprint(i, a.String()))
			}
		}
		if frees && attrs.Has(llvm.AttrNoFree) {
			extra = append(extra, fmt.Sprint(i, "nofree"))
		}
		if u, may := r.usesOf(attrs), r.naturalUses(in, i, given); may.access&^u.access != 0 || may.captures.Ret&^u.captures.Ret != 0 {
			extra = append(extra, fmt.Sprint(i, u.access, u.captures.Ret))
		}
		if attrs.Has(llvm.AttrReturned) && !given.Has(llvm.AttrReturned) {
			extra = append(extra, fmt.Sprint(i, "returned", operandsOf(in)))
		}
		if attrs.Has(llvm.AttrNoAlias) && mayOverlap || name == "memcpy" && in.Call.ArgAttrs[i].Has(llvm.AttrNoAlias) {
			extra = append(extra, fmt.Sprint(i, "noalias"))
		}
	}
	return extra
}

func operandsOf(in *llvm.Instr) (spelled []string) {
	for _, arg := range in.Args {
		spelled = append(spelled, arg.Ref())
	}
	return spelled
}

// heapPromises returns what is true of a call that allocates or frees. Of a function
// that is not the C or C++ library's, that is only what the reference declares.
func (r *Run) heapPromises(in *llvm.Instr, frees bool) promises {
	if r.libraryAllocator(in) == nil && !isDeallocator(r.libraryCall(in)) {
		if f := r.reference.fn.Parent.Func(in.Callee().Name); f != nil {
			return promisesOf(f.Attrs).completed()
		}
		return promisesOf(in.Callee().Attrs).completed()
	}
	// That new may throw is part of its meaning.
	p := promises{noUnwind | willReturn | mustProgress | noSync | noRecurse | noCallback | noFree, only(llvm.ReadWrite, llvm.InaccessibleMem)}
	if frees {
		p.flags, p.memory[llvm.ArgMem] = p.flags&^noFree, llvm.ReadWrite
	}
	return p
}

// naturalUses returns what a modelled call may do with an argument whose known attributes are given.
func (r *Run) naturalUses(in *llvm.Instr, i int, given llvm.Attrs) uses {
	u := r.usesOf(given)
	if in.Traits().HasAny(llvm.Transfers) {
		u.access = []llvm.ModRef{llvm.Write, llvm.Read}[min(i, 1)]
	}
	if slices.Contains([]string{"memcpy", "memmove", "memset", "mempcpy", "strcpy", "stpcpy", "strncpy", "stpncpy"}, in.Callee().Name) && i == 0 {
		u.access = llvm.Write
	}
	if !in.Typ.Scalar().IsPointer() || r.allocator(in) != nil {
		u.captures.Ret = llvm.CaptureNone
	}
	return u
}

// callsAllocator reports whether a call has the exact meaning of an allocation or a deallocation.
func (r *Run) callsAllocator(in *llvm.Instr) bool { return r.heapMeaning(in) != nil }

// maySetErrno reports whether a call is of a function of math.h that has an exact meaning, and may write errno.
func (r *Run) maySetErrno(in *llvm.Instr) bool {
	return r.mathLibraryCall(in) != nil && writesMemory(in)
}
