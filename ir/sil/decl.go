package sil

import (
	"maps"
	"slices"
	"strings"
)

// decl is a Swift type declaration, as far as layouts need it.
type decl struct {
	keyword   string // struct, class, actor, enum, protocol, typealias or extension
	name      string // qualified by the enclosing types
	generics  Generics
	inherits  []*Type
	fields    []Field // stored properties or cases
	alias     *Type
	indirect  bool
	final     bool
	deinit    bool
	noCopy    bool
	eagerMove bool
	objc      bool
	exported  bool // other modules can use it
	unfrozen  bool // it is exported, and not @frozen

	noCopyTypes []string // a protocol's associated types that need not be Copyable
}

// declTable holds a file's declarations. It does not change once the file is read.
type declTable struct {
	byName map[string]*decl
	outer  *declTable
}

func newDeclTable(outer *declTable) *declTable {
	return &declTable{byName: map[string]*decl{}, outer: outer}
}

// add declares d. Private types of different source files can share a name, and
// SIL prints both alike. Such a name is then treated as undeclared.
func (t *declTable) add(d *decl) {
	if _, taken := t.byName[d.name]; taken {
		t.byName[d.name] = nil
	} else {
		t.byName[d.name] = d
	}
}

func (t *declTable) find(name string) *decl {
	for ; t != nil; t = t.outer {
		if d, ok := t.byName[name]; ok {
			return d
		}
	}
	return nil
}

// shadowedModule spells the standard library before a name that the file declares too.
// Keys and lookups drop "Swift.", and would take the two types for one.
const shadowedModule = "`Swift`"

// shadows reports whether a name is declared outside the standard library.
func (t *declTable) shadows(name string) bool {
	for ; t.outer != nil; t = t.outer {
		if _, ok := t.byName[name]; ok {
			return true
		}
	}
	return false
}

// IsInternal reports whether the file declares the type of a member, and no other module can use that type.
func (m *Module) IsInternal(member Member) bool {
	d := m.decls.find(member.Owner())
	return d != nil && m.decls.shadows(d.name) && !d.exported
}

// ChangedTypes lists the types that m and other both declare, and lay out differently.
func (m *Module) ChangedTypes(other *Module) (names []string) {
	sameType := func(a, b *Type) bool { return a == b || a != nil && b != nil && a.Equal(b) }
	sameField := func(a, b Field) bool {
		return a.Name == b.Name && a.Let == b.Let && a.Indirect == b.Indirect && sameType(a.Type, b.Type)
	}
	for _, name := range slices.Sorted(maps.Keys(m.decls.byName)) {
		a, b := m.decls.byName[name], other.decls.byName[name]
		if a == nil || b == nil {
			continue
		}
		sameMarks := a.keyword == b.keyword && a.final == b.final && a.noCopy == b.noCopy && a.eagerMove == b.eagerMove && (a.deinit == b.deinit || !a.noCopy)
		if !sameMarks || !sameType(a.alias, b.alias) || !slices.EqualFunc(a.inherits, b.inherits, sameType) || !slices.EqualFunc(a.fields, b.fields, sameField) {
			names = append(names, name)
		}
	}
	return names
}

// declaration parses one Swift declaration, at the top of the file or inside parent.
func (p *parser) declaration(parent *decl) {
	p.enter()
	defer p.leave()
	if p.accept(";") {
		return
	}
	mods := p.modifiers()
	at := p.at
	switch keyword := p.word(); keyword {
	case "struct", "class", "actor", "enum", "protocol", "extension":
		p.typeDeclaration(keyword, mods, parent)
	case "typealias":
		p.typeAlias(parent)
	case "var", "let":
		p.properties(keyword, mods, parent)
	case "case":
		p.cases(mods, parent)
	case "associatedtype":
		p.blanks()
		name := p.word()
		if rest := p.restOfLine(); parent != nil && strings.Contains(rest, "~Copyable") {
			parent.noCopyTypes = append(parent.noCopyTypes, name)
		}
	case "deinit":
		p.skipDeclaration()
		if parent != nil {
			parent.deinit = true
		}
	case "import", "func", "init", "subscript", "operator", "precedencegroup", "macro":
		p.skipDeclaration()
	default:
		p.at = at
		p.expected("a SIL or Swift declaration")
	}
}

func (p *parser) skipDeclaration() {
	p.restOfLine()
	end := p.at
	p.space()
	if p.peek() == '{' {
		p.group()
	} else {
		p.at = end
	}
}

func (p *parser) modifiers() Attrs {
	var mods Attrs
	for {
		p.space()
		start := p.at
		if p.peek() == '@' {
			p.at++
			p.typeName(nil)
		} else if !p.isModifier(p.word()) {
			p.at = start
			return mods
		}
		if p.peek() == '(' {
			p.group()
		}
		mods = append(mods, p.text[start:p.at])
	}
}

func (p *parser) isModifier(word string) bool {
	switch word {
	case "public", "private", "fileprivate", "internal", "open", "package", "final", "static", "indirect", "weak",
		"unowned", "lazy", "override", "required", "convenience", "dynamic", "optional", "mutating", "nonmutating",
		"consuming", "borrowing", "__consuming", "nonisolated", "isolated", "distributed", "prefix", "postfix", "infix":
		return true
	case "class":
		start := p.at
		p.blanks()
		next := p.word()
		p.at = start
		return next == "func" || next == "var" || next == "let" || next == "subscript" || next != "class" && p.isModifier(next)
	}
	return false
}

func qualify(parent *decl, name string) string {
	name = strings.Trim(name, "`")
	if parent == nil {
		return name
	}
	return parent.name + "." + name
}

func (p *parser) typeDeclaration(keyword string, mods Attrs, parent *decl) {
	d := &decl{keyword: keyword, indirect: mods.Has("indirect"), eagerMove: mods.Has("@_eagerMove"), noCopy: mods.Has("@_moveOnly")}
	d.objc = slices.ContainsFunc(mods, func(mod string) bool { return mod == "@objc" || strings.HasPrefix(mod, "@objc(") || mod == "@c" })
	d.exported = mods.Has("public") || mods.Has("open") || mods.Has("package") || mods.Has("@usableFromInline")
	d.unfrozen = d.exported && !mods.Has("@frozen")
	d.final = mods.Has("final") || keyword == "actor"
	p.blanks()
	if keyword == "extension" {
		d.name = qualifiedName(p.typ())
	} else {
		d.name = qualify(parent, p.needWord("a type name"))
		p.module.decls.add(d)
	}
	if g := p.generics(); g != nil {
		d.generics = *g
	}
	for more := p.accept(":"); more; more = p.accept(",") {
		t := p.typ()
		d.inherits = append(d.inherits, t)
		d.noCopy = d.noCopy || strings.Contains(t.text, "~Copyable")
	}
	p.space()
	p.whereClause(&d.generics)
	p.expect("{")
	for !p.accept("}") {
		p.declaration(d)
	}
}

func (p *parser) typeAlias(parent *decl) {
	p.blanks()
	d := &decl{keyword: "typealias", name: qualify(parent, p.needWord("a type name"))}
	if g := p.generics(); g != nil {
		d.generics = *g
	}
	p.expect("=")
	d.alias = p.swiftType()
	if d.alias.text != d.name {
		p.module.decls.add(d)
	}
	p.restOfLine()
}

// swiftType parses the type in a declaration. One that cannot be read is unknown, which is safe.
func (p *parser) swiftType() *Type {
	start, t := p.at, unknownType
	if p.catch(func() { t = p.typ() }) != nil {
		p.at = start
	}
	return t
}

func (p *parser) properties(keyword string, mods Attrs, parent *decl) {
	var fields []Field
	for more, typed := true, 0; more; {
		p.space()
		name := strings.Trim(p.declName(), "`")
		fields = append(fields, Field{Name: name, Type: unknownType, Let: keyword == "let"})
		if p.accept(":") { // "var a, b: T" gives both the type
			for t := storageType(p.swiftType(), mods); typed < len(fields); typed++ {
				fields[typed].Type = t
			}
		}
		p.blanks()
		if p.peek() == '=' {
			p.skipInitializer()
			typed = len(fields)
		}
		more = p.accept(",")
	}
	computed := p.seesAccessors() && !mods.Has("@_hasStorage")
	p.skipDeclaration()
	if parent != nil && !computed && !mods.Has("static") && !mods.Has("class") {
		parent.fields = append(parent.fields, fields...)
	}
}

func (p *parser) skipInitializer() {
	for p.blanks(); !p.atLineEnd() && !strings.ContainsRune(",;}", rune(p.peek())); p.blanks() {
		switch p.peek() {
		case '(', '[', '{':
			p.group()
		case '"':
			p.quoted()
		default:
			p.at++
		}
	}
}

// seesAccessors reports whether a block follows that makes a property a computed one.
func (p *parser) seesAccessors() bool {
	start := p.at
	found := p.accept("{") && !p.accept("willSet") && !p.accept("didSet")
	p.at = start
	return found
}

// storageType adds the attribute that swiftc prints, and hand-written SIL omits, for a weak or unowned property.
func storageType(t *Type, mods Attrs) *Type {
	var attr string
	switch {
	case t.Referent() != t:
		return t
	case mods.Has("weak"):
		attr = "@sil_weak"
	case mods.Has("unowned(unsafe)"):
		attr = "@sil_unmanaged"
	case mods.Has("unowned"), mods.Has("unowned(safe)"):
		attr = "@sil_unowned"
	default:
		return t
	}
	return newType(Type{Kind: AttributedType, Name: attr, Elem: t})
}

func (p *parser) cases(mods Attrs, parent *decl) {
	if parent == nil {
		p.failAt(p.at-len("case"), "a case belongs inside an enum")
	}
	for more := true; more; more = p.accept(",") {
		p.space()
		c := Field{Name: strings.Trim(p.needWord("a case name"), "`")}
		p.blanks()
		if p.peek() == '(' {
			start := p.at
			c.Type = p.swiftType()
			c.Indirect = parent.indirect || mods.Has("indirect")
			p.at = start
			p.group()
		}
		p.blanks()
		if p.peek() == '=' {
			p.skipInitializer()
		}
		parent.fields = append(parent.fields, c)
	}
}

// qualifiedName returns a named type's path without generic arguments, or "" for another type.
func qualifiedName(t *Type) string {
	switch {
	case t.Kind != NamedType:
		return ""
	case t.Elem == nil:
		return strings.Trim(t.Name, "`")
	}
	return qualifiedName(t.Elem) + "." + strings.Trim(t.Name, "`")
}
