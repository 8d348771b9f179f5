package module

import (
	"slices"

	"github.com/assay-tv/assay/ir"
	"github.com/assay-tv/assay/ir/llvm"
)

// symbol is a function, variable, alias or ifunc, with what its module does with it.
type symbol struct {
	*llvm.Symbol
	// One of these two is set.
	global   *llvm.Global
	function *llvm.Function

	users       []*llvm.Instr // the instructions that name it
	namedByData bool          // an initial value or a function's header names it
	// A symbol is live if an exported one, or a variable in a named section, leads to it, through code or data.
	live, namedByLiveCode bool
}

func (s *symbol) value() llvm.Value {
	if s.global != nil {
		return s.global
	}
	return s.function
}

func (s *symbol) Ref() string { return s.value().Ref() }

func (s *symbol) kind() string {
	if s.global == nil {
		return "function"
	}
	return [...]string{llvm.GlobalVariable: "variable", llvm.GlobalAlias: "alias", llvm.GlobalIFunc: "ifunc"}[s.global.Kind]
}

func (s *symbol) isVariable() bool { return s.global != nil && s.global.Kind == llvm.GlobalVariable }

func (s *symbol) isConstant() bool { return s.isVariable() && s.global.Constant }

func (s *symbol) hasBody() bool { return s.function != nil && !s.function.IsDeclaration() }

func (s *symbol) isDefined() bool { return s.hasBody() || s.global != nil && s.global.Init != nil }

// isExported reports whether the module's object file offers s to other modules.
func (s *symbol) isExported() bool {
	return s.isDefined() && !s.Linkage.IsLocal() && s.Linkage != llvm.LinkAvailableExternally
}

// isInSection reports whether the object file holds s in a section that the module names.
func (s *symbol) isInSection() bool {
	return s.isDefined() && s.Linkage != llvm.LinkAvailableExternally && s.Section != "" && s.Section != "llvm.metadata"
}

// isAddressTaken reports whether the module does more with a function than to call it by name, at its own type.
func (s *symbol) isAddressTaken() bool {
	return s.namedByData || slices.ContainsFunc(s.users, func(in *llvm.Instr) bool {
		return in.Callee() != s.function || !in.Call.Sig.Equal(s.function.Sig) || slices.Contains(in.Args, s.value())
	})
}

// isAbandoned reports whether s is what the inliner leaves of a function until
// it deletes it: discardable, unused, and with no body or just an unreachable.
func (s *symbol) isAbandoned() bool {
	if s.function == nil || !s.Linkage.IsDiscardable() || len(s.users) > 0 || s.namedByData {
		return false
	}
	return !s.hasBody() || s.function.Blocks[0].Instrs[0].Op == llvm.OpUnreachable
}

func (s *symbol) verify() []*ir.Diagnostic {
	if s.global != nil {
		return llvm.VerifyGlobal(s.global)
	}
	return llvm.Verify(s.function)
}

// data lists the constants that s holds outside any code.
func (s *symbol) data() []llvm.Value {
	if s.global != nil {
		return []llvm.Value{s.global.Init}
	}
	return []llvm.Value{s.function.Prefix, s.function.Prologue, s.function.Personality}
}

// index is a module, with the uses of its symbols.
type index struct {
	*llvm.Module
	symbols     []*symbol // in the order of the text
	byName      map[string]*symbol
	byValue     map[llvm.Value]*symbol
	keptComdats map[string]bool // those that have an exported member
}

func newIndex(m *llvm.Module) *index {
	x := &index{Module: m, byName: map[string]*symbol{}, byValue: map[llvm.Value]*symbol{}, keptComdats: map[string]bool{}}
	for _, g := range m.Globals {
		x.symbols = append(x.symbols, &symbol{Symbol: &g.Symbol, global: g})
	}
	for _, f := range m.Funcs {
		// The meaning of an intrinsic is in its name, and the check of each caller covers it.
		if !f.IsIntrinsic() || !f.IsDeclaration() {
			x.symbols = append(x.symbols, &symbol{Symbol: &f.Symbol, function: f})
		}
	}
	for _, s := range x.symbols {
		x.byName[s.Name], x.byValue[s.value()] = s, s
	}
	x.markLive(x.recordUses())
	return x
}

// reference is a mention of one symbol by another.
type reference struct {
	to     *symbol
	inCode bool
}

// recordUses returns the references that each symbol holds.
func (x *index) recordUses() map[*symbol][]reference {
	references := map[*symbol][]reference{}
	for _, s := range x.symbols {
		for _, v := range s.data() {
			x.eachNamed(v, func(to *symbol) {
				to.namedByData, references[s] = true, append(references[s], reference{to, false})
			})
		}
		if s.function == nil {
			continue
		}
		for in := range s.function.Instrs() {
			for operand := range in.Operands() {
				x.eachNamed(*operand, func(to *symbol) {
					to.users, references[s] = append(to.users, in), append(references[s], reference{to, true})
				})
			}
		}
	}
	return references
}

// eachNamed visits the symbols that a value names, at any depth.
func (x *index) eachNamed(v llvm.Value, visit func(*symbol)) {
	switch v := v.(type) {
	case *llvm.Global, *llvm.Function:
		if s := x.byValue[v]; s != nil {
			visit(s)
		}
	case *llvm.Const:
		if v.Block != nil {
			// The address of a label is of use only inside its function.
			return
		}
		for _, part := range partsOf(v) {
			x.eachNamed(part, visit)
		}
	}
}

func partsOf(c *llvm.Const) []llvm.Value {
	if c.Expr != nil {
		return c.Expr.Args
	}
	return c.Args
}

func (x *index) markLive(references map[*symbol][]reference) {
	work := slices.DeleteFunc(slices.Clone(x.symbols), func(s *symbol) bool {
		return (!s.isExported() || s.isAbandoned()) && !(s.isVariable() && s.isInSection())
	})
	for _, s := range work {
		s.live = true
		if s.Comdat != nil && s.isExported() {
			x.keptComdats[s.Comdat.Name] = true
		}
	}
	for i := 0; i < len(work); i++ {
		for _, r := range references[work[i]] {
			r.to.namedByLiveCode = r.to.namedByLiveCode || r.inCode
			if !r.to.live {
				r.to.live, work = true, append(work, r.to)
			}
		}
	}
}
