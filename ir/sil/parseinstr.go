package sil

import "strings"

// operandReader reads the text after an opcode. It needs no grammar for each
// opcode: sigils mark what matters, and the rest is copied to the form.
type operandReader struct {
	*parser
	in       *Instr
	open     int  // brackets
	wantType bool // a Swift type, with no $, may come next
}

func (r *operandReader) emit(text string) { r.body.form = append(r.body.form, text...) }

func (r *operandReader) emitText(text string) { r.emit(strings.ReplaceAll(text, "%", "%%")) }

func (r *operandReader) read() {
	r.body.form = r.body.form[:0]
	r.wantType = r.in.Op.is(isFormal)
	for {
		start := r.at
		r.blanks()
		if r.atLineEnd() && r.continues() {
			r.space()
		}
		if r.open > 0 && r.eof() {
			r.expected("a closing bracket")
		}
		if r.atLineEnd() || r.open == 0 && (r.peek() == '}' || r.trailer()) {
			break
		}
		if r.at > start && len(r.body.form) > 0 {
			r.emit(" ")
		}
		r.item()
	}
	form, ok := r.forms[string(r.body.form)]
	if !ok {
		form = string(r.body.form)
		r.forms[form] = form
	}
	r.in.form = form
}

// continues reports whether the instruction goes on past the end of this line.
func (r *operandReader) continues() bool {
	if form := r.body.form; r.open > 0 || len(form) > 0 && (form[len(form)-1] == ',' || form[len(form)-1] == ':') {
		return true
	}
	rest := strings.TrimLeft(r.text[r.at:], " \t\r\n")
	return rest != "" && (rest[0] == ':' || rest[0] == ',')
}

// trailer takes the ownership and debug information that end an instruction, if they come next.
func (r *operandReader) trailer() bool {
	if r.peek() != ',' {
		return false
	}
	start := r.at
	r.at++
	r.blanks()
	word := r.word()
	switch {
	case word == "forwarding" && r.accept(":"):
		r.in.Forwarding = "@" + r.symbol()
		r.blanks()
		r.in.Debug = r.restOfLine()
		return true
	case r.in.Op == OpDebugValue,
		word == "loc" && r.peek() == ' ', word == "scope" && r.peek() == ' ',
		(r.in.Op == OpAllocStack || r.in.Op == OpAllocBox) && (word != "" || r.peek() == '('):
		r.at = start
		r.in.Debug = r.restOfLine()
		return true
	}
	r.at = start
	return false
}

func (r *operandReader) item() {
	in := r.in
	switch c := r.peek(); {
	case c == '%' || r.seesWord("undef"):
		r.operand()
	case c == '$':
		r.at++
		r.emit("$")
		r.addType(r.silType())
	case c == '[' && r.attribute():
	case r.wantType && !r.seesMode():
		r.addType(r.typ())
	case c == '#':
		r.member()
	case c == '@' && in.Op.is(isSymbol) && in.Symbol == "":
		in.Symbol = r.symbol()
		r.emit("@%s")
	case c == '@' && in.Op == OpUncheckedOwnershipConversion:
		in.Attrs = append(in.Attrs, "@"+r.symbol())
		r.emit("%w")
	case c == '<' && in.Subs == nil && r.open == 0 && (in.Op.IsCall() || in.Op == OpBuiltin):
		r.at++
		in.Subs = r.typeArgs()
		r.emit("%<")
	case c == '"' && in.Op == OpBuiltin && in.Symbol == "":
		in.Symbol = strings.Trim(r.quoted(), `"`)
		r.emit(`"%s"`)
	case c == '"':
		r.literal(r.quoted())
	case isDigit(c) || c == '-' && isDigit(r.peekAt(1)):
		start := r.at
		r.at++
		r.word()
		r.literal(r.text[start:r.at])
	case isWordByte(c):
		r.keyword()
	default:
		r.punctuation(c)
	}
}

func (r *operandReader) punctuation(c byte) {
	switch c {
	case '(', '[', '{':
		r.open++
	case ')', ']', '}':
		r.open--
		if r.open < 0 {
			r.failAt(r.at, "this %q closes nothing", c)
		}
	case '=':
		if r.in.Op != OpUnknown && len(r.in.Members) == 0 && r.open == 0 {
			r.failAt(r.at, "unexpected %q; each instruction needs a line of its own", c)
		}
	}
	r.at++
	r.body.form = append(r.body.form, c)
}

func (r *operandReader) addType(t *Type) {
	r.in.Types, r.wantType = append(r.in.Types, t), false
	r.emit("%t")
}

func (r *operandReader) literal(text string) {
	if r.in.Literal != "" {
		r.emitText(text)
		return
	}
	r.in.Literal = text
	r.emit("%l")
}

// attribute takes "[word]". Brackets that hold operands or types are left to the caller.
func (r *operandReader) attribute() bool {
	if c := r.peekAt(1); c < 'a' || c > 'z' {
		return false
	}
	rest := r.text[r.at:]
	end := strings.IndexAny(rest[1:], "[]%$\n\"") + 1
	if rest[end] != ']' {
		return false
	}
	attr := rest[1:end]
	if attr == "initialization" {
		attr = "init"
		r.emit("%i")
	} else {
		r.emit("%a")
	}
	r.in.Attrs = append(r.in.Attrs, attr)
	r.at += end + 1
	return true
}

// seesMode reports whether the next word is an attribute that is written with no brackets.
func (r *operandReader) seesMode() bool {
	start := r.at
	word := r.word()
	r.at = start
	switch word {
	case "take_always", "take_on_success", "copy_on_success", "borrow_always", "mutable_access", "immutable_access":
		return true
	}
	return false
}

func (r *operandReader) member() {
	r.at++
	start := r.at
	for {
		if r.peek() == '"' {
			r.quoted()
		} else if r.declName() == "" {
			r.expected("a declaration name")
		}
		if r.peek() != '.' && r.peek() != '!' {
			break
		}
		r.at++
	}
	r.in.Members = append(r.in.Members, Member(r.text[start:r.at]))
	r.emit("#%m")
}

func (r *operandReader) keyword() {
	in, at := r.in, r.at
	if r.seesMode() {
		in.Attrs = append(in.Attrs, r.word())
		r.emit("%w")
		return
	}
	word := r.word()
	if r.isLabel(word, at) {
		in.Targets = append(in.Targets, Target{Block: r.blockNamed(word, at)})
		r.emit("%b")
		return
	}
	r.wantType = word == "to" && in.Op.is(isFormal)
	r.emit(word)
}

// isLabel reports whether the word just taken names a block.
func (r *operandReader) isLabel(word string, at int) bool {
	op := r.in.Op
	switch {
	case r.open > 0 || r.text[at-1] == '!':
		return false
	case op == OpUnknown:
		return len(r.in.Results) == 0 && len(word) > 2 && word[:2] == "bb" && strings.Trim(word[2:], "0123456789") == ""
	case op == OpBr || op == OpCondBr:
		return true
	case !op.IsTerminator():
		return false
	}
	end := r.at
	r.blanks()
	last := r.atLineEnd() || r.peek() == ',' || r.peek() == '!' || r.peek() == '}'
	r.at = end
	return last
}

func (r *operandReader) operand() {
	in, s := r.in, &r.body
	v := r.value()
	bare := in.Op.bare(len(in.Args))
	in.Args, r.wantType = append(in.Args, v), false
	if n := len(in.Targets); n > 0 && r.open > 0 {
		in.Targets[n-1].NArgs++
	}
	if bare {
		r.emit("%v")
		return
	}
	info, written := &s.infos[v], r.operandType()
	switch {
	case written == nil:
		s.typed--
		r.emit("%v")
		return
	case info.Type == nil:
		info.Type = written
	case info.Type.text != written.text: // another spelling; keep it
		r.emit("%v%{ : $")
		r.emitText(written.text)
		r.emit("%}")
		return
	}
	if !info.IsUndef() && s.uses[v] < 0 { // these have a type in both spellings
		s.typed++
	}
	r.emit("%V")
}

// operandType takes the ": $T" after an operand, if there is one.
func (r *operandReader) operandType() *Type {
	start := r.at
	r.blanks()
	if r.peek() == ':' && r.accept(":") && r.accept("$") {
		t := r.silType()
		end := r.at
		if !r.in.Op.is(isColon) || r.accept(":") {
			r.at = end
			if r.in.Op == OpCopyValue || r.in.Op == OpDestroyValue {
				return t.Object() // the 2016 proposal writes these with an address type
			}
			return t
		}
	}
	r.at = start
	return nil
}
