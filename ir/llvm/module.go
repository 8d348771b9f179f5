// Package llvm reads, prints and checks the textual IR of LLVM 14 to 22.
//
// Parse keeps the spelling of its input where releases differ, and upgrades
// only the intrinsics that all of them upgrade. Reading a module changes nothing
// in it, so goroutines may share one that none of them edits.
package llvm

import (
	"slices"

	"github.com/assay-tv/assay/ir"
)

// Module is the content of one file.
type Module struct {
	Source         *ir.Source
	SourceFilename string
	Triple         string
	Layout         *DataLayout // never nil
	Asm            []string    // the lines of module-level assembly
	Types          []*Type     // the named structs
	Comdats        []*Comdat
	Globals        []*Global // variables, aliases and ifuncs
	Funcs          []*Function
	NamedMetadata  []NamedMetadata
	Metadata       []*Metadata // the numbered nodes
	Summary        []string    // the ThinLTO entries ("^0 = ..."), as text
	TypedPointers  bool        // pointers are spelled "i8*", never "ptr"

	// index says where a name stood in Globals or Funcs after parsing. Edits may outdate it.
	index map[string]int
	// mentions is set once the module is sealed.
	mentions *mentionIndex
}

// Func returns the function of a name, or nil.
func (m *Module) Func(name string) *Function { return lookup(m.Funcs, m.index, name) }

// Global returns the variable, alias or ifunc of a name, or nil.
func (m *Module) Global(name string) *Global { return lookup(m.Globals, m.index, name) }

// symbolic is a *Global or a *Function.
type symbolic interface {
	Value
	symbol() *Symbol
}

func lookup[T symbolic](list []T, index map[string]int, name string) (found T) {
	if i, ok := index[name]; ok && i < len(list) && list[i].symbol().Name == name {
		return list[i]
	}
	if i := slices.IndexFunc(list, func(s T) bool { return s.symbol().Name == name }); i >= 0 {
		return list[i]
	}
	return found
}

// Comdat is a group of symbols that the linker keeps or drops together.
type Comdat struct {
	Name      string
	Selection string // "any", "largest" and so on
}

// NamedMetadata is a list such as "!llvm.module.flags = !{!0}".
type NamedMetadata struct {
	Name  string
	Nodes []*Metadata
}

// Linkage says how a symbol is merged with those of other modules.
type Linkage uint8

// The linkages.
const (
	LinkExternal Linkage = iota
	LinkPrivate
	LinkInternal
	LinkAvailableExternally
	LinkOnce
	LinkOnceODR
	LinkWeak
	LinkWeakODR
	LinkCommon
	LinkAppending
	LinkExternWeak
)

var linkageNames = [...]string{
	"external", "private", "internal", "available_externally", "linkonce", "linkonce_odr",
	"weak", "weak_odr", "common", "appending", "extern_weak",
}

// String returns the keyword.
func (l Linkage) String() string { return linkageNames[l] }

// IsLocal reports whether other modules cannot name the symbol.
func (l Linkage) IsLocal() bool { return l == LinkPrivate || l == LinkInternal }

// IsInterposable reports whether the linker may choose a definition that behaves differently.
func (l Linkage) IsInterposable() bool {
	return l == LinkOnce || l == LinkWeak || l == LinkCommon || l == LinkExternWeak
}

// IsODR reports whether the linker may choose another definition, which must be equivalent.
func (l Linkage) IsODR() bool { return l == LinkOnceODR || l == LinkWeakODR }

// IsDiscardable reports whether a definition may be dropped if its own module does not use it.
func (l Linkage) IsDiscardable() bool {
	return l.IsLocal() || l == LinkOnce || l == LinkOnceODR || l == LinkAvailableExternally
}

// UnnamedAddr says where a symbol's address is not significant.
type UnnamedAddr uint8

// The degrees of UnnamedAddr.
const (
	AddrSignificant UnnamedAddr = iota
	AddrUnnamedLocally
	AddrUnnamed
)

var unnamedAddrNames = [...]string{"", "local_unnamed_addr", "unnamed_addr"}

// Symbol is what functions and other globals have in common.
type Symbol struct {
	Name        string // without sigil or quotes; the digits of N for @N
	Numbered    bool   // written @N, and so renumbered in print
	Typ         *Type  // the pointer type, which gives the address space
	Linkage     Linkage
	UnnamedAddr UnnamedAddr
	DSOLocal    bool
	Visibility  string // "hidden" or "protected"; empty for the default
	DLLStorage  string // "dllimport" or "dllexport"; empty for neither
	Section     string
	Partition   string
	Comdat      *Comdat
	Align       uint64 // in bytes, or 0 if it is not written
	Attrs       Attrs
	Metadata    Attachments
	Parent      *Module
	Pos         ir.Pos
}

func (s *Symbol) symbol() *Symbol { return s }

// Type returns the type of the symbol's address.
func (s *Symbol) Type() *Type { return s.Typ }

// GlobalKind tells variables, aliases and ifuncs apart.
type GlobalKind uint8

// The kinds of globals.
const (
	GlobalVariable GlobalKind = iota
	GlobalAlias
	GlobalIFunc
)

// The names of the variables that LLVM reads as lists of symbols, and not as data.
const (
	Constructors = "llvm.global_ctors"
	Destructors  = "llvm.global_dtors"
	Used         = "llvm.used"
	CompilerUsed = "llvm.compiler.used"
)

// IsList reports whether the symbol has one of those names.
func (s *Symbol) IsList() bool {
	return s.Name == Constructors || s.Name == Destructors || s.Name == Used || s.Name == CompilerUsed
}

// Global is a global variable, an alias or an ifunc.
type Global struct {
	Symbol
	Kind                  GlobalKind
	ValueType             *Type
	Init                  Value // the initialiser, aliasee or resolver; nil in a declaration
	Constant              bool
	ExternallyInitialized bool
	ThreadLocal           bool
	TLSModel              string // empty for the general model
	CodeModel             string
	Sanitizers            []string // keywords such as no_sanitize_address
}
