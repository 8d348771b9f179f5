package llvm

import (
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	exec "github.com/assay-tv/assay/semantics/llvm"
	"github.com/assay-tv/assay/smt"
)

// misusesAssertion reports whether an assertion on an access of the target, though
// the source makes it too, rules out or spoils something that only the target needs.
func (p *pair) misusesAssertion(t exec.Touch, kind string) *smt.Term {
	b := p.B
	switch {
	case kind == "invariant.group":
		return p.outsideGroup(t)
	case parallelLevels(t.Instr, kind) != 0:
		// A further access to a byte may be a dependence between iterations.
		return p.accessesMoreOften(t, func(u exec.Touch) bool {
			return u.Instr != nil && u.Mode == t.Mode && u.Instr.Metadata.Get(kind) != nil
		})
	case saysInvariant(t.Instr, kind):
		return p.writesAnotherValue(p.anyByteOf(t))
	case t.Mode&llvm.Write == 0:
	case kind == "mmra":
		return p.dropsRewrite(p.anyByteOf(t), kind)
	case kind == "captures":
		// The copy that is stored has fewer rights than the pointer.
		each := p.anyByteOf(t)
		return b.Or(p.dropsRewrite(each, kind), p.accessesAfter(p.tgt, each, llvm.Read, kind))
	case kind == "tbaa.struct" && t.Instr.Call != nil:
		// The bytes between the fields need not be copied.
		each := p.anyByteOf(t)
		if gap := p.inGap(t, each); !gap.IsFalse() {
			return b.And(gap, b.Or(p.dropsRewrite(each, kind), p.readsGap(t, each)))
		}
	}
	return b.False()
}

// saysInvariant reports whether an assertion says that the bytes of an access never change.
func saysInvariant(in *llvm.Instr, kind string) bool {
	if kind != "tbaa" {
		return kind == "invariant.load"
	}
	tag, ok := exec.TypeTagOf(in.Metadata.Get(kind))
	return ok && tag.Immutable
}

// writesAnotherValue reports whether some write of the target leaves in a byte what no write of the source does.
func (p *pair) writesAnotherValue(each exec.Touch) *smt.Term {
	b, found := p.B, p.B.False()
	writes := func(r *run, each exec.Touch) (made []*smt.Term, left []exec.Lane) {
		for _, u := range r.Touches {
			if u.Mode&llvm.Write != 0 && !p.Overlaps(u, each).IsFalse() {
				c := r.Mem.Load(r.after[u.Step], each.Access, 1, true)
				made = append(made, b.And(u.Cond, p.Overlaps(u, each)))
				left = append(left, exec.Lane{Bits: c.Data, Poison: c.Poison}.Rewrite(r.Settled))
			}
		}
		return made, left
	}
	ours, held := writes(p.src, p.inSource(each))
	theirs, left := writes(p.tgt, each)
	for i, other := range theirs {
		for k, made := range ours {
			same := b.And(b.Eq(held[k].Poison, left[i].Poison), b.Eq(held[k].Bits, left[i].Bits))
			other = b.And(other, b.Not(b.And(made, b.Or(same, held[k].Poison))))
		}
		found = b.Or(found, other)
	}
	return found
}

// accessesMoreOften reports whether the target makes more accesses of some kind than the source to a byte of one of its own.
func (p *pair) accessesMoreOften(t exec.Touch, counts func(exec.Touch) bool) *smt.Term {
	count := func(r *run, each exec.Touch) *smt.Term {
		var made []*smt.Term
		for _, u := range r.Touches {
			if counts(u) {
				made = append(made, p.B.And(u.Cond, p.Overlaps(u, each)))
			}
		}
		return p.countTrue(made)
	}
	each := p.anyByteOf(t)
	return p.B.Ult(count(p.src, p.inSource(each)), count(p.tgt, each))
}

// dropsRewrite reports whether only the source follows a write of a byte that makes an assertion with one that does not.
func (p *pair) dropsRewrite(each exec.Touch, kind string) *smt.Term {
	return p.B.And(p.accessesAfter(p.src, p.inSource(each), llvm.Write, kind), p.B.Not(p.accessesAfter(p.tgt, each, llvm.Write, kind)))
}

// accessesAfter reports whether a run reads a byte, or writes it without an assertion, after a write of it that makes the assertion.
func (p *pair) accessesAfter(r *run, each exec.Touch, mode llvm.ModRef, kind string) *smt.Term {
	b := p.B
	asserted, found := b.False(), b.False()
	for _, u := range r.Touches {
		if u.Mode&llvm.Write != 0 && u.Instr != nil && u.Instr.Metadata.Get(kind) != nil {
			asserted = b.Or(asserted, b.And(u.Cond, p.Overlaps(u, each)))
		} else if u.Mode&mode != 0 && !asserted.IsFalse() {
			found = b.Or(found, b.And(asserted, u.Cond, p.Overlaps(u, each)))
		}
	}
	return found
}

// readsGap reports whether the target reads a byte after a copy, other than as a gap of another, or a claim at an exit is about it.
// That the source reads it too is no excuse, since the two may use it for different ends.
func (p *pair) readsGap(t, each exec.Touch) *smt.Term {
	b, found := p.B, p.B.False()
	for _, u := range p.tgt.Touches {
		if u.Mode&llvm.Read == 0 || u.Step <= t.Step {
			continue
		}
		reads := b.And(u.Cond, p.Overlaps(u, each))
		if u.Instr != nil && u.Instr.Call != nil && u.Instr.Metadata.Get("tbaa.struct") != nil {
			reads = b.And(reads, b.Not(p.inGap(u, each)))
		}
		for _, w := range p.tgt.Touches {
			if w.Mode == llvm.Write && t.Step < w.Step && w.Step < u.Step {
				reads = b.And(reads, b.Not(b.And(w.Cond, p.Overlaps(w, each))))
			}
		}
		found = b.Or(found, reads)
	}
	for _, u := range p.claimed {
		found = b.Or(found, b.And(u.Cond, p.Overlaps(u, p.inSource(each))))
	}
	return found
}

// inGap reports whether a byte of a copy lies in none of the fields that its !tbaa.struct lists.
func (p *pair) inGap(t, each exec.Touch) *smt.Term {
	b, offset := p.B, p.B.Sub(each.Addr, t.Addr)
	gap, end := b.False(), uint64(0)
	skipTo := func(next *smt.Term) {
		from := p.World.Address(end)
		gap = b.Or(gap, b.And(b.Ult(from, next), b.Ule(from, offset), b.Ult(offset, next)))
	}
	for field := range slices.Chunk(t.Instr.Metadata.Get("tbaa.struct").Elems, 3) {
		if len(field) == 3 && field[0].Int() != nil && field[1].Int() != nil {
			start := field[0].Int().Int.Uint64()
			skipTo(p.World.Address(start))
			end = max(end, start+field[1].Int().Int.Uint64())
		}
	}
	skipTo(t.Size)
	return gap
}
