package ir

import (
	"fmt"
	"strings"
)

// Diagnostic is an error at a place in a file.
type Diagnostic struct {
	Source *Source // nil when the text is not at hand
	Pos    Pos
	Msg    string
	Hint   string // what to try; may be empty
	Notes  []Note
}

// Note points at a second place, in the same file, that a Diagnostic involves.
type Note struct {
	Pos Pos
	Msg string
}

// Errorf returns a diagnostic at pos.
func (s *Source) Errorf(pos Pos, format string, args ...any) *Diagnostic {
	return &Diagnostic{Source: s, Pos: pos, Msg: fmt.Sprintf(format, args...)}
}

// Error returns "file:line:col: message".
func (d *Diagnostic) Error() string { return d.place(d.Pos) + d.Msg }

// Render returns the diagnostic with its source line, a caret, its notes and its hint.
func (d *Diagnostic) Render() string {
	var out strings.Builder
	out.WriteString(d.Error() + "\n" + d.excerpt(d.Pos))
	for _, n := range d.Notes {
		out.WriteString(d.place(n.Pos) + "note: " + n.Msg + "\n" + d.excerpt(n.Pos))
	}
	if d.Hint != "" {
		out.WriteString("  hint: " + d.Hint + "\n")
	}
	return out.String()
}

func (d *Diagnostic) place(p Pos) string {
	var parts []string
	if d.Source != nil && d.Source.Name != "" {
		parts = append(parts, d.Source.Name)
	}
	if p.IsValid() {
		parts = append(parts, fmt.Sprintf("%d:%d", p.Line, p.Col))
	}
	if len(parts) == 0 {
		return ""
	}
	return strings.Join(parts, ":") + ": "
}

// excerptReach is how many characters of a long line are shown on each side of the caret.
const excerptReach = 100

func (d *Diagnostic) excerpt(p Pos) string {
	if d.Source == nil || !p.IsValid() {
		return ""
	}
	line := []rune(d.Source.lineAt(p.Line))
	if len(line) == 0 {
		return ""
	}
	at := min(max(int(p.Col)-1, 0), len(line))
	from, to := max(at-excerptReach, 0), min(at+excerptReach, len(line))
	var text, caret strings.Builder
	for i := from; i < to; i++ {
		r, pad := line[i], ' '
		if r == '\t' {
			pad = '\t'
		} else if r < ' ' || r == 0x7f {
			r = '?' // control characters must not reach a terminal
		}
		text.WriteRune(r)
		if i < at {
			caret.WriteRune(pad)
		}
	}
	return "  " + text.String() + "\n  " + caret.String() + "^\n"
}
