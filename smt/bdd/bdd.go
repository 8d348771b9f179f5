// Package bdd decides formulas over bit-vectors by putting them into a
// normal form, the binary decision diagram. That of sums, comparisons and bit
// operations on a few words is small, and costs far less than a solver's start.
// Other formulas run out of their budget, and stay undecided.
//
// See Bryant, "Graph-Based Algorithms for Boolean Function Manipulation" (1986), and for negated edges
// and the tables, Brace, Rudell and Bryant, "Efficient Implementation of a BDD Package" (1990).
package bdd

import (
	"math/big"
	"math/rand/v2"
	"slices"

	"github.com/assay-tv/assay/internal/lists"
	"github.com/assay-tv/assay/smt"
	"github.com/assay-tv/assay/smt/budget"
)

// An application is a leaf too: its value is free until a model shows that it must agree with another.
func isLeaf(t *smt.Term) bool { return t.Op() == smt.OpVar || t.Op() == smt.OpApply }

// A Manager keeps its memory from one formula to the next. The zero Manager is ready to use.
type Manager struct{ graph graph }

// Decide returns a model of the conjunction of facts, or nil if it has none,
// unless that takes more steps than are given. A model has been checked with the evaluator.
func (d *Manager) Decide(b *smt.Builder, facts []*smt.Term, steps int) (m *smt.Model, decided bool) {
	g, formula := &d.graph, b.And(facts...)
	g.fuel = steps
	g.within(steps, func() {
		for lemmas := facts; len(lemmas) > 0; facts = slices.Concat(facts, lemmas) {
			m, decided, lemmas = newProblem(g, formula, facts).decide(b, facts)
		}
	})
	b.Spend(budget.DiagramCost * budget.Work(steps-g.fuel))
	return m, decided
}

// A problem holds the diagrams of some facts, under an order of variables that suits them.
type problem struct {
	*graph
	formula *smt.Term
	leaves  []*smt.Term
	levels  map[*smt.Term][]int32 // of each leaf's bits
	inputs  int                   // the number of levels
	words   map[*smt.Term]word
	support map[*smt.Term]leafSet
	marks   []int // for graph.exists
	mark    int
}

func newProblem(g *graph, formula *smt.Term, facts []*smt.Term) *problem {
	p := &problem{graph: g, formula: formula}
	var terms []*smt.Term
	smt.Walk(func(t *smt.Term) {
		terms = append(terms, t)
		if isLeaf(t) {
			p.leaves, p.inputs = append(p.leaves, t), p.inputs+t.Width()
		}
		if t.Sort() == smt.Int || t.Op().IsFloat() || len(p.leaves) > maxLeaves {
			panic(exhausted{})
		}
		g.spend(4 + t.Width()/4)
	}, append([]*smt.Term{formula}, facts...)...)
	g.reset()
	p.levels, p.support = levels(terms), supports(terms)
	p.words, p.marks = make(map[*smt.Term]word, len(terms)), make([]int, p.inputs)
	return p
}

// decide may instead return further facts that rule out a false model.
func (p *problem) decide(b *smt.Builder, facts []*smt.Term) (m *smt.Model, decided bool, lemmas []*smt.Term) {
	pieces := lists.Map(facts, func(f *smt.Term) piece { return piece{p.support[f], func() bit { return p.word(f)[0] }} })
	buckets, whole, possible := p.eliminate(pieces)
	if !possible {
		return nil, true, nil
	}
	program, rng := smt.Compile(p.formula), rand.New(rand.NewPCG(1, 1))
	// Zeros read best, but they make the arguments of functions collide.
	liking := slices.Repeat([]setting{off}, p.inputs)
	for range 2 {
		m, lemmas = p.model(b, program, p.assign(buckets, liking))
		if m.Holds(p.formula) {
			return m, true, nil
		}
		for i := range liking {
			liking[i] = off + setting(rng.IntN(2))
		}
	}
	if !whole {
		lemmas = nil
	}
	return nil, false, lemmas
}

// model reads an assignment. Where two applications of one function disagree
// on equal arguments, it also returns the fact that they cannot.
func (p *problem) model(b *smt.Builder, program *smt.Program, assignment []setting) (m *smt.Model, lemmas []*smt.Term) {
	p.spend(8 * program.Len())
	leaves := program.Leaves()
	values, arguments := make([]smt.Value, len(leaves)), make([][]smt.Value, len(leaves))
	program.Run(func(i int, args []smt.Value) smt.Value {
		var n big.Int
		for k, level := range slices.Backward(p.levels[leaves[i]]) {
			if assignment[level] == on {
				n.SetBit(&n, k, 1)
			}
		}
		values[i], arguments[i] = smt.FromBig(leaves[i].Sort(), &n), slices.Clone(args)
		for j, other := range leaves[:i] {
			if other.Func() == leaves[i].Func() && !values[j].Equal(values[i]) && slices.EqualFunc(arguments[j], args, smt.Value.Equal) {
				lemmas = slices.Concat(lemmas, congruences(b, leaves[i], leaves), congruences(b, other, leaves))
				break
			}
		}
		return values[i]
	})
	return program.Model(func(i int, _ []smt.Value) smt.Value { return values[i] }), lemmas
}

// congruences says that t agrees with each application of its function to equal arguments.
func congruences(b *smt.Builder, t *smt.Term, leaves []*smt.Term) (facts []*smt.Term) {
	for _, u := range leaves {
		if u.Func() != t.Func() || u == t {
			continue
		}
		same := b.True()
		for i, a := range t.Args() {
			same = b.And(same, b.Eq(a, u.Args()[i]))
		}
		if !same.IsFalse() {
			facts = append(facts, b.Implies(same, b.Eq(t, u)))
		}
	}
	return facts
}

func (p *problem) word(t *smt.Term) word {
	w := p.words[t]
	switch {
	case w != nil:
		return w
	case t.IsConst():
		w = constant(t)
	case isLeaf(t):
		w = make(word, t.Width())
		for i, level := range p.levels[t] {
			w[i] = p.branch(level, zero, one)
		}
	default:
		var operands [3]word
		for i, a := range t.Args() {
			operands[i] = p.word(a)
		}
		w = p.apply(t, operands[0], operands[1], operands[2])
	}
	p.words[t] = w
	return w
}
