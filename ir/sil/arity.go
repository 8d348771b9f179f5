package sil

import "fmt"

// malformed says what an instruction lacks that its opcode needs, or returns "".
// Everything that passes can be indexed as its opcode suggests.
func (in *Instr) malformed() string {
	if in.Op == OpUnknown {
		return ""
	}
	least, most := in.operandRange()
	rule := ops[in.Op].result
	switch {
	case len(in.Args) < least:
		return fmt.Sprintf("needs %s, but has %d", count(least, "operand"), len(in.Args))
	case len(in.Args) > most:
		return fmt.Sprintf("takes %s, but has %d", count(most, "operand"), len(in.Args))
	case in.Op.IsCall():
		return in.malformedCall()
	case len(in.Types) == 0 && (rule == typeFirst || rule == typeLast || rule == typeAddrOfLast) && in.Op != OpEndApply:
		return "needs a type"
	case len(in.Members) == 0 && (rule == typeField || in.Op == OpEnum || in.Op == OpInjectEnumAddr):
		return "needs a #member"
	case rule == typeElement && in.Index() < 0 && in.Op != OpProjectBox:
		return "needs an element number"
	case in.Symbol == "" && (in.Op.is(isSymbol) || in.Op == OpBuiltin):
		return "needs a name"
	case in.Op == OpUncheckedOwnershipConversion && len(in.Attrs) != 2:
		return "needs two ownership kinds"
	case in.Op.IsTerminator():
		return in.malformedTerminator()
	case rule == typeCow && len(in.Results) != 2:
		return "has two results"
	case rule != typeParts && rule != typeCow && len(in.Results) > 1:
		return "does not have several results"
	}
	return ""
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func (in *Instr) operandRange() (least, most int) {
	const many = 1 << 30
	switch in.Op {
	case OpAllocGlobal, OpDebugStep, OpFunctionRef, OpDynamicFunctionRef, OpPrevDynamicFunctionRef, OpGlobalValue,
		OpIntegerLiteral, OpFloatLiteral, OpStringLiteral, OpMetatype, OpTypeValue, OpAllocBox,
		OpAllocExistentialBox, OpUnreachable, OpThrowAddr, OpUnwind:
		return 0, 0
	case OpEnum, OpWitnessMethod, OpGlobalAddr, OpAllocStack:
		return 0, 1
	case OpAllocRef, OpSpecifyTest, OpBuiltin, OpStruct, OpTuple, OpYield, OpBr, OpMarkFunctionEscape:
		return 0, many
	case OpAllocRefDynamic, OpBorrowed, OpApply, OpTryApply, OpBeginApply, OpPartialApply, OpSelectEnum,
		OpSelectEnumAddr, OpCondBr, OpSwitchValue, OpTupleAddrConstructor, OpReturnBorrow, OpEndBorrow:
		return 1, many
	case OpDeallocPartialRef, OpBeginDeallocRef, OpMarkDependence, OpMarkDependenceAddr, OpStore, OpStoreBorrow,
		OpAssign, OpCopyAddr, OpExplicitCopyAddr, OpIndexAddr, OpIndexRawPointer, OpBindMemory, OpRebindMemory,
		OpStoreWeak, OpStoreUnowned, OpRefToBridgeObject, OpUnconditionalCheckedCastAddr, OpCheckedCastAddrBr:
		return 2, 2
	}
	return 1, 1
}

func (in *Instr) malformedCall() string {
	if len(in.Types) != 1 || in.Types[0].Kind != FunctionType {
		return "needs the callee's function type"
	}
	ft, passed := in.Types[0].Func, len(in.Args)-1
	want := len(ft.Arguments())
	switch {
	case in.Op == OpPartialApply && passed > len(ft.Params), in.Op != OpPartialApply && passed != want:
		return fmt.Sprintf("passes %s to a function that takes %d", count(passed, "argument"), want)
	case in.Op == OpTryApply:
		return in.malformedTerminator()
	case in.Op == OpBeginApply && len(in.Results) <= len(ft.Yields):
		return "needs a result for each yielded value and one for the token"
	case in.Op != OpBeginApply && len(in.Results) > 1:
		return "does not have several results"
	}
	return ""
}

func (in *Instr) malformedTerminator() string {
	want, have := 0, len(in.Targets)
	switch in.Op {
	case OpBr:
		want = 1
	case OpCondBr, OpYield, OpTryApply, OpCheckedCastBr, OpCheckedCastAddrBr, OpDynamicMethodBr:
		want = 2
	case OpSwitchEnum, OpSwitchEnumAddr:
		want = min(max(have, len(in.Members)), len(in.Members)+1)
	case OpSwitchValue:
		want = min(max(have, len(in.Args)-1), len(in.Args))
	}
	passed := 0
	for _, t := range in.Targets {
		passed += t.NArgs
	}
	switch {
	case have != want:
		return fmt.Sprintf("needs %s, but has %d", count(want, "successor"), have)
	case len(in.Results) > 0:
		return "has no result"
	case in.Op == OpBr && passed != len(in.Args), in.Op == OpCondBr && passed != len(in.Args)-1,
		in.Op != OpBr && in.Op != OpCondBr && passed > 0:
		return "has an operand out of place"
	}
	return ""
}
