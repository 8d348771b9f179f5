package interproc

import (
	"math/big"
	"slices"

	"github.com/assay-tv/assay/internal/lists"
	"github.com/assay-tv/assay/ir/llvm"
	exec "github.com/assay-tv/assay/semantics/llvm"
)

// folded returns the value that an instruction always gives, if it does nothing else. It may return nil.
func (b *body) folded(in *llvm.Instr) llvm.Value {
	if in.Typ.IsVoid() || in.Op == llvm.OpInvoke {
		return nil
	}
	if v := passedOn(in); v != nil {
		return v
	}
	if in.Op == llvm.OpICmp && !b.isTarget && in.Args[1].Ref() == "null" && attrsOfSlot(in.Args[0]).Has(llvm.AttrNonNull) {
		switch in.Pred {
		case llvm.IntEQ:
			return llvm.ZeroConst(in.Typ)
		case llvm.IntNE:
			return llvm.IntConst(in.Typ, big.NewInt(1))
		}
	}
	if !lists.All(in.Args, isConstant) {
		return nil
	}
	isArithmetic := in.Op.IsIntBinary() || in.Op.IsCast() || in.Op == llvm.OpICmp || llvm.OpExtractElement <= in.Op && in.Op <= llvm.OpExtractValue
	isLoad := in.Op == llvm.OpLoad && !isOrdered(in)
	switch {
	case in.Op == llvm.OpGetElementPtr && in.Typ.IsPointer() && len(in.Metadata) == 0 && !slices.ContainsFunc(in.Args, isUndefined):
		return b.constantPointer(in)
	case b.isTarget && !(isArithmetic && lists.All(in.Args, holdsOnlyIntegers)):
		// The target keeps its loads, its calls and its uses of symbols, since what it says about them has to be checked.
	case !b.isTarget && in.Op == llvm.OpIntToPtr && isInteger(in.Args[0]) && !isZero(in.Args[0]):
		return &llvm.Const{Kind: llvm.ConstExpr, Typ: in.Typ, Expr: &llvm.Instr{ID: -1, Op: in.Op, Typ: in.Typ, Args: in.Args}}
	case isLoad && in.Typ.IsPointer():
		return b.loadedSymbol(in)
	case isArithmetic || isLoad || in.Traits() == llvm.Pure && len(in.Call.Bundles) == 0:
		if c := exec.Fold(in); c != nil {
			return c
		}
	}
	return nil
}

// loadedSymbol returns the symbol whose address a load takes from a constant, such as a table of methods, or nil.
func (b *body) loadedSymbol(load *llvm.Instr) llvm.Value {
	base, offset, placed := constantAddress(b.Parent.Layout, load.Args[0])
	if g, ok := base.(*llvm.Global); ok && placed && g.Constant && exec.HasFixedContents(g) {
		if v := constantAt(b.Parent.Layout, g.Init, offset); v != nil && exec.SymbolOf(v) != nil && v.Type().Equal(load.Typ) {
			return v
		}
	}
	return nil
}

// constantPointer returns a getelementptr of constants as a constant. In the source, steps that end inside a variable become one.
func (b *body) constantPointer(in *llvm.Instr) *llvm.Const {
	expr := &llvm.Instr{ID: -1, Op: in.Op, Flags: in.Flags, Typ: in.Typ, ElemType: in.ElemType, Args: in.Args}
	dl := b.Parent.Layout
	base, offset, placed := constantAddress(dl, in)
	if g, ok := base.(*llvm.Global); ok && placed && !b.isTarget && g.Kind == llvm.GlobalVariable && g.Init != nil && !g.IsInterposable() &&
		0 < offset && uint64(offset) <= dl.AllocSize(g.ValueType) {
		index := llvm.IntConst(llvm.IntType(dl.IndexBits(in.Typ.AddrSpace)), big.NewInt(offset))
		expr.Flags, expr.ElemType, expr.Args = llvm.InBounds|llvm.NUW, llvm.IntType(8), []llvm.Value{g, index}
	}
	return &llvm.Const{Kind: llvm.ConstExpr, Typ: in.Typ, Expr: expr}
}

func isConstant(v llvm.Value) bool {
	switch v.(type) {
	case *llvm.Const, *llvm.Global, *llvm.Function:
		return true
	}
	return false
}

func isInteger(v llvm.Value) bool {
	c, ok := v.(*llvm.Const)
	return ok && c.Kind == llvm.ConstInt
}

func holdsOnlyIntegers(v llvm.Value) bool {
	c, ok := v.(*llvm.Const)
	return ok && (c.Kind == llvm.ConstInt || c.Kind == llvm.ConstZero && c.Typ.Scalar().IsInt() ||
		(c.Kind == llvm.ConstSplat || c.Kind == llvm.ConstAggregate) && lists.All(c.Args, holdsOnlyIntegers))
}

func isZero(v llvm.Value) bool {
	n, ok := intValue(v)
	return ok && n == 0
}

// passedOn returns the operand that an instruction gives back unchanged, as "add %x, 0" does, or nil.
func passedOn(in *llvm.Instr) llvm.Value {
	// Fast-math flags and metadata may turn the operand into poison.
	isBare := in.Flags == 0 && !slices.ContainsFunc(in.Metadata, func(a llvm.Attachment) bool { return a.Kind != "dbg" && a.Kind != "prof" })
	switch in.Op {
	case llvm.OpAdd, llvm.OpSub, llvm.OpOr, llvm.OpXor, llvm.OpShl, llvm.OpLShr, llvm.OpAShr:
		if isZero(in.Args[1]) {
			return in.Args[0]
		} else if isZero(in.Args[0]) && (in.Op == llvm.OpAdd || in.Op == llvm.OpOr || in.Op == llvm.OpXor) {
			return in.Args[1]
		}
	case llvm.OpGetElementPtr:
		if lists.All(in.Args[1:], isZero) && in.Typ.Equal(in.Args[0].Type()) {
			return in.Args[0]
		}
	case llvm.OpPhi:
		// A value that arrives on every edge is defined on every way to the block.
		others := slices.DeleteFunc(slices.Clone(in.Args), func(v llvm.Value) bool { return v == in })
		if isBare && len(slices.Compact(others)) == 1 {
			return others[0]
		}
	case llvm.OpSelect:
		if n, ok := intValue(in.Args[0]); isBare && ok && n != 0 {
			return in.Args[1]
		} else if isBare && ok {
			return in.Args[2]
		}
	case llvm.OpExtractValue:
		for from, _ := in.Args[0].(*llvm.Instr); from != nil && from.Op == llvm.OpInsertValue; from, _ = from.Args[0].(*llvm.Instr) {
			if slices.Equal(from.Indices, in.Indices) {
				return from.Args[1]
			} else if from.Indices[0] == in.Indices[0] {
				break
			}
		}
	}
	return nil
}
