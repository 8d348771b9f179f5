package llvm

import (
	"cmp"

	"github.com/assay-tv/assay/smt"
)

// decision is a node of a binary decision diagram: equal conditions are the same node.
type decision struct {
	id      int
	atom    *smt.Term // nil for the two constants; older terms are tested first
	yes, no *decision
}

// diagram makes the decisions of one encoding.
type diagram struct {
	b             *smt.Builder
	always, never *decision
	nodes         map[decision]*decision
	choices       map[[3]*decision]*decision
	restricted    map[[2]*decision]*decision
	ofTerm        map[*smt.Term]*decision
	toTerm        map[*decision]*smt.Term
	cases         map[*smt.Term]*decision // by a value: it is none of the constants that it has been compared with
}

// maxDecisions is the work after which a diagram takes on no more.
const maxDecisions = 100_000

func newDiagram(b *smt.Builder) *diagram {
	d := &diagram{b: b, always: &decision{id: 1}, never: &decision{}, nodes: map[decision]*decision{}, choices: map[[3]*decision]*decision{},
		restricted: map[[2]*decision]*decision{}, cases: map[*smt.Term]*decision{}}
	d.ofTerm = map[*smt.Term]*decision{b.True(): d.always, b.False(): d.never}
	d.toTerm = map[*decision]*smt.Term{d.always: b.True(), d.never: b.False()}
	return d
}

func (d *diagram) full() bool { return len(d.choices) > maxDecisions }

func (d *diagram) node(atom *smt.Term, yes, no *decision) *decision {
	if yes == no {
		return yes
	}
	key := decision{atom: atom, yes: yes, no: no}
	if d.nodes[key] == nil {
		d.nodes[key] = &decision{len(d.nodes) + 2, atom, yes, no}
	}
	return d.nodes[key]
}

// given returns x for one value of an atom that no atom of x is older than.
func (x *decision) given(atom *smt.Term, value bool) *decision {
	switch {
	case x.atom != atom:
		return x
	case value:
		return x.yes
	}
	return x.no
}

func firstAtom(xs ...*decision) (first *smt.Term) {
	for _, x := range xs {
		if x.atom != nil && (first == nil || x.atom.ID() < first.ID()) {
			first = x.atom
		}
	}
	return first
}

// choose returns x where c holds, else y.
func (d *diagram) choose(c, x, y *decision) *decision {
	switch {
	case c == d.always || x == y:
		return x
	case c == d.never:
		return y
	case x == d.always && y == d.never:
		return c
	}
	key := [3]*decision{c, x, y}
	if d.choices[key] == nil {
		d.b.Tick()
		atom := firstAtom(c, x, y)
		arm := func(v bool) *decision { return d.choose(c.given(atom, v), x.given(atom, v), y.given(atom, v)) }
		d.choices[key] = d.node(atom, arm(true), arm(false))
	}
	return d.choices[key]
}

func (d *diagram) and(x, y *decision) *decision { return d.choose(x, y, d.never) }
func (d *diagram) or(x, y *decision) *decision  { return d.choose(x, d.always, y) }
func (d *diagram) not(x *decision) *decision    { return d.choose(x, d.never, d.always) }

// restrict returns a decision that agrees with x wherever care holds, and tests little else.
func (d *diagram) restrict(x, care *decision) *decision {
	if x.atom == nil || care.atom == nil {
		return x
	}
	key := [2]*decision{x, care}
	if d.restricted[key] == nil {
		atom := firstAtom(x, care)
		yes, no := care.given(atom, true), care.given(atom, false)
		switch {
		case x.atom != atom:
			d.restricted[key] = d.restrict(x, d.or(yes, no))
		case no == d.never:
			d.restricted[key] = d.restrict(x.yes, yes)
		case yes == d.never:
			d.restricted[key] = d.restrict(x.no, no)
		default:
			d.restricted[key] = d.node(atom, d.restrict(x.yes, yes), d.restrict(x.no, no))
		}
	}
	return d.restricted[key]
}

// of returns the decision for a Bool term, or for a single bit being set.
func (d *diagram) of(t *smt.Term) *decision {
	if d.ofTerm[t] == nil {
		d.ofTerm[t] = d.decide(t)
	}
	return d.ofTerm[t]
}

func (d *diagram) decide(t *smt.Term) *decision {
	// One condition alone can be exponential, so a full diagram takes what is left of it as atoms.
	combine := func(c, x, y *decision) *decision {
		if d.full() {
			return d.whole(t)
		}
		return d.choose(c, x, y)
	}
	args := t.Args()
	switch op := t.Op(); {
	case op == smt.OpNot:
		return d.not(d.of(args[0]))
	case op == smt.OpAnd:
		return combine(d.of(args[0]), d.of(args[1]), d.never)
	case op == smt.OpOr:
		return combine(d.of(args[0]), d.always, d.of(args[1]))
	case op == smt.OpXor:
		return combine(d.of(args[0]), d.not(d.of(args[1])), d.of(args[1]))
	case op == smt.OpIte:
		return combine(d.of(args[0]), d.of(args[1]), d.of(args[2]))
	case t.Sort() != smt.Bool:
		return d.whole(t)
	case op == smt.OpEq && args[0].Sort() != smt.Int && args[0].Width() == 1:
		return combine(d.of(args[0]), d.of(args[1]), d.not(d.of(args[1])))
	case op == smt.OpEq && args[1].IsConst() && args[0].Op() == smt.OpIte:
		arms := args[0].Args()
		if arms[1].IsConst() || arms[2].IsConst() {
			return combine(d.of(arms[0]), d.of(d.b.Eq(arms[1], args[1])), d.of(d.b.Eq(arms[2], args[1])))
		}
	}
	x := d.whole(t)
	if t.Op() == smt.OpEq && args[1].IsConst() {
		// One value equals one constant at most, so a switch and a chain of tests come out the same.
		other := cmp.Or(d.cases[args[0]], d.always)
		x, d.cases[args[0]] = d.and(x, other), d.and(other, d.not(x))
	}
	return x
}

// whole returns the decision that tests a Bool term or a single bit, without looking inside it.
func (d *diagram) whole(t *smt.Term) *decision {
	if t.Sort() != smt.Bool {
		t = d.b.Bit(t, 0)
	}
	switch {
	case t.IsConst():
		return d.of(t)
	case t.Op() == smt.OpNot:
		return d.node(t.Args()[0], d.never, d.always)
	}
	return d.node(t, d.always, d.never)
}

// term returns a term for a decision: the same one each time.
func (d *diagram) term(x *decision) *smt.Term {
	if d.toTerm[x] == nil {
		d.toTerm[x] = d.b.Ite(x.atom, d.term(x.yes), d.term(x.no))
	}
	return d.toTerm[x]
}

// canonical returns the first term that was met for the same condition.
func (d *diagram) canonical(t *smt.Term) *smt.Term {
	x := d.of(t)
	if d.toTerm[x] == nil {
		d.toTerm[x] = t
	}
	return d.toTerm[x]
}
