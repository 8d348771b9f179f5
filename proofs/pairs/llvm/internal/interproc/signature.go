package interproc

import (
	"math/big"
	"slices"

	"github.com/assay-tv/assay/internal/lists"
	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/proofs/goal"
	"github.com/assay-tv/assay/semantics"
)

// alignInterfaces accounts for changes that a pass made to a function and to its
// calls together. If it returns false, the rewriting must not be used.
func (w *rewriting) alignInterfaces() bool {
	w.foldConstantResults()
	if w.src.original.Parent == w.tgt.original.Parent {
		return true
	}
	if n := narrowingOf(w.src.original, w.tgt.original); n != nil {
		w.alignWithCallers(n)
		if w.src.replays {
			w.src.tidy() // a parameter may have become a constant
		}
	}
	return w.alignCalls()
}

var droppedSRet = semantics.Reason{Text: "what sret promises of a pointer may rule out the counterexample"}

// alignWithCallers narrows the check of an internal function to the calls that
// the target's module makes. Each caller's check shows that those refine the source's.
func (w *rewriting) alignWithCallers(n *narrowing) {
	src, tgt := w.src, w.tgt
	if src.CallConv != tgt.CallConv {
		src.CallConv, src.edited = tgt.CallConv, true
	}
	if tgt.Attrs.Has(llvm.AttrNoRecurse) && !src.Attrs.Has(llvm.AttrNoRecurse) && w.calledWithoutRecursion() {
		src.Attrs, src.edited = src.Attrs.With(llvm.Attr{Kind: llvm.AttrNoRecurse}), true
	}
	for i, k := range n.kept {
		if dropsSRet(src.original, tgt.original, k, i) {
			src.Params[k].Attrs, src.edited = src.Params[k].Attrs.Without(llvm.AttrSRet), true
			src.inexact = droppedSRet
		}
	}
	for i, d := range n.precondition {
		if d.constant != nil {
			w.bindConstant(src.Params[n.kept[i]], d.constant)
		}
	}
	w.assumeAttributes(n)
	w.limitArguments(n)
	if n.dropsResult {
		src.dropResult()
		tgt.dropResult()
	}
	if !src.Sig.Equal(tgt.Sig) {
		// The target gets back the parameters that it lost, which it must then do without whatever they hold.
		params := withHeader(src.Function).Params
		for i, k := range n.kept {
			params[k] = tgt.Params[i]
		}
		tgt.Params, tgt.Sig, tgt.edited = params, src.Sig, true
	}
}

// calledWithoutRecursion reports whether every caller in the source's module is norecurse, or is called so in turn.
func (w *rewriting) calledWithoutRecursion() bool {
	known := map[*llvm.Function]bool{}
	var holds func(f *llvm.Function) bool
	holds = func(f *llvm.Function) bool {
		if result, seen := known[f]; seen || f.Attrs.Has(llvm.AttrNoRecurse) {
			return result || !seen
		}
		known[f] = false
		calls, all := callsOf(f)
		known[f] = all && lists.All(calls, func(in *llvm.Instr) bool { return holds(in.Parent.Parent) })
		return known[f]
	}
	return holds(w.src.original)
}

// keptParams guesses, for each parameter of to, which one of from it is. It
// returns nil unless to is from without some parameters, or without its result.
// The checks of the function and of its callers make the same guess, so a wrong one only costs the proof.
func keptParams(from, to *llvm.Function) []int {
	if !to.Sig.Elem.IsVoid() && !to.Sig.Elem.Equal(from.Sig.Elem) || to.Sig.Variadic && !from.Sig.Equal(to.Sig) {
		return nil
	}
	type guess struct {
		kept  []int
		score int
	}
	best := make([]guess, len(to.Params)+1) // by the number of parameters of to that it places
	best[0].kept = []int{}
	for k, p := range from.Params {
		for i, q := range slices.Backward(to.Params) {
			if best[i].kept == nil || !p.Typ.Equal(q.Typ) || len(from.Params) == len(to.Params) && i != k {
				continue
			}
			if score := best[i].score + resemblance(from, to, p, q); best[i+1].kept == nil || score > best[i+1].score {
				best[i+1] = guess{append(slices.Clone(best[i].kept), k), score}
			}
		}
	}
	return best[len(to.Params)].kept
}

func resemblance(from, to *llvm.Function, p, q *llvm.Param) (score int) {
	if len(from.Params) == len(to.Params) {
		return 0
	}
	ours, theirs := users(from, p), users(to, q)
	if p.Name != "" && p.Name == q.Name {
		score += 4
	}
	if slices.EqualFunc(ours, theirs, func(x, y *llvm.Instr) bool { return x.Op == y.Op }) {
		score += 2
	}
	if slices.ContainsFunc(ours, func(in *llvm.Instr) bool { return in.Op != llvm.OpRet && definedCallee(in) == nil }) {
		score++
	}
	return score
}

// bindConstant gives a parameter that the target no longer reads the constant that every call passes.
func (w *rewriting) bindConstant(ours *llvm.Param, c llvm.Value) {
	w.src.replace(ours, c)
	ours.Attrs = ours.Attrs.Without(llvm.AttrReturned)
	if k, ok := c.(*llvm.Const); ours.Typ.Scalar().IsPointer() && (!ok || k.Kind != llvm.ConstNull) {
		// What was an access to argument memory no longer is.
		w.src.Attrs = w.src.Attrs.Without(llvm.AttrMemory, llvm.AttrArgMemOnly, llvm.AttrInaccessibleMemOrArgMemOnly)
		w.src.inexact = semantics.Reason{Text: "the attributes of " + ours.Ref() + " may rule out the counterexample"}
	}
}

// commonConstant returns the constant that refines all of values, if there is one.
func commonConstant(values []llvm.Value) (c llvm.Value) {
	for _, v := range values {
		switch v := v.(type) {
		case *llvm.Instr, *llvm.Param:
			return nil
		case *llvm.Const:
			if v.Kind == llvm.ConstUndef || v.Kind == llvm.ConstPoison {
				return nil
			}
		}
		if c != nil && c.Ref() != v.Ref() {
			return nil
		}
		c = v
	}
	return c
}

// assumeAttributes lets the source assume what the target adds to its parameters, and has each caller prove it.
func (w *rewriting) assumeAttributes(n *narrowing) {
	plain := withHeader(w.tgt.original)
	var callers []*llvm.Function
	for i, d := range n.precondition {
		for _, a := range d.attrs {
			w.src.assume(n.kept[i], a)
			if alwaysHas(w.src.original.Params[n.kept[i]], a) {
				continue
			}
			plain.Params[i].Attrs = plain.Params[i].Attrs.Without(a.Kind)
			for _, call := range n.calls {
				if caller := call.Parent.Parent; !evidentlyHas(call.Args[i], a) && !slices.Contains(callers, caller) {
					callers = append(callers, caller)
				}
			}
		}
	}
	for _, caller := range callers {
		w.lemmas = append(w.lemmas, goal.Lemma{
			Claim: caller.Ref() + " passes what the new attributes of " + plain.Ref() + " demand", Goal: w.meetsAttributes(caller, plain),
		})
	}
}

// meetsAttributes is the claim that the target's attributes change nothing when they stand on a caller's arguments.
func (w *rewriting) meetsAttributes(caller, plain *llvm.Function) goal.Goal {
	m := *caller.Parent
	m.Funcs = slices.Clone(m.Funcs)
	m.Funcs[slices.Index(m.Funcs, w.tgt.original)] = plain
	without, with := newBody(caller), newBody(caller)
	for _, b := range []*body{without, with} {
		b.Parent = &m
		b.replace(w.tgt.original, plain)
	}
	for _, call := range users(with.Function, plain) {
		for i, param := range w.tgt.original.Params {
			added := slices.DeleteFunc(only(param.Attrs, valueAttrs...), func(a llvm.Attr) bool { return plain.Params[i].Attrs.Has(a.Kind) })
			call.Call.ArgAttrs[i] = slices.Concat(call.Call.ArgAttrs[i], added)
		}
	}
	return w.Goal(without.result(), with.result())
}

func evidentlyHas(v llvm.Value, a llvm.Attr) bool {
	c, ok := v.(*llvm.Const)
	if !ok || c.Kind != llvm.ConstInt || a.Kind != llvm.AttrRange {
		return ok && c.Kind == llvm.ConstInt && a.Kind == llvm.AttrNoUndef
	}
	above := func(n *big.Int) *big.Int { return llvm.IntConst(c.Typ, new(big.Int).Sub(n, a.Ranges[0].Lo)).Int }
	return above(c.Int).Cmp(above(a.Ranges[0].Hi)) < 0
}

// returnsNothing reports whether f only returns undef or poison, and no attribute makes that undefined behaviour.
func returnsNothing(f *llvm.Function) bool {
	return lists.All(results(f), isUndefined) && !demandsValue(f.RetAttrs) &&
		!slices.ContainsFunc(f.Params, func(p *llvm.Param) bool { return p.Attrs.Has(llvm.AttrReturned) })
}

func isUndefined(v llvm.Value) bool {
	c, ok := v.(*llvm.Const)
	return ok && (c.Kind == llvm.ConstPoison || c.Kind == llvm.ConstUndef)
}

func demandsValue(attrs llvm.Attrs) bool {
	return len(only(attrs, llvm.AttrNoUndef, llvm.AttrDereferenceable, llvm.AttrDereferenceableOrNull, llvm.AttrByVal, llvm.AttrSRet,
		llvm.AttrByRef, llvm.AttrInAlloca, llvm.AttrPreallocated, llvm.AttrSwiftError, llvm.AttrReturned)) > 0
}

func needsResult(call *llvm.Instr) bool {
	return demandsValue(call.Call.RetAttrs) || call.Metadata.Get("noundef") != nil || len(users(call.Parent.Parent, call)) > 0 ||
		slices.ContainsFunc(call.Call.ArgAttrs, func(attrs llvm.Attrs) bool { return attrs.Has(llvm.AttrReturned) })
}

// results lists what f may return. A guard stands for the unknown value that f returns if the guard fails.
func results(f *llvm.Function) []llvm.Value {
	var values []llvm.Value
	for in := range f.Instrs() {
		if isGuard(in) && !f.Sig.Elem.IsVoid() {
			values = append(values, in)
		}
	}
	for _, b := range f.Blocks {
		if ret := b.Terminator(); ret.Op == llvm.OpRet {
			values = append(values, ret.Args...)
		}
	}
	return values
}

func (b *body) dropResult() {
	b.Sig = &llvm.Type{Kind: llvm.TypeFunc, Elem: void(), Fields: b.Sig.Fields, Variadic: b.Sig.Variadic}
	b.RetAttrs, b.edited = nil, true
	for _, p := range b.Params {
		p.Attrs = p.Attrs.Without(llvm.AttrReturned)
	}
	for _, block := range b.Blocks {
		if ret := block.Terminator(); ret.Op == llvm.OpRet {
			ret.Args = nil
		}
	}
}
