package solver_test

import (
	"strings"
	"testing"

	"github.com/assay-tv/assay/internal/testtool"
	"github.com/assay-tv/assay/smt/solver"
)

func TestVersion(t *testing.T) {
	if _, err := solver.Version(t.Context(), "false"); err == nil {
		t.Error("a program that fails has a version")
	}
	path := testtool.Path(t, "z3")
	if got, err := solver.Version(t.Context(), path); err != nil || !strings.HasPrefix(got, "Z3 version ") {
		t.Errorf("Version = %q, %v", got, err)
	}
}
