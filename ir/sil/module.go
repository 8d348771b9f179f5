// Package sil reads, prints and verifies the Swift Intermediate Language.
//
// It reads raw, canonical and lowered SIL, with or without operand types, and
// the spellings of 2016. Types that the text leaves out are inferred. Text
// outside functions is kept as it came, so swiftc can read what is printed.
//
// Nothing here changes a module behind the caller's back: any number of
// goroutines may read one. To edit a function, edit its [Function.Clone].
package sil

import (
	"maps"
	"slices"
	"strings"

	"github.com/assay-tv/assay/ir"
)

// Module is one SIL file.
type Module struct {
	Source    *ir.Source
	Functions []*Function // in the order of the text, declarations included; change it with Put
	Globals   []*Global
	Tables    []*Table

	decls  *declTable
	byName map[string]int // index in Functions
	tail   string         // the text after the last function
}

// Global is a sil_global.
type Global struct {
	Name        string
	Linkage     string // "" for the default
	Attrs       Attrs
	Type        *Type
	Initializer string // the instructions of a static initializer as written, braces included; "" if it has none
	Pos         ir.Pos
}

// Table is a vtable, a witness table, a sil_moveonlydeinit, a sil_property or a sil_differentiability_witness.
type Table struct {
	Keyword string // sil_vtable, sil_witness_table, ...
	Name    string // the type or protocol that it is for
	Subject string // all that it is for, such as "Disc: Shape module M"
	Linkage string
	Entries []TableEntry
	Others  []string // the lines that name no function, such as associated types
	Pos     ir.Pos
}

// TableEntry is a line of a Table that names a function.
type TableEntry struct {
	Member   Member
	Function string
	Attrs    Attrs // such as override and nonoverridden
}

// Attrs lists bracketed attributes, without their brackets.
type Attrs []string

// Has reports whether attr is in the list.
func (a Attrs) Has(attr string) bool { return slices.Contains(a, attr) }

// Without returns a copy of the list that lacks attrs.
func (a Attrs) Without(attrs ...string) Attrs {
	return slices.DeleteFunc(slices.Clone(a), Attrs(attrs).Has)
}

// Function returns the function of that name, or nil.
func (m *Module) Function(name string) *Function {
	if i, ok := m.byName[name]; ok {
		return m.Functions[i]
	}
	return nil
}

// Global returns the global of that name, or nil.
func (m *Module) Global(name string) *Global {
	for _, g := range m.Globals {
		if g.Name == name {
			return g
		}
	}
	return nil
}

// Clone returns a module that shares m's functions. Put in it leaves m alone.
func (m *Module) Clone() *Module {
	c := *m
	c.Functions, c.byName = slices.Clone(m.Functions), maps.Clone(m.byName)
	return &c
}

// Put replaces the function that has f's name, or adds f after the others.
func (m *Module) Put(f *Function) {
	if i, ok := m.byName[f.Name]; ok {
		m.Functions[i] = f
		return
	}
	m.byName[f.Name] = len(m.Functions)
	m.Functions = append(m.Functions, f)
}

// Effects is a function's effect list.
type Effects struct {
	Lines []EffectLine
}

// EffectLine is one bracketed line of an effect list.
type EffectLine struct {
	Arg   int      // the argument's number, or GlobalEffects
	Items []string // such as "read c0.v**" or "noescape **"
}

// GlobalEffects is the Arg of the "[global: ...]" line.
const GlobalEffects = -1

// Effect is a set of side effects, projection paths aside.
type Effect uint8

// The side effects.
const (
	EffectRead Effect = 1 << iota
	EffectWrite
	EffectCopy
	EffectDestroy
	EffectAllocate
	EffectBarrier
)

var effectNames = [...]string{"read", "write", "copy", "destroy", "allocate", "deinit_barrier"}

// Names returns the words for the effects in e, in the order swiftc prints them.
func (e Effect) Names() []string {
	var names []string
	for i, name := range effectNames {
		if e&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return names
}

// Known reports whether the list states side effects, which takes a global line.
func (e Effects) Known() bool {
	return slices.ContainsFunc(e.Lines, func(l EffectLine) bool { return l.Arg == GlobalEffects })
}

// Of returns the side effects on one argument, or on GlobalEffects.
func (e Effects) Of(arg int) Effect {
	var set Effect
	for _, l := range e.Lines {
		if l.Arg == arg {
			set |= l.effect()
		}
	}
	return set
}

// All returns the side effects of every line together.
func (e Effects) All() Effect {
	var set Effect
	for _, l := range e.Lines {
		set |= l.effect()
	}
	return set
}

func (l EffectLine) effect() Effect {
	var set Effect
	for _, item := range l.Items {
		word, _, _ := strings.Cut(item, " ")
		if i := slices.Index(effectNames[:], word); i >= 0 {
			set |= 1 << i
		}
	}
	return set
}
