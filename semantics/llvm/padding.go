package llvm

import (
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/smt"
)

// doubtPadding covers a value that is no whole number of bytes, and another type at the same place.
func (p *pair) doubtPadding() {
	const reason = "where the bits of a value that is no whole number of bytes lie in memory is not specified"
	b, all := p.b, slices.Concat(p.src.touches, p.tgt.touches)
	for _, odd := range all {
		t := odd.accessedType()
		if t == nil || odd.mode != llvm.Write || t.IsAggregate() || p.src.layout.SizeInBits(t)%8 == 0 {
			continue
		}
		for _, other := range all {
			if u := other.accessedType(); u != nil && !u.Equal(t) {
				both := b.And(odd.cond, other.cond, p.overlaps(odd, other))
				if p.approximate(b.And(both, b.Bool(other.mode == llvm.Read)), reason); p.src.layout.BigEndian {
					p.unmodelled(both, reason)
				}
			}
		}
	}
}

// requireOddAccesses checks the target's use of values that are no whole number of bytes. A load of one
// is undefined unless a store of that type wrote it (LangRef, "load"), which the bytes here do not show.
func (p *pair) requireOddAccesses() {
	b := p.b
	isOdd := func(t touch) bool {
		return t.accessedType() != nil && p.hasOddPart(t.accessedType())
	}
	// meets says that one of some accesses which pass a test overlaps t.
	meets := func(touches []touch, t touch, test func(touch) bool) *smt.Term {
		found := b.False()
		for _, other := range touches {
			if test(other) {
				found = b.Or(found, b.And(other.cond, p.overlaps(other, t)))
			}
		}
		return found
	}
	for i, t := range p.tgt.touches {
		if isOdd(t) && t.mode == llvm.Read {
			alike := func(other touch) bool { return t.accessedType().Equal(other.accessedType()) }
			rewritten := meets(p.tgt.touches, t, func(other touch) bool { return other.mode&llvm.Write != 0 && !alike(other) })
			undisturbed := b.And(b.Not(rewritten), b.Bool(!p.cutsLoops() && len(p.tgt.interactions) == 0))
			stored := b.And(undisturbed, meets(p.tgt.touches[:i], t, func(other touch) bool { return other.mode == llvm.Write && alike(other) }))
			// A load that the source makes only on other paths is speculative.
			speculative := b.And(b.Bool(slices.ContainsFunc(p.src.touches, func(s touch) bool { return s.mode == llvm.Read && alike(s) })),
				b.Not(meets(p.src.touches, p.inSource(t), func(other touch) bool { return other.mode == llvm.Read })))
			loaded := meets(p.src.touches, p.inSource(t), func(other touch) bool { return other.mode == llvm.Read && alike(other) })
			backed := b.Or(stored, loaded, speculative, p.tgt.isConstant(p.world.BlockOf(t.Prov)))
			p.unmodelled(b.And(t.cond, b.Not(backed)), "the target loads a value that is no whole number of bytes, which another type may have stored")
		}
	}
	for _, s := range p.src.touches {
		if isOdd(s) && s.mode == llvm.Write {
			unlike := func(other touch) bool {
				return other.mode == llvm.Write && !s.accessedType().Equal(other.accessedType())
			}
			read := b.Or(p.src.isCallers(p.world.BlockOf(s.Prov)), meets(p.tgt.touches, s, func(other touch) bool { return other.mode == llvm.Read && isOdd(other) }))
			retyped := b.And(s.cond, read, meets(p.tgt.touches, s, unlike), b.Not(meets(p.src.touches, s, unlike)))
			p.unmodelled(retyped, "the target stores at another type a value that is no whole number of bytes")
		}
	}
}

// hasOddPart reports whether a type, or a member of an aggregate, is no whole number of bytes.
func (p *pair) hasOddPart(t *llvm.Type) bool {
	switch t.Kind {
	case llvm.TypeStruct:
		return slices.ContainsFunc(t.Fields, p.hasOddPart)
	case llvm.TypeArray:
		return p.hasOddPart(t.Elem)
	}
	return p.src.layout.SizeInBits(t)%8 != 0
}
