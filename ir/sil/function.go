package sil

import (
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/assay-tv/assay/ir"
)

// Function is a SIL function or the declaration of one.
type Function struct {
	Name    string // without the @
	Linkage string // "" for the default
	Attrs   Attrs  // such as `ossa`, `transparent`, `_semantics "array.count"`
	Type    *Type  // always a FunctionType
	Effects Effects
	Blocks  []*Block    // the entry first; none for a declaration
	Values  []ValueInfo // indexed by Value
	Source  *ir.Source
	Pos     ir.Pos

	graph     *atomic.Pointer[ir.Graph] // the last one built, for f or a clone; most edits keep it
	scope     *typeScope
	lead      string // the text between the previous function and this one
	typed     bool   // operands are written with their types
	nextValue int    // no value is named by this number or a higher one
	nextBlock int    // likewise for labels bbN
}

// Value identifies a block argument, an instruction's result, or one use of undef.
type Value int32

// ValueInfo describes a Value.
type ValueInfo struct {
	Name  string // without the %; "" for undef
	Type  *Type  // never nil; of kind UnknownType where inference failed
	Def   *Instr // nil for a block argument and for undef
	Block *Block // where it is defined; nil for undef and once its definition is removed
	Attrs Attrs  // on a block argument: @owned, @reborrow, @_eagerMove, ...
	Pos   ir.Pos
}

// IsUndef reports whether the value is undef.
func (v *ValueInfo) IsUndef() bool { return v.Name == "" }

// Block is a basic block. Its last instruction is its terminator.
type Block struct {
	Index  int // in Function.Blocks
	Label  string
	Args   []Value
	Instrs []*Instr
	Pos    ir.Pos
}

// Terminator returns the block's last instruction.
func (b *Block) Terminator() *Instr { return b.Instrs[len(b.Instrs)-1] }

// Instr is an instruction. Each list is in the order of the text. In
//
//	%3 = apply [nothrow] %1<Int>(%2) : $F
//
// Attrs is {nothrow}, Args is {%1, %2}, Subs is {Int} and Types is {F}.
//
// Entries of a parsed instruction's lists may be replaced. To change how many
// there are, build a new Instr, or call [Instr.Reshape].
type Instr struct {
	Op      Op
	Results []Value
	Args    []Value  // every operand, branch arguments included
	Attrs   Attrs    // [take], [init], ...; also words such as take_always, mutable_access, @owned
	Types   []*Type  // the types written, other than those of operands
	Subs    []*Type  // the generic arguments of a call or builtin
	Members []Member // fields, cases and methods
	Symbol  string   // the function, global or builtin named, without @ or quotes
	Literal string   // the first number or string, as written
	Targets []Target

	Forwarding string // the ownership after "forwarding:", such as @owned
	Debug      string // the variable, location and scope as written, from the comma on
	Block      *Block
	Pos        ir.Pos

	name string // the opcode of an OpUnknown

	// form is the text after the opcode, with a hole for each entry of the fields above:
	// %v operand, %V operand and its type, %t type, %a [attribute], %w bare attribute,
	// %m member, %s symbol, %l literal, %b label, %< substitutions, %% percent sign,
	// %i the old spelling of [init], and %{ %} around a second spelling of an operand's type.
	// The opcode table also uses %A all attributes, %* the other operands, %( the same
	// in parentheses if there are any, and %c the cases of a switch.
	form string
}

// Target is one successor of a terminator.
type Target struct {
	Block *Block
	NArgs int // how many operands br or cond_br passes to it
}

// Member is a declaration reference without its #, such as "Optional.some!enumelt".
type Member string

// Name returns the field, case or method alone, such as "some".
func (m Member) Name() string {
	path, _, _ := strings.Cut(string(m), "!")
	return strings.Trim(path[strings.LastIndexByte(path, '.')+1:], "`")
}

// Owner returns the qualified name of the type that has the member.
func (m Member) Owner() string {
	path, _, _ := strings.Cut(string(m), "!")
	if dot := strings.LastIndexByte(path, '.'); dot >= 0 {
		return path[:dot]
	}
	return path
}

// Opcode returns the instruction's name, known or not.
func (in *Instr) Opcode() string {
	if in.Op == OpUnknown {
		return in.name
	}
	return in.Op.String()
}

// Has reports whether the instruction carries the attribute.
func (in *Instr) Has(attr string) bool { return in.Attrs.Has(attr) }

// Field returns the name of the first member, or "".
func (in *Instr) Field() string { return in.Case(0) }

// Case returns the enum case that leads to successor i of a switch, or "" for the default.
func (in *Instr) Case(i int) string {
	if i >= len(in.Members) {
		return ""
	}
	return in.Members[i].Name()
}

// Index returns the element number of a tuple or box projection, or -1.
func (in *Instr) Index() int {
	n, err := strconv.Atoi(in.Literal)
	if err != nil || n < 0 {
		return -1
	}
	return n
}

// BranchArgs returns the part of Args that is passed to successor i.
func (in *Instr) BranchArgs(i int) []Value {
	end := len(in.Args)
	for _, t := range in.Targets[i+1:] {
		end -= t.NArgs
	}
	return in.Args[end-in.Targets[i].NArgs : end : end]
}

// Callee returns the type of a call's callee with the call's substitutions
// applied, or nil if in is no call.
func (in *Instr) Callee() *FuncType {
	if !in.Op.IsCall() {
		return nil
	}
	return in.Types[0].Func.Instantiate(in.Subs)
}

// Reshape makes the instruction print in its opcode's usual form, whatever the lengths of its lists.
func (in *Instr) Reshape() { in.form = "" }

// Clone returns a copy that shares no list with in.
func (in *Instr) Clone() *Instr {
	c := *in
	c.Results, c.Args, c.Targets = slices.Clone(in.Results), slices.Clone(in.Args), slices.Clone(in.Targets)
	c.Attrs, c.Members = slices.Clone(in.Attrs), slices.Clone(in.Members)
	c.Types, c.Subs = slices.Clone(in.Types), slices.Clone(in.Subs)
	return &c
}

// HasBody reports whether f is a definition.
func (f *Function) HasBody() bool { return len(f.Blocks) > 0 }

// IsOSSA reports whether f is marked [ossa].
func (f *Function) IsOSSA() bool { return f.Attrs.Has("ossa") }

// HasSemantics reports whether f is marked [_semantics "name"].
func (f *Function) HasSemantics(name string) bool { return f.Attrs.Has(`_semantics "` + name + `"`) }

// Signature returns f's type as its body sees it.
func (f *Function) Signature() *FuncType { return f.Type.Func.Instantiate(nil) }

// TypeOf returns the type of v.
func (f *Function) TypeOf(v Value) *Type { return f.Values[v].Type }

// Def returns the instruction that defines v, or nil for a block argument or undef.
func (f *Function) Def(v Value) *Instr { return f.Values[v].Def }

// NameOf returns v as it is written: "%name" or "undef".
func (f *Function) NameOf(v Value) string {
	if f.Values[v].IsUndef() {
		return "undef"
	}
	return "%" + f.Values[v].Name
}

// Graph returns the control-flow graph, over block indices.
func (f *Function) Graph() *ir.Graph {
	if g := f.graph.Load(); g != nil && f.hasGraph(g) {
		return g
	}
	succs := make([][]int, len(f.Blocks))
	for i, b := range f.Blocks {
		for _, t := range b.Terminator().Targets {
			succs[i] = append(succs[i], t.Block.Index)
		}
	}
	g := ir.NewGraph(succs)
	f.graph.Store(g)
	return g
}

func (f *Function) hasGraph(g *ir.Graph) bool {
	return g.Len() == len(f.Blocks) && !slices.ContainsFunc(f.Blocks, func(b *Block) bool {
		return b.Index >= g.Len() || !slices.EqualFunc(b.Terminator().Targets, g.Succs(b.Index), func(t Target, s int) bool { return t.Block.Index == s })
	})
}

// Instrs yields every instruction in the order of the text.
func (f *Function) Instrs(yield func(*Instr) bool) {
	for _, b := range f.Blocks {
		for _, in := range b.Instrs {
			if !yield(in) {
				return
			}
		}
	}
}

// Operand is one use of a value.
type Operand struct {
	Instr *Instr
	Index int // in Instr.Args
}

// Uses builds the list of uses of each value, indexed by Value.
func (f *Function) Uses() [][]Operand {
	uses := make([][]Operand, len(f.Values))
	for in := range f.Instrs {
		for i, v := range in.Args {
			uses[v] = append(uses[v], Operand{in, i})
		}
	}
	return uses
}

// NewValue adds a value with a fresh name, for use as a result or block argument.
func (f *Function) NewValue(t *Type) Value {
	f.Values = append(f.Values, ValueInfo{Name: strconv.Itoa(f.nextValue), Type: t})
	f.nextValue++
	return Value(len(f.Values) - 1)
}

// NewUndef adds an undef of type t.
func (f *Function) NewUndef(t *Type) Value {
	f.Values = append(f.Values, ValueInfo{Type: t})
	return Value(len(f.Values) - 1)
}

// NewBlock returns an empty block with a fresh label. The caller puts it in Blocks.
func (f *Function) NewBlock() *Block {
	f.nextBlock++
	return &Block{Label: "bb" + strconv.Itoa(f.nextBlock-1)}
}

// Reindex brings Block.Index, Instr.Block and each value's Def and Block up to date after edits.
func (f *Function) Reindex() {
	for i := range f.Values {
		f.Values[i].Def, f.Values[i].Block = nil, nil
	}
	for i, b := range f.Blocks {
		b.Index = i
		for _, v := range b.Args {
			f.Values[v].Block = b
		}
		for _, in := range b.Instrs {
			in.Block = b
			for _, v := range in.Results {
				f.Values[v].Def, f.Values[v].Block = in, b
			}
		}
	}
}

// Clone returns a deep copy. Values keep their numbers.
func (f *Function) Clone() *Function {
	c := *f
	c.Attrs, c.Values = slices.Clone(f.Attrs), slices.Clone(f.Values)
	c.Effects.Lines = slices.Clone(f.Effects.Lines)
	c.Blocks = make([]*Block, len(f.Blocks))
	for i, b := range f.Blocks {
		c.Blocks[i] = &Block{Label: b.Label, Args: slices.Clone(b.Args), Pos: b.Pos, Instrs: make([]*Instr, len(b.Instrs))}
	}
	for i, b := range f.Blocks {
		for j, in := range b.Instrs {
			in = in.Clone()
			for k, t := range in.Targets {
				in.Targets[k].Block = c.Blocks[t.Block.Index]
			}
			c.Blocks[i].Instrs[j] = in
		}
	}
	c.Reindex()
	return &c
}

// CloneAs returns a deep copy under another name, without the text that precedes f in its file.
func (f *Function) CloneAs(name string) *Function {
	c := f.Clone()
	c.Name, c.lead = name, "\n"
	return c
}
