package llvm

import (
	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/smt"
)

// A value that involves undef stands for a set. Its term holds marked
// variables, and every use after the first gets a copy with new ones.

// maxChoices bounds the copies, which can double with each instruction.
const maxChoices = 20_000

// choice is a variable that one side is free to set.
type choice struct {
	v *smt.Term
	// usual is what the choice stands in for: the input that may be undef, or
	// the frozen operand. It is always a legal pick, and it pairs the two sides' choices.
	usual *smt.Term
	hints []*smt.Term // further likely picks
	key   *smt.Term   // if set, it pairs the choices instead of usual
}

func (r *Run) addChoice(v, usual *smt.Term, hints []*smt.Term) *smt.Term {
	if len(r.choices) >= maxChoices {
		giveUp("too many uses of values that may be undef; try --disable-undef-input")
	}
	c := &choice{v: v, usual: usual, hints: hints}
	r.choices, r.choiceOf[v] = append(r.choices, c), c
	return v
}

// undef returns a variable that each use picks anew.
func (r *Run) undef(usual *smt.Term) *smt.Term {
	return r.addChoice(r.b.MarkedVar("undef", usual.Sort()), usual, nil)
}

// choose returns a variable that is picked once. If the target has a choice
// with the same usual term, the source's first guess is to copy it; otherwise
// it tries the hints, then usual.
func (r *Run) choose(usual *smt.Term, hints ...*smt.Term) *smt.Term {
	return r.addChoice(r.b.Var("choice", usual.Sort()), r.settled(usual), hints)
}

// overUndef returns a rewriter that replaces each undef variable.
func (r *Run) overUndef(replace func(*choice) *smt.Term) func(*smt.Term) *smt.Term {
	return r.b.Rewriter(func(t *smt.Term) *smt.Term {
		if !t.Marked() {
			return t
		}
		if t.Op() != smt.OpVar {
			return nil
		}
		// A variable of the other side can stand in a shared term that does not depend on it.
		if c := r.choiceOf[t]; c != nil {
			return replace(c)
		}
		return t
	})
}

// refresh returns v for another use.
func (r *Run) refresh(v value) value {
	if !v.hasUndef() {
		return v
	}
	return v.rewrite(r.overUndef(func(c *choice) *smt.Term { return r.undef(c.usual) }))
}

// freezeUndef fixes the choices in v.
func (r *Run) freezeUndef(v value) value {
	if !v.hasUndef() {
		return v
	}
	return v.rewrite(r.overUndef(func(c *choice) *smt.Term { return r.choose(c.usual) }))
}

// freeze also gives the poison lanes a value.
func (r *Run) freeze(v value, t *llvm.Type) value {
	v = r.freezeUndef(v)
	return r.build(t, func(i int, t *llvm.Type) lane {
		l := v[i]
		if l.poison.IsFalse() {
			return l
		}
		poison := l.poison
		l.poison = r.b.False()
		return r.pick(poison, r.scalar(t, r.choose(l.bits), l.poison), l)
	})
}

// demand makes it undefined behaviour for v to be poison or to have more than
// one value. Past that point any pick gives the same value, so the result has none left.
func (r *Run) demand(v value, what string) value {
	b := r.b
	poison, varies := b.False(), b.False()
	out := v.each(func(l lane) lane {
		one := l.rewrite(r.settled)
		poison = b.Or(poison, one.poison, l.poison)
		if one != l {
			differs := b.Ne(l.bits, one.bits)
			if l.prov != nil {
				differs = b.Or(differs, b.Ne(l.prov, one.prov))
			}
			varies = b.Or(varies, r.whenVaries(l.bits, one.bits, differs))
			r.observe(sinkKey{demanded: one.bits}, l)
		}
		one.poison = b.False()
		return one
	})
	r.ubIf(poison, what+" is poison")
	r.ubIf(varies, what+" is undef")
	return out
}

// whenVaries returns differs, or an exact condition without choices where bits
// is just an input that may be undef.
func (r *Run) whenVaries(bits, one, differs *smt.Term) *smt.Term {
	if bits.Op() == smt.OpAdd && !bits.Args()[1].Marked() {
		return r.whenVaries(bits.Args()[0], r.settled(bits.Args()[0]), differs)
	}
	args := bits.Args()
	switch {
	case bits.Op() == smt.OpVar && r.choiceOf[bits] != nil && bits.Marked():
		return r.b.True()
	case bits.Op() == smt.OpIte && !args[0].Marked() && args[2] == one && args[1].Marked() && r.choiceOf[args[1]] != nil:
		return r.b.Or(args[0], differs)
	}
	return differs
}

// useDefined is a use of an operand that must be neither poison nor undef.
// Later uses that it dominates see the value that it leaves.
func (r *Run) useDefined(operand llvm.Value, what string) value {
	v := r.demand(r.use(operand), what)
	if s := r.slot(operand); s != nil {
		s.settledAt = append(s.settledAt, r.path)
	}
	return v
}

// sinkKey names a place where the two sides' values are compared, or a value
// that both must find well defined.
type sinkKey struct {
	compared int
	demanded *smt.Term
}

type sink struct {
	key   sinkKey
	terms []*smt.Term
}

func (r *Run) observe(key sinkKey, l lane) { r.sinks = append(r.sinks, sink{key, l.terms()}) }
