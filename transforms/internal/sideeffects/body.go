package sideeffects

import (
	"slices"

	"github.com/assay-tv/assay/ir"
	"github.com/assay-tv/assay/ir/sil"
	"github.com/assay-tv/assay/transforms/internal/rc"
)

// collector gathers the effects of one body.
type collector struct {
	*analysis
	summary
	f       *sil.Function
	graph   *ir.Graph
	sources map[sil.Value]map[source]bool // of the values that have been traced
}

func (a *analysis) summarise(f *sil.Function) summary {
	c := &collector{analysis: a, f: f, graph: f.Graph(), sources: map[sil.Value]map[source]bool{}, summary: summary{args: make([]sil.Effect, len(f.Blocks[0].Args))}}
	for in := range f.Instrs {
		c.instruction(in)
	}
	return c.summary
}

func (c *collector) instruction(in *sil.Instr) {
	switch in.Op {
	case sil.OpApply, sil.OpTryApply, sil.OpBeginApply:
		c.call(in)
		return
	case sil.OpEndApply, sil.OpAbortApply: // counted at the begin_apply
		return
	case sil.OpCopyValue, sil.OpExplicitCopyValue, sil.OpStrongRetain, sil.OpRetainValue, sil.OpUnownedRetain, sil.OpUnmanagedRetainValue:
		c.add(sil.EffectCopy, in.Args[0])
	case sil.OpDestroyValue, sil.OpStrongRelease, sil.OpReleaseValue, sil.OpUnownedRelease, sil.OpUnmanagedReleaseValue, sil.OpDestroyAddr:
		c.destroy(in.Args[0])
	case sil.OpLoad, sil.OpLoadBorrow, sil.OpLoadWeak, sil.OpLoadUnowned, sil.OpSwitchEnumAddr, sil.OpSelectEnumAddr, sil.OpFixLifetime,
		sil.OpOpenExistentialAddr, sil.OpUncheckedTakeEnumDataAddr, sil.OpExistentialMetatype:
		c.add(sil.EffectRead, in.Args[0])
	case sil.OpStore, sil.OpStoreBorrow, sil.OpStoreWeak, sil.OpStoreUnowned, sil.OpAssign, sil.OpCopyAddr, sil.OpExplicitCopyAddr:
		c.store(in)
	case sil.OpInjectEnumAddr, sil.OpInitExistentialAddr, sil.OpDeinitExistentialAddr, sil.OpDeallocRef, sil.OpDeallocBox:
		c.add(sil.EffectWrite, in.Args[0])
	case sil.OpStrongCopyUnownedValue, sil.OpCopyUnownedValue, sil.OpStrongRetainUnowned, sil.OpStrongCopyUnmanagedValue, sil.OpCopyBlock:
		c.global |= sil.EffectCopy
	case sil.OpIsUnique, sil.OpBeginCOWMutation: // so that no caller removes a copy around it
		c.add(sil.EffectRead|sil.EffectDestroy, in.Args[0])
		c.global |= sil.EffectDestroy
	case sil.OpAllocRef, sil.OpAllocRefDynamic, sil.OpAllocBox, sil.OpAllocExistentialBox:
		c.global |= sil.EffectAllocate
	case sil.OpPartialApply:
		c.capture(in)
	case sil.OpDeallocPartialRef: // destroys the properties of subclasses, if there are any
		t := c.f.TypeOf(in.Args[0])
		c.add(sil.EffectWrite, in.Args[0])
		if !c.f.Layout(t).Final || c.f.TypeOf(in.Args[1]).String() != "@thick "+t.String()+".Type" {
			c.global |= rc.Anything
		}
	case sil.OpYield:
		c.global |= rc.Anything
	case sil.OpAllocGlobal, sil.OpBindMemory, sil.OpRebindMemory:
		c.global |= sil.EffectWrite
	default:
		if rc.Effect(c.module, c.f, in)&(sil.EffectWrite|sil.EffectDestroy) != 0 || in.Op == sil.OpRetainValueAddr {
			c.global |= rc.Anything
			c.addAll(onValues, in.Args)
		}
	}
	c.global |= rc.Effect(c.module, c.f, in) & sil.EffectBarrier
}

func (c *collector) store(in *sil.Instr) {
	c.add(sil.EffectWrite, in.Args[1])
	if c.f.TypeOf(in.Args[0]).IsAddress() {
		c.add(sil.EffectRead, in.Args[0])
		if !in.Has("take") {
			c.add(sil.EffectCopy, in.Args[0])
		}
	}
	if rc.Effect(c.module, c.f, in)&sil.EffectDestroy != 0 {
		c.destroy(in.Args[1])
	}
}

func (c *collector) capture(in *sil.Instr) {
	if in.Has("on_stack") {
		return
	}
	c.global |= sil.EffectAllocate
	for _, v := range in.Args {
		if c.f.TypeOf(v).IsAddress() {
			c.add(sil.EffectRead, v)
		}
	}
}

func (c *collector) call(in *sil.Instr) {
	name := rc.CalleeName(c.f, in)
	callee := c.of(name, len(in.Args)-1)
	c.global |= callee.global
	for i, effect := range callee.args {
		v := in.Args[i+1]
		// The callee's effect may reach through references in the argument, which a local can hold too.
		c.add(effect, v)
		if !c.f.IsTrivial(c.f.TypeOf(v).Object()) && c.isLocal(v) {
			c.global |= effect
		}
	}
	if name == "" {
		c.add(onValues, in.Args[0])
	}
}

func (c *collector) isLocal(v sil.Value) (local bool) {
	c.origins(v, func(o origin, _ int) { local = local || o == fromLocal })
	return local
}

// destroy adds the effects of giving up v, or the content of address v, and of the deinits that may run.
func (c *collector) destroy(v sil.Value) {
	t := c.f.TypeOf(v)
	if c.f.IsTrivial(t.Object()) {
		return
	}
	onValue, global := c.deinit(t.Object(), 0)
	if t.IsAddress() {
		onValue |= sil.EffectRead | sil.EffectWrite
	}
	c.add(onValue|sil.EffectDestroy, v)
	c.global |= global
	if c.isLocal(v) {
		c.global |= onValue | sil.EffectDestroy
	}
}

// deinit returns what the end of a value of type t does to that value, and to everything else.
func (c *collector) deinit(t *sil.Type, depth int) (onValue, global sil.Effect) {
	const maxDepth = 8
	l := c.f.Layout(t)
	switch {
	case c.f.IsTrivial(t), l.Kind == sil.UnownedLayout, l.Kind == sil.WeakLayout:
		return 0, 0
	case l.Deinit || depth > maxDepth:
	case l.Kind == sil.ReferenceLayout && l.Final:
		s := c.of(c.deinits[l.Name], 1)
		return s.args[0], s.global
	case l.Kind == sil.StructLayout, l.Kind == sil.TupleLayout, l.Kind == sil.EnumLayout:
		for _, field := range l.Fields {
			if field.Type != nil && global != rc.Anything {
				v, g := c.deinit(field.Type, depth+1)
				onValue, global = onValue|v, global|g
			}
		}
		return onValue, global
	}
	return 0, rc.Anything
}

func (c *collector) addAll(effect sil.Effect, values []sil.Value) {
	for _, v := range values {
		c.add(effect, v)
	}
}

// add charges an effect on v to the arguments that v comes from, or else to the global line.
func (c *collector) add(effect sil.Effect, v sil.Value) {
	t := c.f.TypeOf(v)
	if c.f.IsTrivial(t.Object()) {
		effect &= sil.EffectRead | sil.EffectWrite
		if !t.IsAddress() {
			return
		}
	}
	c.origins(v, func(o origin, arg int) {
		switch {
		case o == fromArgument:
			c.args[arg] |= effect
		case o == fromElsewhere, effect&sil.EffectCopy != 0 && t.IsAddress():
			c.global |= effect
		}
	})
}

// origin is a place that a value or address may come from.
type origin uint8

const (
	fromArgument origin = iota
	fromLocal           // an allocation of this call
	fromElsewhere
)

// origins visits everything that v may be, or point into.
func (c *collector) origins(v sil.Value, visit func(o origin, arg int)) {
	if _, ok := c.sources[v]; !ok {
		found := map[source]bool{}
		c.trace(v, func(o origin, arg int) { found[source{o, arg}] = true })
		c.sources[v] = found
	}
	for s := range c.sources[v] {
		visit(s.origin, s.arg)
	}
}

// source is an origin and, for an argument, its index.
type source struct {
	origin
	arg int
}

func (c *collector) trace(v sil.Value, visit func(o origin, arg int)) {
	seen := map[sil.Value]bool{}
	for work := []sil.Value{v}; len(work) > 0; work = work[1:] {
		v := work[0]
		if known, ok := c.sources[v]; ok {
			for s := range known {
				visit(s.origin, s.arg)
			}
			continue
		}
		info := &c.f.Values[v]
		if seen[v] || info.IsUndef() || !info.Type.IsAddress() && c.f.IsTrivial(info.Type) && !c.f.Layout(info.Type).NoEscape {
			continue
		}
		seen[v] = true
		switch def := info.Def; {
		case def == nil && info.Block.Index == 0:
			visit(fromArgument, slices.Index(info.Block.Args, v))
		case def == nil:
			passed, known := c.passedTo(v)
			work = append(work, passed...)
			if !known {
				visit(fromElsewhere, 0)
			}
		case def.Op == sil.OpAllocStack, def.Op == sil.OpAllocRef, def.Op == sil.OpAllocRefDynamic, def.Op == sil.OpAllocBox,
			def.Op == sil.OpAllocExistentialBox:
			visit(fromLocal, 0)
		case def.Op == sil.OpLoad, def.Op == sil.OpLoadBorrow: // the function may have stored anything there
			visit(fromElsewhere, 0)
			work = append(work, def.Args[0])
		case def.Op == sil.OpStoreBorrow, def.Op == sil.OpPartialApply, passesOn(def):
			work = append(work, def.Args...)
		default:
			visit(fromElsewhere, 0)
		}
	}
}

// passesOn reports whether the results of in are, hold or point into its operands.
func passesOn(in *sil.Instr) bool {
	switch in.Op {
	case sil.OpStruct, sil.OpTuple, sil.OpEnum, sil.OpThinToThickFunction, sil.OpCopyValue, sil.OpExplicitCopyValue, sil.OpMoveValue,
		sil.OpBeginBorrow, sil.OpBorrowed, sil.OpProjectBox, sil.OpProjectExistentialBox, sil.OpRefToUnowned, sil.OpEndInitLetRef,
		sil.OpBeginCOWMutation, sil.OpEndCOWMutation, sil.OpUncheckedOwnershipConversion, sil.OpConvertEscapeToNoescape, sil.OpDropDeinit:
		return true
	}
	u := sil.Operand{Instr: in}
	return len(in.Args) > 0 && (u.Forwards() || u.NeedsGuaranteed() || rc.IsAddressProjection(in))
}

// passedTo returns the values that flow into a block argument, and whether those are all.
func (c *collector) passedTo(arg sil.Value) (passed []sil.Value, known bool) {
	home := c.f.Values[arg].Block
	known = true
	for _, b := range slices.Compact(slices.Clone(c.graph.Preds(home.Index))) {
		term := c.f.Blocks[b].Terminator()
		for i, t := range term.Targets {
			switch {
			case t.Block != home:
			case term.Op == sil.OpBr || term.Op == sil.OpCondBr:
				passed = append(passed, term.BranchArgs(i)[slices.Index(home.Args, arg)])
			case term.Op == sil.OpSwitchEnum || term.Op == sil.OpCheckedCastBr:
				passed = append(passed, term.Args[0])
			default:
				known = false
			}
		}
	}
	return passed, known
}
