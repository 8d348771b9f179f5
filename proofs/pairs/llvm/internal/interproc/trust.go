package interproc

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/ir/llvm/callsite"
)

// A caller's check relies on the checks of its callees. This file finds the
// changes for which that is not enough: no check covers them, or each would rest on the next.

// unjustified returns why tgt may be wrong even if its body refines that of src, or nil.
func unjustified(src, tgt *llvm.Function) error {
	// A function that only the target's module has gets no check of its own.
	code := reachable(tgt, func(f *llvm.Function) bool { return src.Parent.Func(f.Name) == nil })
	recurs := func(f *llvm.Function) bool { return addsEnding(src, f) && leadsTo(f, f.Name, src.Parent, tgt.Parent) }
	if addsEnding(src, tgt) && leadsTo(src, src.Name, src.Parent, tgt.Parent) || slices.ContainsFunc(code, recurs) {
		return errors.New("the target newly promises to end or not to recurse, but its calls lead back to it")
	}
	if added := gainedPromises(src, tgt); len(added) > 0 && !tgt.HasExactDefinition() {
		return fmt.Errorf("the target infers %s from a body that may not be the one that runs", added[0].String())
	}
	if a := changedRole(src, tgt); a != nil {
		return fmt.Errorf("the target adds or drops %s, which changes what calls of it mean", a.String())
	}
	if tgt.HasInstr(isGuard) && promisesMoreOfResult(src, tgt) {
		return errors.New("the target promises more of its result, but a guard that fails may return anything")
	}
	if err := changedHardening(src, tgt, code[1:]); err != nil {
		return err
	}
	if alias := cmp.Or(weakAliasIn(src), weakAliasIn(tgt)); alias != nil {
		return fmt.Errorf("the alias %s parts from its aliasee if the linker replaces that", alias.Ref())
	}
	for _, f := range code {
		if err := unjustifiedCall(src, tgt, f); err != nil {
			return err
		}
	}
	return nil
}

// isGuard reports whether an instruction is a call of llvm.experimental.guard. If that fails, its function returns what the runtime gives.
func isGuard(in *llvm.Instr) bool { return callsite.Intrinsic(in) == "experimental.guard" }

func promisesMoreOfResult(src, tgt *llvm.Function) bool {
	isReturned := func(p *llvm.Param) bool { return p.Attrs.Has(llvm.AttrReturned) }
	return len(gained(src.RetAttrs, tgt.RetAttrs, append([]llvm.AttrKind{llvm.AttrNoAlias}, valueAttrs...)...)) > 0 ||
		slices.IndexFunc(tgt.Params, isReturned) >= 0 && slices.IndexFunc(tgt.Params, isReturned) != slices.IndexFunc(src.Params, isReturned)
}

// reachable lists f and the wanted functions that its calls lead to by way of wanted ones.
func reachable(f *llvm.Function, wanted func(*llvm.Function) bool) []*llvm.Function {
	found, seen := []*llvm.Function{f}, map[*llvm.Function]bool{f: true}
	for i := 0; i < len(found); i++ {
		for in := range found[i].Instrs() {
			if callee := definedCallee(in); callee != nil && !seen[callee] && wanted(callee) {
				found, seen[callee] = append(found, callee), true
			}
		}
	}
	return found
}

// unjustifiedCall is unjustified for the calls in f, which is tgt or a new function that it leads to.
func unjustifiedCall(src, tgt, f *llvm.Function) error {
	for in := range f.Instrs() {
		if asm := withVariableImmediate(in); asm != "" && !hasVariableImmediate(src.Parent, asm) {
			return errors.New("the target gives inline assembly a variable where its constraint asks for a constant")
		}
		to := in.Callee()
		if to == nil || to.IsIntrinsic() {
			continue
		}
		from := src.Parent.Func(to.Name)
		switch speculatable := to.Attrs.Has(llvm.AttrSpeculatable); {
		case from != nil && !SameProvider(from, to):
			return fmt.Errorf("only one of the modules defines %s, so the two calls may run different code", to.Ref())
		case from != nil && len(gained(to.Attrs, from.Attrs, restrictions...)) > 0:
			return fmt.Errorf("the target drops a limit on how %s may be called", to.Ref())
		case speculatable && (from == nil || !from.Attrs.Has(llvm.AttrSpeculatable)):
			return fmt.Errorf("only the target says that %s is speculatable", to.Ref())
		case speculatable && (to == tgt || leadsTo(to, tgt.Name, tgt.Parent)):
			return fmt.Errorf("the target may call %s speculatively, which leads back to it", to.Ref())
		}
	}
	return nil
}

// weakAliasIn returns an alias that f or a callee names and whose aliasee the linker may replace, or nil.
// Such an alias stays with this module's definition, but the encoder takes it for its aliasee.
func weakAliasIn(f *llvm.Function) *llvm.Global {
	m := f.Parent
	for _, alias := range m.Globals {
		aliasee := throughAliases(m, alias)
		symbol, ok := aliasee.(interface{ IsInterposable() bool })
		if !ok || aliasee == llvm.Value(alias) || !symbol.IsInterposable() {
			continue
		}
		if slices.ContainsFunc(reachable(f, (*llvm.Function).IsInlinable), func(g *llvm.Function) bool { return len(users(g, alias)) > 0 }) {
			return alias
		}
	}
	return nil
}

// throughAliases returns the symbol that a chain of aliases leads to, or v if it is no alias.
func throughAliases(m *llvm.Module, v llvm.Value) llvm.Value {
	for range m.Globals { // an ill-formed module may have a cycle of aliases
		g, ok := v.(*llvm.Global)
		if !ok || g.Kind != llvm.GlobalAlias {
			break
		}
		v, _, _ = constantAddress(m.Layout, g.Init)
	}
	return v
}

// restrictions are the attributes of a function that limit what may be done with its calls.
var restrictions = []llvm.AttrKind{llvm.AttrNoDuplicate, llvm.AttrReturnsTwice, llvm.AttrNoBuiltin}

// changedRole returns an attribute whose change gives the calls of a function another meaning, whatever its body does. It may return nil.
func changedRole(from, to *llvm.Function) *llvm.Attr {
	changed := gained(to.Attrs, from.Attrs, restrictions...)
	const family = "alloc-family"
	old, _ := from.Attrs.Lookup(family)
	if name, ok := to.Attrs.Lookup(family); ok && name != old {
		changed = append(changed, llvm.Attr{Kind: llvm.AttrString, Key: family, Str: name})
	}
	for i, param := range to.Params[:min(len(from.Params), len(to.Params))] {
		changed = append(changed, gained(from.Params[i].Attrs, param.Attrs, llvm.AttrAllocPtr, llvm.AttrAllocAlign)...)
	}
	if len(changed) == 0 {
		return nil
	}
	return &changed[0]
}

// SameProvider reports whether both modules define a function, or both leave that to another module.
func SameProvider(from, to *llvm.Function) bool {
	return from.IsDeclaration() == to.IsDeclaration() || from.Linkage == llvm.LinkAvailableExternally && to.IsDeclaration()
}

// gainedPromises lists the attributes of a header that rule out runs, and that only the target has.
func gainedPromises(from, to *llvm.Function) llvm.Attrs {
	added := slices.Concat(
		gained(withImplied(from), to.Attrs, append([]llvm.AttrKind{llvm.AttrNoUnwind, llvm.AttrNoReturn}, functionPromises...)...),
		gained(from.RetAttrs, to.RetAttrs, append([]llvm.AttrKind{llvm.AttrNoAlias}, valueAttrs...)...))
	for i, param := range to.Params[:min(len(from.Params), len(to.Params))] {
		added = append(added, gained(from.Params[i].Attrs, param.Attrs, slices.Concat(valueAttrs, parameterPromises)...)...)
	}
	return added
}

// withImplied returns the attributes of a function, and those that follow from them whatever its body is.
func withImplied(f *llvm.Function) llvm.Attrs {
	attrs := f.Attrs
	if attrs.Has(llvm.AttrWillReturn) {
		attrs = attrs.With(llvm.Attr{Kind: llvm.AttrMustProgress})
	}
	if onlyReads(f) {
		attrs = attrs.With(llvm.Attr{Kind: llvm.AttrNoFree})
	}
	effects := attrs.Get(llvm.AttrMemory)
	if (attrs.Has(llvm.AttrReadNone) || effects != nil && effects.Memory == llvm.MemoryEffects{}) && !attrs.Has(llvm.AttrConvergent) {
		attrs = attrs.With(llvm.Attr{Kind: llvm.AttrNoSync})
	}
	return attrs
}

// addsEnding reports whether a function newly rules out endless recursion. One that
// had to make progress and writes nothing always did.
func addsEnding(from, to *llvm.Function) bool {
	adds := func(kind llvm.AttrKind) bool { return to.Attrs.Has(kind) && !from.Attrs.Has(kind) }
	ends := from.Attrs.Has(llvm.AttrWillReturn) || from.Attrs.Has(llvm.AttrMustProgress) && onlyReads(to)
	return adds(llvm.AttrNoRecurse) || adds(llvm.AttrNoCallback) || adds(llvm.AttrSpeculatable) ||
		!ends && (adds(llvm.AttrWillReturn) || adds(llvm.AttrMustProgress))
}

func onlyReads(f *llvm.Function) bool {
	effects := f.Attrs.Get(llvm.AttrMemory)
	return f.Attrs.Has(llvm.AttrReadNone) || f.Attrs.Has(llvm.AttrReadOnly) ||
		effects != nil && effects.Memory == limited(effects.Memory, llvm.Read)
}

// leadsTo reports whether direct calls, or calls of aliases, lead from the body of f to the function
// with a name. On the way, a callee has the body that any of the modules gives it.
func leadsTo(f *llvm.Function, name string, modules ...*llvm.Module) bool {
	seen := map[*llvm.Function]bool{f: true}
	for work := []*llvm.Function{f}; len(work) > 0; work = work[1:] {
		for in := range work[0].Instrs() {
			if in.Call == nil {
				continue
			}
			callee, named := throughAliases(work[0].Parent, in.Call.Callee).(*llvm.Function)
			if !named {
				continue
			} else if callee.Name == name {
				return true
			}
			for _, m := range modules {
				if next := m.Func(callee.Name); next != nil && !seen[next] {
					seen[next], work = true, append(work, next)
				}
			}
		}
	}
	return false
}
