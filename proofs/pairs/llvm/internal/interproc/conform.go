package interproc

import (
	"math/big"
	"slices"

	"github.com/aymanbagabas/go-udiff/lcs"

	"github.com/assay-tv/assay/internal/lists"
	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/ir/llvm/callsite"
	exec "github.com/assay-tv/assay/semantics/llvm"
)

// conform spells each instruction of the source like its counterpart in the target, where that
// drops a promise or repeats one. The source can only become more defined, so a wrong counterpart costs at most the proof.
func (w *rewriting) conform() {
	// This attribute grows to that of an inlined callee. It is only a hint unless wide vectors are passed.
	passesWide := passesWideVector(w.src.Parent, w.src.Sig) || w.src.HasInstr(func(in *llvm.Instr) bool {
		return in.Call != nil && callsite.Intrinsic(in) == "" && passesWideVector(w.src.Parent, in.Call.Sig)
	})
	if width, ok := w.tgt.Attrs.Lookup(vectorWidthHint); ok && !passesWide {
		w.src.Attrs = w.src.Attrs.With(llvm.Attr{Kind: llvm.AttrString, Key: vectorWidthHint, Str: width})
	}
	if !w.tgt.Attrs.Has(llvm.AttrMustProgress) {
		w.src.Attrs = w.src.Attrs.Without(llvm.AttrMustProgress)
	}
	for _, pair := range counterparts(w.src.Function, w.tgt.Function) {
		ours, theirs := pair[0], pair[1]
		if ours.Call != nil {
			w.conformCall(ours, theirs)
		}
		conformScopes(ours, theirs, "alias.scope")
		conformScopes(ours, theirs, "noalias")
		rank := func(a llvm.Attachment) int {
			return slices.IndexFunc(theirs.Metadata, func(b llvm.Attachment) bool { return a.Kind == b.Kind })
		}
		slices.SortStableFunc(ours.Metadata, func(a, b llvm.Attachment) int { return rank(a) - rank(b) })
	}
}

const vectorWidthHint = "min-legal-vector-width"

// counterparts pairs the instructions of two functions as diff pairs lines. Those of a pair have the same opcode, types and callee.
func counterparts(f, g *llvm.Function) (pairs [][2]*llvm.Instr) {
	key := func(in *llvm.Instr) string {
		text := in.Op.String() + " " + in.Typ.String() + " " + calleeOf(in)
		for _, arg := range in.Args {
			text += " " + arg.Type().String()
		}
		return text
	}
	ours, theirs := slices.Collect(f.Instrs()), slices.Collect(g.Instrs())
	i, k := 0, 0
	end := lcs.Diff{Start: len(ours), End: len(ours)}
	for _, d := range append(lcs.DiffLines(lists.Map(ours, key), lists.Map(theirs, key)), end) {
		for ; i < d.Start; i, k = i+1, k+1 {
			pairs = append(pairs, [2]*llvm.Instr{ours[i], theirs[k]})
		}
		i, k = d.End, d.ReplEnd
	}
	return pairs
}

func (w *rewriting) conformCall(ours, theirs *llvm.Instr) {
	// The markers that inlining adds have no declaration yet.
	if f := ours.Callee(); f != nil && f.Parent == nil && f.Sig.Equal(theirs.Call.Sig) {
		if declared := w.src.Parent.Func(theirs.Callee().Name); declared != nil {
			ours.Call.Callee = declared
		} else if isPlainMarker(theirs.Callee()) {
			ours.Call.Callee = theirs.Callee()
		}
	}
	if callsite.Intrinsic(ours) == "assume" && theirs.Args[0].Ref() == "true" {
		w.src.dropAssumption(ours)
	}
	c, d := ours.Call, theirs.Call
	if d.Attrs.Has(llvm.AttrNoUnwind) && callsite.Has(ours, llvm.AttrNoUnwind) {
		c.Attrs = c.Attrs.With(llvm.Attr{Kind: llvm.AttrNoUnwind})
	}
	c.RetAttrs = conformed(c.RetAttrs, d.RetAttrs, callsite.ResultAttrs(ours))
	for i, arg := range ours.Args {
		if callsite.Intrinsic(ours) != "" && !ours.Traits().HasAny(llvm.Transfers) && c.ArgAttrs[i].Has(llvm.AttrAlign) {
			continue // the alignment may say how the intrinsic accesses memory
		}
		c.ArgAttrs[i] = conformed(c.ArgAttrs[i], d.ArgAttrs[i], slices.Concat(callsite.ArgumentAttrs(ours, i), attrsOfSlot(arg)))
	}
}

// dropAssumption makes a call of llvm.assume say nothing, and deletes its comparison if nothing else uses that.
func (b *body) dropAssumption(call *llvm.Instr) {
	test, _ := call.Args[0].(*llvm.Instr)
	call.Args[0] = llvm.IntConst(llvm.IntType(1), big.NewInt(1))
	if test != nil && test.Op == llvm.OpICmp && len(users(b.Function, test)) == 0 {
		b.remove(func(in *llvm.Instr) bool { return in == test })
	}
}

// isPlainMarker reports whether a declaration of an intrinsic that marks a lifetime, a scope or an assumption says only what is true of it.
func isPlainMarker(f *llvm.Function) bool {
	var usual llvm.MemoryEffects
	switch f.Intrinsic() {
	case "lifetime.start", "lifetime.end":
		usual[llvm.ArgMem] = llvm.ReadWrite
	case "experimental.noalias.scope.decl":
		usual[llvm.InaccessibleMem] = llvm.ReadWrite
	case "assume":
		usual[llvm.InaccessibleMem] = llvm.Write
	default:
		return false
	}
	others := f.Attrs.Without(llvm.AttrNoCallback, llvm.AttrNoFree, llvm.AttrNoSync, llvm.AttrNoUnwind, llvm.AttrWillReturn, llvm.AttrMustProgress)
	return lists.All(others, func(a llvm.Attr) bool { return a.Kind == llvm.AttrMemory && a.Memory == usual }) &&
		f.CallConv == "" && len(f.RetAttrs) == 0 &&
		lists.All(f.Params, func(p *llvm.Param) bool {
			return len(p.Attrs.Without(llvm.AttrCaptures, llvm.AttrNoCapture, llvm.AttrNoUndef)) == 0
		})
}

// attrsOfSlot returns what is true of a value because it is the address of a stack slot, if it is one.
func attrsOfSlot(v llvm.Value) llvm.Attrs {
	in, ok := v.(*llvm.Instr)
	if !ok || in.Op != llvm.OpAlloca || in.Typ.AddrSpace != 0 || in.Parent.Parent.Attrs.Has(llvm.AttrNullPointerIsValid) {
		return nil
	}
	return llvm.Attrs{{Kind: llvm.AttrNonNull}, {Kind: llvm.AttrAlign, Int: max(in.Align, 1)}}
}

// conformed returns the attributes of a value of the source. Of the promises that
// inlining passes on, it has those of the target that follow from what is known, or its own if some do not.
func conformed(ours, theirs, known llvm.Attrs) llvm.Attrs {
	if known.Has(llvm.AttrByVal) {
		return ours // align is then part of the ABI
	}
	kinds := append([]llvm.AttrKind{llvm.AttrReadNone, llvm.AttrReadOnly, llvm.AttrWriteOnly, llvm.AttrNoAlias}, valueAttrs...)
	wanted := only(theirs, kinds...)
	if !lists.All(wanted, func(a llvm.Attr) bool { return implied(known, a) }) {
		return ours
	}
	return append(ours.Without(kinds...), wanted...)
}

// implied reports whether an attribute of a value follows from others.
func implied(known llvm.Attrs, a llvm.Attr) bool {
	if a.Kind == llvm.AttrReadNone && known.Has(llvm.AttrReadOnly) && known.Has(llvm.AttrWriteOnly) {
		return true
	}
	return slices.ContainsFunc(known, func(k llvm.Attr) bool {
		switch a.Kind {
		case llvm.AttrAlign, llvm.AttrDereferenceable, llvm.AttrDereferenceableOrNull:
			return k.Kind == a.Kind && k.Int >= a.Int
		case llvm.AttrReadOnly, llvm.AttrWriteOnly:
			return k.Kind == a.Kind || k.Kind == llvm.AttrReadNone
		case llvm.AttrRange:
			return k.Kind == a.Kind && k.Type.Equal(a.Type) && len(a.Ranges) == 1 &&
				lists.All(k.Ranges, func(r llvm.Range) bool { return within(a.Type, r, a.Ranges[0]) })
		}
		return k.Equal(a)
	})
}

// within reports whether one range of integers lies inside another. Either may wrap. A range whose ends are equal is empty.
func within(t *llvm.Type, inner, outer llvm.Range) bool {
	distance := func(from, to *big.Int) *big.Int { return llvm.IntConst(t, new(big.Int).Sub(to, from)).Int }
	end := new(big.Int).Add(distance(outer.Lo, inner.Lo), distance(inner.Lo, inner.Hi))
	return end.Cmp(distance(outer.Lo, outer.Hi)) <= 0
}

// conformScopes keeps those scopes of a list that the target's list seems to have, in its order.
func conformScopes(ours, theirs *llvm.Instr, kind string) {
	dropped := slices.Clone(scopesIn(ours, kind))
	var kept []*llvm.Metadata
	for _, wanted := range scopesIn(theirs, kind) {
		i := slices.IndexFunc(dropped, func(scope *llvm.Metadata) bool { return labelOf(scope) == labelOf(wanted) })
		if i < 0 {
			return
		}
		kept = append(kept, dropped[i])
		dropped = slices.Delete(dropped, i, i+1)
	}
	// To belong to fewer scopes of one domain is to promise more.
	if kind == "alias.scope" && slices.ContainsFunc(dropped, func(x *llvm.Metadata) bool {
		return slices.ContainsFunc(kept, func(y *llvm.Metadata) bool { return mayShareDomain(x, y) })
	}) {
		return
	}
	setScopes(ours, kind, kept)
}

// labelOf returns the text that describes a scope. Two scopes may have the same.
func labelOf(scope *llvm.Metadata) string {
	if scope == nil || len(scope.Elems) < 3 || scope.Elems[2] == nil {
		return ""
	}
	return scope.Elems[2].Str
}

func mayShareDomain(x, y *llvm.Metadata) bool {
	if x == nil || y == nil || len(x.Elems) < 2 || len(y.Elems) < 2 {
		return true
	}
	return x.Elems[1] == y.Elems[1] || x.Elems[1] == nil || !exec.HasIdentity(x.Elems[1])
}
