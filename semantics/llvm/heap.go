package llvm

import (
	"context"
	"math/bits"
	"slices"
	"strings"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/ir/llvm/callsite"
	"github.com/assay-tv/assay/semantics/escape"
	"github.com/assay-tv/assay/semantics/memory"
	"github.com/assay-tv/assay/smt"
)

// Allocator says which arguments of an allocation function give what; -1 for none.
type Allocator struct {
	size, count, align, old int
	zeroed, neverNull       bool
	Filled                  bool // nothing is said of the new bytes
}

// libraryAllocators is keyed by name; the signature is as in libraryCall.
var libraryAllocators = map[string]struct {
	signature string
	Allocator
}{
	"malloc":        {"p(i)", Allocator{0, -1, -1, -1, false, false, false}},
	"calloc":        {"p(ii)", Allocator{1, 0, -1, -1, true, false, false}},
	"realloc":       {"p(pi)", Allocator{1, -1, -1, 0, false, false, false}},
	"aligned_alloc": {"p(ii)", Allocator{1, -1, 0, -1, false, false, false}},
}

// operatorNew reads the mangled name of a C++ allocation function.
func operatorNew(name, signature string) *Allocator {
	if len(name) < 5 || !slices.Contains([]string{"_Znwm", "_Znam", "_Znwj", "_Znaj"}, name[:5]) {
		return nil
	}
	rest, aligned := strings.CutPrefix(name[5:], mangledAlignment)
	rest, nothrow := strings.CutPrefix(rest, mangledNothrow)
	a, want := &Allocator{size: 0, count: -1, align: -1, old: -1, neverNull: !nothrow}, "p(i"
	if aligned {
		a.align, want = 1, want+"i"
	}
	if rest != "" && rest != "12__hot_cold_t" || !strings.HasPrefix(signature, want) {
		return nil
	}
	return a
}

const (
	mangledAlignment = "St11align_val_t"
	mangledNothrow   = "RKSt9nothrow_t"
)

// isDeallocator recognises free and the C++ deallocation functions.
func isDeallocator(name, signature string) bool {
	rest := strings.TrimSuffix(strings.TrimSuffix(name, mangledNothrow), mangledAlignment)
	return name == "free" && signature == "v(p)" || strings.HasPrefix(signature, "v(p") &&
		slices.Contains([]string{"_ZdlPv", "_ZdaPv", "_ZdlPvm", "_ZdaPvm", "_ZdlPvj", "_ZdaPvj"}, rest)
}

// AttributeOf returns a function attribute of a call site or of its callee.
func AttributeOf(in *llvm.Instr, kind llvm.AttrKind) *llvm.Attr {
	if a := in.Call.Attrs.Get(kind); a != nil || callsite.Callee(in) == nil {
		return a
	}
	return callsite.Callee(in).Attrs.Get(kind)
}

// ArgumentWith returns the index of the argument that has an attribute, or -1.
func ArgumentWith(in *llvm.Instr, kind llvm.AttrKind) int {
	for i := range in.Args {
		if callsite.ArgumentAttrs(in, i).Has(kind) {
			return i
		}
	}
	return -1
}

func hasAllocKind(in *llvm.Instr, word string) bool {
	a := AttributeOf(in, llvm.AttrAllocKind)
	return a != nil && strings.Contains(","+a.Str+",", ","+word+",")
}

// MayAllocate reports whether a call may be taken for an allocation, whose bytes start as undef.
func MayAllocate(in *llvm.Instr) bool {
	name := CalleeName(in)
	_, known := libraryAllocators[name]
	return known || strings.HasPrefix(name, "_Zn") || hasAllocKind(in, "alloc") || hasAllocKind(in, "realloc")
}

func (r *Run) libraryAllocator(in *llvm.Instr) *Allocator {
	name, signature := r.libraryCall(in)
	if known, ok := libraryAllocators[name]; ok && known.signature == signature {
		return &known.Allocator
	}
	return operatorNew(name, signature)
}

// Allocator returns how a call allocates, or nil if it is no allocation.
func (r *Run) Allocator(in *llvm.Instr) *Allocator {
	if in.Call == nil || !in.Typ.IsPointer() {
		return nil
	}
	if a := r.libraryAllocator(in); a != nil {
		return a
	}
	size := AttributeOf(in, llvm.AttrAllocSize)
	isInteger := func(i uint64) bool { return i < uint64(len(in.Args)) && in.Args[i].Type().IsInt() }
	if size == nil || !hasAllocKind(in, "alloc") && !hasAllocKind(in, "realloc") || !isInteger(size.Int) ||
		size.HasInt2 && !isInteger(size.Int2) || !r.Env.TrustsAllocKind(in) {
		return nil
	}
	a := &Allocator{int(size.Int), -1, ArgumentWith(in, llvm.AttrAllocAlign), -1, hasAllocKind(in, "zeroed"), false, false}
	a.Filled = !a.zeroed && !hasAllocKind(in, "uninitialized")
	if size.HasInt2 {
		a.count = int(size.Int2)
	}
	if hasAllocKind(in, "realloc") {
		a.old = ArgumentWith(in, llvm.AttrAllocPtr)
	}
	return a
}

// heapMeaning returns the meaning of a call that allocates or frees, or nil.
func (r *Run) heapMeaning(in *llvm.Instr) intrinsic {
	if a := r.Allocator(in); a != nil {
		return a.call
	}
	freed := -1
	if f := callsite.Callee(in); f != nil && !PromisesOf(f.Attrs).Allows(llvm.Write) {
		return nil
	} else if isDeallocator(r.libraryCall(in)) {
		freed = 0
	} else if hasAllocKind(in, "free") && in.Typ.IsVoid() && r.Env.TrustsAllocKind(in) {
		freed = ArgumentWith(in, llvm.AttrAllocPtr)
	}
	if freed < 0 {
		return nil
	}
	return func(r *Run, in *llvm.Instr, args []Value) Value {
		p := r.freeable(args[freed], in.Args[freed].Type())
		r.Observer.CalledAllocator(r.newHeapCall(args, r.Mem.BlockOf(p.Prov), freed))
		r.free(p, r.B.True())
		return nil
	}
}

// runsOwnAllocator reports whether a call allocates or frees by a function that is not the library's, and so may also do
// all else that its attributes allow. LLVM deletes unused allocations regardless, so that counts only where the calls stay.
func (r *Run) runsOwnAllocator(in *llvm.Instr) bool {
	return AttributeOf(in, llvm.AttrAllocKind) != nil && r.CallsAllocator(in) &&
		r.libraryAllocator(in) == nil && !isDeallocator(r.libraryCall(in)) && r.Env.KeepsCalls(in)
}

// describeAllocator describes what such a call does besides making or freeing its object.
func describeAllocator(in *llvm.Instr) *Interaction {
	c := &Interaction{Instr: in, Result: llvm.BasicType(llvm.TypeVoid), What: "call of " + in.Call.Callee.Ref(),
		Kind: "allocator", Name: CalleeName(in), Promises: PromisesOf(in.Call.Attrs)}
	if f := callsite.Callee(in); f != nil {
		c.Promises = c.Promises.And(PromisesOf(f.Attrs))
	}
	c.Promises = c.Promises.Completed()
	return c
}

func (a *Allocator) call(r *Run, in *llvm.Instr, args []Value) Value {
	b := r.B
	number := func(i int) *smt.Term {
		if i < 0 {
			return b.BV(1, 1)
		}
		return r.demand(args[i], "the size or alignment of the allocation")[0].Bits
	}
	size, tooLarge := r.product(number(a.count), number(a.size), in.Typ)
	// No fundamental type needs more than two words, on the common ABIs.
	align, usual := uint64(max(r.Width(in.Typ)/32*8, 1)), uint64(1)
	read := []int{a.size, a.count, a.old, a.align}
	var alignMask *smt.Term
	if a.align >= 0 && r.libraryAllocator(in) == nil && !number(a.align).IsConst() {
		// The alignment is then compared like any other argument. One that is no power of two gives null (LangRef, allocalign).
		var isValid *smt.Term
		alignMask, isValid = r.alignmentMask(number(a.align), in.Typ)
		align, tooLarge, read = 1, b.Or(tooLarge, b.Not(isValid)), read[:3]
	} else if a.align >= 0 {
		n, ok := number(a.align).Uint64()
		align = n
		if !ok || n == 0 || n&(n-1) != 0 || n > 1<<32 {
			r.Unsupported("an allocation whose alignment is not a constant power of two")
		}
	} else if r.libraryAllocator(in) == nil {
		align = 1
	} else {
		align, usual = fundamentalAlignment(size, align), align
	}
	made := r.Env.Object(in)
	if stated := callsite.ResultAttrs(in).Get(llvm.AttrAlign); stated != nil && a.align < 0 && r.TrustsCallees {
		made.statedAlign = stated.Int
	}
	if r.libraryAllocator(in) == nil || !size.IsConst() {
		align = max(align, made.statedAlign)
	}
	fails, size := r.Env.Grant(made, size, tooLarge, a.neverNull)
	call := r.newHeapCall(args, r.World.Term(made.ID), read...)
	call.Made = made
	r.Observer.CalledAllocator(call)
	if a.neverNull {
		r.throwIf(fails, in, made)
		fails = b.False()
	}
	var old memory.Pointer
	if a.old >= 0 {
		old = r.freeable(args[a.old], in.Args[a.old].Type())
	}
	l := r.allocate(Allocation{Kind: memory.Heap, name: in.Ref(), Size: size, Align: align, alignIfFits: usual, alignMask: alignMask, t: in.Typ}, made)
	r.start(r.BlockOf(l))
	to := memory.Access{Pointer: r.Pointer(l, in.Typ), Align: align}
	if a.Filled {
		if made.contents == nil {
			made.contents = r.World.NewContents(nil)
		}
		r.Memory = r.Mem.Replace(r.Memory, func(id *smt.Term) *smt.Term { return r.World.Is(id, made.ID) }, made.contents)
	} else if a.zeroed {
		r.Memory = r.Mem.Fill(r.Memory, to, size, r.Mem.Data(b.BV(8, 0), b.False()))
	}
	if a.old >= 0 {
		start, end := r.Mem.Extent(r.Mem.BlockOf(old.Prov))
		r.Memory = r.Mem.Copy(r.Memory, to, memory.Access{Pointer: old}, b.UMin(size, b.Sub(end, start)))
		r.Observer.CalledAllocator(r.newHeapCall(args, r.Mem.BlockOf(old.Prov), read...))
		// Only C's realloc may free the old block and give null, for a size of 0.
		r.free(old, b.Or(b.Not(fails), b.And(b.IsZero(size), b.Bool(r.libraryAllocator(in) != nil))))
	}
	return Value{r.Pick(fails, r.scalar(in.Typ, b.Zero(l.Bits.Sort()), b.False()), l)}
}

// alignmentMask returns the bits that an address with some alignment may have set, and whether an object can have that alignment.
func (r *Run) alignmentMask(align *smt.Term, t *llvm.Type) (mask, isValid *smt.Term) {
	b, width := r.B, r.Width(t)
	wide := b.ZExt(align, max(width, align.Width()))
	narrow := b.Extract(wide, width-1, 0)
	below := b.Sub(narrow, b.BV(width, 1))
	isValid = b.And(b.Eq(b.ZExt(narrow, wide.Width()), wide), b.NonZero(narrow), b.IsZero(b.And(narrow, below)))
	return b.Ite(isValid, b.Not(below), b.AllOnes(width)), isValid
}

// fundamentalAlignment returns what C and C++ promise of an allocation: that it suits any fundamental
// type that fits in it. Allocators such as jemalloc give a small object no more.
func fundamentalAlignment(size *smt.Term, most uint64) uint64 {
	least, _, ok := size.Bounds()
	if !ok || least == 0 {
		return 1
	}
	return min(most, 1<<(bits.Len64(least)-1))
}

// throwIf lets operator new throw, and continues on the path on which it does not.
func (r *Run) throwIf(fails *smt.Term, in *llvm.Instr, made *Object) {
	if made.exception.origin == nil {
		made.exception, made.catches = r.newException(nil), r.Catches(in)
	}
	r.UnmodelledIf(r.B.And(fails, r.B.Bool(made.catches != r.Catches(in))), ClausesReason)
	from := r.Path
	r.Path = from.And(r.B, fails)
	if AttributeOf(in, llvm.AttrNoUnwind) != nil {
		r.UBIf(r.B.True(), "a nounwind call unwinds")
	} else {
		r.raise(in, made.exception)
	}
	r.Path, r.exception = from.And(r.B, r.B.Not(fails)), nil
}

// freeable checks a pointer that is about to be freed. Null has provenance Null in the result.
func (r *Run) freeable(v Value, t *llvm.Type) memory.Pointer {
	b, l := r.B, r.demand(v, "the freed pointer")[0]
	p, outer := r.Mem.Resolve(r.Memory, r.Pointer(l, t)), r.Path
	id, null := r.Mem.BlockOf(p.Prov), b.IsZero(p.Addr)
	start, _ := r.Mem.Extent(id)
	r.Path = outer.And(b, b.Not(null))
	r.UBIf(b.Not(b.And(r.Mem.OnHeap(id), b.Eq(p.Addr, start), r.Mem.Holds(p, r.World.Address(0), r.Region(t)))),
		"the freed pointer is not the start of a heap object")
	r.UBIf(b.Not(r.Mem.Alive(r.Memory, id)), "the object is freed twice")
	r.limitWrite(r.located(l, p))
	r.limitFree(l, id)
	r.Path = outer
	return memory.Pointer{Prov: b.Ite(null, r.World.Untagged(memory.Null), p.Prov), Addr: p.Addr}
}

func (r *Run) free(p memory.Pointer, when *smt.Term) {
	id := r.Mem.BlockOf(p.Prov)
	when = r.B.And(when, r.B.Not(r.World.Is(id, memory.Null)))
	r.noteTurnover(id, when)
	r.Memory = r.Mem.End(r.Memory, func(other *smt.Term) *smt.Term { return r.B.And(when, r.World.Same(id, other)) })
}

// Pointers lists the pointers of f that a question about escape can follow.
func Pointers(f *llvm.Function) []escape.Pointer {
	r := NewContext(smt.NewBuilder(context.Background()), Settings{}, f).Runs[0]
	return escape.Pointers(f, func(in *llvm.Instr) bool { return in.Op == llvm.OpAlloca || r.Allocator(in) != nil })
}
