package arc

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/assay-tv/assay/ir/sil"
)

// screen returns what the target changes that a walk would not see, or nil.
func (p *pair) screen(src, tgt Function, changed []*sil.Function) error {
	if !slices.Equal(typesOf(src.Signature()), typesOf(tgt.Signature())) {
		return errors.New("the two functions have different types")
	}
	for _, f := range changed {
		for _, attr := range f.Attrs {
			if isPromise(attr) && !src.Attrs.Has(attr) {
				return fmt.Errorf("the target adds [%s], which is not checked", attr)
			}
		}
		var old sil.Effects // a new callee has made no claim before
		if f == tgt.Function {
			old = src.Effects
		}
		if claim := newEscapeClaim(old, f.Effects); claim != "" {
			return fmt.Errorf("the target adds the escape effect %q, which is not checked", claim)
		}
	}
	for _, flaw := range [...]struct {
		problem string
		has     func(*body, *sil.Instr) bool
		// swiftc's own code has this flaw, so the target may keep those of the source.
		isInherited bool
	}{
		{"is [nonatomic], and threads are not modelled", func(_ *body, in *sil.Instr) bool { return in.Has("nonatomic") && !isSingleThreaded(src.Function) }, false},
		{"counts a value of the wrong type", func(b *body, in *sil.Instr) bool { return in.CountsWrongType(b.Function) }, false},
		{"copies a value that is ~Copyable", copiesNoncopyable, true},
		{"takes for trivial a type that is not so in the source", func(b *body, in *sil.Instr) bool {
			return in.Has("trivial") && len(in.Args) > 0 && isCountedIn(src.Function, b.TypeOf(in.Args[0]).Object())
		}, false},
		{"ends a closure that is used after its dealloc_stack", endsClosureEarly, false},
		{"has no dealloc_stack on some path", lacksDealloc, false},
		{"is [dead_end] on a path that leaves the function", skipsDealloc, false},
		{"is [immutable], but is written", writesImmutable, true},
		{"copies a value whose type may be ~Copyable", func(b *body, in *sil.Instr) bool {
			return in.Copies() && in.Op != sil.OpRetainValue && b.Function == tgt.Function && p.mayBeNoncopyable(b.Function, b.TypeOf(in.Args[0]).Object())
		}, false},
		{"leaves its operand in use, although only the result is immutable", bypassesEndOfMutation, true},
		{"counts an object that is [bare]", countsBareObject, true},
		{"gives its global another type", func(b *body, in *sil.Instr) bool {
			g := src.Module.Global(in.Symbol)
			return in.Op == sil.OpGlobalAddr && g != nil && !g.Type.Equal(b.TypeOf(in.Results[0]).Object())
		}, true},
		{"has no end_access on some path", lacksEndAccess, false},
		{"gives its function another type", func(_ *body, in *sil.Instr) bool { return mistypesFunction(tgt.Module, in) }, true},
		{"comes before a store to a let field", precedesInitialization, true},
		{"has lost its depends_on", func(_ *body, in *sil.Instr) bool { return dropsToken(src.Function, in) }, false},
		{"has no default, although its enum may hold other cases", func(b *body, in *sil.Instr) bool {
			n := enumArms(in)
			return n > 0 && !in.Op.IsTerminator() && in.Case(n-1) != "" && expectsOtherCases(src.Function, b.Layout(b.TypeOf(in.Args[0]).Object()))
		}, true},
		{"may change memory that a load_borrow holds", changesBorrowedMemory, true},
		{"ends an access whose address is still in use", endsAccessEarly, true},
		{"has lost its [pointer_escape]", func(b *body, in *sil.Instr) bool { return dropsPointerEscape(src.Function, b.Function, in) }, true},
		{"stands for a cast that may go down", func(b *body, in *sil.Instr) bool { return replacesDowncast(src.Function, b.Function, in) }, true},
		{"has lost its mark_dependence", func(b *body, in *sil.Instr) bool { return dropsDependence(src.Function, b.Function, in) }, false},
		{"ends the address of a payload that is still in use", invalidatesPayload, true},
		{"is new, and only SILGen may make one", func(_ *body, in *sil.Instr) bool {
			return isRawOnly(in) && !slices.ContainsFunc(slices.Collect(src.Instrs), func(old *sil.Instr) bool { return old.Op == in.Op && isRawOnly(old) })
		}, false},
		{"comes before its alloc_global", precedesAllocation, true},
		{"is [nonescaping], which is not checked", func(b *body, in *sil.Instr) bool { return narrowsDependence(src.Function, b.Function, in) }, true},
	} {
		for _, f := range changed {
			if in := newFlaw(p.bodyOf(src.Function), p.bodyOf(f), flaw.has, flaw.isInherited); in != nil {
				return fmt.Errorf("the target's %s %s", site{f, in}, flaw.problem)
			}
		}
	}
	return nil
}

// isRawOnly reports whether in is one that SILGen leaves for a mandatory pass to check and remove.
func isRawOnly(in *sil.Instr) bool {
	switch in.Op {
	case sil.OpMarkUninitialized, sil.OpMarkUnresolvedNonCopyableValue, sil.OpCopyableToMoveonlywrapper, sil.OpMoveonlywrapperToCopyable:
		return true
	}
	return in.Op == sil.OpConvertEscapeToNoescape && in.Has("not_guaranteed")
}

// isPromise reports whether a function's attribute tells callers something about what it does.
func isPromise(attr string) bool {
	switch attr {
	case "readnone", "readonly", "releasenone", "global_init", "global_init_once_fn", "lazy_getter", "exact_self_class":
		return true
	}
	return strings.HasPrefix(attr, "_semantics ") && !strings.HasPrefix(attr, `_semantics "optimize.`)
}

// isSingleThreaded reports whether f counts references, and never atomically.
func isSingleThreaded(f *sil.Function) bool {
	counts := false
	for in := range f.Instrs {
		switch in.Op {
		case sil.OpStrongRetain, sil.OpStrongRelease, sil.OpRetainValue, sil.OpReleaseValue, sil.OpUnownedRetain, sil.OpUnownedRelease,
			sil.OpCopyValue, sil.OpDestroyValue:
			counts = true
			if !in.Has("nonatomic") {
				return false
			}
		}
	}
	return counts
}

// newFlaw returns an instruction of tgt that has a flaw, or nil. If the flaw is inherited,
// each instruction of src that has it accounts for one like it.
func newFlaw(src, tgt *body, has func(*body, *sil.Instr) bool, isInherited bool) *sil.Instr {
	var spare map[string]int
	for in := range tgt.Instrs {
		if !has(tgt, in) {
			continue
		}
		if spare == nil {
			spare = map[string]int{}
			for old := range src.Instrs {
				if isInherited && has(src, old) {
					spare[lineage(src.Function, old)]++
				}
			}
		}
		key := lineage(tgt.Function, in)
		spare[key]--
		if spare[key] < 0 {
			return in
		}
	}
	return nil
}

// lineage spells an instruction and those that its first operand comes from, without the names of values.
func lineage(f *sil.Function, in *sil.Instr) string {
	const depth = 8
	var text strings.Builder
	for range depth {
		fmt.Fprint(&text, in.Opcode(), " ", in.Symbol, in.Members, in.Literal, ";")
		if len(in.Args) == 0 {
			break
		}
		v := unforwarded(f, in.Args[0])
		in = f.Def(v)
		if in == nil {
			fmt.Fprint(&text, slices.Index(f.Blocks[0].Args, v))
			break
		}
		fmt.Fprint(&text, slices.Index(in.Results, v))
	}
	return text.String()
}

// typesOf spells the types that a function takes and gives.
func typesOf(t *sil.FuncType) (keys []string) {
	params := slices.Concat(t.Params, t.Results, t.Yields)
	if t.Error != nil {
		params = append(params, *t.Error)
	}
	for _, p := range params {
		keys = append(keys, p.Type.Key())
	}
	if t.Sig != nil {
		keys = append(keys, t.Sig.Key())
	}
	for _, attr := range t.Attrs {
		if strings.HasPrefix(attr, "@yield_") {
			keys = append(keys, attr)
		}
	}
	return keys
}

// copiesNoncopyable reports whether in makes a second value where there may be only one. That need not change a count.
func copiesNoncopyable(b *body, in *sil.Instr) bool {
	return in.Copies() && b.IsNoCopy(b.TypeOf(in.Args[0]).Object())
}

// isCountedIn reports whether f loads or stores a type that the file does not declare as one that is not trivial.
func isCountedIn(f *sil.Function, t *sil.Type) bool {
	if f.IsTrivial(t) {
		return false
	}
	for in := range f.Instrs {
		if (in.Op == sil.OpLoad || in.Op == sil.OpStore) && len(in.Attrs) > 0 && !in.Has("trivial") && f.TypeOf(in.Args[0]).Object().Equal(t) {
			return true
		}
	}
	return false
}

func endsClosureEarly(b *body, in *sil.Instr) bool {
	if in.Op != sil.OpDeallocStack || b.TypeOf(in.Args[0]).IsAddress() || in == in.Block.Terminator() {
		return false
	}
	closure, next := origin(b.Function, in.Args[0]), in.Block.Instrs[slices.Index(in.Block.Instrs, in)+1]
	return closure != nil && slices.ContainsFunc(b.liveBefore(next), func(v sil.Value) bool { return origin(b.Function, v) == closure })
}

// lacksDealloc reports whether in makes a closure on the stack that is still there at an exit.
// With ownership, the verifier sees to that.
func lacksDealloc(b *body, in *sil.Instr) bool {
	if in.Op != sil.OpPartialApply || !in.Has("on_stack") || b.IsOSSA() {
		return false
	}
	return b.exitsWithout(sil.OpDeallocStack, in)
}

// skipsDealloc reports whether in wrongly lets a closure stay on the stack. For other values that is a leak.
func skipsDealloc(b *body, in *sil.Instr) bool {
	return in.Op == sil.OpDestroyValue && in.Has("dead_end") && b.exits[in.Block.Index] && b.Layout(b.TypeOf(in.Args[0])).NoEscape
}

// writesImmutable finds a let field that is set or destroyed although it is marked [immutable], or lies
// behind an end_init_let_ref. The walk takes it as immutable either way, but a later pass reads the marks.
func writesImmutable(b *body, in *sil.Instr) bool {
	if in.Op != sil.OpRefElementAddr {
		return false
	}
	l, object := b.Layout(b.TypeOf(in.Args[0])), origin(b.Function, in.Args[0])
	isSet := object != nil && object.Op == sil.OpEndInitLetRef && l.Field(in.Field()) >= 0 && l.Fields[l.Field(in.Field())].Let
	if !in.Has("immutable") && !isSet {
		return false
	}
	return len(b.writersOf(in)) > 0
}

// writersOf lists the instructions that set or destroy what is at the address that in gives.
func (b *body) writersOf(in *sil.Instr) (writers []*sil.Instr) {
	for work := slices.Clone(in.Results); len(work) > 0; work = work[1:] {
		for _, use := range b.usesOf(work[0]) {
			switch user := use.Instr; user.Op {
			case sil.OpBeginAccess, sil.OpStructElementAddr, sil.OpTupleElementAddr:
				if use.Index == 0 {
					work = append(work, user.Results...)
				}
			case sil.OpStore, sil.OpAssign, sil.OpCopyAddr, sil.OpLoad, sil.OpDestroyAddr:
				if use.Index == 1 || user.Has("take") || user.Op == sil.OpDestroyAddr {
					writers = append(writers, user)
				}
			}
		}
	}
	return writers
}

// precedesInitialization reports whether in is an end_init_let_ref after which a let field of its operand is stored.
func precedesInitialization(b *body, in *sil.Instr) bool {
	if in.Op != sil.OpEndInitLetRef {
		return false
	}
	l := b.Layout(b.TypeOf(in.Args[0]))
	return slices.ContainsFunc(b.usesOf(in.Args[0]), func(use sil.Operand) bool {
		field := use.Instr
		return field.Op == sil.OpRefElementAddr && l.Field(field.Field()) >= 0 && l.Fields[l.Field(field.Field())].Let &&
			slices.ContainsFunc(b.writersOf(field), func(w *sil.Instr) bool { return w.Op != sil.OpDestroyAddr && b.leadsTo(in, w) })
	})
}

// leadsTo reports whether every path to an instruction runs in first.
func (b *body) leadsTo(in, later *sil.Instr) bool {
	return b.precedes(in, later) && b.graph.Dominates(in.Block.Index, later.Block.Index)
}

// dropsToken reports whether in takes the address of a global with no token, which the source always has for it.
// A later pass could then move a load above the global's initializer.
func dropsToken(src *sil.Function, in *sil.Instr) bool {
	if in.Op != sil.OpGlobalAddr || len(in.Args) > 0 {
		return false
	}
	dropped := false
	for old := range src.Instrs {
		if old.Op == in.Op && old.Symbol == in.Symbol {
			dropped = len(old.Args) > 0
			if !dropped {
				break
			}
		}
	}
	return dropped
}

// bypassesEndOfMutation reports whether the operand of an end_cow_mutation is used after it, or as [immutable].
// The walk gives operand and result one name, but a later pass would move such a use above the mutation.
func bypassesEndOfMutation(b *body, in *sil.Instr) bool {
	if in.Op != sil.OpEndCOWMutation || in == in.Block.Terminator() {
		return false
	}
	next := in.Block.Instrs[slices.Index(in.Block.Instrs, in)+1]
	return slices.Contains(b.neededBefore(next), in.Args[0]) ||
		slices.ContainsFunc(b.usesOf(in.Args[0]), func(use sil.Operand) bool { return use.Instr.Has("immutable") })
}

// countsBareObject reports whether in retains an object whose header is never set.
func countsBareObject(b *body, in *sil.Instr) bool {
	if in.Op != sil.OpStrongRetain && in.Op != sil.OpRetainValue && in.Op != sil.OpCopyValue {
		return false
	}
	object := origin(b.Function, in.Args[0])
	return object != nil && object.Has("bare")
}

// lacksEndAccess reports whether in begins an access that is still open at an exit.
// The walk tells accesses apart only by their addresses.
func lacksEndAccess(b *body, in *sil.Instr) bool {
	return in.Op == sil.OpBeginAccess && b.exitsWithout(sil.OpEndAccess, in)
}

// exitsWithout reports whether a path from in leaves the function before an op has taken in's result.
func (b *body) exitsWithout(op sil.Op, in *sil.Instr) bool {
	ends := func(end *sil.Instr) bool { return end.Op == op && origin(b.Function, end.Args[0]) == in }
	seen := map[int]bool{}
	for work := []int{in.Block.Index}; len(work) > 0; work = work[1:] {
		if block := b.Blocks[work[0]]; !seen[block.Index] && !slices.ContainsFunc(block.Instrs, ends) {
			if block.Terminator().Op.IsExit() {
				return true
			}
			seen[block.Index], work = true, append(work, b.graph.Succs(block.Index)...)
		}
	}
	return false
}

// mistypesFunction reports whether in refers to a function that is not generic by other types than it is declared with.
func mistypesFunction(m *sil.Module, in *sil.Instr) bool {
	if in.Op != sil.OpFunctionRef {
		return false
	}
	f, as := m.Function(in.Symbol), in.Types[0].Func
	return f != nil && as != nil && f.Type.Func.Sig == nil && !slices.Equal(typesOf(f.Type.Func), typesOf(as))
}

// precedesAllocation reports whether in takes the address of a global that is allocated further on.
func precedesAllocation(b *body, in *sil.Instr) bool {
	if in.Op != sil.OpGlobalAddr {
		return false
	}
	for alloc := range b.Instrs {
		if alloc.Op == sil.OpAllocGlobal && alloc.Symbol == in.Symbol {
			return b.precedes(in, alloc)
		}
	}
	return false
}

// precedes reports whether one instruction comes before another in reverse postorder.
func (b *body) precedes(in, other *sil.Instr) bool {
	if in.Block != other.Block {
		return b.rank[in.Block.Index] < b.rank[other.Block.Index]
	}
	return slices.Index(in.Block.Instrs, in) < slices.Index(in.Block.Instrs, other)
}

// narrowsDependence reports whether in is a dependence marked [nonescaping] that has no mark in the source.
func narrowsDependence(src, f *sil.Function, in *sil.Instr) bool {
	if in.Op != sil.OpMarkDependence && in.Op != sil.OpMarkDependenceAddr || !in.Has("nonescaping") {
		return false
	}
	for old := range src.Instrs {
		if old.Op == in.Op && len(old.Attrs) == 0 && lineage(src, old) == lineage(f, in) {
			return true
		}
	}
	return false
}
