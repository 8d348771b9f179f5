package proofs

import (
	"errors"
	"slices"

	"github.com/assay-tv/assay/internal/lists"
	"github.com/assay-tv/assay/semantics"
	"github.com/assay-tv/assay/smt"
	"github.com/assay-tv/assay/smt/decide"
)

// cegis decides a segment whose source has choices, by counterexample-guided inductive synthesis
// (Solar-Lezama et al., "Combinatorial Sketching for Finite Programs", 2006). The claim is
//
//	∀ inputs and early target choices. ∃ early source choices. ∀ late target choices. ∃ late source choices. good
//
// Early choices, such as that of a freeze, are made once. Late ones are made anew at each use of undef.
//
// What is synthesised is a set of guesses, each a term for every source choice. A query asks for an input on which all
// the guesses fail. If there is none, the claim is proved. If the source has no values for that input at all, it is a
// counterexample. Otherwise those values are generalised into a new guess.
type cegis struct {
	*session
	segment *semantics.Segment
	assume  *smt.Term
	good    *smt.Term
	choices []semantics.Choice // those that occur in good
	index   map[*smt.Term]int  // of a variable in choices
	late    []*smt.Term        // the target's, if the order of the quantifiers matters
	runs    []*sourceRun
	learner *learner
	// With oneGuess, solve returns errGuessFailed as soon as a second guess is needed.
	oneGuess bool
}

// sourceRun is the guesses that have the same early choices. The target must make them all fail with one set of late choices.
type sourceRun struct {
	guesses [][]*smt.Term
	late    []*smt.Term // this run's copy of cegis.late
	fails   *smt.Term   // every guess fails
}

// newCEGIS also counts the obligations as met wherever excused holds.
func (s *session) newCEGIS(segment *semantics.Segment, excused *smt.Term) *cegis {
	g := &cegis{session: s, segment: segment, assume: s.orTrue(segment.Assume), index: map[*smt.Term]int{}}
	g.good = s.b.True()
	for _, o := range segment.Obligations {
		g.good = s.b.And(g.good, o.Holds)
	}
	if segment.Undefined != nil {
		excused = s.b.Or(excused, segment.Undefined)
	}
	g.good = s.b.And(s.orTrue(segment.Legal), s.b.Or(g.good, excused))
	if len(segment.Choices) == 0 {
		return g
	}
	occurs := lists.Set(smt.Vars(g.good))
	for _, c := range segment.Choices {
		if occurs[c.Var] {
			g.index[c.Var] = len(g.choices)
			g.choices = append(g.choices, c)
		}
	}
	if slices.ContainsFunc(g.choices, func(c semantics.Choice) bool { return !c.Late }) {
		g.late = lists.Filter(segment.Late, func(v *smt.Term) bool { return occurs[v] })
	}
	return g
}

// firstGuess takes each choice's first candidate that it may depend on, or zero.
func (s *session) firstGuess(segment *semantics.Segment, choices []semantics.Choice) []*smt.Term {
	allowed := dependence(segment)
	guess := make([]*smt.Term, len(choices))
	for i, c := range choices {
		guess[i] = s.b.Zero(c.Var.Sort())
		if at := slices.IndexFunc(c.Candidates, func(t *smt.Term) bool { return allowed(c, t) }); at >= 0 && s.Uses(Instantiation) {
			guess[i] = c.Candidates[at]
		}
	}
	return guess
}

// dependence returns the test for whether a choice may be guessed as a term:
// never by a source choice, and an early one not by the target's late ones.
func dependence(segment *semantics.Segment) func(semantics.Choice, *smt.Term) bool {
	const (
		early = iota + 1
		late
		source
	)
	level := map[*smt.Term]int{}
	for _, v := range segment.Late {
		level[v] = late
	}
	for _, c := range segment.Choices {
		level[c.Var] = source
	}
	var levelOf func(t *smt.Term) int
	levelOf = func(t *smt.Term) int {
		if level[t] == 0 {
			l := early
			for _, a := range t.Args() {
				l = max(l, levelOf(a))
			}
			level[t] = l
		}
		return level[t]
	}
	return func(c semantics.Choice, t *smt.Term) bool { return levelOf(t) == early || c.Late && levelOf(t) == late }
}

func (s *session) instantiate(choices []semantics.Choice, guess []*smt.Term) func(*smt.Term) *smt.Term {
	if len(choices) == 0 {
		return func(t *smt.Term) *smt.Term { return t }
	}
	with := make(map[*smt.Term]*smt.Term, len(guess))
	for i, c := range choices {
		with[c.Var] = guess[i]
	}
	return s.b.Substitution(with)
}

// addGuess adds a guess to a run, or starts a run if t is nil.
func (g *cegis) addGuess(t *sourceRun, guess []*smt.Term) {
	if t == nil {
		t = &sourceRun{late: g.late, fails: g.b.True()}
		if len(g.runs) > 0 {
			t.late = make([]*smt.Term, len(g.late))
			for i, v := range g.late {
				t.late[i] = g.b.Var("late", v.Sort())
			}
		}
		g.runs = append(g.runs, t)
	}
	t.guesses = append(t.guesses, guess)
	fails := g.b.And(g.assume, g.b.Not(g.instantiate(g.choices, guess)(g.good)))
	if t != g.runs[0] {
		copies := map[*smt.Term]*smt.Term{}
		for i, v := range g.late {
			copies[v] = t.late[i]
		}
		fails = g.b.Substitution(copies)(fails)
	}
	t.fails = g.b.And(t.fails, fails)
}

// solve returns nil if the claim holds. Otherwise it returns models that
// differ only in the target's late choices, which no run of the source matches.
func (g *cegis) solve() ([]*smt.Model, error) {
	g.addGuess(nil, g.firstGuess(g.segment, g.choices))
	find := g.Find
	if g.provesOnly && slices.ContainsFunc(g.segment.Obligations, func(o semantics.Obligation) bool { return o.Holds.IsFalse() }) {
		// Any run on which the source is defined will do, and it is never shown.
		find = g.FindLikely
	}
	for round := 0; ; round++ {
		if len(g.choices) > 0 {
			g.Reach(min(Instantiation+Step(min(round, 1)), CEGIS))
		}
		fails := g.b.True()
		for _, t := range g.runs {
			fails = g.b.And(fails, t.fails)
		}
		m, err := find(fails)
		if m == nil {
			if err == nil {
				g.restOn("refinement", fails)
			}
			return nil, err
		}
		models := g.models(m)
		if len(g.choices) == 0 {
			return models, nil
		}
		if g.oneGuess {
			return nil, errGuessFailed
		}
		if refined, err := g.refine(models); err != nil {
			return nil, err
		} else if !refined {
			return models, nil
		}
	}
}

// models returns, for each run, m with that run's late choices.
func (g *cegis) models(m *smt.Model) []*smt.Model {
	models := []*smt.Model{m}
	for _, t := range g.runs[1:] {
		model := m.Clone()
		for i, v := range g.late {
			model.Set(v, m.Eval(t.late[i]))
		}
		models = append(models, model)
	}
	return models
}

// refine adds a guess that these models do not make fail, if there is one.
func (g *cegis) refine(models []*smt.Model) (bool, error) {
	if g.learner == nil {
		// The learner runs the formula many times, which is wasted if the source has no values at all.
		if decide.IsLarge(g.good) && g.refutes(models) {
			return false, nil
		}
		g.learner = newLearner(g)
	}
	for i, t := range g.runs {
		base, fixed := t.guesses[0], len(g.late) > 0
		guess := g.learner.repair(models[i], base, fixed)
		if guess == nil {
			var early []*smt.Term
			if fixed {
				early = base
			}
			values, err := g.synthesize(models[i:i+1], early)
			if err != nil {
				return false, err
			}
			if values == nil {
				continue
			}
			guess = g.learner.generalize(models[i], base, values, fixed)
		}
		g.addGuess(t, guess)
		return true, nil
	}
	if len(g.late) == 0 {
		return false, nil
	}
	values, err := g.synthesize(models, nil)
	if values != nil {
		g.addGuess(nil, g.learner.name(models[0], values))
	}
	return values != nil, err
}

// synthesize returns source choices that meet the obligations in the first model and whose early ones
// can do so in the others too, or nil. If early is given, it fixes the early choices.
func (g *cegis) synthesize(models []*smt.Model, early []*smt.Term) ([]smt.Value, error) {
	holds := g.b.True()
	for v, model := range models {
		with := map[*smt.Term]*smt.Term{}
		for i, c := range g.choices {
			if c.Late && v > 0 {
				with[c.Var] = g.b.Var("again", c.Var.Sort())
			} else if !c.Late && early != nil {
				with[c.Var] = g.b.Const(c.Var.Sort(), model.Eval(early[i]))
			}
		}
		holds = g.b.And(holds, g.b.Substitution(with)(g.specialize(model, g.good)))
	}
	m, err := g.Satisfy(holds)
	if m == nil {
		return nil, err
	}
	values := make([]smt.Value, len(g.choices))
	for i, c := range g.choices {
		values[i] = m.Eval(c.Var)
		if !c.Late && early != nil {
			values[i] = models[0].Eval(early[i])
		}
	}
	return values, nil
}

// specialize leaves only the source's choices open in t.
func (g *cegis) specialize(m *smt.Model, t *smt.Term) *smt.Term {
	return g.b.Specializer(m, func(v *smt.Term) bool { _, ok := g.index[v]; return ok })(t)
}

// withFirstGuess returns m with the source's choices filled in.
func (g *cegis) withFirstGuess(m *smt.Model) *smt.Model {
	full := m.Clone()
	for i, t := range g.firstGuess(g.segment, g.segment.Choices) {
		full.Set(g.segment.Choices[i].Var, m.Eval(t))
	}
	return full
}

func (g *cegis) firstFailure(m *smt.Model) int {
	full := g.withFirstGuess(m)
	return max(slices.IndexFunc(g.segment.Obligations, func(o semantics.Obligation) bool { return !full.Holds(o.Holds) }), 0)
}

// witness replays a counterexample with one legal set of source choices.
func (g *cegis) witness(models []*smt.Model) (semantics.Witness, error) {
	var w semantics.Witness
	shown, alone := models[0], len(models) == 1
	for i := 0; !alone && i < len(models); i++ {
		values, err := g.synthesize(models[i:i+1], nil)
		alone = values == nil && err == nil
		if alone {
			shown = models[i]
		}
	}
	w.Model = g.withFirstGuess(shown)
	if !alone {
		w.Other = g.withFirstGuess(models[1])
	}
	if legal := g.orTrue(g.segment.Legal); !w.Model.Holds(legal) {
		m, err := g.Satisfy(g.specialize(shown, legal))
		if m == nil {
			return w, errors.Join(err, errors.New("the source has no run on the input that was found"))
		}
		for _, c := range g.choices {
			w.Model.Set(c.Var, m.Eval(c.Var))
		}
	}
	w.Failed = slices.IndexFunc(g.segment.Obligations, func(o semantics.Obligation) bool { return !w.Model.Holds(o.Holds) })
	if w.Failed < 0 || !w.Model.Holds(g.assume) || g.segment.Undefined != nil && w.Model.Holds(g.segment.Undefined) {
		return w, errors.New("a counterexample did not replay")
	}
	return w, nil
}
