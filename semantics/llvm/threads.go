package llvm

import (
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics/internal/callsite"
	"github.com/assay-tv/assay/semantics/internal/memory"
	"github.com/assay-tv/assay/smt"
)

// Other threads exist (LLVM's Atomics guide, "Optimization outside atomic").
//
// A synchronisation point is an event at which another thread may take over
// memory or hand it back: an acquire or release operation, or a call that may
// hold one. The points divide a run into epochs. Within an epoch, other threads
// may use every shared byte that the source does not write, so the target may
// not write it either, even to put back what was there.

// maySynchronise is synchronises for an instruction of the source that has not been executed.
func (p *pair) maySynchronise(in *llvm.Instr) bool {
	if in.Call == nil {
		return p.ordersMemory(in)
	}
	known := promisesOf(in.Call.Attrs)
	if f := callsite.Callee(in); f != nil && len(in.Call.Bundles) == 0 {
		known = known.and(promisesOf(f.Attrs))
	}
	return !p.src.isModelledCall(in) && known.memory[llvm.OtherMem]&llvm.Write != 0 && !known.has(noSync)
}

// requireRaceFreedom checks that the target's accesses race with no thread that the source's do not.
func (p *pair) requireRaceFreedom() {
	p.requireAtomicity()
	synchronises := slices.ContainsFunc(p.src.interactions, p.synchronises)
	mayEscape, races := memoized(p.mayEscape), p.b.False()
	for _, t := range p.tgt.touches {
		if t.mode&llvm.Write == 0 || t.instr != nil && isOrdered(t.instr) || p.repeatsWrite(t) {
			continue
		}
		id := p.world.BlockOf(t.Prov)
		exposed := p.tgt.isCallers(id)
		if synchronises || t.isAtomic() {
			exposed = p.b.Or(exposed, p.tgt.mem.Among(id, func(block *memory.Block) bool { return mayEscape(p.world.Term(block.ID)).IsTrue() }))
		}
		if exposed = p.b.And(t.cond, exposed, p.b.Not(p.isPrivateCopy(id, mayEscape))); !exposed.IsFalse() {
			races = p.b.Or(races, p.justifyWrite(t, exposed))
		}
	}
	if synchronises {
		p.requireTimelyReads(mayEscape)
	}
	p.approximate(p.b.And(p.usesAtomics, p.b.Not(races)), atomicsReason)
}

// requireTimelyReads keeps a read of an object that a monotonic write publishes from sinking below
// the release before that write. The receiver's stores would no longer come after it.
func (p *pair) requireTimelyReads(mayEscape func(*smt.Term) *smt.Term) {
	b := p.b
	if !slices.ContainsFunc(p.src.touches, func(s touch) bool {
		return s.mode&llvm.Write != 0 && s.isAtomic() && s.instr.Ordering <= llvm.Monotonic
	}) {
		return
	}
	for _, t := range p.tgt.touches {
		id := p.world.BlockOf(t.Prov)
		late := b.And(t.cond, b.Bool(t.mode == llvm.Read), b.NonZero(t.epoch), p.tgt.mem.Among(id, func(block *memory.Block) bool {
			return block.Kind != memory.Global && mayEscape(p.world.Term(block.ID)).IsTrue()
		}))
		for _, s := range p.src.touches {
			if !late.IsFalse() {
				late = b.And(late, b.Not(b.And(s.cond, b.Ule(t.epoch, s.epoch), p.overlaps(s, p.inSource(p.anyByteOf(t))))))
			}
		}
		p.unmodelled(late, "the target reads an object after a release that the source's reads come before")
	}
}

// isPrivateCopy reports whether a block is that of a byval parameter which never escapes.
func (p *pair) isPrivateCopy(id *smt.Term, mayEscape func(*smt.Term) *smt.Term) *smt.Term {
	return p.tgt.mem.Among(id, func(block *memory.Block) bool {
		return slices.Contains(p.tgt.copies, block.ID) && mayEscape(p.world.Term(block.ID)).IsFalse()
	})
}

// mayEscape is the constant true if the outside can get at a local block on some path of the source.
// It looks at no condition, so that it also holds for the rounds of a loop that an induction leaves out.
func (p *pair) mayEscape(id *smt.Term) *smt.Term {
	r := p.src
	for _, c := range r.interactions {
		if !r.mem.Rights(c.outcome.effect(r.Run, c.before.memory), id).Read.IsFalse() || !p.givesAway(c, id).IsFalse() {
			return p.b.True()
		}
	}
	for _, end := range slices.Concat(r.returns, r.unwinds) {
		if !r.visibleAtExit(end, llvm.AttrDeadOnReturn)(memory.Pointer{Prov: p.world.Provenance(id, 0), Addr: p.anyByte().addr}).IsFalse() {
			return p.b.True()
		}
	}
	if p.cutsLoops() {
		for _, c := range p.induction.cuts {
			if n, _ := id.Uint64(); c.allocates || slices.Contains(c.escapes[source], memory.ID(n)) {
				return p.b.True()
			}
		}
	}
	return p.b.False()
}

// givesAway reports whether a pointer to a block lies in shared memory at an atomic operation, where another thread may find it.
func (p *pair) givesAway(c *interaction, id *smt.Term) *smt.Term {
	if c.instr.Ordering == llvm.NotAtomic {
		return p.b.False()
	}
	return p.src.mem.Rights(p.src.leaked(c.before.memory), id).Read
}

// repeatsWrite reports whether the source plainly makes a plain write of the target too.
func (p *pair) repeatsWrite(t touch) bool {
	return slices.ContainsFunc(p.src.touches, func(s touch) bool {
		return s.mode&llvm.Write != 0 && !s.isAtomic() && s.epoch == t.epoch && (s.cond == t.cond || s.cond.IsTrue()) && p.covers(s, t).IsTrue()
	})
}

// justifyWrite demands that the source owns each byte of a write of the target, at that
// time. It returns the condition under which the write is a new race for certain.
func (p *pair) justifyWrite(t touch, exposed *smt.Term) (races *smt.Term) {
	b, w, id := p.b, p.world, p.world.BlockOf(t.Prov)
	each := p.anyByteOf(t)
	// A noalias parameter's bytes are the function's alone for the whole call, if it writes them at all.
	unshared := b.Not(p.src.mem.Rights(t.before, id).Read)
	exclusive := b.And(unshared, p.tgt.isCallers(id))

	released := p.lastRelease(t)
	owned, ever, sinceRelease, torn := b.False(), b.False(), b.False(), b.False()
	for _, s := range slices.Concat(p.src.entryWrites(), p.src.touches) {
		if s.mode&llvm.Write == 0 {
			continue
		}
		writes := b.And(s.cond, p.overlaps(s, p.inSource(each)))
		if writes.IsFalse() {
			continue
		}
		// Until an object escapes, a thread that gets it later needs only the last write to come before the same point.
		later := b.And(unshared, b.Not(p.src.mem.Rights(s.before, id).Read), b.Ule(t.epoch, s.epoch))
		timely := b.Or(b.Eq(s.epoch, t.epoch), exclusive, later)
		if s.isAtomic() {
			// Other threads may be reading the bytes, so they must see just what the source stores.
			timely = b.Or(b.And(timely, p.sameAtomicStore(s, t), b.Not(p.repeatsAtomicStore(s, t, each))), exclusive, later)
			torn = b.Or(torn, b.And(writes, b.Ult(t.size, s.size)))
		}
		owned, ever = b.Or(owned, b.And(writes, timely)), b.Or(ever, writes)
		sinceRelease = b.Or(sinceRelease, b.And(writes, b.Ule(released, s.epoch)))
	}
	for _, turn := range p.src.turnovers {
		same := b.And(turn.cond, w.Same(turn.id, id))
		owned, ever = b.Or(owned, b.And(same, b.Eq(turn.epoch, t.epoch))), b.Or(ever, same)
		sinceRelease = b.Or(sinceRelease, b.And(same, b.Ule(released, turn.epoch)))
	}
	for _, end := range slices.Concat(p.src.returns, p.src.unwinds) {
		owned = b.Or(owned, b.And(end.path.cond, p.src.isStack(id), b.Eq(end.epoch, t.epoch)))
	}

	unowned := b.And(exposed, b.Not(owned))
	p.unmodelled(unowned, "the target writes memory at a time, or in a way, that may race with other threads")
	races = b.False()
	for _, fault := range [...]struct {
		failure string
		cond    *smt.Term
	}{
		{"target writes memory that the source does not write, and that other threads may use", b.Not(ever)},
		{"target moves a store past a release, after which other threads may use the memory", b.And(b.NonZero(released), b.Not(sinceRelease), b.Not(p.src.isStack(id)))},
		{"target splits an atomic store, so that another thread may see part of it", b.And(torn, b.Not(w.IsLocal(id)))},
	} {
		certain := b.And(unowned, b.Not(unshared), fault.cond)
		p.require(fault.failure, b.Not(certain))
		races = b.Or(races, certain)
	}
	return races
}

// lastRelease returns the epoch that begins with the last release operation of both sides before an access of the target, or 0.
func (p *pair) lastRelease(t touch) *smt.Term {
	epoch := p.b.Zero(t.epoch.Sort())
	for _, m := range p.matches {
		if order := m.from.instr.Ordering; m.to.step < t.step && order > llvm.Monotonic && order != llvm.Acquire && m.from.instr.Op != llvm.OpLoad && m.from.instr.Op != llvm.OpCmpXchg {
			epoch = p.b.Ite(m.chosen, m.from.before.events.next(p.b).value, epoch)
		}
	}
	return epoch
}

// anyByteOf returns an arbitrary byte of an access.
func (p *pair) anyByteOf(t touch) touch {
	each := p.byteAt(t.Pointer)
	if at := p.anyByte().addr; t.size != each.size {
		each.Addr = p.b.Ite(p.b.Ult(p.b.Sub(at, t.Addr), t.size), at, t.Addr)
	}
	return each
}

// inSource moves an access of the target to where the source has placed the block.
func (p *pair) inSource(t touch) touch {
	for _, ours := range p.src.mem.Locals() {
		if theirs := p.tgt.mem.Block(ours.ID); theirs != nil && theirs.Start != ours.Start {
			moved := p.b.Add(ours.Start, p.b.Sub(t.Addr, theirs.Start))
			t.Addr = p.b.Ite(p.world.Is(p.world.BlockOf(t.Prov), ours.ID), moved, t.Addr)
		}
	}
	return t
}

// entryWrites lists the bytes that the LangRef takes to be loaded and stored back on entry: those of writable parameters.
func (r *run) entryWrites() []touch {
	var writes []touch
	for _, param := range r.fn.Params {
		if !param.Typ.IsPointer() || !param.Attrs.Has(llvm.AttrWritable) {
			continue
		}
		l := r.parameter(param)
		for _, a := range param.Attrs {
			size := a.Int
			switch a.Kind {
			case llvm.AttrSRet, llvm.AttrByRef:
				size = r.allocSize(a.Type)
			case llvm.AttrDereferenceable, llvm.AttrDereferenceableOrNull:
			default:
				continue
			}
			writes = append(writes, touch{Access: memory.Access{Pointer: r.pointer(l, param.Typ)}, cond: r.b.True(),
				size: r.world.Address(size), mode: llvm.Write, epoch: r.b.Zero(r.epoch.Sort())})
		}
	}
	return writes
}

// sameAtomicStore reports whether the target's write is atomic, and stores what the source's does.
func (p *pair) sameAtomicStore(s, t touch) *smt.Term {
	b := p.b
	if s.stored == nil || t.stored == nil || s.size != t.size || s.instr.Ordering != t.instr.Ordering || s.instr.SyncScope != t.instr.SyncScope {
		return b.False()
	}
	same := b.And(b.Not(t.stored.poison), b.Eq(s.stored.bits, t.stored.bits))
	return b.And(b.Eq(s.Addr, p.inSource(t).Addr), b.Or(s.stored.poison, same))
}

// repeatsAtomicStore reports whether the target makes more unordered stores to a byte than the
// source. A store that is made twice can undo that of another thread in between.
func (p *pair) repeatsAtomicStore(s, t, each touch) *smt.Term {
	b := p.b
	count := func(r *run, each touch) *smt.Term {
		var stores []*smt.Term
		for _, u := range r.touches {
			if u.mode == llvm.Write && u.instr != nil && u.instr.Ordering == llvm.Unordered {
				stores = append(stores, b.And(u.cond, p.overlaps(u, each)))
			}
		}
		return p.countTrue(stores)
	}
	return b.Or(b.Bool(p.tgt.inRound(t.step) > p.src.inRound(s.step)), b.Ult(count(p.src, p.inSource(each)), count(p.tgt, each)))
}

// requireAtomicity keeps the target from reading plainly, which gives undef in
// a race, bytes that the source accesses only atomically.
func (p *pair) requireAtomicity() {
	b := p.b
	if !slices.ContainsFunc(p.src.touches, touch.isAtomic) {
		return
	}
	for _, t := range p.tgt.touches {
		if t.isAtomic() || t.mode&llvm.Read == 0 {
			continue
		}
		each, atomic, plain := p.inSource(p.anyByteOf(t)), b.False(), b.False()
		for _, s := range p.src.touches {
			if here := b.And(s.cond, p.overlaps(s, each)); s.isAtomic() {
				atomic = b.Or(atomic, here)
			} else if s.instr == nil || s.instr.Op != llvm.OpLoad || t.instr.Op == llvm.OpLoad {
				// What one plain load may stand for another is up to raced.
				plain = b.Or(plain, b.And(here, b.Eq(s.epoch, t.epoch)))
			}
		}
		private := p.tgt.mem.Among(p.world.BlockOf(t.Prov), func(block *memory.Block) bool { return block.Unplaced })
		p.unmodelled(b.And(t.cond, atomic, b.Not(plain), b.Not(private)), "the target makes a plain access where the source makes an atomic one")
	}
}

const atomicsReason = "atomic operations are only compared in order, and some reorderings of them are legal"

// doubtVolatileLoads withholds a counterexample in which the source reads a place again after a
// volatile load of it. That load may change what lies there, so LLVM may forward its result.
func (p *pair) doubtVolatileLoads() {
	for i, first := range p.src.touches {
		if first.instr == nil || first.instr.Op != llvm.OpLoad || !first.instr.Flags.Has(llvm.Volatile) {
			continue
		}
		for _, later := range p.src.touches[i+1:] {
			if later.mode == llvm.Read && later.instr != nil && !isOrdered(later.instr) {
				p.approximate(p.b.And(first.cond, later.cond, p.overlaps(first, later)), "a volatile load may change the memory that it reads")
			}
		}
	}
}
