package solver

import (
	"fmt"
	"math"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/assay-tv/assay/smt"
	"github.com/assay-tv/assay/smt/budget"
)

// dialect is what differs among solvers.
type dialect struct {
	arguments func(memoryMB int) []string
	// checkCommand asks whether a script has a model. It also says what one of the solver's own steps then counts for.
	checkCommand func(*smt.Script) (string, budget.Work)
	// limitOption limits the steps of one query. The reply to askSteps holds those of all so far, which stepCount finds.
	limitOption, askSteps, stepCount string
}

func dialectOf(path string) dialect {
	if strings.Contains(filepath.Base(path), "cvc5") {
		return dialect{
			arguments: func(int) []string {
				return []string{"--lang=smt2", "--incremental", "--produce-models", "--force-logic=ALL"}
			},
			checkCommand: func(*smt.Script) (string, budget.Work) { return "(check-sat)\n", 4500 },
			limitOption:  ":reproducible-resource-limit", askSteps: "(get-info :all-statistics)", stepCount: `resourceUnitsUsed" (\d+)`,
		}
	}
	return dialect{
		arguments:    func(memoryMB int) []string { return []string{"-in", "-smt2", fmt.Sprintf("-memory:%d", memoryMB)} },
		checkCommand: z3Tactic,
		limitOption:  ":rlimit", askSteps: "(get-info :rlimit)", stepCount: `^\(:rlimit (\d+)\)$`,
	}
}

// z3Tactic picks Z3's tactic by the formula's theories. After a push, a plain check-sat would take its slow incremental core.
func z3Tactic(s *smt.Script) (string, budget.Work) {
	tactic, stepCost := "simplify bit-blast sat", budget.Work(280)
	switch {
	case s.HasInts:
		// The older simplex solver is the faster on bounds of 64 bits.
		tactic, stepCost = "(using-params smt :arith.solver 2)", 240
	case s.HasFuncs:
		tactic, stepCost = "smt", 560
	case s.HasProducts:
		// The SMT core sees that products of equal factors are equal, which the SAT solver cannot.
		tactic, stepCost = "(or-else (using-params smt :max_conflicts 2000) (then simplify bit-blast sat))", 320
	}
	return "(check-sat-using (then simplify propagate-values solve-eqs " + tactic + "))\n", stepCost
}

// limit returns the command that limits the steps of the next query. With 0 it lifts the limit.
func (d dialect) limit(steps int64) string {
	return fmt.Sprintf("(set-option %s %d)\n", d.limitOption, min(steps, math.MaxInt32))
}

func (d dialect) stepsIn(reply string) (int64, bool) {
	m := regexp.MustCompile(d.stepCount).FindStringSubmatch(reply)
	if m == nil {
		return 0, false
	}
	steps, err := strconv.ParseInt(m[1], 10, 64)
	return steps, err == nil
}
