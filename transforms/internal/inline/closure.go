package inline

import (
	"slices"

	"github.com/assay-tv/assay/ir/sil"
	"github.com/assay-tv/assay/transforms/internal/ossa"
	"github.com/assay-tv/assay/transforms/internal/rc"
	"github.com/assay-tv/assay/transforms/internal/siledit"
)

// closureOf returns the partial_apply or thin_to_thick_function that made v, or nil.
func closureOf(f *sil.Function, v sil.Value) *sil.Instr {
	def := f.Def(v)
	for def != nil && ossa.WrapsClosure(def) {
		def = f.Def(def.Args[0])
	}
	if def == nil || !makesClosure(sil.Operand{Instr: def}) {
		return nil
	}
	return def
}

// callDirectly turns the call of a closure into a call of its function, with the captures as last arguments.
func callDirectly(f *sil.Function, call, closure *sil.Instr) bool {
	e, form, life := siledit.Edit(f), siledit.FormOf(f), f.Lifetimes()
	seen, context := call.Callee(), call.Args[0]
	consumed := seen.CalleeConvention() == sil.ConvOwned && !seen.IsNoEscape()
	call.Args[0], call.Types, call.Subs = closure.Args[0], []*sil.Type{f.TypeOf(closure.Args[0])}, closure.Subs
	var held []sil.Value
	for i, v := range closure.Args[1:] {
		conv := rc.ArgumentConvention(closure, i+1)
		if conv.IsIndirect() && conv != sil.ConvInout && conv != sil.ConvInoutAliasable && (conv != sil.ConvInGuaranteed || !closure.Has("on_stack")) {
			return false // the closure has moved the content out of that address
		}
		if life.Of(v) == sil.Owned && !closure.Has("on_stack") && !slices.Contains(held, v) {
			held = append(held, v)
		}
		if conv == sil.ConvOwned {
			var copies []*sil.Instr
			copies, v = form.Copy(f, v)
			e.Before(call, copies...)
		}
		call.Args = append(call.Args, v)
	}
	call.Reshape()
	if call.Types[0].Kind != sil.FunctionType || !sameArguments(seen, call.Callee()) {
		return false
	}
	if consumed {
		e.Following(call, func() *sil.Instr { return form.Destroy(f, context)[0] })
	}
	e.Commit()
	if !ossa.RemoveDeadClosure(f, closure) && f.IsOSSA() { // the closure consumed its captures, which are needed again now
		life, g := f.Lifetimes(), f.Graph()
		for _, v := range held {
			ossa.Settle(e, life, g, v, nil)
		}
		e.Commit()
	}
	return true
}

// sameArguments reports whether the call, as typed through the closure, passes and gets what the function itself does.
func sameArguments(seen, actual *sil.FuncType) bool {
	same := func(p, q sil.Param) bool { return p.Conv == q.Conv && p.Type.Equal(q.Type) }
	want, have := seen.Arguments(), actual.Arguments()
	return len(want) <= len(have) && slices.EqualFunc(want, have[:len(want)], same) && slices.EqualFunc(seen.Results, actual.Results, same)
}
