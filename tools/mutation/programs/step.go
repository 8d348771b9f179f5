package programs

import (
	"context"
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/assay-tv/assay"
	"github.com/assay-tv/assay/ir"
	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/tools/mutation/llvmir"
	"github.com/assay-tv/assay/tools/mutation/oracle"
)

// step is one step of clang on one program.
type step struct {
	code    oracle.Code
	program *program
	changed []string // the symbols that the pass changed
	source  *assay.Module
	dir     string

	reference *oracle.Exit // the source's run, once it is known
	// runs holds the run of each object by its digest. Many mutants compile to the same one.
	runs map[[sha256.Size]byte]oracle.Exit
}

func newStep(name string, p *program, c change, dir string) (*step, error) {
	source, err := assay.Parse("source.ll", []byte(c.source))
	if err != nil {
		return nil, err
	}
	// The target is printed as its mutants will be, so that a diff shows only the change.
	target, err := llvm.Parse(ir.NewSource("target.ll", []byte(c.target)))
	if err != nil {
		return nil, err
	}
	code := oracle.Code{Name: name, Language: assay.LLVM, Source: c.source, Target: target.String()}
	return &step{code: code, program: p, changed: c.symbols, source: source, dir: dir, runs: map[[sha256.Size]byte]oracle.Exit{}}, nil
}

func (s *step) Code() oracle.Code { return s.code }

func (s *step) Mutate(target string, rng *rand.Rand) (oracle.Mutant, bool) {
	module, err := llvm.Parse(ir.NewSource("target.ll", []byte(target)))
	if err != nil {
		return oracle.Mutant{}, false
	}
	m, ok := llvmir.MutateModule(module, s.changed, rng)
	if !ok {
		return oracle.Mutant{}, false
	}
	// A change such as dropping a symbol that is still used leaves no module at all.
	text := m.Module.String()
	_, err = llvm.Parse(ir.NewSource("mutant.ll", []byte(text)))
	return oracle.Mutant{Kind: m.Kind, Symbol: m.Symbol, Text: text}, err == nil
}

func (s *step) Decide(ctx context.Context, checker *assay.Checker, m oracle.Mutant) ([]oracle.Reading, error) {
	target, err := assay.Parse("target.ll", []byte(m.Text))
	if err != nil {
		return nil, err
	}
	verdict, err := oracle.DecideModules(ctx, checker, s.source, target, m.Symbol)
	return []oracle.Reading{{Form: "module", Verdict: verdict}}, err
}

// builds are the two ways to compile a module. The first runs LLVM's verifier and takes each instruction
// as it stands. The second lets the optimiser rely on attributes and flags, so that a false one shows.
var builds = []struct {
	compiler         []string
	refused, differs oracle.FaultKind
}{
	{[]string{"llc-22", "-O0", "-relocation-model=pic", "-disable-symbolication", "-filetype=obj"}, oracle.IllFormed, oracle.Differs},
	{[]string{"clang-22", "-O2", "-fPIC", "-fno-crash-diagnostics", "-c", "-x", "ir"}, oracle.DoesNotBuild, oracle.DiffersOptimized},
}

// Judge makes sure once that the source ends well, and prints the same whether or not it is optimised.
func (s *step) Judge(ctx context.Context, m oracle.Mutant) (*oracle.Fault, error) {
	if s.reference == nil {
		fault, err := s.compare(ctx, s.code.Source)
		switch {
		case err != nil:
			return nil, err
		case fault != nil:
			return nil, fmt.Errorf("%w: %s: %s", oracle.ErrNoReference, fault.Kind, fault.Detail)
		case s.reference.Failure != "":
			return nil, fmt.Errorf("%w: %s", oracle.ErrNoReference, s.reference.Failure)
		}
	}
	return s.compare(ctx, m.Text)
}

// compare builds a module in both ways, and compares each run with the first run of this step.
func (s *step) compare(ctx context.Context, text string) (*oracle.Fault, error) {
	for _, b := range builds {
		compiled, err := oracle.Start(ctx, s.dir, text, append(b.compiler, "-", "-o", "module.o")...)
		if err != nil || compiled.Failure != "" {
			return &oracle.Fault{Kind: b.refused, Detail: compiled.Complaint()}, err
		}
		run, fault, err := s.linkAndRun(ctx)
		if err != nil || fault != nil {
			return fault, err
		}
		if s.reference == nil {
			s.reference = &run
		}
		if difference := run.Difference(*s.reference); difference != "" {
			return &oracle.Fault{Kind: b.differs, Detail: difference}, nil
		}
	}
	return nil, nil
}

// linkAndRun runs the program whose module was compiled last.
func (s *step) linkAndRun(ctx context.Context) (oracle.Exit, *oracle.Fault, error) {
	object, err := os.ReadFile(filepath.Join(s.dir, "module.o"))
	if err != nil {
		return oracle.Exit{}, nil, err
	}
	digest := sha256.Sum256(object)
	if run, known := s.runs[digest]; known {
		return run, nil, nil
	}
	for _, args := range s.links() {
		// An atomic access with little alignment becomes a call into libatomic.
		words := slices.Concat([]string{"clang++-22", "-fuse-ld=lld", "-Wl,--threads=1,--as-needed"}, args, []string{"-latomic"})
		linked, err := oracle.Start(ctx, s.dir, "", words...)
		if err != nil || linked.Failure != "" {
			return oracle.Exit{}, &oracle.Fault{Kind: oracle.DoesNotBuild, Detail: linked.Complaint()}, err
		}
	}
	run, err := oracle.Program(ctx, s.dir, "./program")
	s.runs[digest] = run
	return run, nil, err
}

// abandoned matches a function whose every call has been inlined. The inliner empties such a function, and deletes it only later.
var abandoned = regexp.MustCompile(`(?m)^define linkonce_odr .*\n  unreachable\n}`)

// links returns the arguments of each run of the linker. Of two copies of an inline function the linker
// takes the first. That should be the module's, so that a change to it shows, unless the source has an abandoned one.
func (s *step) links() [][]string {
	switch outside := s.program.outside; {
	case s.program.isShared():
		return [][]string{{"-shared", "module.o", "-o", "module.so"}, {outside, "./module.so", "-o", "program"}}
	case abandoned.MatchString(s.code.Source):
		return [][]string{{outside, "module.o", "-o", "program"}}
	default:
		return [][]string{{"module.o", outside, "-o", "program"}}
	}
}
