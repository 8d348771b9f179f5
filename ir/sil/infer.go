package sil

import (
	"maps"
	"slices"

	"github.com/assay-tv/assay/internal/lists"
)

// inferTypes gives a type to each value for which the text has none.
func (f *Function) inferTypes() {
	for i := range f.Values {
		if f.Values[i].Type == nil {
			f.Values[i].Type = unknownType
		}
	}
	// Text order nearly always has definitions first, and a use that comes earlier states its type.
	for in := range f.Instrs {
		f.inferResults(in)
	}
	f.learnLayouts()
}

func (f *Function) inferResults(in *Instr) {
	isUnknown := func(v Value) bool { return f.TypeOf(v).Kind == UnknownType }
	if slices.ContainsFunc(in.Args, isUnknown) {
		f.inferOperands(in)
	}
	if !slices.ContainsFunc(in.Results, isUnknown) {
		return
	}
	for i, t := range f.resultTypes(in) {
		if i < len(in.Results) && t != nil && isUnknown(in.Results[i]) {
			f.Values[in.Results[i]].Type = t
		}
	}
}

// inferOperands types the operands, undef among them, whose use implies a type.
func (f *Function) inferOperands(in *Instr) {
	imply := func(v Value, t *Type) {
		if f.TypeOf(v).Kind == UnknownType {
			f.Values[v].Type = t
		}
	}
	switch {
	case in.Op.IsCall():
		imply(in.Args[0], in.Types[0])
		params := in.Callee().Arguments()
		for i, p := range params[len(params)-len(in.Args[1:]):] {
			imply(in.Args[1+i], p.valueType())
		}
	case in.Op == OpStore || in.Op == OpAssign:
		imply(in.Args[0], f.TypeOf(in.Args[1]).Object())
	case in.Op == OpCondBr:
		imply(in.Args[0], bitType)
	case in.Op == OpReturn:
		imply(in.Args[0], f.Signature().ResultType())
	}
}

func (f *Function) resultTypes(in *Instr) []*Type {
	switch ops[in.Op].result {
	case typeParts:
		types := lists.Map(f.Layout(f.TypeOf(in.Args[0])).Fields, func(field Field) *Type { return field.Type })
		if len(types) != len(in.Results) {
			return nil
		}
		return types
	case typeCoroutine:
		types := lists.Map(in.Callee().Yields, Param.valueType)
		return append(types, tokenType, tokenType.Address())
	case typeCow:
		return []*Type{bitType, f.TypeOf(in.Args[0])}
	}
	return []*Type{f.resultType(in)}
}

func (f *Function) resultType(in *Instr) *Type {
	switch ops[in.Op].result {
	case typeSame:
		return f.TypeOf(in.Args[0])
	case typeSecond:
		return f.TypeOf(in.Args[1])
	case typeFirst:
		return in.Types[0]
	case typeLast:
		if len(in.Types) == 0 {
			return tupleOf()
		}
		return in.Types[len(in.Types)-1]
	case typeAddrOfLast:
		return in.Types[len(in.Types)-1].Address()
	case typeObject:
		return f.TypeOf(in.Args[0]).Object()
	case typeReferent:
		return f.TypeOf(in.Args[0]).Object().Referent()
	case typeField, typeElement:
		return f.projectedType(in)
	case typeTuple:
		if len(in.Types) > 0 {
			return in.Types[0]
		}
		return tupleOf(lists.Map(in.Args, f.TypeOf)...)
	case typeCall:
		return in.Callee().ResultType()
	case typeClosure:
		return closureType(in)
	case typeBit:
		return bitType
	case typeWord:
		return wordType
	case typePointer:
		return pointerType
	case typeBridge:
		return bridgeType
	}
	return nil
}

func (f *Function) projectedType(in *Instr) *Type {
	l, t := f.Layout(f.TypeOf(in.Args[0]).Object()), unknownType
	i := l.Field(in.Field())
	if ops[in.Op].result == typeElement {
		i = max(in.Index(), 0)
	}
	if i >= 0 && i < len(l.Fields) && l.Fields[i].Type != nil {
		t = l.Fields[i].Type
	}
	if ops[in.Op].gives == givesNone {
		return t.Address()
	}
	return t
}

// closureType returns the type of a partial_apply: the callee's, less the captured parameters.
func closureType(in *Instr) *Type {
	ft := *in.Types[0].Func
	if ft.Sig != nil {
		ft = *in.Callee()
	}
	ft.Params = ft.Params[:len(ft.Params)-len(in.Args[1:])]
	var attrs Attrs
	if in.Has("on_stack") {
		attrs = append(attrs, "@noescape")
	}
	for _, a := range [...]string{"@Sendable", "@async", "@yield_once"} {
		if ft.Attrs.Has(a) {
			attrs = append(attrs, a)
		}
	}
	ft.Attrs = append(attrs, pick(in.Has("callee_guaranteed"), "@callee_guaranteed", "@callee_owned"))
	return ft.Type()
}

// learnLayouts notes what the body reveals about types that the file does not declare.
func (f *Function) learnLayouts() {
	learned := map[string]LayoutKind{}
	learn := func(v Value, kind LayoutKind) {
		t := f.TypeOf(v)
		if t.Kind == NamedType && f.Triviality(t) == MaybeTrivial && learned[t.text] != ReferenceLayout {
			learned[t.text] = kind
		}
	}
	ossa := f.IsOSSA()
	for _, b := range f.Blocks {
		for _, v := range b.Args {
			// Elsewhere an enum with no payload also goes without an ownership.
			if ossa && b.Index == 0 && len(f.Values[v].Attrs) == 0 {
				learn(v, ScalarLayout)
			}
		}
	}
	for in := range f.Instrs {
		switch {
		case in.Op == OpLoad && in.Has("trivial"):
			learn(in.Results[0], ScalarLayout)
		case in.Op == OpStore && in.Has("trivial") && f.Def(in.Args[0]) != nil && f.Def(in.Args[0]).Op == OpApply:
			// Other values may lack an ownership because they are a case with no payload.
			learn(in.Args[0], ScalarLayout)
		case in.Op == OpAllocRef:
			learn(in.Results[0], ReferenceLayout)
		case in.Op == OpStrongRetain, in.Op == OpStrongRelease, in.Op == OpRefElementAddr, in.Op == OpRefTailAddr:
			learn(in.Args[0], ReferenceLayout)
		}
	}
	if len(learned) > 0 {
		f.scope = &typeScope{decls: f.scope.decls, generics: f.scope.generics, learned: learned}
	}
}

// WithLayoutsOf returns f, knowing also what the body of an earlier version of it
// reveals about undeclared types. Lowering erases the [trivial] marks that tell
// which of those hold no reference. The result shares its blocks with f.
func (f *Function) WithLayoutsOf(earlier *Function) *Function {
	if len(earlier.scope.learned) == 0 {
		return f
	}
	learned := maps.Clone(earlier.scope.learned)
	maps.Copy(learned, f.scope.learned)
	c := *f
	c.scope = &typeScope{decls: f.scope.decls, generics: f.scope.generics, learned: learned}
	return &c
}
