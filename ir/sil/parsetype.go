package sil

import (
	"slices"
	"strings"
)

// cachedType is a type that was parsed from the start of a line's remainder.
type cachedType struct {
	typ    *Type
	length int
}

// silType parses the type after a $. Most lines end in a type seen before, so
// types are remembered by the rest of their line.
func (p *parser) silType() *Type {
	start := p.at
	rest := p.text[start:min(len(p.text), start+1024)]
	end := strings.IndexByte(rest, '\n')
	if end < 0 {
		return p.typ()
	}
	rest, _, _ = strings.Cut(rest[:end], " //")
	rest = strings.TrimRight(rest, " \r")
	if c, ok := p.types[rest]; ok {
		p.at += c.length
		if !p.seesArrow() {
			return c.typ
		}
		p.at = start
	}
	t := p.typ()
	if p.at-start <= len(rest) {
		p.types[rest] = cachedType{t, p.at - start}
	}
	return t
}

// seesArrow reports whether a function's "->" follows, perhaps on a later line.
func (p *parser) seesArrow() bool {
	if p.text[p.at-1] != ')' {
		return false
	}
	start := p.at
	found := p.accept("->")
	p.at = start
	return found
}

func (p *parser) typ() *Type {
	p.enter()
	defer p.leave()
	p.space()
	if p.peek() == '*' {
		p.at++
		return p.typ().Address()
	}
	return p.typeAfter(p.typeAttrs())
}

// typeAttrs takes the attributes and specifiers before a type, up to an @opened.
func (p *parser) typeAttrs() Attrs {
	var attrs Attrs
	for p.space(); !p.seesWord("@opened") && !p.seesWord("@substituted"); p.space() {
		start := p.at
		if p.peek() == '@' {
			p.at++
			p.needWord("an attribute")
			if p.peek() == '(' && attrTakesArguments(p.text[start:p.at]) {
				p.group()
			}
		} else if !isSpecifier(p.word()) || p.peek() != ' ' || p.peekAt(1) == ':' {
			p.at = start
			break
		}
		attrs = append(attrs, p.text[start:p.at])
	}
	return attrs
}

func attrTakesArguments(attr string) bool {
	switch attr {
	case "@convention", "@differentiable", "@isolated", "@lifetime", "@_lifetime", "@pack_element", "@_opaqueReturnTypeOf":
		return true
	}
	return false
}

func isSpecifier(word string) bool {
	switch word {
	case "inout", "__owned", "__shared", "borrowing", "consuming", "sending", "isolated", "repeat", "each":
		return true
	}
	return false
}

// typeAfter parses a type whose attributes have been taken.
func (p *parser) typeAfter(attrs Attrs) *Type {
	var t *Type
	switch {
	case p.seesWord("@opened"):
		t = p.openedType()
	case p.peek() == '<' || p.peek() == '(' || p.peek() == '{' || p.seesWord("@substituted"):
		t, attrs = p.structuralType(attrs)
		if t.Kind != FunctionType || p.text[p.at-1] == ')' {
			t = p.suffixes(t)
		}
	default:
		t = p.composition()
	}
	if len(attrs) > maxNesting {
		p.failAt(p.at, "a type has more than %d attributes", maxNesting)
	}
	for _, a := range slices.Backward(attrs) {
		t = newType(Type{Kind: AttributedType, Name: a, Elem: t})
	}
	return t
}

func (p *parser) openedType() *Type {
	p.at += len("@opened")
	p.expect("(")
	t := Type{Kind: OpenedType}
	p.space()
	if p.peek() == '"' {
		t.Name = p.quoted()
	} else {
		t.Name = p.needWord("the identifier of an opened type")
	}
	if p.accept(",") {
		t.Args = []*Type{p.typ()}
	}
	p.expect(")")
	t.Elem = p.typ()
	return newType(t)
}

// structuralType parses a box, tuple or function, and returns the attributes that it did not use.
func (p *parser) structuralType(attrs Attrs) (*Type, Attrs) {
	ft := &FuncType{Sig: p.generics()}
	if p.accept("{") {
		return p.boxType(ft.Sig), attrs
	}
	if p.accept("@substituted") {
		ft.pattern = p.generics()
		if ft.pattern == nil {
			p.expected("a generic signature")
		}
	}
	p.expect("(")
	var labels []string
	p.list(")", func() {
		labels = append(labels, p.label())
		param, _ := p.param()
		ft.Params = append(ft.Params, param)
	})
	ft.effects = p.functionEffects()
	if !p.accept("->") {
		if ft.Sig != nil || ft.pattern != nil || ft.effects != "" {
			p.expect("->")
		}
		return tupleType(ft.Params, labels), attrs
	}
	p.results(ft)
	if ft.pattern != nil {
		p.expect("for")
		p.expect("<")
		ft.patternSubs = p.typeArgs()
	}
	// Storage attributes describe the reference, not the function.
	outer := 0
	for outer < len(attrs) && storageKind(attrs[outer]) != OpaqueLayout {
		outer++
	}
	ft.Attrs = attrs[outer:]
	return ft.Type(), attrs[:outer]
}

func (p *parser) functionEffects() string {
	var effects string
	for _, word := range [...]string{"async", "throws", "rethrows"} {
		if p.acceptWord(word) {
			if p.peek() == '(' {
				word += p.group()
			}
			effects += word + " "
		}
	}
	return effects
}

func tupleType(elems []Param, labels []string) *Type {
	if len(elems) == 1 && labels[0] == "" {
		return elems[0].Type
	}
	t := Type{Kind: TupleType, Labels: labels}
	for _, e := range elems {
		t.Args = append(t.Args, e.Type)
	}
	return newType(t)
}

func (p *parser) boxType(sig *Generics) *Type {
	t := Type{Kind: BoxType, Sig: sig}
	p.list("}", func() {
		if !p.seesWord("var") && !p.seesWord("let") {
			p.expected("var or let")
		}
		t.Labels = append(t.Labels, p.word())
		t.Args = append(t.Args, p.typ())
	})
	if sig != nil {
		p.expect("<")
		t.Subs = p.typeArgs()
	}
	return newType(t)
}

// label takes "name:" or "_ name:" if it comes next.
func (p *parser) label() string {
	start := p.at
	if name := p.word(); name != "" {
		p.blanks()
		p.word()
		if p.accept(":") {
			return name
		}
	}
	p.at = start
	return ""
}

// param parses a parameter or result. The role is @yields, @error, @error_indirect or "".
func (p *parser) param() (param Param, role string) {
	p.enter()
	defer p.leave()
	var own Attrs
	for _, a := range p.typeAttrs() {
		conv := slices.Index(conventionNames[:], a)
		switch {
		case conv > 0 && param.Conv == ConvUnowned:
			param.Conv = Convention(conv)
		case a == "@yields" || a == "@error" || a == "@error_indirect":
			role = a
		case isParamAttr(a):
			param.attrs += a + " "
		default:
			own = append(own, a)
		}
	}
	param.Type = p.typeAfter(own)
	if p.sees("...") {
		p.at += len("...")
		param.Type, param.attrs = namedType("Array", param.Type), param.attrs+variadic+" "
	}
	return param, role
}

// variadic marks a parameter that is written T..., whose function has another type than one that takes an array.
const variadic = "@variadic"

func isParamAttr(a string) bool {
	switch a {
	case "@sil_isolated", "@sil_sending", "@sil_implicit_leading_param", "@noDerivative", "@_addressable":
		return true
	}
	return a[0] != '@' && a != "repeat" && a != "each" || strings.HasPrefix(a, "@lifetime")
}

func (p *parser) results(ft *FuncType) {
	one := func() {
		p.label()
		switch r, role := p.param(); role {
		case "@yields":
			ft.Yields = append(ft.Yields, r)
		case "@error":
			ft.Error = &Param{Conv: ConvOwned, Type: r.Type}
		case "@error_indirect":
			ft.Error = &Param{Conv: ConvOut, Type: r.Type}
		default:
			ft.Results = append(ft.Results, r)
		}
	}
	p.space()
	if p.peek() == '(' && !p.groupStartsType() {
		p.at++
		p.list(")", one)
	} else {
		one()
	}
}

// groupStartsType reports whether the parentheses at the cursor are only the start of a type.
func (p *parser) groupStartsType() bool {
	start := p.at
	p.group()
	more := p.peek() == '?' || p.peek() == '.' || p.functionEffects() != "" || p.accept("->")
	p.at = start
	return more
}

// generics parses a generic signature, if one comes next.
func (p *parser) generics() *Generics {
	p.space()
	if p.peek() != '<' {
		return nil
	}
	g, start := &Generics{}, p.at
	for p.peek() == '<' {
		p.at++
		for more := true; more; more = p.accept(",") {
			p.space()
			_ = p.acceptWord("each") || p.acceptWord("let")
			p.blanks()
			name := p.needWord("a generic parameter")
			g.Params = append(g.Params, name)
			if p.accept(":") {
				g.reqs = append(g.reqs, requirement{subject: namedType(name), bound: p.typ()})
			}
		}
		p.whereClause(g)
		p.expect(">")
	}
	g.text = p.text[start:p.at]
	return g
}

func (p *parser) whereClause(g *Generics) {
	for more := p.acceptWord("where"); more; more = p.accept(",") {
		r := requirement{subject: p.typ()}
		r.same = p.accept("==")
		if !r.same {
			p.expect(":")
		}
		r.bound = p.typ()
		if p.peek() == '(' { // a layout constraint, such as _Trivial(64)
			p.group()
		}
		g.reqs = append(g.reqs, r)
	}
}

// typeArgs parses the types after a "<".
func (p *parser) typeArgs() []*Type {
	var args []*Type
	p.list(">", func() { args = append(args, p.typ()) })
	return args
}

func (p *parser) composition() *Type {
	t := Type{Kind: ExistentialType}
	if p.sees("any ") || p.sees("some ") {
		t.Name = p.word()
	}
	for {
		p.space()
		t.Args = append(t.Args, p.suffixes(p.simpleType()))
		end := p.at
		p.blanks()
		if p.peek() != '&' {
			p.at = end
			break
		}
		p.at++
	}
	if t.Name == "" && len(t.Args) == 1 {
		return t.Args[0]
	}
	return newType(t)
}

func (p *parser) simpleType() *Type {
	switch p.peek() {
	case '(':
		p.at++
		t := p.typ()
		p.expect(")")
		return t
	case '[':
		p.at++
		name, args := "Array", []*Type{p.typ()}
		if p.accept(":") {
			name, args = "Dictionary", append(args, p.typ())
		}
		p.expect("]")
		return namedType(name, args...)
	}
	return p.typeName(nil)
}

func (p *parser) typeName(parent *Type) *Type {
	start := p.at
	if p.peek() == '~' || p.peek() == '-' {
		p.at++
	}
	if p.needWord("a type") == "Pack" && p.peek() == '{' {
		p.group()
	}
	t := Type{Kind: NamedType, Name: p.text[start:p.at], Elem: parent}
	if parent != nil && parent.text == "Swift" && p.module.decls.shadows(t.Name) {
		t.Elem = namedType(shadowedModule)
	}
	switch {
	case parent != nil && (t.Name == "Type" || t.Name == "Protocol"):
		t.Kind = MetatypeType
	case t.Name == unknownType.text && parent == nil:
		return unknownType
	case p.peek() == '<':
		p.at++
		t.Args = p.typeArgs()
	}
	return newType(t)
}

// suffixes takes the ".Member", "?" and "!" after a type.
func (p *parser) suffixes(t *Type) *Type {
	for range maxNesting {
		switch c := p.peek(); {
		case c == '.' && (isWordByte(p.peekAt(1)) || p.peekAt(1) == '`'):
			p.at++
			t = p.typeName(t)
		case c == '?' || c == '!':
			p.at++
			t = namedType("Optional", t)
		default:
			return t
		}
	}
	p.failAt(p.at, "nested more than %d deep", maxNesting)
	return nil
}
