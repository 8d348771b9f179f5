package lockstep

import (
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/ir/llvm/callsite"
)

// beforeAnchor says what x is just after an anchor in terms of the state just before it, or returns nil.
func (p *proof) beforeAnchor(on *side, anchor *llvm.Instr, x *expr) *expr {
	if x.chosen {
		return nil
	}
	if anchor.Typ.IsVoid() && (!x.reads || anchor.Op.IsTerminator() && anchor.Call == nil) {
		return x
	}
	return p.rewrite(x, map[*expr]*expr{}, func(leaf *expr) *expr {
		switch {
		case leaf.kind == contents:
			return p.loadBefore(on, anchor, leaf)
		case leaf.instr() == anchor:
			return nil
		}
		return leaf
	})
}

// loadBefore returns what a load just after an anchor gives, or nil.
func (p *proof) loadBefore(on *side, anchor *llvm.Instr, load *expr) *expr {
	from := p.placeOf(load.args[0], load.typ)
	var kept bool
	switch name := callsite.Intrinsic(anchor); {
	case anchor.Op == llvm.OpStore && isPlainAccess(anchor):
		v := anchor.Args[0]
		to := p.placeOf(on.expr(anchor.Args[1]), v.Type())
		if from == to && load.typ.Equal(v.Type()) && (on == p.src || len(valueMetadata(load.op)) == 0) {
			return on.expr(v)
		}
		// The source goes on to make the load, so an overlap would be undefined.
		kept = from.apart(to) || on == p.src && from.base != to.base && p.TypesApart(load.op.Metadata.Get("tbaa"), anchor.Metadata.Get("tbaa"))
	case isLifetime(anchor):
		kept = distinct(from.object, p.placeOf(on.expr(anchor.Args[len(anchor.Args)-1]), nil).object)
	case anchor.Traits().IsBasicTransfer():
		kept = anchor.IsSimpleTransfer() && distinct(from.object, p.placeOf(on.expr(anchor.Args[0]), nil).object)
	case name != "" && anchor.Typ.IsVoid() && slices.ContainsFunc(anchor.Args, func(v llvm.Value) bool { return v.Type().Scalar().IsPointer() }):
		// LLVM ignores what the declaration of an intrinsic says, so this may be a store whatever its attributes are.
		kept = name == "prefetch"
	case anchor.Call != nil:
		kept = !p.Writes(anchor)
	default:
		kept = anchor.Op == llvm.OpAlloca || anchor.Op == llvm.OpFreeze
	}
	if !kept {
		return nil
	}
	return load
}

// place is the bytes at a constant offset from a pointer.
type place struct {
	base, object *expr
	offset, size int64 // size is 0 if it is not known
}

func (p *proof) placeOf(address *expr, t *llvm.Type) place {
	dl := p.src.Parent.Layout
	at := place{base: address}
	if t != nil && !t.HasScalable() && dl.IndexBits(address.typ.AddrSpace) >= 32 && dl.StoreSize(t) < maxOffset {
		at.size = int64(dl.StoreSize(t))
	}
	for at.base.is(llvm.OpGetElementPtr) {
		offset, ok := constantOffset(dl, at.base)
		if !ok || max(at.offset+offset, -at.offset-offset) >= maxOffset {
			break
		}
		at.base, at.offset = at.base.args[0], at.offset+offset
	}
	for at.object = at.base; at.object.is(llvm.OpGetElementPtr); {
		at.object = at.object.args[0]
	}
	return at
}

// maxOffset keeps sums of offsets from wrapping.
const maxOffset = 1 << 24

func constantOffset(dl *llvm.DataLayout, gep *expr) (offset int64, ok bool) {
	indices := make([]llvm.Value, len(gep.args)-1)
	for i, index := range gep.args[1:] {
		c := index.constant(llvm.ConstInt)
		if c == nil {
			return 0, false
		}
		indices[i] = c
	}
	offset, ok = dl.ConstantOffset(gep.op.ElemType, indices)
	return offset, ok && gep.typ.IsPointer()
}

func (x place) apart(y place) bool {
	if x.base == y.base {
		return x.size > 0 && y.size > 0 && (x.offset+x.size <= y.offset || y.offset+y.size <= x.offset)
	}
	return distinct(x.object, y.object)
}

// distinct reports whether two pointers surely lead to different objects.
func distinct(x, y *expr) bool {
	isVariable := func(e *expr) bool {
		g, ok := e.value.(*llvm.Global)
		return ok && g.Kind == llvm.GlobalVariable
	}
	isParam := func(e *expr) bool {
		_, ok := e.value.(*llvm.Param)
		return ok
	}
	both := []*expr{x, y}
	// A rewritten function may name one variable as each module has it.
	if x == y || isVariable(x) && isVariable(y) && x.value.Ref() == y.value.Ref() || slices.ContainsFunc(both, func(e *expr) bool { return !isAlloca(e) && !isVariable(e) && !isParam(e) }) {
		return false
	}
	return slices.ContainsFunc(both, isAlloca) || !slices.ContainsFunc(both, isParam)
}
