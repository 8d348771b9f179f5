package llvm

import (
	"cmp"
	"maps"
	"slices"

	"github.com/assay-tv/assay/semantics"
	"github.com/assay-tv/assay/smt"
)

// This file proposes terms for the source's choices. The prover checks them,
// so a poor proposal costs only time.

// observeBoth notes that two lanes are compared.
func (p *pair) observeBoth(src, tgt lane) {
	if len(p.src.choices) > 0 {
		p.comparisons++
		p.suggestFloatPicks(src.bits, tgt.bits)
		p.src.observe(sinkKey{compared: p.comparisons}, src)
		p.tgt.observe(sinkKey{compared: p.comparisons}, tgt)
	}
}

// choicesIn lists the run's choices under some terms, grouped by their usual term.
func (r *run) choicesIn(terms []*smt.Term) map[*smt.Term][]*smt.Term {
	groups := map[*smt.Term][]*smt.Term{}
	for _, v := range smt.Vars(terms...) {
		if c := r.choiceOf[v]; c != nil {
			usual := r.pair.identity(c)
			groups[usual] = append(groups[usual], v)
		}
	}
	return groups
}

type targetSink struct {
	terms   []*smt.Term
	choices map[*smt.Term][]*smt.Term
}

const maxCandidates = 12

// sourceChoices pairs the source's choices with the target's: in each sink, the
// nth for one input goes with the nth there, or with the last.
func (p *pair) sourceChoices() []semantics.Choice {
	if len(p.src.choices) == 0 {
		return nil
	}
	first := map[*smt.Term]*smt.Term{}
	live := map[*smt.Term][]*smt.Term{}
	targetSinks := map[sinkKey][]targetSink{}
	for _, s := range p.tgt.sinks {
		groups := p.tgt.choicesIn(s.terms)
		targetSinks[p.plainKey(s.key)] = append(targetSinks[p.plainKey(s.key)], targetSink{s.terms, groups})
		for usual, vars := range groups {
			live[usual] = append(live[usual], vars...)
		}
	}
	p.suggestStoredPicks()
	maps.Copy(first, p.floats.forced)
	shapes := p.newShaper(first)
	for _, s := range p.src.sinks {
		key := p.plainKey(s.key)
		others := targetSinks[key]
		if len(others) == 0 {
			continue
		}
		if len(others) > 1 {
			targetSinks[key] = others[1:]
		}
		if len(p.floatPicks) > 0 {
			shapes.align(s.terms[0], others[0].terms[0])
			shapes.align(s.terms[1], others[0].terms[1])
		}
		for usual, vars := range p.src.choicesIn(s.terms) {
			for i, v := range vars {
				if theirs := others[0].choices[usual]; len(theirs) > 0 && first[v] == nil {
					first[v] = theirs[min(i, len(theirs)-1)]
				}
			}
		}
	}
	return p.rankCandidates(first, live)
}

func (p *pair) rankCandidates(first map[*smt.Term]*smt.Term, live map[*smt.Term][]*smt.Term) []semantics.Choice {
	frozen := map[smt.Sort][]*smt.Term{}
	for _, c := range p.tgt.choices {
		if usual := p.identity(c); !c.v.Marked() {
			live[usual] = append(live[usual], c.v)
			frozen[c.v.Sort()] = append(frozen[c.v.Sort()], c.v)
		}
	}
	some := func(terms []*smt.Term) []*smt.Term { return terms[:min(len(terms), maxCandidates)] }
	ranked := map[*choice][]*smt.Term{}
	var rank func(c *choice) []*smt.Term
	resolve := p.b.Rewriter(func(t *smt.Term) *smt.Term {
		if c := p.src.choiceOf[t]; c != nil {
			return rank(c)[0]
		}
		return nil
	})
	rank = func(c *choice) []*smt.Term {
		candidates := ranked[c]
		if candidates != nil {
			return candidates
		}
		if v := first[c.v]; v != nil {
			candidates = append(candidates, v)
		}
		candidates = append(candidates, some(live[p.identity(c)])...)
		if !c.v.Marked() {
			candidates = slices.DeleteFunc(candidates, (*smt.Term).Marked)
		}
		// Hints may mention other choices, and through them this one.
		ranked[c] = append(slices.Clip(candidates), p.plain(c.usual))
		for _, t := range append(slices.Clone(c.hints), c.usual) {
			candidates = append(candidates, resolve(t))
		}
		ranked[c] = append(candidates, some(frozen[c.v.Sort()])...)
		return ranked[c]
	}
	choices := make([]semantics.Choice, len(p.src.choices))
	for i, c := range p.src.choices {
		choices[i] = semantics.Choice{Var: c.v, Late: c.v.Marked(), Candidates: rank(c)}
	}
	return choices
}

// identity is the same for the choices of both sides that stand for the same thing.
func (p *pair) identity(c *choice) *smt.Term { return p.plain(cmp.Or(c.key, c.usual)) }

func (p *pair) plainKey(k sinkKey) sinkKey {
	if k.demanded != nil {
		k.demanded = p.plain(k.demanded)
	}
	return k
}

// plainRewriter puts every choice of either side at its usual term, so that
// the same computation on both sides becomes the same term.
func (p *pair) plainRewriter() func(*smt.Term) *smt.Term {
	var plain func(*smt.Term) *smt.Term
	plain = p.b.Rewriter(func(t *smt.Term) *smt.Term {
		for _, r := range [...]*run{p.src, p.tgt} {
			if c := r.choiceOf[t]; c != nil {
				return plain(c.usual)
			}
		}
		return nil
	})
	return plain
}
