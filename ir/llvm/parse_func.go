package llvm

import (
	"slices"
	"strconv"

	"github.com/assay-tv/assay/ir"
)

// scope holds the names of the function being read.
type scope struct {
	f        *Function // nil between functions
	named    map[string]local
	numbered map[int]local
	nextSlot int
	uses     []*Value // each holds a *forward
	labels   []token  // the first uses of blocks that were not yet defined
	instrs   []*Instr // of the current block
}

// local is what a name in a function stands for: a value, a block, or nothing yet.
type local struct {
	value Value
	block *Block // has no Parent until it is defined
}

func (l local) pos() ir.Pos {
	switch v := l.value.(type) {
	case *Instr:
		return v.Pos
	case *Param:
		return v.Pos
	}
	return l.block.Pos
}

// emptied returns an empty map. Clearing costs as much as the map once held, so a large one is dropped.
func emptied[K comparable](m map[K]local) map[K]local {
	if m == nil || len(m) > 1024 {
		return map[K]local{}
	}
	clear(m)
	return m
}

func (s *scope) open(f *Function) {
	*s = scope{f: f, named: emptied(s.named), numbered: emptied(s.numbered), uses: s.uses[:0], labels: s.labels[:0], instrs: s.instrs}
}

func (p *parser) local(name token) local {
	if name.numbered {
		return p.scope.numbered[p.idOf(name)]
	}
	return p.scope.named[name.text]
}

// localName is the name or number that a definition takes.
type localName struct {
	text string
	slot int
	pos  ir.Pos
}

// claim turns the name written at a definition, if any, into a localName, and returns what it stood for so far.
func (p *parser) claim(name token) (localName, local) {
	s := &p.scope
	if name.text != "" && !name.numbered {
		return localName{name.text, 0, name.pos}, s.named[name.text]
	}
	slot := s.nextSlot
	if name.numbered {
		slot = p.idOf(name)
		if slot < s.nextSlot {
			p.failAt(name.pos, "%%%d is out of order: the next free number is %%%d", slot, s.nextSlot)
		}
	}
	s.nextSlot = slot + 1
	return localName{"", slot, name.pos}, s.numbered[slot]
}

func (n localName) token() token {
	if n.text == "" {
		return token{text: strconv.Itoa(n.slot), numbered: true, pos: n.pos}
	}
	return token{text: n.text, pos: n.pos}
}

func (s *scope) bind(name string, slot int, l local) {
	if name == "" {
		s.numbered[slot] = l
	} else {
		s.named[name] = l
	}
}

// defineValue binds v to the name written at its definition, or to the next number.
func (p *parser) defineValue(name token, v Value) (text string, slot int) {
	n, earlier := p.claim(name)
	if earlier.block != nil && earlier.block.Parent == nil {
		p.failAt(earlier.pos(), "%s is a value, not a block", spell("%", n.token()))
	} else if earlier != (local{}) {
		p.redefined("%", n.token(), earlier.pos())
	}
	p.scope.bind(n.text, n.slot, local{value: v})
	return n.text, n.slot
}

// value reads an operand of type t.
func (p *parser) value(t *Type) Value {
	name := p.tok
	switch {
	case t.Kind == TypeMetadata:
		return p.metadata(true)
	case name.kind != tokLocal || p.scope.f == nil:
		return p.constant(t)
	}
	p.next()
	if v := p.local(name).value; v != nil {
		return p.usedAs(p.scope.f, name.pos, v, t)
	}
	return &forward{name: name, typ: t, user: p.scope.f}
}

// blockRef reads the name of a block.
func (p *parser) blockRef() *Block {
	name := p.need(tokLocal, "the name of a block")
	l := p.local(name)
	if l.value != nil {
		p.failAt(name.pos, "%s is a value, not a block", spell("%", name))
	}
	if l.block == nil {
		l.block = &Block{Name: name.text, Pos: name.pos}
		if name.numbered {
			l.block.Name, l.block.Slot = "", p.idOf(name)
		}
		p.scope.bind(l.block.Name, l.block.Slot, l)
		p.scope.labels = append(p.scope.labels, name)
	}
	return l.block
}

func (p *parser) closeScope() {
	for _, name := range p.scope.labels {
		if p.local(name).block.Parent == nil {
			p.failAt(name.pos, "block %s is not defined", spell("%", name))
		}
	}
	for _, place := range p.scope.uses {
		use := (*place).(*forward)
		l := p.local(use.name)
		if l.block != nil {
			p.failAt(use.name.pos, "%s is a block, not a value", spell("%", use.name))
		} else if l.value == nil {
			p.failAt(use.name.pos, "%s is not defined", spell("%", use.name))
		}
		*place = p.usedAs(use.user, use.name.pos, l.value, use.typ)
	}
	p.scope.f = nil
}

func (p *parser) function() {
	f := &Function{}
	defined := p.word() == "define"
	p.next()
	p.scope.open(f)
	if !defined {
		p.functionAttachments(f)
	}
	p.signature(f)
	p.functionProperties(f)
	if defined {
		p.functionAttachments(f)
		p.need('{', "an attribute or '{'")
		p.body(f)
	}
	p.closeScope()
}

func (p *parser) functionAttachments(f *Function) {
	for p.tok.kind == tokMetaName {
		f.Metadata = append(f.Metadata, p.attachment())
	}
}

func (p *parser) signature(f *Function) {
	p.linkage(&f.Symbol)
	f.CallConv, f.RetAttrs = p.callConv(), p.attrList()
	pos := p.tok.pos
	f.Sig = &Type{Kind: TypeFunc, Elem: p.typ()}
	p.checkResultType(f.Sig.Elem, pos)
	name := p.need(tokGlobal, "the name of the function")
	f.Sig.Variadic = p.variadicList(func() { p.param(f) })
	p.built(f.Sig)
	f.NumValues = len(f.Params)
	f.UnnamedAddr = p.unnamedAddr()
	f.Typ = p.pointerTo(nil, p.addrSpace(p.m.Layout.programAddrSpace))
	p.defineSymbol(name, f, len(p.m.Funcs))
	p.m.Funcs = append(p.m.Funcs, f)
}

func (p *parser) param(f *Function) {
	param := &Param{ID: len(f.Params), Parent: f, Pos: p.tok.pos}
	param.Typ, param.Attrs = p.valueType(), p.attrList()
	name := token{pos: param.Pos}
	if p.tok.kind == tokLocal {
		name = p.need(tokLocal, "a name")
	}
	param.Name, param.Slot = p.defineValue(name, param)
	f.Params, f.Sig.Fields = append(f.Params, param), append(f.Sig.Fields, param.Typ)
}

func (p *parser) functionProperties(f *Function) {
	p.funcAttrs(&f.Attrs)
	for p.placement(&f.Symbol) {
	}
	if p.acceptWord("gc") {
		f.GC = p.str()
	}
	for _, c := range f.constants() {
		if p.acceptWord(c.keyword) {
			p.set(c.value, p.constant(p.valueType()))
		}
	}
}

func (p *parser) body(f *Function) {
	if p.tok.kind == '}' {
		p.fail("a function's body needs at least one block")
	}
	p.block(f)
	for p.tok.kind != '}' {
		if !p.useListOrder() {
			p.block(f)
		}
	}
	p.next()
}

func (p *parser) block(f *Function) {
	b := p.defineBlock(f)
	instrs := p.scope.instrs[:0]
	for len(instrs) == 0 || !instrs[len(instrs)-1].Op.IsTerminator() {
		if p.tok.kind == tokLabel || p.tok.kind == '}' {
			p.fail("block %s ends without a terminator such as 'br' or 'ret'", b.Ref())
		}
		instrs = append(instrs, p.statement(b))
	}
	b.Instrs, p.scope.instrs = slices.Clone(instrs), instrs
}

func (p *parser) defineBlock(f *Function) *Block {
	name := token{pos: p.tok.pos}
	if p.tok.kind == tokLabel {
		name = p.need(tokLabel, "a label")
	}
	n, l := p.claim(name)
	switch {
	case l.value != nil || l.block != nil && l.block.Parent != nil:
		p.redefined("%", n.token(), l.pos())
	case l.block == nil:
		l.block = &Block{Name: n.text, Slot: n.slot}
		p.scope.bind(n.text, n.slot, l)
	}
	b := l.block
	b.Index, b.Parent, b.Pos = len(f.Blocks), f, name.pos
	f.Blocks = append(f.Blocks, b)
	return b
}

// statement reads an instruction with its debug records, its name and its attachments.
func (p *parser) statement(b *Block) *Instr {
	in := &carve(&p.instrSlab, 1)[0]
	for p.tok.kind == tokHash {
		in.Debug = append(in.Debug, p.debugRecord())
	}
	in.Parent, in.Pos, in.ID = b, p.tok.pos, b.Parent.NumValues
	b.Parent.NumValues++
	name := token{pos: in.Pos}
	if p.tok.kind == tokLocal {
		name = p.need(tokLocal, "a name")
		p.expect('=')
	}
	p.instr(in)
	for p.trailing || p.accept(',') {
		p.trailing = false
		// As in LLVM, the last attachment of a kind replaces the others.
		md := p.attachment()
		in.Metadata = append(slices.DeleteFunc(in.Metadata, func(old Attachment) bool { return old.Kind == md.Kind }), md)
	}
	if !in.Typ.IsVoid() {
		in.Name, in.Slot = p.defineValue(name, in)
	} else if name.kind == tokLocal {
		p.failAt(name.pos, "this %s has no result, so it cannot have a name", in.Op)
	}
	return in
}
