package llvm

import (
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	exec "github.com/assay-tv/assay/semantics/llvm"
	"github.com/assay-tv/assay/semantics/memory"
	"github.com/assay-tv/assay/smt"
)

// A callee that borrows a stack slot, and may not capture it, cannot tell where
// the slot lies. So the target may lend it any range that holds the same bytes
// and that the callee has no other way to reach. That is how a call comes to
// write straight into the destination of a copy, or to read a constant itself.

// loan is a slot of the source and the range that the target lends in its place.
type loan struct {
	arg    int
	slot   *memory.Block
	start  memory.Pointer // of the target's range
	theirs exec.Lane
	writes bool
}

// lendsSlots reports whether f has both an alloca and a call that could borrow it.
func lendsSlots(f *llvm.Function) bool {
	allocates := slices.ContainsFunc(f.Params, func(p *llvm.Param) bool { return p.Attrs.Has(llvm.AttrByVal) })
	calls := false
	for in := range f.Instrs() {
		allocates, calls = allocates || in.Op == llvm.OpAlloca, calls || in.Call != nil
	}
	return allocates && calls
}

// loans lists the arguments of a call that the target has moved.
func (p *pair) loans(from, to *exec.Interaction) []loan {
	if !p.relocates || len(from.Options) != 1 {
		return nil
	}
	// Metadata about the slot says nothing of another range, and the callee's reads of that range are not atomic.
	if slices.ContainsFunc(to.Instr.Metadata, func(md llvm.Attachment) bool { return slices.Contains(exec.AssertionKinds, md.Kind) }) ||
		slices.ContainsFunc(p.src.Touches, func(t exec.Touch) bool { return t.IsAtomic() && !exec.IsOrdered(t.Instr) }) {
		return nil
	}
	var all []loan
	for i, a := range from.Args {
		if a.Type == nil || !a.Type.IsPointer() || a.Copied != nil || to.Args[i].Copied != nil ||
			a.Captures != (llvm.Captures{}) || a.Value.HasUndef() || to.Args[i].Value.HasUndef() {
			continue
		}
		ours, theirs := a.Value[0], to.Args[i].Value[0]
		id, fixed := p.src.BlockOf(ours).Uint64()
		slot := p.src.Mem.Block(memory.ID(id))
		if !fixed || slot == nil || slot.Kind != memory.Stack || ours.Bits == theirs.Bits && p.src.BlockOf(ours) == p.tgt.BlockOf(theirs) {
			continue
		}
		start := p.tgt.Pointer(theirs, a.Type)
		start.Addr = p.B.Sub(start.Addr, p.B.Sub(p.src.Pointer(ours, a.Type).Addr, slot.Start))
		all = append(all, loan{i, slot, start, theirs, !p.src.Reaches(from, from.Before.Memory, p.World.Term(slot.ID), llvm.Write).IsFalse()})
	}
	return all
}

func isLent(loans []loan, arg int) bool {
	return slices.ContainsFunc(loans, func(l loan) bool { return l.arg == arg })
}

func (p *pair) amongLent(loans []loan, id *smt.Term) *smt.Term {
	found := p.B.False()
	for _, l := range loans {
		found = p.B.Or(found, p.World.Is(id, l.slot.ID))
	}
	return found
}

// compareLoans checks that the callee would find each range as it finds the slot.
func (p *pair) compareLoans(cs *checks, loans []loan, from, to *exec.Interaction, k skolem) {
	b, w := p.B, p.World
	rest := *from
	rest.Args = nil
	for i, a := range from.Args {
		if !isLent(loans, i) {
			rest.Args = append(rest.Args, a)
		}
	}
	otherwise := func(id *smt.Term, mode llvm.ModRef) *smt.Term {
		return p.src.Reaches(&rest, from.Before.Memory, id, mode)
	}
	for i, l := range loans {
		id, slot, a := w.BlockOf(l.start.Prov), w.Term(l.slot.ID), from.Args[l.arg]
		fits := b.And(b.Not(l.theirs.Poison), p.src.Mem.Alive(from.Before.Memory, slot), p.tgt.Mem.Alive(to.Before.Memory, id),
			p.tgt.Mem.Holds(l.start, l.slot.Size, p.tgt.Region(a.Type)), p.tgt.Mem.Aligned(l.start, p.statedAlign(l.slot)),
			b.Not(p.tgt.Forbids(l.theirs.Prov, exec.Uses{Access: a.Access})), b.Not(b.And(b.Bool(l.writes), p.tgt.Mem.ReadOnly(id))))
		shared := b.Or(otherwise(slot, llvm.Read), otherwise(slot, llvm.Write), p.src.Mem.Rights(from.Before.Memory, slot).Read,
			b.And(otherwise(id, llvm.Write), b.Not(p.tgt.Mem.ReadOnly(id))), b.And(b.Bool(l.writes), otherwise(id, llvm.Read)))
		for _, other := range loans[:i] {
			same := w.Same(id, w.BlockOf(other.start.Prov))
			if other.slot == l.slot {
				shared = b.Or(shared, b.Not(b.And(same, b.Eq(l.start.Addr, other.start.Addr))))
			} else if l.writes || other.writes {
				shared = b.Or(shared, same)
			}
		}
		cs.add("target lends the callee memory that cannot stand in for the source's slot", b.And(fits, b.Not(shared)))
		seen := func(at memory.Pointer) *smt.Term {
			return b.And(p.src.Sees(from, slot), b.Not(p.src.Initializes(from, at)))
		}
		p.compareRange(cs, k, p.src.Mem.Base(l.slot), l.start, l.slot.Size, seen, from.Before.Memory, to.Before.Memory, ", in memory at the "+to.What)
	}
}

// statedAlign is a slot's alignment in the source, before pairing raised it.
func (p *pair) statedAlign(slot *memory.Block) uint64 {
	for in, s := range p.src.sites {
		if in.Op == llvm.OpAlloca && slices.ContainsFunc(s.instances, func(made *exec.Object) bool { return made.ID == slot.ID }) {
			return p.src.Layout.AccessAlign(in)
		}
	}
	return slot.Align
}

// relocated returns an outcome that writes the target's ranges where o writes the source's slots.
func (p *pair) relocated(o *exec.Outcome, loans []loan) *exec.Outcome {
	if len(loans) == 0 {
		return o
	}
	moved := *o
	moved.Effect = func(r *exec.Run, before memory.State) memory.State {
		st := r.Mem.Keep(o.Effect(r, before), before, func(id *smt.Term) *smt.Term { return p.amongLent(loans, id) })
		for _, l := range loans {
			if l.writes {
				st = r.Mem.Mirror(st, l.start, l.slot.Size, o.Contents, l.slot.ID, !p.src.Sees(o.Of, p.World.Term(l.slot.ID)).IsTrue())
			}
		}
		return st
	}
	return &moved
}
