package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"
)

// A build is one compilation of real code, each of whose steps is checked.
type build struct {
	name, needs string
	command     []string
}

// readBuilds reads a table of names, Debian packages and commands. $HERE in a command is the table's folder.
func readBuilds(path string, only []string) ([]build, error) {
	here, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	rows, err := readTable(path)
	var builds []build
	for _, row := range rows {
		if len(only) > 0 && !slices.Contains(only, row["name"]) {
			continue
		}
		b := build{name: row["name"], needs: row["needs"]}
		for word := range strings.FieldsSeq(row["command"]) {
			b.command = append(b.command, strings.ReplaceAll(word, "$HERE", here))
		}
		builds = append(builds, b)
	}
	return builds, err
}

// A tally counts what is settled: proved, or refuted only by a known issue of LLVM.
type tally struct {
	steps, settledSteps         int
	functions, settledFunctions int
	cpu, plainCPU               float64
	peakBytes                   int64
}

func (t *tally) count(answers []answer) {
	isWhole := map[string]bool{}
	for _, a := range answers {
		isSettled := a.Verdict == proved || a.KnownIssue != ""
		before, seen := isWhole[a.Function]
		isWhole[a.Function] = isSettled && (before || !seen)
		if isSettled {
			t.settledSteps++
		}
	}
	t.steps, t.functions = t.steps+len(answers), t.functions+len(isWhole)
	for _, whole := range isWhole {
		if whole {
			t.settledFunctions++
		}
	}
}

func (t *tally) add(plain, checked run) {
	t.count(checked.answers)
	t.cpu, t.plainCPU, t.peakBytes = t.cpu+checked.cpu, t.plainCPU+plain.cpu, max(t.peakBytes, checked.peakBytes)
}

func (t *tally) String() string {
	share := func(part, all int) string {
		return fmt.Sprintf("%.1f%% of %d", 100*float64(part)/float64(max(all, 1)), all)
	}
	return fmt.Sprintf("%s\t%s\t%.0f s\t%.0f\t%d MB", share(t.settledFunctions, t.functions), share(t.settledSteps, t.steps),
		t.cpu, t.cpu/max(t.plainCPU, 0.001), t.peakBytes>>20)
}

// benchBuilds compiles each build alone and then under assay, and prints a row for each and for their total.
func (s settings) benchBuilds(ctx context.Context, out io.Writer) error {
	builds, err := readBuilds(s.builds, s.only)
	if err != nil {
		return err
	} else if len(builds) == 0 {
		return fmt.Errorf("%s has no such compilation", s.builds)
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "Build\tFunctions\tSteps\tCPU\tOver the compiler's\tPeak memory")
	var total tally
	for _, b := range builds {
		fmt.Fprintln(os.Stderr, b.name)
		plain, checked, err := s.measureBuild(ctx, b)
		if err != nil {
			return fmt.Errorf("%s, which needs %s: %w", b.name, b.needs, err)
		}
		var one tally
		one.add(plain, checked)
		total.add(plain, checked)
		fmt.Fprintf(table, "%s\t%v\n", b.name, &one)
	}
	fmt.Fprintf(table, "total\t%v\n\n", &total)
	return table.Flush()
}

func (s settings) measureBuild(ctx context.Context, b build) (plain, checked run, err error) {
	folder, err := os.MkdirTemp("", "assay-bench")
	if err != nil {
		return plain, checked, err
	}
	defer os.RemoveAll(folder)
	program, err := filepath.Abs(s.assay)
	if err != nil {
		return plain, checked, err
	}
	compiler := exec.CommandContext(ctx, b.command[0], b.command[1:]...)
	checker := exec.CommandContext(ctx, program,
		slices.Concat([]string{"passes", "--format=json", fmt.Sprint("--jobs=", s.jobs), "--timeout=" + s.limit.String(), "--"}, b.command)...)
	compiler.Dir, checker.Dir = folder, folder
	if plain, err = execute(compiler, func(io.Reader) []answer { return nil }); err != nil {
		return plain, checked, err
	} else if !compiler.ProcessState.Success() {
		return plain, checked, fmt.Errorf("the compiler alone fails: %v", compiler.ProcessState)
	}
	if checked, err = execute(checker, readReport); err == nil && len(checked.answers) == 0 {
		err = fmt.Errorf("assay gave no result: %v", checker.ProcessState)
	}
	return plain, checked, err
}
