package proofs

import (
	"slices"

	"github.com/assay-tv/assay/internal/lists"
	"github.com/assay-tv/assay/semantics"
	"github.com/assay-tv/assay/smt"
)

// learner turns the source's values for one input into terms that serve many:
// with constants alone, CEGIS can take a query for every value of a choice.
// It only proposes, so nothing in this file bears on soundness.
type learner struct {
	*cegis
	program *smt.Program
	slot    []int // for each leaf of program, its index in choices or -1
	allowed func(i int, t *smt.Term) bool
	free    map[smt.Sort][]*smt.Term // subterms without source choices
	goals   []*smt.Term              // equations with source choices
	occurs  map[*smt.Term]bool
	tests   []*smt.Model
	budget  int
}

const (
	maxOptions     = 48
	maxUniform     = 3
	maxTests       = 16
	learningBudget = 1_500_000 // evaluation steps for one guess
)

func newLearner(g *cegis) *learner {
	l := &learner{cegis: g, program: smt.Compile(g.good), free: map[smt.Sort][]*smt.Term{}}
	l.occurs = lists.Set(l.program.Leaves())
	allowed := dependence(g.segment)
	l.allowed = func(i int, t *smt.Term) bool { return allowed(g.choices[i], t) }
	for _, leaf := range l.program.Leaves() {
		i, ok := g.index[leaf]
		if !ok {
			i = -1
		}
		l.slot = append(l.slot, i)
	}
	open := map[*smt.Term]bool{}
	smt.Walk(func(t *smt.Term) {
		_, isChoice := g.index[t]
		open[t] = isChoice || slices.ContainsFunc(t.Args(), func(a *smt.Term) bool { return open[a] })
		switch {
		case !open[t]:
			l.free[t.Sort()] = append(l.free[t.Sort()], t)
		case t.Op() == smt.OpEq || t.Op() == smt.OpXor && t.Sort() == smt.Bool:
			l.goals = append(l.goals, t)
		}
	}, g.good)
	return l
}

// meets reports whether a guess satisfies the obligations in m.
func (l *learner) meets(m *smt.Model, guess []*smt.Term) bool {
	l.b.Tick()
	l.budget -= l.program.Len()
	leaves := l.program.Leaves()
	return l.program.Run(func(i int, args []smt.Value) smt.Value {
		if c := l.slot[i]; c >= 0 {
			return m.Eval(guess[c])
		}
		return m.Leaf(leaves[i], args)
	}).Bool()
}

func (l *learner) score(guess []*smt.Term) int {
	return lists.Count(l.tests, func(m *smt.Model) bool { return l.meets(m, guess) })
}

// study collects inputs near m on which the present guesses fail too.
func (l *learner) study(m *smt.Model) {
	l.budget, l.tests = learningBudget, nil
	program := smt.Compile(l.runs[0].fails)
	pick, leaves := l.Picker(program), program.Leaves()
	for try := 0; try < 8*maxTests && len(l.tests) < maxTests; try++ {
		// Where far jumps keep missing, small steps from earlier tests go on.
		test, small := m, try >= 2*maxTests && try%4 != 0
		if small && len(l.tests) > 0 {
			test = l.tests[len(l.tests)-1]
		}
		test = test.Clone()
		for i, leaf := range leaves {
			odds := 6 // in 8, that an input changes; flags mostly stay as they are
			if small {
				odds = 3
			}
			if leaf.Sort() == smt.Bool {
				odds /= 4
			}
			if leaf.Op() == smt.OpVar && l.Rand().IntN(8) < odds {
				test.Set(leaf, pick(i))
			}
		}
		if program.Run(func(i int, args []smt.Value) smt.Value { return test.Leaf(leaves[i], args) }).Bool() {
			l.tests = append(l.tests, test)
		}
	}
}

// options lists terms to try for choice i, given the rest of a guess.
func (l *learner) options(i int, guess []*smt.Term) []*smt.Term {
	c, b := l.choices[i], l.b
	options := slices.Concat(c.Candidates[:min(len(c.Candidates), maxOptions/2)], l.siblings(c), l.solutions(i, guess))
	s := c.Var.Sort()
	options = append(options, b.Zero(s), b.Num(s, -1), b.Num(s, 1))
	if s.IsBV() {
		options = append(options, b.MinSigned(s.Width()), b.MaxSigned(s.Width()))
	}
	free := l.free[s]
	options = append(options, free[max(len(free)-maxOptions/2, 0):]...)
	seen := map[*smt.Term]bool{guess[i]: true}
	return slices.DeleteFunc(options, func(t *smt.Term) bool {
		drop := seen[t] || !l.allowed(i, t)
		seen[t] = true
		return drop
	})
}

// siblings lists the target's late choices of the same sort that these obligations hold.
func (l *learner) siblings(c semantics.Choice) []*smt.Term {
	var found []*smt.Term
	for _, v := range l.segment.Late {
		if l.occurs[v] && v.Sort() == c.Var.Sort() && len(found) < maxOptions/4 {
			found = append(found, v)
		}
	}
	return found
}

// improve changes one choice at a time to the option that holds in m and in the
// most tests. It reports whether the guess now holds in m.
func (l *learner) improve(m *smt.Model, guess []*smt.Term, order []int, fixed bool) bool {
	best := -1
	if l.meets(m, guess) {
		best = l.score(guess)
	}
	for _, i := range order {
		if fixed && !l.choices[i].Late {
			continue
		}
		kept := guess[i]
		for _, option := range l.options(i, guess) {
			if l.budget < 0 || best == len(l.tests) && !kept.IsConst() {
				break
			}
			guess[i] = option
			if l.meets(m, guess) {
				if score := l.score(guess); score > best {
					best, kept = score, option
				}
			}
		}
		guess[i] = kept
		if l.budget < 0 {
			break
		}
	}
	return best >= 0
}

// sabotage looks for one choice that makes the source undefined in m by taking
// an extreme value. That holds on many inputs, and adds little to the formula.
func (l *learner) sabotage(m *smt.Model, base []*smt.Term, fixed bool) []*smt.Term {
	if l.segment.Undefined == nil {
		return nil
	}
	guess, b := slices.Clone(base), l.b
	matters, undefined := lists.Set(smt.Vars(l.segment.Undefined)), smt.Compile(l.segment.Undefined)
	l.budget = learningBudget / 8
	for i, c := range l.choices {
		if !matters[c.Var] || fixed && !c.Late || !c.Var.Sort().IsBV() {
			continue
		}
		w := c.Var.Width()
		for _, guess[i] = range []*smt.Term{b.BV(w, 0), b.AllOnes(w), b.MinSigned(w), b.MaxSigned(w)} {
			if l.budget > 0 && l.holds(undefined, m, guess) && l.meets(m, guess) && l.score(guess) == len(l.tests) {
				return guess
			}
		}
		guess[i] = base[i]
	}
	return nil
}

// holds runs a program in m with a guess for the source's choices.
func (l *learner) holds(program *smt.Program, m *smt.Model, guess []*smt.Term) bool {
	l.budget -= program.Len()
	leaves := program.Leaves()
	return program.Run(func(i int, args []smt.Value) smt.Value {
		if c, ok := l.index[leaves[i]]; ok {
			return m.Eval(guess[c])
		}
		return m.Leaf(leaves[i], args)
	}).Bool()
}

// repair looks for a guess near base that holds in m, without a solver.
// If fixed is set, the early choices stay as they are.
func (l *learner) repair(m *smt.Model, base []*smt.Term, fixed bool) []*smt.Term {
	l.study(m)
	if guess := l.sabotage(m, base, fixed); guess != nil {
		return guess
	}
	guess, order := slices.Clone(base), make([]int, len(base))
	for i := range order {
		order[i] = i
	}
	best, bestScore := []*smt.Term(nil), (len(l.tests)+1)/2-1
	for _, guess := range append([][]*smt.Term{guess}, l.uniform(base, fixed)...) {
		l.budget = learningBudget / 2
		if bestScore == len(l.tests) {
			break
		}
		if l.improve(m, guess, order, fixed) && l.score(guess) > bestScore {
			best, bestScore = guess, l.score(guess)
		}
	}
	return best
}

// uniform returns guesses in which choices with the same candidates all take
// the same one, as if an undef were used only once.
func (l *learner) uniform(base []*smt.Term, fixed bool) [][]*smt.Term {
	guesses := make([][]*smt.Term, maxUniform)
	for n := range guesses {
		guesses[n] = slices.Clone(base)
		for i, c := range l.choices {
			live := slices.DeleteFunc(slices.Clone(c.Candidates), func(t *smt.Term) bool { return !t.Marked() || !l.occurs[t] || !l.allowed(i, t) })
			slices.SortFunc(live, func(x, y *smt.Term) int { return x.ID() - y.ID() })
			live = slices.Compact(live)
			if len(live) > 0 && (c.Late || !fixed) {
				guesses[n][i] = live[min(n, len(live)-1)]
			}
		}
	}
	return slices.CompactFunc(guesses, slices.Equal)
}

// generalize returns a guess that holds in m, given values that do.
func (l *learner) generalize(m *smt.Model, base []*smt.Term, values []smt.Value, fixed bool) []*smt.Term {
	guess := l.name(m, values)
	var changed []int
	for i := range guess {
		named := guess[i]
		guess[i] = base[i]
		if (l.choices[i].Late || !fixed) && !l.meets(m, guess) {
			guess[i], changed = named, append(changed, i)
		}
	}
	l.budget = learningBudget
	l.improve(m, guess, slices.Concat(changed, changed), fixed)
	return guess
}

// name returns terms that have the given values in m.
func (l *learner) name(m *smt.Model, values []smt.Value) []*smt.Term {
	guess := make([]*smt.Term, len(values))
	for i, c := range l.choices {
		guess[i] = l.b.Const(c.Var.Sort(), values[i])
		for _, t := range c.Candidates {
			if l.allowed(i, t) && m.Eval(t).Equal(values[i]) {
				guess[i] = t
				break
			}
		}
	}
	return guess
}

// solutions solves the equations in the obligations for choice i, roughly:
// it undoes the operators between an equation and the choice, and ignores conditions.
func (l *learner) solutions(i int, guess []*smt.Term) []*smt.Term {
	b, unknown := l.b, l.choices[i].Var
	fill := l.instantiate(l.choices, guess)
	holds := map[*smt.Term]bool{}
	smt.Walk(func(t *smt.Term) {
		holds[t] = t == unknown || slices.ContainsFunc(t.Args(), func(a *smt.Term) bool { return holds[a] })
	}, l.goals...)
	l.budget -= 8 * len(holds)
	var found []*smt.Term
	visits := 0
	var solve func(t, want *smt.Term)
	solve = func(t, want *smt.Term) {
		visits++
		if t == unknown {
			found = append(found, want)
		}
		for k, a := range t.Args() {
			if holds[a] && visits < 4*maxOptions && len(found) < maxOptions/4 {
				if need := undo(b, t, k, want, fill); need != nil {
					solve(a, need)
				}
			}
		}
	}
	for _, goal := range slices.Backward(l.goals) {
		for k, side := range goal.Args() {
			if holds[side] {
				solve(side, fill(goal.Args()[1-k]))
			}
		}
	}
	return found
}

// undo returns a value for operand k that may make t equal want, or nil.
func undo(b *smt.Builder, t *smt.Term, k int, want *smt.Term, fill func(*smt.Term) *smt.Term) *smt.Term {
	args := t.Args()
	other := func() *smt.Term { return fill(args[1-k]) }
	switch w := args[k].Width(); t.Op() {
	case smt.OpNot:
		return b.Not(want)
	case smt.OpAnd, smt.OpOr, smt.OpURem, smt.OpSRem, smt.OpFWithNaN, smt.OpFAdd, smt.OpFMul, smt.OpFDiv:
		return want
	case smt.OpXor:
		return b.Xor(want, other())
	case smt.OpAdd:
		return b.Sub(want, other())
	case smt.OpSub:
		if k == 0 {
			return b.Add(want, other())
		}
		return b.Sub(other(), want)
	case smt.OpLShr, smt.OpAShr:
		if k == 0 {
			return b.Shl(want, other())
		}
	case smt.OpShl:
		if k == 0 {
			return b.LShr(want, other())
		}
	case smt.OpMul:
		return undoProduct(b, want, other())
	case smt.OpIte:
		if k > 0 {
			return want
		}
		return b.Eq(want, fill(args[1]))
	case smt.OpEq:
		if w > 0 {
			return b.Ite(want, other(), b.Not(other()))
		}
	case smt.OpUlt:
		return b.Ite(b.Eq(want, b.Bool(k == 0)), b.BV(w, 0), b.AllOnes(w))
	case smt.OpSlt:
		if w > 0 {
			return b.Ite(b.Eq(want, b.Bool(k == 0)), b.MinSigned(w), b.MaxSigned(w))
		}
	case smt.OpSExt:
		return b.ZExt(want, w)
	case smt.OpConcat:
		lo := (1 - k) * args[1].Width()
		return b.Extract(want, lo+w-1, lo)
	case smt.OpExtract:
		return b.Shl(b.ZExt(want, w), b.BV(w, uint64(t.LowBit())))
	}
	return nil
}

// undoProduct divides want by a constant factor, modulo the width.
func undoProduct(b *smt.Builder, want, factor *smt.Term) *smt.Term {
	w := want.Width()
	if !factor.IsConst() || factor.Value().IsZero() || w == 0 {
		return nil
	}
	odd := factor.Value().Big()
	twos := odd.TrailingZeroBits()
	odd.Rsh(odd, twos)
	inverse := odd.ModInverse(odd, b.MinSigned(w+1).Value().Big())
	return b.Mul(b.LShr(want, b.BV(w, uint64(twos))), b.Const(want.Sort(), smt.FromBig(want.Sort(), inverse)))
}
