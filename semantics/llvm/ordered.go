package llvm

import (
	"fmt"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics/internal/memory"
	"github.com/assay-tv/assay/smt"
)

// Volatile accesses and atomic operations are events. What they read comes from outside.

func isOrdered(in *llvm.Instr) bool {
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
func (r *Run) orderedEvent(in *llvm.Instr, t *llvm.Type) *interaction {
	c := &interaction{
		instr: in, result: in.Typ, alwaysEvent: true, what: in.Op.String(),
		kind:     fmt.Sprint(in.Op, in.Flags&(llvm.Volatile|llvm.Weak), in.RMW, in.Ordering, in.FailureOrdering, in.SyncScope, r.storeSize(t)),
		promises: promises{flags: noUnwind | willReturn | noFree | noRecurse},
	}
	for _, arg := range in.Args {
		if arg.Type().IsPointer() {
			c.kind += " " + arg.Type().String()
		}
	}
	c.memory[llvm.InaccessibleMem] = llvm.ReadWrite
	if in.Flags.Has(llvm.Volatile) {
		c.what = "volatile " + c.what
	}
	if in.Ordering > llvm.Unordered && !r.singleThreaded {
		r.usesAtomics = r.b.Or(r.usesAtomics, r.path.cond)
	} else if in.Op == llvm.OpAtomicRMW || in.Op == llvm.OpCmpXchg {
		r.approximateIf(r.b.True(), "an atomic operation is taken to read and leave any value")
	}
	if r.ordersMemory(in) {
		c.memory[llvm.OtherMem], c.flags = llvm.ReadWrite, c.flags&^noFree
	} else if !in.Flags.Has(llvm.Volatile) {
		c.flags |= noSync
	}
	return c
}

// ordersMemory reports whether an instruction may hand memory to another thread or take it from one.
// A monotonic write does if a release came before it: a fence, or one in a callee for a pointer that it publishes,
// perhaps as an integer.
func (p *Context) ordersMemory(in *llvm.Instr) bool {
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
	return stored.Type().IsPointer() || p.reference.contents.has(llvm.OpFence) || p.reference.contents.has(llvm.OpPtrToInt)
}

// publishedUses returns what may become of a pointer that an event stores. If the
// event synchronises, another thread may access the object at once.
func (c *interaction) publishedUses() uses {
	return uses{access: c.memory[llvm.OtherMem], captures: anyUses.captures}
}

// eventPlace is the address of an event, as the outside sees it. Where in the
// function's own objects it lies is the compiler's to choose, unless they have escaped.
func (r *Run) eventPlace(at memory.Access) argument {
	l := lane{bits: at.Addr, poison: r.b.False(), prov: at.Prov}
	if r.at.Flags.Has(llvm.Volatile) {
		r.observer.Disclosed(l, byVolatileAccess)
	}
	private := r.isStack(r.blockOf(l))
	if !private.IsFalse() {
		private = r.b.And(private, r.b.Not(r.mem.Rights(r.leaked(r.memory), r.blockOf(l)).Read))
	}
	return argument{value: value{r.defined(r.b.Ite(private, r.world.Address(0), at.Addr))}, what: "the address"}
}

// eventAstray is an argument that says whether the present volatile access misses every live object.
// That is not undefined, but the outside can tell.
func (r *Run) eventAstray() argument {
	b, astray := r.b, r.b.False()
	for _, t := range r.touches[r.firstTouch:] {
		astray = b.Or(astray, r.orFalse(t.astray))
	}
	return argument{value: value{{bits: b.FromBool(astray), poison: b.And(astray, b.Bool(r.excusesMisses))}}, what: "the life and bounds of the object"}
}

// orderedAccess is the event of a load or a store. data is what is stored, or
// what lay there before the load.
func (r *Run) orderedAccess(in *llvm.Instr, at memory.Access, data value, t *llvm.Type) value {
	c := r.orderedEvent(in, t)
	c.args = []argument{r.eventPlace(at), {value: data, what: "the value"}, r.eventAstray()}
	if in.Op == llvm.OpLoad {
		// The result comes from outside, yet it may be what lay there, or a pointer that another thread has found.
		c.args[1].captures, c.mayGiveUndef = anyUses.captures, data.hasUndef()
		if in.Ordering != llvm.NotAtomic && t.Scalar().IsPointer() {
			r.memory = r.leaked(r.memory)
		}
	} else {
		c.args[1].uses = c.publishedUses()
		if in.Flags.Has(llvm.Volatile) {
			// Programs crash themselves with volatile stores, so execution need not go on.
			c.flags = c.flags&^willReturn | mustProgress
		}
	}
	c.kind += " " + t.String()
	result := r.interact(c)
	if in.Op == llvm.OpLoad && !r.world.IsLocal(r.world.BlockOf(at.Prov)).IsFalse() {
		r.approximateIf(r.b.True(), "a volatile or atomic load from a local object is taken to give any value")
	}
	return result
}

func fence(r *Run, in *llvm.Instr) value { return r.interact(r.orderedEvent(in, llvm.IntType(8))) }

// readModifyWrite is atomicrmw and cmpxchg. What it leaves in memory is as unknown as what it reads.
func readModifyWrite(r *Run, in *llvm.Instr) value {
	t := in.Args[1].Type()
	at, hidden := r.accessOperand(in, 0, t, llvm.ReadWrite)
	r.doubtPoisonRead(hidden)
	c := r.orderedEvent(in, t)
	c.kind += " " + t.String()
	c.memory[llvm.ArgMem] = llvm.ReadWrite
	c.args = []argument{{value: value{r.shifted(lane{bits: at.Addr, poison: r.b.False(), prov: at.Prov})}, what: "the address", uses: uses{access: llvm.ReadWrite}}}
	if in.Flags.Has(llvm.Volatile) {
		r.observer.Disclosed(c.args[0].value[0], byVolatileAccess)
	}
	for _, operand := range in.Args[1:] {
		c.args = append(c.args, argument{value: r.use(operand), what: "an operand", uses: c.publishedUses()})
	}
	c.args = append(c.args, r.eventAstray())
	c.mayGiveUndef = r.mem.Load(r.memory, at, r.storeSize(t), t.IsPointer()).Data.Marked()
	result := r.interact(c)
	if in.Op == llvm.OpCmpXchg {
		r.limitExchange(in, c.args[0].value[0], result[1])
	}
	return result
}

// limitExchange checks that a cmpxchg may write if it succeeds. One that fails is only a load (LangRef, "cmpxchg").
func (r *Run) limitExchange(in *llvm.Instr, address, success lane) {
	outer := r.path
	r.path = outer.and(r.b, r.b.Bit(r.settled(success.bits), 0))
	r.limitWrite(address)
	if !in.Flags.Has(llvm.Volatile) {
		r.ubIf(r.mem.ReadOnly(r.blockOf(address)), "the object is constant")
	}
	r.path = outer
}

// synchronises reports whether an interaction is a synchronisation point: an event at which
// another thread may take over memory or hand it back. These points divide a run into epochs.
func (p *Context) synchronises(c *interaction) bool {
	return c.isEvent && c.memory[llvm.OtherMem]&llvm.Write != 0 && !c.has(noSync) && !p.given.has(noSync)
}

// claimWhole records that no other thread can be using a block, because it begins or ends its life here.
func (r *Run) claimWhole(id, when *smt.Term) {
	r.turnovers = append(r.turnovers, turnover{id, r.b.And(r.path.cond, when), r.epoch})
}

// turnover is the birth or the death of a block.
type turnover struct{ id, cond, epoch *smt.Term }

// leaked lets every block escape that shared memory points to.
func (r *Run) leaked(st memory.State) memory.State {
	return r.mem.Leak(st, func(st memory.State, id *smt.Term) *smt.Term { return r.mem.Rights(st, id).Read })
}

// pickSort is that of the choice of which write a racing load sees.
const pickSort = smt.Sort(8)

// raced returns what a load gives if other threads may be storing to its place.
//
// An unordered load may see any of their stores, or none, and each load picks for itself.
// So two loads may be merged, but one may not be repeated or split. A plain
// load gives undef in a race. It has the picks of an unordered one and more.
func (r *Run) raced(at memory.Access, c memory.Cell) memory.Cell {
	if !r.loadsUnordered || r.singleThreaded || r.at.Op != llvm.OpLoad || isOrdered(r.at) {
		return c
	}
	b, id := r.b, r.world.BlockOf(at.Prov)
	contended := b.And(r.mem.Rights(r.memory, id).Read, b.Not(r.mem.ReadOnly(id)), r.shared("contended", smt.Bool, id, at.Addr))
	if contended.IsFalse() {
		return c
	}
	r.approximateIf(contended, "other threads may store to the place of an unordered load, which must then be neither repeated nor split")
	pick := r.choose(b.Zero(pickSort))
	r.choiceOf[pick].key = r.shared("load", pickSort, at.Addr)
	if r.at.Ordering == llvm.Unordered {
		pick = b.LShr(b.Shl(pick, b.BV(pickSort.Width(), 1)), b.BV(pickSort.Width(), 1))
	}
	races, who := b.And(contended, b.NonZero(pick)), "another thread "+r.at.SyncScope
	prov := r.world.FromOutside(r.shared("object stored by "+who, memory.IDSort, id, at.Addr, pick), nil)
	return memory.Cell{
		Data:   b.Ite(races, r.shared("stored by "+who, c.Data.Sort(), id, at.Addr, pick), c.Data),
		Poison: b.And(c.Poison, b.Not(races)), Holes: b.Ite(races, b.Zero(c.Holes.Sort()), c.Holes), Prov: b.Ite(races, prov, c.Prov),
	}
}
