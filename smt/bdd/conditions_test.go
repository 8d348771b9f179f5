package bdd

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/assay-tv/assay/smt"
)

// With every x older than every y, the diagram of x0∧y0 ∨ x1∧y1 ∨ ... doubles with each pair.
func TestADiagramStaysExactWhenItIsFull(t *testing.T) {
	for pairs, fills := range map[int]bool{6: false, 40: true} {
		b := smt.NewBuilder(t.Context())
		vars := make([]*smt.Term, 2*pairs)
		for i := range vars {
			vars[i] = b.Var("v", smt.Bool)
		}
		condition := b.False()
		for i := range pairs {
			condition = b.Or(condition, b.And(vars[i], vars[pairs+i]))
		}
		d := NewConditions(b)
		x := d.Of(condition)
		if steps := math.MaxInt - d.fuel; d.Full() != fills || steps > 4*maxConditionSteps {
			t.Errorf("%d pairs took %d steps", pairs, steps)
		}
		same, rng := b.Eq(d.Term(x), condition), rand.New(rand.NewPCG(1, 2))
		for range 200 {
			var m smt.Model
			for _, v := range vars {
				m.Set(v, smt.Truth(rng.IntN(6) == 0))
			}
			if !m.Holds(same) {
				t.Fatalf("with %d pairs, the diagram is not the condition", pairs)
			}
		}
	}
}
