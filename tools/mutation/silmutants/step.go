package silmutants

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/assay-tv/assay/ir/sil"
)

// step runs an instruction other than a terminator, and returns its results.
func (fr *frame) step(in *sil.Instr, operands []*value) []*value {
	if len(in.Results) > 0 {
		if v := fr.compute(in, operands, fr.f.TypeOf(in.Results[0])); v != nil {
			return []*value{v}
		}
	}
	switch in.Op {
	case sil.OpDebugValue, sil.OpDebugStep, sil.OpSpecifyTest, sil.OpIgnoredUse, sil.OpEndBorrow, sil.OpEndLifetime, sil.OpExtendLifetime:
	case sil.OpCopyValue, sil.OpExplicitCopyValue, sil.OpStrongRetain, sil.OpRetainValue, sil.OpUnownedRetain, sil.OpUnmanagedRetainValue:
		fr.retain(operands[0])
		return operands
	case sil.OpDestroyValue, sil.OpStrongRelease, sil.OpReleaseValue, sil.OpUnownedRelease, sil.OpUnmanagedReleaseValue:
		if !in.Has("dead_end") {
			fr.release(operands[0])
		}
	case sil.OpDestructureStruct, sil.OpDestructureTuple:
		if len(operands[0].fields) != len(in.Results) {
			panic(stuck{})
		}
		return operands[0].parts
	case sil.OpApply, sil.OpBeginApply:
		_, results := fr.apply(in, operands)
		return results
	case sil.OpCondFail:
		if fr.record("cond_fail", operands[0]); operands[0].label == "1" || operands[0].label == "-1" {
			fr.stop()
		}
		fr.settled[operands[0].name] = operands[0].name != nothing
	default:
		return fr.stepMemory(in, operands)
	}
	return nil
}

// stepMemory runs the instructions that allocate, read or write.
func (fr *frame) stepMemory(in *sil.Instr, operands []*value) []*value {
	switch in.Op {
	case sil.OpLoad, sil.OpLoadBorrow:
		v := fr.read(operands[0])
		if in.Has("copy") {
			fr.retain(v)
		}
		return []*value{v}
	case sil.OpStore, sil.OpStoreBorrow, sil.OpAssign:
		fr.store(operands[0], operands[1], in.Has("assign"))
		return operands[1:]
	case sil.OpCopyAddr, sil.OpExplicitCopyAddr:
		v := fr.read(operands[0])
		if !in.Has("take") {
			fr.retain(v)
		}
		fr.store(v, operands[1], !in.Has("init"))
	case sil.OpDestroyAddr, sil.OpReleaseValueAddr:
		v := *fr.read(operands[0])
		def := fr.f.Def(in.Args[0])
		v.deinit = v.deinit && (def == nil || def.Op != sil.OpDropDeinit)
		fr.release(&v)
	case sil.OpRetainValueAddr:
		fr.retain(fr.read(operands[0]))
	case sil.OpAllocStack:
		fr.record("alloc_stack")
		return []*value{fr.slot(fr.next(0), fr.f.TypeOf(in.Results[0]), nothing)}
	case sil.OpDeallocStack, sil.OpDeallocStackRef:
		if operands[0].shape == address {
			fr.record("dealloc_stack", operands[0])
		}
	case sil.OpAllocRef, sil.OpAllocRefDynamic, sil.OpAllocBox, sil.OpAllocExistentialBox:
		fr.touch(in, operands)
		fr.fresh[fr.next(0)] = true
		return []*value{fr.adopt(&value{name: fr.next(0), shape: reference})}
	case sil.OpBeginAccess, sil.OpEndAccess:
		fr.touch(in, operands)
		fr.lent[operands[0].root().name] += map[sil.Op]int{sil.OpBeginAccess: 1, sil.OpEndAccess: -1}[in.Op]
		return operands
	case sil.OpInjectEnumAddr:
		if fr.touch(in, operands); fr.read(operands[0]).label != in.Field() {
			fr.write(operands[0], fr.enum(operands[0].typ, in.Field()))
		}
	case sil.OpUnconditionalCheckedCastAddr:
		fr.record(in.Opcode(), operands...)
		fr.castAddress(in, operands, true)
	case sil.OpStoreWeak, sil.OpStoreUnowned:
		fr.touch(in, operands)
		fr.write(operands[1], &value{name: fr.next(0), shape: reference})
	default:
		return fr.stepObject(in, operands)
	}
	return nil
}

// stepObject runs the instructions that look at an object. Any that it does not know is an event.
func (fr *frame) stepObject(in *sil.Instr, operands []*value) []*value {
	switch in.Op {
	case sil.OpStrongCopyUnownedValue, sil.OpCopyUnownedValue, sil.OpStrongRetainUnowned, sil.OpStrongCopyUnmanagedValue:
		fr.record("strengthen", operands[0])
		fr.barrier()
		v := fr.referent(operands[0])
		fr.retain(v)
		return []*value{v}
	case sil.OpIsUnique, sil.OpBeginCOWMutation:
		v := operands[0]
		if v.shape == address {
			v = fr.read(v)
		}
		fr.use(v)
		e := fr.record(in.Opcode(), v)
		v.leaves(func(leaf *value) { e.shared = e.shared || fr.counts[leaf.name] != 1 })
		return []*value{{name: fr.next(0)}, v}
	case sil.OpDeallocBox:
		if !in.Has("dead_end") {
			fr.touch(in, operands)
		}
		return nil
	case sil.OpUnconditionalCheckedCast:
		fr.touch(in, operands)
		return operands
	case sil.OpDestroyNotEscapedClosure:
		defer fr.release(operands[0])
	}
	fr.touch(in, operands)
	if in.Op == sil.OpLoadWeak || in.Op == sil.OpLoadUnowned {
		fr.barrier()
	}
	return fr.results(in.Results)
}

// touch records an event that uses its operands.
func (w *walk) touch(in *sil.Instr, operands []*value) {
	for _, v := range operands {
		w.use(v)
	}
	w.record(shapeOf(in), operands...)
}

var openedType = regexp.MustCompile(`@opened\("[^"]*"`)

// shapeOf spells an instruction without its operands, and without the names that differ from one run of swiftc to the next.
func shapeOf(in *sil.Instr) string { return openedType.ReplaceAllString(in.Shape(), "") }

func (w *walk) store(v, to *value, releases bool) {
	old := w.read(to)
	w.record("store", v, to)
	if w.write(to, v); releases {
		w.release(old)
	}
}

func (w *walk) castAddress(in *sil.Instr, operands []*value, succeeds bool) {
	v := w.read(operands[0])
	switch w.use(v); {
	case succeeds && in.Has("copy_on_success"):
		w.retain(v)
	case !succeeds && in.Has("take_always"):
		w.release(v)
	}
	if succeeds {
		w.write(operands[1], v)
	}
}

// referent returns the object behind an unowned, unmanaged or raw pointer. One in a global is immortal.
func (w *walk) referent(pointer *value) *value {
	if len(pointer.parts) == 1 && (pointer.shape == unowned || pointer.label == "pointer") {
		return pointer.parts[0]
	}
	return &value{name: nameOf("referent", pointer.name), shape: reference}
}

var arithmetic = regexp.MustCompile(`^(cmp|fcmp|[su]?(add|sub|mul|div|rem)|f(add|sub|mul|div|neg)|and|or|xor|shl|[al]shr|[sz]ext|trunc|[su]_to_|[su]itofp|fpto|int_expect|assumeNon|ptrtoint|inttoptr|bitcast|sizeof|strideof|alignof)`)

// compute returns the result of an instruction that has no effect, or nil for any other.
func (fr *frame) compute(in *sil.Instr, operands []*value, t *sil.Type) *value {
	switch in.Op {
	case sil.OpMoveValue, sil.OpBeginBorrow, sil.OpBorrowed, sil.OpUncheckedOwnershipConversion, sil.OpEndInitLetRef, sil.OpEndCOWMutation,
		sil.OpMarkUninitialized, sil.OpMarkUnresolvedNonCopyableValue, sil.OpCopyableToMoveonlywrapper, sil.OpMoveonlywrapperToCopyable,
		sil.OpConvertFunction, sil.OpMarkDependence, sil.OpBeginDeallocRef, sil.OpThinToThickFunction, sil.OpOpenExistentialAddr:
		return operands[0]
	case sil.OpDropDeinit:
		v := *operands[0]
		v.deinit = false
		return &v
	case sil.OpUpcast, sil.OpUncheckedRefCast, sil.OpUncheckedValueCast, sil.OpUncheckedBitwiseCast,
		sil.OpInitExistentialRef, sil.OpOpenExistentialRef, sil.OpBridgeObjectToRef, sil.OpRefToBridgeObject:
		return fr.cast(operands[0], t)
	case sil.OpIntegerLiteral, sil.OpFunctionRef:
		return compose(bits, in.Literal+in.Symbol)
	case sil.OpStruct, sil.OpTuple:
		return fr.aggregate(t, operands)
	case sil.OpEnum:
		return fr.enum(t, in.Field(), operands...)
	case sil.OpStructExtract, sil.OpTupleExtract, sil.OpUncheckedEnumData:
		if v := operands[0]; v.shape == choice && v.label != in.Field() {
			fr.fail("takes the payload of another case")
		}
		return fr.part(operands[0], in.Field()+in.Literal, t)
	case sil.OpSelectEnum:
		return operands[1+fr.caseOf(in, operands[0], len(operands)-1)]
	case sil.OpSelectEnumAddr:
		return operands[1+fr.caseOf(in, fr.read(operands[0]), len(operands)-1)]
	case sil.OpRefToUnowned:
		return compose(unowned, "unowned", operands[0])
	case sil.OpRefToUnmanaged, sil.OpRefToRawPointer, sil.OpAddressToPointer:
		return compose(bits, "pointer", operands[0])
	case sil.OpUnownedToRef, sil.OpUnmanagedToRef, sil.OpRawPointerToRef:
		return fr.referent(operands[0])
	case sil.OpConvertEscapeToNoescape:
		return compose(borrower, "closure", operands[0])
	case sil.OpPartialApply:
		return fr.closure(in, operands)
	case sil.OpGlobalValue, sil.OpValueToBridgeObject:
		return compose(bits, shapeOf(in), operands...)
	case sil.OpClassMethod, sil.OpSuperMethod, sil.OpValueMetatype, sil.OpExistentialMetatype:
		fr.use(operands[0])
	case sil.OpFloatLiteral, sil.OpStringLiteral, sil.OpMetatype, sil.OpWitnessMethod, sil.OpUncheckedTrivialBitCast,
		sil.OpIndexRawPointer, sil.OpInitExistentialMetatype, sil.OpOpenExistentialMetatype, sil.OpBridgeObjectToWord:
	case sil.OpBuiltin:
		if !arithmetic.MatchString(in.Symbol) {
			return nil
		} else if v := fold(in.Symbol, operands); v != nil {
			return v
		}
	default:
		return fr.computeAddress(in, operands, t)
	}
	return fr.invent(nameOf(shapeOf(in), names(operands)...), t, 0)
}

// fold computes the builtins that swiftc leaves on literals, which would otherwise open paths that no run takes.
func fold(builtin string, operands []*value) *value {
	var numbers []int64
	for _, v := range operands {
		if n, err := strconv.ParseInt(v.label, 10, 64); err == nil && v.shape == bits {
			numbers = append(numbers, n)
		}
	}
	truth := map[bool]*value{false: compose(bits, "0"), true: compose(bits, "-1")}
	switch {
	case strings.HasPrefix(builtin, "int_expect"):
		return operands[0]
	case len(numbers) != len(operands):
	case strings.HasPrefix(builtin, "cmp_eq"):
		return truth[numbers[0] == numbers[1]]
	case strings.HasPrefix(builtin, "trunc") && strings.HasSuffix(builtin, "_Int1"):
		return truth[numbers[0]%2 != 0]
	}
	return nil
}

// closure makes a closure that counts as its captures do, so that one which is never called may go.
func (w *walk) closure(in *sil.Instr, operands []*value) *value {
	if in.Has("on_stack") {
		return compose(borrower, "closure", operands...)
	}
	params, captures := in.Callee().Params, slices.Clone(operands)
	for i, p := range params[max(len(params)+1-len(operands), 0):] {
		if p.Conv == sil.ConvIn || p.Conv == sil.ConvInGuaranteed {
			captures[1+i] = w.read(operands[1+i])
		}
	}
	return compose(record, "closure", captures...)
}

func (fr *frame) computeAddress(in *sil.Instr, operands []*value, t *sil.Type) *value {
	switch in.Op {
	case sil.OpGlobalAddr:
		g := fr.declarations.Global(in.Symbol)
		return interior(nil, in.Symbol, t, g != nil && !g.Attrs.Has("let"))
	case sil.OpRefElementAddr:
		l := fr.layout(fr.f.TypeOf(in.Args[0]))
		i := l.Field(in.Field())
		return interior(operands[0], in.Field(), t, i >= 0 && !l.Fields[i].Let && !in.Has("immutable") && !fr.fresh[operands[0].name])
	case sil.OpRefTailAddr, sil.OpProjectBox, sil.OpProjectExistentialBox, sil.OpOpenExistentialBox:
		return interior(operands[0], strings.TrimPrefix(in.Opcode(), "open_")+strconv.Itoa(in.Index()), t, false)
	case sil.OpStructElementAddr, sil.OpTupleElementAddr:
		return project(operands[0], in.Field()+in.Literal, t, false)
	case sil.OpInitEnumDataAddr, sil.OpUncheckedTakeEnumDataAddr:
		return project(operands[0], in.Field(), t, true)
	case sil.OpInitExistentialAddr:
		fr.write(operands[0], fr.invent(nothing, t.Object(), 0))
		return &value{name: operands[0].name, shape: address, label: operands[0].label, typ: t.Object(), parent: operands[0].parent, payload: operands[0].payload, owner: operands[0].owner}
	case sil.OpPointerToAddress, sil.OpIndexAddr, sil.OpUncheckedAddrCast:
		if p := operands[0]; p.label == "pointer" && len(p.parts) == 1 && p.parts[0].shape == address {
			return p.parts[0]
		}
		return &value{name: nameOf(shapeOf(in), names(operands)...), shape: address, typ: t.Object(), owner: operands[0].root().owner}
	}
	return nil
}
