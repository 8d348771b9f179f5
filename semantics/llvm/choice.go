package llvm

import (
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/smt"
)

// A value that involves undef stands for a set. Its term holds marked
// variables, and every use after the first gets a copy with new ones.

// maxChoices bounds the copies, which can double with each instruction.
const maxChoices = 20_000

// Choice is a variable that the run is free to set.
type Choice struct {
	Var *smt.Term
	// Usual is what the choice stands in for: the input that may be undef, or
	// the frozen operand. It is always a legal pick, and it pairs the choices of several runs.
	Usual *smt.Term
	Hints []*smt.Term // further likely picks
	Key   *smt.Term   // if set, it pairs the choices instead of usual
}

func (r *Run) addChoice(v, usual *smt.Term, hints []*smt.Term) *smt.Term {
	if len(r.Choices) >= maxChoices {
		GiveUp("too many uses of values that may be undef; try --disable-undef-input")
	}
	c := &Choice{Var: v, Usual: usual, Hints: hints}
	r.Choices, r.ChoiceOf[v] = append(r.Choices, c), c
	return v
}

// Undef returns a variable that each use picks anew.
func (r *Run) Undef(usual *smt.Term) *smt.Term {
	return r.addChoice(r.B.MarkedVar("undef", usual.Sort()), usual, nil)
}

// Choose returns a variable that is picked once. The hints are likely picks, which a prover tries before usual.
func (r *Run) Choose(usual *smt.Term, hints ...*smt.Term) *smt.Term {
	return r.addChoice(r.B.Var("choice", usual.Sort()), r.Settled(usual), hints)
}

// overUndef returns a rewriter that replaces each undef variable.
func (r *Run) overUndef(replace func(*Choice) *smt.Term) func(*smt.Term) *smt.Term {
	return r.B.Rewriter(func(t *smt.Term) *smt.Term {
		if !t.Marked() {
			return t
		}
		if t.Op() != smt.OpVar {
			return nil
		}
		// A variable of another run can stand in a shared term that does not depend on it.
		if c := r.ChoiceOf[t]; c != nil {
			return replace(c)
		}
		return t
	})
}

// Refresh returns v for another use.
func (r *Run) Refresh(v Value) Value {
	if !v.HasUndef() {
		return v
	}
	return v.Rewrite(r.NewUse())
}

// NewUse returns a rewriter that gives all the terms of one use the same new picks.
func (r *Run) NewUse() func(*smt.Term) *smt.Term {
	return r.overUndef(func(c *Choice) *smt.Term { return r.Undef(c.Usual) })
}

// isLinked reports whether two bits of v may depend on one another. They do not if each is fixed, or a bit of undef that no other is.
func (v Value) isLinked() bool {
	seen := map[*smt.Term]bool{}
	var linked func(t *smt.Term) bool
	linked = func(t *smt.Term) bool {
		if !t.Marked() || seen[t] {
			return t.Marked()
		}
		seen[t] = true
		moves := t.Op() == smt.OpVar || t.Op() == smt.OpConcat || t.Op() == smt.OpExtract || t.Op() == smt.OpIte && !t.Args()[0].Marked()
		return !moves || slices.ContainsFunc(t.Args(), linked)
	}
	return v.HasUndef() && slices.ContainsFunc(v.Terms(), linked)
}

// sharesPicks reports whether two lanes of v depend on one pick.
func sharesPicks(v Value) bool {
	uses := map[*smt.Term]int{}
	return v.HasUndef() && slices.ContainsFunc(v, func(l Lane) bool {
		return slices.ContainsFunc(smt.Vars(l.Terms()...), func(pick *smt.Term) bool { uses[pick]++; return pick.Marked() && uses[pick] > 1 })
	})
}

// freezeUndef fixes the choices in v.
func (r *Run) freezeUndef(v Value) Value {
	if !v.HasUndef() {
		return v
	}
	return v.Rewrite(r.overUndef(func(c *Choice) *smt.Term { return r.Choose(c.Usual) }))
}

// freeze also gives the poison lanes a value.
func (r *Run) freeze(v Value, t *llvm.Type) Value {
	v = r.freezeUndef(v)
	return r.build(t, func(i int, t *llvm.Type) Lane {
		l := v[i]
		if l.Poison.IsFalse() {
			return l
		}
		poison := l.Poison
		l.Poison = r.B.False()
		return r.Pick(poison, r.arbitrary(t, r.Choose(l.Bits)), l)
	})
}

// demand makes it undefined behaviour for v to be poison or to have more than
// one value. Past that point any pick gives the same value, so the result has none left.
func (r *Run) demand(v Value, what string) Value {
	b := r.B
	poison, varies := b.False(), b.False()
	out := v.Each(func(l Lane) Lane {
		one := l.Rewrite(r.Settled)
		poison = b.Or(poison, one.Poison, l.Poison)
		if one != l {
			differs := b.Ne(l.Bits, one.Bits)
			if l.Prov != nil {
				differs = b.Or(differs, b.Ne(l.Prov, one.Prov))
			}
			varies = b.Or(varies, r.whenVaries(l.Bits, one.Bits, differs))
			r.Observe(SinkKey{Demanded: one.Bits}, l)
		}
		one.Poison = b.False()
		return one
	})
	r.UBIf(poison, what+" is poison")
	if cond := b.And(r.Path.Cond, varies); !cond.IsFalse() {
		r.UBConditions = append(r.UBConditions, UBCondition{Cond: cond, Reason: what + " is undef", Step: len(r.Steps) - 1, Varies: true})
	}
	return out
}

// whenVaries returns differs, or an exact condition without choices where bits
// is just an input that may be undef.
func (r *Run) whenVaries(bits, one, differs *smt.Term) *smt.Term {
	if bits.Op() == smt.OpAdd && !bits.Args()[1].Marked() {
		return r.whenVaries(bits.Args()[0], r.Settled(bits.Args()[0]), differs)
	}
	args := bits.Args()
	switch {
	case bits.Op() == smt.OpVar && r.ChoiceOf[bits] != nil && bits.Marked():
		return r.B.True()
	case bits.Op() == smt.OpIte && !args[0].Marked() && args[2] == one && args[1].Marked() && r.ChoiceOf[args[1]] != nil:
		return r.B.Or(args[0], differs)
	}
	return differs
}

// useDefined is a use of an operand that must be neither poison nor undef.
// Later uses that it dominates see the value that it leaves.
func (r *Run) useDefined(operand llvm.Value, what string) Value {
	v := r.demand(r.Use(operand), what)
	if s := r.slot(operand); s != nil {
		s.settledAt = append(s.settledAt, r.Path)
	}
	return v
}

// useLimited is a use of an operand for which undef as such is not undefined behaviour. If some value of its type is,
// then so are poison and a parameter that is undef, which stand for them all. Any other undef need not reach that value.
func (r *Run) useLimited(operand llvm.Value, someValueIsUB bool, what string) Value {
	if !someValueIsUB {
		return r.freeze(r.Use(operand), operand.Type())
	}
	if _, isParam := operand.(*llvm.Param); isParam {
		return r.useDefined(operand, what)
	}
	v := r.Use(operand)
	if s := r.slot(operand); s != nil && !v.HasUndef() {
		s.settledAt = append(s.settledAt, r.Path)
	}
	return r.demand(r.freezeUndef(v), what)
}

// SinkKey names a place where the values of two runs are compared, or a value
// that must be well defined.
type SinkKey struct {
	Compared int
	Demanded *smt.Term
}

// Sink is a place that choices flow into. Choices of two runs that reach the same one are likely to correspond.
type Sink struct {
	Key   SinkKey
	Cond  *smt.Term // of the path on which it is met
	Terms []*smt.Term
}

// Observe records that a lane flows into a sink.
func (r *Run) Observe(key SinkKey, l Lane) {
	r.Sinks = append(r.Sinks, Sink{key, r.Path.Cond, l.Terms()})
}
