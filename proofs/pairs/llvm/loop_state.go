package llvm

import (
	"fmt"
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/ir/llvm/callsite"
	exec "github.com/assay-tv/assay/semantics/llvm"
	"github.com/assay-tv/assay/semantics/memory"
	"github.com/assay-tv/assay/smt"
)

// item is a scalar that one side carries from iteration to iteration: a lane of a
// value, or a slot, which is a fixed place in an alloca.
type item struct {
	side   int
	instr  *llvm.Instr // the value, or the alloca
	lane   int
	slot   bool
	offset int64
	t      *llvm.Type
}

func (it item) String() string {
	name := it.instr.Ref()
	switch {
	case it.slot && it.offset != 0:
		name = fmt.Sprintf("*(%s + %d)", name, it.offset)
	case it.slot:
		name = "*" + name
	case it.instr.Typ != it.t:
		name = fmt.Sprintf("%s[%d]", name, it.lane)
	}
	if it.side == target {
		return name + "'"
	}
	return name
}

// class numbers a set of items that are taken to hold the same value.
type class int

// cutShape is what a cut takes for granted. It starts as strong as can be, and
// outlives the encodings, each of which checks it or weakens it.
type cutShape struct {
	items   [2][]item
	classOf map[item]class
	classes class
	guessed map[class]bool // put together for want of better partners
	traits  map[class]*traits
	// zeroExtended items are not sign-extended, if they are wider than their class.
	zeroExtended, retried map[item]bool
	derived               map[item]*llvm.Instr // items of the target that hold what the source computes there
	underived             map[item]bool
	memoryShape
}

// traits are what the value of a class may be.
type traits struct {
	poison, undef bool
	varies        bool // the hope that the source rules out undef has failed
	moves         bool // a pointer does not keep the provenance that it enters with
	origins       memory.Origins
}

// held is the arbitrary value of a class in one encoding.
type held struct {
	exec.Lane           // if the value is a set, one of its members
	set       *smt.Func // if so, its range holds the poison flags and the bits
	usual     *smt.Term
	leader    item
}

func (in *induction) shapeOf(a *alignment) *cutShape {
	s := in.shapes[a]
	if s != nil {
		return s
	}
	s = &cutShape{zeroExtended: map[item]bool{}, retried: map[item]bool{}, derived: map[item]*llvm.Instr{}, underived: map[item]bool{}}
	for side, n := range a.loops {
		if n != nil {
			r := in.pair.sides()[side]
			s.items[side] = append(r.carriedValues(a), r.carriedSlots(n)...)
		}
	}
	s.unite(a)
	in.shapes[a] = s
	return s
}

// unite makes one class of all items of a kind, if both sides have some.
func (s *cutShape) unite(a *alignment) {
	s.classOf, s.guessed, s.traits = map[item]class{}, map[class]bool{}, map[class]*traits{}
	kinds := map[string]class{}
	for _, it := range slices.Concat(s.items[:]...) {
		kind := it.t.String()
		if it.t.IsInt() && it.t.Bits > 1 {
			kind = "integer"
		}
		if kinds[kind] == 0 || !a.paired() {
			kinds[kind] = s.newClass()
		}
		if s.derived[it] == nil {
			s.classOf[it] = kinds[kind]
		}
	}
}

func (s *cutShape) newClass() class {
	s.classes++
	s.traits[s.classes] = &traits{}
	return s.classes
}

// members lists a class, the source's items first.
func (s *cutShape) members(k class) []item {
	return slices.DeleteFunc(slices.Concat(s.items[:]...), func(it item) bool { return s.classOf[it] != k })
}

// allClasses lists the classes that have members.
func (s *cutShape) allClasses() []class {
	var all []class
	for _, it := range slices.Concat(s.items[:]...) {
		if k := s.classOf[it]; k != 0 && !slices.Contains(all, k) {
			all = append(all, k)
		}
	}
	return all
}

// leader returns the item whose value the class takes: the narrowest of the
// target's that is as wide as one of the source's, or else the narrowest.
func (s *cutShape) leader(k class) item {
	members := s.members(k)
	rank := func(it item) int {
		rank := 2*it.t.Bits - it.side
		if !slices.ContainsFunc(members, func(other item) bool { return other.side != it.side && other.t.Bits == it.t.Bits }) {
			rank += 4 * exec.MaxBits
		}
		return rank
	}
	return slices.MinFunc(members, func(x, y item) int { return rank(x) - rank(y) })
}

// carriedValues lists the lanes of the phis at a side's cut, and of the values that are live across it.
func (r *run) carriedValues(a *alignment) []item {
	side := r.side
	n, block := a.loops[side], a.cutBlock(side)
	carried := slices.Clone(block.Phis())
	if side == source {
		for _, in := range instrsOf(n.Frame, n.Body[:a.at]) {
			if isLive(n.Frame, in, block) {
				carried = append(carried, in)
			}
		}
	}
	var items []item
	for _, in := range carried {
		for i, t := range r.Scalars(in.Typ) {
			items = append(items, item{side: side, instr: in, lane: i, t: t})
		}
	}
	return items
}

// isLive reports whether a path leads from the start of a block to a use of a value, but not through its definition.
func isLive(f *exec.Frame, def *llvm.Instr, at *llvm.Block) bool {
	if def.Typ.IsVoid() {
		return false
	}
	reached := map[*llvm.Block]bool{at: true}
	for work := []*llvm.Block{at}; len(work) > 0; work = work[1:] {
		for _, next := range work[0].Succs() {
			if !reached[next] && next != def.Parent {
				reached[next], work = true, append(work, next)
			}
		}
	}
	return slices.ContainsFunc(f.Users(def), func(user *llvm.Instr) bool {
		if user.Op != llvm.OpPhi {
			return reached[user.Parent]
		}
		return slices.ContainsFunc(user.Blocks, func(from *llvm.Block) bool { return reached[from] && user.Incoming(from) == llvm.Value(def) })
	})
}

// carriedSlots lists the places in allocas that outlive an iteration and that the loop stores scalars to.
func (r *run) carriedSlots(n *nest) []item {
	var items []item
	for _, in := range n.instrs() {
		if in.Op != llvm.OpStore {
			continue
		}
		it := item{side: r.side, slot: true, t: in.Args[0].Type()}
		place := in.Args[1]
		for base, step, ok := constantStep(n.Frame, place); ok; base, step, ok = constantStep(n.Frame, place) {
			place, it.offset = base, it.offset+step
		}
		it.instr, _ = place.(*llvm.Instr)
		if it.instr == nil || it.instr.Op != llvm.OpAlloca || n.holds(it.instr.Parent) ||
			it.t.IsVector() || it.t.IsAggregate() || r.Width(it.t)%8 != 0 {
			continue
		}
		reborn := n.AnyUse(it.instr, func(user, _ *llvm.Instr) bool {
			return callsite.Intrinsic(user) == "lifetime.start" && n.holds(user.Parent)
		})
		overlaps := slices.ContainsFunc(items, func(old item) bool {
			return old.instr == it.instr && old.offset < it.offset+int64(r.StoreSize(it.t)) && it.offset < old.offset+int64(r.StoreSize(old.t))
		})
		if !reborn && !overlaps {
			items = append(items, it)
		}
	}
	return items
}

func (r *run) slotPlace(it item) memory.Access {
	defs := r.pair.sides()[it.side].Definitions(it.instr)
	if len(defs) != 1 {
		exec.GiveUp("the alloca %s is made several times", it.instr.Ref())
	}
	at := r.Pointer(defs[0].Value[0], it.instr.Typ)
	return r.Advance(memory.Access{Pointer: at, Align: r.Layout.AccessAlign(it.instr)}, uint64(it.offset))
}

// loadSlot returns the value of a slot, and notes when storing it back would change a byte.
func (r *run) loadSlot(it item, m *moment) exec.Lane {
	b, at, size := r.B, r.slotPlace(it), r.StoreSize(it.t)
	l := r.Load(at, it.t)[0]
	whole := r.Mem.Load(r.Memory, at, size, true)
	if !it.t.IsPointer() {
		whole.Prov = r.World.Untagged(memory.Null)
	}
	m.uniform[it] = b.True()
	for i := range size {
		part := r.Mem.Load(r.Memory, r.Advance(at, i), 1, true)
		same := b.And(b.Eq(part.Poison, whole.Poison), b.Or(part.Poison, b.And(b.IsZero(part.Holes), b.Eq(part.Prov, whole.Prov))))
		m.uniform[it] = b.And(m.uniform[it], r.Settled(same))
	}
	return l
}

// taggedProvenance returns the provenance of the parameter that has a tag, or nil if it has several.
func (p *pair) taggedProvenance(tag memory.Tag) *smt.Term {
	if v := p.src.Definitions(p.src.Fn.Params[tag-1])[0].Value; len(v) == 1 {
		return v[0].Prov
	}
	return nil
}

// arbitrary returns what an item holds at the start of the iteration.
func (r *run) arbitrary(c *cut, it item) exec.Lane {
	if in := c.derived[it]; in != nil {
		if l, ok := r.pair.derive(c, in, nil); ok {
			return l
		}
		exec.GiveUp("the source does not compute %s from the state of its loop", it)
	}
	b, k := r.B, c.classOf[it]
	if c.held[k] == nil {
		c.held[k] = r.newHeld(c, k, it)
	}
	h := c.held[k]
	l := h.Lane
	if h.set != nil {
		member := b.Apply(h.set, r.Undef(h.usual))
		l.Bits, l.Poison = b.ZExt(member, l.Bits.Width()), b.And(b.Bool(c.traits[k].poison), b.IsNegative(member))
	}
	return r.pair.resize(c, it, l)
}

// newHeld makes the value of a class, when its first item is asked for.
func (r *run) newHeld(c *cut, k class, first item) *held {
	b, t, leader := r.B, c.traits[k], c.leader(k)
	width, name := r.Width(leader.t), leader.String()
	h := &held{leader: leader, Lane: r.Defined(b.Var(name, smt.BV(width)))}
	if t.undef {
		h.set, h.usual = b.Func(name, smt.BV(width+1), smt.BV(width+1)), b.Var("pick", smt.BV(width+1))
		h.Bits = b.ZExt(b.Apply(h.set, h.usual), width)
	} else if t.poison {
		h.Poison = b.Var(name+" is poison", smt.Bool)
	}
	if t.moves {
		h.Prov = t.origins.Pick(r.World, func(s smt.Sort) *smt.Term { return b.Var("object of "+name, s) }, r.pair.taggedProvenance)
	} else if leader.t.IsPointer() {
		h.Prov = r.Settled(c.traversals[r.side].entry.values[first].Prov)
	}
	return h
}

// resize turns the value of a class into that of one of its items.
func (p *pair) resize(c *cut, it item, l exec.Lane) exec.Lane {
	switch {
	case !it.t.IsInt():
	case c.zeroExtended[it]:
		l.Bits = p.B.ZExt(l.Bits, it.t.Bits)
	default:
		l.Bits = p.B.SExt(l.Bits, it.t.Bits)
	}
	return l
}

// moments returns both sides' state on one way to the cut, or false if a side never takes it.
func (c *cut) moments(back bool) (ms [2]*moment, ok bool) {
	for side, p := range c.traversals {
		if p != nil {
			ms[side] = p.entry
			if back {
				ms[side] = p.back
			}
		}
	}
	return ms, ms[source] != nil && (ms[target] != nil || !c.paired())
}

// leading returns the value that a class takes on arrival. If it is the
// source's, any one of its values will do.
func (p *pair) leading(c *cut, k class, ms [2]*moment) exec.Lane {
	leader := c.held[k].leader
	l := ms[leader.side].values[leader]
	if leader.side == source {
		return l.Rewrite(p.src.Settled)
	}
	return l
}

// onArrival returns a rewriter that puts the values that arrive in place of the arbitrary ones.
func (p *pair) onArrival(c *cut, ms [2]*moment) func(*smt.Term) *smt.Term {
	with := map[*smt.Term]*smt.Term{}
	for k, h := range c.held {
		l := p.leading(c, k, ms).Rewrite(p.tgt.Settled)
		with[h.Bits] = l.Bits
		if !h.Poison.IsConst() {
			with[h.Poison] = l.Poison
		}
	}
	return p.B.Substitution(with)
}

// ofState reports whether terms depend on nothing of the iteration but the bits
// and the poison of the classes, or, if steady is set, on nothing of it at all.
func (c *cut) ofState(steady bool, terms ...*smt.Term) bool {
	allowed := map[*smt.Term]bool{}
	for _, h := range c.held {
		allowed[h.Bits], allowed[h.Poison] = !steady && h.set == nil, !steady
	}
	ok := true
	smt.Walk(func(t *smt.Term) {
		for _, p := range c.traversals {
			ok = ok && !t.Marked() && (p == nil || !p.made(t) || allowed[t])
		}
	}, terms...)
	return ok
}

// loadIn returns the source's first access by an instruction in the iteration.
func (p *pair) loadIn(c *cut, in *llvm.Instr) (exec.Touch, bool) {
	iteration := c.traversals[source]
	touches := p.src.Touches[iteration.from.touches:iteration.to.touches]
	if at := slices.IndexFunc(touches, func(t exec.Touch) bool { return t.Instr == in }); at >= 0 && in.Op == llvm.OpLoad {
		t := touches[at]
		return t, c.ofState(false, t.Prov, t.Addr) && p.src.IsStack(p.World.BlockOf(t.Prov)).IsFalse()
	}
	return exec.Touch{}, false
}

// derive returns what an instruction of the source would give at the cut: on
// arrival, or in the arbitrary state if ms is nil.
func (p *pair) derive(c *cut, in *llvm.Instr, ms *[2]*moment) (l exec.Lane, ok bool) {
	r, iteration := p.src, c.traversals[source]
	read, st := func(t *smt.Term) *smt.Term { return t }, iteration.start.Memory
	if ms != nil {
		read, st = p.onArrival(c, *ms), ms[source].Memory
	}
	if t, ok := p.loadIn(c, in); ok {
		now := r.Memory
		r.Memory, t.Prov, t.Addr = st, read(t.Prov), read(t.Addr)
		// The access has not been checked here, so a misaligned one gives poison.
		l, r.Memory = r.Load(t.Access, in.Typ)[0], now
		return r.PoisonIf(l, p.B.Not(r.Mem.Aligned(t.Pointer, t.Align))), !exec.Value{l}.HasUndef()
	}
	for _, s := range r.Steps[iteration.from.steps:iteration.to.steps] {
		if s.Instr == in && len(s.Result) == 1 {
			return s.Result[0].Rewrite(read), c.ofState(false, s.Result.Terms()...)
		}
	}
	return exec.Lane{}, false
}
