package oracle

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
)

// Exit is how a process ended.
type Exit struct {
	Stdout, Stderr string
	// Failure is empty after status 0. Otherwise it gives the status or the signal.
	Failure string
}

// Start runs a command in dir to its end. It is an error only if the command cannot be started or ctx ends.
func Start(ctx context.Context, dir, stdin string, words ...string) (Exit, error) {
	var stdout, stderr cappedBuffer
	cmd := exec.CommandContext(ctx, words[0], words[1:]...)
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = dir, strings.NewReader(stdin), &stdout, &stderr
	err := cmd.Run()
	exit := Exit{Stdout: stdout.text.String(), Stderr: stderr.text.String()}
	if failure, ok := errors.AsType[*exec.ExitError](err); ok {
		exit.Failure, err = failure.String(), ctx.Err()
	}
	return exit, err
}

// Tool runs a command that must succeed.
func Tool(ctx context.Context, dir, stdin string, words ...string) (Exit, error) {
	exit, err := Start(ctx, dir, stdin, words...)
	if err == nil && exit.Failure != "" {
		err = fmt.Errorf("%s: %s\n%s", strings.Join(words, " "), exit.Failure, exit.Stderr)
	}
	return exit, err
}

// Program runs a program that may never end. Its limit is on CPU time, so that a busy machine does not change the outcome.
func Program(ctx context.Context, dir string, words ...string) (Exit, error) {
	return Start(ctx, dir, "", append([]string{"prlimit", "--cpu=2", "--core=0"}, words...)...)
}

// Complaint returns the line that says why a tool failed.
func (e Exit) Complaint() string {
	for line := range strings.Lines(e.Stderr) {
		if strings.Contains(line, "Bad machine code") || strings.Contains(strings.ToLower(line), "error") {
			return strings.TrimSpace(line)
		}
	}
	return e.Failure
}

// Difference describes the first way in which a run differs from a reference run, or returns "".
func (e Exit) Difference(reference Exit) string {
	if e.Failure != reference.Failure {
		return fmt.Sprintf("it ends with %q, not %q", e.Failure, reference.Failure)
	}
	got, want := strings.Split(e.Stdout, "\n"), strings.Split(reference.Stdout, "\n")
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			return fmt.Sprintf("it prints %q, not %q", got[i], want[i])
		}
	}
	if len(got) != len(want) {
		return fmt.Sprintf("it prints %d lines, not %d", len(got), len(want))
	}
	return ""
}

// cappedBuffer drops what comes after its first 16 MiB, since a mutant may print for ever.
type cappedBuffer struct{ text bytes.Buffer }

func (b *cappedBuffer) Write(p []byte) (int, error) {
	const limit = 16 << 20
	b.text.Write(p[:min(len(p), limit-b.text.Len())])
	return len(p), nil
}
