package arcmotion

import (
	"slices"

	"github.com/assay-tv/assay/ir"
	"github.com/assay-tv/assay/ir/sil"
	"github.com/assay-tv/assay/transforms/internal/ossa"
	"github.com/assay-tv/assay/transforms/internal/rc"
	"github.com/assay-tv/assay/transforms/internal/siledit"
)

// sinkRetains delays each retain of an identity until something may free or count
// the object. A retain enters a block only if every predecessor brings one.
func sinkRetains(m *motion) {
	h, key := m.Held, m.key
	out := make([]*sil.Instr, len(h.F.Blocks)) // the retain that is still pending at a block's end
	entered := make([]bool, len(h.F.Blocks))
	for _, i := range h.Graph.Order() {
		b := h.F.Blocks[i]
		pending := pendingFromAll(h, b, out)
		entered[i] = pending != nil
		if len(h.In(key, b)) == 0 {
			pending = nil // the enum has no payload here
		}
		for _, in := range b.Instrs {
			if pending != nil {
				m.span = append(m.span, in)
			} else if !rc.IsRetain(in) {
				continue
			}
			same := m.concerns(in) && len(h.In(key, b)) > 0 && h.Same(in.Args[0], key, b)
			isNext := same && rc.IsRetain(in) && in.Op != sil.OpCopyValue
			switch {
			case pending == nil:
			case same && rc.IsRelease(in):
				m.lift(in)
				pending = nil
			case isNext || stopsRetain(h, in, key):
				m.before(in, pending)
				pending = nil
			}
			if isNext {
				m.lift(in)
				pending = in
			}
		}
		out[i] = pending
	}
	for i, pending := range out {
		// A block with several successors is their only predecessor, so they took the retain.
		if succs := h.Graph.Succs(i); pending != nil && len(succs) == 1 && !entered[succs[0]] {
			m.before(h.F.Blocks[i].Terminator(), pending)
		}
	}
}

// pendingFromAll returns a retain that can stand for those pending on all edges into b, or nil.
func pendingFromAll(h *rc.Held, b *sil.Block, out []*sil.Instr) *sil.Instr {
	var chosen *sil.Instr
	preds := h.Graph.Preds(b.Index)
	for _, p := range preds {
		if out[p] == nil {
			return nil
		}
		if len(preds) == 1 || isAvailable(h, out[p].Args[0], b) && slices.Equal(h.Of(out[p].Args[0]), h.Of(out[preds[0]].Args[0])) {
			chosen = out[p]
		}
	}
	return chosen
}

func stopsRetain(h *rc.Held, in *sil.Instr, key rc.Key) bool {
	if in == in.Block.Terminator() {
		if len(in.Targets) == 0 || len(in.Targets) > 1 && hasSharedSuccessor(h.Graph, in) {
			return true
		}
	}
	handsOver := false
	rc.Transfers(h.F, in, func(v sil.Value, delta int) {
		handsOver = handsOver || delta < 0 && slices.ContainsFunc(h.Of(v), func(x rc.Leaf) bool { return slices.Contains(key, x) })
	})
	passesOn := in.Op == sil.OpBr && slices.ContainsFunc(in.Args, func(v sil.Value) bool { return len(h.Of(v)) > 0 })
	return handsOver || passesOn || rc.ChecksUniqueness(in) || h.MayFree(in, key)
}

func hasSharedSuccessor(g *ir.Graph, term *sil.Instr) bool {
	return slices.ContainsFunc(term.Targets, func(t sil.Target) bool { return len(g.Preds(t.Block.Index)) > 1 })
}

// sinkCopies moves each copy_value down to its first use, and into the branches that use it.
func sinkCopies(m *sil.Module, f *sil.Function) {
	var todo []sil.Value
	for next := 0; next < len(f.Values) || len(todo) > 0; {
		for ; next < len(f.Values); next++ { // copies made on the way get their turn too
			if v := sil.Value(next); f.Def(v) != nil && f.Def(v).Op == sil.OpCopyValue && !f.IsNoCopy(f.TypeOf(v)) {
				todo = append(todo, v)
			}
		}
		todo = sinkTogether(m, f, todo)
	}
}

// sinkTogether moves the copies that are out of each other's way, and returns the others.
// If the verifier objects, it finds the culprit by halving.
func sinkTogether(m *sil.Module, f *sil.Function, copies []sil.Value) (waiting []sil.Value) {
	changed := false
	accepted := len(copies) > 0 && siledit.Try(f, func(f *sil.Function) bool {
		s := &copySinker{m, siledit.Edit(f), f.Lifetimes(), f.Graph(), map[*sil.Instr]bool{}}
		waiting = slices.DeleteFunc(slices.Clone(copies), func(v sil.Value) bool { return f.Def(v) == nil || s.sink(f.Def(v)) })
		changed = s.Commit()
		return changed
	})
	switch half := len(copies) / 2; {
	case accepted || !changed:
		return waiting
	case half > 0:
		return slices.Concat(sinkTogether(m, f, copies[:half]), sinkTogether(m, f, copies[half:]))
	}
	return nil
}

type copySinker struct {
	module *sil.Module
	*siledit.Editor
	life    *sil.Lifetimes
	graph   *ir.Graph
	claimed map[*sil.Instr]bool // by earlier moves
}

// sink moves a copy if it can go anywhere, and reports false if it has to wait for an earlier move.
func (s *copySinker) sink(c *sil.Instr) bool {
	if s.claimed[c] {
		return false
	}
	v, instrs := c.Results[0], c.Block.Instrs
	uses, rest := s.life.Uses(v), instrs[slices.Index(instrs, c)+1:]
	stop := slices.IndexFunc(rest, func(in *sil.Instr) bool {
		for i, w := range in.Args {
			if w == v || s.life.Ends(sil.Operand{Instr: in, Index: i}) {
				return true
			}
		}
		return rc.ChecksUniqueness(in) || rc.Effect(s.module, s.F, in)&sil.EffectDestroy != 0
	})
	last := stop
	if stop < 0 {
		last = len(rest) - 1
	}
	touched := slices.Concat(rest[:last+1], ossa.Users(uses), []*sil.Instr{c})
	if slices.ContainsFunc(touched, func(in *sil.Instr) bool { return s.claimed[in] }) {
		return false
	}
	switch {
	case stop >= 0 && rest[stop].Op == sil.OpDestroyValue && len(uses) == 1 && rest[stop].Args[0] == v:
		s.Remove(c, rest[stop])
	case stop < 0 && sinkIntoBranches(s.Editor, s.graph, c, uses):
		s.Remove(c)
	case last == 0:
		return true
	default:
		s.Remove(c)
		s.Before(rest[last], c.Clone())
	}
	for _, in := range touched {
		s.claimed[in] = true
	}
	return true
}

// sinkIntoBranches gives each successor its own copy, if each use lies under one
// of them and all but one of the copies would be destroyed unused.
func sinkIntoBranches(e *siledit.Editor, g *ir.Graph, c *sil.Instr, uses []sil.Operand) bool {
	term := c.Block.Terminator()
	if len(term.Targets) < 2 || hasSharedSuccessor(g, term) {
		return false
	}
	under, needed := make([][]sil.Operand, len(term.Targets)), 0
	for _, u := range uses {
		i := slices.IndexFunc(term.Targets, func(t sil.Target) bool { return g.Dominates(t.Block.Index, u.Instr.Block.Index) })
		if i < 0 {
			return false
		}
		under[i] = append(under[i], u)
	}
	isIdle := func(i int) bool {
		return len(under[i]) == 1 && under[i][0].Instr.Op == sil.OpDestroyValue && under[i][0].Instr == term.Targets[i].Block.Instrs[0]
	}
	for i := range under {
		if !isIdle(i) {
			needed++
		}
	}
	if needed > 1 {
		return false
	}
	for i, t := range term.Targets {
		if isIdle(i) {
			e.Remove(under[i][0].Instr)
			continue
		}
		moved, v := siledit.Like(e.F, sil.OpCopyValue, c.Args[0])
		e.AtStart(t.Block, moved)
		for _, u := range under[i] {
			u.Instr.Args[u.Index] = v
		}
	}
	return true
}
