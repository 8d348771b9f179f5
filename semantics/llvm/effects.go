package llvm

import (
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics"
	"github.com/assay-tv/assay/semantics/internal/memory"
	"github.com/assay-tv/assay/smt"
)

// This file applies a function's own memory, nofree and parameter attributes to
// its accesses (LangRef, "memory"). A write that they rule out is undefined
// behaviour. A read mostly is not: it gives poison, unless the bytes are
// constant or the function has written them itself.

// limitWrite applies the function's own attributes to a write.
func (r *Run) limitWrite(l lane) {
	r.ubIf(r.forbids(l.prov, uses{access: llvm.Write}), "the parameter's attributes forbid this access")
	r.ubIf(r.beyondFunction(l, llvm.Write), "the function's memory attribute forbids this access")
}

// limitRead applies the function's own attributes to a read, and returns the condition under which it gives poison.
func (r *Run) limitRead(l lane, read touch) *smt.Term {
	b := r.b
	r.ubIf(r.isReadNone(l.prov), "the parameter's attributes forbid this access")
	beyond := r.beyondFunction(l, llvm.Read)
	if r.notesLicences && r.promised.memory[llvm.ArgMem] == llvm.NoAccess {
		viaArg := r.tagged(l.prov, func(int) bool { return true })
		r.approximateIf(viaArg, "the LangRef does not say whether argmem: none allows reading a constant through an argument")
	}
	hidden := b.Or(beyond, b.And(r.forbids(l.prov, uses{access: llvm.Read}), b.Not(r.mem.ReadOnly(r.blockOf(l)))))
	if hidden.IsFalse() {
		return hidden
	}
	if r.at != nil && r.at.Flags.Has(llvm.Volatile) {
		r.ubIf(hidden, "the function's attributes forbid this volatile read")
		return b.False()
	}
	untouchable := b.And(beyond, r.beyondFunction(l, llvm.Write))
	r.licensedIf(semantics.Other, untouchable, "the LangRef does not say whether a read that memory(none) rules out is undefined")
	r.observer.ReadForbidden(l, untouchable)
	written := b.False()
	// A callee, or an earlier round of a loop, may have written any byte.
	mayBeWritten := b.Bool(r.skipsIterations || slices.ContainsFunc(r.interactions, func(c *interaction) bool { return c.allows(llvm.Write) }))
	for _, t := range r.touches {
		if t.mode&llvm.Write != 0 {
			written, mayBeWritten = b.Or(written, b.And(t.cond, r.covers(t, read))), b.Or(mayBeWritten, b.And(t.cond, r.overlaps(t, read)))
		}
	}
	r.approximateIf(b.And(hidden, mayBeWritten, b.Not(written)), "memory that the function may only write is read, and may have been written before")
	if !r.overApproximates {
		return b.And(hidden, b.Not(mayBeWritten))
	}
	return b.And(hidden, b.Not(written))
}

// isReadNone reports whether a provenance comes from a parameter that may not be accessed at all.
func (r *Run) isReadNone(prov *smt.Term) *smt.Term {
	return r.tagged(prov, func(i int) bool { return r.paramUses[i].access == llvm.NoAccess })
}

// doubtPoisonRead covers a read whose bytes should be poison, by an operation that takes them as they are.
func (r *Run) doubtPoisonRead(poison *smt.Term) {
	const reason = "the operation reads memory that the function's attributes hide"
	if !r.overApproximates {
		r.approximateIf(poison, reason)
	} else {
		r.unmodelledIf(poison, reason)
	}
}

// isCallers reports whether a block is not the function's own.
func (r *Run) isCallers(id *smt.Term) *smt.Term {
	return r.b.Or(r.b.Not(r.world.IsLocal(id)), r.mem.Among(id, func(block *memory.Block) bool {
		return slices.Contains(r.restricted, block.ID) || slices.Contains(r.copies, block.ID)
	}))
}

// beyondFunction reports whether the function's memory attribute rules out an access.
func (r *Run) beyondFunction(l lane, mode llvm.ModRef) *smt.Term {
	b, id, allowed := r.b, r.blockOf(l), r.promised.memory
	denies := func(location llvm.MemoryLocation) bool { return allowed[location]&mode != mode }
	if !denies(llvm.ArgMem) && !denies(llvm.OtherMem) && !denies(llvm.ErrnoMem) {
		return b.False()
	}
	outside := b.And(r.isCallers(id), b.Not(r.world.Is(id, memory.Null)))
	if mode == llvm.Read {
		outside = b.And(outside, b.Not(r.mem.ReadOnly(id)))
	}
	other := b.Bool(denies(llvm.OtherMem))
	if denies(llvm.ErrnoMem) != denies(llvm.OtherMem) {
		other = b.Ite(r.isErrno(id), b.Bool(denies(llvm.ErrnoMem)), other)
	}
	if viaCallee := r.mayComeFromArgument(l); denies(llvm.ArgMem) != denies(llvm.OtherMem) && !viaCallee.IsFalse() {
		// It may be either kind of access. A promise that the reference does not make must be kept either way.
		r.approximateIf(viaCallee, "a pointer that a callee gives back may or may not be based on an argument")
		other = b.Ite(viaCallee, b.Bool(allowed != r.given.memory), other)
	}
	if !denies(llvm.InaccessibleMem) && !other.IsFalse() {
		// What an allocator hands out was inaccessible before the call.
		other = b.And(other, b.Not(r.madeByCallee(id)))
	}
	// A pointer made from an integer may be based on a parameter or not. A promise that the reference does not make must be kept either way.
	wild := b.Bool(denies(llvm.ArgMem) && !slices.ContainsFunc(allowed[:], func(m llvm.ModRef) bool { return m&mode == mode }) ||
		allowed != r.given.memory)
	isArg := r.tagged(l.prov, func(int) bool { return true })
	return b.And(outside, b.Ite(r.world.Is(id, memory.Wild), wild, b.Ite(isArg, b.Bool(denies(llvm.ArgMem)), other)))
}

// mayComeFromArgument reports whether a pointer without a tag may be a parameter that a callee has handed back.
func (r *Run) mayComeFromArgument(l lane) *smt.Term {
	b, id, found := r.b, r.blockOf(l), r.b.False()
	if _, named := id.Uint64(); named && !r.isRestricted(id).IsTrue() || len(r.interactions) == 0 && !r.skipsIterations {
		return found
	}
	for i, param := range r.fn.Params {
		if param.Typ.IsPointer() && r.paramUses[i].captures.Other&llvm.CaptureProvenance != 0 && r.slots[param.ID].defs != nil {
			found = b.Or(found, r.world.Same(id, r.blockOf(r.parameter(param))))
		}
	}
	return b.And(found, b.Not(r.tagged(l.prov, func(int) bool { return true })))
}

// limitFree applies nofree, which is only about the objects that existed before the call.
func (r *Run) limitFree(l lane, id *smt.Term) {
	b := r.b
	forbidden := r.forbids(l.prov, uses{frees: true})
	if r.promised.has(noFree) {
		forbidden = b.Or(forbidden, b.And(r.isCallers(id), b.Not(r.madeByCallee(id))))
	}
	r.ubIf(forbidden, "nofree forbids this")
}

// isYoung reports whether a block of the outside was allocated while the function ran.
func (r *Run) isYoung(id *smt.Term) *smt.Term {
	b, w := r.b, r.world
	if !r.reference.contents.callsFunctions {
		return b.False()
	}
	made := b.And(b.Not(w.IsLocal(id)), b.Not(r.mem.Among(id, func(*memory.Block) bool { return true })))
	for _, in := range r.inputs {
		for _, l := range in.value {
			if l.prov != nil {
				made = b.And(made, b.Not(w.Same(id, r.blockOf(l))))
			}
		}
	}
	if made.IsFalse() {
		return made
	}
	return b.And(made, r.shared("allocated by a callee", smt.Bool, id))
}

// reusesAddress reports whether a callee's allocation may take the place of a heap block that has been freed before the call.
func (r *Run) reusesAddress(young, old *smt.Term) *smt.Term {
	freed := r.b.False()
	for _, c := range r.interactions {
		if c.instr.Call != nil && c.allows(llvm.Write) {
			after := c.outcome.effect(r, c.before.memory)
			freed = r.b.Or(freed, r.b.And(c.before.path.cond, r.b.Not(r.mem.Alive(after, old))))
		}
	}
	if freed.IsFalse() {
		return freed
	}
	return r.b.And(freed, r.mem.OnHeap(old), r.isYoung(young))
}

// madeByCallee is isYoung for a rule about undefined behaviour. Only the result of a call is young for certain.
func (r *Run) madeByCallee(id *smt.Term) *smt.Term {
	b, w, made := r.b, r.world, r.isYoung(id)
	returned := b.False()
	for _, c := range r.interactions {
		if c.result.IsPointer() && c.allows(llvm.Write) {
			returned = b.Or(returned, b.And(c.before.path.cond, w.Same(id, r.blockOf(c.outcome.result[0]))))
		}
	}
	r.approximateIf(b.And(made, b.Not(returned)), "an object may or may not have been allocated by a callee")
	return made
}
