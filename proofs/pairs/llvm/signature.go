package llvm

import (
	"errors"
	"fmt"
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/ir/llvm/callsite"
	"github.com/assay-tv/assay/semantics/escape"
	exec "github.com/assay-tv/assay/semantics/llvm"
)

// newMisuse returns an error that describes a misuse which only the target has, or nil.
func newMisuse(src, tgt *llvm.Function) error {
	if changesShadowABI(src, tgt) {
		return errors.New("the target adds or drops noundef, which is part of the ABI under MemorySanitizer")
	}
	theirs := exec.MisusesFrom(tgt, func(callee *llvm.Function) bool { return src.Parent.Func(callee.Name) == nil })
	if len(theirs) == 0 {
		return nil
	}
	ours := exec.MisusesFrom(src, func(*llvm.Function) bool { return true })
	for _, misuse := range theirs {
		if !slices.Contains(ours, misuse) {
			return fmt.Errorf("only the target %s", misuse)
		}
	}
	return nil
}

// checkMisuses keeps the target from running a misuse on a path on which the source does not.
func (r *run) checkMisuses(in *llvm.Instr) {
	// A constant expression is no step of a run, and an operation that ignores its exceptions may be speculated.
	if in != r.At || exec.IsConstrained(in) {
		return
	}
	for _, misuse := range exec.MisusesAt(in) {
		shared := r.B.False()
		for _, s := range r.pair.src.Steps {
			if slices.Contains(exec.MisusesAt(s.Instr), misuse) {
				shared = r.B.Or(shared, s.Cond)
			}
		}
		r.Unmodelled(r.B.And(r.Path.Cond, r.B.Not(shared)), "only the target "+misuse)
	}
}

// readsMovingStackPointer reports whether a function both has a dynamic alloca and may read the stack pointer.
// The encoding does not order such a read against an alloca or llvm.stackrestore.
func readsMovingStackPointer(f *llvm.Function) bool {
	return f.HasInstr(func(in *llvm.Instr) bool {
		return slices.Contains([]string{"stackaddress", "read_register", "read_volatile_register"}, callsite.Intrinsic(in))
	}) && f.HasInstr(func(in *llvm.Instr) bool {
		isVariable := func(v llvm.Value) bool { c, ok := v.(*llvm.Const); return !ok || c.Kind != llvm.ConstInt }
		return in.Op == llvm.OpAlloca && (in.Parent != f.Blocks[0] || slices.ContainsFunc(in.Args, isVariable))
	})
}

// compareSignatures checks what running the two bodies does not.
func (p *pair) compareSignatures() {
	b, from, to := p.B, p.src.Fn, p.tgt.Fn
	if !from.Sig.Equal(to.Sig) {
		p.tgt.Unsupported("a change of signature (%s to %s)", from.Sig, to.Sig)
	}
	if from.Parent.Layout.Text != to.Parent.Layout.Text {
		p.tgt.Unsupported("a change of data layout")
	}
	for _, r := range p.sides() {
		if m := r.Fn.Parent; m.Layout.Unknown && dependsOnLayout(r.Fn) {
			r.Unsupported("a module for %s that states no data layout", m.Triple)
		}
	}
	p.Approximate(b.Bool(exec.IsLibrary(from)), from.Ref()+" is a library function, of which compilers know more than its body says")
	sameABI := p.src.sameABI(from.RetAttrs, to.RetAttrs)
	added := addedAttribute(from.RetAttrs, to.RetAttrs, unprovable)
	if added != nil && added.Kind == llvm.AttrNoAlias && returnsFresh(p.tgt.Fn, p.tgt.allocates) {
		added = nil
	}
	for i, param := range from.Params {
		sameABI = sameABI && p.src.sameABI(param.Attrs, to.Params[i].Attrs)
		var aligned checks
		p.src.compareCopyAlignments(&aligned, param.Attrs, to.Params[i].Attrs, from.Linkage.IsLocal(), ", in "+param.Ref())
		p.requireAll(b.True(), aligned)
		p.Unmodelled(b.Bool(param.Attrs.Has(llvm.AttrWritable) && p.writesMore(param.Attrs, to.Params[i].Attrs)), writableReason)
		if a := addedAttribute(param.Attrs, to.Params[i].Attrs.Without(llvm.AttrInitializes), unprovable); a != nil {
			added = a
		}
	}
	if from.CallConv != to.CallConv && from.Linkage.IsLocal() {
		p.tgt.Unsupported("a change of calling convention")
	}
	p.require("target passes its arguments or result in another way", b.Bool(sameABI && from.CallConv == to.CallConv))
	p.require("target changes whether null is a valid address",
		b.Bool(from.Attrs.Has(llvm.AttrNullPointerIsValid) == to.Attrs.Has(llvm.AttrNullPointerIsValid)))
	if a := addedAttribute(from.Attrs, to.Attrs, []llvm.AttrKind{llvm.AttrSpeculatable, llvm.AttrNoCallback,
		llvm.AttrVScaleRange, llvm.AttrAllocKind, llvm.AttrAllocSize}); a != nil {
		added = a
	}
	if added != nil {
		p.Unmodelled(b.True(), "the target adds the attribute "+added.String()+", which assay cannot justify")
	}
	if a := changedCodegenAttribute(from.Attrs, to.Attrs); a != nil {
		p.Unmodelled(b.True(), "only one side has the attribute "+a.String()+", whose effect on the generated code is not modelled")
	}
	p.Unmodelled(b.Bool(changesPersonality(from, to)), "the target has another personality, which runs whenever a callee unwinds")
	p.Unmodelled(b.Bool(changesRegisters(from, to)), "the target's processor may pass floats or vectors in other registers")
	p.Unmodelled(b.Bool(from.Sig.Variadic && openLists(from) != openLists(to)), "the target's calls of llvm.va_end do not match the source's")
	if from.Attrs.Has(llvm.AttrNoImplicitFloat) {
		p.Unmodelled(b.Bool(usesFloatRegisters(to) && !usesFloatRegisters(from)),
			"the target brings floats or vectors into a noimplicitfloat function")
	}
	for _, r := range p.sides() {
		for _, kind := range []llvm.AttrKind{llvm.AttrNaked, llvm.AttrPresplitCoroutine} {
			if r.Fn.Attrs.Has(kind) {
				r.Unsupported("the attribute %s", kind)
			}
		}
		if r.Fn.Prologue != nil {
			r.Unsupported("prologue data")
		}
	}
}

func (r *run) sameABI(x, y llvm.Attrs) bool {
	return !slices.ContainsFunc(exec.ABIAttributes, func(kind llvm.AttrKind) bool {
		a, b := x.Get(kind), y.Get(kind)
		return (a == nil) != (b == nil) || a != nil && a.Int != b.Int ||
			a != nil && a.Type != nil && b.Type != nil && r.AllocSize(a.Type) != r.AllocSize(b.Type)
	})
}

// compareCopyAlignments checks the alignment of a byval copy or a byref argument, which decides where it lies among the arguments.
// A change may be harmless if every use of the function is in the module, or if both fit any stack slot.
func (r *run) compareCopyAlignments(cs *checks, from, to llvm.Attrs, local bool, where string) {
	if stated := from.Get(llvm.AttrAlign); stated != nil && from.Has(llvm.AttrByRef) {
		cs.addOpen("the target changes the alignment of a byref argument, which is part of the ABI"+where,
			r.B.Bool(to.Has(llvm.AttrAlign) && to.Get(llvm.AttrAlign).Int == stated.Int))
	}
	if !from.Has(llvm.AttrByVal) || !to.Has(llvm.AttrByVal) {
		return
	}
	align := r.copyAlignment
	same := r.B.Bool(align(from) == align(to))
	if local || max(align(from), align(to)) <= uint64(r.Layout.PointerBits(0)/8) {
		cs.addOpen("the target changes the alignment of a byval copy, which caller and callee must agree on", same)
	} else {
		cs.add("target changes the alignment of a byval copy"+where, same)
	}
}

// copyAlignment returns the alignment that the code generator assumes of a byval argument.
func (r *run) copyAlignment(attrs llvm.Attrs) uint64 {
	if stated := attrs.Get(llvm.AttrAlign); stated != nil {
		return stated.Int
	}
	return r.Layout.ABIAlign(attrs.Get(llvm.AttrByVal).Type)
}

// unprovable lists the attributes of values that the target may keep or drop,
// but that running the two bodies cannot justify adding.
var unprovable = []llvm.AttrKind{llvm.AttrNoAlias, llvm.AttrInitializes, llvm.AttrDeadOnUnwind, llvm.AttrDeadOnReturn, llvm.AttrWritable}

const writableReason = "the target makes more bytes writable, which counts as storing to them"

// writesMore reports whether writable covers more bytes among the target's attributes than among the source's.
func (p *pair) writesMore(from, to llvm.Attrs) bool {
	return exec.WritableBytes(p.tgt.Layout, to) > exec.WritableBytes(p.src.Layout, from)
}

// changesPersonality reports whether the target's landing pads are served by a routine that the source does not name.
func changesPersonality(from, to *llvm.Function) bool {
	return to.Personality != nil && (from.Personality == nil || from.Personality.Ref() != to.Personality.Ref()) &&
		to.HasInstr(func(in *llvm.Instr) bool { return in.Op == llvm.OpInvoke })
}

// addedAttribute returns one of kinds that only to has, or has in another form.
func addedAttribute(from, to llvm.Attrs, kinds []llvm.AttrKind) *llvm.Attr {
	for _, kind := range kinds {
		if a := to.Get(kind); a != nil && (!from.Has(kind) || from.Get(kind).String() != a.String()) {
			return a
		}
	}
	return nil
}

// dependsOnLayout reports whether a function has a pointer other than a callee, or a bitcast of a vector.
func dependsOnLayout(f *llvm.Function) bool {
	holdsPointer := func(v llvm.Value) bool { return v.Type().Contains((*llvm.Type).IsPointer) }
	for in := range f.Instrs() {
		isExpression := func(v llvm.Value) bool { c, ok := v.(*llvm.Const); return ok && c.Expr != nil }
		if holdsPointer(in) || slices.ContainsFunc(in.Args, holdsPointer) || slices.ContainsFunc(in.Args, isExpression) ||
			in.Op == llvm.OpBitCast && (in.Typ.IsVector() || in.Args[0].Type().IsVector()) {
			return true
		}
	}
	return false
}

// returnsFresh reports whether a function's result deserves noalias: it is
// null, or leads to a new object that gets out in no other way.
func returnsFresh(f *llvm.Function, allocates func(call *llvm.Instr) bool) bool {
	seen := map[llvm.Value]bool{}
	var stale func(v llvm.Value) bool
	stale = func(v llvm.Value) bool {
		in, ok := v.(*llvm.Instr)
		if c, constant := v.(*llvm.Const); !ok {
			return !constant || c.Kind != llvm.ConstPoison && c.Kind != llvm.ConstUndef && c.Kind != llvm.ConstNull
		}
		if seen[in] {
			return false
		}
		seen[in] = true
		switch {
		case in.Op == llvm.OpGetElementPtr || in.Op == llvm.OpBitCast || in.Op == llvm.OpAddrSpaceCast:
			return stale(in.Args[0])
		case in.Op == llvm.OpSelect:
			return stale(in.Args[1]) || stale(in.Args[2])
		case in.Op == llvm.OpPhi:
			return slices.ContainsFunc(in.Args, stale)
		case in.Op == llvm.OpAlloca || in.Call != nil && allocates(in):
			return escape.Bound(escape.Pointer{Func: f, Value: in, Kind: escape.Allocation}, escape.LangRef).Other&llvm.CaptureProvenance != 0
		}
		return true
	}
	return !f.HasInstr(func(in *llvm.Instr) bool { return in.Op == llvm.OpRet && slices.ContainsFunc(in.Args, stale) })
}

func hasNoAliasResult(call *llvm.Instr) bool { return callsite.ResultAttrs(call).Has(llvm.AttrNoAlias) }

// allocates also knows the allocators whose results are not marked.
func (r *run) allocates(call *llvm.Instr) bool {
	return hasNoAliasResult(call) || r.Allocator(call) != nil
}
