package llvm

import (
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	exec "github.com/assay-tv/assay/semantics/llvm"
	"github.com/assay-tv/assay/semantics/memory"
	"github.com/assay-tv/assay/smt"
)

// memoryShape says what iterations of a loop can do to memory. All else stays as each side enters with it.
type memoryShape struct {
	written []*area
	mortal  []memory.ID    // blocks that may die or come to life
	escapes [2][]memory.ID // local blocks that the outside may gain rights to
	// allocates says that heap blocks outlive the iteration that makes them. From then on they count as the outside's.
	allocates bool
}

// area is a block that the loop writes other than in slots. It may be memory.Outside.
type area struct {
	block    memory.ID
	separate bool // the sides may differ in it
	undef    bool
	origins  memory.Origins
}

// sharedMemory is the arbitrary part of memory in one encoding.
type sharedMemory struct {
	bytes map[*area]*memory.Arbitrary
	alive map[memory.ID]*smt.Term
	frees *smt.Func
}

// predates reports whether a side had a block when it entered the loop.
func (p *pair) predates(c *cut, side int, id memory.ID) bool {
	if c.traversals[side] == nil {
		return false
	}
	if !id.IsLocal() || id == memory.Hidden {
		return true
	}
	locals := p.sides()[side].Mem.Locals()[:c.traversals[side].from.ids]
	at := slices.IndexFunc(locals, func(block *memory.Block) bool { return block.ID == id })
	// What a callee returns as noalias is added to both sides when the source calls it.
	return at >= 0 && (side == source || locals[at].Kind != memory.Restricted || p.predates(c, source, id))
}

func (p *pair) inBoth(c *cut, id memory.ID) bool {
	return p.predates(c, source, id) && p.predates(c, target, id)
}

// scramble puts the side's memory in an arbitrary state of the cut's shape.
func (r *run) scramble(c *cut) {
	b, side, shared := r.B, r.side, &c.shared
	if side == source {
		*shared = sharedMemory{map[*area]*memory.Arbitrary{}, map[memory.ID]*smt.Term{}, b.Func("frees", smt.Bool, memory.IDSort)}
	}
	for _, a := range c.written {
		if !r.pair.predates(c, side, a.block) {
			continue
		}
		if shared.bytes[a] == nil || a.separate {
			shared.bytes[a] = r.World.NewArbitrary(a.origins, r.pair.taggedProvenance, a.undef)
		}
		r.Memory = r.Mem.Scramble(r.Memory, a.block, shared.bytes[a], r.Undef)
	}
	if side == target {
		for _, t := range r.pair.promoted(c) {
			all := memory.Origins{Outside: true}
			for _, a := range c.written {
				all.Blocks, all.Tags = slices.Concat(all.Blocks, a.origins.Blocks), slices.Concat(all.Tags, a.origins.Tags)
			}
			undef := slices.ContainsFunc(c.written, func(a *area) bool { return a.undef })
			r.Memory = r.Mem.ScrambleRange(r.Memory, memory.Access{Pointer: t.Pointer}, t.Size,
				r.World.NewArbitrary(all, r.pair.taggedProvenance, undef), r.Undef)
		}
	}
	for _, block := range c.mortal {
		switch {
		case !r.pair.predates(c, side, block):
		case r.IsStack(r.World.Term(block)).IsTrue():
			if shared.alive[block] == nil {
				shared.alive[block] = b.Var("alive", smt.Bool)
			}
			r.Memory = r.Mem.SetAlive(r.Memory, block, shared.alive[block])
		default:
			r.Memory = r.Mem.End(r.Memory, func(id *smt.Term) *smt.Term {
				return b.And(r.Mem.OnHeap(id), r.World.Covers(block, id), b.Apply(shared.frees, id))
			})
		}
	}
	for _, block := range c.escapes[side] {
		r.Memory = r.Mem.Grant(r.Memory, r.World.Term(block), memory.Rights{Read: b.True(), Write: b.True()})
	}
}

// promoted lists the fixed places that the source stores to in every iteration
// and that the target keeps in a value instead.
func (p *pair) promoted(c *cut) []exec.Touch {
	var places []exec.Touch
	iteration := c.traversals[source]
	stores := func(n *nest) int {
		return len(slices.DeleteFunc(n.instrs(), func(in *llvm.Instr) bool { return in.Op != llvm.OpStore }))
	}
	for _, it := range c.items[target] {
		if c.derived[it] == nil || stores(c.loops[target]) >= stores(c.loops[source]) {
			continue
		}
		if load, ok := p.loadIn(c, c.derived[it]); ok && c.ofState(true, load.Prov, load.Addr) &&
			slices.ContainsFunc(p.src.Touches[iteration.from.touches:iteration.to.touches], func(t exec.Touch) bool {
				return t.Mode == llvm.Write && t.Pointer == load.Pointer
			}) {
			places = append(places, load)
		}
	}
	return places
}

// anyIn returns an identifier that stands for every block of an area.
func (p *pair) anyIn(block memory.ID) *smt.Term {
	if block == memory.Outside {
		return p.anyByte().id
	}
	return p.World.Term(block)
}

// anyByteIn returns an arbitrary byte of an area.
func (p *pair) anyByteIn(block memory.ID) memory.Pointer {
	return memory.Pointer{Prov: p.World.Provenance(p.anyIn(block), 0), Addr: p.anyByte().addr}
}

// byteIn returns a byte of an area, and when it can be accessed.
func (r *run) byteIn(block memory.ID, at memory.Pointer, st memory.State) (l, holes exec.Lane, live *smt.Term) {
	live = r.B.True()
	if block != memory.Hidden {
		live = r.Mem.Alive(st, r.World.BlockOf(at.Prov))
	}
	if known := r.Mem.Block(block); known != nil && known.Size != nil {
		live = r.B.And(live, r.Mem.Holds(at, r.World.Address(1), memory.Region{}))
	}
	if live.IsFalse() {
		return l, holes, live
	}
	v := r.byteAt(st, at)
	return v[0], v[1], live
}

// addOrigins extends origins to hold a provenance, and reports whether they grew.
func (p *pair) addOrigins(c *cut, origins *memory.Origins, prov *smt.Term) bool {
	old := *origins
	if !origins.Add(p.World, prov, p.taggedProvenance) {
		exec.GiveUp("%s carries a pointer whose origin is not known", c)
	}
	origins.Blocks = slices.DeleteFunc(origins.Blocks, func(id memory.ID) bool {
		if p.predates(c, source, id) || p.predates(c, target, id) {
			return false
		}
		p.noteSurvivor(c, p.src.Mem.Block(id))
		origins.Outside = true
		return true
	})
	return origins.Outside != old.Outside || len(origins.Blocks)+len(origins.Tags) > len(old.Blocks)+len(old.Tags)
}

// noteSurvivor deals with a block that later iterations may come across. It can
// count as the outside's unless that would make the source undefined.
func (p *pair) noteSurvivor(c *cut, block *memory.Block) {
	promised := p.src.Promised
	if block == nil || block.Kind != memory.Heap || !c.paired() || promised.Has(exec.NoFree) ||
		promised.Memory[llvm.OtherMem] != llvm.ReadWrite {
		exec.GiveUp("%s makes an object that outlives its round", c)
	}
	c.allocates = true
}

// survivors lists the heap blocks of an iteration, if any outlives it.
func (p *pair) survivors(c *cut) []memory.ID {
	var ids []memory.ID
	for side, r := range p.sides() {
		if iteration := c.traversals[side]; c.allocates && iteration != nil {
			for _, block := range r.Mem.Locals()[iteration.from.ids:iteration.to.ids] {
				if block.Kind == memory.Heap && !slices.Contains(ids, block.ID) {
					ids = append(ids, block.ID)
				}
			}
		}
	}
	return ids
}

// findSurvivors looks for the blocks of an iteration that escape, or that the other side makes only once.
func (r *run) findSurvivors(c *cut) {
	side := r.side
	p := c.traversals[side]
	for _, block := range r.Mem.Locals() {
		id := r.World.Term(block.ID)
		if p.back == nil || r.pair.predates(c, side, block.ID) {
			continue
		}
		from, to := p.start.Memory, p.back.Memory
		if r.Mem.Alive(from, id) != r.Mem.Alive(to, id) && r.pair.predates(c, 1-side, block.ID) {
			exec.GiveUp("only one side makes %s in each round", block.Name)
		}
		if r.Mem.Rights(from, id) != r.Mem.Rights(to, id) {
			r.pair.noteSurvivor(c, block)
		}
	}
}

// widenMemory makes the shape hold all that a side's iteration does, and reports whether it grew.
func (r *run) widenMemory(c *cut) (grew bool) {
	side := r.side
	p := c.traversals[side]
	if p.back == nil {
		return false
	}
	add := func(set *[]memory.ID, id memory.ID) {
		if !slices.Contains(*set, id) {
			*set, grew = append(*set, id), true
		}
	}
	from, to := p.start.Memory, p.back.Memory
	written := r.Mem.Written(from, to, func(id, addr, size *smt.Term) bool { return r.fillsSlot(c, id, addr, size) })
	if c.allocates {
		written = append(written, memory.Outside)
	}
	for _, id := range written {
		covered := func(a *area) bool { return a.block == id || a.block == memory.Outside && !id.IsLocal() }
		if r.pair.predates(c, side, id) && !slices.ContainsFunc(c.written, covered) {
			c.written, grew = append(c.written, &area{block: id}), true
		}
	}
	if id := r.pair.anyByte().id; r.Mem.Alive(from, id) != r.Mem.Alive(to, id) {
		add(&c.mortal, memory.Outside)
	}
	for _, block := range r.Mem.Locals() {
		id, old := r.World.Term(block.ID), r.pair.predates(c, side, block.ID)
		escapes, changes := r.Mem.Rights(from, id) != r.Mem.Rights(to, id), r.Mem.Alive(from, id) != r.Mem.Alive(to, id)
		if old && escapes {
			add(&c.escapes[side], block.ID)
		}
		if old && changes {
			add(&c.mortal, block.ID)
		}
	}
	return grew
}

func (r *run) fillsSlot(c *cut, id, addr, size *smt.Term) bool {
	return slices.ContainsFunc(c.items[r.side], func(it item) bool {
		if !it.slot {
			return false
		}
		at := r.slotPlace(it)
		return r.World.BlockOf(at.Prov) == id && at.Addr == addr && size == r.World.Address(r.StoreSize(it.t))
	})
}

// widenAreas makes each area hold the bytes that a side arrives with, and reports whether any grew.
func (r *run) widenAreas(c *cut, m *moment) (grew bool) {
	for _, a := range c.written {
		if m == nil || !r.pair.predates(c, r.side, a.block) {
			continue
		}
		grew = r.widenArea(c, a, a.block, m.Memory) || grew
		if a.block != memory.Outside || m != c.traversals[r.side].back {
			continue
		}
		for _, id := range r.pair.survivors(c) {
			if r.Mem.Block(id) == nil {
				exec.GiveUp("only one side of %s allocates", c)
			}
			grew = r.widenArea(c, a, id, m.Memory) || grew
		}
	}
	return grew
}

func (r *run) widenArea(c *cut, a *area, from memory.ID, st memory.State) (grew bool) {
	l, holes, live := r.byteIn(from, r.pair.anyByteIn(from), st)
	if live.IsFalse() {
		return false
	}
	if l.Prov.Marked() {
		exec.GiveUp("which object a stored pointer leads to depends on undef")
	}
	// The source alone may be taken to hold any one of its values.
	if !a.undef && (exec.Value{l, holes}).HasUndef() && r.pair.predates(c, target, a.block) {
		a.undef, grew = true, true
	}
	grew = r.pair.addOrigins(c, &a.origins, l.Prov) || grew
	// Where these pointers lie is forgotten, so any call may come across them.
	stored := slices.Clone(a.origins.Blocks)
	for _, tag := range a.origins.Tags {
		id, _ := r.World.BlockOf(r.pair.taggedProvenance(tag)).Uint64()
		stored = append(stored, memory.ID(id))
	}
	for _, id := range stored {
		if escapes := &c.escapes[r.side]; id.IsLocal() && !slices.Contains(*escapes, id) {
			*escapes, grew = append(*escapes, id), true
		}
	}
	return grew
}

// sameBytes says that the target's bytes in an area refine the source's.
func (p *pair) sameBytes(c *cut, a *area, ms [2]*moment) *smt.Term {
	same := p.B.True()
	for _, reading := range p.readings(ms[source].Memory, p.anyByteIn(a.block)) {
		ours, theirs := p.src.NewUse(), p.tgt.NewUse()
		for _, at := range reading {
			same = p.B.And(same, p.sameByte(c, a, at, ms, ours, theirs))
		}
	}
	return same
}

// sameByte is sameBytes for one byte, with the picks of a use on each side.
func (p *pair) sameByte(c *cut, a *area, at memory.Pointer, ms [2]*moment, ours, theirs func(*smt.Term) *smt.Term) *smt.Term {
	b := p.B
	s, sHoles, live := p.src.byteIn(a.block, at, ms[source].Memory)
	t, tHoles, there := p.tgt.byteIn(a.block, at, ms[target].Memory)
	if live.IsFalse() || there.IsFalse() {
		return b.Not(live)
	}
	s, sHoles, t, tHoles = s.Rewrite(ours), sHoles.Rewrite(ours), t.Rewrite(theirs), tHoles.Rewrite(theirs)
	s.Bits, t.Bits = b.Or(s.Bits, sHoles.Bits), b.Or(t.Bits, sHoles.Bits)
	same := b.And(p.refines(s, t), b.Or(s.Poison, b.IsZero(b.And(tHoles.Bits, b.Not(sHoles.Bits)))))
	if same.IsTrue() {
		return same
	}
	for _, kept := range p.promoted(c) {
		same = b.Or(same, p.Overlaps(kept, p.ByteAt(at)))
	}
	return b.Implies(live, same)
}

// refines says that a lane of the target may stand for one of the source in every use.
func (p *pair) refines(from, to exec.Lane) *smt.Term {
	b := p.B
	p.observeBoth(from, to)
	same := b.Eq(from.Bits, to.Bits)
	if from.Prov != nil {
		none := p.World.Untagged(memory.Null)
		enough := b.Eq(from.Prov, to.Prov)
		if !p.src.Fn.Attrs.Has(llvm.AttrNullPointerIsValid) && !enough.IsTrue() {
			enough = b.Or(enough, b.Eq(from.Prov, none), b.And(b.Bool(from.Bits.Width() > 8), b.IsZero(from.Bits), b.Eq(to.Prov, none)))
		}
		same = b.And(same, enough)
	}
	if from.Poison == to.Poison {
		return b.Or(from.Poison, same)
	}
	return b.Or(from.Poison, b.And(b.Not(to.Poison), same))
}
