package llvm

import (
	"cmp"
	"slices"
	"strings"

	"github.com/assay-tv/assay/internal/lists"
	"github.com/assay-tv/assay/ir"
)

// VerifyGlobal returns the rules of well-formedness that a variable, an alias or an ifunc breaks.
func VerifyGlobal(g *Global) []*ir.Diagnostic {
	problem := cmp.Or(linkageProblem(&g.Symbol, g.Init != nil), constantProblem(g.Init))
	switch g.Kind {
	case GlobalVariable:
		problem = cmp.Or(problem, variableProblem(g), listProblem(g))
	case GlobalAlias:
		problem = cmp.Or(problem, aliasProblem(g))
	case GlobalIFunc:
		problem = cmp.Or(problem, ifuncProblem(g))
	}
	if problem == "" {
		return nil
	}
	return []*ir.Diagnostic{g.Parent.Source.Errorf(g.Pos, "%s: %s", g.Ref(), problem)}
}

func linkageProblem(s *Symbol, defined bool) string {
	inOtherModule := !defined || s.Linkage == LinkAvailableExternally
	switch {
	case !defined && s.Linkage != LinkExternal && s.Linkage != LinkExternWeak:
		return "a declaration cannot have " + s.Linkage.String() + " linkage"
	case defined && s.Linkage == LinkExternWeak:
		return "a definition cannot have extern_weak linkage"
	case inOtherModule && s.Comdat != nil:
		return "a symbol that another module defines cannot be in a comdat"
	case s.Linkage.IsLocal() && (s.Visibility != "" || s.DLLStorage != ""):
		return "a symbol with " + s.Linkage.String() + " linkage cannot be " + cmp.Or(s.Visibility, s.DLLStorage)
	case s.Linkage == LinkPrivate && s.Comdat != nil && s.Comdat.Name == s.Name && strings.HasSuffix(s.Parent.Triple, "-windows-msvc"):
		return "under COFF, a comdat cannot be named after a private symbol"
	case s.DLLStorage == "dllexport" && s.Visibility == "hidden":
		return "a dllexport symbol cannot be hidden"
	case s.DLLStorage == "dllimport" && (!inOtherModule || s.DSOLocal || s.Visibility != ""):
		return "a dllimport symbol must lie in another library"
	}
	return ""
}

func variableProblem(g *Global) string {
	switch {
	case g.ValueType.HasScalable():
		return "a variable cannot hold a scalable vector"
	case g.ValueType.Kind == TypeX86AMX, g.ValueType.Kind == TypeTarget && !mayBeGlobal(g.ValueType):
		return "a variable cannot hold " + g.ValueType.String()
	case g.Init != nil && !g.ValueType.Sized():
		return "a definition needs a type with a size"
	case g.Linkage == LinkAppending && g.ValueType.Kind != TypeArray:
		return "only an array can have appending linkage"
	case g.Linkage == LinkCommon && (g.Constant || g.Comdat != nil || !isZero(g.Init)):
		return "a common symbol must be a variable that starts as zero, in no comdat"
	}
	for _, kind := range []string{"associated", "implicit.ref"} {
		if md := g.Metadata.Get(kind); md != nil && (len(md.Elems) != 1 || md.Elems[0] != nil && (md.Elems[0].Value == nil || !md.Elems[0].Value.Type().IsPointer())) {
			return "!" + kind + " needs one pointer"
		}
	}
	if md := g.Metadata.Get("absolute_symbol"); md != nil && (len(md.Elems) == 0 || len(md.Elems)%2 != 0) {
		return "!absolute_symbol needs pairs of bounds"
	}
	return ""
}

// mayBeGlobal reports whether a target extension type belongs to a family that LLVM allows in variables.
func mayBeGlobal(t *Type) bool {
	return slices.ContainsFunc([]string{"spirv.", "dx.", "amdgcn."}, func(family string) bool { return strings.HasPrefix(t.Name, family) })
}

func isZero(v Value) bool {
	c, ok := v.(*Const)
	if !ok {
		return false
	}
	switch c.Kind {
	case ConstInt, ConstFloat:
		return c.Int.Sign() == 0
	case ConstString:
		return lists.All([]byte(c.Str), func(b byte) bool { return b == 0 })
	case ConstAggregate, ConstSplat:
		return lists.All(c.Args, isZero)
	}
	// LLVM folds some expressions to zero as it reads them.
	return c.Kind == ConstZero || c.Kind == ConstNull || c.Kind == ConstExpr && isZero(c.Expr.Args[0])
}

// listProblem checks the variables that LLVM reads as lists of symbols.
func listProblem(g *Global) string {
	if !g.IsList() || g.Init == nil {
		return ""
	}
	if g.Linkage != LinkAppending {
		return "this list needs appending linkage"
	}
	t := g.ValueType.Elem
	if g.Name == Constructors || g.Name == Destructors {
		if t.Kind != TypeStruct || len(t.Fields) != 3 || !t.Fields[0].Equal(IntType(32)) || !t.Fields[1].IsPointer() || !t.Fields[2].IsPointer() {
			return "each entry needs an i32 and two pointers"
		}
		return ""
	}
	list, _ := g.Init.(*Const)
	if !t.IsPointer() || list == nil || list.Kind != ConstAggregate || len(list.Args) == 0 || slices.ContainsFunc(list.Args, isNoNamedSymbol) {
		return "each entry must be a symbol that has a name"
	}
	return ""
}

func isNoNamedSymbol(v Value) bool {
	s, ok := underCasts(v).(symbolic)
	return !ok || s.symbol().Numbered
}

// underCasts returns the pointer that constant casts and offsets start from.
func underCasts(v Value) Value {
	for {
		c, ok := v.(*Const)
		if !ok || c.Expr == nil || c.Expr.Op != OpBitCast && c.Expr.Op != OpAddrSpaceCast && c.Expr.Op != OpGetElementPtr {
			return v
		}
		v = c.Expr.Args[0]
	}
}

func aliasProblem(g *Global) string {
	if g.Linkage == LinkCommon || g.Linkage == LinkAppending {
		return "an alias cannot have " + g.Linkage.String() + " linkage"
	}
	// A chain that is longer than the list of globals is a cycle.
	for range len(g.Parent.Globals) {
		switch aliasee := underCasts(g.Init).(type) {
		case *Const:
			if aliasee.Expr == nil && Value(aliasee) == g.Init {
				return "an alias needs a symbol or an expression"
			}
			return ""
		case *Function:
			return aliaseeProblem(g, &aliasee.Symbol, !aliasee.IsDeclaration())
		case *Global:
			if aliasee.Kind != GlobalAlias {
				return aliaseeProblem(g, &aliasee.Symbol, aliasee.Init != nil)
			}
			if aliasee.Linkage.IsInterposable() {
				return "an alias cannot lead to an alias that the linker may replace"
			}
			g = aliasee
		}
	}
	return "aliases cannot form a cycle"
}

func aliaseeProblem(alias *Global, aliasee *Symbol, defined bool) string {
	if !defined || (alias.Linkage == LinkAvailableExternally) != (aliasee.Linkage == LinkAvailableExternally) {
		return "an alias must lead to a definition of its own module"
	}
	return ""
}

func ifuncProblem(g *Global) string {
	if g.Linkage == LinkCommon || g.Linkage == LinkAppending || g.Linkage == LinkAvailableExternally {
		return "an ifunc cannot have " + g.Linkage.String() + " linkage"
	}
	switch resolver := underCasts(g.Init).(type) {
	case *Function:
		if !resolver.IsDeclaration() && resolver.Linkage != LinkAvailableExternally && resolver.Sig.Elem.IsPointer() {
			return ""
		}
	case *Global:
		if resolver.Kind == GlobalAlias {
			return ""
		}
	}
	return "a resolver must be a function of this module that returns a pointer"
}

// header checks all but the body of f, which is the function being verified or one that it calls.
func (v *verifier) header(f *Function) {
	if v.checked[f] {
		return
	}
	v.checked[f] = true
	v.attrs(site{f.Pos, f.Sig.Elem, f.Sig.Fields, f.Attrs, f.RetAttrs, f.ParamAttrs(), len(f.Params), f.Parent.Layout})
	if problem := cmp.Or(linkageProblem(&f.Symbol, !f.IsDeclaration()), headerProblem(f)); problem != "" {
		v.errorf(f.Pos, "%s: %s", f.Ref(), problem)
	}
}

// ParamAttrs returns the attributes of each parameter.
func (f *Function) ParamAttrs() []Attrs {
	return lists.Map(f.Params, func(param *Param) Attrs { return param.Attrs })
}

func headerProblem(f *Function) string {
	paramHas := func(kind AttrKind) bool {
		return slices.ContainsFunc(f.Params, func(p *Param) bool { return p.Attrs.Has(kind) })
	}
	switch {
	case f.Linkage == LinkCommon || f.Linkage == LinkAppending:
		return "a function cannot have " + f.Linkage.String() + " linkage"
	case f.IsIntrinsic() && !f.IsDeclaration():
		return "an intrinsic cannot have a body"
	case f.IsDeclaration() && f.Personality != nil:
		return "a declaration cannot have a personality"
	case f.Attrs.Has(AttrBuiltin):
		return "'builtin' is only for calls"
	case f.Attrs.Has(AttrJumpTable) && f.UnnamedAddr != AddrUnnamed:
		return "'jumptable' needs unnamed_addr"
	case paramHas(AttrSRet) && !f.Sig.Elem.IsVoid():
		return "a function with an 'sret' parameter must return void"
	case f.Sig.Variadic && (f.CallConv == "fastcc" || f.CallConv == "coldcc"):
		return "a variadic function cannot be " + string(f.CallConv)
	case f.CallConv.isKernel() && (f.Sig.Variadic || !f.Sig.Elem.IsVoid()):
		return "a kernel must return void, and cannot be variadic"
	case f.CallConv == "x86_intrcc" && len(f.Params) > 0 && !f.Params[0].Attrs.Has(AttrByVal):
		return "an interrupt handler needs 'byval' on its first parameter"
	case slices.ContainsFunc(f.Sig.Fields, func(t *Type) bool { return t.Kind == TypeLabel }):
		return "a function cannot take a label"
	case f.IsIntrinsic():
		return ""
	case paramHas(AttrImmArg) || paramHas(AttrElementType):
		return "'immarg' and 'elementtype' are only for intrinsics"
	case isForIntrinsics(f.Sig.Elem) || slices.ContainsFunc(f.Sig.Fields, isForIntrinsics):
		return "only an intrinsic can take or return a token, metadata or x86_amx"
	}
	return cmp.Or(headerMetadataProblem(f), constantProblem(f.Prefix), constantProblem(f.Prologue), constantProblem(f.Personality))
}

func isForIntrinsics(t *Type) bool {
	return t.Kind == TypeToken || t.Kind == TypeMetadata || t.Kind == TypeX86AMX
}

// isKernel reports whether only the host can start a function of this convention.
func (c CallConv) isKernel() bool { return c == "amdgpu_kernel" || c == "spir_kernel" }
