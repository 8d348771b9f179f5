package proofs

import (
	"math/big"
	"slices"
	"time"

	"github.com/assay-tv/assay/semantics"
	"github.com/assay-tv/assay/smt"
)

const shrinkTime = 300 * time.Millisecond

// shrink simplifies a counterexample while it stays one: first it clears the
// Bool inputs, which stand for poison and the like, then it makes numbers small.
func (g *game) shrink(views []*smt.Model, p *semantics.Problem) []*smt.Model {
	g.within(0.25, shrinkTime, func() {
		// Running out of time here only leaves the counterexample larger.
		_ = smt.Guard(func() {
			g.lower(&views, p.Inputs)
			cleared := g.b.True()
			for _, v := range p.Inputs {
				if v.Sort() == smt.Bool {
					cleared = g.b.And(cleared, g.b.Not(v))
				}
			}
			plain := *g
			plain.insist(&views, cleared, p.Inputs)
			if p.Wishes != nil {
				plain.insist(&views, p.Wishes(), p.Inputs)
			}
		})
	})
	return views
}

// insist searches anew, unless a wish holds already, for a counterexample in
// which it does. A wish that is granted stays assumed.
func (g *game) insist(views *[]*smt.Model, wish *smt.Term, inputs []*smt.Term) {
	before := g.assume
	if g.assume = g.b.And(before, wish); (*views)[0].Holds(wish) {
		return
	}
	g.teams, g.learner = nil, nil
	found, _ := g.play()
	if found == nil {
		g.assume = before
		return
	}
	*views = found
	g.lower(views, inputs)
}

func (g *game) lower(views *[]*smt.Model, inputs []*smt.Term) {
	for pass, changed := 0, true; pass < 3 && changed; pass++ {
		changed = false
		for _, v := range inputs {
			for _, value := range simpler(v.Sort(), (*views)[0].Eval(v)) {
				if g.ctx.Err() != nil {
					return
				}
				if trial := with(*views, v, value); g.refutes(trial) {
					*views, changed = trial, true
					break
				}
			}
		}
	}
}

func with(views []*smt.Model, v *smt.Term, value smt.Value) []*smt.Model {
	out := make([]*smt.Model, len(views))
	for i, m := range views {
		out[i] = m.Clone()
		out[i].Set(v, value)
	}
	return out
}

func (g *game) refutes(views []*smt.Model) bool {
	for _, m := range views {
		if !m.Holds(g.assume) || g.sharpen != nil && g.sharpen(m) != nil {
			return false
		}
	}
	if len(g.choices) == 0 {
		return !views[0].Holds(g.good)
	}
	if g.withFirstGuess(views[0]).Holds(g.good) {
		return false
	}
	values, err := g.reply(views, nil)
	return values == nil && err == nil
}

// simpler lists values that read more easily than v, the simplest first.
func simpler(s smt.Sort, v smt.Value) []smt.Value {
	if v.IsZero() {
		return nil
	}
	var values []smt.Value
	for _, n := range []int64{0, 1, 2, -1, 3, 4, -2, 8} {
		values = append(values, smt.FromInt(s, n))
	}
	if w := s.Width(); w > 3 {
		n := v.Signed(w)
		values = append(values, shifted(s, 1, n.BitLen()-1))
		for by := n.BitLen() / 2; by > 0; by /= 2 {
			values = append(values, smt.FromBig(s, new(big.Int).Rsh(n, uint(by))))
		}
	}
	if at := slices.IndexFunc(values, v.Equal); at >= 0 {
		return values[:at]
	}
	return values
}
