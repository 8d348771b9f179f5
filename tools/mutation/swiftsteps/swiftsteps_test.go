package swiftsteps_test

import (
	"regexp"
	"testing"

	"github.com/assay-tv/assay/tools/mutation/oracle"
	"github.com/assay-tv/assay/tools/mutation/oracle/oracletest"
	"github.com/assay-tv/assay/tools/mutation/swiftsteps"
)

func TestOracleSeesPlantedFaults(t *testing.T) {
	for name, p := range map[string]oracletest.Planted{
		"late release":   {Program: "consume_weak/lowered", Old: `(  destroy_addr .*\n)((?:.*\n){0,8}.*peek.*\n.*apply.*\n)`, New: "$2$1", Want: oracle.Differs},
		"leak":           {Program: "deinit_order/lowered", Old: `  strong_release .*\n`, New: "", Want: oracle.Differs},
		"use after free": {Program: "unique_borrowed/lowered", Old: `  retain_value .*\n`, New: "", Want: oracle.Differs},
		"lexical mark":   {Program: "lexical_weak/ossa", Old: `\[lexical\] `, New: "", Want: oracle.DiffersOptimized},
		"verifier":       {Program: "lexical_weak/ossa", Old: `  end_borrow .*\n`, New: "", Want: oracle.IllFormed},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p.Check(t, swiftsteps.Oracle{Only: regexp.MustCompile("^" + p.Program + "$")}, swiftsteps.Tools)
		})
	}
}

func TestNoMutantIsWronglyProved(t *testing.T) {
	only := regexp.MustCompile(`^(uniqueness|weak_references|noncopyable_generic)/(ossa|lowered)$`)
	oracletest.Slice(t, swiftsteps.Oracle{Only: only}, swiftsteps.Tools, 1, 6, 25)
}
