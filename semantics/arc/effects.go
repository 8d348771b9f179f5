package arc

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/assay-tv/assay/ir/sil"
	"github.com/assay-tv/assay/semantics"
)

// Callers rely on a function's effect list, so one that the target adds or
// changes is held against its body. Of projection paths it knows ** (anything
// that the argument reaches) and v** (the value itself); a list that needs another is not confirmed.

const (
	onMemory    = sil.EffectRead | sil.EffectWrite
	onArguments = onMemory | sil.EffectCopy | sil.EffectDestroy
	anyEffect   = onArguments | sil.EffectAllocate | sil.EffectBarrier
)

// audit holds one function's body against its effect list.
type audit struct {
	Function
	before  *sil.Module
	body    *body
	at      *sil.Instr
	deep    bool       // the effect being traced lies behind a reference
	wrong   string     // an effect that the body has and the list leaves out
	wrongAt *sil.Instr // the instruction that has it
	open    string     // an effect that the body may have
}

// auditEffects returns the verdict on a function whose list claims more than an old one, if it cannot be confirmed.
func auditEffects(before *sil.Module, old sil.Effects, tgt Function) encoder {
	if !claimsMore(old, tgt.Effects, len(tgt.Blocks[0].Args)) {
		return nil
	}
	a := &audit{Function: tgt, before: before, body: newBody(tgt.Function)}
	for a.at = range tgt.Instrs {
		if a.body.graph.Reachable(a.at.Block.Index) {
			a.instruction(a.at)
		}
	}
	switch {
	case a.wrong != "":
		return refuted(&semantics.Counterexample{Failure: "wrong effect list: " + a.wrong, Target: faultAt(tgt.Function, a.wrongAt.Pos)})
	case a.open != "":
		return undecided(errors.New("the target's effect list could not be confirmed: " + a.open))
	}
	return nil
}

func claimsMore(old, now sil.Effects, args int) bool {
	for arg := sil.GlobalEffects; arg < args; arg++ {
		if now.Known() && (!old.Known() || old.Of(arg)&^now.Of(arg) != 0 || narrowsPaths(old, now, arg)) {
			return true
		}
	}
	return false
}

// narrowsPaths reports whether a list drops an item on an argument, other than for the same effect on all that it reaches.
func narrowsPaths(old, now sil.Effects, arg int) bool {
	kept := itemsOf(now, arg)
	return slices.ContainsFunc(itemsOf(old, arg), func(item string) bool {
		effect := sil.Effects{Lines: []sil.EffectLine{{Items: []string{item}}}}.All()
		return !slices.Contains(kept, item) && effect&^onPaths(now, arg, "**") != 0
	})
}

func itemsOf(e sil.Effects, arg int) (items []string) {
	for _, line := range e.Lines {
		if line.Arg == arg {
			items = append(items, line.Items...)
		}
	}
	return items
}

// onPaths returns the effects that a list gives an argument on one of some paths. The global line has no paths.
func onPaths(e sil.Effects, arg int, paths ...string) sil.Effect {
	items := slices.DeleteFunc(itemsOf(e, arg), func(item string) bool {
		_, path, _ := strings.Cut(item, " ")
		return arg != sil.GlobalEffects && !slices.Contains(paths, path)
	})
	return sil.Effects{Lines: []sil.EffectLine{{Items: items}}}.All()
}

func newEscapeClaim(old, now sil.Effects) string {
	for _, line := range now.Lines {
		for _, item := range line.Items {
			had := func(l sil.EffectLine) bool { return l.Arg == line.Arg && slices.Contains(l.Items, item) }
			if (strings.HasPrefix(item, "noescape") || strings.HasPrefix(item, "escape")) && !slices.ContainsFunc(old.Lines, had) {
				return item
			}
		}
	}
	return ""
}

// need checks that the lines for args, together, allow an effect.
func (a *audit) need(effect sil.Effect, certain bool, args ...int) {
	paths := []string{"**"}
	if !a.deep {
		paths = append(paths, "v**")
	}
	unconfirmed := effect
	for _, arg := range args {
		effect &^= a.Effects.Of(arg)
		unconfirmed &^= onPaths(a.Effects, arg, paths...)
	}
	if unconfirmed != 0 && effect == 0 && a.open == "" {
		a.open = fmt.Sprintf("the projection paths for %%%d may not cover %s", args[0], site{a.Function.Function, a.at})
	}
	if effect == 0 {
		return
	}
	line := "the global line"
	if args[0] != sil.GlobalEffects {
		line = fmt.Sprintf("the line for %%%d", args[0])
	}
	text := fmt.Sprintf("%s leaves out %s, which %s needs", line, strings.Join(effect.Names(), ", "), site{a.Function.Function, a.at})
	if a.open == "" {
		a.open = text
	}
	// What happens on the way to a trap may not matter to a caller.
	if a.wrong == "" && certain && a.body.exits[a.at.Block.Index] {
		a.wrong, a.wrongAt = text, a.at
	}
}

func (a *audit) global(effect sil.Effect, certain bool) { a.need(effect, certain, sil.GlobalEffects) }

// on checks an effect on a value, or on what an address points to.
func (a *audit) on(v sil.Value, effect sil.Effect, certain bool) {
	t := a.TypeOf(v)
	if trivial := a.Triviality(t.Object()); trivial == sil.Trivial && !a.Layout(t.Object()).NoEscape {
		effect &= onMemory
	} else if trivial != sil.NonTrivial && effect&^onMemory != 0 {
		certain = false
	}
	if effect != 0 {
		a.trace(v, effect, certain, false, map[sil.Value]bool{})
	}
}

// trace charges an effect to everything that v may be or point into.
// Past a load, it may be on the global line instead.
func (a *audit) trace(v sil.Value, effect sil.Effect, certain, loaded bool, seen map[sil.Value]bool) {
	info := &a.Values[v]
	if seen[v] || info.IsUndef() || !info.Type.IsAddress() && a.IsTrivial(info.Type) && !a.Layout(info.Type).NoEscape {
		return
	}
	seen[v] = true
	if def := info.Def; def != nil && !a.deep && leadsIntoObject(def.Op) {
		a.deep = true
		defer func() { a.deep = false }()
	}
	from, known := a.sources(v)
	switch def := info.Def; {
	case def == nil && info.Block.Index == 0:
		lines := []int{slices.Index(info.Block.Args, v)}
		if loaded {
			lines = append(lines, sil.GlobalEffects)
		}
		a.need(effect, certain, lines...)
	case def != nil && (def.Op == sil.OpLoad || def.Op == sil.OpLoadBorrow):
		// swiftc does not list the copy of a loaded value.
		a.trace(def.Args[0], effect&^sil.EffectCopy, certain, true, seen)
	case def != nil && isAllocation(def.Op):
		if loaded {
			// What was stored there may have come from anywhere.
			a.global(effect&onMemory, false)
			a.anywhere(effect)
		}
	case def != nil && def.Op == sil.OpGlobalValue:
		a.global(effect&sil.EffectWrite, false)
	case !known:
		a.global(effect, certain && def != nil && def.Op == sil.OpGlobalAddr)
	}
	for _, u := range from {
		a.trace(u, effect, certain && len(from) == 1, loaded, seen)
	}
}

// anywhere checks that some line allows an effect.
func (a *audit) anywhere(effect sil.Effect) { a.global(effect&^a.Effects.All(), false) }

// leadsIntoObject reports whether an instruction gives the address of something that its operand refers to.
func leadsIntoObject(op sil.Op) bool {
	return op == sil.OpRefElementAddr || op == sil.OpRefTailAddr || op == sil.OpProjectBox || op == sil.OpProjectExistentialBox || op == sil.OpOpenExistentialBox
}

func isAllocation(op sil.Op) bool {
	return op == sil.OpAllocStack || op == sil.OpAllocRef || op == sil.OpAllocRefDynamic || op == sil.OpAllocBox || op == sil.OpAllocExistentialBox
}

// sources returns the values that v is made of or points into, and whether those are all.
func (a *audit) sources(v sil.Value) (from []sil.Value, known bool) {
	def := a.Def(v)
	if def == nil {
		return a.passed(v)
	}
	switch def.Op {
	case sil.OpStruct, sil.OpTuple, sil.OpEnum, sil.OpPartialApply:
		return def.Args, true
	case sil.OpStoreBorrow:
		return def.Args[1:], true
	case sil.OpLoad, sil.OpLoadBorrow, sil.OpGlobalValue, sil.OpValueToBridgeObject, sil.OpFunctionRef:
		return nil, true
	case sil.OpStructExtract, sil.OpTupleExtract, sil.OpDestructureStruct, sil.OpDestructureTuple, sil.OpUncheckedEnumData,
		sil.OpStructElementAddr, sil.OpTupleElementAddr, sil.OpRefElementAddr, sil.OpRefTailAddr, sil.OpProjectBox, sil.OpIndexAddr,
		sil.OpInitEnumDataAddr, sil.OpUncheckedTakeEnumDataAddr, sil.OpInitExistentialAddr, sil.OpOpenExistentialAddr,
		sil.OpProjectExistentialBox, sil.OpOpenExistentialBox, sil.OpBeginAccess, sil.OpUncheckedAddrCast, sil.OpMarkUninitialized,
		sil.OpUpcast, sil.OpUncheckedRefCast, sil.OpUncheckedValueCast, sil.OpUnconditionalCheckedCast, sil.OpInitExistentialRef,
		sil.OpOpenExistentialRef, sil.OpRefToBridgeObject, sil.OpBridgeObjectToRef, sil.OpRefToUnowned, sil.OpEndInitLetRef,
		sil.OpBeginCOWMutation, sil.OpEndCOWMutation, sil.OpDropDeinit, sil.OpBeginDeallocRef,
		sil.OpCopyableToMoveonlywrapper, sil.OpMoveonlywrapperToCopyable:
		return def.Args[:1], true
	}
	if forwards(def.Op) {
		return def.Args[:1], true
	}
	return nil, false
}

// passed returns what the predecessors pass for a block argument.
func (a *audit) passed(v sil.Value) (from []sil.Value, known bool) {
	block := a.Values[v].Block
	known = true
	for _, pred := range a.body.graph.Preds(block.Index) {
		in := a.Blocks[pred].Terminator()
		for i, t := range in.Targets {
			switch {
			case t.Block != block:
			case in.Op == sil.OpBr || in.Op == sil.OpCondBr:
				from = append(from, in.BranchArgs(i)[slices.Index(block.Args, v)])
			case in.Op == sil.OpSwitchEnum || in.Op == sil.OpCheckedCastBr:
				from = append(from, in.Args[0])
			default:
				known = false
			}
		}
	}
	return from, known
}

func (a *audit) instruction(in *sil.Instr) {
	switch in.Op {
	case sil.OpCopyValue, sil.OpExplicitCopyValue, sil.OpStrongRetain, sil.OpRetainValue, sil.OpUnownedRetain, sil.OpUnmanagedRetainValue:
		a.copy(in.Args[0])
	case sil.OpDestroyValue, sil.OpStrongRelease, sil.OpReleaseValue, sil.OpUnownedRelease, sil.OpUnmanagedReleaseValue,
		sil.OpDestroyAddr, sil.OpReleaseValueAddr, sil.OpDestroyNotEscapedClosure:
		a.destroy(in.Args[0])
	case sil.OpLoad, sil.OpLoadBorrow, sil.OpSwitchEnumAddr, sil.OpSelectEnumAddr, sil.OpRetainValueAddr:
		// In swiftc's lists a load [copy] is only a read.
		a.access(in.Args[0], sil.EffectRead)
		if in.Op == sil.OpRetainValueAddr {
			a.anywhere(sil.EffectCopy)
		}
	case sil.OpStore, sil.OpStoreBorrow, sil.OpAssign, sil.OpStoreWeak, sil.OpStoreUnowned:
		a.access(in.Args[1], sil.EffectWrite)
		if in.Has("assign") || in.Op == sil.OpAssign {
			a.destroy(in.Args[1])
		}
	case sil.OpCopyAddr, sil.OpExplicitCopyAddr:
		a.access(in.Args[0], sil.EffectRead)
		if !in.Has("take") {
			a.copy(in.Args[0])
		}
		a.access(in.Args[1], sil.EffectWrite)
		if !in.Has("init") {
			a.destroy(in.Args[1])
		}
	case sil.OpInjectEnumAddr, sil.OpInitExistentialAddr, sil.OpDeinitExistentialAddr:
		a.access(in.Args[0], sil.EffectWrite)
	case sil.OpLoadWeak, sil.OpLoadUnowned:
		a.on(in.Args[0], sil.EffectRead, true)
		a.global(sil.EffectBarrier, true)
	case sil.OpStrongCopyUnownedValue, sil.OpCopyUnownedValue, sil.OpStrongRetainUnowned, sil.OpStrongCopyUnmanagedValue:
		a.anywhere(sil.EffectCopy)
		a.global(sil.EffectBarrier, true)
	case sil.OpIsUnique, sil.OpBeginCOWMutation:
		a.global(sil.EffectDestroy&^a.Effects.All(), true)
	case sil.OpAllocRef, sil.OpAllocRefDynamic, sil.OpAllocBox, sil.OpAllocExistentialBox, sil.OpPartialApply:
		if !in.Has("stack") && !in.Has("on_stack") {
			a.global(sil.EffectAllocate, in.Op != sil.OpPartialApply)
		}
	case sil.OpApply, sil.OpTryApply, sil.OpBeginApply:
		a.call(in)
	case sil.OpBuiltin:
		a.global([...]sil.Effect{
			builtinUnknown: anyEffect, builtinWrites: onMemory | sil.EffectBarrier, builtinReleases: anyEffect &^ sil.EffectAllocate,
		}[builtinClass(in.Symbol)], false)
	case sil.OpCheckedCastAddrBr, sil.OpUnconditionalCheckedCastAddr:
		a.access(in.Args[0], sil.EffectRead)
		a.access(in.Args[1], sil.EffectWrite)
		if !in.Has("copy_on_success") {
			a.destroy(in.Args[0])
		}
	case sil.OpValueMetatype, sil.OpExistentialMetatype:
		if a.TypeOf(in.Args[0]).IsAddress() {
			a.on(in.Args[0], sil.EffectRead, false)
		}
	case sil.OpDeallocRef, sil.OpDeallocPartialRef, sil.OpDeallocBox, sil.OpDeallocExistentialBox:
		if destroysFields(a.Function.Function, in) {
			a.global(anyEffect, false)
		}
		if a.Effects.All()&sil.EffectWrite == 0 {
			a.on(in.Args[0], sil.EffectDestroy, false)
		}
	case sil.OpFixLifetime, sil.OpOpenExistentialAddr:
		if a.TypeOf(in.Args[0]).IsAddress() && a.Effects.Of(sil.GlobalEffects)&sil.EffectRead == 0 {
			a.on(in.Args[0], sil.EffectRead, false)
		}
	case sil.OpUncheckedTakeEnumDataAddr:
		if payloads(a.Layout(a.TypeOf(in.Args[0]).Object())) > 1 {
			a.anywhere(sil.EffectWrite) // it may clear the tag
		}
	case sil.OpAllocGlobal, sil.OpBindMemory, sil.OpRebindMemory:
		a.global(sil.EffectWrite, false)
	case sil.OpHopToExecutor:
		a.global(sil.EffectBarrier, true)
	case sil.OpUnknown, sil.OpTupleAddrConstructor:
		a.global(anyEffect, false)
	}
}

func (a *audit) copy(v sil.Value) {
	if !a.IsTrivial(a.TypeOf(v).Object()) {
		a.on(v, sil.EffectCopy, true)
	}
}

// access checks a load or a store. One of a global, or through a pointer, is a barrier.
func (a *audit) access(address sil.Value, effect sil.Effect) {
	a.on(address, effect, true)
	for range a.Values {
		def := a.Def(address)
		if def == nil {
			return
		}
		if def.Op == sil.OpGlobalAddr || def.Op == sil.OpPointerToAddress {
			a.global(sil.EffectBarrier, def.Op == sil.OpGlobalAddr)
		}
		from, _ := a.sources(address)
		if len(from) == 0 || !a.TypeOf(from[0]).IsAddress() {
			return
		}
		address = from[0]
	}
}

// destroy checks a release, and the deinitializers that it may run.
func (a *audit) destroy(v sil.Value) {
	t := a.TypeOf(v).Object()
	if a.IsTrivial(t) {
		return
	}
	a.on(v, sil.EffectDestroy, true)
	a.anywhere(sil.EffectDestroy)
	a.global(a.deinit(t, 0), false)
}

// deinit returns the global effects of the end of a value.
func (a *audit) deinit(t *sil.Type, depth int) (effect sil.Effect) {
	l := a.Layout(t)
	switch {
	case a.Effects.Of(sil.GlobalEffects) == anyEffect, a.IsTrivial(t), l.Kind == sil.UnownedLayout, l.Kind == sil.WeakLayout:
		return 0
	case l.Deinit, depth == maxDepth:
	case l.Kind == sil.StructLayout, l.Kind == sil.TupleLayout, l.Kind == sil.EnumLayout:
		for _, f := range l.Fields {
			if f.Type != nil && effect != anyEffect {
				effect |= a.deinit(f.Type, depth+1)
			}
		}
		return effect
	case l.Kind == sil.ReferenceLayout && l.Final:
		for _, table := range a.Module.Tables {
			for _, e := range table.Entries {
				if f := a.trusted(e.Function); string(e.Member) == l.Name+".deinit!deallocator" && f != nil && f.Effects.Known() {
					return f.Effects.Of(sil.GlobalEffects)
				}
			}
		}
	}
	return anyEffect
}

// trusted returns the function whose list may be relied on: the target's if that has a check of its own, and else the source's.
func (a *audit) trusted(name string) *sil.Function {
	old, now := a.before.Function(name), a.Module.Function(name)
	if hasBody(now) && (old == nil || old.HasBody()) {
		return now
	}
	return old
}

// call checks what the callee's own list allows.
func (a *audit) call(in *sil.Instr) {
	var f *sil.Function
	if def := origin(a.Function.Function, in.Args[0]); def != nil && def.Op == sil.OpFunctionRef {
		f = a.trusted(def.Symbol)
	}
	// swiftc knows more of the standard library than a file says.
	certain := f != nil && !slices.ContainsFunc(f.Attrs, func(attr string) bool { return strings.HasPrefix(attr, "_semantics") || attr == "global_init" })
	allowed := func(int) sil.Effect { return anyEffect }
	switch {
	case f == nil:
	case f.Effects.Known():
		allowed = f.Effects.Of
	case f.Attrs.Has("readnone"):
		allowed, certain = func(int) sil.Effect { return 0 }, false
	case f.Attrs.Has("readonly"):
		allowed, certain = func(int) sil.Effect { return sil.EffectRead }, false
	case f.Attrs.Has("releasenone"):
		allowed, certain = func(int) sil.Effect { return onMemory }, false
	case f.HasSemantics("programtermination_point"):
		return
	default:
		certain = certain && !f.HasBody() && !isStandard(f.Name)
	}
	a.global(allowed(sil.GlobalEffects), certain)
	for i, v := range in.Args[1:] {
		// [readnone] and [readonly] do not speak of indirect results.
		if args := in.Callee().Arguments(); i < len(args) && args[i].Conv == sil.ConvOut && f != nil && !f.Effects.Known() {
			a.on(v, sil.EffectWrite, false)
		}
		if t := a.TypeOf(v); t.IsAddress() || !a.IsTrivial(t) {
			a.deep = f == nil || !f.Effects.Known() || onPaths(f.Effects, i, "v**") != allowed(i) || len(itemsOf(f.Effects, i)) > len(allowed(i).Names())
			a.on(v, allowed(i)&onArguments, false)
			a.deep = false
		}
	}
}
