package llvm

import (
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/smt"
)

// misusesClaim reports whether a claim on an access of the target, though
// the source makes it too, rules out or spoils something that only the target needs.
func (p *pair) misusesClaim(t touch, kind string) *smt.Term {
	b := p.b
	switch {
	case kind == "invariant.group":
		return p.outsideGroup(t)
	case parallelLevels(t.instr, kind) != 0:
		// A further access to a byte may be a dependence between rounds.
		each := p.anyByteOf(t)
		count := func(r *run, each touch) *smt.Term {
			var made []*smt.Term
			for _, u := range r.touches {
				if u.instr != nil && u.mode == t.mode && u.instr.Metadata.Get(kind) != nil {
					made = append(made, b.And(u.cond, p.overlaps(u, each)))
				}
			}
			return p.countTrue(made)
		}
		return b.Ult(count(p.src, p.inSource(each)), count(p.tgt, each))
	case t.mode&llvm.Write == 0:
	case kind == "mmra":
		return p.dropsRewrite(p.anyByteOf(t), kind)
	case kind == "captures":
		// The copy that is stored has fewer rights than the pointer.
		each := p.anyByteOf(t)
		return b.Or(p.dropsRewrite(each, kind), p.accessesAfter(p.tgt, each, llvm.Read, kind))
	case kind == "tbaa.struct" && t.instr.Call != nil:
		// The bytes between the fields need not be copied.
		each := p.anyByteOf(t)
		if gap := p.inGap(t, each); !gap.IsFalse() {
			reads := b.And(p.accessesAfter(p.tgt, each, llvm.Read, kind), b.Not(p.accessesAfter(p.src, p.inSource(each), llvm.Read, kind)))
			return b.And(gap, b.Or(p.dropsRewrite(each, kind), reads))
		}
	}
	return b.False()
}

// dropsRewrite reports whether only the source follows a write of a byte that makes a claim with one that does not.
func (p *pair) dropsRewrite(each touch, kind string) *smt.Term {
	return p.b.And(p.accessesAfter(p.src, p.inSource(each), llvm.Write, kind), p.b.Not(p.accessesAfter(p.tgt, each, llvm.Write, kind)))
}

// accessesAfter reports whether a run reads a byte, or writes it without a claim, after a write of it that makes the claim.
func (p *pair) accessesAfter(r *run, each touch, mode llvm.ModRef, kind string) *smt.Term {
	b := p.b
	claimed, found := b.False(), b.False()
	for _, u := range r.touches {
		if u.mode&llvm.Write != 0 && u.instr != nil && u.instr.Metadata.Get(kind) != nil {
			claimed = b.Or(claimed, b.And(u.cond, p.overlaps(u, each)))
		} else if u.mode&mode != 0 && !claimed.IsFalse() {
			found = b.Or(found, b.And(claimed, u.cond, p.overlaps(u, each)))
		}
	}
	return found
}

// inGap reports whether a byte of a copy lies in none of the fields that its !tbaa.struct lists.
func (p *pair) inGap(t, each touch) *smt.Term {
	b, offset := p.b, p.b.Sub(each.Addr, t.Addr)
	gap, end := b.False(), uint64(0)
	skipTo := func(next *smt.Term) {
		from := p.world.Address(end)
		gap = b.Or(gap, b.And(b.Ult(from, next), b.Ule(from, offset), b.Ult(offset, next)))
	}
	for field := range slices.Chunk(t.instr.Metadata.Get("tbaa.struct").Elems, 3) {
		if len(field) == 3 && field[0].Int() != nil && field[1].Int() != nil {
			start := field[0].Int().Int.Uint64()
			skipTo(p.world.Address(start))
			end = max(end, start+field[1].Int().Int.Uint64())
		}
	}
	skipTo(t.size)
	return gap
}
