package mirmutants_test

import (
	"testing"

	"github.com/assay-tv/assay/tools/mutation/mirmutants"
	"github.com/assay-tv/assay/tools/mutation/mutationtest"
)

var tools = []string{"llc-22", "clang-22", "ld.lld-22", "qemu-riscv64"}

func TestExecutorCatchesPlantedFaults(t *testing.T) {
	mutationtest.Need(t, tools...)
	mutationtest.Executor(t, &mirmutants.Language{}, "testdata/pairs.mir")
}

func TestNoMutantIsWronglyProved(t *testing.T) {
	mutationtest.Need(t, append(tools, "z3")...)
	mutationtest.Slice(t, &mirmutants.Language{}, "testdata/pairs.mir", 8)
}
