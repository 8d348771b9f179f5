package sil

import (
	"slices"
	"strings"
	"sync"
)

// LayoutKind says how a value of some type holds references.
type LayoutKind uint8

// The kinds of layout.
const (
	OpaqueLayout    LayoutKind = iota // a generic parameter, an existential in a buffer, or a type that the file does not declare
	ScalarLayout                      // no reference and no parts: builtins, addresses, metatypes, thin functions
	ReferenceLayout                   // one strong reference: a class, a box, a class-bound type, any Error
	ClosureLayout                     // a function with a context
	StructLayout
	TupleLayout
	EnumLayout
	UnownedLayout
	WeakLayout
	UnmanagedLayout
)

// Layout is the outermost level of a type's structure. It must not be changed.
type Layout struct {
	Kind LayoutKind
	Name string // of the declaration, as a #member spells it

	// Fields lists a struct's stored properties, a tuple's elements, an enum's
	// cases, a box's contents, or a class's stored properties with inherited ones last.
	Fields []Field

	NoEscape bool // a closure that does not count its context
	Final    bool // a class with no subclasses
	NoCopy   bool // declared ~Copyable, or generic and not known to be Copyable
	Deinit   bool // a ~Copyable struct or enum with a deinit, or a generic value that may be one
	Generic  bool // a generic parameter, a member of one, an opened type or an existential
	ObjC     bool // an enum that may hold any integer, as in C
	Unfrozen bool // an enum that may gain cases, if its module is built for library evolution

	eagerMove bool
}

// Field is one part of a Layout.
type Field struct {
	Name     string
	Type     *Type // with generic arguments in place; nil for a case with no payload
	Let      bool
	Indirect bool // the payload is in an immutable box, and Type is that box
}

// Field returns the index of the field or case of that name, or -1.
func (l *Layout) Field(name string) int {
	return slices.IndexFunc(l.Fields, func(f Field) bool { return f.Name == name })
}

// Triviality says whether copying and destroying a value do anything.
type Triviality uint8

// The degrees of triviality. That of an aggregate is the highest among its parts.
const (
	Trivial      Triviality = iota + 1
	MaybeTrivial            // some part has a type that the file does not declare
	NonTrivial
)

// typeScope gives meaning to the types in one function. Its caches are safe for concurrent use.
type typeScope struct {
	decls    *declTable
	generics *Generics
	learned  map[string]LayoutKind // for undeclared types, from the instructions that use them
	layouts  sync.Map              // text to *Layout
	trivial  sync.Map              // text to Triviality
}

// Layout returns the layout of t under f's declarations and generic signature.
// An address is a scalar; ask for t.Object() to see what it points to.
func (f *Function) Layout(t *Type) *Layout { return f.scope.layout(t, 0) }

// Triviality classifies t. Addresses are trivial. So is a @noescape closure,
// although functions with ownership copy and destroy those.
func (f *Function) Triviality(t *Type) Triviality {
	budget := maxLayoutSteps
	return f.scope.triviality(t, &budget)
}

// IsTrivial reports whether t is known to be trivial.
func (f *Function) IsTrivial(t *Type) bool { return f.Triviality(t) == Trivial }

// IsEagerMove reports whether t is built only of trivial types and of those marked
// @_eagerMove, as the standard collections are. Such values have no lexical lifetime.
func (f *Function) IsEagerMove(t *Type) bool {
	return !f.anyPart(t, func(t *Type, l *Layout) (found, descend bool) {
		if l.eagerMove || f.IsTrivial(t) {
			return false, false
		}
		return !l.isAggregate() || l.NoCopy, true
	})
}

// IsNoCopy reports whether t or a part of it is declared ~Copyable.
func (f *Function) IsNoCopy(t *Type) bool {
	return f.anyPart(t, func(_ *Type, l *Layout) (found, descend bool) { return l.NoCopy, l.isAggregate() })
}

// HasUndeclaredPart reports whether the file declares too little to give the layout of t or of a part of it.
func (f *Function) HasUndeclaredPart(t *Type) bool {
	return f.anyPart(t, func(_ *Type, l *Layout) (found, descend bool) {
		return l.Kind == OpaqueLayout && !l.Generic, l.isAggregate()
	})
}

// maxLayoutSteps bounds a walk over a type's parts, since an invalid file can declare an endless type.
const maxLayoutSteps = 2000

// anyPart searches t and its parts. A type too large to search counts as found.
func (f *Function) anyPart(t *Type, test func(*Type, *Layout) (found, descend bool)) bool {
	seen := map[string]bool{}
	for work := []*Type{t}; len(work) > 0; {
		t, work = work[len(work)-1], work[:len(work)-1]
		if t == nil || seen[t.text] {
			continue
		}
		seen[t.text] = true
		l := f.Layout(t)
		found, descend := test(t, l)
		if found || len(seen) > maxLayoutSteps {
			return true
		}
		for i := 0; descend && i < len(l.Fields); i++ {
			work = append(work, l.Fields[i].Type)
		}
	}
	return false
}

func (l *Layout) isAggregate() bool {
	return l.Kind == StructLayout || l.Kind == TupleLayout || l.Kind == EnumLayout
}

func (s *typeScope) triviality(t *Type, budget *int) Triviality {
	if t.IsAddress() {
		return Trivial
	}
	if known, ok := s.trivial.Load(t.text); ok {
		return known.(Triviality)
	}
	*budget--
	if *budget < 0 {
		return MaybeTrivial
	}
	result := Trivial
	switch l := s.layout(t, 0); {
	case l.NoCopy:
		result = NonTrivial
	case l.isAggregate():
		for _, field := range l.Fields {
			if field.Type != nil {
				result = max(result, s.triviality(field.Type, budget))
			}
		}
	case l.Kind == OpaqueLayout && !l.Generic:
		result = MaybeTrivial
	case l.Kind != ScalarLayout && l.Kind != UnmanagedLayout && !l.NoEscape:
		result = NonTrivial
	}
	if result == MaybeTrivial && s.learned[t.text] == ScalarLayout {
		result = Trivial
	}
	s.trivial.Store(t.text, result)
	return result
}

func (s *typeScope) layout(t *Type, depth int) *Layout {
	if l, ok := s.layouts.Load(t.text); ok {
		return l.(*Layout)
	}
	l := &Layout{}
	if depth < maxNesting {
		l = s.describe(t, depth+1)
	}
	if kind, ok := s.learned[t.text]; ok && l.Kind == OpaqueLayout {
		l = &Layout{Kind: kind, Generic: l.Generic}
	}
	s.layouts.Store(t.text, l)
	return l
}

func storageKind(attr string) LayoutKind {
	switch attr {
	case "@sil_unowned", "@unowned":
		return UnownedLayout
	case "@sil_weak":
		return WeakLayout
	case "@sil_unmanaged":
		return UnmanagedLayout
	}
	return OpaqueLayout
}

func (s *typeScope) describe(t *Type, depth int) *Layout {
	switch t.Kind {
	case AddressType, MetatypeType:
		return &Layout{Kind: ScalarLayout}
	case TupleType:
		l := &Layout{Kind: TupleLayout, Fields: make([]Field, len(t.Args))}
		for i, elem := range t.Args {
			l.Fields[i].Type = elem
		}
		return l
	case FunctionType:
		if !t.Func.isThick() {
			return &Layout{Kind: ScalarLayout}
		}
		return &Layout{Kind: ClosureLayout, NoEscape: t.Func.IsNoEscape()}
	case BoxType:
		l, subst := &Layout{Kind: ReferenceLayout}, t.Sig.Bind(t.Subs)
		for i, content := range t.Args {
			l.Fields = append(l.Fields, Field{Type: subst.Apply(content), Let: t.Labels[i] == "let"})
		}
		return l
	case AttributedType:
		return s.describeAttributed(t, depth)
	case ExistentialType:
		return s.describeExistential(t)
	case OpenedType:
		if t.Elem.Kind == MetatypeType {
			return &Layout{Kind: ScalarLayout}
		}
		if t.Elem.text == "Self" && len(t.Args) > 0 && mayBeNoncopyable(t.Args[0]) {
			return noncopyableLayout()
		}
		if len(t.Args) == 0 {
			return boundedLayout(s.isClassBound(t.Elem))
		}
		return boundedLayout(t.Elem.text == "Self" && s.isClassBound(t.Args[0]))
	case NamedType:
		return s.describeNamed(t, depth)
	}
	return &Layout{}
}

func (s *typeScope) describeAttributed(t *Type, depth int) *Layout {
	switch t.Name {
	case "@thin", "@thick", "@objc_metatype":
		return &Layout{Kind: ScalarLayout}
	case "@dynamic_self", "@moveOnly":
		return s.layout(t.Elem, depth)
	}
	return &Layout{Kind: storageKind(t.Name)}
}

func (s *typeScope) describeExistential(t *Type) *Layout {
	switch {
	case t.Args[len(t.Args)-1].Kind == MetatypeType:
		return &Layout{Kind: ScalarLayout}
	case t.Name == "some":
		return &Layout{}
	case mayBeNoncopyable(t):
		return noncopyableLayout()
	}
	return boundedLayout(t.Key() == "Error" || s.isClassBound(t))
}

func boundedLayout(isReference bool) *Layout {
	if isReference {
		return &Layout{Kind: ReferenceLayout, Generic: true}
	}
	return &Layout{Generic: true}
}

// isClassBound reports whether everything that conforms to bound is one reference.
func (s *typeScope) isClassBound(bound *Type) bool {
	seen := map[*decl]bool{}
	for work := []*Type{bound}; len(work) > 0; work = work[1:] {
		t := work[0]
		switch t.Key() {
		case "AnyObject", "class", "_Class", "_NativeClass", "_RefCountedObject", "_NativeRefCountedObject":
			return true
		}
		if t.Kind == ExistentialType {
			work = append(work, t.Args...)
		}
		d := s.declOf(t)
		if d == nil || seen[d] {
			continue
		}
		switch seen[d] = true; d.keyword {
		case "class", "actor":
			return true
		case "typealias":
			work = append(work, d.alias)
		case "protocol":
			work = append(work, d.inherits...)
			for _, r := range d.generics.reqs {
				if r.subject.text == "Self" {
					work = append(work, r.bound)
				}
			}
		}
	}
	return false
}

func (s *typeScope) declOf(t *Type) *decl {
	name := qualifiedName(t)
	if d := s.decls.find(name); d != nil {
		return d
	}
	if name, ok := strings.CutPrefix(name, shadowedModule+"."); ok {
		return standardDecls().find(name)
	}
	return s.decls.find(strings.TrimPrefix(name, "Swift."))
}

func (s *typeScope) isGeneric(t *Type) bool {
	for t.Kind == NamedType && t.Elem != nil {
		t = t.Elem
	}
	return t.Kind == OpenedType || strings.HasPrefix(t.text, "τ_") || s.generics != nil && slices.Contains(s.generics.Params, t.text)
}

func (s *typeScope) describeNamed(t *Type, depth int) *Layout {
	if s.isGeneric(t) {
		return s.describeGeneric(t, depth)
	}
	if t.Elem != nil && t.Elem.text == "Builtin" {
		return &Layout{Kind: builtinKind(t.Name)}
	}
	d := s.declOf(t)
	if d == nil {
		return &Layout{Generic: t.text == "Any"}
	}
	subst := s.bindings(t)
	l := &Layout{Name: d.name, Final: d.final, NoCopy: d.noCopy, Deinit: d.noCopy && d.deinit, eagerMove: d.eagerMove}
	switch d.keyword {
	case "typealias":
		return s.layout(subst.Apply(d.alias), depth)
	case "protocol":
		return boundedLayout(d.name == "Error" || s.isClassBound(t))
	case "struct":
		l.Kind = StructLayout
	case "enum":
		l.Kind, l.ObjC, l.Unfrozen = EnumLayout, d.objc, d.unfrozen
	default:
		l.Kind = ReferenceLayout
	}
	for _, field := range d.fields {
		field.Type = subst.Apply(field.Type)
		if field.Indirect {
			field.Type = newType(Type{Kind: BoxType, Labels: []string{"var"}, Args: []*Type{field.Type}})
		}
		l.Fields = append(l.Fields, field)
	}
	if l.Kind == ReferenceLayout && len(d.inherits) > 0 {
		l.Fields = append(l.Fields, s.layout(subst.Apply(d.inherits[0]), depth).Fields...)
	}
	return l
}

// bindings pairs the generic parameters of t's declaration, and of those around it, with t's arguments.
func (s *typeScope) bindings(t *Type) Subst {
	subst := Subst{}
	for ; t != nil && t.Kind == NamedType; t = t.Elem {
		d := s.declOf(t)
		if d == nil {
			continue
		}
		for i, name := range d.generics.Params {
			if _, inner := subst[name]; inner {
				continue
			}
			subst[name] = unknownType
			if i < len(t.Args) {
				subst[name] = t.Args[i]
			}
		}
	}
	return subst
}

func (s *typeScope) describeGeneric(t *Type, depth int) *Layout {
	if s.generics == nil {
		return boundedLayout(false)
	}
	for _, r := range s.generics.reqs {
		switch {
		case r.subject.text != t.text:
		case r.same && !s.isGeneric(r.bound):
			return s.layout(r.bound, depth)
		case !r.same && s.isClassBound(r.bound):
			return boundedLayout(true)
		case r.bound.text == "_Trivial" || r.bound.text == "BitwiseCopyable":
			return &Layout{Kind: ScalarLayout, Generic: true}
		case !r.same && mayBeNoncopyable(r.bound):
			return noncopyableLayout()
		case r.bound.Key() == "Copyable":
			return boundedLayout(false)
		}
	}
	if t.Elem != nil && slices.ContainsFunc(s.generics.reqs, func(r requirement) bool {
		return r.subject.text == t.Elem.text && s.hasNoncopyableType(r.bound, t.Name, map[*decl]bool{})
	}) {
		return noncopyableLayout()
	}
	return boundedLayout(false)
}

// hasNoncopyableType reports whether a protocol, or one that it refines, declares an associated type as ~Copyable.
func (s *typeScope) hasNoncopyableType(protocol *Type, name string, seen map[*decl]bool) bool {
	d := s.declOf(protocol)
	if d == nil || seen[d] {
		return false
	}
	seen[d] = true
	return slices.Contains(d.noCopyTypes, name) || slices.ContainsFunc(d.inherits, func(t *Type) bool { return s.hasNoncopyableType(t, name, seen) })
}

// mayBeNoncopyable reports whether a constraint or an existential admits types that cannot be copied.
func mayBeNoncopyable(bound *Type) bool {
	return bound.Key() == "~Copyable" || bound.Kind == ExistentialType && slices.ContainsFunc(bound.Args, mayBeNoncopyable)
}

// noncopyableLayout describes a generic value that may be ~Copyable, and so may have a deinit.
func noncopyableLayout() *Layout { return &Layout{Generic: true, NoCopy: true, Deinit: true} }

func builtinKind(name string) LayoutKind {
	switch name {
	case "NativeObject", "BridgeObject", "UnknownObject", "AnyObject":
		return ReferenceLayout
	case "Word", "RawPointer", "SILToken", "Executor", "Job", "RawUnsafeContinuation", "PackIndex":
		return ScalarLayout
	}
	if strings.HasPrefix(name, "Int") || strings.HasPrefix(name, "FP") || strings.HasPrefix(name, "Vec") {
		return ScalarLayout
	}
	return OpaqueLayout
}
