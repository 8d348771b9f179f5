package llvm

// AttrKind names an attribute.
type AttrKind uint8

// The attributes, each named after its keyword. Old spellings such as
// nocapture and argmemonly are kinds of their own.
const (
	AttrString AttrKind = iota // "key" or "key"="value"
	AttrAlign
	AttrAlignStack
	AttrAllocAlign
	AttrAllocKind
	AttrAllocPtr
	AttrAllocSize
	AttrAlwaysInline
	AttrArgMemOnly
	AttrBuiltin
	AttrByRef
	AttrByVal
	AttrCaptures
	AttrCold
	AttrConvergent
	AttrCoroElideSafe
	AttrCoroOnlyDestroyWhenComplete
	AttrDeadOnReturn
	AttrDeadOnUnwind
	AttrDereferenceable
	AttrDereferenceableOrNull
	AttrDisableSanitizerInstrumentation
	AttrElementType
	AttrFnRetThunkExtern
	AttrHot
	AttrHybridPatchable
	AttrImmArg
	AttrInAlloca
	AttrInaccessibleMemOnly
	AttrInaccessibleMemOrArgMemOnly
	AttrInitializes
	AttrInlineHint
	AttrInReg
	AttrJumpTable
	AttrMemory
	AttrMinSize
	AttrMustProgress
	AttrNaked
	AttrNest
	AttrNoAlias
	AttrNoBuiltin
	AttrNoCallback
	AttrNoCapture
	AttrNoCFCheck
	AttrNoCreateUndefOrPoison
	AttrNoDivergenceSource
	AttrNoDuplicate
	AttrNoExt
	AttrNoFPClass
	AttrNoFree
	AttrNoImplicitFloat
	AttrNoInline
	AttrNoMerge
	AttrNonLazyBind
	AttrNonNull
	AttrNoProfile
	AttrNoRecurse
	AttrNoRedZone
	AttrNoReturn
	AttrNoSanitizeBounds
	AttrNoSanitizeCoverage
	AttrNoSync
	AttrNoUndef
	AttrNoUnwind
	AttrNullPointerIsValid
	AttrOptDebug
	AttrOptForFuzzing
	AttrOptNone
	AttrOptSize
	AttrPreallocated
	AttrPresplitCoroutine
	AttrRange
	AttrReadNone
	AttrReadOnly
	AttrReturned
	AttrReturnsTwice
	AttrSafeStack
	AttrSanitizeAddress
	AttrSanitizeAllocToken
	AttrSanitizeHWAddress
	AttrSanitizeMemory
	AttrSanitizeMemTag
	AttrSanitizeNumericalStability
	AttrSanitizeRealtime
	AttrSanitizeRealtimeBlocking
	AttrSanitizeThread
	AttrSanitizeType
	AttrShadowCallStack
	AttrSignExt
	AttrSkipProfile
	AttrSpeculatable
	AttrSpeculativeLoadHardening
	AttrSRet
	AttrSSP
	AttrSSPReq
	AttrSSPStrong
	AttrStrictFP
	AttrSwiftAsync
	AttrSwiftError
	AttrSwiftSelf
	AttrUWTable
	AttrVScaleRange
	AttrWillReturn
	AttrWritable
	AttrWriteOnly
	AttrZeroExt
	numAttrKinds
)

// payload is the syntax of what follows an attribute's keyword.
type payload uint8

const (
	noPayload       payload = iota
	spacedPayload           // align 8
	intPayload              // dereferenceable(8)
	pairPayload             // allocsize(0, 1)
	wordPayload             // uwtable(sync)
	kindPayload             // allockind("alloc,zeroed")
	typePayload             // byval(i32)
	rangePayload            // range(i8 0, 4)
	spansPayload            // initializes((0, 4))
	memoryPayload           // memory(argmem: read)
	capturesPayload         // captures(address)
	classPayload            // nofpclass(nan)
)

// place is a set of the positions that an attribute may take.
type place uint8

const (
	onFunc place = 1 << iota
	onParam
	onResult
)

// domain is the set of types that an attribute of a parameter or result applies to.
type domain uint8

const (
	forAny domain = iota
	forPtr
	forPtrs // vectors of pointers too
	forInt
	forInts
	forFloats
)

var attrTable = [numAttrKinds]struct {
	name    string
	payload payload
	places  place
	domain  domain
}{
	AttrString:                          {"", noPayload, onFunc | onParam | onResult, forAny},
	AttrAlign:                           {"align", spacedPayload, onFunc | onParam | onResult, forPtrs},
	AttrAlignStack:                      {"alignstack", intPayload, onFunc | onParam | onResult, forAny},
	AttrAllocAlign:                      {"allocalign", noPayload, onParam, forInt},
	AttrAllocKind:                       {"allockind", kindPayload, onFunc, forAny},
	AttrAllocPtr:                        {"allocptr", noPayload, onParam, forPtr},
	AttrAllocSize:                       {"allocsize", pairPayload, onFunc, forAny},
	AttrAlwaysInline:                    {"alwaysinline", noPayload, onFunc, forAny},
	AttrArgMemOnly:                      {"argmemonly", noPayload, onFunc, forAny},
	AttrBuiltin:                         {"builtin", noPayload, onFunc, forAny},
	AttrByRef:                           {"byref", typePayload, onParam, forPtr},
	AttrByVal:                           {"byval", typePayload, onParam, forPtr},
	AttrCaptures:                        {"captures", capturesPayload, onParam, forPtr},
	AttrCold:                            {"cold", noPayload, onFunc, forAny},
	AttrConvergent:                      {"convergent", noPayload, onFunc, forAny},
	AttrCoroElideSafe:                   {"coro_elide_safe", noPayload, onFunc, forAny},
	AttrCoroOnlyDestroyWhenComplete:     {"coro_only_destroy_when_complete", noPayload, onFunc, forAny},
	AttrDeadOnReturn:                    {"dead_on_return", noPayload, onParam, forPtr},
	AttrDeadOnUnwind:                    {"dead_on_unwind", noPayload, onParam, forPtr},
	AttrDereferenceable:                 {"dereferenceable", intPayload, onParam | onResult, forPtr},
	AttrDereferenceableOrNull:           {"dereferenceable_or_null", intPayload, onParam | onResult, forPtr},
	AttrDisableSanitizerInstrumentation: {"disable_sanitizer_instrumentation", noPayload, onFunc, forAny},
	AttrElementType:                     {"elementtype", typePayload, onParam, forPtr},
	AttrFnRetThunkExtern:                {"fn_ret_thunk_extern", noPayload, onFunc, forAny},
	AttrHot:                             {"hot", noPayload, onFunc, forAny},
	AttrHybridPatchable:                 {"hybrid_patchable", noPayload, onFunc, forAny},
	AttrImmArg:                          {"immarg", noPayload, onParam, forAny},
	AttrInAlloca:                        {"inalloca", typePayload, onParam, forPtr},
	AttrInaccessibleMemOnly:             {"inaccessiblememonly", noPayload, onFunc, forAny},
	AttrInaccessibleMemOrArgMemOnly:     {"inaccessiblemem_or_argmemonly", noPayload, onFunc, forAny},
	AttrInitializes:                     {"initializes", spansPayload, onParam, forPtr},
	AttrInlineHint:                      {"inlinehint", noPayload, onFunc, forAny},
	AttrInReg:                           {"inreg", noPayload, onParam | onResult, forAny},
	AttrJumpTable:                       {"jumptable", noPayload, onFunc, forAny},
	AttrMemory:                          {"memory", memoryPayload, onFunc, forAny},
	AttrMinSize:                         {"minsize", noPayload, onFunc, forAny},
	AttrMustProgress:                    {"mustprogress", noPayload, onFunc, forAny},
	AttrNaked:                           {"naked", noPayload, onFunc, forAny},
	AttrNest:                            {"nest", noPayload, onParam, forPtr},
	AttrNoAlias:                         {"noalias", noPayload, onParam | onResult, forPtr},
	AttrNoBuiltin:                       {"nobuiltin", noPayload, onFunc, forAny},
	AttrNoCallback:                      {"nocallback", noPayload, onFunc, forAny},
	AttrNoCapture:                       {"nocapture", noPayload, onParam, forPtr},
	AttrNoCFCheck:                       {"nocf_check", noPayload, onFunc, forAny},
	AttrNoCreateUndefOrPoison:           {"nocreateundeforpoison", noPayload, onFunc, forAny},
	AttrNoDivergenceSource:              {"nodivergencesource", noPayload, onFunc, forAny},
	AttrNoDuplicate:                     {"noduplicate", noPayload, onFunc, forAny},
	AttrNoExt:                           {"noext", noPayload, onParam | onResult, forAny},
	AttrNoFPClass:                       {"nofpclass", classPayload, onParam | onResult, forFloats},
	AttrNoFree:                          {"nofree", noPayload, onFunc | onParam, forAny},
	AttrNoImplicitFloat:                 {"noimplicitfloat", noPayload, onFunc, forAny},
	AttrNoInline:                        {"noinline", noPayload, onFunc, forAny},
	AttrNoMerge:                         {"nomerge", noPayload, onFunc, forAny},
	AttrNonLazyBind:                     {"nonlazybind", noPayload, onFunc, forAny},
	AttrNonNull:                         {"nonnull", noPayload, onParam | onResult, forPtr},
	AttrNoProfile:                       {"noprofile", noPayload, onFunc, forAny},
	AttrNoRecurse:                       {"norecurse", noPayload, onFunc, forAny},
	AttrNoRedZone:                       {"noredzone", noPayload, onFunc, forAny},
	AttrNoReturn:                        {"noreturn", noPayload, onFunc, forAny},
	AttrNoSanitizeBounds:                {"nosanitize_bounds", noPayload, onFunc, forAny},
	AttrNoSanitizeCoverage:              {"nosanitize_coverage", noPayload, onFunc, forAny},
	AttrNoSync:                          {"nosync", noPayload, onFunc, forAny},
	AttrNoUndef:                         {"noundef", noPayload, onParam | onResult, forAny},
	AttrNoUnwind:                        {"nounwind", noPayload, onFunc, forAny},
	AttrNullPointerIsValid:              {"null_pointer_is_valid", noPayload, onFunc, forAny},
	AttrOptDebug:                        {"optdebug", noPayload, onFunc, forAny},
	AttrOptForFuzzing:                   {"optforfuzzing", noPayload, onFunc, forAny},
	AttrOptNone:                         {"optnone", noPayload, onFunc, forAny},
	AttrOptSize:                         {"optsize", noPayload, onFunc, forAny},
	AttrPreallocated:                    {"preallocated", typePayload, onFunc | onParam, forPtr},
	AttrPresplitCoroutine:               {"presplitcoroutine", noPayload, onFunc, forAny},
	AttrRange:                           {"range", rangePayload, onParam | onResult, forInts},
	AttrReadNone:                        {"readnone", noPayload, onFunc | onParam, forPtr},
	AttrReadOnly:                        {"readonly", noPayload, onFunc | onParam, forPtr},
	AttrReturned:                        {"returned", noPayload, onParam, forAny},
	AttrReturnsTwice:                    {"returns_twice", noPayload, onFunc, forAny},
	AttrSafeStack:                       {"safestack", noPayload, onFunc, forAny},
	AttrSanitizeAddress:                 {"sanitize_address", noPayload, onFunc, forAny},
	AttrSanitizeAllocToken:              {"sanitize_alloc_token", noPayload, onFunc, forAny},
	AttrSanitizeHWAddress:               {"sanitize_hwaddress", noPayload, onFunc, forAny},
	AttrSanitizeMemory:                  {"sanitize_memory", noPayload, onFunc, forAny},
	AttrSanitizeMemTag:                  {"sanitize_memtag", noPayload, onFunc, forAny},
	AttrSanitizeNumericalStability:      {"sanitize_numerical_stability", noPayload, onFunc, forAny},
	AttrSanitizeRealtime:                {"sanitize_realtime", noPayload, onFunc, forAny},
	AttrSanitizeRealtimeBlocking:        {"sanitize_realtime_blocking", noPayload, onFunc, forAny},
	AttrSanitizeThread:                  {"sanitize_thread", noPayload, onFunc, forAny},
	AttrSanitizeType:                    {"sanitize_type", noPayload, onFunc, forAny},
	AttrShadowCallStack:                 {"shadowcallstack", noPayload, onFunc, forAny},
	AttrSignExt:                         {"signext", noPayload, onParam | onResult, forInt},
	AttrSkipProfile:                     {"skipprofile", noPayload, onFunc, forAny},
	AttrSpeculatable:                    {"speculatable", noPayload, onFunc, forAny},
	AttrSpeculativeLoadHardening:        {"speculative_load_hardening", noPayload, onFunc, forAny},
	AttrSRet:                            {"sret", typePayload, onParam, forPtr},
	AttrSSP:                             {"ssp", noPayload, onFunc, forAny},
	AttrSSPReq:                          {"sspreq", noPayload, onFunc, forAny},
	AttrSSPStrong:                       {"sspstrong", noPayload, onFunc, forAny},
	AttrStrictFP:                        {"strictfp", noPayload, onFunc, forAny},
	AttrSwiftAsync:                      {"swiftasync", noPayload, onParam, forAny},
	AttrSwiftError:                      {"swifterror", noPayload, onParam, forPtr},
	AttrSwiftSelf:                       {"swiftself", noPayload, onParam, forAny},
	AttrUWTable:                         {"uwtable", wordPayload, onFunc, forAny},
	AttrVScaleRange:                     {"vscale_range", pairPayload, onFunc, forAny},
	AttrWillReturn:                      {"willreturn", noPayload, onFunc, forAny},
	AttrWritable:                        {"writable", noPayload, onParam, forPtr},
	AttrWriteOnly:                       {"writeonly", noPayload, onFunc | onParam, forAny},
	AttrZeroExt:                         {"zeroext", noPayload, onParam | onResult, forInt},
}

// String returns the attribute's keyword, or "" for AttrString.
func (k AttrKind) String() string { return attrTable[k].name }
