package proofs

import (
	"math/big"
	"slices"

	"github.com/assay-tv/assay/internal/lists"
	"github.com/assay-tv/assay/semantics"
	"github.com/assay-tv/assay/smt"
	"github.com/assay-tv/assay/smt/budget"
	"github.com/assay-tv/assay/smt/decide"
)

// shrink simplifies a counterexample while it stays one: first it clears the
// Bool inputs, which stand for poison and the like, then it makes numbers small.
func (g *cegis) shrink(models []*smt.Model, p *semantics.Problem) []*smt.Model {
	g.Within(budget.Shrinking, func() {
		// Running out of time here only leaves the counterexample larger.
		_ = smt.Guard(func() {
			g.lower(&models, p.Inputs)
			if decide.IsLarge(g.good) {
				return // another search would not end within the allowance
			}
			cleared := g.b.True()
			for _, v := range p.Inputs {
				if v.Sort() == smt.Bool {
					cleared = g.b.And(cleared, g.b.Not(v))
				}
			}
			plain := *g
			plain.insist(&models, cleared, p.Inputs)
			if p.Wishes != nil {
				plain.insist(&models, p.Wishes(), p.Inputs)
			}
		})
	})
	return models
}

// insist searches anew, unless a wish holds already, for a counterexample in
// which it does. A wish that is granted stays assumed.
func (g *cegis) insist(models *[]*smt.Model, wish *smt.Term, inputs []*smt.Term) {
	before := g.assume
	g.assume = g.b.And(before, wish)
	if (*models)[0].Holds(wish) {
		return
	}
	g.runs, g.learner = nil, nil
	found, _ := g.solve()
	if found == nil {
		g.assume = before
		return
	}
	*models = found
	g.lower(models, inputs)
}

func (g *cegis) lower(models *[]*smt.Model, inputs []*smt.Term) {
	for pass, changed := 0, true; pass < 3 && changed; pass++ {
		changed = false
		for _, v := range inputs {
			for _, value := range simpler(v.Sort(), (*models)[0].Eval(v)) {
				if g.Err() != nil {
					return
				}
				trial := with(*models, v, value)
				refutes := g.refutes(trial)
				g.b.Spend(budget.ModelCost * budget.Work(len(trial)*trial[0].Evaluated()))
				if refutes {
					*models, changed = trial, true
					break
				}
			}
		}
	}
}

func with(models []*smt.Model, v *smt.Term, value smt.Value) []*smt.Model {
	out := make([]*smt.Model, len(models))
	for i, m := range models {
		out[i] = m.Clone()
		out[i].Set(v, value)
	}
	return out
}

// refutes reports whether no run of the source matches some models, which differ only in the target's late choices.
func (g *cegis) refutes(models []*smt.Model) bool {
	for _, m := range models {
		if !m.Holds(g.assume) || g.Hints.Lemma != nil && g.Hints.Lemma(m) != nil {
			return false
		}
	}
	if len(g.choices) == 0 {
		return !models[0].Holds(g.good)
	}
	if g.withFirstGuess(models[0]).Holds(g.good) {
		return false
	}
	values, err := g.synthesize(models, nil)
	return values == nil && err == nil
}

// simpler lists values that read more easily than v, the simplest first.
func simpler(s smt.Sort, v smt.Value) []smt.Value {
	if v.IsZero() {
		return nil
	}
	values := lists.Map([]int64{0, 1, 2, -1, 3, 4, -2, 8}, func(n int64) smt.Value { return smt.FromInt(s, n) })
	if w := s.Width(); w > 3 {
		n := v.Signed(w)
		values = append(values, decide.Shifted(s, 1, n.BitLen()-1))
		for by := n.BitLen() / 2; by > 0; by /= 2 {
			values = append(values, smt.FromBig(s, new(big.Int).Rsh(n, uint(by))))
		}
	}
	if at := slices.IndexFunc(values, v.Equal); at >= 0 {
		return values[:at]
	}
	return values
}
