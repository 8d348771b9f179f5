package llvm

import (
	"context"
	"math/big"
	"slices"

	"github.com/assay-tv/assay/internal/lists"
	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/smt"
)

// Fold executes one instruction whose operands are all constants, and whose result is an integer or a vector or struct of them.
// It returns the result if that is always the same. It returns nil if there may be a choice or undefined behaviour, or the result is poison.
func Fold(in *llvm.Instr) (result *llvm.Const) {
	if t := in.Typ; t.HasScalable() || !t.Scalar().IsInt() && (len(t.Fields) == 0 || !lists.All(t.Fields, (*llvm.Type).IsInt)) {
		return nil
	}
	host, alone := in.Parent.Parent, *in
	ret := &llvm.Instr{Op: llvm.OpRet, Typ: llvm.BasicType(llvm.TypeVoid), Args: []llvm.Value{&alone}}
	f := &llvm.Function{
		Symbol: llvm.Symbol{Name: host.Name, Typ: host.Typ, Parent: host.Parent, Attrs: host.Attrs.Without(PromiseAttrs[:]...)},
		Sig:    &llvm.Type{Kind: llvm.TypeFunc, Elem: in.Typ},
		Blocks: []*llvm.Block{{Instrs: []*llvm.Instr{&alone, ret}}},
	}
	f.Renumber()
	// If the executor refuses the instruction, there is no result, and the reason is of no use.
	var refusal error
	_ = smt.Guard(func() {
		defer RecoverRefusal(&refusal)
		r := NewContext(smt.NewBuilder(context.Background()), Settings{}, f).Runs[0]
		r.LayOutMemory(ShapeOf)
		r.RunFunction()
		if len(r.Returns) == 1 && len(r.UBConditions)+len(r.Choices)+len(r.Interactions)+len(r.Approximations)+len(r.Doubts) == 0 {
			result = r.constantOf(r.Returns[0].Values[0], in.Typ)
		}
	})
	return result
}

// constantOf spells a value of integers as LLVM does. It returns nil unless each lane is a constant or poison, and one is a constant.
func (r *Run) constantOf(v Value, t *llvm.Type) *llvm.Const {
	var members []llvm.Value
	for i, scalar := range r.Scalars(t) {
		switch n, ok := v[i].Bits.Uint64(); {
		case v[i].Poison.IsTrue():
			members = append(members, &llvm.Const{Kind: llvm.ConstPoison, Typ: scalar})
		case ok && v[i].Poison.IsFalse():
			members = append(members, llvm.IntConst(scalar, new(big.Int).SetUint64(n)))
		default:
			return nil
		}
	}
	first := members[0].(*llvm.Const)
	isUniform := !slices.ContainsFunc(members, func(member llvm.Value) bool { return member.Ref() != first.Ref() })
	switch {
	case isUniform && first.Kind == llvm.ConstPoison:
		return nil
	case t.IsInt():
		return first
	case isUniform && first.Int.Sign() == 0:
		return llvm.ZeroConst(t)
	case isUniform && t.IsVector():
		return &llvm.Const{Kind: llvm.ConstSplat, Typ: t, Args: members[:1]}
	}
	return &llvm.Const{Kind: llvm.ConstAggregate, Typ: t, Args: members}
}
