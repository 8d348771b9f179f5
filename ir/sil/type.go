package sil

import (
	"slices"
	"strings"

	"github.com/assay-tv/assay/internal/lists"
)

// TypeKind tells the forms of Type apart.
type TypeKind uint8

// The kinds of type, each with the fields that it uses.
const (
	UnknownType     TypeKind = iota // inference failed
	NamedType                       // Elem.Name<Args>, where Elem may be nil; generic parameters too
	AddressType                     // *Elem
	TupleType                       // (Labels: Args)
	FunctionType                    // Func
	BoxType                         // <Sig> { Labels Args } <Subs>, where a label is var or let
	MetatypeType                    // Elem.Type or Elem.Protocol, as Name says
	ExistentialType                 // any Args[0] & Args[1]; Name is the leading word, if there is one
	AttributedType                  // Name Elem, where Name is @thick, @sil_weak, @sil_unowned, ...
	OpenedType                      // @opened("Name", Args[0]) Elem
)

// Type is a SIL or Swift type. Types are immutable; compare them with Equal.
type Type struct {
	Kind   TypeKind
	Name   string
	Elem   *Type
	Args   []*Type
	Labels []string
	Func   *FuncType
	Sig    *Generics
	Subs   []*Type

	text string
}

// Generics is a generic signature.
type Generics struct {
	Params []string
	reqs   []requirement

	text string
}

// Key returns a text that old and new spellings of a signature share.
func (g *Generics) Key() string { return evenSpelling(g.text) }

// requirement is "Subject : Bound" or, if Same is set, "Subject == Bound".
type requirement struct {
	subject, bound *Type
	same           bool
}

// maxTypeText bounds a type's size, which inference could otherwise double with each instruction.
const maxTypeText = 1 << 16

var (
	unknownType = &Type{text: "_"}
	bitType     = builtinType("Int1")
	wordType    = builtinType("Word")
	pointerType = builtinType("RawPointer")
	bridgeType  = builtinType("BridgeObject")
	tokenType   = builtinType("SILToken")
)

func builtinType(name string) *Type {
	return &Type{Kind: NamedType, Name: name, Elem: &Type{Kind: NamedType, Name: "Builtin", text: "Builtin"}, text: "Builtin." + name}
}

// newType completes t with its text.
func newType(t Type) *Type {
	t.text = t.spell()
	if len(t.text) > maxTypeText && t.Kind != FunctionType {
		return unknownType
	}
	return &t
}

func namedType(name string, args ...*Type) *Type {
	return newType(Type{Kind: NamedType, Name: name, Args: args})
}

// tupleOf returns the tuple of elems, without labels.
func tupleOf(elems ...*Type) *Type { return newType(Type{Kind: TupleType, Args: elems}) }

// String returns the type as it is written, without a $.
func (t *Type) String() string { return t.text }

// IsAddress reports whether t is an address type.
func (t *Type) IsAddress() bool { return t.Kind == AddressType }

// Address returns *t, or t if that is an address already.
func (t *Type) Address() *Type {
	if t.IsAddress() {
		return t
	}
	return newType(Type{Kind: AddressType, Elem: t})
}

// Object returns what an address type points to, and any other type as it is.
func (t *Type) Object() *Type {
	if t.IsAddress() {
		return t.Elem
	}
	return t
}

// Referent returns the T of a weak, unowned or unmanaged T, and any other type as it is.
func (t *Type) Referent() *Type {
	if t.Kind == AttributedType && storageKind(t.Name) != OpaqueLayout {
		return t.Elem
	}
	return t
}

// NeedsLowering reports whether t is a Swift type that SIL spells in another way when a value has it.
// That is so for functions and metatypes, which gain a convention or a representation.
// Generic arguments and the declared types of fields are Swift types.
func (t *Type) NeedsLowering() bool {
	switch t.Kind {
	case MetatypeType:
		return true
	case ExistentialType:
		return t.Args[len(t.Args)-1].Kind == MetatypeType
	case FunctionType:
		return !slices.ContainsFunc(t.Func.Attrs, func(a string) bool { return strings.HasPrefix(a, "@callee_") || a == "@convention(thin)" })
	case AttributedType:
		return t.Elem.Kind == FunctionType && t.Elem.NeedsLowering()
	}
	return (t.Kind == TupleType || t.Kind == NamedType && t.Name == "Optional") && slices.ContainsFunc(t.Args, (*Type).NeedsLowering)
}

// evenSpelling rewrites the words of a type that have two spellings.
func evenSpelling(text string) string {
	for _, words := range [...][2]string{{"any ", ""}, {"@sil_unowned ", "@unowned "}, {"Builtin.AnyObject", "AnyObject"}, {"Swift.", ""}} {
		if !strings.Contains(text, words[0]) {
			continue
		}
		var out strings.Builder
		for i, part := range strings.Split(text, words[0]) {
			if so := out.String(); i > 0 && so != "" && isWordByte(so[len(so)-1]) {
				out.WriteString(words[0]) // the end of a longer name
			} else if i > 0 {
				out.WriteString(words[1])
			}
			out.WriteString(part)
		}
		text = out.String()
	}
	return text
}

// Key returns a text that old and new spellings of a type share.
func (t *Type) Key() string { return evenSpelling(t.text) }

// Equal reports whether t and u are spellings of the same type.
func (t *Type) Equal(u *Type) bool { return t.text == u.text || t.Key() == u.Key() }

func (t *Type) spell() string {
	switch t.Kind {
	case NamedType:
		if t.Elem != nil {
			return t.Elem.grouped() + "." + t.Name + angled(t.Args)
		}
		return t.Name + angled(t.Args)
	case AddressType:
		return "*" + t.Elem.text
	case TupleType:
		return "(" + t.labelled(": ") + ")"
	case FunctionType:
		return t.Func.spell()
	case BoxType:
		if t.Sig != nil {
			return t.Sig.text + " { " + t.labelled(" ") + " } " + angled(t.Subs)
		}
		return "{ " + t.labelled(" ") + " }"
	case MetatypeType:
		return t.Elem.grouped() + "." + t.Name
	case ExistentialType:
		return strings.TrimPrefix(t.Name+" ", " ") + joinTypes(t.Args, " & ")
	case AttributedType:
		return t.Name + " " + t.Elem.text
	case OpenedType:
		if len(t.Args) == 0 {
			return "@opened(" + t.Name + ") " + t.Elem.text
		}
		return "@opened(" + t.Name + ", " + t.Args[0].text + ") " + t.Elem.text
	}
	return unknownType.text
}

// grouped returns t's text in a form that a suffix can follow.
func (t *Type) grouped() string {
	switch t.Kind {
	case FunctionType, ExistentialType, AttributedType, OpenedType:
		return "(" + t.text + ")"
	}
	return t.text
}

func (t *Type) labelled(sep string) string {
	parts := make([]string, len(t.Args))
	for i, a := range t.Args {
		parts[i] = a.text
		if i < len(t.Labels) && t.Labels[i] != "" {
			parts[i] = t.Labels[i] + sep + a.text
		}
	}
	return strings.Join(parts, ", ")
}

func joinTypes(types []*Type, sep string) string {
	return strings.Join(lists.Map(types, func(t *Type) string { return t.text }), sep)
}

func angled(types []*Type) string {
	if len(types) == 0 {
		return ""
	}
	return "<" + joinTypes(types, ", ") + ">"
}

// Subst maps the names of generic parameters to their replacements. It can also rename opened types.
type Subst map[string]*Type

// Rename makes s give another identifier to an opened type. Identifiers include their quotes.
func (s Subst) Rename(id, newID string) { s[id] = &Type{Kind: OpenedType, Name: newID} }

// Opens returns the identifier of the opened type that in defines, or "".
func (in *Instr) Opens() string {
	if !strings.HasPrefix(in.Opcode(), "open_existential_") || len(in.Types) == 0 {
		return ""
	}
	t := in.Types[len(in.Types)-1]
	for t != nil && t.Kind != OpenedType { // it may be under an address or a metatype
		t = t.Elem
	}
	if t == nil {
		return ""
	}
	return t.Name
}

// Bind pairs the parameters of g, which may be nil, with args.
func (g *Generics) Bind(args []*Type) Subst {
	if g == nil || len(args) == 0 {
		return nil
	}
	s := make(Subst, len(g.Params))
	for i, name := range g.Params {
		s[name] = unknownType
		if i < len(args) {
			s[name] = args[i]
		}
	}
	return s
}

// Types returns the parameters of g, which may be nil, as types.
func (g *Generics) Types() []*Type {
	if g == nil {
		return nil
	}
	return lists.Map(g.Params, func(name string) *Type { return namedType(name) })
}

// Apply returns t with its free generic parameters replaced.
func (s Subst) Apply(t *Type) *Type {
	if len(s) == 0 || t == nil {
		return t
	}
	c := *t
	switch {
	case t.Kind == UnknownType:
		return t
	case t.Kind == OpenedType:
		if renamed, ok := s[t.Name]; ok {
			c.Name = renamed.Name
		}
		c.Args = s.applyAll(t.Args)
	case t.Kind == NamedType && t.Elem == nil && len(t.Args) == 0:
		if r, ok := s[t.Name]; ok {
			return r
		}
		return t
	case t.Kind == FunctionType:
		c.Func = s.applyFunc(t.Func)
	case t.Kind == BoxType && t.Sig != nil:
		c.Subs = s.applyAll(t.Subs)
	default:
		c.Elem, c.Args = s.Apply(t.Elem), s.applyAll(t.Args)
		if member := associatedType(&c); member != nil {
			return member
		}
	}
	return newType(c)
}

func (s Subst) applyAll(types []*Type) []*Type {
	out := slices.Clone(types)
	for i, t := range out {
		out[i] = s.Apply(t)
	}
	return out
}

// associatedType resolves the Element and Index of the standard arrays and ranges, or returns nil.
func associatedType(t *Type) *Type {
	base := t.Elem
	if t.Kind != NamedType || base == nil || base.Kind != NamedType || len(base.Args) != 1 {
		return nil
	}
	isArray := base.Name == "Array" || base.Name == "ContiguousArray" || base.Name == "ArraySlice"
	switch {
	case t.Name == "Index" && isArray:
		return namedType("Int")
	case t.Name == "Element" && isArray, t.Name == "Element" && base.Name == "ClosedRange",
		(t.Name == "Element" || t.Name == "Index") && base.Name == "Range":
		return base.Args[0]
	}
	return nil
}
