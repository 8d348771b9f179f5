package mir

import (
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/assay-tv/assay/internal/lists"
	"github.com/assay-tv/assay/ir"
	"github.com/assay-tv/assay/ir/llvm"
)

// Parse reads a .mir file. The embedded IR module is optional, and a function
// needs only "name:" and "body:". Its error is an [*ir.Diagnostic].
func Parse(src *ir.Source) (*Module, error) {
	text := strings.ReplaceAll(src.Text, "\r\n", "\n")
	p := &parser{src: src, text: text, lines: strings.Split(text, "\n")}
	if err := p.checkCharacters(); err != nil {
		return nil, err
	}
	m, names := &Module{Source: src}, map[string]bool{}
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var doc yaml.Node
		if err := decoder.Decode(&doc); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, p.yamlError(err)
		}
		if err := p.document(m, doc.Content[0], names); err != nil {
			return nil, err
		}
	}
	m.Oldest, m.Newest = inferRelease(m)
	for _, f := range m.Functions {
		f.pastSSA = f.hasOldHeader() && f.looksPastSSA()
	}
	return m, nil
}

type parser struct {
	src   *ir.Source
	text  string // with LF for CR LF
	lines []string
	// operands is scratch space that the functions share.
	operands []Operand
}

// checkCharacters refuses what YAML would reject without a position, or take
// for the end of a line although llc and editors do not.
func (p *parser) checkCharacters() error {
	text := p.text
	for at := 0; at < len(text); at++ {
		if c := text[at]; ' ' <= c && c <= '~' || c == '\n' {
			continue
		}
		r, size := utf8.DecodeRuneInString(text[at:])
		switch pos := func() ir.Pos { return (&ir.Source{Text: text}).PosOf(at) }; {
		case r == '\r' || r == '\u0085' || r == '\u2028' || r == '\u2029':
			return p.src.Errorf(pos(), "lines must end in LF or CR LF")
		case r != '\t' && unicode.IsControl(r) || r == '\ufffe' || r == '\uffff':
			return p.src.Errorf(pos(), "control character %U has no place in Machine IR", r)
		case r == utf8.RuneError && size == 1:
			return p.src.Errorf(pos(), "the text is not UTF-8")
		}
		at += size - 1
	}
	return nil
}

func posOf(n *yaml.Node) ir.Pos { return ir.Pos{Line: int32(n.Line), Col: int32(n.Column)} }

var yamlLine = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^yaml: (?:line (\d+): )?`) })

func (p *parser) yamlError(err error) error {
	line, msg := 1, err.Error()
	if m := yamlLine().FindStringSubmatch(msg); m != nil {
		line, _ = strconv.Atoi(m[1])
		msg = msg[len(m[0]):]
	}
	d := p.src.Errorf(ir.Pos{Line: int32(min(max(line, 1), len(p.lines))), Col: 1}, "not valid YAML: %s", msg)
	d.Hint = "the text under `body: |` must be indented, with spaces"
	return d
}

func (p *parser) document(m *Module, root *yaml.Node, names map[string]bool) error {
	switch {
	case root.Tag == "!!null":
		return nil
	case root.Kind == yaml.ScalarNode && root.Style == yaml.LiteralStyle && m.IR == nil && len(m.Functions) == 0:
		return p.embeddedIR(m, root)
	case root.Kind != yaml.MappingNode || root.Style == yaml.FlowStyle:
		d := p.src.Errorf(posOf(root), "expected a machine function")
		d.Hint = "a function is a `name:` line, then `body: |` and its indented blocks"
		return d
	}
	f, err := p.function(root)
	if err != nil {
		return err
	}
	if names[f.Name] {
		return p.src.Errorf(f.Pos, "function %q is defined twice", f.Name)
	}
	names[f.Name] = true
	m.Functions = append(m.Functions, f)
	return nil
}

// literalLines returns the file's own lines of a "|" scalar, so that columns stay true.
func (p *parser) literalLines(n *yaml.Node) []string {
	count := strings.Count(strings.TrimRight(n.Value, "\n"), "\n") + 1
	if strings.TrimSpace(n.Value) == "" {
		count = 0
	}
	from := min(n.Line, len(p.lines))
	return p.lines[from:min(from+count, len(p.lines))]
}

func (p *parser) embeddedIR(m *Module, n *yaml.Node) (err error) {
	var printed strings.Builder
	for line := range strings.Lines(n.Value) {
		printed.WriteString("  " + strings.TrimSuffix(line, "\n") + "\n")
	}
	m.irText = printed.String()
	// The padding keeps the positions in the module true to the file.
	padded := strings.Repeat("\n", n.Line) + strings.Join(p.literalLines(n), "\n") + "\n"
	m.IR, err = llvm.Parse(&ir.Source{Name: p.src.Name, Text: padded})
	return err
}

func (p *parser) function(root *yaml.Node) (*Function, error) {
	f := &Function{Pos: posOf(root), Classes: map[Reg]Class{}}
	var body *yaml.Node
	seen := map[string]bool{}
	for i := 0; i+1 < len(root.Content); i += 2 {
		key, value := root.Content[i], root.Content[i+1]
		if key.Kind != yaml.ScalarNode || key.Style != 0 || key.Anchor != "" || key.Column != root.Column {
			return nil, p.src.Errorf(posOf(key), "expected a plain key such as `name:`")
		}
		if seen[key.Value] {
			d := p.src.Errorf(posOf(key), "key %q appears twice", key.Value)
			d.Hint = "a line of `---` goes between functions"
			return nil, d
		}
		seen[key.Value] = true
		f.fields = append(f.fields, field{key.Value, p.fieldText(root, i)})
		var err error
		switch key.Value {
		case "name":
			f.Name, f.Pos = value.Value, posOf(value)
		case "body":
			body = value
		case "registers":
			err = p.registers(f, value)
		case "stack":
			f.Stack, err = p.stackObjects(value)
		case "fixedStack":
			f.FixedStack, err = p.stackObjects(value)
		case "jumpTable":
			f.JumpTables, err = p.jumpTables(value)
		}
		if err != nil {
			return nil, err
		}
	}
	if f.Name == "" {
		return nil, p.src.Errorf(f.Pos, "machine function has no `name:`")
	}
	if body == nil || body.Value == "" {
		return f, nil
	}
	if body.Style != yaml.LiteralStyle {
		return nil, p.src.Errorf(posOf(body), "expected `body: |`, with the blocks on the lines below")
	}
	return f, p.body(f, p.literalLines(body), body.Line+1)
}

// fieldText returns the lines of the key at root.Content[i] and its value.
func (p *parser) fieldText(root *yaml.Node, i int) string {
	end := len(p.lines)
	if i+2 < len(root.Content) {
		end = min(end, root.Content[i+2].Line-1)
	}
	var out strings.Builder
	indent := strings.Repeat(" ", root.Column-1)
	for _, line := range p.lines[min(root.Content[i].Line-1, end):end] {
		if strings.HasPrefix(line, "---") || strings.HasPrefix(line, "...") {
			break
		}
		if strings.TrimSpace(line) != "" {
			out.WriteString(strings.TrimPrefix(line, indent))
			out.WriteByte('\n')
		}
	}
	return out.String()
}

func (p *parser) registers(f *Function, list *yaml.Node) error {
	if list.Kind != yaml.SequenceNode && list.Tag != "!!null" {
		return p.src.Errorf(posOf(list), "expected a list of registers")
	}
	for _, entry := range list.Content {
		var d declaration
		var class Class
		for i := 0; entry.Kind == yaml.MappingNode && i+1 < len(entry.Content); i += 2 {
			switch key, value := entry.Content[i].Value, entry.Content[i+1]; key {
			case "id":
				if id, err := strconv.ParseUint(value.Value, 10, 31); err == nil {
					d.reg = Reg("%" + strconv.FormatUint(id, 10))
				}
			case "class":
				class = Class(value.Value)
			case "preferred-register", "flags":
				d.rest += ", " + key + ": " + flowText(value)
			default:
				return p.src.Errorf(posOf(entry.Content[i]), "unknown key %q in a register's entry", key)
			}
		}
		if d.reg == "" || class == "" || wordLength(string(class)) != len(class) {
			return p.src.Errorf(posOf(entry), "expected a register such as `{ id: 0, class: gpr }`")
		}
		if f.Classes[d.reg] != "" {
			return p.src.Errorf(posOf(entry), "register %s is declared twice", d.reg)
		}
		f.Classes[d.reg] = class
		f.declared = append(f.declared, d)
	}
	return nil
}

// flowText prints a string, or a list of strings, as llc does inside braces.
func flowText(n *yaml.Node) string {
	if n.Kind != yaml.SequenceNode {
		return "'" + strings.ReplaceAll(strings.Join(strings.Fields(n.Value), " "), "'", "''") + "'"
	}
	return "[ " + strings.Join(lists.Map(n.Content, flowText), ", ") + " ]"
}
