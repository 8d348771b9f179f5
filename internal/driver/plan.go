package driver

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/assay-tv/assay/internal/report"
)

// NotOptimised is why a compilation at -O0 is left out of a build's check. That does not fail the run.
const NotOptimised = "compilations without optimisation"

const (
	otherCompiler = "compilations by a compiler that is neither clang nor rustc"
	readsPipe     = "compilations that read a pipe, which cannot be read twice"
)

// Plan says how to check one command of a build without touching the build's files: each source is
// compiled once more, into a temporary folder. The plan for a command that makes no code, such as a link, is empty.
type Plan struct {
	// ReadsInput says that a source comes from standard input.
	ReadsInput bool
	// Outputs are the files that the command is known to write.
	Outputs []string

	jobs    []job
	leftOut []Step
}

// job is the compilation of one source.
type job struct {
	unit      Unit
	writingTo func(folder string) Compiler
}

// IsEmpty reports whether there is neither anything to check nor anything to name as not checked.
func (p *Plan) IsEmpty() bool { return len(p.jobs)+len(p.leftOut) == 0 }

func (p *Plan) leaveOut(unit Unit, why string) {
	p.leftOut = append(p.leftOut, Step{Unit: unit, Skipped: why, Aside: why == NotOptimised})
}

// add plans the compilation of a source. Any of the arguments may name another file that it reads.
func (p *Plan) add(c Compiler, source string, args []string, writingTo func(folder string) Compiler) {
	isInput := source == "-" || source == "/dev/stdin" || source == "/dev/fd/0"
	if slices.ContainsFunc(args, func(arg string) bool { return !(isInput && arg == source) && c.isPipe(arg) }) {
		p.leaveOut(c.unit(source), readsPipe)
		return
	}
	p.ReadsInput = p.ReadsInput || isInput
	p.jobs = append(p.jobs, job{c.unit(source), writingTo})
}

// Plan finds out what the command does. It changes no file, and reads no input.
func (c Compiler) Plan(ctx context.Context) (p Plan, err error) {
	if i := slices.IndexFunc(c.Args, func(arg string) bool { return strings.HasPrefix(arg, "@") && c.isPipe(arg[1:]) }); i >= 0 {
		p.leaveOut(c.unit(c.Args[i][1:]), readsPipe)
		return p, nil
	}
	// A compiler that cannot be identified is one of the others.
	switch tool, at, _ := c.identify(); tool {
	case Clang:
		return c.clangPlan(ctx, at)
	case Rustc:
		return c.crate(at).plan(), nil
	}
	for _, source := range likelySources(c.gnuArguments()) {
		p.leaveOut(c.unit(source), otherCompiler)
	}
	return p, nil
}

// likelySources returns what a command in the style of gcc compiles to code, as far as that can be told without asking it.
func likelySources(args []string) (sources []string) {
	const extensions = " .c .i .cc .cp .cxx .cpp .c++ .ii .cppm .ixx .m .mi .mm .cu .hip .cl .f .for .f90 .f95 .f03 .f08 .d .rs .swift .ll .bc "
	for i := 1; i < len(args); i++ {
		switch arg := args[i]; {
		case slices.Contains([]string{"-E", "-M", "-MM", "-fsyntax-only", "--version", "--help"}, arg):
			return nil
		case slices.Contains([]string{"-o", "-MF", "-MT", "-MQ", "-include"}, arg):
			i++
		case arg == "-", !strings.HasPrefix(arg, "-") && strings.Contains(extensions, " "+strings.ToLower(filepath.Ext(arg))+" "):
			sources = append(sources, arg)
		}
	}
	return sources
}

// Steps runs the planned compilations, and is otherwise like [Compiler.Steps]. Paths start from the working folder.
// A compilation that fails yields a step with its error, and does not stop the others.
func (p *Plan) Steps(ctx context.Context, input io.Reader, yield func(Step) bool) (all Contents, _ error) {
	for _, step := range p.leftOut {
		if !yield(step) {
			return all, nil
		}
	}
	open := true
	pass := func(s Step) bool {
		open = open && yield(s)
		return open
	}
	for _, j := range p.jobs {
		contents, err := j.steps(ctx, input, pass)
		all.Add(contents)
		switch {
		case !open || ctx.Err() != nil:
			return all, nil
		case err != nil:
			pass(Step{Err: fmt.Errorf("%s: %w", j.unit.Name, err)})
		case contents.Dumps == 0:
			pass(Step{Unit: j.unit, Skipped: "compilations that printed no dump of IR"})
		}
	}
	return all, nil
}

func (j job) steps(ctx context.Context, input io.Reader, yield func(Step) bool) (_ Contents, err error) {
	folder, err := os.MkdirTemp("", "assay-")
	if err == nil {
		folder, err = filepath.Abs(folder)
	}
	if err != nil {
		return Contents{}, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(folder)) }()
	c := j.writingTo(folder)
	c.Stdin = input
	return c.Steps(ctx, func(s Step) bool {
		// A module that was read as IR may call itself anything.
		if s.Unit.Content == "" {
			s.Unit.Path = j.unit.Path
		}
		return yield(s)
	})
}

// path returns the way from the working folder to a file that the command names.
func (c Compiler) path(name string) string {
	if c.Dir == "" || filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(c.Dir, name)
}

func (c Compiler) unit(source string) Unit {
	if report.IsStream(source) {
		return Unit{Name: report.StandardInput}
	}
	return Unit{Name: source, Path: c.path(source)}
}

func (c Compiler) isPipe(name string) bool {
	info, err := os.Stat(c.path(name))
	return err == nil && info.Mode()&os.ModeNamedPipe != 0
}

// responseFile returns the text that an argument such as @FILE stands for.
func (c Compiler) responseFile(arg string) (text string, ok bool) {
	name, ok := strings.CutPrefix(arg, "@")
	if !ok {
		return "", false
	}
	if info, err := os.Stat(c.path(name)); err != nil || !info.Mode().IsRegular() {
		return "", false
	}
	data, err := os.ReadFile(c.path(name))
	return string(data), err == nil
}
