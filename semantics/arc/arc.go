// Package arc says when one SIL function refines another in ownership and reference counting.
//
// Both functions run side by side along each path (walk.go), and leave a trace
// of what they do to counts (trace.go). Most traces are cleared by reasoning
// that needs no aliasing (cover.go); the rest are given to the solver (heap.go).
// Loops are cut where the states of several paths merge (induction.go), or
// unrolled (search.go). docs/sil.md states the relation.
package arc

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/assay-tv/assay/ir/sil"
	"github.com/assay-tv/assay/proofs/goal"
	"github.com/assay-tv/assay/semantics"
	"github.com/assay-tv/assay/smt"
)

// Function is a function with a body, and the module that it is in.
type Function struct {
	Module *sil.Module
	*sil.Function
}

// Options adjusts the relation, and the search for a counterexample.
type Options struct {
	// Lifetimes says which objects must outlive a deinit barrier between [ossa] functions.
	Lifetimes Lifetimes
	// Unroll is how many iterations of a loop are searched; 0 means 2.
	Unroll int
}

// pair is what all walks of two functions share.
type pair struct {
	modules   [2]*sil.Module
	functions [2]*sil.Function
	bodies    map[*sil.Function]*body
	thunks    map[string]*thunk
	opened    map[string]string // see pairOpenedNames

	ossa        bool           // both functions have ownership
	lifetimes   Lifetimes      // as the options give it
	lexical     [2][]sil.Value // each function's lexical values, arguments included
	lendsResult bool           // the target's recursive calls rely on their result having another owner
}

// Goal returns what decides whether tgt refines src. Both must be in SSA form.
func Goal(src, tgt Function, o Options) goal.Goal {
	if broken := brokenRule(src, tgt); broken != nil {
		return goal.Formula{Strategy: goal.PathSearch, Encode: broken}
	}
	p := newPair(src, tgt, o)
	// A pair is first taken as it stands, and then as an inlining.
	views := []map[string]bool{nil}
	if inlined := p.inlinable(src.Function, map[string]bool{}); len(inlined) > 0 {
		views = append(views, inlined)
	}
	offers := goal.Offers{}
	for _, inlined := range views {
		offers.Add(goal.WalkInduction, p.induction(inlined))
		// The walk settles most paths, and the formulas ask only about the rest.
		offers.Add(goal.PathSearch, goal.Trusting{Trust: goal.ARCWalk, Goal: p.searches(inlined, cmp.Or(o.Unroll, 2), len(views) > 1)})
	}
	offers.Encode(goal.LatePaths, p.encoder(nil, (*walker).searchDeep))
	return goal.Ownership.Arrange(offers)
}

func (p *pair) induction(inlined map[string]bool) goal.Goal {
	return goal.Argument{Trust: goal.ARCWalk, Argue: func(b *smt.Builder, _ func(goal.Goal) bool) (invariants []semantics.Invariant, err error) {
		defer recoverMalformed(&err)
		if abandons(func() { invariants, err = p.newWalker(b, inlined).induct() }) {
			return nil, errTooManyPaths
		}
		return invariants, err
	}}
}

// searches returns the attempts that look for a counterexample: a simple one on a few paths, and then any on all.
func (p *pair) searches(inlined map[string]bool, unroll int, hasRival bool) goal.Goal {
	offers := goal.Offers{}
	const few = 3
	var s *search
	for _, try := range []struct {
		heaps heaps
		paths int
	}{
		{quietHeaps, few}, {plainHeaps, few}, {unaliasedHeaps, few}, {allHeaps, few},
		{unaliasedHeaps, maxSuspects}, {allHeaps, maxSuspects},
	} {
		offers.Encode(goal.PathSearch, p.encoder(inlined, func(w *walker) (*semantics.Problem, error) {
			if s == nil {
				s = w.search(unroll, maxSuspects)
			}
			differs := slices.ContainsFunc(s.suspects, func(s suspect) bool { return s.ending == endsAtMismatch })
			switch {
			case hasRival && differs && inlined == nil, try.paths > few && len(s.suspects) <= few, try.heaps != allHeaps && len(s.suspects) == 0:
				return nil, nil
			case s.partial && len(s.suspects) == 0:
				return nil, errTooManyPaths
			}
			return s.problem(w.b, try.heaps, try.paths), nil
		}))
	}
	return goal.OwnershipSearch.Arrange(offers)
}

func (p *pair) encoder(inlined map[string]bool, encode func(*walker) (*semantics.Problem, error)) goal.Encoder {
	return func(b *smt.Builder) (problem *semantics.Problem, err error) {
		defer recoverMalformed(&err)
		return encode(p.newWalker(b, inlined))
	}
}

func recoverMalformed(err *error) {
	switch r := recover().(type) {
	case nil:
	case malformed:
		*err = fmt.Errorf("%s: %s", r.place(), r.problem)
	default:
		panic(r)
	}
}

func newPair(src, tgt Function, o Options) *pair {
	p := &pair{
		modules: [2]*sil.Module{src.Module, tgt.Module}, functions: [2]*sil.Function{src.Function, tgt.Function},
		bodies: map[*sil.Function]*body{}, ossa: src.IsOSSA() && tgt.IsOSSA(), lifetimes: o.Lifetimes,
	}
	p.opened = pairOpenedNames(p.functions)
	for r, f := range p.functions {
		b := p.bodyOf(f)
		p.lexical[r] = slices.Clone(b.lexical)
		for i, param := range f.Signature().Arguments() {
			if v := f.Blocks[0].Args[i]; param.Conv == sil.ConvOwned && b.isLexicalArgument(v) {
				p.lexical[r] = append(p.lexical[r], v)
			}
		}
	}
	// The target may keep a lexical lifetime under another name.
	p.lexical[target] = p.bodyOf(tgt.Function).withForwarded(p.lexical[target])
	if added := p.newCallees(tgt.Function, nil); len(added) > 0 {
		p.thunks = p.findThunks()
		p.lendsResult = lendsResult(tgt.Function, added)
	}
	return p
}

// protectsAll reports whether it is wrong for any object to die before a barrier that it outlives in the source.
func (p *pair) protectsAll() bool { return p.lifetimes == AllLifetimes || !p.ossa }

func (p *pair) bodyOf(f *sil.Function) *body {
	if p.bodies[f] == nil {
		p.bodies[f] = newBody(f)
	}
	return p.bodies[f]
}

// newCallees adds the functions that f reaches and that only the target's file defines.
func (p *pair) newCallees(f *sil.Function, found []*sil.Function) []*sil.Function {
	for in := range f.Instrs {
		if in.Op == sil.OpFunctionRef && p.isNew(in.Symbol) {
			if g := p.modules[target].Function(in.Symbol); !slices.Contains(found, g) {
				found = p.newCallees(g, append(found, g))
			}
		}
	}
	return found
}

// lendsResult reports whether f returns an owned result that it gets unowned from a function which calls f.
func lendsResult(f *sil.Function, added []*sil.Function) bool {
	hasResult := func(f *sil.Function, conv sil.Convention) bool {
		results := f.Signature().DirectResults()
		return len(results) == 1 && results[0].Conv == conv
	}
	return hasResult(f, sil.ConvOwned) && slices.ContainsFunc(added, func(g *sil.Function) bool {
		return hasResult(g, sil.ConvUnowned) && slices.ContainsFunc(slices.Collect(g.Instrs), func(in *sil.Instr) bool { return in.Symbol == f.Name })
	})
}

// encoder builds the problem of one attempt.
type encoder = func(*smt.Builder) (*semantics.Problem, error)

// brokenRule returns the verdict on a pair that needs no run, or nil.
func brokenRule(src, tgt Function) encoder {
	p := &pair{modules: [2]*sil.Module{src.Module, tgt.Module}, functions: [2]*sil.Function{src.Function, tgt.Function}, bodies: map[*sil.Function]*body{}}
	if p.newCallee(src.Signature(), nil).key != p.newCallee(tgt.Signature(), nil).key || len(src.Blocks[0].Args) != len(tgt.Blocks[0].Args) {
		return undecided(errors.New("the two functions have different calling conventions"))
	}
	changed := p.newCallees(tgt.Function, []*sil.Function{tgt.Function})
	for _, f := range changed {
		if errs := f.Verify(sil.VerifyOptions{}).Errors; len(errs) > 0 && len(src.Verify(sil.VerifyOptions{}).Errors) == 0 {
			notes := []string{errs[0].Error()}
			for _, n := range errs[0].Notes {
				notes = append(notes, fmt.Sprintf("line %d: %s", n.Pos.Line, n.Msg))
			}
			return refuted(&semantics.Counterexample{Failure: "the target breaks the ownership rules: " + errs[0].Msg, Target: faultAt(f, errs[0].Pos), Notes: notes})
		}
		if d := f.NewFormError(src.Function); d != nil {
			return refuted(&semantics.Counterexample{Failure: "the target is ill-formed: " + d.Msg, Target: faultAt(f, d.Pos), Notes: []string{d.Error()}})
		}
		if f != tgt.Function {
			if verdict := auditEffects(src.Module, sil.Effects{}, Function{tgt.Module, f}); verdict != nil {
				return verdict
			}
		}
	}
	if err := p.screen(src, tgt, changed); err != nil {
		return undecided(err)
	}
	return auditEffects(src.Module, src.Effects, tgt)
}

func undecided(reason error) encoder {
	return func(*smt.Builder) (*semantics.Problem, error) { return nil, reason }
}

func refuted(c *semantics.Counterexample) encoder {
	return func(b *smt.Builder) (*semantics.Problem, error) {
		p := &semantics.Problem{Explain: func(semantics.Witness) (*semantics.Counterexample, error) { return c, nil }}
		p.Obligations = []semantics.Obligation{{Failure: c.Failure, Holds: b.False()}}
		return p, nil
	}
}
