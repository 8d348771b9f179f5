package interproc

import (
	"math/big"
	"slices"

	"github.com/assay-tv/assay/internal/lists"
	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics"
)

// narrowing says which calls the check of an internal function covers: those
// that are like the calls of the target's module. The function's own check assumes
// that much, so a caller may rely on that check only for a call that is covered.
type narrowing struct {
	calls []*llvm.Instr // of the target's module
	kept  []int         // see keptParams
	precondition
	dropsResult bool // the results are not compared
}

// precondition limits the arguments of a call. It has an entry for each parameter of the target's function.
type precondition []demand

// demand is what one argument must be.
type demand struct {
	constant llvm.Value // nil if any value will do
	attrs    llvm.Attrs
}

// narrowingOf returns nil unless every call of the function is known. It reads only
// the two modules, so that the function and its callers get the same answer.
func narrowingOf(from, to *llvm.Function) *narrowing {
	if from.Parent == to.Parent || from.Name != to.Name || !from.Linkage.IsLocal() {
		return nil
	}
	calls, all := callsOf(to)
	kept := keptParams(from, to)
	if !all || kept == nil || slices.ContainsFunc(calls, func(in *llvm.Instr) bool {
		return in.Call.CallConv != to.CallConv || in.Flags.Has(llvm.MustTail) || addsSRet(in)
	}) {
		return nil
	}
	n := &narrowing{calls: calls, kept: kept, precondition: make(precondition, len(kept))}
	n.dropsResult = !from.Sig.Elem.IsVoid() &&
		(to.Sig.Elem.IsVoid() || returnsNothing(to) && len(calls) > 0 && !slices.ContainsFunc(calls, needsResult))
	for i, k := range kept {
		ours, theirs := from.Params[k], to.Params[i]
		if len(calls) == 0 || ours.Attrs.Has(llvm.AttrByVal) {
			continue
		}
		n.precondition[i].attrs = gained(ours.Attrs, theirs.Attrs, valueAttrs...)
		if len(users(to, theirs)) == 0 && len(users(from, ours)) > 0 {
			n.precondition[i].constant = commonConstant(argumentsFor(theirs, calls))
		}
	}
	return n
}

// addsSRet reports whether a call marks an argument as the place for the result, and its callee does not.
func addsSRet(call *llvm.Instr) bool {
	return slices.ContainsFunc(call.Callee().Params, func(p *llvm.Param) bool {
		return call.Call.ArgAttrs[p.ID].Has(llvm.AttrSRet) && !p.Attrs.Has(llvm.AttrSRet)
	})
}

// dropsSRet reports whether parameter k of from is the place for the result, and parameter i of to an ordinary pointer.
func dropsSRet(from, to *llvm.Function, k, i int) bool {
	return from.Params[k].Attrs.Has(llvm.AttrSRet) && !to.Params[i].Attrs.Has(llvm.AttrSRet)
}

// gained returns the attributes of the given kinds that theirs has, and ours lacks or has in another form.
func gained(ours, theirs llvm.Attrs, kinds ...llvm.AttrKind) llvm.Attrs {
	return slices.DeleteFunc(only(theirs, kinds...), func(a llvm.Attr) bool {
		return slices.ContainsFunc(ours, a.Equal)
	})
}

func argumentsFor(param *llvm.Param, calls []*llvm.Instr) []llvm.Value {
	return lists.Map(calls, func(call *llvm.Instr) llvm.Value { return call.Args[param.ID] })
}

// evidentlyMetBy reports whether an argument for a parameter of the source meets the demand with no need for a lemma.
func (d demand) evidentlyMetBy(arg llvm.Value, param *llvm.Param) bool {
	if d.constant != nil && commonConstant([]llvm.Value{arg, d.constant}) == nil {
		return false
	}
	return lists.All(d.attrs, func(a llvm.Attr) bool { return evidentlyHas(arg, a) || alwaysHas(param, a) })
}

// limitArguments lets the source assume that a parameter which the target tests less
// often holds one of the constants that the source's module passes. No call of the
// source passes another, so callers need no precondition for this.
func (w *rewriting) limitArguments(n *narrowing) {
	from, to := w.src.original, w.tgt.original
	if from.Attrs.Has(llvm.AttrSpeculatable) {
		return // the target may make calls that the source does not
	}
	for k, ours := range from.Params {
		i := slices.Index(n.kept, k)
		dropped := len(users(from, ours)) > 0 && (i < 0 || len(users(to, to.Params[i])) == 0)
		if i >= 0 && (n.precondition[i].constant != nil || !dropped && tests(to, to.Params[i]) >= tests(from, ours)) || i < 0 && !dropped {
			continue
		}
		var passed arguments
		passed.follow(ours, map[*llvm.Param]bool{})
		switch {
		case passed.arbitrary:
		case passed.computed:
			if dropped && i >= 0 && len(n.precondition[i].attrs) == 0 {
				w.src.inexact = semantics.Reason{Text: "no caller may pass " + ours.Ref() + " the value that the counterexample needs"}
			}
		case len(passed.ranges) > 0 && len(passed.ranges) <= maxRanges:
			limit := llvm.Attr{Kind: llvm.AttrRange, Type: ours.Typ, Ranges: passed.ranges}
			w.src.assume(k, limit)
			if i >= 0 {
				w.tgt.assume(i, limit)
			}
		}
	}
}

// maxRanges bounds the constants that one parameter is limited to.
const maxRanges = 64

// assume adds an attribute to those of a parameter.
func (b *body) assume(param int, a llvm.Attr) {
	b.Params[param].Attrs, b.edited = withStronger(b.Params[param].Attrs, a), true
}

// withStronger returns a list with one more attribute, and without those that follow from it.
func withStronger(attrs llvm.Attrs, a llvm.Attr) llvm.Attrs {
	return append(lists.Filter(attrs, func(old llvm.Attr) bool { return !implied(llvm.Attrs{a}, old) }), a)
}

// tests counts the instructions of f that compare a value.
func tests(f *llvm.Function, v llvm.Value) int {
	return len(slices.DeleteFunc(users(f, v), func(in *llvm.Instr) bool { return in.Op != llvm.OpICmp && in.Op != llvm.OpSwitch }))
}

// arguments describes all that a module passes for a parameter.
type arguments struct {
	ranges    []llvm.Range // one for each integer constant
	arbitrary bool         // some call passes a value from outside the module, untested
	computed  bool         // some call passes a value of which a compiler may know more than ranges says
}

func (a *arguments) follow(param *llvm.Param, seen map[*llvm.Param]bool) {
	calls, all := callsOf(param.Parent)
	if !all || len(calls) == 0 || param.Parent.Attrs.Has(llvm.AttrSpeculatable) {
		a.arbitrary = true
		return
	}
	seen[param] = true
	for _, call := range calls {
		switch arg := call.Args[param.ID].(type) {
		case *llvm.Param:
			if _, known := callsOf(arg.Parent); !known && tests(arg.Parent, arg) > 0 {
				a.computed = true
			} else if !seen[arg] {
				a.follow(arg, seen)
			}
		case *llvm.Instr:
			if comesFromOutside(arg) && tests(call.Parent.Parent, arg) == 0 {
				a.arbitrary = true
			} else {
				a.computed = true
			}
		default:
			if c, ok := arg.(*llvm.Const); ok && c.Kind == llvm.ConstInt {
				a.ranges = append(a.ranges, singleton(c))
			} else if isUndefined(arg) || param.Typ.IsInt() {
				a.computed = true
			}
		}
	}
}

// comesFromOutside reports whether an instruction loads or is given a value that the module does not determine.
func comesFromOutside(in *llvm.Instr) bool {
	if in.Op == llvm.OpLoad {
		base, _, _ := constantAddress(in.Parent.Parent.Parent.Layout, in.Args[0])
		g, isGlobal := base.(*llvm.Global)
		return !isGlobal || !g.Linkage.IsLocal() && !g.Constant
	}
	return in.Call != nil && (in.Callee() == nil || in.Callee().IsDeclaration() && !in.Callee().IsIntrinsic())
}

func singleton(c *llvm.Const) llvm.Range {
	return llvm.Range{Lo: c.Int, Hi: llvm.IntConst(c.Typ, new(big.Int).Add(c.Int, big.NewInt(1))).Int}
}
