package arc

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/assay-tv/assay/semantics"
	"github.com/assay-tv/assay/smt"
)

// maxSuspects bounds the paths that are given to the heap model.
const maxSuspects = 200

// suspect is a path from the entry that cover could not clear.
type suspect struct {
	*state
	ending ending
	open   []int // the entries that are in doubt
}

// rank puts first the paths that are likeliest to fail, because they do not balance, and then the short ones.
func (s suspect) rank() int {
	if s.ending == endsAtExit && slices.Contains(s.open, len(s.trace)-1) {
		return len(s.trace)
	}
	return len(s.trace) + maxSteps
}

// search walks every path from the entry, with each loop run at most w.unroll
// times, and keeps the suspects. It stops once there are more than a limit.
type search struct {
	*walker
	suspects []suspect
	bounded  []*state // the paths that pass the bound
	ended    []*state // the first few that do not
	partial  bool     // not every path was walked
}

func (w *walker) search(unroll, limit int) *search {
	s := &search{walker: w}
	w.unroll, w.names = unroll, map[*node]string{}
	w.arrive = func(st *state, how ending) {
		if how == endsAtBound {
			s.bounded = keepPath(s.bounded, st)
			// The source may yet prove to have undefined behaviour, unless it can never leave.
			if !st.sides[source].isDeadEnd() {
				return
			}
		} else if how == endsAtExit {
			s.ended = keepPath(s.ended, st)
		}
		w.fuel -= len(st.trace) / 4
		if c := w.coverPath(st, true); c.failure != "" {
			st.trace = slices.Clone(st.trace)
			s.suspects = append(s.suspects, suspect{st, how, c.open})
			if len(s.suspects) > limit {
				panic(abandoned{})
			}
		}
	}
	start := w.begin()
	s.partial = abandons(func() { w.walk(start.clone()) })
	if s.partial && len(s.suspects) == 0 {
		// Walking in order only ever varied the last few branches.
		w.dice, w.fuel = rand.New(rand.NewPCG(1, 1)), maxSteps/4
		abandons(func() {
			for len(s.suspects) == 0 {
				w.walk(start.clone())
			}
		})
	}
	slices.SortStableFunc(s.suspects, func(a, b suspect) int { return a.rank() - b.rank() })
	return s
}

// maxBoundPaths is how many paths are asked whether they can be taken.
const maxBoundPaths = 32

// keepPath adds a path to a list, until that is longer than maxBoundPaths.
func keepPath(paths []*state, st *state) []*state {
	if len(paths) > maxBoundPaths {
		return paths
	}
	// The paths of a walk share one trace, which the next will overwrite.
	st.trace = slices.Clone(st.trace)
	return append(paths, st)
}

// searchDeep looks for a failure that only a late iteration has, as when a counter reaches a constant.
func (w *walker) searchDeep() (*semantics.Problem, error) {
	const iterations = 300
	if !slices.Contains(w.bodyOf(w.functions[source]).header, true) {
		return nil, nil
	}
	s := w.search(iterations, 0)
	if len(s.suspects) == 0 {
		return nil, nil
	}
	s.partial = true
	return s.problem(w.b, unaliasedHeaps, 1), nil
}

// abandons runs a walk, and reports whether it was cut short.
func abandons(walk func()) (cut bool) {
	defer func() {
		r := recover()
		_, cut = r.(abandoned)
		if r != nil && !cut {
			panic(r)
		}
	}()
	walk()
	return false
}

var errTooManyPaths = errors.New("there are too many paths to follow")

// problem asks whether any of the first n suspects has a run that breaks a rule.
func (s *search) problem(b *smt.Builder, among heaps, n int) *semantics.Problem {
	s.b, s.heaps = b, among
	s.scalars = newScalars(s.walker)
	p, which := &semantics.Problem{}, b.Var("path", smt.Int)
	if s.partial || n < len(s.suspects) || among != allHeaps {
		p.Scope = semantics.RefutesOnly
	}
	var paths []*heap
	for i, path := range s.suspects[:min(n, len(s.suspects))] {
		h := s.newHeap(path.state, path.open)
		h.run()
		if path.ending == endsAtMismatch {
			// Where the source would have gone on to undefined behaviour is not known.
			h.guess(b.True(), path.skipped)
		}
		taken := b.Eq(which, b.Int(int64(i)))
		holds := b.And(b.Implies(h.given, h.holds()), h.holdsAtStops)
		p.Obligations = append(p.Obligations, semantics.Obligation{Failure: "the target breaks a rule of ownership", Holds: b.Implies(taken, holds)})
		for _, g := range h.guesses {
			p.Approximations = append(p.Approximations, semantics.Approximation{Used: b.And(taken, g.used), Reason: g.reason})
		}
		paths, p.Inputs = append(paths, h), append(p.Inputs, h.inputs...)
	}
	p.Explain = func(w semantics.Witness) (*semantics.Counterexample, error) {
		return paths[w.Failed].explain(w.Model), nil
	}
	if len(s.bounded) > 0 && p.Scope == semantics.Exact {
		p.Bound = s.bound()
	}
	return p
}

// anyTaken returns whether a run takes one of some paths.
func (s *search) anyTaken(paths []*state) *smt.Term {
	some := s.b.False()
	for _, st := range paths {
		taken := s.b.True()
		for _, c := range st.choices {
			taken = s.b.And(taken, s.scalars.holds(c))
		}
		for _, e := range st.trace {
			if e.action == doMayStop {
				taken = s.b.And(taken, s.scalars.goesOn(&e))
			}
		}
		some = s.b.Or(some, taken)
	}
	return some
}

func (s *search) bound() *semantics.Bound {
	exceeded := s.b.True()
	if len(s.bounded) <= maxBoundPaths {
		exceeded = s.anyTaken(s.bounded)
	}
	return &semantics.Bound{
		Exceeded: exceeded, Covered: s.anyTaken(s.ended), Where: s.bounded[0].sides[source].top().site().place(),
		Reason: fmt.Sprintf("no loop invariant was found, and loops were checked for %d iterations only", s.unroll),
		Hint:   fmt.Sprintf("raise the bound with --unroll=%d", 2*s.unroll),
	}
}

func (s site) place() semantics.Place { return semantics.Place{File: s.f.Source.Name, Pos: s.in.Pos} }
