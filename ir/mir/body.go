package mir

import (
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/assay-tv/assay/ir"
)

// bodyParser reads the text under "body:", one line at a time.
type bodyParser struct {
	src      *ir.Source
	f        *Function
	numbers  map[int]bool
	inBundle bool
	operands []Operand // those of the list being read

	text string // the current line
	line int32
	at   int
	// col is the column of offset colAt, so that a long line is counted once.
	colAt int
	col   int32
}

func (p *parser) body(f *Function, lines []string, first int) error {
	b := &bodyParser{src: p.src, f: f, numbers: map[int]bool{}, operands: p.operands}
	defer func() { p.operands = b.operands }()
	for i, text := range lines {
		b.text, b.line, b.at, b.colAt, b.col = text, int32(first+i), 0, 0, 1
		if err := b.parseLine(); err != nil {
			return err
		}
	}
	if b.inBundle {
		return b.errorf("expected `}` to close the bundle")
	}
	return nil
}

func (p *bodyParser) pos() ir.Pos {
	if p.at < p.colAt {
		p.colAt, p.col = 0, 1
	}
	p.col += int32(utf8.RuneCountInString(p.text[p.colAt:p.at]))
	p.colAt = p.at
	return ir.Pos{Line: p.line, Col: p.col}
}

func (p *bodyParser) errorf(format string, args ...any) error {
	return p.src.Errorf(p.pos(), format, args...)
}

func (p *bodyParser) rest() string { return p.text[p.at:] }

// skip passes blanks and comments, and returns the inside of the last "/* */".
func (p *bodyParser) skip() (comment string) {
	for {
		for p.at < len(p.text) && (p.text[p.at] == ' ' || p.text[p.at] == '\t') {
			p.at++
		}
		if strings.HasPrefix(p.rest(), ";") {
			p.at = len(p.text)
		}
		if !strings.HasPrefix(p.rest(), "/*") {
			return comment
		}
		inside, _, closed := strings.Cut(p.rest()[2:], "*/")
		if !closed {
			return comment
		}
		comment, p.at = strings.TrimSpace(inside), p.at+len(inside)+4
	}
}

func (p *bodyParser) accept(token string) bool {
	p.skip()
	if !strings.HasPrefix(p.rest(), token) {
		return false
	}
	p.at += len(token)
	return true
}

func (p *bodyParser) atEnd() bool {
	p.skip()
	return p.rest() == ""
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func wordLength(s string) int {
	for i := range len(s) {
		if c := s[i]; !isDigit(c) && c != '_' && c != '-' && (c|0x20 < 'a' || c|0x20 > 'z') {
			return i
		}
	}
	return len(s)
}

func (p *bodyParser) peekWord() string { return p.rest()[:wordLength(p.rest())] }

func (p *bodyParser) word() string {
	w := p.peekWord()
	p.at += len(w)
	return w
}

// balanced reads up to a comment, or to one of stops outside brackets and quotes.
func (p *bodyParser) balanced(stops ...string) (string, error) {
	start, depth := p.at, 0
scan:
	for ; p.at < len(p.text); p.at++ {
		switch c := p.text[p.at]; {
		case c == '"':
			n := strings.IndexByte(p.text[p.at+1:], '"')
			if n < 0 {
				return "", p.errorf("string is not closed")
			}
			p.at += n + 1
		case c == '(' || c == '<':
			depth++
		case c == ')' || c == '>':
			depth--
			if depth < 0 {
				return "", p.errorf("unexpected `%c`", c)
			}
		case c == ';' || depth == 0 && strings.HasPrefix(p.rest(), "/*"):
			break scan
		case depth == 0:
			for _, stop := range stops {
				if strings.HasPrefix(p.rest(), stop) {
					break scan
				}
			}
		}
	}
	if depth > 0 {
		return "", p.errorf("expected a closing bracket")
	}
	return strings.TrimRight(p.text[start:p.at], " \t"), nil
}

func (p *bodyParser) parseLine() error {
	var err error
	switch {
	case p.atEnd():
	case strings.HasPrefix(p.rest(), "bb."):
		err = p.label()
	case p.inBundle && p.accept("}"):
		p.inBundle = false
	case strings.HasPrefix(p.rest(), "successors:"), strings.HasPrefix(p.rest(), "liveins:"):
		err = p.preamble()
	default:
		err = p.instruction()
	}
	if err == nil && !p.atEnd() {
		return p.errorf("expected `,` or the end of the line")
	}
	return err
}

// block returns the current block. The first needs no label.
func (p *bodyParser) block() *Block {
	if len(p.f.Blocks) == 0 {
		p.f.Blocks, p.numbers[0] = []*Block{{Pos: p.pos()}}, true
	}
	return p.f.Blocks[len(p.f.Blocks)-1]
}

func (p *bodyParser) blockNumber() (int, error) {
	n, err := strconv.ParseUint(p.peekWord(), 10, 31)
	if err != nil {
		return 0, p.errorf("expected a block number")
	}
	p.word()
	return int(n), nil
}

func (p *bodyParser) label() (err error) {
	if p.inBundle {
		return p.errorf("expected `}` to close the bundle")
	}
	b := &Block{Pos: p.pos()}
	p.accept("bb.")
	if b.Number, err = p.blockNumber(); err != nil {
		return err
	}
	if b.suffix, err = p.balanced(":"); err != nil {
		return err
	}
	if !p.accept(":") {
		return p.errorf("expected `:` after the block's label")
	}
	if p.numbers[b.Number] {
		return p.src.Errorf(b.Pos, "block bb.%d is defined twice", b.Number)
	}
	p.numbers[b.Number] = true
	p.f.Blocks = append(p.f.Blocks, b)
	return nil
}

func (p *bodyParser) preamble() error {
	b, start := p.block(), p.at
	if len(b.Instrs) > 0 {
		return p.errorf("`%s:` must come before the block's instructions", p.peekWord())
	}
	if p.accept("successors:") {
		b.listed = true
		for !p.atEnd() {
			if !p.accept("%bb.") {
				return p.errorf("expected a block such as %%bb.1")
			}
			n, err := p.blockNumber()
			if err != nil {
				return err
			}
			b.successors = append(b.successors, n)
			if _, err := p.balanced(","); err != nil {
				return err
			}
			p.accept(",")
		}
	}
	p.at = len(p.text)
	b.preamble = append(b.preamble, strings.TrimRight(p.text[start:], " \t"))
	return nil
}

func isInstrFlag(word string) bool {
	switch word {
	case "frame-setup", "frame-destroy", "nnan", "ninf", "nsz", "arcp", "contract", "afn", "reassoc", "nuw", "nsw",
		"exact", "nofpexcept", "nomerge", "unpredictable", "noconvergent", "nneg", "disjoint", "nusw", "samesign", "inbounds":
		return true
	}
	return false
}

func (p *bodyParser) instruction() (err error) {
	b := p.block()
	in := &Instr{Pos: p.pos(), Bundled: p.inBundle}
	if in.Defs, err = p.definitions(); err != nil {
		return err
	}
	for p.skip(); isInstrFlag(p.peekWord()); p.skip() {
		in.Flags = append(in.Flags, p.word())
	}
	if w := p.peekWord(); w == "" || w[0] < 'A' || w[0] > 'Z' {
		return p.errorf("expected an opcode, such as COPY or PseudoVADD_VV_M1")
	}
	in.Opcode = p.word()
	for more := !p.atOperandsEnd(); more; more = p.accept(",") {
		o, err := p.operand()
		if err != nil {
			return err
		}
		p.operands = append(p.operands, o)
	}
	in.Args = p.takeOperands()
	if p.accept("::") {
		p.skip()
		if !strings.HasPrefix(p.rest(), "(") {
			return p.errorf("expected a memory operand in parentheses")
		}
		if in.Memory, err = p.balanced("{"); err != nil {
			return err
		}
	}
	if !p.inBundle && p.accept("{") {
		in.opensBundle, in.Bundled, p.inBundle = true, true, true
	}
	b.Instrs = append(b.Instrs, in)
	return nil
}

func (p *bodyParser) atOperandsEnd() bool {
	return p.atEnd() || strings.HasPrefix(p.rest(), "::") || p.rest()[0] == '{'
}

func (p *bodyParser) definitions() ([]Operand, error) {
	if c := p.rest()[0]; c != '%' && c != '$' && regFlag(p.peekWord()) == 0 {
		return nil, nil
	}
	for more := true; more; more = p.accept(",") {
		o, err := p.operand()
		if err != nil {
			return nil, err
		}
		if o.Kind != Register {
			return nil, p.src.Errorf(o.Pos, "expected a register to define")
		}
		p.operands = append(p.operands, o)
	}
	if !p.accept("=") {
		return nil, p.errorf("expected `=` after the defined register")
	}
	return p.takeOperands(), nil
}

func (p *bodyParser) takeOperands() []Operand {
	list := append([]Operand(nil), p.operands...)
	p.operands = p.operands[:0]
	return list
}
