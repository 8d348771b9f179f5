package bdd

import (
	"math"

	"github.com/assay-tv/assay/smt"
)

// A Condition is a Boolean function of some terms, its atoms. Equal functions are equal Conditions.
type Condition = bit

// The two constant conditions.
const (
	Always Condition = one
	Never  Condition = zero
)

// Conditions puts the Boolean structure of terms into a normal form, so that an encoder gets the same
// term for a path however the branches that lead there are arranged. Older atoms are tested first.
type Conditions struct {
	graph
	b          *smt.Builder
	atoms      map[int32]*smt.Term // by level, which is the term's ID
	restricted map[[2]Condition]Condition
	ofTerm     map[*smt.Term]Condition
	toTerm     map[Condition]*smt.Term
	others     map[*smt.Term]Condition // by a value: it is none of the constants that it has been compared with
}

// maxConditionSteps is the work after which Conditions takes on no more.
const maxConditionSteps = 100_000

// NewConditions returns an empty set of conditions over the terms of b.
func NewConditions(b *smt.Builder) *Conditions {
	d := &Conditions{
		b: b, atoms: map[int32]*smt.Term{}, restricted: map[[2]Condition]Condition{}, others: map[*smt.Term]Condition{},
		ofTerm: map[*smt.Term]Condition{b.True(): Always, b.False(): Never},
		toTerm: map[Condition]*smt.Term{Always: b.True(), Never: b.False()},
	}
	d.reset()
	d.fuel = math.MaxInt
	return d
}

// Full reports whether so much work has been done that new terms are taken as atoms.
func (d *Conditions) Full() bool { return math.MaxInt-d.fuel > maxConditionSteps }

// And returns the conjunction of two conditions.
func (d *Conditions) And(x, y Condition) Condition { return d.and(x, y) }

// Or returns the disjunction of two conditions.
func (d *Conditions) Or(x, y Condition) Condition { return d.or(x, y) }

// Not returns the negation of a condition.
func (d *Conditions) Not(x Condition) Condition { return x.not() }

// Restrict returns a condition that agrees with x wherever care holds, and tests little else.
// It is the operator of Coudert and Madre, "A Unified Framework for the Formal Verification of Sequential Circuits" (1990).
func (d *Conditions) Restrict(x, care Condition) Condition {
	if x <= Never || care <= Never {
		return x
	}
	key := [2]Condition{x, care}
	if known, ok := d.restricted[key]; ok {
		return known
	}
	d.b.Tick()
	level := min(d.level(x), d.level(care))
	low, high := d.cofactors(x, level)
	careLow, careHigh := d.cofactors(care, level)
	switch {
	case d.level(x) != level:
		d.restricted[key] = d.Restrict(x, d.or(careLow, careHigh))
	case careLow == Never:
		d.restricted[key] = d.Restrict(high, careHigh)
	case careHigh == Never:
		d.restricted[key] = d.Restrict(low, careLow)
	default:
		d.restricted[key] = d.branch(level, d.Restrict(low, careLow), d.Restrict(high, careHigh))
	}
	return d.restricted[key]
}

// Of returns the condition for a Bool term, or for a single bit being set.
func (d *Conditions) Of(t *smt.Term) Condition {
	if _, ok := d.ofTerm[t]; !ok {
		d.b.Tick()
		d.ofTerm[t] = d.translate(t)
	}
	return d.ofTerm[t]
}

func (d *Conditions) translate(t *smt.Term) Condition {
	// One condition alone can be exponential, so once the graph is full, what is left of it is an atom.
	choose := func(c, x, y Condition) Condition {
		if d.Full() {
			return d.atom(t)
		}
		return d.choose(c, x, y)
	}
	args := t.Args()
	switch op := t.Op(); {
	case op == smt.OpNot:
		return d.Of(args[0]).not()
	case op == smt.OpAnd:
		return choose(d.Of(args[0]), d.Of(args[1]), Never)
	case op == smt.OpOr:
		return choose(d.Of(args[0]), Always, d.Of(args[1]))
	case op == smt.OpXor:
		return choose(d.Of(args[0]), d.Of(args[1]).not(), d.Of(args[1]))
	case op == smt.OpIte:
		return choose(d.Of(args[0]), d.Of(args[1]), d.Of(args[2]))
	case t.Sort() != smt.Bool:
		return d.atom(t)
	case op == smt.OpEq && args[0].Sort() != smt.Int && args[0].Width() == 1:
		return choose(d.Of(args[0]), d.Of(args[1]), d.Of(args[1]).not())
	case op == smt.OpEq && args[1].IsConst() && args[0].Op() == smt.OpIte:
		arms := args[0].Args()
		if arms[1].IsConst() || arms[2].IsConst() {
			return choose(d.Of(arms[0]), d.Of(d.b.Eq(arms[1], args[1])), d.Of(d.b.Eq(arms[2], args[1])))
		}
	}
	x := d.atom(t)
	if t.Op() != smt.OpEq || !args[1].IsConst() {
		return x
	}
	// One value equals one constant at most, so a switch and a chain of tests come out the same.
	other, compared := d.others[args[0]]
	if !compared {
		other = Always
	}
	d.others[args[0]] = d.and(other, x.not())
	return d.and(other, x)
}

// atom returns the condition that tests a Bool term or a single bit, without looking inside it.
func (d *Conditions) atom(t *smt.Term) Condition {
	if t.Sort() != smt.Bool {
		t = d.b.Bit(t, 0)
	}
	switch {
	case t.IsConst():
		return d.Of(t)
	case t.Op() == smt.OpNot:
		return d.atom(t.Args()[0]).not()
	}
	d.atoms[int32(t.ID())] = t
	return d.branch(int32(t.ID()), Never, Always)
}

// Term returns a term for a condition: the same one each time.
func (d *Conditions) Term(x Condition) *smt.Term {
	if d.toTerm[x] == nil {
		low, high := d.cofactors(x, d.level(x))
		d.toTerm[x] = d.b.Ite(d.atoms[d.level(x)], d.Term(high), d.Term(low))
	}
	return d.toTerm[x]
}

// Canonical returns the first term that was met for the same condition.
func (d *Conditions) Canonical(t *smt.Term) *smt.Term {
	x := d.Of(t)
	if d.toTerm[x] == nil {
		d.toTerm[x] = t
	}
	return d.toTerm[x]
}
