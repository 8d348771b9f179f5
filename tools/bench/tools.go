package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"
)

// A verdict is a tool's answer, in assay's words. It is empty if the tool gave none.
type verdict string

const (
	proved      verdict = "proved"
	refuted     verdict = "refuted"
	bounded     verdict = "bounded"
	unknown     verdict = "unknown"
	unsupported verdict = "unsupported"
)

// An answer is what a tool said of one function, and how many seconds of wall time it took.
type answer struct {
	Function string
	Verdict  verdict
	Time     float64
	// KnownIssue names the flaw of LLVM that explains a refutation.
	KnownIssue string `json:"known_issue"`
}

// A run is one finished process. Its CPU time and peak memory include those of its solvers.
type run struct {
	answers   []answer
	wall, cpu float64
	peakBytes int64
}

func runAssay(ctx context.Context, program string, j job, config configuration) (run, error) {
	args := []string{"check", "--format=json", "--jobs=1", "--timeout=" + config.Limit.String()}
	if !config.Undef {
		args = append(args, "--disable-undef-input")
	}
	return execute(exec.CommandContext(ctx, program, slices.Concat(args, j.flags, j.files)...), readReport)
}

func readReport(r io.Reader) []answer {
	var report struct{ Results []answer }
	if json.NewDecoder(r).Decode(&report) != nil {
		return nil
	}
	return report.Results
}

// runAlive2 times each function by when its verdict is printed, so stdbuf must turn off alive-tv's buffer.
func runAlive2(ctx context.Context, program string, j job, config configuration) (run, error) {
	if _, err := exec.LookPath(program); err != nil {
		return run{}, err
	}
	args := []string{"-oL", program, fmt.Sprint("--smt-to=", config.Limit.Milliseconds())}
	if !config.Undef && !slices.Contains(j.flags, "--disable-undef-input") {
		args = append(args, "--disable-undef-input")
	}
	for i := 0; i < len(j.flags); i++ {
		if j.flags[i] == "--unroll" && i+1 < len(j.flags) {
			i++
			args = append(args, "--src-unroll="+j.flags[i], "--tgt-unroll="+j.flags[i])
		} else {
			args = append(args, j.flags[i])
		}
	}
	return execute(exec.CommandContext(ctx, "stdbuf", append(args, j.files...)...), readAlive2)
}

var (
	aliveDefinition   = regexp.MustCompile(`^define [^@]*@([^(]*)\(`)
	aliveUntranslated = regexp.MustCompile(`^ERROR: Could not translate '(.*)' to Alive IR`)
)

// readAlive2 follows alive-tv's output: the source, the target, then a verdict.
// A function that it cannot translate is not printed.
func readAlive2(r io.Reader) []answer {
	var answers []answer
	var function string
	var open bool
	var since time.Time // zero while the process starts, which is no function's cost
	finish := func(v verdict) {
		now := time.Now()
		answers = append(answers, answer{Function: function, Verdict: v, Time: now.Sub(since).Seconds()})
		open, since = false, now
	}
	lines := bufio.NewReader(r)
	for {
		line, err := lines.ReadString('\n')
		if since.IsZero() {
			since = time.Now()
		}
		if m := aliveUntranslated.FindStringSubmatch(line); m != nil {
			function = m[1]
			finish(unsupported)
		} else if m := aliveDefinition.FindStringSubmatch(line); m != nil && !open {
			function, open = strings.Trim(m[1], `"`), true
		} else if open {
			switch {
			case strings.HasPrefix(line, "Transformation seems to be correct!"):
				finish(proved)
			case strings.HasPrefix(line, "Transformation doesn't verify!"):
				if next, _ := lines.ReadString('\n'); strings.Contains(next, "doesn't type check") {
					finish(unsupported)
				} else {
					finish(refuted)
				}
			case strings.HasPrefix(line, "ERROR: "), err != nil:
				finish(unknown)
			}
		}
		if err != nil {
			return answers
		}
	}
}

// execute fails only if the command cannot start. One that crashes leaves its functions without answers.
func execute(cmd *exec.Cmd, read func(io.Reader) []answer) (run, error) {
	output, err := cmd.StdoutPipe()
	if err != nil {
		return run{}, err
	}
	start := time.Now()
	if err := cmd.Start(); err != nil {
		return run{}, err
	}
	r := run{answers: read(output)}
	_, drained := io.Copy(io.Discard, output)
	if err := cmd.Wait(); cmd.ProcessState == nil {
		return run{}, errors.Join(err, drained)
	}
	r.wall = time.Since(start).Seconds()
	r.cpu = (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds()
	if usage, ok := cmd.ProcessState.SysUsage().(*syscall.Rusage); ok {
		r.peakBytes = int64(usage.Maxrss)
		if runtime.GOOS != "darwin" {
			r.peakBytes *= 1024
		}
	}
	return r, nil
}
