package llvm

import (
	"strconv"
	"strings"
)

// printer builds text. The zero printer uses the numbers that values carry;
// one made by newPrinter numbers them afresh, as a module's text must.
type printer struct {
	strings.Builder
	slots  map[*int]int       // new numbers, by the address of a Slot field
	seen   map[*Function]bool // functions whose values are in slots
	global map[*Symbol]int
	groups map[string]int // numbers of attribute groups by their text; nil to print attributes in place
	order  []string       // the keys of groups
}

func newPrinter() *printer {
	return &printer{slots: map[*int]int{}, seen: map[*Function]bool{}, global: map[*Symbol]int{}}
}

func render(write func(*printer)) string {
	var p printer
	write(&p)
	return p.String()
}

func (p *printer) put(parts ...string) {
	for _, s := range parts {
		p.WriteString(s)
	}
}

func (p *printer) putIf(cond bool, parts ...string) {
	if cond {
		p.put(parts...)
	}
}

// word writes s after a space, unless s is empty.
func (p *printer) word(s string) { p.putIf(s != "", " ", s) }

func decimal[T uint32 | uint64](n T) string { return strconv.FormatUint(uint64(n), 10) }

// commas writes items separated by commas.
func commas[T any](p *printer, items []T, write func(T)) {
	for i, item := range items {
		p.putIf(i > 0, ", ")
		write(item)
	}
}

func isDigit(c byte) bool { return c >= '0' && c <= '9' }

func isNameByte(c byte) bool {
	return c|0x20 >= 'a' && c|0x20 <= 'z' || isDigit(c) || c == '-' || c == '$' || c == '.' || c == '_'
}

func (p *printer) escape(c byte) {
	const hex = "0123456789ABCDEF"
	p.Write([]byte{'\\', hex[c>>4], hex[c&15]})
}

func (p *printer) quoted(s string) {
	p.WriteByte('"')
	for i := range len(s) {
		if c := s[i]; c < ' ' || c > '~' || c == '"' || c == '\\' {
			p.escape(c)
		} else {
			p.WriteByte(c)
		}
	}
	p.WriteByte('"')
}

// option writes a keyword and a quoted string, unless the string is empty.
func (p *printer) option(keyword, s string) {
	if s != "" {
		p.put(keyword)
		p.quoted(s)
	}
}

func (p *printer) name(sigil, name string) {
	p.put(sigil)
	plain := name != "" && !isDigit(name[0]) && name[0] != '$'
	for i := 0; plain && i < len(name); i++ {
		plain = isNameByte(name[i])
	}
	if plain {
		p.put(name)
	} else {
		p.quoted(name)
	}
}

func (p *printer) local(sigil, name string, slot *int) {
	if name != "" {
		p.name(sigil, name)
	} else if n, ok := p.slots[slot]; ok {
		p.put(sigil, strconv.Itoa(n))
	} else {
		p.put(sigil, strconv.Itoa(*slot))
	}
}

// number gives new numbers to the unnamed values and blocks of f.
func (p *printer) number(f *Function) {
	if p.slots == nil || p.seen[f] {
		return
	}
	p.seen[f] = true
	next := 0
	assign := func(name string, slot *int) {
		if name == "" {
			p.slots[slot] = next
			next++
		}
	}
	for _, param := range f.Params {
		assign(param.Name, &param.Slot)
	}
	for _, b := range f.Blocks {
		assign(b.Name, &b.Slot)
		for _, in := range b.Instrs {
			if !in.Typ.IsVoid() {
				assign(in.Name, &in.Slot)
			}
		}
	}
}

func (p *printer) symbolRef(s *Symbol) {
	if n, ok := p.global[s]; ok {
		p.put("@", strconv.Itoa(n))
	} else if s.Numbered {
		p.put("@", s.Name)
	} else {
		p.name("@", s.Name)
	}
}

func (p *printer) blockRef(b *Block) { p.local("%", b.Name, &b.Slot) }

func (p *printer) addrSpace(n uint32) { p.putIf(n != 0, " addrspace(", decimal(n), ")") }

func (p *printer) typ(t *Type) {
	switch t.Kind {
	case TypeInt:
		p.put("i", strconv.Itoa(t.Bits))
	case TypePointer:
		p.pointerType(t)
	case TypeVector:
		p.put("<")
		p.putIf(t.Scalable, "vscale x ")
		p.put(decimal(t.Len), " x ")
		p.typ(t.Elem)
		p.put(">")
	case TypeArray:
		p.put("[", decimal(t.Len), " x ")
		p.typ(t.Elem)
		p.put("]")
	case TypeStruct:
		p.structType(t)
	case TypeFunc:
		p.typ(t.Elem)
		p.put(" (")
		commas(p, t.Fields, p.typ)
		p.ellipsis(t.Variadic, len(t.Fields))
		p.put(")")
	case TypeTarget:
		p.targetType(t)
	default:
		p.put(typeTable[t.Kind].name)
	}
}

func (p *printer) ellipsis(variadic bool, before int) {
	p.putIf(variadic && before > 0, ", ")
	p.putIf(variadic, "...")
}

func (p *printer) pointerType(t *Type) {
	if t.Elem == nil {
		p.put("ptr")
	} else {
		p.typ(t.Elem)
	}
	p.addrSpace(t.AddrSpace)
	p.putIf(t.Elem != nil, "*")
}

func (p *printer) structType(t *Type) {
	switch {
	case t.numbered:
		p.put("%", t.Name)
	case t.Name != "":
		p.name("%", t.Name)
	default:
		braces(p, t.Packed, t.Fields, p.typ)
	}
}

// braces writes the fields of a struct type or constant.
func braces[T any](p *printer, packed bool, fields []T, write func(T)) {
	p.putIf(packed, "<")
	p.put("{")
	p.putIf(len(fields) > 0, " ")
	commas(p, fields, write)
	p.putIf(len(fields) > 0, " ")
	p.put("}")
	p.putIf(packed, ">")
}

func (p *printer) targetType(t *Type) {
	p.put("target(")
	p.quoted(t.Name)
	for _, f := range t.Fields {
		p.put(", ")
		p.typ(f)
	}
	for _, n := range t.Ints {
		p.put(", ", decimal(n))
	}
	p.put(")")
}

// String returns the type as it is written; a named struct is its name.
func (t *Type) String() string { return render(func(p *printer) { p.typ(t) }) }

// Operand returns a value with its type, as in "i32 %x".
func Operand(v Value) string { return render(func(p *printer) { p.operand(v) }) }

func ref(v Value) string { return render(func(p *printer) { p.value(v) }) }

// Ref returns the name of the result with its sigil.
func (in *Instr) Ref() string { return ref(in) }

// Ref returns the name of the parameter with its sigil.
func (p *Param) Ref() string { return ref(p) }

// Ref returns the constant without its type.
func (c *Const) Ref() string { return ref(c) }

// Ref returns the assembly as a call spells it.
func (a *InlineAsm) Ref() string { return ref(a) }

// Ref returns "!N" for a numbered node, and the whole text of other metadata.
func (md *Metadata) Ref() string { return ref(md) }

// Ref returns the label of the block with its sigil.
func (b *Block) Ref() string { return render(func(p *printer) { p.blockRef(b) }) }

// Ref returns the name of the symbol with its sigil.
func (s *Symbol) Ref() string { return render(func(p *printer) { p.symbolRef(s) }) }

// String returns the constant with its type.
func (c *Const) String() string { return Operand(c) }

// String returns the parameter's type and name.
func (p *Param) String() string { return Operand(p) }

// String returns the attribute as it is written.
func (a Attr) String() string { return render(func(p *printer) { p.attr(&a) }) }

// String returns the attributes, separated by spaces.
func (as Attrs) String() string {
	return strings.TrimPrefix(render(func(p *printer) { p.attrs(as) }), " ")
}

// String returns the instruction on one line. Unnamed values keep the numbers
// they had in the source. Attachments and debug records are left out.
func (in *Instr) String() string {
	return strings.NewReplacer("\n    ", " ", "\n  ", " ").Replace(render(func(p *printer) { p.instr(in) }))
}

// String returns the definition or declaration, with its attributes in place.
func (f *Function) String() string {
	p := newPrinter()
	p.function(f)
	return p.String()
}

// String returns the line that defines or declares the global.
func (g *Global) String() string { return render(func(p *printer) { p.globalDef(g) }) }

// String returns the text of the module. Unnamed values and attribute groups are numbered afresh.
func (m *Module) String() string {
	p := newPrinter()
	p.groups = map[string]int{}
	p.module(m)
	return p.String()
}
