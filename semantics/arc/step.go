package arc

import (
	"slices"
	"strconv"
	"strings"

	"github.com/assay-tv/assay/internal/lists"
	"github.com/assay-tv/assay/ir/sil"
)

// step runs an instruction that the other side need not match, and reports whether it was one.
func (a actor) step(in *sil.Instr) bool {
	if a.replaced.node != nil && !a.destroy(in) {
		return false
	}
	if a.replaced.node != nil {
		a.replaced = operand{}
		a.top().index++
		return true
	}
	if a.stepCount(in) || a.stepValue(in) || a.stepAddress(in) || a.stepClosure(in) {
		a.noteOpening(in)
		a.top().index++
		return true
	}
	return a.stepControl(in)
}

// stepCount runs the instructions that load, or that change counts and ownership.
func (a actor) stepCount(in *sil.Instr) bool {
	switch in.Op {
	case sil.OpDebugValue, sil.OpDebugStep, sil.OpSpecifyTest, sil.OpIgnoredUse, sil.OpEndBorrow, sil.OpExtendLifetime:
	case sil.OpEndLifetime:
		if a.arg(0).typ.IsAddress() {
			a.empty(a.arg(0))
		}
	case sil.OpMoveValue, sil.OpBeginBorrow, sil.OpBorrowed, sil.OpUncheckedOwnershipConversion, sil.OpDropDeinit,
		sil.OpEndInitLetRef, sil.OpMarkUninitialized, sil.OpMarkUnresolvedNonCopyableValue,
		sil.OpCopyableToMoveonlywrapper, sil.OpMoveonlywrapperToCopyable, sil.OpConvertFunction:
		a.define(a.arg(0).node)
	case sil.OpCopyValue, sil.OpExplicitCopyValue, sil.OpStrongRetain, sil.OpRetainValue, sil.OpUnownedRetain, sil.OpUnmanagedRetainValue:
		a.count(doRetain, a.arg(0))
		a.define(a.arg(0).node)
	case sil.OpRetainValueAddr:
		a.accessToRead(a.arg(0))
		a.count(doRetain, a.load(a.arg(0)))
	case sil.OpDestroyValue, sil.OpStrongRelease, sil.OpReleaseValue, sil.OpUnownedRelease, sil.OpUnmanagedReleaseValue,
		sil.OpDestroyAddr, sil.OpReleaseValueAddr:
		return in.Has("dead_end") || a.destroy(in)
	case sil.OpDeallocBox:
		return in.Has("dead_end")
	case sil.OpLoad, sil.OpLoadBorrow:
		a.accessToRead(a.arg(0))
		read := a.load
		if in.Has("take") {
			read = a.take
		}
		v := read(a.arg(0))
		a.checkLoadable(v)
		a.define(v.node)
		if in.Has("copy") {
			a.count(doRetain, v)
		}
	default:
		return false
	}
	return true
}

// destroy releases an operand, unless a deinitializer of a part of it has yet to run.
func (a actor) destroy(in *sil.Instr) bool {
	deinits, rest := a.doomed(in)
	if a.deinits < len(deinits) {
		return false
	}
	inMemory := a.replaced.node == nil && a.arg(0).typ.IsAddress()
	if inMemory {
		// The access settles which value this side finds there.
		a.accessToRead(a.arg(0))
		_, rest = a.doomed(in)
	}
	victim, _ := a.victim(in)
	a.noteNoncopyable(victim)
	a.deinits = 0
	if inMemory {
		a.take(a.arg(0))
	}
	for _, v := range rest {
		a.checkBasesOutlive(v)
		a.count(doRelease, v)
	}
	return true
}

// doomed splits what an instruction destroys into values with a deinitializer of their own, and the rest.
func (a actor) doomed(in *sil.Instr) (deinits, rest []operand) {
	v, dropped := a.victim(in)
	var split func(v operand, dropped bool, depth int)
	split = func(v operand, dropped bool, depth int) {
		l := v.layout()
		switch known := l.Field(a.facts.of(v.node).is); {
		case l.Deinit && !dropped:
			deinits = append(deinits, v)
		case !a.hasDeinit(v, dropped, 0):
			rest = append(rest, v)
		case depth == maxDepth, l.Kind == sil.EnumLayout && known < 0:
			deinits = append(deinits, v)
		case l.Kind != sil.EnumLayout:
			for i, f := range l.Fields {
				split(v.as(a.part(v.node, fieldName(l, i)), f.Type), false, depth+1)
			}
		case l.Fields[known].Type != nil:
			split(v.as(a.payload(v.node, l.Fields[known].Name), l.Fields[known].Type), false, depth+1)
		}
	}
	split(v, dropped, 0)
	return deinits, rest
}

// victim returns what an instruction destroys, and whether its own deinitializer has been dropped.
func (a actor) victim(in *sil.Instr) (v operand, dropped bool) {
	if a.replaced.node != nil {
		return a.replaced, false
	}
	v = a.arg(0)
	if v.typ.IsAddress() {
		v = a.peek(v)
	}
	def := origin(a.top().Function, in.Args[0])
	return v, def != nil && def.Op == sil.OpDropDeinit
}

// maxDepth bounds the nesting of types and of followed calls.
const maxDepth = 12

// hasDeinit reports whether destroying v runs the deinitializer of a struct or an enum.
func (w *walker) hasDeinit(v operand, dropped bool, depth int) bool {
	l := v.layout()
	if l.Deinit && !dropped || depth == maxDepth {
		return l.Deinit
	}
	if l.Kind == sil.ReferenceLayout || len(l.Fields) == 0 || !l.NoCopy && l.Name != "Optional" && l.Name != "Result" && l.Kind != sil.TupleLayout {
		return false
	}
	return slices.ContainsFunc(l.Fields, func(f sil.Field) bool {
		w.b.Tick()
		return f.Type != nil && w.hasDeinit(v.as(nil, f.Type), false, depth+1)
	})
}

func (a actor) resultType(in *sil.Instr) *sil.Type { return a.top().typeOf(in.Results[0]) }

// stepValue runs the instructions that compute a value from others.
func (a actor) stepValue(in *sil.Instr) bool {
	switch in.Op {
	case sil.OpIntegerLiteral:
		a.define(a.plain(kindLiteral, in.Literal, a.typeMark(a.resultType(in))))
	case sil.OpFunctionRef:
		a.define(a.plain(kindFunction, in.Symbol))
	case sil.OpStruct, sil.OpTuple:
		nodes, types := nodesOf(a.operands(in.Args))
		a.define(a.record(a.partNames(a.resultType(in), len(nodes)), types, nodes))
	case sil.OpStructExtract:
		a.define(a.part(a.arg(0).node, in.Field()))
	case sil.OpTupleExtract:
		a.define(a.part(a.arg(0).node, in.Literal))
	case sil.OpDestructureStruct, sil.OpDestructureTuple:
		for i, name := range a.partNames(a.arg(0).typ, len(in.Results)) {
			a.bind(in.Results[i:], a.part(a.arg(0).node, name))
		}
	case sil.OpEnum:
		nodes, types := nodesOf(a.operands(in.Args))
		a.define(a.make(kindCase, in.Field(), detail{types: types}, nodes...))
	case sil.OpUncheckedEnumData:
		a.define(a.unwrap(a.arg(0), in.Field()))
	case sil.OpUncheckedRefCast, sil.OpUncheckedValueCast, sil.OpUncheckedBitwiseCast:
		a.define(a.reinterpret(in))
	case sil.OpUpcast, sil.OpInitExistentialRef, sil.OpOpenExistentialRef, sil.OpBridgeObjectToRef:
		a.define(a.cast(a.arg(0), a.resultType(in)))
	case sil.OpRefToBridgeObject:
		a.define(a.make(kindCast, "bridge", detail{types: []*sil.Type{a.arg(0).typ}}, a.arg(0).node, a.arg(1).node))
	case sil.OpRefToUnowned, sil.OpRefToUnmanaged, sil.OpRefToRawPointer:
		a.define(a.convert(kindWeakened, a.arg(0).node))
	case sil.OpUnownedToRef, sil.OpUnmanagedToRef:
		a.define(a.convert(kindReferent, a.arg(0).node))
	case sil.OpRawPointerToRef:
		a.define(a.pointedTo(a.arg(0).node))
	case sil.OpGlobalValue, sil.OpValueToBridgeObject:
		a.define(a.pure(kindImmortal, in))
	case sil.OpMarkDependence:
		a.noteDependence(a.arg(0), a.arg(1))
		a.define(a.depend(a.arg(0), a.arg(1)))
	case sil.OpSelectEnum, sil.OpSelectEnumAddr:
		a.define(a.selectCase(in))
	case sil.OpClassMethod, sil.OpSuperMethod, sil.OpObjCMethod, sil.OpObjCSuperMethod, sil.OpValueMetatype, sil.OpExistentialMetatype:
		a.define(a.dynamicType(in))
	case sil.OpFloatLiteral, sil.OpStringLiteral, sil.OpMetatype, sil.OpTypeValue, sil.OpWitnessMethod,
		sil.OpDynamicFunctionRef, sil.OpPrevDynamicFunctionRef, sil.OpBridgeObjectToWord,
		sil.OpInitExistentialMetatype, sil.OpOpenExistentialMetatype, sil.OpIndexRawPointer:
		a.define(a.pure(kindPure, in))
	case sil.OpUncheckedTrivialBitCast:
		a.define(a.plain(kindPure, a.shape(in)+typeOfBits(a.arg(0)), a.arg(0).node))
	case sil.OpBuiltin:
		if builtinClass(in.Symbol) != builtinPure {
			return false
		}
		n := a.pure(kindPure, in)
		a.builtins[n.key] = in.Symbol
		if mayBeUndefined(in.Symbol) {
			a.attempt(n)
		}
		a.define(n)
	default:
		return false
	}
	return true
}

// partNames names the n parts of a record, by position if its layout is not known.
func (a actor) partNames(t *sil.Type, n int) []string {
	names := fieldNames(a.top().scope.Layout(t))
	if len(names) != n {
		// A struct_extract on the other side names its field, and nothing says at which position that is.
		a.doubtBecause("a counterexample may rest on a guess at the order of the fields of " + t.String())
		names = make([]string, n)
		for i := range names {
			names[i] = strconv.Itoa(i)
		}
	}
	return names
}

// assumeCase relies on the case of an enum. That the source does so proves the case.
func (a actor) assumeCase(v *node, name string) {
	switch c := (choice{on: v.bare(), fact: fact{is: name}}); {
	case c.on.kind == kindUndef, a.facts.of(c.on).is == name:
	case a.role == target:
		a.faults = append(a.faults, fault{at: len(a.trace), failure: failCase, assumed: c, site: a.top().site()})
	case a.facts.of(c.on).is == "":
		a.learn(c)
	}
}

// unwrap returns an enum's payload.
func (a actor) unwrap(v operand, name string) *node {
	a.assumeCase(v.node, name)
	payload, l := a.payload(v.node, name), v.layout()
	if i := l.Field(name); i >= 0 && l.Fields[i].Indirect && payload.bare().kind == kindPayload {
		a.boxed[payload.bare()] = true
	}
	return payload
}

func (a actor) selectCase(in *sil.Instr) *node {
	nodes, _ := nodesOf(a.operands(in.Args))
	if in.Op == sil.OpSelectEnumAddr {
		a.accessToRead(a.arg(0))
		a.useAddress(a.arg(0))
		a.read(a.arg(0))
		nodes[0] = a.peek(a.arg(0)).node
	}
	if v := nodes[0].bare(); v.kind == kindCase {
		for i := range nodes[1:] {
			if in.Case(i) == v.key || in.Case(i) == "" {
				return nodes[1+i]
			}
		}
	}
	n := a.plain(kindPure, a.shape(in), nodes...)
	a.selects[n.key] = in
	return n
}

func (a actor) dynamicType(in *sil.Instr) *node {
	v := a.arg(0)
	if !v.typ.IsAddress() {
		// The operand may be nil, or of another class, on a path on which the source does not ask.
		n := a.pure(kindPure, in)
		a.use(v)
		a.attempt(n)
		return n
	}
	a.accessToRead(v)
	a.useContent(v)
	return a.plain(kindPure, a.shape(in), a.peek(v).node)
}

// pointedTo returns the reference in a raw pointer. The empty collections' storage is immortal.
func (a actor) pointedTo(pointer *node) *node {
	if p := pointer.bare(); p.kind == kindPure && p.key == pointerTo && p.args[0].kind == kindGlobal && strings.HasPrefix(p.args[0].key, "_swiftEmpty") {
		return a.plain(kindImmortal, p.args[0].key)
	}
	return a.convert(kindReferent, pointer)
}

func (a actor) depend(v, base operand) *node {
	if n := v.bare(); n.kind == kindBorrower && slices.Contains(n.args, base.node) {
		return v.node
	}
	if base.typ.IsAddress() {
		a.bases[rootOf(base.node)] = true
		if a.role == source && a.lentInout[rootOf(base.node)] {
			a.escape(base) // v may hold a pointer through which the base is changed
		}
	}
	return a.make(kindDepends, "", detail{types: []*sil.Type{v.typ, base.typ}}, v.node, base.node)
}

func (a actor) pure(k kind, in *sil.Instr) *node {
	nodes, _ := nodesOf(a.operands(in.Args))
	return a.plain(k, a.shape(in), nodes...)
}

// shape returns a text that instructions share if they do the same to equal operands.
func (a actor) shape(in *sil.Instr) string {
	if subst := a.top().subst; len(subst) > 0 {
		in = in.Clone()
		in.Types, in.Subs = lists.Map(in.Types, subst.Apply), lists.Map(in.Subs, subst.Apply)
	} else if shape, ok := a.shapes[in]; ok {
		return shape
	}
	text := in.Shape() + a.staticTypes(in) + a.unsubstituted(in)
	shape, lone := a.withPairedNames(text), ""
	if archetypeOf(in) == "" {
		lone = a.loneOpenings(text)
	}
	if len(a.top().subst) == 0 && lone == "" {
		a.shapes[in] = shape
	}
	return shape + lone
}

// staticTypes spells the types of an instruction's operands, if what it does depends on them.
// Nodes do not tell a reference from its upcast.
func (a actor) staticTypes(in *sil.Instr) (text string) {
	switch in.Op {
	case sil.OpSuperMethod, sil.OpObjCSuperMethod, sil.OpDeallocRef, sil.OpDeallocPartialRef,
		sil.OpIndexAddr, sil.OpIndexRawPointer, sil.OpAllocRef, sil.OpAllocRefDynamic, sil.OpValueToBridgeObject:
		for _, v := range in.Args {
			text += ";" + a.top().typeOf(v).Key()
		}
	}
	return text
}

// pointerTo is the key of an address seen as a raw pointer.
const pointerTo = "address_to_pointer"

// stepAddress runs the instructions that compute an address.
func (a actor) stepAddress(in *sil.Instr) bool {
	switch in.Op {
	case sil.OpGlobalAddr:
		a.define(a.global(in.Symbol, a.resultType(in)))
	case sil.OpRefElementAddr, sil.OpRefTailAddr, sil.OpProjectBox, sil.OpProjectExistentialBox, sil.OpOpenExistentialBox:
		a.define(a.interior(in))
	case sil.OpStructElementAddr, sil.OpTupleElementAddr:
		base, name := a.arg(0), in.Field()
		if in.Op == sil.OpTupleElementAddr {
			name = in.Literal
		}
		a.define(a.make(kindPartAt, name, detail{fields: fieldNames(base.scope.Layout(base.typ.Object()))}, base.node))
	case sil.OpInitEnumDataAddr:
		a.define(a.payloadAddress(a.arg(0), in.Field()))
	case sil.OpIndexAddr, sil.OpUncheckedAddrCast:
		a.escape(a.arg(0))
		nodes, _ := nodesOf(a.operands(in.Args))
		a.define(a.make(kindElement, a.shape(in), detail{frozen: rootOf(nodes[0]).frozen}, nodes...))
	case sil.OpAddressToPointer:
		a.escape(a.arg(0))
		a.define(a.plain(kindPure, pointerTo, a.arg(0).node))
	case sil.OpPointerToAddress:
		a.define(a.beneath(a.arg(0).node, func(p *node) *node {
			if p.kind == kindPure && p.key == addressor && len(in.Attrs.Without("strict")) == 0 {
				return a.global(p.args[0].key, a.resultType(in))
			}
			return a.plain(kindPointee, a.shape(in), p)
		}))
	case sil.OpOpenExistentialAddr:
		if !in.Has("immutable_access") {
			return false
		}
		a.accessToRead(a.arg(0))
		a.useContent(a.arg(0))
		a.define(a.make(kindInterior, existentialContent, detail{frozen: true}, a.peek(a.arg(0)).node, a.arg(0).node))
	default:
		return false
	}
	return true
}

// stepClosure makes and ends the closures that need no context on the heap.
func (a actor) stepClosure(in *sil.Instr) bool {
	switch in.Op {
	case sil.OpThinToThickFunction:
		a.define(a.plain(kindImmortal, thickened, a.arg(0).node))
	case sil.OpConvertEscapeToNoescape:
		a.define(a.make(kindBorrower, "", detail{types: []*sil.Type{a.arg(0).typ}}, a.arg(0).node))
	case sil.OpDeallocStack:
		return !a.arg(0).typ.IsAddress()
	case sil.OpPartialApply:
		k := kindBorrower
		if !in.Has("on_stack") {
			k = kindBundle
			if !a.staysInFrame(in) {
				return false
			}
		}
		a.define(a.closure(k, in))
	default:
		return false
	}
	return true
}

// thickened is the key of a thin function seen as a closure.
const thickened = "thin_to_thick_function"

func (a actor) closure(k kind, in *sil.Instr) *node {
	c, operands := a.calleeOf(in), a.operands(in.Args)
	for i, p := range c.captured(len(operands) - 1) {
		if p.Conv.IsIndirect() && p.Conv != sil.ConvInGuaranteed {
			a.escape(operands[1+i])
		}
	}
	key := c.key
	if k == kindBundle {
		key += strconv.Itoa(a.number(in))
		a.bundles[in]++
	}
	nodes, types := nodesOf(operands)
	return a.make(k, key, detail{types: types, call: c}, nodes...)
}
