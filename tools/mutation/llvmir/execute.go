package llvmir

import (
	"context"
	_ "embed"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/assay-tv/assay"
	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/tools/mutation"
)

//go:embed runtime.c.txt
var runtimeSource string

// runtimeLibrary compiles the runtime to a shared library.
var runtimeLibrary = sync.OnceValues(func() ([]byte, error) {
	dir, err := os.MkdirTemp("", "mutants")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	library := filepath.Join(dir, "runtime.so")
	clang := exec.Command("clang-22", "-O2", "-w", "-shared", "-fPIC", "-x", "c", "-", "-o", library)
	clang.Stdin = strings.NewReader(runtimeSource)
	if out, err := clang.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("clang-22: %w\n%s", err, out)
	}
	return os.ReadFile(library)
})

// Execute runs the source, the case's own target and all the mutants in one process of lli-22.
// The processor computes each value, and instrumentation tracks poison and undefined behaviour beside it.
func (Language) Execute(ctx context.Context, c mutation.Case, mutants []assay.Pair, rng *rand.Rand) ([]mutation.Run, error) {
	functions := []assay.Function{c.Pair.Source, c.Pair.Target}
	for _, pair := range mutants {
		functions = append(functions, pair.Target)
	}
	p := &program{options: c.Options, slots: map[string]int{}}
	runs := make([]mutation.Run, len(mutants))
	var bodies []string
	var executed []*mutation.Run
	for i, f := range functions {
		m, err := llvm.Parse(f.Module().Source())
		if err != nil {
			return nil, err
		}
		switch body, why := p.instrument(m.Func(f.Name())); {
		case i < 2 && why != "":
			return skipAll(runs, string(why)), nil
		case i < 2:
			bodies = append(bodies, body)
		case why != "":
			runs[i-2].Skipped = string(why)
		case body == bodies[1]:
			runs[i-2].Skipped = "a run cannot see the change"
		default:
			bodies, executed = append(bodies, body), append(executed, &runs[i-2])
		}
	}
	if len(executed) == 0 {
		return runs, nil
	}
	lines, err := interpret(ctx, p.text(bodies, rng.Uint64()))
	if err != nil {
		return nil, err
	}
	if len(lines) != len(bodies)-1 {
		return skipAll(runs, "lli failed: "+lines[0]), nil
	}
	own := parseRun(lines[0])
	for i, run := range executed {
		switch *run = parseRun(lines[1+i]); {
		case p.hasBodies && own.Difference+run.Difference != "":
			*run = mutation.Run{Skipped: "runs differ, which the body of a callee may explain"}
		case own.Difference != "" && run.Difference == "":
			how, _, _ := strings.Cut(own.Difference, ",")
			*run = mutation.Run{Skipped: "the unmutated target seems to differ: " + how}
		}
	}
	return runs, nil
}

func skipAll(runs []mutation.Run, why string) []mutation.Run {
	for i := range runs {
		runs[i].Skipped = why
	}
	return runs
}

func parseRun(line string) mutation.Run {
	fields := append(strings.Split(line, "\t"), "lli failed", "")
	compared, _ := strconv.Atoi(fields[0])
	return mutation.Run{Compared: compared, Skipped: fields[1], Difference: fields[2]}
}

// interpret returns the lines that a program prints, or if it fails one line that says how.
func interpret(ctx context.Context, text string) ([]string, error) {
	library, err := runtimeLibrary()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "mutants")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "runtime.so")
	if err := os.WriteFile(path, library, 0o700); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	lli := exec.CommandContext(ctx, "lli-22", "-O0", "--dlopen", path)
	lli.Stdin = strings.NewReader(text)
	out, err := lli.CombinedOutput()
	lines := strings.Split(strings.TrimSuffix(string(out), "\n"), "\n")
	if _, ran := err.(*exec.ExitError); ran {
		return []string{err.Error() + ": " + lines[0]}, nil
	}
	return lines, err
}
