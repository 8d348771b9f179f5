package llvm

import (
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics"
	exec "github.com/assay-tv/assay/semantics/llvm"
	"github.com/assay-tv/assay/semantics/memory"
	"github.com/assay-tv/assay/smt"
)

// check is one condition of a comparison between the two sides.
type check struct {
	failure string
	holds   *smt.Term
	doubt   *smt.Term // if set: where this holds and the check fails, every failure may be spurious
	open    bool      // the check may be too strict; other failures stand
	reason  semantics.Reason
	probe   *probe // for a check of memory
}

// probe is a byte that is compared.
type probe struct {
	at, theirs memory.Pointer // in the source and in the target
	src, tgt   memory.State
}

type checks []check

func (cs *checks) add(failure string, holds *smt.Term) {
	if !holds.IsTrue() {
		*cs = append(*cs, check{failure: failure, holds: holds})
	}
}

// addDoubtful adds a check whose failure may be spurious where doubt holds.
func (cs *checks) addDoubtful(failure string, holds, doubt *smt.Term, reason string) {
	cs.addDoubtfulAs(failure, holds, doubt, semantics.Reason{Text: reason})
}

func (cs *checks) addDoubtfulAs(failure string, holds, doubt *smt.Term, reason semantics.Reason) {
	if !holds.IsTrue() {
		*cs = append(*cs, check{failure: failure, holds: holds, doubt: doubt, reason: reason})
	}
}

// addOpen adds a check that can stand in the way of a proof, but never refutes.
func (cs *checks) addOpen(reason string, holds *smt.Term) {
	if !holds.IsTrue() {
		*cs = append(*cs, check{failure: reason, holds: holds, open: true})
	}
}

func (cs checks) all(b *smt.Builder) *smt.Term {
	all := b.True()
	for _, c := range cs {
		all = b.And(all, c.holds)
	}
	return all
}

// requireAll makes obligations of checks, for where cond holds.
func (p *pair) requireAll(cond *smt.Term, cs checks) {
	for _, c := range cs {
		holds := p.B.Implies(cond, c.holds)
		if c.open {
			p.Unmodelled(p.B.Not(holds), c.failure)
			continue
		}
		if c.probe != nil && !holds.IsTrue() {
			p.probes = append(p.probes, failedProbe{*c.probe, p.B.Not(holds)})
		}
		p.require(c.failure, holds)
		if c.doubt != nil {
			p.ApproximateAs(c.reason.Cause, p.B.And(p.B.Not(holds), c.doubt), c.reason.Text)
		}
	}
}

// compareValues checks that each lane of to refines that of from. For
// pointers, u says what the receiver may do with them.
func (p *pair) compareValues(cs *checks, from, to exec.Value, where string, u exec.Uses) {
	b := p.B
	to = exec.Zip(from, to, func(s, t exec.Lane) exec.Lane { return p.asSeen(s, t, u) })
	for i, s := range from {
		p.observeBoth(s, to[i])
		cs.add("target is poison where the source is not"+where, b.Implies(to[i].Poison, s.Poison))
	}
	for i, s := range from {
		if s.Prov != nil {
			p.comparePointers(cs, b.Not(s.Poison), s, to[i], where, u)
			p.doubtNewLeak(cs, s.Poison, to[i], u)
		} else {
			cs.add("target's value differs from the source's"+where, b.Or(s.Poison, b.Eq(s.Bits, to[i].Bits)))
		}
	}
}

// doubtNewLeak covers a pointer that the target gives away, against its
// parameter's promise, where the source gives poison.
func (p *pair) doubtNewLeak(cs *checks, cond *smt.Term, to exec.Lane, u exec.Uses) {
	b := p.B
	cs.addOpen("the target gives away a pointer that it promises not to capture, and the LangRef does not say what that does",
		b.Not(b.And(cond, b.Not(to.Poison), p.tgt.Forbids(to.Prov, exec.Uses{Captures: u.Captures}))))
}

// comparePointers demands the same address and at least the same rights.
func (p *pair) comparePointers(cs *checks, cond *smt.Term, from, to exec.Lane, where string, u exec.Uses) {
	b, w := p.B, p.World
	s, t := w.BlockOf(from.Prov), w.BlockOf(to.Prov)
	sameBlock := w.Same(s, t)
	// Pairing local blocks is guesswork, and so is which of them an integer may lead to.
	doubt := b.And(b.Not(sameBlock), b.Or(w.Is(s, memory.Wild), w.Is(t, memory.Wild),
		b.And(w.IsLocal(s), b.Not(p.src.IsRestricted(s)), b.Not(w.Is(t, memory.Null)),
			b.Or(w.IsLocal(t), b.Bool(u.Captures.Other != llvm.CaptureAll || u.Access == llvm.NoAccess))),
		b.And(p.src.IsMergeable(s), p.tgt.IsConstant(t))))
	doubt = b.Or(doubt, p.src.Mem.Among(s, func(block *memory.Block) bool {
		other := p.tgt.Mem.Block(block.ID)
		return other != nil && (block.Kind != memory.Global && other.Size != block.Size ||
			block.Kind == memory.Heap && other.Align > block.Align)
	}))
	reason := semantics.Reason{Cause: semantics.UnpairedObjects, Text: "the two sides' pointers lead to objects that assay could not pair"}
	cs.addDoubtfulAs("target's value differs from the source's"+where,
		b.Implies(cond, b.Or(b.Eq(from.Bits, to.Bits), p.samePlace(from, to, u))), doubt, reason)
	enough := b.Or(sameBlock, w.Is(s, memory.Null))
	if bare := b.And(w.Is(t, memory.Wild), b.Not(w.IsLocal(s)), b.Not(enough)); !bare.IsFalse() && p.excerpt == nil {
		// A pointer that is made from an integer has no rights to an object that is not exposed.
		enough = b.Or(enough, b.And(bare, b.Or(b.IsZero(from.Bits), p.tgt.exposes(s))))
	}
	if from.Bits.Width() > 8 {
		// LLVM replaces a pointer that equals null by null, although that drops its provenance.
		enough = b.Or(enough, b.And(b.IsZero(from.Bits), w.Is(t, memory.Null)))
	}
	const failure = "target's pointer has the source's address but leads to another object"
	if from.Bits.Width() == 8 {
		bare := w.Is(t, memory.Null)
		cs.addOpen("the target holds an integer where the source may hold part of a pointer, and the LangRef does not say if that loses provenance",
			b.Implies(b.And(cond, bare), enough))
		enough = b.Or(enough, bare)
	}
	cs.addDoubtfulAs(failure+where, b.Implies(cond, enough), doubt, reason)
	cs.add("target promises something of a pointer that the source gives away freely"+where,
		b.Implies(cond, p.keepsUses(from.Prov, to.Prov, u)))
	if u.Access != llvm.NoAccess || u.Captures.Other&llvm.CaptureProvenance != 0 {
		cs.addOpen("the target gives away another copy of a pointer, though an attribute counts the writes through one of them",
			b.Not(b.And(cond, sameBlock, p.swapsCountedCopy(from.Prov, to.Prov))))
	}
}

// countsWrites reports whether a parameter of the target has one of some attributes that
// are about the writes through it, while other pointers may lead to the same bytes.
func (p *pair) countsWrites(param *llvm.Param, kinds ...llvm.AttrKind) bool {
	ours := p.src.Fn.Params[param.ID].Attrs
	return param.Typ.IsPointer() && slices.ContainsFunc(kinds, param.Attrs.Has) && !ours.Has(llvm.AttrNoAlias)
}

// swapsCountedCopy reports whether only one of two provenances comes from such a parameter.
func (p *pair) swapsCountedCopy(from, to *smt.Term) *smt.Term {
	b, swaps := p.B, p.B.False()
	for _, param := range p.tgt.Fn.Params {
		if from != to && p.countsWrites(param, llvm.AttrInitializes, llvm.AttrDeadOnReturn, llvm.AttrDeadOnUnwind) {
			swaps = b.Or(swaps, b.Ne(p.World.HasTag(from, exec.TagOf(param)), p.World.HasTag(to, exec.TagOf(param))))
		}
	}
	return swaps
}

// samePlace reports whether two pointers are alike to a receiver that may not
// look at their addresses: they have one offset in one of the function's own blocks.
func (p *pair) samePlace(from, to exec.Lane, u exec.Uses) *smt.Term {
	b, same := p.B, p.B.False()
	if !p.choosesPlaces || (u.Captures.Other|u.Captures.Ret) != llvm.CaptureNone || from.Bits.Width() != p.World.Width() {
		return same
	}
	for _, s := range p.src.Mem.Placed() {
		if t := p.tgt.Mem.Block(s.ID); t != nil && t.Align >= s.Align {
			same = b.Or(same, b.And(p.World.Is(p.src.BlockOf(from), s.ID), p.World.Is(p.tgt.BlockOf(to), s.ID),
				b.Eq(b.Sub(from.Bits, s.Start), b.Sub(to.Bits, t.Start))))
		}
	}
	return same
}

// readings lists the bytes of the source that are read together: first an arbitrary byte, and then each range
// in its block whose bytes may depend on one pick from undef. One pick must serve all the bytes of a reading.
func (p *pair) readings(st memory.State, arbitrary memory.Pointer) [][]memory.Pointer {
	id := p.World.BlockOf(arbitrary.Prov)
	isSkolem := func(v *smt.Term) bool { return slices.Contains(p.skolems, v) }
	ranges, complete := p.src.Mem.Linked(st, id, slices.ContainsFunc(smt.Vars(id), isSkolem))
	if !complete {
		exec.GiveUp("too many stores of values that may be undef; try --disable-undef-input")
	}
	return slices.Insert(ranges, 0, []memory.Pointer{arbitrary})
}

// byteAt returns a byte and its poison bits, with the picks that they were stored with.
func (r *run) byteAt(st memory.State, at memory.Pointer) exec.Value {
	c := r.Mem.Load(st, memory.Access{Pointer: at}, 1, true)
	return exec.Value{{Bits: c.Data, Poison: c.Poison, Prov: c.Prov}, r.Defined(c.Holes)}
}

// compareBytes checks that the target's bytes refine the source's in the block of an arbitrary byte.
// For each byte of the source, partner says when it counts and where the target has it.
func (p *pair) compareBytes(cs *checks, arbitrary memory.Pointer, partner func(memory.Pointer) (*smt.Term, memory.Pointer),
	src, tgt memory.State, where string, u exec.Uses) {
	for _, reading := range p.readings(src, arbitrary) {
		ours, theirs := p.src.NewUse(), p.tgt.NewUse()
		var shown exec.Value
		for _, from := range reading {
			cond, to := partner(from)
			if cond.IsFalse() || len(reading) > 1 && !p.src.byteAt(src, from).HasUndef() {
				continue
			}
			s, t, first := p.src.byteAt(src, from).Rewrite(ours), p.tgt.byteAt(tgt, to).Rewrite(theirs), len(*cs)
			p.compareByte(cs, cond, s[0], t[0], s[1].Bits, t[1].Bits, where, u)
			for i := first; i < len(*cs); i++ {
				if c := &(*cs)[i]; len(reading) > 1 && p.src.Mem.CopiesLinks {
					c.open, c.failure = true, "the LangRef does not say whether bytes that share a pick from undef still do after a copy"
				} else if from.Prov == to.Prov {
					c.probe = &probe{from, to, src, tgt}
				}
			}
			if len(reading) == 1 && p.excerpt != nil {
				cs.addOpen("the target stores a pointer in place of an integer", p.B.Not(p.B.And(cond, p.narrowsInteger(from, s[0], t[0]))))
				keeps := p.B.Not(p.B.And(cond, p.storesSetAgain(from, to, s[0], t[0])))
				cs.addOpen(storesSetAgainReason, keeps)
				p.keepsSets = append(p.keepsSets, keeps)
			}
			shown = append(shown, t...)
		}
		if len(reading) > 1 {
			p.readTogether = append(p.readTogether, shown)
		}
	}
}

// compareByte checks that t refines s. The holes are their poison bits.
func (p *pair) compareByte(cs *checks, cond *smt.Term, s, t exec.Lane, sHoles, tHoles *smt.Term, where string, u exec.Uses) {
	b := p.B
	t = p.asSeen(s, t, u)
	p.observeBoth(s, t)
	p.doubtNewLeak(cs, b.And(cond, s.Poison), t, u)
	cond = b.And(cond, b.Not(s.Poison))
	if !sHoles.IsConst() || !tHoles.IsConst() {
		tHoles = b.Ite(t.Poison, b.AllOnes(8), tHoles)
		t.Poison = b.False()
	}
	cs.add("target is poison where the source is not"+where, b.Implies(cond, b.And(b.Not(t.Poison), b.IsZero(b.And(tHoles, b.Not(sHoles))))))
	s.Bits, t.Bits = b.Or(s.Bits, sHoles), b.Or(t.Bits, sHoles)
	p.comparePointers(cs, cond, s, t, where, u)
}

// skolem is an arbitrary byte: one of the outside's, or an offset into any block. Comparing it compares
// all of memory. It is quantified after the source's early choices, so one pick of those must suit every byte.
type skolem struct{ id, addr *smt.Term }

func (p *pair) newSkolem() skolem {
	k := skolem{p.World.OutsideID("object"), p.B.Var("address", smt.BV(p.World.Width()))}
	p.skolems = append(p.skolems, smt.Vars(k.id, k.addr)...)
	return k
}

// anyByte returns the one skolem that obligations share. That loses nothing,
// because a counterexample needs only one of them to fail, at one byte.
func (p *pair) anyByte() skolem {
	if p.sharedByte.id == nil {
		p.sharedByte = p.newSkolem()
	}
	return p.sharedByte
}

// compareRange checks that the size bytes at to refine those at from, where these count.
func (p *pair) compareRange(cs *checks, k skolem, from, to memory.Pointer, size *smt.Term, counts func(memory.Pointer) *smt.Term,
	src, tgt memory.State, where string) {
	b := p.B
	p.compareBytes(cs, memory.Pointer{Prov: from.Prov, Addr: b.Add(from.Addr, k.addr)}, func(at memory.Pointer) (*smt.Term, memory.Pointer) {
		offset := b.Sub(at.Addr, from.Addr)
		return b.And(b.Ult(offset, size), counts(at)), memory.Pointer{Prov: to.Prov, Addr: b.Add(to.Addr, offset)}
	}, src, tgt, where, exec.AnyUses)
}

// compareMemory checks the blocks that are visible in the source.
func (p *pair) compareMemory(cs *checks, k skolem, src, tgt memory.State,
	visible func(memory.Pointer) *smt.Term, where string, u exec.Uses) {
	b, w := p.B, p.World
	if src == (memory.State{}) && tgt == src {
		return
	}
	places := []memory.Pointer{{Prov: w.Provenance(k.id, 0), Addr: k.addr}, {Prov: w.Untagged(memory.Hidden), Addr: k.addr}}
	for _, block := range p.src.Mem.Locals() {
		at := memory.Pointer{Prov: w.Untagged(block.ID), Addr: k.addr}
		if block.Start != nil {
			at.Addr = b.Add(block.Start, k.addr)
		}
		places = append(places, at)
	}
	for _, at := range places {
		id, seen := w.BlockOf(at.Prov), visible(at)
		if seen.IsFalse() {
			continue
		}
		hidden := id == w.Term(memory.Hidden)
		if !hidden && !p.compareBlocks(cs, seen, id, src, tgt, where) {
			continue
		}
		p.compareBytes(cs, at, func(at memory.Pointer) (*smt.Term, memory.Pointer) {
			counts := visible(at)
			if !hidden {
				counts = b.And(counts, p.src.Mem.Alive(src, w.BlockOf(at.Prov)))
			}
			if n, ok := id.Uint64(); ok && p.src.Mem.Block(memory.ID(n)) != nil && p.src.Mem.Block(memory.ID(n)).Size != nil {
				offset := b.Sub(at.Addr, p.src.Mem.Block(memory.ID(n)).Start)
				counts, at.Addr = b.And(counts, b.Ult(offset, p.src.Mem.Block(memory.ID(n)).Size)), b.Add(p.tgt.Mem.Block(memory.ID(n)).Start, offset)
			}
			return counts, at
		}, src, tgt, where, u)
	}
}

// compareBlocks checks a block's life and size, and reports whether the target has it.
func (p *pair) compareBlocks(cs *checks, seen, id *smt.Term, src, tgt memory.State, where string) bool {
	b := p.B
	ours, theirs := p.src.Mem.Alive(src, id), p.tgt.Mem.Alive(tgt, id)
	n, local := id.Uint64()
	if local && p.tgt.Mem.Block(memory.ID(n)) == nil {
		cs.addOpen("an object that escapes in the source has no counterpart in the target", b.Not(b.And(seen, ours)))
		return false
	}
	cs.add("an object is dead in the target that is alive in the source"+where, b.Implies(b.And(seen, ours), theirs))
	cs.add("target does not free an object that the source frees"+where, b.Implies(b.And(seen, theirs, p.src.Mem.OnHeap(id)), ours))
	if s := p.src.Mem.Block(memory.ID(n)); local && s.Size != nil {
		t := p.tgt.Mem.Block(s.ID)
		cs.add("an object is smaller in the target"+where, b.Implies(b.And(seen, ours), b.And(b.Bool(s.Kind == t.Kind), b.Ule(s.Size, t.Size))))
		cs.add("an object comes from another allocator in the target"+where, b.Implies(b.And(seen, ours), p.sameAllocator(s.ID)))
	}
	return true
}

// compareExits checks the result and the memory that the caller finds after a return or an unwind.
func (p *pair) compareExits(from, to exec.Arrival, deadAttr llvm.AttrKind) {
	b, r := p.B, p.src
	both := b.And(from.Path.Cond, to.Path.Cond)
	if both.IsFalse() {
		return
	}
	var cs checks
	p.compareValues(&cs, from.Values[0], to.Values[0], "", exec.Uses{Captures: llvm.Captures{Ret: llvm.CaptureAll}})
	p.compareMemory(&cs, p.anyByte(), from.Memory, to.Memory, r.VisibleAtExit(from, deadAttr), ", in memory at the end",
		exec.Uses{Captures: llvm.Captures{Other: llvm.CaptureAll}})
	cs.addOpen(leakReason, p.B.Not(p.leaksMore(from.Memory, to.Memory)))
	p.requireAll(both, cs)
}

// requireDeadWrites keeps the target from writing, through a parameter whose bytes are dead at an exit, one that
// is not dead in the source. It does not ask for an exit, which an iteration of a loop need not lead to.
func (p *pair) requireDeadWrites() {
	b := p.B
	for _, param := range p.tgt.Fn.Params {
		for _, attr := range []llvm.AttrKind{llvm.AttrDeadOnReturn, llvm.AttrDeadOnUnwind} {
			if !p.countsWrites(param, attr) || attr == llvm.AttrDeadOnUnwind && len(p.tgt.Unwinds) == 0 {
				continue
			}
			writes := func(t exec.Touch) *smt.Term {
				return b.And(b.Bool(t.Mode&llvm.Write != 0), t.Cond, p.World.HasTag(t.Prov, exec.TagOf(param)))
			}
			for _, t := range p.tgt.Touches {
				if writes(t).IsFalse() {
					continue
				}
				each := p.anyByteOf(t)
				dead := p.src.DeadAtExit(each.Pointer, attr)
				for _, s := range p.src.Touches {
					dead = b.Or(dead, b.And(writes(s), p.Overlaps(s, each)))
				}
				p.Unmodelled(b.And(writes(t), b.Not(dead)),
					"the target writes through a "+attr.String()+" parameter what the source writes in another way")
			}
		}
	}
}
