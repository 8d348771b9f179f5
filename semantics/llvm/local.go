package llvm

import (
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics/internal/callsite"
	"github.com/assay-tv/assay/semantics/internal/memory"
	"github.com/assay-tv/assay/smt"
)

// instance is what one execution of an allocation makes. Runs that are given the same one make the same block.
type instance struct {
	id    memory.ID
	place *smt.Term // bits for its address
	fails *smt.Term // a heap allocation returns null, or throws

	// The first run that needs one of these sets it for all.
	statedAlign uint64
	contents    *memory.Contents // if the allocator says nothing of them
	exception   thrown
	catches     string // see Run.catches
}

func (r *Run) newInstance(t *llvm.Type) *instance {
	return &instance{id: r.newLocalID(), place: r.b.Var("address", smt.BV(r.layout.IndexBits(t.AddrSpace))), fails: r.b.Var("allocation fails", smt.Bool)}
}

func (p *Context) newLocalID() memory.ID {
	id, ok := p.world.NewLocalID()
	if !ok {
		giveUp("the functions allocate too many objects")
	}
	return id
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
func (r *Run) allocate(a allocation, in *instance) lane {
	block := &memory.Block{ID: in.id, Name: a.name, Kind: a.kind, Size: a.size, Align: a.align, Unplaced: a.unplaced}
	if a.unplaced {
		block.Start = r.b.ZExt(r.b.Shl(r.b.BV(in.place.Width(), 1), r.b.BV(in.place.Width(), uint64(max(in.place.Width()-2, 0)))), r.world.Width())
	} else {
		bits := r.env.Locate(in, &a)
		for align := 2 * a.align; align <= a.alignIfFits; align *= 2 {
			bits = r.b.Ite(r.b.Ult(a.size, r.world.Address(align)), bits, r.b.And(bits, r.b.Num(bits.Sort(), -int64(align))))
		}
		block.Start, block.Align = r.placeBlock(bits, a.size, a.align, in.id, a.t), a.align
	}
	r.mem.Add(block)
	return r.pointerLane(r.mem.Base(block), a.t)
}

// start brings a block to life with undef contents.
func (r *Run) start(id *smt.Term) {
	r.claimWhole(id, r.b.True())
	r.memory = r.mem.Begin(r.memory, id, r.path.cond)
	r.memory = r.mem.Forget(r.memory, func(other *smt.Term) *smt.Term { return r.world.Same(id, other) })
}

// spoil gives a slot the contents that it has outside its lifetime.
func (r *Run) spoil(id *smt.Term) {
	r.memory = r.mem.Spoil(r.memory, func(other *smt.Term) *smt.Term { return r.world.Same(id, other) })
}

// product returns count*unit as wide as an address, and whether it is too large for an object.
func (r *Run) product(count, unit *smt.Term, t *llvm.Type) (size, tooLarge *smt.Term) {
	b, bits := r.b, r.layout.IndexBits(t.AddrSpace)
	wide := max(bits, count.Width(), unit.Width())
	count, unit = b.ZExt(count, wide), b.ZExt(unit, wide)
	size = b.Mul(count, unit)
	return b.ZExt(b.ZExt(size, bits-1), r.world.Width()), b.Or(b.UMulOverflows(count, unit), b.NonZero(b.Extract(size, wide-1, bits-1)))
}

func alloca(r *Run, in *llvm.Instr) value {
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
	made := r.env.Object(in)
	a := allocation{kind: memory.Stack, name: in.Ref(), size: size, align: r.layout.AccessAlign(in), t: in.Typ, unplaced: !r.observed(in)}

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
		"lifetime.start": func(r *Run, in *llvm.Instr, args []value) value {
			id := r.markedSlot(in, args)
			for _, gone := range r.popped {
				r.ubIf(r.b.And(gone.cond, r.world.Same(id, gone.id)), "the object has been popped from the stack")
			}
			r.start(id)
			return nil
		},
		"lifetime.end": func(r *Run, in *llvm.Instr, args []value) value {
			id := r.markedSlot(in, args)
			r.claimWhole(id, r.b.True())
			r.memory = r.mem.End(r.memory, func(other *smt.Term) *smt.Term { return r.world.Same(id, other) })
			r.spoil(id)
			return nil
		},
		// The result counts the allocas so far. Nothing else can be done with it.
		"stacksave": func(r *Run, in *llvm.Instr, _ []value) value {
			if r.anyUse(in, func(user, _ *llvm.Instr) bool {
				return callsite.Intrinsic(user) != "stackrestore" && user.Op != llvm.OpPhi
			}) {
				r.unsupported("a use of llvm.stacksave other than to restore it")
			}
			return value{r.scalar(in.Typ, r.b.BV(r.width(in.Typ), uint64(len(r.slotsMade))), r.b.False())}
		},
		"stackrestore": func(r *Run, in *llvm.Instr, args []value) value {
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
func (r *Run) markedSlot(in *llvm.Instr, args []value) *smt.Term {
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

func (r *Run) markedSize(args []value) *smt.Term {
	if len(args) < 2 || !args[0][0].bits.IsConst() || r.b.IsNegative(args[0][0].bits).IsTrue() {
		r.unsupported("a lifetime marker without a size on what may be no alloca")
	}
	return r.b.ZExt(args[0][0].bits, r.world.Width())
}

func (r *Run) isStack(id *smt.Term) *smt.Term {
	return r.mem.Among(id, func(block *memory.Block) bool { return block.Kind == memory.Stack })
}

func (r *Run) isRestricted(id *smt.Term) *smt.Term {
	return r.mem.Among(id, func(block *memory.Block) bool { return block.Kind == memory.Restricted })
}

// placeBlock turns any bits into the start of a block. Outside address space 0, that may be null.
func (p *Context) placeBlock(bits, size *smt.Term, align uint64, id memory.ID, pointer *llvm.Type) *smt.Term {
	start := p.world.Place(bits, size, align, id)
	if pointer.AddrSpace == 0 {
		return start
	}
	return p.b.Ite(p.b.Eq(bits, p.b.BV(bits.Width(), 1)), p.world.Address(0), start)
}

// noteInspection records that a pointer's address is looked at.
func (r *Run) noteInspection(l lane) {
	if own := r.b.And(r.world.IsLocal(r.blockOf(l)), r.b.Not(r.isRestricted(r.blockOf(l)))); !own.IsFalse() {
		r.inspected = r.b.Or(r.inspected, r.b.And(r.path.cond, own))
	}
}

// misplaced is the condition under which the run's own blocks overlap others.
func (r *Run) misplaced() *smt.Term {
	if r.inspected.IsFalse() {
		return r.b.False()
	}
	return r.b.Not(r.b.And(r.mem.Placement()...))
}
