package sil

import (
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/assay-tv/assay/ir"
)

type parser struct {
	scanner
	module *Module
	types  map[string]cachedType
	forms  map[string]string
	body   bodyState
	copied int // the text before this offset belongs to a function or its lead
}

func newParser(src *ir.Source, decls *declTable) *parser {
	return &parser{
		scanner: scanner{text: src.Text, mark: ir.Pos{Line: 1, Col: 1}},
		module:  &Module{Source: src, decls: decls, byName: map[string]int{}},
		types:   map[string]cachedType{},
		forms:   map[string]string{},
		body:    bodyState{values: map[string]Value{}, blocks: map[string]*Block{}},
	}
}

// Parse reads a SIL file. An error is an [*ir.Diagnostic].
func Parse(src *ir.Source) (*Module, error) {
	if !strings.Contains(src.Text, "\n") { // lines may end in a carriage return alone
		src = &ir.Source{Name: src.Name, Text: strings.ReplaceAll(src.Text, "\r", "\n")}
	}
	p := newParser(src, newDeclTable(standardDecls()))
	if err := p.catch(p.file); err != nil {
		return nil, src.Errorf(src.PosOf(err.at), "%s", err.msg)
	}
	for _, f := range p.module.Functions {
		f.scope = &typeScope{decls: p.module.decls, generics: f.Type.Func.Sig}
		f.inferTypes()
	}
	return p.module, nil
}

func (p *parser) file() {
	for p.space(); !p.eof(); p.space() {
		start := p.at
		switch word := p.word(); word {
		case "sil":
			p.at = start
			p.function()
		case "sil_stage":
			p.blanks()
			p.needWord("raw, canonical or lowered")
		case "sil_global":
			p.global()
		case "sil_vtable", "sil_witness_table", "sil_default_witness_table", "sil_default_override_table", "sil_moveonlydeinit":
			p.table(word)
		case "sil_property", "sil_differentiability_witness":
			p.descriptor(word)
		case "sil_scope", "sil_coverage_map":
			p.restOfLine()
		default:
			p.at = start
			p.declaration(nil)
		}
	}
	p.module.tail = p.text[p.copied:]
}

func (p *parser) global() {
	p.blanks()
	g := &Global{Pos: p.pos(), Linkage: p.word(), Attrs: p.attrs(), Name: p.symbol()}
	p.expect(":")
	p.expect("$")
	g.Type = p.silType()
	if rest := p.restOfLine(); strings.Contains(rest, "{") {
		g.Initializer = rest[strings.IndexByte(rest, '{'):]
	}
	p.module.Globals = append(p.module.Globals, g)
}

func (p *parser) table(keyword string) {
	t, subject := &Table{Keyword: keyword, Pos: p.pos()}, 0
	for p.blanks(); !p.atLineEnd() && p.peek() != '{'; p.blanks() {
		if at := p.at; p.peek() == '[' {
			p.group()
		} else if word := p.word(); word == "" {
			p.at++
		} else if t.Name == "" && isLinkage(word) {
			t.Linkage = word
		} else if t.Name == "" {
			t.Name, subject = word, at
		}
		if t.Name != "" {
			t.Subject = p.text[subject:p.at]
		}
	}
	p.module.Tables = append(p.module.Tables, t)
	if !p.accept("{") {
		return
	}
	for p.space(); !p.accept("}"); p.space() {
		line := p.restOfLine()
		if line == "" {
			p.expected(`"}"`)
		}
		at := strings.LastIndexByte(line, '@')
		if at <= 0 || !strings.HasSuffix(strings.TrimSpace(line[:at]), ":") || strings.HasPrefix(line, "associated_") {
			t.Others = append(t.Others, line)
			continue
		}
		words := strings.Fields(line[at:])
		e := TableEntry{Function: words[0][1:]}
		for _, word := range words[1:] {
			e.Attrs = append(e.Attrs, strings.Trim(word, "[]"))
		}
		if _, member, ok := strings.Cut(line[:at], "#"); ok {
			member, _, _ = strings.Cut(member, ":")
			e.Member = Member(member)
		}
		t.Entries = append(t.Entries, e)
	}
}

// descriptor reads a table that has no entries for methods, and keeps its content as text.
func (p *parser) descriptor(keyword string) {
	p.blanks()
	t := &Table{Keyword: keyword, Pos: p.pos()}
	text := strings.Join(strings.Fields(p.restOfLine()), " ")
	text = strings.Replace(text, "[serialized] ", "", 1)
	t.Subject, _, _ = strings.Cut(text, " (")
	t.Others = []string{text}
	p.module.Tables = append(p.module.Tables, t)
}

func isLinkage(word string) bool {
	switch strings.TrimSuffix(word, "_external") {
	case "public", "package", "hidden", "shared", "private", "non_abi", "public_non_abi", "package_non_abi":
		return true
	}
	return false
}

func (p *parser) function() {
	start := p.at
	f := &Function{Source: p.module.Source, Pos: p.pos(), lead: p.text[p.copied:start], graph: new(atomic.Pointer[ir.Graph])}
	p.word()
	p.space()
	if at := p.at; isWordByte(p.peek()) {
		f.Linkage = p.word()
		if !isLinkage(f.Linkage) {
			p.failAt(at, "%q is not a linkage", f.Linkage)
		}
	}
	f.Attrs = p.attrs()
	f.Name = p.symbol()
	p.expect(":")
	p.expect("$")
	f.Type = p.functionType()
	if p.accept("{") {
		p.effects(f)
		p.functionBody(f)
	}
	p.blanks()
	if p.peek() == '\n' {
		p.at++
	}
	p.copied = p.at
	p.define(f, start)
}

func (p *parser) functionType() *Type {
	at := p.at
	t := p.silType()
	if t.Kind != FunctionType {
		p.failAt(at, "expected a function type, found %s", t)
	}
	return t
}

// define adds f to the module. A definition may repeat a declaration.
func (p *parser) define(f *Function, at int) {
	old := p.module.Function(f.Name)
	if old != nil && old.HasBody() && f.HasBody() {
		p.failAt(at, "@%s is already defined on line %d", f.Name, old.Pos.Line)
	}
	if old == nil || !old.HasBody() {
		p.module.byName[f.Name] = len(p.module.Functions)
	}
	p.module.Functions = append(p.module.Functions, f)
}

func (p *parser) effects(f *Function) {
	for p.space(); p.peek() == '['; p.space() {
		at := p.at
		text := p.group()
		subject, items, _ := strings.Cut(text[1:len(text)-1], ":")
		line := EffectLine{Arg: GlobalEffects}
		subject = strings.TrimSpace(subject)
		if subject != "global" {
			n, err := strconv.ParseUint(strings.TrimPrefix(subject, "%"), 10, 16)
			if err != nil {
				p.failAt(at, `expected "[global: ...]" or "[%%N: ...]"`)
			}
			line.Arg = int(n)
		}
		for item := range strings.SplitSeq(items, ",") {
			item = strings.TrimSpace(item)
			if item != "" {
				line.Items = append(line.Items, item)
			}
		}
		f.Effects.Lines = append(f.Effects.Lines, line)
	}
}
