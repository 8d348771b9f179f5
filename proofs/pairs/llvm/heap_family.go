package llvm

import (
	"slices"

	exec "github.com/assay-tv/assay/semantics/llvm"
	"github.com/assay-tv/assay/semantics/memory"
	"github.com/assay-tv/assay/smt"
)

// The allocator that makes or frees a block is part of what a function does, and so
// are the arguments that the meaning of the call does not read, such as the size that
// a sized delete is told. A mismatch within one side is not undefined (LangRef,
// "alloc-family"), because a program may build operator new on malloc.

// sameExtras reports whether the target tells the allocator nothing but what the source does.
func (p *pair) sameExtras(from, to exec.HeapCall) *smt.Term {
	b := p.B
	if len(to.Extra) == 0 && (len(from.Extra) == 0 || from.IsStandardFree()) {
		return b.True()
	}
	if !slices.EqualFunc(from.Extra, to.Extra, func(x, y exec.Lane) bool { return x.Bits.Sort() == y.Bits.Sort() }) {
		return b.False()
	}
	same := b.True()
	for i, s := range from.Extra {
		same = b.And(same, b.Or(s.Poison, b.And(b.Not(to.Extra[i].Poison), b.Eq(s.Bits, to.Extra[i].Bits))))
	}
	return same
}

// CalledAllocator records how a block is made or freed. Where the target makes it in
// another way than the source, compareBlocks refutes the pair if the block gets out.
func (r *run) CalledAllocator(c exec.HeapCall) {
	made := c.Made
	if made == nil {
		r.noteFree(c)
		return
	}
	r.madeBy[made.ID] = c
	if from, ok := r.pair.src.madeBy[made.ID]; ok && !r.isSource() {
		r.Unmodelled(r.B.And(c.Cond, from.Cond, r.B.Not(r.pair.sameAllocator(made.ID))),
			"the target asks another allocator, or asks in another way")
	}
}

// sameAllocator reports whether the two sides make a block alike, or not both on the heap.
func (p *pair) sameAllocator(id memory.ID) *smt.Term {
	from, inSource := p.src.madeBy[id]
	to, inTarget := p.tgt.madeBy[id]
	if !inSource || !inTarget {
		return p.B.True()
	}
	sameContents := !p.src.Allocator(from.Instr).Filled || exec.CalleeName(from.Instr) == exec.CalleeName(to.Instr)
	return p.B.And(p.B.Bool(from.Family == to.Family && sameContents), p.sameExtras(from, to))
}

// noteFree records how a block is freed. The target must free it as the source does.
func (r *run) noteFree(c exec.HeapCall) {
	b := r.B
	if r.isSource() {
		r.frees = append(r.frees, c)
		return
	}
	freed, alike := b.False(), b.False()
	for _, from := range r.pair.src.frees {
		same := b.And(from.Cond, r.World.Same(from.ID, c.ID))
		freed, alike = b.Or(freed, same), b.Or(alike, b.And(same, b.Bool(from.Family == c.Family), r.pair.sameExtras(from, c)))
	}
	for _, block := range r.Mem.Locals() {
		made, onHeap := r.madeBy[block.ID]
		is := r.World.Is(c.ID, block.ID)
		// What the source tells the allocator of its block is true only of one that is alike.
		if other := r.pair.src.Mem.Block(block.ID); onHeap && other != nil && len(c.Extra) > 0 {
			alike = b.And(alike, b.Implies(is, b.And(b.Eq(other.Size, block.Size), b.Bool(other.Align == block.Align))))
		}
		// A block of the target's own may always go back to the allocator that made it.
		if onHeap && made.Family == c.Family {
			alike = b.Or(alike, b.And(is, r.StatesOwnSize(c, block)))
		}
	}
	wrong := b.And(c.Cond, b.Not(r.World.Is(c.ID, memory.Null)), b.Not(alike))
	// A size that only the target states may be the right one.
	comparable := !slices.ContainsFunc(r.pair.src.frees, func(from exec.HeapCall) bool {
		return from.Family == c.Family && len(from.Extra) != len(c.Extra)
	})
	r.pair.require("target frees an object with another function, or other arguments, than the source",
		b.Not(b.And(wrong, freed, b.Bool(comparable), b.Not(r.World.IsLocal(c.ID)))))
	r.Unmodelled(wrong, "the target frees an object in another way than the source")
}

const leakReason = "the target leaves an object allocated that the source frees or never makes"

// leaksMore reports whether the target has more of its own heap blocks alive than the source.
func (p *pair) leaksMore(src, tgt memory.State) *smt.Term {
	b := p.B
	count := func(r *run, st memory.State) *smt.Term {
		var alive []*smt.Term
		for _, block := range r.Mem.Locals() {
			if block.Kind == memory.Heap {
				alive = append(alive, r.Mem.Alive(st, p.World.Term(block.ID)))
			}
		}
		return p.countTrue(alive)
	}
	return b.Ult(count(p.src, src), count(p.tgt, tgt))
}
