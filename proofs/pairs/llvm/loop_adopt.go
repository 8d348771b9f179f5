package llvm

import (
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics"
	exec "github.com/assay-tv/assay/semantics/llvm"
	"github.com/assay-tv/assay/smt"
)

// Where the target seems to compute a value of the source in another way, it adopts the
// source's term. If the source has mul i8 %x, 2 and the target shl i8 %x, 1, the target goes on
// with the product, and a side obligation says that the shift refines it. That obligation
// is small, and all that follows is the same term on both sides again.

// guessedEquality is the side obligation of one adopted value.
type guessedEquality struct {
	instr *llvm.Instr
	holds *smt.Term
}

// adopt returns the source's value that an instruction of the target seems to compute, or else v.
func (r *run) adopt(in *llvm.Instr, v exec.Value) exec.Value {
	ind := r.pair.induction
	if ind == nil || !ind.adopts || r.isSource() || in.Op == llvm.OpPhi || ind.own[in] || v.HasUndef() ||
		!in.Typ.Scalar().IsInt() && !in.Typ.Scalar().IsPointer() {
		return v
	}
	// What the source computes in or after a loop that the target has not entered is yet to come.
	steps := r.pair.src.Steps
	if at := slices.IndexFunc(ind.cuts, func(c *cut) bool { return c.traversals[target] == nil }); at >= 0 {
		steps = steps[:ind.cuts[at].traversals[source].from.steps]
	}
	return v.Each(func(l exec.Lane) exec.Lane {
		theirs, ok := r.counterpart(l, steps)
		if !ok {
			return l
		}
		b := r.B
		holds := b.Implies(r.Path.Cond, b.Or(theirs.Poison, b.And(b.Not(l.Poison), b.Eq(l.Bits, theirs.Bits))))
		ind.adopted = append(ind.adopted, guessedEquality{in, holds})
		return theirs
	})
}

// counterpart finds a lane of the source that seems to be l, unless l has nothing to gain from one.
func (r *run) counterpart(l exec.Lane, steps []exec.Step) (found exec.Lane, ok bool) {
	if l.Bits.IsConst() {
		return l, false
	}
	each := func(visit func(s exec.Step, theirs exec.Lane) (done bool)) {
		for _, s := range slices.Backward(steps) {
			for _, theirs := range s.Result {
				if theirs.Bits.Sort() == l.Bits.Sort() && theirs.Prov == l.Prov && !(exec.Value{theirs}).HasUndef() && visit(s, theirs) {
					return
				}
			}
		}
	}
	known, here := false, false
	each(func(s exec.Step, theirs exec.Lane) bool {
		if theirs.Bits != l.Bits {
			return false
		}
		known = true
		if isPartOf(l.Poison, theirs.Poison) {
			ok = false
			return true
		}
		if !here {
			found, ok, here = theirs, true, s.Cond == r.Path.Cond
		}
		return false
	})
	if known {
		return found, ok
	}
	sampler := r.pair.induction.sampler
	ours := *sampler.sample(r.pair.plain(l.Bits))
	if len(slices.Compact(slices.Sorted(slices.Values(ours[:])))) < min(1+l.Bits.Width(), 4) {
		return l, false
	}
	each(func(s exec.Step, theirs exec.Lane) bool {
		if s.Cond != r.Path.Cond || r.pair.plain(theirs.Bits) == r.pair.plain(l.Bits) || *sampler.sample(r.pair.plain(theirs.Bits)) != ours {
			return false
		}
		found, ok = theirs, true
		return true
	})
	return found, ok
}

// isPartOf reports whether each alternative of one condition is an alternative of another.
func isPartOf(part, whole *smt.Term) bool {
	if part == whole || part.IsFalse() {
		return true
	}
	seen := map[*smt.Term]bool{}
	var walk func(t *smt.Term, leaf bool) bool
	walk = func(t *smt.Term, leaf bool) bool {
		if seen[t] {
			return true
		}
		if t.Op() == smt.OpOr {
			seen[t] = walk(t.Args()[0], leaf) && walk(t.Args()[1], leaf)
		} else {
			seen[t] = leaf
		}
		return seen[t]
	}
	walk(whole, true)
	return walk(part, false)
}

// sideObligations returns what has to be proved of the adopted values.
// An instruction whose obligation fails keeps its own value from then on.
func (p *pair) sideObligations(problem *semantics.Problem) *semantics.Arrival {
	in := p.induction
	a := &semantics.Arrival{Known: problem.Loops, Excused: problem.Undefined}
	for _, guess := range in.adopted {
		a.Obligations = append(a.Obligations,
			semantics.Obligation{Failure: "the target's " + guess.instr.Ref() + " is not what it seems", Holds: guess.holds})
	}
	a.Revise = func(_ int, m *smt.Model) (*semantics.Problem, error) {
		if !in.withFacts && len(in.cuts) > 0 {
			return nil, nil
		}
		for _, guess := range in.adopted {
			in.own[guess.instr] = in.own[guess.instr] || !m.Holds(guess.holds)
		}
		in.encodings++
		return in.encode(p.B)
	}
	return a
}
