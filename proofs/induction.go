package proofs

import (
	"fmt"
	"slices"
	"time"

	"github.com/assay-tv/assay/semantics"
	"github.com/assay-tv/assay/smt"
)

// induction finds the largest set of candidate facts that holds on first
// arrival at each cut and that every segment preserves.
type induction struct {
	*session
	facts map[*semantics.Cut][]semantics.Fact
}

// stretch is a segment with the source's choices fixed, once, for both its
// edges and its obligations.
type stretch struct {
	from    *semantics.Cut // nil for the entry
	name    string
	segment *semantics.Segment
	choose  func(*smt.Term) *smt.Term
	arrive  []func(*smt.Term) *smt.Term // per edge: a fact about the cut, as it reads on this edge
}

func (s *session) newStretch(from *semantics.Cut, name string, segment *semantics.Segment) *stretch {
	st := &stretch{from: from, name: name, segment: segment}
	st.choose = s.instantiate(segment.Choices, s.firstGuess(segment, segment.Choices))
	for _, e := range segment.Edges {
		with := map[*smt.Term]*smt.Term{}
		for i, v := range e.To.State {
			with[v] = st.choose(e.Values[i])
		}
		st.arrive = append(st.arrive, s.b.Substitution(with))
	}
	return st
}

func byInduction(p *semantics.Problem) bool {
	return len(p.Cuts)+len(p.Loops) > 0 || p.Guesses != nil
}

// induct proves a problem with cuts, or says why it could not.
func (s *session) induct(p *semantics.Problem) ([]Invariant, error) {
	if len(p.Cuts) == 0 {
		return s.inductInPlace(p)
	}
	in := &induction{session: s, facts: map[*semantics.Cut][]semantics.Fact{}}
	stretches := []*stretch{s.newStretch(nil, "the entry", &p.Segment)}
	for _, cut := range p.Cuts {
		in.facts[cut] = slices.Clone(cut.Candidates)
		stretches = append(stretches, s.newStretch(cut, cut.Name, &cut.Segment))
	}
	for work := slices.Clone(stretches); len(work) > 0; {
		st := work[0]
		work = work[1:]
		for e, edge := range st.segment.Edges {
			dropped, err := in.weaken(st, e)
			if err != nil {
				return nil, err
			}
			if next := stretches[1+slices.Index(p.Cuts, edge.To)]; dropped && !slices.Contains(work, next) {
				work = append(work, next)
			}
		}
	}
	var invariants []Invariant
	for _, st := range stretches {
		if err := in.discharge(st); err != nil {
			return nil, err
		}
		if st.from != nil {
			invariant := Invariant{Cut: st.name}
			for _, f := range in.facts[st.from] {
				invariant.Facts = append(invariant.Facts, f.Text)
			}
			invariants = append(invariants, invariant)
		}
	}
	s.reach(Induction)
	return invariants, nil
}

func (in *induction) all(facts []semantics.Fact, read func(*smt.Term) *smt.Term) *smt.Term {
	all := in.b.True()
	for _, f := range facts {
		all = in.b.And(all, read(f.Holds))
	}
	return all
}

// given is what a stretch may assume.
func (in *induction) given(st *stretch) *smt.Term {
	return in.b.And(in.orTrue(st.segment.Assume), in.all(in.facts[st.from], func(t *smt.Term) *smt.Term { return t }))
}

// breaks says that edge e arrives with one of these facts false.
func (in *induction) breaks(st *stretch, e int, facts []semantics.Fact) *smt.Term {
	return in.b.And(in.given(st), st.choose(st.segment.Edges[e].Taken), in.b.Not(in.all(facts, st.arrive[e])))
}

// weaken drops the facts that edge e does not establish, and those that are too hard to tell.
func (in *induction) weaken(st *stretch, e int) (dropped bool, err error) {
	to := st.segment.Edges[e].To
	for {
		var m *smt.Model
		in.within(0.3, time.Hour, func() { m, err = in.find(in.breaks(st, e, in.facts[to])) })
		if m == nil && err == nil {
			return dropped, nil
		}
		before := len(in.facts[to])
		in.facts[to] = slices.DeleteFunc(slices.Clone(in.facts[to]), func(f semantics.Fact) bool {
			if m != nil {
				return !m.Holds(st.arrive[e](f.Holds))
			}
			return !in.establishes(st, e, f)
		})
		if len(in.facts[to]) == before {
			return dropped, in.ctx.Err()
		}
		dropped = true
	}
}

func (in *induction) establishes(st *stretch, e int, f semantics.Fact) (ok bool) {
	in.within(0.1, time.Hour, func() {
		m, err := in.find(in.breaks(st, e, []semantics.Fact{f}))
		ok = m == nil && err == nil
	})
	return ok
}

// discharge proves a stretch's obligations from the facts that are left.
func (in *induction) discharge(st *stretch) error {
	g := in.newGame(st.segment, in.b.False())
	fails := in.b.And(in.given(st), in.b.Not(st.choose(g.good)))
	m, err := in.find(fails)
	if m != nil {
		what := "a choice of the source is not legal"
		if len(st.segment.Obligations) > 0 {
			what = st.segment.Obligations[g.firstFailure(m)].Failure
		}
		return fmt.Errorf("no loop invariant was found that rules out this failure after %s: %s", st.name, what)
	}
	in.restOn("refinement from "+st.name, fails)
	if in.OnUnsat != nil {
		for e, edge := range st.segment.Edges {
			in.restOn("invariant of "+edge.To.Name+" from "+st.name, in.breaks(st, e, in.facts[edge.To]))
		}
	}
	return err
}
