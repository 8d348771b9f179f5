package llvm

import "math/big"

// Value is an operand: an *Instr, *Param, *Global, *Function, *Const, *InlineAsm or *Metadata.
type Value interface {
	// Type returns the type of the value. That of a global or a function is a pointer.
	Type() *Type
	// Ref returns the value as an operand spells it, without its type: "%x", "@g", "42".
	Ref() string
}

// ConstKind tells the forms of constants apart.
type ConstKind uint8

// The kinds of constants, with the fields of Const that each uses.
const (
	ConstInt          ConstKind = iota // Int, from 0 to 2^width-1
	ConstFloat                         // Int, the bits in the type's own format
	ConstNull                          // the null pointer
	ConstNone                          // the empty token
	ConstUndef                         // of any type
	ConstPoison                        // of any type
	ConstZero                          // zeroinitializer of anything but a scalar integer, float or pointer
	ConstAggregate                     // Args, the members of a struct, array or vector
	ConstSplat                         // Args[0], the value of every lane
	ConstString                        // Str, the bytes of an array of i8
	ConstExpr                          // Expr
	ConstBlockAddress                  // Args[0], the function, and Block
	ConstDSOLocal                      // dso_local_equivalent Args[0]
	ConstNoCFI                         // no_cfi Args[0]
	ConstPtrAuth                       // ptrauth (Args...)
)

// Const is a constant. Constants are immutable and may be shared between uses.
type Const struct {
	Kind  ConstKind
	Typ   *Type
	Int   *big.Int
	Args  []Value // each a *Const, *Global or *Function
	Str   string
	Block *Block
	Expr  *Instr // the expression as an instruction that lies in no block and has ID -1
}

// IntConst returns the constant v of integer type t, wrapped to its width.
func IntConst(t *Type, v *big.Int) *Const {
	if v.Sign() < 0 || v.BitLen() > t.Bits {
		v = new(big.Int).Mod(v, powerOfTwo(t.Bits))
	}
	return &Const{Kind: ConstInt, Typ: t, Int: v}
}

func powerOfTwo(n int) *big.Int { return new(big.Int).Lsh(big.NewInt(1), uint(n)) }

// Type returns the type of the constant.
func (c *Const) Type() *Type { return c.Typ }

// Signed returns the value of a ConstInt read as two's complement.
func (c *Const) Signed() *big.Int { return signed(c.Int, c.Typ.Bits) }

func signed(v *big.Int, bits int) *big.Int {
	if v.Bit(bits-1) == 0 {
		return v
	}
	return new(big.Int).Sub(v, powerOfTwo(bits))
}

// ZeroConst returns the constant of type t whose bits are all zero.
func ZeroConst(t *Type) *Const {
	switch {
	case t.IsInt():
		return &Const{Kind: ConstInt, Typ: t, Int: new(big.Int)}
	case t.IsFloat():
		return &Const{Kind: ConstFloat, Typ: t, Int: new(big.Int)}
	case t.IsPointer():
		return &Const{Kind: ConstNull, Typ: t}
	}
	return &Const{Kind: ConstZero, Typ: t}
}

// Member returns member i of a constant struct, array or vector in any of its
// spellings, or nil if c is an expression.
func (c *Const) Member(i uint64) Value {
	switch c.Kind {
	case ConstAggregate:
		return c.Args[i]
	case ConstSplat:
		return c.Args[0]
	case ConstString:
		return IntConst(c.Typ.Elem, big.NewInt(int64(c.Str[i])))
	case ConstZero:
		return ZeroConst(c.Typ.Member(i))
	case ConstUndef, ConstPoison:
		return &Const{Kind: c.Kind, Typ: c.Typ.Member(i)}
	}
	return nil
}

// InlineAsm is the callee of a call to inline assembly.
type InlineAsm struct {
	typ                                          *Type
	Text, Constraints                            string
	SideEffect, alignStack, intelDialect, Unwind bool
}

// Type returns the pointer type that a callee has.
func (a *InlineAsm) Type() *Type { return a.typ }

// MetadataKind tells the forms of metadata apart.
type MetadataKind uint8

// The kinds of metadata, with the fields of Metadata that each uses.
const (
	MetadataTuple   MetadataKind = iota // !{Elems...}
	MetadataString                      // !"Str"
	MetadataValue                       // Value, as in "i32 1"
	MetadataSpecial                     // !Str(Fields...), as in !DILocation(line: 1)
)

// Metadata is a metadata node, string or wrapped value. References are
// resolved, so nodes may form cycles. As a Value it has type metadata.
type Metadata struct {
	Kind     MetadataKind
	Distinct bool
	ID       int         // the N of "!N = ...", or -1 for what is written in place
	Elems    []*Metadata // nil stands for null
	Str      string
	Value    Value
	fields   []metadataField
}

// metadataField is one argument of a specialised node. Its value is Node or, if that is nil, Text.
type metadataField struct {
	name string // empty in !DIExpression and !DIArgList
	text string // as it is spelled: `12`, `"main"`, `DIFlagA | DIFlagB`, `null`
	node *Metadata
}

// Type returns the metadata type.
func (*Metadata) Type() *Type { return BasicType(TypeMetadata) }

// Int returns the integer constant that md wraps, or nil if it is anything else or null.
func (md *Metadata) Int() *Const {
	if md != nil {
		if c, ok := md.Value.(*Const); ok && c.Kind == ConstInt {
			return c
		}
	}
	return nil
}

// Attachment is a node attached to an instruction, a function or a global, as in "!range !0".
type Attachment struct {
	Kind string // without the "!"
	Node *Metadata
}

// Attachments lists attached metadata in the order of the text.
type Attachments []Attachment

// Get returns the first node of a kind, or nil.
func (as Attachments) Get(kind string) *Metadata {
	for _, a := range as {
		if a.Kind == kind {
			return a.Node
		}
	}
	return nil
}

// DebugRecord is a record such as "#dbg_value(...)". It has no effect on execution.
type DebugRecord struct {
	kind string // without the "#"
	args []*Metadata
}
