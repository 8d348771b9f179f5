package interproc

import (
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/ir/llvm/callsite"
	"github.com/assay-tv/assay/proofs/goal"
)

// A replay inlines the source as an inliner would, so that it comes out like the target and little is left to prove.
// It keeps only those promises of a call that an inliner keeps, so it can prove a pair but cannot refute one.

// replayed returns the goal for the source with the target's inlining replayed, or nil if the target seems to have inlined nothing.
func (p Planner) replayed(src, tgt *llvm.Function) goal.Goal {
	made, kept := callCounts(src), callCounts(tgt)
	if !src.HasInstr(func(in *llvm.Instr) bool {
		return definedCallee(in) != nil && made[in.Callee().Name] > kept[in.Callee().Name]
	}) {
		return nil
	}
	w := p.begin(src, tgt)
	w.src.replays = true
	w.src.tidy()
	w.tgt.tidy()
	always := &alwaysInlined{kept: kept, expanded: map[*llvm.Function]*llvm.Function{}}
	w.src.inlineWhile(w.inlinedByTarget(), always.expandCallee)
	w.src.inexact = droppedPromises
	w.alignGlobals()
	if !w.alignInterfaces() {
		return nil
	}
	w.dischargeAttributes()
	w.conform()
	return w.goalWithLemmas()
}

// alwaysInlined inlines the calls of alwaysinline functions in a callee before that is inlined itself, as one pass
// does. The callee's noalias parameters may then be seen not to escape, and so give more scopes.
type alwaysInlined struct {
	kept     map[string]int // how often the target calls each function
	expanded map[*llvm.Function]*llvm.Function
	work     int // the sizes of the copies, added up before each call that is inlined
}

// maxExpansionWork bounds the work on all callees together. The calls that are left are inlined with their callers.
const maxExpansionWork = 1_000_000

// expandCallee makes a call go to a copy of its callee in which those calls are inlined.
func (a *alwaysInlined) expandCallee(call *llvm.Instr) {
	f := call.Callee()
	isWanted := func(in *llvm.Instr) bool {
		g := in.Callee()
		return g != nil && g.Attrs.Has(llvm.AttrAlwaysInline) && g.Personality == nil && a.kept[g.Name] == 0
	}
	if a.expanded[f] == nil && f.HasInstr(isWanted) {
		a.expanded[f] = f // which ends a recursion
		b := newBody(f)
		b.replays = true
		b.inlineWhile(func() *llvm.Instr {
			for in := range b.Instrs() {
				if a.work <= maxExpansionWork && isWanted(in) && b.canInline(in) {
					return in
				}
			}
			return nil
		}, func(inner *llvm.Instr) {
			a.expandCallee(inner)
			a.work += b.NumValues + inner.Callee().NumValues
		})
		a.expanded[f] = b.result()
	}
	if a.expanded[f] != nil {
		call.Call.Callee = a.expanded[f]
	}
}

// inheritArgumentAttrs repeats what is known of a parameter on the calls that the callee passes it to.
func (s *splice) inheritArgumentAttrs() {
	freed := runAfter(slices.DeleteFunc(slices.Collect(s.callee.Instrs()), func(in *llvm.Instr) bool { return !mayFree(in) }))
	for in := range s.callee.Instrs() {
		if in.Call == nil {
			continue
		}
		for i, arg := range in.Args {
			base, _, _ := constantAddress(s.Parent.Layout, arg)
			param, ok := base.(*llvm.Param)
			if !ok || param.Attrs.Has(llvm.AttrByVal) || callsite.ArgumentAttrs(in, i).Has(llvm.AttrByVal) {
				continue
			}
			known := callsite.ArgumentAttrs(s.call, param.ID)
			attrs := only(known, llvm.AttrReadNone, llvm.AttrReadOnly)
			if arg == base {
				attrs = append(attrs, only(known, valueAttrs...)...)
			}
			if freed[in] {
				attrs = attrs.Without(llvm.AttrDereferenceable, llvm.AttrDereferenceableOrNull)
			}
			copied := s.values[in].(*llvm.Instr).Call
			copied.ArgAttrs[i] = slices.Concat(attrs, copied.ArgAttrs[i])
		}
	}
}

// mayFree reports whether an object may end at an instruction, be it through another thread.
func mayFree(in *llvm.Instr) bool {
	if in.Call == nil {
		return in.Ordering != llvm.NotAtomic
	}
	effects := effectsOf(in)
	return effects != limited(effects, llvm.Read) && !in.IsSimpleTransfer() &&
		!(callsite.Has(in, llvm.AttrNoFree) && callsite.Has(in, llvm.AttrNoSync))
}

// inheritResultAttrs repeats what is known of the callee's result on a call that computes it, if the return is sure to follow.
func (s *splice) inheritResultAttrs() {
	known := callsite.ResultAttrs(s.call)
	for _, block := range s.callee.Blocks {
		ret := block.Terminator()
		if ret.Op != llvm.OpRet || len(ret.Args) == 0 {
			continue
		}
		call, ok := ret.Args[0].(*llvm.Instr)
		if !ok || call.Op != llvm.OpCall || call.Parent != block ||
			slices.ContainsFunc(block.Instrs[slices.Index(block.Instrs, call)+1:], mayDelayReturn) {
			continue
		}
		isOnlyReturned := len(users(s.callee, call)) == 1
		var attrs llvm.Attrs
		// Without noundef a broken promise only gives poison, which must then reach nothing but the return.
		if known.Has(llvm.AttrNoUndef) || isOnlyReturned && !demandsValue(callsite.ResultAttrs(call)) && call.Metadata.Get("noundef") == nil {
			attrs = only(known, valueAttrs...)
		}
		if isOnlyReturned {
			attrs = append(attrs, only(known, llvm.AttrNoAlias)...)
		}
		copied := s.values[call].(*llvm.Instr).Call
		copied.RetAttrs = slices.Concat(attrs, copied.RetAttrs)
	}
}

// mayDelayReturn reports whether a run may stop at an instruction, or an object may begin there.
func mayDelayReturn(in *llvm.Instr) bool {
	isHarmless := callsite.Intrinsic(in) == "lifetime.end" || callsite.Intrinsic(in) == "assume" || in.Traits().HasAny(llvm.Pure)
	return isOrdered(in) || in.Call != nil && !isHarmless
}
