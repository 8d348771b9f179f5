package llvm

import (
	"fmt"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics/memory"
	"github.com/assay-tv/assay/smt"
)

// Volatile accesses and atomic operations are events. What they read comes from outside.

// IsOrdered reports whether an instruction is volatile, or atomic with more than unordered.
func IsOrdered(in *llvm.Instr) bool {
	return in.Flags.Has(llvm.Volatile) || in.Ordering > llvm.Unordered
}

// isVolatile also knows the memory intrinsics, whose last argument says so.
func isVolatile(in *llvm.Instr) bool {
	if in.Traits().IsNonAtomicTransfer() {
		return in.Args[len(in.Args)-1].Ref() == "true"
	}
	return in.Flags.Has(llvm.Volatile)
}

// orderedEvent describes an instruction as something that returns and touches
// nothing, unless it synchronises: then other threads may do what a callee could.
func (r *Run) orderedEvent(in *llvm.Instr, t *llvm.Type) *Interaction {
	c := &Interaction{
		Instr: in, Result: in.Typ, alwaysEvent: true, What: in.Op.String(),
		Kind:     fmt.Sprint(in.Op, in.Flags&(llvm.Volatile|llvm.Weak), in.RMW, in.Ordering, in.FailureOrdering, in.SyncScope, r.StoreSize(t)),
		Promises: Promises{Flags: NoUnwind | WillReturn | NoFree | NoRecurse},
	}
	for _, arg := range in.Args {
		if arg.Type().IsPointer() {
			c.Kind += " " + arg.Type().String()
		}
	}
	c.Memory[llvm.InaccessibleMem] = llvm.ReadWrite
	if in.Flags.Has(llvm.Volatile) {
		c.What = "volatile " + c.What
	}
	if in.Ordering > llvm.Unordered && !r.SingleThreaded {
		r.UsesAtomics = r.B.Or(r.UsesAtomics, r.Path.Cond)
	} else if in.Op == llvm.OpAtomicRMW || in.Op == llvm.OpCmpXchg {
		r.ApproximateIf(r.B.True(), "an atomic operation is taken to read and leave any value")
	}
	if r.OrdersMemory(in) {
		c.Memory[llvm.OtherMem], c.Flags = llvm.ReadWrite, c.Flags&^NoFree
	} else if !in.Flags.Has(llvm.Volatile) {
		c.Flags |= NoSync
	}
	return c
}

// OrdersMemory reports whether an instruction may hand memory to another thread or take it from one.
// A monotonic write does if a release came before it: a fence, or one in a callee for a pointer that it publishes,
// perhaps as an integer.
func (c *Context) OrdersMemory(in *llvm.Instr) bool {
	if in.Ordering != llvm.Monotonic || in.FailureOrdering > llvm.Monotonic {
		return max(in.Ordering, in.FailureOrdering) > llvm.Monotonic
	}
	if in.Op == llvm.OpLoad {
		return false
	}
	stored := in.Args[len(in.Args)-1]
	if in.Op == llvm.OpStore {
		stored = in.Args[0]
	}
	return stored.Type().IsPointer() || c.reference.Contents.Has(llvm.OpFence) || c.reference.Contents.Has(llvm.OpPtrToInt)
}

// publishedUses returns what may become of a pointer that an event stores. If the
// event synchronises, another thread may access the object at once.
func (c *Interaction) publishedUses() Uses {
	return Uses{Access: c.Memory[llvm.OtherMem], Captures: AnyUses.Captures}
}

// eventPlace is the address of an event, as the outside sees it. Where in the
// function's own objects it lies is the compiler's to choose, unless they have escaped.
func (r *Run) eventPlace(at memory.Access) Argument {
	l := Lane{Bits: at.Addr, Poison: r.B.False(), Prov: at.Prov}
	if r.At.Flags.Has(llvm.Volatile) {
		r.Observer.Disclosed(l, ByVolatileAccess)
	}
	private := r.IsStack(r.BlockOf(l))
	if !private.IsFalse() {
		private = r.B.And(private, r.B.Not(r.Mem.Rights(r.Leaked(r.Memory), r.BlockOf(l)).Read))
	}
	return Argument{Value: Value{r.Defined(r.B.Ite(private, r.World.Address(0), at.Addr))}, What: "the address"}
}

// eventAstray is an argument that says whether the present volatile access misses every live object.
// That is not undefined, but the outside can tell.
func (r *Run) eventAstray() Argument {
	b, astray := r.B, r.B.False()
	for _, t := range r.Touches[r.firstTouch:] {
		astray = b.Or(astray, r.OrFalse(t.astray))
	}
	return Argument{Value: Value{{Bits: b.FromBool(astray), Poison: b.And(astray, b.Bool(r.ExcusesMisses))}},
		What: "the life and bounds of the object"}
}

// orderedAccess is the event of a load or a store. data is what is stored, or
// what lay there before the load.
func (r *Run) orderedAccess(in *llvm.Instr, at memory.Access, data Value, t *llvm.Type) Value {
	c := r.orderedEvent(in, t)
	c.Args = []Argument{r.eventPlace(at), {Value: data, What: "the value"}, r.eventAstray()}
	if in.Op == llvm.OpLoad {
		// The result comes from outside, yet it may be what lay there, or a pointer that another thread has found.
		c.Args[1].Captures, c.mayGiveUndef = AnyUses.Captures, data.HasUndef()
		if in.Ordering != llvm.NotAtomic && t.Scalar().IsPointer() {
			r.Memory = r.Leaked(r.Memory)
		}
	} else {
		c.Args[1].Uses = c.publishedUses()
		if in.Flags.Has(llvm.Volatile) {
			// Programs crash themselves with volatile stores, so execution need not go on.
			c.Flags = c.Flags&^WillReturn | MustProgress
		}
	}
	c.Kind += " " + t.String()
	result := r.interact(c)
	if in.Op == llvm.OpLoad && !r.World.IsLocal(r.World.BlockOf(at.Prov)).IsFalse() {
		r.ApproximateIf(r.B.True(), "a volatile or atomic load from a local object is taken to give any value")
	}
	return result
}

func fence(r *Run, in *llvm.Instr) Value { return r.interact(r.orderedEvent(in, llvm.IntType(8))) }

// readModifyWrite is atomicrmw and cmpxchg. What it leaves in memory is as unknown as what it reads.
func readModifyWrite(r *Run, in *llvm.Instr) Value {
	t := in.Args[1].Type()
	at, hidden := r.accessOperand(in, 0, t, llvm.ReadWrite)
	r.doubtPoisonRead(hidden)
	c := r.orderedEvent(in, t)
	c.Kind += " " + t.String()
	c.Memory[llvm.ArgMem] = llvm.ReadWrite
	c.Args = []Argument{{Value: Value{r.Shifted(Lane{Bits: at.Addr, Poison: r.B.False(), Prov: at.Prov})},
		What: "the address", Uses: Uses{Access: llvm.ReadWrite}}}
	if in.Flags.Has(llvm.Volatile) {
		r.Observer.Disclosed(c.Args[0].Value[0], ByVolatileAccess)
	}
	for _, operand := range in.Args[1:] {
		c.Args = append(c.Args, Argument{Value: r.Use(operand), What: "an operand", Uses: c.publishedUses()})
	}
	c.Args = append(c.Args, r.eventAstray())
	c.mayGiveUndef = r.Mem.Load(r.Memory, at, r.StoreSize(t), t.IsPointer()).Data.Marked()
	result := r.interact(c)
	if in.Op == llvm.OpCmpXchg {
		r.limitExchange(in, r.located(r.Use(in.Args[0])[0], at.Pointer), result[1])
	}
	return result
}

// limitExchange checks that a cmpxchg may write if it succeeds. One that fails is only a load (LangRef, "cmpxchg").
func (r *Run) limitExchange(in *llvm.Instr, address, success Lane) {
	outer := r.Path
	r.Path = outer.And(r.B, r.B.Bit(r.Settled(success.Bits), 0))
	r.limitWrite(address)
	if !in.Flags.Has(llvm.Volatile) {
		r.UBIf(r.Mem.ReadOnly(r.BlockOf(address)), "the object is constant")
	}
	r.Path = outer
}

// Synchronises reports whether an interaction is a synchronisation point: an event at which
// another thread may take over memory or hand it back. These points divide a run into epochs.
func (p *Context) Synchronises(c *Interaction) bool {
	return c.IsEvent && c.Memory[llvm.OtherMem]&llvm.Write != 0 && !c.Has(NoSync) && !p.given.Has(NoSync)
}

// noteTurnover records that no other thread can be using a block, because it begins or ends its life here.
func (r *Run) noteTurnover(id, when *smt.Term) {
	r.Turnovers = append(r.Turnovers, Turnover{id, r.B.And(r.Path.Cond, when), r.Epoch})
}

// Turnover is the birth or the death of a block.
type Turnover struct{ ID, Cond, Epoch *smt.Term }

// Leaked lets every block escape that shared memory points to.
func (r *Run) Leaked(st memory.State) memory.State {
	return r.Mem.Leak(st, func(st memory.State, id *smt.Term) *smt.Term { return r.Mem.Rights(st, id).Read })
}

// pickSort is that of the choice of which write a racing load sees.
const pickSort = smt.Sort(8)

// raced returns what a load gives if other threads may be storing to its place.
//
// An unordered load may see any of their stores, or none, and each load picks for itself.
// So two loads may be merged, but one may not be repeated or split. A plain
// load gives undef in a race. It has the picks of an unordered one and more.
func (r *Run) raced(at memory.Access, c memory.Cell) memory.Cell {
	if !r.loadsUnordered || r.SingleThreaded || r.At.Op != llvm.OpLoad || IsOrdered(r.At) {
		return c
	}
	b, id := r.B, r.World.BlockOf(at.Prov)
	contended := b.And(r.Mem.Rights(r.Memory, id).Read, b.Not(r.Mem.ReadOnly(id)), r.Shared("contended", smt.Bool, id, at.Addr))
	if contended.IsFalse() {
		return c
	}
	r.ApproximateIf(contended, "other threads may store to the place of an unordered load, which must then be neither repeated nor split")
	pick := r.Choose(b.Zero(pickSort))
	r.ChoiceOf[pick].Key = r.Shared("load", pickSort, at.Addr)
	if r.At.Ordering == llvm.Unordered {
		pick = b.LShr(b.Shl(pick, b.BV(pickSort.Width(), 1)), b.BV(pickSort.Width(), 1))
	}
	races, who := b.And(contended, b.NonZero(pick)), "another thread "+r.At.SyncScope
	prov := r.World.FromOutside(r.Shared("object stored by "+who, memory.IDSort, id, at.Addr, pick), nil)
	return memory.Cell{
		Data:   b.Ite(races, r.Shared("stored by "+who, c.Data.Sort(), id, at.Addr, pick), c.Data),
		Poison: b.And(c.Poison, b.Not(races)), Holes: b.Ite(races, b.Zero(c.Holes.Sort()), c.Holes), Prov: b.Ite(races, prov, c.Prov),
	}
}
