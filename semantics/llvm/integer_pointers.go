package llvm

import (
	"maps"
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/smt"
)

// The target's callees are given the rights that the source's have. So the target must not
// let an address out, as ptrtoaddr does, without the exposure that ptrtoint adds to it.

const lostExposureReason = "the target takes an address without exposing it, where the source may expose it"

// mayLoadPointerAsInteger reports whether a function loads an integer that is as wide as a pointer, which exposes one that lies there.
func mayLoadPointerAsInteger(f *llvm.Function) bool {
	return f.HasInstr(func(in *llvm.Instr) bool {
		return in.Op == llvm.OpLoad && in.Typ.Scalar().IsInt() && in.Typ.Scalar().Bits >= f.Parent.Layout.PointerBits(0)
	})
}

// requireExposures compares the objects that the two sides have exposed, at each interaction and at the end.
func (p *pair) requireExposures() {
	b := p.b
	if p.tgt.contents.ops[llvm.OpPtrToAddr] > p.src.contents.ops[llvm.OpPtrToAddr] && mayLoadPointerAsInteger(p.src.fn) {
		p.unmodelled(b.True(), lostExposureReason)
	}
	// Every object of the outside counts as exposed, which it need not be unless the source or the target shows it.
	if !mayLoadPointerAsInteger(p.tgt.fn) {
		for _, t := range p.tgt.bareAccesses {
			shown := p.world.IsLocal(t.id)
			for _, e := range p.tgt.exposures {
				shown = b.Or(shown, b.And(e.cond, p.world.Same(e.id, t.id)))
			}
			for _, s := range p.src.bareAccesses {
				// A call in between may be what makes the object.
				shown = b.Or(shown, b.And(s.cond, p.world.Same(s.id, t.id), b.Ule(s.events, t.events)))
			}
			p.unmodelled(b.And(t.cond, b.Not(shown)), "the target accesses through an integer an object that may not be exposed")
		}
	}
	for _, e := range p.src.exposures {
		exposedBy := func(step int) *smt.Term {
			found := b.False()
			for _, theirs := range p.tgt.exposures {
				if theirs.step <= step {
					found = b.Or(found, b.And(theirs.cond, p.world.Same(e.id, theirs.id)))
				}
			}
			return found
		}
		dropped := b.And(e.cond, b.Not(exposedBy(len(p.tgt.steps))))
		for _, c := range p.src.interactions {
			if c.step >= e.step && c.memory[llvm.OtherMem] != llvm.NoAccess {
				p.approximate(b.And(dropped, c.before.path.cond, p.world.IsLocal(e.id)), "a callee may or may not reach an object that only the source exposes")
			}
		}

		revealed := b.False()
		for _, id := range p.tgt.revealed {
			revealed = b.Or(revealed, p.world.Same(e.id, id))
		}
		if !e.needed || revealed.IsFalse() {
			continue
		}
		lost := dropped
		for _, m := range p.matches {
			if m.from.step >= e.step {
				lost = b.Or(lost, b.And(e.cond, m.chosen, b.Not(exposedBy(m.to.step))))
			}
		}
		p.unmodelled(b.And(revealed, lost), lostExposureReason)
	}
}

// excuseRoundTrips lets the target make a stray access of the source through the
// original pointer, since LLVM folds inttoptr(ptrtoint p) to p.
func (p *pair) excuseRoundTrips() {
	b := p.b
	for _, s := range p.src.strays {
		folded := b.False()
		for _, t := range p.tgt.touches {
			folded = b.Or(folded, b.And(t.cond, b.Eq(t.Addr, s.at.Addr), p.world.Same(p.world.BlockOf(t.Prov), p.world.BlockOf(s.at.Prov))))
		}
		if cond := b.And(s.cond, folded); !cond.IsFalse() {
			p.src.hazards = append(p.src.hazards, hazard{cond, "the access is out of bounds", -1})
		}
	}
}

// requireOneAddressSpace covers equal integers as addresses in two address spaces. The model finds
// the same bytes in both, but whether they overlap is up to the target machine.
func (p *pair) requireOneAddressSpace() {
	const reason = "pointers made from integers are used in several address spaces, whose overlap depends on the target machine"
	earlier, used := p.b.False(), map[uint32]*smt.Term{}
	for _, a := range slices.Concat(p.src.bareAccesses, p.tgt.bareAccesses) {
		used[a.space] = p.b.Or(p.orFalse(used[a.space]), a.cond)
	}
	for _, space := range slices.Sorted(maps.Keys(used)) {
		both := p.b.And(earlier, used[space])
		p.approximate(both, reason)
		p.unmodelled(both, reason)
		earlier = p.b.Or(earlier, used[space])
	}
}
