package llvm

import (
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics/internal/memory"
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
	theirs lane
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
func (p *pair) loans(from, to *interaction) []loan {
	if !p.relocates || len(from.options) != 1 {
		return nil
	}
	// Metadata about the slot says nothing of another range, and the callee's reads of that range are not atomic.
	if slices.ContainsFunc(to.instr.Metadata, func(md llvm.Attachment) bool { return slices.Contains(claimKinds, md.Kind) }) ||
		slices.ContainsFunc(p.src.touches, func(t touch) bool { return t.isAtomic() && !isOrdered(t.instr) }) {
		return nil
	}
	var all []loan
	for i, a := range from.args {
		if a.t == nil || !a.t.IsPointer() || a.copied != nil || to.args[i].copied != nil || a.captures != (llvm.Captures{}) || a.value.hasUndef() || to.args[i].value.hasUndef() {
			continue
		}
		ours, theirs := a.value[0], to.args[i].value[0]
		id, fixed := p.src.blockOf(ours).Uint64()
		slot := p.src.mem.Block(memory.ID(id))
		if !fixed || slot == nil || slot.Kind != memory.Stack || ours.bits == theirs.bits && p.src.blockOf(ours) == p.tgt.blockOf(theirs) {
			continue
		}
		start := p.tgt.pointer(theirs, a.t)
		start.Addr = p.b.Sub(start.Addr, p.b.Sub(p.src.pointer(ours, a.t).Addr, slot.Start))
		all = append(all, loan{i, slot, start, theirs, !p.src.reaches(from, from.before.memory, p.world.Term(slot.ID), llvm.Write).IsFalse()})
	}
	return all
}

func isLent(loans []loan, arg int) bool {
	return slices.ContainsFunc(loans, func(l loan) bool { return l.arg == arg })
}

func (p *pair) amongLent(loans []loan, id *smt.Term) *smt.Term {
	found := p.b.False()
	for _, l := range loans {
		found = p.b.Or(found, p.world.Is(id, l.slot.ID))
	}
	return found
}

// compareLoans checks that the callee would find each range as it finds the slot.
func (p *pair) compareLoans(cs *checks, loans []loan, from, to *interaction, k skolem) {
	b, w := p.b, p.world
	rest := *from
	rest.args = nil
	for i, a := range from.args {
		if !isLent(loans, i) {
			rest.args = append(rest.args, a)
		}
	}
	otherwise := func(id *smt.Term, mode llvm.ModRef) *smt.Term {
		return p.src.reaches(&rest, from.before.memory, id, mode)
	}
	for i, l := range loans {
		id, slot, a := w.BlockOf(l.start.Prov), w.Term(l.slot.ID), from.args[l.arg]
		fits := b.And(b.Not(l.theirs.poison), p.src.mem.Alive(from.before.memory, slot), p.tgt.mem.Alive(to.before.memory, id),
			p.tgt.mem.Holds(l.start, l.slot.Size, p.tgt.region(a.t)), p.tgt.mem.Aligned(l.start, p.statedAlign(l.slot)),
			b.Not(p.tgt.forbids(l.theirs.prov, uses{access: a.access})), b.Not(b.And(b.Bool(l.writes), p.tgt.mem.ReadOnly(id))))
		shared := b.Or(otherwise(slot, llvm.Read), otherwise(slot, llvm.Write), p.src.mem.Rights(from.before.memory, slot).Read,
			b.And(otherwise(id, llvm.Write), b.Not(p.tgt.mem.ReadOnly(id))), b.And(b.Bool(l.writes), otherwise(id, llvm.Read)))
		for _, other := range loans[:i] {
			same := w.Same(id, w.BlockOf(other.start.Prov))
			if other.slot == l.slot {
				shared = b.Or(shared, b.Not(b.And(same, b.Eq(l.start.Addr, other.start.Addr))))
			} else if l.writes || other.writes {
				shared = b.Or(shared, same)
			}
		}
		cs.add("target lends the callee memory that cannot stand in for the source's slot", b.And(fits, b.Not(shared)))
		at := memory.Pointer{Prov: w.Untagged(l.slot.ID), Addr: b.Add(l.slot.Start, k.addr)}
		seen := b.And(b.Ult(k.addr, l.slot.Size), p.src.sees(from, slot), b.Not(p.src.initializes(from, at)))
		p.compareBytes(cs, seen, at, memory.Pointer{Prov: l.start.Prov, Addr: b.Add(l.start.Addr, k.addr)},
			from.before.memory, to.before.memory, ", in memory at the "+to.what, anyUses)
	}
}

// statedAlign is a slot's alignment in the source, before pairing raised it.
func (p *pair) statedAlign(slot *memory.Block) uint64 {
	for in, s := range p.src.sites {
		if in.Op == llvm.OpAlloca && slices.ContainsFunc(s.instances, func(made *instance) bool { return made.id == slot.ID }) {
			return p.src.layout.AccessAlign(in)
		}
	}
	return slot.Align
}

// relocated returns an outcome that writes the target's ranges where o writes the source's slots.
func (p *pair) relocated(o *outcome, loans []loan) *outcome {
	if len(loans) == 0 {
		return o
	}
	moved := *o
	moved.effect = func(r *Run, before memory.State) memory.State {
		st := r.mem.Keep(o.effect(r, before), before, func(id *smt.Term) *smt.Term { return p.amongLent(loans, id) })
		for _, l := range loans {
			if l.writes {
				st = r.mem.Mirror(st, l.start, l.slot.Size, o.contents, l.slot.ID, !p.src.sees(o.of, p.world.Term(l.slot.ID)).IsTrue())
			}
		}
		return st
	}
	return &moved
}
