package llvm

import (
	"slices"

	"github.com/assay-tv/assay/internal/lists"
	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/ir/llvm/callsite"
	"github.com/assay-tv/assay/semantics/memory"
	"github.com/assay-tv/assay/smt"
)

// Object is what one execution of an allocation makes. Runs that are given the same one make the same block.
type Object struct {
	ID    memory.ID
	Place *smt.Term // bits for its address
	Fails *smt.Term // a heap allocation returns null, or throws

	// The first run that needs one of these sets it for all.
	statedAlign uint64
	contents    *memory.Contents // if the allocator says nothing of them
	exception   thrown
	catches     string // see Run.catches
}

// NewObject returns an object that no run has allocated yet, for a pointer of type t.
func (r *Run) NewObject(t *llvm.Type) *Object {
	return &Object{ID: r.NewLocalID(), Place: r.B.Var("address", smt.BV(r.Layout.IndexBits(t.AddrSpace))),
		Fails: r.B.Var("allocation fails", smt.Bool)}
}

// NewLocalID returns an unused identifier for a block that a function makes.
func (c *Context) NewLocalID() memory.ID {
	id, ok := c.World.NewLocalID()
	if !ok {
		GiveUp("the functions allocate too many objects")
	}
	return id
}

// Allocation is a request for a block.
type Allocation struct {
	Kind  memory.Kind
	name  string
	Size  *smt.Term // as wide as an address, and not negative
	Align uint64
	// The block also has any alignment up to this one that is no more than its size.
	alignIfFits uint64
	alignMask   *smt.Term  // the bits that its address may have set, if a variable gives its alignment
	t           *llvm.Type // of the pointer
	unplaced    bool
}

// allocate adds a block whose bytes are undef. It is dead until memory.Begin.
func (r *Run) allocate(a Allocation, in *Object) Lane {
	block := &memory.Block{ID: in.ID, Name: a.name, Kind: a.Kind, Size: a.Size, Align: a.Align, Unplaced: a.unplaced}
	if a.unplaced {
		block.Start = r.B.ZExt(r.B.Shl(r.B.BV(in.Place.Width(), 1), r.B.BV(in.Place.Width(), uint64(max(in.Place.Width()-2, 0)))),
			r.World.Width())
	} else {
		bits := r.Env.Locate(in, &a)
		for align := 2 * a.Align; align <= a.alignIfFits; align *= 2 {
			bits = r.B.Ite(r.B.Ult(a.Size, r.World.Address(align)), bits, r.B.And(bits, r.B.Num(bits.Sort(), -int64(align))))
		}
		if a.alignMask != nil {
			bits = r.alignBits(bits, a.alignMask, a.Size)
		}
		block.Start, block.Align = r.placeBlock(bits, a.Size, a.Align, in.ID, a.t), a.Align
	}
	r.Mem.Add(block)
	return r.pointerLane(r.Mem.Base(block), a.t)
}

// alignBits turns any bits into an address that has only the bits of a mask. If that is null or leaves no room for the block, it takes the least one.
func (r *Run) alignBits(bits, mask, size *smt.Term) *smt.Term {
	b := r.B
	mask = b.ZExt(mask, bits.Width())
	aligned := b.And(bits, mask)
	return b.Ite(b.Or(b.IsZero(aligned), b.Ult(b.ZExt(b.Not(aligned), size.Width()), size)), b.Neg(mask), aligned)
}

// start brings a block to life with undef contents.
func (r *Run) start(id *smt.Term) {
	r.noteTurnover(id, r.B.True())
	r.Memory = r.Mem.Begin(r.Memory, id, r.Path.Cond)
	r.Memory = r.Mem.Forget(r.Memory, func(other *smt.Term) *smt.Term { return r.World.Same(id, other) })
}

// spoil gives a slot the contents that it has outside its lifetime.
func (r *Run) spoil(id *smt.Term) {
	r.Memory = r.Mem.Spoil(r.Memory, func(other *smt.Term) *smt.Term { return r.World.Same(id, other) })
}

// product returns count*unit as wide as an address, and whether it is too large for an object.
func (r *Run) product(count, unit *smt.Term, t *llvm.Type) (size, tooLarge *smt.Term) {
	b, bits := r.B, r.Layout.IndexBits(t.AddrSpace)
	wide := max(bits, count.Width(), unit.Width())
	count, unit = b.ZExt(count, wide), b.ZExt(unit, wide)
	size = b.Mul(count, unit)
	return b.ZExt(b.ZExt(size, bits-1), r.World.Width()), b.Or(b.UMulOverflows(count, unit), b.NonZero(b.Extract(size, wide-1, bits-1)))
}

func alloca(r *Run, in *llvm.Instr) Value {
	b := r.B
	if in.Flags != 0 {
		r.Unsupported("an alloca that is %s", in.Flags)
	}
	count := b.BV(1, 1)
	if len(in.Args) > 0 {
		// A count of 32 bits can exhaust the stack.
		count = r.useLimited(in.Args[0], in.Args[0].Type().Bits >= 32, "the size of the alloca")[0].Bits
	}
	size, tooLarge := r.product(count, b.BV(64, r.AllocSize(in.ElemType)), in.Typ)
	r.UBIf(tooLarge, "the alloca is too large")
	made := r.Env.Object(in)
	a := Allocation{Kind: memory.Stack, name: in.Ref(), Size: size, Align: r.Layout.AccessAlign(in), t: in.Typ, unplaced: !r.Observed(in)}

	l := r.allocate(a, made)
	marks := func(marker string) bool {
		return r.AnyUse(in, func(user, _ *llvm.Instr) bool { return callsite.Intrinsic(user) == marker })
	}
	if marks("lifetime.start") {
		r.spoil(r.BlockOf(l))
	} else {
		r.start(r.BlockOf(l))
	}
	r.Mem.Block(made.ID).Scoped = marks("lifetime.start") || marks("lifetime.end")
	r.slotsMade = append(r.slotsMade, made.ID)
	return Value{l}
}

func stackIntrinsics() map[string]intrinsic {
	return map[string]intrinsic{
		"lifetime.start": func(r *Run, in *llvm.Instr, args []Value) Value {
			id := r.markedSlot(in, args)
			for _, gone := range r.popped {
				r.UBIf(r.B.And(gone.Cond, r.World.Same(id, gone.ID)), "the object has been popped from the stack")
			}
			r.start(id)
			return nil
		},
		"lifetime.end": func(r *Run, in *llvm.Instr, args []Value) Value {
			id := r.markedSlot(in, args)
			r.noteTurnover(id, r.B.True())
			r.Memory = r.Mem.End(r.Memory, func(other *smt.Term) *smt.Term { return r.World.Same(id, other) })
			r.spoil(id)
			return nil
		},
		// The result counts the allocas so far. Nothing else can be done with it.
		"stacksave": func(r *Run, in *llvm.Instr, _ []Value) Value {
			if r.AnyUse(in, func(user, _ *llvm.Instr) bool {
				return callsite.Intrinsic(user) != "stackrestore" && user.Op != llvm.OpPhi
			}) {
				r.Unsupported("a use of llvm.stacksave other than to restore it")
			}
			return Value{r.scalar(in.Typ, r.B.BV(r.Width(in.Typ), uint64(len(r.slotsMade))), r.B.False())}
		},
		"stackrestore": func(r *Run, in *llvm.Instr, args []Value) Value {
			if !isSavedStack(in.Args[0], map[llvm.Value]bool{}) {
				r.Unsupported("llvm.stackrestore of a value that does not come straight from llvm.stacksave")
			}
			kept := r.immediate(args[0])
			popped := slices.Clone(r.slotsMade[min(kept, uint64(len(r.slotsMade))):])
			for _, id := range popped {
				r.popped = append(r.popped, Turnover{ID: r.World.Term(id), Cond: r.Path.Cond})
				r.spoil(r.World.Term(id))
			}
			r.Memory = r.Mem.End(r.Memory, func(id *smt.Term) *smt.Term {
				return r.Mem.Among(id, func(block *memory.Block) bool { return slices.Contains(popped, block.ID) })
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
	return lists.All(in.Args, func(arg llvm.Value) bool { return isSavedStack(arg, seen) })
}

// markedSlot returns the alloca that a lifetime marker names, or Wild, which is no block, if its
// operand is poison. Up to LLVM 21 a marker could name any pointer, and then only made its bytes poison.
func (r *Run) markedSlot(in *llvm.Instr, args []Value) *smt.Term {
	b, last := r.B, len(args)-1
	l := args[last][0].Rewrite(r.Settled)
	id := r.BlockOf(l)
	start, _ := r.Mem.Extent(id)
	isSlot := b.And(r.IsStack(id), b.Eq(r.Pointer(l, in.Args[last].Type()).Addr, start))
	if slot, ok := in.Args[last].(*llvm.Instr); ok && slot.Op == llvm.OpAlloca {
		isSlot = b.True()
	}
	if other := b.And(b.Not(l.Poison), b.Not(isSlot)); !other.IsFalse() {
		if b.And(other, r.IsStack(id), b.Not(r.Mem.Alive(r.Memory, id))).IsTrue() {
			r.Unsupported("a lifetime marker on a part of an alloca")
		}
		r.Memory = r.Mem.Fill(r.Memory, memory.Access{Pointer: r.Pointer(l, in.Args[last].Type())},
			b.Ite(other, r.markedSize(args), r.World.Address(0)), r.Mem.Data(b.BV(8, 0), b.True()))
	}
	return b.Ite(b.And(b.Not(l.Poison), isSlot), id, r.World.Term(memory.Wild))
}

func (r *Run) markedSize(args []Value) *smt.Term {
	if len(args) < 2 || !args[0][0].Bits.IsConst() || r.B.IsNegative(args[0][0].Bits).IsTrue() {
		r.Unsupported("a lifetime marker without a size on what may be no alloca")
	}
	return r.B.ZExt(args[0][0].Bits, r.World.Width())
}

// IsStack reports whether a block is an alloca or a byval copy.
func (r *Run) IsStack(id *smt.Term) *smt.Term {
	return r.Mem.Among(id, func(block *memory.Block) bool { return block.Kind == memory.Stack })
}

// IsRestricted reports whether a block stands for what a noalias pointer leads to.
func (r *Run) IsRestricted(id *smt.Term) *smt.Term {
	return r.Mem.Among(id, func(block *memory.Block) bool { return block.Kind == memory.Restricted })
}

// placeBlock turns any bits into the start of a block. Outside address space 0, that may be null.
func (c *Context) placeBlock(bits, size *smt.Term, align uint64, id memory.ID, pointer *llvm.Type) *smt.Term {
	start := c.World.Place(bits, size, align, id)
	if pointer.AddrSpace == 0 {
		return start
	}
	return c.B.Ite(c.B.Eq(bits, c.B.BV(bits.Width(), 1)), c.World.Address(0), start)
}

// NoteInspection records that a pointer's address is looked at.
func (r *Run) NoteInspection(l Lane) {
	if own := r.B.And(r.World.IsLocal(r.BlockOf(l)), r.B.Not(r.IsRestricted(r.BlockOf(l)))); !own.IsFalse() {
		r.Inspected = r.B.Or(r.Inspected, r.B.And(r.Path.Cond, own))
	}
}

// Misplaced is the condition under which the run's own blocks overlap others.
func (r *Run) Misplaced() *smt.Term {
	if r.Inspected.IsFalse() {
		return r.B.False()
	}
	return r.B.Not(r.B.And(r.Mem.Placement()...))
}
