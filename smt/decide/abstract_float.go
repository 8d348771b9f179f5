package decide

import (
	"math"
	"math/big"
	"slices"

	"github.com/assay-tv/assay/internal/lists"
	"github.com/assay-tv/assay/smt"
	"github.com/assay-tv/assay/smt/budget"
)

// floatSearchBudget is the number of evaluation steps spent on looking for a
// model before the solver is given a circuit, which costs far more.
const floatSearchBudget = 150_000

func floatOperations(formula *smt.Term) []*smt.Term {
	var found []*smt.Term
	smt.Walk(func(t *smt.Term) {
		if t.Op().IsFloat() {
			found = append(found, t)
		}
	}, formula)
	return found
}

// circuitCost ranks operations by how hard their circuits are for a solver.
func circuitCost(t *smt.Term) int {
	switch t.Op() {
	case smt.OpFWithNaN:
		return 0
	case smt.OpFConvert, smt.OpFFromInt, smt.OpFRound, smt.OpFScale:
		return 1
	case smt.OpFAdd:
		return 2
	case smt.OpFMul:
		if t.Args()[1].IsConst() {
			return 2
		}
	case smt.OpFRem:
		return 4
	}
	return 3
}

// solveFloats starts with opaque operations that obey lemmas. While the
// solver's models are spurious, it gives the cheapest kind of operation that
// they get wrong its exact circuit.
func (s *Decider) solveFloats(formula *smt.Term, floats []*smt.Term) (*smt.Model, error) {
	exactUpTo := 0
	if !s.Uses(Abstraction) {
		exactUpTo = math.MaxInt
	} else if m, decided := s.solveWithoutLemmas(formula, floats); decided {
		return m, nil
	}
	for {
		hide := s.hideFloats(exactUpTo)
		abstract := hide(formula)
		if s.Uses(Abstraction) {
			s.Reach(Abstraction)
			abstract = s.b.And(abstract, floatFacts(s.b, floats, hide))
		}
		if abstract.IsFalse() {
			return nil, nil
		}
		m, err := s.solve(abstract)
		if m == nil || m.Holds(formula) {
			return m, err
		}
		if exactUpTo == 0 && s.Uses(Simulation) {
			if near := s.searchNear(m, formula); near != nil {
				return near, nil
			}
		}
		next := math.MaxInt
		for _, t := range floats {
			if cost := circuitCost(t); cost > exactUpTo && !m.Eval(hide(t)).Equal(m.Eval(s.b.Rebuild(t, lists.Map(t.Args(), hide)))) {
				next = min(next, cost)
			}
		}
		exactUpTo = next
	}
}

// minCostlyLemmas is the number of operations from which lemmas slow a solver down noticeably.
const minCostlyLemmas = 6

// solveWithoutLemmas suffices where both sides share their operations, as they mostly do.
func (s *Decider) solveWithoutLemmas(formula *smt.Term, floats []*smt.Term) (m *smt.Model, decided bool) {
	if len(slices.DeleteFunc(slices.Clone(floats), func(t *smt.Term) bool { return circuitCost(t) == 0 })) < minCostlyLemmas {
		return nil, false
	}
	var err error
	s.Within(budget.FloatAbstraction, func() { m, err = s.solve(s.hideFloats(0)(formula)) })
	return m, err == nil && (m == nil || m.Holds(formula))
}

// hideFloats returns a Rewriter that replaces each floating-point operation by
// its circuit if that is cheap enough, and else by a variable.
func (s *Decider) hideFloats(exactUpTo int) (hide func(*smt.Term) *smt.Term) {
	return s.b.Rewriter(func(t *smt.Term) *smt.Term {
		switch {
		case !t.Op().IsFloat():
			return nil
		case circuitCost(t) <= exactUpTo:
			return s.b.Circuit(t, lists.Map(t.Args(), hide)...)
		}
		return s.b.Var("opaque", t.Sort())
	})
}

// searchNear looks for a model among inputs that differ from m in a few variables.
func (s *Decider) searchNear(m *smt.Model, formula *smt.Term) *smt.Model {
	program := smt.Compile(formula)
	samples, leaves := newSampler(s.rng, program), program.Leaves()
	for try := range min(floatSearchBudget/program.Len(), 1000) {
		s.b.Tick()
		found := program.Run(func(i int, args []smt.Value) smt.Value {
			samples.values[i] = m.Leaf(leaves[i], args)
			if leaves[i].Op() == smt.OpVar && leaves[i].Sort().IsBV() && s.rng.IntN(4) <= try%4 {
				samples.values[i] = samples.pick(i)
			}
			return samples.values[i]
		})
		if found.Bool() {
			return samples.model()
		}
	}
	return nil
}

// pickFloat mostly gives a leaf as wide as one of the program's formats a value
// that matters for floats: an edge, or a number of moderate size.
func (s *sampler) pickFloat(i int) (smt.Value, bool) {
	sort, formats := s.program.Leaves()[i].Sort(), s.program.FloatFormats()
	at := slices.IndexFunc(formats, func(f smt.FloatFormat) bool { return sort == smt.BV(f.Width()) })
	if at < 0 || s.rng.IntN(4) == 0 {
		return smt.Value{}, false
	}
	f := formats[at]
	frac, bias := f.FractionBits(), f.Bias()
	field := [...]int{0, 0, 1, 2 * bias, 2*bias + 1, 2*bias + 1, bias, bias - 1, bias + 1,
		bias + s.rng.IntN(min(frac+2, bias)), bias - s.rng.IntN(4), s.rng.IntN(2*bias + 1)}[s.rng.IntN(12)]
	n := big.NewInt(int64(field + s.rng.IntN(2)*(2*bias+2)))
	fraction := [...]int64{0, 0, 0, 1, -1, int64(s.rng.Uint64()), int64(s.rng.Uint64()), 0}[s.rng.IntN(8)]
	n.Lsh(n, uint(frac))
	if fraction == 0 && s.rng.IntN(3) == 0 {
		n.SetBit(n, frac-1, 1)
	}
	return smt.FromBig(sort, n.Or(n, smt.FromInt(smt.BV(frac), fraction).Big())), true
}
