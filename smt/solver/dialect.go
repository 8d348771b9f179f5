package solver

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/assay-tv/assay/smt"
)

// dialect is what differs among solvers.
type dialect uint8

const (
	z3 dialect = iota
	cvc5
)

func dialectOf(path string) dialect {
	if strings.Contains(filepath.Base(path), "cvc5") {
		return cvc5
	}
	return z3
}

func (d dialect) arguments(memoryMB int) []string {
	if d == cvc5 {
		return []string{"--lang=smt2", "--incremental", "--produce-models", "--force-logic=ALL"}
	}
	return []string{"-in", "-smt2", fmt.Sprintf("-memory:%d", memoryMB)}
}

// checkCommand picks Z3's tactic by the formula's theories. After a push, a
// plain check-sat would take its slow incremental core.
func (d dialect) checkCommand(s *smt.Script) string {
	switch {
	case d == cvc5:
		return "(check-sat)"
	case s.HasInts:
		// The older simplex solver is the faster on bounds of 64 bits.
		return "(check-sat-using (then simplify propagate-values solve-eqs (using-params smt :arith.solver 2)))"
	case s.HasFuncs:
		return "(check-sat-using (then simplify propagate-values solve-eqs smt))"
	case s.HasProducts:
		// The SMT core sees that products of equal factors are equal, which the SAT solver cannot.
		return "(check-sat-using (then simplify propagate-values solve-eqs (or-else (using-params smt :max_conflicts 2000) (then simplify bit-blast sat))))"
	}
	return "(check-sat-using (then simplify propagate-values solve-eqs simplify bit-blast sat))"
}
