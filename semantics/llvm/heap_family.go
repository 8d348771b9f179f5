package llvm

import (
	"slices"

	"github.com/assay-tv/assay/semantics/internal/memory"
	"github.com/assay-tv/assay/smt"
)

// The allocator that makes or frees a block is part of what a function does, and so
// are the arguments that the meaning of the call does not read, such as the size that
// a sized delete is told. A mismatch within one side is not undefined (LangRef,
// "alloc-family"), because a program may build operator new on malloc.

// sameExtras reports whether the target tells the allocator nothing but what the source does.
func (p *pair) sameExtras(from, to heapCall) *smt.Term {
	b := p.b
	if len(to.extra) == 0 && (len(from.extra) == 0 || from.isStandardFree()) {
		return b.True()
	}
	if !slices.EqualFunc(from.extra, to.extra, func(x, y lane) bool { return x.bits.Sort() == y.bits.Sort() }) {
		return b.False()
	}
	same := b.True()
	for i, s := range from.extra {
		same = b.And(same, b.Or(s.poison, b.And(b.Not(to.extra[i].poison), b.Eq(s.bits, to.extra[i].bits))))
	}
	return same
}

// CalledAllocator records how a block is made or freed. Where the target makes it in
// another way than the source, compareBlocks refutes the pair if the block gets out.
func (r *run) CalledAllocator(c heapCall) {
	made := c.made
	if made == nil {
		r.noteFree(c)
		return
	}
	r.madeBy[made.id] = c
	if from, ok := r.pair.src.madeBy[made.id]; ok && !r.isSource() {
		r.unmodelled(r.b.And(c.cond, from.cond, r.b.Not(r.pair.sameAllocator(made.id))), "the target asks another allocator, or asks in another way")
	}
}

// sameAllocator reports whether the two sides make a block alike, or not both on the heap.
func (p *pair) sameAllocator(id memory.ID) *smt.Term {
	from, inSource := p.src.madeBy[id]
	to, inTarget := p.tgt.madeBy[id]
	if !inSource || !inTarget {
		return p.b.True()
	}
	sameContents := !p.src.allocator(from.instr).filled || calleeName(from.instr) == calleeName(to.instr)
	return p.b.And(p.b.Bool(from.family == to.family && sameContents), p.sameExtras(from, to))
}

// noteFree records how a block is freed. The target must free it as the source does.
func (r *run) noteFree(c heapCall) {
	b := r.b
	if r.isSource() {
		r.frees = append(r.frees, c)
		return
	}
	freed, alike := b.False(), b.False()
	for _, from := range r.pair.src.frees {
		same := b.And(from.cond, r.world.Same(from.id, c.id))
		freed, alike = b.Or(freed, same), b.Or(alike, b.And(same, b.Bool(from.family == c.family), r.pair.sameExtras(from, c)))
	}
	for _, block := range r.mem.Locals() {
		made, onHeap := r.madeBy[block.ID]
		is := r.world.Is(c.id, block.ID)
		// What the source tells the allocator of its block is true only of one that is alike.
		if other := r.pair.src.mem.Block(block.ID); onHeap && other != nil && len(c.extra) > 0 {
			alike = b.And(alike, b.Implies(is, b.And(b.Eq(other.Size, block.Size), b.Bool(other.Align == block.Align))))
		}
		// A block of the target's own may always go back to the allocator that made it.
		if onHeap && made.family == c.family {
			alike = b.Or(alike, b.And(is, r.statesOwnSize(c, block)))
		}
	}
	wrong := b.And(c.cond, b.Not(r.world.Is(c.id, memory.Null)), b.Not(alike))
	// A size that only the target states may be the right one.
	comparable := !slices.ContainsFunc(r.pair.src.frees, func(from heapCall) bool { return from.family == c.family && len(from.extra) != len(c.extra) })
	r.pair.require("target frees an object with another function, or other arguments, than the source",
		b.Not(b.And(wrong, freed, b.Bool(comparable), b.Not(r.world.IsLocal(c.id)))))
	r.unmodelled(wrong, "the target frees an object in another way than the source")
}

const leakReason = "the target leaves an object allocated that the source frees or never makes"

// leaksMore reports whether the target has more of its own heap blocks alive than the source.
func (p *pair) leaksMore(src, tgt memory.State) *smt.Term {
	b := p.b
	count := func(r *run, st memory.State) *smt.Term {
		var alive []*smt.Term
		for _, block := range r.mem.Locals() {
			if block.Kind == memory.Heap {
				alive = append(alive, r.mem.Alive(st, p.world.Term(block.ID)))
			}
		}
		return p.countTrue(alive)
	}
	return b.Ult(count(p.src, src), count(p.tgt, tgt))
}
