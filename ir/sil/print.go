package sil

import (
	"strconv"
	"strings"
)

// String returns the module as SIL text. Comments inside functions are left out.
func (m *Module) String() string {
	var out strings.Builder
	for _, f := range m.Functions {
		out.WriteString(f.lead)
		f.print(&out)
	}
	out.WriteString(m.tail)
	return out.String()
}

// String returns the function as SIL text.
func (f *Function) String() string {
	var out strings.Builder
	f.print(&out)
	return out.String()
}

// Text returns one instruction of f as SIL text, without its debug information.
func (f *Function) Text(in *Instr) string {
	var out strings.Builder
	p := printer{f: f, out: &out}
	p.instruction(in)
	return out.String()
}

// Shape returns the instruction's text without results, debug information,
// forwarding ownership or optional spaces, and with "%" for each operand and
// "^" for each label. Instructions of equal shape do the same to equal operands.
func (in *Instr) Shape() string {
	var out strings.Builder
	p := printer{out: &out}
	p.operation(in)
	text := out.String()
	squeezed := make([]byte, 0, len(text))
	quoted := false
	for i := 0; i < len(text); i++ {
		c := text[i]
		switch {
		case c == '\\' && quoted && i+1 < len(text):
			squeezed, i = append(squeezed, c), i+1
		case c == '"':
			quoted = !quoted
		case c == ' ' && !quoted && (i+1 == len(text) || !isWordByte(text[i-1]) || !isWordByte(text[i+1])):
			continue
		}
		squeezed = append(squeezed, text[i])
	}
	return oldShape(string(squeezed), in)
}

// oldShape evens out the spellings of types, unless a string could be mistaken for one.
func oldShape(shape string, in *Instr) string {
	if len(in.Types)+len(in.Subs) == 0 || strings.HasPrefix(in.Literal, `"`) {
		return shape
	}
	return evenSpelling(shape)
}

type printer struct {
	f       *Function // nil to print shapes
	out     *strings.Builder
	defined []bool // by Value; nil when printing one instruction
	used    []bool
}

func (p *printer) write(texts ...string) {
	for _, t := range texts {
		p.out.WriteString(t)
	}
}

func (f *Function) print(out *strings.Builder) {
	p := printer{f: f, out: out, defined: make([]bool, len(f.Values)), used: make([]bool, len(f.Values))}
	for in := range f.Instrs {
		for _, v := range in.Args {
			p.used[v] = true
		}
	}
	p.write("sil ")
	if f.Linkage != "" {
		p.write(f.Linkage, " ")
	}
	for _, a := range f.Attrs {
		p.write("[", a, "] ")
	}
	p.write("@", f.Name, " : $", f.Type.text)
	if !f.HasBody() && len(f.Effects.Lines) == 0 {
		p.write("\n")
		return
	}
	p.write(" {\n")
	for _, l := range f.Effects.Lines {
		if l.Arg == GlobalEffects {
			p.write("[global: ", strings.Join(l.Items, ","), "]\n")
		} else {
			p.write("[%", strconv.Itoa(l.Arg), ": ", strings.Join(l.Items, ", "), "]\n")
		}
	}
	for i, b := range f.Blocks {
		if i > 0 {
			p.write("\n")
		}
		p.block(b)
	}
	p.write("} // end sil function '", f.Name, "'\n")
}

func (p *printer) block(b *Block) {
	if b.Label != implicitEntry || b.Index > 0 || len(b.Args) > 0 {
		p.blockHeader(b)
	}
	for _, in := range b.Instrs {
		p.write("  ")
		p.instruction(in)
		p.write(in.Debug, "\n")
		for _, v := range in.Results {
			p.defined[v] = true
		}
	}
}

func (p *printer) blockHeader(b *Block) {
	p.write(b.Label)
	for i, v := range b.Args {
		p.write(pick(i == 0, "(", ", "), p.name(v), " : ")
		for _, a := range p.f.Values[v].Attrs {
			p.write(a, " ")
		}
		p.write("$", p.f.TypeOf(v).text)
		p.defined[v] = true
	}
	p.write(pick(len(b.Args) > 0, "):\n", ":\n"))
}

func pick(first bool, a, b string) string {
	if first {
		return a
	}
	return b
}

// name spells v. A result that the text left unnamed gets a number once an edit uses it.
func (p *printer) name(v Value) string {
	if strings.HasPrefix(p.f.Values[v].Name, unnamed) {
		return "%" + strconv.Itoa(p.f.nextValue+int(v))
	}
	return p.f.NameOf(v)
}

func (p *printer) instruction(in *Instr) {
	switch {
	case len(in.Results) > 1:
		p.write("(")
		for i, v := range in.Results {
			p.write(pick(i == 0, "", ", "), p.name(v))
		}
		p.write(") = ")
	case len(in.Results) == 1:
		v := in.Results[0]
		if !strings.HasPrefix(p.f.Values[v].Name, unnamed) || p.used != nil && p.used[v] {
			p.write(p.name(v), " = ")
		}
	}
	p.operation(in)
	if in.Forwarding != "" {
		p.write(", forwarding: ", in.Forwarding)
	}
}

// cursor counts the entries of an instruction's lists that have been printed.
type cursor struct {
	arg, attr, typ, member, target int
}

func (p *printer) operation(in *Instr) {
	p.write(in.Opcode())
	form := in.form
	if form == "" {
		form = ops[in.Op].form
	}
	if form != "" {
		p.write(" ")
	}
	var at cursor
	for {
		text, rest, found := strings.Cut(form, "%")
		p.write(text)
		if !found {
			return
		}
		hole := rest[0]
		form = rest[1:]
		if hole == '{' && p.f == nil {
			_, form, _ = strings.Cut(form, "%}")
		} else if hole == 'v' && strings.HasPrefix(form, "%{") {
			p.operand(in, &at, false, true)
		} else {
			p.hole(in, hole, &at)
		}
	}
}

func (p *printer) hole(in *Instr, hole byte, at *cursor) {
	switch hole {
	case 'v', 'V':
		p.operand(in, at, hole == 'V', false)
	case '*':
		for first := true; at.arg < len(in.Args); first = false {
			p.write(pick(first, "", ", "))
			p.operand(in, at, false, false)
		}
	case '(':
		if at.arg < len(in.Args) {
			p.write("(")
			p.hole(in, '*', at)
			p.write(")")
		}
	case 'a':
		p.write("[", in.Attrs[at.attr], "]")
		at.attr++
	case 'i':
		p.write(pick(p.f == nil, "[init]", "[initialization]"))
		at.attr++
	case 'w':
		p.write(in.Attrs[at.attr])
		at.attr++
	case 'A':
		for _, a := range in.Attrs {
			p.write("[", a, "] ")
		}
	case 't':
		p.write(in.Types[at.typ].text)
		at.typ++
	case 'm':
		p.write(string(in.Members[at.member]))
		at.member++
	case 'b':
		p.write(pick(p.f == nil, "^", in.Targets[at.target].Block.Label))
		at.target++
	case 'c':
		for i := range in.Targets {
			if i < len(in.Members) {
				p.write(", case #", string(in.Members[i]), ": ")
			} else {
				p.write(", default ")
			}
			p.hole(in, 'b', at)
		}
	case 's':
		p.write(in.Symbol)
	case 'l':
		p.write(in.Literal)
	case '<':
		p.write(angled(in.Subs))
	case '%':
		p.write("%")
	}
}

// operand prints the next operand, with its type if it had one or swiftc needs it.
func (p *printer) operand(in *Instr, at *cursor, typed, bare bool) {
	v := in.Args[at.arg]
	bare = bare || in.Op == OpUnknown || in.Op.bare(at.arg)
	at.arg++
	if p.f == nil {
		p.write("%")
		return
	}
	info := &p.f.Values[v]
	if !typed && !bare && info.Type.Object().Kind != UnknownType {
		typed = in.form == "" && p.f.typed || info.IsUndef() || p.defined != nil && !p.defined[v]
	}
	p.write(p.name(v))
	if typed {
		p.write(" : $", info.Type.text)
	}
}
