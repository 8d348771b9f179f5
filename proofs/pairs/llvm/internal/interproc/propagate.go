package interproc

import (
	"math/big"
	"math/bits"
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/proofs/goal"
	"github.com/assay-tv/assay/proofs/pairs/llvm/internal/ranges"
	"github.com/assay-tv/assay/semantics"
)

// Constant propagation replaces values by constants, adds flags such as nuw, and deletes the branches that are never taken.
// This file makes the same changes to the source, as far as the ranges of the source's module allow them.
//
// The ranges of an internal function's parameters are those that the source's module passes. The check of the
// function then covers only such calls, but a caller makes no others, so it needs no precondition.

var replacedPoison = semantics.Reason{Text: "a value that is taken for a constant may be poison"}

// factsOf returns what is known of the values of a function, or nil if it never runs or the analysis gave up.
func factsOf(f *llvm.Function) *ranges.Facts {
	type key struct{}
	return llvm.Remember(f.Parent, key{}, func() ranges.Module {
		return ranges.Analyse(f.Parent, ranges.Calls{Callee: exactCallee, AreAllKnown: hasOnlyKnownCalls})
	})[f]
}

func exactCallee(in *llvm.Instr) *llvm.Function {
	if f := definedCallee(in); f != nil && f.HasExactDefinition() && !f.Attrs.Has(llvm.AttrPresplitCoroutine) {
		return f
	}
	return nil
}

// hasOnlyKnownCalls reports whether the source's calls of f stand for all that the target may make.
// A function that nothing calls is checked as if anything might.
func hasOnlyKnownCalls(f *llvm.Function) bool {
	calls, all := callsOf(f)
	return all && len(calls) > 0 && !f.Attrs.Has(llvm.AttrSpeculatable) && !slices.ContainsFunc(calls, func(call *llvm.Instr) bool {
		return exactCallee(call) != f || call.Call.Attrs.Has(llvm.AttrSpeculatable)
	})
}

// alwaysHas reports whether every argument that a module passes for a parameter keeps an attribute.
func alwaysHas(param *llvm.Param, a llvm.Attr) bool {
	if a.Kind != llvm.AttrRange && a.Kind != llvm.AttrNonNull {
		return false
	}
	facts := factsOf(param.Parent)
	return facts != nil && facts.Of(param).Meets(a)
}

// propagated returns the goal for the source with the target's propagation replayed, or nil if the target seems to come from another pass.
func (p Planner) propagated(src, tgt *llvm.Function) goal.Goal {
	if src.Parent == tgt.Parent || !src.Sig.Equal(tgt.Sig) || !onlyLosesOperations(src, tgt) {
		return nil
	}
	// New flags alone come from many passes. If the function is small, a formula proves them with less trust.
	isAcrossCalls := gainsRanges(src.Parent, tgt.Parent)
	if !isAcrossCalls && (flagCount(tgt) <= flagCount(src) || tgt.NumValues <= MostForAttributes) {
		return nil
	}
	facts := factsOf(src)
	if facts == nil {
		return nil
	}
	survivors := survivorsOf(src, tgt, facts)
	if survivors == nil {
		return nil
	}
	w := p.begin(src, tgt)
	w.src.replays, w.src.inexact = true, replacedPoison
	w.src.propagate(facts, survivors)
	for _, a := range gained(src.RetAttrs, tgt.RetAttrs, valueAttrs...) {
		if facts.Result().Meets(a) {
			w.src.RetAttrs = withStronger(w.src.RetAttrs, a)
		}
	}
	w.tgt.tidy()
	w.alignGlobals()
	if !w.alignInterfaces() {
		return nil
	}
	w.dischargeAttributes()
	if !isAcrossCalls && !p.Identical(w.src.result(), w.tgt.result()) {
		return nil
	}
	return w.goalWithLemmas()
}

// unsignedForm returns the operation that does the same as a signed one if no operand is negative.
func unsignedForm(op llvm.Op) llvm.Op {
	switch op {
	case llvm.OpSExt:
		return llvm.OpZExt
	case llvm.OpSIToFP:
		return llvm.OpUIToFP
	case llvm.OpAShr:
		return llvm.OpLShr
	case llvm.OpSDiv:
		return llvm.OpUDiv
	case llvm.OpSRem:
		return llvm.OpURem
	}
	return op
}

// onlyLosesOperations reports whether the target has no more operations of any kind than the source.
func onlyLosesOperations(src, tgt *llvm.Function) bool {
	left := map[llvm.Op]int{}
	for in := range src.Instrs() {
		left[unsignedForm(in.Op)]++
	}
	return !tgt.HasInstr(func(in *llvm.Instr) bool {
		left[unsignedForm(in.Op)]--
		return left[unsignedForm(in.Op)] < 0 && !in.Op.IsTerminator()
	})
}

func flagCount(f *llvm.Function) (n int) {
	for in := range f.Instrs() {
		n += bits.OnesCount32(uint32(in.Flags & (llvm.NUW | llvm.NSW | llvm.NNeg)))
	}
	return n
}

// gainsRanges reports whether a result in a module has gained a range, or a parameter of an internal function a range or nonnull.
// That is the mark of propagation across calls.
func gainsRanges(ours, theirs *llvm.Module) bool {
	type key struct{ theirs *llvm.Module }
	return llvm.Remember(ours, key{theirs}, func() bool {
		return slices.ContainsFunc(theirs.Funcs, func(to *llvm.Function) bool {
			from := ours.Func(to.Name)
			return from != nil && to.HasExactDefinition() && from.Sig.Equal(to.Sig) &&
				(len(gained(from.RetAttrs, to.RetAttrs, llvm.AttrRange)) > 0 || to.Linkage.IsLocal() && slices.ContainsFunc(to.Params, func(p *llvm.Param) bool {
					return len(gained(from.Params[p.ID].Attrs, p.Attrs, llvm.AttrRange, llvm.AttrNonNull)) > 0
				}))
		})
	})
}

// propagate makes a fresh copy of the source like the target, where the facts about the original show that this changes no defined result.
func (b *body) propagate(facts *ranges.Facts, survivors map[*llvm.Instr]*llvm.Instr) {
	gone := map[*llvm.Instr]bool{}
	for _, block := range slices.Clone(b.Blocks) {
		original := b.original.Blocks[block.Index]
		if !facts.Reaches(original) {
			continue
		}
		for i, in := range block.Instrs {
			old, theirs := original.Instrs[i], survivors[original.Instrs[i]]
			for k := range in.Args {
				// An operand stays if the target still has it, though it may be a constant.
				def, _ := old.Args[k].(*llvm.Instr)
				isWanted := def != nil && survivors[def] == nil || theirs != nil && isConstant(operandLike(old, k, theirs, survivors))
				if c := constantOperand(facts, old, k); c != nil && isWanted {
					in.Args[k] = c
				}
			}
			gone[in] = theirs == nil && isRemovable(in)
			if theirs != nil && in.Op.IsTerminator() {
				b.dropEdges(facts, in, old, theirs)
			} else if theirs != nil {
				strengthen(facts, in, old, theirs)
			}
		}
	}
	b.tidy()
	b.removeUnused(gone)
}

// constantOperand returns the one integer that an operand may be, or null if it must be that. Otherwise it returns nil.
func constantOperand(facts *ranges.Facts, in *llvm.Instr, k int) llvm.Value {
	t := in.Args[k].Type()
	if n, ok := facts.Operand(in, k).Only(); ok && t.IsInt() {
		return llvm.IntConst(t, new(big.Int).SetUint64(n))
	} else if ok && n == 0 && leadsNowhere(llvm.ZeroConst(t), in.Parent.Parent) {
		return llvm.ZeroConst(t)
	}
	return nil
}

// strengthen gives the copy of an instruction the unsigned form and the flags that it has in the target.
func strengthen(facts *ranges.Facts, in, old, theirs *llvm.Instr) {
	harmless := facts.HarmlessFlags(old)
	isNonNegative := func(k int) bool { return facts.Operand(old, k).IsNonNegative() }
	if in.Op != theirs.Op && unsignedForm(in.Op) == theirs.Op && isNonNegative(0) && (in.Op == llvm.OpAShr || in.Op.IsCast() || isNonNegative(1)) {
		in.Op = theirs.Op
		if in.Op.IsCast() {
			harmless = llvm.NNeg
		}
	}
	in.Flags |= theirs.Flags & harmless
}

// dropEdges takes from the copy of a branch or a switch the edges that are never taken, if the target has lost them.
func (b *body) dropEdges(facts *ranges.Facts, in, old, theirs *llvm.Instr) {
	if in.Op != llvm.OpBr && in.Op != llvm.OpSwitch {
		return
	}
	if taken := onlyEdge(facts, old); taken >= 0 && len(theirs.Args) == 0 && len(in.Args) > 0 {
		jumpAlong(in.Parent, taken)
	}
	if in.Op != llvm.OpSwitch || theirs.Op != llvm.OpSwitch {
		return
	}
	for i := len(in.Blocks) - 1; i > 0; i-- {
		if !facts.MayTake(old, i) && caseLike(old, i, theirs) < 0 {
			dropEdge(in.Parent, in.Blocks[i])
			in.Args, in.Blocks, in.Metadata = slices.Delete(in.Args, i, i+1), slices.Delete(in.Blocks, i, i+1), without(in.Metadata, "prof")
		}
	}
	if !facts.MayTake(old, 0) && isDeadEnd(theirs.Blocks[0]) && !isDeadEnd(old.Blocks[0]) {
		dropEdge(in.Parent, in.Blocks[0])
		in.Blocks[0] = &llvm.Block{Pos: in.Pos, Instrs: []*llvm.Instr{{Op: llvm.OpUnreachable, Typ: void(), Pos: in.Pos}}}
		b.Blocks = append(b.Blocks, in.Blocks[0])
	}
}

func isDeadEnd(block *llvm.Block) bool { return block.Instrs[0].Op == llvm.OpUnreachable }

// isRemovable reports whether an instruction does nothing but to give a value or to be undefined. A cast of a pointer may expose it.
func isRemovable(in *llvm.Instr) bool {
	return isPure(in) || in.Op.IsIntBinary() || in.Op == llvm.OpICmp || in.Op == llvm.OpGetElementPtr ||
		in.Op.IsCast() && !in.Args[0].Type().Scalar().IsPointer() || in.Traits() == llvm.Pure && in.Op == llvm.OpCall && len(in.Call.Bundles) == 0
}

// removeUnused deletes those of some instructions that no other instruction needs.
func (b *body) removeUnused(candidates map[*llvm.Instr]bool) {
	needed := map[*llvm.Instr]bool{}
	var need func(in *llvm.Instr)
	need = func(in *llvm.Instr) {
		needed[in] = true
		for operand := range in.Operands() {
			if def, ok := (*operand).(*llvm.Instr); ok && candidates[def] && !needed[def] {
				need(def)
			}
		}
	}
	for in := range b.Instrs() {
		if !candidates[in] {
			need(in)
		}
	}
	b.remove(func(in *llvm.Instr) bool { return !needed[in] })
	b.Renumber()
}
