package sil

import (
	"slices"
	"strings"

	"github.com/assay-tv/assay/internal/lists"
)

// FuncType is the type of a function:
//
//	Attrs <Sig> @substituted <Pattern> (Params) -> (Yields, Results, Error) for <PatternSubs>
type FuncType struct {
	Attrs       Attrs // with their @: @convention(thin), @noescape, @callee_guaranteed, @yield_once, ...
	Sig         *Generics
	pattern     *Generics
	patternSubs []*Type
	Params      []Param
	Results     []Param // direct and indirect
	Yields      []Param
	Error       *Param

	effects string // "async throws" in a Swift function type
}

// Param is a parameter, result, yielded value or error of a function.
type Param struct {
	Conv Convention
	Type *Type // never an address; see ValueType

	attrs string // other attributes, each followed by a space
}

// Convention says how a value is passed.
type Convention uint8

// The conventions. A direct error is ConvOwned and an indirect one ConvOut.
const (
	ConvUnowned Convention = iota // no attribute
	ConvOwned
	ConvGuaranteed
	ConvAutoreleased
	ConvUnownedInnerPointer
	ConvIn
	ConvInGuaranteed
	ConvInout
	ConvInoutAliasable
	ConvInCXX
	ConvInConstant
	ConvOut
	ConvPackOwned
	ConvPackGuaranteed
	ConvPackInout
	ConvPackOut
	ConvGuaranteedAddress
)

var conventionNames = [...]string{
	"", "@owned", "@guaranteed", "@autoreleased", "@unowned_inner_pointer",
	"@in", "@in_guaranteed", "@inout", "@inout_aliasable", "@in_cxx", "@in_constant", "@out",
	"@pack_owned", "@pack_guaranteed", "@pack_inout", "@pack_out", "@guaranteed_address",
}

// String returns the attribute, or "" for ConvUnowned.
func (c Convention) String() string { return conventionNames[c] }

// IsIndirect reports whether the value is passed by address.
func (c Convention) IsIndirect() bool { return c >= ConvIn }

// valueType returns the type of the SIL value that is passed: an address if the convention is indirect.
func (p Param) valueType() *Type {
	if p.Conv.IsIndirect() {
		return p.Type.Address()
	}
	return p.Type
}

func (p Param) isOut() bool { return p.Conv == ConvOut || p.Conv == ConvPackOut }

// Type returns the Type for ft, which must not change afterwards.
func (ft *FuncType) Type() *Type { return newType(Type{Kind: FunctionType, Func: ft}) }

// Arguments returns what a call passes and the entry block receives:
// indirect results, then an indirect error, then the parameters.
func (ft *FuncType) Arguments() []Param {
	args := lists.Filter(ft.Results, Param.isOut)
	if ft.Error != nil && ft.Error.isOut() {
		args = append(args, *ft.Error)
	}
	return append(args, ft.Params...)
}

// DirectResults returns the results that are returned as values. Several form a tuple.
func (ft *FuncType) DirectResults() []Param {
	return slices.DeleteFunc(slices.Clone(ft.Results), Param.isOut)
}

// ResultType returns the type of the value that a call gives.
func (ft *FuncType) ResultType() *Type {
	types := lists.Map(ft.DirectResults(), Param.valueType)
	if len(types) == 1 {
		return types[0]
	}
	return tupleOf(types...)
}

// isThick reports whether a value of this type has a context.
func (ft *FuncType) isThick() bool {
	for _, a := range ft.Attrs {
		if name, ok := strings.CutPrefix(a, "@convention("); ok {
			return strings.HasPrefix(name, "block") || name == "swift)" || name == "thick)"
		}
	}
	return true
}

// IsNoEscape reports whether the type is marked @noescape.
func (ft *FuncType) IsNoEscape() bool { return ft.Attrs.Has("@noescape") }

// CalleeConvention returns how a call passes the function value itself.
func (ft *FuncType) CalleeConvention() Convention {
	switch {
	case ft.Attrs.Has("@callee_owned"):
		return ConvOwned
	case ft.Attrs.Has("@callee_guaranteed"):
		return ConvGuaranteed
	}
	return ConvUnowned
}

// Instantiate applies the type's own "for <...>" list and then binds its
// generic parameters to subs. With no subs they stay as they are.
func (ft *FuncType) Instantiate(subs []*Type) *FuncType {
	if ft.pattern != nil {
		ft = ft.pattern.Bind(ft.patternSubs).applyParts(ft)
		ft.pattern, ft.patternSubs = nil, nil
	}
	if ft.Sig != nil && len(subs) > 0 {
		ft = ft.Sig.Bind(subs).applyParts(ft)
		ft.Sig = nil
	}
	return ft
}

func (s Subst) applyFunc(ft *FuncType) *FuncType {
	switch {
	case ft.Sig != nil: // a generic function type has no free parameters
		return ft
	case ft.pattern != nil:
		c := *ft
		c.patternSubs = s.applyAll(ft.patternSubs)
		return &c
	}
	return s.applyParts(ft)
}

func (s Subst) applyParts(ft *FuncType) *FuncType {
	apply := func(params []Param) []Param {
		params = slices.Clone(params)
		for i := range params {
			params[i].Type = s.Apply(params[i].Type)
			if len(params[i].Type.text) > maxTypeText {
				params[i].Type = unknownType
			}
		}
		return params
	}
	c := *ft
	c.Params, c.Results, c.Yields = apply(ft.Params), apply(ft.Results), apply(ft.Yields)
	if ft.Error != nil {
		c.Error = &apply([]Param{*ft.Error})[0]
	}
	return &c
}

func (p Param) spell() string {
	if attrs, ok := strings.CutSuffix(p.attrs, variadic+" "); ok {
		return Param{Conv: p.Conv, Type: p.Type.Args[0], attrs: attrs}.spell() + "..."
	}
	if p.Conv == ConvUnowned {
		return p.attrs + p.Type.text
	}
	return p.attrs + p.Conv.String() + " " + p.Type.text
}

func (ft *FuncType) spell() string {
	words := slices.Clone(ft.Attrs)
	if ft.Sig != nil {
		words = append(words, ft.Sig.text)
	}
	if ft.pattern != nil {
		words = append(words, "@substituted", ft.pattern.text)
	}
	params := lists.Map(ft.Params, Param.spell)
	words = append(words, "("+strings.Join(params, ", ")+")", ft.effects+"->", ft.spellResults())
	if ft.pattern != nil {
		words = append(words, "for", angled(ft.patternSubs))
	}
	return strings.Join(words, " ")
}

func (ft *FuncType) spellResults() string {
	parts := lists.Map(ft.Yields, func(y Param) string { return "@yields " + y.spell() })
	for _, r := range ft.Results {
		parts = append(parts, r.spell())
	}
	switch e := ft.Error; {
	case e != nil && e.isOut():
		parts = append(parts, "@error_indirect "+e.Type.text)
	case e != nil:
		parts = append(parts, "@error "+e.Type.text)
	}
	if len(parts) == 1 && !ft.needsResultParens() {
		return parts[0]
	}
	return "(" + strings.Join(parts, ", ") + ")"
}

// needsResultParens reports whether a lone result would be misread without parentheses.
func (ft *FuncType) needsResultParens() bool {
	if len(ft.Results) != 1 {
		return false
	}
	r := ft.Results[0]
	return r.Conv == ConvUnowned && r.Type.Kind == TupleType || ft.pattern != nil && r.Type.Kind == FunctionType
}
