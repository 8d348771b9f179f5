package programs_test

import (
	"regexp"
	"testing"

	"github.com/assay-tv/assay/tools/mutation/oracle"
	"github.com/assay-tv/assay/tools/mutation/oracle/oracletest"
	"github.com/assay-tv/assay/tools/mutation/programs"
)

func TestOracleSeesPlantedFaults(t *testing.T) {
	for name, p := range map[string]oracletest.Planted{
		"cleanup":      {Program: "destructors.cpp", Old: `(landingpad \{ ptr, i32 \}\s+)cleanup(\n\s+[^c ])`, New: "${1}catch ptr @_ZTIi$2", Want: oracle.Differs},
		"constructors": {Program: "data.c", Old: `i32 200, ptr`, New: "i32 400, ptr", Want: oracle.Differs},
		"attribute":    {Program: "shared_preempted.c", Old: `@same\(i32 noundef`, New: "$0 returned", Want: oracle.DiffersOptimized},
		"linkage":      {Program: "weak.c", Old: `define weak (dso_local i32 @replaced\()`, New: "define $1", Want: oracle.DoesNotBuild},
		"verifier":     {Program: "weak.c", Old: `define weak (dso_local i32 @kept\()`, New: "define appending $1", Want: oracle.IllFormed},
		"csmith":       {Program: "csmith", Old: `call void @mix\(i64 noundef [^)]+`, New: "call void @mix(i64 12345", Want: oracle.Differs},
	} {
		t.Run(name, func(t *testing.T) {
			p.Check(t, programs.Oracle{Only: regexp.MustCompile("^" + p.Program + "$")}, programs.Tools)
		})
	}
}

func TestNoMutantIsWronglyProved(t *testing.T) {
	oracletest.Slice(t, programs.Oracle{}, programs.Tools, 1, 16, 15)
}
