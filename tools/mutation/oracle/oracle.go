// Package oracle tests assay's proofs against real toolchains. It takes steps
// of a real compiler, mutates what each step produced, and has every mutant that
// assay proves built and run beside the step's source.
package oracle

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/assay-tv/assay"
	"github.com/assay-tv/assay/internal/parallel"
)

// Oracle is a source of steps.
type Oracle interface {
	// Steps yields steps in random order until it is stopped or yields an error.
	// It may keep files in dir.
	Steps(ctx context.Context, dir string, rng *rand.Rand) iter.Seq2[Step, error]
}

// Step is the code before and after one pass, with the means to build and run it.
// One goroutine uses it at a time.
type Step interface {
	Code() Code
	// Mutate makes one random change to a version of the target. It returns false if it finds none.
	Mutate(target string, rng *rand.Rand) (Mutant, bool)
	// Decide returns assay's verdict on a mutant for each way in which it can be read.
	Decide(ctx context.Context, checker *assay.Checker, m Mutant) ([]Reading, error)
	// Judge builds and runs a mutant, without assay. It returns nil if the mutant behaves as the source does.
	// Its error is [ErrNoReference] if the source gives nothing to compare with.
	Judge(ctx context.Context, m Mutant) (*Fault, error)
}

// ErrNoReference says that the source of a step does not build, does not end, or has no single behaviour.
var ErrNoReference = errors.New("the source gives no reference run")

// Code is the text of a step.
type Code struct {
	Name           string
	Language       assay.Language
	Source, Target string
}

// Mutant is a changed target.
type Mutant struct {
	Kind   string // a row of the table, such as "linkage"
	Symbol string // the function or global that was changed
	Text   string
}

// Reading is the verdict on one form of a mutant. It is Proved only if every result is.
type Reading struct {
	Form    string // such as ".mir file"
	Verdict assay.Verdict
}

// strongest returns Proved if any reading is, else Refuted if any is, and else the verdict of the first.
func strongest(readings []Reading) assay.Verdict {
	for _, v := range []assay.Verdict{assay.Proved, assay.Refuted} {
		if slices.ContainsFunc(readings, func(r Reading) bool { return r.Verdict == v }) {
			return v
		}
	}
	return readings[0].Verdict
}

// Fault is what is wrong with a mutant.
type Fault struct {
	Kind   FaultKind
	Detail string
}

// FaultKind says how a fault showed.
type FaultKind string

// The kinds of fault.
const (
	IllFormed        FaultKind = "the verifier rejects it"
	DoesNotBuild     FaultKind = "it does not build"
	Differs          FaultKind = "its run differs"
	DiffersOptimized FaultKind = "its run differs once it is optimised"
)

// Campaign says how many mutants to make, and what to spend on each.
// Up to timeouts, its outcome depends only on the oracle and on these fields.
type Campaign struct {
	Seed uint64
	// The campaign ends after Mutants mutants or Steps steps; 0 is no limit.
	// It makes at most PerStep mutants of one step.
	Mutants, Steps, PerStep int
	// Timeout bounds the check of one function.
	Timeout time.Duration
	// Jobs is how many steps are worked on at once.
	Jobs int
	// JudgeRefuted also builds and runs the refuted mutants, to measure how much the oracle can see.
	JudgeRefuted bool
	// OnMiss, if set, is shown each miss as soon as it is counted.
	OnMiss func(Trial)
}

// Trial is all that was found about one mutant.
type Trial struct {
	Code     Code
	Mutant   Mutant
	Number   int // its place among the mutants of the campaign, from 1
	Readings []Reading
	Verdict  assay.Verdict // the strongest of the readings
	Judged   bool
	Fault    *Fault
}

// IsMiss reports whether assay proved a mutant that is wrong.
func (t Trial) IsMiss() bool { return t.Verdict == assay.Proved && t.Fault != nil }

// Run carries out the campaign, with dir for scratch files. The report is valid even if there is an error.
func (c Campaign) Run(ctx context.Context, o Oracle, dir string) (*Report, error) {
	report := newReport()
	// The modules are whole ones, which is also what "assay passes" tells the checker.
	checker, err := assay.NewChecker(assay.Options{Timeout: c.Timeout, WholeModule: true})
	if err != nil {
		return report, err
	}
	defer checker.Close()

	type job struct {
		step Step
		err  error
	}
	jobs := func(yield func(job) bool) {
		for step, err := range o.Steps(ctx, dir, rand.New(rand.NewPCG(c.Seed, 0))) {
			if !yield(job{step, err}) || err != nil {
				return
			}
		}
	}
	work := func(ctx context.Context, j job) outcome {
		if j.err != nil {
			return outcome{err: j.err}
		}
		return c.runStep(ctx, checker, j.step)
	}
	for done := range parallel.Map(ctx, c.Jobs, jobs, work) {
		if ctx.Err() != nil {
			break
		}
		if done.err != nil {
			return report, done.err
		}
		for _, miss := range report.add(done) {
			if c.OnMiss != nil {
				c.OnMiss(miss)
			}
		}
		if c.Mutants > 0 && report.Total.Mutants >= c.Mutants || report.Steps == c.Steps {
			break
		}
	}
	return report, ctx.Err()
}

// outcome is what came of one step.
type outcome struct {
	passedOver string // why the step has no mutants
	trials     []Trial
	err        error
}

// runStep mutates a step, provided that assay proves it as it is.
func (c Campaign) runStep(ctx context.Context, checker *assay.Checker, step Step) outcome {
	code := step.Code()
	own, err := c.try(ctx, checker, step, Mutant{Kind: "none", Text: code.Target})
	switch {
	case errors.Is(err, ErrNoReference):
		return outcome{passedOver: fmt.Sprintf("%s: %v", code.Name, err)}
	case err != nil:
		return outcome{err: fmt.Errorf("%s: %w", code.Name, err)}
	case own.Verdict == assay.Refuted: // This is a miscompile or a false alarm, so it is named.
		return outcome{passedOver: code.Name + ": the step itself is refuted"}
	case own.Verdict != assay.Proved:
		return outcome{passedOver: "the step itself is " + own.Verdict.String()}
	case own.IsMiss():
		return outcome{trials: []Trial{own}}
	}
	trials, err := c.mutate(ctx, checker, step)
	if err != nil {
		return outcome{err: fmt.Errorf("%s: %w", code.Name, err)}
	}
	return outcome{trials: trials}
}

// mutate tries distinct mutants of a step. A third of them are made from an earlier mutant
// that was rightly proved, because some wrong proofs take two changes, such as
// a new attribute on a parameter and then another argument.
func (c Campaign) mutate(ctx context.Context, checker *assay.Checker, step Step) (trials []Trial, err error) {
	const triesPerMutant, mostTimeouts = 4, 3
	code := step.Code()
	// Each step has its own stream of numbers, so the order of the jobs does not matter.
	rng := rand.New(rand.NewChaCha8(sha256.Sum256(fmt.Append(nil, c.Seed, " ", code.Name))))
	right := []string{code.Target}
	seen := map[string]bool{code.Target: true}
	timeouts := 0
	for range triesPerMutant * c.PerStep {
		if len(trials) == c.PerStep || timeouts == mostTimeouts || ctx.Err() != nil {
			break
		}
		parent := code.Target
		if rng.IntN(3) == 0 {
			parent = right[rng.IntN(len(right))]
		}
		m, ok := step.Mutate(parent, rng)
		if !ok || seen[m.Text] {
			continue
		}
		seen[m.Text] = true
		start := time.Now()
		t, err := c.try(ctx, checker, step, m)
		if err != nil {
			return nil, err
		}
		if t.Verdict == assay.Proved && t.Fault == nil {
			right = append(right, m.Text)
		}
		if !t.Judged && time.Since(start) >= c.Timeout {
			timeouts++
		}
		trials = append(trials, t)
	}
	return trials, nil
}

func (c Campaign) try(ctx context.Context, checker *assay.Checker, step Step, m Mutant) (t Trial, err error) {
	t = Trial{Code: step.Code(), Mutant: m}
	if t.Readings, err = step.Decide(ctx, checker, m); err != nil {
		return t, err
	}
	t.Verdict = strongest(t.Readings)
	t.Judged = t.Verdict == assay.Proved || t.Verdict == assay.Refuted && c.JudgeRefuted
	if t.Judged {
		t.Fault, err = step.Judge(ctx, m)
	}
	return t, err
}
