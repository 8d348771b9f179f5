package sil

// Op is an opcode. Each constant is named after its spelling.
type Op uint8

// The opcodes. An instruction with any other name is an [OpUnknown].
const (
	OpUnknown Op = iota

	// Allocation.
	OpAllocStack
	OpAllocRef
	OpAllocRefDynamic
	OpAllocBox
	OpAllocExistentialBox
	OpAllocGlobal
	OpDeallocStack
	OpDeallocStackRef
	OpDeallocRef
	OpDeallocPartialRef
	OpDeallocBox
	OpDeallocExistentialBox
	OpBeginDeallocRef
	OpEndInitLetRef

	// Debug information and markers.
	OpCondFail
	OpDebugValue
	OpDebugStep
	OpSpecifyTest
	OpIgnoredUse
	OpFixLifetime
	OpMarkDependence
	OpMarkDependenceAddr
	OpMarkUninitialized
	OpMarkFunctionEscape
	OpMarkUnresolvedNonCopyableValue
	OpCopyableToMoveonlywrapper
	OpMoveonlywrapperToCopyable
	OpHopToExecutor

	// Memory.
	OpLoad
	OpLoadBorrow
	OpStore
	OpStoreBorrow
	OpAssign
	OpCopyAddr
	OpExplicitCopyAddr
	OpDestroyAddr
	OpTupleAddrConstructor
	OpBeginAccess
	OpEndAccess
	OpIndexAddr
	OpIndexRawPointer
	OpBindMemory
	OpRebindMemory
	OpLoadWeak
	OpStoreWeak
	OpLoadUnowned
	OpStoreUnowned

	// Ownership.
	OpCopyValue
	OpExplicitCopyValue
	OpDestroyValue
	OpMoveValue
	OpBeginBorrow
	OpEndBorrow
	OpBorrowed
	OpEndLifetime
	OpExtendLifetime
	OpDropDeinit
	OpUncheckedOwnershipConversion
	OpCopyUnownedValue
	OpStrongCopyUnownedValue
	OpStrongCopyUnmanagedValue
	OpUnmanagedRetainValue
	OpUnmanagedReleaseValue
	OpUnmanagedAutoreleaseValue

	// Reference counting.
	OpStrongRetain
	OpStrongRelease
	OpRetainValue
	OpReleaseValue
	OpRetainValueAddr
	OpReleaseValueAddr
	OpUnownedRetain
	OpUnownedRelease
	OpStrongRetainUnowned
	OpAutoreleaseValue
	OpIsUnique
	OpBeginCOWMutation
	OpEndCOWMutation
	OpDestroyNotEscapedClosure
	OpCopyBlock

	// Literals and symbols.
	OpFunctionRef
	OpDynamicFunctionRef
	OpPrevDynamicFunctionRef
	OpGlobalAddr
	OpGlobalValue
	OpIntegerLiteral
	OpFloatLiteral
	OpStringLiteral
	OpMetatype
	OpValueMetatype
	OpExistentialMetatype
	OpTypeValue

	// Calls.
	OpClassMethod
	OpSuperMethod
	OpObjCMethod
	OpObjCSuperMethod
	OpWitnessMethod
	OpApply
	OpBeginApply
	OpEndApply
	OpAbortApply
	OpPartialApply
	OpBuiltin

	// Aggregates.
	OpStruct
	OpStructExtract
	OpStructElementAddr
	OpDestructureStruct
	OpTuple
	OpTupleExtract
	OpTupleElementAddr
	OpDestructureTuple
	OpRefElementAddr
	OpRefTailAddr
	OpProjectBox
	OpEnum
	OpUncheckedEnumData
	OpInitEnumDataAddr
	OpInjectEnumAddr
	OpUncheckedTakeEnumDataAddr
	OpSelectEnum
	OpSelectEnumAddr

	// Existentials.
	OpInitExistentialAddr
	OpDeinitExistentialAddr
	OpOpenExistentialAddr
	OpInitExistentialRef
	OpOpenExistentialRef
	OpInitExistentialMetatype
	OpOpenExistentialMetatype
	OpProjectExistentialBox
	OpOpenExistentialBox

	// Conversions.
	OpUpcast
	OpUncheckedRefCast
	OpUncheckedValueCast
	OpUncheckedAddrCast
	OpUncheckedTrivialBitCast
	OpUncheckedBitwiseCast
	OpAddressToPointer
	OpPointerToAddress
	OpRefToRawPointer
	OpRawPointerToRef
	OpRefToUnowned
	OpUnownedToRef
	OpRefToUnmanaged
	OpUnmanagedToRef
	OpRefToBridgeObject
	OpBridgeObjectToRef
	OpBridgeObjectToWord
	OpValueToBridgeObject
	OpConvertFunction
	OpConvertEscapeToNoescape
	OpThinToThickFunction
	OpUnconditionalCheckedCast
	OpUnconditionalCheckedCastAddr

	// Terminators.
	OpUnreachable
	OpReturn
	OpReturnBorrow
	OpThrow
	OpThrowAddr
	OpYield
	OpUnwind
	OpBr
	OpCondBr
	OpSwitchValue
	OpSwitchEnum
	OpSwitchEnumAddr
	OpCheckedCastBr
	OpCheckedCastAddrBr
	OpDynamicMethodBr
	OpTryApply

	opCount
)

// String returns the opcode as SIL spells it.
func (op Op) String() string { return ops[op].name }

// IsTerminator reports whether op ends a block.
func (op Op) IsTerminator() bool { return op.is(isTerminator) }

// IsCall reports whether op is apply, try_apply, begin_apply or partial_apply.
// Their first operand is the callee and their only type is the callee's.
func (op Op) IsCall() bool { return op.is(isCall) }

// IsExit reports whether the instruction returns, throws or unwinds.
func (op Op) IsExit() bool {
	return op == OpReturn || op == OpReturnBorrow || op == OpThrow || op == OpThrowAddr || op == OpUnwind
}

func (op Op) is(flags opFlags) bool { return ops[op].flags&flags != 0 }

// bare reports whether operand i is never written with a type.
func (op Op) bare(i int) bool {
	return op.is(isCall) || op.is(isBareFirst) && i == 0 || op.is(isBareRest) && i > 0
}
