package proofs

import (
	"errors"
	"slices"

	"github.com/assay-tv/assay/semantics"
	"github.com/assay-tv/assay/smt"
)

// game decides a segment whose source has choices. The order of play is:
// inputs and the target's early choices, the source's early choices, the
// target's late choices, the source's late choices. The source wins if good holds.
//
// The source's strategy is a set of guesses, each a term for every choice.
// Guesses with the same early terms form a team, and the target must defeat
// each team with one set of late choices. A defeat of all teams is a candidate
// counterexample: it stands if the source has no reply, and otherwise the
// reply becomes a new guess.
type game struct {
	*session
	segment *semantics.Segment
	assume  *smt.Term
	good    *smt.Term
	choices []semantics.Choice // those that occur in good
	index   map[*smt.Term]int  // of a variable in choices
	late    []*smt.Term        // the target's, if the order of play matters
	teams   []*team
	learner *learner
	// An impatient game ends, with errGuessFailed, as soon as a second guess is needed.
	impatient bool
}

type team struct {
	guesses [][]*smt.Term
	late    []*smt.Term // this team's copy of game.late
	beaten  *smt.Term   // every guess fails
}

// newGame also lets the source win wherever excused holds.
func (s *session) newGame(segment *semantics.Segment, excused *smt.Term) *game {
	g := &game{session: s, segment: segment, assume: s.orTrue(segment.Assume), index: map[*smt.Term]int{}}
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
	occurs := setOf(smt.Vars(g.good))
	for _, c := range segment.Choices {
		if occurs[c.Var] {
			g.index[c.Var] = len(g.choices)
			g.choices = append(g.choices, c)
		}
	}
	if slices.ContainsFunc(g.choices, func(c semantics.Choice) bool { return !c.Late }) {
		g.late = slices.DeleteFunc(slices.Clone(segment.Late), func(v *smt.Term) bool { return !occurs[v] })
	}
	return g
}

func setOf(terms []*smt.Term) map[*smt.Term]bool {
	set := make(map[*smt.Term]bool, len(terms))
	for _, t := range terms {
		set[t] = true
	}
	return set
}

// firstGuess takes each choice's first candidate that it may depend on, or zero.
func (s *session) firstGuess(segment *semantics.Segment, choices []semantics.Choice) []*smt.Term {
	allowed := dependence(segment)
	guess := make([]*smt.Term, len(choices))
	for i, c := range choices {
		guess[i] = s.b.Zero(c.Var.Sort())
		if at := slices.IndexFunc(c.Candidates, func(t *smt.Term) bool { return allowed(c, t) }); at >= 0 && s.uses(Instantiation) {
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

// join adds a guess to a team, or founds one if t is nil.
func (g *game) join(t *team, guess []*smt.Term) {
	if t == nil {
		t = &team{late: g.late, beaten: g.b.True()}
		if len(g.teams) > 0 {
			t.late = make([]*smt.Term, len(g.late))
			for i, v := range g.late {
				t.late[i] = g.b.Var("late", v.Sort())
			}
		}
		g.teams = append(g.teams, t)
	}
	t.guesses = append(t.guesses, guess)
	beaten := g.b.And(g.assume, g.b.Not(g.instantiate(g.choices, guess)(g.good)))
	if t != g.teams[0] {
		copies := map[*smt.Term]*smt.Term{}
		for i, v := range g.late {
			copies[v] = t.late[i]
		}
		beaten = g.b.Substitution(copies)(beaten)
	}
	t.beaten = g.b.And(t.beaten, beaten)
}

// play returns nil if the source always wins. Otherwise it returns models that
// differ only in the target's late choices, which no run of the source matches.
func (g *game) play() ([]*smt.Model, error) {
	g.join(nil, g.firstGuess(g.segment, g.choices))
	for round := 0; ; round++ {
		if len(g.choices) > 0 {
			g.reach(min(Instantiation+Step(min(round, 1)), CEGIS))
		}
		beaten := g.b.True()
		for _, t := range g.teams {
			beaten = g.b.And(beaten, t.beaten)
		}
		m, err := g.find(beaten)
		if m == nil {
			if err == nil {
				g.restOn("refinement", beaten)
			}
			return nil, err
		}
		views := g.views(m)
		if len(g.choices) == 0 {
			return views, nil
		}
		if g.impatient {
			return nil, errGuessFailed
		}
		if answered, err := g.answer(views); err != nil {
			return nil, err
		} else if !answered {
			return views, nil
		}
	}
}

// views returns, for each team, m with that team's late choices.
func (g *game) views(m *smt.Model) []*smt.Model {
	views := []*smt.Model{m}
	for _, t := range g.teams[1:] {
		view := m.Clone()
		for i, v := range g.late {
			view.Set(v, m.Eval(t.late[i]))
		}
		views = append(views, view)
	}
	return views
}

// answer extends the strategy so that these views no longer defeat it, if it can.
func (g *game) answer(views []*smt.Model) (bool, error) {
	if g.learner == nil {
		g.learner = newLearner(g)
	}
	for i, t := range g.teams {
		base, fixed := t.guesses[0], len(g.late) > 0
		guess := g.learner.repair(views[i], base, fixed)
		if guess == nil {
			var early []*smt.Term
			if fixed {
				early = base
			}
			values, err := g.reply(views[i:i+1], early)
			if err != nil {
				return false, err
			}
			if values == nil {
				continue
			}
			guess = g.learner.generalize(views[i], base, values, fixed)
		}
		g.join(t, guess)
		return true, nil
	}
	if len(g.late) == 0 {
		return false, nil
	}
	values, err := g.reply(views, nil)
	if values != nil {
		g.join(nil, g.learner.name(views[0], values))
	}
	return values != nil, err
}

// reply returns source choices that win in the first view and whose early ones
// can win in the others too, or nil. If early is given, it fixes the early choices.
func (g *game) reply(views []*smt.Model, early []*smt.Term) ([]smt.Value, error) {
	wins := g.b.True()
	for v, view := range views {
		with := map[*smt.Term]*smt.Term{}
		for i, c := range g.choices {
			if c.Late && v > 0 {
				with[c.Var] = g.b.Var("again", c.Var.Sort())
			} else if !c.Late && early != nil {
				with[c.Var] = g.b.Const(c.Var.Sort(), view.Eval(early[i]))
			}
		}
		wins = g.b.And(wins, g.b.Substitution(with)(g.specialize(view, g.good)))
	}
	m, err := g.satisfy(wins)
	if m == nil {
		return nil, err
	}
	values := make([]smt.Value, len(g.choices))
	for i, c := range g.choices {
		if values[i] = m.Eval(c.Var); !c.Late && early != nil {
			values[i] = views[0].Eval(early[i])
		}
	}
	return values, nil
}

// specialize leaves only the source's choices open in t.
func (g *game) specialize(m *smt.Model, t *smt.Term) *smt.Term {
	return g.b.Specializer(m, func(v *smt.Term) bool { _, ok := g.index[v]; return ok })(t)
}

// withFirstGuess returns m with the source's choices filled in.
func (g *game) withFirstGuess(m *smt.Model) *smt.Model {
	full := m.Clone()
	for i, t := range g.firstGuess(g.segment, g.segment.Choices) {
		full.Set(g.segment.Choices[i].Var, m.Eval(t))
	}
	return full
}

func (g *game) firstFailure(m *smt.Model) int {
	full := g.withFirstGuess(m)
	return max(slices.IndexFunc(g.segment.Obligations, func(o semantics.Obligation) bool { return !full.Holds(o.Holds) }), 0)
}

// witness replays a counterexample with one legal set of source choices.
func (g *game) witness(views []*smt.Model) (semantics.Witness, error) {
	var w semantics.Witness
	shown, alone := views[0], len(views) == 1
	for i := 0; !alone && i < len(views); i++ {
		values, err := g.reply(views[i:i+1], nil)
		if alone = values == nil && err == nil; alone {
			shown = views[i]
		}
	}
	if w.Model = g.withFirstGuess(shown); !alone {
		w.Other = g.withFirstGuess(views[1])
	}
	if legal := g.orTrue(g.segment.Legal); !w.Model.Holds(legal) {
		m, err := g.satisfy(g.specialize(shown, legal))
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
