package lockstep

import (
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/ir/llvm/callsite"
)

// operandsRefine reports whether the target's anchor does what the source's does, and promises no more.
func (p *proof) operandsRefine(n *node) bool {
	s, t, at := n.src, n.tgt, point{node: n}
	switch {
	case s == nil:
		return true
	case s.Op == llvm.OpBr && n.crossed:
		return p.refines(at, p.not(p.src.expr(s.Args[0])), p.tgt.expr(t.Args[0]))
	case s.Op == llvm.OpBr || s.Op == llvm.OpSwitch:
		return p.refines(at, p.src.expr(s.Args[0]), p.tgt.expr(t.Args[0]))
	case !p.sameOperation(s, t) || !p.keepsMetadata(s, t) || s.Call != nil && !p.sameCall(s, t):
		return false
	}
	if s.Op == llvm.OpRet && len(s.Args) > 0 && !p.meets(at, s.Args[0], t.Args[0], p.src.RetAttrs, p.tgt.RetAttrs) {
		return false
	}
	for i := range s.Args {
		if s.Call != nil && !p.meets(at, s.Args[i], t.Args[i], callsite.ArgumentAttrs(s, i),
			slices.DeleteFunc(slices.Clone(callsite.ArgumentAttrs(t, i)), func(a llvm.Attr) bool { return p.isEvident(t, i, a) })) {
			return false
		}
	}
	ours, theirs := slices.Collect(s.Operands()), slices.Collect(t.Operands())
	return slices.EqualFunc(ours, theirs, func(x, y *llvm.Value) bool { return p.refines(at, p.src.expr(*x), p.tgt.expr(*y)) })
}

// ValueAttrs are the attributes of an argument or a result that the target may add, if the value meets them.
func ValueAttrs() []llvm.AttrKind {
	return []llvm.AttrKind{llvm.AttrNoUndef, llvm.AttrNonNull, llvm.AttrRange, llvm.AttrNoFPClass}
}

func valueAttrs(attrs llvm.Attrs) llvm.Attrs {
	return slices.DeleteFunc(slices.Clone(attrs), func(a llvm.Attr) bool { return !slices.Contains(ValueAttrs(), a.Kind) })
}

// meets reports whether a value under the target's attributes refines the value under the source's.
func (p *proof) meets(at point, v, w llvm.Value, ours, theirs llvm.Attrs) bool {
	ours = valueAttrs(ours)
	added := slices.DeleteFunc(valueAttrs(theirs), func(a llvm.Attr) bool {
		return slices.ContainsFunc(ours, func(b llvm.Attr) bool { return a.String() == b.String() })
	})
	if len(added) == 0 {
		return true
	}
	under := func(x *expr, attrs llvm.Attrs) *expr {
		sig := &llvm.Type{Kind: llvm.TypeFunc, Elem: x.typ, Fields: []*llvm.Type{x.typ}}
		identity := &llvm.Function{Symbol: llvm.Symbol{Name: "llvm.ssa.copy", Typ: llvm.PointerType(0)}, Sig: sig}
		return p.apply(&llvm.Instr{Op: llvm.OpCall, Typ: x.typ, Args: []llvm.Value{v}, Call: &llvm.Call{Callee: identity, Sig: sig, ArgAttrs: []llvm.Attrs{attrs}}}, x)
	}
	x, y := p.src.expr(v), p.tgt.expr(w)
	if added.Has(llvm.AttrNoUndef) {
		// Even poison in the source does not excuse this, and what refines a defined value is defined.
		// Every attribute that gives poison now makes the run undefined, whether it is new or not.
		all := valueAttrs(theirs)
		if align := theirs.Get(llvm.AttrAlign); align != nil && !theirs.Has(llvm.AttrByVal) {
			all = append(all, *align)
		}
		return !y.typ.IsAggregate() && p.isDefined(at, x, func(x *expr) *expr { return under(x, all) })
	}
	return p.refines(at, x, under(y, added)) || len(ours) > 0 && p.lemma(claim{at, under(x, ours), under(y, added), true})
}

func (p *proof) sameOperation(s, t *llvm.Instr) bool {
	const free = llvm.Tail | llvm.NoTail
	if s.RMW != t.RMW || s.Ordering != t.Ordering || s.FailureOrdering != t.FailureOrdering || s.SyncScope != t.SyncScope || s.Pred != t.Pred ||
		s.Flags&^free != t.Flags&^free || layoutOf(s.ElemType) != layoutOf(t.ElemType) || !slices.Equal(s.Indices, t.Indices) {
		return false
	}
	if t.Flags.Has(llvm.Tail) && !s.Flags.Has(llvm.Tail) && callsite.HasStack(p.tgt.Function) || s.Flags.Has(llvm.NoTail) && !t.Flags.Has(llvm.NoTail) {
		return false
	}
	switch s.Op {
	case llvm.OpAlloca:
		return p.alignOf(t) >= p.alignOf(s) && (p.src.startsDead[s] || !p.tgt.startsDead[t])
	case llvm.OpLoad, llvm.OpStore:
		return p.alignOf(t) <= p.alignOf(s)
	}
	return s.Align == t.Align
}

func (p *proof) alignOf(in *llvm.Instr) uint64 { return p.src.Parent.Layout.AccessAlign(in) }

// keepsMetadata reports whether the source has each attachment of the target.
func (p *proof) keepsMetadata(s, t *llvm.Instr) bool {
	return !slices.ContainsFunc(meaningful(t), func(a llvm.Attachment) bool {
		ours := s.Metadata.Get(a.Kind)
		return ours == nil || !p.SameNode(a.Kind, ours, a.Node)
	})
}

// droppable are the attributes of a call that only make runs undefined or results poison.
var droppable = []llvm.AttrKind{
	llvm.AttrNoUndef, llvm.AttrNonNull, llvm.AttrRange, llvm.AttrNoFPClass, llvm.AttrDereferenceable, llvm.AttrDereferenceableOrNull,
	llvm.AttrNoUnwind, llvm.AttrWillReturn, llvm.AttrReadOnly, llvm.AttrWriteOnly, llvm.AttrNoCapture, llvm.AttrCaptures,
}

func (p *proof) sameCall(s, t *llvm.Instr) bool {
	x, y := s.Call, t.Call
	within := func(ours, theirs llvm.Attrs, evident func(llvm.Attr) bool) bool {
		lacks := func(list llvm.Attrs, a llvm.Attr) bool {
			return !slices.ContainsFunc(list, func(b llvm.Attr) bool {
				return a.Kind == b.Kind && a.String() == b.String() && layoutOf(a.Type) == layoutOf(b.Type)
			})
		}
		return !slices.ContainsFunc(theirs, func(a llvm.Attr) bool { return lacks(ours, a) && !evident(a) }) &&
			!slices.ContainsFunc(ours.Without(droppable...), func(a llvm.Attr) bool { return lacks(theirs, a) && !evident(a) })
	}
	// llvm.is.constant asks about the spelling of its operand, and not about its value.
	if callsite.Intrinsic(s) == "is.constant" && !slices.EqualFunc(s.Args, t.Args, p.SameValue) {
		return false
	}
	// A lifetime marker of poison does nothing, which no other marker refines.
	if isLifetime(s) && p.src.expr(s.Args[len(s.Args)-1]).kind == fixed && !slices.EqualFunc(s.Args, t.Args, p.SameValue) {
		return false
	}
	never := func(llvm.Attr) bool { return false }
	for i := range s.Args {
		if !within(x.ArgAttrs[i], y.ArgAttrs[i], func(a llvm.Attr) bool { return slices.Contains(ValueAttrs(), a.Kind) || p.isEvident(t, i, a) }) {
			return false
		}
	}
	return x.Sig.Equal(y.Sig) && x.CallConv == y.CallConv && x.ForwardsAll == y.ForwardsAll && within(x.RetAttrs, y.RetAttrs, never) &&
		within(x.Attrs, y.Attrs, func(a llvm.Attr) bool {
			return a.Kind == llvm.AttrCold || a.Kind == llvm.AttrNoUnwind && t.Op == llvm.OpCall && p.src.Attrs.Has(a.Kind)
		}) &&
		slices.EqualFunc(x.Bundles, y.Bundles, func(a, b llvm.Bundle) bool { return a.Tag == b.Tag && len(a.Args) == len(b.Args) })
}

// isEvident reports whether an attribute of one of the target's arguments says nothing new.
func (p *proof) isEvident(call *llvm.Instr, i int, a llvm.Attr) bool {
	arg := p.tgt.expr(call.Args[i])
	if !arg.typ.IsPointer() || arg.typ.AddrSpace != 0 || p.tgt.Attrs.Has(llvm.AttrNullPointerIsValid) {
		return false
	}
	accessed := uint64(0)
	if call.IsSimpleTransfer() {
		if c := p.tgt.expr(call.Args[2]).constant(llvm.ConstInt); c != nil && c.Int.IsUint64() {
			accessed = c.Int.Uint64()
		}
	}
	g, isGlobal := arg.value.(*llvm.Global)
	isGlobal = isGlobal && g.Kind == llvm.GlobalVariable && g.Linkage != llvm.LinkExternWeak && g.Metadata.Get("absolute_symbol") == nil
	// noundef and dereferenceable make it undefined behaviour, and no longer poison, to break align.
	aligned := true
	if align := callsite.ArgumentAttrs(call, i).Get(llvm.AttrAlign); align != nil && accessed == 0 {
		aligned = align.Int == 1 || isGlobal && align.Int <= g.Align || isAlloca(arg) && align.Int <= p.alignOf(arg.instr())
	}
	switch a.Kind {
	case llvm.AttrNoUndef:
		return aligned && (accessed > 0 || isGlobal || isAlloca(arg))
	case llvm.AttrNonNull:
		for arg.is(llvm.OpGetElementPtr) && arg.op.Flags.Has(llvm.InBounds) {
			arg = arg.args[0]
		}
		_, isFunction := arg.value.(*llvm.Function)
		return accessed > 0 || isGlobal || isAlloca(arg) || isFunction && !arg.value.(*llvm.Function).IsDeclaration()
	case llvm.AttrDereferenceable:
		return a.Int <= accessed || aligned && isGlobal && g.Init != nil && !g.IsInterposable() && a.Int <= g.Parent.Layout.AllocSize(g.ValueType)
	}
	return false
}

func isAlloca(x *expr) bool { return x.kind == state && x.instr().Op == llvm.OpAlloca }

// isSafe reports whether, on an edge, the target risks only what the source does.
func (p *proof) isSafe(e *edge) bool {
	if e.to == nil {
		return true
	}
	at := point{e.from, e}
	for _, d := range e.tgt.deeds {
		i := p.firstMatch(len(e.src.deeds), func(i int, lenient bool) bool { return p.covers(at, e.src.deeds[i], d, lenient) })
		switch {
		case i >= 0:
		case d.in.Op != llvm.OpLoad || len(meaningful(d.in)) > 1 || len(meaningful(d.in)) == 1 && d.in.Metadata.Get("tbaa") == nil:
			return false
		case !p.willLoad(e, d) && !p.hasLoaded(at, d, 0):
			return false
		}
	}
	return true
}

// firstMatch returns an index that passes a test, without lemmas if possible, or -1.
func (p *proof) firstMatch(n int, test func(i int, lenient bool) bool) int {
	for _, lenient := range [...]bool{false, true} {
		for i := range n {
			if test(i, lenient) {
				return i
			}
		}
	}
	return -1
}

// covers reports whether the target's deed is defined if the source's is.
func (p *proof) covers(at point, ours, theirs deed, lenient bool) bool {
	s, t := ours.in, theirs.in
	holds := func(x, y *expr) bool { return p.holds(claim{at, x, y, lenient}, 0) }
	switch {
	case t.Op == llvm.OpLoad:
		return s.Op == llvm.OpLoad && s.Typ.Equal(t.Typ) && p.alignOf(t) <= p.alignOf(s) && holds(ours.value, theirs.value) && p.keepsMetadata(s, t)
	case t.Op == llvm.OpBr:
		return s.Op == llvm.OpBr && (holds(ours.value, theirs.value) || holds(p.not(ours.value), theirs.value))
	}
	x, y := ours.value, theirs.value
	signed := func(op llvm.Op) bool { return op == llvm.OpSDiv || op == llvm.OpSRem }
	return mayTrap(s) && holds(x.args[1], y.args[1]) && (!signed(t.Op) || signed(s.Op) && holds(x.args[0], y.args[0]))
}

// willLoad reports whether the source is sure to make a load after the edge, with only stores in between.
func (p *proof) willLoad(e *edge, d deed) bool {
	const farthest = 8
	var earlier []*stretch
	for s := e.src; s.end != nil && s.end.Op == llvm.OpStore && isPlainAccess(s.end) && len(earlier) < farthest; {
		earlier, s = append(earlier, s), p.walk(p.src, s.end, 0)
		for _, next := range s.deeds {
			for _, before := range slices.Backward(earlier) {
				if next.value = p.beforeAnchor(p.src, before.end, next.value); next.value == nil {
					break
				}
				next.value = before.atEnd(next.value)
			}
			if next.value != nil && p.covers(point{e.from, e}, next, d, true) {
				return true
			}
		}
	}
	return false
}

// hasLoaded reports whether, on every way to a point, the source has made a load since anything could last be freed.
func (p *proof) hasLoaded(at point, d deed, changes int) bool {
	n := at.node
	if n.src == nil || n.src.Call != nil || n.src.Op != llvm.OpStore && !n.src.Op.IsTerminator() || n.src.Ordering != llvm.NotAtomic || changes > maxChanges {
		return false
	}
	if d.value = p.beforeAnchor(p.tgt, n.tgt, d.value); d.value == nil {
		return false
	}
	return p.assuming(goal{claim{point{node: n}, p.tgt.expr(d.in), d.value, true}, alreadyReads}, func() bool {
		return !slices.ContainsFunc(n.in, func(e *edge) bool {
			start, earlier := point{e.from, e}, deed{d.in, e.tgt.atEnd(d.value)}
			covered := p.firstMatch(len(e.src.deeds), func(i int, lenient bool) bool { return p.covers(start, e.src.deeds[i], earlier, lenient) }) >= 0
			return !covered && !p.hasLoaded(start, earlier, changes+count(earlier.value != d.value))
		})
	})
}

func count(happened bool) int {
	if happened {
		return 1
	}
	return 0
}

// isDefined reports whether a value of the source, under attributes that include noundef, is never undefined behaviour.
func (p *proof) isDefined(at point, x *expr, under func(*expr) *expr) bool {
	seen := map[*expr]bool{}
	var defined func(x *expr, facts bool) bool
	defined = func(x *expr, facts bool) bool {
		if phi := x.instr(); x.kind == state && phi.Op == llvm.OpPhi && phi.Parent != nil {
			again := seen[x]
			seen[x] = true
			return again || !slices.ContainsFunc(phi.Blocks, func(b *llvm.Block) bool {
				return p.src.graph.Reachable(b.Index) && !defined(p.src.expr(phi.Incoming(b)), false)
			})
		}
		x = p.src.unfold(x, map[*expr]*expr{})
		pool := parts(lemmaDepth, x)
		var known []*expr
		if facts {
			known = p.factsAbout(at, pool)
			pool = parts(lemmaDepth, append([]*expr{x}, known...)...)
		}
		return len(pool) <= lemmaSize && p.decide(statement{inputs: p.inputsOf(pool, func(*expr) bool { return false }), facts: known, x: x, y: under(x), looks: 2})
	}
	return defined(x, true)
}
