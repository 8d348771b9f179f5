package machine_test

import (
	"regexp"
	"testing"

	"github.com/assay-tv/assay/tools/mutation/machine"
	"github.com/assay-tv/assay/tools/mutation/oracle"
	"github.com/assay-tv/assay/tools/mutation/oracle/oracletest"
)

func TestOracleSeesPlantedFaults(t *testing.T) {
	for name, p := range map[string]oracletest.Planted{
		"extension":     {Program: "narrow_arguments", Old: `SRLIW`, New: "SRLI", Want: oracle.Differs},
		"NaN boxing":    {Program: "half_result", Old: `LUI 1048560`, New: "LUI 0", Want: oracle.Differs},
		"rounding mode": {Program: "both_directions", Old: `SwapFRMImm 2`, New: "SwapFRMImm 3", Want: oracle.Differs},
		"second group":  {Program: "split_result", Old: `\$v16m8 = COPY .*`, New: "$$v16m8 = COPY $$v8m8", Want: oracle.Differs},
		"verifier":      {Program: "narrow_arguments", Old: `(SRLIW .*), 3`, New: "$1, 35", Want: oracle.IllFormed},
	} {
		t.Run(name, func(t *testing.T) {
			p.Check(t, machine.Oracle{Only: regexp.MustCompile("^" + p.Program + "$")}, machine.Tools)
		})
	}
}

func TestNoMutantIsWronglyProved(t *testing.T) {
	oracletest.Slice(t, machine.Oracle{}, machine.Tools, 2, 24, 8)
}
