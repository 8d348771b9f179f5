// Package mir reads, prints and checks LLVM Machine IR as llc 18 to 22 write it
// for RISC-V. It knows the syntax only: opcodes are strings, and package rvv
// gives them meaning.
//
// Nothing is cached behind a read, so goroutines may share a Module as long as
// none of them changes it.
package mir

import (
	"iter"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/assay-tv/assay/internal/lists"
	"github.com/assay-tv/assay/ir"
	"github.com/assay-tv/assay/ir/llvm"
)

// Module is one .mir file.
type Module struct {
	Source *ir.Source
	// IR is the embedded LLVM IR module, or nil if the file has none.
	IR *llvm.Module
	// Oldest and Newest bound the LLVM releases that could have written the text.
	Oldest, Newest Release
	Functions      []*Function

	irText string // indented, as it is printed
}

// Function returns the function of that name, or nil.
func (m *Module) Function(name string) *Function {
	for _, f := range m.Functions {
		if f.Name == name {
			return f
		}
	}
	return nil
}

var globalName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`@(?:"[^"]*"|[-\w$.]+)`) })

// NamedGlobals returns the names of the IR symbols in the operands and the constant pools of the machine functions.
func (m *Module) NamedGlobals() map[string]bool {
	names := map[string]bool{}
	for _, f := range m.Functions {
		maps.Copy(names, f.namedGlobals())
	}
	return names
}

func (f *Function) namedGlobals() map[string]bool {
	names := map[string]bool{}
	note := func(text string) {
		for _, name := range globalName().FindAllString(text, -1) {
			names[strings.Trim(name[1:], `"`)] = true
		}
	}
	note(f.Header("constants"))
	for in := range f.Instrs() {
		for _, o := range in.Args {
			if o.Kind == Symbol {
				note(o.Text)
			}
		}
	}
	return names
}

// Clone returns a copy whose functions can be changed. The embedded IR is shared.
func (m *Module) Clone() *Module {
	c := *m
	c.Functions = make([]*Function, len(m.Functions))
	for i, f := range m.Functions {
		c.Functions[i] = f.clone()
	}
	return &c
}

// Function is a machine function: one YAML document.
type Function struct {
	Name string
	Pos  ir.Pos
	// Classes gives the class of each virtual register that has one.
	Classes map[Reg]Class
	Blocks  []*Block
	// The tables of the header are for reading only: clones share them, and the header is printed from its text.
	Stack, FixedStack []StackObject
	JumpTables        JumpTables

	fields   []field
	declared []declaration
	pastSSA  bool // inferred, for the releases that print no isSSA key
}

// field is one top-level key of a function's document, with the text that prints it.
type field struct{ key, text string }

// declaration is one entry under "registers:"; rest holds the keys after its class.
type declaration struct {
	reg  Reg
	rest string
}

// Header returns the text of a top-level key such as "frameInfo" or "constants",
// or "" if the key is absent or holds an empty list.
func (f *Function) Header(key string) string {
	for _, h := range f.fields {
		if h.key == key && (!strings.Contains(h.text, "[") || strings.Join(strings.Fields(h.text), "") != key+":[]") {
			return h.text
		}
	}
	return ""
}

// Keys returns the top-level keys of the function's document.
func (f *Function) Keys() []string {
	return lists.Map(f.fields, func(h field) string { return h.key })
}

// LiveIn is an entry under "liveins:": an argument's register, and the virtual register, if any, that is its copy.
type LiveIn struct{ Physical, Virtual Reg }

// LiveIns returns the entries under "liveins:". It returns none if llc could not read them.
func (f *Function) LiveIns() (list []LiveIn) {
	var header map[string][]map[string]Reg
	if yaml.Unmarshal([]byte(f.Header("liveins")), &header) != nil {
		return nil
	}
	for _, entry := range header["liveins"] {
		list = append(list, LiveIn{entry["reg"], entry["virtual-reg"]})
	}
	return list
}

// Instrs yields the instructions of all blocks.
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

// clone returns a copy that shares nothing changeable with f.
func (f *Function) clone() *Function {
	c := *f
	c.Classes = maps.Clone(f.Classes)
	c.Blocks = make([]*Block, len(f.Blocks))
	for i, b := range f.Blocks {
		block := *b
		block.Instrs = make([]*Instr, len(b.Instrs))
		for j, in := range b.Instrs {
			block.Instrs[j] = in.Clone()
		}
		c.Blocks[i] = &block
	}
	return &c
}

// Block is a basic block: "bb.2.loop (align 4):".
type Block struct {
	Number int
	Pos    ir.Pos
	Instrs []*Instr

	suffix     string   // what follows the number in the label
	preamble   []string // the "successors:" and "liveins:" lines
	successors []int
	listed     bool // whether the text gives the successors
}

// CallFrameSize returns the size of the call frame that the block's label says is open on entry to it.
func (b *Block) CallFrameSize() int64 {
	_, rest, _ := strings.Cut(b.suffix, "call-frame-size ")
	return int64(number(rest[:len(rest)-len(strings.TrimLeft(rest, "0123456789"))]))
}

// AddressTaken returns the block's label, which names its IR block, if code may hold its address, and otherwise "".
func (b *Block) AddressTaken() string {
	if strings.Contains(b.suffix, "address-taken") {
		return b.suffix
	}
	return ""
}

// IsEnteredFromOutside reports whether the unwinder or inline assembly may jump to the block.
func (b *Block) IsEnteredFromOutside() bool {
	return strings.Contains(b.suffix, "landing-pad") || strings.Contains(b.suffix, "inlineasm-br-indirect-target")
}

// LiveIns returns the physical registers that the block lists as live on entry.
func (b *Block) LiveIns() (registers []Reg) {
	for _, line := range b.preamble {
		list, ok := strings.CutPrefix(line, "liveins:")
		list, _, _ = strings.Cut(list, ";")
		for item := range strings.SplitSeq(list, ",") {
			if name, _, _ := strings.Cut(strings.TrimSpace(item), ":"); ok && name != "" { // a lane mask may follow
				registers = append(registers, Reg(name))
			}
		}
	}
	return registers
}

// Instr is an instruction: "%2:gpr = nsw ADD %0, killed %1".
type Instr struct {
	Pos    ir.Pos
	Defs   []Operand // left of "="
	Flags  []string  // such as nsw and nofpexcept
	Opcode string
	Args   []Operand // explicit operands, then implicit ones and annotations
	Memory string    // the memory operands, after "::"
	// Bundled is set on the instructions inside "{ }" and on the one that opens them.
	Bundled bool

	opensBundle bool
}

// Clone returns a copy that shares nothing changeable with in.
func (in *Instr) Clone() *Instr {
	c := *in
	c.Defs, c.Flags, c.Args = slices.Clone(in.Defs), slices.Clone(in.Flags), slices.Clone(in.Args)
	return &c
}

// HasFlag reports whether the instruction carries a flag such as "nofpexcept".
func (in *Instr) HasFlag(flag string) bool { return slices.Contains(in.Flags, flag) }

// Explicit returns the leading Args, up to the first implicit operand or annotation.
func (in *Instr) Explicit() []Operand {
	for i, a := range in.Args {
		if a.Kind == Annotation || a.Flags&(Implicit|ImplicitDef) != 0 {
			return in.Args[:i:i]
		}
	}
	return in.Args
}

// Writes returns the register operands that the instruction defines, implicit ones included.
func (in *Instr) Writes() []Operand {
	out := slices.Clone(in.Defs)
	for _, a := range in.Args {
		if a.Kind == Register && !a.IsUse() {
			out = append(out, a)
		}
	}
	return out
}

// IsDebug reports whether the instruction only carries debug information.
func (in *Instr) IsDebug() bool {
	switch in.Opcode {
	case "DBG_VALUE", "DBG_VALUE_LIST", "DBG_INSTR_REF", "DBG_PHI", "DBG_LABEL":
		return len(in.Defs) == 0
	}
	return false
}

// OperandKind says which fields of an Operand apply.
type OperandKind uint8

// The kinds of operand.
const (
	Absent     OperandKind = iota // the zero Operand
	Register                      // Reg, Sub and Flags
	Immediate                     // Imm
	BlockRef                      // Imm is the block's number
	Symbol                        // Text: a global, stack object, register mask, subregister index...
	Annotation                    // Text: debug-location and the like
)

// Operand is one operand of an instruction.
type Operand struct {
	Kind    OperandKind
	Flags   RegFlags
	Pos     ir.Pos
	Reg     Reg
	Sub     string // the subregister index in "%3.sub_vrm1_0"
	Imm     int64
	Text    string // for a Register, a trailing "(tied-def 0)" or type
	Comment string // the inside of a "/* */" that follows

	showClass bool
}

// Use returns an operand that reads r.
func Use(r Reg) Operand { return Operand{Kind: Register, Reg: r} }

// Imm returns an immediate operand.
func Imm(v int64) Operand { return Operand{Kind: Immediate, Imm: v} }

// IsUse reports whether o, one of an instruction's Args, reads a register.
func (o Operand) IsUse() bool { return o.Kind == Register && o.Flags&(Def|ImplicitDef) == 0 }

// AttachesMetadata reports whether o is an annotation that names a metadata node, and is not only for debuggers.
func (o Operand) AttachesMetadata() bool {
	return o.Kind == Annotation && (strings.HasPrefix(o.Text, "pcsections") || strings.HasPrefix(o.Text, "mmra"))
}

// RegFlags is a set of the words that precede a register operand.
type RegFlags uint16

// The register flags, in the order in which they are printed.
const (
	Implicit RegFlags = 1 << iota
	ImplicitDef
	Def
	Internal
	Dead
	Killed
	Undef
	EarlyClobber
	Renamable
	DebugUse
)

func regFlagNames() [10]string {
	return [...]string{"implicit", "implicit-def", "def", "internal", "dead", "killed", "undef", "early-clobber", "renamable", "debug-use"}
}

// Reg is a register with its sigil: "%3" is virtual and "$x10" physical.
type Reg string

// NoReg stands where an instruction has no register, such as an undefined passthru.
const NoReg Reg = "$noreg"

// IsVirtual reports whether r is a virtual register.
func (r Reg) IsVirtual() bool { return strings.HasPrefix(string(r), "%") }

// Class is a register class, such as "gpr" or "vrm2nov0".
type Class string

// Find returns the first instruction that passes a test, or nil.
func (f *Function) Find(test func(*Instr) bool) *Instr {
	for in := range f.Instrs() {
		if test(in) {
			return in
		}
	}
	return nil
}

// Count returns how many instructions pass a test.
func (f *Function) Count(test func(*Instr) bool) (n int) {
	for in := range f.Instrs() {
		if test(in) {
			n++
		}
	}
	return n
}

// Symbols returns the text of each operand that is a symbol, such as "@g + 4".
func (f *Function) Symbols() (texts []string) {
	for _, b := range f.Blocks {
		for _, in := range b.Instrs {
			for _, o := range in.Args {
				if o.Kind == Symbol {
					texts = append(texts, o.Text)
				}
			}
		}
	}
	return texts
}
