// Package solver runs SMT solvers as child processes, over SMT-LIB.
package solver

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// ErrNotFound reports that no solver was named and Z3 is not installed.
var ErrNotFound = errors.New("no SMT solver found: install Z3 (apt install z3, dnf install z3 or brew install z3), or name one with --solver")

// Named returns the solver that the user has chosen, by this name or else in ASSAY_SOLVER, or "".
func Named(name string) string { return cmp.Or(name, os.Getenv("ASSAY_SOLVER")) }

// Find returns the path of the solver to use: the one named, else the one in
// ASSAY_SOLVER, else a z3 beside this program, else the z3 on PATH.
func Find(name string) (string, error) {
	if name := Named(name); name != "" {
		path, err := exec.LookPath(name)
		if err != nil {
			return "", fmt.Errorf("cannot use solver %q: %w", name, errors.Unwrap(err))
		}
		return path, nil
	}
	if self, err := os.Executable(); err == nil {
		if path, err := exec.LookPath(filepath.Join(filepath.Dir(self), "z3")); err == nil {
			return path, nil
		}
	}
	if path, err := exec.LookPath("z3"); err == nil {
		return path, nil
	}
	return "", ErrNotFound
}
