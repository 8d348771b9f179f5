package llvm

import (
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/ir/llvm/callsite"
	exec "github.com/assay-tv/assay/semantics/llvm"
	"github.com/assay-tv/assay/semantics/memory"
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
		return p.OrdersMemory(in)
	}
	known := exec.PromisesOf(in.Call.Attrs)
	if f := callsite.Callee(in); f != nil && len(in.Call.Bundles) == 0 {
		known = known.And(exec.PromisesOf(f.Attrs))
	}
	if f := p.src.LibraryAttrs(in); f != nil && len(in.Call.Bundles) == 0 && p.src.IsModelledCall(in) {
		known = known.And(exec.PromisesOf(f.Attrs))
	}
	return p.src.MayInteract(in) && known.Memory[llvm.OtherMem]&llvm.Write != 0 && !known.Has(exec.NoSync)
}

// requireRaceFreedom checks that the target's accesses race with no thread that the source's do not.
func (p *pair) requireRaceFreedom() {
	p.requireAtomicity()
	synchronises := slices.ContainsFunc(p.src.Interactions, p.Synchronises)
	mayEscape, races := exec.Memoized(p.mayEscape), p.B.False()
	for _, t := range p.tgt.Touches {
		if t.Mode&llvm.Write == 0 || t.Instr != nil && exec.IsOrdered(t.Instr) || p.repeatsWrite(t) {
			continue
		}
		id := p.World.BlockOf(t.Prov)
		exposed := p.B.Or(p.tgt.IsCallers(id), p.tgt.Mem.Among(id, p.escapesInWhole))
		if synchronises || t.IsAtomic() {
			exposed = p.B.Or(exposed, p.tgt.Mem.Among(id, func(block *memory.Block) bool { return mayEscape(p.World.Term(block.ID)).IsTrue() }))
		}
		exposed = p.B.And(t.Cond, exposed, p.B.Not(p.isPrivateCopy(id, mayEscape)))
		if !exposed.IsFalse() {
			races = p.B.Or(races, p.justifyWrite(t, exposed))
		}
	}
	if synchronises {
		p.requireTimelyReads(mayEscape)
	}
	p.Approximate(p.B.And(p.UsesAtomics, p.B.Not(races)), atomicsReason)
}

// requireTimelyReads keeps a read of an object that a monotonic write publishes from sinking below
// the release before that write. The receiver's stores would no longer come after it.
func (p *pair) requireTimelyReads(mayEscape func(*smt.Term) *smt.Term) {
	b := p.B
	if !slices.ContainsFunc(p.src.Touches, func(s exec.Touch) bool {
		return s.Mode&llvm.Write != 0 && s.IsAtomic() && s.Instr.Ordering <= llvm.Monotonic
	}) {
		return
	}
	for _, t := range p.tgt.Touches {
		id := p.World.BlockOf(t.Prov)
		late := b.And(t.Cond, b.Bool(t.Mode == llvm.Read), b.NonZero(t.Epoch), p.tgt.Mem.Among(id, func(block *memory.Block) bool {
			return block.Kind != memory.Global && mayEscape(p.World.Term(block.ID)).IsTrue()
		}))
		for _, s := range p.src.Touches {
			if !late.IsFalse() {
				late = b.And(late, b.Not(b.And(s.Cond, b.Ule(t.Epoch, s.Epoch), p.Overlaps(s, p.inSource(p.anyByteOf(t))))))
			}
		}
		p.Unmodelled(late, "the target reads an object after a release that the source's reads come before")
	}
}

// isPrivateCopy reports whether a block is that of a byval parameter which never escapes.
func (p *pair) isPrivateCopy(id *smt.Term, mayEscape func(*smt.Term) *smt.Term) *smt.Term {
	return p.tgt.Mem.Among(id, func(block *memory.Block) bool {
		return slices.Contains(p.tgt.Copies, block.ID) && mayEscape(p.World.Term(block.ID)).IsFalse()
	})
}

// mayEscape is the constant true if the outside can get at a local block on some path of the source.
// It looks at no condition, so that it also holds for the iterations of a loop that an induction leaves out.
func (p *pair) mayEscape(id *smt.Term) *smt.Term {
	r := p.src
	for _, c := range r.Interactions {
		if !r.Mem.Rights(c.Outcome.Effect(r.Run, c.Before.Memory), id).Read.IsFalse() || !p.givesAway(c, id).IsFalse() {
			return p.B.True()
		}
	}
	for _, end := range slices.Concat(r.Returns, r.Unwinds) {
		if !r.VisibleAtExit(end, llvm.AttrDeadOnReturn)(memory.Pointer{Prov: p.World.Provenance(id, 0), Addr: p.anyByte().addr}).IsFalse() {
			return p.B.True()
		}
	}
	if p.cutsLoops() {
		for _, c := range p.induction.cuts {
			if n, _ := id.Uint64(); c.allocates || slices.Contains(c.escapes[source], memory.ID(n)) {
				return p.B.True()
			}
		}
	}
	return p.B.False()
}

// givesAway reports whether a pointer to a block lies in shared memory at an atomic operation, where another thread may find it.
func (p *pair) givesAway(c *exec.Interaction, id *smt.Term) *smt.Term {
	if c.Instr.Ordering == llvm.NotAtomic {
		return p.B.False()
	}
	return p.src.Mem.Rights(p.src.Leaked(c.Before.Memory), id).Read
}

// repeatsWrite reports whether the source plainly makes a plain write of the target too.
func (p *pair) repeatsWrite(t exec.Touch) bool {
	return slices.ContainsFunc(p.src.Touches, func(s exec.Touch) bool {
		return s.Mode&llvm.Write != 0 && !s.IsAtomic() && s.Epoch == t.Epoch && (s.Cond == t.Cond || s.Cond.IsTrue()) && p.Covers(s, t).IsTrue()
	})
}

// justifyWrite demands that the source owns each byte of a write of the target, at that
// time. It returns the condition under which the write is a new race for certain.
func (p *pair) justifyWrite(t exec.Touch, exposed *smt.Term) (races *smt.Term) {
	b, w, id := p.B, p.World, p.World.BlockOf(t.Prov)
	each := p.anyByteOf(t)
	// A noalias parameter's bytes are the function's alone for the whole call, if it writes them at all.
	unshared := b.Not(p.src.Mem.Rights(t.Before, id).Read)
	exclusive := b.And(unshared, p.tgt.IsCallers(id))

	released := p.lastRelease(t)
	owned, ever, sinceRelease, torn := b.False(), b.False(), b.False(), b.False()
	for _, s := range slices.Concat(p.src.entryWrites(), p.src.Touches) {
		if s.Mode&llvm.Write == 0 {
			continue
		}
		writes := b.And(s.Cond, p.Overlaps(s, p.inSource(each)))
		if writes.IsFalse() {
			continue
		}
		// Until an object escapes, a thread that gets it later needs only the last write to come before the same point.
		later := b.And(unshared, b.Not(p.src.Mem.Rights(s.Before, id).Read), b.Ule(t.Epoch, s.Epoch))
		timely := b.Or(b.Eq(s.Epoch, t.Epoch), exclusive, later)
		if s.IsAtomic() {
			// Other threads may be reading the bytes, so they must see just what the source stores.
			timely = b.Or(b.And(timely, p.sameAtomicStore(s, t), b.Not(p.repeatsAtomicStore(s, t, each))), exclusive, later)
			torn = b.Or(torn, b.And(writes, b.Ult(t.Size, s.Size)))
		}
		owned, ever = b.Or(owned, b.And(writes, timely)), b.Or(ever, writes)
		sinceRelease = b.Or(sinceRelease, b.And(writes, b.Ule(released, s.Epoch)))
	}
	for _, turn := range p.src.Turnovers {
		same := b.And(turn.Cond, w.Same(turn.ID, id))
		owned, ever = b.Or(owned, b.And(same, b.Eq(turn.Epoch, t.Epoch))), b.Or(ever, same)
		sinceRelease = b.Or(sinceRelease, b.And(same, b.Ule(released, turn.Epoch)))
	}
	for _, end := range slices.Concat(p.src.Returns, p.src.Unwinds) {
		owned = b.Or(owned, b.And(end.Path.Cond, p.src.IsStack(id), b.Eq(end.Epoch, t.Epoch), b.Bool(p.excerpt == nil)))
	}

	unowned := b.And(exposed, b.Not(owned))
	p.Unmodelled(unowned, "the target writes memory at a time, or in a way, that may race with other threads")
	races = b.False()
	for _, fault := range [...]struct {
		failure string
		cond    *smt.Term
	}{
		{"target writes memory that the source does not write, and that other threads may use", b.Not(ever)},
		{"target moves a store past a release, after which other threads may use the memory",
			b.And(b.NonZero(released), b.Not(sinceRelease), b.Not(p.src.IsStack(id)))},
		{"target splits an atomic store, so that another thread may see part of it", b.And(torn, b.Not(w.IsLocal(id)))},
	} {
		certain := b.And(unowned, b.Not(unshared), fault.cond)
		p.require(fault.failure, b.Not(certain))
		races = b.Or(races, certain)
	}
	return races
}

// lastRelease returns the epoch that begins with the last release operation of both sides before an access of the target, or 0.
func (p *pair) lastRelease(t exec.Touch) *smt.Term {
	epoch := p.B.Zero(t.Epoch.Sort())
	for _, m := range p.matches {
		if order := m.from.Instr.Ordering; m.to.Step < t.Step && order > llvm.Monotonic && order != llvm.Acquire &&
			m.from.Instr.Op != llvm.OpLoad && m.from.Instr.Op != llvm.OpCmpXchg {
			epoch = p.B.Ite(m.chosen, m.from.Before.Events.Next(p.B).Value, epoch)
		}
	}
	return epoch
}

// anyByteOf returns an arbitrary byte of an access.
func (p *pair) anyByteOf(t exec.Touch) exec.Touch {
	each := p.ByteAt(t.Pointer)
	if at := p.anyByte().addr; t.Size != each.Size {
		each.Addr = p.B.Ite(p.B.Ult(p.B.Sub(at, t.Addr), t.Size), at, t.Addr)
	}
	return each
}

// inSource moves an access of the target to where the source has placed the block.
func (p *pair) inSource(t exec.Touch) exec.Touch {
	for _, ours := range p.src.Mem.Locals() {
		if theirs := p.tgt.Mem.Block(ours.ID); theirs != nil && theirs.Start != ours.Start {
			moved := p.B.Add(ours.Start, p.B.Sub(t.Addr, theirs.Start))
			t.Addr = p.B.Ite(p.World.Is(p.World.BlockOf(t.Prov), ours.ID), moved, t.Addr)
		}
	}
	return t
}

// entryWrites lists the bytes that the LangRef takes to be loaded and stored back on entry: those of writable parameters.
func (r *run) entryWrites() []exec.Touch {
	var writes []exec.Touch
	for _, param := range r.Fn.Params {
		if size := exec.WritableBytes(r.Layout, param.Attrs); size > 0 && param.Typ.IsPointer() {
			writes = append(writes, exec.Touch{
				Access: memory.Access{Pointer: r.Pointer(r.Parameter(param), param.Typ)},
				Cond:   r.B.True(), Size: r.World.Address(size), Mode: llvm.Write, Epoch: r.B.Zero(r.Epoch.Sort()),
			})
		}
	}
	return writes
}

// sameAtomicStore reports whether the target's write is atomic, and stores what the source's does.
func (p *pair) sameAtomicStore(s, t exec.Touch) *smt.Term {
	b := p.B
	if s.Stored == nil || t.Stored == nil || s.Size != t.Size || s.Instr.Ordering != t.Instr.Ordering ||
		s.Instr.SyncScope != t.Instr.SyncScope {
		return b.False()
	}
	same := b.And(b.Not(t.Stored.Poison), b.Eq(s.Stored.Bits, t.Stored.Bits))
	for i, id := range s.StoredTo {
		kept := b.Or(p.World.Is(id, memory.Null), b.IsZero(s.Stored.Bits))
		if len(t.StoredTo) == len(s.StoredTo) {
			kept = b.Or(kept, p.World.Same(id, t.StoredTo[i]))
		}
		same = b.And(same, kept)
	}
	return b.And(b.Eq(s.Addr, p.inSource(t).Addr), b.Or(s.Stored.Poison, same))
}

// repeatsAtomicStore reports whether the target makes more unordered stores to a byte than the
// source. A store that is made twice can undo that of another thread in between.
func (p *pair) repeatsAtomicStore(s, t, each exec.Touch) *smt.Term {
	b := p.B
	count := func(r *run, each exec.Touch) *smt.Term {
		var stores []*smt.Term
		for _, u := range r.Touches {
			if u.Mode == llvm.Write && u.Instr != nil && u.Instr.Ordering == llvm.Unordered {
				stores = append(stores, b.And(u.Cond, p.Overlaps(u, each)))
			}
		}
		return p.countTrue(stores)
	}
	return b.Or(b.Bool(p.runsMoreOften(s.Step, t.Step)), b.Ult(count(p.src, p.inSource(each)), count(p.tgt, each)))
}

// requireAtomicity keeps the target from reading plainly, which gives undef in
// a race, bytes that the source accesses only atomically.
func (p *pair) requireAtomicity() {
	b := p.B
	if !slices.ContainsFunc(p.src.Touches, exec.Touch.IsAtomic) {
		return
	}
	for _, t := range p.tgt.Touches {
		if t.IsAtomic() || t.Mode&llvm.Read == 0 {
			continue
		}
		each, atomic, plain := p.inSource(p.anyByteOf(t)), b.False(), b.False()
		for _, s := range p.src.Touches {
			if here := b.And(s.Cond, p.Overlaps(s, each)); s.IsAtomic() {
				atomic = b.Or(atomic, here)
			} else if s.Instr == nil || s.Instr.Op != llvm.OpLoad || t.Instr.Op == llvm.OpLoad {
				// What one plain load may stand for another is up to raced.
				plain = b.Or(plain, b.And(here, b.Eq(s.Epoch, t.Epoch)))
			}
		}
		private := p.tgt.Mem.Among(p.World.BlockOf(t.Prov), func(block *memory.Block) bool { return block.Unplaced })
		p.Unmodelled(b.And(t.Cond, atomic, b.Not(plain), b.Not(private)),
			"the target makes a plain access where the source makes an atomic one")
	}
}

const atomicsReason = "atomic operations are only compared in order, and some reorderings of them are legal"

// doubtVolatileLoads withholds a counterexample in which the source reads a place again after a
// volatile load of it. That load may change what lies there, so LLVM may forward its result.
func (p *pair) doubtVolatileLoads() {
	for i, first := range p.src.Touches {
		if first.Instr == nil || first.Instr.Op != llvm.OpLoad || !first.Instr.Flags.Has(llvm.Volatile) {
			continue
		}
		for _, later := range p.src.Touches[i+1:] {
			if later.Mode == llvm.Read && later.Instr != nil && !exec.IsOrdered(later.Instr) {
				p.Approximate(p.B.And(first.Cond, later.Cond, p.Overlaps(first, later)), "a volatile load may change the memory that it reads")
			}
		}
	}
}
