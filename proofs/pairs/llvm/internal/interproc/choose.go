package interproc

import (
	"cmp"
	"slices"

	"github.com/aymanbagabas/go-udiff/lcs"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/ir/llvm/callsite"
	"github.com/assay-tv/assay/semantics"
)

var droppedPromises = semantics.Reason{Cause: semantics.CalleeBody, Text: "an inlined callee's attributes may rule out the counterexample"}

// inlineWhile inlines the calls that next returns, and shows each to visit first.
func (b *body) inlineWhile(next func() *llvm.Instr, visit func(*llvm.Instr)) {
	// A replay seldom ends in a large formula, so only the cost of copying limits it.
	const maxCalls, maxReplayWork = 200, 1_000_000
	for calls, work := 0, 0; calls < maxCalls || b.replays && work < maxReplayWork; calls, work = calls+1, work+b.NumValues {
		call := next()
		if call == nil {
			return
		}
		visit(call)
		b.inline(call)
	}
}

// inlineLikeTarget inlines the calls that the target no longer makes.
func (w *rewriting) inlineLikeTarget() {
	w.src.inlineWhile(w.inlinedByTarget(), func(call *llvm.Instr) {
		if promisesAtSite(call) || losesPromises(call.Callee()) {
			w.src.inexact = droppedPromises
		}
	})
}

// inlinedByTarget returns a function that finds the next call of the source that the target seems to have inlined.
func (w *rewriting) inlinedByTarget() func() *llvm.Instr {
	kept, wanted := callCounts(w.tgt.Function), outline(w.tgt.Function)
	return func() *llvm.Instr {
		made := callCounts(w.src.Function)
		if in := firstDifference(w.src.Function, w.tgt.Function); in != nil && in.Callee() != nil &&
			made[in.Callee().Name] > kept[in.Callee().Name] && w.src.replays && w.src.canInline(in) {
			return in
		}
		var sites []*llvm.Instr
		for in := range w.src.Instrs() {
			if f := in.Callee(); f != nil && made[f.Name] > kept[f.Name] && (sites == nil || sites[0].Callee() == f) && w.seemsInlined(in, kept) {
				sites = append(sites, in)
			}
		}
		return w.src.likeliest(sites, kept, wanted)
	}
}

// firstDifference returns the first instruction of f that g seems to lack, or nil. It skips allocas, which inlining moves.
func firstDifference(f, g *llvm.Function) *llvm.Instr {
	isSlot := func(in *llvm.Instr) bool { return in.Op == llvm.OpAlloca }
	ours, theirs := slices.DeleteFunc(slices.Collect(f.Instrs()), isSlot), slices.DeleteFunc(slices.Collect(g.Instrs()), isSlot)
	for i, in := range ours {
		if i == len(theirs) || in.Op != theirs[i].Op || calleeOf(in) != calleeOf(theirs[i]) {
			return in
		}
	}
	return nil
}

// calleeOf names the function that an instruction calls directly. An intrinsic is named without its types.
func calleeOf(in *llvm.Instr) string {
	if name := callsite.Intrinsic(in); name != "" {
		return name
	} else if f := in.Callee(); f != nil {
		return "@" + f.Name
	}
	return ""
}

// seemsInlined tells a call that was inlined from one that was dropped, merged or sent to a new function.
func (w *rewriting) seemsInlined(call *llvm.Instr, kept map[string]int) bool {
	if !w.src.canInline(call) {
		return false
	}
	if kept[call.Callee().Name] == 0 || !w.src.affordsTrial() {
		return true
	}
	trial, copies := w.src.fork()
	wanted := outline(w.tgt.Function)
	trial.inline(copies[call])
	return distance(outline(trial.Function), wanted) <= distance(outline(w.src.Function), wanted)+call.Callee().NumValues/2
}

// likeliest picks the call whose inlining brings the function closest to an outline.
func (b *body) likeliest(sites []*llvm.Instr, kept map[string]int, wanted []string) (best *llvm.Instr) {
	if len(sites) > 0 && kept[sites[0].Callee().Name] == 0 {
		return sites[0]
	}
	least := 0
	for _, site := range sites {
		if !b.affordsTrial() {
			return cmp.Or(best, site)
		}
		trial, copies := b.fork()
		trial.inline(copies[site])
		if d := distance(outline(trial.Function), wanted); best == nil || d < least {
			best, least = site, d
		}
	}
	return best
}

// affordsTrial counts one more copy of the function, and reports whether it may be made. Without trials, calls are inlined in their order.
func (b *body) affordsTrial() bool {
	const maxTrialWork = 1_000_000
	b.trialWork += b.NumValues
	return b.trialWork <= maxTrialWork
}

func callCounts(f *llvm.Function) map[string]int {
	counts := map[string]int{}
	for in := range f.Instrs() {
		if callee := in.Callee(); callee != nil {
			counts[callee.Name]++
		}
	}
	return counts
}

// outline lists what of each instruction survives inlining: its opcode, its callee, and its constants and parameters.
func outline(f *llvm.Function) []string {
	var words []string
	for in := range f.Instrs() {
		if isCheck(in) {
			continue
		}
		words = append(words, in.Op.String())
		for operand := range in.Operands() {
			if _, computed := (*operand).(*llvm.Instr); !computed {
				words = append(words, (*operand).Ref())
			}
		}
	}
	return words
}

func distance(x, y []string) (n int) {
	for _, d := range lcs.DiffLines(x, y) {
		n += d.End - d.Start + d.ReplEnd - d.ReplStart
	}
	return n
}

// Promises are the attributes that make some runs of a body undefined, and that inlining does not carry over.
var (
	functionPromises = []llvm.AttrKind{
		llvm.AttrMemory, llvm.AttrReadNone, llvm.AttrReadOnly, llvm.AttrWriteOnly, llvm.AttrArgMemOnly, llvm.AttrInaccessibleMemOnly,
		llvm.AttrInaccessibleMemOrArgMemOnly, llvm.AttrNoFree, llvm.AttrNoSync, llvm.AttrNoRecurse, llvm.AttrNoCallback,
		llvm.AttrWillReturn, llvm.AttrMustProgress, llvm.AttrSpeculatable, llvm.AttrNoCreateUndefOrPoison, llvm.AttrAllocKind, llvm.AttrAllocSize,
		llvm.AttrNoDivergenceSource,
	}
	parameterPromises = []llvm.AttrKind{
		llvm.AttrNoAlias, llvm.AttrNoCapture, llvm.AttrCaptures, llvm.AttrReadNone, llvm.AttrReadOnly, llvm.AttrWriteOnly, llvm.AttrNoFree,
		llvm.AttrReturned, llvm.AttrInitializes, llvm.AttrWritable, llvm.AttrDeadOnUnwind, llvm.AttrDeadOnReturn, llvm.AttrSRet, llvm.AttrByRef,
	}
)

func losesPromises(f *llvm.Function) bool {
	return len(only(f.Attrs, functionPromises...)) > 0 || f.RetAttrs.Has(llvm.AttrNoAlias) ||
		slices.ContainsFunc(f.Params, func(p *llvm.Param) bool { return len(only(p.Attrs, parameterPromises...)) > 0 })
}

// promisesAtSite reports whether a call says something of its own that inlining drops.
func promisesAtSite(call *llvm.Instr) bool {
	c := call.Call
	passesPointer := slices.ContainsFunc(call.Args, func(v llvm.Value) bool { return v.Type().Scalar().IsPointer() })
	return len(only(c.Attrs, functionPromises...)) > 0 || c.RetAttrs.Has(llvm.AttrNoAlias) || call.Flags&^(llvm.Tail|llvm.NoTail) != 0 ||
		call.Flags.Has(llvm.Tail) && callsite.HasStack(call.Parent.Parent) && (passesPointer || accessesMemory(call.Callee())) ||
		slices.ContainsFunc(c.ArgAttrs, func(attrs llvm.Attrs) bool { return len(only(attrs, parameterPromises...)) > 0 }) ||
		slices.ContainsFunc(call.Metadata, func(a llvm.Attachment) bool { return a.Kind != "dbg" && a.Kind != "prof" })
}

// hidesStack reports whether f marks a call as tail although it has a stack, a promise that inlining drops.
func hidesStack(f *llvm.Function) bool {
	return f.HasInstr(func(in *llvm.Instr) bool { return in.Call != nil && in.Flags.Has(llvm.Tail) }) && callsite.HasStack(f)
}

func accessesMemory(f *llvm.Function) bool {
	isPointer := func(v llvm.Value) bool { return v.Type().Scalar().IsPointer() }
	return f.HasInstr(func(in *llvm.Instr) bool { return in.Call != nil || slices.ContainsFunc(in.Args, isPointer) })
}

func (b *body) dropPromises() {
	b.Attrs, b.RetAttrs, b.edited = b.Attrs.Without(functionPromises...), b.RetAttrs.Without(llvm.AttrNoAlias), true
	for _, p := range b.Params {
		p.Attrs = p.Attrs.Without(parameterPromises...)
	}
	if hidesStack(b.Function) {
		for in := range b.Instrs() {
			in.Flags &^= llvm.Tail
		}
	}
}
