package llvm

import (
	"slices"
	"strings"

	"github.com/assay-tv/assay/ir"
)

// Parse reads a module. Its error is an *ir.Diagnostic, for bad syntax, an
// undefined name, a type error outside functions or input beyond a limit. Type
// errors inside a function are left to Verify, so run that before giving a
// function a meaning. Use-list orders are read and dropped.
func Parse(src *ir.Source) (m *Module, err error) {
	defer func() {
		if r := recover(); r != nil {
			e, ok := r.(syntaxError)
			if !ok {
				panic(r)
			}
			m, err = nil, e.Diagnostic
		}
	}()
	p := newParser(src)
	if strings.HasPrefix(src.Text, "BC\xc0\xde") {
		p.failAt(p.posAt(0), "this is LLVM bitcode, not text; llvm-dis converts it")
	}
	for p.next(); p.tok.kind != tokEOF; {
		p.topLevel()
	}
	p.link()
	return p.m, nil
}

type parser struct {
	lexer
	typeCache
	links
	m     *Module
	scope scope
	depth int // of nested types, constants and metadata

	ints     map[intKey]*Const
	trailing bool // the comma before an instruction's attachments has been passed

	// Lists are gathered on these stacks and then copied to their final place.
	values []Value
	types  []*Type // the operands' types as written
	attrs  Attrs

	instrSlab []Instr
	valueSlab []Value
	nodeSlab  []Metadata
	fieldSlab []metadataField
}

func newParser(src *ir.Source) *parser {
	return &parser{
		lexer:     lexer{src: src, text: src.Text, line: 1},
		typeCache: newTypeCache(),
		links:     newLinks(),
		m:         &Module{Source: src, Layout: defaultLayout(), index: map[string]int{}},
		ints:      map[intKey]*Const{},
	}
}

// carve returns n zero elements of a slab, which saves an allocation for each.
func carve[T any](slab *[]T, n int) []T {
	const slabLen = 64
	if len(*slab) < n {
		*slab = make([]T, max(n, slabLen))
	}
	part := (*slab)[:n:n]
	*slab = (*slab)[n:]
	return part
}

func (p *parser) enter() {
	p.depth++
	if p.depth > maxNesting {
		p.fail("nesting is deeper than the limit of %d", maxNesting)
	}
}

func (p *parser) leave() { p.depth-- }

// fault records a type error against function f. Outside functions it ends the parse.
func (p *parser) fault(f *Function, pos ir.Pos, format string, args ...any) {
	if f == nil {
		p.failAt(pos, format, args...)
	}
	if len(f.faults) < maxDiagnostics {
		f.faults = append(f.faults, p.src.Errorf(pos, format, args...))
	}
}

// maxDiagnostics bounds what is reported about one function.
const maxDiagnostics = 50

func (p *parser) topLevel() {
	switch p.tok.kind {
	case tokGlobal:
		p.globalDef()
	case tokLocal:
		p.typeDef()
	case tokComdat:
		p.comdatDef()
	case tokMetaID:
		p.metadataDef()
	case tokMetaName:
		p.namedMetadata()
	case '^':
		p.summary()
	default:
		p.directive()
	}
}

func (p *parser) directive() {
	switch word := p.word(); {
	case word == "define" || word == "declare":
		p.function()
	case p.acceptWord("attributes"):
		p.attrGroup()
	case p.acceptWord("source_filename"):
		p.expect('=')
		p.m.SourceFilename = p.str()
	case p.acceptWord("module"):
		p.expectWords("asm")
		p.m.Asm = append(p.m.Asm, p.str())
	case p.acceptWord("target"):
		p.target()
	case !p.useListOrder():
		p.expected("a function, global, type, attribute group or metadata")
	}
}

func (p *parser) target() {
	isTriple := p.needChoice([]string{"triple", "datalayout"}, "'triple' or 'datalayout'") == 0
	p.expect('=')
	tok := p.need(tokString, "a string")
	if isTriple {
		p.m.Triple = tok.text
	} else if layout, err := ParseDataLayout(tok.text); err != nil {
		p.failAt(tok.pos, "%v", err)
	} else {
		p.m.Layout = layout
	}
	if p.m.Layout.Text == "" {
		p.m.Layout = impliedLayout(p.m.Triple)
	}
}

// useListOrder passes a directive that orders a value's uses in LLVM's memory, which means nothing here.
func (p *parser) useListOrder() bool {
	switch {
	case p.acceptWord("uselistorder_bb"):
		p.need(tokGlobal, "a function")
		p.expect(',')
		p.need(tokLocal, "a label")
	case !p.acceptWord("uselistorder"):
		return false
	case p.acceptWord("label"):
		p.need(tokLocal, "a label")
	default:
		p.value(p.typ())
	}
	p.expect(',')
	p.list('{', '}', func() { p.uint(32) })
	return true
}

// summary keeps the text of a ThinLTO entry, which ends in a number or a list in parentheses.
func (p *parser) summary() {
	start := p.start
	p.next()
	p.uint(32)
	p.expect('=')
	p.need(tokLabel, "the kind of a summary entry")
	for depth := 0; ; p.next() {
		switch p.tok.kind {
		case '(':
			depth++
		case ')':
			depth--
		case tokEOF:
			p.expected("the rest of the summary entry")
		}
		if depth <= 0 {
			break
		}
	}
	p.m.Summary = append(p.m.Summary, p.text[start:p.end])
	p.next()
}

var comdatSelections = []string{"any", "exactmatch", "largest", "nodeduplicate", "samesize"}

func (p *parser) comdatDef() {
	tok := p.need(tokComdat, "a comdat")
	c := p.comdat(tok)
	if c.Selection != "" {
		p.failAt(tok.pos, "comdat %s is defined twice", spell("$", tok))
	}
	p.expect('=')
	p.expectWords("comdat")
	c.Selection = comdatSelections[p.needChoice(comdatSelections, "a selection kind such as 'any'")]
	p.m.Comdats = append(p.m.Comdats, c)
}

var (
	visibilities = []string{"", "hidden", "protected"}
	dllStorages  = []string{"", "dllimport", "dllexport"}
)

// linkage reads the keywords that start a symbol, and reports whether a linkage is among them.
func (p *parser) linkage(s *Symbol) bool {
	linkage := p.choice(linkageNames[:])
	s.Linkage = Linkage(max(linkage, 0))
	s.DSOLocal = p.choice([]string{"dso_local", "dso_preemptable"}) == 0
	if !p.acceptWord("default") {
		s.Visibility = visibilities[max(p.choice(visibilities), 0)]
	}
	s.DLLStorage = dllStorages[max(p.choice(dllStorages), 0)]
	return linkage >= 0
}

func (p *parser) unnamedAddr() UnnamedAddr { return UnnamedAddr(max(p.choice(unnamedAddrNames[:]), 0)) }

// placement reads a symbol's section, partition, comdat or alignment, if one comes next.
func (p *parser) placement(s *Symbol) bool {
	name := token{text: s.Name, pos: p.tok.pos}
	switch {
	case p.acceptWord("section"):
		s.Section = p.str()
	case p.acceptWord("partition"):
		s.Partition = p.str()
	case p.acceptWord("align"):
		s.Align = p.alignment()
	case p.acceptWord("comdat"):
		if p.accept('(') {
			name = p.need(tokComdat, "a comdat")
			p.expect(')')
		}
		s.Comdat = p.comdat(name)
	default:
		return false
	}
	return true
}

func (p *parser) alignment() uint64 {
	parens := p.accept('(')
	pos, n := p.here(), p.uint(64)
	if n == 0 || n&(n-1) != 0 || n > 1<<32 {
		p.failAt(pos, "an alignment must be a power of two, at most 2^32")
	}
	if parens {
		p.expect(')')
	}
	return n
}

var tlsModels = []string{"localdynamic", "initialexec", "localexec"}

func (p *parser) globalDef() {
	g := &Global{}
	name := p.need(tokGlobal, "a name")
	p.expect('=')
	declared := p.linkage(&g.Symbol) && (g.Linkage == LinkExternal || g.Linkage == LinkExternWeak)
	g.ThreadLocal = p.acceptWord("thread_local")
	if g.ThreadLocal && p.accept('(') {
		g.TLSModel = tlsModels[p.needChoice(tlsModels, "a model of thread-local storage")]
		p.expect(')')
	}
	g.UnnamedAddr = p.unnamedAddr()
	if kind := p.choice([]string{GlobalAlias: "alias", GlobalIFunc: "ifunc"}); kind >= 0 {
		g.Kind = GlobalKind(kind)
		p.alias(g)
	} else {
		p.variable(g, declared)
	}
	p.defineSymbol(name, g, len(p.m.Globals))
	p.m.Globals = append(p.m.Globals, g)
	for p.accept(',') {
		p.globalProperty(g)
	}
	p.funcAttrs(&g.Attrs)
}

func (p *parser) variable(g *Global, declared bool) {
	g.Typ = p.pointerTo(nil, p.addrSpace(0))
	g.ExternallyInitialized = p.acceptWord("externally_initialized")
	g.Constant = p.needChoice([]string{"constant", "global"}, "'global', 'constant', 'alias' or 'ifunc'") == 0
	g.ValueType = p.memberType()
	if !declared {
		p.set(&g.Init, p.constant(g.ValueType))
	}
}

func (p *parser) alias(g *Global) {
	g.ValueType = p.typ()
	p.expect(',')
	pos := p.tok.pos
	var target Value
	if startsAliasee(opcodes[p.word()]) {
		target = p.expr(nil)
	} else {
		target = p.constant(p.typ())
	}
	if !target.Type().IsPointer() {
		p.failAt(pos, "an alias or ifunc needs a pointer, not %s", target.Type())
	}
	g.Typ = p.pointerTo(nil, target.Type().AddrSpace)
	p.set(&g.Init, target)
}

var sanitizers = []string{"no_sanitize_address", "no_sanitize_hwaddress", "sanitize_memtag", "sanitize_address_dyninit"}

func (p *parser) globalProperty(g *Global) {
	switch {
	case p.placement(&g.Symbol):
	case p.tok.kind == tokMetaName:
		g.Metadata = append(g.Metadata, p.attachment())
	case p.acceptWord("code_model"):
		g.CodeModel = p.str()
	default:
		g.Sanitizers = append(g.Sanitizers, sanitizers[p.needChoice(sanitizers, "a property of a global, such as 'align'")])
	}
}

// numberedConvs gives the keywords of the common conventions, so that "cc 8" equals "fastcc".
var numberedConvs = map[uint64]CallConv{
	0: "", 8: "fastcc", 9: "coldcc", 10: "ghccc", 13: "anyregcc", 14: "preserve_mostcc", 15: "preserve_allcc",
	16: "swiftcc", 17: "cxx_fast_tlscc", 18: "tailcc", 20: "swifttailcc",
}

var convPrefixes = []string{"ptx_", "spir_", "amdgpu_", "aarch64_"}

func (p *parser) callConv() CallConv {
	word := p.word()
	if digits, ok := strings.CutPrefix(word, "cc"); ok && word != "ccc" {
		number := token{text: digits, pos: p.tok.pos}
		p.next()
		if digits == "" {
			number = p.need(tokInt, "a number")
		}
		n := p.numberOf(number, 32)
		if conv, ok := numberedConvs[n]; ok {
			return conv
		}
		return CallConv("cc " + decimal(n))
	}
	isPrefix := func(prefix string) bool { return strings.HasPrefix(word, prefix) }
	if p.acceptWord("ccc") || !strings.HasSuffix(word, "cc") && !slices.ContainsFunc(convPrefixes, isPrefix) {
		return ""
	}
	p.next()
	if p.accept('(') {
		word += "(" + decimal(p.uint(32)) + ")"
		p.expect(')')
	}
	return CallConv(word)
}
