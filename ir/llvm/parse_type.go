package llvm

import (
	"strconv"

	"github.com/assay-tv/assay/ir"
)

// typeCache shares the types of one module.
type typeCache struct {
	basic          [numTypeKinds]*Type
	narrow         [129]*Type // integers by width
	derived        map[typeKey]*Type
	named          map[nameKey]*namedType
	composite      []placedType // those that may hold named structs
	ptr            *Type
	typed, untyped bool // which spellings of pointers have been seen
}

type typeKey struct {
	kind     TypeKind
	scalable bool
	n        uint64
	elem     *Type
}

type placedType struct {
	*Type
	pos ir.Pos
}

type namedType struct {
	*Type
	defined bool
}

// extent measures what lies below a type, taken as a tree.
type extent struct{ nodes, depth int32 }

func (e *extent) add(child extent) {
	e.nodes, e.depth = min(e.nodes+child.nodes+1, maxTypeNodes+1), max(e.depth, child.depth+1)
}

func newTypeCache() typeCache {
	return typeCache{derived: map[typeKey]*Type{}, named: map[nameKey]*namedType{}, ptr: PointerType(0)}
}

var basicKinds = func() map[string]TypeKind {
	kinds := map[string]TypeKind{}
	for kind, row := range typeTable {
		if row.name != "" {
			kinds[row.name] = TypeKind(kind)
		}
	}
	return kinds
}()

func (c *typeCache) basicType(kind TypeKind) *Type {
	if c.basic[kind] == nil {
		c.basic[kind] = BasicType(kind)
	}
	return c.basic[kind]
}

func (c *typeCache) intType(bits int) *Type {
	if bits >= len(c.narrow) {
		key := typeKey{kind: TypeInt, n: uint64(bits)}
		if c.derived[key] == nil {
			c.derived[key] = IntType(bits)
		}
		return c.derived[key]
	}
	if c.narrow[bits] == nil {
		c.narrow[bits] = IntType(bits)
	}
	return c.narrow[bits]
}

func (p *parser) checkExtent(e extent, pos ir.Pos) {
	if e.depth > maxNesting {
		p.failAt(pos, "this type contains itself, or is nested deeper than the limit of %d", maxNesting)
	}
	if e.nodes > maxTypeNodes {
		p.failAt(pos, "this type has more parts than the limit of %d", maxTypeNodes)
	}
}

// built checks a new type against the limits.
func (p *parser) built(t *Type) *Type {
	if t.Elem != nil {
		t.spelled.add(t.Elem.spelled)
	}
	for _, f := range t.Fields {
		t.spelled.add(f.spelled)
	}
	p.checkExtent(t.spelled, p.tok.pos)
	if !t.IsPointer() && !t.IsVector() {
		p.composite = append(p.composite, placedType{t, p.tok.pos})
	}
	return t
}

// largeTypeNodes is the size from which walks over a type remember where they have been.
const largeTypeNodes = 1000

// checkTypeSizes bounds the depth of types through named structs, and marks the large ones.
func (p *parser) checkTypeSizes() {
	known := make(map[*Type]extent, len(p.composite))
	var measure func(t *Type, depth int32, pos ir.Pos) extent
	measure = func(t *Type, depth int32, pos ir.Pos) extent {
		e, ok := known[t]
		if ok || t.IsPointer() || t.Elem == nil && t.Fields == nil {
			return e
		}
		p.checkExtent(extent{depth: depth}, pos)
		if t.Elem != nil {
			e.add(measure(t.Elem, depth+1, pos))
		}
		for _, f := range t.Fields {
			e.add(measure(f, depth+1, pos))
		}
		p.checkExtent(extent{depth: e.depth}, pos)
		known[t], t.large = e, e.nodes > largeTypeNodes
		return e
	}
	for _, t := range p.composite {
		measure(t.Type, 0, t.pos)
	}
}

func (p *parser) derive(key typeKey) *Type {
	t := p.derived[key]
	if t == nil {
		t = &Type{Kind: key.kind, Scalable: key.scalable, Elem: key.elem, Len: key.n}
		if key.kind == TypePointer {
			t.Len, t.AddrSpace = 0, uint32(key.n)
		}
		p.derived[key] = p.built(t)
	}
	return t
}

// pointerTo returns a typed pointer, or an opaque one if pointee is nil.
func (p *parser) pointerTo(pointee *Type, addrSpace uint32) *Type {
	if pointee == nil && addrSpace == 0 {
		return p.ptr
	}
	return p.derive(typeKey{kind: TypePointer, n: uint64(addrSpace), elem: pointee})
}

// shaped is shape.WithScalar(lane), shared.
func (p *parser) shaped(shape, lane *Type) *Type {
	if !shape.IsVector() {
		return lane
	}
	return p.derive(typeKey{TypeVector, shape.Scalable, shape.Len, lane})
}

func (p *parser) addrSpace(otherwise uint32) uint32 {
	if !p.acceptWord("addrspace") {
		return otherwise
	}
	p.expect('(')
	var n uint32
	if space := p.m.Layout.namedAddrSpace(p.tok.text); space != nil && p.accept(tokString) {
		n = *space
	} else {
		n = uint32(p.uint(24))
	}
	p.expect(')')
	return n
}

func isIntType(word string) bool { return len(word) > 1 && word[0] == 'i' && isDigit(word[1]) }

func (p *parser) startsType() bool {
	word := p.word()
	if _, ok := basicKinds[word]; ok {
		return true
	}
	kind := p.tok.kind
	return isIntType(word) || word == "ptr" || word == "target" || kind == '<' || kind == '[' || kind == '{' || kind == tokLocal
}

func (p *parser) typ() *Type {
	p.enter()
	t := p.baseType()
	for {
		switch {
		case p.tok.kind == '*' || p.word() == "addrspace":
			if t.IsVoid() || t.IsPointer() && t.Elem == nil {
				p.fail("there is no type %s*; write ptr", t)
			}
			t, p.typed = p.pointerTo(t, p.addrSpace(0)), true
			p.expect('*')
		case p.tok.kind == '(':
			t = p.funcType(t)
		default:
			p.leave()
			return t
		}
	}
}

func (p *parser) baseType() *Type {
	switch tok := p.tok; {
	case tok.kind == tokWord:
		return p.wordType()
	case p.accept(tokLocal):
		return p.namedType(tok).Type
	case tok.kind == '{':
		return p.built(p.structBody(&Type{Kind: TypeStruct}))
	case p.accept('['):
		return p.sequenceType(TypeArray, ']')
	case !p.accept('<'):
		p.expected("a type")
	}
	return p.angledType()
}

// angledType reads a vector or a packed struct, after its "<".
func (p *parser) angledType() *Type {
	if p.tok.kind == '{' {
		return p.built(p.structBody(&Type{Kind: TypeStruct, Packed: true}))
	}
	return p.sequenceType(TypeVector, '>')
}

func (p *parser) wordType() *Type {
	word := p.tok.text
	switch {
	case isIntType(word):
		bits, err := strconv.Atoi(word[1:])
		if err != nil || bits < 1 || bits > maxIntBits {
			p.fail("the width of an integer must be from 1 to the limit of %d", maxIntBits)
		}
		p.next()
		return p.intType(bits)
	case p.acceptWord("ptr"):
		p.untyped = true
		return p.pointerTo(nil, p.addrSpace(0))
	case p.acceptWord("target"):
		return p.targetType()
	}
	kind, ok := basicKinds[word]
	if !ok {
		p.expected("a type")
	}
	p.next()
	return p.basicType(kind)
}

// memberType reads a type that an array, a struct or a global may hold.
func (p *parser) memberType() *Type {
	pos, t := p.here(), p.typ()
	switch t.Kind {
	case TypeVoid, TypeFunc, TypeLabel, TypeMetadata:
		p.failAt(pos, "nothing can hold a value of type %s", t)
	}
	return t
}

// valueType reads a type that an operand, a parameter or a result may have.
func (p *parser) valueType() *Type {
	pos, t := p.here(), p.typ()
	if t.IsVoid() || t.Kind == TypeFunc {
		p.failAt(pos, "no value has type %s", t)
	}
	return t
}

func (p *parser) sequenceType(kind TypeKind, end tokenKind) *Type {
	key := typeKey{kind: kind, scalable: kind == TypeVector && p.acceptWord("vscale")}
	if key.scalable {
		p.expectWords("x")
	}
	pos := p.tok.pos
	key.n = p.uint(64)
	if kind == TypeVector && (key.n == 0 || key.n > maxVectorLen) {
		p.failAt(pos, "the length of a vector must be from 1 to the limit of %d", maxVectorLen)
	}
	p.expectWords("x")
	pos, key.elem = p.here(), p.memberType()
	if t := key.elem; kind == TypeVector && !t.IsInt() && !t.IsFloat() && !t.IsPointer() && t.Kind != TypeTarget {
		p.failAt(pos, "a vector cannot have lanes of type %s", t)
	}
	p.expect(end)
	return p.derive(key)
}

func (p *parser) structBody(t *Type) *Type {
	var fields []*Type
	p.list('{', '}', func() { fields = append(fields, p.memberType()) })
	t.Fields = fields
	if t.Packed {
		p.expect('>')
	}
	return t
}

func (p *parser) checkResultType(t *Type, pos ir.Pos) {
	if t.Kind == TypeFunc || t.Kind == TypeLabel || t.Kind == TypeMetadata {
		p.failAt(pos, "a function cannot return %s", t)
	}
}

// variadicList reads a list in parentheses, and reports whether it ends in "...".
func (p *parser) variadicList(item func()) (variadic bool) {
	p.list('(', ')', func() {
		if variadic {
			p.fail("nothing may follow '...'")
		}
		variadic = p.accept(tokEllipsis)
		if !variadic {
			item()
		}
	})
	return variadic
}

func (p *parser) funcType(result *Type) *Type {
	p.checkResultType(result, p.tok.pos)
	t := &Type{Kind: TypeFunc, Elem: result}
	t.Variadic = p.variadicList(func() { t.Fields = append(t.Fields, p.valueType()) })
	return p.built(t)
}

func (p *parser) targetType() *Type {
	p.expect('(')
	t := &Type{Kind: TypeTarget, Name: p.str()}
	for p.accept(',') {
		if p.tok.kind == tokInt || t.Ints != nil {
			t.Ints = append(t.Ints, p.uint(32))
		} else {
			t.Fields = append(t.Fields, p.typ())
		}
	}
	p.expect(')')
	return p.built(t)
}

// namedType returns the type of a name. Until its definition, that is an opaque struct.
func (p *parser) namedType(name token) *namedType {
	t := p.named[keyOf(name)]
	if t == nil {
		t = &namedType{Type: &Type{Kind: TypeStruct, Name: name.text, numbered: name.numbered, Opaque: true}}
		p.named[keyOf(name)] = t
		p.promise("type ", "%", name, func() bool { return t.defined })
	}
	return t
}

func (p *parser) typeDef() {
	name := p.need(tokLocal, "a name")
	if t := p.named[keyOf(name)]; t != nil && t.defined {
		p.failAt(name.pos, "type %s is defined twice", spell("%", name))
	}
	p.expect('=')
	p.expectWords("type")
	opaque := p.acceptWord("opaque")
	angled := !opaque && p.accept('<')
	if !opaque && p.tok.kind != '{' {
		p.typeAlias(name, angled)
		return
	}
	t := p.namedType(name)
	t.defined, t.Opaque, t.Packed = true, opaque, angled
	if !opaque {
		p.structBody(t.Type)
	}
	p.m.Types = append(p.m.Types, t.Type)
	p.composite = append(p.composite, placedType{t.Type, name.pos})
}

// typeAlias reads a name for an existing type. The module keeps only the type.
func (p *parser) typeAlias(name token, angled bool) {
	var t *Type
	if angled {
		t = p.angledType()
	} else {
		t = p.typ()
	}
	if p.named[keyOf(name)] != nil {
		p.failAt(name.pos, "%s is used before its definition, which only a struct may be", spell("%", name))
	}
	p.named[keyOf(name)] = &namedType{t, true}
}
