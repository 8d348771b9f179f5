package llvmir

import (
	"math/rand/v2"
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
)

// ModuleMutant is a module with one change.
type ModuleMutant struct {
	Kind   string // such as "linkage"
	Symbol string // the function or global that was changed
	Module *llvm.Module
}

// symbolEdits try to change a symbol of the module that is not the body of a function.
// They return the symbol, or nil if they do not apply.
var symbolEdits = []struct {
	kind  string
	apply func(mutator) *llvm.Symbol
}{
	{"callee attribute", mutator.calleeAttribute},
	{"callee attribute", mutator.calleePromise},
	{"linkage", mutator.linkage},
	{"symbol property", mutator.property},
	{"data", mutator.data},
	{"symbol dropped", mutator.dropSymbol},
}

// MutateModule returns a copy of a module with one change to an instruction, an attribute or a symbol.
// It favours the functions that are named. The mutant passes [llvm.Verify], but it may not link.
func MutateModule(original *llvm.Module, favoured []string, rng *rand.Rand) (ModuleMutant, bool) {
	const attempts = 20
	for range attempts {
		functions := inRandomOrder(original.Clone(), favoured, rng)
		if len(functions) == 0 {
			break
		}
		if rng.IntN(4) == 0 {
			m, edit := mutator{rng, functions[0]}, pick(rng, symbolEdits...)
			if changed := edit.apply(m); changed != nil && len(llvm.Verify(m.f)) == 0 {
				return ModuleMutant{edit.kind, changed.Name, m.f.Parent}, true
			}
			continue
		}
		// The edit is drawn first, so that one which applies in few places is not rare.
		edit := pick(rng, slices.Concat(edits, programEdits)...)
		at := slices.IndexFunc(functions, func(f *llvm.Function) bool { return mutator{rng, f}.applySomewhere(edit) })
		if at < 0 {
			continue
		}
		f := functions[at]
		f.Renumber()
		if len(llvm.Verify(f)) == 0 {
			return ModuleMutant{edit.kind, f.Name, f.Parent}, true
		}
	}
	return ModuleMutant{}, false
}

// inRandomOrder returns the functions that a module defines. Two times in three, a favoured one comes first.
func inRandomOrder(module *llvm.Module, favoured []string, rng *rand.Rand) []*llvm.Function {
	all := slices.DeleteFunc(slices.Clone(module.Funcs), (*llvm.Function).IsDeclaration)
	rng.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	at := slices.IndexFunc(all, func(f *llvm.Function) bool { return slices.Contains(favoured, f.Name) })
	if at > 0 && rng.IntN(3) > 0 {
		all[0], all[at] = all[at], all[0]
	}
	return all
}

// callee draws a function that m.f calls, or else any function. Intrinsics are left out, since LLVM resets their attributes.
func (m mutator) callee() *llvm.Function {
	var callees []*llvm.Function
	for in := range m.f.Instrs() {
		if callee := in.Callee(); callee != nil && !callee.IsIntrinsic() {
			callees = append(callees, callee)
		}
	}
	if len(callees) == 0 || m.IntN(3) == 0 {
		callees = slices.DeleteFunc(slices.Clone(m.f.Parent.Funcs), (*llvm.Function).IsIntrinsic)
	}
	return pick(m.Rand, callees...)
}

// calleeAttribute changes what a definition or a declaration says of a parameter or of its result.
func (m mutator) calleeAttribute() *llvm.Symbol {
	f := m.callee()
	sites := headerSites(f)
	if len(sites) == 0 {
		return nil
	}
	m.changeValueAttribute(pick(m.Rand, sites...))
	return &f.Symbol
}

// calleePromise changes what a definition or a declaration says that it does not do.
func (m mutator) calleePromise() *llvm.Symbol {
	f := m.callee()
	if m.IntN(2) == 0 && m.changePointerPromise(headerSites(f)) {
		return &f.Symbol
	}
	if m.IntN(3) > 0 {
		m.changeFunctionPromise(&f.Attrs)
		return &f.Symbol
	}
	m.toggle(&f.Attrs, llvm.Attr{Kind: pick(m.Rand, llvm.AttrNoRecurse, llvm.AttrNoCallback, llvm.AttrNoSync, llvm.AttrSpeculatable,
		llvm.AttrMustProgress, llvm.AttrReturnsTwice, llvm.AttrNaked, llvm.AttrNullPointerIsValid)})
	return &f.Symbol
}

func (m mutator) symbols() (all []*llvm.Symbol) {
	for _, g := range m.f.Parent.Globals {
		all = append(all, &g.Symbol)
	}
	for _, f := range m.f.Parent.Funcs {
		if !f.IsIntrinsic() {
			all = append(all, &f.Symbol)
		}
	}
	return all
}

func isDeclaration(s *llvm.Symbol) bool {
	if f := s.Parent.Func(s.Name); f != nil {
		return f.IsDeclaration()
	}
	return s.Parent.Global(s.Name).Init == nil
}

func (m mutator) linkage() *llvm.Symbol {
	s := pick(m.Rand, m.symbols()...)
	switch {
	case s.Linkage == llvm.LinkAppending:
		return nil
	case isDeclaration(s):
		s.Linkage = pick(m.Rand, llvm.LinkExternal, llvm.LinkExternWeak)
	default:
		s.Linkage = pick(m.Rand, llvm.LinkExternal, llvm.LinkInternal, llvm.LinkPrivate, llvm.LinkWeak, llvm.LinkWeakODR,
			llvm.LinkOnce, llvm.LinkOnceODR, llvm.LinkAvailableExternally)
	}
	return s
}

// property changes something about a symbol other than its linkage and its content.
func (m mutator) property() *llvm.Symbol {
	s := pick(m.Rand, m.symbols()...)
	g, f := s.Parent.Global(s.Name), s.Parent.Func(s.Name)
	switch choice := m.IntN(8); {
	case choice == 0:
		s.UnnamedAddr = llvm.UnnamedAddr(m.IntN(3))
	case choice == 1:
		s.DSOLocal = !s.DSOLocal
	case choice == 2:
		s.Align = pick(m.Rand, 1, 64, max(s.Align/2, 1))
	case choice == 3:
		s.Section = pick(m.Rand, m.symbols()...).Section
	case choice == 4:
		s.Comdat = pick(m.Rand, m.symbols()...).Comdat
	case g != nil && choice == 5:
		g.ThreadLocal = !g.ThreadLocal
	case g != nil:
		g.Constant = !g.Constant
	case choice == 5:
		f.Personality = nil
	default:
		f.CallConv = pick[llvm.CallConv](m.Rand, "", "fastcc", "preserve_allcc", "win64cc")
	}
	return s
}

// data changes the initialiser of a global, or the target of an alias. Constructor lists and virtual tables are such globals.
func (m mutator) data() *llvm.Symbol {
	defined := slices.DeleteFunc(slices.Clone(m.f.Parent.Globals), func(g *llvm.Global) bool { return g.Init == nil })
	if len(defined) == 0 {
		return nil
	}
	g := pick(m.Rand, defined...)
	g.Init = m.nearData(g.Init)
	return &g.Symbol
}

// nearData returns a constant of any type that differs from v in one place, or v.
func (m mutator) nearData(v llvm.Value) llvm.Value {
	const mostMembers = 256
	c, isConst := v.(*llvm.Const)
	if !isConst {
		return m.similarSymbol(v)
	}
	n := c.Typ.NumMembers()
	if !c.Typ.IsAggregate() || n == 0 || n > mostMembers || c.Member(0) == nil {
		return m.near(c)
	}
	members := make([]llvm.Value, n)
	for i := range members {
		members[i] = c.Member(uint64(i))
	}
	if i, j := m.Uint64N(n), m.Uint64N(n); m.IntN(3) == 0 && members[i].Type().Equal(members[j].Type()) {
		members[i], members[j] = members[j], members[i]
	} else {
		members[i] = m.nearData(members[i])
	}
	return &llvm.Const{Kind: llvm.ConstAggregate, Typ: c.Typ, Args: members}
}

// similarSymbol returns a function of the same type as v, or a variable if v is one. It may be v.
func (m mutator) similarSymbol(v llvm.Value) llvm.Value {
	similar := []llvm.Value{v}
	switch v := v.(type) {
	case *llvm.Function:
		for _, f := range m.f.Parent.Funcs {
			if f != v && !f.IsIntrinsic() && f.Sig.Equal(v.Sig) {
				similar = append(similar, f)
			}
		}
	case *llvm.Global:
		for _, g := range m.f.Parent.Globals {
			if g != v && g.Linkage != llvm.LinkAppending && g.ValueType.Kind == v.ValueType.Kind {
				similar = append(similar, g)
			}
		}
	}
	return pick(m.Rand, similar...)
}

// dropSymbol turns a definition into a declaration, or empties a list such as llvm.global_ctors.
func (m mutator) dropSymbol() *llvm.Symbol {
	module := m.f.Parent
	s := pick(m.Rand, m.symbols()...)
	g, f := module.Global(s.Name), module.Func(s.Name)
	switch {
	case isDeclaration(s) || f == m.f:
		return nil
	case g != nil && (g.Kind != llvm.GlobalVariable || g.Linkage == llvm.LinkAppending || m.IntN(2) == 0):
		module.Globals = slices.DeleteFunc(module.Globals, func(other *llvm.Global) bool { return other == g })
	case g != nil:
		g.Init = nil
	case m.IntN(2) == 0:
		module.Funcs = slices.DeleteFunc(module.Funcs, func(other *llvm.Function) bool { return other == f })
	default:
		f.Blocks, f.Personality, f.Metadata = nil, nil, nil
	}
	s.Linkage, s.Comdat = llvm.LinkExternal, nil
	return s
}
