// Package rc is the reference-count analysis of the SIL passes: which counts a
// value stands for, which the function holds, and what may drop them.
package rc

import (
	"slices"
	"strings"

	"github.com/assay-tv/assay/internal/lists"
	"github.com/assay-tv/assay/ir"
	"github.com/assay-tv/assay/ir/sil"
)

// Leaf numbers one counted reference inside a value that is not built from others.
type Leaf int32

// Key is the sorted leaves of a value. Values with equal keys have the same RC identity.
type Key []Leaf

// part is a leaf and its place in a value: one rune for each field or case on the way.
type part struct {
	path string
	leaf Leaf
}

// maxParts bounds how far a type is taken apart; a larger one is a single leaf.
const maxParts = 64

func step(i int) string { return string(rune('0' + i)) }

// Leaves describes the values of one function.
type Leaves struct {
	F     *sil.Function
	Graph *ir.Graph

	parts  [][]part    // by value
	roots  []sil.Value // by leaf
	absent []Key       // by block: payloads that a switch has ruled out
}

// FindLeaves analyses f.
func FindLeaves(f *sil.Function) *Leaves {
	l := &Leaves{F: f, Graph: f.Graph(), parts: make([][]part, len(f.Values)), absent: make([]Key, len(f.Blocks))}
	for _, i := range l.Graph.Order() {
		b := f.Blocks[i]
		l.enter(b)
		for _, in := range b.Instrs {
			for n, v := range in.Results {
				l.define(v, func() ([]part, bool) { return l.derive(in, n) })
			}
		}
	}
	return l
}

// Of returns the key of v.
func (l *Leaves) Of(v sil.Value) Key {
	key := make(Key, len(l.parts[v]))
	for i, p := range l.parts[v] {
		key[i] = p.leaf
	}
	slices.Sort(key)
	return key
}

// Shares reports whether v has a leaf of key.
func (l *Leaves) Shares(v sil.Value, key Key) bool {
	return slices.ContainsFunc(l.parts[v], func(p part) bool { return slices.Contains(key, p.leaf) })
}

// Count returns the number of leaves.
func (l *Leaves) Count() int { return len(l.roots) }

// Root returns the value in which x first appears.
func (l *Leaves) Root(x Leaf) sil.Value { return l.roots[x] }

// Absent reports whether x is the payload of a case that is ruled out in b.
func (l *Leaves) Absent(x Leaf, b *sil.Block) bool { return slices.Contains(l.absent[b.Index], x) }

// In returns the leaves of key that are not absent in b.
func (l *Leaves) In(key Key, b *sil.Block) Key {
	if len(l.absent[b.Index]) == 0 {
		return key
	}
	return slices.DeleteFunc(slices.Clone(key), func(x Leaf) bool { return l.Absent(x, b) })
}

// Same reports whether, in b, v stands for exactly the counts of key.
func (l *Leaves) Same(v sil.Value, key Key, b *sil.Block) bool {
	return slices.Equal(l.In(l.Of(v), b), l.In(key, b))
}

// SoleEntry returns the terminator that is the only way into b, and the index of that edge.
func (l *Leaves) SoleEntry(b *sil.Block) (*sil.Instr, int) {
	preds := l.Graph.Preds(b.Index)
	if len(preds) != 1 {
		return nil, 0
	}
	term := l.F.Blocks[preds[0]].Terminator()
	return term, slices.IndexFunc(term.Targets, func(t sil.Target) bool { return t.Block == b })
}

func (l *Leaves) enter(b *sil.Block) {
	if idom := l.Graph.Idom(b.Index); idom >= 0 {
		l.absent[b.Index] = slices.Clip(l.absent[idom])
	}
	term, edge := l.SoleEntry(b)
	if term != nil && term.Op == sil.OpSwitchEnum {
		l.ruleOut(b, term, edge)
	}
	for i, v := range b.Args {
		l.define(v, func() ([]part, bool) {
			switch {
			case term == nil:
			case term.Op == sil.OpSwitchEnum && term.Case(edge) == "":
				return l.parts[term.Args[0]], l.F.TypeOf(v).Equal(l.F.TypeOf(term.Args[0]))
			case term.Op == sil.OpSwitchEnum:
				return l.project(term.Args[0], l.F.Layout(l.F.TypeOf(term.Args[0])).Field(term.Case(edge)))
			case term.Op == sil.OpCheckedCastBr:
				return l.cast(term.Args[0], v)
			case term.Op == sil.OpBr || term.Op == sil.OpCondBr:
				return l.parts[term.BranchArgs(edge)[i]], true
			}
			return nil, false
		})
	}
}

func (l *Leaves) ruleOut(b *sil.Block, term *sil.Instr, edge int) {
	for i, c := range l.F.Layout(l.F.TypeOf(term.Args[0])).Fields {
		listed := slices.ContainsFunc(term.Members, func(m sil.Member) bool { return m.Name() == c.Name })
		if taken := term.Case(edge); taken == c.Name || taken == "" && !listed {
			continue
		}
		for _, p := range l.parts[term.Args[0]] {
			// An enum that was just built shares its leaves with a payload that lives on.
			if strings.HasPrefix(p.path, step(i)) && !l.isRewrapped(term.Args[0]) {
				l.absent[b.Index] = append(l.absent[b.Index], p.leaf)
			}
		}
	}
}

func (l *Leaves) isRewrapped(v sil.Value) bool {
	def := l.F.Def(v)
	return def != nil && def.Op == sil.OpEnum
}

func (l *Leaves) define(v sil.Value, derive func() ([]part, bool)) {
	t := l.F.TypeOf(v)
	if l.F.IsTrivial(t) {
		return
	}
	if parts, ok := derive(); ok && len(parts) <= maxParts {
		l.parts[v] = parts
		return
	}
	for _, path := range l.paths(t) {
		l.parts[v] = append(l.parts[v], part{path, Leaf(len(l.roots))})
		l.roots = append(l.roots, v)
	}
}

// paths returns the places of the leaves in a value of type t.
func (l *Leaves) paths(t *sil.Type) []string {
	var paths []string
	budget := 4 * maxParts
	var walk func(t *sil.Type, path string)
	walk = func(t *sil.Type, path string) {
		budget--
		if t == nil || budget < 0 || l.F.IsTrivial(t) {
			return
		}
		layout := l.F.Layout(t)
		if layout.NoCopy || layout.Kind != sil.StructLayout && layout.Kind != sil.TupleLayout && layout.Kind != sil.EnumLayout {
			paths = append(paths, path)
			return
		}
		for i, field := range layout.Fields {
			walk(field.Type, path+step(i))
		}
	}
	walk(t, "")
	if budget < 0 || len(paths) > maxParts {
		return []string{""}
	}
	return paths
}

// derive returns the parts of result n of in, if they are those of its operands.
func (l *Leaves) derive(in *sil.Instr, n int) ([]part, bool) {
	switch in.Op {
	case sil.OpCopyValue, sil.OpExplicitCopyValue, sil.OpMoveValue, sil.OpBeginBorrow, sil.OpBorrowed, sil.OpMarkDependence,
		sil.OpEndInitLetRef, sil.OpEndCOWMutation, sil.OpBeginCOWMutation, sil.OpBeginDeallocRef, sil.OpMarkUninitialized,
		sil.OpUncheckedOwnershipConversion:
		return l.parts[in.Args[0]], true
	case sil.OpUpcast, sil.OpUncheckedRefCast, sil.OpInitExistentialRef, sil.OpOpenExistentialRef, sil.OpConvertFunction,
		sil.OpUnconditionalCheckedCast, sil.OpRefToBridgeObject, sil.OpBridgeObjectToRef:
		return l.cast(in.Args[0], in.Results[0])
	case sil.OpThinToThickFunction, sil.OpValueToBridgeObject, sil.OpGlobalValue:
		return nil, true
	case sil.OpStructExtract, sil.OpUncheckedEnumData:
		return l.project(in.Args[0], l.F.Layout(l.F.TypeOf(in.Args[0])).Field(in.Field()))
	case sil.OpTupleExtract:
		return l.project(in.Args[0], in.Index())
	case sil.OpDestructureStruct, sil.OpDestructureTuple:
		return l.project(in.Args[0], n)
	case sil.OpStruct, sil.OpTuple, sil.OpEnum:
		return l.build(in)
	}
	return nil, false
}

func (l *Leaves) build(in *sil.Instr) ([]part, bool) {
	layout, first := l.F.Layout(l.F.TypeOf(in.Results[0])), 0
	if in.Op == sil.OpEnum {
		first = layout.Field(in.Field())
	}
	var parts []part
	for i, v := range in.Args {
		for _, p := range l.parts[v] {
			parts = append(parts, part{step(first+i) + p.path, p.leaf})
		}
	}
	return parts, !layout.NoCopy && (first >= 0 || len(parts) == 0)
}

func (l *Leaves) project(whole sil.Value, i int) ([]part, bool) {
	var parts []part
	for _, p := range l.parts[whole] {
		if p.path == "" || i < 0 {
			return nil, false
		}
		if rest, ok := strings.CutPrefix(p.path, step(i)); ok {
			parts = append(parts, part{rest, p.leaf})
		}
	}
	return parts, true
}

// cast keeps the identity of a single reference.
func (l *Leaves) cast(from, to sil.Value) ([]part, bool) {
	paths := l.paths(l.F.TypeOf(to))
	if len(paths) != 1 || len(l.paths(l.F.TypeOf(from))) != 1 {
		return nil, false
	}
	parts := lists.Map(l.parts[from], func(p part) part { return part{paths[0], p.leaf} })
	return parts, len(parts) <= 1
}
