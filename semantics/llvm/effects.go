package llvm

import (
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics"
	"github.com/assay-tv/assay/semantics/memory"
	"github.com/assay-tv/assay/smt"
)

// This file applies a function's own memory, nofree and parameter attributes to
// its accesses (LangRef, "memory"). A write that they rule out is undefined
// behaviour. A read mostly is not: it gives poison, unless the bytes are
// constant or the function has written them itself.

// located gives a pointer that is made from an integer the provenance of the place that it has
// found, if that is the function's own or a constant. No memory attribute rules those out.
func (r *Run) located(l Lane, found memory.Pointer) Lane {
	b, id := r.B, r.World.BlockOf(found.Prov)
	if wild := r.World.Is(r.BlockOf(l), memory.Wild); !wild.IsFalse() && r.Promised.Memory != only(llvm.ReadWrite) {
		l.Prov = b.Ite(b.And(wild, b.Or(b.Not(r.IsCallers(id)), r.Mem.ReadOnly(id))), found.Prov, l.Prov)
	}
	return l
}

// limitWrite applies the function's own attributes to a write.
func (r *Run) limitWrite(l Lane) {
	r.UBIf(r.Forbids(l.Prov, Uses{Access: llvm.Write}), "the parameter's attributes forbid this access")
	r.UBIf(r.BeyondFunction(l, llvm.Write), "the function's memory attribute forbids this access")
}

// limitRead applies the function's own attributes to a read, and returns the condition under which it gives poison.
func (r *Run) limitRead(l Lane, read Touch) *smt.Term {
	b := r.B
	r.UBIf(r.isReadNone(l.Prov), "the parameter's attributes forbid this access")
	beyond := r.BeyondFunction(l, llvm.Read)
	if r.NotesLicences && r.Promised.Memory[llvm.ArgMem] == llvm.NoAccess {
		viaArg := r.Tagged(l.Prov, func(int) bool { return true })
		r.ApproximateIf(viaArg, "the LangRef does not say whether argmem: none allows reading a constant through an argument")
	}
	hidden := b.Or(beyond, b.And(r.Forbids(l.Prov, Uses{Access: llvm.Read}), b.Not(r.Mem.ReadOnly(r.BlockOf(l)))))
	if hidden.IsFalse() {
		return hidden
	}
	if r.At != nil && r.At.Flags.Has(llvm.Volatile) {
		r.UBIf(hidden, "the function's attributes forbid this volatile read")
		return b.False()
	}
	untouchable := b.And(beyond, r.BeyondFunction(l, llvm.Write))
	r.licensedIf(semantics.Other, untouchable, "the LangRef does not say whether a read that memory(none) rules out is undefined")
	r.Observer.ReadForbidden(l, untouchable)
	written := b.False()
	// A callee, or an earlier iteration of a loop, may have written any byte.
	mayBeWritten := b.Bool(r.SkipsIterations || slices.ContainsFunc(r.Interactions, func(c *Interaction) bool {
		return c.Allows(llvm.Write)
	}))
	for _, t := range r.Touches {
		if t.Mode&llvm.Write != 0 {
			written, mayBeWritten = b.Or(written, b.And(t.Cond, r.Covers(t, read))), b.Or(mayBeWritten, b.And(t.Cond, r.Overlaps(t, read)))
		}
	}
	r.ApproximateIf(b.And(hidden, mayBeWritten, b.Not(written)),
		"memory that the function may only write is read, and may have been written before")
	if !r.OverApproximates {
		return b.And(hidden, b.Not(mayBeWritten))
	}
	return b.And(hidden, b.Not(written))
}

// isReadNone reports whether a provenance comes from a parameter that may not be accessed at all.
func (r *Run) isReadNone(prov *smt.Term) *smt.Term {
	return r.Tagged(prov, func(i int) bool { return r.ParamUses[i].Access == llvm.NoAccess })
}

// doubtPoisonRead covers a read whose bytes should be poison, by an operation that takes them as they are.
func (r *Run) doubtPoisonRead(poison *smt.Term) {
	const reason = "the operation reads memory that the function's attributes hide"
	if !r.OverApproximates {
		r.ApproximateIf(poison, reason)
	} else {
		r.UnmodelledIf(poison, reason)
	}
}

// IsCallers reports whether a block is not the function's own.
func (r *Run) IsCallers(id *smt.Term) *smt.Term {
	return r.B.Or(r.B.Not(r.World.IsLocal(id)), r.Mem.Among(id, func(block *memory.Block) bool {
		return slices.Contains(r.restricted, block.ID) || slices.Contains(r.Copies, block.ID)
	}))
}

// BeyondFunction reports whether the function's memory attribute rules out an access.
func (r *Run) BeyondFunction(l Lane, mode llvm.ModRef) *smt.Term {
	b, id, allowed := r.B, r.BlockOf(l), r.Promised.Memory
	denies := func(location llvm.MemoryLocation) bool { return allowed[location]&mode != mode }
	if !denies(llvm.ArgMem) && !denies(llvm.OtherMem) && !denies(llvm.ErrnoMem) {
		return b.False()
	}
	outside := b.And(r.IsCallers(id), b.Not(r.World.Is(id, memory.Null)))
	if mode == llvm.Read {
		outside = b.And(outside, b.Not(r.Mem.ReadOnly(id)))
	}
	other := b.Bool(denies(llvm.OtherMem))
	if denies(llvm.ErrnoMem) != denies(llvm.OtherMem) {
		other = b.Ite(r.isErrno(id), b.Bool(denies(llvm.ErrnoMem)), other)
	}
	if viaCallee := r.mayComeFromArgument(l); denies(llvm.ArgMem) != denies(llvm.OtherMem) && !viaCallee.IsFalse() {
		// It may be either kind of access. A promise that the reference does not make must be kept either way.
		r.ApproximateIf(viaCallee, "a pointer from a callee or a va_list may or may not be based on an argument")
		other = b.Ite(viaCallee, b.Bool(allowed != r.given.Memory), other)
	}
	if !denies(llvm.InaccessibleMem) && !other.IsFalse() {
		// What an allocator hands out was inaccessible before the call.
		other = b.And(other, b.Not(r.madeByCallee(id)))
	}
	// A pointer made from an integer may be based on a parameter or not.
	// A promise that the reference does not make must be kept either way.
	wild := b.Bool(denies(llvm.ArgMem) && !slices.ContainsFunc(allowed[:], func(m llvm.ModRef) bool { return m&mode == mode }) ||
		allowed != r.given.Memory)
	isArg := r.Tagged(l.Prov, func(int) bool { return true })
	return b.And(outside, b.Ite(r.World.Is(id, memory.Wild), wild, b.Ite(isArg, b.Bool(denies(llvm.ArgMem)), other)))
}

// mayComeFromArgument reports whether a pointer without a tag may be a variadic argument, or a parameter that
// a callee has handed back. A callee can do so even under captures(none), which binds only after the return.
func (r *Run) mayComeFromArgument(l Lane) *smt.Term {
	b, id, found := r.B, r.BlockOf(l), r.B.False()
	if _, named := id.Uint64(); named && !r.IsRestricted(id).IsTrue() {
		return found
	}
	found = b.Bool(r.Contents.StartsList)
	for _, param := range r.Fn.Params {
		if defs := r.slots[param.ID].defs; param.Typ.Scalar().IsPointer() && defs != nil && (len(r.Interactions) > 0 || r.SkipsIterations) {
			for _, given := range defs[0].Value.Rewrite(r.Settled) {
				found = b.Or(found, r.World.Same(id, r.BlockOf(given)))
			}
		}
	}
	return b.And(found, b.Not(r.Tagged(l.Prov, func(int) bool { return true })))
}

// limitFree applies nofree, which is only about the objects that existed before the call.
func (r *Run) limitFree(l Lane, id *smt.Term) {
	b := r.B
	forbidden := r.Forbids(l.Prov, Uses{Frees: true})
	if r.Promised.Has(NoFree) {
		forbidden = b.Or(forbidden, b.And(r.IsCallers(id), b.Not(r.madeByCallee(id))))
	}
	r.UBIf(forbidden, "nofree forbids this")
}

// isYoung reports whether a block of the outside was allocated while the function ran.
func (r *Run) isYoung(id *smt.Term) *smt.Term {
	b, w := r.B, r.World
	if !r.reference.Contents.callsFunctions {
		return b.False()
	}
	made := b.And(b.Not(w.IsLocal(id)), b.Not(r.Mem.Among(id, func(*memory.Block) bool { return true })))
	for _, in := range r.Inputs {
		for _, l := range in.Value {
			if l.Prov != nil {
				made = b.And(made, b.Not(w.Same(id, r.BlockOf(l))))
			}
		}
	}
	if made.IsFalse() {
		return made
	}
	return b.And(made, r.Shared("allocated by a callee", smt.Bool, id))
}

// reusesAddress reports whether a callee's allocation may take the place of a heap block that has been freed before the call.
func (r *Run) reusesAddress(young, old *smt.Term) *smt.Term {
	freed := r.B.False()
	for _, c := range r.Interactions {
		if c.Instr.Call != nil && c.Allows(llvm.Write) {
			if c.after == nil {
				c.after = new(c.Outcome.Effect(r, c.Before.Memory))
			}
			freed = r.B.Or(freed, r.B.And(c.Before.Path.Cond, r.B.Not(r.Mem.Alive(*c.after, old))))
		}
	}
	if freed.IsFalse() {
		return freed
	}
	return r.B.And(freed, r.Mem.OnHeap(old), r.isYoung(young))
}

// madeByCallee is isYoung for a rule about undefined behaviour. Only the result of a call is young for certain.
func (r *Run) madeByCallee(id *smt.Term) *smt.Term {
	b, w, made := r.B, r.World, r.isYoung(id)
	returned := b.False()
	for _, c := range r.Interactions {
		if c.Result.IsPointer() && c.Allows(llvm.Write) {
			returned = b.Or(returned, b.And(c.Before.Path.Cond, w.Same(id, r.BlockOf(c.Outcome.result[0]))))
		}
	}
	r.ApproximateIf(b.And(made, b.Not(returned)), "an object may or may not have been allocated by a callee")
	return made
}
