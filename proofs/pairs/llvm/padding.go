package llvm

import (
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	exec "github.com/assay-tv/assay/semantics/llvm"
	"github.com/assay-tv/assay/smt"
)

// doubtPadding covers a value that is no whole number of bytes, and another type at the same place.
func (p *pair) doubtPadding() {
	const reason = "where the bits of a value that is no whole number of bytes lie in memory is not specified"
	b, all := p.B, slices.Concat(p.src.Touches, p.tgt.Touches)
	for _, odd := range all {
		t := odd.AccessedType()
		if t == nil || odd.Mode != llvm.Write || t.IsAggregate() || p.src.Layout.SizeInBits(t)%8 == 0 {
			continue
		}
		for _, other := range all {
			if u := other.AccessedType(); u != nil && !u.Equal(t) {
				both := b.And(odd.Cond, other.Cond, p.Overlaps(odd, other))
				p.Approximate(b.And(both, b.Bool(other.Mode == llvm.Read)), reason)
				if p.src.Layout.BigEndian {
					p.Unmodelled(both, reason)
				}
			}
		}
	}
}

// requireOddAccesses checks the target's use of values that are no whole number of bytes. A load of one
// is undefined unless a store of that type wrote it (LangRef, "load"), which the bytes here do not show.
func (p *pair) requireOddAccesses() {
	b := p.B
	isOdd := func(t exec.Touch) bool {
		return t.AccessedType() != nil && p.hasOddPart(t.AccessedType())
	}
	// meets says that one of some accesses which pass a test overlaps t.
	meets := func(touches []exec.Touch, t exec.Touch, test func(exec.Touch) bool) *smt.Term {
		found := b.False()
		for _, other := range touches {
			if test(other) {
				found = b.Or(found, b.And(other.Cond, p.Overlaps(other, t)))
			}
		}
		return found
	}
	for i, t := range p.tgt.Touches {
		if isOdd(t) && t.Mode == llvm.Read {
			alike := func(other exec.Touch) bool { return t.AccessedType().Equal(other.AccessedType()) }
			rewritten := meets(p.tgt.Touches, t, func(other exec.Touch) bool { return other.Mode&llvm.Write != 0 && !alike(other) })
			undisturbed := b.And(b.Not(rewritten), b.Bool(!p.cutsLoops() && len(p.tgt.Interactions) == 0))
			stored := b.And(undisturbed, meets(p.tgt.Touches[:i], t, func(other exec.Touch) bool {
				return other.Mode == llvm.Write && alike(other)
			}))
			// A load that the source makes only on other paths is speculative.
			speculative := b.And(b.Bool(slices.ContainsFunc(p.src.Touches, func(s exec.Touch) bool { return s.Mode == llvm.Read && alike(s) })),
				b.Not(meets(p.src.Touches, p.inSource(t), func(other exec.Touch) bool { return other.Mode == llvm.Read })))
			loaded := meets(p.src.Touches, p.inSource(t), func(other exec.Touch) bool { return other.Mode == llvm.Read && alike(other) })
			backed := b.Or(stored, loaded, speculative, p.tgt.IsConstant(p.World.BlockOf(t.Prov)))
			p.Unmodelled(b.And(t.Cond, b.Not(backed)),
				"the target loads a value that is no whole number of bytes, which another type may have stored")
		}
	}
	for _, s := range p.src.Touches {
		if isOdd(s) && s.Mode == llvm.Write {
			unlike := func(other exec.Touch) bool {
				return other.Mode == llvm.Write && !s.AccessedType().Equal(other.AccessedType())
			}
			mayBeReadLater := b.Bool(p.excerpt != nil)
			read := b.Or(mayBeReadLater, p.src.IsCallers(p.World.BlockOf(s.Prov)), meets(p.tgt.Touches, s, func(other exec.Touch) bool {
				return other.Mode == llvm.Read && isOdd(other)
			}))
			retyped := b.And(s.Cond, read, meets(p.tgt.Touches, s, unlike), b.Not(meets(p.src.Touches, s, unlike)))
			p.Unmodelled(retyped, "the target stores at another type a value that is no whole number of bytes")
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
	return p.src.Layout.SizeInBits(t)%8 != 0
}
