package llvm

import (
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics/internal/memory"
	"github.com/assay-tv/assay/smt"
)

// memoryShape says what rounds of a loop can do to memory. All else stays as each side enters with it.
type memoryShape struct {
	written []*area
	mortal  []memory.ID    // blocks that may die or come to life
	escapes [2][]memory.ID // local blocks that the outside may gain rights to
	// allocates says that heap blocks outlive the round that makes them. From then on they count as the outside's.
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
	if c.passes[side] == nil {
		return false
	}
	if !id.IsLocal() || id == memory.Hidden {
		return true
	}
	locals := p.sides()[side].mem.Locals()[:c.passes[side].from.ids]
	at := slices.IndexFunc(locals, func(block *memory.Block) bool { return block.ID == id })
	// What a callee returns as noalias is added to both sides when the source calls it.
	return at >= 0 && (side == source || locals[at].Kind != memory.Restricted || p.predates(c, source, id))
}

func (p *pair) inBoth(c *cut, id memory.ID) bool {
	return p.predates(c, source, id) && p.predates(c, target, id)
}

// scramble puts the side's memory in an arbitrary state of the cut's shape.
func (r *run) scramble(c *cut) {
	b, side, shared := r.b, r.side, &c.shared
	if side == source {
		*shared = sharedMemory{map[*area]*memory.Arbitrary{}, map[memory.ID]*smt.Term{}, b.Func("frees", smt.Bool, memory.IDSort)}
	}
	for _, a := range c.written {
		if !r.pair.predates(c, side, a.block) {
			continue
		}
		if shared.bytes[a] == nil || a.separate {
			shared.bytes[a] = r.world.NewArbitrary(a.origins, r.pair.taggedProvenance, a.undef)
		}
		r.memory = r.mem.Scramble(r.memory, a.block, shared.bytes[a], r.undef)
	}
	if side == target {
		for _, t := range r.pair.promoted(c) {
			all := memory.Origins{Outside: true}
			for _, a := range c.written {
				all.Blocks, all.Tags = slices.Concat(all.Blocks, a.origins.Blocks), slices.Concat(all.Tags, a.origins.Tags)
			}
			undef := slices.ContainsFunc(c.written, func(a *area) bool { return a.undef })
			r.memory = r.mem.ScrambleRange(r.memory, memory.Access{Pointer: t.Pointer}, t.size, r.world.NewArbitrary(all, r.pair.taggedProvenance, undef), r.undef)
		}
	}
	for _, block := range c.mortal {
		switch {
		case !r.pair.predates(c, side, block):
		case r.isStack(r.world.Term(block)).IsTrue():
			if shared.alive[block] == nil {
				shared.alive[block] = b.Var("alive", smt.Bool)
			}
			r.memory = r.mem.SetAlive(r.memory, block, shared.alive[block])
		default:
			r.memory = r.mem.End(r.memory, func(id *smt.Term) *smt.Term {
				return b.And(r.mem.OnHeap(id), r.world.Covers(block, id), b.Apply(shared.frees, id))
			})
		}
	}
	for _, block := range c.escapes[side] {
		r.memory = r.mem.Grant(r.memory, r.world.Term(block), memory.Rights{Read: b.True(), Write: b.True()})
	}
}

// promoted lists the fixed places that the source stores to in every round
// and that the target keeps in a value instead.
func (p *pair) promoted(c *cut) []touch {
	var places []touch
	round := c.passes[source]
	stores := func(n *nest) int {
		return len(slices.DeleteFunc(n.instrs(), func(in *llvm.Instr) bool { return in.Op != llvm.OpStore }))
	}
	for _, it := range c.items[target] {
		if c.derived[it] == nil || stores(c.loops[target]) >= stores(c.loops[source]) {
			continue
		}
		if load, ok := p.loadIn(c, c.derived[it]); ok && c.ofState(true, load.Prov, load.Addr) &&
			slices.ContainsFunc(p.src.touches[round.from.touches:round.to.touches], func(t touch) bool { return t.mode == llvm.Write && t.Pointer == load.Pointer }) {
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
	return p.world.Term(block)
}

// byteIn returns an arbitrary byte of an area, and when it can be accessed.
func (r *run) byteIn(block memory.ID, st memory.State) (l, holes lane, live *smt.Term) {
	at := memory.Pointer{Prov: r.world.Provenance(r.pair.anyIn(block), 0), Addr: r.pair.anyByte().addr}
	if live = r.b.True(); block != memory.Hidden {
		live = r.mem.Alive(st, r.pair.anyIn(block))
	}
	if known := r.mem.Block(block); known != nil && known.Size != nil {
		live = r.b.And(live, r.mem.Holds(at, r.world.Address(1), memory.Region{}))
	}
	if live.IsFalse() {
		return l, holes, live
	}
	c := r.mem.Load(st, memory.Access{Pointer: at}, 1, true)
	return lane{bits: c.Data, poison: c.Poison, prov: c.Prov}, r.defined(c.Holes), live
}

// addOrigins extends origins to hold a provenance, and reports whether they grew.
func (p *pair) addOrigins(c *cut, origins *memory.Origins, prov *smt.Term) bool {
	old := *origins
	if !origins.Add(p.world, prov, p.taggedProvenance) {
		giveUp("%s carries a pointer whose origin is not known", c)
	}
	origins.Blocks = slices.DeleteFunc(origins.Blocks, func(id memory.ID) bool {
		if p.predates(c, source, id) || p.predates(c, target, id) {
			return false
		}
		p.noteSurvivor(c, p.src.mem.Block(id))
		origins.Outside = true
		return true
	})
	return origins.Outside != old.Outside || len(origins.Blocks)+len(origins.Tags) > len(old.Blocks)+len(old.Tags)
}

// noteSurvivor deals with a block that later rounds may come across. It can
// count as the outside's unless that would make the source undefined.
func (p *pair) noteSurvivor(c *cut, block *memory.Block) {
	promised := p.src.promised
	if block == nil || block.Kind != memory.Heap || !c.paired() || promised.has(noFree) || promised.memory[llvm.OtherMem] != llvm.ReadWrite {
		giveUp("%s makes an object that outlives its round", c)
	}
	c.allocates = true
}

// survivors lists the heap blocks of a round, if any outlives it.
func (p *pair) survivors(c *cut) []memory.ID {
	var ids []memory.ID
	for side, r := range p.sides() {
		if round := c.passes[side]; c.allocates && round != nil {
			for _, block := range r.mem.Locals()[round.from.ids:round.to.ids] {
				if block.Kind == memory.Heap && !slices.Contains(ids, block.ID) {
					ids = append(ids, block.ID)
				}
			}
		}
	}
	return ids
}

// findSurvivors looks for the blocks of a round that escape, or that the other side makes only once.
func (r *run) findSurvivors(c *cut) {
	side := r.side
	p := c.passes[side]
	for _, block := range r.mem.Locals() {
		id := r.world.Term(block.ID)
		if p.back == nil || r.pair.predates(c, side, block.ID) {
			continue
		}
		from, to := p.start.memory, p.back.memory
		if r.mem.Alive(from, id) != r.mem.Alive(to, id) && r.pair.predates(c, 1-side, block.ID) {
			giveUp("only one side makes %s in each round", block.Name)
		}
		if r.mem.Rights(from, id) != r.mem.Rights(to, id) {
			r.pair.noteSurvivor(c, block)
		}
	}
}

// widenMemory makes the shape hold all that a side's round does, and reports whether it grew.
func (r *run) widenMemory(c *cut) (grew bool) {
	side := r.side
	p := c.passes[side]
	if p.back == nil {
		return false
	}
	add := func(set *[]memory.ID, id memory.ID) {
		if !slices.Contains(*set, id) {
			*set, grew = append(*set, id), true
		}
	}
	from, to := p.start.memory, p.back.memory
	written := r.mem.Written(from, to, func(id, addr, size *smt.Term) bool { return r.fillsSlot(c, id, addr, size) })
	if c.allocates {
		written = append(written, memory.Outside)
	}
	for _, id := range written {
		covered := func(a *area) bool { return a.block == id || a.block == memory.Outside && !id.IsLocal() }
		if r.pair.predates(c, side, id) && !slices.ContainsFunc(c.written, covered) {
			c.written, grew = append(c.written, &area{block: id}), true
		}
	}
	if id := r.pair.anyByte().id; r.mem.Alive(from, id) != r.mem.Alive(to, id) {
		add(&c.mortal, memory.Outside)
	}
	for _, block := range r.mem.Locals() {
		id, old := r.world.Term(block.ID), r.pair.predates(c, side, block.ID)
		escapes, changes := r.mem.Rights(from, id) != r.mem.Rights(to, id), r.mem.Alive(from, id) != r.mem.Alive(to, id)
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
		return r.world.BlockOf(at.Prov) == id && at.Addr == addr && size == r.world.Address(r.storeSize(it.t))
	})
}

// widenAreas makes each area hold the bytes that a side arrives with, and reports whether any grew.
func (r *run) widenAreas(c *cut, m *moment) (grew bool) {
	for _, a := range c.written {
		if m == nil || !r.pair.predates(c, r.side, a.block) {
			continue
		}
		grew = r.widenArea(c, a, a.block, m.memory) || grew
		if a.block != memory.Outside || m != c.passes[r.side].back {
			continue
		}
		for _, id := range r.pair.survivors(c) {
			if r.mem.Block(id) == nil {
				giveUp("only one side of %s allocates", c)
			}
			grew = r.widenArea(c, a, id, m.memory) || grew
		}
	}
	return grew
}

func (r *run) widenArea(c *cut, a *area, from memory.ID, st memory.State) (grew bool) {
	l, holes, live := r.byteIn(from, st)
	if live.IsFalse() {
		return false
	}
	if l.prov.Marked() {
		giveUp("which object a stored pointer leads to depends on undef")
	}
	// The source alone may be taken to hold any one of its values.
	if !a.undef && (value{l, holes}).hasUndef() && r.pair.predates(c, target, a.block) {
		a.undef, grew = true, true
	}
	grew = r.pair.addOrigins(c, &a.origins, l.prov) || grew
	// Where these pointers lie is forgotten, so any call may come across them.
	stored := slices.Clone(a.origins.Blocks)
	for _, tag := range a.origins.Tags {
		id, _ := r.world.BlockOf(r.pair.taggedProvenance(tag)).Uint64()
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
	b := p.b
	s, sHoles, live := p.src.byteIn(a.block, ms[source].memory)
	t, tHoles, there := p.tgt.byteIn(a.block, ms[target].memory)
	if live.IsFalse() || there.IsFalse() {
		return b.Not(live)
	}
	from, to := p.src.refresh(value{s, sHoles}), p.tgt.refresh(value{t, tHoles})
	s, t, sHoles, tHoles = from[0], to[0], from[1], to[1]
	s.bits, t.bits = b.Or(s.bits, sHoles.bits), b.Or(t.bits, sHoles.bits)
	same := b.And(p.refines(s, t), b.Or(s.poison, b.IsZero(b.And(tHoles.bits, b.Not(sHoles.bits)))))
	if same.IsTrue() {
		return same
	}
	at := p.byteAt(memory.Pointer{Prov: p.world.Provenance(p.anyIn(a.block), 0), Addr: p.anyByte().addr})
	for _, kept := range p.promoted(c) {
		same = b.Or(same, p.overlaps(kept, at))
	}
	return b.Implies(live, same)
}

// refines says that a lane of the target may stand for one of the source in every use.
func (p *pair) refines(from, to lane) *smt.Term {
	b := p.b
	p.observeBoth(from, to)
	same := b.Eq(from.bits, to.bits)
	if from.prov != nil {
		none := p.world.Untagged(memory.Null)
		enough := b.Eq(from.prov, to.prov)
		if !p.src.fn.Attrs.Has(llvm.AttrNullPointerIsValid) && !enough.IsTrue() {
			enough = b.Or(enough, b.Eq(from.prov, none), b.And(b.Bool(from.bits.Width() > 8), b.IsZero(from.bits), b.Eq(to.prov, none)))
		}
		same = b.And(same, enough)
	}
	if from.poison == to.poison {
		return b.Or(from.poison, same)
	}
	return b.Or(from.poison, b.And(b.Not(to.poison), same))
}
