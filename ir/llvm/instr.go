package llvm

import (
	"iter"
	"slices"
	"strings"

	"github.com/assay-tv/assay/ir"
)

// Instr is an instruction, and the value it yields. The list of opcodes says which fields each uses.
type Instr struct {
	Op              Op
	Pred            Pred
	RMW             RMWOp
	Ordering        Ordering
	FailureOrdering Ordering
	Flags           Flags
	ID              int    // dense in its function, after the parameters; void instructions have one too
	Name            string // without sigil or quotes; empty if the value is numbered or void
	Slot            int    // the N of %N when Name is empty
	Typ             *Type  // of the result; void if there is none
	Args            []Value
	Blocks          []*Block // a terminator's successors, one per edge, or a phi's predecessors
	ElemType        *Type
	Align           uint64 // in bytes, or 0 if it is not written; see DataLayout.AccessAlign
	Indices         []uint32
	SyncScope       string
	Call            *Call    // of call, invoke and callbr
	InRange         *InRange // of a constant getelementptr
	Metadata        Attachments
	Debug           []DebugRecord // the records that stand before the instruction
	Parent          *Block
	Pos             ir.Pos
}

// InRange is the inrange keyword of a constant getelementptr: a range of
// offsets or, up to LLVM 18, a mark on Args[Arg].
type InRange struct {
	Range
	Arg int // 0 when Range is set
}

// Call holds what a call, invoke or callbr has besides its arguments.
type Call struct {
	Callee      Value
	Sig         *Type // the function type at the call, which may differ from the callee's
	CallConv    CallConv
	Attrs       Attrs // of the call site alone, as are the two below
	RetAttrs    Attrs
	ArgAttrs    []Attrs // one list per argument
	Bundles     []Bundle
	ForwardsAll bool // a musttail call whose arguments end in "..."
}

// CallConv is the keyword of a calling convention, such as "fastcc" or "cc 10". The C convention is "".
type CallConv string

// Bundle is an operand bundle.
type Bundle struct {
	Tag  string
	Args []Value
}

// Type returns the type of the result.
func (in *Instr) Type() *Type { return in.Typ }

// Callee returns the function that in calls directly, or nil.
func (in *Instr) Callee() *Function {
	if in.Call == nil {
		return nil
	}
	f, _ := in.Call.Callee.(*Function)
	return f
}

// Operands yields a pointer to every operand: Args, the callee, and the arguments of bundles.
func (in *Instr) Operands() iter.Seq[*Value] {
	return func(yield func(*Value) bool) {
		each := func(vs []Value) bool {
			for i := range vs {
				if !yield(&vs[i]) {
					return false
				}
			}
			return true
		}
		if !each(in.Args) || in.Call == nil || !yield(&in.Call.Callee) {
			return
		}
		for _, b := range in.Call.Bundles {
			if !each(b.Args) {
				return
			}
		}
	}
}

// Incoming returns the value that a phi takes when control comes from pred, or nil.
func (in *Instr) Incoming(pred *Block) Value {
	for i, b := range in.Blocks {
		if b == pred {
			return in.Args[i]
		}
	}
	return nil
}

// Block is a basic block. In a parsed module it ends in its only terminator.
type Block struct {
	Index  int    // in Parent.Blocks
	Name   string // empty if the block is numbered
	Slot   int    // the N of %N when Name is empty
	Instrs []*Instr
	Parent *Function
	Pos    ir.Pos
}

// Terminator returns the last instruction.
func (b *Block) Terminator() *Instr { return b.Instrs[len(b.Instrs)-1] }

// Succs returns the successors, one per edge.
func (b *Block) Succs() []*Block { return b.Terminator().Blocks }

// Phis returns the phis at the start of the block.
func (b *Block) Phis() []*Instr {
	n := 0
	for n < len(b.Instrs) && b.Instrs[n].Op == OpPhi {
		n++
	}
	return b.Instrs[:n]
}

// Param is a parameter of a function.
type Param struct {
	ID     int    // its index, and its place among the function's values
	Name   string // empty if the parameter is numbered
	Slot   int    // the N of %N when Name is empty
	Typ    *Type
	Attrs  Attrs
	Parent *Function
	Pos    ir.Pos
}

// Type returns the type of the parameter.
func (p *Param) Type() *Type { return p.Typ }

// Function is a function's definition or declaration.
type Function struct {
	Symbol
	Sig         *Type // the function type; Sig.Elem is the result's
	Params      []*Param
	Blocks      []*Block // the entry first; none in a declaration
	NumValues   int      // one more than the largest ID of a parameter or instruction
	CallConv    CallConv
	RetAttrs    Attrs
	GC          string
	Prefix      Value
	Prologue    Value
	Personality Value
	Implicit    bool // an intrinsic that is called but not declared; there is one per name and signature

	// faults are the type errors that parsing met and that the model cannot hold. Verify reports them.
	faults []*ir.Diagnostic
}

// IsDeclaration reports whether f has no body.
func (f *Function) IsDeclaration() bool { return len(f.Blocks) == 0 }

// IsIntrinsic reports whether the name of f starts with "llvm.".
func (f *Function) IsIntrinsic() bool { return isIntrinsicName(f.Name) }

func isIntrinsicName(name string) bool { return strings.HasPrefix(name, "llvm.") }

// Instrs yields the instructions in the order of the text.
func (f *Function) Instrs() iter.Seq[*Instr] {
	return func(yield func(*Instr) bool) {
		for _, b := range f.Blocks {
			for _, in := range b.Instrs {
				if !yield(in) {
					return
				}
			}
		}
	}
}

// HasInstr reports whether some instruction of the function passes the test.
func (f *Function) HasInstr(test func(*Instr) bool) bool {
	return slices.ContainsFunc(f.Blocks, func(b *Block) bool { return slices.ContainsFunc(b.Instrs, test) })
}

// Graph builds the control-flow graph, whose nodes are the indices of the blocks.
func (f *Function) Graph() *ir.Graph {
	succs := make([][]int, len(f.Blocks))
	for i, b := range f.Blocks {
		for _, s := range b.Succs() {
			succs[i] = append(succs[i], s.Index)
		}
	}
	return ir.NewGraph(succs)
}

// headerConstant is one of the constants that a function's header may hold.
type headerConstant struct {
	keyword string
	value   *Value
}

func (f *Function) constants() [3]headerConstant {
	return [3]headerConstant{{"prefix", &f.Prefix}, {"prologue", &f.Prologue}, {"personality", &f.Personality}}
}
