package region

import (
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/ir/llvm/callsite"
	exec "github.com/assay-tv/assay/semantics/llvm"
)

// A value or a byte that involves undef is a set, from which each use picks anew. That makes a
// formula much harder, so this file finds the parts of a side's state that cannot be such a set.

// undefs says which results of one side may involve undef.
type undefs struct {
	*side
	results []bool // by ID
	memory  bool   // so may bytes other than those of allocas that never escape
	seen    map[llvm.Value]bool
}

func (p *proof) undefsOf(s *side) *undefs {
	if s.undefsFound != nil {
		return s.undefsFound
	} else if p.src.undefsFound == nil && p.tgt.undefsFound == nil {
		p.findSettled()
	}
	u := &undefs{side: s, results: make([]bool, s.NumValues), seen: map[llvm.Value]bool{}}
	s.undefsFound = u
	u.memory = s.HasInstr(func(in *llvm.Instr) bool { return slices.ContainsFunc(in.Args, u.namesUndef) })
	for grown := true; grown; {
		grown = false
		for in := range s.Instrs() {
			s.pool.Step()
			if !u.memory && u.leavesUndef(in) {
				u.memory, grown = true, true
			}
			if !u.results[in.ID] && !in.Typ.IsVoid() && u.yieldsUndef(in) {
				u.results[in.ID], grown = true, true
			}
		}
	}
	return u
}

// isHidden reports whether an object is an alloca that only the instructions which name it can reach.
func isHidden(o *object) bool { return o != nil && o.alloca(source) != nil && o.neverEscapes() }

// mayHaveMeaning reports whether a call may be one that the executor knows more of than its attributes.
func mayHaveMeaning(call *llvm.Instr) bool {
	f := call.Callee()
	return f != nil && (f.IsIntrinsic() || exec.IsLibrary(f)) || callsite.Has(call, llvm.AttrAllocKind)
}

// namesUndef reports whether a value leads to a constant that holds undef.
func (u *undefs) namesUndef(v llvm.Value) bool {
	if u.seen[v] {
		return false
	}
	switch v := v.(type) {
	case *llvm.Global:
		u.seen[v] = true
		return v.Init != nil && (v.Constant || v.Kind == llvm.GlobalAlias) && (u.inValue(v.Init) || u.namesUndef(v.Init))
	case *llvm.Const:
		return slices.ContainsFunc(v.Args, u.namesUndef) || v.Expr != nil && slices.ContainsFunc(v.Expr.Args, u.namesUndef)
	}
	return false
}

// leavesUndef reports whether an instruction may put undef into memory that is not hidden.
func (u *undefs) leavesUndef(in *llvm.Instr) bool {
	switch {
	case in.Op == llvm.OpAlloca:
		return len(u.users[in]) > 0 && !isHidden(u.objects[in])
	case written(in) != nil && isHidden(u.rootOf(written(in))):
		return false
	case in.Op == llvm.OpStore:
		// An aggregate may have padding, and the bits that fill a byte are undef.
		t := in.Args[0].Type()
		return t.IsAggregate() || u.Parent.Layout.SizeInBits(t)%8 != 0 || u.inValue(in.Args[0])
	case in.Op == llvm.OpAtomicRMW || in.Op == llvm.OpCmpXchg:
		return slices.ContainsFunc(in.Args, u.inValue)
	case in.Call == nil || u.classes[in.ID] != anchored:
		return false
	case in.IsSimpleTransfer():
		return u.inValue(in.Args[1]) || isHidden(u.rootOf(in.Args[1]))
	case mayHaveMeaning(in):
		// Such a call may allocate, store one of its arguments, or copy from one to another.
		pointers := slices.DeleteFunc(slices.Clone(in.Args), func(v llvm.Value) bool { return !v.Type().IsPointer() })
		copies := len(pointers) > 1 && slices.ContainsFunc(pointers, func(v llvm.Value) bool { return isHidden(u.rootOf(v)) })
		if copies || exec.MayAllocate(in) || slices.ContainsFunc(in.Args, u.inValue) {
			return true
		}
	}
	return callsite.MayStoreUndef(in)
}

func (u *undefs) yieldsUndef(in *llvm.Instr) bool {
	switch {
	case in.Op == llvm.OpFreeze || in.Op == llvm.OpAlloca || in.Metadata.Get("noundef") != nil:
		return false
	case in.Call != nil && callsite.ResultAttrs(in).Has(llvm.AttrNoUndef):
		return false
	case in.Op == llvm.OpLoad:
		return u.memory || in.Ordering != llvm.NotAtomic || isHidden(u.rootOf(in.Args[0]))
	case in.Op == llvm.OpPhi || u.classes[in.ID] != anchored:
		return slices.ContainsFunc(in.Args, u.inValue)
	case in.Call == nil || callsite.Intrinsic(in) != "":
		return true
	case mayHaveMeaning(in):
		return u.memory || slices.ContainsFunc(in.Args, func(v llvm.Value) bool { return u.inValue(v) || isHidden(u.rootOf(v)) }) ||
			callsite.MayReturnUndef(in)
	}
	// The result of an opaque call is not undef, unless it is an argument or the module's own code makes it.
	for i, arg := range in.Args {
		if callsite.ArgumentAttrs(in, i).Has(llvm.AttrReturned) && u.inValue(arg) {
			return true
		}
	}
	return callsite.MayReturnUndef(in)
}

func (u *undefs) inValue(v llvm.Value) bool {
	switch v := v.(type) {
	case *llvm.Const:
		return v.Kind == llvm.ConstUndef || slices.ContainsFunc(v.Args, u.inValue) ||
			v.Expr != nil && slices.ContainsFunc(v.Expr.Args, u.inValue)
	case *llvm.Param:
		return u.pool.mayBeGivenUndef(v)
	case *llvm.Instr:
		return u.results[v.ID]
	}
	return false
}

// mayBeUndef reports whether two uses of an expression may see different values.
func (p *proof) mayBeUndef(x *expr) bool {
	result, known := p.undefExprs[x]
	switch {
	case known:
	case x.kind == state && x.instr().ID < 0:
		result = true
	case x.kind == state && p.tgt.owns(x):
		result = p.undefsOf(p.tgt).inValue(x.value)
	case x.isLeaf():
		result = p.undefsOf(p.src).inValue(x.value)
	case x.is(llvm.OpLoad):
		result = p.undefsOf(p.src).memory || isHidden(p.objectOf(x.args[0]))
	default:
		result = x.op.class == anchored || !x.is(llvm.OpFreeze) && slices.ContainsFunc(x.args, p.mayBeUndef)
	}
	p.undefExprs[x] = result
	return result
}
