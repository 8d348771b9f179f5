package smt_test

import (
	"testing"

	"github.com/assay-tv/assay/internal/testtool"
	"github.com/assay-tv/assay/smt"
	"github.com/assay-tv/assay/smt/solver"
)

func TestFunctionsAreCongruentHoweverTheyArePrinted(t *testing.T) {
	path, err := solver.Find("")
	if err != nil {
		testtool.Missing(t, err)
	}
	pool := solver.NewPool(path, 1024)
	defer pool.Close()
	for points, declared := range map[uint64]bool{4: false, 200: true} {
		b := smt.NewBuilder(t.Context())
		f, x := b.Func("f", smt.BV(8), smt.BV(8)), b.Var("x", smt.BV(8))
		formula := b.Ne(b.Apply(f, x), x)
		for i := range points {
			formula = b.And(formula, b.Eq(b.Apply(f, b.BV(8, i)), b.BV(8, i)))
		}
		if smt.Print(formula).HasFuncs != declared {
			t.Errorf("%d points: HasFuncs is not %v", points, declared)
		}
		for limit, hasModel := range map[uint64]bool{points: false, points + 1: true} {
			if m, err := pool.Solve(t.Context(), b.And(formula, b.Ult(x, b.BV(8, limit)))); err != nil || (m != nil) != hasModel {
				t.Errorf("%d points, x below %d: got %v, %v", points, limit, m, err)
			}
		}
	}
}
