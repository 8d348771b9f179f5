package llvm

import (
	"fmt"
	"slices"
	"strings"

	"github.com/assay-tv/assay/internal/lists"
	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/ir/llvm/callsite"
	"github.com/assay-tv/assay/smt"
)

// ModelledCall is one execution of a call that has an exact meaning.
type ModelledCall struct {
	Instr *llvm.Instr
	Args  []Value
	Cond  *smt.Term
}

// IsConstrained reports whether an instruction calls one of llvm.experimental.constrained.*.
func IsConstrained(in *llvm.Instr) bool {
	return strings.HasPrefix(callsite.Intrinsic(in), "experimental.constrained.")
}

// foreignAttributes are those of an argument that no exact meaning reads, though they say what the callee does or how it is called.
var foreignAttributes = []llvm.AttrKind{
	llvm.AttrInitializes, llvm.AttrDeadOnReturn, llvm.AttrDeadOnUnwind, llvm.AttrByVal, llvm.AttrByRef, llvm.AttrSRet,
	llvm.AttrInReg, llvm.AttrNest, llvm.AttrSwiftSelf, llvm.AttrSwiftAsync, llvm.AttrAlignStack,
}

// ExtraPromises names what a modelled call promises that is not known to be true of it.
func (r *Run) ExtraPromises(in *llvm.Instr) []string {
	var extra []string
	if in.Callee() == nil {
		return []string{"an indirect call"}
	}
	known, effects, natural := r.LibraryAttrs(in), PromisesOf(in.Call.Attrs), PromisesOf(nil)
	if !in.Callee().IsIntrinsic() {
		// LLVM sets the attributes of an intrinsic's declaration itself, but not those of a library function's.
		effects = effects.And(PromisesOf(in.Callee().Attrs))
	}
	a, onHeap := r.Allocator(in), r.CallsAllocator(in)
	frees, prints := onHeap && (a == nil || a.old >= 0), r.prints(in)
	switch {
	case onHeap:
		natural = r.heapPromises(in, frees)
	case prints:
		natural = r.outputPromises(in)
	case r.isUnwinder(in):
		natural.Flags = NoReturn
	case IsConstrained(in):
		natural.Memory = only(llvm.ReadWrite, llvm.InaccessibleMem)
	case known != nil:
		natural = PromisesOf(known.Attrs)
	case !slices.ContainsFunc(in.Args, func(v llvm.Value) bool { return v.Type().Scalar().IsPointer() }):
		natural.Memory = only(llvm.NoAccess) // errno and the floating-point environment are compared apart
	}
	if natural.And(effects).Memory != natural.Memory {
		extra = append(extra, fmt.Sprint(effects.Memory))
	}
	if added := effects.Flags &^ natural.Flags; (onHeap || prints || r.isUnwinder(in)) && added != 0 {
		extra = append(extra, fmt.Sprint("flags ", added))
	}
	if effects.Has(NoSync) && isVolatile(in) {
		extra = append(extra, llvm.AttrNoSync.String())
	}
	declared := in.Callee()
	if !declared.IsIntrinsic() {
		declared = r.reference.Fn.Parent.Func(declared.Name)
	}
	if effects.Has(NoNewPoison) && (declared == nil || !declared.Attrs.Has(llvm.AttrNoCreateUndefOrPoison)) {
		extra = append(extra, llvm.AttrNoCreateUndefOrPoison.String())
	}
	// A front end puts the name of the trap function on every call, and no call with a meaning traps.
	for _, a := range slices.Concat(in.Call.Attrs, in.Callee().Attrs) {
		if callsite.ChangesCall(a) && (declared == nil || !slices.ContainsFunc(declared.Attrs, a.Equal)) && a.Key != "trap-func-name" {
			extra = append(extra, a.String())
		}
	}
	if callsite.ResultAttrs(in).Has(llvm.AttrNoAlias) && r.Allocator(in) == nil {
		extra = append(extra, "noalias")
	}
	extra = append(extra, r.falseRoles(in)...)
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
			if slices.Contains(foreignAttributes, a.Kind) &&
				(a.Kind != llvm.AttrInReg || !r.reference.Fn.Parent.HasFlag("NumRegisterParameters")) {
				extra = append(extra, fmt.Sprint(i, a.String()))
			}
		}
		if size := WritableBytes(r.Layout, attrs); size > 0 {
			extra = append(extra, fmt.Sprint(i, "writable", size))
		}
		if frees && attrs.Has(llvm.AttrNoFree) {
			extra = append(extra, fmt.Sprint(i, "nofree"))
		}
		if u, may := r.UsesOf(attrs), r.naturalUses(in, i, given); may.Access&^u.Access != 0 || may.Captures.Ret&^u.Captures.Ret != 0 ||
			r.isUnwinder(in) && !may.Within(u) {
			extra = append(extra, fmt.Sprint(i, u.Access, u.Captures.Ret))
		}
		if attrs.Has(llvm.AttrReturned) && !given.Has(llvm.AttrReturned) {
			extra = append(extra, fmt.Sprint(i, "returned", lists.Map(in.Args, llvm.Value.Ref)))
		}
		if attrs.Has(llvm.AttrNoAlias) && mayOverlap || name == "memcpy" && in.Call.ArgAttrs[i].Has(llvm.AttrNoAlias) {
			extra = append(extra, fmt.Sprint(i, "noalias"))
		}
	}
	return extra
}

// falseRoles names the attributes that give a modelled call another role in allocation than it has.
func (r *Run) falseRoles(in *llvm.Instr) (found []string) {
	a, kinds := r.libraryAllocator(in), map[string]bool{}
	switch {
	case a != nil:
		kinds = map[string]bool{
			"alloc": a.old < 0, "realloc": a.old >= 0, "aligned": a.align >= 0, "zeroed": a.zeroed, "uninitialized": a.old < 0 && !a.zeroed,
		}
	case isDeallocator(r.libraryCall(in)):
		a, kinds["free"] = &Allocator{size: -1, count: -1, align: -1, old: 0}, true
	case r.CallsAllocator(in):
		return nil // its meaning comes from these very attributes
	default:
		a = &Allocator{size: -1, count: -1, align: -1, old: -1}
	}
	isFalse := func(word string) bool { return !kinds[word] }
	if kind := AttributeOf(in, llvm.AttrAllocKind); kind != nil && slices.ContainsFunc(strings.Split(kind.Str, ","), isFalse) {
		found = append(found, kind.String())
	}
	if size := AttributeOf(in, llvm.AttrAllocSize); size != nil {
		first, second := int(size.Int), -1
		if size.HasInt2 {
			second = int(size.Int2)
		}
		if min(first, second) != min(a.size, a.count) || max(first, second) != max(a.size, a.count) {
			found = append(found, size.String())
		}
	}
	for i := range in.Args {
		attrs := callsite.ArgumentAttrs(in, i)
		if attrs.Has(llvm.AttrAllocAlign) && i != a.align {
			found = append(found, fmt.Sprint(i, "allocalign"))
		}
		if attrs.Has(llvm.AttrAllocPtr) && i != a.old {
			found = append(found, fmt.Sprint(i, "allocptr"))
		}
	}
	return found
}

// prints reports whether a modelled call is of an output function.
func (r *Run) prints(in *llvm.Instr) bool { return outputModels()[CalleeName(in)] != nil }

// outputPromises returns what is known of a call that prints. Those of the call itself are compared with its event.
func (r *Run) outputPromises(in *llvm.Instr) Promises {
	p := Promises{NoUnwind | NoFree, only(llvm.ReadWrite)}.And(PromisesOf(in.Call.Attrs))
	if f := r.reference.Fn.Parent.Func(in.Callee().Name); f != nil {
		p = p.And(PromisesOf(f.Attrs))
	}
	return p
}

// heapPromises returns what is true of a call that allocates or frees. Of a function
// that is not the C or C++ library's, that is only what the reference declares.
func (r *Run) heapPromises(in *llvm.Instr, frees bool) Promises {
	if r.libraryAllocator(in) == nil && !isDeallocator(r.libraryCall(in)) {
		if f := r.reference.Fn.Parent.Func(in.Callee().Name); f != nil {
			return PromisesOf(f.Attrs).Completed()
		}
		return PromisesOf(in.Callee().Attrs).Completed()
	}
	// That new may throw is part of its meaning.
	p := Promises{NoUnwind | WillReturn | MustProgress | NoSync | NoRecurse | NoCallback | NoFree, only(llvm.ReadWrite, llvm.InaccessibleMem)}
	if frees {
		p.Flags, p.Memory[llvm.ArgMem] = p.Flags&^NoFree, llvm.ReadWrite
	}
	return p
}

// naturalUses returns what a modelled call may do with an argument whose known attributes are given.
func (r *Run) naturalUses(in *llvm.Instr, i int, given llvm.Attrs) Uses {
	u := r.UsesOf(given)
	if in.Traits().HasAny(llvm.Transfers) {
		u.Access = []llvm.ModRef{llvm.Write, llvm.Read}[min(i, 1)]
	}
	if slices.Contains([]string{"memcpy", "memmove", "memset", "mempcpy", "strcpy", "stpcpy", "strncpy", "stpncpy"},
		in.Callee().Name) && i == 0 {
		u.Access = llvm.Write
	}
	if !in.Typ.Scalar().IsPointer() || r.Allocator(in) != nil {
		u.Captures.Ret = llvm.CaptureNone
	}
	return u
}

// CallsAllocator reports whether a call has the exact meaning of an allocation or a deallocation.
func (r *Run) CallsAllocator(in *llvm.Instr) bool { return r.heapMeaning(in) != nil }

// MaySetErrno reports whether a call is of a function of math.h that has an exact meaning, and may write errno.
func (r *Run) MaySetErrno(in *llvm.Instr) bool {
	return r.mathLibraryCall(in) != nil && writesMemory(in)
}
