package solver

import (
	"context"
	"fmt"
	"os/exec"
	"strings"
	"time"
)

// Version returns the first line that the solver at path prints about its version.
func Version(ctx context.Context, path string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	ask := exec.CommandContext(ctx, path, "--version")
	ask.WaitDelay = time.Second
	reply, err := ask.Output()
	if err != nil {
		return "", fmt.Errorf("%s does not tell its version: %w", path, err)
	}
	first, _, _ := strings.Cut(string(reply), "\n")
	return strings.TrimSpace(first), nil
}
