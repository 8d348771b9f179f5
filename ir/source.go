// Package ir holds what the three IR readers share: source positions,
// diagnostics and control-flow graphs.
package ir

import (
	"strings"
	"unicode/utf8"

	"github.com/assay-tv/assay/internal/text"
)

// Pos is a place in a Source. Lines and columns count from 1, and a column
// counts characters. The zero Pos means "no position".
type Pos struct {
	Line, Col int32
}

// IsValid reports whether p names a place.
func (p Pos) IsValid() bool { return p.Line > 0 }

// Source is the text of one input file.
type Source struct {
	Name string
	Text string
}

// NewSource decodes a file's bytes. They are UTF-8, unless a byte order mark says UTF-16.
func NewSource(name string, data []byte) *Source {
	return &Source{Name: name, Text: text.Decode(data)}
}

// PosOf returns the position of a byte offset. It scans the text, so it suits
// errors, not a lexer's inner loop.
func (s *Source) PosOf(offset int) Pos {
	before := s.Text[:min(max(offset, 0), len(s.Text))]
	start := strings.LastIndexByte(before, '\n') + 1
	return Pos{
		Line: int32(strings.Count(before, "\n") + 1),
		Col:  int32(utf8.RuneCountInString(before[start:]) + 1),
	}
}

// lineAt returns line n without its line ending, or "" if there is none.
func (s *Source) lineAt(n int32) string {
	for line := range strings.Lines(s.Text) {
		n--
		if n == 0 {
			return strings.TrimRight(line, "\r\n")
		}
	}
	return ""
}
