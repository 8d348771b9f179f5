package sil

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/assay-tv/assay/ir"
)

// maxNesting limits how deep types and declarations nest.
const maxNesting = 200

// noBreakSpace comes with text that was copied from a web page. Swift reads it as a space.
const noBreakSpace = "\u00a0"

// scanner is a cursor over SIL text. SIL has no context-free tokens (">>",
// "$" and "@" each mean several things), so the parser asks for what it expects.
type scanner struct {
	text  string
	at    int
	depth int

	// The last offset whose position was asked for, so that the next one costs only the gap.
	markAt int
	mark   ir.Pos
}

// syntaxError unwinds the parser; see catch.
type syntaxError struct {
	at  int
	msg string
}

func (s *scanner) failAt(at int, format string, args ...any) {
	panic(&syntaxError{at, fmt.Sprintf(format, args...)})
}

func (s *scanner) expected(what string) {
	found := "the end of the file"
	if rest := s.text[s.at:]; rest != "" {
		line, _, _ := strings.Cut(rest[:min(len(rest), 24)], "\n")
		found = "the end of the line"
		if strings.TrimSpace(line) != "" {
			found = fmt.Sprintf("%q", strings.Fields(line)[0])
		}
	}
	s.failAt(s.at, "expected %s, found %s", what, found)
}

// catch runs parse and returns the syntax error that ended it, if any.
func (s *scanner) catch(parse func()) (err *syntaxError) {
	depth := s.depth
	defer func() {
		if r := recover(); r != nil {
			var ok bool
			if err, ok = r.(*syntaxError); !ok {
				panic(r)
			}
			s.depth = depth
		}
	}()
	parse()
	return nil
}

func (s *scanner) enter() {
	s.depth++
	if s.depth > maxNesting {
		s.failAt(s.at, "nested more than %d deep", maxNesting)
	}
}

func (s *scanner) leave() { s.depth-- }

// pos returns the position of the cursor, which must not be before the last one asked for.
func (s *scanner) pos() ir.Pos {
	gap := s.text[s.markAt:s.at]
	if last := strings.LastIndexByte(gap, '\n'); last >= 0 {
		s.mark = ir.Pos{Line: s.mark.Line + int32(strings.Count(gap, "\n")), Col: 1}
		gap = gap[last+1:]
	}
	s.mark.Col += int32(utf8.RuneCountInString(gap))
	s.markAt = s.at
	return s.mark
}

func (s *scanner) eof() bool { return s.at >= len(s.text) }

// peekAt returns the byte n past the cursor, or 0 at the end.
func (s *scanner) peekAt(n int) byte {
	if s.at+n < len(s.text) {
		return s.text[s.at+n]
	}
	return 0
}

func (s *scanner) peek() byte { return s.peekAt(0) }

func (s *scanner) sees(prefix string) bool { return strings.HasPrefix(s.text[s.at:], prefix) }

func (s *scanner) seesWord(word string) bool { return s.sees(word) && !isWordByte(s.peekAt(len(word))) }

func (s *scanner) atLineEnd() bool { return s.eof() || s.peek() == '\n' }

func (s *scanner) skipLine() {
	if n := strings.IndexByte(s.text[s.at:], '\n'); n >= 0 {
		s.at += n
	} else {
		s.at = len(s.text)
	}
}

// blanks skips spaces and comments up to the end of the line.
func (s *scanner) blanks() {
	for s.at < len(s.text) {
		switch c := s.text[s.at]; {
		case c == ' ' || c == '\t' || c == '\r':
			s.at++
		case c == noBreakSpace[0] && s.sees(noBreakSpace):
			s.at += len(noBreakSpace)
		case c == '/' && s.peekAt(1) == '/':
			s.skipLine()
		case c == '/' && s.peekAt(1) == '*':
			s.blockComment()
		default:
			return
		}
	}
}

func (s *scanner) blockComment() {
	start := s.at
	for open := 0; ; {
		switch {
		case s.eof():
			s.failAt(start, "this comment is never closed")
		case s.sees("/*"):
			open, s.at = open+1, s.at+2
		case s.sees("*/"):
			open, s.at = open-1, s.at+2
			if open == 0 {
				return
			}
		default:
			s.at++
		}
	}
}

// space skips spaces, comments and line ends.
func (s *scanner) space() {
	for s.blanks(); s.peek() == '\n'; s.blanks() {
		s.at++
	}
}

// accept takes token if it comes next, on any line. Otherwise the cursor stays.
func (s *scanner) accept(token string) bool {
	start := s.at
	s.space()
	if s.sees(token) {
		s.at += len(token)
		return true
	}
	s.at = start
	return false
}

// acceptWord takes word if it comes next on this line. Otherwise the cursor stays.
func (s *scanner) acceptWord(word string) bool {
	start := s.at
	s.blanks()
	if s.seesWord(word) {
		s.at += len(word)
		return true
	}
	s.at = start
	return false
}

func (s *scanner) expect(token string) {
	if !s.accept(token) {
		s.blanks()
		s.expected(fmt.Sprintf("%q", token))
	}
}

// list parses items separated by commas, up to and including end.
func (s *scanner) list(end string, item func()) {
	for !s.accept(end) {
		s.space()
		item()
		if !s.accept(",") {
			s.expect(end)
			return
		}
	}
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isWordByte(c byte) bool {
	return 'a' <= c|0x20 && c|0x20 <= 'z' || isDigit(c) || c == '_' || c >= utf8.RuneSelf
}

// word takes an identifier or number, or returns "".
func (s *scanner) word() string {
	start := s.at
	if s.peek() == '`' {
		if n := strings.IndexAny(s.text[start+1:], "`\n"); n > 0 && s.text[start+1+n] == '`' {
			s.at += n + 2
		}
		return s.text[start:s.at]
	}
	for s.at < len(s.text) && (isWordByte(s.text[s.at]) || s.text[s.at] == '$' && s.at > start) {
		if s.text[s.at] == noBreakSpace[0] && s.sees(noBreakSpace) {
			break
		}
		s.at++
	}
	return s.text[start:s.at]
}

func (s *scanner) needWord(what string) string {
	w := s.word()
	if w == "" {
		s.expected(what)
	}
	return w
}

// declName takes the name of a declaration, or returns "". Unlike a word it may start
// with a dollar sign, as do $__lazy_storage_$_x and a property wrapper's $x.
func (s *scanner) declName() string {
	start := s.at
	if s.peek() == '$' && isWordByte(s.peekAt(1)) {
		s.at++
	}
	s.word()
	return s.text[start:s.at]
}

// symbol takes "@name" and returns the name.
func (s *scanner) symbol() string {
	s.expect("@")
	start := s.at
	if s.peek() == '"' {
		return s.quoted()
	}
	for isWordByte(s.peek()) || s.peek() == '$' || s.peek() == '.' {
		s.at++
	}
	if s.at == start {
		s.expected("a name after @")
	}
	return s.text[start:s.at]
}

// quoted takes a string literal and returns it with its quotes.
func (s *scanner) quoted() string {
	start := s.at
	for s.at++; !s.atLineEnd(); s.at++ {
		if s.peek() == '"' {
			s.at++
			return s.text[start:s.at]
		}
		if s.peek() == '\\' && s.at+1 < len(s.text) {
			s.at++
		}
	}
	s.failAt(start, "this string is never closed")
	return ""
}

// group takes a bracketed text, from the opening bracket at the cursor to its match.
func (s *scanner) group() string {
	start := s.at
	for open := 0; ; {
		s.space()
		if s.eof() {
			s.failAt(start, "this %q is never closed", s.text[start])
		}
		switch s.peek() {
		case '"':
			s.quoted()
			continue
		case '(', '[', '{':
			open++
		case ')', ']', '}':
			open--
		}
		s.at++
		if open == 0 {
			return s.text[start:s.at]
		}
	}
}

// restOfLine takes the text up to the end of the line or an unmatched closing
// brace, whole bracketed groups included. It returns it without a final comment.
func (s *scanner) restOfLine() string {
	start, end := s.at, s.at
	for s.blanks(); !s.atLineEnd() && s.peek() != '}' && s.peek() != ';'; s.blanks() {
		switch s.peek() {
		case '(', '[', '{':
			s.group()
		case '"':
			s.quoted()
		default:
			s.at++
		}
		end = s.at
	}
	return s.text[start:end]
}

// attrs takes any number of "[attribute]".
func (s *scanner) attrs() Attrs {
	var attrs Attrs
	for s.space(); s.peek() == '['; s.space() {
		text := s.group()
		attrs = append(attrs, strings.TrimSpace(text[1:len(text)-1]))
	}
	return attrs
}
