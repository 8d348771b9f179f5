package raise

import (
	"slices"

	"github.com/assay-tv/assay/ir/sil"
	"github.com/assay-tv/assay/transforms/internal/ossa"
	"github.com/assay-tv/assay/transforms/internal/rc"
	"github.com/assay-tv/assay/transforms/internal/siledit"
)

// annotator gives every value an ownership: guaranteed if it comes from a guaranteed
// argument, else owned. Lifetimes are left open, with a destroy where each release was.
type annotator struct {
	*siledit.Editor
	balance *balance
	lent    map[sil.Value]bool // the guaranteed values
	scopes  []sil.Value        // borrow scopes that still need their ends, outermost first
	copied  []*sil.Instr       // copies that are to take over the uses of their operand
}

func (a *annotator) annotate() {
	for _, i := range a.balance.Graph.Order() {
		b := a.F.Blocks[i]
		a.arguments(b)
		for _, in := range b.Instrs {
			a.instruction(in)
		}
	}
	a.Commit()
	uses := a.F.Uses()
	for _, c := range a.copied {
		for _, u := range uses[c.Args[0]] {
			if u.Instr != c {
				u.Instr.Args[u.Index] = c.Results[0]
			}
		}
	}
}

// isManaged reports whether v has ownership.
func (a *annotator) isManaged(v sil.Value) bool {
	t := a.F.TypeOf(v)
	return !a.F.Values[v].IsUndef() && (!a.F.IsTrivial(t) || a.F.Layout(t).NoEscape)
}

// own makes a copy of v stand for it from its definition on.
func (a *annotator) own(v sil.Value) {
	if a.isManaged(v) {
		c, _ := siledit.Like(a.F, sil.OpCopyValue, v)
		a.AtDefinition(v, c)
		a.copied = append(a.copied, c)
	}
}

func (a *annotator) arguments(b *sil.Block) {
	term, edge := a.balance.SoleEntry(b)
	forwards := term != nil && (term.Op == sil.OpSwitchEnum || term.Op == sil.OpCheckedCastBr)
	if forwards && len(b.Args) == 0 {
		if t := a.passedType(term, edge); t != nil {
			b.Args = []sil.Value{a.F.NewValue(t)}
			a.F.Values[b.Args[0]].Block = b
		}
	}
	for _, v := range b.Args {
		kind := sil.Owned
		switch {
		case !a.isManaged(v):
			kind = sil.NoOwnership
		case b.Index == 0 || term != nil && term.Op == sil.OpTryApply:
			kind = a.balance.Arrives(v)
		case forwards && a.lent[term.Args[0]]:
			kind = sil.Guaranteed
		}
		siledit.SetOwnership(a.F, v, kind)
		a.lent[v] = kind == sil.Guaranteed
		if kind == sil.Unowned {
			a.own(v)
		}
	}
}

// passedType returns the type of what a switch or cast gives to a successor, or nil.
func (a *annotator) passedType(term *sil.Instr, edge int) *sil.Type {
	operand := a.F.TypeOf(term.Args[0])
	switch {
	case term.Op == sil.OpCheckedCastBr && edge == 0:
		return term.Types[len(term.Types)-1]
	case term.Case(edge) == "":
		return operand
	}
	if l := a.F.Layout(operand); l.Field(term.Case(edge)) >= 0 {
		return l.Fields[l.Field(term.Case(edge))].Type
	}
	return nil
}

func (a *annotator) instruction(in *sil.Instr) {
	switch {
	case rc.IsRetain(in):
		a.Remove(in)
	case rc.IsRelease(in), in.Op == sil.OpReleaseValue, in.Op == sil.OpDeallocStack && !a.F.TypeOf(in.Args[0]).IsAddress():
		siledit.Requalify(in, sil.OpDestroyValue)
		if a.F.Layout(a.F.TypeOf(in.Args[0])).NoEscape {
			in.Args[0] = a.lastMark(in.Args[0])
		}
	case in.Op == sil.OpLoad && a.balance.brings[in.Results[0]]:
		siledit.Requalify(in, sil.OpLoad, "take")
	case in.Op == sil.OpLoad && a.F.IsNoCopy(a.F.TypeOf(in.Results[0])):
		siledit.Requalify(in, sil.OpLoadBorrow)
		a.lent[in.Results[0]], a.scopes = true, append(a.scopes, in.Results[0])
	case in.Op == sil.OpLoad:
		siledit.Requalify(in, sil.OpLoad, a.qualifier(in.Results[0], "copy"))
	case in.Op == sil.OpStore && a.balance.borrows[in]:
		a.lendToSlot(in)
	case in.Op == sil.OpStore:
		siledit.Requalify(in, sil.OpStore, a.qualifier(in.Args[0], "init"))
	case in.Op == sil.OpReturn:
		a.adoptSelf(in)
	case in.Op == sil.OpDeallocRef:
		a.abandonSelf(in)
	case ossa.CastNeedsOwned(a.F, in) && a.lent[in.Args[0]]:
		ossa.CopyOperand(a.Editor, sil.Operand{Instr: in})
	case len(in.Args) > 0 && (sil.Operand{Instr: in}).NeedsGuaranteed(), in.Op == sil.OpProjectBox:
		a.project(in)
	case len(in.Args) > 0 && (sil.Operand{Instr: in}).Forwards():
		a.forward(in)
		if !slices.ContainsFunc(in.Args, a.isManaged) {
			a.ownResults(in)
		}
	default:
		a.ownResults(in)
	}
}

// ownResults gives a count to the results of in that arrive without one.
func (a *annotator) ownResults(in *sil.Instr) {
	for _, v := range in.Results {
		switch key := a.balance.Of(v); {
		case in.Op == sil.OpValueToBridgeObject, in.Op == sil.OpGlobalValue:
			a.own(v) // it is not counted, but Swift 6.0 takes it for @unowned
		case len(key) == 0 || a.balance.Root(key[0]) != v || a.balance.Arrives(v) == sil.Owned:
		case in.Op == sil.OpApply: // with ownership, a call retains its unowned result
			a.After(in, siledit.Do(sil.OpDestroyValue, v))
		default:
			a.own(v)
		}
	}
}

func (a *annotator) qualifier(v sil.Value, managed string) string {
	if t := a.F.TypeOf(v); a.F.IsTrivial(t) && !a.F.Layout(t).NoEscape {
		return "trivial"
	}
	return managed
}

// lastMark follows an on-stack closure through the mark_dependence instructions that forward it.
func (a *annotator) lastMark(closure sil.Value) sil.Value {
	for _, u := range a.balance.uses[closure] {
		if u.Instr.Op == sil.OpMarkDependence && u.Index == 0 {
			return a.lastMark(u.Instr.Results[0])
		}
	}
	return closure
}

// borrow returns a guaranteed form of v for in, in a new scope if v is owned.
func (a *annotator) borrow(in *sil.Instr, v sil.Value) sil.Value {
	if a.lent[v] || !a.isManaged(v) {
		return v
	}
	begin, scope := siledit.Like(a.F, sil.OpBeginBorrow, v)
	a.Before(in, begin)
	a.scopes = append(a.scopes, scope)
	return scope
}

func (a *annotator) project(in *sil.Instr) {
	if whole := in.Args[0]; a.lent[whole] {
		a.lent[in.Results[0]] = true
	} else {
		in.Args[0] = a.borrow(in, whole)
		a.own(in.Results[0])
	}
}

// forward lets an aggregate or cast of guaranteed values be guaranteed. Beside an owned one, they are copied.
func (a *annotator) forward(in *sil.Instr) {
	var lent []int
	owned := false
	for i, v := range in.Args {
		switch {
		case !(sil.Operand{Instr: in, Index: i}).Forwards() || !a.isManaged(v):
		case a.lent[v]:
			lent = append(lent, i)
		default:
			owned = true
		}
	}
	for _, v := range in.Results {
		a.lent[v] = !owned && len(lent) > 0
	}
	for _, i := range lent {
		if owned {
			c, v := siledit.Like(a.F, sil.OpCopyValue, in.Args[i])
			a.Before(in, c)
			in.Args[i] = v
		}
	}
}

func (a *annotator) lendToSlot(store *sil.Instr) {
	slot := store.Args[1]
	store.Args[0] = a.borrow(store, store.Args[0])
	store.Results = []sil.Value{a.F.NewValue(a.F.TypeOf(slot))}
	siledit.Requalify(store, sil.OpStoreBorrow)
	a.scopes = append(a.scopes, store.Results[0])
	for _, u := range a.balance.uses[slot] {
		if u.Instr != store && u.Instr.Op != sil.OpDeallocStack && u.Instr.Op != sil.OpDebugValue {
			u.Instr.Args[u.Index] = store.Results[0]
		}
	}
}

func (a *annotator) adoptSelf(ret *sil.Instr) {
	if args := a.F.Blocks[0].Args; len(args) == 1 && a.balance.adopted[args[0]] {
		convert, v := siledit.Like(a.F, sil.OpUncheckedOwnershipConversion, ret.Args[0])
		convert.Attrs = sil.Attrs{sil.Guaranteed.String(), sil.Owned.String()}
		a.Before(ret, convert)
		ret.Args[0] = v
	}
}

func (a *annotator) abandonSelf(dealloc *sil.Instr) {
	if args := a.F.Blocks[0].Args; len(args) == 1 && a.balance.abandoned[args[0]] {
		a.Before(dealloc, siledit.Do(sil.OpEndLifetime, args[0]))
	}
}
