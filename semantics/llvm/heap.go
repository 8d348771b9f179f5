package llvm

import (
	"context"
	"math/bits"
	"slices"
	"strings"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics/escape"
	"github.com/assay-tv/assay/semantics/internal/callsite"
	"github.com/assay-tv/assay/semantics/internal/memory"
	"github.com/assay-tv/assay/smt"
)

// allocator says which arguments of an allocation function give what; -1 for none.
type allocator struct {
	size, count, align, old int
	zeroed, neverNull       bool
	filled                  bool // nothing is said of the new bytes
}

// libraryAllocators is keyed by name; the signature is as in libraryCall.
var libraryAllocators = map[string]struct {
	signature string
	allocator
}{
	"malloc":        {"p(i)", allocator{0, -1, -1, -1, false, false, false}},
	"calloc":        {"p(ii)", allocator{1, 0, -1, -1, true, false, false}},
	"realloc":       {"p(pi)", allocator{1, -1, -1, 0, false, false, false}},
	"aligned_alloc": {"p(ii)", allocator{1, -1, 0, -1, false, false, false}},
}

// operatorNew reads the mangled name of a C++ allocation function.
func operatorNew(name, signature string) *allocator {
	if len(name) < 5 || !slices.Contains([]string{"_Znwm", "_Znam", "_Znwj", "_Znaj"}, name[:5]) {
		return nil
	}
	rest, aligned := strings.CutPrefix(name[5:], mangledAlignment)
	rest, nothrow := strings.CutPrefix(rest, mangledNothrow)
	a, want := &allocator{size: 0, count: -1, align: -1, old: -1, neverNull: !nothrow}, "p(i"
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

// attributeOf returns a function attribute of a call site or of its callee.
func attributeOf(in *llvm.Instr, kind llvm.AttrKind) *llvm.Attr {
	if a := in.Call.Attrs.Get(kind); a != nil || callsite.Callee(in) == nil {
		return a
	}
	return callsite.Callee(in).Attrs.Get(kind)
}

// argumentWith returns the index of the argument that has an attribute, or -1.
func argumentWith(in *llvm.Instr, kind llvm.AttrKind) int {
	for i := range in.Args {
		if callsite.ArgumentAttrs(in, i).Has(kind) {
			return i
		}
	}
	return -1
}

func hasAllocKind(in *llvm.Instr, word string) bool {
	a := attributeOf(in, llvm.AttrAllocKind)
	return a != nil && strings.Contains(","+a.Str+",", ","+word+",")
}

func (r *Run) libraryAllocator(in *llvm.Instr) *allocator {
	name, signature := r.libraryCall(in)
	if known, ok := libraryAllocators[name]; ok && known.signature == signature {
		return &known.allocator
	}
	return operatorNew(name, signature)
}

// allocator returns how a call allocates, or nil if it is no allocation.
func (r *Run) allocator(in *llvm.Instr) *allocator {
	if in.Call == nil || !in.Typ.IsPointer() {
		return nil
	}
	if a := r.libraryAllocator(in); a != nil {
		return a
	}
	size := attributeOf(in, llvm.AttrAllocSize)
	isInteger := func(i uint64) bool { return i < uint64(len(in.Args)) && in.Args[i].Type().IsInt() }
	if size == nil || !hasAllocKind(in, "alloc") && !hasAllocKind(in, "realloc") || !isInteger(size.Int) || size.HasInt2 && !isInteger(size.Int2) || !r.env.TrustsAllocKind(in) {
		return nil
	}
	a := &allocator{int(size.Int), -1, argumentWith(in, llvm.AttrAllocAlign), -1, hasAllocKind(in, "zeroed"), false, false}
	a.filled = !a.zeroed && !hasAllocKind(in, "uninitialized")
	if size.HasInt2 {
		a.count = int(size.Int2)
	}
	if hasAllocKind(in, "realloc") {
		a.old = argumentWith(in, llvm.AttrAllocPtr)
	}
	return a
}

// heapMeaning returns the meaning of a call that allocates or frees, or nil.
func (r *Run) heapMeaning(in *llvm.Instr) intrinsic {
	if a := r.allocator(in); a != nil {
		return a.call
	}
	freed := -1
	if f := callsite.Callee(in); f != nil && !promisesOf(f.Attrs).allows(llvm.Write) {
		return nil
	} else if isDeallocator(r.libraryCall(in)) {
		freed = 0
	} else if hasAllocKind(in, "free") && in.Typ.IsVoid() && r.env.TrustsAllocKind(in) {
		freed = argumentWith(in, llvm.AttrAllocPtr)
	}
	if freed < 0 {
		return nil
	}
	return func(r *Run, in *llvm.Instr, args []value) value {
		p := r.freeable(args[freed], in.Args[freed].Type())
		r.observer.CalledAllocator(r.newHeapCall(args, r.mem.BlockOf(p.Prov), freed))
		r.free(p, r.b.True())
		return nil
	}
}

func (a *allocator) call(r *Run, in *llvm.Instr, args []value) value {
	b := r.b
	number := func(i int) *smt.Term {
		if i < 0 {
			return b.BV(1, 1)
		}
		return r.demand(args[i], "the size or alignment of the allocation")[0].bits
	}
	size, tooLarge := r.product(number(a.count), number(a.size), in.Typ)
	// No fundamental type needs more than two words, on the common ABIs.
	align, usual := uint64(max(r.width(in.Typ)/32*8, 1)), uint64(1)
	if a.align >= 0 {
		n, ok := number(a.align).Uint64()
		if align = n; !ok || n == 0 || n&(n-1) != 0 || n > 1<<32 {
			r.unsupported("an allocation whose alignment is not a constant power of two")
		}
	} else if r.libraryAllocator(in) == nil {
		align = 1
	} else {
		align, usual = fundamentalAlignment(size, align), align
	}
	made := r.env.Object(in)
	if stated := callsite.ResultAttrs(in).Get(llvm.AttrAlign); stated != nil && a.align < 0 && r.trustsCallees {
		made.statedAlign = stated.Int
	}
	if r.libraryAllocator(in) == nil || !size.IsConst() {
		align = max(align, made.statedAlign)
	}
	fails, size := r.env.Grant(made, size, tooLarge, a.neverNull)
	call := r.newHeapCall(args, r.world.Term(made.id), a.size, a.count, a.align, a.old)
	call.made = made
	r.observer.CalledAllocator(call)
	if a.neverNull {
		r.throwIf(fails, in, made)
		fails = b.False()
	}
	var old memory.Pointer
	if a.old >= 0 {
		old = r.freeable(args[a.old], in.Args[a.old].Type())
	}
	l := r.allocate(allocation{kind: memory.Heap, name: in.Ref(), size: size, align: align, alignIfFits: usual, t: in.Typ}, made)
	r.start(r.blockOf(l))
	to := memory.Access{Pointer: r.pointer(l, in.Typ), Align: align}
	if a.filled {
		if made.contents == nil {
			made.contents = r.world.NewContents(nil)
		}
		r.memory = r.mem.Replace(r.memory, func(id *smt.Term) *smt.Term { return r.world.Is(id, made.id) }, made.contents)
	} else if a.zeroed {
		r.memory = r.mem.Fill(r.memory, to, size, r.mem.Data(b.BV(8, 0), b.False()))
	}
	if a.old >= 0 {
		start, end := r.mem.Extent(r.mem.BlockOf(old.Prov))
		r.memory = r.mem.Copy(r.memory, to, memory.Access{Pointer: old}, b.UMin(size, b.Sub(end, start)))
		r.observer.CalledAllocator(r.newHeapCall(args, r.mem.BlockOf(old.Prov), a.size, a.count, a.align, a.old))
		r.free(old, b.Or(b.Not(fails), b.IsZero(size)))
	}
	return value{r.pick(fails, r.scalar(in.Typ, b.Zero(l.bits.Sort()), b.False()), l)}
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
func (r *Run) throwIf(fails *smt.Term, in *llvm.Instr, made *instance) {
	if made.exception.origin == nil {
		made.exception, made.catches = r.newException(nil), r.catches(in)
	}
	r.unmodelledIf(r.b.And(fails, r.b.Bool(made.catches != r.catches(in))), clausesReason)
	from := r.path
	if r.path = from.and(r.b, fails); attributeOf(in, llvm.AttrNoUnwind) != nil {
		r.ubIf(r.b.True(), "a nounwind call unwinds")
	} else {
		r.raise(in, made.exception)
	}
	r.path, r.exception = from.and(r.b, r.b.Not(fails)), nil
}

// freeable checks a pointer that is about to be freed. Null has provenance Null in the result.
func (r *Run) freeable(v value, t *llvm.Type) memory.Pointer {
	b, l := r.b, r.demand(v, "the freed pointer")[0]
	p, outer := r.mem.Resolve(r.memory, r.pointer(l, t)), r.path
	id, null := r.mem.BlockOf(p.Prov), b.IsZero(p.Addr)
	start, _ := r.mem.Extent(id)
	r.path = outer.and(b, b.Not(null))
	r.ubIf(b.Not(b.And(r.mem.OnHeap(id), b.Eq(p.Addr, start), r.mem.Holds(p, r.world.Address(0), r.region(t)))), "the freed pointer is not the start of a heap object")
	r.ubIf(b.Not(r.mem.Alive(r.memory, id)), "the object is freed twice")
	r.limitWrite(l)
	r.limitFree(l, id)
	r.path = outer
	return memory.Pointer{Prov: b.Ite(null, r.world.Untagged(memory.Null), p.Prov), Addr: p.Addr}
}

func (r *Run) free(p memory.Pointer, when *smt.Term) {
	id := r.mem.BlockOf(p.Prov)
	when = r.b.And(when, r.b.Not(r.world.Is(id, memory.Null)))
	r.claimWhole(id, when)
	r.memory = r.mem.End(r.memory, func(other *smt.Term) *smt.Term { return r.b.And(when, r.world.Same(id, other)) })
}

// Pointers lists the pointers of f that a question about escape can follow.
func Pointers(f *llvm.Function) []escape.Pointer {
	r := newContext(smt.NewBuilder(context.Background()), Settings{}, f).runs[0]
	return escape.Pointers(f, func(in *llvm.Instr) bool { return in.Op == llvm.OpAlloca || r.allocator(in) != nil })
}
