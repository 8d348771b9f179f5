package assay

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/assay-tv/assay/ir"
	"github.com/assay-tv/assay/transforms"
)

// ErrRefuted says that a pass made a change that has a counterexample.
var ErrRefuted = errors.New("the pass made a wrong change")

// TransformOptions adjusts [Checker.Transform]. The zero value gives the defaults.
type TransformOptions struct {
	// KeepUnproved keeps a change that is neither proved nor refuted. By default it is left out.
	KeepUnproved bool
	// Note, if set, is told once about each thing that the pass leaves alone, and why.
	Note func(*Diagnostic)
}

// Transform performs a pass and checks each function that it changed. It
// returns the new module, and a result for each of those functions. If one is
// refuted there is no module, and the error is [ErrRefuted].
//
// To leave a change out, the pass is run again without it, and the other
// changes are proved again, since they may have relied on it.
func (c *Checker) Transform(ctx context.Context, m *Module, pass Pass, o TransformOptions) (*Module, []Result, error) {
	if pass.Language() != string(m.Language()) {
		return nil, nil, fmt.Errorf("pass %s works on %s, but %s holds %s", pass.Name, pass.Language(), m.Name(), m.Language())
	}
	t := &transformation{Checker: c, before: m, pass: pass, note: once(o.Note), leftOut: map[string]Result{}, proved: map[string]Result{}}
	for {
		after, err := t.perform(ctx)
		if err != nil {
			return nil, t.inOrder(nil), err
		}
		results, err := t.checkChanges(ctx, after)
		if err != nil {
			return nil, t.inOrder(results), err
		}
		first := len(t.leftOut) == 0
		if first && slices.ContainsFunc(results, func(r Result) bool { return r.Verdict == Refuted }) {
			return nil, results, ErrRefuted
		}
		if o.KeepUnproved || !t.leaveOut(results) {
			return after, t.inOrder(results), nil
		}
	}
}

// once drops the notes that a second run of a pass repeats.
func once(note func(*ir.Diagnostic)) func(*ir.Diagnostic) {
	told := map[string]bool{}
	return func(d *ir.Diagnostic) {
		if note != nil && !told[d.Error()] {
			told[d.Error()] = true
			note(d)
		}
	}
}

// transformation is the work of one pass on one module.
type transformation struct {
	*Checker
	before  *Module
	pass    transforms.Pass
	note    func(*ir.Diagnostic)
	leftOut map[string]Result // by function
	proved  map[string]Result // by all that the verdict depends on
}

// perform runs the pass and reads its output back, so that what is proved is what gets printed.
// The pass has the time of all the functions together.
func (t *transformation) perform(ctx context.Context) (*Module, error) {
	const longest = 1000 * time.Hour // keeps the product from overflowing
	shares := time.Duration(max(len(t.before.functions), 1))
	after, err := supervise(ctx, min(t.options.Timeout, longest/shares)*shares, t.options.MaxMemoryMB, t.performNow)
	if err != nil {
		return nil, fmt.Errorf("pass %s: %w", t.pass.Name, inPlainWords(err))
	}
	return after, nil
}

func (t *transformation) performNow(ctx context.Context) (*Module, error) {
	prover, session := t.openProver()
	defer session.Close()
	text, err := t.before.unit.transform(t.pass, transforms.Env{
		Context: ctx, Solver: prover.Solver, Timeout: t.options.Timeout,
		Note: t.note, CaptureRules: t.options.CaptureRules.rules(), LLVMVersion: t.options.LLVMVersion,
		Frozen: func(name string) bool {
			_, leftOut := t.leftOut[name]
			_, defined := t.before.byName[name]
			return leftOut || defined && len(t.before.unit.malformed(name)) > 0
		},
	})
	if err != nil {
		return nil, err
	}
	return parseAs(t.before.language, &ir.Source{Name: t.before.Name() + " after " + t.pass.Name, Text: text})
}

// calleeBinder is a unit whose calls can be led to the definitions of another.
type calleeBinder interface {
	withCalleesOf(after unit) unit
}

// changes pairs the functions that the pass changed. One that it added has no
// pair: it counts through those that call it.
func (t *transformation) changes(after *Module) ([]Pair, error) {
	source := t.before
	if binder, ok := source.unit.(calleeBinder); ok && t.pass.Infers {
		source = newModule(source.language, source.source, binder.withCalleesOf(after.unit))
	}
	var pairs []Pair
	for i, f := range t.before.functions {
		changed, err := after.Function(f.Name())
		if err != nil {
			return nil, fmt.Errorf("pass %s removed @%s, which cannot be checked", t.pass.Name, f.Name())
		}
		if changed.String() == f.String() {
			continue
		}
		if _, ok := t.leftOut[f.Name()]; ok {
			return nil, fmt.Errorf("pass %s cannot leave out its unproved change to @%s", t.pass.Name, f.Name())
		}
		pairs = append(pairs, Pair{source.functions[i], changed})
	}
	for _, f := range after.functions {
		if _, old := t.before.byName[f.Name()]; !old {
			if faults := after.unit.malformed(f.Name()); len(faults) > 0 {
				return nil, faults[0]
			}
		}
	}
	return pairs, nil
}

func (t *transformation) checkChanges(ctx context.Context, after *Module) ([]Result, error) {
	pairs, err := t.changes(after)
	if err != nil {
		return nil, err
	}
	var results []Result
	var open []Pair
	for _, pair := range pairs {
		if r, ok := t.proved[pair.fingerprint()]; ok {
			r.Pair = pair
			results = append(results, r)
		} else {
			open = append(open, pair)
		}
	}
	for r := range t.CheckAll(ctx, slices.Values(open)) {
		r.Pass = t.pass.Name
		if r.Verdict == Proved {
			t.proved[r.Pair.fingerprint()] = r
		}
		results = append(results, r)
	}
	return results, ctx.Err()
}

// leaveOut freezes the functions whose change is not proved, and reports whether there are any.
func (t *transformation) leaveOut(results []Result) bool {
	before := len(t.leftOut)
	for _, r := range results {
		if r.Verdict == Refuted {
			r.Result = unknown("the change relies on another, which was left out").Result
		}
		r.LeftOut = r.Verdict != Proved
		if r.LeftOut {
			t.leftOut[r.Pair.Source.Name()] = r
		}
	}
	return len(t.leftOut) > before
}

// inOrder adds the results of the changes left out, and sorts all as their functions stand.
func (t *transformation) inOrder(results []Result) []Result {
	for _, r := range t.leftOut {
		results = append(results, r)
	}
	slices.SortFunc(results, func(a, b Result) int {
		return t.before.byName[a.Pair.Source.Name()] - t.before.byName[b.Pair.Source.Name()]
	})
	return results
}
