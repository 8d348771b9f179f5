// Package machine is the oracle of RISC-V Machine IR. It mutates real steps of llc,
// and has assay read each mutant twice: from a .mir file, and from llc's dump of it.
// llc's verifier says whether a mutant is well-formed. llc then compiles it to the end,
// and C code calls it under qemu, so the calling convention is the real one.
package machine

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
	"github.com/assay-tv/assay/ir"
	"github.com/assay-tv/assay/ir/mir"
	"github.com/assay-tv/assay/tools/mutation/oracle"
)

// Tools are the programs that the oracle runs.
var Tools = []string{"clang-22", "llc-22", "llvm-extract-22", "ld.lld-22", "qemu-riscv64", "prlimit"}

// sources holds the subjects, which are the functions to mutate, and their callers. subject.h describes the form.
//
//go:embed sources
var sources embed.FS

// Oracle is the [oracle.Oracle] of Machine IR.
type Oracle struct {
	// Only, if set, chooses subjects by their names.
	Only *regexp.Regexp
}

// subject is a function to mutate.
type subject struct {
	name string
	file string // the C file that calls it, without its folder
}

var callerName = regexp.MustCompile(`(?m)^CALLER\((\w+)\)`)

func (o Oracle) subjects() (all []subject, err error) {
	paths, err := fs.Glob(sources, "sources/*.c")
	if err != nil {
		return nil, err
	}
	for _, path := range paths {
		text, err := sources.ReadFile(path)
		if err != nil {
			return nil, err
		}
		for _, m := range callerName.FindAllStringSubmatch(string(text), -1) {
			if o.Only == nil || o.Only.MatchString(m[1]) {
				all = append(all, subject{m[1], filepath.Base(path)})
			}
		}
	}
	if len(all) == 0 {
		return nil, fmt.Errorf("no subject matches %s", o.Only)
	}
	return all, nil
}

// Steps goes round the subjects, and yields one of each one's steps in every round.
func (o Oracle) Steps(ctx context.Context, dir string, rng *rand.Rand) iter.Seq2[oracle.Step, error] {
	return func(yield func(oracle.Step, error) bool) {
		subjects, err := o.subjects()
		if err := errors.Join(err, os.CopyFS(dir, sources)); err != nil {
			yield(nil, err)
			return
		}
		w := &workshop{dir: filepath.Join(dir, "sources"), compiled: map[string]bool{}, passes: map[subject][]string{}}
		for round := 1; ; round++ {
			for _, i := range rng.Perm(len(subjects)) {
				s, err := w.step(ctx, subjects[i], round, rng)
				if !yield(s, err) || err != nil {
					return
				}
			}
		}
	}
}

// workshop compiles the sources, each when it is first needed.
type workshop struct {
	dir      string
	compiled map[string]bool // by the name of the output
	passes   map[subject][]string
}

// compile runs clang on a source file once, and returns the path of the output.
func (w *workshop) compile(ctx context.Context, file, suffix string, flags ...string) (string, error) {
	output := filepath.Join(w.dir, file+suffix)
	if w.compiled[output] {
		return output, nil
	}
	w.compiled[output] = true
	common := []string{"clang-22", "--target=riscv64-linux-gnu", "-ffreestanding", "-fno-pic", "-mno-relax", "-fno-math-errno", file, "-o", output}
	_, err := oracle.Tool(ctx, w.dir, "", append(common, flags...)...)
	return output, err
}

// callers returns the object with the callers of a file. Unlike the subjects it has Zfh, so it checks that a half is NaN-boxed.
func (w *workshop) callers(ctx context.Context, file string) (string, error) {
	return w.compile(ctx, file, ".o", "-DCALLERS", "-march=rv64gcv_zfh", "-O1", "-ffunction-sections", "-c")
}

// extract writes a module whose only function is the subject, and returns its path.
// The subjects of x.c are those in x.ll, if there is such a file.
func (w *workshop) extract(ctx context.Context, s subject) (path string, err error) {
	whole := filepath.Join(w.dir, strings.TrimSuffix(s.file, ".c")+".ll")
	if _, err := os.Stat(whole); err != nil {
		if whole, err = w.compile(ctx, s.file, ".bc", "-march=rv64gcv", "-O2", "-fbuiltin", "-emit-llvm", "-c"); err != nil {
			return "", err
		}
	}
	path = filepath.Join(w.dir, s.name+".alone.bc")
	if !w.compiled[path] {
		w.compiled[path] = true
		_, err = oracle.Tool(ctx, w.dir, "", "llvm-extract-22", "--func="+s.name, "--rglob=.*", whole, "-o", path)
	}
	return path, err
}

// changingPasses lists the passes that change a function while it is in SSA form.
// The first of all is always listed, so that each subject has a step.
func changingPasses(ctx context.Context, path string) ([]string, error) {
	passes := []string{"finalize-isel"}
	llc := driver.Compiler{Tool: driver.LLC, Args: []string{"llc-22", path, "-o", os.DevNull}}
	_, err := llc.Steps(ctx, func(s driver.Step) bool {
		if m := s.Pair.Target.Module(); m != nil && m.Language() == assay.MIR && !slices.Contains(passes, s.Pass) {
			passes = append(passes, s.Pass)
		}
		return true
	})
	return passes, err
}

// step draws one of a subject's steps.
func (w *workshop) step(ctx context.Context, of subject, round int, rng *rand.Rand) (*step, error) {
	path, err := w.extract(ctx, of)
	if err != nil {
		return nil, err
	}
	if w.passes[of] == nil {
		if w.passes[of], err = changingPasses(ctx, path); err != nil {
			return nil, err
		}
	}
	s := &step{function: of.name, pass: w.passes[of][rng.IntN(len(w.passes[of]))], verified: map[string]oracle.Exit{}}
	if s.callers, err = w.callers(ctx, of.file); err != nil {
		return nil, err
	}
	// The last pass on LLVM IR is safe-stack.
	before, err := oracle.Tool(ctx, w.dir, "", "llc-22", path, "-o", "-", "-stop-before="+s.pass, "-print-after=safe-stack", "-print-module-scope")
	if err != nil {
		return nil, err
	}
	after, err := oracle.Tool(ctx, w.dir, "", "llc-22", path, "-o", "-", "-stop-after="+s.pass)
	if err != nil {
		return nil, err
	}
	// The target is printed as its mutants will be, so that a diff shows only the change.
	target, err := mir.Parse(ir.NewSource(of.name+".mir", []byte(after.Stdout)))
	if err != nil {
		return nil, err
	}
	s.irDump = before.Stderr
	s.code = oracle.Code{Name: fmt.Sprintf("%s, %s, round %d", of.name, s.pass, round), Language: assay.MIR, Source: before.Stdout, Target: target.String()}
	s.dir, err = os.MkdirTemp(w.dir, "step")
	return s, err
}
