package sil

import (
	"slices"
	"strconv"
	"strings"
)

// bodyState is what the parser knows of the function that it is in.
type bodyState struct {
	fn     *Function
	values map[string]Value
	blocks map[string]*Block
	infos  []ValueInfo // becomes fn.Values
	uses   []int       // by Value: the offset of its first use, or -1 once it is defined
	jumps  []jump
	form   []byte
	typed  int // operands written with a type, less those written without
}

// jump is the first mention of a label.
type jump struct {
	block *Block
	at    int
}

func (p *parser) functionBody(f *Function) {
	s := &p.body
	s.fn, s.infos, s.uses, s.jumps, s.typed = f, s.infos[:0], s.uses[:0], s.jumps[:0], 0
	clear(s.values)
	clear(s.blocks)
	for !p.accept("}") {
		p.space()
		f.Blocks = append(f.Blocks, p.block())
	}
	for v, at := range s.uses {
		if at >= 0 {
			p.failAt(at, "%%%s is used but never defined", s.infos[v].Name)
		}
	}
	for _, j := range s.jumps {
		if !j.block.Pos.IsValid() {
			p.failAt(j.at, "there is no block named %s", j.block.Label)
		}
	}
	f.Values, f.typed = slices.Clone(s.infos), s.typed >= 0
	f.Reindex()
}

func (p *parser) block() *Block {
	at, pos := p.at, p.pos()
	var b *Block
	if len(p.body.fn.Blocks) == 0 && !p.seesLabel() && !p.eof() { // the entry may go without a label
		b = p.blockNamed(implicitEntry, at)
	} else {
		b = p.blockNamed(p.needWord(`a block label or "}"`), at)
		if b.Pos.IsValid() {
			p.failAt(at, "block %s is already defined on line %d", b.Label, b.Pos.Line)
		}
		if p.accept("(") {
			p.list(")", func() { b.Args = append(b.Args, p.blockArg()) })
		}
		p.expect(":")
	}
	b.Pos = pos
	for p.space(); p.peek() != '}' && !p.seesLabel(); p.space() {
		in := p.instruction()
		b.Instrs = append(b.Instrs, in)
		if in.Op.IsTerminator() || len(in.Targets) > 0 {
			return b
		}
	}
	if len(b.Instrs) == 0 || b.Terminator().Op != OpUnknown {
		p.failAt(at, "block %s does not end in a terminator", b.Label)
	}
	return b
}

func (p *parser) seesLabel() bool {
	start := p.at
	defer func() { p.at = start }()
	word := p.word()
	if word == "" {
		return false
	}
	p.blanks()
	if p.peek() == '(' {
		p.group()
		return p.accept(":") && !p.accept("$")
	}
	return p.peek() == ':'
}

func (p *parser) blockNamed(label string, at int) *Block {
	s := &p.body
	b := s.blocks[label]
	if b == nil {
		b = &Block{Label: label}
		s.blocks[label], s.jumps = b, append(s.jumps, jump{b, at})
		s.fn.nextBlock = numberAbove(s.fn.nextBlock, strings.TrimPrefix(label, "bb"))
	}
	return b
}

// numberAbove raises next above name, if name is a number.
func numberAbove(next int, name string) int {
	if name != "" && isDigit(name[0]) && isDigit(name[len(name)-1]) {
		if n, err := strconv.ParseInt(name, 10, 62); err == nil {
			return max(next, int(n)+1)
		}
	}
	return next
}

func (p *parser) blockArg() Value {
	v := p.defineValue()
	p.expect(":")
	var attrs Attrs
	for p.space(); p.peek() == '@'; p.space() {
		start := p.at
		p.at++
		p.needWord("an attribute")
		attrs = append(attrs, p.text[start:p.at])
	}
	p.expect("$")
	p.body.infos[v].Attrs, p.body.infos[v].Type = attrs, p.silType()
	return v
}

// value takes "%name" or "undef".
func (p *parser) value() Value {
	s, at := &p.body, p.at
	name := ""
	if p.peek() == '%' {
		p.at++
		name = p.needWord("a name after %")
		if v, ok := s.values[name]; ok {
			return v
		}
		s.values[name] = Value(len(s.infos))
		s.fn.nextValue = numberAbove(s.fn.nextValue, name)
	} else {
		p.at, at = p.at+len("undef"), -1
	}
	s.infos, s.uses = append(s.infos, ValueInfo{Name: name}), append(s.uses, at)
	return Value(len(s.infos) - 1)
}

func (p *parser) defineValue() Value {
	if p.peek() != '%' {
		p.expected("a value name")
	}
	s, at, pos := &p.body, p.at, p.pos()
	v := p.value()
	if s.uses[v] < 0 {
		p.failAt(at, "%%%s is already defined on line %d", s.infos[v].Name, s.infos[v].Pos.Line)
	}
	s.uses[v], s.infos[v].Pos = -1, pos
	return v
}

func (p *parser) instruction() *Instr {
	at := p.at
	in := &Instr{Pos: p.pos()}
	switch p.peek() {
	case '%':
		in.Results = []Value{p.defineValue()}
		p.expect("=")
	case '(':
		p.at++
		p.list(")", func() { in.Results = append(in.Results, p.defineValue()) })
		p.expect("=")
	}
	p.space()
	name := p.needWord("an instruction")
	in.Op = opByName[name]
	if in.Op == OpUnknown {
		in.name = name
	}
	(&operandReader{parser: p, in: in}).read()
	if problem := in.malformed(); problem != "" {
		p.failAt(at, "%s %s", name, problem)
	}
	p.nameResults(in)
	return in
}

// nameResults gives a value to the result that hand-written SIL left unnamed,
// so that users of an Instr need not check for it.
func (p *parser) nameResults(in *Instr) {
	switch ops[in.Op].result {
	case typeNo, typeParts, typeCow, typeCoroutine:
		return
	}
	if s := &p.body; len(in.Results) == 0 {
		in.Results = []Value{Value(len(s.infos))}
		s.infos = append(s.infos, ValueInfo{Name: unnamed + strconv.Itoa(len(s.infos)), Pos: in.Pos})
		s.uses = append(s.uses, -1)
	}
}

// implicitEntry labels an entry block that the text does not.
const implicitEntry = "entry_"

// unnamed starts the name of a result that the text does not name. No text can spell it.
const unnamed = "."
