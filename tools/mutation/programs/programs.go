// Package programs is the oracle of whole programs in LLVM IR. It mutates the modules
// that the passes of clang -O2 produce, for programs that print a checksum. Some are
// written by csmith, and the others are our own C and C++, which are linked with a
// second object that calls them, is called by them, and overrides their weak symbols.
package programs

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/assay-tv/assay"
	"github.com/assay-tv/assay/internal/driver"
	"github.com/assay-tv/assay/tools/mutation/oracle"
)

// Tools are the programs that the oracle runs.
var Tools = []string{"clang-22", "clang++-22", "llc-22", "ld.lld-22", "csmith", "prlimit"}

// sources holds our own programs. program.h describes their form.
//
//go:embed sources
var sources embed.FS

// csmith is the name that stands for a new random program.
const csmith = "csmith"

// Oracle is the [oracle.Oracle] of whole programs.
type Oracle struct {
	// Only, if set, chooses programs by their file names, or by the name "csmith".
	Only *regexp.Regexp
}

// names lists the programs of one round, of which about a fifth are csmith's.
func (o Oracle) names() ([]string, error) {
	paths, err := fs.Glob(sources, "sources/*.c*")
	if err != nil {
		return nil, err
	}
	names := slices.Repeat([]string{csmith}, len(paths)/4)
	for _, path := range paths {
		names = append(names, filepath.Base(path))
	}
	names = slices.DeleteFunc(names, func(name string) bool { return o.Only != nil && !o.Only.MatchString(name) })
	if len(names) == 0 {
		return nil, fmt.Errorf("no program matches %s", o.Only)
	}
	return names, nil
}

// Steps goes round the programs, and yields one of each one's steps in every round.
func (o Oracle) Steps(ctx context.Context, dir string, rng *rand.Rand) iter.Seq2[oracle.Step, error] {
	return func(yield func(oracle.Step, error) bool) {
		names, err := o.names()
		if err := errors.Join(err, os.CopyFS(dir, sources)); err != nil {
			yield(nil, err)
			return
		}
		w := &workshop{dir: filepath.Join(dir, "sources"), programs: map[string]*program{}}
		for round := 1; ; round++ {
			for _, i := range rng.Perm(len(names)) {
				s, err := w.step(ctx, names[i], round, rng)
				if !yield(s, err) || err != nil {
					return
				}
			}
		}
	}
}

// program is a source file that clang has optimised.
type program struct {
	file    string
	outside string // the path of the object that it is linked with
	changes []change
}

// isShared reports whether the program is a shared library, whose symbols the outside object can preempt.
func (p *program) isShared() bool { return strings.HasPrefix(p.file, "shared_") }

// change is what one pass did to a module.
type change struct {
	pass           string
	source, target string
	symbols        []string // those that changed
}

// workshop compiles each program when it is first needed.
type workshop struct {
	dir      string
	programs map[string]*program // our own, by their files
}

// step draws one of a program's steps.
func (w *workshop) step(ctx context.Context, name string, round int, rng *rand.Rand) (s *step, err error) {
	p := w.programs[name]
	switch {
	case name == csmith:
		p, err = w.generate(ctx, rng)
	case p == nil:
		p, err = w.compile(ctx, name, name)
		w.programs[name] = p
	}
	if err != nil {
		return nil, err
	}
	at := rng.IntN(len(p.changes))
	dir, err := os.MkdirTemp(w.dir, "step")
	if err != nil {
		return nil, err
	}
	return newStep(fmt.Sprintf("%s, step %d (%s), round %d", p.file, at+1, p.changes[at].pass, round), p, p.changes[at], dir)
}

// generate has csmith write a program that does something, and yet is small enough to be checked quickly.
func (w *workshop) generate(ctx context.Context, rng *rand.Rand) (*program, error) {
	const leastBytes, mostBytes = 2500, 6000
	for {
		seed := fmt.Sprint(rng.Uint32())
		written, err := oracle.Tool(ctx, w.dir, "", "csmith", "--seed", seed, "--concise", "--no-argc", "--no-hash-value-printf",
			"--max-funcs", "3", "--max-block-depth", "2", "--max-block-size", "3", "--max-expr-complexity", "3",
			"--max-array-dim", "1", "--max-array-len-per-dim", "4", "--max-struct-fields", "3", "--max-pointer-depth", "2")
		if err != nil {
			return nil, err
		}
		if size := len(written.Stdout); size < leastBytes || size > mostBytes {
			continue
		}
		file := "csmith_" + seed + ".c"
		if err := os.WriteFile(filepath.Join(w.dir, file), []byte(written.Stdout), 0o666); err != nil {
			return nil, err
		}
		return w.compile(ctx, file, "csmith.h")
	}
}

// compile records the steps of clang -O2 on a file, and compiles the outside part of another or of the same.
func (w *workshop) compile(ctx context.Context, file, outsideFile string) (*program, error) {
	p := &program{file: file, outside: filepath.Join(w.dir, outsideFile+".o")}
	if _, err := os.Stat(p.outside); err != nil {
		language := "c"
		if strings.HasSuffix(file, ".cpp") {
			language = "c++"
		}
		if _, err := oracle.Tool(ctx, w.dir, "", "clang-22", "-DOUTSIDE", "-c", "-x", language, outsideFile, "-o", p.outside); err != nil {
			return nil, err
		}
	}
	// The output is LLVM IR, so the steps are the optimiser's and not the code generator's.
	args := []string{"clang-22", "-O2", "-w", "-emit-llvm", "-c", filepath.Join(w.dir, file), "-o", os.DevNull}
	if p.isShared() {
		args = append(args, "-fPIC", "-fsemantic-interposition")
	}
	var last *assay.Module
	_, err := driver.Compiler{Tool: driver.Clang, Args: args}.Steps(ctx, func(s driver.Step) bool {
		source, target := s.Pair.Source.Module(), s.Pair.Target.Module()
		if source == nil || target == nil {
			return true
		}
		if target != last {
			last = target
			p.changes = append(p.changes, change{pass: s.Pass, source: source.Source().Text, target: target.Source().Text})
		}
		c := &p.changes[len(p.changes)-1]
		c.symbols = append(c.symbols, s.Pair.Source.Name())
		return true
	})
	if err == nil && len(p.changes) == 0 {
		err = fmt.Errorf("clang changes nothing in %s", file)
	}
	return p, err
}
