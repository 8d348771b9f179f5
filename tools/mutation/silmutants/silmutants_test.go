package silmutants_test

import (
	"testing"

	"github.com/assay-tv/assay/tools/mutation/mutationtest"
	"github.com/assay-tv/assay/tools/mutation/silmutants"
)

func TestExecutorCatchesPlantedFaults(t *testing.T) {
	mutationtest.Executor(t, silmutants.Language{}, "testdata/pairs.sil")
}

func TestNoMutantIsWronglyProved(t *testing.T) {
	mutationtest.Need(t, "z3")
	mutationtest.Slice(t, silmutants.Language{}, "testdata/pairs.sil", 25)
}
