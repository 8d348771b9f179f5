package region

import (
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
)

// This file guesses what a load gives after a write. It takes two pointers to be apart unless
// they plainly overlap. The guesses are not trusted: a formula checks each one that a proof uses.

// write is an instruction that may change memory, with its operands.
type write struct {
	in   *llvm.Instr
	args []*expr
}

// place is the bytes at a constant offset from a pointer.
type place struct {
	base         *expr
	offset, size int64
}

func placeOf(dl *llvm.DataLayout, address *expr, size int64) place {
	at := place{base: address, size: size}
	for at.base.is(llvm.OpGetElementPtr) && at.base.typ.IsPointer() {
		indices := make([]llvm.Value, len(at.base.args)-1)
		for i, index := range at.base.args[1:] {
			if index.constant(llvm.ConstInt) == nil {
				return at
			}
			indices[i] = index.value
		}
		offset, ok := dl.ConstantOffset(at.base.op.ElemType, indices)
		if !ok {
			break
		}
		at.base, at.offset = at.base.args[0], at.offset+offset
	}
	return at
}

func (x place) overlaps(y place) bool {
	return sameAddress(x.base, y.base) && x.offset < y.offset+y.size && y.offset < x.offset+x.size
}

// sameAddress compares two expressions but for their flags.
func sameAddress(x, y *expr) bool {
	const deepest = 4
	var same func(x, y *expr, depth int) bool
	same = func(x, y *expr, depth int) bool {
		return x == y || depth < deepest && x.kind == computed && y.kind == computed && x.op.shape == y.op.shape &&
			slices.EqualFunc(x.args, y.args, func(a, b *expr) bool { return same(a, b, depth+1) })
	}
	return same(x, y, 0)
}

// bytesOp marks a value that is put together from the bytes of others.
const bytesOp = llvm.OpInvalid

// bytesOf returns a value of a load's type that is made of the bytes of some others, in a way that is not followed.
func (p *pool) bytesOf(load *expr, parts ...*expr) *expr {
	return p.execute(&operation{Instr: &llvm.Instr{Op: bytesOp, Typ: load.typ}, class: anchored, shape: "bytes"}, parts...)
}

// forwardOver guesses what a load just after a write gives, in terms of the state just before it.
func (p *proof) forwardOver(load *expr, w write) *expr {
	dl := p.src.Parent.Layout
	undef := func() *expr { return p.symbol(source, &llvm.Const{Kind: llvm.ConstUndef, Typ: load.typ}) }
	p.Step()
	if w.in == nil && p.slotOf(load) != nil {
		return undef()
	} else if w.in == nil || written(w.in) == nil || load.typ.HasScalable() {
		return load
	}
	from := placeOf(dl, load.args[0], int64(dl.StoreSize(load.typ)))
	switch {
	case isLifetime(w.in):
		if from.base == w.args[len(w.in.Args)-1] {
			return undef()
		}
	case w.in.Op == llvm.OpStore:
		to := placeOf(dl, w.args[1], int64(dl.StoreSize(w.args[0].typ)))
		if to.overlaps(from) && to.offset == from.offset && w.args[0].typ.Equal(load.typ) {
			return w.args[0]
		} else if to.overlaps(from) {
			return p.bytesOf(load, w.args[0], load)
		}
	case w.args[2].constant(llvm.ConstInt) != nil:
		to := placeOf(dl, w.args[0], w.args[2].constant(llvm.ConstInt).Int.Int64())
		switch byte := w.args[1].constant(llvm.ConstInt); {
		case !to.overlaps(from):
		case w.in.Traits().HasAny(llvm.Copies):
			return p.loadAt(load.typ, w.args[1], from.offset-to.offset)
		case byte != nil && byte.Int.Sign() == 0:
			return p.symbol(source, llvm.ZeroConst(load.typ))
		default:
			return p.bytesOf(load, w.args[1])
		}
	}
	return load
}

// mayReplace reports whether a write is a store for which the guess is the stored value.
func (p *proof) mayReplace(w write, load *expr) bool {
	if w.in.Op != llvm.OpStore {
		return false
	}
	stored := p.anyValue(w.args[0].typ, 0)
	return p.forwardOver(load, write{w.in, []*expr{stored, w.args[1]}}) == stored
}

// loadAt returns a load that promises nothing, at an offset from a pointer.
func (p *pool) loadAt(t *llvm.Type, base *expr, offset int64) *expr {
	if offset != 0 {
		gep := llvm.Instr{Op: llvm.OpGetElementPtr, Typ: base.typ, ElemType: llvm.IntType(8)}
		base = p.build(gep, base, p.number(llvm.IntType(64), offset))
	}
	return p.apply(p.operation(source, &llvm.Instr{Op: llvm.OpLoad, Typ: t, Align: 1}, partial), base)
}

// anchorShape tells apart the anchored instructions whose results cannot correspond.
func (p *pool) anchorShape(in *llvm.Instr) string { return in.Op.String() + p.typeName(in.Typ) }

// seemsInverted guesses whether one condition is the negation of another.
func seemsInverted(x, y *expr) bool {
	inverted := false
	for _, c := range []**expr{&x, &y} {
		if (*c).is(llvm.OpXor) && (*c).args[1].constant(llvm.ConstInt) != nil {
			*c, inverted = (*c).args[0], !inverted
		}
	}
	if !x.is(llvm.OpICmp) || !y.is(llvm.OpICmp) {
		return inverted
	}
	// A comparison of the same operands is inverted if it differs on equal ones.
	onEqual := func(c *expr) bool {
		return slices.Contains([]llvm.Pred{llvm.IntEQ, llvm.IntUGE, llvm.IntULE, llvm.IntSGE, llvm.IntSLE}, c.op.Pred)
	}
	if x.args[1].kind == fixed && x.args[1] != y.args[1] {
		isLess := func(c *expr) bool {
			return slices.Contains([]llvm.Pred{llvm.IntULT, llvm.IntULE, llvm.IntSLT, llvm.IntSLE}, c.op.Pred)
		}
		return inverted != (isLess(x) != isLess(y))
	}
	return inverted != (onEqual(x) != onEqual(y))
}
