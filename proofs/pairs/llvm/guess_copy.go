package llvm

import (
	"slices"

	"github.com/assay-tv/assay/smt"
)

// Bits of undef that the source only moves about are best picked to be the bits that the target has in their
// place. That serves where the two sides' uses of undef do not correspond, as when eight undef bytes of a constant
// become one undef of 64 bits.

// copier finds, for each undef of the source in a term, the bits of another term that lie where it does.
type copier struct {
	*pair
	wanted map[*smt.Term][]slice
	others []*smt.Term // the subterms that do more than move bits
	seen   map[slice]bool
}

// slice is some bits of a term, from a low one up, and what they should be.
type slice struct {
	of, bits *smt.Term
	low      int
}

// maxSlices bounds the work on one pair of terms.
const maxSlices = 2000

// suggestCopies gives a guess for each literal undef that only supplies bits of ours, unless it has one.
func (p *pair) suggestCopies(guesses map[*smt.Term]*smt.Term, ours, theirs *smt.Term) {
	c := &copier{pair: p, wanted: map[*smt.Term][]slice{}, seen: map[slice]bool{}}
	c.want(slice{ours, theirs, 0})
	computedWith := smt.Vars(c.others...)
	for _, v := range smt.Vars(ours) {
		choice := p.src.ChoiceOf[v]
		if len(c.wanted[v]) > 0 && choice != nil && choice.Usual.IsConst() && guesses[v] == nil && !slices.Contains(computedWith, v) {
			guesses[v] = c.assemble(v)
		}
	}
}

func (c *copier) want(s slice) {
	if !s.of.Marked() || c.seen[s] || len(c.seen) > maxSlices {
		return
	}
	c.seen[s] = true
	b, args, width := c.B, s.of.Args(), s.bits.Width()
	switch op := s.of.Op(); {
	case op == smt.OpVar:
		c.wanted[s.of] = append(c.wanted[s.of], s)
	case op == smt.OpIte:
		c.others = append(c.others, args[0])
		c.want(slice{args[1], s.bits, s.low})
		c.want(slice{args[2], s.bits, s.low})
	case op == smt.OpAnd || op == smt.OpOr:
		c.want(slice{args[0], s.bits, s.low})
		c.want(slice{args[1], s.bits, s.low})
	case op == smt.OpExtract:
		c.want(slice{args[0], s.bits, s.low + s.of.LowBit()})
	case op == smt.OpConcat:
		edge := args[1].Width()
		c.wantPart(s, args[1], 0, edge)
		c.wantPart(s, args[0], edge, s.of.Width())
	case op == smt.OpMul && args[1].IsConst() && b.IsZero(b.And(args[1], b.Sub(args[1], b.Num(s.of.Sort(), 1)))).IsTrue():
		c.wantPart(s, args[0], int(args[1].Value().Big().TrailingZeroBits()), s.of.Width())
	case op == smt.OpLShr && width == 8 && s.low == 0 && !args[1].Marked():
		// Memory is compared at one arbitrary byte, which may be any of the value's.
		for low := 0; low+width <= s.of.Width(); low += width {
			c.want(slice{args[0], s.bits, low})
		}
	default:
		c.others = append(c.others, s.of)
	}
}

// wantPart passes a wish on to an operand whose lowest bits supply a range of the term's.
func (c *copier) wantPart(s slice, operand *smt.Term, from, until int) {
	if low, high := max(s.low, from), min(s.low+s.bits.Width(), until); low < high {
		c.want(slice{operand, c.B.Extract(s.bits, high-1-s.low, low-s.low), low - from})
	}
}

// assemble joins what is wanted of a variable. The first wish for a bit counts, and a bit without one is zero.
func (c *copier) assemble(v *smt.Term) *smt.Term {
	wishAt := func(bit int) int {
		return slices.IndexFunc(c.wanted[v], func(s slice) bool { return s.low <= bit && bit < s.low+s.bits.Width() })
	}
	var parts []*smt.Term
	for low, high := 0, 0; low < v.Width(); low = high {
		i := wishAt(low)
		for high < v.Width() && wishAt(high) == i {
			high++
		}
		part := c.B.BV(high-low, 0)
		if i >= 0 {
			s := c.wanted[v][i]
			part = c.B.Extract(s.bits, high-1-s.low, low-s.low)
		}
		parts = append(parts, part)
	}
	slices.Reverse(parts)
	return c.B.Concat(parts...)
}
