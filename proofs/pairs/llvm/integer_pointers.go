package llvm

import (
	"maps"
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	exec "github.com/assay-tv/assay/semantics/llvm"
	"github.com/assay-tv/assay/semantics/memory"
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

// exposes reports whether the run has exposed an object so far, by a cast or by loading a pointer to it as an integer.
func (r *run) exposes(id *smt.Term) *smt.Term {
	b, found := r.B, r.B.False()
	for _, e := range r.Exposures {
		found = b.Or(found, b.And(e.Cond, r.World.Same(e.ID, id)))
	}
	for _, t := range r.Touches {
		if loaded := t.AccessedType(); r.Contents.Has(llvm.OpIntToPtr) && t.Mode == llvm.Read && loaded != nil && loaded.IsInt() {
			held := r.Settled(r.Mem.Load(t.Before, t.Access, 1, true).Prov)
			found = b.Or(found, b.And(t.Cond, r.World.Same(r.World.BlockOf(held), id)))
		}
	}
	return found
}

// requireExposures compares the objects that the two sides have exposed, at each interaction and at the end.
func (p *pair) requireExposures() {
	b := p.B
	if p.tgt.Contents.Ops[llvm.OpPtrToAddr] > p.src.Contents.Ops[llvm.OpPtrToAddr] && mayLoadPointerAsInteger(p.src.Fn) {
		p.Unmodelled(b.True(), lostExposureReason)
	}
	// Every object of the outside counts as exposed, which it need not be unless the source or the target shows it.
	for _, t := range p.tgt.BareAccesses {
		// An excerpt knows nothing of what was exposed before it, and its prelude has casts that the real target may not.
		shown := b.And(b.Bool(p.excerpt == nil), b.Or(p.World.IsLocal(t.ID), p.tgt.exposes(t.ID)))
		for _, s := range p.src.BareAccesses {
			// A call in between may be what makes the object.
			shown = b.Or(shown, b.And(s.Cond, p.World.Same(s.ID, t.ID), b.Ule(s.Events, t.Events)))
		}
		p.Unmodelled(b.And(t.Cond, b.Not(shown)), "the target accesses through an integer an object that may not be exposed")
	}
	for _, e := range p.src.Exposures {
		exposedBy := func(step int) *smt.Term {
			found := b.False()
			for _, theirs := range p.tgt.Exposures {
				if theirs.Step <= step {
					found = b.Or(found, b.And(theirs.Cond, p.World.Same(e.ID, theirs.ID)))
				}
			}
			return found
		}
		dropped := b.And(e.Cond, b.Not(exposedBy(len(p.tgt.Steps))))
		for _, c := range p.src.Interactions {
			if c.Step >= e.Step && c.Memory[llvm.OtherMem] != llvm.NoAccess {
				p.Approximate(b.And(dropped, c.Before.Path.Cond, p.World.IsLocal(e.ID)),
					"a callee may or may not reach an object that only the source exposes")
			}
		}

		// A call passes the source's exposure on to the target, which must not rest on that.
		needed := b.False()
		for _, t := range p.tgt.BareAccesses {
			needed = b.Or(needed, b.And(t.Cond, p.World.Same(e.ID, t.ID), b.Not(exposedBy(t.Step))))
		}
		for _, addr := range p.tgt.Mem.Resolved {
			at := memory.Pointer{Prov: p.World.Provenance(e.ID, 0), Addr: addr}
			needed = b.Or(needed, b.And(dropped, p.src.Mem.Holds(at, p.World.Address(0), memory.Region{Bits: p.World.Width()})))
		}
		p.Unmodelled(b.And(e.Cond, p.World.IsLocal(e.ID), needed), "the target reaches through an integer an object that only the source may have exposed")

		revealed := b.False()
		for _, id := range p.tgt.Revealed {
			revealed = b.Or(revealed, p.World.Same(e.ID, id))
		}
		if !e.Needed || revealed.IsFalse() {
			continue
		}
		lost := dropped
		for _, m := range p.matches {
			if m.from.Step >= e.Step {
				lost = b.Or(lost, b.And(e.Cond, m.chosen, b.Not(exposedBy(m.to.Step))))
			}
		}
		p.Unmodelled(b.And(revealed, lost), lostExposureReason)
	}
}

// excuseRoundTrips lets the target make a stray access of the source through the
// original pointer, since LLVM folds inttoptr(ptrtoint p) to p.
func (p *pair) excuseRoundTrips() {
	b := p.B
	for _, s := range p.src.Strays {
		folded := b.False()
		for _, t := range p.tgt.Touches {
			folded = b.Or(folded, b.And(t.Cond, b.Eq(t.Addr, s.At.Addr), p.World.Same(p.World.BlockOf(t.Prov), p.World.BlockOf(s.At.Prov))))
		}
		if cond := b.And(s.Cond, folded); !cond.IsFalse() {
			p.src.UBConditions = append(p.src.UBConditions, exec.UBCondition{Cond: cond, Reason: "the access is out of bounds", Step: -1})
		}
	}
}

// doubtBareSteps covers a pointer that is made from an integer. Each inbounds step and each access finds its object anew here,
// so two may cross into a neighbour where one cannot. LLVM merges them, and the LangRef does not say which object counts.
func (p *pair) doubtBareSteps() {
	b, kept, broken := p.B, p.B.False(), p.B.False()
	for _, s := range p.src.BareSteps {
		kept = b.Or(kept, b.And(s.Cond, b.Not(s.Poison)))
	}
	for _, t := range p.tgt.BareSteps {
		broken = b.Or(broken, b.And(t.Cond, t.Poison))
	}
	p.Approximate(b.And(kept, broken), "the LangRef does not say which object inbounds keeps a pointer in that is made from an integer")

	several := b.False()
	for i, s := range p.src.BareAccesses {
		for _, earlier := range p.src.BareAccesses[:i] {
			several = b.Or(several, b.And(s.Cond, earlier.Cond, b.Not(p.World.Same(s.ID, earlier.ID))))
		}
	}
	if !several.IsFalse() {
		p.Approximate(b.And(several, p.tgt.Undefined()), "the LangRef does not say whether one integer may lead to several objects")
	}
}

// requireOneAddressSpace covers equal integers as addresses in two address spaces. The model finds
// the same bytes in both, but whether they overlap is up to the target machine.
func (p *pair) requireOneAddressSpace() {
	const reason = "pointers made from integers are used in several address spaces, whose overlap depends on the target machine"
	earlier, used := p.B.False(), map[uint32]*smt.Term{}
	for _, a := range slices.Concat(p.src.BareAccesses, p.tgt.BareAccesses) {
		used[a.Space] = p.B.Or(p.OrFalse(used[a.Space]), a.Cond)
	}
	for _, space := range slices.Sorted(maps.Keys(used)) {
		both := p.B.And(earlier, used[space])
		p.Approximate(both, reason)
		p.Unmodelled(both, reason)
		earlier = p.B.Or(earlier, used[space])
	}
}
