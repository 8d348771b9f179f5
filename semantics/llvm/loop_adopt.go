package llvm

import (
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics"
	"github.com/assay-tv/assay/smt"
)

// Where the target computes a value in another way than the source, it adopts
// the source's term, and owes a proof that its own refines that. The proof is
// small, and all that follows is the same on both sides again.

// adoption is such a debt.
type adoption struct {
	instr *llvm.Instr
	holds *smt.Term
}

// adopt returns the source's value that an instruction of the target seems to compute, or else v.
func (r *run) adopt(in *llvm.Instr, v value) value {
	ind := r.pair.induction
	if ind == nil || !ind.adopts || r.isSource() || in.Op == llvm.OpPhi || ind.own[in] || v.hasUndef() || !in.Typ.Scalar().IsInt() && !in.Typ.Scalar().IsPointer() {
		return v
	}
	// What the source computes in or after a loop that the target has not entered is yet to come.
	steps := r.pair.src.steps
	if at := slices.IndexFunc(ind.cuts, func(c *cut) bool { return c.passes[target] == nil }); at >= 0 {
		steps = steps[:ind.cuts[at].passes[source].from.steps]
	}
	return v.each(func(l lane) lane {
		theirs, ok := r.counterpart(l, steps)
		if !ok {
			return l
		}
		b := r.b
		holds := b.Implies(r.path.cond, b.Or(theirs.poison, b.And(b.Not(l.poison), b.Eq(l.bits, theirs.bits))))
		ind.adopted = append(ind.adopted, adoption{in, holds})
		return theirs
	})
}

// counterpart finds a lane of the source that seems to be l, unless l has nothing to gain from one.
func (r *run) counterpart(l lane, steps []step) (found lane, ok bool) {
	if l.bits.IsConst() {
		return l, false
	}
	each := func(visit func(s step, theirs lane) (done bool)) {
		for _, s := range slices.Backward(steps) {
			for _, theirs := range s.result {
				if theirs.bits.Sort() == l.bits.Sort() && theirs.prov == l.prov && !(value{theirs}).hasUndef() && visit(s, theirs) {
					return
				}
			}
		}
	}
	known, here := false, false
	each(func(s step, theirs lane) bool {
		if theirs.bits != l.bits {
			return false
		}
		if known = true; isPartOf(l.poison, theirs.poison) {
			ok = false
			return true
		}
		if !here {
			found, ok, here = theirs, true, s.cond == r.path.cond
		}
		return false
	})
	if known {
		return found, ok
	}
	sampler := r.pair.induction.sampler
	ours := *sampler.sample(r.pair.plain(l.bits))
	if len(slices.Compact(slices.Sorted(slices.Values(ours[:])))) < min(1+l.bits.Width(), 4) {
		return l, false
	}
	each(func(s step, theirs lane) bool {
		if s.cond != r.path.cond || r.pair.plain(theirs.bits) == r.pair.plain(l.bits) || *sampler.sample(r.pair.plain(theirs.bits)) != ours {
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

// debts returns the obligations that adopting has left.
func (p *pair) debts(problem *semantics.Problem) *semantics.Arrival {
	in := p.induction
	a := &semantics.Arrival{Known: problem.Loops, Excused: problem.Undefined}
	for _, debt := range in.adopted {
		a.Obligations = append(a.Obligations, semantics.Obligation{Failure: "the target's " + debt.instr.Ref() + " is not what it seems", Holds: debt.holds})
	}
	a.Revise = func(_ int, m *smt.Model) (*semantics.Problem, error) {
		if !in.withFacts && len(in.cuts) > 0 {
			return nil, nil
		}
		for _, debt := range in.adopted {
			in.own[debt.instr] = in.own[debt.instr] || !m.Holds(debt.holds)
		}
		in.encodings++
		return in.encode(p.b)
	}
	return a
}
