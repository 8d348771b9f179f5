package llvm

import (
	"context"
	"math/big"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/smt"
)

// Fold executes one instruction whose operands are all constants. It returns the result if that
// is always the same integer. It returns nil if there may be poison, a choice or undefined behaviour.
func Fold(in *llvm.Instr) (result *llvm.Const) {
	if !in.Typ.IsInt() {
		return nil
	}
	host, alone := in.Parent.Parent, *in
	ret := &llvm.Instr{Op: llvm.OpRet, Typ: llvm.BasicType(llvm.TypeVoid), Args: []llvm.Value{&alone}}
	f := &llvm.Function{
		Symbol: llvm.Symbol{Name: host.Name, Typ: host.Typ, Parent: host.Parent},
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
		if len(r.Returns) != 1 || len(r.UBConditions)+len(r.Choices)+len(r.Interactions)+len(r.Approximations)+len(r.Doubts) > 0 {
			return
		}
		lane := r.Returns[0].Values[0][0]
		if n, ok := lane.Bits.Uint64(); ok && lane.Poison.IsFalse() {
			result = llvm.IntConst(in.Typ, new(big.Int).SetUint64(n))
		}
	})
	return result
}
