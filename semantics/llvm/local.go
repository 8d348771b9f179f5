package llvm

import (
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics/internal/callsite"
	"github.com/assay-tv/assay/semantics/internal/memory"
	"github.com/assay-tv/assay/smt"
)

// site is an allocation of the source, of the target, or one of each that are
// taken to be the same. Its nth execution on either side makes the same block.
type site struct {
	instrs    [2]*llvm.Instr // the source's and the target's
	instances []*instance
}

type instance struct {
	id    memory.ID
	place *smt.Term // bits for its address
	fails *smt.Term // a heap allocation returns null, or throws

	// What the source says of a heap allocation holds for the target's too.
	size        *smt.Term
	statedAlign uint64
	contents    *memory.Contents // if the allocator says nothing of them

	exception thrown
	catches   string    // see run.catches
	reached   *smt.Term // the source makes this heap allocation
}

// pairAllocations matches the two sides' allocations by name, then in order.
func (p *pair) pairAllocations() {
	var lists [2][]*llvm.Instr
	for side, r := range p.runs() {
		for in := range r.fn.Instrs() {
			if in.Op == llvm.OpAlloca || r.allocator(in) != nil {
				lists[side] = append(lists[side], in)
			}
		}
		r.sites = map[*llvm.Instr]*site{}
	}
	alike := func(s, t *llvm.Instr) bool {
		return (s.Op == llvm.OpAlloca) == (t.Op == llvm.OpAlloca) && (s.Op == llvm.OpAlloca || family(s) == family(t)) && p.src.observed(s) == p.tgt.observed(t)
	}
	for _, matches := range []func(s, t *llvm.Instr) bool{
		func(s, t *llvm.Instr) bool { return s.Name != "" && s.Name == t.Name && s.Op == t.Op },
		func(s, t *llvm.Instr) bool { return alike(s, t) && s.ElemType.Equal(t.ElemType) },
		alike,
	} {
		for _, s := range lists[0] {
			at := slices.IndexFunc(lists[1], func(t *llvm.Instr) bool { return p.src.sites[s] == nil && p.tgt.sites[t] == nil && matches(s, t) })
			if at >= 0 {
				both := &site{instrs: [2]*llvm.Instr{s, lists[1][at]}}
				p.src.sites[s], p.tgt.sites[lists[1][at]] = both, both
			}
		}
	}
}

// nextInstance returns the site of an allocation and what this execution of it makes.
func (r *run) nextInstance(in *llvm.Instr, t *llvm.Type) (*site, *instance) {
	s := r.sites[in]
	if s == nil {
		s = &site{}
		r.sites[in] = s
	}
	n := r.allocated[s]
	if r.allocated[s]++; n == len(s.instances) {
		s.instances = append(s.instances, r.newInstance(t))
	}
	return s, s.instances[n]
}

func (r *run) newInstance(t *llvm.Type) *instance {
	return &instance{id: r.newLocalID(), place: r.b.Var("address", smt.BV(r.layout.IndexBits(t.AddrSpace))), fails: r.b.Var("allocation fails", smt.Bool)}
}

func (p *pair) newLocalID() memory.ID {
	id, ok := p.world.NewLocalID()
	if !ok {
		giveUp("the functions allocate too many objects")
	}
	return id
}

// users lists the instructions that use each value of the frame's function.
func (f *frame) users(v *llvm.Instr) []*llvm.Instr {
	if f.userLists == nil {
		f.userLists = f.fn.Users()
	}
	return f.userLists[v]
}

// anyUse reports whether a test holds for a use of a pointer or of one derived from it.
func (f *frame) anyUse(root *llvm.Instr, test func(user, used *llvm.Instr) bool) bool {
	seen := map[*llvm.Instr]bool{root: true}
	for work := []*llvm.Instr{root}; len(work) > 0; work = work[1:] {
		for _, user := range f.users(work[0]) {
			if test(user, work[0]) {
				return true
			}
			if derivesPointer(user) && !seen[user] {
				seen[user], work = true, append(work, user)
			}
		}
	}
	return false
}

func derivesPointer(in *llvm.Instr) bool {
	return in.Op == llvm.OpGetElementPtr || in.Op == llvm.OpBitCast || in.Op == llvm.OpPhi || in.Op == llvm.OpSelect
}

// observed reports whether anything may depend on the address of an allocation.
func (f *frame) observed(allocation *llvm.Instr) bool {
	return allocation.Op != llvm.OpAlloca || f.anyUse(allocation, func(user, used *llvm.Instr) bool {
		switch user.Op {
		case llvm.OpLoad:
			return false
		case llvm.OpStore:
			return user.Args[0] == llvm.Value(used)
		case llvm.OpGetElementPtr:
			return !user.Flags.Has(llvm.InBounds) && user.Flags&(llvm.NUW|llvm.NUSW) != 0
		}
		return !derivesPointer(user) && !user.Traits().HasAny(llvm.Lifetime) && !user.Traits().IsBasicTransfer()
	})
}

// allocation is a request for a block.
type allocation struct {
	kind  memory.Kind
	name  string
	size  *smt.Term // as wide as an address, and not negative
	align uint64
	// The block also has any alignment up to this one that is no more than its size.
	alignIfFits uint64
	t           *llvm.Type // of the pointer
	unplaced    bool
}

// allocate adds a block whose bytes are undef. It is dead until memory.Begin.
func (r *run) allocate(a allocation, in *instance) lane {
	block := &memory.Block{ID: in.id, Name: a.name, Kind: a.kind, Size: a.size, Align: a.align, Unplaced: a.unplaced}
	if a.unplaced {
		block.Start = r.b.ZExt(r.b.Shl(r.b.BV(in.place.Width(), 1), r.b.BV(in.place.Width(), uint64(max(in.place.Width()-2, 0)))), r.world.Width())
	} else {
		bits := r.placeOf(in, a)
		for align := 2 * a.align; align <= a.alignIfFits; align *= 2 {
			bits = r.b.Ite(r.b.Ult(a.size, r.world.Address(align)), bits, r.b.And(bits, r.b.Num(bits.Sort(), -int64(align))))
		}
		block.Start = r.placeBlock(bits, a.size, a.align, in.id, a.t)
	}
	r.mem.Add(block)
	return r.pointerLane(r.mem.Base(block), a.t)
}

// start brings a block to life with undef contents.
func (r *run) start(id *smt.Term) {
	r.claimWhole(id, r.b.True())
	r.memory = r.mem.Begin(r.memory, id, r.path.cond)
	r.memory = r.mem.Forget(r.memory, func(other *smt.Term) *smt.Term { return r.world.Same(id, other) })
}

// spoil gives a slot the contents that it has outside its lifetime.
func (r *run) spoil(id *smt.Term) {
	r.memory = r.mem.Spoil(r.memory, func(other *smt.Term) *smt.Term { return r.world.Same(id, other) })
}

// product returns count*unit as wide as an address, and whether it is too large for an object.
func (r *run) product(count, unit *smt.Term, t *llvm.Type) (size, tooLarge *smt.Term) {
	b, bits := r.b, r.layout.IndexBits(t.AddrSpace)
	wide := max(bits, count.Width(), unit.Width())
	count, unit = b.ZExt(count, wide), b.ZExt(unit, wide)
	size = b.Mul(count, unit)
	return b.ZExt(b.ZExt(size, bits-1), r.world.Width()), b.Or(b.UMulOverflows(count, unit), b.NonZero(b.Extract(size, wide-1, bits-1)))
}

func alloca(r *run, in *llvm.Instr) value {
	b := r.b
	if in.Flags != 0 {
		r.unsupported("an alloca that is %s", in.Flags)
	}
	count := b.BV(1, 1)
	if len(in.Args) > 0 {
		count = r.useDefined(in.Args[0], "the size of the alloca")[0].bits
	}
	size, tooLarge := r.product(count, b.BV(64, r.allocSize(in.ElemType)), in.Typ)
	r.ubIf(tooLarge, "the alloca is too large")
	s, made := r.nextInstance(in, in.Typ)
	a := allocation{kind: memory.Stack, name: in.Ref(), size: size, align: r.layout.AccessAlign(in), t: in.Typ, unplaced: !r.observed(in)}
	if other := s.instrs[1]; other != nil && !a.unplaced && !r.choosesPlaces {
		// The source may lie wherever the target does, however well aligned that is.
		a.align = max(a.align, r.layout.AccessAlign(other))
	}
	l := r.allocate(a, made)
	marks := func(marker string) bool {
		return r.anyUse(in, func(user, _ *llvm.Instr) bool { return callsite.Intrinsic(user) == marker })
	}
	if marks("lifetime.start") {
		r.spoil(r.blockOf(l))
	} else {
		r.start(r.blockOf(l))
	}
	r.mem.Block(made.id).Scoped = marks("lifetime.start") || marks("lifetime.end")
	r.slotsMade = append(r.slotsMade, made.id)
	return value{l}
}

func stackIntrinsics() map[string]intrinsic {
	return map[string]intrinsic{
		"lifetime.start": func(r *run, in *llvm.Instr, args []value) value {
			id := r.markedSlot(in, args)
			for _, gone := range r.popped {
				r.ubIf(r.b.And(gone.cond, r.world.Same(id, gone.id)), "the object has been popped from the stack")
			}
			r.start(id)
			return nil
		},
		"lifetime.end": func(r *run, in *llvm.Instr, args []value) value {
			id := r.markedSlot(in, args)
			r.claimWhole(id, r.b.True())
			r.memory = r.mem.End(r.memory, func(other *smt.Term) *smt.Term { return r.world.Same(id, other) })
			r.spoil(id)
			return nil
		},
		// The result counts the allocas so far. Nothing else can be done with it.
		"stacksave": func(r *run, in *llvm.Instr, _ []value) value {
			if r.anyUse(in, func(user, _ *llvm.Instr) bool {
				return callsite.Intrinsic(user) != "stackrestore" && user.Op != llvm.OpPhi
			}) {
				r.unsupported("a use of llvm.stacksave other than to restore it")
			}
			return value{r.scalar(in.Typ, r.b.BV(r.width(in.Typ), uint64(len(r.slotsMade))), r.b.False())}
		},
		"stackrestore": func(r *run, in *llvm.Instr, args []value) value {
			if !isSavedStack(in.Args[0], map[llvm.Value]bool{}) {
				r.unsupported("llvm.stackrestore of a value that does not come straight from llvm.stacksave")
			}
			kept := r.immediate(args[0])
			popped := slices.Clone(r.slotsMade[min(kept, uint64(len(r.slotsMade))):])
			for _, id := range popped {
				r.popped = append(r.popped, turnover{id: r.world.Term(id), cond: r.path.cond})
			}
			r.memory = r.mem.End(r.memory, func(id *smt.Term) *smt.Term {
				return r.mem.Among(id, func(block *memory.Block) bool { return slices.Contains(popped, block.ID) })
			})
			return nil
		},
	}
}

func isSavedStack(v llvm.Value, seen map[llvm.Value]bool) bool {
	in, ok := v.(*llvm.Instr)
	if !ok || seen[v] || in.Op != llvm.OpPhi {
		return ok && (seen[v] || callsite.Intrinsic(in) == "stacksave")
	}
	seen[v] = true
	return !slices.ContainsFunc(in.Args, func(arg llvm.Value) bool { return !isSavedStack(arg, seen) })
}

// markedSlot returns the alloca that a lifetime marker names, or Wild, which is no block, if its
// operand is poison. Up to LLVM 21 a marker could name any pointer, and then only made its bytes poison.
func (r *run) markedSlot(in *llvm.Instr, args []value) *smt.Term {
	b, last := r.b, len(args)-1
	l := args[last][0].rewrite(r.settled)
	id := r.blockOf(l)
	start, _ := r.mem.Extent(id)
	isSlot := b.And(r.isStack(id), b.Eq(r.pointer(l, in.Args[last].Type()).Addr, start))
	if slot, ok := in.Args[last].(*llvm.Instr); ok && slot.Op == llvm.OpAlloca {
		isSlot = b.True()
	}
	if other := b.And(b.Not(l.poison), b.Not(isSlot)); !other.IsFalse() {
		r.memory = r.mem.Fill(r.memory, memory.Access{Pointer: r.pointer(l, in.Args[last].Type())},
			b.Ite(other, r.markedSize(args), r.world.Address(0)), r.mem.Data(b.BV(8, 0), b.True()))
	}
	return b.Ite(b.And(b.Not(l.poison), isSlot), id, r.world.Term(memory.Wild))
}

func (r *run) markedSize(args []value) *smt.Term {
	if len(args) < 2 || !args[0][0].bits.IsConst() || r.b.IsNegative(args[0][0].bits).IsTrue() {
		r.unsupported("a lifetime marker without a size on what may be no alloca")
	}
	return r.b.ZExt(args[0][0].bits, r.world.Width())
}

func (r *run) isStack(id *smt.Term) *smt.Term {
	return r.mem.Among(id, func(block *memory.Block) bool { return block.Kind == memory.Stack })
}

func (r *run) isRestricted(id *smt.Term) *smt.Term {
	return r.mem.Among(id, func(block *memory.Block) bool { return block.Kind == memory.Restricted })
}
