package llvm

import (
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/assay-tv/assay/ir"
)

// tokenKind is one of the constants below, or a punctuation character itself.
type tokenKind uint8

const (
	tokEOF      tokenKind = iota
	tokWord               // add
	tokInt                // -12
	tokFloat              // 1.5, 0x3FF0000000000000
	tokString             // "text"
	tokLabel              // name:
	tokLocal              // %name
	tokGlobal             // @name
	tokComdat             // $name
	tokMetaName           // !name
	tokMetaID             // !12
	tokHash               // #12, #dbg_value
	tokEllipsis           // ...
)

type token struct {
	kind     tokenKind
	numbered bool   // a name made of digits, without quotes
	text     string // without sigil, quotes or colon, and with escapes undone
	pos      ir.Pos
}

// lexer holds the current token of a source.
type lexer struct {
	src        *ir.Source
	text       string
	tok        token
	start, end int // offsets of tok
	line       int32
	lineStart  int // offset of the line, plus the bytes since then that start no character
}

// syntaxError is what the lexer and the parser panic with. Parse recovers it.
type syntaxError struct{ *ir.Diagnostic }

func (l *lexer) failAt(pos ir.Pos, format string, args ...any) {
	panic(syntaxError{l.src.Errorf(pos, format, args...)})
}

func (l *lexer) fail(format string, args ...any) { l.failAt(l.tok.pos, format, args...) }

// here returns the position of the current token. Unlike a read of the field, a
// call is sure to be evaluated before the calls to its right.
func (l *lexer) here() ir.Pos { return l.tok.pos }

// raw returns the current token as it is written.
func (l *lexer) raw() string { return l.text[l.start:l.end] }

func (l *lexer) at(i int) byte {
	if i < len(l.text) {
		return l.text[i]
	}
	return 0
}

// nameBytes marks the bytes of names without quotes. Unlike LLVM, we take non-ASCII letters there too.
var nameBytes = func() (table [256]bool) {
	for c := range table {
		table[c] = isNameByte(byte(c)) || c >= utf8.RuneSelf
	}
	return table
}()

// nameEnd returns where the run of name bytes from i ends, and whether it is all ASCII.
func (l *lexer) nameEnd(i int) (end int, ascii bool) {
	text, all := l.text, byte(0)
	for ; i < len(text) && nameBytes[text[i]]; i++ {
		all |= text[i]
	}
	return i, all < utf8.RuneSelf
}

func (l *lexer) digitsEnd(i int) int {
	for isDigit(l.at(i)) {
		i++
	}
	return i
}

// pass keeps the line and column right across text that may hold line breaks or wide characters.
func (l *lexer) pass(from, to int) {
	for i := from; i < to; i++ {
		if c := l.text[i]; c == '\n' {
			l.line, l.lineStart = l.line+1, i+1
		} else if !utf8.RuneStart(c) {
			l.lineStart++
		}
	}
}

func (l *lexer) posAt(i int) ir.Pos { return ir.Pos{Line: l.line, Col: int32(i - l.lineStart + 1)} }

// skipSpace returns the offset of the first byte from i on that is neither space nor comment.
func (l *lexer) skipSpace(i int) int {
	for text := l.text; i < len(text); i++ {
		switch text[i] {
		case ' ', '\t', '\r':
		case '\n':
			l.line, l.lineStart = l.line+1, i+1
		case ';':
			n := strings.IndexAny(text[i:], "\r\n")
			if n < 0 {
				l.pass(i, len(text))
				return len(text)
			}
			i += n - 1
		case '/':
			if l.at(i+1) != '*' {
				return i
			}
			n := strings.Index(text[i+2:], "*/")
			if n < 0 {
				l.failAt(l.posAt(i), "this comment is never closed")
			}
			l.pass(i, i+n+4)
			i += n + 3
		default:
			return i
		}
	}
	return i
}

// next moves to the next token.
func (l *lexer) next() {
	i := l.skipSpace(l.end)
	l.tok = token{pos: l.posAt(i)}
	l.start, l.end = i, i
	if i == len(l.text) {
		return
	}
	switch c := l.text[i]; c {
	case ',', '=', '(', ')', '[', ']', '{', '}', '<', '>', '*', '|', ':', '^':
		l.tok.kind, l.end = tokenKind(c), i+1
	case '%':
		l.name(tokLocal)
	case '@':
		l.name(tokGlobal)
	case '#':
		l.name(tokHash)
	case '!':
		l.bang()
	case '"':
		l.tok.kind = tokString
		l.quoted(i)
		if l.at(l.end) == ':' {
			l.tok.kind = tokLabel
			l.end++
		}
	default:
		l.bare(c)
	}
}

func (l *lexer) take(kind tokenKind, from, to int) {
	l.tok.kind, l.tok.text, l.end = kind, l.text[from:to], to
}

func (l *lexer) quoted(open int) {
	n := strings.IndexByte(l.text[open+1:], '"')
	if n < 0 {
		l.fail("this string is never closed")
	}
	l.end = open + n + 2
	l.pass(open, l.end)
	l.tok.text = unescape(l.text[open+1 : l.end-1])
}

func unescape(s string) string {
	if !strings.Contains(s, `\`) {
		return s
	}
	out := make([]byte, 0, len(s))
	for i := 0; i < len(s); i++ {
		c := s[i]
		if c == '\\' && i+1 < len(s) && s[i+1] == '\\' {
			i++
		} else if c == '\\' && i+2 < len(s) {
			if n, err := strconv.ParseUint(s[i+1:i+3], 16, 8); err == nil {
				c, i = byte(n), i+2
			}
		}
		out = append(out, c)
	}
	return string(out)
}

// name reads a sigil and what follows it.
func (l *lexer) name(kind tokenKind) {
	from := l.start + 1
	switch c := l.at(from); {
	case c == '"':
		l.tok.kind = kind
		l.quoted(from)
	case isDigit(c):
		l.take(kind, from, l.digitsEnd(from))
		l.tok.numbered = true
	default:
		end, ascii := l.nameEnd(from)
		l.take(kind, from, end)
		if !ascii {
			l.pass(from, end)
		}
	}
	if l.tok.text == "" {
		l.fail("expected a name after '%c'", l.text[l.start])
	}
}

func (l *lexer) bang() {
	from := l.start + 1
	if isDigit(l.at(from)) {
		l.take(tokMetaID, from, l.digitsEnd(from))
		return
	}
	end := from
	for c := l.at(end); nameBytes[c] || c == '\\'; c = l.at(end) {
		end++
	}
	l.take('!', from, end)
	if end > from {
		l.pass(from, end)
		l.tok.kind, l.tok.text = tokMetaName, unescape(l.tok.text)
	}
}

// bare reads a token that has no sigil: a label, a keyword or a number.
func (l *lexer) bare(c byte) {
	end, ascii := l.nameEnd(l.start)
	switch {
	case end > l.start && l.at(end) == ':':
		l.take(tokLabel, l.start, end)
		l.tok.numbered = l.digitsEnd(l.start) == end
		l.end++
	case c == '$':
		l.name(tokComdat)
		return
	case isDigit(c) || (c == '-' || c == '+') && isDigit(l.at(l.start+1)):
		l.number(end)
		return
	case c == '.' && strings.HasPrefix(l.text[l.start:], "..."):
		l.take(tokEllipsis, l.start, l.start+3)
		return
	case end > l.start && c < utf8.RuneSelf:
		l.take(tokWord, l.start, end)
	default:
		r, _ := utf8.DecodeRuneInString(l.text[l.start:])
		l.fail("unexpected character %q", r)
	}
	if !ascii {
		l.pass(l.start, end)
	}
}

func (l *lexer) number(wordEnd int) {
	if strings.HasPrefix(l.text[l.start:], "0x") && wordEnd > l.start+2 {
		l.take(tokFloat, l.start, wordEnd)
		return
	}
	end := l.digitsEnd(l.start + 1)
	if l.at(end) != '.' {
		l.take(tokInt, l.start, end)
		return
	}
	end = l.digitsEnd(end + 1)
	if l.at(end)|0x20 == 'e' {
		digits := end + 1
		if c := l.at(digits); c == '+' || c == '-' {
			digits++
		}
		if isDigit(l.at(digits)) {
			end = l.digitsEnd(digits)
		}
	}
	l.take(tokFloat, l.start, end)
}

// brief shortens text for a message.
func brief(text string) string {
	const reach = 60
	if len(text) > reach {
		return strings.ToValidUTF8(text[:reach], "") + "..."
	}
	return text
}

// expected fails at the current token.
func (l *lexer) expected(what string) {
	if l.tok.kind == tokEOF {
		l.fail("expected %s, found the end of the file", what)
	}
	l.fail("expected %s, found %q", what, brief(l.raw()))
}

func (l *lexer) accept(kind tokenKind) bool {
	if l.tok.kind != kind {
		return false
	}
	l.next()
	return true
}

// expect passes a punctuation character.
func (l *lexer) expect(c tokenKind) {
	if !l.accept(c) {
		l.expected(strconv.QuoteRune(rune(c)))
	}
}

// need passes a token of a kind and returns it.
func (l *lexer) need(kind tokenKind, what string) token {
	tok := l.tok
	if !l.accept(kind) {
		l.expected(what)
	}
	return tok
}

// word returns the current keyword, or "" if the token is something else.
func (l *lexer) word() string {
	if l.tok.kind == tokWord {
		return l.tok.text
	}
	return ""
}

func (l *lexer) acceptWord(word string) bool { return l.tok.text == word && l.accept(tokWord) }

func (l *lexer) expectWords(words ...string) {
	for _, word := range words {
		if !l.acceptWord(word) {
			l.expected("'" + word + "'")
		}
	}
}

// choice passes one of the keywords and returns its index, or returns -1.
func (l *lexer) choice(words []string) int {
	for i, word := range words {
		if l.acceptWord(word) {
			return i
		}
	}
	return -1
}

// needChoice is choice where a keyword is required.
func (l *lexer) needChoice(words []string, what string) int {
	i := l.choice(words)
	if i < 0 {
		l.expected(what)
	}
	return i
}

func (l *lexer) str() string { return l.need(tokString, "a string").text }

// numberOf reads the digits of a token as an unsigned number of a width.
func (l *lexer) numberOf(tok token, bits int) uint64 {
	n, err := strconv.ParseUint(tok.text, 10, bits)
	if err != nil {
		l.failAt(tok.pos, "expected a number from 0 to 2^%d-1, found %q", bits, brief(tok.text))
	}
	return n
}

// idOf reads the number of a value, block, node or group. One bit is spare, for counting on.
func (l *lexer) idOf(tok token) int { return int(l.numberOf(tok, 30)) }

func (l *lexer) uint(bits int) uint64 { return l.numberOf(l.need(tokInt, "a number"), bits) }

// list reads items separated by commas, and the punctuation around them.
func (l *lexer) list(open, end tokenKind, item func()) {
	l.expect(open)
	if l.accept(end) {
		return
	}
	for item(); !l.accept(end); item() {
		if !l.accept(',') {
			l.expected("',' or " + strconv.QuoteRune(rune(end)))
		}
	}
}
