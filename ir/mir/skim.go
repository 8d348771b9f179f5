package mir

import (
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/assay-tv/assay/ir"
)

// A skimmer reads a file in llc's own layout while sparing the YAML library most of it.
// The library sees each distinct field once, and none of the "|" scalars, plain names
// or usual lists of registers. On any other layout, and on any error, the skimmer gives up
// and the library reads the whole file. FuzzSkim holds the two to the same result.
type skimmer struct {
	*parser
	next, offset int                   // the index of the next line, and where it starts in text
	values       map[string]*yaml.Node // by the text of the field
	seen         map[string]bool       // the keys of the current function
}

// skim returns nil if it gives up.
func (p *parser) skim() *Module {
	s := &skimmer{parser: p, values: map[string]*yaml.Node{}, seen: map[string]bool{}}
	m := &Module{Source: p.src}
	if s.accept("--- |") && !s.embeddedIR(m) {
		return nil
	}
	names := map[string]bool{}
	for s.accept("---") {
		f := s.function()
		if f == nil || f.Name == "" || names[f.Name] {
			return nil
		}
		names[f.Name] = true
		m.Functions = append(m.Functions, f)
	}
	if s.offset != len(p.text) {
		return nil
	}
	return m
}

// line returns the next line, or "" if no line feed ends it.
func (s *skimmer) line() string {
	if s.next+1 >= len(s.lines) {
		return ""
	}
	return s.lines[s.next]
}

func (s *skimmer) advance() {
	s.offset += len(s.lines[s.next]) + 1
	s.next++
}

func (s *skimmer) accept(line string) bool {
	if s.line() != line {
		return false
	}
	s.advance()
	return true
}

// indented passes the lines that start with two spaces, and returns them.
func (s *skimmer) indented() []string {
	first := s.next
	for strings.HasPrefix(s.line(), "  ") {
		s.advance()
	}
	return s.lines[first:s.next]
}

// acceptEnd passes the end of a document. Up to LLVM 20, an empty line precedes it.
func (s *skimmer) acceptEnd() bool {
	if s.next+2 < len(s.lines) && s.lines[s.next] == "" && s.lines[s.next+1] == "..." {
		s.advance()
	}
	return s.accept("...")
}

// isLiteral reports whether lines make a "|" scalar whose indentation is two spaces.
func isLiteral(lines []string) bool {
	return len(lines) > 0 && len(lines[0]) > 2 && ' ' < lines[0][2] && lines[0][2] <= '~'
}

func (s *skimmer) embeddedIR(m *Module) bool {
	start := s.offset
	lines := s.indented()
	m.irText = s.text[start:s.offset]
	for strings.HasSuffix(m.irText, "\n  \n") {
		m.irText = strings.TrimSuffix(m.irText, "  \n")
	}
	return isLiteral(lines) && s.acceptEnd() && s.parseIR(m, "\n"+m.irText) == nil
}

func (s *skimmer) function() *Function {
	f := &Function{Classes: map[Reg]Class{}, fields: make([]field, 0, len(s.seen))}
	clear(s.seen)
	for !s.accept("...") {
		head, start, line := s.line(), s.offset, s.next+1
		key := head[:wordLength(head)]
		if key == "" || key[0] == '-' || !strings.HasPrefix(head[len(key):], ":") || s.seen[key] {
			return nil
		}
		s.seen[key] = true
		s.advance()
		below := s.indented()
		text := s.text[start:s.offset]
		f.fields = append(f.fields, field{key, withoutBlankLines(text)})
		switch {
		case key == "body":
			// It must be the last field, so that the registers are declared.
			if head != bodyHeader || !isLiteral(below) || !s.acceptEnd() || s.body(f, below, line+1) != nil {
				return nil
			}
			return f
		case key == "name" && len(below) == 0 && isPlainName(head):
			f.Name, f.Pos = head[len(nameHeader):], ir.Pos{Line: int32(line), Col: int32(len(nameHeader) + 1)}
		case head == "registers:":
			if !declareAll(f, below) {
				return nil
			}
		case head == "liveins:" && !slices.ContainsFunc(below, isUnusualLiveIn):
		default:
			value := s.value(key, text)
			if value == nil || key == "registers" && (value.Kind != yaml.SequenceNode || len(value.Content) > 0) {
				return nil
			}
			if key == "name" {
				f.Name, f.Pos = value.Value, ir.Pos{Line: int32(line + value.Line - 1), Col: int32(value.Column)}
			}
		}
	}
	return f
}

const nameHeader = "name:            "

// isPlainName reports whether line gives a name that YAML takes as it stands.
func isPlainName(line string) bool {
	name, ok := strings.CutPrefix(line, nameHeader)
	return ok && name != "" && name[0] != '-' && wordLength(name) == len(name)
}

func isUnusualLiveIn(entry string) bool {
	entry, opened := strings.CutPrefix(entry, "  - { reg: '$")
	entry, paired := strings.CutPrefix(entry[wordLength(entry):], "', virtual-reg: '%")
	return !opened || !paired || entry[wordLength(entry):] != "' }"
}

// value has the library read a field alone. It returns nil unless the field stands by itself.
func (s *skimmer) value(key, text string) *yaml.Node {
	if value, known := s.values[text]; known {
		return value
	}
	var doc yaml.Node
	if yaml.Unmarshal([]byte(text), &doc) != nil || len(doc.Content) != 1 {
		return nil
	}
	root := doc.Content[0]
	if root.Kind != yaml.MappingNode || len(root.Content) != 2 || root.Content[0].Value != key {
		return nil
	}
	s.values[text] = root.Content[1]
	return root.Content[1]
}

// declareAll takes the entries under "registers:" if each has an id, a class and only default values besides.
func declareAll(f *Function, entries []string) bool {
	f.Classes = make(map[Reg]Class, len(entries))
	for _, entry := range entries {
		entry, opened := strings.CutPrefix(entry, "  - { id: ")
		entry, closed := strings.CutSuffix(entry, " }")
		digits, entry, _ := strings.Cut(entry, ", class: ")
		id, err := strconv.ParseUint(digits, 10, 31)
		class, rest := Class(entry[:wordLength(entry)]), entry[wordLength(entry):]
		reg := Reg("%" + strconv.FormatUint(id, 10))
		if !opened || !closed || err != nil || class == "" || class[0] == '-' || f.Classes[reg] != "" {
			return false
		}
		switch rest {
		case "", ", preferred-register: ''", ", preferred-register: '', flags: [  ]":
		default:
			return false
		}
		f.Classes[reg] = class
		f.declared = append(f.declared, declaration{reg, rest})
	}
	return true
}
