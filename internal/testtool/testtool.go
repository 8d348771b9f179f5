// Package testtool finds the programs that tests compare assay with.
package testtool

import (
	"os"
	"os/exec"
	"testing"
)

// Missing ends a test that lacks a tool. In CI, where every tool is installed
// and a skipped test would go unnoticed, the test fails. Elsewhere it is skipped.
func Missing(t testing.TB, why any) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf("CI must have every tool: %v", why)
	}
	t.Skip(why)
}

// Path returns the path of a program, or ends the test as [Missing] does.
func Path(t testing.TB, program string) string {
	t.Helper()
	path, err := exec.LookPath(program)
	if err != nil {
		Missing(t, err)
	}
	return path
}
