package interproc

import (
	"math/big"
	"slices"

	"github.com/assay-tv/assay/internal/lists"
	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics"
)

// Argument promotion has the callers of an internal function load what it only loaded through a parameter:
//
//	define internal i8 @g(ptr %p) {      define internal i8 @g(i8 %v) {
//	  %v = load i8, ptr %p
//	  ret i8 %v                            ret i8 %v
//	}                                    }
//	                                     %v = load i8, ptr %q
//	call i8 @g(ptr %q)                   call i8 @g(i8 %v)
//
// This file does the same to a copy of the source's module, where promotable.go allows it.
// The copy refines the module, and the function and its callers are then checked as usual.

var promotedAway = semantics.Reason{Text: "the attributes of a promoted parameter may rule out the counterexample"}

// promotion is the plan for one function of the source.
type promotion struct {
	f     *llvm.Function
	calls []*llvm.Instr
	parts map[*llvm.Param][]*part // for each parameter that is replaced
}

// withPromotions returns src in a copy of its module whose arguments are promoted like those of the
// target's, or nil if that does not concern the pair. The plan depends only on the two modules, so that all functions get the same.
func withPromotions(src, tgt *llvm.Function) *llvm.Function {
	if src.Parent == tgt.Parent {
		return nil
	}
	type key struct{ theirs *llvm.Module }
	edited := llvm.Remember(src.Parent, key{tgt.Parent}, func() promotedModule { return promoteLike(src.Parent, tgt.Parent) })
	if !slices.ContainsFunc(edited.names, func(name string) bool {
		return name == src.Name || leadsTo(src, name, src.Parent) || leadsTo(tgt, name, tgt.Parent)
	}) {
		return nil
	}
	return edited.Func(src.Name)
}

// promotedModule is a copy of the source's module, with the names of the functions whose arguments are promoted in it.
type promotedModule struct {
	*llvm.Module
	names []string
}

func promoteLike(ours, theirs *llvm.Module) (m promotedModule) {
	if len(promotionsIn(ours, theirs)) == 0 {
		return m
	}
	m.Module = ours.Clone()
	for _, p := range promotionsIn(m.Module, theirs) {
		p.loadAtCalls()
		p.replaceParams(declarationOfAssume(m.Module, theirs))
		m.names = append(m.names, p.f.Name)
	}
	m.Seal()
	return m
}

func promotionsIn(ours, theirs *llvm.Module) (all []*promotion) {
	for _, from := range ours.Funcs {
		if !from.Linkage.IsLocal() {
			continue
		}
		if to := theirs.Func(from.Name); to != nil && hasNewBareParam(from, to) {
			if p := promotionOf(from, to); p != nil {
				all = append(all, p)
			}
		}
	}
	return all
}

// hasNewBareParam is a quick test that most functions fail. The parameters that promotion makes have no attributes.
func hasNewBareParam(from, to *llvm.Function) bool {
	return slices.ContainsFunc(to.Params, func(q *llvm.Param) bool {
		return len(q.Attrs) == 0 && (len(from.Params) != len(to.Params) || len(from.Params[q.ID].Attrs) > 0 || !from.Params[q.ID].Typ.Equal(q.Typ))
	})
}

// promotionOf guesses how to came from from, and returns nil unless that is a promotion that is allowed.
func promotionOf(from, to *llvm.Function) *promotion {
	calls, all := callsOf(from)
	_, allOfTheirs := callsOf(to)
	if !all || !allOfTheirs || !to.HasExactDefinition() || loadCount(to) >= loadCount(from) || !canChangeParams(from, calls) {
		return nil
	}
	// A caller that stayed the same may get no check, so the callee's check must not count on it.
	if slices.ContainsFunc(calls, func(call *llvm.Instr) bool {
		caller := call.Parent.Parent
		successor := to.Parent.Func(caller.Name)
		return successor != nil && successor.NumValues == caller.NumValues && loadCount(successor) == loadCount(caller)
	}) {
		return nil
	}
	p := &promotion{f: from, calls: calls, parts: map[*llvm.Param][]*part{}}
	failed := map[[2]int]bool{}
	var match func(i, k int) bool // the parameters of from from i on become those of to from k on
	match = func(i, k int) bool {
		if i == len(from.Params) || failed[[2]int{i, k}] {
			return i == len(from.Params) && k == len(to.Params)
		}
		param := from.Params[i]
		if k < len(to.Params) && isKept(param, to.Params[k]) && match(i+1, k+1) {
			return true
		}
		parts, ok := partsOf(param, calls)
		if ok && k+len(parts) <= len(to.Params) && slices.EqualFunc(parts, to.Params[k:k+len(parts)], (*part).mayBe) && match(i+1, k+len(parts)) {
			p.parts[param] = parts
			return true
		}
		failed[[2]int{i, k}] = true
		return false
	}
	if !match(0, 0) || !slices.ContainsFunc(from.Params, func(param *llvm.Param) bool { return len(p.parts[param]) > 0 }) {
		return nil
	}
	return p
}

func loadCount(f *llvm.Function) (n int) {
	for in := range f.Instrs() {
		if in.Op == llvm.OpLoad {
			n++
		}
	}
	return n
}

func isKept(p, q *llvm.Param) bool {
	return p.Typ.Equal(q.Typ) && (len(p.Attrs) == 0) == (len(q.Attrs) == 0)
}

func (p *part) mayBe(q *llvm.Param) bool { return p.typ.Equal(q.Typ) && len(q.Attrs) == 0 }

// loadAtCalls makes each call load the parts and pass them.
func (p *promotion) loadAtCalls() {
	for _, call := range p.calls {
		var code []*llvm.Instr
		var args []llvm.Value
		var attrs []llvm.Attrs
		for i, param := range p.f.Params {
			parts, isPromoted := p.parts[param]
			if !isPromoted {
				args, attrs = append(args, call.Args[i]), append(attrs, call.Call.ArgAttrs[i])
			}
			for _, part := range parts {
				code = append(code, part.loadFrom(call.Args[i], call)...)
				args, attrs = append(args, code[len(code)-1]), append(attrs, nil)
			}
		}
		call.Args, call.Call.ArgAttrs = args, attrs
		call.Parent.Instrs = slices.Insert(call.Parent.Instrs, slices.Index(call.Parent.Instrs, call), code...)
		call.Parent.Parent.Renumber()
	}
}

// loadFrom returns the instructions that load the part before a call.
func (p *part) loadFrom(pointer llvm.Value, call *llvm.Instr) (code []*llvm.Instr) {
	caller := call.Parent.Parent
	if p.offset != 0 {
		index := llvm.IntConst(llvm.IntType(caller.Parent.Layout.IndexBits(pointer.Type().AddrSpace)), big.NewInt(p.offset))
		code = append(code, &llvm.Instr{Op: llvm.OpGetElementPtr, Typ: pointer.Type(), ElemType: llvm.IntType(8),
			Args: []llvm.Value{pointer, index}, Pos: call.Pos})
		pointer = code[0]
	}
	return append(code, &llvm.Instr{Op: llvm.OpLoad, Typ: p.typ, Align: p.align, Args: []llvm.Value{pointer},
		Metadata: p.metadataIn(caller), Pos: call.Pos})
}

// replaceParams makes the function take the parts as parameters. assume may be nil.
func (p *promotion) replaceParams(assume *llvm.Function) {
	f := p.f
	var params []*llvm.Param
	gone := map[llvm.Value]bool{}
	for _, param := range f.Params {
		parts, isPromoted := p.parts[param]
		if !isPromoted {
			params = append(params, param)
			continue
		}
		for pointer := range basedOn(f, param) {
			gone[pointer] = true
		}
		for _, part := range parts {
			value := &llvm.Param{Typ: part.typ, Slot: param.Slot, Pos: param.Pos}
			params = append(params, value)
			for _, load := range part.loads {
				if assume != nil && load.Metadata.Get("nonnull") != nil && load.Metadata.Get("noundef") != nil {
					assumeNonNull(load, assume)
				}
				f.ReplaceUses(load, value)
				gone[load] = true
			}
		}
	}
	f.Params = params
	f.Sig = &llvm.Type{Kind: llvm.TypeFunc, Elem: f.Sig.Elem, Fields: lists.Map(params, (*llvm.Param).Type)}
	f.Remove(func(in *llvm.Instr) bool { return gone[in] })
	for _, call := range p.calls {
		call.Call.Sig = f.Sig
	}
}

// assumeNonNull keeps what !nonnull and !noundef say of a load that is about to go.
func assumeNonNull(load *llvm.Instr, assume *llvm.Function) {
	test := &llvm.Instr{Op: llvm.OpICmp, Pred: llvm.IntNE, Typ: llvm.IntType(1), Args: []llvm.Value{load, llvm.ZeroConst(load.Typ)}}
	call := intrinsicCall("assume", void(), test)
	call.Call.Callee = assume
	insertAfter(load, test)
	insertAfter(test, call)
}

// declarationOfAssume returns llvm.assume as one of the modules declares it, or nil.
func declarationOfAssume(ours, theirs *llvm.Module) *llvm.Function {
	if f := ours.Func("llvm.assume"); f != nil {
		return f
	}
	if f := theirs.Func("llvm.assume"); f != nil && isPlainMarker(f) {
		return f
	}
	return nil
}
