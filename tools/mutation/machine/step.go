package machine

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/assay-tv/assay"
	"github.com/assay-tv/assay/internal/driver"
	"github.com/assay-tv/assay/ir"
	"github.com/assay-tv/assay/ir/mir"
	"github.com/assay-tv/assay/tools/mutation/mirmutants"
	"github.com/assay-tv/assay/tools/mutation/oracle"
)

// step is what one pass of llc did to one subject.
type step struct {
	code           oracle.Code
	function, pass string
	irDump         string // the LLVM IR, as llc logs it
	callers        string // the path of an object
	dir            string

	verified  map[string]oracle.Exit // what llc's verifier said of each text
	reference []oracle.Exit          // the source's run on each core, once it is known
}

func (s *step) Code() oracle.Code { return s.code }

var killed = regexp.MustCompile(`\bkilled `)

// Mutate mostly clears the kill flags first, as a pass that moves code does. Otherwise few mutants would be well-formed.
func (s *step) Mutate(target string, rng *rand.Rand) (oracle.Mutant, bool) {
	if rng.IntN(8) > 0 {
		target = killed.ReplaceAllString(target, "")
	}
	m, err := mir.Parse(ir.NewSource("target.mir", []byte(target)))
	if err != nil {
		return oracle.Mutant{}, false
	}
	mutant, ok := mirmutants.Mutate(m, s.function, rng)
	return oracle.Mutant{Kind: mutant.Kind, Symbol: s.function, Text: mutant.Text}, ok
}

// Decide reads the mutant as a file, and also as a dump unless llc cannot parse it.
func (s *step) Decide(ctx context.Context, checker *assay.Checker, m oracle.Mutant) ([]oracle.Reading, error) {
	fromFile, err := s.decideFile(ctx, checker, m.Text)
	if err != nil {
		return nil, err
	}
	readings := []oracle.Reading{{Form: ".mir file", Verdict: fromFile}}
	log, err := s.log(ctx, m.Text)
	if err != nil || log == "" {
		return readings, err
	}
	fromDump, err := decideLog(ctx, checker, log)
	return append(readings, oracle.Reading{Form: "dump", Verdict: fromDump}), err
}

func (s *step) decideFile(ctx context.Context, checker *assay.Checker, text string) (assay.Verdict, error) {
	source, err := assay.Parse("source.mir", []byte(s.code.Source))
	if err != nil {
		return assay.Unknown, err
	}
	target, err := assay.Parse("target.mir", []byte(text))
	if err != nil {
		return assay.Unknown, nil // A syntax error is no proof.
	}
	return oracle.DecideModules(ctx, checker, source, target, s.function)
}

// decideLog has the driver of "assay passes" read a log. If the driver sees no step
// the verdict is Proved, since the command would then succeed.
func decideLog(ctx context.Context, checker *assay.Checker, log string) (assay.Verdict, error) {
	// The log opens with two dumps that have nothing before them: the module's, and the source's.
	verdict, opening := assay.Proved, 2
	_, err := driver.Log{Name: "llc", Reader: strings.NewReader(log)}.Steps(func(step driver.Step) bool {
		if opening > 0 && step.Skipped != "" {
			opening--
			return true
		}
		verdict = assay.Unknown
		if step.Err == nil && step.Skipped == "" {
			verdict = checker.Check(ctx, step.Pair).Verdict
		}
		return verdict == assay.Proved
	})
	return verdict, err
}

var machineDump = regexp.MustCompile(`(?s)# Machine code for function .*?# End machine code for function [^\n]*\n`)

// log returns what llc would print if the pass had turned the source into the mutant, or "" if llc cannot parse one of them.
func (s *step) log(ctx context.Context, mutant string) (string, error) {
	log := s.irDump
	for _, text := range []string{s.code.Source, mutant} {
		verified, err := s.verify(ctx, text)
		dump := machineDump.FindString(verified.Stderr)
		if err != nil || dump == "" {
			return "", err
		}
		log += fmt.Sprintf("# *** IR Dump After The pass (%s) ***:\n%s\n", s.pass, dump)
	}
	return log, nil
}

// verify runs llc's verifier. Whether or not that accepts the function, llc dumps it, unless it cannot even parse it.
func (s *step) verify(ctx context.Context, text string) (oracle.Exit, error) {
	if exit, known := s.verified[text]; known {
		return exit, nil
	}
	exit, err := oracle.Start(ctx, s.dir, text, "llc-22", "-x", "mir", "-verify-machineinstrs", "-run-pass=machineverifier",
		"-print-after-all", "-disable-symbolication", "-o", os.DevNull)
	s.verified[text] = exit
	return exit, err
}

// cores are the processors that qemu plays. They differ in VLEN, and in whether agnostic lanes are kept or set to ones.
var cores = []string{
	"vlen=128,rvv_ta_all_1s=true,rvv_ma_all_1s=true",
	"vlen=256,rvv_ta_all_1s=false,rvv_ma_all_1s=false",
	"vlen=1024,rvv_ta_all_1s=true,rvv_ma_all_1s=true",
}

func (s *step) Judge(ctx context.Context, m oracle.Mutant) (*oracle.Fault, error) {
	if s.reference == nil {
		if err := s.runSource(ctx); err != nil {
			return nil, err
		}
	}
	if verdict, err := s.verify(ctx, m.Text); err != nil || verdict.Failure != "" {
		return &oracle.Fault{Kind: oracle.IllFormed, Detail: verdict.Complaint()}, err
	}
	if fault, err := s.build(ctx, m.Text, s.afterPass()); fault != nil || err != nil {
		return fault, err
	}
	for i, core := range cores {
		run, err := s.run(ctx, core)
		if difference := run.Difference(s.reference[i]); difference != "" || err != nil {
			return &oracle.Fault{Kind: oracle.Differs, Detail: difference + ", with " + core}, err
		}
	}
	return nil, nil
}

// afterPass returns the flag with which llc resumes after the step. The register allocator relies on init-undef
// for more than the verifier checks, so that pass runs again if it has run already. It changes no meaning.
func (s *step) afterPass() string {
	if slices.Contains([]string{"init-undef", "processimpdefs", "unreachable-mbb-elimination", "livevars"}, s.pass) {
		return "-start-before=init-undef"
	}
	return "-start-after=" + s.pass
}

// runSource records what the source prints. The pass under test is part of its build, since later passes may need it.
func (s *step) runSource(ctx context.Context) error {
	fault, err := s.build(ctx, s.code.Source, "-start-before="+s.pass)
	if err != nil {
		return err
	}
	if fault != nil {
		return fmt.Errorf("%w: %s", oracle.ErrNoReference, fault.Detail)
	}
	for _, core := range cores {
		run, err := s.run(ctx, core)
		if err != nil {
			return err
		}
		if run.Failure != "" {
			return fmt.Errorf("the source ends with %s, with %s\n%s", run.Failure, core, run.Stderr)
		}
		s.reference = append(s.reference, run)
	}
	return nil
}

// build runs the rest of llc's pipeline, and links the function with its caller.
func (s *step) build(ctx context.Context, text, start string) (*oracle.Fault, error) {
	exit, err := oracle.Start(ctx, s.dir, text, "llc-22", "-x", "mir", start, "-disable-symbolication", "-filetype=obj", "-o", "subject.o")
	if err == nil && exit.Failure == "" {
		exit, err = oracle.Start(ctx, s.dir, "", "ld.lld-22", "--threads=1", "--gc-sections", "--defsym=caller=call_"+s.function,
			"subject.o", s.callers, "-o", "program")
	}
	if exit.Failure != "" {
		return &oracle.Fault{Kind: oracle.DoesNotBuild, Detail: exit.Complaint()}, err
	}
	return nil, err
}

func (s *step) run(ctx context.Context, core string) (oracle.Exit, error) {
	return oracle.Program(ctx, s.dir, "qemu-riscv64", "-cpu", "rv64,v=true,Zfh=true,vext_spec=v1.0,"+core, "./program")
}
