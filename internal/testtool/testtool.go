// Package testtool finds and runs the programs that tests compare assay with.
package testtool

import (
	"bytes"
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

// Run returns what a command prints for an input. The test ends if the program is missing or fails.
func Run(t testing.TB, input []byte, command ...string) []byte {
	t.Helper()
	var complaints bytes.Buffer
	cmd := exec.CommandContext(t.Context(), Path(t, command[0]), command[1:]...)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input), &complaints
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%.2000s", command[0], err, &complaints)
	}
	return output
}
