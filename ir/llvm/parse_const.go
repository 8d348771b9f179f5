package llvm

import (
	"math/big"
	"slices"
	"strings"

	"github.com/assay-tv/assay/ir"
)

type intKey struct {
	typ  *Type
	text string
}

// constant reads a constant or the name of a global, of type t.
func (p *parser) constant(t *Type) Value {
	switch tok := p.tok; tok.kind {
	case tokGlobal:
		return p.symbolUse(t)
	case tokInt:
		return p.intConst(t)
	case tokFloat:
		p.next()
		if t.IsFloat() {
			if bits := parseFloat(t.Kind, tok.text); bits != nil {
				return &Const{Kind: ConstFloat, Typ: t, Int: bits}
			}
		}
		return p.misfit(tok.pos, t, "%s is not exactly a value of type %s", brief(tok.text), t)
	case '[', '{', '<':
		p.enter()
		defer p.leave()
		return p.aggregate(t)
	}
	p.enter()
	defer p.leave()
	return p.wordConst(t)
}

// symbolUse reads the name of a global or function. A nil type accepts any.
func (p *parser) symbolUse(t *Type) Value {
	name := p.need(tokGlobal, "the name of a global")
	v := p.symbols[keyOf(name)]
	switch {
	case v == nil:
		return &forward{name: name, typ: t, user: p.scope.f}
	case t == nil:
		return v
	}
	return p.usedAs(p.scope.f, name.pos, v, t)
}

// misfit records that a constant cannot have type t, and returns a stand-in.
func (p *parser) misfit(pos ir.Pos, t *Type, format string, args ...any) *Const {
	p.fault(p.scope.f, pos, format, args...)
	return &Const{Kind: ConstPoison, Typ: t}
}

func isHexInt(word string) bool {
	return strings.HasPrefix(word, "u0x") || strings.HasPrefix(word, "s0x")
}

// integer reads an integer literal of any size.
func (p *parser) integer() *big.Int {
	digits, base := p.tok.text, 10
	if isHexInt(p.word()) {
		digits, base = digits[3:], 16
	} else if p.tok.kind != tokInt {
		p.expected("an integer")
	}
	if len(digits) > maxIntBits/3 {
		p.fail("this integer is wider than the limit of %d bits", maxIntBits)
	}
	v, ok := new(big.Int).SetString(digits, base)
	if !ok || base == 16 && digits[0] == '-' {
		p.expected("an integer")
	}
	if p.tok.text[0] == 's' && v.Sign() > 0 {
		v = signed(v, v.BitLen()) // LLVM takes the highest bit that is set for the sign
	}
	p.next()
	return v
}

func (p *parser) intConst(t *Type) *Const {
	key := intKey{t, p.tok.text}
	if c := p.ints[key]; c != nil {
		p.next()
		return c
	}
	pos, v := p.here(), p.integer()
	if !t.IsInt() {
		return p.misfit(pos, t, "the integer %s cannot have type %s", brief(key.text), t)
	}
	c := IntConst(t, v)
	p.ints[key] = c
	return c
}

func (p *parser) constOperand() {
	t := p.valueType()
	p.push(t, p.constant(t))
}

func (p *parser) aggregate(t *Type) *Const {
	pos, mark := p.tok.pos, len(p.values)
	kind, packed := TypeStruct, false
	switch {
	case p.tok.kind == '[':
		kind = TypeArray
		p.list('[', ']', p.constOperand)
	case !p.accept('<'):
		p.list('{', '}', p.constOperand)
	case p.tok.kind == '{':
		packed = true
		p.list('{', '}', p.constOperand)
		p.expect('>')
	default:
		kind = TypeVector
		for p.constOperand(); p.accept(','); {
			p.constOperand()
		}
		p.expect('>')
	}
	members := p.popValues(mark)
	if t.Kind != kind || t.Packed != packed || t.Scalable || t.Opaque || t.NumMembers() != uint64(len(members)) {
		return p.misfit(pos, t, "this constant of %d members does not have the shape of %s", len(members), t)
	}
	for i, v := range members {
		if want := t.Member(uint64(i)); !v.Type().identical(want) {
			return p.misfit(pos, t, "member %d of this constant has type %s, but %s needs %s", i, v.Type(), t, want)
		}
	}
	return &Const{Kind: ConstAggregate, Typ: t, Args: members}
}

func (p *parser) wordConst(t *Type) *Const {
	pos, word := p.tok.pos, p.word()
	kind := slices.Index(constWords[:], word)
	var c *Const
	var fits bool
	switch op := opcodes[word]; {
	case isHexInt(word):
		return p.intConst(t)
	case op.isConstExpr():
		return p.expr(t)
	case p.acceptWord("true"):
		c, fits = &Const{Typ: t, Int: big.NewInt(1)}, t.IsInt() && t.Bits == 1
	case p.acceptWord("false"):
		c, fits = ZeroConst(t), t.IsInt() && t.Bits == 1
	case kind > 0:
		p.next()
		c = &Const{Kind: ConstKind(kind), Typ: t}
		fits = p.constBody(c)
	case p.tok.kind == tokLocal:
		p.expected("a constant")
	default:
		p.expected("a value")
	}
	if !fits {
		return p.misfit(pos, t, "this '%s' constant cannot have type %s", word, t)
	}
	return c
}

// constBody reads what follows the keyword of a constant, and reports whether the constant fits its type.
func (p *parser) constBody(c *Const) bool {
	t, mark := c.Typ, len(p.values)
	switch c.Kind {
	case ConstNone:
		return t.Kind == TypeToken
	case ConstZero:
		*c = *ZeroConst(t)
		fallthrough
	case ConstUndef, ConstPoison:
		return t.Kind != TypeLabel && t.Kind != TypeMetadata
	case ConstString:
		c.Str = p.str()
		return t.Kind == TypeArray && t.Len == uint64(len(c.Str)) && t.Elem.IsInt() && t.Elem.Bits == 8
	case ConstSplat:
		p.list('(', ')', p.constOperand)
		c.Args = p.popValues(mark)
		return len(c.Args) == 1 && t.IsVector() && t.Elem.identical(c.Args[0].Type())
	case ConstPtrAuth:
		p.list('(', ')', p.constOperand)
	case ConstDSOLocal, ConstNoCFI:
		p.push(t, p.symbolUse(t))
	case ConstBlockAddress:
		p.expect('(')
		p.push(t, p.symbolUse(nil))
		p.expect(',')
		p.blockUses = append(p.blockUses, blockUse{c, p.need(tokLocal, "a label")})
		p.expect(')')
	}
	c.Args = p.popValues(mark)
	return t.IsPointer()
}

// exprArity gives the number of operands of the opcodes that some release allows in constants.
func (op Op) exprArity() int {
	switch {
	case op.IsCast(), op == OpFNeg, op == OpExtractValue, op == OpGetElementPtr:
		return 1
	case op.IsIntBinary(), op.IsFloatBinary(), op == OpICmp, op == OpFCmp, op == OpExtractElement, op == OpInsertValue:
		return 2
	case op == OpSelect, op == OpInsertElement, op == OpShuffleVector:
		return 3
	}
	return 0
}

func (op Op) isConstExpr() bool { return op.exprArity() > 0 }

// expr reads a constant expression. If t is nil, the expression gives the type.
func (p *parser) expr(t *Type) *Const {
	e := &Instr{Op: opcodes[p.word()], ID: -1, Pos: p.tok.pos}
	p.next()
	p.modifiers(e)
	if e.Op == OpGetElementPtr && p.acceptWord("inrange") {
		e.InRange = &InRange{Range: p.span()}
	}
	p.expect('(')
	mark := len(p.values)
	if e.Op == OpGetElementPtr {
		p.constAddress(e)
	} else {
		p.repeat(e.Op.exprArity(), p.constOperand)
		p.suffix(e)
	}
	if p.trailing {
		p.expected("an index")
	}
	p.expect(')')
	p.finishOperands(e, mark)
	p.expressions = append(p.expressions, expression{e, p.scope.f})
	if t == nil {
		t = e.Typ
	} else if !t.identical(e.Typ) {
		return p.misfit(e.Pos, t, "this expression has type %s, but is used as %s", e.Typ, t)
	}
	return &Const{Kind: ConstExpr, Typ: t, Expr: e}
}

func (p *parser) constAddress(e *Instr) {
	e.ElemType = p.typ()
	p.expect(',')
	p.constOperand()
	for i := 1; p.accept(','); i++ {
		if p.acceptWord("inrange") {
			e.InRange = &InRange{Arg: i}
		}
		p.constOperand()
	}
}

func (p *parser) inlineAsm(t *Type) *InlineAsm {
	a := &InlineAsm{
		typ: t, SideEffect: p.acceptWord("sideeffect"), alignStack: p.acceptWord("alignstack"),
		intelDialect: p.acceptWord("inteldialect"), Unwind: p.acceptWord("unwind"), Text: p.str(),
	}
	p.expect(',')
	a.Constraints = p.str()
	return a
}
