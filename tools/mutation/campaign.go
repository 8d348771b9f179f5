package mutation

import (
	"context"
	"crypto/sha256"
	"fmt"
	"iter"
	"math/rand/v2"
	"time"

	"github.com/assay-tv/assay"
	"github.com/assay-tv/assay/proofs"
	"github.com/assay-tv/assay/semantics"
)

// Campaign says what to mutate and how hard to look. Up to timeouts, its
// outcome depends only on its fields and the cases.
type Campaign struct {
	Languages map[assay.Language]Language
	Seed      uint64
	// PerCase and Limit bound the mutants of one case and of all. A Limit of 0 is none.
	PerCase, Limit int
	// Timeout bounds each check. A case whose own proof takes over half of it is passed over.
	Timeout time.Duration
	// SecondSolver, if set, confirms the proof of each mutant.
	SecondSolver string
	// Teeth also executes refuted mutants, to measure how much the executor can see.
	Teeth bool
	// Ladder also decides each case and mutant with each optional step of the prover off.
	Ladder bool
	// Observe, if set, is shown each mutant when all is known of it.
	Observe func(Trial)
}

// Trial is all that was found about one mutant.
type Trial struct {
	Case   Case
	Mutant Mutant // zero for the case itself
	Result assay.Result
	Run    Run
	// Unsimplified and Second are the checks of a proved mutant with the simplifier off, and by the second solver.
	Unsimplified assay.Verdict
	Second       assay.CrossCheck
	// Miss, if set, says what contradicts the verdict.
	Miss string
}

func (t *Trial) notePanic(r assay.Result) {
	if r.Cause == semantics.InternalError {
		t.Miss = r.Reason
	}
}

// Run mutates the cases that assay proves.
func (c Campaign) Run(ctx context.Context, cases iter.Seq[Case]) (*Report, error) {
	r := &runner{Campaign: c, report: newReport(), checkers: map[string]*assay.Checker{}}
	defer r.close()
	for base := range cases {
		if c.Limit > 0 && r.report.Total.Mutants >= c.Limit || ctx.Err() != nil {
			break
		}
		if err := r.runCase(ctx, base); err != nil {
			return r.report, fmt.Errorf("%s: %w", base.Name, err)
		}
	}
	return r.report, ctx.Err()
}

type runner struct {
	Campaign
	report   *Report
	checkers map[string]*assay.Checker // by their options
}

func (r *runner) close() {
	for _, checker := range r.checkers {
		checker.Close()
	}
	clear(r.checkers)
}

func (r *runner) check(ctx context.Context, pair assay.Pair, o assay.Options) (assay.Result, error) {
	const mostCheckers = 16 // each may hold a solver process
	o.Timeout, o.Jobs = r.Timeout, 1
	key := fmt.Sprint(o)
	if r.checkers[key] == nil {
		if len(r.checkers) == mostCheckers {
			r.close()
		}
		checker, err := assay.NewChecker(o)
		if err != nil {
			return assay.Result{}, err
		}
		r.checkers[key] = checker
	}
	return r.checkers[key].Check(ctx, pair), nil
}

func (r *runner) runCase(ctx context.Context, base Case) error {
	language := r.Languages[base.Pair.Target.Module().Language()]
	if language == nil {
		return fmt.Errorf("there are no mutations for %s", base.Pair.Target.Module().Language())
	}
	result, err := r.check(ctx, base.Pair, base.Options)
	if err != nil {
		return err
	}
	r.report.Cases++
	if r.Ladder {
		own := Trial{Case: base, Result: result}
		if err := r.climb(ctx, &own); err != nil {
			return err
		} else if own.Miss != "" {
			r.report.Misses = append(r.report.Misses, own)
		}
	}
	if result.Verdict != assay.Proved || result.Time > r.Timeout/2 || r.PerCase == 0 {
		return nil
	}
	r.report.Mutated++
	// Each case has its own stream, so that it can be run again alone.
	rng := rand.New(rand.NewChaCha8(sha256.Sum256(fmt.Append(nil, r.Seed, " ", base.Name))))
	trials, err := r.mutate(ctx, language, base, rng)
	if err != nil {
		return err
	}
	if err := r.execute(ctx, language, base, trials, rng); err != nil {
		return err
	}
	for _, t := range trials {
		if err := r.recheck(ctx, t); err != nil {
			return err
		}
		if r.report.add(t); r.Observe != nil {
			r.Observe(*t)
		}
	}
	return nil
}

// mutate decides distinct, well-formed mutants of a case.
func (r *runner) mutate(ctx context.Context, language Language, base Case, rng *rand.Rand) (trials []*Trial, err error) {
	const triesPerMutant, mostTimeouts = 5, 2
	seen := map[[sha256.Size]byte]bool{}
	tries, timeouts := 0, 0
	for m := range language.Mutants(base, rng) {
		if tries++; len(trials) == r.PerCase || tries > triesPerMutant*r.PerCase || timeouts == mostTimeouts {
			break
		}
		key := sha256.Sum256([]byte(m.Text))
		if seen[key] {
			continue
		}
		seen[key] = true
		pair, err := base.pairOf(m)
		if err != nil || pair.Target.String() == base.Pair.Target.String() && pair.Target.Module().String() == base.Pair.Target.Module().String() {
			continue
		}
		result, err := r.check(ctx, pair, base.Options)
		if err != nil {
			return nil, err
		}
		if result.Time >= r.Timeout {
			timeouts++
		}
		if illFormed := result.Verdict == assay.Unknown && len(result.Diagnostics) > 0; !illFormed {
			trials = append(trials, &Trial{Case: base, Mutant: m, Result: result})
		}
	}
	return trials, nil
}

func (r *runner) execute(ctx context.Context, language Language, base Case, trials []*Trial, rng *rand.Rand) error {
	var chosen []*Trial
	var pairs []assay.Pair
	for _, t := range trials {
		if v := t.Result.Verdict; v == assay.Proved || v == assay.Refuted && r.Teeth {
			chosen, pairs = append(chosen, t), append(pairs, t.Result.Pair)
		}
	}
	if len(chosen) == 0 {
		return nil
	}
	runs, err := language.Execute(ctx, base, pairs, rng)
	for i, run := range runs {
		t := chosen[i]
		if t.Run = run; run.Difference != "" && t.Result.Verdict == assay.Proved {
			t.Miss = "a run differs: " + run.Difference
		}
	}
	return err
}

// recheck has a proof made again with the simplifier off, and confirmed by the second solver.
func (r *runner) recheck(ctx context.Context, t *Trial) error {
	if r.Ladder {
		if err := r.climb(ctx, t); err != nil {
			return err
		}
	}
	if t.notePanic(t.Result); t.Result.Verdict != assay.Proved {
		return nil
	}
	o := t.Case.Options
	o.Without, o.CrossCheck = []proofs.Step{proofs.Simplification}, r.SecondSolver
	again, err := r.check(ctx, t.Result.Pair, o)
	t.notePanic(again)
	if t.Unsimplified = again.Verdict; again.Verdict == assay.Refuted {
		t.Miss = "refuted with the simplifier off: " + again.Reason
	}
	if err == nil && r.SecondSolver != "" && again.CrossCheck == "" {
		o.Without = nil // the second solver can still confirm the first proof
		again, err = r.check(ctx, t.Result.Pair, o)
	}
	if t.Second = again.CrossCheck; t.Second == assay.Contradicted {
		t.Miss = again.Reason
	}
	return err
}

// climb decides a pair with each optional step off, and looks for a proof beside a refutation.
func (r *runner) climb(ctx context.Context, t *Trial) error {
	reached := map[assay.Verdict]string{t.Result.Verdict: "with every step"}
	for _, step := range proofs.OptionalSteps() {
		o := t.Case.Options
		o.Without = []proofs.Step{step}
		result, err := r.check(ctx, t.Result.Pair, o)
		if err != nil {
			return err
		}
		t.notePanic(result)
		r.report.addRung(step, t.Result.Verdict, result.Verdict)
		reached[result.Verdict] = "without " + step.String()
	}
	if reached[assay.Proved] != "" && reached[assay.Refuted] != "" {
		t.Miss = fmt.Sprintf("proved %s, but refuted %s", reached[assay.Proved], reached[assay.Refuted])
	}
	return nil
}
