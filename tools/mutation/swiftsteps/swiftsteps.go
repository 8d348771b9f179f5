// Package swiftsteps is the [oracle.Oracle] of SIL. It mutates the SIL of the
// programs in package swift, and has swiftc verify, build and run the mutants.
package swiftsteps

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"

	"github.com/assay-tv/assay"
	"github.com/assay-tv/assay/internal/swift"
	"github.com/assay-tv/assay/ir"
	"github.com/assay-tv/assay/ir/sil"
	"github.com/assay-tv/assay/tools/mutation/oracle"
	"github.com/assay-tv/assay/tools/mutation/silmutants"
	"github.com/assay-tv/assay/transforms"
)

// Tools are the programs that the oracle needs.
var Tools = []string{"swiftc"}

// Oracle yields each of its steps once.
type Oracle struct {
	// Only, if set, selects steps by names such as "classes/ossa" and "classes/lowering".
	Only *regexp.Regexp
}

// form is a kind of step. Its source is swiftc's SIL at a stage. Its target is
// the same text or, so that the two sides also differ in form, that text after a pass.
type form struct {
	name  string
	stage swift.Stage
	pass  string
}

var forms = []form{
	{"ossa", swift.OSSA, ""},
	{"lowering", swift.OSSA, "ownership-model-eliminator"},
	{"lowered", swift.Lowered, ""},
	{"optimized", swift.Optimized, ""},
}

// Steps yields every form of every program.
func (o Oracle) Steps(ctx context.Context, _ string, rng *rand.Rand) iter.Seq2[oracle.Step, error] {
	return func(yield func(oracle.Step, error) bool) {
		programs := swift.Programs()
		for _, i := range rng.Perm(len(programs) * len(forms)) {
			program, form := programs[i/len(forms)], forms[i%len(forms)]
			name := program + "/" + form.name
			if o.Only != nil && !o.Only.MatchString(name) {
				continue
			}
			s := &step{code: oracle.Code{Name: name, Language: assay.SIL}, proved: map[string]bool{}, references: map[swift.Level]swift.Outcome{}}
			if !yield(s, s.load(ctx, program, form)) {
				return
			}
		}
	}
}

type step struct {
	code       oracle.Code
	source     *assay.Module
	proved     map[string]bool // by the text of a target's function
	references map[swift.Level]swift.Outcome
}

func parse(text string) (*sil.Module, error) {
	return sil.Parse(ir.NewSource("main.sil", []byte(text)))
}

func (s *step) load(ctx context.Context, program string, form form) error {
	text, err := swift.EmitSIL(ctx, program, form.stage)
	if err != nil {
		return err
	}
	m, err := parse(text)
	if err != nil {
		return err
	}
	s.code.Source = m.String()
	if form.pass != "" {
		pass, err := transforms.Lookup(form.pass)
		if err != nil {
			return err
		}
		if m, err = pass.SIL(m, transforms.Env{}); err != nil {
			return err
		}
	}
	s.code.Target = m.String()
	s.source, err = assay.Parse("source.sil", []byte(s.code.Source))
	return err
}

func (s *step) Code() oracle.Code { return s.code }

// Mutate changes one of the program's own functions.
func (s *step) Mutate(target string, rng *rand.Rand) (oracle.Mutant, bool) {
	m, err := parse(target)
	if err != nil {
		return oracle.Mutant{}, false
	}
	candidates := slices.DeleteFunc(slices.Clone(m.Functions), func(f *sil.Function) bool { return !isWorthMutating(f) })
	if len(candidates) == 0 {
		return oracle.Mutant{}, false
	}
	f := candidates[rng.IntN(len(candidates))]
	for mutant := range silmutants.Mutate(m, f, rng) {
		// Swift 6.0 does not have this attribute yet.
		if !strings.Contains(mutant.Change, "[dead_end]") {
			return oracle.Mutant{Kind: mutant.Kind, Symbol: f.Name, Text: mutant.Text}, true
		}
	}
	return oracle.Mutant{}, false
}

var counting = regexp.MustCompile(`retain|release|copy_|destroy_`)

// isWorthMutating reports whether f changes reference counts and is likely to run.
// Transparent functions have been inlined, and most are accessors that nothing calls.
func isWorthMutating(f *sil.Function) bool {
	return strings.HasPrefix(f.Name, "$s4main") && !f.Attrs.Has("transparent") && counting.MatchString(f.String())
}

func (s *step) Decide(ctx context.Context, checker *assay.Checker, m oracle.Mutant) ([]oracle.Reading, error) {
	verdict, err := s.check(ctx, checker, m)
	return []oracle.Reading{{Form: ".sil file", Verdict: verdict}}, err
}

// check decides each function that differs from the source's.
func (s *step) check(ctx context.Context, checker *assay.Checker, m oracle.Mutant) (assay.Verdict, error) {
	target, err := assay.Parse("mutant.sil", []byte(m.Text))
	if err != nil {
		return assay.Unknown, nil // assay gives an error for this mutant, and so no proof
	}
	pairs, err := assay.Pairs(s.source, target)
	if err != nil {
		return assay.Unknown, err
	}
	for _, pair := range pairs {
		text := pair.Target.String()
		if s.proved[text] || text == pair.Source.String() {
			continue
		}
		if verdict := checker.Check(ctx, pair).Verdict; verdict != assay.Proved {
			return verdict, nil
		}
		s.proved[text] = true
	}
	return assay.Proved, nil
}

// Judge compares what the programs print, up to the order of deinits that follow one another.
// Only the optimizer reads [lexical] marks, so a mutant that has lost one is built at -O as well.
func (s *step) Judge(ctx context.Context, m oracle.Mutant) (*oracle.Fault, error) {
	fault, err := s.compare(ctx, m.Text, swift.Onone, oracle.Differs)
	if fault == nil && err == nil && strings.Count(m.Text, "[lexical]") < strings.Count(s.code.Target, "[lexical]") {
		return s.compare(ctx, m.Text, swift.O, oracle.DiffersOptimized)
	}
	return fault, err
}

func (s *step) compare(ctx context.Context, text string, level swift.Level, kind oracle.FaultKind) (*oracle.Fault, error) {
	want, known := s.references[level]
	if !known {
		var err error
		if want, err = swift.Run(ctx, s.code.Source, level); err != nil {
			return nil, err
		} else if want.Failure != "" {
			return nil, fmt.Errorf("%w: %s", oracle.ErrNoReference, want.Failure)
		}
		s.references[level] = want
	}
	if text == s.code.Source {
		return nil, nil
	}
	got, err := swift.Run(ctx, text, level)
	if errors.Is(err, swift.ErrRejected) {
		return &oracle.Fault{Kind: oracle.IllFormed, Detail: fmt.Sprintf("%.400s", err)}, nil
	} else if err != nil {
		return nil, err
	}
	if difference := exitOf(got).Difference(exitOf(want)); difference != "" {
		return &oracle.Fault{Kind: kind, Detail: difference}, nil
	}
	return nil, nil
}

func exitOf(o swift.Outcome) oracle.Exit {
	return oracle.Exit{Stdout: o.InAnyDeinitOrder().Output, Failure: o.Failure}
}
