// Package module compares two LLVM modules in all but the bodies of their functions.
//
// The proof of a function takes a symbol of one name to be the same object in
// both modules, and a variable to hold anything on entry. This package checks
// what that leaves out: that the target still defines what other modules need,
// in the same way, and that its data starts out with the same values.
//
// It starts from the symbols that other modules can name, from data in named sections
// and from the symbols that the target's code names, and follows the pointers in their initial values.
// What it does not reach, no program can see, and LLVM is free to drop or change.
package module

import (
	"fmt"
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics"
)

// Differences returns the changes from src to tgt that a program may be able
// to see, other than those in the bodies of functions that both define.
// If merged is not nil, it says whether a function of the target may stand for one of another name.
func Differences(src, tgt *llvm.Module, merged func(f, g *llvm.Function) bool) []semantics.Difference {
	c := newComparison(src, tgt)
	c.merged = merged
	c.compareHeaders()
	c.checkNewSymbols()
	c.compareStructors()
	c.lookThroughNewSymbols()
	// The proofs of functions have paired these by name, so data must not pair them otherwise.
	var named []link
	for _, t := range c.tgt.symbols {
		if s := c.src.byName[t.Name]; s != nil && t.namedByLiveCode {
			named = append(named, link{src: s, tgt: t})
			if s.namedByLiveCode {
				c.partner[s], c.partner[t] = t, s
			}
		}
	}
	c.compareRetained()
	for _, s := range c.src.symbols {
		c.compareExport(s)
	}
	c.drain()
	for _, l := range named {
		c.enqueue(l)
	}
	c.drain()
	c.compareSections()
	return c.found
}

// SameInitialValue reports whether the initializer of h holds the bytes of that
// of g, however it is spelled, and points to symbols of the same names.
func SameInitialValue(g, h *llvm.Global) bool {
	if g.ValueType.Equal(h.ValueType) && g.Init.Ref() == h.Init.Ref() {
		return true
	}
	c := newComparison(g.Parent, h.Parent)
	return sizeOf(g) == sizeOf(h) && c.compareConstants(link{}, g.Init, h.Init) == nil &&
		!slices.ContainsFunc(c.queue, func(l link) bool { return l.src.Name != l.tgt.Name })
}

// comparison is the work on one pair of modules.
type comparison struct {
	src, tgt *index
	merged   func(f, g *llvm.Function) bool
	queue    []link
	queued   map[[2]*symbol]bool
	// partner pairs, in both directions, the local symbols whose addresses must stay distinct.
	partner map[*symbol]*symbol
	// constructorsDiffer says that the work of a constructor may have moved into initial values.
	constructorsDiffer bool

	found    []semantics.Difference
	reported map[string]int // the index in found, by name
}

func newComparison(src, tgt *llvm.Module) *comparison {
	return &comparison{
		src: newIndex(src), tgt: newIndex(tgt),
		queued: map[[2]*symbol]bool{}, partner: map[*symbol]*symbol{}, reported: map[string]int{},
	}
}

// link says that a symbol of the target stands in the place of one of the source.
type link struct {
	src, tgt *symbol
	// root is the exported symbol whose data leads here, or the symbol itself.
	// It is nil if only the module's own code leads here, which may never look.
	root *symbol
}

func (l link) exposed() bool { return l.root != nil }

func (c *comparison) enqueue(l link) {
	if key := [2]*symbol{l.src, l.tgt}; !c.queued[key] {
		c.queued[key], c.queue = true, append(c.queue, l)
	}
}

func (c *comparison) drain() {
	for len(c.queue) > 0 {
		l := c.queue[0]
		c.queue = c.queue[1:]
		c.compareSymbols(l)
	}
}

// certainty says whether a difference is a fault.
type certainty bool

const (
	doubtful certainty = false // the change may be right
	wrong    certainty = true  // some program can tell the modules apart
)

// report records a difference between two symbols, of which one may be nil.
func (c *comparison) report(l link, how certainty, format string, args ...any) {
	d := semantics.Difference{Reason: fmt.Sprintf(format, args...), Wrong: how == wrong}
	if l.tgt != nil {
		d.Symbol, d.Target = l.tgt.Name, l.tgt.Pos
	}
	if l.src != nil {
		d.Symbol, d.Source = l.src.Name, l.src.Pos
	}
	if l.src != nil && l.tgt != nil && l.src.Name != l.tgt.Name {
		d.Reason += fmt.Sprintf(" (the target has %s in its place)", l.tgt.Ref())
	}
	if l.exposed() && l.root != l.src {
		d.Reason += fmt.Sprintf(" (%s leads to it)", l.root.Ref())
	}
	// LLVM renumbers unnamed symbols, so two of one number need not be related.
	if l.src != nil && l.src.Numbered && (!l.exposed() || l.root == l.src) {
		d.Wrong = false
	}
	c.add(d)
}

// add keeps the first difference of each name, unless a later one is more certain.
func (c *comparison) add(d semantics.Difference) {
	switch i, ok := c.reported[d.Symbol]; {
	case !ok:
		c.reported[d.Symbol], c.found = len(c.found), append(c.found, d)
	case d.Wrong && !c.found[i].Wrong:
		c.found[i] = d
	}
}

// compareExport checks that the target still offers a symbol of the source to other modules.
func (c *comparison) compareExport(s *symbol) {
	if !s.isExported() || s.IsList() {
		return
	}
	l := link{src: s, tgt: c.tgt.byName[s.Name], root: s}
	switch t := l.tgt; {
	case t != nil && t.isDefined() && !t.isAbandoned():
		c.enqueue(l)
	case !s.Linkage.IsDiscardable() && t == nil:
		c.report(l, wrong, "the target lacks this exported %s", s.kind())
	case !s.Linkage.IsDiscardable():
		c.report(l, wrong, "the target only declares this exported %s", s.kind())
	case t != nil && t.live:
		c.enqueue(l)
	case s.Comdat != nil && c.tgt.keptComdats[s.Comdat.Name]:
		c.report(l, wrong, "the target drops this %s, but keeps the rest of its comdat, which the linker may choose for all modules", s.kind())
	}
}
