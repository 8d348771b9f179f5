// Package assay checks that the code after a compiler pass refines the code
// before it. It reads LLVM IR, Swift SIL and RISC-V Machine IR.
//
// Read modules with [Parse] or [Load], pair their functions with [Pairs] or
// [PairsIn], and hand the pairs to a [Checker].
//
// This package stays compatible from one release to the next. Refer to the types
// that it hands out by their names here, since the other packages change freely.
package assay

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/assay-tv/assay/ir"
)

// MaxFileSize is the size in bytes of the largest input that is read.
const MaxFileSize = 512 << 20

// Module is one parsed file. It never changes, so goroutines may share it.
type Module struct {
	language  *language
	source    *ir.Source
	unit      unit
	functions []Function
	byName    map[string]int
	identity  func() string // a digest of the name and the text
}

// Load reads and parses the file at path.
func Load(path string) (*Module, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if info, err := f.Stat(); err == nil && info.Size() > MaxFileSize {
		return nil, tooLarge(path)
	}
	return Read(path, f)
}

// Read is [Parse] for a stream.
func Read(name string, r io.Reader) (*Module, error) {
	var data bytes.Buffer
	if _, err := data.ReadFrom(io.LimitReader(r, MaxFileSize+1)); err != nil {
		return nil, err
	}
	return Parse(name, data.Bytes())
}

func tooLarge(name string) error {
	return fmt.Errorf("%s: the file is larger than the limit of %d MiB", name, MaxFileSize>>20)
}

// Parse reads a module. The extension of name gives its language; failing
// that, the content does. LLVM bitcode goes through llvm-dis, if there is one.
// A syntax error is an [*Diagnostic].
func Parse(name string, data []byte) (*Module, error) {
	source, err := readSource(name, data)
	if err != nil {
		return nil, err
	}
	return parseAs(detect(source), source)
}

// ParseAs is [Parse] for data whose language is known.
func ParseAs(language Language, name string, data []byte) (*Module, error) {
	source, err := readSource(name, data)
	if err != nil {
		return nil, err
	}
	for _, l := range languages() {
		if l.id == language {
			return parseAs(l, source)
		}
	}
	return nil, fmt.Errorf("%q is no language of assay", language)
}

func readSource(name string, data []byte) (source *ir.Source, err error) {
	if isBitcode(data) {
		if data, err = disassemble(name, data); err != nil {
			return nil, err
		}
	}
	if len(data) > MaxFileSize {
		return nil, tooLarge(name)
	}
	return ir.NewSource(name, data), nil
}

func parseAs(l *language, source *ir.Source) (m *Module, err error) {
	defer func() {
		if bug := recover(); bug != nil {
			m, err = nil, fmt.Errorf("%s: internal error: %v; please report this bug with the input", source.Name, bug)
		}
	}()
	u, err := l.parse(source)
	if err != nil {
		return nil, err
	}
	return newModule(l, source, u), nil
}

func newModule(l *language, source *ir.Source, u unit) *Module {
	m := &Module{language: l, source: source, unit: u, byName: map[string]int{}}
	m.identity = sync.OnceValue(func() string { return digest(source.Name, source.Text) })
	for i, d := range u.definitions() {
		m.functions = append(m.functions, Function{module: m, def: d})
		m.byName[d.name] = i
	}
	return m
}

// Name returns the name under which the module was read.
func (m *Module) Name() string { return m.source.Name }

// Language returns the IR that the module is written in.
func (m *Module) Language() Language { return m.language.id }

// Source returns the text that the module was read from.
func (m *Module) Source() *Source { return m.source }

// String prints the module.
func (m *Module) String() string { return m.unit.String() }

// Functions returns the functions that have a body, in the order of the text.
// The caller must not change the slice.
func (m *Module) Functions() []Function { return m.functions }

// Function returns the function of that name, written without sigil or quotes, if it has a body.
func (m *Module) Function(name string) (Function, error) {
	if i, ok := m.byName[name]; ok {
		return m.functions[i], nil
	}
	return Function{}, fmt.Errorf("%s defines no function @%s", m.Name(), name)
}

// Function is a function that has a body. In a pair from [SymbolPairs] it
// stands for a symbol instead, of which only the name and the place are known.
type Function struct {
	module     *Module
	def        definition
	difference *difference // set for a symbol
}

// IsSymbol reports whether f is one side of a pair from [SymbolPairs].
func (f Function) IsSymbol() bool { return f.difference != nil }

// Module returns the module that defines f. It is nil for the zero Function.
func (f Function) Module() *Module { return f.module }

// Name returns the function's name, without sigil or quotes.
func (f Function) Name() string { return f.def.name }

// Place returns where the definition starts.
func (f Function) Place() Place { return Place{File: f.module.Name(), Pos: f.def.pos} }

// String prints the function, or the name of a symbol.
func (f Function) String() string {
	if f.IsSymbol() {
		return "@" + f.def.name
	}
	return f.module.unit.text(f.def.name)
}

// Block is a basic block, for drawing a function.
type Block struct {
	Label       string
	First, Last int32 // the lines of its first and last instructions
	Succs       []int // indices of blocks
}

// Blocks returns the control-flow graph, the entry first. A symbol has none.
func (f Function) Blocks() []Block {
	if f.IsSymbol() {
		return nil
	}
	return f.module.unit.blocks(f.def.name)
}

// errNotYet is for what a language has no meaning for.
var errNotYet = errors.New("assay cannot run functions in this language")

// errSymbol is for what only a function with a body can do.
var errSymbol = errors.New("a symbol has no body")
