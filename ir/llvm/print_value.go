package llvm

import (
	"strconv"
	"strings"
)

func (p *printer) operand(v Value) {
	p.typ(v.Type())
	p.put(" ")
	p.value(v)
}

func (p *printer) operands(open string, vs []Value, end string) {
	p.put(open)
	commas(p, vs, p.operand)
	p.put(end)
}

func (p *printer) value(v Value) {
	switch v := v.(type) {
	case *Instr:
		p.local("%", v.Name, &v.Slot)
	case *Param:
		p.local("%", v.Name, &v.Slot)
	case symbolic:
		p.symbolRef(v.symbol())
	case *Const:
		p.constant(v)
	case *Metadata:
		p.metadata(v)
	case *InlineAsm:
		p.put("asm ")
		p.putIf(v.SideEffect, "sideeffect ")
		p.putIf(v.alignStack, "alignstack ")
		p.putIf(v.intelDialect, "inteldialect ")
		p.putIf(v.Unwind, "unwind ")
		p.quoted(v.Text)
		p.put(", ")
		p.quoted(v.Constraints)
	}
}

// constWords gives the keyword that starts a constant of each kind that has one.
var constWords = [...]string{
	ConstNull: "null", ConstNone: "none", ConstUndef: "undef", ConstPoison: "poison", ConstZero: "zeroinitializer",
	ConstSplat: "splat", ConstString: "c", ConstBlockAddress: "blockaddress", ConstDSOLocal: "dso_local_equivalent",
	ConstNoCFI: "no_cfi", ConstPtrAuth: "ptrauth",
}

func (p *printer) constant(c *Const) {
	p.put(constWords[c.Kind])
	switch c.Kind {
	case ConstInt:
		if c.Typ.Bits == 1 {
			p.put(strconv.FormatBool(c.Int.Sign() != 0))
		} else {
			p.put(c.Signed().String())
		}
	case ConstFloat:
		p.put(formatFloat(c.Typ.Kind, c.Int))
	case ConstAggregate:
		p.aggregate(c)
	case ConstSplat, ConstPtrAuth:
		p.operands(" (", c.Args, ")")
	case ConstString:
		p.quoted(c.Str)
	case ConstExpr:
		p.expr(c.Expr)
	case ConstBlockAddress:
		p.put("(")
		p.value(c.Args[0])
		p.put(", ")
		p.number(c.Block.Parent)
		p.blockRef(c.Block)
		p.put(")")
	case ConstDSOLocal, ConstNoCFI:
		p.put(" ")
		p.value(c.Args[0])
	}
}

func (p *printer) aggregate(c *Const) {
	switch c.Typ.Kind {
	case TypeStruct:
		braces(p, c.Typ.Packed, c.Args, p.operand)
	case TypeArray:
		p.operands("[", c.Args, "]")
	default:
		p.operands("<", c.Args, ">")
	}
}

func (p *printer) expr(e *Instr) {
	p.opcode(e)
	if e.InRange != nil && e.InRange.Arg == 0 {
		p.put(" inrange(", e.InRange.Lo.String(), ", ", e.InRange.Hi.String(), ")")
	}
	p.put(" (")
	if e.ElemType != nil {
		p.typ(e.ElemType)
		p.put(", ")
	}
	for i, arg := range e.Args {
		p.putIf(i > 0, ", ")
		p.putIf(i > 0 && e.InRange != nil && e.InRange.Arg == i, "inrange ")
		p.operand(arg)
	}
	p.conversion(e)
	p.indices(e)
	p.put(")")
}

func (p *printer) metadata(md *Metadata) {
	switch {
	case md == nil:
		p.put("null")
	case md.ID >= 0:
		p.put("!", strconv.Itoa(md.ID))
	default:
		p.metadataBody(md)
	}
}

func (p *printer) metadataBody(md *Metadata) {
	p.putIf(md.Distinct, "distinct ")
	switch md.Kind {
	case MetadataValue:
		p.operand(md.Value)
	case MetadataString:
		p.put("!")
		p.quoted(md.Str)
	case MetadataTuple:
		p.put("!{")
		commas(p, md.Elems, p.metadata)
		p.put("}")
	case MetadataSpecial:
		p.put("!", md.Str, "(")
		commas(p, md.fields, p.metadataField)
		p.put(")")
	}
}

func (p *printer) metadataField(f metadataField) {
	p.putIf(f.name != "", f.name, ": ")
	switch {
	case f.node == nil:
		p.put(f.text)
	case f.name == bareTupleField:
		p.put("{")
		commas(p, f.node.Elems, p.metadata)
		p.put("}")
	default:
		p.metadata(f.node)
	}
}

// bareTupleField is the field of !GenericDINode whose tuple has no "!".
const bareTupleField = "operands"

func (p *printer) metadataName(name string) {
	p.put("!")
	for i := range len(name) {
		if c := name[i]; isNameByte(c) && (i > 0 || !isDigit(c)) {
			p.WriteByte(c)
		} else {
			p.escape(c)
		}
	}
}

func (p *printer) attachments(separator string, as Attachments) {
	for _, a := range as {
		p.put(separator)
		p.metadataName(a.Kind)
		p.put(" ")
		p.metadata(a.Node)
	}
}

func (p *printer) attrs(as Attrs) {
	for i := range as {
		p.put(" ")
		p.attr(&as[i])
	}
}

// funcAttrs writes the attributes of a function, call or global, as a group if it can.
func (p *printer) funcAttrs(as Attrs) {
	if p.groups == nil || len(as) == 0 {
		p.attrs(as)
		return
	}
	var group printer
	for i := range as {
		group.put(" ")
		if a := &as[i]; a.Kind == AttrAlign || a.Kind == AttrAlignStack {
			group.put(a.Kind.String(), "=", decimal(a.Int))
		} else {
			group.attr(a)
		}
	}
	n, ok := p.groups[group.String()]
	if !ok {
		n = len(p.order)
		p.groups[group.String()], p.order = n, append(p.order, group.String())
	}
	p.put(" #", strconv.Itoa(n))
}

func (p *printer) attr(a *Attr) {
	if a.Kind == AttrString {
		p.quoted(a.Key)
		p.option("=", a.Str)
		return
	}
	p.put(a.Kind.String())
	switch attrTable[a.Kind].payload {
	case noPayload:
	case spacedPayload:
		p.put(" ", decimal(a.Int))
	case wordPayload:
		p.putIf(a.Str != "", "(", a.Str, ")")
	default:
		p.put("(")
		p.attrArguments(a)
		p.put(")")
	}
}

func (p *printer) attrArguments(a *Attr) {
	switch attrTable[a.Kind].payload {
	case intPayload, pairPayload:
		p.put(decimal(a.Int))
		p.putIf(a.HasInt2, ",", decimal(a.Int2))
	case kindPayload:
		p.quoted(a.Str)
	case typePayload:
		p.typ(a.Type)
	case rangePayload:
		p.typ(a.Type)
		p.put(" ", signed(a.Ranges[0].Lo, a.Type.Bits).String(), ", ", signed(a.Ranges[0].Hi, a.Type.Bits).String())
	case spansPayload:
		commas(p, a.Ranges, func(r Range) { p.put("(", r.Lo.String(), ", ", r.Hi.String(), ")") })
	case memoryPayload:
		p.put(a.Memory.String())
	case capturesPayload:
		p.put(a.Captures.String())
	case classPayload:
		p.put(a.FPClass.String())
	}
}

// String returns what stands inside "memory(...)".
func (m MemoryEffects) String() string {
	var parts []string
	if m[OtherMem] != NoAccess || m == (MemoryEffects{}) {
		parts = append(parts, m[OtherMem].String())
	}
	for location, access := range m {
		if access != m[OtherMem] {
			parts = append(parts, locationNames[location]+": "+access.String())
		}
	}
	return strings.Join(parts, ", ")
}

// namedBits is a keyword for a set of bits. In a list of them, larger sets come before their parts.
type namedBits[T CaptureSet | FPClass] struct {
	name string
	bits T
}

var captureNames = []namedBits[CaptureSet]{
	{"address", CaptureAddress}, {"address_is_null", CaptureAddressIsNull},
	{"provenance", CaptureProvenance}, {"read_provenance", CaptureReadProvenance},
}

var fpClassNames = []namedBits[FPClass]{
	{"all", fpAll}, {"nan", FPSignalingNaN | FPQuietNaN}, {"snan", FPSignalingNaN}, {"qnan", FPQuietNaN},
	{"inf", FPNegInf | FPPosInf}, {"ninf", FPNegInf}, {"pinf", FPPosInf},
	{"zero", FPNegZero | FPPosZero}, {"nzero", FPNegZero}, {"pzero", FPPosZero},
	{"sub", FPNegSubnormal | FPPosSubnormal}, {"nsub", FPNegSubnormal}, {"psub", FPPosSubnormal},
	{"norm", FPNegNormal | FPPosNormal}, {"nnorm", FPNegNormal}, {"pnorm", FPPosNormal},
}

func spellBits[T CaptureSet | FPClass](set T, names []namedBits[T], separator string) string {
	if set == 0 {
		return "none"
	}
	var words []string
	for _, n := range names {
		if set&n.bits == n.bits {
			words, set = append(words, n.name), set&^n.bits
		}
	}
	return strings.Join(words, separator)
}

// String returns the components as "captures(...)" lists them.
func (s CaptureSet) String() string { return spellBits(s, captureNames, ", ") }

// String returns what stands inside "nofpclass(...)".
func (c FPClass) String() string { return spellBits(c, fpClassNames, " ") }

// String returns what stands inside "captures(...)".
func (c Captures) String() string {
	switch c.Other {
	case c.Ret:
		return c.Other.String()
	case CaptureNone:
		return "ret: " + c.Ret.String()
	}
	return c.Other.String() + ", ret: " + c.Ret.String()
}
