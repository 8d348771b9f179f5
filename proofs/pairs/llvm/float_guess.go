package llvm

import (
	"slices"

	exec "github.com/assay-tv/assay/semantics/llvm"
	"github.com/assay-tv/assay/smt"
)

// This file proposes the source's floating-point picks. An operation that the
// target has too copies the target's pick; any other aims at the value that
// the target gives in the end.

// suggestFloatPicks proposes picks that make the source's value have the target's bits.
func (p *pair) suggestFloatPicks(have, want *smt.Term) {
	// Memory is compared a byte at a time, which says too little: see suggestStoredPicks.
	if len(p.FloatPicks) == 0 || have.Width() <= 8 {
		return
	}
	if p.floats.forced == nil {
		p.floats.forced = map[*smt.Term]*smt.Term{}
	}
	s := suggester{pair: p, seen: map[*smt.Term]bool{}, inTarget: map[*smt.Term]bool{}}
	var eithers []*smt.Term
	for _, v := range smt.Vars(want) {
		if pick, ok := p.FloatPicks[v]; ok {
			s.inTarget[p.identity(pick.Once)] = true
			if pick.Kind == exec.PicksEither {
				eithers = append(eithers, v)
			}
		}
	}
	s.aim(have, want)
	for _, v := range smt.Vars(have) {
		switch pick := s.pickOf(v); {
		case s.seen[v]:
		case pick.Kind == exec.PicksEither && !v.Marked():
			for _, theirs := range eithers {
				s.suggest(v, theirs)
			}
		case pick.Kind == exec.PicksNaN:
			// A NaN further up can hand its payload down.
			for _, f := range [...]smt.FloatFormat{pick.Format, smt.Half, smt.Single, smt.Double, smt.Quad} {
				if want.Width() == f.Width() {
					s.suggest(v, exec.ResizeNaN(p.B, pick.Format, f, want))
					break
				}
			}
		}
	}
}

// suggestStoredPicks aims each of the source's stores at one of the target's,
// the last first: one to the same address, or else the next of that width.
func (p *pair) suggestStoredPicks() {
	lastFirst := func(r *run) (all []exec.StoredBits) {
		for _, s := range slices.Backward(r.Stored) {
			all = append(all, exec.StoredBits{Address: p.plain(s.Address), Bits: s.Bits})
		}
		return all
	}
	theirs, ours := lastFirst(p.tgt), lastFirst(p.src)
	for _, anywhere := range [...]bool{false, true} {
		ours = slices.DeleteFunc(ours, func(s exec.StoredBits) bool {
			i := slices.IndexFunc(theirs, func(t exec.StoredBits) bool {
				return t.Bits.Sort() == s.Bits.Sort() && (anywhere || t.Address == s.Address)
			})
			if i >= 0 {
				p.suggestFloatPicks(s.Bits, theirs[i].Bits)
				theirs = slices.Delete(theirs, i, i+1)
			}
			return i >= 0
		})
	}
}

type suggester struct {
	*pair
	seen     map[*smt.Term]bool
	inTarget map[*smt.Term]bool // identities of the target's choices
}

// pickOf describes a source choice. Its kind is zero for any other term.
func (s suggester) pickOf(v *smt.Term) exec.FloatPick {
	switch c := s.src.ChoiceOf[v]; {
	case c == nil:
		return exec.FloatPick{}
	case v.Marked():
		return s.FloatPicks[c.Usual]
	}
	return s.FloatPicks[v]
}

func (s suggester) suggest(v, value *smt.Term) {
	c := s.src.ChoiceOf[v]
	s.seen[v] = true
	if !v.Marked() {
		value = s.src.Settled(s.tgt.Settled(value))
	} else if s.inTarget[s.identity(s.pickOf(v).Once)] {
		c.Hints = append(c.Hints, c.Usual)
	}
	if len(c.Hints) < maxCandidates {
		c.Hints = append(c.Hints, s.B.ZExt(value, v.Width()))
	}
}

// aim follows the operators that pass a value on unchanged, or with some bits flipped.
func (s suggester) aim(t, want *smt.Term) {
	if s.seen[t] {
		return
	}
	s.seen[t] = true
	switch b, args := s.B, t.Args(); t.Op() {
	case smt.OpVar:
		if kind := s.pickOf(t).Kind; kind == exec.PicksNaN || kind == exec.PicksInteger {
			s.suggest(t, want)
		}
	case smt.OpXor, smt.OpAnd, smt.OpOr:
		if args[1].IsConst() && t.Op() == smt.OpXor {
			s.aim(args[0], b.Xor(want, args[1]))
		} else if args[1].IsConst() {
			s.aim(args[0], want)
		}
	case smt.OpExtract:
		s.aim(args[0], b.Shl(b.ZExt(want, args[0].Width()), b.BV(args[0].Width(), uint64(t.LowBit()))))
	case smt.OpConcat:
		low := args[1].Width()
		s.aim(args[0], b.Extract(want, t.Width()-1, low))
		s.aim(args[1], b.Extract(want, low-1, 0))
	case smt.OpFWithNaN:
		s.aim(args[0], want)
		s.aim(args[1], want)
	case smt.OpFAdd, smt.OpFMul, smt.OpFDiv, smt.OpFRem:
		s.aimUndef(t, want)
	case smt.OpIte:
		s.aimCondition(args[0], args[1], want)
		s.aim(args[2], want)
		s.aim(args[1], want)
	}
}

// aimUndef lets arithmetic on two undefs give any value, and on one undef a NaN.
func (s suggester) aimUndef(t, want *smt.Term) {
	b, f := s.B, t.FloatMode().Format
	isUndef := func(x *smt.Term) bool {
		c := s.src.ChoiceOf[x]
		return c != nil && x.Marked() && c.Usual.IsConst()
	}
	x, y := t.Args()[0], t.Args()[1]
	neutral := map[smt.Op]*smt.Term{smt.OpFAdd: b.MinSigned(f.Width()), smt.OpFMul: b.FConst(f, 1),
		smt.OpFDiv: b.FConst(f, 1), smt.OpFRem: b.FInf(f)}[t.Op()]
	if y.Op() == smt.OpXor && y.Args()[1].IsConst() {
		y, neutral = y.Args()[0], b.Xor(neutral, y.Args()[1])
	}
	switch nan := b.FIsNaN(f, want).IsTrue(); {
	case isUndef(x) && isUndef(y) && (want.Op() == smt.OpVar || want.IsConst()):
		s.floats.forced[x], s.floats.forced[y] = want, neutral
	case isUndef(x) && nan:
		s.floats.forced[x] = want
	case isUndef(y) && nan:
		s.floats.forced[y] = want
	}
}

// aimCondition recognises the conditions that pickSign and pickEither make.
func (s suggester) aimCondition(cond, taken, want *smt.Term) {
	b := s.B
	var visit func(t *smt.Term, depth int)
	visit = func(t *smt.Term, depth int) {
		switch pick := s.pickOf(t); {
		case s.seen[t]:
		case pick.Kind != 0 && slices.Contains(smt.Vars(taken), pick.Once.Var):
		case pick.Kind == exec.PicksFlip && want.Width() == pick.Format.Width():
			s.suggest(t, b.FromBool(b.Eq(b.FSign(s.src.Canonical(pick.Format, taken)), b.FSign(want))))
		case pick.Kind == exec.PicksEither && want.Width() == pick.Format.Width():
			s.suggest(t, b.FromBool(b.Eq(taken, s.src.Canonical(pick.Format, want))))
		case depth > 0 && t.Width() <= 2:
			for _, a := range t.Args() {
				visit(a, depth-1)
			}
		}
	}
	visit(cond, 5)
}
