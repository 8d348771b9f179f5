package sil

// opInfo is one row of the opcode table.
type opInfo struct {
	name   string
	result typeRule
	uses   string // one letter per operand, the last repeating; see useLetters
	gives  ownershipRule
	flags  opFlags
	form   string // how an instruction that was built, not parsed, is printed; see Instr.form
}

type opFlags uint16

const (
	isTerminator  opFlags = 1 << iota
	isCall                // callee<substitutions>(arguments) : $type
	isUnqualified         // barred from functions with ownership
	isSymbol              // names a function or global
	isFormal              // has Swift types, written with no $
	isColon               // ": $T" follows an operand even when operand types are left out
	isBareFirst           // the first operand never has a type
	isBareRest            // only the first operand may have a type
)

// typeRule says how the types of an instruction's results follow from its text and operands.
type typeRule uint8

const (
	typeNo         typeRule = iota // no result
	typeSame                       // of the first operand
	typeSecond                     // of the second operand
	typeFirst                      // the first type written
	typeLast                       // the last type written
	typeAddrOfLast                 // the address of that
	typeObject                     // what the operand points to
	typeReferent                   // what a weak, unowned or unmanaged operand refers to
	typeField                      // the field or case that the instruction names
	typeElement                    // the element that it numbers
	typeParts                      // every field or element
	typeTuple
	typeCall
	typeCoroutine
	typeClosure
	typeCow
	typeBit
	typeWord
	typePointer
	typeBridge
)

// ownershipRule says what ownership the results of an instruction have, unless they are trivial.
type ownershipRule uint8

const (
	givesNone ownershipRule = iota
	givesOwned
	givesGuaranteed
	givesUnowned
	givesForwarded // that of the operands
	givesLoaded    // by the load's qualifier
	givesConverted // as the instruction says
	givesReturned  // by the callee's conventions
)

var ops = [opCount]opInfo{
	OpUnknown:                        {"unknown", typeNo, "x", givesNone, 0, ""},
	OpAllocStack:                     {"alloc_stack", typeAddrOfLast, "n", givesNone, 0, "%A$%t"},
	OpAllocRef:                       {"alloc_ref", typeLast, "n", givesOwned, 0, ""},
	OpAllocRefDynamic:                {"alloc_ref_dynamic", typeLast, "n", givesOwned, 0, ""},
	OpAllocBox:                       {"alloc_box", typeLast, "n", givesOwned, 0, ""},
	OpAllocExistentialBox:            {"alloc_existential_box", typeFirst, "n", givesOwned, 0, ""},
	OpAllocGlobal:                    {"alloc_global", typeNo, "n", givesNone, isSymbol, ""},
	OpDeallocStack:                   {"dealloc_stack", typeNo, "d", givesNone, 0, "%v"},
	OpDeallocStackRef:                {"dealloc_stack_ref", typeNo, "n", givesNone, 0, ""},
	OpDeallocRef:                     {"dealloc_ref", typeNo, "c", givesNone, 0, ""},
	OpDeallocPartialRef:              {"dealloc_partial_ref", typeNo, "cn", givesNone, 0, ""},
	OpDeallocBox:                     {"dealloc_box", typeNo, "c", givesNone, 0, ""},
	OpDeallocExistentialBox:          {"dealloc_existential_box", typeNo, "c", givesNone, 0, ""},
	OpBeginDeallocRef:                {"begin_dealloc_ref", typeSame, "cn", givesOwned, 0, ""},
	OpEndInitLetRef:                  {"end_init_let_ref", typeSame, "c", givesOwned, 0, ""},
	OpCondFail:                       {"cond_fail", typeNo, "n", givesNone, 0, ""},
	OpDebugValue:                     {"debug_value", typeNo, "i", givesNone, 0, "%A%v"},
	OpDebugStep:                      {"debug_step", typeNo, "n", givesNone, 0, ""},
	OpSpecifyTest:                    {"specify_test", typeNo, "d", givesNone, 0, ""},
	OpIgnoredUse:                     {"ignored_use", typeNo, "i", givesNone, 0, ""},
	OpFixLifetime:                    {"fix_lifetime", typeNo, "i", givesNone, 0, "%v"},
	OpMarkDependence:                 {"mark_dependence", typeSame, "fi", givesForwarded, 0, "%A%v on %v"},
	OpMarkDependenceAddr:             {"mark_dependence_addr", typeNo, "ni", givesNone, 0, ""},
	OpMarkUninitialized:              {"mark_uninitialized", typeSame, "f", givesForwarded, 0, ""},
	OpMarkFunctionEscape:             {"mark_function_escape", typeNo, "n", givesNone, 0, ""},
	OpMarkUnresolvedNonCopyableValue: {"mark_unresolved_non_copyable_value", typeSame, "f", givesForwarded, 0, ""},
	OpCopyableToMoveonlywrapper:      {"copyable_to_moveonlywrapper", typeSame, "f", givesForwarded, 0, ""},
	OpMoveonlywrapperToCopyable:      {"moveonlywrapper_to_copyable", typeSame, "f", givesForwarded, 0, ""},
	OpHopToExecutor:                  {"hop_to_executor", typeNo, "u", givesNone, 0, ""},
	OpLoad:                           {"load", typeObject, "n", givesLoaded, 0, "%A%v"},
	OpLoadBorrow:                     {"load_borrow", typeObject, "n", givesGuaranteed, 0, "%v"},
	OpStore:                          {"store", typeNo, "cn", givesNone, isBareFirst, "%v to %A%v"},
	OpStoreBorrow:                    {"store_borrow", typeSecond, "bd", givesNone, isBareFirst, "%v to %v"},
	OpAssign:                         {"assign", typeNo, "cn", givesNone, isBareFirst, ""},
	OpCopyAddr:                       {"copy_addr", typeNo, "n", givesNone, isBareFirst, ""},
	OpExplicitCopyAddr:               {"explicit_copy_addr", typeNo, "n", givesNone, isBareFirst, ""},
	OpDestroyAddr:                    {"destroy_addr", typeNo, "n", givesNone, 0, "%v"},
	OpTupleAddrConstructor:           {"tuple_addr_constructor", typeNo, "nc", givesNone, 0, ""},
	OpBeginAccess:                    {"begin_access", typeSame, "n", givesNone, 0, ""},
	OpEndAccess:                      {"end_access", typeNo, "n", givesNone, 0, ""},
	OpIndexAddr:                      {"index_addr", typeSame, "n", givesNone, 0, ""},
	OpIndexRawPointer:                {"index_raw_pointer", typeSame, "n", givesNone, 0, ""},
	OpBindMemory:                     {"bind_memory", typeWord, "n", givesNone, 0, ""},
	OpRebindMemory:                   {"rebind_memory", typeWord, "n", givesNone, 0, ""},
	OpLoadWeak:                       {"load_weak", typeReferent, "n", givesOwned, 0, ""},
	OpStoreWeak:                      {"store_weak", typeNo, "un", givesNone, isBareFirst, ""},
	OpLoadUnowned:                    {"load_unowned", typeReferent, "n", givesOwned, 0, ""},
	OpStoreUnowned:                   {"store_unowned", typeNo, "un", givesNone, isBareFirst, ""},
	OpCopyValue:                      {"copy_value", typeSame, "i", givesOwned, 0, "%v"},
	OpExplicitCopyValue:              {"explicit_copy_value", typeSame, "i", givesOwned, 0, ""},
	OpDestroyValue:                   {"destroy_value", typeNo, "c", givesNone, 0, "%A%v"},
	OpMoveValue:                      {"move_value", typeSame, "c", givesOwned, 0, "%A%v"},
	OpBeginBorrow:                    {"begin_borrow", typeSame, "b", givesGuaranteed, 0, "%A%v"},
	OpEndBorrow:                      {"end_borrow", typeNo, "e", givesNone, 0, "%v"},
	OpBorrowed:                       {"borrowed", typeSame, "d", givesGuaranteed, 0, "%v from (%*)"},
	OpEndLifetime:                    {"end_lifetime", typeNo, "c", givesNone, 0, "%v"},
	OpExtendLifetime:                 {"extend_lifetime", typeNo, "d", givesNone, 0, ""},
	OpDropDeinit:                     {"drop_deinit", typeSame, "c", givesOwned, 0, ""},
	OpUncheckedOwnershipConversion:   {"unchecked_ownership_conversion", typeSame, "i", givesConverted, 0, "%v, %w to %w"},
	OpCopyUnownedValue:               {"copy_unowned_value", typeReferent, "i", givesOwned, 0, "%v"},
	OpStrongCopyUnownedValue:         {"strong_copy_unowned_value", typeReferent, "i", givesOwned, 0, "%v"},
	OpStrongCopyUnmanagedValue:       {"strong_copy_unmanaged_value", typeReferent, "i", givesOwned, 0, ""},
	OpUnmanagedRetainValue:           {"unmanaged_retain_value", typeNo, "i", givesNone, 0, ""},
	OpUnmanagedReleaseValue:          {"unmanaged_release_value", typeNo, "i", givesNone, 0, ""},
	OpUnmanagedAutoreleaseValue:      {"unmanaged_autorelease_value", typeNo, "i", givesNone, 0, ""},
	OpStrongRetain:                   {"strong_retain", typeNo, "i", givesNone, isUnqualified, "%A%v"},
	OpStrongRelease:                  {"strong_release", typeNo, "i", givesNone, isUnqualified, "%A%v"},
	OpRetainValue:                    {"retain_value", typeNo, "i", givesNone, isUnqualified, "%A%v"},
	OpReleaseValue:                   {"release_value", typeNo, "i", givesNone, isUnqualified, "%A%v"},
	OpRetainValueAddr:                {"retain_value_addr", typeNo, "n", givesNone, isUnqualified, ""},
	OpReleaseValueAddr:               {"release_value_addr", typeNo, "n", givesNone, isUnqualified, ""},
	OpUnownedRetain:                  {"unowned_retain", typeNo, "i", givesNone, isUnqualified, "%A%v"},
	OpUnownedRelease:                 {"unowned_release", typeNo, "i", givesNone, isUnqualified, "%A%v"},
	OpStrongRetainUnowned:            {"strong_retain_unowned", typeNo, "i", givesNone, isUnqualified, "%v"},
	OpAutoreleaseValue:               {"autorelease_value", typeNo, "c", givesNone, 0, "%A%v"},
	OpIsUnique:                       {"is_unique", typeBit, "n", givesNone, 0, ""},
	OpBeginCOWMutation:               {"begin_cow_mutation", typeCow, "c", givesOwned, 0, ""},
	OpEndCOWMutation:                 {"end_cow_mutation", typeSame, "c", givesOwned, 0, ""},
	OpDestroyNotEscapedClosure:       {"destroy_not_escaped_closure", typeBit, "c", givesNone, 0, ""},
	OpCopyBlock:                      {"copy_block", typeSame, "i", givesOwned, 0, ""},
	OpFunctionRef:                    {"function_ref", typeLast, "n", givesNone, isSymbol, "@%s : $%t"},
	OpDynamicFunctionRef:             {"dynamic_function_ref", typeLast, "n", givesNone, isSymbol, ""},
	OpPrevDynamicFunctionRef:         {"prev_dynamic_function_ref", typeLast, "n", givesNone, isSymbol, ""},
	OpGlobalAddr:                     {"global_addr", typeLast, "n", givesNone, isSymbol, ""},
	OpGlobalValue:                    {"global_value", typeLast, "n", givesNone, isSymbol, ""},
	OpIntegerLiteral:                 {"integer_literal", typeLast, "n", givesNone, 0, "$%t, %l"},
	OpFloatLiteral:                   {"float_literal", typeLast, "n", givesNone, 0, ""},
	OpStringLiteral:                  {"string_literal", typePointer, "n", givesNone, 0, ""},
	OpMetatype:                       {"metatype", typeLast, "n", givesNone, 0, "$%t"},
	OpValueMetatype:                  {"value_metatype", typeFirst, "u", givesNone, 0, ""},
	OpExistentialMetatype:            {"existential_metatype", typeFirst, "u", givesNone, 0, ""},
	OpTypeValue:                      {"type_value", typeFirst, "n", givesNone, 0, ""},
	OpClassMethod:                    {"class_method", typeLast, "u", givesNone, 0, ""},
	OpSuperMethod:                    {"super_method", typeLast, "u", givesNone, 0, ""},
	OpObjCMethod:                     {"objc_method", typeLast, "u", givesNone, 0, ""},
	OpObjCSuperMethod:                {"objc_super_method", typeLast, "u", givesNone, 0, ""},
	OpWitnessMethod:                  {"witness_method", typeLast, "d", givesNone, isColon, ""},
	OpApply:                          {"apply", typeCall, "a", givesReturned, isCall, "%A%v%<(%*) : $%t"},
	OpBeginApply:                     {"begin_apply", typeCoroutine, "a", givesReturned, isCall, ""},
	OpEndApply:                       {"end_apply", typeLast, "n", givesNone, 0, ""},
	OpAbortApply:                     {"abort_apply", typeNo, "n", givesNone, 0, ""},
	OpPartialApply:                   {"partial_apply", typeClosure, "a", givesOwned, isCall, "%A%v%<(%*) : $%t"},
	OpBuiltin:                        {"builtin", typeLast, "x", givesReturned, 0, ""},
	OpStruct:                         {"struct", typeFirst, "f", givesForwarded, 0, "$%t (%*)"},
	OpStructExtract:                  {"struct_extract", typeField, "g", givesForwarded, 0, "%v, #%m"},
	OpStructElementAddr:              {"struct_element_addr", typeField, "n", givesNone, 0, "%v, #%m"},
	OpDestructureStruct:              {"destructure_struct", typeParts, "f", givesForwarded, 0, "%v"},
	OpTuple:                          {"tuple", typeTuple, "f", givesForwarded, 0, "(%*)"},
	OpTupleExtract:                   {"tuple_extract", typeElement, "g", givesForwarded, 0, "%v, %l"},
	OpTupleElementAddr:               {"tuple_element_addr", typeElement, "n", givesNone, 0, "%v, %l"},
	OpDestructureTuple:               {"destructure_tuple", typeParts, "f", givesForwarded, 0, "%v"},
	OpRefElementAddr:                 {"ref_element_addr", typeField, "p", givesNone, 0, ""},
	OpRefTailAddr:                    {"ref_tail_addr", typeAddrOfLast, "p", givesNone, 0, ""},
	OpProjectBox:                     {"project_box", typeElement, "q", givesNone, 0, ""},
	OpEnum:                           {"enum", typeFirst, "f", givesForwarded, 0, "$%t, #%m"},
	OpUncheckedEnumData:              {"unchecked_enum_data", typeField, "f", givesForwarded, 0, "%v, #%m"},
	OpInitEnumDataAddr:               {"init_enum_data_addr", typeField, "n", givesNone, 0, ""},
	OpInjectEnumAddr:                 {"inject_enum_addr", typeNo, "n", givesNone, 0, ""},
	OpUncheckedTakeEnumDataAddr:      {"unchecked_take_enum_data_addr", typeField, "n", givesNone, 0, "%v, #%m"},
	OpSelectEnum:                     {"select_enum", typeLast, "un", givesNone, isBareRest, ""},
	OpSelectEnumAddr:                 {"select_enum_addr", typeLast, "n", givesNone, isBareRest, ""},
	OpInitExistentialAddr:            {"init_existential_addr", typeAddrOfLast, "n", givesNone, 0, ""},
	OpDeinitExistentialAddr:          {"deinit_existential_addr", typeNo, "n", givesNone, 0, ""},
	OpOpenExistentialAddr:            {"open_existential_addr", typeLast, "n", givesNone, 0, ""},
	OpInitExistentialRef:             {"init_existential_ref", typeLast, "f", givesForwarded, isColon, ""},
	OpOpenExistentialRef:             {"open_existential_ref", typeLast, "f", givesForwarded, 0, ""},
	OpInitExistentialMetatype:        {"init_existential_metatype", typeLast, "n", givesNone, 0, ""},
	OpOpenExistentialMetatype:        {"open_existential_metatype", typeLast, "n", givesNone, 0, ""},
	OpProjectExistentialBox:          {"project_existential_box", typeAddrOfLast, "i", givesNone, 0, ""},
	OpOpenExistentialBox:             {"open_existential_box", typeLast, "p", givesNone, 0, ""},
	OpUpcast:                         {"upcast", typeLast, "f", givesForwarded, 0, ""},
	OpUncheckedRefCast:               {"unchecked_ref_cast", typeLast, "f", givesForwarded, 0, ""},
	OpUncheckedValueCast:             {"unchecked_value_cast", typeLast, "f", givesForwarded, 0, ""},
	OpUncheckedAddrCast:              {"unchecked_addr_cast", typeLast, "n", givesNone, 0, ""},
	OpUncheckedTrivialBitCast:        {"unchecked_trivial_bit_cast", typeLast, "i", givesNone, 0, ""},
	OpUncheckedBitwiseCast:           {"unchecked_bitwise_cast", typeLast, "i", givesUnowned, 0, ""},
	OpAddressToPointer:               {"address_to_pointer", typeLast, "n", givesNone, 0, ""},
	OpPointerToAddress:               {"pointer_to_address", typeLast, "n", givesNone, 0, ""},
	OpRefToRawPointer:                {"ref_to_raw_pointer", typeLast, "i", givesNone, 0, ""},
	OpRawPointerToRef:                {"raw_pointer_to_ref", typeLast, "n", givesNone, 0, ""},
	OpRefToUnowned:                   {"ref_to_unowned", typeLast, "i", givesUnowned, 0, "%v to $%t"},
	OpUnownedToRef:                   {"unowned_to_ref", typeLast, "i", givesUnowned, 0, "%v to $%t"},
	OpRefToUnmanaged:                 {"ref_to_unmanaged", typeLast, "i", givesNone, 0, ""},
	OpUnmanagedToRef:                 {"unmanaged_to_ref", typeLast, "n", givesUnowned, 0, ""},
	OpRefToBridgeObject:              {"ref_to_bridge_object", typeBridge, "fn", givesForwarded, 0, ""},
	OpBridgeObjectToRef:              {"bridge_object_to_ref", typeLast, "f", givesForwarded, 0, ""},
	OpBridgeObjectToWord:             {"bridge_object_to_word", typeLast, "i", givesNone, 0, ""},
	OpValueToBridgeObject:            {"value_to_bridge_object", typeBridge, "i", givesNone, 0, ""},
	OpConvertFunction:                {"convert_function", typeLast, "f", givesForwarded, 0, ""},
	OpConvertEscapeToNoescape:        {"convert_escape_to_noescape", typeLast, "i", givesOwned, 0, ""},
	OpThinToThickFunction:            {"thin_to_thick_function", typeLast, "n", givesNone, 0, ""},
	OpUnconditionalCheckedCast:       {"unconditional_checked_cast", typeLast, "f", givesForwarded, isFormal, ""},
	OpUnconditionalCheckedCastAddr:   {"unconditional_checked_cast_addr", typeNo, "n", givesNone, isFormal, ""},
	OpUnreachable:                    {"unreachable", typeNo, "n", givesNone, isTerminator, ""},
	OpReturn:                         {"return", typeNo, "a", givesNone, isTerminator, "%v"},
	OpReturnBorrow:                   {"return_borrow", typeNo, "d", givesNone, isTerminator, ""},
	OpThrow:                          {"throw", typeNo, "c", givesNone, isTerminator, "%v"},
	OpThrowAddr:                      {"throw_addr", typeNo, "n", givesNone, isTerminator, ""},
	OpYield:                          {"yield", typeNo, "a", givesNone, isTerminator, ""},
	OpUnwind:                         {"unwind", typeNo, "n", givesNone, isTerminator, ""},
	OpBr:                             {"br", typeNo, "a", givesNone, isTerminator, "%b%("},
	OpCondBr:                         {"cond_br", typeNo, "n", givesNone, isTerminator | isBareFirst, "%v, %b, %b"},
	OpSwitchValue:                    {"switch_value", typeNo, "n", givesNone, isTerminator | isBareRest, ""},
	OpSwitchEnum:                     {"switch_enum", typeNo, "f", givesNone, isTerminator, "%v%c"},
	OpSwitchEnumAddr:                 {"switch_enum_addr", typeNo, "n", givesNone, isTerminator, "%v%c"},
	OpCheckedCastBr:                  {"checked_cast_br", typeNo, "f", givesNone, isTerminator | isFormal, ""},
	OpCheckedCastAddrBr:              {"checked_cast_addr_br", typeNo, "n", givesNone, isTerminator | isFormal, ""},
	OpDynamicMethodBr:                {"dynamic_method_br", typeNo, "u", givesNone, isTerminator, ""},
	OpTryApply:                       {"try_apply", typeNo, "a", givesNone, isTerminator | isCall, "%A%v%<(%*) : $%t, normal %b, error %b"},
}

var opByName = func() map[string]Op {
	byName := make(map[string]Op, opCount)
	for op := OpUnknown + 1; op < opCount; op++ {
		byName[ops[op].name] = op
	}
	return byName
}()
