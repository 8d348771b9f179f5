package llvm

import (
	"cmp"
	"maps"
	"slices"

	"github.com/assay-tv/assay/semantics"
	exec "github.com/assay-tv/assay/semantics/llvm"
	"github.com/assay-tv/assay/smt"
)

// This file proposes terms for the source's choices. The prover checks them,
// so a poor proposal costs only time.

// observeBoth notes that two lanes are compared.
func (p *pair) observeBoth(src, tgt exec.Lane) {
	if len(p.src.Choices) > 0 {
		p.comparisons++
		p.suggestFloatPicks(src.Bits, tgt.Bits)
		p.src.Observe(exec.SinkKey{Compared: p.comparisons}, src)
		p.tgt.Observe(exec.SinkKey{Compared: p.comparisons}, tgt)
	}
}

// observeUB makes a sink of each UB condition, as that of a division, so that the source's can be met with the picks of the target's.
func (r *run) observeUB() {
	for _, h := range r.UBConditions {
		if h.Cond.Marked() && !h.Varies {
			key := exec.SinkKey{Demanded: r.Settled(h.Cond)}
			r.Sinks = append(r.Sinks, exec.Sink{Key: key, Cond: r.B.False(), Terms: []*smt.Term{h.Cond, h.Cond}})
		}
	}
}

// choicesIn lists the run's choices under some terms, grouped by their usual term.
func (r *run) choicesIn(terms []*smt.Term) map[*smt.Term][]*smt.Term {
	groups := map[*smt.Term][]*smt.Term{}
	for _, v := range smt.Vars(terms...) {
		if c := r.ChoiceOf[v]; c != nil {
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
	if len(p.src.Choices) == 0 {
		return nil
	}
	if p.excerpt != nil {
		p.src.observeUB()
		p.tgt.observeUB()
	}
	first := map[*smt.Term]*smt.Term{}
	live := map[*smt.Term][]*smt.Term{}
	targetSinks := map[exec.SinkKey][]targetSink{}
	for _, s := range p.tgt.Sinks {
		groups := p.tgt.choicesIn(s.Terms)
		targetSinks[p.plainKey(s.Key)] = append(targetSinks[p.plainKey(s.Key)], targetSink{s.Terms, groups})
		for usual, vars := range groups {
			live[usual] = append(live[usual], vars...)
		}
	}
	p.suggestStoredPicks()
	maps.Copy(first, p.floats.forced)
	shapes := p.newShaper(first)
	for _, s := range p.src.Sinks {
		key := p.plainKey(s.Key)
		others := targetSinks[key]
		if len(others) == 0 {
			continue
		}
		if len(others) > 1 {
			targetSinks[key] = others[1:]
		}
		ours := p.src.choicesIn(s.Terms)
		if key.Compared > 0 && !maps.EqualFunc(ours, others[0].choices, func(x, y []*smt.Term) bool { return len(x) == len(y) }) {
			p.suggestCopies(first, s.Terms[0], others[0].terms[0])
		}
		if len(p.FloatPicks) > 0 || p.excerpt != nil {
			shapes.align(s.Terms[0], others[0].terms[0])
			shapes.align(s.Terms[1], others[0].terms[1])
		}
		for usual, vars := range ours {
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
	for _, c := range p.tgt.Choices {
		if usual := p.identity(c); !c.Var.Marked() {
			live[usual] = append(live[usual], c.Var)
			frozen[c.Var.Sort()] = append(frozen[c.Var.Sort()], c.Var)
		}
	}
	some := func(terms []*smt.Term) []*smt.Term { return terms[:min(len(terms), maxCandidates)] }
	ranked := map[*exec.Choice][]*smt.Term{}
	var rank func(c *exec.Choice) []*smt.Term
	resolve := p.B.Rewriter(func(t *smt.Term) *smt.Term {
		if c := p.src.ChoiceOf[t]; c != nil {
			return rank(c)[0]
		}
		return nil
	})
	rank = func(c *exec.Choice) []*smt.Term {
		candidates := ranked[c]
		if candidates != nil {
			return candidates
		}
		if v := first[c.Var]; v != nil {
			candidates = append(candidates, v)
		}
		candidates = append(candidates, some(live[p.identity(c)])...)
		if !c.Var.Marked() {
			candidates = slices.DeleteFunc(candidates, (*smt.Term).Marked)
		}
		// Hints may mention other choices, and through them this one.
		ranked[c] = append(slices.Clip(candidates), p.plain(c.Usual))
		for _, t := range append(slices.Clone(c.Hints), c.Usual) {
			candidates = append(candidates, resolve(t))
		}
		ranked[c] = append(candidates, some(frozen[c.Var.Sort()])...)
		return ranked[c]
	}
	choices := make([]semantics.Choice, len(p.src.Choices))
	for i, c := range p.src.Choices {
		choices[i] = semantics.Choice{Var: c.Var, Late: c.Var.Marked(), Candidates: rank(c)}
	}
	return choices
}

// identity is the same for the choices of both sides that stand for the same thing.
func (p *pair) identity(c *exec.Choice) *smt.Term { return p.plain(cmp.Or(c.Key, c.Usual)) }

func (p *pair) plainKey(k exec.SinkKey) exec.SinkKey {
	if k.Demanded != nil {
		k.Demanded = p.plain(k.Demanded)
	}
	return k
}

// plainRewriter puts every choice of either side at its usual term, so that
// the same computation on both sides becomes the same term.
func (p *pair) plainRewriter() func(*smt.Term) *smt.Term {
	var plain func(*smt.Term) *smt.Term
	plain = p.B.Rewriter(func(t *smt.Term) *smt.Term {
		if usual := p.floats.unvaried[t]; usual != nil {
			return plain(usual)
		}
		for _, r := range [...]*run{p.src, p.tgt} {
			if c := r.ChoiceOf[t]; c != nil {
				return plain(c.Usual)
			}
		}
		return nil
	})
	return plain
}
