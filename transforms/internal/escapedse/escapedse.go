// Package escapedse forwards stores to loads and removes dead stores, across
// calls, in stack slots that the callees cannot reach.
package escapedse

import (
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
)

// Run transforms each function that is not frozen. If coarse is set, a callee
// is taken to keep all of a pointer unless it keeps nothing.
func Run(m *llvm.Module, frozen func(function string) bool, coarse bool) {
	for _, f := range m.Funcs {
		if f.IsDeclaration() || frozen(f.Name) || returnsTwice(f) {
			continue
		}
		// Removing the store of a pointer may keep another slot from escaping.
		for changed := true; changed; {
			changed = false
			for _, in := range slices.Clone(f.Blocks[0].Instrs) {
				if in.Op == llvm.OpAlloca {
					changed = newSlot(in, coarse).forwardLoads() || changed
					changed = newSlot(in, coarse).removeDeadStores() || changed
				}
			}
		}
	}
}

func returnsTwice(f *llvm.Function) bool {
	return f.HasInstr(func(in *llvm.Instr) bool {
		return in.Call != nil && (in.Call.Attrs.Has(llvm.AttrReturnsTwice) || in.Callee() != nil && in.Callee().Attrs.Has(llvm.AttrReturnsTwice))
	})
}

// forwardLoads replaces each load that sees one stored value on every path.
func (s *slot) forwardLoads() bool {
	gone := map[*llvm.Instr]bool{}
	for in := range s.fn.Instrs() {
		at, ok := s.placeOf(in)
		if !ok || in.Op != llvm.OpLoad || !s.graph.Reachable(in.Parent.Index) {
			continue
		}
		// A pointer into the slot itself would outdate the walk.
		if v := s.storedValue(in, at); v != nil && !s.Holds(v) {
			s.fn.ReplaceUses(in, v)
			gone[in] = true
		}
	}
	return s.remove(gone)
}

// storedValue returns the value that a load must give, or nil.
func (s *slot) storedValue(load *llvm.Instr, at place) (stored llvm.Value) {
	clean := s.search(load, backward, func(in *llvm.Instr) step {
		if here, ok := s.placeOf(in); ok && here == at && in.Op == llvm.OpStore && in.Args[0].Type().Equal(load.Typ) {
			if stored != nil && !sameValue(stored, in.Args[0]) {
				return fail
			}
			stored = in.Args[0]
			return stop
		}
		if in == s.alloca || s.effect(in, at)&llvm.Write != 0 {
			return fail
		}
		return onward
	})
	if !clean {
		return nil
	}
	return stored
}

func sameValue(v, w llvm.Value) bool {
	_, constant := v.(*llvm.Const)
	return v == w || constant && v.Ref() == w.Ref()
}

// removeDeadStores removes each store that is overwritten, or dies with the frame, before anything may read it.
func (s *slot) removeDeadStores() bool {
	gone := map[*llvm.Instr]bool{}
	for store := range s.fn.Instrs() {
		at, ok := s.placeOf(store)
		if !ok || store.Op != llvm.OpStore {
			continue
		}
		if s.search(store, forward, func(in *llvm.Instr) step {
			if here, ok := s.placeOf(in); ok && in.Op == llvm.OpStore && here.covers(at) || s.marker(in) == "lifetime.end" {
				return stop
			}
			if s.effect(in, at)&llvm.Read != 0 {
				return fail
			}
			return onward
		}) {
			gone[store] = true
		}
	}
	return s.remove(gone)
}

func (s *slot) remove(gone map[*llvm.Instr]bool) bool {
	if len(gone) > 0 {
		s.fn.Remove(func(in *llvm.Instr) bool { return gone[in] })
	}
	return len(gone) > 0
}

// step is what a search does at an instruction.
type step uint8

const (
	onward step = iota
	stop        // this path needs no more looking at
	fail
)

type direction bool

const (
	forward  direction = true
	backward direction = false
)

// search visits the instructions on every path from or to start, and reports whether none failed.
func (s *slot) search(start *llvm.Instr, way direction, visit func(*llvm.Instr) step) bool {
	seen := map[int]bool{}
	var work []int
	scan := func(block int, instrs []*llvm.Instr) bool {
		order, next := slices.All(instrs), s.graph.Succs(block)
		if way == backward {
			order, next = slices.Backward(instrs), s.graph.Preds(block)
		}
		for _, in := range order {
			if outcome := visit(in); outcome != onward {
				return outcome == stop
			}
		}
		for _, b := range next {
			if !seen[b] && s.graph.Reachable(b) {
				seen[b], work = true, append(work, b)
			}
		}
		return true
	}
	instrs := start.Parent.Instrs
	rest := instrs[slices.Index(instrs, start)+1:]
	if way == backward {
		rest = instrs[:slices.Index(instrs, start)]
	}
	ok := scan(start.Parent.Index, rest)
	for ; ok && len(work) > 0; work = work[1:] {
		ok = scan(work[0], s.fn.Blocks[work[0]].Instrs)
	}
	return ok
}
