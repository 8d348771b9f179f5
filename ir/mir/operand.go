package mir

import (
	"strconv"
	"strings"
)

func regFlag(word string) RegFlags {
	if word == "" {
		return 0
	}
	for i, name := range regFlagNames() {
		if name == word {
			return 1 << i
		}
	}
	return 0
}

// isObject reports whether text starts with "%" but names no virtual register.
func isObject(text string) bool {
	kind, _, dotted := strings.Cut(text[:min(len(text), len("%fixed-stack."))], ".")
	switch kind {
	case "%stack", "%fixed-stack", "%const", "%jump-table", "%subreg", "%ir", "%ir-block":
		return dotted
	}
	return false
}

// isAsmDescriptor reports whether text starts with "$0:[reguse:GPR]" or the like,
// which is how a dump spells the kind of an operand of inline assembly.
func isAsmDescriptor(text string) bool {
	index, named := strings.CutPrefix(text, "$")
	return named && strings.HasPrefix(strings.TrimLeft(index, "0123456789"), ":[")
}

func (p *bodyParser) operand() (o Operand, err error) {
	p.skip()
	o.Pos = p.pos()
	for ; regFlag(p.peekWord()) != 0; p.skip() {
		o.Flags |= regFlag(p.word())
	}
	switch rest := p.rest(); {
	case p.atOperandsEnd() || rest[0] == ',':
		return o, p.errorf("expected an operand")
	case isAsmDescriptor(rest) && o.Flags == 0:
		o.Kind = Symbol
		o.Text, err = p.balanced(",", "::")
	case rest[0] == '$' || rest[0] == '%' && !isObject(rest) && !strings.HasPrefix(rest, "%bb."):
		err = p.register(&o)
	case o.Flags != 0:
		return o, p.errorf("expected a register after its flags")
	case p.accept("%bb."):
		err = p.blockRef(&o)
	case isDigit(rest[0]) || rest[0] == '-':
		o.Kind = Immediate
		if o.Imm, err = strconv.ParseInt(p.peekWord(), 10, 64); err != nil {
			return o, p.errorf("expected a decimal integer of at most 64 bits")
		}
		p.word()
	default:
		o.Kind = Symbol
		switch p.peekWord() {
		case "debug-location", "debug-instr-number", "pcsections", "mmra", "heap-alloc-marker":
			o.Kind = Annotation
		}
		if o.Text, err = p.balanced(",", "::", "{"); err == nil && o.Text == "" {
			err = p.errorf("expected an operand")
		}
	}
	o.Comment = p.skip()
	return o, err
}

func (p *bodyParser) blockRef(o *Operand) error {
	n, err := p.blockNumber()
	o.Kind, o.Imm = BlockRef, int64(n)
	for err == nil && strings.HasPrefix(p.rest(), ".") { // the name of the IR block
		p.at++
		p.word()
	}
	return err
}

func (p *bodyParser) register(o *Operand) (err error) {
	sigil, start := p.rest()[:1], p.at
	p.at++
	name := p.word()
	if name == "" {
		return p.errorf("expected a register's name after `%s`", sigil)
	}
	o.Kind, o.Reg = Register, Reg(p.text[start:p.at])
	if name[0] == '0' && len(name) > 1 {
		if n, err := strconv.ParseUint(name, 10, 64); err == nil {
			o.Reg = Reg(sigil + strconv.FormatUint(n, 10))
		}
	}
	if strings.HasPrefix(p.rest(), ".") {
		p.at++
		o.Sub = p.word()
		if o.Sub == "" {
			return p.errorf("expected a subregister index")
		}
	}
	if strings.HasPrefix(p.rest(), ":") && !strings.HasPrefix(p.rest(), "::") {
		p.at++
		if err := p.class(o); err != nil {
			return err
		}
	}
	if strings.HasPrefix(strings.TrimLeft(p.rest(), " "), "(") {
		p.skip()
		o.Text, err = p.balanced(",", "::", "{", "=")
	}
	return err
}

func (p *bodyParser) class(o *Operand) error {
	class, known := Class(p.peekWord()), p.f.Classes[o.Reg]
	switch {
	case !o.Reg.IsVirtual():
		return p.errorf("physical register %s takes no class", o.Reg)
	case class == "":
		return p.errorf("expected a register class")
	case known != "" && known != class:
		return p.errorf("%s has class %s here and %s before", o.Reg, class, known)
	}
	p.word()
	p.f.Classes[o.Reg], o.showClass = class, true
	return nil
}
