package llvm

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/smt"
)

// This file holds what the LangRef leaves open about floats.

// PickKind says what a choice decides.
type PickKind uint8

const (
	PicksNaN     PickKind = iota + 1 // the bits of a NaN
	PicksFlip                        // whether a zero changes its sign
	PicksEither                      // whether the first of two values is taken
	PicksInteger                     // an unspecified integer
)

// FloatPick describes a choice that a floating-point operation makes.
type FloatPick struct {
	Kind   PickKind
	Format smt.FloatFormat
	Once   *Choice
}

// pickFloat returns a choice of an operation whose result depends on the given terms.
// Where those involve undef, the result is a set of values, and each use of it
// may see another pick. Only a run that folds has that freedom.
// The result is the key by which the choices of several runs are paired.
func (r *Run) pickFloat(kind PickKind, f smt.FloatFormat, usual, result *smt.Term, dependsOn ...*smt.Term) *smt.Term {
	b, once := r.B, r.Choose(usual)

	pick := FloatPick{kind, f, r.ChoiceOf[once]}
	pick.Once.Key = r.Shared(fmt.Sprint("pick ", kind), usual.Sort(), r.Settled(result))
	r.FloatPicks[once] = pick
	if !r.Folds {
		return once
	}
	varies := b.False()
	for _, t := range dependsOn {
		varies = b.Or(varies, r.varies(t))
	}
	if varies.IsFalse() {
		return once
	}
	// The extra bit keeps this choice from being paired with one of a run that does not fold.
	wider := b.ZExt(once, once.Width()+1)
	r.FloatPicks[wider] = pick
	return b.Ite(varies, b.ZExt(r.Undef(wider), once.Width()), once)
}

// varies is the condition under which an undef flows into t.
func (r *Run) varies(t *smt.Term) *smt.Term {
	b, args := r.B, t.Args()
	if !t.Marked() || t.Op() == smt.OpVar {
		return b.Bool(t.Marked())
	}
	cond := r.varying[t]
	if cond != nil {
		return cond
	}
	cond = b.False()
	if t.Op() == smt.OpIte {
		cond, args = b.Ite(r.Settled(args[0]), r.varies(args[1]), r.varies(args[2])), args[:1]
	}
	for _, a := range args {
		cond = b.Or(cond, r.varies(a))
	}

	r.varying[t] = cond
	return cond
}

// pickNaN gives a NaN result any sign, and no payload or that of an operand.
func (c *floatCall) pickNaN(result *smt.Term, operands []*smt.Term) *smt.Term {
	b, f := c.B, c.f
	if c.in.Flags.Has(llvm.NNaN) || c.from == 0 || b.FIsNaN(f, result).IsFalse() {
		return result
	}
	// Either sign is allowed, so a negation can move out: then -x * y is the same term as -(x * y).
	if positive := c.negated(f, result); positive != nil {
		return b.FNeg(c.pickNaN(positive, operands))
	}
	nan := c.pickFloat(PicksNaN, f, result, result, operands...)
	size := func(x *smt.Term) *smt.Term { return b.Extract(x, f.Width()-2, 0) }
	quiet := b.Bit(nan, f.FractionBits()-1)
	legal, unusual := b.False(), b.False()
	for k, x := range operands {
		if c.op.takes[k] != 'f' {
			continue
		}
		copied := size(ResizeNaN(b, f, c.from, x))
		same := b.Eq(size(nan), b.Or(copied, size(b.FNaN(f))))
		if !c.env.quiets {
			same = b.Or(same, b.Eq(size(nan), copied))
		}
		legal = b.Or(legal, b.And(b.FIsNaN(c.from, x), same))
		unusual = b.Or(unusual, b.And(b.FIsNaN(c.from, x), b.Ne(b.FAbs(x), b.FNaN(c.from))))
	}
	legal = b.Or(legal, b.Eq(size(nan), size(b.FNaN(f))))
	switch triple := c.Fn.Parent.Triple; {
	case strings.HasPrefix(triple, "wasm"):
		legal = b.Or(legal, b.And(unusual, quiet))
	case strings.HasPrefix(triple, "sparc"):
		legal = b.Or(legal, b.Eq(size(nan), b.AllOnes(f.Width()-1)))
	}
	return b.FWithNaN(f, result, b.Ite(legal, nan, b.FNaN(f)))
}

// pickEncoding lets an operation pass on an x86_fp80 operand that is not canonical, if it has the
// magnitude of the result and no other operand is such. Only llvm.canonicalize and the constrained
// intrinsics promise a canonical result. The operands are given as lanes and as numbers.
func (c *floatCall) pickEncoding(result, encoded *smt.Term, operands []Lane, numbers []*smt.Term) *smt.Term {
	b, f := c.B, c.f
	if f != smt.Extended || c.from != f || c.env.quiets {
		return encoded
	}
	size := func(x *smt.Term) *smt.Term { return c.Canonical(f, b.FAbs(x)) }
	open, seen, kept := b.False(), b.False(), b.FAbs(encoded)
	for k, l := range operands {
		if c.op.takes[k] == 'f' {
			irregular := c.nonCanonical(f, l.Bits)
			alone := b.Or(b.Not(seen), b.And(open, b.Eq(kept, b.FAbs(l.Bits))))
			open = b.Ite(irregular, b.And(alone, b.Eq(size(numbers[k]), size(result))), open)
			seen, kept = b.Or(seen, irregular), b.Ite(irregular, b.FAbs(l.Bits), kept)
		}
	}
	if open.IsFalse() {
		return encoded
	}
	passes := c.pickFloat(PicksEither, f, b.BV(1, 1), result, numbers...)
	return b.Ite(b.And(open, b.Bit(passes, 0)), b.FWithSign(kept, b.FSign(encoded)), encoded)
}

// negated returns y if x, which has the canonical NaN, is plainly -y; else nil.
func (r *Run) negated(f smt.FloatFormat, x *smt.Term) *smt.Term {
	if x.Op() == smt.OpFWithNaN {
		if inner := x.Args()[0]; inner.Op() == smt.OpXor && inner.Args()[1] == r.B.MinSigned(f.Width()) {
			return r.Canonical(f, inner.Args()[0])
		}
	}
	return nil
}

// ResizeNaN carries a NaN into another format, keeping the top of its payload.
func ResizeNaN(b *smt.Builder, to, from smt.FloatFormat, x *smt.Term) *smt.Term {
	if to == from {
		return x
	}
	have, want := from.FractionBits(), to.FractionBits()
	payload := b.Extract(x, have-1, max(have-want, 0))
	if want > have {
		payload = b.Concat(payload, b.BV(want-have, 0))
	}
	return b.Concat(b.FromBool(b.FSign(x)), b.AllOnes(to.ExponentBits()), payload)
}

// pickSign gives x either sign where open holds, which it does only for zeros.
func (r *Run) pickSign(f smt.FloatFormat, open, x *smt.Term) *smt.Term {
	b := r.B
	if open.IsFalse() {
		return x
	}
	number := r.Canonical(f, x)
	flips := r.pickFloat(PicksFlip, f, b.BV(1, 0), cmp.Or(r.negated(f, number), number), x)
	return b.Ite(b.And(open, b.Bit(flips, 0)), b.FNeg(x), x)
}

func (r *Run) pickZeroSign(f smt.FloatFormat, x *smt.Term) *smt.Term {
	return r.pickSign(f, r.B.FIsZero(f, x), x)
}

// withoutZeroPick undoes pickZeroSign, for an operation that picks again.
func (r *Run) withoutZeroPick(f smt.FloatFormat, x *smt.Term) *smt.Term {
	if args := x.Args(); x.Op() == smt.OpIte && args[0].Op() == smt.OpAnd &&
		slices.Contains(args[0].Args(), r.B.FIsZero(f, args[2])) && args[1] == r.B.FNeg(args[2]) {
		return args[2]
	}
	return x
}

// pickEither returns y, or where open holds either x or y.
func (r *Run) pickEither(f smt.FloatFormat, open, x, y *smt.Term) *smt.Term {
	b := r.B
	if open.IsFalse() || x == y {
		return y
	}
	picked := r.pickFloat(PicksEither, f, b.BV(1, 0), r.Canonical(f, y), x, y, open)
	return b.Ite(b.And(open, b.Bit(picked, 0)), x, y)
}

// pickInteger returns n where specified holds, and else any integer.
func (r *Run) pickInteger(specified, n *smt.Term) *smt.Term {
	if specified.IsTrue() {
		return n
	}
	return r.B.Ite(specified, n, r.pickFloat(PicksInteger, 0, n, n, n))
}
